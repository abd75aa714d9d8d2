"""Two trees laid over each other: the boxes of input in which their answers differ."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from treegen.model import Label, Model, Value
from treegen.review.boxes import Box, unite
from treegen.review.rereading import Rereading, Unreadable
from treegen.review.samples import survives
from treegen.rules import Condition, branch_conditions

Answer = Label | Unreadable | None

# Past this many branches, looking a value up beats trying each branch.
_WIDE = 8


def identity(answer: Answer) -> Hashable:
    """Equal for equal answers. Unlike Python, it tells True from 1."""
    return isinstance(answer, bool), answer


class Point(NamedTuple):
    """One input, standing for some rows of a table."""

    values: Mapping[Hashable, Value | None]
    rows: int


@dataclass(frozen=True, eq=False)
class Tree:
    """A leaf, or a choice along one axis. A `Forest` makes equal trees one object."""

    answer: Answer = None
    # A feature's name, or the `Rereading` of a feature.
    axis: Hashable = None
    branches: tuple[tuple[Condition, "Tree"], ...] = ()
    size: int = 1
    _narrowed: dict[Condition, list[tuple[Condition, "Tree"]]] = field(default_factory=dict)

    def within(self, possible: Condition) -> list[tuple[Condition, "Tree"]]:
        """The branches that some of the `possible` values take, each with those values."""
        if (found := self._narrowed.get(possible)) is None:
            branches: Iterable[tuple[Condition, Tree]] = self.branches
            if possible.only is not None and len(self.branches) > _WIDE:
                listed, others = self._index
                near = {*others, *(listed[value] for value in possible.only if value in listed)}
                branches = (self.branches[index] for index in sorted(near))
            narrowed = ((condition & possible, child) for condition, child in branches)
            found = self._narrowed[possible] = [each for each in narrowed if not each[0].is_empty]
        return found

    @cached_property
    def _index(self) -> tuple[dict[Value | None, int], list[int]]:
        return _index(self.branches)


class Forest:
    """Both models without their idle tests, sharing each subtree that they have in common."""

    def __init__(
        self, domains: Mapping[Hashable, Condition], rereadings: Mapping[str, Rereading]
    ) -> None:
        self._domains, self._rereadings = domains, rereadings
        self._trees: dict[Hashable, Tree] = {}

    def plant(self, model: Model, side: int) -> Tree:
        """`side` is 0 for the old model and 1 for the new."""
        trees: dict[int, Tree] = {}
        for position, node in reversed(list(enumerate(model.nodes))):
            if node.split is None:
                trees[position] = self._leaf(node.label)
                continue
            name, children = node.split.feature, [trees.pop(child) for child in node.children]
            branches = list(zip(branch_conditions(node.split), children, strict=True))
            if rereading := self._rereadings.get(name):
                trees[position] = self._reread(rereading, side, branches)
            else:
                trees[position] = self._choice(name, branches)
        return trees[0]

    def _leaf(self, answer: Answer) -> Tree:
        return self._trees.setdefault(identity(answer), Tree(answer))

    def _choice(self, axis: Hashable, branches: Iterable[tuple[Condition, Tree]]) -> Tree:
        domain = self._domains[axis]
        by_child: dict[Tree, list[Condition]] = {}
        for condition, child in branches:
            possible = condition if domain.only is None else condition & domain
            if not possible.is_empty:
                by_child.setdefault(child, []).append(possible)
        if len(by_child) == 1:
            return next(iter(by_child))
        united = tuple(
            (condition, child)
            for child, parts in by_child.items()
            for condition, _ in unite((part, None) for part in parts)
        )
        size = 1 + sum(child.size for _, child in united)
        return self._trees.setdefault((axis, united), Tree(None, axis, united, size))

    def _reread(self, how: Rereading, side: int, branches: list[tuple[Condition, Tree]]) -> Tree:
        """First how the cell is written; then, if both models read it alike, its value."""
        split = Tree(branches=tuple(branches))
        choices = []
        if not how.retyped:
            alike = [(_read_alike(condition, how), child) for condition, child in branches]
            choices.append((Condition(frozenset()), self._choice(how.name, alike)))
        for cell, values in how.cells.items():
            value = values[side]
            if isinstance(value, Unreadable):
                child = self._leaf(value)
            else:
                child = split.within(_just(value))[0][1]
            choices.append((_just(cell), child))
        return self._choice(how, choices)


def _just(value: Value | None) -> Condition:
    return Condition(frozenset() if value is None else frozenset([value]), missing=value is None)


def _read_alike(condition: Condition, how: Rereading) -> Condition:
    """The condition without the values that one model's cleaning would not let through."""
    values = condition.only or condition.excluded
    kept = frozenset(each for each in values if survives(each, how.old) and survives(each, how.new))
    return replace(condition, only=kept) if condition.only else replace(condition, excluded=kept)


class _Step(NamedTuple):
    old: Tree
    new: Tree
    when: dict[Hashable, Condition]
    points: Sequence[Point]


class _Gather(NamedTuple):
    """Follows a choice's branches on the stack, to make one box of them if they all agree."""

    when: dict[Hashable, Condition]
    branches: int
    boxes_before: int
    gaps_before: int


def overlay(
    old: Tree, new: Tree, domains: Mapping[Hashable, Condition], points: Sequence[Point], most: int
) -> tuple[list[Box], bool]:
    """The boxes, each with its pair of leaves, and whether they are all that there are.

    After `most` boxes, only those that hold a point are looked for.
    """
    boxes: list[Box] = []
    # The places that gave no box.
    gaps, complete = 0, True
    stack: list[_Step | _Gather] = [_Step(old, new, {}, points)]
    while stack:
        step = stack.pop()
        if isinstance(step, _Gather):
            if gaps == step.gaps_before and len(boxes) == step.boxes_before + step.branches:
                _gather(boxes, step)
            continue
        old, new, when, points = step
        if old is new:
            gaps += 1
        elif len(boxes) >= most and not points:
            gaps, complete = gaps + 1, False
        elif not (old.branches or new.branches):
            boxes.append(Box(when, (old, new), sum(point.rows for point in points)))
        else:
            # Opening the larger tree keeps the two in step, so that shared subtrees meet.
            opened = old if old.size >= new.size else new
            axis = opened.axis
            branches = opened.within(when.get(axis) or domains[axis])
            if forks := len(branches) > 1:
                stack.append(_Gather(when, len(branches), len(boxes), gaps))
            shares = _share(points, axis, branches) if forks and points else None
            for index in reversed(range(len(branches))):
                condition, child = branches[index]
                stack.append(
                    _Step(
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
        rows = sum(part.rows for part in parts)
        boxes[step.boxes_before :] = [Box(step.when, parts[0].outcome, rows)]


def _share(
    points: Sequence[Point], axis: Hashable, branches: list[tuple[Condition, Tree]]
) -> list[list[Point]]:
    shares: list[list[Point]] = [[] for _ in branches]
    listed, others = _index(branches)
    for point in points:
        value = point.values.get(axis)
        for index in [listed[value]] if value in listed else others:
            if value in branches[index][0]:
                shares[index].append(point)
    return shares


def _index(branches: Sequence[tuple[Condition, Tree]]) -> tuple[dict[Value | None, int], list[int]]:
    """The branch of each listed value, and the branches that any other value might take."""
    conditions = list(enumerate(condition for condition, _ in branches))
    others = [index for index, each in conditions if each.only is None or each.missing]
    return {value: index for index, each in conditions for value in each.only or ()}, others
