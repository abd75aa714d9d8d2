"""The `Dataset` of a file or a frame, whose columns are read into memory."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import notation
from treegen.data.cells import (
    distinct_numbers,
    encode,
    holds_numbers,
    is_nested,
    map_columns,
    spell,
)
from treegen.data.counting.folds import hash_columns
from treegen.data.counting.memory import MemoryCounter
from treegen.data.counting.moments import Span
from treegen.data.dataset import Profile, SetAside, Storage, TableSchema, narrowed
from treegen.data.distribution import Distribution, IsLabel, Weighting
from treegen.data.files.loading import load_columns
from treegen.data.files.outcomes import count_distribution, count_outcomes
from treegen.data.files.residuals import sum_residuals
from treegen.data.matching import first_met
from treegen.data.raw import RawTable
from treegen.data.residuals import Residuals
from treegen.data.schema import columns
from treegen.data.schema.counts import check_total, check_weights
from treegen.data.table import Column, Table
from treegen.model import Feature, Model
from treegen.model.expressions import Expression
from treegen.model.options import Options


class FileDataset:
    in_engine = False

    def __init__(self, table: RawTable) -> None:
        self.sample, self.title = table, table.where
        self._profiles: dict[str, Profile] = {}
        self._groups: dict[Feature, NDArray[np.float64]] = {}
        self._labelled: NDArray[np.bool_] | None = None
        self._counts: NDArray[np.intp] | None = None
        self._n_rows = 0

    def load(self, names: Sequence[str], by_value: Collection[str], options: Options) -> int:
        batch, parsed = load_columns(self.sample, names, by_value, options.missing)
        self._profiles = {
            name: Profile(cells, lines=batch.lines) for name, cells in batch.columns.items()
        }
        for name, found in parsed.items():
            missing = tuple(sorted(found.missing))
            self._profiles[name] = replace(
                self._profiles[name], missing=missing, decimal=found.decimal
            )
        self._groups, self._counts, self._n_rows = {}, None, len(batch)
        return batch.empty_rows

    def storage(self, name: str) -> Storage:
        cells = self._profiles[name].cells
        if cells.dtype.is_temporal():
            return "temporal"
        if cells.dtype == pl.Boolean:
            return "boolean"
        if holds_numbers(cells):
            return "number"
        return "nested" if is_nested(cells) else "text"

    def profile_all_rows(self, name: str) -> Profile:
        return replace(self._profiles[name], rows=self._counts, labelled=self._counts)

    def first_wrong_count(self, counts: Column) -> tuple[float, int | None] | None:
        numbers, lines = counts.values, self._profiles[counts.feature.name].lines
        assert lines is not None
        is_count = np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))
        row = int(is_count.argmin())
        return None if is_count[row] else (numbers[row], lines[row])

    def repeat_rows(self, counts: Column) -> None:
        check_total(counts.values.sum(), counts.feature.name, self.sample.where)
        self._counts, self._groups = counts.values.astype(np.intp), {}

    def profile(self, names: Sequence[str], labels: Column) -> dict[str, Profile]:
        has_label = ~labels.is_missing
        if self._counts is not None:
            has_label &= self._counts > 0
        self._labelled = None if has_label.all() else has_label
        labelled = self._labelled if self._counts is None else self._counts * has_label
        return {name: replace(self.profile_all_rows(name), labelled=labelled) for name in names}

    def _labelled_counts(self) -> NDArray[np.intp] | None:
        if self._counts is None or self._labelled is None:
            return self._counts
        return self._counts[self._labelled]

    def count_values(self, features: Sequence[Feature]) -> list[tuple[int, int]]:
        def count(feature: Feature) -> tuple[int, int]:
            values = self._group_of_rows(feature)
            return self._count_present(values), len(distinct_numbers(values))

        return map_columns(count, features, self._n_rows)

    def count_present(self, features: Sequence[Feature]) -> list[int]:
        return [self._count_present(self._group_of_rows(feature)) for feature in features]

    def _count_present(self, values: NDArray[np.float64]) -> int:
        present, counts = ~np.isnan(values), self._labelled_counts()
        return int(np.count_nonzero(present) if counts is None else counts[present].sum())

    def count_distinct_rows(self, schema: TableSchema) -> tuple[int, int]:
        table = self.table(schema)
        keys = [column.values for column in table.columns]
        keys += [each for each in (table.groups, table.times) if each is not None]
        hashes = hash_columns(keys, schema.rows)
        n_distinct = pl.Series(hashes + table.labels.astype(np.uint64)).n_unique()
        return n_distinct, int(pl.Series(hashes).is_unique().sum())

    def _group_of_rows(self, feature: Feature) -> NDArray[np.float64]:
        """For each labelled row, the number itself or the position of its text in sorted order."""
        if feature not in self._groups:
            cells = self._profiles[feature.name].cells
            if feature.kind == "text":
                coded = encode(spell(cells))
                ranks = notation.clean(feature, coded.cells).rank("dense")
                values = coded.spread(ranks.cast(pl.Float64).to_numpy(), np.nan)
            else:
                values = columns.read_numbers(feature, cells)
            self._groups[feature] = values if self._labelled is None else values[self._labelled]
        return self._groups[feature]

    def table(self, schema: TableSchema) -> Table:
        """A profile lists every row, so the schema's columns hold them."""
        target, labels, weights = schema.labels.feature, schema.labels.values, self._weights(schema)
        span = None
        if schema.is_mean:
            weighed = labels if weights is None or not weights.any() else labels[weights > 0]
            span = Span.of(float(weighed.min()), float(weighed.max()))
        return Table(
            schema.features,
            target.name,
            target.categories,
            labels,
            weights,
            self._group_of_rows(schema.group) if schema.group else None,
            columns.as_doubles(schema.time) if schema.time else None,
            schema.held_out,
            self._labelled_counts(),
            span,
        )

    def _weights(self, schema: TableSchema) -> NDArray[np.float64] | None:
        if not schema.weights:
            return None
        weights, name = schema.weights.values, schema.weights.feature.name
        # The first row whose weight is wrong, or else the first row.
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        lines = schema.profiles[name].lines
        assert lines is not None
        line = lines[row if self._labelled is None else np.flatnonzero(self._labelled)[row]]
        check_weights(name, weights[row], weights.max(), self.sample, line)
        return weights

    def set_aside(self, schema: TableSchema, whens: Sequence[Expression]) -> SetAside:
        table = self.table(replace(schema, features=schema.features + schema.others))
        slots, shape = first_met(table, whens), (len(whens) + 1, table.n_strata)
        cells = slots * shape[1] + table.strata

        def totals(weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
            if table.counts is not None:
                counts = table.counts.astype(np.float64)
                weights = counts if weights is None else counts * weights
            return np.bincount(cells, weights, shape[0] * shape[1]).astype(float).reshape(shape)

        is_left = slots == len(whens)
        labelled = np.ones(self._n_rows, bool) if self._labelled is None else self._labelled.copy()
        labelled[labelled.copy()] = is_left
        self._labelled = labelled
        self._groups = {feature: rows[is_left] for feature, rows in self._groups.items()}
        rows_left = labelled if self._counts is None else self._counts * labelled
        rows = totals(None)
        left = narrowed(schema, dict.fromkeys(schema.profiles, rows_left), int(rows[-1].sum()))
        return SetAside(left, rows, None if table.weights is None else totals(table.weights))

    def counter(self, schema: TableSchema) -> MemoryCounter:
        table = self.table(schema)
        # The raw cells take more memory than their values, and are not needed again.
        self._profiles = {}
        self._groups = {key: rows for key, rows in self._groups.items() if key == schema.group}
        return MemoryCounter(table)

    def outcomes(
        self, model: Model, weighting: Weighting, target: str, is_label: IsLabel, by: str | None
    ) -> pl.DataFrame:
        return count_outcomes(model, self.sample, weighting, target, is_label, by)

    def residuals(
        self, model: Model, weighting: Weighting, target: str, by: str | None
    ) -> Residuals:
        return sum_residuals(model, self.sample, weighting, target, by)

    def distribution(self, model: Model, weighting: Weighting) -> Distribution:
        return count_distribution(model, self.sample, weighting)
