"""One feature's values, cut into the few parts that some conditions can tell apart, and examples.

A set of parts is an int with a bit for each, which is what makes the solver fast.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count, pairwise
from math import floor, inf, isfinite, nextafter

from treegen.model import Feature, Model, Value, plain_number
from treegen.model.conditions import Condition

# The bit of the missing value.
MISSING = 1
# The bit of the categories that no condition lists.
_UNLISTED = 2


class NumberDomain:
    """Bit `i + 1` holds the numbers above `bounds[i - 1]`, up to `bounds[i]`: never none."""

    def __init__(self, feature: Feature) -> None:
        self._feature = feature
        self._bounds: list[float] = []
        self._possible: int | None = None
        self._tokens = Condition(frozenset(feature.missing_numbers), missing=False)
        self.refine(self._tokens)

    def refine(self, condition: Condition) -> bool:
        """Cut parts until each is inside the condition or outside it. Says whether any was cut."""
        bounds = [condition.gt, condition.le]
        for value in condition.listed:
            bounds += [nextafter(float(value), -inf), float(value)]
        before = len(self._bounds)
        for bound in bounds:
            index = bisect_left(self._bounds, bound)
            if abs(bound) < inf and self._bounds[index : index + 1] != [bound]:
                self._bounds.insert(index, bound)
                self._possible = None
        return len(self._bounds) > before

    def possible(self) -> int:
        if self._possible is None:
            every_part = (4 << len(self._bounds)) - 1
            self._possible = every_part & ~self.parts(self._tokens)
            if self._feature.whole:
                fractions = (le for gt, le in pairwise(self._bounds) if floor(le) <= gt)
                self._possible &= ~sum(map(self._bit, fractions))
        return self._possible

    def parts(self, condition: Condition) -> int:
        listed = sum(self._bit(float(value)) for value in condition.listed)
        missing = MISSING if condition.missing else 0
        if condition.only is not None:
            return listed | missing
        lowest = 2 if condition.gt == -inf else self._bit(condition.gt) << 1
        return ((self._bit(condition.le) << 1) - lowest) & ~listed | missing

    def part_of(self, value: Value | None) -> int:
        return MISSING if value is None else self._bit(float(value))

    def _bit(self, number: float) -> int:
        return 2 << bisect_left(self._bounds, number)

    def runs(self, parts: int) -> Iterator[tuple[float, float]]:
        """The `gt` and the `le` of each run of neighbouring parts."""
        parts >>= 1
        while parts:
            lowest = parts & -parts
            # Adding the lowest bit carries to the first one past the run.
            past = (parts + lowest) & ~parts
            first, last = lowest.bit_length() - 1, past.bit_length() - 2
            gt = self._bounds[first - 1] if first else -inf
            yield gt, self._bounds[last] if last < len(self._bounds) else inf
            parts &= -past

    def example(self, parts: int) -> Value | None:
        """A short number from the first run of parts."""
        for gt, le in self.runs(parts):
            value = sample(Condition(gt=gt, le=le, missing=False), self._feature)
            return le if value is None else value
        return None


class CategoryDomain:
    """A bit for each value that a condition lists, and one for all the others."""

    def __init__(self, feature: Feature) -> None:
        self._feature = feature
        self._bits: dict[Value, int] = {}
        self._possible = MISSING | _UNLISTED
        if feature.kind == "boolean":
            self._possible = MISSING
            self.refine(Condition(frozenset({False, True})))

    def refine(self, condition: Condition) -> bool:
        new = [value for value in condition.listed if value not in self._bits]
        for value in sorted(new):
            self._bits[value] = 4 << len(self._bits)
            if self._feature.survives_cleaning(value):
                self._possible |= self._bits[value]
        return bool(new)

    def possible(self) -> int:
        return self._possible

    def parts(self, condition: Condition) -> int:
        listed = sum(self._bits[value] for value in condition.listed)
        missing = MISSING if condition.missing else 0
        if condition.only is not None:
            return listed | missing
        return self._possible & ~MISSING & ~listed | missing

    def part_of(self, value: Value | None) -> int:
        return MISSING if value is None else self._bits.get(value, _UNLISTED)

    def example(self, parts: int) -> Value | None:
        """A known category if there is one, then a new one, and last the missing value."""
        listed = frozenset(value for value, bit in self._bits.items() if parts & bit)
        if not parts & _UNLISTED:
            return min(listed, default=None)
        others = Condition(excluded=frozenset(self._bits) - listed, missing=False)
        return sample(others, self._feature)


Domain = NumberDomain | CategoryDomain


def domain_of(feature: Feature) -> Domain:
    return NumberDomain(feature) if feature.kind == "number" else CategoryDomain(feature)


def sample(condition: Condition, feature: Feature) -> Value | None:
    """A value in the set that the feature reads as itself; None if it has no such value."""
    for value in _candidates(condition, feature):
        is_fraction = feature.whole and not float(value).is_integer()
        if value in condition and feature.survives_cleaning(value) and not is_fraction:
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


def with_whole_numbers(model: Model, columns: Collection[str]) -> Model:
    """The model with these numeric columns marked as integers: none lies between 699 and 700."""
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
