import pytest

import treegen
from tests.model.ranking import ranking_model
from treegen.model.describing.display import as_rules
from treegen.model.describing.rates import percent_in_words


def test_a_probability_model_prints_share_rate_and_lift():
    assert str(treegen.edit(ranking_model(), flag="10%")).splitlines() == [
        "default: 3 leaves, depth 1",
        "├─ late <= 0 or missing → no  (60.0% of rows, 2.0% yes, 0.4x)  rule 1",
        "├─ 0 < late <= 2 → no  (30.0% of rows, 6.0% yes, 1.2x)  rule 2",
        "└─ late > 2 → yes  (10.0% of rows, 20.0% yes, 4.0x)  rule 3",
        (
            "The last figure is the lift over 5.0% yes in all 1,000 training rows. "
            "The label is yes from a probability of 0.1 up."
        ),
    ]


def test_its_rules_are_sorted_by_rate():
    lines = as_rules(ranking_model((12, 30, 8))).splitlines()
    assert [line.split("  ")[1] for line in lines[:3]] == [
        "0 < late <= 2 → no",
        "late > 2 → no",
        "late <= 0 or missing → no",
    ]


@pytest.mark.parametrize(
    ("share", "words"),
    [
        (0, "0.0%"),
        (1, "100.0%"),
        (sum([0.1] * 10), "100.0%"),
        (0.3 - 0.1 - 0.2, "0.0%"),
        (0.221, "22.1%"),
        (0.005, "0.5%"),
        (0.00028, "0.028%"),
        (1 - 100 / 2_000_000, "99.995%"),
        (0.99999, "99.999%"),
        (1e-9, "0.0000001%"),
    ],
)
def test_a_rate_near_none_or_all_is_not_rounded_to_it(share, words):
    assert percent_in_words(share) == words
