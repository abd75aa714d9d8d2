"""A feature of any type either works in the generated query, or stops the run before training."""

import re
from uuid import UUID

import polars as pl
import pytest

import treegen
from tests.trees import from_sql
from treegen.errors import TreegenError
from treegen.sql.drivers import connect


def put(store, type_, cells):
    return store.put(pl.DataFrame({"x": cells * 20, "y": ["p", "q"] * 20}), {"x": type_})


def assert_scores(url, table):
    model = treegen.train(url, table=table, categorical=["x"])
    with connect(url) as connection:
        query = treegen.compile(model, "sql", dialect=connection.dialect.name, table=table)
        assert set(connection.query(f"SELECT y, prediction FROM (\n{query}) AS t")) == {
            ("p", "p"),
            ("q", "q"),
        }
    assert treegen.evaluate(model, url, table=table).accuracy == 1
    assert not treegen.drift(model, url, table=table).drifted


@pytest.mark.parametrize(
    ("type_", "cells"),
    [
        ("uuid", [str(UUID(int=10**30)), str(UUID(int=10**31))]),
        ("date", ["2024-01-01", "2024-06-01"]),
        ("inet", ["10.0.0.1", "10.0.0.2"]),
        ("char(3)", ["a", "b"]),
        ("name", ["1", "2"]),
    ],
)
def test_types_that_work_as_they_are(postgresql_store, type_, cells):
    assert_scores(*put(postgresql_store, type_, cells).values())


@pytest.mark.parametrize(
    ("type_", "cells", "cast"),
    [
        ("money", ["1.50", "2000.00"], "numeric"),
        ("money", ["-1.50", "2000.00"], "numeric"),
        ("bit(1)", ["0", "1"], "TEXT"),
        ("oid", ["7", "8"], "TEXT"),
        ("int4range", ["[1,5)", "[5,9)"], "TEXT"),
        ("bytea", ["a", "b"], "TEXT"),
        ("macaddr", ["08:00:2b:01:02:03", "08:00:2b:01:02:04"], "TEXT"),
        ("jsonb", ["[1]", "[2]"], "TEXT"),
        ("timestamptz", ["2024-01-01 10:00:00+00", "2024-06-01 10:00:00+00"], "TEXT"),
    ],
)
def test_other_types_name_a_cast_that_works(postgresql_store, type_, cells, cast):
    url, table = put(postgresql_store, type_, cells).values()
    advice = f'CAST("x" AS {cast})'
    for prune in (True, False):
        with pytest.raises(TreegenError, match=f"'x' of table .* {re.escape(advice)}"):
            treegen.train(url, table=table, categorical=["x"], prune=prune)
    postgresql_store.connection.query(
        f"CREATE VIEW {table}_cast AS SELECT {advice} AS x, y FROM {table}"
    )
    assert_scores(url, f"{table}_cast")


def test_an_enum_of_digits_needs_a_cast_and_one_of_words_does_not(postgresql_store):
    digits, words = (f"{postgresql_store.schema}.{name}" for name in ("digits", "words"))
    postgresql_store.connection.query(
        f"CREATE TYPE {digits} AS ENUM ('1', '2'); CREATE TYPE {words} AS ENUM ('a', 'b')"
    )
    assert_scores(*put(postgresql_store, words, ["a", "b"]).values())
    with pytest.raises(TreegenError, match=r'CAST\("x" AS TEXT\)'):
        treegen.train(**put(postgresql_store, digits, ["1", "2"]))


def test_bytes_are_refused_on_every_engine(store):
    type_ = {"duckdb": "BLOB", "postgresql": "bytea", "spark": "binary"}[store.name]
    with pytest.raises(TreegenError, match=f"has the type {type_}, .* CAST"):
        treegen.train(**put(store, type_, ["a", "b"]))


def test_a_column_that_only_an_override_tests(postgresql_store):
    frame = pl.DataFrame({"x": ["[1,5)", None], "z": ["a", "b"], "y": ["p", "q"]})
    rows = postgresql_store.put(pl.concat([frame] * 20), {"x": "int4range"}) | {"ignore": ["x"]}
    assert list(treegen.train(**rows).tested) == ["z"]
    with pytest.raises(TreegenError, match="has the type int4range"):
        treegen.train(**rows, overrides=from_sql("CASE WHEN x = '[1,5)' THEN 'p' END"))
