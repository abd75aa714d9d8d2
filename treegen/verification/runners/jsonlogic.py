"""Runs JsonLogic on a Python engine."""

import json
import math
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from treegen.errors import NotInstalled
from treegen.verification.runners.job import Answer, Job, Row


def run(job: Job) -> list[Answer]:
    try:
        apply = import_module("json_logic").jsonLogic
    except ImportError:
        raise NotInstalled('in the treegen folder, run pip install ".[jsonlogic]"') from None
    return run_on(job, lambda logic, rows: [apply(logic, row) for row in rows])


def run_on(job: Job, engine: Callable[[Any, list[Row]], Sequence[Any]]) -> list[Answer]:
    rows = [_as_json(job, row) for row in job.rows]
    results = iter(engine(json.loads(job.source), [row for row in rows if row is not None]))
    several = len(job.columns) > 1
    return [None if row is None else next(results) if several else [next(results)] for row in rows]


def _as_json(job: Job, row: Row) -> Row | None:
    """Numbers arrive as JSON numbers, which cannot be infinite."""
    cells = {}
    for name, feature in job.model.tested.items():
        cell = job.portable(name, row[name], keep_text=False)
        if isinstance(cell, float) and math.isinf(cell):
            return None
        raw = isinstance(row[name], str) and (cell is None or feature.kind == "text")
        cells[name] = row[name] if raw and row[name] in ("", cell, *feature.missing) else cell
    return cells
