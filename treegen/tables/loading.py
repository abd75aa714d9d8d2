"""Reading a source to its end: all of it for training, or a sample of its raw rows."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from treegen.tables.cells import ABSENT, are_many_numbers, holds_numbers, spell
from treegen.tables.notation import plain_numbers
from treegen.tables.reading import AS_FOUND, Reading
from treegen.tables.source import Batch, Source
from treegen.tables.sources import open_table


def load(source: Source, names: Sequence[str], verbatim: Collection[str] = ()) -> Batch:
    """The named columns as one batch, with plain numbers parsed unless they are `verbatim`.

    Each batch is packed as it arrives, since text takes twice the memory of a double and four
    times that of a category's code. A column that stops being plain numbers is read again.
    """
    if source.in_memory:
        return next(source.batches(names))
    parts: dict[str, list[pl.Series]] = {name: [] for name in names}
    again, lines, hollow = [], [np.empty(0, np.int64)], 0
    for batch in source.batches(names):
        hollow += batch.hollow
        if not len(batch):
            continue
        lines.append(
            np.arange(batch.lines[0], batch.lines[-1] + 1)
            if isinstance(batch.lines, range)
            else batch.lines
        )
        for name, earlier in list(parts.items()):
            part: pl.Series | None = batch.columns[name]
            if not source.typed:
                part = _pack(batch.columns[name], earlier, name in verbatim)
            if part is None:
                again.append(name)
                del parts[name]
            else:
                earlier.append(part)
    columns = {name: _join(parts.pop(name)) for name in list(parts)}
    if again:
        columns |= load(source, again, again).columns
    return Batch({name: columns[name] for name in names}, np.concatenate(lines), hollow)


def _pack(text: pl.Series, earlier: Sequence[pl.Series], verbatim: bool) -> pl.Series | None:
    """The text in the same form as the earlier parts, or None if it does not fit."""
    if earlier:
        dtype = earlier[0].dtype
        return plain_numbers(text) if dtype == pl.Float64 else text.cast(dtype)
    if not verbatim and (numbers := plain_numbers(text)) is not None:
        return numbers
    if len(text) < 5000 or are_many_numbers(text):
        return text
    return text.cast(pl.Categorical(pl.Categories.random()))


def _join(parts: Sequence[pl.Series]) -> pl.Series:
    dtypes = {part.dtype for part in parts} - {pl.Null}
    if len(dtypes) > 1:
        numeric = all(holds_numbers(part) and part.dtype != pl.Boolean for part in parts)
        parts = [part.cast(pl.Float64) if numeric else spell(part) for part in parts]
    elif dtypes:
        parts = [part.cast(*dtypes) for part in parts]
    return pl.concat(parts, rechunk=True) if parts else pl.Series()


def raw_rows(
    data: Any, reading: Reading = AS_FOUND, *, names: Sequence[str], limit: int | None = None
) -> list[dict[str, Any]]:
    """The named columns' cells as the table holds them, from at most `limit` evenly spaced rows."""
    source = open_table(data, reading)
    own = [source.find(name) for name in names]
    step, seen = 1, 0
    kept: list[dict[str, Any]] = []
    # The length is not known ahead, so every `step`th row is kept, and the step doubles as needed.
    for batch in source.batches(own):
        while limit is not None and (seen + len(batch)) // step > 2 * limit:
            step, kept = 2 * step, kept[::2]
        rows = np.arange(-seen % step, len(batch), step)
        cells = [_raw_cells(batch.columns[name].gather(rows), source) for name in own]
        kept += (
            {name: column[at] for name, column in zip(names, cells, strict=True)}
            for at in range(len(rows))
        )
        seen += len(batch)
    if limit is None or len(kept) <= limit:
        return kept
    return [kept[at * len(kept) // limit] for at in range(limit)]


def _raw_cells(column: pl.Series, source: Source) -> list[Any]:
    if not source.typed and source.delimiter:
        column = column.fill_null("")
    if column.dtype.is_temporal():
        column = spell(column)
    return [None if cell is ABSENT else cell for cell in column.to_list()]
