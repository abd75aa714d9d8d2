"""A column of raw cells, and its distinct cells, so that each is looked at once."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.model import plain_number
from treegen.system.threads import in_parallel

# The cell of a dict that lacks the key.
ABSENT = object()

_ROWS_WORTH_THREADS = 10_000
_SAMPLE = 4000
_Column = TypeVar("_Column")
_Result = TypeVar("_Result")

_TRAILING_ZEROS = r"(?:(\.\d*[1-9])0*|\.0+)([+-].*)?$"
_PLAIN_BYTES = frozenset(range(32, 127)) - frozenset(b"\\'\"")

_NATIVE: list[tuple[set[type], type[pl.DataType]]] = [
    (set(), pl.Null),
    ({str}, pl.String),
    ({bool}, pl.Boolean),
    ({int}, pl.Int64),
    ({int, float, np.float64}, pl.Float64),
]


@dataclass(frozen=True, eq=False)
class Coded:
    # No nulls. A mostly distinct column keeps its repeats, as hashing costs more than it saves.
    cells: pl.Series
    # Shape (rows,): positions in `cells`, -1 where null.
    codes: NDArray[np.signedinteger[Any]]
    # Shape (rows,): where each "row" is a cell of a profile, the table's rows that it stands for.
    repeats: NDArray[np.intp] | None = None

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """The table's rows that hold each cell."""
        counts = np.zeros(len(self.cells) + 1, np.intp)
        # The nulls, at -1, land in the extra place.
        np.add.at(counts, self.codes, 1 if self.repeats is None else self.repeats)
        return counts[:-1]

    def count_rows(self, chosen: pl.Series | None = None) -> int:
        """The table's rows that hold any cell, or any of the `chosen` ones."""
        if chosen is not None:
            return int(self.counts[chosen.to_numpy()].sum())
        present = self.codes >= 0
        return int(np.count_nonzero(present) if self.repeats is None else self.repeats @ present)

    def spread(self, values: NDArray[Any], null: object) -> NDArray[Any]:
        """One value per row, from one per cell."""
        return np.append(values, np.array(null, values.dtype)).take(self.codes)

    def spread_text(self, texts: pl.Series) -> pl.Series:
        """As `spread`, with null for a null."""
        return texts.gather(pl.Series(self.codes).cast(pl.UInt32, strict=False))

    def used(self) -> "Coded":
        """Without the categories that a frame declares and no row holds."""
        # The first rows usually hold them all, which spares counting the rest.
        if self.repeats is None and Coded(self.cells, self.codes[:_SAMPLE]).counts.all():
            return self
        used = self.counts > 0
        if used.all():
            return self
        positions = (np.cumsum(used) - 1).astype(self.codes.dtype)
        return Coded(self.cells.filter(used), self.spread(positions, -1), self.repeats)


def map_columns(
    job: Callable[[_Column], _Result], columns: Sequence[_Column], rows: int
) -> list[_Result]:
    """`map`, on threads where columns are long, as numpy and Polars release the GIL."""
    return list(map(job, columns)) if rows < _ROWS_WORTH_THREADS else in_parallel(job, columns)


def series_of(values: list[Any]) -> pl.Series:
    """Python values in a native type where one holds them all, and else as they are."""
    if values and isinstance(values[0], str):
        with suppress(TypeError, UnicodeError):
            return pl.Series(values, dtype=pl.String)
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, Enum) for kind in types):
        return series_of([cell.value if isinstance(cell, Enum) else cell for cell in values])
    if types == {str, float}:
        # pandas marks missing text with NaN.
        values = [None if type(cell) is float and math.isnan(cell) else cell for cell in values]
        types = set(map(type, values)) - {type(None)}
    for members, dtype in _NATIVE:
        if types <= members:
            try:
                return pl.Series(values, dtype=dtype)
            except (TypeError, OverflowError, UnicodeError):
                break
    return pl.Series(values, dtype=pl.Object)


def is_text(column: pl.Series) -> bool:
    return column.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum)


def holds_text(column: pl.Series) -> bool:
    """Whether any cell is text, among whatever else."""
    return is_text(column) or _holds_objects(column, (str,))


def is_nested(column: pl.Series) -> bool:
    return column.dtype.is_nested() or _holds_objects(column, (list, dict, set, np.ndarray))


def _holds_objects(column: pl.Series, types: tuple[type, ...]) -> bool:
    return column.dtype == pl.Object and any(isinstance(cell, types) for cell in column.to_list())


