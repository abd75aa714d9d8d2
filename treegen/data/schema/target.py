"""Reading the target, and deciding whether it holds classes or a number whose mean is wanted."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import notation
from treegen.data.cells import (
    distinct_numbers,
    encode,
    holds_numbers,
    holds_text,
    is_text,
    numbers_of,
    spell,
)
from treegen.data.dataset import Profile
from treegen.data.numeric_target import infinite_target
from treegen.data.raw import RawTable
from treegen.data.schema import columns, kinds
from treegen.data.schema.columns import Text
from treegen.data.schema.guess import check_guess, other_choices
from treegen.data.schema.kinds import MANY, are_whole
from treegen.data.schema.roles import ColumnReader
from treegen.data.table import Column
from treegen.errors import TreegenError, option
from treegen.model import PADDING, Feature, Kind, Label, Model, plain_number
from treegen.model.limits import MAX_CLASSES
from treegen.model.options import Options

_HEAD = 5000
_MANY_AMOUNTS = 50
# A number on fewer rows than this is too rare to be learnt as a class.
_FEWEST_IN_A_CLASS = 5

# What a column of numbers seems to hold. Counts and classes can look alike.
Seeming = Literal["measurements", "classes", "either"]


def with_objective(options: Options, target: str, old: Model | None) -> Options:
    """The options with an old model's objective, as retraining keeps what is predicted."""
    if old and options.objective is None:
        options = replace(options, objective=old.objective)
    is_mean = options.objective == "mean"
    if old and old.predicts_mean != is_mean:
        raise TreegenError(
            f"the old model predicts {'a number' if old.predicts_mean else 'classes'}; "
            f"leave out {option('objective', options.objective)}, or train without {option('old')}"
        )
    if is_mean and target in options.categorical:
        raise TreegenError(
            f"the target {target!r} cannot have both classes and a mean; "
            f"drop it from {option('categorical')}"
        )
    return options


def may_be_classes(table: RawTable, name: str, options: Options) -> bool:
    """Going by the first rows. Only classes need their cells listed as they are written."""
    if options.objective or _is_declared_categorical(table, name, options):
        return options.objective != "mean"
    first = next(filter(len, table.batches([name])), None)
    if first is None:
        return True
    cells = first.columns[name].head(_HEAD)
    if holds_numbers(cells):
        numbers = numbers_of(cells)
    elif is_text(cells) and (plain := notation.plain_numbers(cells.cast(pl.String), ())):
        numbers = plain.numbers
    else:
        return True
    feature = Feature(name, "number", False, missing=options.missing)
    return not _are_too_many(distinct_numbers(notation.mark_missing(feature, numbers)))


def read_target(reader: ColumnReader, name: str, profile: Profile, is_guessed: bool) -> Column:
    """Categories for classes, and plain numbers for a mean."""
    table, objective = reader.dataset.sample, reader.options.objective
    kind: Kind | None = None
    if reader.dataset.storage(name) == "number":
        kind = "number"
    elif table.typed and holds_text(profile.cells) and objective != "mean":
        # Where a table could have held numbers, its text stays text.
        kind = "text"
    column = reader.read(name, profile, kind, categorical=True)
    if objective == "mean":
        return _as_number(reader, column, profile, is_guessed)
    if _is_declared_categorical(table, name, reader.options):
        return _as_classes(reader, column, profile, is_guessed=False)
    if isinstance(column, Text):
        seeming = "classes" if objective else _judge_text(reader, column, profile)
    else:
        seeming = _judge_numbers(column.values, profile.rows, reader.rows)
        seeming = "measurements" if profile.unlisted else seeming
    if seeming == "classes" or (seeming == "either" and objective):
        return _as_classes(reader, column, profile, is_guessed)
    column = _as_number(reader, column, profile, is_guessed)
    if seeming == "measurements" and not objective:
        return column
    low, high = (plain_number(end) for end in profile.span(column))
    as_classes = option("objective", "label")
    found = "could be classes or amounts, as many of its numbers are rare"
    if reader.dataset.storage(name) == "text" and table.typed:
        found = "could be classes or amounts, as it is text that holds numbers"
    if objective:
        found, as_classes = "looks continuous", option("categorical", name)
    raise TreegenError(
        f"{table.where}: the target {name!r}, from {low} to {high}, {found}; pass "
        f"{option('objective', 'mean')} to predict a number, {as_classes} if each is a class, "
        f"or choose another with {option('target')}{other_choices(table, name)}"
    )


