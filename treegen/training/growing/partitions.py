"""The partition of the highest gain for each group of cells, for a batch of groups at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counts import AnyCounts, Flags, Floats, Ints
from treegen.training.growing.impurity import (
    cell_impurity,
    concatenated_ranges,
    cut_impurity,
    impurity,
    running_sums,
    xlogx,
)
from treegen.training.params import TreeParams

# Impurities are compared in whole steps of this size, so that rounding never breaks a tie.
_STEP = 2.0**-34
# With more than two classes, categories are ordered by each of this many commonest ones.
_MOST_ORDERINGS = 3
# A rare category is drawn toward the middle of the order, as if it had this many average rows more.
_PRIOR_ROWS = 10


class Partitions(NamedTuple):
    """One partition per group."""

    # In nats per unit of mass; -inf where the group cannot be divided.
    gain: Floats
    # The entropy of the branches' own shares, which the gain ratio divides by.
    split_entropy: Floats
    # Of a partition in two, the cells on one side are `order[begin[g] : end[g]]`.
    order: Ints
    begin: Ints
    end: Ints
    # Before it is divided: its class masses, of shape (classes, groups), and effective rows.
    totals: Floats
    n_samples: Floats


class _Ordering(NamedTuple):
    """The cells of some groups, end to end, in an order in which to look for cuts."""

    groups: Ints
    cells: Ints
    # Shapes (groups + 1,) and (groups,).
    starts: Ints
    sizes: Ints
    # Whether the one cut on offer is that before the missing values.
    only_missing: bool = False


def best_partitions(
    counts: AnyCounts,
    categorical: Flags,
    params: TreeParams,
    *,
    penalize: bool,
    barred: Flags | None = None,
    wanted: Flags | None = None,
    directions: Ints | None = None,
) -> Partitions:
    """`categorical` and `wanted` are per group. No cut is made just above a cell that is `barred`.

    Where a group's direction is 1, the second class's share may not fall across a cut of
    numbers, and where it is -1 it may not rise.

    With `penalize`, a two-way gain is less the nats that it takes to name its cut among those on
    offer. That is about what a column of noise gains by chance, however many values it has.
    """
    penalize = penalize and not params.multiway
    n_groups, totals = len(categorical), counts.by_group(counts.mass)
    rows = totals if counts.rows is counts.mass else counts.by_group(counts.rows)
    mass, n_samples = np.maximum(totals.sum(axis=0), 1), _effective_rows(rows, totals)
    if params.evidence:
        n_samples = rows[0] * params.evidence
    best_cost, split_entropy = np.full(n_groups, np.inf), np.zeros(n_groups)
    begin, end = np.zeros(n_groups, np.intp), np.zeros(n_groups, np.intp)
    order = [np.empty(0, np.intp)]
    divisible = np.diff(counts.starts) > 1
    if wanted is not None:
        divisible &= wanted
    orderings = list(_number_orderings(counts, np.flatnonzero(divisible & ~categorical)))
    by_value = np.flatnonzero(divisible & categorical)
    if not params.multiway:
        prior = _PRIOR_ROWS * mass / rows.sum(axis=0) if penalize else np.zeros(n_groups)
        orderings += _missing_orderings(counts, by_value)
        orderings += _category_orderings(counts, by_value, totals, prior)
    elif len(by_value):
        best_cost[by_value], split_entropy[by_value] = _multiway(counts, by_value, params.min_leaf)
    for ordering in orderings:
        groups, cells, starts, sizes, only_missing = ordering
        cost, left_mass = _cut_costs(counts, ordering, totals[:, groups], params.min_leaf)
        if barred is not None:
            cost[barred.take(cells)] = np.inf
        if directions is not None and directions[groups].any() and not categorical[groups[0]]:
            cost[_wrong_way(counts, ordering, totals[:, groups], directions[groups])] = np.inf
        if only_missing:
            cost[~np.isnan(counts.values.take(np.roll(cells, -1)))] = np.inf
        if penalize and categorical[groups[0]]:
            penalty = (
                np.full(len(cells), np.log(3)) if only_missing else _grouping_penalty(ordering)
            )
            cost += _steps(penalty, np.repeat(n_samples[groups], sizes))
        least = np.minimum.reduceat(cost, starts[:-1])
        ties = np.flatnonzero(cost == np.repeat(least, sizes))
        cuts = ties[np.searchsorted(ties, starts[:-1])]
        if penalize and not categorical[groups[0]]:
            least += _steps(np.log(sizes - 1), n_samples[groups])
        better = np.flatnonzero(least < best_cost[groups])
        improved, left, offset = groups[better], left_mass[cuts[better]], sum(map(len, order))
        best_cost[improved] = least[better]
        split_entropy[improved] = impurity(np.array([left, mass[improved] - left])) / mass[improved]
        begin[improved], end[improved] = starts[better] + offset, cuts[better] + 1 + offset
        order.append(cells)
    gain = (_steps(impurity(totals), mass) - best_cost) * _STEP
    return Partitions(gain, split_entropy, np.concatenate(order), begin, end, totals, n_samples)


def _effective_rows(rows: Floats, mass: Floats) -> Floats:
    """Kish's sample size: how many rows of equal weight would tell as much as each column's."""
    squares = (mass * mass / np.maximum(rows, 1)).sum(axis=0)
    sizes: Floats = np.rint(mass.sum(axis=0) ** 2 / np.maximum(squares, 1))
    return np.maximum(sizes, 1)


def _steps(nats: Floats, mass: Floats) -> Floats:
    """Nats per unit of mass, in whole steps."""
    return np.rint(nats / (mass * _STEP))


def _by_value(counts: AnyCounts, groups: Ints) -> _Ordering:
    cells, starts = concatenated_ranges(counts.starts, groups)
    return _Ordering(groups, cells, starts, np.diff(starts))


def _number_orderings(counts: AnyCounts, groups: Ints) -> Iterator[_Ordering]:
    if len(groups):
        yield _by_value(counts, groups)
    # Missing values come last, so they have been tried high and alone. Now try them low.
    with_missing = groups[np.isnan(counts.values[counts.starts[groups + 1] - 1])]
    if len(with_missing):
        ordering = _by_value(counts, with_missing)
        cells = ordering.cells - 1
        cells[ordering.starts[:-1]] = counts.starts[with_missing + 1] - 1
        yield ordering._replace(cells=cells)


def _missing_orderings(counts: AnyCounts, groups: Ints) -> Iterator[_Ordering]:
    """Missing against present costs as a choice among three cells does, and wins any tie."""
    with_missing = groups[np.isnan(counts.values[counts.starts[groups + 1] - 1])]
    if len(with_missing):
        yield _by_value(counts, with_missing)._replace(only_missing=True)


def _category_orderings(
    counts: AnyCounts, groups: Ints, totals: Floats, prior: Floats
) -> Iterator[_Ordering]:
    """For two classes, the best grouping is a cut in the order of one class's share."""
    commonest = np.argsort(-totals[:, groups], axis=0, kind="stable")
    needs_more = np.count_nonzero(totals[:, groups], axis=0) > 2
    needs_more &= np.diff(counts.starts)[groups] > 2
    for rank, classes in enumerate(commonest[:_MOST_ORDERINGS]):
        chosen, labels = (groups[needs_more], classes[needs_more]) if rank else (groups, classes)
        if not len(chosen):
            return
        ordering = _by_value(counts, chosen)
        cells, sizes = ordering.cells, ordering.sizes
        overall_share = totals[labels, chosen] / np.maximum(totals[:, chosen].sum(axis=0), 1)
        class_mass = counts.mass_at(np.repeat(labels, sizes), cells)
        class_mass += np.repeat(prior[chosen] * overall_share, sizes)
        mass = counts.by_cell(counts.mass).take(cells) + np.repeat(prior[chosen], sizes)
        share = class_mass / np.maximum(mass, 1)
        # One integer sorts by group and then by share.
        keys = np.repeat(np.arange(len(chosen)) << 32, sizes) + (share * 2**31).astype(np.intp)
        yield ordering._replace(cells=cells.take(np.argsort(keys, kind="stable")))


