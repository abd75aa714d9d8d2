"""An opened table of any format: named columns of raw cells, a batch of rows at a time."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.cells import spell
from treegen.data.notation import BadCell, table_mark
from treegen.errors import TreegenError, option, unknown
from treegen.model.limits import MAX_COLUMNS, check_limit

# The delimiter that stands for any run of spaces or tabs.
SPACES = "space"

# Each row's line in the file, or else its place in the table, counted from 1.
Lines = range | NDArray[Any]


@dataclass(frozen=True, slots=True)
class Reading:
    # The names of the columns, for a table that has no header.
    columns: Sequence[str] = ()
    encoding: str | None = None
    # A workbook's sheet, by name; where None, the first that holds a table.
    sheet: str | None = None
    delimiter: str | None = None
    # The decimal mark of numbers, such as 1,234 and 1.234, that could be read either way.
    decimal: str | None = None
    # The line that holds the names, counted from 1.
    header_line: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.columns, str):
            raise TreegenError(f"columns must be a list of names, not {self.columns!r}")
        object.__setattr__(self, "columns", tuple(map(str, self.columns)))
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise TreegenError(
                f"{option('encoding', self.encoding)} is unknown; try utf-8, cp1252, gbk or utf-16"
            ) from None
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        mark = None if self.delimiter == SPACES else self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n'):
            raise TreegenError(
                f"{option('delimiter')} must be one ASCII character, 'tab' or 'space', not {mark!r}"
            )
        if self.decimal not in (None, ".", ","):
            raise TreegenError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}")
        if self.header_line is not None and self.header_line < 1:
            raise TreegenError(
                f"{option('header_line')} counts from 1, so it cannot be {self.header_line}"
            )


AS_FOUND = Reading()


@dataclass(frozen=True, eq=False)
class Batch:
    # The series are unnamed, as Polars reads a name such as `^a$` or `*` as a pattern.
    columns: Mapping[str, pl.Series]
    lines: Lines
    # The rows left out because they are empty.
    empty_rows: int = 0

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def line_array(self) -> NDArray[Any]:
        lines = self.lines
        return np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines

    def take(self, rows: NDArray[np.intp]) -> "Batch":
        columns = {name: column.gather(rows) for name, column in self.columns.items()}
        return Batch(columns, self.line_array[rows])


@dataclass(frozen=True, eq=False)
class RawTable:
    # What messages call the table.
    where: str
    # An index column may be named "".
    names: tuple[str, ...]
    # The named columns, from the first row again on every call.
    batches: Callable[[Sequence[str]], Iterator[Batch]]
    # What `Batch.lines` counts.
    unit: str = "row"
    in_memory: bool = False
    # Whether cells have types of their own. Where not, the text `1` may be the label 1.
    typed: bool = True
    delimiter: str = ""
    # The decimal mark that the user named.
    decimal: str | None = None
    # The columns that the file itself declares to be categories, and numbers.
    nominal: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    # Set for a Parquet file, which DuckDB can also read.
    parquet: Path | None = None
    # A workbook's other sheets, unless the user chose this one.
    other_sheets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_limit(f"columns in {self.where}", len(self.names), MAX_COLUMNS, "leave some out")
        check_distinct(self.names, self.where)

    def place(self, line: int) -> str:
        return f"{self.where}, {self.unit} {line}"

    @contextmanager
    def placing(self, column: pl.Series, lines: Lines | None) -> Iterator[None]:
        """Add to a `BadCell` the place where the column first holds it, padded or not."""
        try:
            yield
        except BadCell as error:
            if lines is None:
                raise TreegenError(f"{self.where}: {error}") from None
            text = spell(column).cast(pl.String)
            rows = text.eq(error.cell)
            if not rows.any():
                rows = text.str.contains(error.cell, literal=True)
            raise TreegenError(f"{self.place(lines[rows.arg_true()[0]])}: {error}") from None

    def settle(self, name: str, cell: str) -> str:
        """The decimal mark for a cell, such as 1,234, that its own column leaves in doubt."""
        if known := self.decimal or self._shown_mark:
            return known
        # Spreadsheets separate cells with semicolons where the comma is the decimal mark.
        if "." in cell and self.delimiter != ";":
            return "."
        raise BadCell(
            name,
            cell,
            "could have a decimal mark or a thousands separator; "
            f"pass {option('decimal', '.')} or {option('decimal', ',')} to name the decimal mark",
        )

    @cached_property
    def _shown_mark(self) -> str | None:
        return table_mark(next(filter(len, self.batches(self.names))).columns.values())

    def find(self, name: str, any_case: bool = False) -> str:
        """The column that stands for a model's `name`. In a file, case and padding may differ."""
        if name in self._exact:
            return name
        if self._are_positions and name[:1] == "x" and name[1:] in self._exact:
            # A scikit-learn tree keeps no names from a frame whose columns are 0, 1, 2.
            return name[1:]
        alike = [own for own in self.names if own.strip().casefold() == name.strip().casefold()]
        if (self.in_memory and not any_case) or len(alike) != 1:
            raise unknown("column", name, self.names, self.where)
        return alike[0]

    @cached_property
    def _are_positions(self) -> bool:
        return self.names == tuple(map(str, range(len(self.names))))

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.names)


def check_distinct(names: Sequence[str], where: str) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise TreegenError(f"{where}: {times} columns are named {name!r}; rename one")


def keys_in_order(keys: Iterable[Any], first: Iterable[Any]) -> list[Any]:
    """The keys of some records. The `first` one's last key stays last, as it is the target."""
    last = list(first)[-1:]
    return sorted(keys, key=lambda key: key in last)


def columns_of(frame: pl.DataFrame) -> dict[str, pl.Series]:
    return {column.name: column.alias("") for column in frame.get_columns()}
