"""One engine's answers beside the interpreter's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treegen.data import AS_FOUND, Reading, open_table
from treegen.data.files.leaves import score, score_quietly
from treegen.data.files.loading import raw_rows
from treegen.emit import Forms, Settings, compile_forms
from treegen.errors import EngineError, TreegenError
from treegen.model import Model
from treegen.model.interpreter import find_leaf, read_value
from treegen.model.outputs import TOLERANCE, OutputColumn, output_values
from treegen.verification.runners.job import EngineAnswer, Job, RawRow, Runner


class ScoredRow(dict[str, Any]):
    """Raw cells by column name, with the position of the leaf that `predict` sent them to."""

    def __init__(self, cells: RawRow, leaf: int) -> None:
        super().__init__(cells)
        self.leaf = leaf


def checked_rows(
    model: Model,
    data: Any,
    reading: Reading = AS_FOUND,
    limit: int | None = None,
    *,
    trained_on: bool = False,
) -> list[ScoredRow]:
    """At most `limit` evenly spaced raw rows. A cell of the wrong type is the table's fault."""
    table = open_table(data, reading)
    step, seen = 1, 0
    kept: list[ScoredRow] = []
    # The length is not known ahead, so every `step`th row is kept, and the step doubles as needed.
    for batch, leaves in score_quietly(model, table) if trained_on else score(model, table):
        while limit is not None and (seen + len(batch)) // step > 2 * limit:
            step, kept = 2 * step, kept[::2]
        chosen = np.arange(-seen % step, len(batch), step)
        rows = raw_rows(table, batch.take(chosen), model.tested.values())
        kept += map(ScoredRow, rows, leaves[chosen].tolist())
        seen += len(batch)
    if limit is not None and len(kept) > limit:
        kept = [kept[at * len(kept) // limit] for at in range(limit)]
    try:
        for row in kept:
            for name, feature in model.tested.items():
                read_value(feature, row[name])
    except TreegenError as error:
        raise TreegenError(
            f"{table.where}: {error}, so generated code stops there; "
            "correct the cell, or retrain on this table"
        ) from None
    return kept


@dataclass(frozen=True, slots=True)
class Mismatch:
    row: RawRow
    expected: Sequence[Any]
    got: EngineAnswer


@dataclass(frozen=True, slots=True)
class Result:
    engine: str
    rows: int = 0
    # Leaves that the rows reached, of those that any input can.
    reached: int = 0
    leaves: int = 0
    mismatches: Sequence[Mismatch] = ()
    # What stopped the engine from answering at all.
    errors: Sequence[str] = ()
    # Why it was not tried.
    skipped: str | None = None

    @property
    def ok(self) -> bool:
        return not (self.mismatches or self.errors)


def agrees(columns: Sequence[OutputColumn], answer: EngineAnswer, right: Sequence[Any]) -> bool:
    """Whether an engine's answer is the right one. Only a probability or a mean may differ."""
    if answer is None or isinstance(answer, EngineError) or len(answer) != len(right):
        return False
    return all(map(_cell_agrees, columns, answer, right))


def _cell_agrees(column: OutputColumn, got: Any, expected: Any) -> bool:
    if expected is None or not column.is_double:
        return bool(got == expected)
    if column.kind == "probability":
        return got == expected or (isinstance(got, float) and abs(got - expected) <= TOLERANCE)
    # A mean is never an integer or a DECIMAL, even one of the right value.
    return isinstance(got, float) and math.isclose(got, expected, rel_tol=TOLERANCE)


class Reference:
    """The right answers on some batches of rows, worked out once for all engines."""

    def __init__(self, model: Model, batches: Iterable[Sequence[RawRow]]) -> None:
        self.model, self.forms = model, Forms(model)
        self.batches = [(rows, [self._leaf(row) for row in rows]) for rows in batches if rows]
        self._right: dict[tuple[str, ...], dict[int, list[Any]]] = {}

    def _leaf(self, row: RawRow) -> int:
        return row.leaf if isinstance(row, ScoredRow) else find_leaf(self.model, row)

    def _right_answers(self, job: Job) -> dict[int, list[Any]]:
        """By the position of the leaf."""
        outputs = job.settings.outputs
        if outputs not in self._right:
            rules = self.forms.rule_at.items()
            self._right[outputs] = {at: output_values(rule, job.columns) for at, rule in rules}
        return self._right[outputs]

    def _batches_for(self, runner: Runner) -> list[tuple[Sequence[RawRow], list[int]]]:
        """A table's column holds one type. A program takes any, and is slow to compile."""
        if runner.dialect or len(self.batches) < 2:
            return self.batches
        rows = [row for rows, _ in self.batches for row in rows]
        return [(rows, [leaf for _, leaves in self.batches for leaf in leaves])]

    def run(self, runner: Runner, variants: Iterable[Settings]) -> Result:
        tried: dict[tuple[int, int], int] = {}
        mismatches: dict[tuple[int, int], Mismatch] = {}
        errors: list[str] = []
        for variant in variants:
            settings = replace(variant, dialect=runner.dialect or variant.dialect)
            source = compile_forms(self.forms, runner.backend, settings)
            for batch, (rows, leaves) in enumerate(self._batches_for(runner)):
                job = Job(self.model, settings, source, rows)
                try:
                    answers = runner.run(job)
                except EngineError as error:
                    errors.append(str(error))
                    continue
                right = self._right_answers(job)
                for index, (leaf, answer) in enumerate(zip(leaves, answers, strict=True)):
                    if answer is not None:
                        tried[batch, index] = leaf
                        if not agrees(job.columns, answer, right[leaf]):
                            found = Mismatch(rows[index], right[leaf], answer)
                            mismatches.setdefault((batch, index), found)
        figures = len(tried), len(set(tried.values())), len(self.forms.rules)
        return Result(runner.name, *figures, [*mismatches.values()], [*dict.fromkeys(errors)])
