"""The categories of a model with overrides: those that it lists, and those that it never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from treegen.data.dataset import TableSchema
from treegen.data.schema.kinds import fewest_rows
from treegen.data.table import Column
from treegen.model import Feature, Match, Model, Value
from treegen.model.assembling.ordered import entries
from treegen.model.assembling.overrides import SeenCategories, can_be_unseen
from treegen.model.expressions import Expression, listed_values
from treegen.model.tree import regions


def known_categories(schema: TableSchema, tree: Model, old: Model | None) -> SeenCategories:
    """For each feature, the categories of these rows, and those of earlier ones that keep a route.

    A category that was too rare for a split to name was still seen, so it is listed here.
    """
    seen = {}
    for feature in (column.feature for column in schema.features):
        if can_be_unseen(feature):
            earlier = _still_known(feature.name, tree, old) if old else set()
            readable = (each for each in earlier if _is_category(each, feature))
            seen[feature.name] = {*feature.categories, *readable}
    return seen


def _still_known(name: str, tree: Model, old: Model) -> set[Value]:
    """The old model's categories, but for those that had a route of their own and have lost it.

    The new tree would give such a category the answer for unseen ones, which nothing backs.
    """
    if name not in old.tested:
        return set()
    in_rule = listed_values(rule.when for rule in entries(old, "unseen"))
    known = in_rule.get(name, set(old.tested[name].categories))
    if entries(old, "learned"):
        # A list routes a category by leaving it out of a rule too, so none can be told to be rare.
        in_list = listed_values(rule.when for rule in entries(tree, "learned"))
        return known & in_list.get(name, set())
    splits = (node.split for node in old.tree_nodes if isinstance(node.split, Match))
    routed = {value for split in splits if split.feature == name for value in split.branch_of}
    for position, region in regions(tree):
        split = tree.nodes[position].split
        if isinstance(split, Match) and split.feature == name:
            unnamed = routed - split.branch_of.keys()
            known -= {value for value in unnamed if name not in region or value in region[name]}
    return known


def _is_category(value: Value, feature: Feature) -> bool:
    """The feature's type or cleaning may have changed since the value was seen."""
    has_its_type = isinstance(value, str) == (feature.kind == "text")
    return has_its_type and feature.survives_cleaning(value)


def listed_features(
    tree: Model,
    features: Mapping[str, Feature],
    schema: TableSchema,
    whens: Sequence[Expression],
    seen: SeenCategories,
) -> tuple[Feature, ...]:
    """As `export.model_features`, but for the rules too, and counted on the whole table."""
    named = listed_values(whens)
    of_tree = {name: feature.categories for name, feature in tree.tested.items()}
    for name, values in (*of_tree.items(), *seen.items()):
        named.setdefault(name, set()).update(values)
    columns = {column.feature.name: column for column in schema.features + schema.others}
    listed = []
    for name, feature in features.items():
        if name not in named or not feature.categorical:
            feature = replace(feature, categories=(), spellings=())
        elif name in columns:
            feature = _with_categories(columns[name], named[name], schema)
        listed.append(feature)
    return tuple(listed)


def _with_categories(column: Column, named: set[Value], schema: TableSchema) -> Feature:
    feature, profile = column.feature, schema.profiles[column.feature.name]
    present, repeats = column.values >= 0, profile.rows
    if repeats is not None:
        repeats = repeats if profile.labelled is None else profile.labelled[profile.labelled > 0]
        repeats = repeats[present]
    counts = np.bincount(column.values[present], repeats, len(feature.categories))
    rows = dict(zip(feature.categories, counts.tolist(), strict=True))
    least = fewest_rows(schema.rows)
    listed = named | {category for category, count in rows.items() if count >= least}
    spellings = tuple(pair for pair in feature.spellings if pair[1] in listed)
    n_rare = int(sum(count for category, count in rows.items() if category not in listed))
    return replace(
        feature,
        categories=tuple(sorted(listed)),
        spellings=spellings,
        n_rare=None if profile.unlisted else n_rare,
    )
