"""Where a run gets its rows: counts of all of them, and stratified samples in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import RowCounter
from treegen.data.counting.counts import Floats
from treegen.data.counting.folds import deal_folds, hash_rows
from treegen.data.counting.memory import MemoryCounter
from treegen.data.dataset import Dataset, TableSchema
from treegen.data.table import Table
from treegen.errors import TreegenError, option
from treegen.model.options import Options
from treegen.training import tuning
from treegen.training.nodes import Sums, sum_all_rows


@dataclass(frozen=True)
class Sample:
    # Its weights make up for the rows that were dropped from the common strata.
    table: Table
    # Shape (rows,): each row's fold.
    folds: NDArray[np.uint8]
    # Shape (strata,): one row in so many was kept.
    steps: Floats

    @cached_property
    def counter(self) -> MemoryCounter:
        return MemoryCounter(self.table, self.folds)

    @property
    def n_rows(self) -> int:
        return len(self.folds)

    @property
    def is_whole(self) -> bool:
        return bool(self.steps.max() == 1)

    @property
    def share(self) -> float:
        """Of the rarest stratum's rows."""
        return float(1 / self.steps.min())

    @cached_property
    def copies(self) -> Floats:
        """Shape (rows,): how many rows each stands for, if one of the rarest stratum's is 1."""
        return np.asarray(self.steps / self.steps.min()).take(self.table.strata)

    def min_leaf(self, in_table: int) -> int:
        """Three standard errors above its share, so that a leaf has enough rows in the table."""
        expected = in_table * self.share
        return min(math.ceil(expected + 3 * math.sqrt(expected)), in_table)


@dataclass(frozen=True)
class Source:
    # Without class weights.
    counter: RowCounter
    whole: Sums
    options: Options

    @property
    def is_sampled(self) -> bool:
        """Whether a tree that is grown on the labels takes its splits from a sample."""
        schema = self.counter.schema
        return _is_sampled(schema.rows, len(schema.features), self.options)

    @property
    def may_fetch(self) -> bool:
        """Whether a sample can be had. With `all_rows`, no row leaves an engine."""
        return isinstance(self.counter, MemoryCounter) or not self.options.all_rows

    @property
    def rows_for_categories(self) -> int:
        features = self.counter.schema.features
        n_categories = max((len(feature.categories) for feature in features), default=0)
        return min(tuning.ROWS_PER_CATEGORY * n_categories, _most_sampled(len(features)))

    def sample_size(self, wanted: float) -> float:
        schema = self.counter.schema
        # Most of a table costs about as much as all of it.
        size = schema.rows if wanted > 0.6 * schema.rows else wanted
        return min(size, _most_sampled(len(schema.features)))

    def proportional(self, size: float, turns: Sequence[int] = ()) -> Sample:
        """About so many rows. `turns` gives the fold of each of so many equal parts."""
        schema = self.counter.schema
        size = self.sample_size(size)
        fewest = tuning.RARE_STRATA_SHARE * size / schema.n_strata
        shares = np.clip(fewest / self._stratum_rows, size / schema.rows, 1)
        return self._draw(1 / shares, turns)

    def balanced(self, size: int) -> Sample:
        """About so many rows, shared equally among the strata, in an order set by their content."""
        schema = self.counter.schema
        steps = np.ones(schema.n_strata)
        most_whole = tuning.BALANCED_ROWS
        if self.options.all_rows:
            # A sample repeats each row as often as its count says, which memory may not allow.
            size = most_whole = tuning.UNSAMPLED_ROWS if self.options.count else schema.rows
        if schema.rows > most_whole:
            per_stratum = max(size, self.rows_for_categories) / schema.n_strata
            steps = np.maximum(np.rint(self._stratum_rows / per_stratum), 1)
        # With whole multiples, a row stands for a whole number of others, and sums are exact.
        sample = self._draw(np.rint(steps / steps.min()) * steps.min())
        table = sample.table
        weights = np.ones(sample.n_rows) if table.weights is None else table.weights
        order = np.lexsort((weights, hash_rows(table), sample.folds, table.strata))
        return Sample(table.take(order), sample.folds.take(order), sample.steps)

    @property
    def _stratum_rows(self) -> Floats:
        n_strata = self.counter.schema.n_strata
        return np.array([self.whole.rows.get(stratum, 1) for stratum in range(n_strata)])

    def _draw(self, steps: Floats, turns: Sequence[int] = ()) -> Sample:
        if not self.may_fetch:
            raise TreegenError(
                f"this model needs rows fetched from the engine; leave out {option('all_rows')}"
            )
        table = self.counter.sample(1 / steps)
        if turns:
            folds = np.array(turns, np.uint8)[deal_folds(replace(table, times=None), len(turns))]
        else:
            folds = deal_folds(table)
        sample = Sample(table, folds, steps)
        if steps.min() == steps.max():
            return sample
        weights = sample.copies if table.weights is None else sample.copies * table.weights
        return replace(sample, table=replace(table, weights=weights))


def open_source(dataset: Dataset, schema: TableSchema, options: Options) -> Source:
    """An engine's table is fetched whole if it is no larger than a sample would be."""
    is_small = not _is_sampled(schema.rows, len(schema.features), options)
    counter: RowCounter
    if dataset.in_engine and is_small and not _uses_every_row(options):
        counter = MemoryCounter(dataset.table(schema))
    else:
        counter = dataset.counter(schema)
    return Source(counter, sum_all_rows(counter), options)


def _most_sampled(n_features: int) -> int:
    by_cells = tuning.MOST_SAMPLED_CELLS // max(n_features, 1)
    return min(max(by_cells, tuning.FIRST_ROWS), tuning.MOST_ROWS)


def _uses_every_row(options: Options) -> bool:
    return options.all_rows or not options.prune or options.algorithm == "id3"


def _is_sampled(n_rows: int, n_features: int, options: Options) -> bool:
    is_large = n_rows > min(tuning.UNSAMPLED_ROWS, _most_sampled(n_features))
    return is_large and not _uses_every_row(options)
