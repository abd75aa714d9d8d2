"""The counts that an engine returns, as sorted keys, and their way to the `Counts` of training."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import Schema
from treegen.data.counting.counts import (
    MOST_DENSE_STRATA,
    AnyCounts,
    Counts,
    Floats,
    Ints,
    SparseCounts,
    rows_and_mass,
)


class Histogram(NamedTuple):
    """The occupied cells of a part, by rising key."""

    keys: Ints
    # Shape (amounts, keys): the rows, and then any other amounts.
    counts: Floats

    def without(self, some: "Histogram") -> "Histogram | None":
        """None unless those rows are among these."""
        at = np.searchsorted(self.keys, some.keys)
        if (self.keys.take(at, mode="clip") != some.keys).any():
            return None
        counts = self.counts.copy()
        counts[:, at] -= some.counts
        if (counts < 0).any():
            return None
        return Histogram(self.keys[counts[0] > 0], counts[:, counts[0] > 0])


class Layout:
    """The features' cells lie side by side, each run ending in one for missing values.

    A key is a cell times the number of strata, plus a stratum.
    """

    def __init__(self, schema: Schema) -> None:
        sizes = [
            len(feature.categories) + 1 if each is None else len(each.edges) + 2
            for feature, each in zip(schema.features, schema.bins, strict=True)
        ]
        self._bounds: Ints = np.cumsum([0, *sizes])
        self._n_strata = schema.n_strata
        self.n_keys = int(self._bounds[-1]) * self._n_strata
        # For each feature, SQL for the cell of an encoded row.
        self.cells = [
            f"COALESCE(CAST(b{at} AS INT) + {start}, {end - 1})"
            for at, (start, end) in enumerate(pairwise(self._bounds.tolist()))
        ]

    def stratum_rows(self, histogram: Histogram) -> Floats:
        """Each row is in one cell of each feature."""
        totals = np.bincount(histogram.keys % self._n_strata, histogram.counts[0], self._n_strata)
        return totals / len(self.cells)

    def counts(self, asked: Sequence[int], histograms: Sequence[Histogram]) -> AnyCounts:
        bounds, features = self._bounds, len(self.cells)
        cells, strata = np.divmod(np.concatenate([h.keys for h in histograms]), self._n_strata)
        feature = np.searchsorted(bounds, cells, side="right") - 1
        values = np.where(cells + 1 == bounds[feature + 1], np.nan, cells - bounds[feature])
        firsts = np.repeat(np.arange(len(asked)) * features, [len(h.keys) for h in histograms])
        counts = np.concatenate([each.counts for each in histograms], axis=1)
        return counts_of_entries(asked, firsts + feature, values, strata, counts, self._n_strata)


def totals_by_slot(
    slots: Ints, strata: Ints, counts: Floats, n_slots: int, n_strata: int
) -> tuple[Floats, Floats]:
    """As from `RowCounter.total`, given entries with counts as in `Histogram.counts`."""
    sums = np.zeros((len(counts), n_strata, n_slots))
    for own, amount in zip(sums, counts, strict=True):
        np.add.at(own, (strata, slots), amount)
    rows, mass = rows_and_mass(sums)
    return rows.T, mass.T


def counts_of_entries(
    asked: Sequence[int], groups: Ints, values: Floats, strata: Ints, counts: Floats, n_strata: int
) -> AnyCounts:
    """From an entry for each group, value and stratum, in that order. See `Histogram.counts`."""
    new_group = np.append(True, groups[1:] != groups[:-1])
    # NaN comes last in its group, and differs even from itself.
    new_cell = new_group | np.append(True, (values[1:] != values[:-1]) & ~np.isnan(values[:-1]))
    cells = np.cumsum(new_cell) - 1
    starts = np.append(cells[new_group], cells[-1] + 1)
    if n_strata > MOST_DENSE_STRATA:
        rows, mass = rows_and_mass(counts)
        return SparseCounts(
            np.array(asked), starts, values[new_cell], rows, mass, cells, strata, n_strata
        )
    dense = np.zeros((len(counts), n_strata, cells[-1] + 1))
    dense[:, strata, cells] = counts
    return Counts(np.array(asked), starts, values[new_cell], *rows_and_mass(dense))
