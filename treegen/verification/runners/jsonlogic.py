"""Runs JsonLogic on a Python engine."""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from treegen.errors import NotInstalled
from treegen.model import Feature
from treegen.verification.runners.job import EngineAnswer, Job, RawRow

_BOOLEAN_WORDS = ("true", "True", "TRUE", "1", "false", "False", "FALSE", "0")


def run(job: Job) -> list[EngineAnswer]:
    try:
        apply = import_module("json_logic").jsonLogic
    except ImportError:
        raise NotInstalled('in the treegen folder, run pip install ".[jsonlogic]"') from None
    return run_on(job, lambda logic, rows: [apply(logic, row) for row in rows])


def run_on(job: Job, engine: Callable[[Any, list[RawRow]], Sequence[Any]]) -> list[EngineAnswer]:
    """Each row is sent raw. One that gets null is sent again with its cells cleaned."""
    logic = json.loads(job.source)

    def results(rows: dict[int, RawRow]) -> dict[int, Any]:
        sent = {index: row for index, row in rows.items() if _fits_json(row)}
        found = engine(logic, list(sent.values())) if sent else []
        return dict(zip(sent, found, strict=True))

    converted = job.converted(partial(_as_json, job))
    rows: list[RawRow] = [dict(zip(job.model.tested, row, strict=True)) for row in converted]
    first = results(dict(enumerate(rows)))
    found = {index: result for index, result in first.items() if result is not None}
    found |= results({index: _cleaned(job, rows[index]) for index in first if index not in found})

    def answer(result: Any) -> EngineAnswer:
        return list(map(job.with_point, result if isinstance(result, list) else [result]))

    return [answer(found[index]) if index in found else None for index in range(len(rows))]


def _fits_json(row: RawRow) -> bool:
    return not any(isinstance(cell, float) and math.isinf(cell) for cell in row.values())


def _as_json(job: Job, feature: Feature, cell: Any) -> Any:
    """JSON has null in place of NaN."""
    cell = job.portable(feature.name, cell)
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _cleaned(job: Job, row: RawRow) -> RawRow:
    """Only the cells that need it change, so a null for any other cell stays, as a mismatch."""
    return {
        name: job.portable(name, cell, keep_text=_is_clean(job.model.tested[name], cell))
        for name, cell in row.items()
    }


def _is_clean(feature: Feature, cell: Any) -> bool:
    if feature.any_type and not isinstance(cell, str):
        return True
    if feature.kind == "text":
        return isinstance(cell, str) and cell == cell.strip(feature.trim)
    if cell in feature.missing_tokens:
        return True
    if feature.kind == "boolean":
        return cell in (True, False, *_BOOLEAN_WORDS)
    return isinstance(cell, float)
