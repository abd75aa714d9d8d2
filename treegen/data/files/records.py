"""JSON Lines, and a JSON array of records. A key that a record lacks is a missing value."""

import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from treegen.data.cells import series_of, spell, spell_cell
from treegen.data.files.text import TextFile, chunks
from treegen.data.raw import Batch, RawTable, columns_of, keys_in_order
from treegen.errors import TreegenError

# A file of more batches is parsed twice rather than held in memory.
_BATCHES_KEPT = 16


def open_records(file: TextFile, lines: bool) -> RawTable:
    def parsed() -> Iterator[Batch]:
        row = line = 1
        with file.open() as stream:
            for text in chunks(stream) if lines else [stream.read()]:
                columns = _parse(text, lines, line, file.where)
                rows = max(map(len, columns.values()), default=0)
                yield Batch(columns, range(row, row + rows))
                row, line = row + rows, line + text.count("\n")

    # Any record may bring a new key, so the names take a pass of their own.
    found: dict[str, None] = {}
    kept: list[Batch] = []
    for count, batch in enumerate(parsed(), 1):
        found |= dict.fromkeys(batch.columns)
        kept = [*kept, batch] if count <= _BATCHES_KEPT else []

    def batches(names: Sequence[str]) -> Iterator[Batch]:
        for batch in kept or parsed():
            absent = pl.Series(dtype=pl.Null).clear(len(batch))
            yield Batch({name: batch.columns.get(name, absent) for name in names}, batch.lines)

    return RawTable(file.where, tuple(keys_in_order(found, _first(file.head()))), batches, "record")


def _first(head: str) -> Any:
    """The first record, unless it is longer than the head of the file."""
    try:
        return json.JSONDecoder().raw_decode(head, head.index("{"))[0]
    except (ValueError, RecursionError):
        return {}


def _parse(text: str, lines: bool, line: int, where: str) -> dict[str, pl.Series]:
    try:
        read = pl.read_ndjson if lines else pl.read_json
        return columns_of(read(io.BytesIO(text.encode()), infer_schema_length=None))
    except (pl.exceptions.PolarsError, TypeError):
        pass
    # Polars takes neither NaN nor every mix of types in a column, and names no line.
    if lines:
        numbered = enumerate(io.StringIO(text, newline=""), line)
        records = [_load(record.rstrip(), at, where) for at, record in numbered if record.strip()]
    else:
        records = _load(text, line, where)
    for record in records:
        if not isinstance(record, dict):
            raise TreegenError(f'{where}: {record!r:.60} is not a record such as {{"a": 1}}')
    names = dict.fromkeys(name for record in records for name in record)
    return {
        spell_cell(name) or "": _column([record.get(name) for record in records]) for name in names
    }


def _load(text: str, line: int, where: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise TreegenError(
            f"{where}, line {line + error.lineno - 1} is not valid JSON: {error.msg}; "
            "a table is an array of records, or one record per line"
        ) from None
    except (RecursionError, ValueError):
        raise TreegenError(f"{where}, line {line}: a value is too long or too deep") from None


def _column(values: list[Any]) -> pl.Series:
    column = series_of(values)
    return spell(column) if column.dtype == pl.Object else column
