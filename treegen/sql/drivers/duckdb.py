"""DuckDB, in memory or on a file that is opened read-only."""

import json
import tempfile
from collections.abc import Mapping
from typing import Any

from treegen.sql.connection import (
    Countable,
    Records,
    as_text,
    database_file,
    interruptibly,
    types_by_kind,
)
from treegen.sql.spelling import literal


class DuckDB(Countable):
    module = extra = "duckdb"
    types = types_by_kind("VARCHAR", "DOUBLE", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        path = database_file(self.address.database)
        handle = driver.connect(path or ":memory:", bool(path), dict(self.address.options))
        handle.execute("SET enable_progress_bar = false")
        return handle

    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None:
        # One parameter for all the rows: executemany takes a millisecond for each.
        cells = ", ".join(f"cells[{index + 1}]" for index in range(len(columns)))
        source = """SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells"""
        statement = f"INSERT INTO temp.{table} SELECT {cells} FROM ({source})"
        self.handle.execute(statement, [json.dumps(as_text(rows))])

    def begin_snapshot(self) -> None:
        # By default DuckDB spills beside the database, where we may not write.
        if "temp_directory" not in self.address.options:
            folder = self._undo.enter_context(tempfile.TemporaryDirectory(prefix="treegen-"))
            self.query(f"SET temp_directory = {literal(self.dialect, folder)}")
        self.query("BEGIN")

    def keep(self, sql: str) -> str:
        self.query(f"CREATE OR REPLACE TEMPORARY TABLE {self._kept} AS {sql}")
        return self._kept

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        return interruptibly(lambda: self.handle.execute(sql).fetchall(), self.handle.interrupt)

    def _numbers(self, sql: str) -> list[Any]:
        run, cancel = self.handle.execute, self.handle.interrupt
        return interruptibly(lambda: [*run(sql).fetchnumpy().values()], cancel)