def _is_declared_categorical(table: RawTable, name: str, options: Options) -> bool:
    return name in options.categorical or name in table.nominal


def _judge_numbers(
    numbers: NDArray[np.float64], rows: NDArray[np.intp] | None, table_rows: int
) -> Seeming:
    """`rows` says how many rows hold each number, as in a `Profile`."""
    if _are_too_many(distinct_numbers(numbers[:_HEAD])):
        return "measurements"
    present = ~np.isnan(numbers) if rows is None else ~np.isnan(numbers) & (rows > 0)
    distinct = distinct_numbers(numbers[present])
    if _are_too_many(distinct) or _look_continuous(distinct, table_rows):
        return "measurements"
    if len(distinct) <= MANY:
        return "classes"
    positions = distinct.searchsorted(numbers[present])
    sizes = np.bincount(positions, None if rows is None else rows[present])
    return "either" if 4 * np.sum(sizes < _FEWEST_IN_A_CLASS) >= len(sizes) else "classes"


def _are_too_many(distinct: NDArray[np.float64]) -> bool:
    """To be classes, whatever the other rows hold."""
    return len(distinct) > (MAX_CLASSES if are_whole(distinct) else MANY)


def _look_continuous(distinct: NDArray[np.float64], rows: int) -> bool:
    if not are_whole(distinct):
        return len(distinct) >= max(5, rows / 2)
    # Halved, as the difference of two doubles can overflow.
    scattered = len(distinct) > MANY and distinct[-1] / 2 - distinct[0] / 2 > len(distinct)
    # Prices and loans come in round amounts, each of which many rows may share.
    are_round = len(distinct) > _MANY_AMOUNTS and np.median(np.diff(distinct)) >= 5
    return bool(scattered and (rows < 10 * len(distinct) or are_round))


def _judge_text(reader: ColumnReader, column: Text, profile: Profile) -> Seeming:
    """Amounts are read as text if a word is among them, they are very long, or a frame says so."""
    table, coded = reader.dataset.sample, column.coded
    if len(coded.cells) <= MANY:
        return "classes"
    feature = replace(column.feature, kind="number")
    feature = notation.with_number_notation(feature, coded.cells, lambda _: ".", signs=True)
    text = notation.clean(feature, coded.cells)
    numbers = notation.parse_numbers(feature, text)
    stray = text.is_not_null() & numbers.is_null()
    mostly_words = coded.count_rows(stray) > coded.count_rows(numbers.is_not_null())
    if mostly_words or numbers.drop_nulls().n_unique() <= MANY or notation.has_codes(text):
        return "classes"
    seeming = _judge_numbers(numbers.to_numpy(), coded.counts, reader.rows)
    if seeming != "classes" and stray.any():
        with table.placing(profile.cells, profile.lines):
            raise notation.BadCell(
                feature.name,
                coded.cells.filter(stray)[0],
                f"is not a number; correct it, pass {option('missing')} with that text, "
                f"or pass {option('objective', 'label')} if each value is a class",
            )
    if table.typed or text.str.contains("^[0-9]+$").all():
        # These may well be codes, so it takes more to doubt them, and they are never averaged.
        return "either" if seeming == "measurements" else "classes"
    return seeming


