"""Columns that are known to hold only whole numbers, so that nothing lies between 699 and 700."""

from collections.abc import Collection
from dataclasses import replace
from math import floor, isfinite

from treegen.model import Feature, Model, Value
from treegen.model.conditions import Condition


def with_whole_numbers(model: Model, columns: Collection[str]) -> Model:
    """The model, for the solver to give these of its numeric columns only whole numbers."""
    if not columns:
        return model
    features = [
        replace(each, whole=True) if each.kind == "number" and each.column_among(columns) else each
        for each in model.features
    ]
    return replace(model, features=tuple(features))


def with_whole_bounds(condition: Condition, feature: Feature) -> Condition:
    """The same values of the feature. If those are whole, every number named is whole too."""
    if not feature.whole:
        return condition

    def whole(values: frozenset[Value]) -> frozenset[Value]:
        return frozenset(value for value in values if float(value).is_integer())

    if condition.only is not None:
        return replace(condition, only=whole(condition.only))
    gt, le = (float(floor(end)) if isfinite(end) else end for end in (condition.gt, condition.le))
    return Condition(gt=gt, le=le, missing=condition.missing) & Condition(
        excluded=whole(condition.excluded)
    )
