"""The short wording of `diff`, which its notes complete, and of thresholds."""

import random
from dataclasses import replace
from math import inf, nextafter

import pytest

import treegen
from tests.model.reasons import holds
from treegen.model import Cut, Feature, Match, Model, Node, preorder
from treegen.model.conditions import Condition
from treegen.model.describing.wording import condition_in_words
from treegen.model.interpreter import find_leaf
from treegen.model.rules import rules
from treegen.model.values import short_bound
from treegen.review.short_conditions import Wording

FEATURES = (Feature("plan", "text", True, ("a", "b", "c")), Feature("age", "number", False))


def model_of(tree):
    """From a leaf's rows, or a split and its subtrees."""
    nodes = []

    def add(tree):
        if isinstance(tree, int):
            nodes.append(Node("yes", (0, tree)))
        else:
            children = tuple(map(add, tree[1:]))
            rows = sum(nodes[child].rows for child in children)
            nodes.append(Node(None, (0, rows), split=tree[0], children=children))
        return len(nodes) - 1

    root = add(tree)
    return Model("y", ("no", "yes"), FEATURES, preorder(nodes, root))


def worded(*models):
    wording = Wording(models[0], models[-1])
    return [
        " and ".join(wording.conditions(rule.when)) for rule in rules(models[0])
    ], wording.notes()


def plan(route, saw_missing=False):
    return Match("plan", (("a", "b"), ("c",)), route, route, saw_missing)


def test_routes_that_training_never_took_are_stated_once():
    assert worded(model_of((plan(1), 1, (Cut("age", (30,), 0), 5, 2)))) == (
        ["plan in {a, b}", "plan = c and age <= 30", "plan = c and age > 30"],
        ["A missing value counts as: plan = c; age <= 30.", "A new category counts as: plan = c."],
    )


def test_a_learned_route_stays_in_the_rule():
    assert worded(model_of((plan(1, saw_missing=True), 1, 2))) == (
        ["plan in {a, b}", "plan = c or missing"],
        ["A new category counts as: plan = c."],
    )


def test_a_missing_value_that_is_like_no_number():
    young, old = Cut("age", (30,), 0), Cut("age", (50,), 1)
    words, notes = worded(model_of((plan(1), (young, 1, 2), (old, 1, 5))))
    assert words[0] == "plan in {a, b} and age <= 30 or missing"
    assert "age" not in "".join(notes)


def test_rare_categories_are_not_hidden():
    model = model_of((plan(1), 1, 2))
    model = replace(model, features=(replace(FEATURES[0], n_rare=1), FEATURES[1]))
    assert worded(model)[0][1] == "plan not in {a, b}"


def test_two_models_that_route_apart_keep_their_routes():
    assert worded(model_of((plan(1), 1, 2)), model_of((plan(0), 2, 1))) == (
        ["plan in {a, b}", "plan not in {a, b} or missing"],
        [],
    )


def test_a_nested_dict_is_worded_in_full():
    model = treegen.from_dict({"c": {"p": "a"}}, "z")
    assert worded(model) == (["c = p", "c != p or missing"], [])


@pytest.mark.parametrize("seed", range(40))
def test_a_row_read_by_the_notes_meets_just_its_own_rule(seed):
    rng = random.Random(seed)

    def grow(depth):
        if not depth:
            return 1
        groups = rng.choice([(("a",), ("b", "c")), (("a", "c"), ("b",)), (("a",), ("c",))])
        split = rng.choice(
            [
                Cut("age", (rng.choice([20, 40]),), rng.randrange(2)),
                Match("plan", groups, rng.randrange(2), rng.randrange(2)),
            ]
        )
        return split, grow(depth - 1), grow(rng.randrange(depth))

    model = model_of(grow(3))
    wording = Wording(model, model)
    notes = wording.notes()

    def as_read(name, value):
        subject = {None: "missing value", "new": "new category"}.get(value)
        for note in notes:
            if note.startswith(f"A {subject} counts as"):
                for words in note.removesuffix(".").split(": ")[1].split("; "):
                    if words.startswith("plan") and name == "plan":
                        return words[-1]
                    if "age" in words and name == "age":
                        return next(age for age in (10, 30, 50) if eval(words, {"age": age}))
        return value

    for category in ["a", "b", "c", "new", None]:
        for age in [10, 30, 50, None]:
            row = {"plan": category, "age": age}
            read = {name: as_read(name, value) for name, value in row.items()}
            met = [
                rule.position
                for rule in rules(model)
                if all(holds(words, read) for words in wording.conditions(rule.when))
            ]
            assert met == [find_leaf(model, row)]


def test_the_double_below_a_short_number():
    low, high = nextafter(18, -inf), nextafter(65.5, -inf)
    assert condition_in_words("x", Condition(le=low, missing=False)) == "x < 18"
    assert condition_in_words("x", Condition(gt=low, missing=False)) == "x >= 18"
    assert condition_in_words("x", Condition(gt=low, le=high)) == "18 <= x < 65.5 or missing"
    assert condition_in_words("x", Condition(le=nextafter(0, -inf), missing=False)) == "x < 0"
    for threshold in (18, 0, 0.1 + 0.2, 1 / 3, nextafter(inf, 0)):
        assert short_bound(threshold) is None
