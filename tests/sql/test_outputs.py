"""Several outputs from one CASE."""

from dataclasses import replace

import pytest

import treegen
from tests import trees
from tests.engines import address
from treegen.model import PADDING
from treegen.model.outputs import OUTPUTS, output_columns, output_values
from treegen.model.rules import rules
from treegen.sql.dialects import DIALECTS
from treegen.sql.drivers import connect


def query(database, model, columns, rows, **options):
    sql = treegen.compile(model, "sql", dialect=database.dialect.name, table="t", **options)
    with database.temporary("t", {n: database.types[kind] for n, kind in columns.items()}, rows):
        return database.query(sql)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_rules_stand_once(dialect):
    outputs = "label,probability,rule"
    sql = treegen.compile(trees.example("penguins"), "sql", dialect=dialect, outputs=outputs)
    assert sql.count("<= 42.35") == 1


@pytest.mark.parametrize("name", ["x", "column1", "rule_number", "rules", "padding", "value"])
def test_every_output_comes_from_the_rows_rule_and_rows_keep_their_order(database, tmp_path, name):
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
    assert query(database, model, {name: "text"}, rows, outputs=OUTPUTS) == expected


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


@pytest.mark.parametrize(
    ("engine", "explain"), [("postgresql", "EXPLAIN VERBOSE"), ("spark", "EXPLAIN")]
)
def test_the_planner_does_not_copy_the_rules_into_each_output(engine, explain):
    model = trees.example("penguins")
    sql = treegen.compile(model, "sql", dialect=engine, table="t", outputs="label,probability")
    with connect(address(engine)) as database:
        types = {name: database.types[feature.kind] for name, feature in model.tested.items()}
        with database.temporary("t", types, [[None] * len(types)]):
            plan = [line for (line,) in database.query(f"{explain} {sql}")]
    if engine == "postgresql":
        # A node that only passes a value on also spells it out, but in parentheses.
        plan = [line for line in plan if line.strip().startswith("Output: CASE")]
    assert "".join(plan).count("42.35") == 1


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
    assert " percent yes" in sql
    assert "%" not in sql
