"""Rows wherever they lie. Files, frames and engines answer the same questions about them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.counting.counter import RowCounter
from treegen.data.counting.counts import Floats
from treegen.data.distribution import Distribution, IsLabel, Weighting
from treegen.data.raw import Lines, RawTable
from treegen.data.residuals import Residuals
from treegen.data.table import RANDOM_ROWS, Column, HeldOut, Table
from treegen.model import Feature, Label, Model
from treegen.model.expressions import Expression
from treegen.model.options import Options

# How a table holds a column, whatever its cells turn out to mean.
Storage = Literal["text", "number", "boolean", "temporal", "nested"]


class Unlisted(Protocol):
    """Questions about a column that has too many cells to list. They take a scan."""

    def count_rows(self, feature: Feature | None = None) -> int:
        """All the rows, or those that have a value."""

    def span(self, feature: Feature) -> tuple[float, float]:
        """The least and the greatest number."""

    def count_values(self, feature: Feature) -> tuple[int, int]:
        """The rows that have a value, and the distinct values among them."""


@dataclass(frozen=True, eq=False)
class Profile:
    """A column's raw cells, and how many rows hold each. A cell may be listed more than once."""

    cells: pl.Series
    # Shape (cells,). None where each row is listed, as hashing in memory costs more than it saves.
    rows: NDArray[np.intp] | None = None
    # Shape (cells,): how many of those rows have a label. None where all do.
    labelled: NDArray[Any] | None = None
    # Each cell's line in its file. An engine's rows have none.
    lines: Lines | None = None
    # The words for a missing value that the reader has already turned into nulls.
    missing: tuple[str, ...] = ()
    # The decimal mark of the numbers that it has already parsed.
    decimal: str = "."
    # Set where `cells` holds only some of the column's cells.
    unlisted: Unlisted | None = None

    @property
    def n_rows(self) -> int:
        if self.unlisted:
            return self.unlisted.count_rows()
        return len(self.cells) if self.rows is None else int(self.rows.sum())

    def count_present(self, column: Column) -> int:
        """The rows that have a value. Here and in `span`, the column has one for each cell."""
        if self.unlisted:
            return self.unlisted.count_rows(column.feature)
        present = ~column.is_missing
        return int(np.count_nonzero(present) if self.rows is None else self.rows @ present)

    def span(self, column: Column) -> tuple[float, float]:
        """The least and the greatest number."""
        if self.unlisted:
            return self.unlisted.span(column.feature)
        return float(np.nanmin(column.values)), float(np.nanmax(column.values))

    @property
    def labelled_rows(self) -> NDArray[np.intp] | None:
        """As `rows`, but counting only labelled rows, and only for the cells that have some."""
        if self.rows is None or self.labelled is None:
            return self.rows
        return self.labelled[self.labelled > 0]


@dataclass(frozen=True, eq=False)
class TableSchema:
    """What training uses of a table. A column has a value for each labelled cell of its profile."""

    # Categorical for classes, and plain numbers for a mean.
    labels: Column
    features: tuple[Column, ...]
    weights: Column | None
    profiles: Mapping[str, Profile]
    # The rows that have a label.
    rows: int
    # The column whose equal values are held out together.
    group: Feature | None = None
    # Numbers, categories in the order of time, or text that an engine casts to a timestamp.
    time: Column | None = None
    # The columns that overrides test and that are no features.
    others: tuple[Column, ...] = ()
    # The column that says how many rows each row stands for. `rows` and the profiles sum it.
    counts: Feature | None = None
    # The columns that would mislead, each with the reason.
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_mean(self) -> bool:
        return not self.labels.feature.categorical

    @property
    def n_strata(self) -> int:
        return 1 if self.is_mean else len(self.labels.feature.categories)

    def is_listed(self, column: Column) -> bool:
        """Whether the column's profile has all its cells."""
        return self.profiles[column.feature.name].unlisted is None

    def category_rows(self, column: Column) -> NDArray[np.intp]:
        """The rows of each category, as far as the profile lists them."""
        rows = self.profiles[column.feature.name].labelled_rows
        counts = np.bincount(
            column.values.astype(np.intp) + 1, rows, len(column.feature.categories) + 1
        )
        return counts[1:].astype(np.intp)

    def rows_missing(self, column: Column) -> int:
        """The rows without a value, as far as the profile lists them."""
        rows = self.profiles[column.feature.name].labelled_rows
        missing = column.is_missing
        return int(np.count_nonzero(missing) if rows is None else rows[missing].sum())

    def with_class_names(self, names: Sequence[Label]) -> "TableSchema":
        """For a target whose cells are positions in `names`."""
        target = self.labels.feature
        named = replace(target, categories=tuple(names[int(at)] for at in target.categories))
        return replace(self, labels=replace(self.labels, feature=named))

    @property
    def held_out(self) -> HeldOut:
        if self.time:
            return HeldOut("latest", self.time.feature.name)
        return HeldOut("groups", self.group.name) if self.group else RANDOM_ROWS


