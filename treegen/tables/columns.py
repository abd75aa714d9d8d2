"""One column of raw cells, turned into values as `kinds` decides."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.model import Feature, Kind, plain_number
from treegen.tables import kinds, notation
from treegen.tables.cells import Coded, encode, holds_numbers, numbers_of, spell
from treegen.tables.notation import Settle
from treegen.tables.table import Column

# The values looked at first, which is enough to rule most things out.
_HEAD = 256


def read_column(blank: Feature, raw: pl.Series, settle: Settle, kind: Kind | None) -> Column:
    """The cells as text categories, or else as doubles; see `kinds.type_text`."""
    if holds_numbers(raw) and kind != "text":
        feature = replace(blank, kind=kind or ("boolean" if raw.dtype == pl.Boolean else "number"))
        numbers = notation.without_gaps(feature, numbers_of(raw))
        if kind != "boolean" or np.isin(numbers[~np.isnan(numbers)], (0, 1)).all():
            return Column(replace(feature, categorical=False), numbers)
    coded = encode(spell(raw)).used()
    feature = kinds.type_text(blank, coded.cells, coded.counts, settle, kind)
    text = notation.clean(feature, coded.cells)
    if feature.kind == "text":
        return as_categories(feature, coded, text)
    parsed = (
        kinds.parse_booleans(text)
        if feature.kind == "boolean"
        else notation.parse_numbers(feature, text)
    )
    numbers = notation.without_gaps(feature, parsed.to_numpy())
    return Column(replace(feature, categorical=False), coded.spread(numbers, np.nan))


def as_categories(feature: Feature, coded: Coded, text: pl.Series) -> Column:
    """The column whose category, for each of the coded cells, is in `text`."""
    categories = text.drop_nulls().unique().sort()
    feature = replace(feature, categories=tuple(categories.to_list()))
    if categories.equals(text):
        return Column(feature, coded.codes)
    positions = (text.rank("dense").cast(pl.Int32) - 1).fill_null(-1).to_numpy()
    return Column(feature, coded.spread(positions.astype(coded.codes.dtype), -1))


def _distinct(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    zeros, ones = np.count_nonzero(numbers == 0), np.count_nonzero(numbers == 1)
    if zeros and ones and zeros + ones == len(numbers):
        return np.array([0.0, 1.0])
    # Adding zero turns -0.0 into 0.0.
    return np.asarray(pl.Series(numbers).unique().drop_nans().sort().to_numpy() + 0.0)


def splits_by_value(column: Column, algorithm: str) -> bool:
    head = _distinct(column.values[:_HEAD])
    if len(head) and not kinds.splits_by_value(head, algorithm):
        return False
    return kinds.splits_by_value(_distinct(column.values), algorithm)


def by_value(column: Column) -> Column:
    """Numbers or booleans as categories."""
    if column.feature.categorical:
        return column
    numbers, distinct = column.values, _distinct(column.values)
    codes: NDArray[Any]
    if len(distinct) <= 2:
        codes = (numbers > distinct[:1].sum()).view(np.int8)
    else:
        codes = distinct.searchsorted(numbers).astype(np.int32)
    codes[np.isnan(numbers)] = -1
    values = map(bool if column.feature.kind == "boolean" else plain_number, distinct.tolist())
    return Column(replace(column.feature, categorical=True, categories=tuple(values)), codes)


def coded_of(column: Column) -> Coded:
    return Coded(pl.Series(column.feature.categories, dtype=pl.Object), column.values)


def why_misleading(column: Column) -> str | None:
    """What the column is, if a tree would learn nothing lasting from it."""
    feature, values = column.feature, column.values
    if feature.categorical:
        if not feature.categories:
            return "empty"
        categories = pl.Series(feature.categories, dtype=pl.String)
        dated = categories.str.contains("[0-9][-/.: 年]").any()
        if not dated and len(categories) < min(len(values) / 2, 18):
            return None
        counts = coded_of(column).counts
        if dated and kinds.are_dates(categories, counts):
            return "dates"
        identifier = kinds.is_identifier(len(categories), int(counts.sum()), len(values))
        return "an identifier" if identifier else None
    head = values[:_HEAD]
    if np.isnan(head[0]) and np.isnan(values).all():
        return "empty"
    if kinds.is_named_as_a_date(feature.name) and kinds.may_count_time(
        np.nanmin(values), np.nanmax(values)
    ):
        return "dates"
    if not kinds.are_whole(head) or len(_distinct(head)) < len(head):
        return None
    if not kinds.may_number_rows(feature.name, values.min(), values.max(), len(values)):
        return None
    return (
        "row numbers" if kinds.are_whole(values) and len(_distinct(values)) == len(values) else None
    )


def only_rows(column: Column, rows: NDArray[np.bool_]) -> Column:
    """The column on some of its rows, without the categories that only the others hold."""
    column = replace(column, values=column.values[rows])
    if not column.feature.categorical:
        return column
    used = coded_of(column).used()
    return Column(replace(column.feature, categories=tuple(used.cells.to_list())), used.codes)
