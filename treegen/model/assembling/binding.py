"""Hand-written conditions in a model's own terms: its columns, their types and their cleaning."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from treegen.errors import TreegenError, unknown
from treegen.model import Feature, Value, plain_number
from treegen.model.conditions import Condition, any_value
from treegen.model.expressions import ALWAYS, Expression, Predicate, predicate, rewritten
from treegen.model.features import trim_for
from treegen.model.interpreter import read_value


def feature_named(name: str, features: Mapping[str, Feature]) -> Feature | None:
    """SQL is careless of case, so `AGE` finds `age` where nothing else could be meant."""
    if name in features:
        return features[name]
    columns = (each for each in features.values() if not each.is_expression)
    alike = [each for each in columns if each.name.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def typed_by(features: Iterable[Feature], written: Iterable[Feature]) -> dict[str, Feature]:
    """The features by name. One of any type takes the type that further conditions give it."""
    known = {feature.name: feature for feature in features}
    for each in written:
        feature = feature_named(each.name, known)
        if feature and feature.any_type:
            typed = each if feature.verbatim else with_usual_cleaning(each)
            known[feature.name] = replace(typed, name=feature.name, any_case=feature.any_case)
    return known


def with_usual_cleaning(feature: Feature) -> Feature:
    """A column of hand-written SQL, for a model that trims text and takes "" as missing."""
    if not feature.verbatim:
        return feature
    categories = tuple(each for each in feature.categories if each != "")
    return replace(
        feature, verbatim=False, categories=categories, trim=trim_for(feature.kind, categories)
    )


def bound_to(expression: Expression, features: Mapping[str, Feature]) -> Expression:
    def bind(test: Predicate) -> Expression:
        if (feature := feature_named(test.feature, features)) is None:
            raise unknown("column", test.feature, features)
        condition = _typed(test.condition, feature)
        return ALWAYS if condition == any_value(feature) else predicate(feature.name, condition)

    return rewritten(expression, bind)


def _typed(condition: Condition, feature: Feature) -> Condition:
    if feature.kind == "text" and condition.has_bounds:
        raise TreegenError(f"{feature.name!r} is text, so it has no order; use = or IN")
    values = set()
    for value in condition.listed:
        if (clean := _read(value, feature)) is not None:
            values.add(clean)
        elif (value in condition) != condition.missing:
            # In `x IS NULL OR x = ''`, the two go the same way and the second can be dropped.
            raise TreegenError(f"{value!r} is a missing value of {feature.name!r}; write IS NULL")
    condition = condition.with_listed(values)
    return any_value(feature) & condition if feature.kind == "boolean" else condition


def _read(value: Value, feature: Feature) -> Value | None:
    """The value as the model reads it in a cell, so that such a cell meets the condition."""
    if feature.kind == "text" and not isinstance(value, str):
        if isinstance(value, bool) or value not in feature.codes:
            raise TreegenError(f"{feature.name!r} is text, so write {value!r} in 'quotes'")
        return feature.codes[value]
    clean = read_value(feature, value)
    return plain_number(clean) if isinstance(clean, float) else clean
