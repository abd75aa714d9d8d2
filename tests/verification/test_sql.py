"""What only SQL has: column types, collations, and the shapes of a query."""

import math
import struct
from dataclasses import replace

import polars as pl
import pytest
import sqlglot
from hypothesis import given, settings

import treegen
from tests import trees
from tests.engines import EXAMPLES
from treegen.errors import EngineError, Unsupported
from treegen.sql.drivers import connect
from treegen.sql.spelling import identifier

CUT = treegen.from_dict(
    {"x": {("<=", 0.1): "lo", (">", 0.1, "<=", 2**53): "mid", (">", 2**53): "hi"}}, "gap"
)
COLOURS = treegen.from_dict({"x": {"red": "a", "é": "b", "ss": "c"}}, "other")
# Untrimmed, so that a trailing space has to count.
COLOURS = replace(COLOURS, features=(replace(COLOURS.features[0], trim=""),))
FLAG = treegen.from_dict({"x": {True: "yes", False: "no"}}, "gap")
LOOSE_TEXT = {
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "VARCHAR COLLATE NOCASE.NOACCENT",
    "postgresql": "text COLLATE pg_temp.loose",
    "mysql": "VARCHAR(9) CHARACTER SET latin1",
    "spark": "STRING COLLATE UTF8_LCASE",
    "clickhouse": "LowCardinality(String)",
    "bigquery": "STRING",
}
BIGQUERY_TYPES = {
    "BIGINT": "INT64",
    "SMALLINT": "INT64",
    "DECIMAL(30, 20)": "BIGNUMERIC",
    "FLOAT": "FLOAT64",
    "VARCHAR(5)": "STRING",
}


def scored(database, model, column_type, cells, **options):
    sql = treegen.compile(model, "sql", dialect=database.dialect.name, table="t", **options)
    if options.get("expression"):
        sql = f"SELECT n, {sql} FROM t"
    if database.dialect.name == "clickhouse" and "Low" not in column_type:
        column_type = f"Nullable({column_type})"
    if database.dialect.name == "bigquery":
        column_type = BIGQUERY_TYPES.get(column_type, column_type)
    rows = [(float(at), cell) for at, cell in enumerate(cells)]
    with database.temporary("t", {"n": database.types["number"], "x": column_type}, rows):
        return [row[-1] for row in sorted(database.query(sql), key=lambda row: row[0])]


