"""The solver's variables: which boxes a set of one feature's values can avoid.

A set of boxes is an int with a bit for each, as a set of values is in `domains`.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from treegen.model import Feature
from treegen.model.conditions import Condition
from treegen.model.solving.domains import MISSING, NumberDomain, domain_of

Boxes = int


class Effect(NamedTuple):
    # The boxes that some values all avoid, and those that at least one of them avoids.
    avoided: Boxes
    avoidable: Boxes


class Variable:
    """A feature, or the truth of part of an expression, and what the boxes ask of it."""

    def __init__(self, feature: Feature) -> None:
        self.domain = domain_of(feature)
        self.boxes: Boxes = 0
        self._conditions: dict[int, Condition] = {}
        # The boxes that ask for a plain range of numbers, and all others, by their condition.
        self._ranges: dict[Condition, Boxes] = defaultdict(int)
        self._lists: dict[Condition, Boxes] = defaultdict(int)
        self._index: _RangeIndex | None = None
        self._parts: dict[int, int] = {}
        self._effects: dict[int, Effect] = {}

    def refine(self, condition: Condition) -> None:
        if self.domain.refine(condition):
            self._parts.clear()
            self._effects.clear()

    def add(self, box: int, condition: Condition) -> None:
        self.refine(condition)
        self.boxes |= 1 << box
        self._conditions[box] = condition
        self._effects.clear()
        if (
            isinstance(self.domain, NumberDomain)
            and condition.only is None
            and not condition.excluded
        ):
            self._ranges[condition] |= 1 << box
            self._index = None
        else:
            self._lists[condition] |= 1 << box

    def parts(self, box: int) -> int:
        """The values that lie in a box."""
        if box not in self._parts:
            self._parts[box] = self.domain.parts(self._conditions[box])
        return self._parts[box]

    def effect(self, parts: int) -> Effect:
        if (effect := self._effects.get(parts)) is None:
            avoided, avoidable = self.boxes, 0
            for holding_some, holding_all in self._holding(parts):
                avoided &= ~holding_some
                avoidable |= self.boxes & ~holding_all
            effect = self._effects[parts] = Effect(avoided & avoidable, avoidable)
        return effect

    def _holding(self, parts: int) -> Iterator[tuple[Boxes, Boxes]]:
        """For each piece of the values, the boxes that hold some of it, and all of it."""
        some = whole = 0
        for boxes in self._lists.values():
            if inside := parts & self.parts(boxes.bit_length() - 1):
                some |= boxes
            if inside == parts:
                whole |= boxes
        if not (self._ranges and isinstance(self.domain, NumberDomain)):
            yield some, whole
            return
        index = self._index = self._index or _RangeIndex(self._ranges)
        if parts & MISSING:
            yield some | index.missing, whole | index.missing
        for gt, le in self.domain.runs(parts):
            yield some | index.overlapping(gt, le), whole | index.containing(gt, le)


class _RangeIndex:
    """Finds boxes by bisecting the ends of their ranges."""

    def __init__(self, ranges: Mapping[Condition, Boxes]) -> None:
        self.missing = sum(boxes for condition, boxes in ranges.items() if condition.missing)
        self._starts, self._started = _running((each.gt, ranges[each]) for each in ranges)
        self._ends, self._ended = _running((each.le, ranges[each]) for each in ranges)

    def overlapping(self, gt: float, le: float) -> Boxes:
        started = self._started[bisect_left(self._starts, le)]
        return started & ~self._ended[bisect_right(self._ends, gt)]

    def containing(self, gt: float, le: float) -> Boxes:
        started = self._started[bisect_right(self._starts, gt)]
        return started & ~self._ended[bisect_left(self._ends, le)]


def _running(ends: Iterable[tuple[float, Boxes]]) -> tuple[list[float], list[Boxes]]:
    """The distinct ends in order, and for each `n` the boxes that have one of the first `n`."""
    boxes_at: dict[float, Boxes] = defaultdict(int)
    for end, boxes in ends:
        boxes_at[end] |= boxes
    in_order = sorted(boxes_at)
    return in_order, list(accumulate((boxes_at[end] for end in in_order), or_, initial=0))


def members(boxes: Boxes) -> Iterator[int]:
    while boxes:
        lowest = boxes & -boxes
        yield lowest.bit_length() - 1
        boxes ^= lowest