def holds_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)


def numbers_of(column: pl.Series) -> NDArray[np.float64]:
    """A column that `holds_numbers`, with NaN where it is null. It may be the caller's memory."""
    if column.dtype.is_decimal():
        # Through text, as dividing by the scale rounds twice.
        column = column.cast(pl.String)
    return column.cast(pl.Float64).to_numpy()


def distinct_numbers(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sorted, and without NaN."""
    present = numbers[~np.isnan(numbers)]
    zeros, ones = np.count_nonzero(present == 0), np.count_nonzero(present == 1)
    if zeros and ones and zeros + ones == len(present):
        return np.array([0.0, 1.0])
    # Adding zero turns -0.0 into 0.0.
    return np.unique(present) + 0.0


def spell(column: pl.Series) -> pl.Series:
    """Any column as the text that a CSV file would hold."""
    if is_text(column):
        return column
    if column.dtype.is_float():
        coded = encode(column.cast(pl.Float64).fill_nan(None))
        return coded.spread_text(pl.Series(map(spell_cell, coded.cells), dtype=pl.String))
    if column.dtype in (pl.Datetime, pl.Time):
        return _spell_times(column)
    if column.dtype in (pl.Object, pl.Binary, pl.Duration) or column.dtype.is_nested():
        return pl.Series(map(spell_cell, column.to_list()), dtype=pl.String)
    return column.cast(pl.String)


def _spell_times(column: pl.Series) -> pl.Series:
    """As engines do, without zeros at the end of the seconds' fraction or of the offset."""
    text = column.dt.to_string("%T%.f" if column.dtype == pl.Time else "iso")
    return text.str.replace(_TRAILING_ZEROS, "$1$2").str.replace(r"([+-]\d\d):00$", "$1")


def _spell_bytes(cell: bytes) -> str:
    """As DuckDB does."""
    return "".join(chr(byte) if byte in _PLAIN_BYTES else f"\\x{byte:02X}" for byte in cell)


def spell_cell(cell: Any) -> str | None:
    if cell is None or cell is ABSENT or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return None if np.isnan(cell) else repr(plain_number(float(cell)))
    if isinstance(cell, bytes):
        return _spell_bytes(cell)
    if isinstance(cell, list | dict):
        cell = json.dumps(cell, ensure_ascii=False, default=str, skipkeys=True)
    return str(cell).encode(errors="backslashreplace").decode()


def encode(column: pl.Series) -> Coded:
    if column.dtype == pl.Object or column.dtype.is_nested():
        return _encode_objects(column.to_list())
    if column.dtype == pl.String:
        if is_mostly_distinct(column):
            present = column.is_not_null().to_numpy()
            return Coded(column.drop_nulls(), np.where(present, present.cumsum() - 1, -1))
        column = column.cast(pl.Categorical(pl.Categories.random()))
    if isinstance(column.dtype, pl.Enum):
        cells = column.dtype.categories
    elif isinstance(column.dtype, pl.Categorical):
        cells = column.dtype.categories.to_series()
        cells = cells.fill_null("") if cells.has_nulls() else cells
    else:
        cells = column.drop_nulls().unique().sort()
        column = (column.rank("dense") - 1) if len(cells) else column.cast(pl.Int8)
    narrow = pl.Int8 if len(cells) < 128 else pl.Int32
    # Every code fits, and checking that would take most of the time.
    codes = column.to_physical().cast(narrow, wrap_numerical=True)
    return Coded(cells.alias(""), (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy())


def is_mostly_distinct(column: pl.Series) -> bool:
    """Whether a long column starts with cells that are nearly all different."""
    if len(column) <= _SAMPLE or column.head(_SAMPLE).n_unique() <= _SAMPLE / 2:
        return False
    counts = column.head(_SAMPLE).drop_nulls().unique_counts().to_numpy()
    # Frequent cells, such as a word for a missing value, are left out of the share.
    return bool((counts == 1).sum() > max(0.96 * counts[counts < 10].sum(), _SAMPLE / 2))


def _encode_objects(values: list[Any]) -> Coded:
    positions: dict[object, int] = {}
    cells: list[Any] = []
    codes = []
    for value in values:
        # By type too, as 1 == True.
        key = (type(value), value) if isinstance(value, str | int | float) else id(value)
        codes.append(positions.setdefault(key, len(positions)))
        if len(positions) > len(cells):
            cells.append(value)
    return Coded(pl.Series(cells, dtype=pl.Object), np.array(codes, np.int32))
