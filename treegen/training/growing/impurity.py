"""Entropy in nats, times the mass that it is measured on, for many sets of rows at once."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counts import AnyCounts, Counts, Floats, Ints, SparseCounts

# Entropy per unit of mass is below 2**6 nats, so at this scale it fits a 64-bit integer.
_FIXED_POINT = 2.0**55
# Below this mass, looking up a logarithm is four times as fast as computing it.
_TABLE_SIZE = 1 << 16


def xlogx(mass: Floats | Ints) -> Floats:
    """For whole numbers, and 0 at 0."""
    logs: Floats = np.maximum(mass, 1.0)
    np.log(logs, out=logs)
    logs *= mass
    return logs


@cache
def _xlogx_table() -> Floats:
    return xlogx(np.arange(_TABLE_SIZE, dtype=np.float64))


def impurity(mass: Floats) -> Floats:
    """Of each column of an array of shape (classes, columns)."""
    nats: Floats = xlogx(mass.sum(axis=0))
    for one_class in xlogx(mass):
        nats -= one_class
    return nats


def cell_impurity(counts: AnyCounts) -> Floats:
    if isinstance(counts, Counts):
        return impurity(counts.mass)
    return xlogx(counts.by_cell(counts.mass)) - counts.by_cell(xlogx(counts.mass))


def running_sums(counts: NDArray[Any], totals: NDArray[Any], starts: Ints) -> NDArray[Any]:
    """Along the last axis, in place, starting again with each group. `totals` is per group."""
    counts[..., starts[1:-1]] -= totals[..., :-1]
    return np.cumsum(counts, axis=-1, out=counts)


def cut_impurity(
    counts: AnyCounts, cells: Ints, starts: Ints, totals: Floats
) -> tuple[Floats, Floats, Floats]:
    """For a cut after each cell: the impurity of its two sides together, and the mass of each.

    `cells` holds some groups end to end, from `starts`. `totals` has the shape (classes, groups).
    """
    if isinstance(counts, SparseCounts):
        return _sparse_cut_impurity(counts, cells, starts, totals)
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
    order = np.argsort(counts.labels.take(entries).astype(np.uint16), kind="stable")
    entries, groups = entries.take(order), groups.take(order)
    mass, keys = counts.mass.take(entries), counts.labels.take(entries) * totals.shape[1] + groups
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
    class_terms += np.repeat(xlogx(group_mass) - impurity(totals), sizes)
    left = running_sums(counts.by_cell(counts.mass).take(cells), group_mass, starts)
    right = np.repeat(group_mass, sizes) - left
    return xlogx(left) + xlogx(right) - class_terms, left, right


def concatenated_ranges(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The ranges from `starts[i]` to `starts[i + 1]` for each chosen `i`, and where each begins."""
    sizes = starts[chosen + 1] - starts[chosen]
    bounds = np.append(0, np.cumsum(sizes))
    return np.arange(bounds[-1]) + np.repeat(starts[chosen] - bounds[:-1], sizes), bounds
