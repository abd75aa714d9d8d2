import random

import pytest

import treegen
from tests.formats.test_sql_case import random_condition
from tests.review.test_ordered_diff import FEATURES, POLICY, VALUES, grid, random_pair
from tests.trees import from_sql, parse_condition
from treegen.errors import TreegenError
from treegen.model.interpreter import holds
from treegen.model.solving.findings import findings


def test_a_proof_agrees_with_trying_every_row():
    rng, rows, verdicts = random.Random(0), grid(VALUES), []
    for _ in range(60):
        model, when = random_pair(rng)[0], random_condition(rng, 2)
        condition = parse_condition(when, FEATURES)
        labels = {treegen.classify(model, row) for row in rows if holds(condition, row.get)}
        if not labels:
            with pytest.raises(TreegenError, match="no row can meet"):
                treegen.prove(model, when, never="p")
            continue
        never, always = (treegen.prove(model, when, **{key: "p"}) for key in ("never", "always"))
        assert (bool(never), bool(always)) == ("p" not in labels, labels == {"p"})
        for proof, gets_the_label in ((never, True), (always, False)):
            verdicts.append(proof.holds)
            if not proof:
                assert holds(condition, proof.row.get)
                assert (treegen.classify(model, proof.row) == "p") == gets_the_label
    assert set(verdicts) == {False, True}


@pytest.mark.parametrize(
    ("when", "claim", "message"),
    [
        ("agee < 18", {"never": "approve"}, "did you mean 'age'"),
        ("aeg < 18", {"never": "approve"}, "no column 'aeg'"),
        ("age < 18", {"never": "aprove"}, "did you mean 'approve'"),
        ("age < 18 AND age > 30", {"never": "approve"}, "no row can meet"),
        ("age < 18", {}, "exactly one"),
        ("age < 18", {"never": "approve", "always": "deny"}, "exactly one"),
    ],
)
def test_a_slip_is_not_proved(when, claim, message):
    with pytest.raises(TreegenError, match=message):
        treegen.prove(from_sql(POLICY), when, **claim)


def test_a_column_that_the_model_lacks_is_free_and_noted():
    proof = treegen.prove(from_sql(POLICY), "vip AND age >= 18", never="deny")
    assert proof.holds
    assert "no column 'vip'" in proof.notes[0]
    assert treegen.prove(from_sql(POLICY), "reason = 'x' AND age < 18", always="deny")
    assert treegen.prove(from_sql(POLICY), "vip", never="deny").row["vip"] is True


def test_the_command_prints_the_row_that_breaks_the_claim(cli, tmp_path):
    (tmp_path / "policy.sql").write_text(POLICY)
    proved = cli("prove", "policy.sql", "--when", "age < 18", "--always", "deny")
    assert proved.stdout == "Proved: always deny when age < 18\n"
    when = "age < 18 OR age IS NULL"
    broken = cli("prove", "policy.sql", "--when", when, "--never", "approve", code=1)
    assert "age is missing" in broken.stdout
    assert "gets approve\n    by the ELSE" in broken.stdout


def test_dead_rules_and_unanswered_rows_are_named(cli, tmp_path):
    case = """CASE
        WHEN x < 5 THEN 'a' -- low
        WHEN x >= 5 THEN 'b'
        WHEN x BETWEEN 1 AND 9 THEN 'c' -- middle
    END"""
    expected = [
        "Rule 3 ('middle') can never fire: it is hidden by rule 1 ('low'), rule 2.",
        "No rule answers some inputs, such as x is missing.",
    ]
    assert findings(from_sql(case)) == expected
    assert findings(from_sql(POLICY)) == []
    (tmp_path / "rules.sql").write_text(case)
    assert cli("show", "rules.sql").stderr.splitlines() == [f"rules.sql: {x}" for x in expected]


def test_a_column_tested_only_for_null_takes_the_claims_type():
    model = from_sql("CASE WHEN income IS NULL THEN 'review' ELSE 'approve' END")
    assert findings(model) == []
    assert treegen.prove(model, "income = 'high'", always="approve")
    assert treegen.prove(model, "income", always="approve")
    assert treegen.prove(model, "income IS NULL", always="review")
    assert treegen.prove(model, "INCOME < 5", always="approve")
    assert treegen.prove(model, "income < 5", never="approve").row == {"income": 4}
