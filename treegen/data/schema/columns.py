"""One column of raw cells, turned into values as `kinds` decides."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import notation
from treegen.data.cells import Coded, distinct_numbers, encode, holds_numbers, numbers_of, spell
from treegen.data.dataset import Profile
from treegen.data.notation import Settle
from treegen.data.schema import kinds, misleading
from treegen.data.table import Column
from treegen.model import PADDING, Feature, Kind, plain_number

# A test is tried on so many values first, since most columns fail it there.
_HEAD = 256


@dataclass(frozen=True, eq=False)
class Text:
    """A column of text before its categories are sorted, which for an identifier would be slow."""

    feature: Feature
    coded: Coded
    # For each of the coded cells: its category, or null.
    cleaned: pl.Series


def read_column(
    untyped: Feature,
    raw: pl.Series,
    rows: NDArray[np.intp] | None,
    settle: Settle,
    kind: Kind | None,
    warn: kinds.Warn,
) -> Column | Text:
    """The cells as doubles, which booleans are too, or else as text; see `kinds.type_text`.

    `rows` says how many rows hold each cell, as in a `Profile`.
    """
    if holds_numbers(raw) and kind != "text":
        feature = replace(
            untyped, kind=kind or ("boolean" if raw.dtype == pl.Boolean else "number")
        )
        numbers = notation.mark_missing(feature, numbers_of(raw))
        if kind != "boolean" or np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
            return Column(replace(feature, categorical=False), numbers)
    coded = replace(encode(spell(raw)), repeats=rows).used()
    # Text is always trimmed, so that a padded file scores as its clean copy in every output.
    as_text = replace(untyped, kind="text", categorical=True, trim=PADDING)
    text = notation.clean(as_text, coded.cells)
    typed = kinds.type_text(untyped, coded, text, settle, kind, warn)
    if typed is None:
        return Text(as_text, coded, text)
    return Column(replace(typed, categorical=False), _parse(typed, coded))


def read_numbers(feature: Feature, raw: pl.Series) -> NDArray[np.float64]:
    """The cells of a feature whose cleaning is already known."""
    if holds_numbers(raw):
        return notation.mark_missing(feature, numbers_of(raw))
    return _parse(feature, encode(spell(raw)))


def _parse(feature: Feature, coded: Coded) -> NDArray[np.float64]:
    text = notation.clean(feature, coded.cells)
    parsed = (
        kinds.parse_booleans(text)
        if feature.kind == "boolean"
        else notation.parse_numbers(feature, text)
    )
    return coded.spread(notation.mark_missing(feature, parsed.to_numpy()), np.nan)


def as_doubles(column: Column) -> NDArray[np.float64]:
    """The numbers, or the positions of the categories, with NaN where missing."""
    if column.feature.categorical:
        return np.where(column.values < 0, np.nan, column.values)
    return column.values


def _categories(column: Text) -> Column:
    feature, coded, text = column.feature, column.coded, column.cleaned
    categories = (text.drop_nulls() if text.has_nulls() else text).unique().sort()
    feature = replace(feature, categories=tuple(categories.to_list()))
    if categories.equals(text):
        return Column(feature, coded.codes)
    positions = encode(text.cast(pl.Enum(categories))).codes
    return Column(feature, coded.spread(positions.astype(coded.codes.dtype), -1))


def splits_by_value(column: Column, algorithm: str) -> bool:
    head = distinct_numbers(column.values[:_HEAD])
    if len(head) and not kinds.splits_by_value(head, algorithm):
        return False
    return kinds.splits_by_value(distinct_numbers(column.values), algorithm)


def by_value(column: Column | Text) -> Column:
    """The column as categories."""
    if isinstance(column, Text):
        return _categories(column)
    numbers, distinct = column.values, distinct_numbers(column.values)
    codes: NDArray[Any]
    if len(distinct) <= 2:
        codes = (numbers > distinct[:1].sum()).view(np.int8)
    else:
        codes = distinct.searchsorted(numbers).astype(np.int32)
    codes[np.isnan(numbers)] = -1
    values = map(bool if column.feature.kind == "boolean" else plain_number, distinct.tolist())
    return Column(replace(column.feature, categorical=True, categories=tuple(values)), codes)


def coded_of(column: Column, rows: NDArray[np.intp] | None = None) -> Coded:
    return Coded(pl.Series(column.feature.categories, dtype=pl.Object), column.values, rows)


def why_misleading(
    column: Column | Text, profile: Profile, rows: int, stored_rows: int, is_first: bool
) -> str | None:
    """The reason to leave out a column. Under counts, `stored_rows` stand for the `rows`."""
    feature, unlisted = column.feature, profile.unlisted
    if isinstance(column, Text):
        count_values = partial(unlisted.count_values, feature) if unlisted else None
        return misleading.judge_text(column.cleaned, column.coded, rows, count_values)
    values = column.values
    if np.isnan(values[0]) and np.isnan(values).all():
        return "empty"

    span = partial(profile.span, column)
    if misleading.is_named_as_a_date(feature.name) and misleading.may_count_time(*span()):
        return "dates"
    # Row numbers are ruled out by the first values if possible, as the range may cost a scan.
    if not _all_differ(values[:_HEAD]):
        return None
    if not misleading.may_number_rows(feature.name, is_first, *span(), stored_rows):
        return None
    distinct = unlisted.count_values(feature)[1] if unlisted else len(values)
    return "row numbers" if distinct == stored_rows and _all_differ(values) else None


def _all_differ(numbers: NDArray[np.float64]) -> bool:
    return kinds.are_whole(numbers) and len(distinct_numbers(numbers)) == len(numbers)


def on_labelled_rows(column: Column, profile: Profile) -> Column:
    """Without the cells, and the categories, that only rows with no label hold."""
    if profile.labelled is None:
        return column
    column = replace(column, values=column.values[profile.labelled > 0])
    if not column.feature.categorical:
        return column
    used = coded_of(column).used()
    return Column(replace(column.feature, categories=tuple(used.cells.to_list())), used.codes)
