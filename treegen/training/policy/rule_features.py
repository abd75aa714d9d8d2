"""The categories of a model with overrides: those that it lists, and those that it never saw."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from treegen.data.dataset import TableSchema
from treegen.data.table import Column
from treegen.model import Feature, Model, Value
from treegen.model.assembling.overrides import UNSEEN_RULE
from treegen.model.conditions import Condition
from treegen.model.expressions import Expression, any_of, predicate, predicates
from treegen.training.growing.categories import fewest_rows


def unseen_categories(
    schema: TableSchema, tested: Collection[str], old: Model | None
) -> Expression:
    """True where a tested feature has a category that neither this training nor an earlier saw.

    A category that was too rare for a split to name was still seen, so it is listed here.
    """
    earlier: dict[str, set[Value]] = defaultdict(set)
    if old:
        for rule in old.ordered:
            for test in predicates(rule.when) if rule.name == UNSEEN_RULE else ():
                earlier[test.feature].update(test.condition.excluded)
        for name, known in old.tested.items():
            earlier.setdefault(name, set(known.categories))
    tests = []
    for column in schema.features:
        feature = column.feature
        if feature.name in tested and feature.categorical and feature.kind != "boolean":
            readable = (each for each in earlier[feature.name] if _is_category(each, feature))
            seen = frozenset({*feature.categories, *readable})
            tests.append(predicate(feature.name, Condition(excluded=seen, missing=False)))
    return any_of(tests)


def _is_category(value: Value, feature: Feature) -> bool:
    """The feature's type or cleaning may have changed since the value was seen."""
    has_its_type = isinstance(value, str) == (feature.kind == "text")
    return has_its_type and feature.survives_cleaning(value)


def listed_features(
    tree: Model, features: Mapping[str, Feature], schema: TableSchema, whens: Sequence[Expression]
) -> tuple[Feature, ...]:
    """As `export.model_features`, but for the rules too, and counted on the whole table."""
    named: dict[str, set[Value]] = {
        name: set(feature.categories) for name, feature in tree.tested.items()
    }
    for test in (test for when in whens for test in predicates(when)):
        named.setdefault(test.feature, set()).update(test.condition.only or test.condition.excluded)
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
