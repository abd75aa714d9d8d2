"""Picking some of a table's rows by their content, so that their order makes no difference."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treegen.data.counting.counts import Flags, Floats
from treegen.data.counting.folds import Hashes, hash_columns, hash_rows, order_by_stratum
from treegen.data.table import Table

# A hash picks all the copies of a row or none, which does no harm up to this share of the rows.
_FEW_COPIES = 0.05
# How far whole groups may bring a sample from the size that was asked for.
_SIZE_TOLERANCE = 0.2


class Sampler:
    """Takes samples by hash, and at even steps once that has proved unfair to this table."""

    def __init__(
        self,
        stratum_rows: Floats,
        by_hash: Callable[[Floats], Table],
        evenly: Callable[[Floats], Table],
    ) -> None:
        self._stratum_rows, self._by_hash, self._evenly = stratum_rows, by_hash, evenly
        self._hash_is_fair = True

    def sample(self, shares: Floats) -> Table:
        """About this share of the rows of each stratum. Groups stay whole unless they are large.

        A sample has no counts: a row that is drawn several times is repeated.
        """
        return self._draw(shares).expanded()

    def _draw(self, shares: Floats) -> Table:
        if shares.min() >= 1:
            return self._by_hash(shares)
        if self._hash_is_fair:
            table = self._by_hash(shares)
            self._hash_is_fair = _is_fair(table, float(self._stratum_rows @ shares))
            if self._hash_is_fair:
                return table
        return self._evenly(shares)


def _is_fair(sample: Table, expected: float) -> bool:
    n_rows = sample.total_rows
    if sample.groups is not None:
        return abs(n_rows - expected) <= _SIZE_TOLERANCE * expected
    if abs(n_rows - expected) > 5 * expected**0.5:
        return False
    n_distinct = np.count_nonzero(np.diff(np.sort(hash_rows(sample)))) + 1
    return bool(n_rows - n_distinct <= _FEW_COPIES * expected)


def sampler_of(table: Table) -> Sampler:
    hashes = hash_rows(table)
    units = hashes
    if table.groups is not None:
        units = np.where(np.isnan(table.groups), hashes, _hash_groups(table.groups))
        hashes = hashes ^ _hash_groups(table.groups)

    def by_hash(shares: Floats) -> Table:
        # Most rows fail the greatest share, which spares looking up their own.
        rows = np.flatnonzero(_within(units, shares.max()))
        return table.take(rows[_within(units[rows], shares.take(table.strata[rows]))])

    def evenly(shares: Floats) -> Table:
        order = order_by_stratum(table, hashes)
        counts = np.ones(len(order), np.intp) if table.counts is None else table.counts
        drawn = np.zeros(len(order), np.intp)
        runs = np.split(order, np.bincount(table.strata, minlength=table.n_strata).cumsum()[:-1])
        for rows, share in zip(runs, shares, strict=True):
            ends = counts.take(rows).cumsum()
            places = np.arange(0.5 / share, ends[-1:].sum(), 1 / share).astype(np.intp)
            np.add.at(drawn, rows[ends.searchsorted(places, "right")], 1)
        return replace(table, counts=drawn).take(np.flatnonzero(drawn))

    return Sampler(table.stratum_rows, by_hash, evenly)


def _hash_groups(groups: Floats) -> Hashes:
    # Twice, as one round leaves neighbouring whole numbers in a pattern.
    return hash_columns([groups, groups], len(groups))


def _within(hashes: Hashes, share: float | Floats) -> Flags:
    return hashes >> np.uint64(32) < np.ceil(share * 2**32).astype(np.uint64)
