"""The residuals of a model of the mean on a file or a frame, summed a batch at a time."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from treegen.data import notation
from treegen.data.cells import holds_numbers, numbers_of, spell
from treegen.data.counting.counts import Floats
from treegen.data.distribution import Weighting
from treegen.data.files.leaves import Scorer
from treegen.data.files.outcomes import read_weighting, tallied_rows
from treegen.data.groups import GroupCells
from treegen.data.numeric_target import MOST_SHAPES, cleaned_target, infinite_target, plain_target
from treegen.data.raw import Batch, RawTable
from treegen.data.residuals import (
    CENTRE_ROWS,
    HUGE,
    RESIDUAL_COLUMNS,
    SCALE_DOWN,
    SCALE_UP,
    TINY,
    Residuals,
    answers_of,
    centre_of,
    deviation_columns,
)
from treegen.data.totals import summed, totals_of
from treegen.data.values import Vocabulary, read_values, why_bad
from treegen.errors import TreegenError
from treegen.model import Feature, Model

log = logging.getLogger("treegen")


def sum_residuals(
    model: Model, table: RawTable, weighting: Weighting, target: str, by: str | None
) -> Residuals:
    scorer, reader = Scorer(model, table), TargetReader(plain_target(model, target), table)
    answers, groups = np.array(answers_of(model)), GroupCells(by)
    totals, centre, skipped = totals_of(RESIDUAL_COLUMNS), None, 0
    for batch in scorer.batches([target, *weighting.columns.values(), *groups.columns]):
        targets = reader.read(batch)
        present = ~np.isnan(targets)
        counts, weights = read_weighting(weighting, table, batch, present)
        skipped += int(counts[~present].sum())
        if centre is None and (weighed := present & (weights > 0)).any():
            centre = centre_of(targets[weighed][:CENTRE_ROWS])
        rows = tallied_rows(scorer, batch, weighting, counts, weights)
        rows = rows.with_columns(
            **groups.read(batch),
            **_deviations("answer", targets, answers.take(rows["leaf"]), weights),
            **_deviations("centre", targets, centre or 0.0, weights),
        )
        totals = summed(totals, summed(rows.filter(present)))
    for notice in (*scorer.notices(), *scorer.newly_missing()):
        log.warning(notice)
    return Residuals(totals, centre or 0.0, skipped)


def _deviations(
    name: str, targets: Floats, origins: Floats | float, weights: Floats
) -> dict[str, Floats]:
    sizes = np.maximum(np.abs(targets), np.abs(origins))
    scales = np.select([sizes > HUGE, sizes < TINY], [SCALE_DOWN, SCALE_UP], 1.0)
    gaps = targets * scales - origins * scales
    # Weights that overflow are refused once they are summed.
    with np.errstate(over="ignore", invalid="ignore"):
        signed = weights * gaps
        columns = scales, signed, np.abs(signed), signed * gaps
    return dict(zip(deviation_columns(name), columns, strict=True))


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
