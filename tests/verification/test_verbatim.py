"""A hand-written CASE means what it means in SQL: nothing is trimmed, and '' is a value."""

import json
import sqlite3
from itertools import product

import duckdb
import jsonschema
import polars as pl
import pytest

import treegen
from tests.engines import answers, assert_agrees
from tests.trees import from_sql
from treegen.errors import TreegenError

CELLS = [None, "", " ", "b", " b", "b ", "\tb", "b\xa0", "c", "NA", "nan"]
ROWS = [{"x": x, "note": note} for x, note in product(CELLS, [None, "", " ", "n"])]
CASES = {
    "ordered": """CASE
        WHEN x IS NULL OR x = '' THEN CASE WHEN note IS NULL THEN 'none' ELSE 'blank' END
        WHEN x = 'b' THEN 'b'
        WHEN x IN (' b', 'b ', ' ') THEN 'padded'
        WHEN x NOT IN ('c', 'NA') AND note IS NOT NULL THEN 'other'
        ELSE 'rest' END""",
    "tree": """CASE
        WHEN note IS NULL THEN CASE WHEN x <> 'b' THEN 'not b' ELSE 'b or null' END
        ELSE CASE WHEN x = '' THEN 'empty' WHEN x IS NULL THEN 'null' ELSE 'text' END END""",
}


def in_sql(case):
    """The answers on which SQLite and DuckDB agree."""
    found = []
    for engine in sqlite3.connect(":memory:"), duckdb.connect():
        engine.execute("CREATE TABLE d (i INTEGER, x TEXT, note TEXT)")
        values = [(index, *row.values()) for index, row in enumerate(ROWS)]
        engine.executemany("INSERT INTO d VALUES (?, ?, ?)", values)
        rows = engine.execute(f"SELECT {case} FROM d ORDER BY i").fetchall()
        found.append([label for (label,) in rows])
        engine.close()
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize("name", CASES)
def test_every_back_end_answers_as_sql_does(runner, name):
    model = from_sql(CASES[name])
    assert_agrees(runner, model, ROWS)
    assert [label for (label,) in answers(runner, model, ROWS)] == in_sql(CASES[name])


@pytest.mark.parametrize("name", CASES)
def test_the_interpreter_and_tables_answer_as_sql_does(name, tmp_path):
    model, expected = from_sql(CASES[name]), in_sql(CASES[name])
    assert [treegen.classify(model, row) for row in ROWS] == expected
    frame = pl.DataFrame(ROWS)
    frame.write_parquet(tmp_path / "d.parquet")
    frame.write_ndjson(tmp_path / "d.jsonl")
    for table in ROWS, frame, frame.to_pandas(), tmp_path / "d.parquet", tmp_path / "d.jsonl":
        assert treegen.predict(model, table) == expected
    treegen.save(model, tmp_path / "case.model.json")
    assert treegen.load(tmp_path / "case.model.json") == model


def test_an_engine_counts_empty_text_as_a_value(tmp_path):
    case = CASES["ordered"]
    pl.DataFrame(ROWS).with_columns(label=pl.Series(in_sql(case))).write_parquet(tmp_path / "d.pq")
    query = f"FROM read_parquet('{tmp_path / 'd.pq'}')"
    assert treegen.evaluate(from_sql(case), "duckdb://", query=query).accuracy == 1


def test_an_empty_cell_of_a_csv_file_is_null_with_or_without_quotes(tmp_path):
    (tmp_path / "d.csv").write_text('i,x\n1,\n2,""\n3," b"\n4,b\n')
    model = from_sql("CASE WHEN x IS NULL THEN 'null' WHEN x = 'b' THEN 'b' ELSE 'other' END")
    assert treegen.predict(model, tmp_path / "d.csv") == ["null", "null", "other", "b"]


@pytest.mark.parametrize("name", CASES)
def test_json_rules_say_so_in_a_version_of_their_own(name):
    model = from_sql(CASES[name])
    rules = json.loads(treegen.compile(model, "json"))
    assert rules["version"] == 3
    assert all(feature["verbatim"] for feature in rules["features"])
    jsonschema.validate(rules, json.loads(treegen.compile(model, "json-schema")))


def test_overrides_read_cells_as_their_model_does(tmp_path):
    rows = [{"x": x, "y": y} for x, y in [("b", "p"), ("c", "q")] * 10]
    path = tmp_path / "policy.sql"
    path.write_text("CASE WHEN x IS NULL OR x = '' THEN 'r' WHEN note = 'n' THEN 's' END")
    model = treegen.edit(treegen.train(rows), overrides=path)
    cells = [(" ", None), ("", None), (" b", " n "), (" c", "")]
    assert [treegen.classify(model, {"x": x, "note": note}) for x, note in cells] == list("rrsq")
    path.write_text("CASE WHEN x = '' THEN 'r' END")
    with pytest.raises(TreegenError, match="'' is a missing value of 'x'; write IS NULL"):
        treegen.edit(treegen.train(rows), overrides=path)
