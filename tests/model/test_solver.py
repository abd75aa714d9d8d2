import random
from itertools import product
from math import inf, nextafter

import pytest

from treegen.model import PADDING, Feature
from treegen.model.conditions import Condition
from treegen.model.expressions import (
    ALWAYS,
    NEVER,
    And,
    Or,
    Predicate,
    all_of,
    any_of,
    complement,
    rewritten,
)
from treegen.model.interpreter import holds, read_value
from treegen.model.solving import solver
from treegen.model.solving.solver import Solver

FEATURES = [
    Feature("x", "number", False, missing=("2",)),
    Feature("y", "number", False),
    Feature("t", "text", True, ("a", "b"), trim=PADDING),
    Feature("b", "boolean", True),
]
BOUNDS = [nextafter(1, 0), 1.0, 2.0, nextafter(2, 3)]
LISTED = {"x": [1, 2], "y": [1, 2], "t": ["a", "b", "c"], "b": [False, True]}
NUMBERS = [None, 0.0, 1.0, 1.5, nextafter(2, 3), 3.0]
# One value from each set that the conditions below can tell apart. For x, 2 means missing.
VALUES = [NUMBERS, [*NUMBERS, 2.0], [None, "a", "b", "c", "new"], [None, False, True]]
ROWS = [dict(zip("xytb", values, strict=True)) for values in product(*VALUES)]


def random_expression(rng, depth):
    if depth and rng.random() < 0.8:
        parts = tuple(random_expression(rng, depth - 1) for _ in range(rng.randint(2, 3)))
        return rng.choice([And, Or])(parts)
    name = rng.choice("xytb")
    values = frozenset(rng.sample(LISTED[name], rng.randint(0, 2)))
    missing = rng.random() < 0.4
    if name in "xy" and rng.random() < 0.7:
        gt, le = sorted(rng.sample([-inf, *BOUNDS, inf], 2))
        return Predicate(name, Condition(None, values, gt, le, missing) & Condition())
    listed = rng.choice([{"only": values}, {"excluded": values}])
    return Predicate(name, Condition(**listed, missing=missing))


def rows_of(expression):
    return {index for index, row in enumerate(ROWS) if holds(expression, row.get)}


@pytest.mark.parametrize("most_boxes", [1, 32])
def test_the_solver_agrees_with_trying_every_row(monkeypatch, most_boxes):
    monkeypatch.setattr(solver, "_MOST_BOXES", most_boxes)
    rng = random.Random(most_boxes)
    outcomes = []
    for _ in range(12):
        pool = [random_expression(rng, rng.randint(0, 3)) for _ in range(12)]
        rows = {each: rows_of(each) for each in pool}
        shared = Solver(FEATURES)
        for _ in range(80):
            meets, fails = rng.sample(pool, rng.randint(0, 2)), rng.sample(pool, rng.randint(0, 4))
            met = set(range(len(ROWS))).intersection(*map(rows.get, meets))
            row, cover = shared.find(meets, fails), Solver(FEATURES, fails).cover(meets, len(fails))
            outcomes.append(row is None)
            if met.difference(*map(rows.get, fails)):
                clean = {each.name: read_value(each, row[each.name]) for each in FEATURES}
                assert clean == row
                assert all(holds(each, row.get) for each in meets)
                assert not any(holds(each, row.get) for each in fails)
                assert cover is None
                continue
            assert row is None
            assert not met.difference(*(rows[fails[at]] for at in cover))
            for spared in cover:
                assert met.difference(*(rows[fails[at]] for at in cover if at != spared))
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8


def test_the_search_agrees_with_brute_force_where_it_must_guess():
    names = "abcdefgh"
    features = [Feature(name, "boolean", True) for name in names]
    values = product([False, True], repeat=len(names))
    rows = [dict(zip(names, each, strict=True)) for each in values]
    rng = random.Random(0)

    def random_rule():
        sides = [Condition(frozenset({False})), Condition(frozenset({True}), missing=False)]
        return And(tuple(Predicate(name, rng.choice(sides)) for name in rng.sample(names, 3)))

    for _ in range(30):
        shared, rules, left = Solver(features), [], rows
        while left:
            row = shared.find(fails=rules)
            assert not any(holds(each, row.get) for each in rules)
            rules.append(random_rule())
            left = [row for row in left if not holds(rules[-1], row.get)]
        cover = [rules[at] for at in Solver(features, rules).cover([], len(rules))]
        assert all(any(holds(each, row.get) for each in cover) for row in rows)


@pytest.mark.parametrize("most_boxes", [1, 32])
def test_a_row_meets_no_ordered_expression_but_those_that_it_may(monkeypatch, most_boxes):
    monkeypatch.setattr(solver, "_MOST_BOXES", most_boxes)
    rng = random.Random(most_boxes)
    ordered = [random_expression(rng, rng.randint(0, 3)) for _ in range(30)]
    shared = Solver(FEATURES, ordered)
    spared = 0
    for row in rng.sample(ROWS, 200):
        count = rng.randint(0, len(ordered))
        listed = shared.may_meet(row, count)
        met = [at for at in range(count) if holds(ordered[at], row.get)]
        assert set(met) <= set(listed) <= set(range(count))
        spared += count - len(listed)
    assert spared > 500


def test_flattening_keeps_the_meaning_and_the_complement_turns_it():
    rng = random.Random(0)
    for _ in range(120):
        expression = random_expression(rng, 2)
        rows = rows_of(expression)
        assert rows_of(rewritten(expression, lambda each: each)) == rows
        assert rows_of(complement(expression)) == set(range(len(ROWS))) - rows


def test_an_example_has_present_values_where_it_can():
    low = Predicate("y", Condition(le=5, missing=False))
    high = Predicate("y", Condition(gt=5, missing=False))
    assert None not in Solver(FEATURES).find(fails=[low]).values()
    assert Solver(FEATURES).find(fails=[low, high])["y"] is None


def test_constants():
    assert (all_of([]), any_of([])) == (ALWAYS, NEVER)
    assert Solver([]).find([ALWAYS], [NEVER]) == {}
    assert Solver([]).find([NEVER]) is None
    assert Solver([], [NEVER, ALWAYS]).cover([], 2) == [1]


def test_a_product_of_many_ors_is_not_multiplied_out():
    features = [Feature(f"c{index}", "boolean", True) for index in range(80)]
    true = [Predicate(each.name, Condition(frozenset({True}), missing=False)) for each in features]
    rule = all_of(any_of(true[at : at + 2]) for at in range(0, 80, 2))
    assert Solver(features, [true[0], rule]).cover([rule], 2) == [1]
    assert holds(rule, Solver(features).find([rule], true[::2]).get)
