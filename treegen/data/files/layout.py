"""Where the table is in a delimited file: its delimiter, its header and its first row."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from treegen.data.files.suspects import Inspector, shown
from treegen.data.files.text import TextFile
from treegen.data.raw import SPACES, Reading, check_distinct
from treegen.errors import TreegenError, option
from treegen.model import PADDING
from treegen.model.describing.wording import count_in_words

log = logging.getLogger("treegen")

# A comma is the likeliest to be inside a cell, so it loses a tie.
_DELIMITERS = "\t;|,"
_SPACES = re.compile(r"[ \t]+")
_AT_LINE_BREAK = re.compile(r" (?=[\r\n])|(?<=[\r\n]) ")
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class FileLayout:
    delimiter: str
    # By position in a row. Any other position must be empty.
    names: dict[int, str]
    # The cells in a usual row, with the empty one that a trailing separator adds.
    width: int
    # The lines above the first row of data.
    skip: int
    inspector: Inspector
    # Whether the text must go through `single_spaced` first.
    is_lined_up: bool


@dataclass(frozen=True)
class _ParsedRow:
    line: int
    last_line: int
    # Without padding.
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def __getitem__(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def find_layout(file: TextFile, reading: Reading) -> FileLayout:
    start = reading.header_line or 1
    with file.open() as stream:
        lines = list(_sample(islice(stream, start - 1, None)))
    if lines and "\0" in lines[0]:
        raise TreegenError(
            f"{file.where} is binary, or UTF-16 text that needs {option('encoding', 'utf-16-le')}"
        )
    delimiters = reading.delimiter or _DELIMITERS
    if is_lined_up := reading.delimiter == SPACES:
        delimiters, lines = " ", list(map(single_spaced, lines))
    if lines and (declared := re.fullmatch(r"sep=([ -!#-~\t])\s*", lines[0])):
        delimiters, lines[0] = declared[1], "\n"
    parses = {mark: _rows(lines, mark, start) for mark in delimiters}
    delimiter = min(parses, key=lambda mark: _misfits(parses[mark], mark))
    rows = parses[delimiter]
    if not rows:
        onwards = f" from line {start} on" if start > 1 else ""
        raise TreegenError(f"{file.where} is empty{onwards}")
    if not reading.header_line:
        rows = _below_title(rows, file.where, headless=bool(reading.columns))

    first, *body = rows
    place = f"{file.where}, line {first.line}"
    header, skip = first.cells, first.last_line
    inspector = Inspector(file.where, first.line, vouched=bool(reading.header_line))
    if reading.columns:
        header = list(reading.columns)
        if len(first.cells) < len(header) or any(first.cells[len(header) :]):
            raise TreegenError(
                f"{place} has {len(first.cells)} cells, but {option('columns')} names {len(header)}"
            )
        if not reading.header_line and first.cells[: len(header)] != header:
            body, skip = rows, first.line - 1
            inspector = replace(inspector, header_line=None)
    else:
        inspector.header(first.line, first.cells, [row.cells for row in body])
    names = _names(header, body, place)
    written = next(csv.reader(lines[first.line - start :], delimiter=delimiter))
    if not reading.columns and not set(names.values()) <= {"", *written}:
        log.warning(f"{place}: trimmed the column names; generated code uses the trimmed ones")
    if body:
        inspector.first_row(body[0].line, body[0].cells, [row.cells for row in body[1:]])
    width = max(_usual_width(body or rows), max(names) + 1)
    return FileLayout(delimiter, names, width, skip, inspector, is_lined_up)


def single_spaced(text: str) -> str:
    """Lines with one space between cells and none around them. Quoted cells keep theirs."""
    pieces = text.split('"')
    pieces[::2] = [_AT_LINE_BREAK.sub("", _SPACES.sub(" ", piece)) for piece in pieces[::2]]
    return '"'.join(pieces).strip(" ")


def _sample(lines: Iterable[str]) -> Iterator[str]:
    size = 0
    for count, line in enumerate(lines):
        if (size > _SAMPLE_CHARACTERS and count > 20) or (count > _SAMPLE_LINES and size):
            return
        size += len(line.strip(_DELIMITERS + " \r\n"))
        yield line


def _rows(lines: list[str], delimiter: str, start: int) -> list[_ParsedRow]:
    """The rows that hold something."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, line = [], start
    for cells in reader:
        rows.append(
            _ParsedRow(line, start + reader.line_num - 1, [c.strip(PADDING) for c in cells])
        )
        line = start + reader.line_num
    return [row for row in rows if any(row.cells)]


def _usual_width(rows: Sequence[_ParsedRow]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=widths.__getitem__, default=0)


def _misfits(rows: Sequence[_ParsedRow], delimiter: str) -> float:
    """How many rows a delimiter fails to split into the same number of cells as the rest."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if 2 * widths.total() < len(rows) or not widths:
        # If none splits most rows there is one column, quoted as for commas.
        return 1e9 + (delimiter != ",")
    return len(rows) - max(widths.values())


def _below_title(rows: list[_ParsedRow], where: str, headless: bool) -> list[_ParsedRow]:
    """The rows from the header on: a title, a comment or a heading fills few of the columns."""
    width = _usual_width(rows[len(rows) // 2 :])
    used = len({at for row in rows for at, cell in enumerate(row.cells[:width]) if cell})

    def is_title(row: _ParsedRow, following: _ParsedRow) -> bool:
        odd = len(row.cells) != width
        if odd and (row[0].startswith("#") or row.filled == 1):
            return True
        beside_index = not row[0] and row.filled == used - 1
        set_apart = odd and following.line > row.last_line + 1 and row.filled < following.filled
        return not headless and (set_apart or (2 * row.filled <= used and not beside_index))

    start = next((at for at, pair in enumerate(pairwise(rows)) if not is_title(*pair)), None)
    if start is None:
        start = len(rows) - 1 if rows[-1].filled == used else 0
    if start:
        log.warning(
            f"{where}: skipped {count_in_words(start, 'line')} above the table, which starts on "
            f"line {rows[start].line}: {shown([cell for cell in rows[0].cells if cell])}"
        )
    return rows[start:]


def _names(header: Sequence[str], body: Sequence[_ParsedRow], place: str) -> dict[int, str]:
    names: dict[int, str] = {}
    for position, name in enumerate(header):
        if name or (not names and any(row[position] for row in body)):
            names[position] = name
        elif any(row[position] for row in body):
            raise TreegenError(
                f"{place}: column {position + 1} has values but no name; "
                f"name it, or pass {option('header_line')} if the names are on another line"
            )
    check_distinct(list(names.values()), place)
    return names
