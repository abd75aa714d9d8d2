"""The `RowCounter` for soft labels: each row has some mass in every class."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, Result, Window
from treegen.data.counting.counts import AnyCounts, Counts, Floats, Ints
from treegen.data.counting.first_met import first_met
from treegen.data.counting.histograms import PIECE, occupied
from treegen.data.counting.memory import MemoryCounter, Rows
from treegen.model import Split
from treegen.model.expressions import Expression
from treegen.system.threads import batches, in_parallel


class SoftRows(NamedTuple):
    rows: Rows
    # Shape (1 + classes, rows of the table): how many rows each counts as, and then its masses.
    amounts: Floats

    def take_amounts(self) -> Floats:
        return self.amounts.take(self.rows.index, axis=1)


class SoftCounter:
    """A row belongs to no one class, so the `rows` of its counts have a single line."""

    def __init__(
        self, counter: MemoryCounter, amounts: dict[frozenset[int], Floats], table_rows: int
    ) -> None:
        """Each set of folds that may be selected has labels of its own, in whole numbers.

        `counter` may hold just a sample of the table's rows.
        """
        self._counter, self._amounts = counter, amounts
        self.schema = replace(counter.schema, unit=1.0, rows=table_rows)

    def select(self, folds: Collection[int] = ALL_FOLDS) -> SoftRows:
        return SoftRows(self._counter.select(folds), self._amounts[frozenset(folds)])

    def fork(self, parts: Sequence[SoftRows]) -> list[SoftRows]:
        return [part._replace(rows=Rows(part.rows.index)) for part in parts]

    def divide(self, parts: Sequence[SoftRows], splits: Sequence[Split]) -> list[list[SoftRows]]:
        divided = self._counter.divide([part.rows for part in parts], splits)
        return [
            [SoftRows(rows, part.amounts) for rows in children]
            for part, children in zip(parts, divided, strict=True)
        ]

    def total(self, parts: Sequence[SoftRows]) -> tuple[Floats, Floats]:
        sums = np.array([part.take_amounts().sum(axis=1) for part in parts])
        return sums[:, :1], sums[:, 1:]

    def total_first_met(self, whens: Sequence[Expression]) -> tuple[Floats, Floats]:
        whole, slots = self.select(), first_met(self._counter.table, whens)
        by_line = [np.bincount(slots, line, len(whens) + 1) for line in whole.amounts]
        sums = np.array(by_line, np.float64).T
        return sums[:, :1], sums[:, 1:]

    def count(self, parts: Sequence[SoftRows], use: Callable[[AnyCounts], Result]) -> list[Result]:
        builder = self._counter.builder

        def sum_by_cell(part: SoftRows) -> Floats:
            return builder.sum_by_cell(part.rows.index, part.take_amounts())

        def histogram(part: SoftRows) -> Floats:
            """Of two children only the smaller is counted, and the larger is what remains."""
            if part.rows.remainder is None:
                return siblings[part.rows] if part.rows in siblings else sum_by_cell(part)
            whole, sibling = part.rows.remainder
            part.rows.remainder = None
            return whole - siblings[sibling]

        smaller = [
            SoftRows(part.rows.remainder[1], part.amounts) for part in parts if part.rows.remainder
        ]
        counted = in_parallel(sum_by_cell, smaller)
        siblings = {part.rows: sums for part, sums in zip(smaller, counted, strict=True)}

        def work(batch: list[int]) -> Result:
            sums = [histogram(parts[at]) for at in batch]
            for at, each in zip(batch, sums, strict=True):
                # A histogram is worth its memory once the part has more rows than it has cells.
                if len(parts[at].rows.index) > builder.width:
                    parts[at].rows.histogram = each
            cells, rows, mass = _occupied(np.concatenate(sums, axis=1))
            return use(builder.counts(np.array(batch), cells, rows, mass))

        n_features = len(self.schema.features)
        costs = (max(len(part.rows.index) * n_features, builder.width) for part in parts)
        return in_parallel(work, list(batches(enumerate(costs), 4 * PIECE)))

    def inspect(
        self, windows: Sequence[Window], use: Callable[[AnyCounts], Result]
    ) -> list[Result]:
        def work(batch: list[int]) -> Result:
            values, sums = zip(*(self._sum_window(windows[at]) for at in batch), strict=True)
            cells, rows, mass = _occupied(np.concatenate(sums, axis=1))
            starts = np.searchsorted(cells, np.cumsum([0, *map(len, values)]))
            return use(Counts(np.array(batch), starts, np.concatenate(values)[cells], rows, mass))

        sizes = (len(window.part.rows.index) for window in windows)
        return in_parallel(work, list(batches(enumerate(sizes), PIECE)))

    def _sum_window(self, window: Window) -> tuple[Floats, Floats]:
        values, codes = self._counter.encode_window(window._replace(part=window.part.rows))
        codes = codes.astype(np.intp)
        sums = [np.bincount(codes, line, len(values)) for line in window.part.take_amounts()]
        return values, np.array(sums)


def _occupied(sums: Floats) -> tuple[Ints, Floats, Floats]:
    """The cells that hold a row, their rows and their masses."""
    return occupied(sums[:1], sums[1:])
