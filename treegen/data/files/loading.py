"""Reading a table to its end: whole for training, in large batches, or as Python values."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from treegen.data.cells import ABSENT, is_mostly_distinct, map_columns, spell
from treegen.data.notation import plain_numbers
from treegen.data.raw import Batch, RawTable
from treegen.model import Feature
from treegen.system.threads import read_ahead

_MOST_CELLS = 1 << 23
# Packing has a fixed cost for each column of each batch, so a wide table's short batches are
# gathered to this many rows first.
_LEAST_PACKED = 4000
# The cells in which a decimal comma is looked for.
_HEAD = 100


@dataclass
class Parsed:
    """How a column's numbers were written."""

    # The words for a missing value.
    missing: set[str] = field(default_factory=set)
    decimal: str = "."


def load_columns(
    table: RawTable, names: Sequence[str], verbatim: Collection[str], missing: Sequence[str]
) -> tuple[Batch, dict[str, Parsed]]:
    """The named columns as one batch, with plain numbers parsed unless they are `verbatim`.

    Each batch is packed as it arrives, since text takes twice the memory of a double and four
    times that of a category's code. A column that stops being plain numbers is read again.
    """
    if table.in_memory:
        return next(table.batches(names)), {}
    unparsed = set(names if table.typed else verbatim)
    # A bytearray grows in place, where joining parts would hold each column twice.
    doubles = {name: bytearray() for name in names if name not in unparsed}
    parsed = {name: Parsed() for name in doubles}
    parts: dict[str, list[pl.Series]] = {name: [] for name in names if name in unparsed}

    def pack(batch: Batch, name: str) -> None:
        column = batch.columns[name]
        if name in doubles:
            plain = plain_numbers(column, missing, parsed[name].decimal)
            if not (plain or doubles[name]) and _starts_with_commas(column):
                parsed[name].decimal = ","
                plain = plain_numbers(column, missing, ",")
            if plain:
                doubles[name] += plain.numbers.data
                parsed[name].missing |= plain.missing
                return
            del parsed[name]
            if doubles.pop(name):
                return
        earlier = parts.setdefault(name, [])
        if not table.typed:
            column = column.cast(earlier[0].dtype if earlier else _text_type(column))
        earlier.append(column)

    batches = table.batches(names)
    if not table.typed:
        batches = gathered(read_ahead(batches), _LEAST_PACKED)
    lines, empty_rows = [np.empty(0, np.int64)], 0
    for batch in batches:
        empty_rows += batch.empty_rows
        if len(batch):
            lines.append(batch.line_array)
            map_columns(partial(pack, batch), [*doubles, *parts], len(batch))
        # Free the batch before the next one is read.
        del batch
    columns = {name: pl.Series(np.frombuffer(data)) for name, data in doubles.items()}
    columns |= {name: _join(column) for name, column in parts.items()}
    if again := [name for name in names if name not in columns]:
        columns |= load_columns(table, again, again, missing)[0].columns
    return Batch(columns, np.concatenate(lines), empty_rows), parsed


def _starts_with_commas(column: pl.Series) -> bool:
    return any(cell and "," in cell for cell in column.head(_HEAD).to_list())


def _text_type(column: pl.Series) -> pl.DataType:
    return pl.String() if is_mostly_distinct(column) else pl.Categorical(pl.Categories.random())


def gathered(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    """The same rows in batches of at least `rows`, as far as memory allows."""
    held: list[Batch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= min(rows, _MOST_CELLS // (len(batch.columns) + 1)):
            yield _merged(held)
            held = []
    if held:
        yield _merged(held)


def _merged(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return Batch(
        {name: _join([batch.columns[name] for batch in batches]) for name in batches[0].columns},
        np.concatenate([batch.line_array for batch in batches]),
        sum(batch.empty_rows for batch in batches),
    )


def _join(parts: Sequence[pl.Series]) -> pl.Series:
    """One column from its parts, whose types may differ from batch to batch of a JSON file."""
    if len({part.dtype for part in parts}) > 1:
        numeric = all(part.dtype.is_numeric() or part.dtype == pl.Null for part in parts)
        present = {part.dtype for part in parts} - {pl.Null}
        common = present.pop() if len(present) == 1 else pl.Float64 if numeric else None
        parts = [spell(part) if common is None else part.cast(common) for part in parts]
    return pl.concat(parts) if parts else pl.Series()


def raw_rows(table: RawTable, batch: Batch, features: Iterable[Feature]) -> list[dict[str, Any]]:
    """The features' cells as the table holds them."""
    columns = {each.name: batch.columns[table.find(each.name, each.any_case)] for each in features}
    cells = {name: _raw_cells(column, table) for name, column in columns.items()}
    return [{name: cells[name][row] for name in cells} for row in range(len(batch))]


def _raw_cells(column: pl.Series, table: RawTable) -> list[Any]:
    if not table.typed and table.delimiter:
        column = column.fill_null("")
    if column.dtype.is_temporal():
        column = spell(column)
    return [None if cell is ABSENT else cell for cell in column.to_list()]
