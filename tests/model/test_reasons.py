"""A reason is true of every row that gets it, and of no row that passes its rule by."""

import json
import random
import re

import pytest
from hypothesis import given, settings

import treegen
from tests import trees
from tests.engines import EXAMPLES
from tests.model.reasons import holds
from tests.trees import from_sql
from treegen.model.describing.display import as_tree
from treegen.model.interpreter import find_leaf, read_value
from treegen.model.outputs import reason
from treegen.model.rules import rule_in_words, rules
from treegen.verification.probes import typed_probes

# Each could be taken for a part of a condition, or for a value of another type.
MISLEADING = ["a or missing", "a and b = c", "missing", "is present", "not in", "(a", "b)", "<=50K"]
MISLEADING += ["7", "007", "1e+22", "true", '"a"', "'a'", "a, b", "{a}", "... 2 more", "always"]


def probes(model):
    for row in typed_probes(model):
        yield row, {name: read_value(model.tested[name], cell) for name, cell in row.items()}


def check(model):
    """Reading the rules' words in order finds the interpreter's rule."""
    worded = [(r, rule_in_words(r) if r.name else reason(r)) for r in rules(model)]
    for row, clean in probes(model):
        met = [rule for rule, words in worded if words == "otherwise" or holds(words, clean)]
        assert [rule.position for rule in met[:1]] == [find_leaf(model, row)], (row, worded)
        assert sum(not rule.is_ordered for rule in met) == 1, (row, worded)


def check_drawing(model):
    """So does following the branches that `show` prints."""
    lines = re.findall(r"(?m)^[│ ]*[├└]─ (.*?)(?: → .*)?$", as_tree(model))
    for row, clean in probes(model):
        position = 0
        while children := model.nodes[position].children:
            taken = [child for child in children if holds(lines[child - 1], clean)]
            assert len(taken) == 1, (row, lines)
            [position] = taken
        assert position == find_leaf(model, row), (row, lines)


@settings(max_examples=60)
@given(trees.models())
def test_random_trees(model):
    check(model)


@settings(max_examples=30)
@given(trees.models())
def test_random_trees_as_drawn(model):
    check_drawing(model)


@settings(max_examples=40)
@given(trees.ordered_models())
def test_random_ordered_rules(model):
    check(model)


@pytest.mark.parametrize("name", ["weather", "lenses", "penguins"])
@pytest.mark.parametrize("options", [{}, {"shape": "list"}, {"unseen": "review"}], ids=str)
def test_trained_models(name, options):
    check(treegen.train(EXAMPLES / name / f"{name}.csv", **options))


def test_overrides():
    check(trees.with_policy())
    check(treegen.load(EXAMPLES / "loans" / "loans.model.json"))


def test_a_case_that_names_empty_and_padded_text():
    model = from_sql("CASE WHEN x = '' THEN 1 WHEN x <> ' b' THEN 2 ELSE 3 END")
    check(model)
    assert reason(rules(model)[0]) == "x = ''"


def test_long_lists_of_values():
    chance = random.Random(0)
    rows = [{"c": f"c{i:02}", "y": chance.choice("pq")} for i in range(60)] * 20
    model = treegen.train(rows, target="y")
    check(model)
    for report in (treegen.evaluate(model, rows), treegen.drift(model, rows)):
        assert [rule.when for rule in report.rules] == list(map(reason, rules(model)))
        assert " more}" in str(report)


@pytest.mark.parametrize("text", MISLEADING)
def test_names_and_values_that_could_be_misread(text):
    for tree in ({"x": {text: "p", "b": "q"}}, {text: {("<=", 1): "p", (">", 1): "q"}}):
        model = treegen.from_dict(tree, "r")
        check(model)
        check_drawing(model)


def test_the_generated_code_and_json_give_that_reason():
    model, module = trees.example("weather"), {}
    exec(treegen.compile(model, "python", outputs="reason"), module)  # noqa: S102
    listed = json.loads(treegen.compile(model, "json", outputs="reason"))["rules"]
    for row, clean in probes(model):
        rule, words = module["explain"](row)
        assert holds(words, clean), (row, words)
        assert [each["reason"] for each in listed if each["id"] == rule] == [words]
    foggy = {"outlook": "foggy", "humidity": "high", "windy": True}
    assert module["explain"](foggy)[1] == (
        "(outlook not in {overcast, sunny} or missing) and windy = true"
    )