@pytest.mark.parametrize("expression", [False, True])
def test_text_compares_exactly_under_any_collation(database, expression):
    if database.dialect.name == "postgresql":
        database.query(
            "CREATE COLLATION IF NOT EXISTS pg_temp.loose "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    cells = ["red", "RED", "red ", "é", "e", "ss", "ß", ""]
    got = scored(database, COLOURS, LOOSE_TEXT[database.dialect.name], cells, expression=expression)
    assert got == ["a", "other", "other", "b", "other", "c", "other", "other"]


@pytest.mark.parametrize("expression", [False, True])
def test_numbers_compare_as_doubles(database, expression):
    def labels(column_type, cells):
        return scored(database, CUT, column_type, cells, expression=expression)

    assert labels("BIGINT", [0, 1, 2**53 + 1, 2**53 + 2, None]) == ["lo", "mid", "mid", "hi", "gap"]
    assert labels("DECIMAL(30, 20)", ["0.1", "0.10000000000000000001", "0.11"]) == [
        "lo",
        "lo",
        "mid",
    ]
    narrow = struct.unpack("f", struct.pack("f", 0.1))[0]
    assert labels("FLOAT" if database.dialect.name != "postgresql" else "real", [narrow]) == ["mid"]


@pytest.mark.parametrize("expression", [False, True])
def test_booleans_of_any_column_type(database, expression):
    for column_type, cells in (
        ("BOOLEAN", [True, False, None]),
        ("SMALLINT", [1, 0, None]),
        ("VARCHAR(5)" if database.dialect.name != "spark" else "STRING", ["TRUE", "False", ""]),
    ):
        assert scored(database, FLAG, column_type, cells, expression=expression) == [
            "yes",
            "no",
            "gap",
        ]
    with pytest.raises(EngineError, match="x is not true or false"):
        scored(database, FLAG, "SMALLINT", [2], expression=expression)


@pytest.mark.parametrize("name", ["nope", "user"])
def test_a_missing_column_is_an_error(database, name):
    with pytest.raises(EngineError):
        scored(database, treegen.from_dict({name: {"a": "b"}}, "c"), "SMALLINT", [1])


def test_keeps_the_columns_of_the_table_or_those_named(database):
    types = {"id": database.types["text"], "x": database.types["text"]}
    with database.temporary("t", types, [("r1", "red")]):
        for keep, expected in ((None, ("r1", "red", "a")), (["id"], ("r1", "a"))):
            sql = treegen.compile(
                COLOURS, "sql", dialect=database.dialect.name, table="t", keep=keep
            )
            assert database.query(sql) == [expected]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_view_over_a_qualified_table_with_folded_names(engine):
    model = treegen.from_dict({"Colour": {"red": "a"}}, "b")
    options = {"table": 'main."A.b"', "view": "main.V", "output_name": "Out", "fold_case": "lower"}
    sql = treegen.compile(model, "sql", dialect=engine, **options)
    with connect(engine) as database:
        assert identifier(database.dialect, "colour") in sql
        database.query("CREATE TABLE \"a.b\" AS SELECT 'red' AS colour")
        database.query(sql)
        assert database.query("SELECT out FROM v") == [("a",)]


def test_duckdb_reads_the_training_file_itself():
    path, model = EXAMPLES / "lenses" / "lenses.csv", trees.example("lenses")
    with connect("duckdb") as database:
        database.query(f"CREATE VIEW lenses AS FROM read_csv('{path}')")
        assert database.query("SELECT DISTINCT typeof(astigmatic) FROM lenses") == [("BOOLEAN",)]
        rows = database.query(treegen.compile(model, "sql", dialect="duckdb", table="lenses"))
    assert len(rows) == 24
    assert all(row[-1] == row[-2] for row in rows)


@pytest.mark.parametrize(
    "branches",
    [
        {("<=", 5): "number", (">", 5, "or missing"): "gap"},
        {("<=", 0, "or missing"): "gap", (">", 0): "number"},
        {1: "number", 2: "number"},
    ],
)
def test_duckdb_finds_nan_that_a_parquet_files_statistics_leave_out(tmp_path, branches):
    pl.DataFrame({"x": [1.0, 2.0, math.nan]}).write_parquet(tmp_path / "t.parquet")
    sql = treegen.compile(treegen.from_dict({"x": branches}, "gap"), "sql", dialect="duckdb")
    with connect("duckdb") as database:
        database.query(f"CREATE VIEW data AS FROM '{tmp_path / 't.parquet'}'")
        assert [label for _, label in database.query(sql)] == ["number", "number", "gap"]


@pytest.mark.parametrize("outputs", ["label", "label,rule"])
def test_a_deep_query_leaves_sqlite_room_for_a_query_around_it(outputs):
    model = treegen.from_dict(trees.balanced(11))
    sql = treegen.compile(model, "sql", table="t", outputs=outputs)
    columns = ", ".join(f"0 AS {name}" for name in model.tested)
    with connect("sqlite") as database:
        outer = f"WITH t AS (SELECT {columns}), s AS (\n{sql}) SELECT max(prediction) FROM s"
        assert database.query(outer) == [("leaf0",)]


@pytest.mark.parametrize("dialect", ["snowflake", "sqlserver"])
def test_dialects_that_cannot_be_run_here_parse(dialect):
    @settings(max_examples=40)
    @given(trees.models())
    def parses(model):
        try:
            sql = treegen.compile(
                model, "sql", dialect=dialect, outputs="label,rule", output_name="o"
            )
        except Unsupported as error:
            assert any(repr(name) in str(error) for name in model.tested)
            return
        [query] = sqlglot.parse(sql, read=dialect.replace("sqlserver", "tsql"))
        assert query.named_selects[-2:] == ["o", "o_rule"]

    parses()


def test_sql_server_nests_at_most_ten_cases():
    sql = treegen.compile(treegen.from_dict(trees.balanced(11)), "sql", dialect="sqlserver")
    assert max(len(line) - 4 for line in sql.splitlines() if line.strip() == "CASE") <= 4 * 9


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        ({"prediction": {"a": "b"}}, {}, "already has a column 'prediction'.*output_name="),
        ({"a": {"p": {"A": {"p": "b"}}}}, {}, "cannot tell the column 'a' from 'A'"),
        ({"a": {"p": 1, "q": "b"}}, {}, "one type"),
        ({"a": {"p\0": "b"}}, {"dialect": "postgresql"}, "NUL"),
        ({"user": {"p": "b"}}, {"dialect": "duckdb", "expression": True}, "pass table="),
        ({"a": {"p": "b"}}, {"outputs": "probability"}, "no counts"),
    ],
)
def test_refuses_what_it_cannot_say_exactly(tree, options, message):
    with pytest.raises(Unsupported, match=message):
        treegen.compile(tree, "sql", **options)


def test_a_column_named_true_is_still_cleaned(database):
    model = treegen.from_dict({"true": {0: "no", 1: "yes"}})
    sql = treegen.compile(model, "sql", dialect=database.dialect.name, table="t")
    with database.temporary("t", {"true": database.types["text"]}, [("1.0",)]):
        assert database.query(sql) == [("1.0", "yes")]


@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize(
    ("categories", "column_type", "cell"),
    [(["007", "x"], "SMALLINT", 7), (["Yes", "yes"], "BOOLEAN", True), (["09:00"], "SMALLINT", 9)],
)
def test_text_that_a_loader_retyped_is_an_error(
    database, categories, column_type, cell, expression
):
    model = treegen.from_dict({"x": {each: f"is {each}" for each in categories}}, "other")
    with pytest.raises(EngineError, match=r"(?i)x is not text|trim|collate"):
        scored(database, model, column_type, [cell], expression=expression)
    loose = LOOSE_TEXT[database.dialect.name].replace("COLLATE pg_temp.loose", "")
    got = scored(database, model, loose, [*categories, "YES", "X"], expression=expression)
    assert got == [*(f"is {each}" for each in categories), "other", "other"]


def test_a_point_among_decimal_commas_is_an_error(database, tmp_path):
    model = trees.trained(tmp_path, "x;y / 1,5;a / 2,5;b")
    with pytest.raises(EngineError, match="x is not a number"):
        scored(database, model, LOOSE_TEXT[database.dialect.name].split(" ")[0], ["1.200"])
