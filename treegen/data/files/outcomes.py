"""Where a model sends the rows of a file or a frame, counted a batch at a time."""

import logging

import numpy as np
import polars as pl

from treegen.data.cells import ABSENT, encode, is_text, spell_cell
from treegen.data.counting.counts import Floats
from treegen.data.distribution import (
    Distribution,
    IsLabel,
    Weighting,
    bad_weighting_cell,
)
from treegen.data.files.leaves import Scorer
from treegen.data.files.unrecorded import read_file_column
from treegen.data.groups import GroupCells
from treegen.data.matching import Mask
from treegen.data.raw import Batch, RawTable
from treegen.data.schema.roles import check_label_spellings
from treegen.data.totals import TALLY, summed, tallies, totals_of
from treegen.data.values import Vocabulary, read_values
from treegen.model import Feature, Model

log = logging.getLogger("treegen")


def count_outcomes(
    model: Model,
    table: RawTable,
    weighting: Weighting,
    target: str,
    is_label: IsLabel,
    by: str | None,
) -> pl.DataFrame:
    scorer, groups = Scorer(model, table), GroupCells(by)
    totals = totals_of(["cell", "leaf", "truth", *TALLY])
    seen: set[str | None] = {None}
    for batch in scorer.batches([target, *weighting.columns.values(), *groups.columns]):
        coded = encode(batch.columns[target]).used()
        cells = list(map(spell_cell, coded.cells.to_list()))
        seen.update(cells)
        check_label_spellings(model, target, len(seen))
        labelled = coded.spread(np.array([is_label(cell) for cell in cells], bool), False)
        counts, weights = read_weighting(weighting, table, batch, labelled)
        rows = tallied_rows(scorer, batch, weighting, counts, weights).with_columns(
            **groups.read(batch), truth=coded.spread_text(pl.Series(cells, dtype=pl.String))
        )
        totals = summed(totals, summed(rows))
    for notice in (*scorer.notices(), *scorer.newly_missing()):
        log.warning(notice)
    return totals


def count_distribution(model: Model, table: RawTable, weighting: Weighting) -> Distribution:
    scorer, totals = Scorer(model, table), totals_of(["leaf", *TALLY])
    for batch in scorer.batches(list(weighting.columns.values())):
        counts, weights = read_weighting(weighting, table, batch)
        totals = summed(totals, tallied_rows(scorer, batch, weighting, counts, weights))
    for notice in scorer.notices():
        log.warning(notice)
    leaves = {leaf: tally for (leaf,), tally in tallies(totals, "leaf").items()}
    return Distribution(leaves, scorer.missing_rows, scorer.unseen_rows)


def tallied_rows(
    scorer: Scorer, batch: Batch, weighting: Weighting, counts: Floats, weights: Floats
) -> pl.DataFrame:
    """Each row's leaf, and its own tally."""
    leaves = scorer.leaves(batch, None if weighting.count is None else counts)
    with np.errstate(over="ignore"):
        squares = weights**2 / np.maximum(counts, 1)
    return pl.DataFrame({"leaf": leaves, "rows": counts, "weight": weights, "squares": squares})


def read_weighting(
    weighting: Weighting, table: RawTable, batch: Batch, needed: Mask | bool = True
) -> tuple[Floats, Floats]:
    """For each row, how many rows it stands for, and their total weight.

    A bad cell is an error on a row that is `needed`, and is read as 1 on any other.
    """
    read = {"count": np.ones(len(batch)), "weight": np.ones(len(batch))}
    for role, name in weighting.columns.items():
        numbers = _read_numbers(name, table, batch)
        valid = np.isfinite(numbers) & (numbers >= 0)
        if role == "count":
            valid &= numbers == np.floor(numbers)
        if len(bad := np.flatnonzero(~valid & needed)):
            [cell] = batch.columns[name].slice(int(bad[0]), 1).to_list()
            place = table.place(batch.lines[bad[0]])
            raise bad_weighting_cell(place, role, name, None if cell is ABSENT else cell)
        read[role] = np.where(valid, numbers, 1.0)
    return read["count"], read["count"] * read["weight"]


def _read_numbers(name: str, table: RawTable, batch: Batch) -> Floats:
    """NaN where a cell is missing or is no number."""
    feature, column = Feature(name, "number", False), batch.columns[name]
    if not is_text(column):
        return read_values(feature, Vocabulary(()), column).values
    with table.placing(column, batch.lines):
        read, _ = read_file_column(feature, Vocabulary(()), column, table)
    return read.values if read.bad is None else np.where(read.bad, np.nan, read.values)
