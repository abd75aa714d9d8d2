"""The query that turns raw rows into the numbers that are counted.

Its columns are the stratum `y`, the fold `f`, any amounts `m0`, `m1`... and, for the feature at
position `i`, the bin or category `bi` and a number's own value `vi`. A missing value is NULL in
both. Those are made from the weight `w`, the group `g`, the time `moment` and a mean's `target`,
where there are any. With a count column, a row stands for `n` rows, each with those amounts.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter

import numpy as np
import polars as pl

from treegen.data.counting.counter import FOLDS, Bins
from treegen.data.counting.counts import Floats
from treegen.data.counting.moments import Span
from treegen.data.counting.weights import mass_factors
from treegen.data.dataset import TableSchema
from treegen.data.schema.counts import check_weights
from treegen.data.sql.relation import Relation
from treegen.data.sql.statistics import Statistics
from treegen.data.sql.syntax import Sql, listed, pick
from treegen.data.table import Column
from treegen.model import Feature

# More cells than this are looked up by a join, not tried in turn.
_MOST_TRIED = 32
# Up to this share of the rows may be copies of others and still all share their fold.
_FEW_COPIES = 0.001
# A hash alone spreads this many groups evenly enough.
_MANY_GROUPS = 1000
# A scaled number below this changes no statistic, and is still far from underflow.
_NEGLIGIBLE = 2.0**-1000

# By the name of its column, SQL for each whole number that is summed beside the rows. Together
# they make a row's mass. There are none where every row has a mass of 1.
Amounts = Mapping[str, str]


class Encoding:
    def __init__(
        self, relation: Relation, statistics: Statistics, schema: TableSchema, labelled: str
    ) -> None:
        """`labelled` is SQL for whether a row has a label."""
        self.relation, self.sql, self.schema = relation, relation.sql, schema
        self.statistics, self.labelled = statistics, labelled
        self._joins: list[str] = []
        target = schema.labels.feature
        if schema.is_mean:
            self.raw_stratum = f"CASE WHEN {relation.value(target)} IS NOT NULL THEN 0 END"
            self.stratum_rows: Floats = np.array([schema.rows], float)
        else:
            self.raw_stratum = self._code(schema.labels, relation.label_cell(target.name))
            self.stratum_rows = schema.category_rows(schema.labels).astype(float)
        # The columns that come straight from the raw rows.
        self._read = {"y": self.raw_stratum}
        for at, column in enumerate(schema.features):
            if not column.feature.categorical:
                self._read[f"v{at}"] = relation.value(column.feature)
            else:
                self._read[f"b{at}"] = self._code(column, relation.cell(column.feature.name))
        self.feature_names = tuple(self._read)[1:]
        self.label_names = ["y"]
        if schema.is_mean:
            self._read["target"] = relation.value(target)
            self.label_names.append("target")
        if schema.time:
            self._read["moment"] = self._time(schema.time)
        # Some hashes skip a NULL, so rows with NULLs in different columns would collide.
        filled = listed(f"COALESCE({name}, -7919)" for name in self._read)
        self.content_hash = self.sql.hash.format(filled)
        # No hash takes the weight, so that rescaling it moves no row to another fold or sample.
        self.tie_break = (", w" if schema.weights else "") + (", n" if relation.counts else "")
        if schema.weights:
            self._read["w"] = relation.value(schema.weights.feature)
        # Equal on the rows that must stay together.
        self.unit_hash = self.content_hash
        if schema.group:
            self._read["g"] = self.group(schema.group)
            by_group = self.sql.hash.format("g")
            self.unit_hash = f"CASE WHEN g IS NULL THEN {self.content_hash} ELSE {by_group} END"
        if relation.counts:
            self._read["n"] = self.sql.double(relation.count)
        self.names = tuple(self._read)
        # SQL for the number of rows in a group, and the columns that it reads.
        self.total_rows = "SUM(n)" if relation.counts else "COUNT(*)"
        self.count_names = ["n"] if relation.counts else []

    @cached_property
    def span(self) -> Span | None:
        """For a mean. The weights must have been checked."""
        schema, where = self.schema, self.labelled
        if not schema.is_mean:
            return None
        if schema.weights:
            where = f"{where} AND {self._read['w']} > 0"
        return Span.of(*self.statistics.spans([schema.labels.feature], where)[0])

    def raw_unit_hash(self) -> str:
        """As `unit_hash`, but on the raw rows, so that those it leaves out need no cleaning."""
        relation, schema = self.relation, self.schema
        names = [each.feature.name for each in (*schema.features, schema.time) if each]
        cells = [
            relation.cell(name) if relation.is_text(name) else relation.columns[name]
            for name in names
        ]
        of_row = self.sql.hash.format(listed([*cells, relation.cell(schema.labels.feature.name)]))
        if not schema.group:
            return of_row
        group = self._read["g"]
        return f"CASE WHEN {group} IS NULL THEN {of_row} ELSE {self.sql.hash.format(group)} END"

    def group(self, feature: Feature) -> str:
        value, sql = self.relation.value(feature), self.sql
        if feature.kind != "text":
            return value
        # Only a hash of an entity's name leaves the engine.
        return f"CASE WHEN {value} IS NOT NULL THEN {sql.double(sql.hash.format(value))} END"

    def _time(self, column: Column) -> str:
        relation, sql, name = self.relation, self.sql, column.feature.name
        if relation.storage(name) == "temporal":
            return sql.double(sql.epoch.format(relation.columns[name]))
        if column.feature.categorical:
            return sql.double(self._code(column, relation.cell(name)))
        value = relation.value(column.feature)
        if column.feature.kind == "text":
            return sql.double(sql.epoch.format(f"CAST({value} AS TIMESTAMP)"))
        return value

    def _code(self, column: Column, cell: str) -> str:
        """SQL for the position of a raw cell's category."""
        profile, sql = self.schema.profiles[column.feature.name], self.sql
        assert profile.labelled is not None
        pairs = zip(profile.cells.filter(profile.labelled > 0), column.values.tolist(), strict=True)
        codes = {raw: code for raw, code in sorted(pairs, key=itemgetter(1)) if code >= 0}
        if len(codes) > _MOST_TRIED:
            name = f"codes{len(self._joins)}"
            table = sql.table(name, "cell, code", codes.items())
            self._joins.append(f" LEFT JOIN {table} ON {cell} = {name}.cell")
            return f"{name}.code"
        if not codes:
            return "CAST(NULL AS INT)"
        if sql.position:
            position = sql.position.format(sql.values(codes), cell)
            if list(codes.values()) == list(range(len(codes))):
                return f"({position} - 1)"
            return sql.item.format(listed(codes.values()), f"{position} - 1")
        if sql.lookup and profile.cells.dtype == pl.String:
            return sql.lookup.format(listed(map(sql.values, codes.items())), cell)
        return pick(cell, {sql.value(raw): code for raw, code in codes.items()})

    @property
    def rows(self) -> str:
        return self.rows_where("TRUE")

    def rows_where(self, where: str, **more: str) -> str:
        """`where` tests the raw rows, as DuckDB would clean every row before a later test.

        `more` has SQL on them for further columns.
        """
        columns = listed(_named(self._read | more))
        rows = self.relation.rows + "".join(self._joins)
        return f"(SELECT {columns} FROM {rows} WHERE {self.labelled} AND {where}) AS t"

    def weigh(self, stratum_weights: Floats | None) -> tuple[Floats | None, float | None]:
        """Each stratum's factor, and the weight that a mass of 1 stands for."""
        if stratum_weights is None:
            if not (self.schema.weights or self.schema.is_mean):
                return None, None
            stratum_weights = np.ones(len(self.stratum_rows))
        lightest, heaviest = self.check_weights()
        if not lightest:
            query = f"SELECT MIN(w) FROM {self.rows} WHERE w > 0"
            [(lightest,)] = self.relation.connection.query(query)
        return mass_factors(stratum_weights, self.stratum_rows, float(lightest), heaviest)

    def amounts(self, factors: Floats | None) -> Amounts:
        """The mass of weights.py, or for a mean the statistics of moments.py."""
        if factors is None:
            return {}
        factor = pick("y", dict(enumerate(map(self.sql.value, factors.tolist()))))
        mass = self._rounded(f"w * {factor}" if self.schema.weights else factor)
        if self.span is None:
            return {"m0": mass}
        scaled = self._scaled(self.span)
        first = self._rounded(f"{mass} * {scaled}")
        second = self._rounded(f"{first} * {scaled}")
        return {"m0": f"{mass} - {first}", "m1": f"{first} - {second}", "m2": second}

    def _rounded(self, number: str) -> str:
        return self.sql.double(f"FLOOR({number} + {self.sql.value(0.5)})")

    def _scaled(self, span: Span) -> str:
        """As `Span.scaled`."""
        value = self.sql.value
        clipped = f"LEAST(GREATEST(target, {value(span.low)}), {value(span.high)})"
        product = f"{clipped} * {value(span.factor)}"
        if span.factor < 1:
            # PostgreSQL stops at an underflow.
            is_negligible = f"ABS({clipped}) < {value(_NEGLIGIBLE / span.factor)}"
            product = f"CASE WHEN {is_negligible} THEN {value(0.0)} ELSE {product} END"
        return f"({product} - {value(span.low * span.factor)})"

    def totals(self, names: Iterable[str]) -> list[str]:
        """SQL for the rows in a group, and then for the sum of each of these columns."""
        times = " * n" if self.relation.counts else ""
        return [self.total_rows, *(f"SUM({name}{times})" for name in names)]

    def check_weights(self) -> tuple[float, float]:
        """The least and the greatest weight, if all are valid."""
        if not self.schema.weights:
            return 1.0, 1.0
        feature = self.schema.weights.feature
        self.statistics.expect(feature, self.labelled, span=True, distinct=False)
        [(least, most)] = self.statistics.spans([feature], self.labelled)
        suspect = least if least < 0 else most
        if self.statistics.count_present([feature], self.labelled) != [self.schema.rows]:
            suspect = math.nan
        check_weights(feature.name, suspect, most, self.relation.sample)
        return float(least), float(most)

    def category_rows(self) -> tuple[Floats | None, ...]:
        """As `Schema.category_rows`. The profiles have them, so this takes no scan."""
        schema = self.schema
        return tuple(
            schema.category_rows(each).astype(np.float64) if each.feature.categorical else None
            for each in schema.features
        )

    def unbinned(self, amounts: Amounts) -> str:
        """The rows as `query` gives them, with any `target` but no numbers' bins and no fold."""
        columns = [*self.label_names, *self.feature_names, *self.count_names, *_named(amounts)]
        return self.sql.fence.format(f"SELECT {listed(columns)} FROM {self.rows}")

    def query(self, all_bins: Sequence[Bins | None], amounts: Amounts, folds: bool) -> str:
        edges = {at: each.edges for at, each in enumerate(all_bins) if each is not None}
        rows, bins = _binned(self.sql, self.rows, edges)
        if folds and self.schema.group and self.schema.time:
            last = f"MAX(moment) OVER (PARTITION BY {self.unit_hash}) AS last_moment"
            rows = f"(SELECT *, {last} FROM {rows}) AS t"
        # These take no alias: each would double Spark's constraints on a window's `unit_hash`.
        columns = ["y", *self.feature_names]
        columns += [f"CAST({bin_} AS SMALLINT) AS b{at}" for at, bin_ in bins.items()]
        columns += _named(amounts)
        if folds:
            columns.append(f"CAST({self._fold()} AS SMALLINT) AS f")
        query = f"SELECT {listed(columns + self.count_names)} FROM {rows}"
        if not (folds and self.relation.counts) or self.schema.group:
            return query
        kept = ["y", *self.feature_names, *(f"b{at}" for at in bins), *amounts]
        return self._share_counts(query, kept)

    def _share_counts(self, query: str, kept: Sequence[str]) -> str:
        """Each row once for each fold, with an even share of its count, dealt from fold `f` on."""
        n_folds = FOLDS - 1 if self.schema.time else FOLDS
        turns = f"(SELECT *, {self.sql.spread(turn=range(n_folds))} FROM ({query}) AS t) AS t"
        # The latest rows keep their fold, which is past those that are dealt.
        fold = f"CASE WHEN f < {n_folds} THEN (f + turn) % {n_folds} ELSE f END"
        share = self.sql.double(f"FLOOR((n + {n_folds - 1} - turn) / {n_folds})")
        shared = f"CAST({fold} AS SMALLINT) AS f, {share} AS n"
        return f"SELECT {listed(kept)}, {shared} FROM {turns} WHERE turn < n"

    def _fold(self) -> str:
        """As `folds.deal_folds`, but by the engine's own hash."""
        if not self.schema.time:
            return self._deal(FOLDS)
        order = "moment NULLS FIRST"
        if self.schema.group:
            order = f"last_moment NULLS FIRST, {self.unit_hash}"
        before = f"PERCENT_RANK() OVER (ORDER BY {order})"
        through = f"CUME_DIST() OVER (ORDER BY {order})"
        if self.relation.counts:
            # By default a window's frame ends with the row's peers.
            through = f"SUM(n) OVER (ORDER BY {order}) / {self.schema.rows}"
            peers = f"SUM(n) OVER (PARTITION BY {order.replace(' NULLS FIRST', '')})"
            before = f"({through} - {peers} / {self.schema.rows})"
        is_latest = f"{through} = 1 OR ({before} + {through}) / 2 > {1 - 1 / FOLDS}"
        return f"CASE WHEN {is_latest} THEN {FOLDS - 1} ELSE {self._deal(FOLDS - 1)} END"

    def _deal(self, n_folds: int) -> str:
        """By content, not place. Copies of a row, or few groups, are dealt in turn."""
        unit = self.unit_hash
        fold = f"ABS({unit} % {n_folds})"
        # Dealing takes a sort of the whole table, so it is done only where it matters.
        [(units,)] = self.relation.connection.query(
            f"SELECT COUNT(DISTINCT {unit}) FROM {self.rows}"
        )
        if self.schema.group:
            in_turn = f"DENSE_RANK() OVER (ORDER BY {unit}) % {n_folds}"
            return fold if units >= _MANY_GROUPS else in_turn
        if units >= (1 - _FEW_COPIES) * self.schema.rows:
            return fold
        turn = f"ROW_NUMBER() OVER (PARTITION BY {unit} ORDER BY y{self.tie_break})"
        return f"({fold} + {turn}) % {n_folds}"


