"""Columns whose types are recorded need no guard."""

from dataclasses import replace

import pytest

import treegen
from tests import trees
from tests.engines import PLAIN, SQL_ENGINES, address, compare, open_engine
from treegen.emit import Settings, compile_model
from treegen.errors import EngineError, TreegenError
from treegen.formats import loads
from treegen.sql.dialects import DIALECTS
from treegen.sql.drivers import connect
from treegen.verification.real_table import column_types

TYPES = {
    "weather": ("outlook: text", "humidity: text", "windy: boolean"),
    "penguins": ("island: text", "bill_length_mm: double", "flipper_length_mm: integer"),
}


@pytest.mark.parametrize("example", TYPES)
@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_the_query_agrees_with_the_interpreter(engine, example):
    settings = replace(PLAIN, column_types=TYPES[example])
    with open_engine(engine) as runner:
        result = compare(runner, trees.example(example), settings=settings)
    assert (result.errors, result.mismatches, result.reached) == ([], [], result.leaves)


@pytest.mark.parametrize("example", TYPES)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_no_guard_is_written(dialect, example):
    settings = Settings(dialect=dialect, column_types=TYPES[example])
    assert " is not " not in compile_model(trees.example(example), "sql", settings)


def test_a_type_that_does_not_suit_the_feature_keeps_its_guard():
    settings = Settings(column_types=("outlook: integer",))
    assert "outlook is not text" in compile_model(trees.example("weather"), "sql", settings)


@pytest.mark.parametrize("entry", ["outlook", "outlook: varchar"])
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(TreegenError, match="as in 'age: integer'"):
        compile_model(trees.example("weather"), "sql", Settings(column_types=(entry,)))


@pytest.mark.parametrize("engine", ["duckdb", "postgresql"])
def test_text_that_has_since_become_a_number_is_still_an_error(engine):
    settings = Settings(dialect=engine, table="t", column_types=TYPES["weather"])
    types = {"outlook": "int", "humidity": "text", "windy": "boolean"}
    with (
        connect(address(engine)) as database,
        database.temporary("t", types, [[1, "high", True]]),
        pytest.raises(EngineError),
    ):
        database.query(compile_model(trees.example("weather"), "sql", settings))


def test_only_safe_types_are_recorded(tmp_path):
    import duckdb

    with duckdb.connect(tmp_path / "t.duckdb") as database:
        database.execute("CREATE TABLE t (a VARCHAR, b BIGINT, c FLOAT, d DATE, e TEXT, f DOUBLE)")
    tree = {"e": {("<=", 1): "low", (">", 1): "high"}}
    for name, category in {"a": "p", "b": 1, "c": 0.1, "d": "2024-01-31"}.items():
        tree = {name: {category: tree}}
    found = column_types(treegen.from_dict(tree, "other"), f"duckdb:///{tmp_path}/t.duckdb", "t")
    assert sorted(found) == ["a: text", "b: integer"]


def test_build_records_the_types_and_check_needs_no_database(cli, tmp_path):
    import duckdb

    def build(number_type):
        with duckdb.connect(tmp_path / "t.duckdb") as database:
            database.execute(
                f"CREATE OR REPLACE TABLE t AS SELECT (i % 50)::{number_type} AS age, "
                "IF(i % 50 < 18, 'child', 'adult') AS y FROM range(200) AS numbers(i)"
            )
        cli("build", "duckdb:///t.duckdb", "--table", "t")
        (tmp_path / "t.duckdb").unlink()
        cli("check")
        return (tmp_path / "treegen.toml").read_text(), (tmp_path / "t.sql").read_text()

    config, sql = build("INTEGER")
    assert 'column_types = ["age: integer"]' in config
    assert "ISNAN" not in sql
    config, sql = build("FLOAT")
    assert "age: integer" not in config
    assert "ISNAN" in sql


def test_a_type_reaches_an_unquoted_name_in_any_case():
    model = loads(b"CASE WHEN Score >= 700 THEN 'ok' ELSE 'no' END", "s.sql")
    same, other, untyped = (
        compile_model(model, "sql", Settings(dialect="duckdb", column_types=types))
        for types in (("Score: integer",), ("score: integer",), ())
    )
    assert same == other != untyped
