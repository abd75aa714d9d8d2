"""PostgreSQL, through psycopg."""

from collections.abc import Mapping
from typing import Any

from treegen.sql.connection import Countable, Rows, types_by_kind


class PostgreSQL(Countable):
    module, extra = "psycopg", "postgresql"
    types = types_by_kind("text", "float8", "boolean")

    def _open(self, driver: Any) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "password": at.password}
        given = {"connect_timeout": 10, "dbname": at.database, **given, **at.options}
        settings = {key: value for key, value in given.items() if value}
        handle = driver.connect(**settings | {"autocommit": True, "client_encoding": "utf8"})
        # Compiling a large CASE takes far longer than running it.
        handle.execute("SET jit = off")
        return handle

    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None:
        with self.handle.cursor().copy(f"COPY pg_temp.{table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _drop(self, table: str) -> str:
        return f"DROP TABLE pg_temp.{table}"

    def holds(self, value: object) -> bool:
        return not (isinstance(value, str) and "\0" in value)

    def begin_snapshot(self) -> None:
        self.query("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        # The planner cannot tell how many rows pass a computed test, and guesses too few.
        self.query("SET LOCAL enable_nestloop = off; SET LOCAL work_mem = '64MB'")
        # So that doubles print in full, and a LIMIT takes the same rows each time.
        self.query("SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off")

    def describe(self, sql: str) -> list[tuple[str, str]]:
        with self._reporting():
            columns = self.handle.execute(f"{sql} LIMIT 0").description
        listed = ", ".join(f"format_type({column.type_code}, NULL)" for column in columns)
        (types,) = self.query(f"SELECT {listed}")
        return [(column.name, type_) for column, type_ in zip(columns, types, strict=True)]

    def keep(self, sql: str) -> str:
        # OFFSET stops the planner from working a column out again at each of its uses.
        return f"({sql} OFFSET 0)"

    def _numbers(self, sql: str) -> list[Any]:
        import numpy as np

        cursor = self.handle.execute(sql, binary=True)
        rows = np.fromiter(cursor, np.dtype((float, len(cursor.description))), cursor.rowcount)
        return list(rows.T)
