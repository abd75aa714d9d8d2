"""The source of counts for rows in an engine. A call is one query, for a whole level."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from treegen.data.counting.counter import (
    FOLDS,
    Bins,
    Result,
    Schema,
    Sifted,
    Window,
    count_branches,
)
from treegen.data.counting.counts import (
    AnyCounts,
    Floats,
    Ints,
)
from treegen.data.sql.edges import find_all_bins
from treegen.data.sql.encoding import Encoding
from treegen.data.sql.first_met import MOST_BITS, Combinations, bits_met, encoded_tests, first_met
from treegen.data.sql.histograms import Histogram, Layout, counts_of_entries, totals_by_slot
from treegen.data.sql.routing import Router, SqlPart
from treegen.data.sql.sampling import sampler_of, sift
from treegen.data.sql.streaming import sift_in_batches
from treegen.data.sql.syntax import listed, pick
from treegen.data.table import Table
from treegen.model import Split
from treegen.model.expressions import Expression
from treegen.system.threads import batches

# The counts that one query may return, and that are scored at a time. Both bound memory.
_FETCHED = 1 << 23
_SCORED = 1 << 18
# Past this many leaves, numpy routes the rows of a vectorised engine faster than it does itself.
_MOST_CASE_LEAVES = 64


class SqlCounter:
    """See `RowCounter`, and `encoding` for the columns that the queries read."""

    def __init__(self, encoding: Encoding, stratum_weights: Floats | None = None) -> None:
        self._encoding, self._relation, self._sql = encoding, encoding.relation, encoding.sql
        self._factors, unit = encoding.weigh(stratum_weights)
        self._amounts = encoding.amounts(self._factors)
        schema = encoding.schema
        self.schema = Schema(
            len(encoding.stratum_rows),
            tuple(column.feature for column in schema.features),
            cache(partial(_find_bins, encoding)),
            cache(encoding.category_rows),
            schema.rows,
            unit,
            schema.held_out,
            encoding.span,
        )
        self._sampler = sampler_of(encoding)
        self._router = Router(self._sql, self.schema)
        self._n_strata = self.schema.n_strata
        # The encoded rows, once they are needed, and whether they have folds.
        self._table: str | None = None
        self._folds = False
        # The parts in a level at which the rows are next sorted.
        self._gather_at = 100
        self._combinations: Combinations | None = None

    @cached_property
    def _whole(self) -> tuple[Floats, Floats]:
        """The `total` of all rows. It takes a scan only if those of a stratum differ in amounts."""
        rows, schema = self._encoding.stratum_rows[None], self._encoding.schema
        if schema.weights or schema.is_mean:
            return self.total_first_met([])
        return rows, rows if self._factors is None else rows * np.floor(self._factors + 0.5)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.schema)

    def weighted(self, stratum_weights: Floats) -> "SqlCounter":
        # The new counter's encoded rows will replace these.
        self._table = None
        return SqlCounter(self._encoding, stratum_weights)

    def select(self, folds: Collection[int]) -> SqlPart:
        if len(folds) == FOLDS:
            return SqlPart(object(), tuple(folds), rows=self._encoding.stratum_rows)
        if not self._folds:
            self._table, self._folds = None, True
        return SqlPart(object(), tuple(folds))

    def fork(self, parts: Sequence[SqlPart]) -> list[SqlPart]:
        fork = object()
        return [
            replace(part, tree=(fork, part.tree), inspected=[], remainder=None) for part in parts
        ]

    def divide(self, parts: Sequence[SqlPart], splits: Sequence[Split]) -> list[list[SqlPart]]:
        return [self._divide(part, split) for part, split in zip(parts, splits, strict=True)]

    def _divide(self, part: SqlPart, split: Split) -> list[SqlPart]:
        shares = self._router.shares(part, split)
        children = [
            SqlPart(part.tree, part.folds, part, split, branch, part.depth + 1)
            for branch in range(count_branches(split))
        ]
        if shares is not None:
            for child, rows in zip(children, shares, strict=True):
                child.rows = rows
            if part.histogram and len(children) == 2:
                smaller, larger = np.argsort(shares.sum(axis=1))
                children[larger].remainder = part.histogram, children[smaller]
        part.histogram, part.inspected, part.divided = None, [], True
        return children

    def total(self, parts: Sequence[SqlPart]) -> tuple[Floats, Floats]:
        # The whole table is asked for before it is known whether the encoded rows need folds.
        if all(part.parent is None and len(part.folds) == FOLDS for part in parts):
            rows, mass = self._whole
            return rows.repeat(len(parts), axis=0), mass.repeat(len(parts), axis=0)
        entries = self._tally_slots(self._routed(parts))
        rows, mass = totals_by_slot(*entries, len(parts), self._n_strata)
        for part, own in zip(parts, rows, strict=True):
            self._check(part, own)
        return rows, mass

    def total_first_met(self, whens: Sequence[Expression]) -> tuple[Floats, Floats]:
        tests = encoded_tests(self._sql, self.schema, whens)
        if len(whens) > MOST_BITS:
            slots, strata, counts = self._tally_strata(first_met(tests))
        else:
            if not (self._combinations and self._combinations.covers(whens)):
                self._combinations = Combinations(whens, *self._tally_strata(bits_met(tests)))
            known = self._combinations
            slots, strata, counts = known.first_met(whens), known.strata, known.counts
        rows, mass = totals_by_slot(slots, strata, counts, len(whens) + 1, self._n_strata)
        if (rows.sum(axis=0) != self._encoding.stratum_rows).any():
            raise self._relation.changed()
        return rows, mass

    def _tally_strata(self, key: str) -> tuple[Ints, Ints, Floats]:
        """Of all rows, with SQL for their slot."""
        rows = self._encoding.unbinned(self._amounts)
        return self._tally_slots(
            f"(SELECT *, {key} AS slot FROM {rows} AS t WHERE y IS NOT NULL) AS t"
        )

    def _tally_slots(self, rows: str) -> tuple[Ints, Ints, Floats]:
        """Each pair of a slot and a stratum, and the counts of `_tally`."""
        (slots, strata), counts = self._tally(rows, "slot", "y")
        return slots.astype(np.intp), strata.astype(np.intp), counts

    def sample(self, shares: Floats) -> Table:
        return self._sampler.sample(shares)

    def sift(
        self, counted: Sequence[SqlPart], read: Sequence[SqlPart], features: Sequence[int]
    ) -> Sifted:
        if self._sql.vectorised and len(counted) > _MOST_CASE_LEAVES:
            return sift_in_batches(self._encoding, self._amounts, counted, read, features)
        slots = {part: str(slot) for slot, part in enumerate(counted)} | dict.fromkeys(read, "-1")
        return sift(self._encoding, self._amounts, self._router.case(slots), len(counted), features)

    def count(self, parts: Sequence[SqlPart], use: Callable[[AnyCounts], Result]) -> list[Result]:
        self._gather(parts)
        features = len(self.schema.features)
        sizes = (self.schema.rows if part.rows is None else part.rows.sum() for part in parts)
        most = (min(int(rows) * features, self._layout.n_keys) for rows in sizes)
        results = []
        for fetched in batches(enumerate(most), _FETCHED):
            found = dict(zip(fetched, self._histograms([parts[at] for at in fetched]), strict=True))
            costs = ((at, len(each.keys) * self._n_strata) for at, each in found.items())
            for batch in batches(costs, _SCORED):
                results.append(use(self._layout.counts(batch, [found[at] for at in batch])))
        return results

    def _histograms(self, parts: Sequence[SqlPart]) -> Iterator[Histogram]:
        """Of two children only the smaller is counted, and the larger is what remains."""
        for part in parts:
            if part.remainder and part.remainder[1].divided:
                part.remainder = None
        direct = list({(part.remainder[1] if part.remainder else part): None for part in parts})
        n_keys, cells = self._layout.n_keys, self._layout.cells
        spread = self._sql.spread(cell=cells)
        base = f"CAST(slot AS BIGINT) * {n_keys} + y AS base"
        rows = f"SELECT {self._carried}{base}, {spread} FROM {self._routed(direct)}"
        (keys,), counts = self._tally(f"({rows}) AS t", f"base + cell * {self._n_strata}")
        keys = keys.astype(np.intp)
        bounds = np.searchsorted(keys, np.arange(len(direct) + 1) * n_keys)
        found = {
            part: Histogram(keys[start:end] - slot * n_keys, counts[:, start:end])
            for slot, (part, (start, end)) in enumerate(zip(direct, pairwise(bounds), strict=True))
        }
        for part in parts:
            whole, sibling = part.remainder or (None, part)
            each = found[part] if whole is None else whole.without(found[sibling])
            if each is None:
                raise self._relation.changed()
            stratum_rows = self._layout.stratum_rows(each)
            self._check(part, stratum_rows)
            # A histogram is worth its memory once the part's values outnumber its cells.
            large = stratum_rows.sum() * len(cells) > 2 * len(each.keys)
            part.histogram, part.remainder = each if large else None, None
            yield each

    def inspect(
        self, windows: Sequence[Window], use: Callable[[AnyCounts], Result]
    ) -> list[Result]:
        if not windows:
            return []
        sql, parts = self._sql, list({window.part: None for window in windows})
        slots = {part: slot for slot, part in enumerate(parts)}
        asked = sql.table(
            "windows",
            "asked, slot, feature, low, high",
            ((at, slots[part], *rest) for at, (part, *rest) in enumerate(windows)),
        )
        read = {
            at: sql.double(f"b{at}") if self.schema.categorical[at] else f"v{at}"
            for at in sorted({window.feature for window in windows})
        }
        rows = (
            f"(SELECT {self._carried}y, asked, low, high, {pick('feature', read)} AS x "
            f"FROM {self._routed(parts)} JOIN {asked} USING (slot)) AS t"
        )
        clamped = (
            f"CASE WHEN x IS NULL THEN {sql.value(math.nan)} ELSE LEAST(GREATEST(x, low), high) END"
        )
        (groups, values, strata), counts = self._tally(rows, "asked", clamped, "y")
        bounds = np.searchsorted(groups, np.arange(len(windows) + 1))
        if not np.diff(bounds).all():
            raise self._relation.changed()
        strata = strata.astype(np.intp)
        for window, (start, end) in zip(windows, pairwise(bounds), strict=True):
            own, stratum_rows = strata[start:end], counts[0, start:end]
            self._check(window.part, np.bincount(own, stratum_rows, self._n_strata).astype(float))
            # Without its part, so that the two do not keep each other in memory.
            bare = window._replace(part=None)
            window.part.inspected.append((bare, values[start:end], own, stratum_rows))
        results = []
        for batch in batches(enumerate((np.diff(bounds) * self._n_strata).tolist()), _SCORED):
            run = slice(bounds[batch[0]], bounds[batch[-1] + 1])
            found = counts_of_entries(
                batch, groups[run], values[run], strata[run], counts[:, run], self._n_strata
            )
            results.append(use(found))
        return results

    @property
    def _carried(self) -> str:
        """What starts a SELECT list, so that `_tally` finds any count and amounts."""
        names = [*self._encoding.count_names, *self._amounts]
        return "".join(f"{name}, " for name in names)

    def _encoded(self) -> str:
        if self._table is None:
            query = self._encoding.query(self.schema.bins, self._amounts, self._folds)
            self._table = self._relation.connection.keep(query)
        return self._table

    def _gather(self, parts: Sequence[SqlPart]) -> None:
        """Sort the rows so that neighbours take the same path, which makes deep levels cheap."""
        if self._sql.vectorised and len(parts) >= self._gather_at:
            query = f"SELECT * FROM {self._encoded()} ORDER BY {listed(self._router.cases(parts))}"
            self._table, self._gather_at = self._relation.connection.keep(query), 32 * len(parts)

    def _routed(self, parts: Sequence[SqlPart]) -> str:
        """The encoded rows, once for each of the parts that they are in, with its `slot`."""
        slots = self._sql.spread(slot=self._router.cases(parts))
        rows = f"(SELECT *, {slots} FROM {self._encoded()} AS t) AS t"
        return f"(SELECT * FROM {rows} WHERE slot IS NOT NULL AND y IS NOT NULL) AS t"

    def _tally(self, rows: str, *keys: str) -> tuple[list[Any], Floats]:
        """The distinct keys, sorted, and the counts at each, as in `Histogram.counts`."""
        sums = listed(self._encoding.totals(self._amounts))
        named = listed(f"{key} AS key{at}" for at, key in enumerate(keys))
        places = listed(range(1, len(keys) + 1))
        columns = self._relation.connection.numbers(
            f"SELECT {named}, {sums} FROM {rows} GROUP BY {places}"
        )
        order = np.lexsort(columns[: len(keys)][::-1])
        columns = [column.take(order) for column in columns]
        return columns[: len(keys)], np.array(columns[len(keys) :], np.float64)

    def _check(self, part: SqlPart, rows: Floats) -> None:
        if part.rows is not None and (part.rows != rows).any():
            raise self._relation.changed()
        part.rows = rows


def _find_bins(encoding: Encoding) -> tuple[Bins | None, ...]:
    features = [column.feature for column in encoding.schema.features]
    numbers = [feature for feature in features if not feature.categorical]
    bins = iter(find_all_bins(encoding.relation, encoding.statistics, numbers, encoding.labelled))
    return tuple(None if feature.categorical else next(bins) for feature in features)
