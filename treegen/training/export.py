"""From the tree that training worked on to the frozen model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from treegen.data.counting.counter import Schema
from treegen.model import Feature, Match, Model, Node, Value
from treegen.model.options import Options
from treegen.training.growing.categories import RareCategories
from treegen.training.nodes import TreeNode


class Answer(NamedTuple):
    """What a leaf gives."""

    label: int
    # As `Node.estimate`.
    estimate: tuple[float, ...] = ()
    # Whether that is the old model's, kept for want of evidence.
    is_old: bool = False


def to_model(
    root: TreeNode,
    answers: Mapping[TreeNode, Answer],
    schema: Schema,
    features: Sequence[Feature],
    options: Options,
) -> Model:
    """The nodes' counts are from the counter of this schema, which has no class weights."""
    positions = {node: position for position, node in enumerate(root.preorder())}
    classes, unit = range(len(schema.classes)), schema.unit
    nodes = []
    for node in positions:
        rows, mass = node.counts.rows, node.counts.mass
        counts = tuple(int(rows.get(each, 0)) for each in classes)
        weights = (
            tuple(rounded_weight(mass.get(each, 0) * unit) for each in classes) if unit else ()
        )
        if node.split:
            children = tuple(positions[child] for child in node.children)
            nodes.append(Node(None, counts, weights, node.split, children, locked=node.locked))
        else:
            label, estimate, _ = answers[node]
            answer = schema.classes[node.default_label if node.locked else label]
            nodes.append(Node(answer, counts, weights, estimate=estimate, locked=node.locked))
    return Model(schema.target, schema.classes, tuple(features), tuple(nodes), options)


def rounded_weight(weight: float) -> float:
    """Without the digits that only show how masses were rounded."""
    return weight if weight.is_integer() else float(f"{weight:.9g}")


def model_features(
    root: TreeNode, schema: Schema, rare: RareCategories | None, old: Model | None
) -> list[Feature]:
    """A model lists the categories of the features that it tests, but not the rare ones."""
    named: dict[str, set[Value]] = {}
    for node in root.breadth_first():
        if node.split:
            values = named.setdefault(node.split.feature, set())
            values.update(node.split.branch_of if isinstance(node.split, Match) else ())
    features = []
    for position, feature in enumerate(schema.features):
        if feature.name not in named or not feature.categorical:
            features.append(replace(feature, categories=(), spellings=()))
            continue
        # A kept split may name a category that the new rows lack.
        listed = named[feature.name].union(_old_categories(old, feature, rare, position))
        listed.update(rare.common(feature, position) if rare else feature.categories)
        spellings = tuple(pair for pair in feature.spellings if pair[1] in listed)
        listed.difference_update(spelling for spelling, _ in spellings)
        n_rare = rare.rows_outside(feature, position, listed) if rare else None
        categories = tuple(sorted(listed))
        features.append(replace(feature, categories=categories, spellings=spellings, n_rare=n_rare))
    return features


def _old_categories(
    old: Model | None, feature: Feature, rare: RareCategories | None, position: int
) -> tuple[Value, ...]:
    known = old.tested.get(feature.name) if old else None
    if known is None or known.kind != feature.kind:
        return ()
    # Without `n_rare`, the old model may list categories that few of its rows had.
    may_be_rare = known.n_rare is None and rare is not None and rare.flags[position] is not None
    return () if may_be_rare else known.categories
