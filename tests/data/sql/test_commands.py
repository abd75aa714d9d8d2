"""The commands and library calls on a database, and what they refuse."""

import json
import logging
from pathlib import Path

import polars as pl
import pytest

import treegen
from tests.data.sql.samples import awkward, plain
from tests.data.sql.test_safety import with_option
from treegen.data.files import parquet
from treegen.errors import TreegenError
from treegen.sql.address import parse_address
from treegen.sql.drivers import connect


def test_build_then_evaluate(quick_store, cli, tmp_path):
    rows = quick_store.put(awkward(600).drop("tags"))
    url, table = rows["data"], rows["table"]
    if quick_store.name == "postgresql" and not parse_address(url).password:
        url = with_option(url, "password=hunter2")
    done = cli("build", url, "--table", table, "--max-depth", "4", "--no-prune")
    assert "Growing level 4" in done.stderr
    assert "0 mismatches" in done.stdout and "skipped" not in done.stdout
    written = "".join(path.read_text() for path in tmp_path.iterdir() if path.is_file())
    assert "hunter2" not in done.stdout + done.stderr + written
    cli("check")

    name = table.split(".")[-1]
    model = treegen.load(tmp_path / f"{name}.model.json")
    with connect(rows["data"]) as connection:
        scored = connection.query((tmp_path / f"{name}.sql").read_text())
    assert [row[-1] for row in scored] == treegen.predict(model, awkward(600))

    query = f"SELECT * FROM {table} -- all of it"
    done = cli("evaluate", f"{name}.model.json", url, "--query", query, "--format", "json")
    assert json.loads(done.stdout)["right"] == treegen.evaluate(model, awkward(600)).right


def test_the_database_file_is_never_replaced_or_changed(duckdb_store, cli):
    rows = duckdb_store.put(plain(100))
    file = Path(rows["data"].removeprefix("duckdb:///"))
    before = file.read_bytes()
    done = cli("train", rows["data"], "--table", rows["table"], "-o", file, "--force", code=2)
    assert "is an input" in done.stderr
    done = cli("train", rows["data"], "--query", f"FROM {rows['table']};")
    assert json.loads(done.stdout)["target"] == "y"
    assert file.read_bytes() == before


def test_a_large_parquet_file_goes_through_duckdb(duckdb_store, tmp_path, monkeypatch, caplog):
    # DuckDB would read the path as a pattern with a partition, and rename the second column.
    frame = plain(500).rename({"z": "X"})
    (folder := tmp_path / "it's=[1]").mkdir()
    frame.write_parquet(path := folder / "rows*.parquet")
    frame.write_parquet(folder / "rows2.parquet")
    expected = treegen.train(path, prune=False)
    monkeypatch.setattr(parquet, "LARGE_CELLS", 1000)
    caplog.set_level(logging.INFO, "treegen")
    assert treegen.train(path, prune=False) == expected
    assert "inside DuckDB" in caplog.text


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("duckdb://", {}, "either table= or query="),
        ("duckdb://", {"table": "t", "query": "FROM t"}, "either table= or query="),
        ("duckdb://", {"table": "nope"}, "nope does not exist"),
        ("duckdb:///nope.duckdb", {"table": "t"}, "no database file nope.duckdb"),
        ("duckdb://", {"query": "SELECT 1, 2 WHERE FALSE"}, "the query has no rows"),
        ("duckdb://", {"query": "SELECT 1, 2", "sheet": "a"}, "not a text file"),
        ("duckdb://", {"query": "SELECT 1 x, 2 y", "target": "Y"}, "did you mean 'y'"),
        ("sqlite:///rows.db", {"table": "t"}, "cannot count inside SQLite"),
        ("rows.csv", {"table": "t"}, "need a database URL"),
    ],
)
def test_bad_requests(duckdb_store, data, options, message):
    with pytest.raises(TreegenError, match=message):
        treegen.train(data, **options)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ([1.0] * 99 + [-2.0], {"weight": "v"}, "weight in 'v' is -2.0"),
        ([1.0] * 99 + [None], {"weight": "v"}, "weight in 'v' is missing"),
        ([0.0] * 100, {"weight": "v"}, "every weight in 'v' is 0"),
        ([*map(str, range(99)), "oops"], {}, "'oops' is not a number"),
        ([at / 7 for at in range(100)], {"target": "v", "objective": "label"}, "continuous"),
        ([""] * 100, {"target": "v"}, "holds no labels"),
    ],
)
def test_bad_columns_are_refused_as_in_memory(quick_store, column, options, message):
    frame = plain(100).insert_column(0, pl.Series("v", column))
    for rows in ({"data": frame}, quick_store.put(frame)):
        with pytest.raises(TreegenError, match=message):
            treegen.train(**rows, **options)
