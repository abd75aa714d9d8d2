"""A name that a hand-written CASE does not quote has no case."""

import polars as pl
import pytest

import treegen
from tests.engines import address, assert_agrees
from tests.trees import from_sql
from treegen.errors import TreegenError

CASE = "CASE WHEN {} < 18 THEN 'deny' ELSE 'approve' END"
ROWS = [{"age": 17, "label": "deny"}, {"age": 18, "label": "approve"}]


def test_the_query_finds_the_column_that_the_case_finds(database):
    dialect = database.dialect.name
    # ClickHouse tells names apart by case even without quotes.
    model = from_sql(CASE.format("age" if dialect == "clickhouse" else "AGE"))
    query = treegen.compile(model, "sql", dialect=dialect, table="people")
    with database.temporary("people", {"age": database.types["number"]}, [(17.0,), (18.0,)]):
        assert sorted(map(tuple, database.query(query))) == [(17, "deny"), (18, "approve")]


def test_verify_makes_its_table_as_the_engine_would(runner):
    assert_agrees(runner, from_sql(CASE.format("CreditAge")))


def test_only_an_unquoted_name_is_folded():
    for name, stored in ("Age", '"AGE"'), ('"Age"', '"Age"'):
        assert stored in treegen.compile(from_sql(CASE.format(name)), "sql", dialect="snowflake")
    assert '"AGE"' in treegen.compile(from_sql(CASE.format('"AGE"')), "sql", dialect="postgresql")


def test_rows_and_frames_may_spell_an_unquoted_name_in_any_case():
    model = from_sql(CASE.format("AGE"))
    assert treegen.classify(model, ROWS[0]) == "deny"
    assert treegen.predict(model, pl.DataFrame(ROWS)) == ["deny", "approve"]
    query = "SELECT 17 AS age, 'deny' AS label"
    assert treegen.evaluate(model, "duckdb://", query=query).accuracy == 1
    with pytest.raises(TreegenError, match="no column 'AGE'"):
        treegen.classify(from_sql(CASE.format('"AGE"')), ROWS[0])


def test_postgresql_scores_a_case_in_capitals():
    model, query = from_sql(CASE.format("AGE")), "SELECT 17 AS age, 'deny' AS label"
    assert treegen.evaluate(model, address("postgresql"), query=query).accuracy == 1


def test_names_that_differ_in_more_than_case_are_two_columns():
    model = from_sql("CASE WHEN straße > 1 AND STRASSE < 1 THEN 'a' ELSE 'b' END")
    assert list(model.tested) == ["straße", "STRASSE"]
