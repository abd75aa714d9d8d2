import math
import random
from dataclasses import replace

import pytest

import treegen
from tests.formats.test_sql_case import random_condition
from tests.model.ranking import ranking_model
from tests.review.test_means import RATE_CARD, with_random_means
from tests.review.test_ordered_diff import FEATURES, POLICY, VALUES, grid, random_pair
from tests.trees import from_sql, parse_condition, prices
from treegen.errors import TreegenError
from treegen.formats.model_file import to_text
from treegen.model.interpreter import find_leaf, holds
from treegen.model.options import Options


def with_random_rates(model, rng):
    """Some of the ordered rules get no rows, and so no probability."""
    nodes = [replace(node, counts=(rng.randint(0, 3), rng.randint(1, 3))) for node in model.nodes]
    for rule in model.ordered:
        if rng.random() < 0.2:
            nodes[rule.position] = model.nodes[rule.position]
    return replace(model, nodes=tuple(nodes), positive="p")


def number(model, row):
    leaf = model.nodes[find_leaf(model, row)]
    return leaf.label if model.predicts_mean else next(iter(leaf.probabilities), None)


@pytest.mark.parametrize(
    ("numbered", "bounds"),
    [(with_random_means, (-2.5, -1, 0, 1, 7)), (with_random_rates, (0, 0.25, 0.5, 0.75, 1))],
)
def test_a_bound_agrees_with_trying_every_row(numbered, bounds):
    rng, rows, verdicts = random.Random(0), grid(VALUES), []
    for _ in range(40):
        model, when = numbered(random_pair(rng)[0], rng), random_condition(rng, 2)
        condition = parse_condition(when, FEATURES)
        if not (numbers := {number(model, row) for row in rows if holds(condition, row.get)}):
            continue
        low, high = sorted(rng.choices(bounds, k=2))
        for claim in ({"at_least": low}, {"at_most": high}, {"at_least": low, "at_most": high}):
            least, most = claim.get("at_least", -math.inf), claim.get("at_most", math.inf)
            outside = {each for each in numbers if each is None or not least <= each <= most}
            proof = treegen.prove(model, when, **claim)
            assert proof.holds == (not outside)
            verdicts.append(proof.holds)
            if not proof:
                assert holds(condition, proof.row.get)
                assert number(model, proof.row) in outside
    assert 10 < sum(verdicts) < len(verdicts) - 10


def test_the_command_takes_bounds_and_numbers(cli, tmp_path):
    (tmp_path / "price.json").write_text(to_text(prices()))

    def prove(when, *claim, code=0):
        return cli("prove", "price.json", "--when", when, *claim, code=code).stdout

    proved = prove("area > 0", "--at-least", "-5", "--at-most", "415")
    assert proved == "Proved: at least -5 and at most 415 when area > 0\n"
    assert "gets 182.4\n" in prove("area < 50", "--at-most", "0", code=1)
    assert prove("area < 5", "--always", "0.00") == "Proved: always 0 when area < 5\n"
    assert "Proved" in prove("area > 5", "--never", "0")
    assert "gets 415\n" in prove("area > 5", "--never", "4.15e2", code=1)


def test_a_probability_is_named_and_may_be_a_percentage():
    model = ranking_model()
    assert str(treegen.prove(model, "late > 2", at_least="20%")).startswith(
        "Proved: P(yes) at least 0.2 when"
    )
    assert "gets P(yes) = 0.2\n" in str(treegen.prove(model, "late > 0", at_most="10%"))


def test_a_rule_without_a_number_breaks_the_claim():
    model = treegen.edit(ranking_model(), overrides=from_sql("CASE WHEN late > 9 THEN 'yes' END"))
    assert "gets yes, with no probability" in str(treegen.prove(model, "late > 2", at_least=0))
    assert treegen.prove(from_sql(RATE_CARD), "area > 5", at_least=182)
    gap = treegen.prove(from_sql("CASE WHEN area > 5 THEN 1 END"), "area > 0", at_least=0)
    assert "gets (no answer)" in str(gap)


@pytest.mark.parametrize(
    ("model", "claim", "message"),
    [
        (prices(), {"at_least": math.nan}, "must be a number"),
        (prices(), {"at_most": "10%"}, "must be a number"),
        (prices(), {"at_most": True}, "must be a number"),
        (prices(), {"at_least": 2, "at_most": 1}, "swap them"),
        (prices(), {"at_least": 0, "never": 1}, "exactly one"),
        (prices(), {"never": "cheap"}, "predicts a number"),
        (ranking_model(), {"at_most": 10}, "from 0 to 1"),
        (ranking_model(), {"at_most": math.nan}, "from 0 to 1"),
        (from_sql(POLICY), {"at_most": 1}, "no number to bound"),
        (replace(from_sql(RATE_CARD), options=Options()), {"at_most": 1}, "no probability"),
        (
            treegen.train([[1, "a"], [2, "b"], [3, "c"]], columns=["x", "y"]),
            {"at_most": 1},
            "one class",
        ),
    ],
)
def test_a_bound_that_means_nothing_is_refused(model, claim, message):
    with pytest.raises(TreegenError, match=message):
        treegen.prove(model, "z > 0", **claim)
