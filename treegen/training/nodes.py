"""The mutable tree that training works on, and how a counter's rows are sent down it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, Part, RowCounter
from treegen.data.counting.counts import Floats, Totals, as_totals
from treegen.model import Label, Split

# Totals are asked for this many at a time, which bounds their memory.
_MOST_TOTALS = 1 << 20


class Sums:
    """At a node: the rows of each stratum, and the mass of each statistic."""

    __slots__ = ("largest_mass", "mass", "n_rows", "rows", "total_mass")

    def __init__(self, rows: Totals, mass: Totals) -> None:
        self.rows, self.mass = rows, mass
        self.n_rows = int(sum(rows.values()))
        self.total_mass = sum(mass.values())
        self.largest_mass = max(mass.values()) if mass else 0

    def share(self, statistic: int) -> float:
        return self.mass.get(statistic, 0) / (self.total_mass or 1)

    @property
    def mass_per_row(self) -> float:
        """The mean over the strata, in which heavier ones count for more."""
        squares = sum(mass * mass / self.rows[at] for at, mass in self.mass.items())
        return squares / (self.total_mass or 1)

    def __add__(self, other: "Sums") -> "Sums":
        rows = _add(self.rows, other.rows)
        unweighted = self.mass is self.rows and other.mass is other.rows
        return Sums(rows, rows if unweighted else _add(self.mass, other.mass))


NO_ROWS = Sums({}, {})


def _add(first: Totals, second: Totals) -> Totals:
    return {at: first.get(at, 0) + second.get(at, 0) for at in sorted(first | second)}


@dataclass(eq=False, slots=True)
class TreeNode:
    counts: Sums = NO_ROWS
    split: Split | None = None
    children: list["TreeNode"] = field(default_factory=list)
    # In retraining, the old leaf's label, which wins a tie.
    default_label: int = 0
    # A person has locked this node and, if it is a leaf, the label that it answers.
    locked: bool = False
    locked_label: Label | None = None
    # It is locked or above a lock, so retraining leaves its split or label alone.
    frozen: bool = False
    # It must stay a split, whatever that costs.
    required: bool = False

    @property
    def is_last_split(self) -> bool:
        return bool(self.children) and not any(child.children for child in self.children)

    def make_leaf(self) -> None:
        self.split, self.children = None, []

    def take_subtree(self, other: "TreeNode") -> None:
        self.split, self.children = other.split, other.children

    def copy(self) -> "TreeNode":
        copies = {node: replace(node) for node in self.breadth_first()}
        for node in copies.values():
            node.children = [copies[child] for child in node.children]
        return copies[self]

    def breadth_first(self) -> list["TreeNode"]:
        nodes = [self]
        for node in nodes:
            nodes.extend(node.children)
        return nodes

    def bottom_up(self) -> Iterable["TreeNode"]:
        return reversed(self.breadth_first())

    def preorder(self) -> list["TreeNode"]:
        """In the order of `Model.nodes`."""
        nodes, stack = [], [self]
        while stack:
            nodes.append(stack.pop())
            stack.extend(reversed(nodes[-1].children))
        return nodes

    def leaves(self) -> list["TreeNode"]:
        return [node for node in self.breadth_first() if not node.children]

    def count_leaves(self) -> int:
        return len(self.leaves())


# The nodes at one depth, each with its rows.
Level = list[tuple[TreeNode, Part]]


def as_sums(rows: Floats, mass: Floats) -> list[Sums]:
    """From what `RowCounter.total` gives."""
    by_stratum = as_totals(rows)
    # Without weights one dict serves for both, which saves memory and time.
    return list(
        map(Sums, by_stratum, by_stratum if np.array_equal(rows, mass) else as_totals(mass))
    )


def sum_parts(counter: RowCounter, parts: Sequence[Part]) -> list[Sums]:
    sums: list[Sums] = []
    step = _MOST_TOTALS // counter.schema.n_strata
    for start in range(0, len(parts), step):
        sums += as_sums(*counter.total(parts[start : start + step]))
    return sums


def sum_all_rows(counter: RowCounter) -> Sums:
    return sum_parts(counter, [counter.select(ALL_FOLDS)])[0]


def next_level(counter: RowCounter, level: Level) -> Level:
    parts = [part for node, part in level if node.split]
    divided = counter.divide(parts, [node.split for node, _ in level if node.split])
    children = [child for node, _ in level for child in node.children]
    return list(zip(children, chain.from_iterable(divided), strict=True))


def levels(counter: RowCounter, level: Level) -> Iterator[Level]:
    """This level and all below it. The caller may change a level's subtrees before going on."""
    while level:
        yield level
        level = next_level(counter, level)


def recount(counter: RowCounter, roots: Level) -> dict[TreeNode, Sums]:
    """Send each part down its tree, and count the rows that reach each node."""
    leaves = {
        node: part for level in levels(counter, roots) for node, part in level if not node.split
    }
    counts = dict(zip(leaves, sum_parts(counter, list(leaves.values())), strict=True))
    return with_inner_nodes([root for root, _ in roots], counts)


def with_inner_nodes(
    roots: Iterable[TreeNode], counts: dict[TreeNode, Sums]
) -> dict[TreeNode, Sums]:
    """Adds to the counts of these trees' leaves those of their other nodes."""
    for root in roots:
        for node in root.bottom_up():
            if node.children:
                first, *others = (counts[child] for child in node.children)
                counts[node] = sum(others, first)
    return counts


def set_counts(counter: RowCounter, root: TreeNode) -> None:
    for node, counts in recount(counter, [(root, counter.select(ALL_FOLDS))]).items():
        node.counts = counts


@contextmanager
def restored(trees: Sequence[TreeNode]) -> Iterator[None]:
    """Undo any pruning afterwards."""
    saved = [(node, node.split, node.children) for tree in trees for node in tree.breadth_first()]
    yield
    for node, split, children in saved:
        node.split, node.children = split, children
