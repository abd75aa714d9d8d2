"""A value that meets a condition, chosen to look like one that a table would hold."""

from collections.abc import Iterator, Sequence
from itertools import count
from math import floor, inf, nextafter

from treegen.model import Feature, Model, Value, plain_number
from treegen.model.rules import Condition


def features_named(name: str, *models: Model) -> list[Feature]:
    return [model.tested[name] for model in models if name in model.tested]


def sample(condition: Condition, features: Sequence[Feature]) -> Value | None:
    """A value in the set that each of `features` reads as itself; None if it has no such value."""
    for value in _candidates(condition, features):
        if value in condition and all(survives(value, feature) for feature in features):
            return value
    return None


def survives(value: Value, feature: Feature) -> bool:
    return feature.survives_cleaning(value)


def _candidates(condition: Condition, features: Sequence[Feature]) -> Iterator[Value]:
    if condition.only is not None:
        yield from sorted(condition.only)
        return
    for feature in features:
        yield from feature.categories
    # One more candidate than there are values that could be ruled out.
    replaced = sum(len(feature.missing) + len(feature.spellings) for feature in features)
    tries = 1 + len(condition.excluded) + replaced
    if features[0].kind == "text":
        yield "other"
        trimmed = "".join(feature.trim for feature in features)
        edge = next(mark for mark in map(chr, count(ord("x"))) if mark not in trimmed)
        yield from (f"{edge}{number}{edge}" for number in range(tries))
    else:
        yield from map(plain_number, _numbers(condition.gt, condition.le, tries))


def _numbers(gt: float, le: float, tries: int) -> Iterator[float]:
    """Whole numbers beside a bound first, then every double from the top down."""
    if le < inf:
        yield from (floor(le) - step for step in range(tries))
    else:
        yield from ((floor(gt) + 1 if gt > -inf else 0) + step for step in range(tries))
        yield 2 * abs(gt) if gt > -inf else 0
    for _ in range(tries):
        yield le
        le = nextafter(le, -inf)
