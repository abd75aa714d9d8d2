"""What a column is, decided from its distinct cells and their counts, never from rows.

`cells` is a Polars series of text without nulls, and `counts` says how many rows hold each.
"""

import logging
import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.model import Feature, Kind
from treegen.tables import notation
from treegen.tables.notation import BadCell, Settle

log = logging.getLogger("treegen")

Counts = NDArray[np.integer[Any]]

# Under --algorithm id3, this many distinct whole numbers are still categories.
MOST_ID3_VALUES = 12
# More distinct numbers than this are measurements, not classes or categories.
_MANY = 20
_NEARLY_ALL = 0.95
# Fewer rows than this are all different by chance.
_FEWEST_IDENTIFIERS = 5

_TRUE = ("true", "1", "1.0")
_FALSE = ("false", "0", "0.0")
_TRUE_OR_FALSE = "(?i-u)^(true|false)$"
_MAY_BE_TYPED = f"^[^a-zA-Z]*[0-9]|{_TRUE_OR_FALSE}"
_AMOUNT = r"[0-9][0-9.,]*"
# A number with a unit or a sign that cannot be cleaned away: 12 kg, (3.25), 3.25-, -$3.
_DRESSED = (
    rf"^(?:[-−(<>~\p{{Sc}}]+ ?{_AMOUNT}\)?|-?{_AMOUNT}(?:-| ?[%\p{{Sc}}]| [^\s0-9]+|[a-z°]+))$"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d{0,2})?"
_DAY = (
    r"(?:19|20)\d\d[-/.年][01]?\d[-/.月][0-3]?\d日?|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
    r"|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d|[0-3]?\d/[0-3]?\d/\d\d"
    rf"|[0-3]?\d[ -]{_MONTH}[ -](?:\d\d){{1,2}}|{_MONTH} [0-3]?\d,? \d{{4}}"
)
_DATE = rf"(?i)^(?:(?:{_DAY})(?:,?[ t]{_TIME})?|\d\d:\d\d:\d\d(?:\.\d+)?)$"
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[ _.-])?(id|key)|index|row|no\.?|#|unnamed: 0)|.*[a-z]I[dD]")
_DATE_NAME = re.compile(r"(?i:(.*[ _.-])?(date|datum|timestamp|when)([ _.-].*)?|.*_at)|.*[a-z]Date")
# Recent decades as a spreadsheet's serial numbers, as 20240131, and in seconds or milliseconds.
_DATE_RANGES = ((20_000, 60_000), (19e6, 21e6), (5e8, 3e9), (5e11, 3e12))


def type_text(
    blank: Feature, cells: pl.Series, counts: Counts, settle: Settle, kind: Kind | None = None
) -> Feature:
    """`blank` with the kind and the cleaning that fit the cells. A given `kind` must fit.

    `blank.categorical` says that the user wants categories, so stray words are no error.
    """
    as_text = replace(notation.with_padding(blank, cells), kind="text", categorical=True)
    if kind == "text":
        return as_text
    text = notation.clean(as_text, cells)
    # One cheap look settles most columns of words.
    if kind is None and text.count() and not text.str.contains(_MAY_BE_TYPED).any():
        return as_text
    if kind == "boolean" or (kind is None and text.str.contains(_TRUE_OR_FALSE).any()):
        as_boolean = replace(notation.with_gaps(as_text, text), kind="boolean")
        words = notation.clean(as_boolean, cells)
        strays = cells.filter(words.is_not_null() & parse_booleans(words).is_null())
        if strays.is_empty():
            return as_boolean
        if kind:
            raise BadCell(blank.name, strays[0], "is not true or false; correct it")

    as_number = notation.with_number_notation(
        replace(blank, kind="number"), cells, settle, signs=True
    )
    text = notation.clean(as_number, cells)
    numbers = notation.parse_numbers(as_number, text)
    stray = text.is_not_null() & numbers.is_null()
    if kind is None and not text.count():
        return as_text
    if kind is None and notation.has_codes(text):
        if not (blank.categorical or stray.any()) and numbers.n_unique() > _MANY:
            log.warning(
                f"column {blank.name!r} is read as text, because it has codes with leading zeros; "
                "--numeric reads it as numbers"
            )
        return as_text
    if not stray.any():
        long = kind is None and blank.categorical and loses_digits(numbers)
        return as_text if long else as_number
    if kind or not blank.categorical:
        _judge_strays(blank.name, cells, text, counts, stray, required=kind is not None)
    return as_text


