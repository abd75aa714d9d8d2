"""A way to put a Polars frame into each engine."""

import os
from contextlib import contextmanager
from itertools import count

import polars as pl
import pytest

from tests.engines import address
from treegen.sql.drivers import connect
from treegen.sql.spelling import identifier

_POSTGRESQL = {
    pl.String: "text",
    pl.Float64: "float8",
    pl.Float32: "float4",
    pl.Int64: "bigint",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Decimal: "numeric",
    pl.List: "bigint[]",
}
_numbers = count()


class Store:
    """`put` gives the arguments with which treegen reads a frame's rows in this engine."""

    def __init__(self, connection, folder):
        self.connection, self.folder = connection, folder
        self.name = connection.dialect.name
        self.schema = f"treegen_{os.getpid()}_{next(_numbers)}"

    def put(self, frame, types=None):
        """`types` holds the engine's own type for some of the columns."""
        table, types = f"t{next(_numbers)}", types or {}
        if self.name == "postgresql":
            return self._copy(f"{self.schema}.{table}", frame, types)
        path = self.folder / f"{table}.parquet"
        frame.write_parquet(path)
        if self.name == "spark":
            rows = self.connection.handle.read.parquet(str(path))
            return {"data": rows.withColumns({c: rows[c].cast(t) for c, t in types.items()})}
        import duckdb

        file = path.with_suffix(".duckdb")
        with duckdb.connect(file) as database:
            database.execute(f"CREATE TABLE {table} AS FROM '{path}'")
            for column, type_ in types.items():
                database.execute(f"ALTER TABLE {table} ALTER {column} TYPE {type_}")
        return {"data": f"duckdb:///{file}", "table": table}

    def _copy(self, table, frame, types):
        columns = ", ".join(
            f"{identifier(self.connection.dialect, name)} "
            f"{types.get(name) or _POSTGRESQL[dtype.base_type()]}"
            for name, dtype in frame.schema.items()
        )
        self.connection.query(f"CREATE TABLE {table} ({columns})")
        with self.connection.handle.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in frame.iter_rows():
                copy.write_row(row)
        return {"data": address("postgresql"), "table": table}


@contextmanager
def _store(name, folders):
    with connect(address(name)) as connection:
        store = Store(connection, folders.mktemp(name))
        if name == "postgresql":
            connection.query(f"CREATE SCHEMA {store.schema}")
        yield store
        if name == "postgresql":
            connection.query(f"DROP SCHEMA {store.schema} CASCADE")


def _fixture(*names):
    @pytest.fixture(scope="module", params=names)
    def opened(request, tmp_path_factory):
        with _store(request.param, tmp_path_factory) as store:
            yield store

    return opened


store = _fixture("duckdb", "postgresql", "spark")
# Spark takes about a second a query, so it gets only what could differ between engines.
quick_store = _fixture("duckdb", "postgresql")
duckdb_store = _fixture("duckdb")
postgresql_store = _fixture("postgresql")
spark_store = _fixture("spark")
