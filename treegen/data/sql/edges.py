"""The bins of `binning.find_bins`, exactly, without sorting a column or fetching it.

An even grid over each column is counted first. That tells in which square each edge lies, and
only the rows of those squares are then ranked.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from treegen.data.counting.binning import MAX_BINS, edge_ranks, most_repeats
from treegen.data.counting.counter import Bins
from treegen.data.counting.counts import Floats, Ints
from treegen.data.sql.relation import Relation
from treegen.data.sql.statistics import Statistics
from treegen.model import Feature

_SQUARES = 1 << 13
# Squares are numbered across all the columns, and each column has this many numbers.
_STRIDE = 4 * _SQUARES


class _Grid(NamedTuple):
    """One column's occupied squares, rising."""

    squares: Ints
    rows: Ints
    # The least number in each, and whether there is any other.
    least: Floats
    mixed: np.ndarray

    @property
    def cap(self) -> int:
        return most_repeats(int(self.rows.sum()))

    @property
    def may_be_exact(self) -> bool:
        return len(self.squares) <= MAX_BINS


def find_all_bins(
    relation: Relation, statistics: Statistics, features: Sequence[Feature], labelled: str
) -> list[Bins]:
    if not features:
        return []
    numbers = _Numbers(relation, features, statistics.spans(features), labelled)
    grids = numbers.grids()
    # Only in these can repeats pass the cap, or the number of distinct values matter.
    crowded = numbers.tallies(
        (square, grid.cap)
        for grid in grids
        for square in grid.squares[
            grid.mixed & (grid.may_be_exact | (grid.rows > grid.cap))
        ].tolist()
    )
    plans = [_plan(grid, crowded) for grid in grids]
    found = iter(numbers.at_ranks([wanted for _, _, asked in plans for wanted in asked]))
    return [
        Bins(np.unique([*known, *(next(found) for _ in asked)]), exact)
        for exact, known, asked in plans
    ]


def _plan(
    grid: _Grid, crowded: Mapping[int, tuple[int, int]]
) -> tuple[bool, Floats, list[tuple[int, int, int]]]:
    """Whether the bins are exact, the edges known so far, and (square, cap, rank) of the rest."""
    cap, squares = grid.cap, grid.squares.tolist()
    distinct, kept = np.ones_like(grid.rows), np.minimum(grid.rows, cap)
    for at, square in enumerate(squares):
        if square in crowded:
            distinct[at], kept[at] = crowded[square]
    if exact := bool(distinct.sum() <= MAX_BINS):
        cap, kept, ranks = 1, distinct, np.arange(distinct.sum() - 1)
    else:
        ranks = edge_ranks(int(kept.sum()))
    ends = np.cumsum(kept)
    holders = np.searchsorted(ends, ranks, side="right")
    within = ranks - (ends - kept)[holders]
    doubt = grid.mixed[holders] & (within > 0)
    pairs = zip(holders[doubt].tolist(), within[doubt].tolist(), strict=True)
    return exact, grid.least[holders[~doubt]], [(squares[at], cap, rank) for at, rank in pairs]


class _Numbers:
    """Every number `v` of some columns, beside its `square`."""

    def __init__(
        self,
        relation: Relation,
        features: Sequence[Feature],
        spans: Sequence[tuple[float, float]],
        labelled: str,
    ) -> None:
        self._relation, self._sql, self._columns = relation, relation.sql, len(features)
        values = [f"{relation.value(each)} AS v{at}" for at, each in enumerate(features)]
        self._total = "CAST(SUM(copies) AS BIGINT)" if relation.counts else "COUNT(*)"
        spread = self._sql.spread(
            square=[self._square(at, *span) for at, span in enumerate(spans)],
            v=[f"v{at}" for at in range(len(features))],
        )
        if relation.counts:
            values, spread = [*values, f"{relation.count} AS copies"], f"copies, {spread}"
        rows = f"(SELECT {', '.join(values)} FROM {relation.rows} WHERE {labelled}) AS t"
        self._rows = f"(SELECT * FROM (SELECT {spread} FROM {rows}) AS t WHERE v IS NOT NULL) AS t"

    def _square(self, at: int, low: float, high: float) -> str:
        """Never falls as the number rises, whatever the rounding."""
        # PostgreSQL stops at any overflow or underflow, so the arithmetic keeps clear of both.
        low, high = (min(max(end, -1e150), 1e150) for end in (low, high))
        if high - low < max(1e-150, abs(low) * 1e-12):
            return str(at * _STRIDE)
        start, end, origin, scale = map(
            self._sql.value, (low, high, low - (high - low), _SQUARES / (high - low))
        )
        clamped = f"LEAST(GREATEST(v{at}, {start}), {end})"
        return f"{at * _STRIDE} + CAST(FLOOR(({clamped} - {origin}) * {scale}) AS INT)"

    def grids(self) -> list[_Grid]:
        squares, rows, least, greatest = self._relation.connection.numbers(
            f"SELECT square, {self._total}, MIN(v), MAX(v) FROM {self._rows} GROUP BY square"
        )
        order = np.argsort(squares)
        bounds = np.searchsorted(squares[order], np.arange(1, self._columns) * _STRIDE)
        squares, rows, mixed = squares.astype(np.intp), rows.astype(np.intp), least < greatest
        return [
            _Grid(squares[at], rows[at], least[at], mixed[at]) for at in np.split(order, bounds)
        ]

    def _capped(self, caps: Iterable[tuple[int, int]]) -> str:
        """Each distinct number of these squares, with its repeats `n` up to the square's cap."""
        return (
            f"(SELECT square, v, LEAST({self._total}, cap) AS n FROM {self._rows} "
            f"JOIN {self._sql.table('caps', 'square, cap', caps)} USING (square) "
            "GROUP BY square, cap, v) AS t"
        )

    def tallies(self, caps: Iterable[tuple[int, int]]) -> dict[int, tuple[int, int]]:
        """For each (square, cap): its distinct numbers, and its rows once repeats are capped."""
        if not (caps := list(caps)):
            return {}
        query = f"SELECT square, COUNT(*), SUM(n) FROM {self._capped(caps)} GROUP BY square"
        rows = self._relation.connection.query(query)
        return {square: (distinct, int(kept)) for square, distinct, kept in rows}

    def at_ranks(self, wanted: Sequence[tuple[int, int, int]]) -> list[float]:
        """For each (square, cap, rank): the number at that rank within the square."""
        if not wanted:
            return []
        capped = self._capped({square: cap for square, cap, _ in wanted}.items())
        ranks = ((at, square, rank) for at, (square, _, rank) in enumerate(wanted))
        rows = self._relation.connection.query(
            "SELECT asked, v FROM (SELECT square, v, n, "
            f"SUM(n) OVER (PARTITION BY square ORDER BY v ROWS UNBOUNDED PRECEDING) AS upto "
            f"FROM {capped}) AS t JOIN {self._sql.table('ranks', 'asked, square, place', ranks)} "
            "USING (square) WHERE upto - n <= place AND place < upto"
        )
        if len(rows) != len(wanted):
            raise self._relation.changed()
        return [number for _, number in sorted(rows)]
