"""From the nodes that training worked on to the frozen model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from treegen.model import Feature, Match, Model, OrderedRule, Value
from treegen.model.expressions import listed_values
from treegen.training.learned import Learned
from treegen.training.nodes import TreeNode
from treegen.training.policy import constraints
from treegen.training.run import Run
from treegen.training.target import Answer


def to_model(run: Run, learned: Learned, answers: Mapping[TreeNode, Answer]) -> Model:
    target, root = run.target, learned.root
    constraints.check_first_split(root, run.options)
    in_order = [*root.preorder(), *(leaf for _, leaf in learned.rules)]
    positions = {node: position for position, node in enumerate(in_order)}
    nodes = []
    for node in in_order:
        counted = replace(target.counted(node.counts), locked=node.locked)
        if node.split:
            children = tuple(positions[child] for child in node.children)
            nodes.append(replace(counted, split=node.split, children=children))
        else:
            answer = answers[node]
            nodes.append(replace(counted, label=answer.label, estimate=answer.estimate))
    ordered = tuple(
        OrderedRule(None, when, positions[leaf], origin="learned") for when, leaf in learned.rules
    )
    features = _features(run, learned)
    model = target.model(run.options, features=features, nodes=tuple(nodes), ordered=ordered)
    if run.params.monotone:
        constraints.check_locked_labels(root, model, run.params.monotone)
    return model


def _features(run: Run, learned: Learned) -> tuple[Feature, ...]:
    """A model lists the categories of the features that it tests, but not the rare ones."""
    named: dict[str, set[Value]] = defaultdict(set)
    for node in learned.root.breadth_first():
        if isinstance(node.split, Match):
            named[node.split.feature].update(node.split.branch_of)
    for name, values in listed_values(when for when, _ in learned.rules).items():
        named[name].update(values)
    features, rare = [], run.params.rare
    for position, feature in enumerate(run.source.counter.schema.features):
        if feature.name not in named or not feature.categorical:
            features.append(replace(feature, categories=(), spellings=()))
            continue
        # A kept split may name a category that the new rows lack.
        listed = named[feature.name].union(old_categories(run, feature, position))
        listed.update(rare.common(feature, position) if rare else feature.categories)
        spellings = tuple(pair for pair in feature.spellings if pair[1] in listed)
        listed.difference_update(spelling for spelling, _ in spellings)
        n_rare = rare.rows_outside(feature, position, listed) if rare else None
        categories = tuple(sorted(listed))
        features.append(replace(feature, categories=categories, spellings=spellings, n_rare=n_rare))
    return tuple(features)


def old_categories(run: Run, feature: Feature, position: int) -> tuple[Value, ...]:
    known, rare = run.old and run.old.tested.get(feature.name), run.params.rare
    if not known or known.kind != feature.kind:
        return ()
    # Without `n_rare`, the old model may list categories that few of its rows had.
    may_be_rare = known.n_rare is None and rare is not None and rare.flags[position] is not None
    return () if may_be_rare else known.categories
