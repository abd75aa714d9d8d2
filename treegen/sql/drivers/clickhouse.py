"""ClickHouse, through chdb."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from treegen.errors import TreegenError
from treegen.sql.connection import Connection, Records, as_text, types_by_kind
from treegen.sql.spelling import literal


class ClickHouse(Connection):
    """The embedded build, chdb."""

    module, extra = "chdb.session", "clickhouse"
    types = types_by_kind("Nullable(String)", "Nullable(Float64)", "Nullable(Bool)")

    def _open(self, driver: Any) -> Any:
        if self.address.host or self.address.database:
            raise TreegenError("treegen runs only the embedded ClickHouse; use `clickhouse`")
        session = driver.Session()
        limits = ("max_query_size", "max_ast_elements", "max_expanded_ast_elements")
        session.query("SET " + ", ".join(f"{limit} = 1000000000" for limit in limits))
        session.query("SET output_format_json_quote_64bit_integers = 0")
        return session

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        lines = self.handle.query(sql, "JSONCompactEachRowWithNamesAndTypes").bytes().splitlines()
        if not lines:
            return []
        _, types, *rows = map(json.loads, lines)
        return [tuple(map(_as_typed, row, types)) for row in rows]

    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None:
        staged = ", ".join(f"c{index} Nullable(String)" for index in range(len(columns)))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.json")
            path.write_text("\n".join(map(json.dumps, as_text(rows))))
            source = f"file({literal(self.dialect, str(path))}, JSONCompactEachRow, '{staged}')"
            exactly = "SETTINGS precise_float_parsing = 1"
            self._query(f"INSERT INTO {table} SELECT * FROM {source} {exactly}")

    def _drop(self, table: str) -> str:
        return f"DROP TEMPORARY TABLE {table}"


def _as_typed(cell: Any, column_type: str) -> Any:
    """ClickHouse writes the double 2.0 as 2."""
    return float(cell) if type(cell) is int and "Float" in column_type else cell
