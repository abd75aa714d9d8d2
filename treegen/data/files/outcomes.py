"""Where a model sends the rows of a file or a frame, counted a batch at a time."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.cells import ABSENT, encode, is_text, spell_cell
from treegen.data.counting.counts import Floats
from treegen.data.distribution import (
    Distribution,
    IsLabel,
    Outcomes,
    Tally,
    Weighting,
    bad_weighting_cell,
)
from treegen.data.files.leaves import Scorer
from treegen.data.files.unrecorded import read_file_column
from treegen.data.groups import GroupCell, GroupCells
from treegen.data.matching import Mask
from treegen.data.raw import Batch, RawTable
from treegen.data.schema.roles import check_label_spellings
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
) -> Outcomes:
    scorer, groups = Scorer(model, table), GroupCells(by)
    outcomes: dict[tuple[GroupCell, int, str | None], Tally] = defaultdict(Tally)
    seen: set[str | None] = set()
    for batch in scorer.batches([target, *weighting.columns.values(), *groups.columns]):
        coded = encode(batch.columns[target]).used()
        # A null has the code -1, and so the first place.
        cells, places = [None, *map(spell_cell, coded.cells.to_list())], coded.codes.astype(int) + 1
        seen.update(cells)
        check_label_spellings(model, target, len(seen))
        labelled = np.array([is_label(cell) for cell in cells]).take(places)
        counts, weights = read_weighting(weighting, table, batch, labelled)
        reached = scorer.leaves(batch, None if weighting.count is None else counts)
        keys = {"group": groups.numbers(batch), "leaf": reached, "place": places}
        group_cells = groups.cells
        for (group, leaf, place), tally in tallies(keys, counts, weights):
            outcomes[group_cells[group], leaf, cells[place]] += tally
    for notice in (*scorer.notices(), *scorer.newly_missing()):
        log.warning(notice)
    return dict(outcomes)


def count_distribution(model: Model, table: RawTable, weighting: Weighting) -> Distribution:
    scorer = Scorer(model, table)
    leaves: dict[int, Tally] = defaultdict(Tally)
    for batch in scorer.batches(list(weighting.columns.values())):
        counts, weights = read_weighting(weighting, table, batch)
        reached = scorer.leaves(batch, None if weighting.count is None else counts)
        for (leaf,), tally in tallies({"leaf": reached}, counts, weights):
            leaves[leaf] += tally
    for notice in scorer.notices():
        log.warning(notice)
    return Distribution(dict(leaves), scorer.missing_rows, scorer.unseen_rows)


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


def tallies(
    keys: Mapping[str, NDArray[Any]], counts: Floats, weights: Floats
) -> Iterator[tuple[tuple[int, ...], Tally]]:
    """For each combination of the keys that occurs."""
    squares = weights**2 / np.maximum(counts, 1)
    frame = pl.DataFrame({**keys, "rows": counts, "weight": weights, "squares": squares})
    for *key, rows, weight, square in frame.group_by(*keys, maintain_order=True).sum().iter_rows():
        yield tuple(key), Tally(int(rows), weight, square)
