"""Where a run gets its rows: counts of all of them, and a bounded sample in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import Schema, TableCounter
from treegen.data.counting.counts import Floats
from treegen.data.counting.folds import deal_folds, hash_rows
from treegen.data.counting.memory import MemoryCounter
from treegen.data.dataset import Dataset, TableSchema
from treegen.data.table import Table
from treegen.errors import TreegenError, option
from treegen.model.options import Options

# A sample has about this many rows, shared equally among the classes that have enough. A table of
# no more is taken whole. Where the labels are easy to tell apart, a small sample does as well.
_SAMPLE_ROWS, _SMALL_SAMPLE_ROWS = 100_000, 40_000
# Splits are chosen from all the rows of a table of up to this many.
_UNSAMPLED_ROWS = 400_000
# No sample has more rows than these, or more cells while it has over the least rows.
_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS = 200_000, 2_500_000, 50_000_000
_ROWS_PER_CATEGORY = 300


def most_sampled(n_features: int) -> int:
    return min(max(_MOST_CELLS // max(n_features, 1), _LEAST_ROWS), _MOST_ROWS)


def rows_for_categories(schema: Schema) -> int:
    """A sample must show the rate of each category, which a few of its rows do not."""
    n_categories = max((len(feature.categories) for feature in schema.features), default=0)
    return min(_ROWS_PER_CATEGORY * n_categories, most_sampled(len(schema.features)))


def counts_every_row(options: Options) -> bool:
    return options.all_rows or not options.prune or options.algorithm == "id3"


def is_sampled(n_rows: int, n_features: int, options: Options) -> bool:
    return not counts_every_row(options) and n_rows > min(_UNSAMPLED_ROWS, most_sampled(n_features))


class Sample(NamedTuple):
    """Rows in an order that only their content decides."""

    # Its weights make up for the rows that were dropped from common classes.
    table: Table
    # Shape (rows,): each row's fold, and how many rows it stands for if the rarest class's is 1.
    folds: NDArray[np.uint8]
    copies: Floats
    # The share of the rarest class that was kept.
    share: float
    table_rows: int

    @property
    def is_whole(self) -> bool:
        return self.share == 1 and self.copies.max() == 1


@dataclass(frozen=True)
class Source:
    counter: TableCounter
    # The same rows without class weights. In an engine, `counter` must not be used after it.
    plain_counter: Callable[[], TableCounter]

    @staticmethod
    def of_dataset(dataset: Dataset, schema: TableSchema, options: Options) -> "Source":
        """A table that is no larger than a sample would be is read whole."""
        is_small = not is_sampled(schema.rows, len(schema.features), options)
        if dataset.in_engine and is_small and not counts_every_row(options):
            return Source.in_memory(MemoryCounter(dataset.table(schema), options))
        counter = dataset.counter(schema, options)
        if isinstance(counter, MemoryCounter):
            return Source.in_memory(counter)

        @cache
        def plain_counter() -> TableCounter:
            return dataset.counter(schema, Options()) if options.class_weight else counter

        return Source(counter, plain_counter)

    @staticmethod
    def in_memory(counter: MemoryCounter) -> "Source":
        return Source(counter, cache(counter.without_class_weights))

    def may_read(self, all_rows: bool) -> bool:
        """Whether `sample` may be called. With `all_rows`, no row leaves an engine."""
        return isinstance(self.counter, MemoryCounter) or not all_rows

    def sample(
        self, class_rows: Mapping[int, float], all_rows: bool, *, small: bool = False
    ) -> Sample:
        """`class_rows` counts the whole table."""
        if not self.may_read(all_rows):
            raise TreegenError(
                f"this model needs rows fetched from the engine; leave out {option('all_rows')}"
            )
        schema = self.counter.schema
        sizes = np.array([class_rows.get(label, 1) for label in range(len(schema.classes))])
        # Of each class, one row in so many is kept. Whole multiples keep all sums exact.
        steps = np.ones(len(sizes))
        if schema.rows > _SAMPLE_ROWS and not all_rows:
            n_wanted = max(
                _SMALL_SAMPLE_ROWS if small else _SAMPLE_ROWS, rows_for_categories(schema)
            )
            steps = np.maximum(np.rint(sizes * len(sizes) / n_wanted), 1)
        multiples = np.rint(steps / steps.min())
        table = self.counter.sample(1 / (multiples * steps.min()))
        folds = deal_folds(table)
        order = np.lexsort((hash_rows(table), folds, table.labels))
        table = table.take(order)
        copies = multiples.take(table.labels)
        if multiples.max() > 1:
            weights = copies if table.weights is None else copies * table.weights
            table = replace(table, weights=weights)
        return Sample(table, folds.take(order), copies, float(1 / steps.min()), schema.rows)
