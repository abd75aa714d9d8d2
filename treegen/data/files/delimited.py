"""CSV and its kin, with every cell as text.

Polars parses each chunk. It pads a short row without a word, rejects a stray quote and counts no
lines, so the csv module takes over for a chunk that is not plainly one full row per line.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.files.layout import FileLayout, find_layout, single_spaced
from treegen.data.files.text import TextFile, chunks
from treegen.data.raw import Batch, RawTable, Reading
from treegen.errors import TreegenError
from treegen.model import PADDING
from treegen.model.describing.wording import count_in_words

_LONGEST_CELL = 1 << 26
_LF, _CR, _QUOTE = b'\n\r"'


def open_delimited(file: TextFile, reading: Reading) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    layout = find_layout(file, reading)
    names, batches = tuple(layout.names.values()), partial(_batches, file, layout)
    return RawTable(file.where, names, batches, "line", typed=False, delimiter=layout.delimiter)


def _batches(file: TextFile, layout: FileLayout, names: Sequence[str]) -> Iterator[Batch]:
    with file.open() as stream:
        line = 1 + sum(1 for _ in islice(stream, layout.skip))
        for chunk in chunks(stream, layout.width):
            text = single_spaced(chunk) if layout.is_lined_up else chunk
            parsed = _parse_regular(text, line, layout)
            batch, end = parsed or _parse_any(text, stream, line, layout, file.where)
            batch, line = _without_empty_rows(batch, lines=end - line), end
            if len(batch):
                layout.inspector.last_row(batch)
                layout.inspector.repeats(batch)
            yield replace(batch, columns={name: batch.columns[name] for name in names})


def _pads_quotes(text: str, delimiter: str) -> bool:
    """Whether a space stands between a delimiter and an opening quote, as in `a, "b, c"`."""
    pattern = rf'{re.escape(delimiter)} +"[^"{re.escape(delimiter)}\r\n]'
    return delimiter != " " and '"' in text and re.search(pattern, text) is not None


def _pads_closing_quotes(line: str, delimiter: str) -> bool:
    """Whether a line is well formed but for spaces after a closing quote, as in `"a" , b`."""
    mark = re.escape(delimiter)
    cell = rf'(?: *"(?:[^"]|"")*+" *|[^"{mark}]*+)'
    return re.fullmatch(rf"{cell}(?:{mark}{cell})*\s*", line) is not None


def _parse_regular(text: str, line: int, layout: FileLayout) -> tuple[Batch, int] | None:
    """The rows and the next line's number, or None unless each line is one full row."""
    if _pads_quotes(text, layout.delimiter):
        return None
    data = text.encode() if text.endswith("\n") else text.encode() + b"\n"
    codes = np.frombuffer(data, np.uint8)
    quotes = np.count_nonzero(codes == _QUOTE) if b'"' in data else 0
    if quotes % 2:
        return None
    if b"\r" in data and (codes[np.flatnonzero(codes[:-1] == _CR) + 1] != _LF).any():
        return None
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=layout.delimiter,
            # Many programs write a missing value as "", so quotes do not make it empty text.
            null_values="",
            schema={str(position): pl.String for position in range(layout.width)},
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if frame.height != np.count_nonzero(codes[:-1] == _LF) + 1:
        return None
    cells = [column.alias("") for column in frame.get_columns()]
    if any(column.count() for at, column in enumerate(cells) if at not in layout.names):
        return None
    lines = range(line, line + frame.height)
    batch = Batch({name: cells[at] for at, name in layout.names.items()}, lines)
    if not cells[-1].has_nulls():
        return batch, lines.stop
    # A null in the last column is an empty cell, a blank line or a short row.
    starts = np.append(0, np.flatnonzero(codes[:-1] == _LF) + 1)
    blank = np.isin(codes[starts], (_LF, _CR))
    separators = np.count_nonzero(codes == ord(layout.delimiter))
    if quotes:
        quoted = pl.all().str.count_matches(layout.delimiter, literal=True).sum()
        separators -= sum(frame.select(quoted).row(0))
    if separators != np.count_nonzero(~blank) * (layout.width - 1):
        return None
    return batch.take(np.flatnonzero(~blank)) if blank.any() else batch, lines.stop


def _parse_any(
    text: str, rest: Iterable[str], line: int, layout: FileLayout, where: str
) -> tuple[Batch, int]:
    """The rows and the next line's number. A cell left open is finished from `rest`."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(
        chain(lines, rest),
        delimiter=layout.delimiter,
        skipinitialspace=_pads_quotes(text, layout.delimiter),
        strict=True,
    )
    width = max(layout.names) + 1
    unnamed = [position for position in range(width) if position not in layout.names]
    rows, starts = [], []
    while reader.line_num < len(lines):
        start = line + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            first = lines[start - line]
            if line + reader.line_num > start + 1 or not _pads_closing_quotes(
                first, layout.delimiter
            ):
                raise TreegenError(
                    f"{where}, line {start}: a quoted cell is not closed properly ({error}); "
                    'write a quote inside a cell as ""'
                ) from None
            cells = next(csv.reader([first], delimiter=layout.delimiter, skipinitialspace=True))
        if len(cells) != width or unnamed:
            if not "".join(cells).strip(PADDING):
                continue
            extra = cells[width:] + [cells[at] for at in unnamed if at < len(cells)]
            if len(cells) < width or "".join(extra).strip(PADDING):
                raise _ragged(cells, layout, f"{where}, line {start}")
        rows.append(cells)
        starts.append(start)
    columns = {
        name: pl.Series([row[at] or None for row in rows], dtype=pl.String)
        for at, name in layout.names.items()
    }
    return Batch(columns, np.array(starts, np.int64)), line + reader.line_num


def _ragged(cells: Sequence[str], layout: FileLayout, place: str) -> TreegenError:
    fix = "complete or delete the row"
    if len(cells) > len(layout.names):
        fix = f"name every column, and quote any cell that holds {layout.delimiter!r}"
    return TreegenError(
        f"{place} has {count_in_words(len(cells), 'cell')}, but the table has "
        f"{count_in_words(len(layout.names), 'column')}: "
        f"{layout.delimiter.join(cells)[:60]!r}; {fix}"
    )


def _without_empty_rows(batch: Batch, lines: int) -> Batch:
    if len(batch.columns) == 1:
        # Here `""` is a missing value, and a blank line may have been meant as one.
        [column] = batch.columns.values()
        breaks = int(column.str.count_matches(r"\r\n?|\n").sum())
        return replace(batch, empty_rows=lines - breaks - len(batch))
    empty_rows = np.arange(len(batch))
    for column in batch.columns.values():
        cells = column if len(empty_rows) == len(batch) else column.gather(empty_rows)
        empty_rows = empty_rows[_find_empty(cells)]
        if not len(empty_rows):
            return batch
    kept = batch.take(np.delete(np.arange(len(batch)), empty_rows))
    return replace(kept, empty_rows=len(empty_rows))


def _find_empty(cells: pl.Series) -> NDArray[np.bool_]:
    # Comparing is far quicker than trimming, and no padding character sorts between these bounds.
    if not cells.has_nulls() and ((cells >= "!") & (cells <= "~")).all():
        return np.zeros(len(cells), np.bool_)
    return cells.str.strip_chars(PADDING).fill_null("").eq("").to_numpy()
