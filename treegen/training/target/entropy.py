"""Information gain: the split criterion for classes, where each statistic is a class's mass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from treegen.data.counting.counts import AnyCounts, Counts, Floats, Ints, SparseCounts
from treegen.data.table import Table
from treegen.training.growing.partitions import concatenated_ranges, running_sums, xlogx
from treegen.training.nodes import Sums
from treegen.training.tuning import SIGNIFICANT_NATS

# Entropy per unit of mass is below 2**6 nats, so at this scale it fits a 64-bit integer.
_FIXED_POINT = 2.0**55
# Below this mass, looking up a logarithm is four times as fast as computing it.
_TABLE_SIZE = 1 << 16
# With more than two classes, categories are ordered by each of this many commonest ones.
_MOST_ORDERINGS = 3
# A small node cannot reach `SIGNIFICANT_NATS`, so there a split need only explain this share.
_SIGNIFICANT_SHARE = 0.3


class Entropy:
    """See `Criterion`."""

    def impurity(self, mass: Floats) -> Floats:
        return _entropy(mass)

    def cell_impurity(self, counts: AnyCounts) -> Floats:
        if isinstance(counts, Counts):
            return _entropy(counts.mass)
        return xlogx(counts.by_cell(counts.mass)) - counts.by_cell(xlogx(counts.mass))

    def cut_impurity(
        self, counts: AnyCounts, cells: Ints, starts: Ints, totals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        if isinstance(counts, SparseCounts):
            return _sparse_cut_impurity(counts, cells, starts, totals)
        return _dense_cut_impurity(counts, cells, starts, totals)

    def category_scores(
        self, counts: AnyCounts, groups: Ints, totals: Floats, prior: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        """For two classes, the best grouping is a cut in the order of one's share (Breiman)."""
        commonest = np.argsort(-totals[:, groups], axis=0, kind="stable")
        needs_more = np.count_nonzero(totals[:, groups], axis=0) > 2
        needs_more &= np.diff(counts.starts)[groups] > 2
        for rank, labels in enumerate(commonest[:_MOST_ORDERINGS]):
            chosen = groups
            if rank:
                chosen, labels = groups[needs_more], labels[needs_more]
            if not len(chosen):
                return
            cells, starts = concatenated_ranges(counts.starts, chosen)
            sizes = np.diff(starts)
            overall_share = totals[labels, chosen] / np.maximum(totals[:, chosen].sum(axis=0), 1)
            class_mass = counts.mass_at(np.repeat(labels, sizes), cells)
            class_mass += np.repeat(prior[chosen] * overall_share, sizes)
            mass = counts.by_cell(counts.mass).take(cells) + np.repeat(prior[chosen], sizes)
            yield chosen, class_mass / np.maximum(mass, 1)

    def rise(self, left: Floats, right: Floats) -> Floats:
        """In the share of the second of two classes."""
        # A counter may skip a class that the rows lack.
        if len(left) < 2:
            return np.zeros(left.shape[1])
        return np.asarray(right[1] * left[0] - left[1] * right[0])

    def effective_rows(self, rows: Floats, mass: Floats) -> Floats:
        """Kish's effective sample size, with the mean weight of each class."""
        squares = (mass * mass / np.maximum(rows, 1)).sum(axis=0)
        sizes: Floats = np.rint(mass.sum(axis=0) ** 2 / np.maximum(squares, 1))
        return np.maximum(sizes, 1)

    def significance_level(self, mass: Floats, n_samples: Floats, n_features: int) -> Floats:
        # Each further class is a further parameter, at a nat apiece as in AIC.
        by_ratio = max(SIGNIFICANT_NATS, math.log(n_features)) + np.count_nonzero(mass, axis=0) - 2
        by_share = _SIGNIFICANT_SHARE * n_samples * _entropy(mass) / mass.sum(axis=0)
        return np.asarray(np.minimum(by_ratio, by_share))

    def log_likelihoods(self, node: Sums, table: Table, rows: Ints) -> Floats:
        least = 0.5 / (node.n_rows + 1)
        rates = [max(node.share(label), least) for label in range(len(table.classes))]
        by_class = np.array([round(1024 * math.log(rate)) for rate in rates], np.float64)
        return by_class.take(table.labels.take(rows))


