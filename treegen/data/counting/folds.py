"""Dealing the rows of a table into folds by their content, not their order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import FOLDS
from treegen.data.table import Table
from treegen.system.threads import in_parallel

_ODD = np.uint64(0x9E3779B97F4A7C15)
_PIECE = 1 << 15

Hashes = NDArray[np.uint64]


def deal_folds(table: Table, n_folds: int = FOLDS) -> NDArray[np.uint8]:
    """Each row's fold. Groups stay whole, and with times the last fold holds the latest rows.

    A row goes whole into one fold whatever its count; see `deal_counts`.
    """
    if table.times is not None:
        n_folds -= 1
    hashes = hash_rows(table)
    if table.groups is None:
        folds = _deal(order_by_stratum(table, hashes), n_folds)
        if table.times is not None:
            folds[_are_latest(table.times, table.counts)] = n_folds
        return folds
    groups = _number_groups(table.groups, hashes)
    sizes = np.bincount(groups, table.counts)
    contents = np.zeros(len(sizes), np.uint64)
    counts = np.ones(len(groups), np.intp) if table.counts is None else table.counts
    np.add.at(contents, groups, hashes * counts.astype(np.uint64))
    mean_ranks = np.bincount(groups, table.label_ranks * counts) / sizes
    folds = _deal(np.lexsort((contents, sizes, mean_ranks)), n_folds)[groups]
    if table.times is not None:
        last_times = np.full(len(sizes), -np.inf)
        np.fmax.at(last_times, groups, table.times)
        ranks = np.lexsort((contents, last_times)).argsort()
        folds[_are_latest(ranks[groups], table.counts)] = n_folds
    return folds


def deal_counts(table: Table) -> NDArray[np.intp]:
    """Shape (folds, rows): how each row's count is shared, if its copies are dealt one by one."""
    assert table.counts is not None
    if table.groups is not None:
        return np.where(deal_folds(table) == np.arange(FOLDS)[:, None], table.counts, 0)
    n_folds = FOLDS if table.times is None else FOLDS - 1
    order = order_by_stratum(table, hash_rows(table))
    ends = np.append(0, table.counts.take(order).cumsum())
    shares = np.zeros((FOLDS, len(order)), np.intp)
    for fold in range(n_folds):
        # Of the first `ends` copies, the fold has had every `n_folds`-th, starting with its own.
        shares[fold, order] = np.diff((ends + n_folds - 1 - fold) // n_folds)
    if table.times is not None:
        latest = _are_latest(table.times, table.counts)
        shares[:, latest] = 0
        shares[-1, latest] = table.counts[latest]
    return shares


def _deal(order: NDArray[np.intp], n_folds: int) -> NDArray[np.uint8]:
    """Dealing in turn gives each fold its share of every stratum, and of a row's copies."""
    folds = np.empty(len(order), np.uint8)
    turns = np.tile(np.arange(n_folds, dtype=np.uint8), len(order) // n_folds + 1)
    folds[order] = turns[: len(order)]
    return folds


def order_by_stratum(table: Table, hashes: Hashes) -> NDArray[np.intp]:
    """The rows sorted by label, and so by stratum, then by hash, and then by weight."""
    ranks = table.label_ranks
    rank_bits = np.uint64((len(table.classes) or int(ranks.max(initial=0)) + 1).bit_length())
    keys = hashes >> rank_bits
    keys |= ranks.astype(np.uint64) << (np.uint64(64) - rank_bits)
    order = np.argsort(keys)
    if table.weights is None or np.diff(keys.take(order)).all():
        return order
    return np.lexsort((table.weights, keys))


def _number_groups(groups: NDArray[np.float64], hashes: Hashes) -> NDArray[np.intp]:
    """Positions from 0. A row with no group is one by itself, with any copies of it."""
    alone = np.isnan(groups)
    numbers = np.empty(len(groups), np.intp)
    named, numbers[~alone] = np.unique(groups[~alone], return_inverse=True)
    numbers[alone] = len(named) + np.unique(hashes[alone], return_inverse=True)[1]
    return numbers


def _are_latest(times: NDArray[Any], counts: NDArray[np.intp] | None) -> NDArray[np.bool_]:
    """As near to a fold's share of the rows as ties allow. A missing time counts as earliest."""
    times = np.fmax(times, -np.inf)
    distinct, rows = np.unique(times, return_counts=True)
    if counts is not None:
        rows = np.bincount(distinct.searchsorted(times), counts).astype(np.intp)
    middles = (rows.cumsum() - rows / 2) / rows.sum()
    first = min(int(middles.searchsorted(1 - 1 / FOLDS, "right")), len(distinct) - 1)
    return np.asarray(times >= distinct[first])


def hash_rows(table: Table) -> Hashes:
    """Without the weights, so that rescaling them moves no row to another fold or sample."""
    columns = [column.values for column in table.columns]
    if table.times is not None:
        # Each source has its own unit of time, but all agree on the order.
        columns.append(np.unique(table.times, return_inverse=True)[1])
    return hash_columns(columns, len(table.labels))


def hash_columns(columns: list[NDArray[Any]], rows: int) -> Hashes:
    keys = np.zeros(rows, np.uint64)

    def fill(start: int) -> None:
        key = keys[start : start + _PIECE]
        for column in columns:
            # One bit pattern for every NaN, and one for both zeros.
            numbers = np.fmax(column[start : start + _PIECE], -np.inf, dtype=np.float64) + 0.0
            key ^= numbers.view(np.uint64)
            key ^= key >> np.uint64(32)
            key *= _ODD

    in_parallel(fill, range(0, rows, _PIECE))
    return keys