def _as_number(
    reader: ColumnReader, column: Column | Text, profile: Profile, is_guessed: bool
) -> Column:
    name = column.feature.name
    if isinstance(column, Text):
        column = reader.numbers(name, profile)
    if column.feature.kind == "boolean":
        are_words = reader.dataset.storage(name) == "text"
        column = replace(column, feature=replace(column.feature, kind="number", booleans=are_words))
    _check_labels(reader, column, profile)
    if is_guessed:
        check_guess(reader, column, profile)
    return column


def _as_classes(
    reader: ColumnReader, read: Column | Text, profile: Profile, is_guessed: bool
) -> Column:
    table, name = reader.dataset.sample, read.feature.name
    if profile.unlisted:
        raise TreegenError(
            f"{table.where}: {name!r} has over {len(profile.cells) - 1:,} values; "
            f"is it the right {option('target')}?{other_choices(table, name)}"
        )
    column = columns.by_value(read)
    may_lack = isinstance(read, Text) and not _is_declared_categorical(table, name, reader.options)
    if may_lack and (words := _words_for_no_label(column.feature, reader.old_classes)):
        column = reader.as_text(name, replace(profile, missing=profile.missing + words))
    _check_labels(reader, read if isinstance(read, Column) else column, profile)
    if is_guessed:
        check_guess(reader, column, profile)
    if column.feature.kind != "number":
        return column
    if reader.dataset.storage(name) == "number":
        return _with_all_digits(column, profile.cells)
    if _loses_spellings(column.feature, profile.cells):
        return reader.as_text(name, profile)
    return column


def _check_labels(reader: ColumnReader, column: Column, profile: Profile) -> None:
    """Some row must have a label, and no label is infinite."""
    table, name = reader.dataset.sample, column.feature.name
    if not profile.count_present(column):
        raise TreegenError(
            f"{table.where}: {name!r} holds no labels; choose another with {option('target')}"
        )
    if column.feature.categorical:
        return
    if infinite := [end for end in profile.span(column) if np.isinf(end)]:
        place = table.where
        if profile.lines is not None:
            place = table.place(profile.lines[(column.values == infinite[0]).argmax()])
        raise infinite_target(place, name, infinite[0])


def _words_for_no_label(labels: Feature, old_classes: Sequence[Label]) -> tuple[str, ...]:
    """The labels, such as `nan`, that only say that there is none."""
    texts = [str(label) for label in labels.categories]
    words = {text for text in texts if notation.is_missing_word(text)}
    # Beside EU or APAC, NA is North America.
    if any(re.fullmatch("(?!YES$|NO$)[A-Z]{2,}", text) for text in set(texts) - words):
        words.discard("NA")
    return tuple(sorted(words.difference(old_classes)))


def _with_all_digits(labels: Column, cells: pl.Series) -> Column:
    """Long whole numbers as they were stored, where doubles would merge or round them."""
    doubles = pl.Series(labels.feature.categories, dtype=pl.Float64)
    if cells.dtype.is_float() or not kinds.loses_digits(doubles):
        return labels
    coded = encode(spell(cells).set(pl.Series(labels.values < 0), None)).used()
    exact = [Decimal(cell) for cell in coded.cells]
    if any(number != number.to_integral_value() for number in exact):
        return labels
    classes = sorted(set(map(int, exact)))
    positions = {number: position for position, number in enumerate(classes)}
    codes = np.array([positions[int(number)] for number in exact])
    return Column(replace(labels.feature, categories=tuple(classes)), coded.spread(codes, -1))


def _loses_spellings(labels: Feature, cells: pl.Series) -> bool:
    """Whether reading labels as numbers drops a sign, as of 5%, or merges 1.1 with 1.10."""
    if labels.trim.strip(PADDING) or labels.thousands:
        return True
    if all(isinstance(label, int) for label in labels.categories):
        return False
    spellings = notation.clean(labels, spell(cells).cast(pl.String)).drop_nulls().n_unique()
    return spellings > len(labels.categories)
