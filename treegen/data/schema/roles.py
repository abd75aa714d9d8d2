"""A column read for its role: as a feature, a group, a time, or the weights or counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from treegen.data import notation
from treegen.data.cells import numbers_of, spell
from treegen.data.dataset import Dataset, Profile
from treegen.data.schema import columns, dates, misleading
from treegen.data.schema.columns import Text
from treegen.data.table import Column
from treegen.errors import TreegenError, option
from treegen.model import PADDING, Feature, Kind, Label, Model, plain_number
from treegen.model.limits import MAX_CLASSES
from treegen.model.options import Options

NEW = "new since the old model"


@dataclass(frozen=True)
class ColumnReader:
    """Each method gives a column with a value for each cell of the profile."""

    dataset: Dataset
    options: Options
    # The features whose types are kept.
    old: Mapping[str, Feature]
    old_classes: Sequence[Label]
    candidates: Sequence[str]
    # Those that retraining will leave out, as the old model lacks them.
    new: frozenset[str]
    # The rows that the table stands for, and those that it holds, which differ under counts.
    rows: int = 0
    stored_rows: int = 0
    # What the user is to be told, once it is settled how the table is read.
    notices: list[str] = field(default_factory=list)

    def why_unreadable(self, name: str) -> str | None:
        """The reason to leave out a column that shows without reading its cells."""
        if self._must_stay(name):
            return None
        if misleading.is_named_as_an_index(name):
            return "an index"
        return {"temporal": "dates", "nested": "nested values"}.get(self.dataset.storage(name))

    def feature(self, name: str, profile: Profile) -> Column | str:
        """The column, or the reason to leave it out."""
        try:
            return self._feature(name, profile)
        except TreegenError:
            if name in self.new:
                return NEW
            raise

    def _feature(self, name: str, profile: Profile) -> Column | str:
        table = self.dataset.sample
        kind: Kind | None
        if name in self.options.numeric:
            kind, categorical = "number", False
        elif name in self.old and name not in self.options.categorical:
            kind, categorical = self.old[name].kind, self.old[name].categorical
        else:
            kind = "number" if name in table.numeric else None
            categorical = name in self.options.categorical or name in table.nominal
        is_ordered = name in self.options.increasing + self.options.decreasing
        if is_ordered and kind == "number":
            categorical = False
        column = self.read(name, profile, kind, categorical)
        if not self._must_stay(name):
            is_first = name == table.names[0]
            if why := columns.why_misleading(
                column, profile, self.rows, self.stored_rows, is_first
            ):
                return why
        if isinstance(column, Column) and column.feature.kind == "number" and not categorical:
            by_threshold = is_ordered or self._has_given_type(name) or profile.unlisted is not None
            if by_threshold or not columns.splits_by_value(column, self.options.algorithm):
                return column
        return columns.by_value(column)

    def in_rules(self, name: str, profile: Profile, written: Feature) -> Column:
        """A column that only hand-written rules test. It is never left out."""
        # A rule that only asks whether a value is missing says nothing of its type.
        is_open = written.kind == "text" and not written.categories
        kind = None if is_open or self.dataset.storage(name) == "boolean" else written.kind
        column = self.read(name, profile, kind, categorical=is_open)
        if isinstance(column, Column) and column.feature.kind == "number":
            return column
        return columns.by_value(column)

    def as_text(self, name: str, profile: Profile) -> Column:
        """A column that is no feature. Any cell is text, so none is refused."""
        return columns.by_value(self.read(name, profile, "text", categorical=True))

    def numbers(self, name: str, profile: Profile) -> Column:
        column = self.read(name, profile, "number", categorical=False)
        assert isinstance(column, Column)
        return column

    def group(self, name: str) -> Feature:
        """How to tell a column's values apart. It reads no cell, and so refuses none."""
        if self.dataset.storage(name) == "number":
            return Feature(name, "number", False, missing=self.options.missing)
        return Feature(name, "text", True, missing=self.options.missing, trim=PADDING)

    def times(self, name: str, profile: Profile) -> Column:
        column = self._times(name, profile)
        times = columns.as_doubles(column)
        vary = bool(np.fmin.reduce(times) < np.fmax.reduce(times))
        if not vary and profile.unlisted:
            vary = profile.unlisted.count_values(self.group(name))[1] > 1
        if not vary:
            raise TreegenError(
                f"{self.dataset.sample.where}: no row is later than another in {name!r}; "
                f"choose another with {option('time')}"
            )
        return column

    def _times(self, name: str, profile: Profile) -> Column:
        table, cells = self.dataset.sample, profile.cells
        if self.dataset.storage(name) == "temporal":
            # An engine's profile only stands in for the column, whose times the engine reads.
            moments = cells.to_physical() if cells.dtype.is_temporal() else cells.rank("dense")
            return Column(Feature(name, "number", False), numbers_of(moments))
        column = self.read(name, profile, None, categorical=True)
        if isinstance(column, Column):
            return column
        if profile.unlisted and not dates.are_iso(column.cleaned):
            raise TreegenError(
                f"{table.where}: {name!r} is text with over {len(cells) - 1:,} values; "
                f"cast it to a timestamp in a {option('query')}"
            )
        feature = notation.with_missing_words(column.feature, column.cleaned)
        with table.placing(cells, profile.lines):
            seconds = dates.parse_dates(name, notation.clean(feature, column.coded.cells))
        values = column.coded.spread(seconds.to_numpy(), np.nan)
        if profile.unlisted:
            # There are too many cells to look up, so the engine reads the text itself.
            return Column(replace(feature, categorical=False), values)
        return columns.by_value(Column(Feature(name, "number", False), values))

    def _has_given_type(self, name: str) -> bool:
        return name in self.options.numeric or name in self.options.categorical or name in self.old

    def is_asked_for(self, name: str) -> bool:
        return self._has_given_type(name) or name in self.options.constrained

    def _must_stay(self, name: str) -> bool:
        return self.is_asked_for(name) or len(self.candidates) == 1

    def read(
        self, name: str, profile: Profile, kind: Kind | None, categorical: bool
    ) -> Column | Text:
        table, cells = self.dataset.sample, profile.cells
        holds_numbers = self.dataset.storage(name) == "number"
        if holds_numbers and name in self.old and (codes := self.old[name].codes):
            spelled = {repr(plain_number(number)): code for number, code in codes.items()}
            cells = spell(cells).replace(spelled)

        def settle(cell: str) -> str:
            return "." if holds_numbers else table.settle(name, cell)

        missing = self.options.missing + profile.missing
        untyped = Feature(name, "text", categorical, missing=missing, decimal=profile.decimal)
        with table.placing(cells, profile.lines):
            return columns.read_column(
                untyped, cells, profile.rows, settle, kind, self.notices.append
            )


def most_label_spellings(model: Model) -> int:
    """The distinct cells that a column of true labels may have, the empty one included."""
    return len(model.classes) + MAX_CLASSES + 1


def check_label_spellings(model: Model, target: str, found: int) -> None:
    if found > most_label_spellings(model):
        raise TreegenError(
            f"too many new labels in {target!r}: the limit is {MAX_CLASSES:,}; "
            f"is it the right {option('target')}?"
        )
