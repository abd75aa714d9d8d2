"""Two trees laid over each other: the regions of input in which their answers differ."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import starmap
from math import inf, log
from typing import NamedTuple, cast

from treegen.model import Cut, Feature, Label, Model
from treegen.model.conditions import Condition, Region
from treegen.model.solving.domains import sample
from treegen.review.boxes import Box, Point, mean_outcome, merge
from treegen.review.diagram import Diagram, Differ, Edge, LeafValue, Vertex, index_branches
from treegen.review.differences import Change

# The share of rows assumed for a missing value or a new category.
_RARE = 1e-6


def tree_changes(
    models: tuple[Model, Model],
    features: Mapping[str, Feature],
    results: Sequence[Sequence[LeafValue]],
    differ: Differ | None,
    points: Sequence[Point],
    most: int,
) -> tuple[list[Change], bool]:
    """The regions by rows and then the broadest first, and whether they are all."""
    diagram = Diagram(features)
    old, new = map(diagram.add, models, results)
    boxes, complete = _overlay(diagram, old, new, differ, points, most)
    breadth = _breadth(models, features)
    ranked = [(_change(box), breadth(box.when)) for box in merge(boxes, diagram.domains)]
    ranked.sort(key=lambda each: (each[0].rows, each[1]), reverse=True)
    return [change for change, size in ranked if size > -inf], complete


def _change(box: Box) -> Change:
    old, new = (
        cast(Label | None, leaf.answer) for leaf in cast(tuple[Vertex, Vertex], box.outcome)
    )
    rows = sum(point.rows for point in box.points)
    return Change(old, new, box.when, rows, mean_outcome(box.points))


class _Visit(NamedTuple):
    old: Vertex
    new: Vertex
    when: dict[str, Condition]
    points: Sequence[Point]


class _Gather(NamedTuple):
    """Popped after all of a vertex's branches, to merge their boxes if these have one outcome."""

    when: dict[str, Condition]
    branches: int
    boxes_before: int
    unchanged_before: int


def _overlay(
    diagram: Diagram,
    old: Vertex,
    new: Vertex,
    differ: Differ | None,
    points: Sequence[Point],
    most: int,
) -> tuple[list[Box], bool]:
    """The boxes, each with its pair of leaves, and whether they are all.

    Unequal leaves make a box, unless `differ` is given and denies it.
    After `most` boxes, only those that hold a point are looked for.
    """
    boxes: list[Box] = []
    # How many visits ended without a box.
    unchanged, complete = 0, True
    stack: list[_Visit | _Gather] = [_Visit(old, new, {}, points)]
    while stack:
        step = stack.pop()
        if isinstance(step, _Gather):
            one_box_each = len(boxes) == step.boxes_before + step.branches
            if one_box_each and unchanged == step.unchanged_before:
                _gather(boxes, step)
            continue
        old, new, when, points = step
        both_leaves = not (old.branches or new.branches)
        if old is new or (both_leaves and differ and not differ(old.answer, new.answer)):
            unchanged += 1
        elif len(boxes) >= most and not points:
            unchanged, complete = unchanged + 1, False
        elif both_leaves:
            boxes.append(Box(when, (old, new), points))
        else:
            # Descending the larger tree keeps the two in step, so shared subtrees are skipped.
            opened = old if old.size >= new.size else new
            axis = opened.axis
            branches = opened.within(when.get(axis) or diagram.domains[axis])
            if forks := len(branches) > 1:
                stack.append(_Gather(when, len(branches), len(boxes), unchanged))
            shares = _share(points, axis, branches) if forks and points else None
            for index in reversed(range(len(branches))):
                condition, child = branches[index]
                stack.append(
                    _Visit(
                        child if opened is old else old,
                        new if opened is old else child,
                        {**when, axis: condition} if forks else when,
                        shares[index] if shares else points,
                    )
                )
    return boxes, complete


def _gather(boxes: list[Box], step: _Gather) -> None:
    parts = boxes[step.boxes_before :]
    if all(part.outcome == parts[0].outcome for part in parts):
        points = [point for part in parts for point in part.points]
        boxes[step.boxes_before :] = [Box(step.when, parts[0].outcome, points)]


def _share(points: Sequence[Point], axis: str, branches: list[Edge]) -> list[list[Point]]:
    shares: list[list[Point]] = [[] for _ in branches]
    listed, others = index_branches(branches)
    for point in points:
        value = point.values.get(axis)
        for index in [listed[value]] if value in listed else others:
            if value in branches[index][0]:
                shares[index].append(point)
    return shares


def _breadth(models: Sequence[Model], features: Mapping[str, Feature]) -> Callable[[Region], float]:
    """A rough logarithm of a region's share of all rows, and -inf if no row can be in it.

    Each known category, and each range between two thresholds, counts the same.
    """
    thresholds: dict[str, set[float]] = defaultdict(set)
    for split in (node.split for model in models for node in model.nodes):
        if isinstance(split, Cut):
            thresholds[split.feature].update(split.thresholds)
    bounds = {name: [-inf, *sorted(each), inf] for name, each in thresholds.items()}
    categories = {name: frozenset(feature.categories) for name, feature in features.items()}

    @cache
    def of(name: str, condition: Condition) -> float:
        # A narrow range is empty if the condition excludes every double in it.
        if not condition.missing and sample(condition, features[name]) is None:
            return -inf
        known = categories[name]
        if condition.only is not None:
            share = len(condition.only) / max(len(known), len(condition.only), 2)
        elif cuts := bounds.get(name):
            share = (bisect(cuts, condition.le) - bisect(cuts, condition.gt)) / (len(cuts) - 1)
        else:
            share = 1 - len(known & condition.excluded) / max(len(known), 1)
        return log(share or _RARE)

    return lambda region: sum(starmap(of, region.items()))
