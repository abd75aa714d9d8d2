"""Rows that stay in an engine: a table, a query, a large Parquet file or a Spark DataFrame."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

from treegen.code import Code
from treegen.data.cells import series_of
from treegen.data.dataset import Storage
from treegen.data.files.parquet import index_columns, stored_names
from treegen.data.raw import AS_FOUND, Batch, RawTable, Reading, check_distinct
from treegen.data.sql.syntax import ENGINES, Sql, listed
from treegen.errors import EngineError, TreegenError, option
from treegen.model import Feature
from treegen.sql.address import Address, parse_address
from treegen.sql.columns import prepare_column
from treegen.sql.connection import Countable
from treegen.sql.dialects import DIALECTS
from treegen.sql.drivers import DuckDB, PostgreSQL, Spark
from treegen.sql.spelling import identifier, literal, table_name

# The most raw rows that are ever fetched.
SAMPLE_ROWS = 5_000
_DUCKDB_LIMITS = {"memory_limit": "1GB", "threads": str(min(os.cpu_count() or 1, 4))}
_STRING_TYPES = r"(?i)text|string\b.*|varchar\b.*|character( varying)?"
_PARQUET_PATH = r"(?i)'[^']*\.parquet'"

# By the engine's name for a column's type. Any other type is read as its text.
_TYPES = {
    "nested": r".*\]|(array|map|struct|union|record|variant|jsonb?)\b.*",
    "integer": r"(u?tiny|u?small|big)?int|u?integer",
    "decimal": r"u?(big|huge)int|bignum|decimal\(.*|numeric",
    "float": r"float|real|double( precision)?",
    "boolean": r"boolean",
    "temporal": r"(date|time(stamp)?(_[mn]?s|_ntz)?|interval)\b.*",
}


@dataclass(frozen=True, eq=False)
class Relation:
    connection: Countable
    # What messages call it.
    where: str
    # A table's name, or a query in parentheses.
    given: str
    # Each column's type, in the engine's order: a key of `_TYPES`, or "text".
    types: Mapping[str, str]
    # The order in which the reader of files would give them.
    names: tuple[str, ...]
    decimal: str | None
    # The engine's name for the type of each column that is read as its text, but is no string.
    cast_types: Mapping[str, str]
    # The column that says how many rows each row stands for.
    counts: Feature | None = None

    @property
    def sql(self) -> Sql:
        return ENGINES[self.connection.dialect.name]

    @cached_property
    def columns(self) -> Mapping[str, Code]:
        """Columns go by position, so that any name works and none can clash with ours."""
        return {name: Code(f"c{position}") for position, name in enumerate(self.types)}

    @property
    def rows(self) -> str:
        """What follows FROM."""
        return f"{self.given} AS given({listed(self.columns.values())})"

    def storage(self, name: str) -> Storage:
        type_ = self.types[name]
        return "number" if type_ in ("integer", "decimal", "float") else cast(Storage, type_)

    def is_text(self, name: str) -> bool:
        return self.storage(name) not in ("number", "boolean")

    def cell(self, name: str) -> str:
        """The raw cell, which equals only what is spelled alike, and is never NaN."""
        dialect, column = self.sql.dialect, self.columns[name]
        if self.is_text(name):
            return dialect.exact.format(dialect.text.format(column))
        if self.types[name] in ("decimal", "float"):
            return str(dialect.without_nan).format(dialect.double.format(column))
        return column

    def label_cell(self, name: str) -> str:
        """The raw cell with all its digits, which a double may not hold."""
        if self.types[name] == "decimal":
            return self.sql.dialect.text.format(self.columns[name])
        return self.cell(name)

    def value(self, feature: Feature) -> str:
        """The cleaned text or the double, as the generated query prepares it."""
        column = self.columns[feature.name]
        if self.types[feature.name] == "boolean":
            column = Code(f"CAST({column} AS INT)")
        if text := self.is_text(feature.name):
            # A type such as money casts to text, but not to a double.
            column = Code(self.sql.dialect.text.format(column))
        prepared = prepare_column(self.sql.dialect, feature, column, may_be_empty=text)
        return prepared.inline(checked=text and feature.kind != "text")

    @property
    def count(self) -> str:
        """How many rows a row stands for."""
        return f"CAST({self.value(self.counts)} AS BIGINT)" if self.counts else "1"

    def count_rows(self, value: str = "*") -> str:
        """As COUNT(value), but of the rows that these stand for."""
        if not self.counts:
            return f"COUNT({value})"
        if value == "*":
            return f"CAST(SUM({self.count}) AS BIGINT)"
        return f"CAST(SUM(CASE WHEN {value} IS NULL THEN 0 ELSE {self.count} END) AS BIGINT)"

    def check_scorable(self, feature: Feature) -> None:
        """Training reads any type as its text, which the generated query does only for some."""
        # The types in a file say nothing of where its rows will be scored.
        are_files = isinstance(self.connection, DuckDB) and not self.connection.address.database
        if are_files or feature.name not in self.cast_types:
            return
        dialect, column = self.sql.dialect, self.columns[feature.name]
        value = prepare_column(dialect, feature, column).inline()
        rows = f"SELECT {column} FROM {self.rows} WHERE {column} IS NOT NULL LIMIT 1"
        try:
            self.connection.query(f"SELECT {value} FROM ({rows}) AS t")
        except EngineError:
            type_, name = self.cast_types[feature.name], identifier(dialect, feature.name)
            # The text of money depends on the locale.
            cast = f"CAST({name} AS numeric)" if type_ == "money" else dialect.text.format(name)
            raise TreegenError(
                f"column {feature.name!r} of {self.where} has the type {type_}, which generated "
                f"SQL cannot read; train and score on a view that has {cast} in its place, "
                "or leave it out"
            ) from None

    def changed(self) -> TreegenError:
        return TreegenError(
            f"the counts of {self.where} do not add up, so its rows differ from one scan to the "
            "next; if they are random or still being written, save them to a table first"
        )

    @cached_property
    def sample(self) -> RawTable:
        """The first rows that the engine gives, as a table in memory."""
        names = self.names
        cells = listed(map(self.cell, names))
        rows = self.connection.query(f"SELECT {cells} FROM {self.rows} LIMIT {SAMPLE_ROWS}")
        if not rows:
            raise TreegenError(f"{self.where} has no rows")
        columns = dict(zip(names, map(series_of, map(list, zip(*rows, strict=True))), strict=True))

        def batches(wanted: Sequence[str]) -> Iterator[Batch]:
            yield Batch({name: columns[name] for name in wanted}, range(1, len(rows) + 1))

        return RawTable(self.where, names, batches, decimal=self.decimal)


def of_url(
    url: str, table: str | None, query: str | None, reading: Reading
) -> AbstractContextManager[Relation]:
    address = parse_address(url)
    drivers: dict[str, type[Countable]] = {"duckdb": DuckDB, "postgresql": PostgreSQL}
    if address.dialect.name not in drivers:
        raise TreegenError(
            f"treegen cannot count inside {address.dialect.title} by URL; use duckdb:// or "
            "postgresql://, pass a Spark DataFrame to the library, or export the rows"
        )
    if table is not None and query is None:
        given, where = str(table_name(address.dialect, table)), f"table {table}"
    elif query is not None and table is None:
        # The line break ends a closing comment.
        given, where = f"(\n{query.strip().rstrip(';')}\n)", "the query"
    else:
        raise TreegenError(
            f"say which rows of {address} with either {option('table')} or {option('query')}"
        )
    connection = drivers[address.dialect.name](address)
    first = _pandas_index(connection, query) if query and isinstance(connection, DuckDB) else ()
    return _snapshot(connection, given, where, reading, first=first)


def _pandas_index(connection: DuckDB, query: str) -> list[str]:
    """The index columns of the Parquet files in a query, but for any that it names itself."""
    index = []
    for path in re.findall(_PARQUET_PATH, query):
        metadata = f"SELECT value FROM parquet_kv_metadata({path}) WHERE key = 'pandas' LIMIT 1"
        # Such text need not be a file's name. If it should be, the query itself will say so.
        with suppress(EngineError):
            for (pandas,) in connection.query(metadata):
                index += index_columns(pandas)
    words = re.sub(_PARQUET_PATH, "", query)
    return [name for name in index if not re.search(rf"\b{re.escape(name)}\b", words)]


def of_spark(frame: Any, reading: Reading) -> AbstractContextManager[Relation]:
    connection = Spark(Address(DIALECTS["spark"]), frame.sparkSession)
    return _snapshot(connection, connection.view(frame), "the DataFrame", reading, frame.columns)


def of_parquet(file: RawTable, reading: Reading) -> AbstractContextManager[Relation]:
    assert file.parquet is not None
    connection = DuckDB(Address(DIALECTS["duckdb"], options=_DUCKDB_LIMITS))
    path = literal(connection.dialect, glob.escape(str(file.parquet)))
    given = f"read_parquet({path}, hive_partitioning = false)"
    return _snapshot(connection, given, file.where, reading, stored_names(file.parquet), file.names)


@contextmanager
def _snapshot(
    connection: Countable,
    given: str,
    where: str,
    reading: Reading,
    stored: Sequence[str] = (),
    first: Sequence[str] = (),
) -> Iterator[Relation]:
    """`stored` names the engine's columns where it has changed their names. Some go `first`."""
    with closing(connection):
        if replace(reading, decimal=None) != AS_FOUND:
            raise TreegenError(
                f"{where} is not a text file; of those options, pass only {option('decimal')}"
            )
        connection.begin_snapshot()
        own, types = zip(*connection.describe(f"SELECT * FROM {given} AS given"), strict=True)
        check_distinct(stored or own, where)
        typed = dict(zip(stored or own, map(_type_of, types), strict=True))
        names = dict.fromkeys([*(name for name in first if name in typed), *typed])
        cast_types = {
            name: type_
            for name, type_ in zip(typed, types, strict=True)
            if typed[name] in ("text", "temporal", "nested")
            and not re.fullmatch(_STRING_TYPES, type_)
        }
        yield Relation(connection, where, given, typed, tuple(names), reading.decimal, cast_types)


def _type_of(name: str) -> str:
    matching = (
        type_
        for type_, names in _TYPES.items()
        if re.fullmatch(names, name, re.IGNORECASE | re.DOTALL)
    )
    return next(matching, "text")
