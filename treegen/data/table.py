"""A table that is ready for training: cleaned, typed, and with a label on every row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.moments import Span
from treegen.model import Feature, Label
from treegen.model.held_out import HeldOutKind


class HeldOut(NamedTuple):
    """What the folds hold out, and the column that decides it.

    With "latest", only the last fold may be held out: it has the latest rows.
    """

    kind: HeldOutKind = "rows"
    column: str | None = None


RANDOM_ROWS = HeldOut()


@dataclass(frozen=True, eq=False)
class Column:
    feature: Feature
    # One for each row or, in a `TableSchema`, each cell of the profile.
    # Never written to, as it may be the caller's own memory.
    # Categorical: signed integer positions in `feature.categories`, -1 where missing.
    # Otherwise: float64, NaN where missing.
    values: NDArray[Any]

    @property
    def is_missing(self) -> NDArray[np.bool_]:
        return self.values < 0 if self.feature.categorical else np.isnan(self.values)


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    target: str
    # Sorted, and each is on some row unless the table is a sample. A mean has none.
    classes: tuple[Label, ...]
    # Shape (rows,): positions in `classes`, or for a mean the numbers themselves.
    labels: NDArray[Any]
    # Shape (rows,): finite and not negative. None where every row counts once.
    weights: NDArray[np.float64] | None = None
    # Shape (rows,): equal on the rows that are held out together, NaN on a row that has no group.
    groups: NDArray[np.float64] | None = None
    # Shape (rows,): greater on later rows, NaN where missing.
    times: NDArray[np.float64] | None = None
    held_out: HeldOut = RANDOM_ROWS
    # Shape (rows,): the rows that each stands for, 1 or more. Each of those has the row's weight.
    counts: NDArray[np.intp] | None = None
    # For a mean. A sample has that of the whole table.
    span: Span | None = None

    @property
    def strata(self) -> NDArray[np.integer[Any]]:
        """Each row's stratum. Strata are counted apart, and sampled and dealt in proportion."""
        return np.zeros(len(self.labels), np.uint8) if self.span else self.labels

    @property
    def n_strata(self) -> int:
        return 1 if self.span else len(self.classes)

    @property
    def label_ranks(self) -> NDArray[np.integer[Any]]:
        """Each row's position among the distinct labels, whether they are classes or numbers."""
        return np.unique(self.labels, return_inverse=True)[1] if self.span else self.labels

    @property
    def stratum_rows(self) -> NDArray[np.float64]:
        """The rows of each stratum that the table stands for."""
        return np.bincount(self.strata, self.counts, self.n_strata).astype(np.float64)

    @property
    def total_rows(self) -> int:
        return len(self.strata) if self.counts is None else int(self.counts.sum())

    def expanded(self) -> "Table":
        """With each row repeated as often as its count says."""
        if self.counts is None:
            return self
        return replace(self, counts=None).take(np.arange(len(self.counts)).repeat(self.counts))

    def take(self, rows: NDArray[np.intp]) -> "Table":
        return replace(
            self,
            columns=tuple(replace(each, values=each.values.take(rows)) for each in self.columns),
            labels=self.labels.take(rows),
            weights=None if self.weights is None else self.weights.take(rows),
            groups=None if self.groups is None else self.groups.take(rows),
            times=None if self.times is None else self.times.take(rows),
            counts=None if self.counts is None else self.counts.take(rows),
        )


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of all these tables, which have the same columns and no groups or times."""
    first = tables[0]
    columns = tuple(
        replace(column, values=np.concatenate([table.columns[at].values for table in tables]))
        for at, column in enumerate(first.columns)
    )
    weights = [table.weights for table in tables if table.weights is not None]
    counts = [table.counts for table in tables if table.counts is not None]
    return replace(
        first,
        columns=columns,
        labels=np.concatenate([table.labels for table in tables]),
        weights=np.concatenate(weights) if weights else None,
        counts=np.concatenate(counts) if counts else None,
    )
