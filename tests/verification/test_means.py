"""Leaves that return a number, on every engine."""

from dataclasses import replace
from decimal import Decimal

import pytest

import treegen
from tests import trees
from tests.engines import SLOW_COMPILERS, answers, assert_agrees
from treegen.emit.environment import TEMPLATES
from treegen.errors import Unsupported
from treegen.model import Node
from treegen.model.outputs import output_columns
from treegen.verification import verify
from treegen.verification.comparison import agrees


def test_an_override_before_a_tree(runner):
    assert_agrees(runner, trees.prices())


def test_extreme_means_and_no_answer(runner):
    assert_agrees(runner, trees.staircase([None, *trees.MEANS]))
    if runner.dialect:
        # With no double among them, SQL gives the large and the small one DECIMAL type.
        assert_agrees(runner, trees.staircase(trees.PLAIN_MEANS))


def test_thousands_of_distinct_leaves(runner):
    # Thousands of tests take these engines minutes to plan.
    count = 100 if runner.name in ("spark", "bigquery", "clickhouse") else 3000
    means = [at / 7 for at in range(count)]
    got = answers(runner, trees.staircase(means), [{"x": float(at)} for at in range(0, count, 99)])
    assert [mean for (mean,) in got] == pytest.approx(means[::99], rel=1e-12, abs=0)


def test_a_mean_may_differ_by_one_part_in_a_trillion_and_must_be_a_double():
    columns = output_columns(trees.prices(), ["label"])
    assert agrees(columns, [415.0000000001], [415.0])
    for wrong in (415.000000001, 415, Decimal(415), "415.0", None, float("nan")):
        assert not agrees(columns, [wrong], [415.0])
    assert not agrees(columns, [0.0], [1e-300])
    assert not agrees(columns, [0.0], [None])


@pytest.mark.parametrize("ending", ["{{ cast[1] }} * 1.00000000001", ""], ids=["off", "DECIMAL"])
def test_verify_catches_a_wrong_leaf(tmp_path, ending):
    parts = (TEMPLATES / "sql.parts.jinja").read_text("utf-8")
    (tmp_path / "sql.parts.jinja").write_text(parts.replace("{{ cast[1] }}", ending), "utf-8")
    (result,) = verify(trees.prices(), ["duckdb"], templates=tmp_path)
    assert len(result.mismatches) > 10


def test_a_bare_expression_is_a_double(database):
    lone = replace(trees.staircase([1.0, 2.0]), nodes=(Node(-415.0),))
    for model in (lone, trees.staircase([-415.0, 2.0])):
        case = treegen.compile(model, "sql", dialect=database.dialect.name, expression=True)
        assert repr(database.query(f"SELECT {case} FROM (SELECT 0 AS x) AS t")[0][0]) == "-415.0"


@pytest.mark.parametrize(
    "to", ["python", "pytest", "sql", "json", "jsonlogic", "c", *SLOW_COMPILERS]
)
def test_there_is_no_probability_and_no_class(to):
    with pytest.raises(Unsupported, match="predicts a number"):
        treegen.compile(trees.prices(), to, outputs="probability")
    assert "classes" not in treegen.compile(trees.prices(), to, outputs="label,rule").lower()
