"""Intervals, Gini, KS and cutoffs, beside scikit-learn, SciPy and the formulas row by row."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import treegen
from tests.scoring.samples import houses, loans, pricer, weighted_loans, with_columns_named


def events_and_scores(model, rows):
    return (rows["outcome"] == "default").to_numpy(), treegen.predict_proba(model, rows)[:, 0]


@pytest.mark.parametrize("weight", [None, "w"])
def test_gini_and_ks(lender, weight):
    rows = weighted_loans().drop_nulls("outcome")
    truth, scores = events_and_scores(lender, rows)
    weights = weight and rows[weight].to_numpy()
    result = treegen.evaluate(with_columns_named(lender, None, weight), rows)
    wrong, found, _ = metrics.roc_curve(truth, scores, sample_weight=weights)
    assert result.ks == pytest.approx(np.abs(found - wrong).max())
    auc = metrics.roc_auc_score(truth, scores, sample_weight=weights)
    assert result.gini == pytest.approx(2 * auc - 1)


@pytest.mark.parametrize("weight", [None, "w"])
def test_each_cutoff_gives_what_the_model_would_with_it(weight, tmp_path):
    (tmp_path / "o.sql").write_text(
        "CASE WHEN debt < 3000 THEN 'default' WHEN debt > 8000 THEN 'repaid' END"
    )
    model = treegen.train(loans(4000, 0), objective="probability", overrides=tmp_path / "o.sql")
    model = treegen.edit(with_columns_named(model, None, weight), cutoff=0.3)
    rows = weighted_loans().drop_nulls("outcome")
    truth, weights = (rows["outcome"] == "default").to_numpy(), weight and rows[weight].to_numpy()
    lines = treegen.evaluate(model, rows).cutoffs
    assert [line.cutoff for line in lines if line.current] == [0.3]
    assert len(lines) > 2
    for line in lines:
        flagged = np.array(treegen.predict(treegen.edit(model, cutoff=line.cutoff), rows))
        flagged = flagged == "default"
        assert (line.flagged, line.precision, line.recall) == pytest.approx(
            (
                np.average(flagged, weights=weights),
                metrics.precision_score(truth, flagged, sample_weight=weights),
                metrics.recall_score(truth, flagged, sample_weight=weights),
            )
        )


def test_a_rate_has_wilsons_interval(lender):
    for rule in treegen.evaluate(lender, loans(2000, 1)).rules:
        test = stats.binomtest(round(rule.observed * rule.rows), rule.rows)
        assert rule.interval == pytest.approx(tuple(test.proportion_ci(method="wilson")))


def test_a_mean_has_students_interval():
    model, rows = pricer(None, None), houses(200, 0).drop_nulls("price")
    answers, prices = np.array(treegen.predict(model, rows)), rows["price"].to_numpy()
    for rule in treegen.evaluate(model, rows).rules:
        expected = stats.ttest_1samp(prices[answers == rule.expected], 0).confidence_interval()
        assert rule.interval == pytest.approx(tuple(expected), rel=1e-4)


def test_the_width_of_the_aucs_interval_is_delongs(lender):
    rows = loans(4000, 1)
    truth, scores = events_and_scores(lender, rows)
    wins = (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2
    variance = sum(wins.mean(axis).var() / wins.shape[1 - axis] for axis in (0, 1))
    low, high = treegen.evaluate(lender, rows).auc_interval
    assert (high - low) / 2 == pytest.approx(1.96 * variance**0.5, rel=0.01)


@pytest.mark.parametrize("weight", [None, "w"])
def test_about_95_in_100_intervals_hold_the_truth(lender, weight):
    # The rare class weighs more, which Kish's formula alone would not allow for.
    weights = np.random.default_rng(0).lognormal(0, 0.7, 200_000)
    rows = loans(200_000, 2).with_columns(
        w=pl.Series(weights) * (1 + 3 * (pl.col("outcome") == "default"))
    )
    model = with_columns_named(lender, None, weight)
    truth = treegen.evaluate(model, rows)
    parts = [treegen.evaluate(model, part) for part in rows.iter_slices(2000)]
    aucs = [part.auc_interval.low <= truth.auc <= part.auc_interval.high for part in parts]
    rates = [
        rule.interval.low <= whole.observed <= rule.interval.high
        for part in parts
        for rule, whole in zip(part.rules, truth.rules, strict=True)
        if rule.interval
    ]
    assert 0.89 <= np.mean(aucs) <= 0.99
    assert 0.92 <= np.mean(rates) <= 0.985


def test_the_scale_of_the_weights_moves_no_interval(lender):
    model, rows = with_columns_named(lender, None, "w"), weighted_loans()
    plain, scaled = (
        treegen.evaluate(model, rows.with_columns(pl.col("w") * factor)) for factor in (1, 1e6)
    )
    assert scaled.auc_interval == pytest.approx(plain.auc_interval)
    assert scaled.rules[0].interval == pytest.approx(plain.rules[0].interval)


def test_a_perfect_order_of_few_rows_is_not_certain(model):
    rows = pl.DataFrame({"city": ["Köln", "Paris"] * 3, "amount": 1, "buys": ["yes", "no"] * 3})
    result = treegen.evaluate(replace(model, objective="probability"), rows)
    assert result.auc == result.auc_interval.high == 1
    assert result.auc_interval.low < 0.5
    assert "too few rows to rely on" in str(result)
