"""Several outputs from one CASE."""

from dataclasses import replace

import pytest

import treegen
from tests import trees
from tests.engines import EXAMPLES, open_database
from treegen.errors import EngineError
from treegen.model import PADDING
from treegen.model.outputs import OUTPUTS, output_columns, output_values
from treegen.model.rules import rules
from treegen.sql.dialects import DIALECTS


def query(database, model, columns, rows, **options):
    sql = treegen.compile(model, "sql", dialect=database.dialect.name, table="t", **options)
    with database.temporary("t", {n: database.types[kind] for n, kind in columns.items()}, rows):
        return database.query(sql)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_rules_stand_once(dialect):
    outputs = "label,probability,rule"
    sql = treegen.compile(trees.example("penguins"), "sql", dialect=dialect, outputs=outputs)
    assert sql.count("<= 42.35") == 1


@pytest.mark.parametrize("name", ["x", "t", "rule_id", "rules", "padding", "value"])
def test_every_output_comes_from_the_rows_rule(database, tmp_path, name):
    model = trees.trained(tmp_path, f"{name},y / p,a / p,a / p,b / q,b / r,c / r,c")
    columns = output_columns(model, OUTPUTS)
    cells = ["r", "p", "q", "p"]
    expected = [
        (cell, *output_values(rule, columns))
        for cell in cells
        for rule in rules(model)
        if cell in rule.when[name]
    ]
    rows = [[cell] for cell in cells]
    found = query(database, model, {name: "text"}, rows, outputs=OUTPUTS)
    assert sorted(found) == [pytest.approx(row, abs=1e-12) for row in sorted(expected)]


@pytest.mark.parametrize("outputs", ["label,probability", "label,rule"])
def test_a_column_that_the_model_never_saw_may_have_a_name_of_ours(database, tmp_path, outputs):
    model = trees.trained(tmp_path, "x,y / p,a / p,a / q,b / q,b")
    names = ["x", "input_row", "t", "c", "padding", "texts", "bad_cell", "rule_id", "value"]
    row = ["q", *names[1:]]
    [found] = query(database, model, dict.fromkeys(names, "text"), [row], outputs=outputs)
    assert found[: len(row) + 1] == (*row, "b")


def test_a_view_on_clickhouse_finds_its_table_of_rules():
    model = treegen.from_dict({"x": {"p": "b"}}, "a")
    options = {"dialect": "clickhouse", "table": "t", "outputs": "label,reason"}
    with open_database("clickhouse") as database:
        database.query("CREATE VIEW t AS SELECT 'p' AS x")
        try:
            database.query(treegen.compile(model, "sql", view="scores", **options))
            assert database.query("SELECT * FROM scores") == [("p", "b", "x = p")]
        finally:
            database.query("DROP VIEW IF EXISTS scores")
            database.query("DROP VIEW t")


def test_long_lists_of_text_keep_every_value(database):
    labels = [None, "null", "1", 'a "b" \\ {c}', "é", *(f"label {at}" for at in range(40))]
    model = treegen.from_dict({"x": {f"v{at}": label for at, label in enumerate(labels)}})
    rows = [[f"v{at}"] for at in range(len(labels))]
    found = query(database, model, {"x": "text"}, rows, outputs="label,rule")
    assert {cell: label for cell, label, _ in found} == model.to_dict()["x"] | {"v0": None}
    assert len({rule for _, _, rule in found}) == len(labels)


def test_a_single_leaf_gives_constants(database, tmp_path):
    model = trees.trained(tmp_path, "x,y / p,a / p,a / p,a / p,b")
    found = query(database, model, {"x": "text"}, [["q"]], outputs="label,probability")
    assert found == [("q", "a", *model.nodes[0].probabilities)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_small_model_is_a_short_query_with_its_answers_on_the_leaves(dialect):
    sql = treegen.compile(EXAMPLES / "churn" / "churn.model.json", "sql", dialect=dialect)
    assert len(sql.splitlines()) <= {"sqlite": 46, "mysql": 48, "sqlserver": 41}.get(dialect, 36)
    assert sql.count("THEN 0.02695  -- 157 rows") == 1


@pytest.mark.parametrize("outputs", ["label", "label,rule"])
@pytest.mark.parametrize(
    ("branches", "kind", "bad_cell"),
    [
        ({"p": "b"}, "number", 1.0),
        ({("<=", 5): "a", (">", 5): "b"}, "text", "abc"),
        ({True: "b"}, "text", "maybe"),
    ],
)
def test_a_filter_on_the_prediction_does_not_hide_a_bad_cell(
    database, outputs, branches, kind, bad_cell
):
    model = treegen.from_dict({"x": branches}, "a")
    sql = treegen.compile(model, "sql", dialect=database.dialect.name, table="t", outputs=outputs)
    with (
        database.temporary("t", {"x": database.types[kind]}, [[bad_cell]]),
        pytest.raises(EngineError),
    ):
        database.query(f"SELECT * FROM (\n{sql}\n) AS s WHERE prediction = 'b'")


def with_spellings(*spellings):
    model = treegen.from_dict({"x": {"café": "a", "tea": "b", "water": "other"}}, "other")
    feature = replace(model.features[0], trim=PADDING, spellings=tuple(sorted(spellings)))
    return replace(model, features=(feature,))


@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("more", [(), (("Tea", "tea"),)])
def test_other_spellings_are_read_as_their_category(database, expression, more):
    model = with_spellings(("cafe\u0301", "café"), ("CAFÉ", "café"), ("Water", "water"), *more)
    sql = treegen.compile(
        model, "sql", dialect=database.dialect.name, table="t", expression=expression
    )
    assert "\u0301" not in sql
    assert "Water" not in sql
    cells = ["café", " cafe\u0301\t", "CAFÉ", "Café", "Tea", "Water", None]
    with database.temporary("t", {"x": database.types["text"]}, [[cell] for cell in cells]):
        found = database.query(f"SELECT {sql} FROM t" if expression else sql)
    assert [row[-1] for row in found] == [treegen.classify(model, {"x": cell}) for cell in cells]


def test_a_probability_model_is_verified_on_its_table_and_holds_no_percent_sign(cli, tmp_path):
    import duckdb

    with duckdb.connect(tmp_path / "t.duckdb") as database:
        database.execute(
            "CREATE TABLE t AS SELECT i % 50 AS age, "
            "IF(i % 50 < 10 AND i % 3 > 0, 'yes', 'no') AS y FROM range(2000) AS numbers(i)"
        )
    cli("build", "duckdb:///t.duckdb", "--table", "t", "--objective", "probability")
    sql = (tmp_path / "t.sql").read_text()
    assert "probability_yes" in sql
    assert "%" not in sql
    sql = cli("compile", "t.model.json", "--to", "sql", "--outputs", "label").stdout
    assert " percent yes" in sql
    assert "%" not in sql
