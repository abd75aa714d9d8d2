import json
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import treegen
from tests.scoring.samples import loans


def with_counts(model, n_missing, n_rare):
    features = (replace(each, n_missing=n_missing, n_rare=n_rare) for each in model.features)
    return replace(model, features=tuple(features))


def some_missing(rows, column, every):
    kept = pl.int_range(pl.len()) % every != 0
    return rows.with_columns(pl.when(kept).then(pl.col(column)).alias(column))


@pytest.mark.parametrize("rows", [10, 100, 5000])
@pytest.mark.parametrize("options", [{}, {"prune": False}], ids=["pruned", "unpruned"])
def test_fresh_samples_pass(rows, options):
    model = treegen.train(loans(1000, 0), **options)
    alarms = [treegen.drift(model, loans(rows, seed)).drifted for seed in range(1, 21)]
    assert sum(alarms) <= 1


def test_fresh_samples_pass_where_most_categories_are_too_rare_to_list():
    def orders(rows, seed):
        random = np.random.default_rng(seed)
        codes = random.integers(300, size=rows)
        late = random.random(rows) < np.where(codes % 3, 0.05, 0.7)
        return pl.DataFrame({"code": [f"c{code}" for code in codes], "late": late})

    model = treegen.train(orders(2000, 0))
    assert model.tested["code"].n_rare > 1000
    assert not any(treegen.drift(model, orders(5000, seed)).drifted for seed in range(1, 6))
    assert treegen.drift(model, orders(5000, 1).with_columns(pl.col("code") + "x")).drifted


def test_a_trivial_shift_in_a_huge_table_passes():
    model = treegen.train(loans(100_000, 0), max_leaves=4)
    assert not treegen.drift(model, some_missing(loans(300_000, 1, 100), "debt", 200)).drifted


@pytest.mark.parametrize(
    ("column", "change", "finding"),
    [
        ("debt", pl.lit(None), "debt is missing in 100.0% of rows; in training, 0.0%"),
        ("debt", pl.col("debt") / 1000, "- (debt <= "),
        ("debt", pl.col("debt") * 100, "- debt > "),
        ("plan", pl.col("plan") + "_v2", "plan has an unseen category in 100.0% of rows"),
    ],
)
def test_a_broken_feed_fails_and_is_named(lender, column, change, finding):
    result = treegen.drift(lender, loans(300, 1).drop("outcome").with_columns(change.alias(column)))
    assert result.drifted and result.moved == (column,)
    assert finding in str(result)


def test_a_rare_branch_that_empties_fails_though_the_index_is_small():
    amounts = np.arange(20_000.0)
    rows = pl.DataFrame({"amount": amounts, "fraud": amounts >= 19_880})
    result = treegen.drift(treegen.train(rows), rows.with_columns(amount=amounts / 100))
    assert result.psi < 0.1 and result.moved == ("amount",)


def test_cents_for_dollars_fail_in_a_column_that_is_mostly_zero():
    gains = np.tile([*[0.0] * 920, *np.linspace(100, 12_000, 80)], 10)
    rows = pl.DataFrame({"gain": gains, "rich": gains > 5000})
    result = treegen.drift(treegen.train(rows), rows.with_columns(gain=gains * 100))
    assert result.moved == ("gain",)


def test_the_index_is_the_textbook_one(model):
    rows = pl.DataFrame({"city": ["Köln"] * 8 + ["Paris"] * 2, "amount": [1] * 5 + [200] * 5})
    result = treegen.drift(model, rows)
    assert [rule.now for rule in result.rules] == [0.5, 0.3, 0.2]
    expected = sum((now - 1 / 3) * math.log(3 * now) for now in (0.5, 0.3, 0.2))
    assert result.psi == pytest.approx(expected)


def test_rates_are_compared_with_those_of_training(lender):
    rows = some_missing(loans(2000, 1), "plan", 10)
    assert "plan" in treegen.drift(with_counts(lender, 0, 0), rows).moved
    rates = treegen.drift(with_counts(lender, 400, 0), rows).columns
    [plan] = [rate for rate in rates if (rate.column, rate.kind) == ("plan", "missing")]
    assert (plan.training, plan.now, plan.moved) == (0.1, 0.1, False)


def test_a_model_that_does_not_record_missing_rates():
    model = with_counts(treegen.train(some_missing(loans(4000, 0), "debt", 5)), None, None)
    fresh = treegen.drift(model, some_missing(loans(4000, 1), "debt", 5))
    assert not fresh.drifted and "at most" in str(fresh)
    assert treegen.drift(model, loans(1000, 1).with_columns(debt=None)).drifted


def test_a_model_without_counts_is_refused():
    with pytest.raises(treegen.Unsupported, match="no counts of its training rows"):
        treegen.drift({"x": {"a": "p"}}, [{"x": "a"}])


def test_a_table_without_rows_is_refused(model, save):
    with pytest.raises(treegen.TreegenError, match="has no rows"):
        treegen.drift(model, save("city,amount\n"))


def test_predict_notices_a_column_that_turns_missing(lender, caplog):
    treegen.predict(lender, some_missing(loans(200, 1), "debt", 100))
    treegen.predict(with_counts(lender, 7, 0), some_missing(loans(200, 1), "debt", 2))
    assert not caplog.messages
    treegen.predict(lender, some_missing(loans(200, 1), "debt", 2))
    assert "'debt' is missing in 100 of 200 rows, and was never missing in" in caplog.text


def test_the_command(cli, tmp_path, lender):
    treegen.save(lender, tmp_path / "m.json")
    loans(500, 1).write_csv(tmp_path / "same.csv")
    loans(500, 1).with_columns(debt=None).write_csv(tmp_path / "broken.csv")
    assert cli("drift", "m.json", "same.csv").stdout.startswith("No drift: 500 rows against 4,000")
    markdown = cli("drift", "m.json", "broken.csv", "--format", "markdown", code=1).stdout
    assert "\n- `debt` is missing in 100.0% of rows" in markdown
    document = json.loads(cli("drift", "m.json", "broken.csv", "--format", "json", code=1).stdout)
    assert (document["drifted"], document["moved"]) == (True, ["debt"])


def test_a_pass_on_too_few_rows_says_so(lender):
    assert str(treegen.drift(lender, loans(3, 1))).startswith("Too few rows to tell: 3 rows")
    assert "-0.000" not in str(treegen.drift(lender, loans(3, 1)))
    assert str(treegen.drift(lender, loans(1000, 1))).startswith("No drift")


def test_a_branch_after_ordered_rules_names_the_rows_that_it_is_a_share_of(tmp_path):
    (tmp_path / "policy.sql").write_text("CASE WHEN z = 1 THEN 'a' END")
    rows = [{"x": x, "z": z, "y": "ab"[x > 6]} for x in range(10) for z in (0, 1)] * 50
    model = treegen.train(rows, overrides=tmp_path / "policy.sql", objective="label")
    report = str(treegen.drift(model, [row | {"x": 0} for row in rows]))
    assert "(x <= 6.5 or missing) in 100.0% of the rows where no ordered rule holds;" in report
