"""The residuals of a model of the mean on a file or a frame, summed a batch at a time."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import notation
from treegen.data.cells import holds_numbers, numbers_of, spell
from treegen.data.counting.counts import Floats
from treegen.data.distribution import Weighting
from treegen.data.files.leaves import Scorer
from treegen.data.files.outcomes import read_weighting, tallies
from treegen.data.groups import GroupCells
from treegen.data.raw import Batch, RawTable
from treegen.data.residuals import (
    CENTRE_ROWS,
    HUGE,
    SCALE_DOWN,
    SCALE_UP,
    TINY,
    Deviations,
    Residuals,
    ResidualSums,
    answers_of,
    centre_of,
)
from treegen.data.true_numbers import MOST_SHAPES, cleaned_target, infinite_target, plain_target
from treegen.data.values import Vocabulary, read_values, why_bad
from treegen.errors import TreegenError
from treegen.model import Feature, Model

log = logging.getLogger("treegen")


def sum_residuals(
    model: Model, table: RawTable, weighting: Weighting, target: str, by: str | None
) -> Residuals:
    scorer, reader = Scorer(model, table), TargetReader(plain_target(model, target), table)
    answers, groups = np.array(answers_of(model)), GroupCells(by)
    found: dict[tuple[int, ...], ResidualSums] = defaultdict(ResidualSums)
    centre, skipped = None, 0
    for batch in scorer.batches([target, *weighting.columns.values(), *groups.columns]):
        targets = reader.read(batch)
        present = ~np.isnan(targets)
        counts, weights = read_weighting(weighting, table, batch, present)
        reached = scorer.leaves(batch, None if weighting.count is None else counts)
        skipped += int(counts[~present].sum())
        numbers = groups.numbers(batch)
        keys: dict[str, NDArray[Any]] = {"group": numbers[present], "leaf": reached[present]}
        for key, tally in tallies(keys, counts[present], weights[present]):
            found[key] += ResidualSums(tally)
        weighed = present & (weights > 0)
        if not weighed.any():
            continue
        reached, targets, weights = reached[weighed], targets[weighed], weights[weighed]
        keys = {"group": numbers[weighed], "leaf": reached}
        if centre is None:
            centre = centre_of(targets[:CENTRE_ROWS])
        for key, sums in _deviations(keys, targets, answers.take(reached), weights):
            found[key] += ResidualSums(from_answer=sums)
        for key, sums in _deviations(keys, targets, centre, weights):
            found[key] += ResidualSums(from_centre=sums)
    for notice in (*scorer.notices(), *scorer.newly_missing()):
        log.warning(notice)
    cells = groups.cells
    by_cell = {(cells[group], leaf): sums for (group, leaf), sums in found.items()}
    return Residuals(by_cell, centre or 0.0, skipped)


def _deviations(
    keys: Mapping[str, NDArray[Any]], targets: Floats, origins: Floats | float, weights: Floats
) -> Iterator[tuple[tuple[int, ...], Deviations]]:
    """A combination of the keys comes once for each scale that its rows need."""
    sizes = np.maximum(np.abs(targets), np.abs(origins))
    scales = np.select([sizes > HUGE, sizes < TINY], [SCALE_DOWN, SCALE_UP], 1.0)
    gaps = targets * scales - origins * scales
    frame = pl.DataFrame({**keys, "scale": scales, "gap": gaps, "weight": weights})
    gap, weight = pl.col("gap"), pl.col("weight")
    sums = frame.group_by(*keys, "scale").agg(
        signed=(weight * gap).sum(),
        absolute=(weight * gap.abs()).sum(),
        squared=(weight * gap * gap).sum(),
    )
    for row in sums.iter_rows():
        yield row[: len(keys)], Deviations.unscaled(*row[len(keys) :])


@dataclass(frozen=True)
class TargetReader:
    """Reads a target that is a number, as training does."""

    plain: Feature
    table: RawTable

    def read(self, batch: Batch) -> Floats:
        """NaN where it is missing."""
        numbers = notation.mark_missing(self.plain, self._numbers(batch))
        if len(infinite := np.flatnonzero(np.isinf(numbers))):
            place = self.table.place(batch.lines[infinite[0]])
            raise infinite_target(place, self.plain.name, numbers[infinite[0]])
        return numbers

    def _numbers(self, batch: Batch) -> Floats:
        cells = batch.columns[self.plain.name]
        if holds_numbers(cells):
            return numbers_of(cells)
        text = spell(cells).cast(pl.String)
        if plain := notation.plain_numbers(text, self.plain.missing):
            return plain.numbers
        read = read_values(self._cleaned, Vocabulary(()), text)
        if read.bad is not None:
            row = int(read.bad.argmax())
            reason = why_bad(self._cleaned, text[row])
            raise TreegenError(f"{self.table.place(batch.lines[row])}: {reason}")
        return read.values

    @cached_property
    def _cleaned(self) -> Feature:
        """It takes a pass over the column, since one batch may leave a cell like 1,234 in doubt."""
        name, cell = self.plain.name, pl.col("cell")
        # 0,123 can only have a decimal comma, so a leading zero makes another shape.
        shape = pl.struct(
            digits=cell.str.replace_all("[0-9]", "0"), zero=cell.str.contains("^[^0-9]*0")
        )
        found = pl.DataFrame(schema={"cell": pl.String, "line": pl.Int64})
        for batch in self.table.batches([name]):
            columns = {"cell": spell(batch.columns[name]), "line": batch.line_array}
            rows = pl.DataFrame(columns).cast(found.schema)
            found = found.vstack(rows).filter(shape.is_first_distinct()).head(MOST_SHAPES)
        return cleaned_target(self.plain, self.table, found["cell"], found["line"].to_numpy())
