"""The histograms that a counter returns: a full matrix, or with many strata a sparse one.

A *cell* is a value that some row has, and a *group* is the cells of one feature in one part.
A row's mass is divided among some *statistics*, whose meaning only the target knows. Usually there
is one for each stratum, which takes the whole mass of its rows.

All are whole numbers below 2**53 held as doubles, so they add up exactly in any order.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]
# By the position of a stratum or a statistic, in rising order. One that is left out is 0.
Totals = dict[int, float]

# With more strata than this, most of a stratum-by-cell matrix is zero.
MOST_DENSE_STRATA = 64


@dataclass(frozen=True, eq=False)
class _Groups:
    # The positions of the parts or windows answered here, in the order of their groups.
    asked: Ints
    # Shape (groups + 1,): group `g` is the cells from `starts[g]` up to `starts[g + 1]`.
    starts: Ints
    # Shape (cells,): rising within a group, and then NaN for the missing values.
    values: Floats
    # The rows, and their summed mass (see weights.py). One array twice if there are no weights.
    rows: Floats
    mass: Floats


@dataclass(frozen=True, eq=False)
class Counts(_Groups):
    """`rows` has the shape (strata, cells), and `mass` the shape (statistics, cells)."""

    def by_cell(self, counts: Floats) -> Floats:
        """Shape (cells,): `rows` or `mass`, summed over their first axis."""
        sums: Floats = counts.sum(axis=0)
        return sums

    def by_group(self, counts: Floats) -> Floats:
        """`rows` or `mass`, summed over each group's cells, so that the last axis is groups."""
        return np.add.reduceat(counts, self.starts[:-1], axis=1)

    def by_branch(self, counts: Floats, branches: Ints) -> list[Totals]:
        """`rows` or `mass`, summed over the cells of each branch. Every branch has a cell."""
        sizes = np.bincount(branches)
        ordered = counts.take(np.argsort(branches, kind="stable"), axis=1)
        return as_totals(np.add.reduceat(ordered, np.cumsum(sizes) - sizes, axis=1).T)

    def mass_at(self, statistics: Ints, cells: Ints) -> Floats:
        """One given statistic of each of these distinct cells."""
        return self.mass[statistics, cells]

    def merged(self, cells: Ints) -> "Counts":
        """With each cell added into the given one. The caller sets `starts` and `values`."""
        rows = np.array([np.bincount(cells, line) for line in self.rows], np.float64)
        if self.mass is self.rows:
            return replace(self, rows=rows, mass=rows)
        mass = np.array([np.bincount(cells, line) for line in self.mass], np.float64)
        return replace(self, rows=rows, mass=mass)


@dataclass(frozen=True, eq=False)
class SparseCounts(_Groups):
    """`rows` and `mass` have an entry for each cell and stratum that has a row, in that order."""

    cells: Ints
    strata: Ints
    n_strata: int

    @cached_property
    def cell_starts(self) -> Ints:
        """Shape (cells + 1,): where each cell's entries start."""
        return np.append(0, np.cumsum(np.bincount(self.cells)))

    def by_cell(self, counts: Floats) -> Floats:
        return np.add.reduceat(counts, self.cell_starts[:-1])

    def by_group(self, counts: Floats) -> Floats:
        n_groups = len(self.starts) - 1
        groups = np.repeat(np.arange(n_groups), np.diff(self.cell_starts[self.starts]))
        sums = np.zeros((self.n_strata, n_groups))
        np.add.at(sums.ravel(), self.strata * n_groups + groups, counts)
        return sums

    def by_branch(self, counts: Floats, branches: Ints) -> list[Totals]:
        keys = branches.take(self.cells) * self.n_strata + self.strata
        keys, inverse = np.unique(keys, return_inverse=True)
        strata, sums = (keys % self.n_strata).tolist(), np.bincount(inverse, counts).tolist()
        bounds = np.searchsorted(keys, np.arange(branches.max() + 2) * self.n_strata).tolist()
        return [dict(zip(strata[a:b], sums[a:b], strict=True)) for a, b in pairwise(bounds)]

    def mass_at(self, statistics: Ints, cells: Ints) -> Floats:
        wanted = np.full(len(self.values), -1)
        wanted[cells] = statistics
        return self.by_cell(self.mass * (wanted.take(self.cells) == self.strata)).take(cells)

    def merged(self, cells: Ints) -> "SparseCounts":
        keys = cells.take(self.cells) * self.n_strata + self.strata
        keys, inverse = np.unique(keys, return_inverse=True)
        rows = np.bincount(inverse, self.rows).astype(np.float64)
        mass = rows if self.mass is self.rows else np.bincount(inverse, self.mass)
        cells, strata = np.divmod(keys, self.n_strata)
        return replace(self, rows=rows, mass=np.asarray(mass), cells=cells, strata=strata)


AnyCounts = Counts | SparseCounts


def rows_and_mass(sums: Floats) -> tuple[Floats, Floats]:
    """From the shape (amounts, strata, ...). The first amount is the rows, and any others mass."""
    rows = sums[0]
    return rows, rows if len(sums) == 1 else sums[1:].reshape(-1, *sums.shape[2:])


def as_totals(sums: Floats) -> list[Totals]:
    """Each row of an array of shape (nodes, strata or statistics)."""
    return [{at: total for at, total in enumerate(row) if total} for row in sums.tolist()]
