"""The column by which an evaluation is divided. Files and engines count rows by its raw cells,
and the few distinct ones are then read as training would read them.
"""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from treegen.data import notation
from treegen.data.cells import encode, is_text, spell
from treegen.data.raw import Batch, RawTable
from treegen.data.schema import columns, dates
from treegen.data.spellings import settle_spellings
from treegen.errors import TreegenError, option
from treegen.model import Feature, Model, Value
from treegen.model.options import Options

log = logging.getLogger("treegen")

# A cell as text. Without a column to group by, all rows have None.
GroupCell = str | None

MOST_GROUP_CELLS = 100_000
# A cell that starts so is counted without its time, or a table would have as many as it has rows.
# Every engine reads this pattern alike.
DATE_AND_TIME = "^ *[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4},?[ T][0-9]{1,2}:"


def check_group_cells(name: str, found: int) -> None:
    if found > MOST_GROUP_CELLS:
        raise TreegenError(
            f"{name!r} has over {MOST_GROUP_CELLS:,} values, which is the limit for "
            f"{option('by')}; put them in bands in a column of their own"
        )


class GroupCells:
    """Reads the cells of a file or a frame as they come, a batch at a time."""

    def __init__(self, name: str | None) -> None:
        self._name, self.columns = name, [] if name is None else [name]
        self._seen = pl.Series(dtype=pl.String)

    def read(self, batch: Batch) -> dict[str, pl.Series]:
        """The column `cell` of the batch's totals, if it has one."""
        if self._name is None:
            return {}
        coded = encode(batch.columns[self._name]).used()
        text = spell(coded.cells).cast(pl.String)
        has_time = text.str.contains(DATE_AND_TIME).fill_null(False)
        text = text.str.replace(dates.TIME_OF_DAY, "").zip_with(has_time, text)
        self._seen = pl.concat([self._seen, text.alias("")]).unique()
        check_group_cells(self._name, self._seen.count())
        return {"cell": coded.spread_text(text)}


class GroupValues(NamedTuple):
    # None where the cell is missing.
    of_cell: Mapping[GroupCell, Value | None]
    are_months: bool


def read_groups(
    model: Model, table: RawTable, name: str, rows: Mapping[GroupCell, int]
) -> GroupValues:
    """`rows` has the rows that hold each cell."""
    options = model.options or Options()
    cells, counts = pl.Series(list(rows), dtype=pl.String), np.array(list(rows.values()))
    holds_text = table.typed and is_text(next(table.batches([name])).columns[name])
    with table.placing(cells, None):
        column = columns.read_column(
            Feature(name, "text", categorical=True, missing=options.missing),
            cells,
            counts,
            partial(table.settle, name),
            "text" if holds_text else None,
            log.warning,
        )
        months = None
        if isinstance(column, columns.Text):
            as_dates = notation.with_missing_words(column.feature, column.cleaned)
            months = dates.months_of(name, notation.clean(as_dates, column.cleaned))
            column = column if months is None else replace(column, cleaned=months)
    in_model = model.tested.get(name)
    read = settle_spellings(columns.by_value(column), counts, options.ignore_case, in_model)
    # A missing value has the code -1, and so takes the last.
    values = [*read.feature.categories, None]
    of_cell = {cell: values[code] for cell, code in zip(rows, read.values, strict=True)}
    return GroupValues(of_cell, are_months=months is not None)
