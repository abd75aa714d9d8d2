"""MySQL and MariaDB, through PyMySQL."""

import math
from collections.abc import Mapping
from typing import Any

from treegen.errors import TreegenError
from treegen.sql.connection import Connection, Records, types_by_kind


def _option(key: str, text: str) -> Any:
    """A URL holds only text, and PyMySQL would take "false" for true."""
    if key in ("port", "client_flag", "max_allowed_packet") or key.endswith("_timeout"):
        if not text.isdecimal():
            raise TreegenError(f"{key} in the URL must be a whole number")
        return int(text)
    if key in ("autocommit", "local_infile", "ssl_disabled") or key.startswith("ssl_verify_"):
        if text.lower() not in ("true", "false", "1", "0"):
            raise TreegenError(f"{key} in the URL must be true or false")
        return text.lower() in ("true", "1")
    return text


class MySQL(Connection):
    module, extra = "pymysql", "mysql"
    types = types_by_kind("LONGTEXT CHARACTER SET utf8mb4", "DOUBLE", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "password": at.password}
        options = {key: _option(key, value) for key, value in at.options.items()}
        given = {"database": at.database, **given, **options, "charset": "utf8mb4"}
        return driver.connect(**{key: value for key, value in given.items() if value})

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        with self.handle.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None:
        marks = ", ".join(["%s"] * len(columns))
        statement = f"INSERT INTO {table.replace('%', '%%')} VALUES ({marks})"
        self.handle.cursor().executemany(statement, rows)

    def _drop(self, table: str) -> str:
        return f"DROP TEMPORARY TABLE {table}"

    def holds(self, value: object) -> bool:
        return not isinstance(value, float) or math.isfinite(value)
