"""Rows that may not be what their place says: data as a header, and units or totals as data."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import polars as pl

from treegen.data.notation import is_missing_word, looks_like_number
from treegen.data.raw import Batch
from treegen.errors import TreegenError, option
from treegen.model import PADDING

log = logging.getLogger("treegen")

RowCells = Sequence[str]

_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|totale|итого|合计|总计|合計):?", re.IGNORECASE
)
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Inspector:
    """Stops at a row that is surely out of place, and points out one that only may be."""

    where: str
    # None for a file with no header.
    header_line: int | None
    # The user named the header's line, and so vouches for the rows below it.
    vouched: bool

    def header(self, line: int, names: RowCells, body: Sequence[RowCells]) -> None:
        """Names look like data where they recur below, or are numbers but no years or positions."""
        if self.vouched or _are_positions(names):
            return
        body = [row for row in body if row != names]
        like_data: list[bool] = []
        columns = list(zip_longest(names, *body, fillvalue=""))
        # Free text never recurs, but beside a label that does, a phrase is one more like the rest.
        has_label = any(name and name in column for name, *column in columns)
        for name, *column in columns:
            if is_missing_word(name):
                continue
            number = looks_like_number(name)
            if not number and _holds_numbers(column):
                return
            usual = _YEAR.fullmatch(name) or name == str(len(like_data))
            phrase = has_label and " " in name and _holds_free_text(column)
            like_data.append(name in column or phrase or (number and not usual))
        fraction = any(looks_like_number(name) and re.search(r"\d[.,]\d", name) for name in names)
        if body and (fraction or sum(like_data) > max(len(like_data) / 2, 1)):
            # Columns a, b, c may hold the values a, b, c. A label, though, would occur again too.
            self._report(
                line,
                f"looks like data, not column names: {shown(names)}",
                sure=sum(like_data) > 1 and (fraction or like_data[-1]),
                fix=f"name the columns with {option('columns')}",
                otherwise="these are the names",
            )

    def first_row(self, line: int, row: RowCells, below: Sequence[RowCells]) -> None:
        """Units are words above numbers, in a row with nothing in common with the others."""
        words = 0
        for cell, *column in zip_longest(row, *below, fillvalue=""):
            if is_missing_word(cell):
                continue
            if cell[0].isdigit() or looks_like_number(cell) or cell in column:
                return
            words += _holds_numbers(column)
        if len(below) > 1 and (words > 1 or words == sum(map(bool, row)) < len(row)):
            self._report(line, f"looks like a row of units or names, not data: {shown(row)}")

    def last_row(self, batch: Batch) -> None:
        """Totals are a word that no other row has, and otherwise only numbers."""
        columns = list(batch.columns.values())
        filled = [column for column in columns if (column[-1] or "").strip(PADDING)]
        if len(filled) < 2:
            return
        word, *rest = (column[-1].strip(PADDING) for column in filled)
        if _TOTAL.fullmatch(word) and all(map(looks_like_number, rest)) and _is_new(filled[0]):
            # A row of data would end in a label that other rows have too.
            sure = filled[-1] is not columns[-1] or _is_new(columns[-1])
            self._report(batch.lines[-1], "looks like a row of totals, not data", sure)

    def repeats(self, batch: Batch) -> None:
        """The header again is where a second file was joined to the first."""
        if len(batch.columns) == 1 or _are_positions(list(batch.columns)):
            return
        repeats = pl.repeat(True, len(batch), eager=True)
        for name, column in batch.columns.items():
            repeats &= column.eq_missing(name or None)
            if not repeats.any():
                return
        self._report(batch.lines[repeats.arg_true()[0]], "repeats the header")

    def _report(
        self,
        line: int,
        what: str,
        sure: bool = True,
        fix: str = "delete it",
        otherwise: str = "it is data",
    ) -> None:
        message = f"{self.where}, line {line} {what}; {fix}"
        if self.vouched or not sure:
            log.warning(f"{message}, unless {otherwise}")
        elif self.header_line is None:
            raise TreegenError(message)
        else:
            raise TreegenError(
                f"{message}, or pass {option('header_line', self.header_line)} if {otherwise}"
            )


def shown(cells: RowCells) -> str:
    text = ", ".join(cells)
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def _are_positions(names: RowCells) -> bool:
    """Whether the names are the 0, 1, 2 that pandas writes, perhaps beside an index."""
    named = [name for name in names if name]
    return named == list(map(str, range(len(named))))


def _holds_numbers(cells: Iterable[str]) -> bool:
    present = [cell for cell in cells if not is_missing_word(cell)]
    return bool(present) and all(map(looks_like_number, present))


def _holds_free_text(cells: RowCells) -> bool:
    return 2 * len({cell for cell in cells if " " in cell}) > len(cells)


def _is_new(column: pl.Series) -> bool:
    """Whether the last cell is the only one of its kind."""
    return bool(column.eq(column[-1]).sum() == 1)
