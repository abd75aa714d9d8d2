"""Counting rows in memory by feature, bin and stratum, with as few passes as numpy allows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.binning import encode
from treegen.data.counting.counter import Bins
from treegen.data.counting.counts import (
    MOST_DENSE_STRATA,
    AnyCounts,
    Counts,
    Floats,
    Ints,
    SparseCounts,
    rows_and_mass,
)
from treegen.data.table import Table
from treegen.system.threads import in_parallel

# Array elements handled at a time, so that temporaries stay in the processor's cache.
PIECE = 1 << 17
# A wide table is counted this many features at a time, so that their cells stay there too.
_FEATURES_AT_ONCE = 64


class HistogramBuilder:
    """A table in which each value is replaced by its place in a (strata, width) histogram.

    The features' bins lie side by side across the width, each followed by a cell for missing
    values. One pass over some rows then counts every feature at once.
    """

    def __init__(self, table: Table, bins: Sequence[Bins | None]) -> None:
        self.strata, self.n_strata = table.strata, table.n_strata
        self.sparse = self.n_strata > MOST_DENSE_STRATA
        sizes = [
            len(column.feature.categories) + 1 if binned is None else len(binned.edges) + 2
            for column, binned in zip(table.columns, bins, strict=True)
        ]
        bounds = np.cumsum([0, *sizes])
        self.offsets = bounds[:-1]
        self.width = int(bounds[-1])
        self.values = np.arange(self.width, dtype=np.float64) - np.repeat(self.offsets, sizes)
        self.values[bounds[1:] - 1] = np.nan
        self.places = self._place(table, bins)

    def _place(self, table: Table, bins: Sequence[Bins | None]) -> NDArray[Any]:
        """Shape (rows, features). Stored by row, so that a node's rows are cheap to gather."""

        def codes(feature: int) -> NDArray[Any]:
            column, binned = table.columns[feature], bins[feature]
            if binned is not None:
                return encode(column.values, binned)
            missing = len(column.feature.categories)
            # As an unsigned number, -1 is the greatest.
            narrow = column.values.astype(np.min_scalar_type(missing))
            np.minimum(narrow, missing, out=narrow)
            return narrow

        columns = in_parallel(codes, range(len(bins)))
        dtype = np.min_scalar_type(self.n_strata * self.width)
        places = np.empty((len(self.strata), len(columns)), dtype)
        step = max(4 * PIECE // max(len(columns), 1), 1024)

        def fill(start: int) -> None:
            piece = slice(start, start + step)
            block = np.stack([column[piece] for column in columns], dtype=dtype, casting="unsafe")
            block += self.offsets.astype(dtype)[:, None]
            block += self.strata[piece].astype(dtype) * dtype.type(self.width)
            places[piece] = block.T

        in_parallel(fill, range(0, len(places) if columns else 0, step))
        return places

    def histogram(self, rows: Ints, amounts: Floats | None) -> Floats:
        """Shape (amounts, strata, width). `amounts` is of these rows; without any, each is 1."""
        size = self.n_strata * self.width
        if amounts is None:
            total = np.zeros(size)
            for _, keys in key_blocks(self.places, rows):
                # Unlike `bincount`, this lets other threads run.
                np.add.at(total, keys.ravel(), 1.0)
            return total.reshape(1, self.n_strata, self.width)
        # As one complex number, two amounts are summed in one pass.
        pairs = np.zeros(((len(amounts) + 1) // 2, len(rows)), complex)
        pairs.real, pairs.imag[: len(amounts) // 2] = amounts[::2], amounts[1::2]
        totals = np.zeros((len(pairs), size), complex)
        for piece, keys in key_blocks(self.places, rows):
            for sums, pair in zip(totals, pairs[:, piece], strict=True):
                np.add.at(sums, keys.ravel(), np.repeat(pair, keys.shape[1]))
        unpaired = np.stack([totals.real, totals.imag], axis=1)
        return unpaired.reshape(-1, self.n_strata, self.width)[: len(amounts)]

    def from_histograms(self, asked: Ints, histograms: Sequence[Floats]) -> Counts:
        return self._counts(asked, *occupied(np.concatenate(histograms, axis=2)))

    def from_rows(self, asked: Ints, parts: Sequence[Ints], amounts: Floats | None) -> AnyCounts:
        """Count many small parts together. `amounts` is of their rows, end to end."""
        rows = np.concatenate(parts)
        slots = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        strata = self.strata.take(rows).astype(np.intp)
        keys = self.places.take(rows, axis=0).astype(np.intp)
        keys += ((slots - strata) * self.width)[:, None]
        if amounts is not None:
            amounts = np.repeat(amounts, len(self.offsets), axis=1)
        if self.sparse:
            keys = keys * self.n_strata + strata[:, None]
            used, entries = tally_sparse(keys.ravel(), amounts, self.n_strata)
            starts, values = self._groups(len(asked), used)
            return SparseCounts(asked, starts, values, *entries, self.n_strata)
        # Deep in a tree a part has few of the strata, so each numbers its own.
        present = np.zeros((len(parts), self.n_strata), bool)
        present[slots, strata] = True
        own = (np.cumsum(present, axis=1) - 1)[slots, strata]
        n_own, span = int(own.max()) + 1, len(parts) * self.width
        cells = None
        if n_own * span > 4 * keys.size:
            cells, keys = _distinct(keys)
            span = len(cells)
        keys += (own * span)[:, None]
        sums = tally(keys.ravel(), amounts, n_own * span).reshape(-1, n_own, span)
        if cells is None:
            return self._counts(asked, *occupied(sums))
        return self._counts(asked, cells, *rows_and_mass(sums))

    def _counts(self, asked: Ints, cells: Ints, rows: Floats, mass: Floats) -> Counts:
        return Counts(asked, *self._groups(len(asked), cells), rows, mass)

    def _groups(self, n_parts: int, cells: Ints) -> tuple[Ints, Floats]:
        """The `starts` and `values` of these cells, where the parts' widths lie end to end."""
        firsts = np.add.outer(np.arange(n_parts) * self.width, self.offsets)
        starts = np.append(np.searchsorted(cells, firsts.ravel()), len(cells))
        part_sizes = np.diff(starts[:: len(self.offsets)])
        return starts, self.values.take(cells - np.repeat(firsts[:, 0], part_sizes))


def key_blocks(places: NDArray[Any], rows: Ints) -> Iterator[tuple[slice, Ints]]:
    """Of `places`, shaped (rows, features): runs of `rows`, each with some of its features."""
    n_features = places.shape[1]
    step = PIECE // min(n_features, _FEATURES_AT_ONCE)
    for start in range(0, len(rows), step):
        piece = slice(start, start + step)
        taken = places.take(rows[piece], axis=0)
        for first in range(0, n_features, _FEATURES_AT_ONCE):
            yield piece, taken[:, first : first + _FEATURES_AT_ONCE].astype(np.intp)


def tally(keys: NDArray[Any], amounts: Floats | None, size: int) -> Floats:
    """Shape (amounts, size): the sums at each key. Without any amounts, each key counts 1."""
    if amounts is None:
        return np.bincount(keys, minlength=size).astype(np.float64)[None]
    if size == 1:
        return np.asarray(amounts.sum(axis=1, keepdims=True))
    return np.array([np.bincount(keys, amount, size) for amount in amounts], np.float64)


def tally_sparse(
    keys: Ints, amounts: Floats | None, n_strata: int
) -> tuple[Ints, tuple[Floats, Floats, Ints, Ints]]:
    """From each row's `cell * n_strata + stratum`: the cells with a row, and their entries."""
    keys, inverse = np.unique(keys, return_inverse=True)
    cells, strata = np.divmod(keys, n_strata)
    is_first = np.append(True, cells[1:] != cells[:-1])
    rows, mass = rows_and_mass(tally(inverse, amounts, len(keys)))
    return cells[is_first], (rows, mass, np.cumsum(is_first) - 1, strata)


def occupied(sums: Floats) -> tuple[Ints, Floats, Floats]:
    """The cells of an (amounts, strata, cells) histogram that hold a row; their rows and mass."""
    cells = np.flatnonzero(sums[0].sum(axis=0) > 0)
    return cells, *rows_and_mass(sums.take(cells, axis=2))


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, by a plain sort of each key joined to its position."""
    bits = keys.size.bit_length()
    joined = keys.ravel() << bits
    joined |= np.arange(keys.size)
    joined.sort()
    ordered = joined >> bits
    rises = np.append(True, ordered[1:] != ordered[:-1])
    inverse = np.empty(keys.size, np.intp)
    inverse[joined & ((1 << bits) - 1)] = np.cumsum(rises) - 1
    return ordered.compress(rises), inverse.reshape(keys.shape)
