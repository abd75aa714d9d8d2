"""Trees by back ends. A back end joins by adding its runner to the table."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import treegen
from tests import trees
from tests.engines import EXAMPLES, SLOW_COMPILERS, answers, assert_agrees
from tests.trees import from_sql
from treegen.errors import Unsupported
from treegen.model.rules import rules
from treegen.verification import checked_rows


@pytest.mark.parametrize("name", ["fish", "weather", "lenses", "penguins"])
def test_examples(runner, name):
    model = trees.example(name)
    assert_agrees(runner, model, checked_rows(model, EXAMPLES / name / f"{name}.csv"))


@pytest.mark.parametrize("default", [None, "other"])
def test_bare_dict(runner, default):
    assert_agrees(runner, treegen.from_dict(trees.example("weather").to_dict(), default))


@pytest.mark.parametrize(("depth", "side"), [(11, "<="), (25, ">"), (100, ">"), (200, "<=")])
def test_deep_chains(runner, depth, side):
    model = trees.chain(depth, side)
    assert (model.depth, len(rules(model))) == (depth, depth + 1)
    assert_agrees(runner, model)


def test_overrides_before_a_tree(runner):
    model = trees.with_policy()
    # The overrides take every row of the tree's windy leaf.
    assert_agrees(runner, model, every_leaf=False)
    row = {"outlook": "sunny", "humidity": "high", "windy": False, "age": 85.0}
    (answer,) = answers(runner, model, [row], "label,probability,reason")
    assert list(answer) == ["no", None, None, None, "seniors"]


def test_a_long_list_of_rules(runner):
    count = 60 if runner.name in ("spark", "bigquery", "clickhouse") else 1200
    whens = (f"WHEN a > {n} AND (b = 'v{n}' OR c = {n}) THEN 'l{n % 7}'" for n in range(count))
    model = from_sql(f"CASE {' '.join(whens)} ELSE 'z' END", None)
    numbers = [0, count // 2, count - 1, count]
    rows = [{"a": 1e6, "b": None, "c": float(n)} for n in numbers]
    expected = [f"l{n % 7}" for n in numbers[:-1]]
    assert [label for (label,) in answers(runner, model, rows)] == [*expected, "z"]


def test_a_bushy_tree_too_deep_for_some_parsers(runner):
    depth = 7 if runner.name in ("spark", "bigquery") else 10
    assert_agrees(runner, treegen.from_dict(trees.balanced(depth)))


def test_one_split_of_5000_categories(runner):
    if runner.name == "bigquery":
        pytest.skip("ZetaSQL tries each category on each row, which takes minutes")
    # Hundreds of separate tests take these engines minutes to plan.
    classes = 9 if runner.name in ("spark", "clickhouse") else 900
    tree = {f"c{number}": f"label{number % classes}" for number in range(5000)}
    model, rows = treegen.from_dict({"c": tree}), [{"c": category} for category in tree]
    assert [label for (label,) in answers(runner, model, rows)] == list(tree.values())
    if classes > 9:
        got = answers(runner, model, rows[::50], "label,rule")
        assert [label for label, _ in got] == list(tree.values())[::50]


@pytest.mark.parametrize("models", [trees.models, trees.ordered_models])
def test_random_models_and_rows(runner, models):
    count = {"python": 200, "json": 200, "sqlite": 200, "jsonlogic": 100, "spark": 5}
    count |= dict.fromkeys(SLOW_COMPILERS, 5)

    @settings(max_examples=count.get(runner.name, 20))
    @given(trees.any_models(models()), st.data())
    def agrees(model, data):
        try:
            assert_agrees(runner, model, data.draw(trees.rows(model)), every_leaf=False)
        except Unsupported as error:
            assume("BigQuery cannot hold the name" not in str(error))
            # JsonLogic refuses a name with a dot, and nothing else.
            assume(runner.backend != "jsonlogic" or "." not in "".join(model.tested))
            raise

    agrees()
