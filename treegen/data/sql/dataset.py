"""The `Dataset` of rows in an engine. Only counts and a bounded sample leave it."""

import logging
import math
import os
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from treegen.data import notation
from treegen.data.cells import numbers_of
from treegen.data.dataset import Profile, SetAside, Storage, TableSchema, narrowed
from treegen.data.distribution import Distribution, IsLabel, Weighting
from treegen.data.raw import RawTable
from treegen.data.residuals import Residuals
from treegen.data.schema import keys, kinds, misleading
from treegen.data.schema.counts import check_total
from treegen.data.sql.counting import SqlCounter
from treegen.data.sql.encoding import Encoding
from treegen.data.sql.first_met import first_met, raw_tests
from treegen.data.sql.outcomes import count_distribution, count_outcomes, is_bad_weighting
from treegen.data.sql.profiles import PLAIN_NUMBER, UnlistedCells, count_cells
from treegen.data.sql.relation import Relation
from treegen.data.sql.residuals import sum_residuals
from treegen.data.sql.sampling import fetch_all
from treegen.data.sql.set_aside import rows_left, total_by_slot
from treegen.data.sql.statistics import Statistics
from treegen.data.sql.syntax import listed
from treegen.data.table import Column, Table
from treegen.errors import hide_passwords
from treegen.model import PADDING, Feature, Model
from treegen.model.expressions import Expression
from treegen.model.options import Options

log = logging.getLogger("treegen")


