"""How people write values as text: padding, words for missing, decimal marks and currency signs.

What is found goes into a `Feature`, and `clean` and `parse_numbers` then do to a whole column
what the interpreter does to one cell.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.cells import is_text
from treegen.errors import TreegenError
from treegen.model import PADDING, Feature

# In any letter case, and only among numbers or booleans.
_MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "?", "null", "nan", "\\n")
SIGNS = "$€£¥₹%"
_SPACERS = " '’\xa0\u202f"


def _number(decimal: str, thousands: str) -> str:
    # India groups by two after the first three digits.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{2,3}})*[{thousands}][0-9]{{3}}"
    fraction = rf"(?:[{decimal}][0-9]*)?"
    plain = rf"(?:[0-9]+{fraction}|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return rf"^[+-]?(?:{grouped}{fraction}|{plain}|(?i:inf|infinity))$"


# By decimal mark: what may separate thousands, and a well-formed number.
_THOUSANDS = {".": "," + _SPACERS, ",": "." + _SPACERS}
_NUMBER = {mark: _number(mark, thousands) for mark, thousands in _THOUSANDS.items()}
ANY_NUMBER = "|".join(_NUMBER.values())
EITHER_WAY = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_LEADING_ZERO = r"^0[0-9]+$"

# Gives the decimal mark for a cell, such as 1,234, that its own column leaves in doubt.
Settle = Callable[[str], str]


class BadCell(TreegenError):
    """Raised where rows are not known, for `RawTable.placing` to add the line that holds `cell`."""

    def __init__(self, name: str, cell: str, problem: str) -> None:
        super().__init__(f"column {name!r}: {cell!r:.80} {problem}")
        self.cell = cell


def is_missing_word(cell: str) -> bool:
    return not cell or cell.lower() in _MISSING_WORDS


def looks_like_number(cell: str) -> bool:
    return re.match(ANY_NUMBER, cell.strip(SIGNS + PADDING)) is not None


class PlainNumbers(NamedTuple):
    # NaN where missing.
    numbers: NDArray[np.float64]
    # The words for a missing value that the cells use, beside those that were given.
    missing: set[str]


def plain_numbers(
    text: pl.Series, missing: Sequence[str], decimal: str = "."
) -> PlainNumbers | None:
    """The cells as doubles; None if one needs other cleaning, which takes a slower look."""
    if missing:
        text = text.set(text.is_in(missing).fill_null(False), None)
    if decimal != ".":
        if text.str.contains(".", literal=True).any():
            return None
        text = text.str.replace(decimal, ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False).to_numpy()
    unread = np.isnan(numbers)
    words: set[str] = set()
    if np.count_nonzero(unread) > text.null_count():
        if unread.all():
            return None
        words = set(text.filter(pl.Series(unread)).to_list()) - {None}
        if not all(word.lower() in _MISSING_WORDS for word in words):
            return None
    return None if has_codes(text) or _points_in_doubt(text) else PlainNumbers(numbers, words)


def has_codes(text: pl.Series) -> bool:
    """Whether some cell, such as 007, has a leading zero that a number would lose."""
    # Comparing is three times as fast as matching.
    suspects = (text >= "00") & (text < "0:")
    return bool(suspects.any() and text.filter(suspects).str.contains(_LEADING_ZERO).any())


def _points_in_doubt(text: pl.Series) -> bool:
    """Whether there are points, and each could as well separate thousands."""
    if any(cell and "." in cell and not re.match(EITHER_WAY, cell) for cell in text[:8].to_list()):
        return False
    pointed = text.str.contains(".", literal=True)
    return bool(pointed.any() and text.filter(pointed).str.contains(EITHER_WAY).all())


def clean(feature: Feature, cells: pl.Series) -> pl.Series:
    """The cells trimmed, and null where missing."""
    text = cells.str.strip_chars(feature.trim) if feature.trim else cells
    missing = text.is_in(feature.missing_tokens)
    return text.set(missing.fill_null(False), None) if missing.any() else text


def parse_numbers(feature: Feature, text: pl.Series) -> pl.Series:
    """Cleaned cells as doubles, and null where one is not a well-formed number."""
    if feature.thousands or feature.decimal != ".":
        allowed = _number(feature.decimal, re.escape(feature.thousands) or "\0")
        text = text.set(text.str.contains(allowed).not_().fill_null(False), None)
        marks = [*feature.thousands, feature.decimal]
        text = text.str.replace_many(marks, [""] * len(feature.thousands) + ["."])
    return text.cast(pl.Float64, strict=False)


def mark_missing(feature: Feature, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """The numbers, with NaN for any, such as -999, that stands for a missing value."""
    if not feature.missing_numbers:
        return numbers
    return np.where(np.isin(numbers, feature.missing_numbers), np.nan, numbers)


def with_padding(feature: Feature, cells: pl.Series, characters: str = PADDING) -> Feature:
    """The feature, trimming also those of `characters` that are around some cell."""
    padded = cells.filter(cells.str.contains(f"^[{characters}]|[{characters}]$"))
    if padded.is_empty():
        return feature
    found = [
        character
        for character in characters
        if character not in feature.trim
        and padded.str.contains(
            f"^[{characters}]*[{character}]|[{character}][{characters}]*$"
        ).any()
    ]
    return replace(feature, trim=feature.trim + "".join(found))


def with_missing_words(feature: Feature, text: pl.Series) -> Feature:
    """The feature, with the words for a missing value that the cleaned cells use."""
    short = text.filter(text.str.len_bytes() <= max(map(len, _MISSING_WORDS))).unique()
    words = short.filter(short.str.to_lowercase().is_in(_MISSING_WORDS))
    return replace(feature, missing=(*feature.missing, *sorted(words)))


def with_number_notation(
    feature: Feature, cells: pl.Series, settle: Settle, signs: bool = False
) -> Feature:
    """The feature, with the cleaning that reads the most cells as numbers.

    With `signs`, that includes dropping a currency or percent sign.
    """
    feature = with_padding(feature, cells)
    text = clean(feature, cells).drop_nulls()
    odd = text.filter(text.cast(pl.Float64, strict=False).is_nan().fill_null(True))
    feature = with_missing_words(feature, odd)
    odd = clean(feature, odd).drop_nulls()
    if odd.is_empty() and not _points_in_doubt(text):
        return replace(feature, thousands="", decimal=".") if shown_mark(text.head(64)) else feature
    # Two different signs are two units, which cannot be compared.
    found = odd.str.extract(f"([{SIGNS}])").drop_nulls().unique()
    if signs and len(found) == 1:
        feature = with_padding(feature, cells, PADDING + found[0])
    text = clean(feature, cells).drop_nulls()
    decimal = shown_mark(text)
    if decimal is None:
        doubtful = text.filter(text.str.contains(EITHER_WAY))
        mostly_numbers = 2 * text.str.contains(_NUMBER["."]).sum() > len(text)
        decimal = settle(doubtful[0]) if len(doubtful) and mostly_numbers else feature.decimal
    return with_decimal(feature, text, decimal)


def with_decimal(feature: Feature, text: pl.Series, decimal: str) -> Feature:
    """The feature with this decimal mark, and the thousands separators that the cells use."""
    numbers = text.filter(text.str.contains(_NUMBER[decimal]))
    thousands = (m for m in _THOUSANDS[decimal] if numbers.str.contains(m, literal=True).any())
    return replace(feature, thousands="".join(thousands), decimal=decimal)


def shown_mark(text: pl.Series) -> str | None:
    """The decimal mark that reads more of the cells than the other does."""
    point, comma = (text.str.contains(_NUMBER[mark]).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def table_mark(columns: Iterable[pl.Series]) -> str | None:
    """The decimal mark that a table's columns of numbers agree on, going by their first cells."""
    marks: set[str | None] = set()
    for column in columns:
        head = column.head(1000)
        if head.dtype.is_float() and (head.fill_nan(None) % 1 != 0).any():
            marks.add(".")
        elif is_text(head):
            text = head.cast(pl.String).drop_nulls().str.strip_chars(PADDING + SIGNS)
            if all(is_missing_word(cell) or looks_like_number(cell) for cell in text):
                marks.add(shown_mark(text))
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None
