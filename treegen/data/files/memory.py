"""Frames, arrays and lists. Numbers are not copied, and pandas is never imported."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from treegen.data.cells import ABSENT, map_columns, series_of, spell
from treegen.data.raw import Batch, RawTable, keys_in_order
from treegen.errors import TreegenError

_WHERE = "the table"
_LABEL = "label"
# A table's own names if it has any, its number of rows, and the column at a position.
_Shape = tuple[Sequence[Any], int, Callable[[int], pl.Series]]


def open_in_memory(data: Any, columns: Sequence[str]) -> RawTable:
    if _has_unnamed_label(data, columns):
        columns = (*columns, _LABEL)
    own, rows, column_at = _shape(data, columns)
    if columns and len(columns) != len(own):
        raise TreegenError(f"{_WHERE} has {len(own)} columns, but columns= names {len(columns)}")
    found = tuple(map(str, own))
    # Names that the table has already, in whatever order, must not move to other columns.
    if columns and set(columns) != set(found):
        found = tuple(columns)
    positions = {name: position for position, name in enumerate(found)}

    def batches(names: Sequence[str]) -> Iterator[Batch]:
        series = map_columns(lambda name: column_at(positions[name]).alias(""), names, rows)
        yield Batch(dict(zip(names, series, strict=True)), range(1, rows + 1))

    return RawTable(_WHERE, found, batches, in_memory=True)


def _has_unnamed_label(data: Any, columns: Sequence[str]) -> bool:
    """Textbooks name only the features, and end each row with its label."""
    is_matrix = isinstance(data, np.ndarray) and data.ndim == 2
    if not columns or _LABEL in columns or not (is_matrix or isinstance(data, list | tuple)):
        return False
    first = next(iter(data), None)
    return isinstance(first, list | tuple | np.ndarray) and len(first) == len(columns) + 1


def _shape(data: Any, columns: Sequence[str]) -> _Shape:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return data.columns, data.height, data.to_series
    if hasattr(data, "iloc") and data.ndim == 2:
        return list(data.columns), len(data), lambda at: _from_pandas(data.iloc[:, at])
    if hasattr(data, "column_names") and hasattr(data, "num_rows"):
        return data.column_names, data.num_rows, lambda at: pl.Series(data.column(at))
    if isinstance(data, np.ndarray) and data.dtype.names:
        fields = data.dtype.names
        return fields, len(data), lambda at: _from_numpy(data[fields[at]])
    if isinstance(data, np.ndarray) and data.ndim == 2:
        _need_names(columns)
        return range(data.shape[1]), len(data), lambda at: _from_numpy(data[:, at])
    if isinstance(data, Iterable) and not isinstance(data, Mapping | bytes):
        return _from_rows(list(data), columns)
    raise TreegenError(
        f"a {type(data).__name__} is not a table; "
        "pass a path, a frame, a list of dicts, or a list of rows with columns=[...]"
    )


def _need_names(columns: Sequence[str]) -> None:
    if not columns:
        raise TreegenError("these rows have no column names; pass columns=[...]")


def _from_rows(rows: list[Any], columns: Sequence[str]) -> _Shape:
    if rows and all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        keys = keys_in_order({key: None for row in rows for key in row}, rows[0])
        if None in keys:
            number = next(number for number, row in enumerate(rows, 1) if None in row)
            raise TreegenError(f"{_WHERE}, row {number} has cells under no column name")
        return keys, len(rows), lambda at: series_of([row.get(keys[at], ABSENT) for row in rows])
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple | np.ndarray):
            raise TreegenError(f"{_WHERE}, row {number} is {row!r:.60}, not a list of cells")
        _need_names(columns)
        if len(row) != len(columns):
            raise TreegenError(
                f"{_WHERE}, row {number} has {len(row)} cells, but columns= names {len(columns)}"
            )
    return columns, len(rows), lambda at: series_of([row[at] for row in rows])


def _from_numpy(array: Any) -> pl.Series:
    if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8 and not np.ma.isMA(array):
        return pl.Series(np.asarray(array, array.dtype.newbyteorder("=")))
    if array.dtype.kind in "Mm":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
    return series_of(array.tolist())


def _from_pandas(column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(column.to_numpy())
    if dtype.name == "category":
        categories = _from_pandas(dtype.categories.to_series())
        signed = column.array.codes
        # The casts below turn -1, for missing, into null. Without any, a view spares them.
        codes = pl.Series(
            signed.view(f"u{signed.itemsize}") if signed.min(initial=0) == 0 else signed
        )
        if categories.dtype == pl.String:
            enum = pl.Enum(categories)
            return codes.cast(
                categories.clear().cast(enum).to_physical().dtype, strict=False
            ).cat.to(enum)
        return categories.gather(codes.cast(pl.UInt32, strict=False))
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = pl.Series(column.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    if dtype.kind == "M":
        return _from_pandas(column.dt.tz_localize(None))
    if dtype.name.startswith(("interval", "period")):
        # Such as the bands of `pandas.cut`, which a model can only hold as text.
        return spell(series_of(column.tolist()))
    return series_of(column.to_numpy(object, na_value=None).tolist())
