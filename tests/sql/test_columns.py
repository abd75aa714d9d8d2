"""Which column types and cells a query accepts, and which stop it."""

import itertools
import sqlite3
from dataclasses import replace

import pytest
import sqlglot
from sklearn.tree import DecisionTreeClassifier
from sqlglot import exp

import treegen
from tests import trees
from tests.engines import address
from tests.verification.test_sql import COLOURS, CUT, FLAG, LOOSE_TEXT, scored
from treegen.code import Code
from treegen.errors import EngineError, TreegenError
from treegen.model import PADDING, Feature
from treegen.model.interpreter import read_value
from treegen.sql.columns import prepare_column
from treegen.sql.dialects import DIALECTS
from treegen.sql.drivers import connect
from treegen.sql.spelling import literal


def text_type(database):
    return database.types["text"].removeprefix("Nullable(").removesuffix(")")


def by_category(*categories):
    return treegen.from_dict({"x": {each: f"is {each}" for each in categories}}, "other")


def test_a_guard_lets_null_pass_in_a_column_of_any_type(database):
    assert scored(database, COLOURS, "SMALLINT", [None]) == ["other"]


def test_trimmed_text_compares_exactly_under_any_collation(database):
    loose = LOOSE_TEXT[database.dialect.name].replace("COLLATE pg_temp.loose", "")
    found = scored(database, by_category("é"), loose, [" é\xa0", "É", "e"])
    assert found == ["is é", "other", "other"]


def test_padding_is_trimmed_and_no_other_space(database):
    model = by_category("a", "b")
    model = replace(model, features=(replace(model.features[0], trim=PADDING),))
    cells = [f"{PADDING}a{PADDING[::-1]}", "\xa0b", "a\n", "\u2003a", "à", "、a"]
    assert scored(database, model, text_type(database), cells) == ["is a", "is b", *["other"] * 4]


TOKENS = tuple(str(-each) for each in range(12))


def with_tokens(tree):
    model = treegen.from_dict({"x": {**tree, None: "gap"}}, "other")
    return replace(model, features=(replace(model.features[0], missing=TOKENS),))


def test_many_missing_tokens(database):
    model = with_tokens({"a": "is a"})
    cells = ["a", "", " -11", "0", "-12"]
    found = scored(database, model, text_type(database), cells)
    assert found == ["is a", "gap", "gap", "gap", "other"]
    model = with_tokens({("<=", 5): "low", (">", 5): "high"})
    double = database.types["number"].removeprefix("Nullable(").removesuffix(")")
    found = scored(database, model, double, [-11.0, -0.0, -12.0, 6.0])
    assert found == ["gap", "gap", "low", "high"]


@pytest.mark.parametrize("tree", [{"a": "is a"}, {("<=", 5): "low", (">", 5): "high"}])
def test_missing_tokens_nest_no_deeper_on_sql_server(tree):
    query = treegen.compile(with_tokens(tree), "sql", dialect="sqlserver")
    cases = (exp.Case, exp.If, exp.Nullif)
    for case in sqlglot.parse_one(query, read="tsql").find_all(*cases):
        nested = []
        while case:
            nested.append(case)
            case = case.find_ancestor(*cases)
        assert len(nested) <= 6


@pytest.mark.parametrize("cell", ["900.75", "1.2345", "1234.567", "0.500", "1,5.000", "1..000"])
def test_a_misplaced_thousands_separator_stops_the_query(database, tmp_path, cell):
    model = trees.trained(tmp_path, "x;y / 1.200,50;low / 900,25;low / 5.000,75;high")
    good = ["5.000", "900,75", "-1.000.000,5", "12.34.567"]
    assert scored(database, model, text_type(database), good) == ["high", "low", "low", "high"]
    with pytest.raises(EngineError, match="x is not a number"):
        scored(database, model, text_type(database), [cell])