def _grouping_penalty(ordering: _Ordering) -> Floats:
    """For a cut after each cell, the nats needed to say how many categories go left, and which."""
    sizes = ordering.sizes
    log_factorial = np.append(0, np.cumsum(np.log(np.arange(1, sizes.max() + 1))))
    n_left = np.arange(1, len(ordering.cells) + 1) - np.repeat(ordering.starts[:-1], sizes)
    n_right = np.repeat(sizes, sizes) - n_left
    # Halved, as the two groups are the same whichever is named.
    nats: Floats = np.repeat(log_factorial[sizes] + np.log((sizes - 1) / 2), sizes)
    nats -= log_factorial[n_left] + log_factorial[n_right]
    return nats


def _cut_costs(
    counts: AnyCounts, ordering: _Ordering, totals: Floats, min_leaf: int
) -> tuple[Floats, Floats]:
    """For a cut after each cell: the impurity that remains, in steps, and the mass to its left."""
    nats, left, right = cut_impurity(counts, ordering.cells, ordering.starts, totals)
    cost = _steps(nats, np.maximum(left + right, 1))
    too_small = (left == 0) | (right == 0)
    if min_leaf > 1:
        rows = counts.by_cell(counts.rows).take(ordering.cells)
        group_rows = np.add.reduceat(rows, ordering.starts[:-1])
        left_rows = running_sums(rows, group_rows, ordering.starts)
        right_rows = np.repeat(group_rows, ordering.sizes) - left_rows
        too_small |= np.minimum(left_rows, right_rows) < min_leaf
    cost[too_small] = np.inf
    return cost, left


def _wrong_way(counts: AnyCounts, ordering: _Ordering, totals: Floats, directions: Ints) -> Flags:
    """For a cut after each cell, whether it goes against its group's direction."""
    cells, sizes = ordering.cells, ordering.sizes
    # A counter may skip a class that the rows lack.
    if len(totals) < 2:
        return np.zeros(len(cells), bool)
    left = running_sums(counts.mass.take(cells, axis=1), totals, ordering.starts)
    right = np.repeat(totals, sizes, axis=1) - left
    rise = right[1] * left[0] - left[1] * right[0]
    # Missing values are in no order, so setting them apart is free.
    is_missing = np.isnan(counts.values.take(cells))
    sets_apart = is_missing | np.append(is_missing[1:], False)
    wrong: Flags = (rise * np.repeat(directions, sizes) < 0) & ~sets_apart
    return wrong


def _multiway(counts: AnyCounts, groups: Ints, min_leaf: int) -> tuple[Floats, Floats]:
    """Per group, with a branch for each cell: the impurity in steps, and the split entropy."""
    cells, starts = concatenated_ranges(counts.starts, groups)
    firsts = starts[:-1]
    rows, mass = counts.by_cell(counts.rows).take(cells), counts.by_cell(counts.mass).take(cells)
    total = np.maximum(np.add.reduceat(mass, firsts), 1)
    cost = _steps(np.add.reduceat(cell_impurity(counts).take(cells), firsts), total)
    cost[np.minimum.reduceat(rows, firsts) < min_leaf] = np.inf
    cost[np.maximum.reduceat(mass, firsts) == total] = np.inf
    return cost, (xlogx(total) - np.add.reduceat(xlogx(mass), firsts)) / total
