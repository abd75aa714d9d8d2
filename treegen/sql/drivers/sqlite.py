"""SQLite, through the standard library."""

from collections.abc import Mapping
from typing import Any

from treegen.sql.connection import Connection, Records, database_file, types_by_kind


class SQLite(Connection):
    module = extra = "sqlite3"
    types = types_by_kind("TEXT", "REAL", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        path = database_file(self.address.database)
        uri = f"{path.as_uri()}?mode=ro" if path else ":memory:"
        return driver.connect(uri, uri=True)

    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None:
        marks = ", ".join("?" * len(columns))
        self.handle.executemany(f"INSERT INTO temp.{table} VALUES ({marks})", rows)
