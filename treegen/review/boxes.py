"""Joining disjoint sets of inputs into fewer, larger ones that still read as one rule each."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treegen.model import Value
from treegen.model.assembling.builder import unite
from treegen.model.conditions import Condition


class Point(NamedTuple):
    """One input, standing for some rows of a table."""

    values: Mapping[str, Value | None]
    rows: int
    # The weight of those that have a true label, and the weighted sum of their outcomes.
    # An outcome is the true number, or else 1 for the positive class and 0 for any other.
    labelled: float
    outcomes: float
    # The positions of the old leaf and the new one that answer it.
    leaves: tuple[int, int]


def mean_outcome(points: Sequence[Point]) -> float | None:
    labelled = sum(point.labelled for point in points)
    return sum(point.outcomes for point in points) / labelled if labelled else None


@dataclass(eq=False, slots=True)
class Box:
    """The inputs that meet every condition. An axis with no condition may hold anything."""

    when: dict[str, Condition]
    # Boxes merge only where this is equal.
    outcome: Hashable
    points: Sequence[Point] = ()


def merge(boxes: Iterable[Box], domains: Mapping[str, Condition]) -> list[Box]:
    """Join boxes that differ along one axis, until no two can be joined.

    `domains` holds the set of all values of each axis. A condition that covers it is dropped.
    """
    alive: dict[Box, None] = {}
    # Boxes by a hash of all but one axis. A sum of hashes lets one term be taken out cheaply.
    lines: dict[int, list[Box]] = {}
    crowded: dict[int, str] = {}

    def add(box: Box) -> None:
        alive[box] = None
        terms = list(map(hash, box.when.items()))
        total = hash((box.outcome,)) + sum(terms)
        for axis, term in zip(box.when, terms, strict=True):
            key = total - term + hash(axis)
            if key in lines:
                lines[key].append(box)
                crowded[key] = axis
            else:
                lines[key] = [box]

    for box in boxes:
        add(box)
    while crowded:
        key, axis = crowded.popitem()
        lines[key] = [box for box in lines[key] if box in alive]
        for condition, members in _unite_along(axis, lines[key]):
            when = members[0].when | {axis: condition}
            if condition == domains[axis]:
                del when[axis]
            for box in members:
                del alive[box]
            add(Box(when, members[0].outcome, [each for box in members for each in box.points]))
    return list(alive)


def _unite_along(axis: str, boxes: list[Box]) -> list[tuple[Condition, list[Box]]]:
    if len(boxes) < 2:
        return []
    # Hashes may collide, so the other axes are compared in full.
    equal: dict[Hashable, list[tuple[Condition, Box]]] = defaultdict(list)
    for box in boxes:
        rest = box.when.copy()
        if condition := rest.pop(axis, None):
            equal[box.outcome, frozenset(rest.items())].append((condition, box))
    return [each for line in equal.values() for each in unite(line) if len(each[1]) > 1]