@dataclass(frozen=True)
class SoftEntropy(Entropy):
    """For soft labels, which are less noisy than their number of rows would say."""

    # How many rows of true labels each row is worth.
    evidence: float
    # In nats.
    least_gain: float

    def effective_rows(self, rows: Floats, mass: Floats) -> Floats:
        return np.asarray(rows[0] * self.evidence)

    def significance_level(self, mass: Floats, n_samples: Floats, n_features: int) -> Floats:
        return np.full(len(n_samples), self.least_gain)


@cache
def _xlogx_table() -> Floats:
    return xlogx(np.arange(_TABLE_SIZE, dtype=np.float64))


def _entropy(mass: Floats) -> Floats:
    """Of each column of an array of shape (classes, columns)."""
    nats: Floats = xlogx(mass.sum(axis=0))
    for one_class in xlogx(mass):
        nats -= one_class
    return nats


def _dense_cut_impurity(
    counts: Counts, cells: Ints, starts: Ints, totals: Floats
) -> tuple[Floats, Floats, Floats]:
    # Integers are summed several times faster than doubles.
    whole_totals = totals.astype(np.intp)
    left = running_sums(counts.mass.take(cells, axis=1).astype(np.intp), whole_totals, starts)
    right = np.repeat(whole_totals, np.diff(starts), axis=1)
    right -= left
    terms = _xlogx_table().take if totals.sum(axis=0).max() < _TABLE_SIZE else xlogx

    def side(mass: Ints) -> tuple[Floats, Floats]:
        total = mass.sum(axis=0)
        nats = terms(total)
        for one_class in mass:
            nats -= terms(one_class)
        return nats, total.astype(np.float64)

    (left_nats, left_mass), (right_nats, right_mass) = side(left), side(right)
    return left_nats + right_nats, left_mass, right_mass


def _sparse_cut_impurity(
    counts: SparseCounts, cells: Ints, starts: Ints, totals: Floats
) -> tuple[Floats, Floats, Floats]:
    """Moving the cut past a cell changes only the terms of the classes in that cell.

    The changes are added up in fixed point, so that no rounding carries from group to group.
    """
    entries, bounds = concatenated_ranges(counts.cell_starts, cells)
    groups = np.repeat(np.arange(len(starts) - 1), np.diff(bounds[starts]))
    order = np.argsort(counts.strata.take(entries).astype(np.uint16), kind="stable")
    entries, groups = entries.take(order), groups.take(order)
    mass, keys = counts.mass.take(entries), counts.strata.take(entries) * totals.shape[1] + groups
    class_starts = np.flatnonzero(np.diff(keys, prepend=-1, append=-1))
    total = totals.take(keys)
    moved = running_sums(mass.copy(), total.take(class_starts[:-1]), class_starts)
    group_mass = totals.sum(axis=0)
    scale = _FIXED_POINT / np.maximum(group_mass, 1)

    def terms(left: Floats) -> Ints:
        nats: Floats = (xlogx(left) + xlogx(total - left)) * scale.take(groups)
        return nats.astype(np.int64)

    changes = np.empty(len(entries), np.int64)
    changes[order] = terms(moved) - terms(moved - mass)
    # A group's changes add up to 0, as a cut at either end leaves every class on one side.
    sizes = np.diff(starts)
    class_terms = np.cumsum(changes).take(bounds[1:] - 1) / np.repeat(scale, sizes)
    class_terms += np.repeat(xlogx(group_mass) - _entropy(totals), sizes)
    left = running_sums(counts.by_cell(counts.mass).take(cells), group_mass, starts)
    right = np.repeat(group_mass, sizes) - left
    return xlogx(left) + xlogx(right) - class_terms, left, right