def test_a_column_with_dots_between_thousands_may_not_be_fractional(database, tmp_path):
    model = trees.trained(tmp_path, "x;y / 1.200,50;low / 900,25;low / 5.000,75;high")
    assert scored(database, model, "SMALLINT", [900, 5000]) == ["low", "high"]
    double = database.types["number"].removeprefix("Nullable(").removesuffix(")")
    with pytest.raises(EngineError, match="x is not loaded as text or whole numbers"):
        scored(database, model, double, [5.0])


@pytest.mark.parametrize(("value", "spelled"), [(0.7868, "7868 / 1e4"), (2 / 3, "2 / 3e0")])
def test_sqlite_spells_a_number_briefly_and_exactly(value, spelled):
    assert literal(DIALECTS["sqlite"], value) == spelled
    assert sqlite3.connect(":memory:").execute(f"SELECT {spelled}").fetchone() == (value,)


def test_sqlite_reads_grouped_numbers_as_the_interpreter_does_without_regular_expressions():
    feature = Feature("x", "number", False, thousands=",")
    value = prepare_column(DIALECTS["sqlite"], feature, Code(":x")).inline()
    database = sqlite3.connect(":memory:")
    for parts in itertools.product(
        ["", "-", "0", "1", "23", "456", ",", ",789", ".", "e"], repeat=4
    ):
        cell = "".join(parts)
        try:
            expected = read_value(feature, cell)
        except TreegenError:
            expected = "error"
        try:
            [(found,)] = database.execute(f"SELECT {value}", {"x": cell})
        except sqlite3.OperationalError:
            found = "error"
        assert found == pytest.approx(expected), cell
    database.close()


def test_a_dummy_column_may_hold_booleans_numbers_or_text(database):
    fitted = DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
    model = treegen.from_sklearn(fitted, feature_names=["x"])
    for column_type, cells in (
        ("BOOLEAN", [False, True]),
        ("SMALLINT", [0, 2]),
        (text_type(database), ["False", "TRUE"]),
        (text_type(database), ["0.3", "1"]),
    ):
        assert scored(database, model, column_type, cells) == ["a", "b"]


@pytest.mark.parametrize("missing", [(), ("NA",)])
def test_a_date_is_no_number(database, missing):
    model = replace(CUT, features=(replace(CUT.features[0], missing=missing),))
    column_type = "TIMESTAMP" if database.dialect.name == "spark" else "DATE"
    with pytest.raises(EngineError):
        scored(database, model, column_type, ["2024-01-31"])


@pytest.mark.parametrize("server", ["mysql", "mysql8"])
def test_mysql_bits_and_enums(server):
    with connect(address(server)) as database:
        assert scored(database, FLAG, "BIT(1)", [1, 0, None]) == ["yes", "no", "gap"]
        with pytest.raises(EngineError, match="x is not a number"):
            scored(database, CUT, "ENUM('0', '5')", ["0"])


def test_postgresql_types_that_cast_back_to_their_text():
    with connect(address("postgresql")) as database:
        database.query("CREATE TYPE pg_temp.mood AS ENUM ('007', 'yes')")
        database.query("CREATE DOMAIN pg_temp.code AS varchar(3)")
        for column_type, cell in (
            ("pg_temp.mood", "007"),
            ("pg_temp.code", "007"),
            ("inet", "10.0.0.1/32"),
            ("time", "09:30:00"),
            ("timestamp", "2024-01-31 09:30:00"),
        ):
            assert scored(database, by_category(cell), column_type, [cell]) == [f"is {cell}"]
        database.query("SET DateStyle = German")
        with pytest.raises(EngineError, match="x is not text"):
            scored(database, by_category("2024-01-31"), "date", ["2024-01-31"])


def test_a_string_of_bits_is_no_number():
    with connect("duckdb") as database, pytest.raises(EngineError, match="x is not a number"):
        scored(database, treegen.from_dict({"x": {0: "no", 1: "yes"}}), "BIT", ["1"])
