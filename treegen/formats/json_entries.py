"""Features and conditions as JSON, both ways: for the model file, JSON rules and tables."""

from collections.abc import Container
from dataclasses import fields
from math import inf
from typing import Any, get_args

from treegen.errors import TreegenError
from treegen.model import Feature, Kind, Value
from treegen.model.conditions import Condition
from treegen.model.expressions import And, Expression, Or, Predicate
from treegen.model.limits import MAX_NESTING, check_limit
from treegen.model.values import checked_text, checked_value, signed_bound, threshold_of

_KEY_OF_SIGN = {">": "gt", ">=": "ge", "<=": "le", "<": "lt"}
BOUND_KEYS = frozenset(_KEY_OF_SIGN.values())
_PREDICATE_KEYS = {"feature", "in", "not_in", "missing", *BOUND_KEYS}

_FEATURE_KEYS = {"type", *(field.name for field in fields(Feature))} - {"written"}
_CLEANING = ("trim", "missing", "thousands", "decimal", "booleans", "any_type", "verbatim")


class Unknown(Exception):
    """A key or a choice that this release lacks. Ignoring it could change the model's answers."""


def check_keys(entry: dict[str, Any], known: set[str], what: str = "key") -> None:
    if unknown := entry.keys() - known:
        raise Unknown(f"the {what} {min(unknown)!r:.40}")


def as_list(entry: Any) -> list[Any]:
    if not isinstance(entry, list):
        raise TypeError
    return entry


def read_values(entry: Any) -> tuple[Value, ...]:
    return tuple(map(checked_value, as_list(entry)))


def read_flag(entry: dict[str, Any], key: str) -> bool:
    if not isinstance(flag := entry.get(key, False), bool):
        raise TreegenError(f"{key!r} should be true or false")
    return flag


def bounds_entry(gt: float, le: float) -> dict[str, float]:
    ends = [signed_bound(sign, end) for sign, end in ((">", gt), ("<=", le)) if abs(end) < inf]
    return {_KEY_OF_SIGN[sign]: number for sign, number in ends}


def read_bounds(entry: dict[str, Any]) -> tuple[float, float]:
    """The `gt` and the `le` of a condition."""
    ends = {">": -inf, "<": inf}
    for sign, key in _KEY_OF_SIGN.items():
        if key in entry:
            if abs(ends[sign[0]]) < inf:
                raise TreegenError(f"{key!r} is a second bound on the same side")
            ends[sign[0]] = threshold_of(sign, entry[key])
    return ends[">"], ends["<"]


def expression_entry(expression: Expression) -> dict[str, Any]:
    if not isinstance(expression, Predicate):
        key = "all" if isinstance(expression, And) else "any"
        return {key: list(map(expression_entry, expression.parts))}
    condition = expression.condition
    entry: dict[str, Any] = {"feature": expression.feature}
    if condition.only is not None:
        entry["in"] = sorted(condition.only)
    entry |= bounds_entry(condition.gt, condition.le)
    if condition.excluded:
        entry["not_in"] = sorted(condition.excluded)
    if condition.missing:
        entry["missing"] = True
    return entry


def read_expression(entry: dict[str, Any], depth: int = 0) -> Expression:
    check_limit("levels of and and or", depth, MAX_NESTING, "split the rule")
    for key, kind in (("all", And), ("any", Or)):
        if key in entry:
            check_keys(entry, {key})
            return kind(tuple(read_expression(part, depth + 1) for part in as_list(entry[key])))
    check_keys(entry, _PREDICATE_KEYS)
    only = frozenset(read_values(entry["in"])) if "in" in entry else None
    excluded = frozenset(read_values(entry.get("not_in", [])))
    gt, le = read_bounds(entry)
    condition = Condition(only, excluded, gt, le, read_flag(entry, "missing"))
    return Predicate(checked_text(entry["feature"]), condition)


def unless_default(record: Any, names: Container[str]) -> dict[str, Any]:
    """Those of a dataclass's fields."""
    return {
        field.name: getattr(record, field.name)
        for field in fields(record)
        if field.name in names and getattr(record, field.name) != field.default
    }


def feature_entry(feature: Feature) -> dict[str, Any]:
    """How the column is read. JSON rules hold the same entry."""
    entry: dict[str, Any] = {"name": feature.name, "type": feature.kind}
    if feature.kind == "number" and feature.categorical:
        entry["categorical"] = True
    entry |= unless_default(feature, ("categories", *_CLEANING))
    if feature.spellings:
        entry["spellings"] = feature.category_of
    return entry


def check_choice(entry: dict[str, Any], key: str, known: Container[str]) -> None:
    if isinstance(choice := entry.get(key), str) and choice not in known:
        raise Unknown(f"the {key} {choice!r:.40}")


def read_feature(entry: dict[str, Any]) -> Feature:
    check_keys(entry, _FEATURE_KEYS)
    check_choice(entry, "type", get_args(Kind))
    spellings = entry.get("spellings", {}).items()
    is_categorical = read_flag(entry, "categorical")
    return Feature(
        checked_text(entry["name"]),
        entry["type"],
        categorical=entry["type"] != "number" or is_categorical,
        categories=read_values(entry.get("categories", [])),
        trim=checked_text(entry.get("trim", "")),
        missing=tuple(map(checked_text, as_list(entry.get("missing", [])))),
        thousands=checked_text(entry.get("thousands", "")),
        decimal=checked_text(entry.get("decimal", ".")),
        booleans=read_flag(entry, "booleans"),
        any_type=read_flag(entry, "any_type"),
        verbatim=read_flag(entry, "verbatim"),
        spellings=tuple(sorted((checked_text(key), checked_text(to)) for key, to in spellings)),
        any_case=read_flag(entry, "any_case"),
        n_missing=entry.get("n_missing"),
        n_rare=entry.get("n_rare"),
    )
