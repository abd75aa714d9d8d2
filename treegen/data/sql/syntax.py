"""The SQL that counting needs beyond a dialect's names and values, as each engine spells it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from treegen.model import Value
from treegen.sql.dialects import DIALECTS, Dialect
from treegen.sql.spelling import literal


@dataclass(frozen=True)
class Sql:
    dialect: Dialect
    # 64 bits from a list of values.
    hash: str
    # Whether text matches a pattern.
    matches: str
    # The item of a list at a position from 0.
    item: str
    # Turns one row into a row for each item of a list.
    unnest: str
    # A date or a timestamp as a number.
    epoch: str
    # `unnest` for a list of structs, where several in one SELECT do not go in step.
    unnest_structs: str | None = None
    # How many items of a sorted list a number has reached, where there is a function for it.
    reached: str | None = None
    # The position from 1 of a value in a list, where that is quicker than a CASE.
    position: str | None = None
    # What some pairs of a key and a value give for a text, where that is quicker than a CASE.
    lookup: str | None = None
    # Whether a CASE works on a batch of rows at a time, and so is slow if they all part ways.
    vectorised: bool = False
    # Whether a scan reads only the columns that it needs.
    columnar: bool = True
    # The columns whose cells one scan counts.
    most_grouped: int = 50
    # On Spark, GROUPING SETS pad each row to every column, and take twice as long as `spread`.
    has_quick_grouping_sets: bool = True
    # A subquery whose columns are worked out once, however often they are used.
    fence: str = "({})"

    def value(self, value: Value | None) -> str:
        if isinstance(value, float) and not math.isfinite(value):
            spelled = repr(value).replace("inf", "Infinity").replace("nan", "NaN")
            return self.double(f"'{spelled}'")
        return literal(self.dialect, value)

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def double(self, expression: str) -> str:
        return self.dialect.double.format(expression)

    def table(self, name: str, columns: str, rows: Iterable[Iterable[Value]]) -> str:
        """Constant rows, to join with."""
        listed = ", ".join(f"({self.values(row)})" for row in rows)
        return f"(VALUES {listed}) AS {name}({columns})"

    def spread(self, **columns: Sequence[object]) -> str:
        """A SELECT item that makes several rows of each, from these lists of expressions."""
        if len(columns) > 1 and self.unnest_structs:
            rows = zip(*columns.values(), strict=True)
            structs = listed(f"struct({listed(map(_named, row, columns))})" for row in rows)
            return f"{self.unnest_structs.format(structs)} AS ({listed(columns)})"
        return listed(
            f"{self.unnest.format(listed(items))} AS {name}" for name, items in columns.items()
        )


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def pick(key: str, results: Mapping[Any, object]) -> str:
    return f"CASE {key} {' '.join(f'WHEN {k} THEN {v}' for k, v in results.items())} END"


def _named(expression: object, name: str) -> str:
    return f"{expression} AS {name}"


ENGINES = {
    "duckdb": Sql(
        DIALECTS["duckdb"],
        hash="CAST(hash({}) >> 1 AS BIGINT)",
        matches="regexp_matches({}, {})",
        item="[{}][{} + 1]",
        unnest="unnest([{}])",
        epoch="epoch({})",
        position="list_position([{}], {})",
        vectorised=True,
    ),
    "postgresql": Sql(
        DIALECTS["postgresql"],
        hash="hash_record_extended(ROW({}), 0)",
        matches="{} ~ {}",
        item="(ARRAY[{}])[{} + 1]",
        unnest="unnest(ARRAY[{}])",
        epoch="EXTRACT(EPOCH FROM {})",
        reached="width_bucket({}, ARRAY[{}])",
        columnar=False,
        most_grouped=1500,
        fence="({} OFFSET 0)",
    ),
    "spark": Sql(
        DIALECTS["spark"],
        hash="xxhash64({})",
        matches="{} RLIKE {}",
        item="get(array({}), {})",
        unnest="explode(array({}))",
        epoch="unix_micros(CAST({} AS TIMESTAMP))",
        unnest_structs="inline(array({}))",
        lookup="try_element_at(map({}), {})",
        has_quick_grouping_sets=False,
    ),
}
