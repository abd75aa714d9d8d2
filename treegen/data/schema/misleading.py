"""Columns from which a tree would learn nothing that lasts: identifiers, dates and free text."""

import re
from collections.abc import Callable

import polars as pl

from treegen.data.cells import Coded
from treegen.data.schema.dates import are_dates
from treegen.data.schema.kinds import MANY, NEARLY_ALL, fewest_rows
from treegen.model import Feature

# Text is an identifier if it has this many distinct values per row.
MOSTLY = 0.9
# Fewer rows than this are all different by chance.
_FEWEST_IDENTIFIERS = 5
# In fewer rows than this, a count under an ordinary name is more likely a level or an hour.
_FEWEST_COUNTED = 10
_WORDS_IN_A_PHRASE = 3
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = r"[\p{Han}\p{Hiragana}]{1,2}|[^\s\p{Han}\p{Hiragana}]+"

# pandas calls an unnamed first column "Unnamed: 0", and DuckDB "column0".
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|key)|index|row.?(no|num|number)?|n[or]\.?|#|unnamed: 0|column0+|[编序]号)"
    r"|.*[a-z]I[dD]"
)
_DATE_NAME = re.compile(
    r"(?i:(.*[ _.-])?(?<![ _]to.)(date|datum|timestamp)([ _.-].*)?|.*_at)|.*[a-z](?<!To)Date"
)
# Recent decades as a spreadsheet's serial numbers, as 20240131, and in seconds or milliseconds.
_DATE_RANGES = ((20_000, 60_000), (19e6, 21e6), (5e8, 3e9), (5e11, 3e12))


def judge_text(
    text: pl.Series, coded: Coded, rows: int, count_values: Callable[[], tuple[int, int]] | None
) -> str | None:
    """Why to leave out a column of these cleaned cells, which are null where missing.

    Where they are only some of its cells, `count_values` is `Unlisted.count_values`.
    """
    present = coded.count_rows(text.is_not_null() if text.has_nulls() else None)
    if not present:
        return "empty"
    # The full pattern for dates is slow, so a looser one is tried first.
    if text.str.contains("[0-9][-/.: 年]|[a-zA-Z]{3}[-. ]*[0-9]{2}").any():
        dates = coded.count_rows(are_dates(text))
        if dates >= NEARLY_ALL * present:
            return "dates"
    if count_values:
        present, distinct = count_values()
    elif len(text) < MOSTLY * present:
        return None
    else:
        distinct = text.drop_nulls().n_unique()
    enough = present > MANY or (present == rows and rows >= _FEWEST_IDENTIFIERS)
    return "an identifier" if enough and distinct >= MOSTLY * present else None


def is_free_text(feature: Feature, rows: int) -> bool:
    """Whether the categories are phrases, and too many for so many rows to be a list of choices."""
    if feature.kind != "text":
        return False
    values = len(feature.categories)
    mostly_distinct = values >= max(_FEWEST_IDENTIFIERS, MOSTLY * rows)
    mostly_rare = values >= max(MANY, rows / fewest_rows(rows))
    if not (mostly_distinct or mostly_rare):
        return False
    words = pl.Series(feature.categories, dtype=pl.String).str.count_matches(_WORD)
    return words.sum() >= _WORDS_IN_A_PHRASE * values


def is_named_as_an_index(name: str) -> bool:
    """As pandas and R head an index that has no name of its own."""
    return name in ("", "rownames", "row.names") or name.startswith("__index_level_")


def is_named_as_a_date(name: str) -> bool:
    return _DATE_NAME.fullmatch(name) is not None


def may_count_time(low: float, high: float) -> bool:
    return any(start <= low and high <= end for start, end in _DATE_RANGES)


def may_number_rows(name: str, first: bool, low: float, high: float, rows: int) -> bool:
    """Whether whole numbers from `low` to `high`, if all different, only tell rows apart.

    In a small table a real feature may well run from 1 up, so there it must be the `first` column.
    """
    counts_up = low in (0, 1) and high - low + 1 == rows
    if _IDENTIFIER_NAME.fullmatch(name):
        return rows >= _FEWEST_IDENTIFIERS and high - low + 1 >= rows
    return counts_up and (rows > MANY or (first and rows >= _FEWEST_COUNTED))
