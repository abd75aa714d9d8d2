"""One class for each engine that treegen can run."""

import json
import math
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from treegen.databases.connection import Connection, Rows
from treegen.dialects.spelling import literal
from treegen.errors import TreegenError
from treegen.model import Kind


def _types(text: str, number: str, boolean: str) -> Mapping[Kind, str]:
    return MappingProxyType({"text": text, "number": number, "boolean": boolean})


def _file(database: str) -> Path | None:
    if database in ("", ":memory:"):
        return None
    if not Path(database).is_file():
        raise TreegenError(f"there is no database file {database}; an absolute path takes ////")
    return Path(database).resolve()


def _as_text(rows: Rows) -> list[list[str | None]]:
    """Text carries every double exactly, NaN included, where a driver's conversions may not."""
    return [[None if cell is None else str(cell) for cell in row] for row in rows]


class SQLite(Connection):
    module = extra = "sqlite3"
    types = _types("TEXT", "REAL", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        path = _file(self.address.database)
        uri = f"{path.as_uri()}?mode=ro" if path else ":memory:"
        return driver.connect(uri, uri=True)

    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None:
        marks = ", ".join("?" * len(columns))
        self.handle.executemany(f"INSERT INTO temp.{table} VALUES ({marks})", rows)


class DuckDB(Connection):
    module = extra = "duckdb"
    types = _types("VARCHAR", "DOUBLE", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        path = _file(self.address.database)
        handle = driver.connect(path or ":memory:", read_only=bool(path))
        handle.execute("SET enable_progress_bar = false")
        return handle

    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None:
        # One parameter for all the rows: executemany takes a millisecond for each.
        cells = ", ".join(f"cells[{index + 1}]" for index in range(len(columns)))
        source = """SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells"""
        statement = f"INSERT INTO temp.{table} SELECT {cells} FROM ({source})"
        self.handle.execute(statement, [json.dumps(_as_text(rows))])


class PostgreSQL(Connection):
    module, extra = "psycopg", "postgresql"
    types = _types("text", "float8", "boolean")

    def _open(self, driver: Any) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "password": at.password}
        given = {"connect_timeout": 10, "dbname": at.database, **given, **at.options}
        settings = {key: value for key, value in given.items() if value}
        handle = driver.connect(**settings, autocommit=True, client_encoding="utf8")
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


class MySQL(Connection):
    module, extra = "pymysql", "mysql"
    types = _types("LONGTEXT CHARACTER SET utf8mb4", "DOUBLE", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        at = self.address
        given = {"host": at.host, "port": at.port, "user": at.user, "password": at.password}
        given = {"database": at.database, **given, **at.options, "charset": "utf8mb4"}
        return driver.connect(**{key: value for key, value in given.items() if value})

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        with self.handle.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None:
        marks = ", ".join(["%s"] * len(columns))
        statement = f"INSERT INTO {table.replace('%', '%%')} VALUES ({marks})"
        self.handle.cursor().executemany(statement, rows)

    def _drop(self, table: str) -> str:
        return f"DROP TEMPORARY TABLE {table}"

    def holds(self, value: object) -> bool:
        return not isinstance(value, float) or math.isfinite(value)


class Spark(Connection):
    """The session that is already running, or else a local one."""

    module, extra = "pyspark.sql", "spark"
    types = _types("STRING", "DOUBLE", "BOOLEAN")

    def _open(self, driver: Any) -> Any:
        if self.address.host:
            raise TreegenError("Spark takes no URL; use `spark`, or call treegen in your session")
        self._borrowed = driver.SparkSession.getActiveSession()
        if self._borrowed:
            return self._borrowed
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        local = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "log.level": "OFF"}
        local |= {"ui.enabled": "false", "ui.showConsoleProgress": "false", "driver.memory": "3g"}
        settings = {f"spark.{key}": value for key, value in local.items()}
        return driver.SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.handle.sql(sql).collect()]

    def _create(self, table: str, schema: str) -> None:
        self._query(f"CREATE TEMPORARY VIEW {table} AS SELECT 1")

    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None:
        staged = ", ".join(f"c{index} STRING" for index in range(len(columns)))
        casts = (f"CAST(c{index} AS {type_})" for index, type_ in enumerate(columns.values()))
        frame = self.handle.createDataFrame(_as_text(rows), staged).selectExpr(*casts)
        frame.toDF(*columns).createOrReplaceTempView(table)

    def _drop(self, table: str) -> str:
        return f"DROP VIEW {table}"

    def close(self) -> None:
        if not self._borrowed:
            self.handle.stop()


class ClickHouse(Connection):
    """The embedded build, chdb."""

    module, extra = "chdb.session", "clickhouse"
    types = _types("Nullable(String)", "Nullable(Float64)", "Nullable(Bool)")

    def _open(self, driver: Any) -> Any:
        if self.address.host or self.address.database:
            raise TreegenError("treegen runs only the embedded ClickHouse; use `clickhouse`")
        session = driver.Session()
        limits = ("max_query_size", "max_ast_elements", "max_expanded_ast_elements")
        session.query("SET " + ", ".join(f"{limit} = 1000000000" for limit in limits))
        session.query("SET output_format_json_quote_64bit_integers = 0")
        return session

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        lines = self.handle.query(sql, "JSONCompactEachRow").bytes().splitlines()
        return [tuple(json.loads(line)) for line in lines]

    def _insert(self, table: str, columns: Mapping[str, str], rows: Rows) -> None:
        staged = ", ".join(f"c{index} Nullable(String)" for index in range(len(columns)))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.json")
            path.write_text("\n".join(map(json.dumps, _as_text(rows))))
            source = f"file({literal(self.dialect, str(path))}, JSONCompactEachRow, '{staged}')"
            exactly = "SETTINGS precise_float_parsing = 1"
            self._query(f"INSERT INTO {table} SELECT * FROM {source} {exactly}")

    def _drop(self, table: str) -> str:
        return f"DROP TEMPORARY TABLE {table}"


DRIVERS: Mapping[str, type[Connection]] = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgresql": PostgreSQL,
    "mysql": MySQL,
    "spark": Spark,
    "clickhouse": ClickHouse,
}
