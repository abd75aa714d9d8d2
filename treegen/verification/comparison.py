"""One engine's answers beside the interpreter's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from treegen.emit import Forms, Settings, compile_forms
from treegen.errors import EngineError
from treegen.model import Model
from treegen.model.interpreter import find_leaf
from treegen.model.outputs import output_values
from treegen.verification.runners.job import Answer, Job, Row, Runner
from treegen.verification.table_rows import ScoredRow


@dataclass(frozen=True, slots=True)
class Mismatch:
    row: Row
    expected: Sequence[Any]
    got: Answer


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


class Comparison:
    """The right answers on some batches of rows, worked out once for all engines."""

    def __init__(self, model: Model, batches: Iterable[Sequence[Row]]) -> None:
        self.model, self._forms = model, Forms(model)
        self.batches = [(rows, [self._leaf(row) for row in rows]) for rows in batches if rows]
        self._right: dict[tuple[str, ...], dict[int, list[Any]]] = {}

    def _leaf(self, row: Row) -> int:
        return row.leaf if isinstance(row, ScoredRow) else find_leaf(self.model, row)

    def _right_answers(self, job: Job) -> dict[int, list[Any]]:
        """By the position of the leaf."""
        outputs = job.settings.outputs
        if outputs not in self._right:
            rules = self._forms.rule_at.items()
            self._right[outputs] = {at: output_values(rule, job.columns) for at, rule in rules}
        return self._right[outputs]

    def _batches_for(self, runner: Runner) -> list[tuple[Sequence[Row], list[int]]]:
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
            source = compile_forms(self._forms, runner.backend, settings)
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
                        if isinstance(answer, EngineError) or list(answer) != right[leaf]:
                            found = Mismatch(rows[index], right[leaf], answer)
                            mismatches.setdefault((batch, index), found)
        figures = len(tried), len(set(tried.values())), len(self._forms.rules)
        return Result(runner.name, *figures, [*mismatches.values()], [*dict.fromkeys(errors)])
