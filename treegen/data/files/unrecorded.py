"""A file's cells that are written in a way that the model did not record.

A cell that the interpreter accepts has the interpreter's meaning, or is an error. A cell that the
interpreter refuses is read if it has one meaning, as `NA` and `1,5` have among numbers. The other
rows can only make a cell an error: they never decide its value.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from treegen.data import notation
from treegen.data.cells import Coded, encode
from treegen.data.raw import RawTable
from treegen.data.schema.summary import cleaning_in_words
from treegen.data.values import UNSEEN, Values, Vocabulary, as_categories, read_coded
from treegen.model import PADDING, Feature


def read_file_column(
    feature: Feature, vocabulary: Vocabulary, text: pl.Series, table: RawTable
) -> tuple[Values, list[str]]:
    """The values of a column of text, and a phrase for each cleaning step that the model lacks."""
    if feature.kind == "number" and feature.decimal == "." and text.dtype == pl.String:
        plain = notation.plain_numbers(text, feature.missing)
        if plain and not plain.missing:
            return Values(notation.mark_missing(feature, plain.numbers)), []
    coded = encode(text)
    if feature.kind == "text":
        values = read_coded(feature, vocabulary, coded)
        if values.unseen and not feature.verbatim:
            values = _refusing(values, coded, _near_misses(feature, vocabulary, coded.cells))
        return values, []
    if feature.kind == "boolean":
        found = notation.with_padding(feature, coded.cells)
        found = notation.with_missing_words(found, notation.clean(found, coded.cells))
        values = read_coded(found, vocabulary, coded)
    else:
        found, ambiguous = _number_notation(feature, coded.cells, table)
        values = _refusing(read_coded(found, vocabulary, coded), coded, ambiguous)
    recorded = cleaning_in_words(feature)
    return values, [step for step in cleaning_in_words(found) if step not in recorded]


def _number_notation(
    feature: Feature, cells: pl.Series, table: RawTable
) -> tuple[Feature, pl.Series]:
    """The notation to read the cells in, and the cells that are ambiguous under it."""
    recorded = feature.decimal if feature.thousands or feature.decimal != "." else None
    mark = table.decimal or recorded
    found = notation.with_number_notation(
        feature, cells, lambda cell: mark or table.settle(feature.name, cell)
    )
    text = notation.clean(found, cells)
    if recorded and mark:
        return notation.with_decimal(found, text, mark), pl.repeat(False, len(text), eager=True)
    either_way = text.str.contains(notation.EITHER_WAY)
    if mark:
        return found, either_way & (found.decimal != mark)
    # On its own, 1.234 has a decimal point, and so has 1,234 unless semicolons separate the cells.
    has_decimal_comma = text.str.contains(",", literal=True) & (table.delimiter == ";")
    return found, either_way & (has_decimal_comma != (found.decimal == ","))


def _near_misses(feature: Feature, vocabulary: Vocabulary, cells: pl.Series) -> pl.Series:
    """The unseen cells that would be known but for padding, or for how accents are stored."""

    def is_known(text: pl.Series) -> pl.Series:
        return pl.Series(vocabulary.of_text(as_categories(feature, text)) != UNSEEN)

    trimmed = cells.str.strip_chars(PADDING)
    composed, decomposed = trimmed.str.normalize("NFC"), trimmed.str.normalize("NFD")
    return ~is_known(cells) & (is_known(trimmed) | is_known(composed) | is_known(decomposed))


def _refusing(values: Values, coded: Coded, refused: pl.Series) -> Values:
    """The values, with the rows that hold a `refused` cell marked as bad."""
    if not refused.any():
        return values
    bad = coded.spread(refused.fill_null(False).to_numpy(), False)
    return replace(values, bad=bad if values.bad is None else np.logical_or(bad, values.bad))
