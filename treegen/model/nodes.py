"""The parts of a model: splits, nodes and ordered rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Literal, TypeVar

from treegen.model.conditions import ANY_VALUE, Condition
from treegen.model.expressions import Expression
from treegen.model.features import Label, Value

Child = TypeVar("Child")
# The values that take a branch, and where it leads.
Branch = tuple[Condition, Child]
# Where an ordered rule comes from: a person, `Options.unseen`, or a learned list.
Origin = Literal["written", "unseen", "learned"]


@dataclass(frozen=True, slots=True)
class Cut:
    """A split by thresholds: a number takes the first branch `i` with `x <= thresholds[i]`.

    A greater number takes branch `len(thresholds)`. One further branch exists only when it is
    the route for missing values.
    """

    feature: str
    # Finite and strictly rising.
    thresholds: tuple[float, ...]
    # The branch that a missing value takes, and whether training saw any here.
    missing: int
    saw_missing: bool = False


@dataclass(frozen=True)
class Match:
    """A split by value: branch `i` takes the values in `groups[i]`."""

    feature: str
    # Disjoint, each sorted. The `unseen` or the `missing` branch may have an empty group.
    groups: tuple[tuple[Value, ...], ...]
    # The branch for a value in no group.
    unseen: int
    missing: int
    saw_missing: bool = False

    @cached_property
    def branch_of(self) -> Mapping[Value, int]:
        return {value: branch for branch, group in enumerate(self.groups) for value in group}


Split = Cut | Match


@dataclass(frozen=True, slots=True)
class Node:
    # A leaf's answer, which for a mean is a float. None on a split, and on a leaf where a bare
    # nested dict has no answer.
    label: Label | None = None
    # Training rows per class, in the order of `Model.classes`, or for a mean just their number.
    # Empty where unknown.
    counts: tuple[int, ...] = ()
    # Their summed row weights; empty for an unweighted model. Version 1 included class weights.
    weights: tuple[float, ...] = ()
    split: Split | None = None
    # Positions in `Model.nodes`, one per branch.
    children: tuple[int, ...] = ()
    # Smoothed probabilities, from `rounded_estimate`; empty where the counts speak for themselves.
    estimate: tuple[float, ...] = ()
    # Whether a person has marked this split or label as one that retraining must keep.
    locked: bool = False

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def weight(self) -> float:
        return sum(self.weights or self.counts)

    @property
    def probabilities(self) -> tuple[float, ...]:
        """The estimate, or else each class's share of the weight; see `Model.has_probabilities`.

        Empty without counts, and where the rows all weigh 0.
        """
        if self.estimate:
            return self.estimate
        if self.rows and not self.weight:
            return ()
        total = self.weight or 1
        return tuple(part / total for part in self.weights or self.counts)


@dataclass(frozen=True, slots=True)
class OrderedRule:
    """Answers a row that meets `when` and no earlier rule."""

    name: str | None
    when: Expression
    # Of its leaf in `Model.nodes`. An override's has no counts or probabilities if it has no rows.
    position: int
    origin: Origin = "written"

    @property
    def learned(self) -> bool:
        """Any other rule is an override, which keeps its label under any cutoff."""
        return self.origin == "learned"


def branch_conditions(split: Split) -> list[Condition]:
    """The values that take each branch. The sets are disjoint and cover every value."""
    if isinstance(split, Cut):
        bounds = (-inf, *split.thresholds, inf)
        ranges = [
            Condition(gt=bounds[branch], le=bounds[branch + 1], missing=branch == split.missing)
            for branch in range(len(bounds) - 1)
        ]
        if split.missing == len(ranges):
            ranges.append(Condition(frozenset()))
        return ranges
    conditions = [
        Condition(frozenset(group), missing=branch == split.missing)
        for branch, group in enumerate(split.groups)
    ]
    others = (group for branch, group in enumerate(split.groups) if branch != split.unseen)
    conditions[split.unseen] = Condition(
        excluded=frozenset().union(*others), missing=split.unseen == split.missing
    )
    return conditions


def reachable_branches(
    split: Split, children: Iterable[Child], possible: Condition
) -> list[Branch[Child]]:
    """The branches that some of the `possible` values take, each with those values."""
    conditions = branch_conditions(split)
    if possible is not ANY_VALUE:
        conditions = [condition & possible for condition in conditions]
    branches = zip(conditions, children, strict=True)
    return [(condition, child) for condition, child in branches if not condition.is_empty]


def preorder(nodes: Sequence[Node] | Mapping[int, Node], root: int = 0) -> tuple[Node, ...]:
    """The tree under `root`, renumbered for `Model.nodes`. A shared subtree is copied."""
    ordered: list[Node] = []
    children: list[list[int]] = []
    stack = [(root, -1)]
    while stack:
        source, parent = stack.pop()
        if parent >= 0:
            children[parent].append(len(ordered))
        node = nodes[source]
        stack.extend((child, len(ordered)) for child in reversed(node.children))
        ordered.append(node)
        children.append([])
    return tuple(
        replace(node, children=tuple(below)) if below else node
        for node, below in zip(ordered, children, strict=True)
    )


def rounded_estimate(probabilities: Sequence[float]) -> tuple[float, ...]:
    """Four significant digits each. The largest takes what the others leave, so the sum is 1."""
    from decimal import Decimal

    rounded = [Decimal(f"{probability:.4g}") for probability in probabilities]
    largest = max(range(len(rounded)), key=probabilities.__getitem__)
    rounded[largest] += 1 - sum(rounded)
    return tuple(map(float, rounded))


def rounded_weight(weight: float) -> float:
    """Without the digits that only show how masses were rounded."""
    return weight if weight.is_integer() else float(f"{weight:.9g}")
