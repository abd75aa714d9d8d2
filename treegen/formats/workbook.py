"""The cells of an Excel workbook as text, as the CSV file that it would be saved as has them."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

import fastexcel
import polars as pl

from treegen.errors import TreegenError

_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c [^>]*\bt=)"e"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ />]")
_FORMULA_CELL = re.compile(
    rb"<(?P<prefix>(?:\w+:)?)c(?P<attributes>(?: [^<>]*)?)>\s*"
    rb"<(?P=prefix)f(?:[^<>]*/>|[^<>]*>[^<]*</(?P=prefix)f>)\s*"
    rb"(?:<(?P=prefix)v\s*/>|<(?P=prefix)v>(?P<result>[^<]*)</(?P=prefix)v>)?\s*</(?P=prefix)c>"
)
_ADDRESS = re.compile(rb' r="(\w+)"')
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
# Stands in for a formula's missing result, before the cell's address.
_NO_RESULT = "treegen found no result in "
_STRING_COUNT = re.compile(rb'(<(?:\w+:)?sst [^>]*?)\buniqueCount="[0-9]+"')
_MERGED_ROWS = re.compile(rb'mergeCell ref="([A-Z]+([0-9]+):[A-Z]+(?!\2")[0-9]+)"')
_MERGED_DOWN = re.compile(rb'mergeCell ref="(([A-Z]+)[0-9]+:\2[0-9]+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Za-z]+)([0-9]+)"[^>]*(?<!/)>')
_LONG_ROW_NUMBER = re.compile(rb' r="[A-Za-z]*([0-9]{7,})"')
_LAST_ROW = 1_048_576
_PAST_COLUMN_Z = re.compile(rb' r="[A-Za-z]{2}')
# A sheet is read as a dense grid. One of more places than columns A to Z can hold is refused if
# it is sparse: fewer than one cell in `_PLACES_PER_CELL`.
_MOST_PLACES = 30_000_000
_PLACES_PER_CELL = 20


@contextmanager
def opened(data: bytes, where: str) -> Iterator[fastexcel.ExcelReader]:
    try:
        yield fastexcel.read_excel(_prepared(data, where))
    except TreegenError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        EOFError,
        ValueError,
        ElementTree.ParseError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise TreegenError(f"{where} is not a readable workbook: {cause:.200}") from None


def sheet_cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    texts, numbers = (
        pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))
        for dtype in ("string", "float")
    )
    for column in texts.get_columns():
        if len(marked := column.filter(column.str.starts_with(_NO_RESULT))):
            raise TreegenError(
                f"the formula in cell {marked[0].removeprefix(_NO_RESULT)} of the sheet {name!r} "
                "has no stored result; type its value, or recalculate and save it in a spreadsheet"
            )
    return pl.DataFrame(list(map(_with_all_digits, texts.get_columns(), numbers.get_columns())))


def check_no_merged_rows(data: bytes) -> None:
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        for name in book.namelist():
            # All but the first of the merged cells would read as empty.
            if merged := _MERGED_ROWS.search(book.read(name)):
                raise TreegenError(
                    f"the cells {merged[1].decode()} are merged; give each rule its own"
                )


def merged_down(data: bytes, sheet: str) -> str | None:
    """Some cells of one column that are merged, as in `A2:A9`. A merged title spans several."""
    if not data.startswith(b"PK"):
        return None
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        part = _part_of(book, sheet)
        merged = _MERGED_DOWN.search(book.read(part)) if part in book.namelist() else None
    return merged[1].decode() if merged else None


def _part_of(book: zipfile.ZipFile, sheet: str) -> str:
    """The file that holds a sheet of an .xlsx workbook; empty for any other kind."""
    lists = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(lists) <= set(book.namelist()):
        return ""
    sheets, links = (ElementTree.fromstring(book.read(name)) for name in lists)
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in sheets.iterfind(".//{*}sheet"):
        for key, link in entry.items():
            if entry.get("name") == sheet and key.endswith("}id"):
                return posixpath.join("/xl", targets.get(link, "")).lstrip("/")
    return ""


def _check_extent(sheet: bytes, where: str) -> None:
    """fastexcel allocates the whole rectangle, and aborts if memory is short."""
    if any(int(row[1]) > _LAST_ROW for row in _LONG_ROW_NUMBER.finditer(sheet)):
        raise TreegenError(
            f"{where} is not a readable workbook: it has a row past {_LAST_ROW:,}, a sheet's last"
        )
    if not _PAST_COLUMN_Z.search(sheet):
        return
    columns, height, cells = set(), 0, 0
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
        cells += 1
    last = max(columns, key=_column_number, default=b"")
    if _column_number(last) * height > max(_MOST_PLACES, _PLACES_PER_CELL * cells):
        raise TreegenError(
            f"{where} has a cell far outside the table, in column {last.decode():.9} "
            f"or row {height:,}; delete it"
        )


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number


def _prepared(data: bytes, where: str) -> bytes:
    if not data.startswith(b"PK"):
        return data
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as book, zipfile.ZipFile(buffer, "w") as copy:
        settings = (book.read(name) for name in book.namelist() if name.endswith("workbook.xml"))
        is_calculated = not any(map(_NEVER_CALCULATED.search, settings))
        for name in book.namelist():
            part = book.read(name)
            if _FORMULA.search(part):
                part = _FORMULA_CELL.sub(lambda cell: _marked(cell, is_calculated), part)
            _check_extent(part, where)
            if name.lower().endswith("sharedstrings.xml"):
                # The count is optional. fastexcel reserves room for it, and aborts if it cannot.
                part = _STRING_COUNT.sub(rb"\1", part, count=1)
            # fastexcel gives a cell such as #DIV/0! as an empty one, unless its type is changed.
            copy.writestr(name, _ERROR_CELL.sub(rb'\1"str"', part) if b'"e"' in part else part)
    return buffer.getvalue()


def _marked(cell: re.Match[bytes], is_calculated: bool) -> bytes:
    """Libraries do not calculate formulas: openpyxl stores no result, and XlsxWriter stores 0."""
    is_placeholder = cell["result"] == b"0" and not is_calculated
    # Empty text is a result, as of =IF(A1, "EU", "").
    is_text = b' t="str"' in cell["attributes"] and is_calculated
    if (cell["result"] or is_text) and not is_placeholder:
        return cell[0]
    address = _ADDRESS.search(cell["attributes"])
    place, name = (address[0], address[1]) if address else (b"", b"?")
    return b'<c%s t="str"><v>%s%s</v></c>' % (place, _NO_RESULT.encode(), name)


def _with_all_digits(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it gives it as text."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts)
