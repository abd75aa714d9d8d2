"""What a column is, decided from its distinct cells and their counts, never from rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import notation
from treegen.data.cells import Coded
from treegen.data.notation import BadCell, Settle
from treegen.errors import option
from treegen.model import Feature, Kind

# Takes a notice for the user.
Warn = Callable[[str], None]

# Under the id3 algorithm, this many distinct whole numbers are still categories.
MOST_ID3_VALUES = 12
# More distinct numbers than this are measurements, not classes or categories.
MANY = 20
NEARLY_ALL = 0.95

_TRUE = ("true", "1", "1.0")
_FALSE = ("false", "0", "0.0")
_TRUE_OR_FALSE = "(?i-u)^(true|false)$"
_ONE_RUN_OF_DIGITS = r"^[^a-zA-Z0-9]*[0-9][0-9.,'’\s]*([eE][+-]?[0-9]+)?[^0-9]*$"
_MAY_BE_TYPED = f"{_ONE_RUN_OF_DIGITS}|{_TRUE_OR_FALSE}"
_AMOUNT = r"[0-9][0-9.,]*"
# A number with a unit or a sign that cannot be cleaned away: 12 kg, (3.25), 3.25-, -$3.
_WITH_UNIT = (
    rf"^(?:[-−(<>~\p{{Sc}}]+ ?{_AMOUNT}\)?|-?{_AMOUNT}(?:-| ?[%\p{{Sc}}]| [^\s0-9]+|[a-z°]+))$"
)


def fewest_rows(table_rows: int) -> float:
    """The rows that a category needs if a rule is to name it: 1% of the table, from 5 to 10."""
    return min(max(table_rows / 100, 5), 10)


def type_text(
    untyped: Feature, coded: Coded, text: pl.Series, settle: Settle, kind: Kind | None, warn: Warn
) -> Feature | None:
    """`untyped` as booleans or numbers, with the cleaning that fits, or None if it stays text.

    `text` holds the cells cleaned as text. A given `kind` must fit. `untyped.categorical` says
    that the user wants categories, so stray words are no error.
    """
    if kind == "text":
        return None
    # A column with no cell like a number or a boolean is text, with no need to parse it.
    if kind is None and not text.str.contains(_MAY_BE_TYPED).any():
        return None
    cells = coded.cells
    if kind == "boolean" or (kind is None and text.str.contains(_TRUE_OR_FALSE).any()):
        as_boolean = replace(
            notation.with_padding(untyped, cells), kind="boolean", categorical=True
        )
        as_boolean = notation.with_missing_words(as_boolean, text)
        words = notation.clean(as_boolean, cells)
        strays = cells.filter(words.is_not_null() & parse_booleans(words).is_null())
        if strays.is_empty():
            return as_boolean
        if kind:
            raise BadCell(untyped.name, strays[0], "is not true or false; correct it")

    as_number = notation.with_number_notation(
        replace(untyped, kind="number"), cells, settle, signs=True
    )
    text = notation.clean(as_number, cells)
    numbers = notation.parse_numbers(as_number, text)
    stray = text.is_not_null() & numbers.is_null()
    if kind is None and not text.count():
        return None
    if kind is None and notation.has_codes(text):
        if not (untyped.categorical or stray.any()) and numbers.n_unique() > MANY:
            warn(
                f"column {untyped.name!r} is read as text, as it has codes with leading zeros; "
                f"{option('numeric')} reads it as numbers"
            )
        return None
    if not stray.any() and (mixed := _mixed_percentages(as_number, cells, numbers)):
        if kind is None and untyped.categorical:
            return None
        raise BadCell(
            untyped.name,
            mixed[0],
            f"has no % sign and {mixed[1]!r:.80} has, so they may be on different scales; "
            "write every cell of the column in one way",
        )
    if not stray.any():
        long = kind is None and untyped.categorical and loses_digits(numbers)
        return None if long else as_number
    if kind or not untyped.categorical:
        _check_non_numbers(untyped.name, coded, text, stray, warn, required=kind is not None)
    return None


def _mixed_percentages(
    feature: Feature, cells: pl.Series, numbers: pl.Series
) -> tuple[str, str] | None:
    """A cell without a % sign and one with it, if there are both. Zero is the same either way."""
    if "%" not in feature.trim:
        return None
    signed = cells.str.contains("%", literal=True)
    bare = cells.filter(~signed & (numbers != 0))
    return (bare[0], cells.filter(signed)[0]) if len(bare) else None


def _check_non_numbers(
    name: str, coded: Coded, text: pl.Series, stray: pl.Series, warn: Warn, required: bool
) -> None:
    """Refuse a column of numbers with some cells that are not, or say why it became text."""
    cells, counts = coded.cells, coded.counts
    numeric = text.is_not_null() & ~stray
    with_unit = stray & text.str.contains(_WITH_UNIT).fill_null(False)
    # In the postcode 100xx, the letters hide digits and are no unit.
    with_unit &= ~text.str.ends_with("xx").fill_null(False)
    # More than three different units suggest codes, such as 12a and 7f.
    if text.filter(with_unit).str.replace(_AMOUNT, "").n_unique() <= 3:
        numeric |= with_unit
    share = counts[numeric.to_numpy()].sum() / counts[text.is_not_null().to_numpy()].sum()
    distinct = text.filter(numeric).n_unique() if share >= 0.5 else 0
    cell = cells.filter(stray)[0]
    if required or (share >= NEARLY_ALL and distinct > MANY):
        fix = f"correct it, or pass {option('missing')} with that text"
        if not required:
            fix += f", or {option('categorical')} or {option('ignore')} with the column's name"
        raise BadCell(name, cell, f"is not a number; {fix}")
    rare = counts[stray.to_numpy()].sum() <= (1 - NEARLY_ALL) * counts.sum()
    if distinct > 5 or (distinct and (rare or text.str.contains(r"[0-9][.,][0-9]").any())):
        warn(
            f"column {name!r} is read as text, because {cell!r:.80} is not a number; "
            f"correct it or pass {option('missing')}, or keep the text with {option('categorical')}"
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
