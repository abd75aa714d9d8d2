import random
from dataclasses import replace
from math import inf, nextafter

import treegen
from tests.formats.test_sql_case import random_case
from tests.trees import from_sql
from treegen.model.assembling.ordered import entries, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.expressions import predicates, rewritten
from treegen.model.interpreter import find_leaf
from treegen.model.solving.reach import Reach
from treegen.verification.probes import text_probes, typed_probes


def reachable(model):
    reach = Reach(model)
    return {rule.position for rule in reach.rules if reach.example(rule) is not None}


def test_probes_reach_every_rule_that_can_fire():
    rng = random.Random(0)
    for index in range(60):
        model = from_sql(random_case(rng, 1, index % 3))
        assert {find_leaf(model, row) for row in typed_probes(model)} == reachable(model)


def test_probes_reach_the_leaves_behind_overrides():
    tree = treegen.from_dict({"x": {("<=", 5, "or missing"): "a", (">", 5): "b"}})
    model = with_overrides(tree, from_sql("CASE WHEN y < 100 OR y IS NULL THEN 'c' END"))
    for probes in (typed_probes(model), text_probes(model)):
        assert {find_leaf(model, row) for row in probes} == reachable(model)
    assert {5.0, nextafter(5, inf)} < {row["x"] for row in typed_probes(model) if row["y"] == 100}


def test_probes_notice_a_slip_in_any_one_predicate():
    model = from_sql(
        """CASE WHEN x > 3 AND y <= 0 THEN 'a'
        WHEN x <= 7 AND (y > 2 OR z < 1 OR t IN ('u', 'v')) THEN 'b'
        WHEN z > 9 AND t <> 'w' THEN 'c' END"""
    )
    probes, listed = typed_probes(model), entries(model)
    right = [find_leaf(model, row) for row in probes]
    for index, entry in enumerate(listed):
        for test in predicates(entry.when):
            was = test.condition
            slips = [replace(was, missing=True)]
            for side in ("gt", "le"):
                if abs(bound := getattr(was, side)) < inf:
                    slips += [replace(was, **{side: nextafter(bound, to)}) for to in (-inf, inf)]
            if was.only:
                slips += [replace(was, only=was.only - {value}) for value in was.only]
            for slip in slips:
                swap = {test: replace(test, condition=slip)}
                when = rewritten(entry.when, lambda each, swap=swap: swap.get(each, each))
                edited = [*listed[:index], entry._replace(when=when), *listed[index + 1 :]]
                wrong = with_ordered(model, edited)
                assert [find_leaf(wrong, row) for row in probes] != right, (test, slip)
