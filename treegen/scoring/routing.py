"""Sending rows down a tree: each split divides an array of row numbers among its branches."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.model import Cut, Match, Model, Value
from treegen.scoring.values import MISSING, Vocabulary

Rows = NDArray[np.intp]


class Router:
    """A model with its categories numbered, for use on many batches."""

    def __init__(self, model: Model) -> None:
        self._nodes = model.nodes
        named: dict[str, set[Value]] = {n: set(f.categories) for n, f in model.tested.items()}
        for node in model.nodes:
            if isinstance(node.split, Match):
                named[node.split.feature].update(*node.split.groups)
        self.vocabularies = {name: Vocabulary(tuple(sorted(named[name]))) for name in named}
        self._listed: dict[int, tuple[Rows, Rows]] = {}

    def route(
        self,
        rows: int,
        numbers: Mapping[str, NDArray[np.float64]],
        ids: Mapping[str, NDArray[np.int32]],
        bad: Mapping[str, NDArray[np.bool_]],
    ) -> NDArray[np.int32]:
        """Each row's leaf. A row stops early, at the split that asks for a bad cell of it."""
        reached = np.empty(rows, np.int32)
        stack = [(0, np.arange(rows))]
        while stack:
            position, here = stack.pop()
            node = self._nodes[position]
            split = node.split
            if split is None:
                reached[here] = position
                continue
            if split.feature in bad:
                stopped = bad[split.feature].take(here)
                reached[here[stopped]] = position
                here = here[~stopped]
            if isinstance(split, Cut):
                branches = _cut(split, numbers[split.feature].take(here))
            else:
                branches = self._table(position, split).take(ids[split.feature].take(here))
            for branch, part in _divide(here, branches, len(node.children)):
                if len(part):
                    stack.append((node.children[branch], part))
        return reached

    def _table(self, position: int, split: Match) -> NDArray[Any]:
        """The branch for each id. It is not kept: nodes times categories can exceed memory."""
        ids = self.vocabularies[split.feature].ids
        if position not in self._listed:
            listed = [(MISSING, split.missing)]
            for branch, group in enumerate(split.groups):
                if branch != split.unseen:
                    listed += ((ids[value], branch) for value in group)
            known, branches = np.array(listed).T
            self._listed[position] = known, branches
        known, branches = self._listed[position]
        table: NDArray[Any] = np.empty(len(ids) + 2, _branch_type(len(split.groups)))
        table.fill(split.unseen)
        table[known] = branches
        return table


def _branch_type(branches: int) -> type:
    return np.bool_ if branches <= 2 else np.uint16 if branches < 1 << 16 else np.uint32


def _cut(split: Cut, numbers: NDArray[np.float64]) -> NDArray[Any]:
    if len(split.thresholds) == 1 and split.missing < 2:
        # NaN fails either comparison.
        threshold = split.thresholds[0]
        return ~(numbers <= threshold) if split.missing else numbers > threshold
    branches = np.searchsorted(split.thresholds, numbers)
    branches[np.isnan(numbers)] = split.missing
    return branches.astype(_branch_type(len(split.thresholds) + 2))


def _divide(rows: Rows, branches: NDArray[Any], count: int) -> Iterator[tuple[int, Rows]]:
    if branches.dtype == np.bool_:
        yield 0, rows.compress(~branches)
        yield 1, rows.compress(branches)
        return
    order = branches.argsort(kind="stable")
    sizes = np.bincount(branches, minlength=count)
    rows, ends = rows.take(order), sizes.cumsum()
    for branch in sizes.nonzero()[0].tolist():
        yield branch, rows[ends[branch] - sizes[branch] : ends[branch]]
