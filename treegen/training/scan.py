"""The best way to divide each group of cells, for all the groups of a batch at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from treegen.training.source import Counts, Flags, Floats, Ints

# Gains that differ by less are tied, so that rounding never decides between equals.
_GRAIN = 2.0**-34
# With more than two classes, categories are lined up by each of this many commonest ones.
_LINE_UPS = 3


@dataclass(frozen=True, eq=False)
class Divisions:
    """One division per group."""

    # In nats per unit of mass; -inf where the group cannot be divided.
    gain: Floats
    # The entropy of the branches' own shares, which the gain ratio divides by.
    balance: Floats
    # Of a two-way division, the cells on one side are `order[begin[g] : end[g]]`.
    order: Ints
    begin: Ints
    end: Ints


def disorder(mass: Floats) -> Floats:
    """The total times the entropy in nats, for each column of whole-numbered class masses."""
    return _xlogx(mass.sum(axis=0)) - _xlogx(mass).sum(axis=0)  # type: ignore[no-any-return]


def _xlogx(mass: Floats) -> Floats:
    logs = np.maximum(mass, 1.0)
    np.log(logs, out=logs)
    logs *= mass
    return logs


def scan(
    counts: Counts, categorical: Flags, multiway: bool, min_leaf: int, closed: Flags | None = None
) -> Divisions:
    """`categorical` is per group. No cut is made just above a cell that is `closed`."""
    groups = len(categorical)
    totals = np.add.reduceat(counts.mass, counts.starts[:-1], axis=1)
    whole = np.maximum(totals.sum(axis=0), 1)
    left_over, balance = np.full(groups, np.inf), np.zeros(groups)
    begin, end = np.zeros(groups, np.intp), np.zeros(groups, np.intp)
    orders = [np.empty(0, np.intp)]
    divisible = np.diff(counts.starts) > 1
    by_value = np.flatnonzero(categorical & divisible)
    if multiway and len(by_value):
        left_over[by_value], balance[by_value] = _one_branch_each(counts, by_value, min_leaf)
        by_value = by_value[:0]
    by_size = np.flatnonzero(~categorical & divisible)
    for chosen, order, starts in _line_ups(counts, totals, by_size, by_value):
        cost, last, side = _best_cuts(counts, totals[:, chosen], order, starts, min_leaf, closed)
        wins = np.flatnonzero(cost < left_over[chosen])
        won, offset = chosen[wins], sum(map(len, orders))
        left_over[won] = cost[wins]
        balance[won] = disorder(np.array([side[wins], whole[won] - side[wins]])) / whole[won]
        begin[won], end[won] = starts[wins] + offset, last[wins] + 1 + offset
        orders.append(order)
    gain = (_grains(disorder(totals), whole) - left_over) * _GRAIN
    return Divisions(gain, balance, np.concatenate(orders), begin, end)


def _grains(cost: Floats, whole: Floats) -> Floats:
    return np.rint(cost / (whole * _GRAIN))


def _cells_of(counts: Counts, groups: Ints) -> tuple[Ints, Ints]:
    """The cells of these groups end to end, and where each group starts among them."""
    sizes = counts.starts[groups + 1] - counts.starts[groups]
    starts = np.append(0, np.cumsum(sizes))
    return np.arange(starts[-1]) + np.repeat(counts.starts[groups] - starts[:-1], sizes), starts


def _line_ups(
    counts: Counts, totals: Floats, numbers: Ints, categories: Ints
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Orders of cells in which to look for a cut: (groups, cells, starts)."""
    if len(numbers):
        yield numbers, *_cells_of(counts, numbers)
    # Missing values come last, so they have been tried high and alone. Now try them low.
    gappy = numbers[np.isnan(counts.values[counts.starts[numbers + 1] - 1])]
    if len(gappy):
        cells, starts = _cells_of(counts, gappy)
        cells -= 1
        cells[starts[:-1]] = counts.starts[gappy + 1] - 1
        yield gappy, cells, starts
    # For two classes, the best grouping is a cut in the order of one class's share.
    commonest = np.argsort(-totals[:, categories], axis=0, kind="stable")
    classes = np.count_nonzero(totals[:, categories], axis=0)
    varied = (classes > 2) & (np.diff(counts.starts)[categories] > 2)
    for rank, labels in enumerate(commonest[:_LINE_UPS]):
        chosen = categories[varied] if rank else categories
        if len(chosen):
            cells, starts = _cells_of(counts, chosen)
            sizes = np.diff(starts)
            mass = counts.mass[np.repeat(labels[varied] if rank else labels, sizes), cells]
            share = mass / np.maximum(counts.mass.take(cells, axis=1).sum(axis=0), 1)
            keys = np.repeat(np.arange(len(chosen)) << 32, sizes) + (share * 2**31).astype(np.intp)
            yield chosen, cells.take(np.argsort(keys, kind="stable")), starts


def _running(cells: Floats, totals: Floats, starts: Ints) -> Floats:
    """Running sums along the last axis that start again with each group, in place."""
    cells[..., starts[1:-1]] -= totals[..., :-1]
    return np.cumsum(cells, axis=-1, out=cells)


def _best_cuts(
    counts: Counts, totals: Floats, order: Ints, starts: Ints, min_leaf: int, closed: Flags | None
) -> tuple[Floats, Ints, Floats]:
    """Per group: the entropy left by its best cut, the last place below it, and the mass below."""
    sizes = np.diff(starts)
    low = _running(counts.mass.take(order, axis=1), totals, starts)
    high = np.repeat(totals, sizes, axis=1)
    high -= low
    below, above = low.sum(axis=0), high.sum(axis=0)
    cost = _grains(disorder(low) + disorder(high), np.maximum(below + above, 1))
    barred = (below == 0) | (above == 0)
    if min_leaf > 1:
        rows = counts.rows.sum(axis=0).take(order)
        all_rows = np.add.reduceat(rows, starts[:-1])
        rows = _running(rows, all_rows, starts)
        barred |= (rows < min_leaf) | (np.repeat(all_rows, sizes) - rows < min_leaf)
    if closed is not None:
        barred |= closed.take(order)
    cost[barred] = np.inf
    least = np.minimum.reduceat(cost, starts[:-1])
    hits = np.flatnonzero(cost == np.repeat(least, sizes))
    last = hits[np.searchsorted(hits, starts[:-1])]
    return least, last, below[last]


def _one_branch_each(counts: Counts, groups: Ints, min_leaf: int) -> tuple[Floats, Floats]:
    """Per group: the entropy left when each cell is a branch, and that of the branches' shares."""
    cells, starts = _cells_of(counts, groups)
    mass, firsts = counts.mass.take(cells, axis=1), starts[:-1]
    branches = mass.sum(axis=0)
    whole = np.maximum(np.add.reduceat(branches, firsts), 1)
    cost = _grains(np.add.reduceat(disorder(mass), firsts), whole)
    cost[np.minimum.reduceat(counts.rows.sum(axis=0).take(cells), firsts) < min_leaf] = np.inf
    cost[np.maximum.reduceat(branches, firsts) == whole] = np.inf
    return cost, (_xlogx(whole) - np.add.reduceat(_xlogx(branches), firsts)) / whole
