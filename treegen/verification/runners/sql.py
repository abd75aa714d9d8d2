"""Runs generated SQL on a temporary table."""

import logging
import re
from dataclasses import replace
from functools import partial
from typing import Any

from treegen.emit import compile_model
from treegen.emit.backends.sql_inputs import feature_types
from treegen.model import Feature, Kind
from treegen.sql.columns import SAFE_TYPES
from treegen.sql.connection import Connection
from treegen.sql.spelling import column_name
from treegen.verification.runners.job import EngineAnswer, Job, once_each

# What Python reads as a number and SQL engines may not: inf, nan, 1_000, other scripts' digits.
_ONLY_PYTHON = re.compile(r"(?i)inf|nan|_|(?![0-9])\d")


def run(connection: Connection, job: Job) -> list[EngineAnswer]:
    declared = feature_types(job.model, job.settings)
    loaded = {
        name: _column(connection, job, feature, declared.get(name))
        for name, feature in job.model.tested.items()
    }
    position = "treegen_position"
    while position in map(str.lower, loaded):
        position += "_"
    types = {position: connection.types["number"]}
    for name, (kind, _) in loaded.items():
        types[column_name(connection.dialect, job.model.tested[name])] = connection.types[kind]
    positions = map(float, range(len(job.rows)))
    rows = zip(positions, *(cells for _, cells in loaded.values()), strict=True)
    held = [row for row in rows if all(map(connection.holds, row))]
    source = _query(job, [name for name, (kind, _) in loaded.items() if kind == "number"])
    with connection.temporary(job.settings.name, types, held):
        results = connection.query(source)
    answers: list[EngineAnswer] = [None] * len(job.rows)
    for result in results:
        answers[int(result[0])] = result[len(types) :]
    return answers


def _query(job: Job, numbers: list[str]) -> str:
    """A column with `.` between thousands may hold doubles only if the query is told so."""
    declared = feature_types(job.model, job.settings)
    dotted = [name for name in numbers if "." in job.model.tested[name].thousands]
    added = [
        f"{name}: double" for name in dotted if SAFE_TYPES.get(declared.get(name, "")) != "number"
    ]
    if not added:
        return job.source
    settings = replace(job.settings, column_types=(*job.settings.column_types, *added))
    return compile_model(job.model, "sql", settings)


def _column(
    connection: Connection, job: Job, feature: Feature, declared: str | None
) -> tuple[Kind, list[Any]]:
    """Raw text stays text, as a plain import would leave it, wherever the query can read it.

    A column that also holds values, or whose type the query takes for granted, is loaded as values.
    """
    name = feature.name
    cells = [row[name] for row in job.rows]
    if feature.kind != "text" and declared and SAFE_TYPES[declared] == feature.kind:
        return feature.kind, once_each(partial(job.portable, name, keep_text=False), cells)
    if all(cell is None or isinstance(cell, str) for cell in cells):
        if feature.kind != "number":
            return "text", cells
        spelled = {cell.strip(feature.trim) for cell in cells if cell} - set(feature.missing)
        if not (odd := next(filter(_ONLY_PYTHON.search, sorted(spelled)), None)):
            reads_empty = connection.dialect.reads_empty or name in job.model.trained_with_missing
            return "text", cells if reads_empty else [cell or None for cell in cells]
        logging.getLogger("treegen").warning(
            f"Load column {name!r} as numbers: a SQL engine may not read {odd!r} from text."
        )
    as_is = {"text": str, "number": float, "boolean": bool}[feature.kind]
    return feature.kind, once_each(
        lambda cell: job.portable(name, cell, type(cell) is as_is), cells
    )
