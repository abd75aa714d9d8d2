import json
import random
from dataclasses import replace
from math import inf

import numpy as np
import polars as pl
import pytest

import treegen
from tests.model.test_solver import FEATURES, NUMBERS, random_expression
from tests.trees import from_sql
from treegen.data import routing
from treegen.errors import TreegenError
from treegen.model import Cut, Match, Model, Node
from treegen.model.assembling.ordered import Entry, entries, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.expressions import predicate, rewritten
from treegen.model.interpreter import find_leaf
from treegen.scoring import find_leaves
from treegen.scoring.reports import classes as evaluation_report
from treegen.scoring.reports import drift as drift_report

CELLS = {
    "x": [*NUMBERS, 2.0, inf, -inf, "1.0"],
    "y": [*NUMBERS, 2, inf, -inf],
    "t": [None, "", "a", " b", "c", "new"],
    "b": [None, False, True, "true"],
}
BAD = {"x": "one", "y": "two", "t": 1.5, "b": 7}
POLICY = "CASE WHEN age < 18 THEN 'no' -- minors\n WHEN region = 'XX' THEN 'no' -- embargo\n END"


def random_model(rng):
    nodes = (
        Node(split=Cut("y", (1.0,), 0), children=(1, 2)),
        Node(0),
        Node(split=Match("x", ((1,), ()), 1, 0), children=(3, 4)),
        Node(1),
        Node(0),
    )
    whens = [random_expression(rng, rng.randint(0, 2)) for _ in range(rng.randint(1, 4))]
    whens = [
        rewritten(when, lambda test: predicate(test.feature, test.condition)) for when in whens
    ]
    return with_ordered(
        Model("label", (0, 1), tuple(FEATURES), nodes), [Entry(when, Node(1)) for when in whens]
    )


@pytest.mark.parametrize("bad_share", [0, 0.02])
def test_rows_reach_the_interpreters_leaves_and_stop_at_its_first_error(monkeypatch, bad_share):
    monkeypatch.setattr(routing, "_BLOCK", 7)
    rng = random.Random(1)
    errors = 0
    for _ in range(150):
        model = random_model(rng)
        rows = [
            {n: BAD[n] if rng.random() < bad_share else rng.choice(CELLS[n]) for n in CELLS}
            for _ in range(20)
        ]
        try:
            expected = [find_leaf(model, row) for row in rows]
        except TreegenError as error:
            errors += 1
            with pytest.raises(TreegenError) as raised:
                find_leaves(model, rows)
            assert str(error) in str(raised.value)
        else:
            assert find_leaves(model, rows).tolist() == expected
    assert 20 < errors < 130 if bad_share else errors == 0


def test_long_lists_of_values():
    listed = ", ".join(map(str, range(20))), ", ".join(f"'{n}'" for n in range(20))
    model = from_sql("CASE WHEN x IN ({}) THEN 1 WHEN t NOT IN ({}) THEN 2 END".format(*listed))
    rows = {"x": [19.0, 20.0, None, 0.5], "t": ["a", "a", "19", None]}
    assert treegen.predict(model, pl.DataFrame(rows)) == [1, 2, None, None]


def people(seed, youngest=10):
    rng = np.random.default_rng(seed)
    income = rng.uniform(0, 100, 2000)
    return pl.DataFrame(
        {
            "age": rng.integers(youngest, 70, 2000),
            "income": income,
            "region": rng.choice(["EU", "US"], 2000),
            "ok": np.where(income > 50, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def overridden():
    return with_overrides(treegen.train(people(0)), from_sql(POLICY))


def test_a_rule_without_rows_has_no_probability(overridden, tmp_path, run):
    rows = pl.DataFrame({"age": [10, 30], "income": [90.0, 90.0], "region": ["EU", "EU"]})
    found = treegen.predict_proba(overridden, rows)
    assert np.isnan(found[0]).all() and found[1, 1] > 0.99
    rows.write_csv(tmp_path / "rows.csv")
    treegen.save(overridden, tmp_path / "m.json")
    outputs = ["--outputs", "label,probability,reason"]
    run("predict", tmp_path / "m.json", tmp_path / "rows.csv", *outputs, "-o", tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().splitlines()[1] == "10,90.0,EU,no,,,minors"


def test_evaluation_names_overrides_first_and_leaves_them_out_of_the_ranking(overridden):
    rows = people(1)
    minors = rows.filter(pl.col("age") < 18)
    found = treegen.evaluate(overridden, rows)
    first = json.loads(evaluation_report.as_json(found))["rules"][0]
    assert (first["name"], first["rows"], first["expected"]) == ("minors", len(minors), None)
    assert first["right"] == (minors["ok"] == "no").sum()
    assert found.unrated_rows == len(minors) and found.auc > 0.99
    assert f"leave out {len(minors)} rows" in str(found)
    assert str(found).index("minors: age < 18") < str(found).index("income <=")
    assert "minors: age &lt; 18" in evaluation_report.as_html(found)


def test_overrides_added_after_training_are_no_drift(overridden):
    found = treegen.drift(overridden, people(1))
    assert not found.drifted
    assert (found.rules[0].name, found.rules[0].training) == ("minors", None)
    assert found.rules[0].now == (people(1)["age"] < 18).mean()
    assert "minors: age < 18" in drift_report.as_markdown(found)
    with pytest.raises(TreegenError, match="lack the rows that its old overrides took"):
        treegen.drift(with_ordered(overridden, []), people(1))


def test_an_override_that_takes_another_share_is_drift():
    rows = people(0)
    tree = treegen.train(rows.filter(pl.col("age") >= 18))
    model = replace(with_overrides(tree, from_sql(POLICY)), outdated_counts=False)
    minors, embargo = entries(model)
    counts = tuple(len(rows.filter(pl.col("age") < 18, ok=label)) for label in model.classes)
    model = with_ordered(
        model, [minors._replace(leaf=replace(minors.leaf, counts=counts)), embargo]
    )
    assert not treegen.drift(model, people(1)).drifted
    found = treegen.drift(model, people(1, youngest=0))
    assert (found.moved, found.training_rows) == (("age",), 2000)
    assert "Rule 1, minors: age < 18, answers" in str(found)


def test_a_case_is_told_only_of_values_that_nearly_match(caplog):
    model = from_sql("CASE WHEN region = 'EU' THEN 1 ELSE 0 END")
    assert treegen.predict(model, [{"region": "US"}, {"region": "EU"}]) == [0, 1]
    assert not caplog.messages
    treegen.predict(model, [{"region": "US"}, {"region": "eu"}])
    assert caplog.messages[0].endswith("do not match it: 'eu' (1 row)")


def test_a_column_that_only_an_override_tests_gets_no_notice(overridden, caplog):
    treegen.predict(overridden, people(1).with_columns(region=pl.Series(["US", None] * 1000)))
    assert not caplog.messages


def test_the_else_is_not_said_to_hold_always():
    model = from_sql("CASE WHEN x > 1 THEN 'high' ELSE 'low' END")
    found = treegen.evaluate(model, [{"x": 0, "y": "low"}, {"x": 2, "y": "high"}], "y")
    assert {rule.when for rule in found.rules} == {"x > 1", "otherwise"}
    generated = {}
    exec(treegen.compile(model, outputs="reason"), generated)  # noqa: S102
    assert generated["explain"]({"x": 0})[1] == "otherwise"