class SqlDataset:
    in_engine = True

    def __init__(self, relation: Relation) -> None:
        log.info(f"Counting the rows of {relation.where} inside {relation.sql.dialect.title}")
        self._relation = relation
        self._statistics = Statistics(relation)
        self._options = Options()
        self._loaded: Sequence[str] = ()
        self._sampled: set[str] = set()
        self._labels: Profile | None = None
        # SQL for whether a row has a label.
        self._labelled = "TRUE"

    @property
    def title(self) -> str:
        database = os.path.basename(self._relation.connection.address.database)
        return hide_passwords(self._relation.where + (f" in {database}" if database else ""))

    @property
    def sample(self) -> RawTable:
        return self._relation.sample

    def load(self, names: Sequence[str], by_value: Collection[str], options: Options) -> int:
        self._loaded, self._options = names, options
        self._use_counts(None)
        # Where the sample shows that numbers are split by threshold, it stands in for them.
        for name, cells in next(self.sample.batches(names)).columns.items():
            if self.storage(name) == "number" and name not in by_value:
                feature = Feature(name, "number", False, missing=options.missing)
                numbers = notation.mark_missing(feature, numbers_of(cells))
                distinct = np.unique(numbers[~np.isnan(numbers)])
                if len(distinct) and not kinds.splits_by_value(distinct, options.algorithm):
                    self._sampled.add(name)
            elif self.storage(name) == "temporal" and name == options.time:
                self._sampled.add(name)
        return 0

    def storage(self, name: str) -> Storage:
        return self._relation.storage(name)

    def profile_all_rows(self, name: str) -> Profile:
        if name in self._sampled:
            number = Feature(name, "number", False, missing=self._options.missing)
            self._statistics.expect(number, "TRUE", span=True, distinct=False)
            cells = next(self.sample.batches([name])).columns[name]
            self._labels = Profile(cells, unlisted=self._unlisted)
            return self._labels
        cell = self._relation.label_cell(name)
        self._labels = count_cells(self._relation, {name: cell}, "TRUE", self._unlisted)[name]
        return self._labels

    def first_wrong_count(self, counts: Column) -> tuple[float, int | None] | None:
        relation = self._relation
        rows = f"(SELECT {relation.value(counts.feature)} AS n FROM {relation.rows}) AS t"
        is_wrong = is_bad_weighting(relation, "count", "n")
        found = relation.connection.query(f"SELECT n FROM {rows} WHERE {is_wrong} LIMIT 1")
        return next(((math.nan if number is None else number, None) for (number,) in found), None)

    def repeat_rows(self, counts: Column) -> None:
        relation, feature = self._relation, counts.feature
        query = f"SELECT SUM({relation.value(feature)}) FROM {relation.rows}"
        check_total(relation.connection.query(query)[0][0], feature.name, relation.where)
        self._use_counts(feature)

    def _use_counts(self, counts: Feature | None) -> None:
        if counts != self._relation.counts:
            self._relation = replace(self._relation, counts=counts)
            self._statistics = Statistics(self._relation)

    def profile(self, names: Sequence[str], labels: Column) -> dict[str, Profile]:
        relation = self._relation
        self._labelled = self._has_label(labels)
        if relation.counts:
            self._labelled += f" AND {relation.count} > 0"
        counted = {name: relation.cell(name) for name in names if name not in self._sampled}
        profiles = count_cells(relation, counted, self._labelled, self._unlisted)
        sampled = [name for name in names if name in self._sampled]
        for name, cells in next(self.sample.batches(sampled)).columns.items():
            profiles[name] = Profile(cells, unlisted=self._unlisted)
        for name in self._loaded:
            if name != labels.feature.name:
                self._expect_questions(name, profiles.get(name))
        return profiles

    def _has_label(self, labels: Column) -> str:
        relation, profile = self._relation, self._labels
        assert profile is not None
        if not labels.feature.categorical:
            is_full = profile.count_present(labels) == profile.n_rows
            return "TRUE" if is_full else f"{relation.value(labels.feature)} IS NOT NULL"
        label = relation.label_cell(labels.feature.name)
        if missing := profile.cells.filter(labels.is_missing).drop_nulls().to_list():
            return f"{label} NOT IN ({relation.sql.values(missing)})"
        return f"{label} IS NOT NULL" if labels.is_missing.any() else "TRUE"

    @property
    def _unlisted(self) -> UnlistedCells:
        return UnlistedCells(self._statistics)

    def _expect_questions(self, name: str, profile: Profile | None) -> None:
        """What inference may go on to ask of a column, so that one scan answers for them all.

        A question that was not expected is answered too, at the cost of another scan.
        """
        options, storage = self._options, self.storage(name)
        number = Feature(name, "number", False, missing=options.missing)
        text = Feature(name, "text", True, missing=options.missing, trim=PADDING)
        feature = number if storage == "number" else text
        if profile is None:
            # It is no feature, so it may be a key, or has been left out.
            if keys.is_named_as_a_key(name) or name == options.group:
                self._statistics.expect(feature, self._labelled, span=False, distinct=True)
            return
        cells = profile.cells.drop_nulls()
        if storage == "text" and profile.unlisted and cells.str.contains(PLAIN_NUMBER).all():
            feature, cells = number, cells.cast(pl.Float64)
        distinct = name in (options.group, options.time) or keys.is_named_as_a_key(name)
        span = distinct or name == options.weight or misleading.is_named_as_a_date(name)
        if cells.dtype.is_numeric():
            # The range of whole numbers tells whether they may number the rows.
            numbers = numbers_of(cells)
            span = span or kinds.are_whole(numbers[~np.isnan(numbers)])
        elif profile.unlisted:
            distinct = True
        if profile.unlisted or distinct:
            for where in ("TRUE", self._labelled):
                self._statistics.expect(feature, where, span=span, distinct=distinct)

    def count_values(self, features: Sequence[Feature]) -> list[tuple[int, int]]:
        return self._statistics.count_values(features, self._labelled)

    def count_present(self, features: Sequence[Feature]) -> list[int]:
        return self._statistics.count_present(features, self._labelled)

    def count_distinct_rows(self, schema: TableSchema) -> tuple[int, int]:
        encoding = self._encoding(schema)
        keys = listed(name for name in encoding.names if name not in ("y", "w"))
        alike = f"SELECT COUNT(*) AS copies, COUNT(DISTINCT y) AS labels FROM {encoding.rows}"
        [(distinct, alone)] = self._relation.connection.query(
            "SELECT SUM(labels), COUNT(CASE WHEN copies = 1 THEN 1 END) "
            f"FROM ({alike} GROUP BY {keys}) AS t"
        )
        return int(distinct), alone

    def _encoding(self, schema: TableSchema) -> Encoding:
        return Encoding(self._relation, self._statistics, schema, self._labelled)

    def _check_scorable(self, columns: Sequence[Column]) -> None:
        for column in columns:
            self._relation.check_scorable(column.feature)

    def table(self, schema: TableSchema) -> Table:
        self._check_scorable(schema.features)
        encoding = self._encoding(schema)
        encoding.check_weights()
        return fetch_all(encoding)

    def set_aside(self, schema: TableSchema, whens: Sequence[Expression]) -> SetAside:
        relation, target = self._relation, schema.labels.feature.name
        self._check_scorable(schema.others)
        encoding = self._encoding(schema)
        encoding.check_weights()
        slot = first_met(raw_tests(relation, schema, whens))
        rows, weights = total_by_slot(encoding, slot, len(whens) + 1)
        self._labelled = f"({self._labelled}) AND {slot} = {len(whens)}"
        features = (column.feature for column in schema.features)
        cells = {each.name: relation.cell(each.name) for each in features if each.categorical}
        recounted: dict[str, Profile] = {}
        classes = {} if schema.is_mean else {target: relation.label_cell(target)}
        for scan in (classes, cells):
            recounted |= count_cells(relation, scan, self._labelled, self._unlisted)
        left = narrowed(schema, rows_left(schema, recounted), int(rows[-1].sum()))
        return SetAside(left, rows, weights if schema.weights else None)

    def counter(self, schema: TableSchema) -> SqlCounter:
        self._check_scorable(schema.features)
        return SqlCounter(self._encoding(schema))

    def outcomes(
        self, model: Model, weighting: Weighting, target: str, is_label: IsLabel, by: str | None
    ) -> pl.DataFrame:
        return count_outcomes(model, self._relation, weighting, target, is_label, by)

    def residuals(
        self, model: Model, weighting: Weighting, target: str, by: str | None
    ) -> Residuals:
        return sum_residuals(model, self._relation, weighting, target, by)

    def distribution(self, model: Model, weighting: Weighting) -> Distribution:
        return count_distribution(model, self._relation, weighting)