class SetAside(NamedTuple):
    """The rows that overrides take, counted, and the table of those left for the tree."""

    # Of the rows that are left. It keeps every class and category, though some may have no rows.
    schema: TableSchema
    # Shape (conditions + 1, strata), by the first condition that a row meets; the last is none.
    rows: Floats
    # Their summed row weights; None in a table without any.
    weights: Floats | None


class Dataset(Protocol):
    # Whether each count is a query, and so takes a while.
    in_engine: bool

    @property
    def title(self) -> str:
        """What a report calls the rows."""

    @property
    def sample(self) -> RawTable:
        """Raw rows in bounded memory: an engine's first few thousand, or a file in batches."""

    def load(self, names: Sequence[str], by_value: Collection[str], options: Options) -> int:
        """Make these columns ready for the calls below, and return the empty rows skipped.

        The profile of a column in `by_value` must list every cell as it is written.
        """

    def storage(self, name: str) -> Storage: ...

    def profile_all_rows(self, name: str) -> Profile:
        """Of a column that is read before the labels are known: the counts, or the target."""

    def first_wrong_count(self, counts: Column) -> tuple[float, int | None] | None:
        """A number that is not whole and 0 or more, with NaN for a missing one, and its line."""

    def repeat_rows(self, counts: Column) -> None:
        """From now on, answer as if each row came as often as this column says."""

    def profile(self, names: Sequence[str], labels: Column) -> dict[str, Profile]:
        """`labels` has a value for each cell that `profile_all_rows` last gave."""

    def count_values(self, features: Sequence[Feature]) -> list[tuple[int, int]]:
        """For each, the labelled rows that have a value, and the distinct values among them."""

    def count_present(self, features: Sequence[Feature]) -> list[int]:
        """For each, the labelled rows that have a value."""

    def count_distinct_rows(self, schema: TableSchema) -> tuple[int, int]:
        """The distinct labelled rows, and the rows whose features no other has.

        The weights play no part, and a group or a time counts as a feature.
        """

    def table(self, schema: TableSchema) -> Table:
        """The labelled rows in memory, with their counts."""

    def set_aside(self, schema: TableSchema, whens: Sequence[Expression]) -> SetAside:
        """From now on, leave out the rows that meet any of the conditions, as if unlabelled."""

    def counter(self, schema: TableSchema) -> RowCounter:
        """The counts for each level of a tree, and samples."""

    def outcomes(
        self, model: Model, weighting: Weighting, target: str, is_label: IsLabel, by: str | None
    ) -> pl.DataFrame:
        """Totals by `cell`, `leaf` and `truth`. Only labelled rows need a count and a weight."""

    def residuals(
        self, model: Model, weighting: Weighting, target: str, by: str | None
    ) -> Residuals:
        """For a model of the mean. Only rows that have a target need a count and a weight."""

    def distribution(self, model: Model, weighting: Weighting) -> Distribution:
        """The rows in each leaf, and each tested column's missing and unseen ones."""


def narrowed(schema: TableSchema, left: Mapping[str, NDArray[Any]], rows: int) -> TableSchema:
    """To so many rows. `left` has, for some columns, those in each cell of the profile."""

    def narrow(column: Column) -> Column:
        if (name := column.feature.name) not in left:
            return column
        before, kept = schema.profiles[name].labelled, left[name] > 0
        return replace(column, values=column.values[kept if before is None else kept[before > 0]])

    profiles = {name: replace(schema.profiles[name], labelled=each) for name, each in left.items()}
    return replace(
        schema,
        labels=narrow(schema.labels),
        features=tuple(map(narrow, schema.features)),
        others=(),
        weights=schema.weights and narrow(schema.weights),
        time=schema.time and narrow(schema.time),
        profiles={**schema.profiles, **profiles},
        rows=rows,
    )
