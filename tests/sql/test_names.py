"""Names and literals: ours against the user's, and what a reviewer can see."""

import pytest
import sqlglot
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

import treegen
from tests.engines import address
from treegen.errors import EngineError, Unsupported
from treegen.sql.dialects import DIALECTS
from treegen.sql.drivers import connect

INVISIBLE = "\u202e\u2066\u200b\xad\ufeff\x85\U000e0041"


def query(database, model, row, **options):
    sql = treegen.compile(model, "sql", dialect=database.dialect.name, table="t", **options)
    with database.temporary("t", dict.fromkeys(row, database.types["text"]), [[*row.values()]]):
        return database.query(sql)


def test_the_users_names_never_collide_with_ours(database):
    names = ["x", "x_", "input_row", "INPUT_ROW_", "t", "treegen_input", "c", "features", "padding"]
    names += ["treegen_row", "TREEGEN_ROW_"]
    if database.dialect.name == "clickhouse":
        names += ["x__clean", "input_row__.x"]
    tree = "found"
    for name in names:
        tree = {name: {f"in {name}": tree}}
    row = {name: f"in {name}" for name in names}
    assert query(database, treegen.from_dict(tree, "lost"), row) == [(*row.values(), "found")]


@pytest.mark.parametrize("name", ["rowid", "OID", "_rowid_", "ctid", "xmin", "_table"])
def test_a_column_that_the_engine_supplies_is_no_column_of_the_table(database, name):
    model = treegen.from_dict({name: {("<=", 5): "low", (">", 5): "high"}}, "missing")
    with pytest.raises(EngineError, match=f"(?i){name}"):
        query(database, model, {"other": "9"})
    if database.dialect.name != "postgresql":
        assert query(database, model, {name: "9"}) == [("9", "high")]


def test_an_expression_cannot_rule_out_the_engines_own_column():
    with pytest.raises(Unsupported, match="would supply 'rowid' itself"):
        treegen.compile({"rowid": {"a": "b"}}, "sql", expression=True)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_invisible_characters_are_escaped_or_refused(dialect):
    sql = treegen.compile({"c": {INVISIBLE: INVISIBLE}}, "sql", dialect=dialect)
    assert sql.isascii()
    try:
        assert treegen.compile({"c\u202e": {"a": "b"}}, "sql", dialect=dialect).isascii()
    except Unsupported as error:
        assert r"'c\u202e' holds an invisible character" in str(error)


def test_invisible_characters_keep_their_meaning(database):
    model = treegen.from_dict({"c": {INVISIBLE: f"a{INVISIBLE}"}}, "other")
    assert query(database, model, {"c": INVISIBLE}) == [(INVISIBLE, f"a{INVISIBLE}")]


@pytest.mark.parametrize("server", ["mysql", "mysql8"])
@pytest.mark.parametrize("collation", ["utf8mb4_general_ci", "utf8mb4_unicode_ci"])
def test_mysql_labels_compare_under_any_collation_of_the_connection(server, collation):
    model = treegen.from_dict({"c": {"a": "ok", "b": "refusé"}}, "other")
    sql = treegen.compile(model, "sql", dialect="mysql", table="t")
    with connect(address(server)) as database:
        database.query(f"SET NAMES utf8mb4 COLLATE {collation}")
        with database.temporary("t", {"c": "TEXT"}, [["a"], ["b"]]):
            for cell, label in (("a", "ok"), ("b", "refusé")):
                chosen = f"SELECT c FROM ({sql}) AS s WHERE prediction = '{label}'"
                assert database.query(chosen) == [(cell,)]


def test_postgresql_tells_apart_long_labels_that_start_alike():
    labels = ["class_2", "я" * 34 + "а", "я" * 34 + "б"]
    model = treegen.train([{"c": f"c{at}", "y": y} for at, y in enumerate(labels)] * 9)
    sql = treegen.compile(model, "sql", dialect="postgresql", table="t", outputs="probability")
    with connect(address("postgresql")) as database, database.temporary("t", {"c": "text"}, []):
        names = [name for name, _ in database.describe(sql)]
    assert names == ["c", "probability_class_2", "probability_class_2_", "probability_class_3"]


