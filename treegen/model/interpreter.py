"""What a model means, one row at a time. Every output is checked against this module.

It shares no decision code with the back ends, or their agreement would prove nothing.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, partial
from numbers import Number
from typing import Any

from treegen.errors import TreegenError, unknown
from treegen.model import Cut, Feature, Label, Model, Split, Value
from treegen.model.expressions import And, Expression, Predicate

_BOOLEANS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
# How None, NaN and the missing values of pandas and NumPy print.
_MISSING_OBJECTS = {"None", "nan", "NaN", "<NA>", "NaT"}


def classify(model: Model, row: Mapping[str, Any]) -> Label | None:
    return model.nodes[find_leaf(model, row)].label


def find_leaf(model: Model, row: Mapping[str, Any]) -> int:
    """The position of the leaf that the row reaches. Only the columns on its path are read."""
    if model.ordered:
        value_of = cache(partial(_read_cell, model, row))
        for rule in model.ordered:
            if holds(rule.when, value_of):
                return rule.position
    position = 0
    while split := model.nodes[position].split:
        value = _read_cell(model, row, split.feature)
        position = model.nodes[position].children[choose_branch(split, value)]
    return position


def _read_cell(model: Model, row: Mapping[str, Any], name: str) -> Value | None:
    try:
        cell = row[name]
    except KeyError:
        if (column := model.tested[name].column_among(map(str, row.keys()))) in (None, name):
            raise _no_column(name, row) from None
        cell = row[str(column)]
    except (TypeError, IndexError):
        raise TreegenError(f"the row must map the column {name!r} to a value") from None
    return read_value(model.tested[name], cell)


def holds(expression: Expression, value_of: Callable[[str], Value | None]) -> bool:
    """Asks for clean values from left to right, and only until the answer is known."""
    if isinstance(expression, Predicate):
        return value_of(expression.feature) in expression.condition
    # One false part decides an `and`, and one true part an `or`.
    deciding = not isinstance(expression, And)
    for part in expression.parts:
        if holds(part, value_of) is deciding:
            return deciding
    return not deciding


def _no_column(name: str, row: Mapping[str, Any]) -> TreegenError:
    names = list(map(str, row.keys()))
    if name in names:
        return TreegenError(f"the row's key {name} must be text, as in {name!r}")
    if re.fullmatch("x[0-9]+", name) and names and all(map(str.isdigit, names)):
        return TreegenError(
            f"the row has no column {name!r}; a tree fitted on unnamed columns calls them "
            "x0, x1 and so on by position, so give the row those names"
        )
    return unknown("column", name, names, "the row")


def choose_branch(split: Split, value: Value | None) -> int:
    if value is None:
        return split.missing
    if isinstance(split, Cut):
        return bisect_left(split.thresholds, float(value))
    return split.branch_of.get(value, split.unseen)


def read_value(feature: Feature, cell: Any) -> Value | None:
    """A raw cell as a value of the feature's type, or None where it is missing."""
    if isinstance(cell, Enum):
        cell = cell.value
    try:
        if isinstance(cell, str):
            return _read_text(feature, cell)
        if feature.any_type:
            return None if str(cell) in _MISSING_OBJECTS else str(cell)
        if feature.kind == "text" and _has_one_spelling(cell):
            return _read_text(feature, _spelling(feature, cell))
        return _read_object(feature, cell)
    except (TypeError, ValueError, KeyError, OverflowError):
        wanted = {"text": "text", "number": "a number", "boolean": "true or false"}[feature.kind]
        raise TreegenError(f"column {feature.name!r}: {cell!r} is not {wanted}") from None


def _has_one_spelling(cell: Any) -> bool:
    """Whether a table holds the object as its `str`. Libraries differ on how to write a time."""
    # By name, so that pandas need not be imported.
    kinds = {kind.__name__ for kind in type(cell).__mro__}
    if "datetime" in kinds:
        return False
    return not kinds.isdisjoint(("Interval", "Period", "date", "UUID"))


def _spelling(feature: Feature, cell: Any) -> str:
    text = str(cell)
    if type(cell).__name__ == "Interval" and text not in feature.categories:
        # pandas makes (0.0, 10.0] of (0, 10] when it takes rows from a column with missing values.
        whole = re.sub(r"\.0\b", "", text)
        return whole if whole in feature.categories else text
    return text


def _read_text(feature: Feature, cell: str) -> Value | None:
    text = cell.strip(feature.trim)
    if text in feature.missing_tokens:
        return None
    if feature.kind == "text":
        return feature.category_of.get(text, text)
    if feature.kind == "boolean":
        return _BOOLEANS[text.lower()]
    if feature.booleans and text.lower() in ("true", "false"):
        return float(_BOOLEANS[text.lower()])
    grouped = any(separator in text for separator in feature.thousands)
    if grouped and not re.fullmatch(feature.grouped_number, text):
        raise ValueError("a thousands separator stands before three digits")
    for separator in feature.thousands:
        text = text.replace(separator, "")
    if feature.decimal != "." and "." in text:
        raise ValueError("a point is ambiguous in a column of decimal commas")
    return _read_object(feature, float(text.replace(feature.decimal, ".")))


def _read_object(feature: Feature, cell: Any) -> Value | None:
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    number = float(cell)
    if math.isnan(number) or number in feature.missing_numbers:
        return None
    if feature.kind == "number":
        return number
    if feature.kind == "boolean":
        return {0.0: False, 1.0: True}[number]
    if feature.codes and isinstance(cell, Number) and not isinstance(cell, bool):
        return feature.codes.get(number, repr(number))
    raise TypeError