def _judge_strays(
    name: str, cells: pl.Series, text: pl.Series, counts: Counts, stray: pl.Series, required: bool
) -> None:
    """Refuse a column of numbers with some cells that are not, or say why it became text."""
    numeric = text.is_not_null() & ~stray
    dressed = stray & text.str.contains(_DRESSED).fill_null(False)
    if text.filter(dressed).str.replace(_AMOUNT, "").n_unique() <= 3:
        numeric |= dressed
    share = counts[numeric.to_numpy()].sum() / counts[text.is_not_null().to_numpy()].sum()
    distinct = text.filter(numeric).n_unique() if share >= 0.5 else 0
    cell = cells.filter(stray)[0]
    if required or (share >= _NEARLY_ALL and distinct > _MANY):
        raise BadCell(
            name,
            cell,
            "is not a number; correct it, or pass --missing with that text"
            + ", or --categorical or --ignore with the column's name" * (not required),
        )
    rare = counts[stray.to_numpy()].sum() <= (1 - _NEARLY_ALL) * counts.sum()
    if distinct > 5 or (distinct and (rare or text.str.contains(r"[0-9][.,][0-9]").any())):
        log.warning(
            f"column {name!r} is read as text, because {cell!r:.80} is not a number; "
            "correct it or pass --missing, or keep the text with --categorical"
        )


def parse_booleans(text: pl.Series) -> pl.Series:
    """Cleaned cells as 1.0 and 0.0, and null where one is neither true nor false."""
    values = dict.fromkeys(_TRUE, 1.0) | dict.fromkeys(_FALSE, 0.0)
    return text.str.to_lowercase().replace_strict(values, default=None, return_dtype=pl.Float64)


def loses_digits(numbers: pl.Series) -> bool:
    """Whether distinct whole numbers may have become the same double."""
    return bool((numbers.is_finite() & numbers.abs().ge(1e15)).any())


def splits_by_value(distinct: NDArray[np.float64], algorithm: str) -> bool:
    """Whether numbers are categories. Any 13 of a column's distinct values are enough to tell."""
    if ((distinct == 0) | (distinct == 1)).all():
        return len(distinct) > 0
    return algorithm == "id3" and len(distinct) <= MOST_ID3_VALUES and are_whole(distinct)


def are_whole(numbers: NDArray[np.float64]) -> bool:
    return bool((np.isfinite(numbers) & (numbers == np.floor(numbers))).all())


def are_dates(categories: pl.Series, counts: Counts) -> bool:
    dates = counts[categories.str.contains(_DATE).to_numpy()].sum()
    return bool(dates and dates >= _NEARLY_ALL * counts.sum())


def is_named_as_a_date(name: str) -> bool:
    return _DATE_NAME.fullmatch(name) is not None


def may_count_time(low: float, high: float) -> bool:
    return any(start <= low and high <= end for start, end in _DATE_RANGES)


def is_identifier(distinct: int, present: int, rows: int) -> bool:
    """Whether text is different in nearly every row that has any."""
    enough = present > _MANY or present == rows >= _FEWEST_IDENTIFIERS
    return enough and distinct >= 0.9 * present


def may_number_rows(name: str, low: float, high: float, rows: int) -> bool:
    """Whether whole numbers from `low` to `high`, if all different, only tell rows apart."""
    counts_up = low in (0, 1) and high - low + 1 == rows
    named = high - low + 1 >= rows and _IDENTIFIER_NAME.fullmatch(name) is not None
    return rows >= _FEWEST_IDENTIFIERS and (counts_up or named)


def looks_continuous(distinct: NDArray[np.float64], rows: int) -> bool:
    """Whether labels that are numbers, given sorted, measure something rather than name it."""
    if not are_whole(distinct):
        return len(distinct) > _MANY or len(distinct) >= max(5, rows / 2)
    scattered = len(distinct) > _MANY and distinct[-1] - distinct[0] > 2 * len(distinct)
    return bool(scattered and rows < 10 * len(distinct))