@pytest.mark.parametrize(
    ("dialect", "column", "table"),
    [
        ("postgresql", "я" * 31 + "a", "я" * 31 + "a"),
        ("mysql", "я" * 64, "я" * 64),
        ("bigquery", "я" * 300, "я" * 512),
        ("snowflake", "Я" * 255, "Я" * 255),
        ("sqlserver", "𠀀" * 64, "𠀀" * 64),
    ],
    ids=lambda name: ascii(name[:10]),
)
def test_the_longest_names_are_taken_and_longer_ones_refused(dialect, column, table):
    def compiled(column=column, **options):
        return treegen.compile({column: {"a": "b"}}, "sql", dialect=dialect, **options)

    assert table in compiled(table=f"{table}.{table}")
    longest = {"column": column, "output_name": column, "table": table, "view": table}
    for option, name in longest.items():
        with pytest.raises(Unsupported, match=r"which has \d+ .*; shorten that"):
            compiled(**{option: name + "a"})


def test_the_engine_holds_the_longest_name_whole(database):
    limit = database.dialect.name_limit
    name = "я" * (limit.most // limit.length("я") if limit else 500)
    model = treegen.from_dict({name: {"a": "found"}}, "lost")
    assert query(database, model, {name[1:]: "b", name: "a"}) == [("b", "a", "found")]


def test_snowflake_names_in_lower_case_get_a_notice(caplog):
    treegen.compile({"AGE": {"a": "b"}}, "sql", dialect="snowflake", table="T")
    treegen.compile({"age": {"a": "b"}}, "sql", dialect="snowflake", fold_case="upper")
    assert not caplog.text
    treegen.compile({"age": {"a": "b"}}, "sql", dialect="snowflake")
    assert "fold_case='upper'" in caplog.text


def on_snowflake(column, **options):
    """The names of the view, the table and the added columns, as Snowflake would store them."""
    model = treegen.train([{column: "a", "Y": "no"}, {column: "b", "Y": "yes"}] * 9)
    sql = treegen.compile(model, "sql", dialect="snowflake", **options)
    view = normalize_identifiers(sqlglot.parse_one(sql, "snowflake"), "snowflake")
    ours = {cte.alias for cte in view.find_all(sqlglot.exp.CTE)}
    tables = [".".join(part.name for part in t.parts) for t in view.find_all(sqlglot.exp.Table)]
    tables = [table for table in tables if table not in ours]
    return tables + view.expression.named_selects[1:]


def test_snowflake_names_follow_columns_in_capitals(caplog):
    names = on_snowflake("PLAN", view="lab.scored", outputs="label,probability,rule")
    assert names == [
        "LAB.SCORED",
        "DATA",
        "PREDICTION",
        "PROBABILITY_NO",
        "PROBABILITY_YES",
        "RULE",
    ]
    assert not caplog.text
    names = on_snowflake("PLAN", view='lab."a.b.c"', table="lab.my rows", output_name="risk")
    assert names == ["LAB.a.b.c", "LAB.my rows", "RISK"]
    names = on_snowflake("plan", view="scored", outputs="label,rule")
    assert names == ["scored", "data", "PREDICTION", "rule"]


@pytest.mark.parametrize("column", ["RULE", "PREDICTION"])
def test_a_snowflake_output_in_capitals_may_not_repeat_a_column(column):
    with pytest.raises(Unsupported, match=f"already has a column '{column}'"):
        on_snowflake(column, view="v", outputs="label,rule")


def test_dbt_tests_the_column_that_snowflake_stores():
    options = {"dialect": "snowflake", "table": "raw", "output_name": "risk"}
    for to in ("dbt", "dbt-schema"):
        assert '"RISK"' in treegen.compile({"PLAN": {"a": "b"}}, to, **options)


@pytest.mark.parametrize(
    ("dialect", "notice"),
    [
        ("snowflake", ""),
        ("bigquery", "BigQuery takes 1,048,576. Train with max_leaves=."),
        ("clickhouse", "takes 262,144 unless max_query_size is raised. Train with max_leaves=."),
    ],
)
def test_a_long_query_gets_a_notice_only_where_it_would_be_refused(caplog, dialect, notice):
    treegen.compile({"C": {"a" * 2**20: "b", "c": "d"}}, "sql", dialect=dialect, counts=False)
    assert notice in caplog.text if notice else not caplog.text


@pytest.mark.parametrize(("to", "view"), [("sql", None), ("sql", "v"), ("dbt", None)])
def test_bigquery_views_have_a_lower_limit(caplog, to, view):
    tree = {"c": {f"{number:0100}": number % 9 for number in range(3000)}}
    treegen.compile(tree, to, dialect="bigquery", view=view)
    assert ("262,144" in caplog.text) == (to == "dbt" or view is not None)
