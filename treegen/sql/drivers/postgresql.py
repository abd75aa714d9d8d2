"""PostgreSQL, through psycopg.

A pooler such as PgBouncer hands the session to another client after each transaction. So settings
and temporary tables are made only inside one, which is rolled back.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from treegen.errors import EngineError
from treegen.sql.connection import Countable, Records, types_by_kind


class PostgreSQL(Countable):
    module, extra = "psycopg", "postgresql"
    types = types_by_kind("text", "float8", "boolean")

    def _open(self, driver: Any) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "password": at.password}
        given = {"connect_timeout": 10, "dbname": at.database, **given, **at.options}
        settings = {key: value for key, value in given.items() if value}
        # psycopg would prepare a query that is repeated, and that outlasts the transaction.
        fixed = {"autocommit": True, "client_encoding": "utf8", "prepare_threshold": None}
        return driver.connect(**settings | fixed)

    def close(self) -> None:
        self._roll_back()
        super().close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._begin()
        try:
            yield
        finally:
            self._roll_back()

    def _begin(self, mode: str = "") -> None:
        # Compiling a large CASE takes far longer than running it.
        self.query(f"BEGIN {mode}; SET LOCAL jit = off")

    def _roll_back(self) -> None:
        # If the connection is lost, the server has rolled back already.
        with suppress(EngineError), self._reporting():
            self.handle.rollback()

    @contextmanager
    def _empty_table(self, table: str, schema: str) -> Iterator[None]:
        with self.transaction():
            with self._reporting():
                self._create(table, schema)
            yield

    def _insert(self, table: str, columns: Mapping[str, str], rows: Records) -> None:
        with self.handle.cursor().copy(f"COPY pg_temp.{table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def holds(self, value: object) -> bool:
        if not isinstance(value, str):
            return True
        if "\0" in value:
            return False
        if value.isascii() or self.handle.info.parameter_status("server_encoding") == "UTF8":
            return True
        from psycopg.errors import UntranslatableCharacter

        with self._reporting():
            try:
                self.handle.execute("SELECT %s::text", [value])
            except UntranslatableCharacter:
                return False
        return True

    def begin_snapshot(self) -> None:
        self._begin("ISOLATION LEVEL REPEATABLE READ, READ ONLY")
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
