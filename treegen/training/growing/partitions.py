"""The partition of the highest gain for each group of cells, for a batch of groups at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counts import AnyCounts, Flags, Floats, Ints
from treegen.training.criteria import Criterion
from treegen.training.growing.params import TreeParams

# Impurities are compared in whole steps of this size, so that rounding never breaks a tie.
_STEP = 2.0**-34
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
    # Before it is divided: its mass, of shape (statistics, groups), and effective rows.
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

    Where a group's direction is 1, the answer may not fall across a cut of
    numbers, and where it is -1 it may not rise.

    With `penalize`, a two-way gain is less the nats that it takes to name its cut among those on
    offer. That is about what a column of noise gains by chance, however many values it has.
    """
    criterion, penalize = params.criterion, penalize and not params.multiway
    n_groups, totals = len(categorical), counts.by_group(counts.mass)
    rows = totals if counts.rows is counts.mass else counts.by_group(counts.rows)
    mass, n_samples = np.maximum(totals.sum(axis=0), 1), criterion.effective_rows(rows, totals)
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
        for groups, scores in criterion.category_scores(counts, by_value, totals, prior):
            orderings.append(_by_score(counts, groups, scores))
    elif len(by_value):
        best_cost[by_value], split_entropy[by_value] = _multiway(counts, by_value, params)
    for ordering in orderings:
        groups, cells, starts, sizes, only_missing = ordering
        cost, left_mass = _cut_costs(counts, ordering, totals[:, groups], params)
        if barred is not None:
            cost[barred.take(cells)] = np.inf
        if directions is not None and directions[groups].any() and not categorical[groups[0]]:
            rises = _rises(counts, ordering, totals[:, groups], criterion)
            cost[rises * np.repeat(directions[groups], sizes) < 0] = np.inf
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
        whole = mass[improved]
        split_entropy[improved] = (xlogx(whole) - xlogx(left) - xlogx(whole - left)) / whole
        begin[improved], end[improved] = starts[better] + offset, cuts[better] + 1 + offset
        order.append(cells)
    gain = (_steps(criterion.impurity(totals), mass) - best_cost) * _STEP
    return Partitions(gain, split_entropy, np.concatenate(order), begin, end, totals, n_samples)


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


def _by_score(counts: AnyCounts, groups: Ints, scores: Floats) -> _Ordering:
    ordering = _by_value(counts, groups)
    # One integer sorts by group and then by score.
    keys = np.repeat(np.arange(len(groups)) << 32, ordering.sizes)
    keys += (scores * 2**31).astype(np.intp)
    return ordering._replace(cells=ordering.cells.take(np.argsort(keys, kind="stable")))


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
    counts: AnyCounts, ordering: _Ordering, totals: Floats, params: TreeParams
) -> tuple[Floats, Floats]:
    """For a cut after each cell: the impurity that remains, in steps, and the mass to its left."""
    nats, left, right = params.criterion.cut_impurity(
        counts, ordering.cells, ordering.starts, totals
    )
    cost = _steps(nats, np.maximum(left + right, 1))
    too_small = (left == 0) | (right == 0)
    if params.min_leaf > 1:
        rows = counts.by_cell(counts.rows).take(ordering.cells)
        group_rows = np.add.reduceat(rows, ordering.starts[:-1])
        left_rows = running_sums(rows, group_rows, ordering.starts)
        right_rows = np.repeat(group_rows, ordering.sizes) - left_rows
        too_small |= np.minimum(left_rows, right_rows) < params.min_leaf
    cost[too_small] = np.inf
    return cost, left


def _rises(counts: AnyCounts, ordering: _Ordering, totals: Floats, criterion: Criterion) -> Floats:
    """For a cut after each cell, the criterion's `rise` across it."""
    cells = ordering.cells
    left = running_sums(counts.mass.take(cells, axis=1), totals, ordering.starts)
    rises = criterion.rise(left, np.repeat(totals, ordering.sizes, axis=1) - left)
    # Missing values are in no order, so setting them apart is free.
    is_missing = np.isnan(counts.values.take(cells))
    rises[is_missing | np.append(is_missing[1:], False)] = 0
    return rises


def _multiway(counts: AnyCounts, groups: Ints, params: TreeParams) -> tuple[Floats, Floats]:
    """Per group, with a branch for each cell: the impurity in steps, and the split entropy."""
    cells, starts = concatenated_ranges(counts.starts, groups)
    firsts = starts[:-1]
    rows, mass = counts.by_cell(counts.rows).take(cells), counts.by_cell(counts.mass).take(cells)
    total = np.maximum(np.add.reduceat(mass, firsts), 1)
    impurities = params.criterion.cell_impurity(counts).take(cells)
    cost = _steps(np.add.reduceat(impurities, firsts), total)
    cost[np.minimum.reduceat(rows, firsts) < params.min_leaf] = np.inf
    cost[np.maximum.reduceat(mass, firsts) == total] = np.inf
    return cost, (xlogx(total) - np.add.reduceat(xlogx(mass), firsts)) / total


def xlogx(mass: Floats | Ints) -> Floats:
    """For whole numbers, and 0 at 0."""
    logs: Floats = np.maximum(mass, 1.0)
    np.log(logs, out=logs)
    logs *= mass
    return logs


def running_sums(counts: NDArray[Any], totals: NDArray[Any], starts: Ints) -> NDArray[Any]:
    """Along the last axis, in place, starting again with each group. `totals` is per group."""
    counts[..., starts[1:-1]] -= totals[..., :-1]
    return np.cumsum(counts, axis=-1, out=counts)


def concatenated_ranges(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The ranges from `starts[i]` to `starts[i + 1]` for each chosen `i`, and where each begins."""
    sizes = starts[chosen + 1] - starts[chosen]
    bounds = np.append(0, np.cumsum(sizes))
    return np.arange(bounds[-1]) + np.repeat(starts[chosen] - bounds[:-1], sizes), bounds