def _named(columns: Mapping[str, str]) -> list[str]:
    return [f"{value} AS {name}" for name, value in columns.items()]


def _binned(sql: Sql, rows: str, edges: Mapping[int, Floats]) -> tuple[str, dict[int, str]]:
    """The rows with columns added, and SQL on them for the count of edges below each number."""
    bins = {at: f"CASE WHEN v{at} IS NOT NULL THEN 0 END" for at in edges}
    if sql.reached:
        for at, each in edges.items():
            if above := np.nextafter(each[each < np.inf], np.inf).tolist():
                bins[at] = sql.reached.format(f"v{at}", sql.values(above))
        return rows, bins
    # A binary search with a subquery for each step, which runs far faster than a nested CASE.
    for bit in reversed(range(max((len(each).bit_length() for each in edges.values()), default=0))):
        steps = []
        for at, each in edges.items():
            if len(each) >> bit:
                middles = [*each[(1 << bit) - 1 :: 2 << bit].tolist(), math.inf]
                above = f"CAST(v{at} > {sql.item.format(sql.values(middles), bins[at])} AS INT)"
                steps.append(f"2 * {bins[at]} + {above} AS b{at}_{bit}")
                bins[at] = f"b{at}_{bit}"
        rows = f"(SELECT *, {listed(steps)} FROM {rows}) AS t"
    return rows, bins
