"""Sending rows through a model: ordered rules take theirs, and each split divides the rest."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.data.matching import Mask, rows_meeting
from treegen.data.values import MISSING, Vocabulary
from treegen.model import Cut, Match, Model, Value
from treegen.system.garbage_collection import collector_paused

Rows = NDArray[np.intp]


# Rules are tried on this many rows at a time, so that their columns stay in the processor's cache.
_BLOCK = 1 << 16


class UnreadableCell(NamedTuple):
    row: int
    feature: str


class BatchRouter:
    """A model with its categories numbered, for use on many batches."""

    def __init__(self, model: Model) -> None:
        self._nodes, self._ordered = model.nodes, model.ordered
        self.vocabularies = {
            name: Vocabulary(values) for name, values in model.named_values.items()
        }
        self._routes: dict[int, CategoryRoutes] = {}

    @collector_paused()
    def route(
        self,
        rows: int,
        numbers: Mapping[str, NDArray[np.float64]],
        ids: Mapping[str, NDArray[np.int32]],
        bad: Mapping[str, Mask],
    ) -> NDArray[np.int32] | UnreadableCell:
        """Each row's leaf, or else the first bad cell that the interpreter would ask for."""
        reached = np.zeros(rows, np.int32)
        bad_cells: list[UnreadableCell] = []
        if self._ordered:
            for start in range(0, rows, _BLOCK):
                block = slice(start, start + _BLOCK)
                bad_cells += self._try_rules(block, reached, numbers, ids, bad)
        left = np.flatnonzero(reached == 0) if self._ordered else np.arange(rows)
        bad_cells += self._descend(left, reached, numbers, ids, bad)
        # Of one row's bad cells, `min` keeps the one that was asked for first.
        return min(bad_cells, key=lambda cell: cell.row) if bad_cells else reached

    def _try_rules(
        self,
        block: slice,
        reached: NDArray[np.int32],
        numbers: Mapping[str, NDArray[np.float64]],
        ids: Mapping[str, NDArray[np.int32]],
        bad: Mapping[str, Mask],
    ) -> list[UnreadableCell]:
        """Write to `reached` the leaf of each row of the block that meets a rule."""
        whole: dict[str, NDArray[Any]] = {**ids, **numbers}
        columns = {name: column[block] for name, column in whole.items()}
        texts = {name: self.vocabularies[name].ids for name in ids if name not in numbers}
        bad_cells = []

        def on_read(name: str, asked: Mask) -> None:
            if name in bad and (stopped := asked & bad[name][block]).any():
                bad_cells.append(UnreadableCell(block.start + int(stopped.argmax()), name))

        leaves = reached[block]
        left = np.ones(len(leaves), np.bool_)
        for rule in self._ordered:
            met = rows_meeting(rule.when, left, columns, texts, on_read)
            leaves[met] = rule.position
            left = left & ~met
            if not left.any():
                break
        return bad_cells

    def _descend(
        self,
        rows: Rows,
        reached: NDArray[np.int32],
        numbers: Mapping[str, NDArray[np.float64]],
        ids: Mapping[str, NDArray[np.int32]],
        bad: Mapping[str, Mask],
    ) -> list[UnreadableCell]:
        """Write to `reached` the tree's leaf for each of the rows."""
        bad_cells = []
        stack = [(0, rows)]
        while stack:
            position, here = stack.pop()
            if not len(here):
                continue
            node = self._nodes[position]
            split = node.split
            if split is None:
                reached[here] = position
                continue
            if split.feature in bad and len(stopped := here[bad[split.feature].take(here)]):
                bad_cells.append(UnreadableCell(int(stopped[0]), split.feature))
            if isinstance(split, Cut):
                branches = branches_of_numbers(split, numbers[split.feature].take(here))
            else:
                if position not in self._routes:
                    vocabulary = self.vocabularies[split.feature]
                    self._routes[position] = CategoryRoutes(split, vocabulary.ids)
                branches = self._routes[position].branches(ids[split.feature].take(here))
            parts = divide_rows(here, branches, len(node.children))
            stack += zip(node.children, parts, strict=True)
        return bad_cells


class CategoryRoutes:
    """The branches of a split by value, for categories that are numbered from 0."""

    def __init__(self, split: Match, ids: Mapping[Value, int]) -> None:
        listed, branches = [MISSING], [split.missing]
        for branch, group in enumerate(split.groups):
            if branch != split.unseen:
                known = [ids[value] for value in group if value in ids]
                listed += known
                branches += [branch] * len(known)
        self._ids = np.array(listed)
        self._branches: NDArray[Any] = np.array(branches, _branch_type(len(split.groups)))
        self._unseen, self._categories = split.unseen, len(ids)

    def branches(self, ids: NDArray[Any]) -> NDArray[Any]:
        """`ids` may also hold MISSING and UNSEEN."""
        # The table is not kept, as nodes times categories can exceed memory.
        table = np.empty(self._categories + 2, self._branches.dtype)
        table.fill(self._unseen)
        table[self._ids] = self._branches
        return table.take(ids)


def branches_of_numbers(split: Cut, numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Each number's branch. NaN is a missing value."""
    if len(split.thresholds) == 1 and split.missing < 2:
        # NaN fails either comparison.
        threshold = split.thresholds[0]
        return ~(numbers <= threshold) if split.missing else numbers > threshold
    if len(split.thresholds) == 2:
        # Two comparisons are several times faster than a search.
        low, high = split.thresholds
        narrow = (numbers > low).view(np.uint8) + (numbers > high).view(np.uint8)
        narrow[np.flatnonzero(np.isnan(numbers))] = split.missing
        return narrow
    branches = np.searchsorted(split.thresholds, numbers)
    branches[np.isnan(numbers)] = split.missing
    return branches.astype(_branch_type(len(split.thresholds) + 2))


def divide_rows(rows: Rows, branches: NDArray[Any], count: int) -> list[Rows]:
    """For each of `count` branches, the rows that take it, in their order."""
    if branches.dtype.kind == "b":
        return [rows.compress(~branches), rows.compress(branches)][:count]
    if count == 3:
        return [rows.compress(branches == branch) for branch in range(count)]
    ordered = rows.take(branches.argsort(kind="stable"))
    ends = np.bincount(branches, minlength=count).cumsum().tolist()
    return [ordered[start:end] for start, end in pairwise([0, *ends])]


def _branch_type(branches: int) -> type:
    if branches <= 2:
        return np.bool_
    return np.uint16 if branches < 1 << 16 else np.uint32
