"""From the nodes that training worked on to the frozen model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from treegen.model import Feature, Match, Model, Node, OrderedRule, Value, rounded_weight
from treegen.model.expressions import listed_values
from treegen.training.learned import Learned
from treegen.training.nodes import TreeNode
from treegen.training.policy import constraints
from treegen.training.run import Run
from treegen.training.target.classes import Answer


def to_model(run: Run, learned: Learned, answers: Mapping[TreeNode, Answer]) -> Model:
    target, root = run.target, learned.root
    constraints.check_first_split(root, run.options)
    in_order = [*root.preorder(), *(leaf for _, leaf in learned.rules)]
    positions = {node: position for position, node in enumerate(in_order)}
    classes, unit = range(len(target.labels)), run.source.counter.schema.unit
    nodes = []
    for node in in_order:
        rows, mass = node.counts.rows, node.counts.mass
        counts = tuple(int(rows.get(each, 0)) for each in classes)
        weights = (
            tuple(rounded_weight(mass.get(each, 0) * unit) for each in classes) if unit else ()
        )
        if node.split:
            children = tuple(positions[child] for child in node.children)
            nodes.append(Node(None, counts, weights, node.split, children, locked=node.locked))
        else:
            label, estimate = target.labels[answers[node].label], answers[node].estimate
            nodes.append(Node(label, counts, weights, estimate=estimate, locked=node.locked))
    ordered = tuple(
        OrderedRule(None, when, positions[leaf], origin="learned") for when, leaf in learned.rules
    )
    features = _features(run, learned)
    model = Model(target.name, target.labels, features, tuple(nodes), run.options, ordered=ordered)
    model = target.apply(model)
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
