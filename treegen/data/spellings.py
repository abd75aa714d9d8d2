"""Categories that look alike. A rare spelling is a slip; two common ones may be two codes."""

import logging
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.schema.columns import Text, by_value, coded_of
from treegen.data.table import Column
from treegen.errors import option
from treegen.model import Feature
from treegen.model.describing.wording import count_in_words

log = logging.getLogger("treegen")

_SHOWN = 3


def folded(text: str, ignore_case: bool = True) -> str:
    """What the spellings of one category share. An accent is the same however it is stored."""
    if ignore_case:
        return unicodedata.normalize("NFKC", text).casefold()
    return unicodedata.normalize("NFC", text)


def loosely(text: str) -> str:
    """What spellings that look alike share."""
    return " ".join(folded(text).split()).rstrip(".") or text


def settle_spellings(
    column: Column, rows: NDArray[np.intp] | None, ignore_case: bool, old: Feature | None = None
) -> Column:
    """The column with one category for each word, and the other spellings on its feature.

    `rows` says how many rows hold each of the column's values, as in a `Profile`. The categories
    of the `old` model's feature keep their spelling.
    """
    if column.feature.kind != "text":
        return column
    name, cells = column.feature.name, cast(tuple[str, ...], column.feature.categories)
    known = cast(tuple[str, ...], old.categories) if old and old.kind == "text" else ()
    recorded = dict(old.spellings) if old else {}
    category_of = {cell: recorded[cell] for cell in cells if cell in recorded}
    if category_of or _alike({*cells, *known}, loosely):
        coded = coded_of(column, rows)
        counts: dict[str, int] = defaultdict(int, dict.fromkeys(known, 0))
        for cell, count in zip(cells, coded.counts.tolist(), strict=True):
            counts[category_of.get(cell, cell)] += count
        merged = _merge(name, counts, set(known), ignore_case)
        for cell in cells:
            category = category_of.get(cell, cell)
            category_of[cell] = merged.get(category, category)
        text = pl.Series([category_of[cell] for cell in cells], dtype=pl.String)
        column = by_value(Text(column.feature, coded, text))
    categories = cast(tuple[str, ...], column.feature.categories)
    spellings = _with_stored_forms(
        recorded | category_of, categories, (*known, *column.feature.missing)
    )
    return replace(column, feature=replace(column.feature, spellings=spellings))


def _merge(name: str, counts: dict[str, int], known: set[str], ignore_case: bool) -> dict[str, str]:
    """The category that each merged spelling joins. `counts` loses those spellings."""
    category_of: dict[str, str] = {}

    def usual_and_others(group: Sequence[str]) -> tuple[str, list[str]]:
        usual = max(group, key=lambda spelling: (spelling in known, counts[spelling]))
        return usual, [each for each in group if each != usual and each not in known]

    def join(spelling: str, category: str) -> None:
        counts[category] += counts.pop(spelling)
        category_of[spelling] = category

    for group in _alike(counts, partial(folded, ignore_case=ignore_case)):
        usual, others = usual_and_others(group)
        for spelling in others:
            join(spelling, usual)
    slips = []
    for group in _alike(counts, loosely):
        usual, others = usual_and_others(group)
        for spelling in [each for each in others if _is_slip(counts[each], counts[usual])]:
            slips.append(f"{_with_rows(spelling, counts)} as {usual!r}")
            join(spelling, usual)
    if slips:
        log.warning(f"column {name!r}: read {_some(slips)}")
    _point_out(name, {spelling: rows for spelling, rows in counts.items() if rows})
    # A spelling may have joined one that then proved to be a slip.
    return {spelling: category_of.get(to, to) for spelling, to in category_of.items()}


def _is_slip(rows: int, usual_rows: int) -> bool:
    """One row beside 3, five beside 100, or fifty beside 10,000."""
    return usual_rows >= 3 and rows <= max(1, math.sqrt(usual_rows) / 2)


def _point_out(name: str, counts: Mapping[str, int]) -> None:
    if groups := _alike(counts, loosely):
        shown = [" and ".join(_with_rows(each, counts) for each in group) for group in groups]
        differ_in_case = _alike(counts, folded)
        fix = f"{option('ignore_case', True)} merges them" if differ_in_case else "correct any typo"
        log.warning(
            f"column {name!r} has spellings that look alike, kept apart: {_some(shown)}; {fix}"
        )


def _with_stored_forms(
    category_of: Mapping[str, str], categories: Sequence[str], reserved: Collection[str]
) -> tuple[tuple[str, str], ...]:
    """`Feature.spellings`: those that lead to a category, and each accent stored the other way."""
    present = set(categories)
    pairs = {spelling: to for spelling, to in category_of.items() if to in present}
    pairs |= {category: category for category in categories if not category.isascii()}
    for spelling, category in sorted(pairs.items()):
        for form in ("NFC", "NFD"):
            pairs.setdefault(unicodedata.normalize(form, spelling), category)
    taken = present.union(reserved)
    return tuple(sorted(pair for pair in pairs.items() if pair[0] not in taken))


def _alike(spellings: Collection[str], key: Callable[[str], str]) -> list[list[str]]:
    """Each two or more spellings that share a key, sorted."""
    groups: dict[str, list[str]] = defaultdict(list)
    for spelling in spellings:
        groups[key(spelling)].append(spelling)
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)


def _with_rows(spelling: str, counts: Mapping[str, int]) -> str:
    return f"{spelling!r} ({count_in_words(counts[spelling], 'row')})"


def _some(items: Sequence[str]) -> str:
    return "; ".join(items if len(items) <= _SHOWN else [*items[:_SHOWN], "..."])
