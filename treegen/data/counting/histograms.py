"""Counting rows in memory by feature, bin and class, with as few passes as numpy allows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.binning import encode
from treegen.data.counting.counter import Bins
from treegen.data.counting.counts import (
    MOST_DENSE_CLASSES,
    AnyCounts,
    Counts,
    Floats,
    Ints,
    SparseCounts,
)
from treegen.data.table import Table
from treegen.system.threads import in_parallel

# Array elements handled at a time, so that temporaries stay in the processor's cache.
PIECE = 1 << 17
# A wide table is counted this many features at a time, so that their cells stay there too.
_FEATURES_AT_ONCE = 64


class HistogramBuilder:
    """A table in which each value is replaced by its place in a (classes, width) histogram.

    The features' bins lie side by side across the width, each followed by a cell for missing
    values. One pass over some rows then counts every feature at once.
    """

    def __init__(self, table: Table, bins: Sequence[Bins | None], mass: Floats | None) -> None:
        self.labels = table.labels
        self.classes = len(table.classes)
        self.sparse = self.classes > MOST_DENSE_CLASSES
        self.mass = mass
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
        dtype = np.min_scalar_type(self.classes * self.width)
        places = np.empty((len(self.labels), len(columns)), dtype)
        step = max(4 * PIECE // max(len(columns), 1), 1024)

        def fill(start: int) -> None:
            piece = slice(start, start + step)
            block = np.stack([column[piece] for column in columns], dtype=dtype, casting="unsafe")
            block += self.offsets.astype(dtype)[:, None]
            block += self.labels[piece].astype(dtype) * dtype.type(self.width)
            places[piece] = block.T

        in_parallel(fill, range(0, len(places) if columns else 0, step))
        return places

    def histogram(self, rows: Ints) -> Floats:
        """Shape (1 or 2, classes, width): the rows and, if weighted, their mass."""
        size = self.classes * self.width
        total = np.zeros((1 if self.mass is None else 2, size))
        for piece, keys in key_blocks(self.places, rows):
            # Unlike `bincount`, this lets other threads run.
            np.add.at(total[0], keys.ravel(), 1.0)
            if self.mass is not None:
                masses = np.repeat(self.mass.take(rows[piece]), keys.shape[1])
                np.add.at(total[1], keys.ravel(), masses)
        return total.reshape(-1, self.classes, self.width)

    def sum_by_cell(self, rows: Ints, amounts: Floats) -> Floats:
        """Shape (amounts, width), whatever the rows' classes. `amounts` has a column for each."""
        # As one complex number, two amounts are summed in one pass.
        pairs = np.zeros(((len(amounts) + 1) // 2, len(rows)), complex)
        pairs.real, pairs.imag[: len(amounts) // 2] = amounts[::2], amounts[1::2]
        total = np.zeros((len(pairs), self.width), complex)
        for piece, keys in key_blocks(self._cells, rows):
            for sums, line in zip(total, pairs[:, piece], strict=True):
                np.add.at(sums, keys.ravel(), np.repeat(line, keys.shape[1]))
        return np.stack([total.real, total.imag], axis=1).reshape(-1, self.width)[: len(amounts)]

    @cached_property
    def _cells(self) -> NDArray[Any]:
        """As `places`, but in a histogram of one line for all the classes."""
        lines = (self.labels.astype(np.intp) * self.width).astype(self.places.dtype)
        return np.asarray(self.places - lines[:, None])

    def from_histograms(self, asked: Ints, histograms: Sequence[Floats]) -> Counts:
        dense = np.concatenate(histograms, axis=2)
        return self.counts(asked, *occupied(dense[0], dense[-1] if len(dense) > 1 else None))

    def from_rows(self, asked: Ints, parts: Sequence[Ints]) -> AnyCounts:
        """Count many small parts together."""
        rows = np.concatenate(parts)
        slots = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        labels = self.labels.take(rows).astype(np.intp)
        keys = self.places.take(rows, axis=0).astype(np.intp)
        keys += ((slots - labels) * self.width)[:, None]
        if self.sparse:
            keys = keys * self.classes + labels[:, None]
            used, entries = tally_sparse(keys.ravel(), self._masses(rows), self.classes)
            starts, values = self._groups(len(asked), used)
            return SparseCounts(asked, starts, values, *entries, self.classes)
        # Deep in a tree a part has few of the classes, so each numbers its own.
        present = np.zeros((len(parts), self.classes), bool)
        present[slots, labels] = True
        own = (np.cumsum(present, axis=1) - 1)[slots, labels]
        classes, span = int(own.max()) + 1, len(parts) * self.width
        cells = None
        if classes * span > 4 * keys.size:
            cells, keys = _distinct(keys)
            span = len(cells)
        keys += (own * span)[:, None]
        counted, mass = tally(keys.ravel(), self._masses(rows), classes * span)
        counted, mass = counted.reshape(classes, span), mass.reshape(classes, span)
        if cells is None:
            return self.counts(asked, *occupied(counted, None if self.mass is None else mass))
        return self.counts(asked, cells, counted, mass)

    def _masses(self, rows: Ints) -> Floats | None:
        return None if self.mass is None else np.repeat(self.mass.take(rows), len(self.offsets))

    def counts(self, asked: Ints, cells: Ints, rows: Floats, mass: Floats) -> Counts:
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


def tally(keys: NDArray[Any], mass: Floats | None, size: int) -> tuple[Floats, Floats]:
    """The rows and the mass at each key below `size`."""
    rows = np.bincount(keys, minlength=size).astype(np.float64)
    return rows, rows if mass is None else np.bincount(keys, mass, size).astype(np.float64)


def tally_sparse(
    keys: Ints, mass: Floats | None, classes: int
) -> tuple[Ints, tuple[Floats, Floats, Ints, Ints]]:
    """From each row's `cell * classes + label`: the cells with a row, and their sparse entries."""
    keys, inverse = np.unique(keys, return_inverse=True)
    cells, labels = np.divmod(keys, classes)
    is_first = np.append(True, cells[1:] != cells[:-1])
    return cells[is_first], (*tally(inverse, mass, len(keys)), np.cumsum(is_first) - 1, labels)


def occupied(rows: Floats, mass: Floats | None) -> tuple[Ints, Floats, Floats]:
    """The cells of a (classes, cells) histogram that hold a row, and their counts."""
    cells = np.flatnonzero(rows.sum(axis=0) > 0)
    rows = rows.take(cells, axis=1)
    return cells, rows, rows if mass is None else mass.take(cells, axis=1)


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
