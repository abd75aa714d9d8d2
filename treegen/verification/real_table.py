"""Checks the generated query on a user's own table, whose column types may surprise it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, time
from typing import Any
from uuid import UUID

from treegen.emit import Settings, compile_model
from treegen.errors import EngineError, TreegenError
from treegen.model import Model, Value
from treegen.model.interpreter import find_leaf, read_value
from treegen.model.outputs import output_columns
from treegen.model.rules import rules
from treegen.sql.columns import SAFE_TYPES, sniffed_booleans
from treegen.sql.connection import Connection, Countable
from treegen.sql.drivers import connect
from treegen.sql.spelling import column_name, identifier, table_name
from treegen.verification.comparison import Mismatch, Result, agrees

# By the engine's name. Any other, such as a 32-bit float or an enum, keeps its guard.
_TYPE_NAMES = {
    "text": r"text|varchar|character varying|string",
    "integer": r"u?(tiny|small|big|huge)?int|u?integer",
    "decimal": r"decimal\(.*|numeric",
    "double": r"double( precision)?",
    "boolean": r"boolean",
}


@dataclass(frozen=True, slots=True)
class TableResult:
    result: Result
    # For each feature, the rows that hold each category that training never saw.
    unseen: dict[str, Counter[Value]]


def verify_table(model: Model, engine: str, settings: Settings, limit: int) -> TableResult:
    """Read-only. Looks at the first `limit` rows that the engine gives."""
    with connect(engine) as connection, connection.transaction():
        name = f"{connection.address} table {settings.table}"
        # A missing table is the user's error. A missing column is reported as a failed check.
        table = table_name(connection.dialect, settings.fold(settings.table or ""))
        connection.query(f"SELECT 1 FROM {table} WHERE 1 = 0")
        try:
            found = _fetch(connection, model, settings, limit)
        except EngineError as error:
            return TableResult(Result(name, errors=[str(error)]), {})
    known = {
        key: set(each.categories)
        for key, each in model.tested.items()
        if each.categorical and not each.any_type
    }
    unseen: dict[str, Counter[Value]] = {key: Counter() for key in known}
    sniffed = {key: sniffed_booleans(feature) for key, feature in model.tested.items()}
    errors: dict[str, str] = {}
    mismatches, reached = [], set()
    columns = output_columns(model, ("label",))
    for (*cells, label), count in Counter(found).items():
        row = dict(zip(model.tested, cells, strict=True))
        for key, cell in row.items():
            if model.tested[key].kind == "text":
                if isinstance(cell, bool):
                    row[key] = sniffed[key].get(cell, cell)
                elif isinstance(cell, date | time | UUID):
                    row[key] = str(cell)
            elif cell in (b"\0", b"\1"):
                # MySQL's BIT(1).
                row[key] = cell == b"\1"
            try:
                value = read_value(model.tested[key], row[key])
            except TreegenError as error:
                errors.setdefault(key, f"{error}; convert the column")
                break
            if value is not None and key in known and value not in known[key]:
                unseen[key][value] += count
        else:
            reached.add(leaf := find_leaf(model, row))
            if not agrees(columns, [label], [model.nodes[leaf].label]):
                mismatches += [Mismatch(row, [model.nodes[leaf].label], [label])] * count
    figures = len(found), len(reached), len(rules(model))
    return TableResult(Result(name, *figures, mismatches, [*errors.values()]), unseen)


def column_types(model: Model, engine: str, table: str) -> tuple[str, ...]:
    """`Settings.column_types` for a table of an engine that treegen can train in."""
    with connect(engine) as connection:
        assert isinstance(connection, Countable)
        found = dict(connection.describe(f"SELECT * FROM {table_name(connection.dialect, table)}"))
    return tuple(
        f"{name}: {safe}"
        for name, feature in model.tested.items()
        for safe, pattern in _TYPE_NAMES.items()
        if SAFE_TYPES[safe] == feature.kind and re.fullmatch(pattern, found.get(name, "").lower())
    )


def _fetch(
    connection: Connection, model: Model, settings: Settings, limit: int
) -> list[tuple[Any, ...]]:
    """Each row's tested columns, then the label that the generated query gave it."""
    dialect, label = connection.dialect, "treegen_label"
    while label in map(str.lower, model.tested):
        label += "_"
    wanted = replace(settings, dialect=dialect.name, keep=tuple(model.tested), output_name=label)
    wanted = replace(wanted, outputs=("label",))
    scored = f"(\n{compile_model(model, 'sql', wanted)}) AS scored"
    names = [column_name(dialect, feature) for feature in model.tested.values()]
    *columns, result = (identifier(dialect, wanted.fold(name)) for name in (*names, label))

    def select(expressions: list[str]) -> list[tuple[Any, ...]]:
        listed = ", ".join([*expressions, result])
        return connection.query(f"SELECT {listed} FROM {scored} LIMIT {limit}")

    rows = select([*columns])
    # Drivers round a 32-bit float to its short decimal, and the query sees it widened.
    floats = [any(type(row[at]) is float for row in rows) for at in range(len(columns))]
    if dialect.name == "sqlite" or not any(floats):
        return rows
    return select(
        [dialect.double.format(c) if wide else c for c, wide in zip(columns, floats, strict=True)]
    )
