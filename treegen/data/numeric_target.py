"""Reading the target of a model of the mean on new rows, without listing its distinct cells."""

import logging
from dataclasses import replace
from functools import partial

import polars as pl

from treegen.data.notation import BadCell
from treegen.data.raw import Lines, RawTable
from treegen.data.schema.columns import Text, read_column
from treegen.errors import TreegenError, option
from treegen.model import Feature, Model

log = logging.getLogger("treegen")

# A cell's shape is its text with all digits alike. Numbers have far fewer shapes than this.
MOST_SHAPES = 10_000


def plain_target(model: Model, name: str) -> Feature:
    return Feature(name, "number", False, missing=model.options.missing if model.options else ())


def cleaned_target(
    plain: Feature, table: RawTable, cells: pl.Series, lines: Lines | None = None
) -> Feature:
    """With the cleaning that training would give it. `cells` holds text of each of its shapes."""
    untyped = replace(plain, kind="text", categorical=True)
    read = partial(read_column, untyped, cells, None, partial(table.settle, plain.name))
    with table.placing(cells, lines):
        column = read(None, log.warning)
        if isinstance(column, Text):
            try:
                column = read("number", log.warning)
            except BadCell as error:
                if option("missing") not in str(error):
                    raise
                # Only training has that option.
                problem = "is not a number; correct it, or leave the cell empty"
                raise BadCell(plain.name, error.cell, problem) from None
    return replace(column.feature, kind="number", booleans=column.feature.kind == "boolean")


def infinite_target(place: str, name: str, number: float) -> TreegenError:
    return TreegenError(
        f"{place}: the target {name!r} is {number}; correct it, or leave the cell empty"
    )
