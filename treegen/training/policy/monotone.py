"""Probabilities or means that never fall, or never rise, with a column, for every input.

Raising one column of a row moves it from leaf to neighbouring leaf. So it is enough to order each
pair of neighbours, and leaves that are out of order are pooled until none is.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from treegen.model import Cut, Split, Value
from treegen.model.conditions import Condition, Region, exactly
from treegen.model.nodes import reachable_branches
from treegen.training.nodes import TreeNode

# A leaf without rows yields to any that has some.
_LEAST_MASS = 1e-9

# For each leaf, the neighbours whose level may not be above its own.
LeafOrder = Mapping[TreeNode, Sequence[TreeNode]]


@dataclass(frozen=True, eq=False)
class Monotone:
    """A leaf's level is its mean or, of two classes, the probability of the second."""

    # By column: whether the level goes up with it.
    rises: Mapping[str, bool]

    def order(self, root: TreeNode) -> LeafOrder:
        lower: dict[TreeNode, list[TreeNode]] = {leaf: [] for leaf in root.leaves()}
        for node, region in _descend(root, {}):
            if node.split is None or (name := node.split.feature) not in self.rises:
                continue
            for before, after in _steps(node.split):
                if not all(value in region.get(name, Condition()) for value in (before, after)):
                    continue
                low, high = (before, after) if self.rises[name] else (after, before)
                for leaf, inputs in _leaves_at(node, region, name, high):
                    neighbours = _leaves_at(node, inputs, name, low)
                    lower[leaf] += (other for other, _ in neighbours if other is not leaf)
        return lower

    def pooled(
        self, root: TreeNode, levels: Mapping[TreeNode, float], masses: Mapping[TreeNode, float]
    ) -> dict[TreeNode, float]:
        """The leaves' levels in order. Rounding them all alike keeps it."""
        return _pooled(self.order(root), levels, masses)


def _steps(split: Split) -> list[tuple[Value, Value]]:
    """The neighbouring values that the split may part."""
    if isinstance(split, Cut):
        return [(each, math.nextafter(each, math.inf)) for each in split.thresholds]
    return [(False, True)]


def _descend(root: TreeNode, region: Region) -> Iterator[tuple[TreeNode, Region]]:
    """Each node that some of the region reaches, with that part of it."""
    stack = [(root, region)]
    while stack:
        node, region = stack.pop()
        yield node, region
        if node.split:
            name = node.split.feature
            branches = reachable_branches(node.split, node.children, region.get(name, Condition()))
            stack += ((child, {**region, name: condition}) for condition, child in branches)


def _leaves_at(
    root: TreeNode, region: Region, name: str, value: Value
) -> Iterator[tuple[TreeNode, Region]]:
    """The leaves that the region reaches once the column is set to the value."""
    fixed = {**region, name: exactly(value)}
    return ((node, inputs) for node, inputs in _descend(root, fixed) if not node.split)


@dataclass(eq=False)
class _Pool:
    level: float
    mass: float
    leaves: list[TreeNode]
    # Leaves outside the pool that may not be above it.
    lower: list[TreeNode]


def _pooled(
    order: LeafOrder, levels: Mapping[TreeNode, float], masses: Mapping[TreeNode, float]
) -> dict[TreeNode, float]:
    """Isotonic regression by generalized pool-adjacent-violators (Burdakov and others, 2006)."""
    pool_of: dict[TreeNode, _Pool] = {}
    for leaf in _lowest_first(order, levels):
        mass = max(masses[leaf], _LEAST_MASS)
        pool = pool_of[leaf] = _Pool(levels[leaf], mass, [leaf], list(order[leaf]))
        while pool.lower:
            highest = max((pool_of[each] for each in pool.lower), key=lambda p: p.level)
            if highest.level <= pool.level:
                break
            pool.mass += highest.mass
            rise = (highest.level - pool.level) * (highest.mass / pool.mass)
            pool.level = min(pool.level + rise, highest.level)
            pool.leaves += highest.leaves
            pool_of |= dict.fromkeys(highest.leaves, pool)
            lower = dict.fromkeys(pool.lower + highest.lower)
            pool.lower = [each for each in lower if pool_of[each] is not pool]
    return {leaf: pool_of[leaf].level for leaf in order}


def _lowest_first(order: LeafOrder, levels: Mapping[TreeNode, float]) -> Iterator[TreeNode]:
    """Each leaf after its lower neighbours. All that cross one split go one way, so none loop."""
    entries = {leaf: (levels[leaf], at, leaf) for at, leaf in enumerate(order)}
    waiting = {leaf: len(lower) for leaf, lower in order.items()}
    higher = defaultdict(list)
    for leaf, lower in order.items():
        for each in lower:
            higher[each].append(leaf)
    ready = sorted(entries[leaf] for leaf in order if not waiting[leaf])
    while ready:
        *_, leaf = heapq.heappop(ready)
        yield leaf
        for each in higher[leaf]:
            waiting[each] -= 1
            if not waiting[each]:
                heapq.heappush(ready, entries[each])
