"""A value that meets a condition, chosen to look like one that a table would hold."""

from collections.abc import Iterator
from itertools import count
from math import floor, inf, nextafter

from treegen.model import Feature, Value, plain_number
from treegen.model.rules import Condition


def sample(condition: Condition, feature: Feature) -> Value | None:
    """A value in the set that the feature reads as itself; None if it has no such value."""
    for value in _candidates(condition, feature):
        is_barred = feature.whole and not float(value).is_integer()
        if value in condition and feature.survives_cleaning(value) and not is_barred:
            return value
    return None


def _candidates(condition: Condition, feature: Feature) -> Iterator[Value]:
    if condition.only is not None:
        yield from sorted(condition.only)
        return
    yield from feature.categories
    # One more candidate than there are values that could be ruled out.
    tries = 1 + len(condition.excluded) + len(feature.missing) + len(feature.spellings)
    if feature.kind == "text":
        yield "other"
        edge = next(mark for mark in map(chr, count(ord("x"))) if mark not in feature.trim)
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
