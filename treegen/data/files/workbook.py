"""A sheet of an Excel workbook, read as the CSV file that it would be saved as."""

import io
import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from treegen.data.files.delimited import open_delimited
from treegen.data.files.text import TextFile
from treegen.data.raw import RawTable, Reading
from treegen.errors import TreegenError, option, unknown

log = logging.getLogger("treegen")


def open_workbook(path: Path, where: str, reading: Reading) -> RawTable:
    from treegen.formats.workbook import merged_down, opened, sheet_cells

    with opened(stored := path.read_bytes(), where) as book:
        # A cover sheet has one column at most.
        tables = (name for name in book.sheet_names if book.load_sheet(name, n_rows=0).width > 1)
        name = reading.sheet or next(tables, book.sheet_names[0])
        if name not in book.sheet_names:
            raise unknown("sheet", name, book.sheet_names, where)
        if merged := merged_down(stored, name):
            raise TreegenError(
                f"{where}: the cells {merged} are merged, so all but the first would be missing; "
                "unmerge and fill them, or have pandas write with merge_cells=False"
            )
        cells = sheet_cells(book, name)
        others = () if reading.sheet else tuple(s for s in book.sheet_names if s != name)
        headers = {
            sheet: {column.name for column in book.load_sheet(sheet, n_rows=0).available_columns()}
            for sheet in others
        }
    for sheet, header in headers.items():
        if any(_lists(column, header) for column in cells.get_columns()):
            raise TreegenError(
                f"{where}: the sheet {name!r} describes the columns of {sheet!r}; "
                f"pass {option('sheet', sheet)}, or choose from {book.sheet_names}"
            )
    if others:
        log.warning(
            f"{where}: read the sheet {name!r}; {option('sheet')} chooses from {book.sheet_names}"
        )
    data = cells.write_csv(include_header=False).encode() if cells.width else b""
    file = TextFile(where, lambda: io.BytesIO(data))
    return replace(open_delimited(file, replace(reading, delimiter=",")), other_sheets=others)


def _lists(column: pl.Series, names: set[str]) -> bool:
    """Whether a column is mostly these names, once each, as in a glossary."""
    cells = column.drop_nulls().str.strip_chars().str.to_lowercase()
    listed = cells.filter(cells.is_in([name.strip().lower() for name in names]))
    return listed.n_unique() == len(listed) > max(len(names), len(cells), 2) / 2
