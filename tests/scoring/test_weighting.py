"""Count and weight columns in evaluate, drift and diff."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import treegen
from tests.scoring.samples import expanded, loans, weighted_loans, with_columns_named
from treegen.data.distribution import Weighting
from treegen.scoring.reports.classes import as_html, as_json


@pytest.fixture
def rows():
    return weighted_loans()


@pytest.mark.parametrize("weight", [None, "w"])
def test_counts_give_the_figures_and_notices_of_the_expanded_rows(lender, rows, weight, caplog):
    def results(count, table):
        caplog.clear()
        model = with_columns_named(lender, count, weight)
        other = treegen.edit(model, cutoff=0.01)
        reports = [
            str(treegen.evaluate(model, table)),
            str(treegen.drift(model, table)),
            str(treegen.diff(model, other, table)),
        ]
        return [re.sub(".*Counts: .*\n", "", report) for report in reports], caplog.messages

    reports, notices = results("n", rows)
    assert (reports, notices) == results(None, expanded(rows))
    assert any("'gold' (" in notice for notice in notices)


def test_weighted_figures_are_scikit_learns(lender, rows):
    rows = rows.drop_nulls("outcome")
    model = with_columns_named(lender, "n", "w")
    truth, weights = rows["outcome"].to_numpy(), (rows["n"] * rows["w"]).to_numpy()
    answers, chances = treegen.predict(model, rows), treegen.predict_proba(model, rows)
    result = treegen.evaluate(model, rows)

    def peer(metric, given):
        return pytest.approx(metric(truth, given, sample_weight=weights))

    assert result.rows == rows["n"].sum()
    assert result.accuracy == peer(metrics.accuracy_score, answers)
    assert result.auc == peer(metrics.roc_auc_score, chances[:, 1])
    assert result.log_loss == peer(metrics.log_loss, chances)
    brier = metrics.brier_score_loss(truth == "repaid", chances[:, 1], sample_weight=weights)
    assert result.brier_score == pytest.approx(brier)
    by_class = metrics.precision_recall_fscore_support(truth, answers, sample_weight=weights)
    ours = [(each.precision, each.recall, each.f1) for each in result.classes]
    assert np.transpose(ours) == pytest.approx(np.array(by_class[:3]))

    other = treegen.edit(model, cutoff=0.01)
    impact = treegen.diff(model, other, rows).impact
    changed = np.array(answers) != treegen.predict(other, rows)
    assert (impact.accuracy[0], impact.auc[0]) == pytest.approx((result.accuracy, result.auc))
    assert impact.rows_changed == rows["n"].filter(changed).sum() > 0
    assert impact.changed.share == pytest.approx(np.average(changed, weights=weights))


def test_weights_move_the_shares_of_drift_and_not_its_evidence():
    def weighted(rows, seed, factor):
        return loans(rows, seed).with_columns(w=1.0 + factor * (pl.col("debt") > 7000))

    model = treegen.train(weighted(4000, 0, 9), "outcome", weight="w", max_leaves=4)
    same = treegen.drift(model, weighted(2000, 1, 9))
    assert not same.drifted and (same.rows, same.training_rows) == (2000, 4000)
    scaled = treegen.drift(model, weighted(2000, 1, 9).with_columns(pl.col("w") * 1e6))
    assert (scaled.threshold, scaled.psi) == pytest.approx((same.threshold, same.psi))
    assert "debt" in treegen.drift(model, weighted(2000, 1, 0)).moved


def test_drift_does_not_take_version_1s_class_weights_for_row_weights(model, caplog):
    nodes = tuple(replace(n, weights=(n.counts[0], 50.0 * n.counts[1])) for n in model.nodes)
    options = replace(model.options, weight="w", class_weight=(("yes", 50.0),))
    rows = pl.DataFrame({"city": ["Köln", "Köln", "Paris"], "amount": [1, 200, 1], "w": [1, 2, 3]})
    assert treegen.drift(replace(model, nodes=nodes, options=options), rows).psi == 0
    assert "'w' is not applied" in caplog.text


def test_every_format_names_the_columns(cli, tmp_path, lender, rows):
    model = with_columns_named(lender, "n", "w")
    treegen.save(model, tmp_path / "m.json")
    rows.write_csv(tmp_path / "rows.csv")
    both = {"count": "n", "weight": "w", "absent": []}
    result = treegen.evaluate(model, tmp_path / "rows.csv")
    assert json.loads(as_json(result))["weighting"] == both
    for report in (str(result), as_html(result)):
        assert "as column n says" in report and "Weights: column w" in report
    for command, code in (
        (["drift", "m.json", "rows.csv"], 1),
        (["diff", "m.json", "m.json", "--data", "rows.csv"], 0),
    ):
        markdown = cli(*command, "--format", "markdown", code=code).stdout
        assert "as column `n` says" in markdown and "Weights: column `w`" in markdown
        assert json.loads(cli(*command, "--format", "json", code=code).stdout)["weighting"] == both


def test_without_the_column_rows_count_once(lender, rows):
    model, rows = with_columns_named(lender, "n", None), rows.drop("n")
    result = treegen.evaluate(model, rows)
    assert replace(result, weighting=Weighting()) == treegen.evaluate(lender, rows)
    for report in (result, treegen.drift(model, rows), treegen.diff(model, model, rows)):
        assert "no column n, which training used, so each row counts once" in str(report)


@pytest.mark.parametrize(
    ("cells", "error"),
    [
        ("2.5,1", "line 3: the count in 'n' is '2.5'; it must be a whole number, 0 or more"),
        ("many,1", "line 3: the count in 'n' is 'many'"),
        (",1", "line 3: the count in 'n' is missing"),
        ("1,-1", "line 3: the weight in 'w' is '-1'; it must be a finite number, 0 or more"),
        ("1,inf", "line 3: the weight in 'w' is 'inf'"),
        ("0,1", "has no rows whose count in 'n' is above 0"),
        ("1,0", "every weight in 'w' is 0"),
    ],
)
def test_bad_cells(model, save, cells, error):
    model = with_columns_named(model, "n", "w")
    path = save(f"city,amount,buys,n,w\nParis,1,no,0,1\nParis,1,no,{cells}\n")
    for run in (treegen.evaluate, treegen.drift, lambda *both: treegen.diff(model, *both)):
        with pytest.raises(treegen.TreegenError, match=error):
            run(model, path)


def test_evaluate_needs_no_weight_on_a_row_without_a_label(model, save):
    model = with_columns_named(model, None, "w")
    path = save("city,amount,buys,w\nParis,1,no,3\nParis,1,yes,1\nParis,1,,\n")
    assert treegen.evaluate(model, path).accuracy == 0.75


def test_diff_gives_each_notice_once(model, save, caplog):
    treegen.diff(model, model, save("CITY,amount,buys\nParis,1,no.\n"))
    assert [message.split()[0] for message in caplog.messages] == ["took", "read"]


def test_uneven_weights_alone_are_no_drift():
    rng = np.random.default_rng(0)

    def drawn(rows):
        x, chances = rng.random((2, rows))
        return pl.DataFrame({"x": x, "w": rng.lognormal(0, 2, rows), "y": chances < x})

    model = treegen.train(drawn(2000), weight="w")
    assert model.n_leaves > 1
    assert sum(treegen.drift(model, drawn(1000)).drifted for _ in range(20)) <= 1


def test_weighted_figures_are_the_same_in_every_run(lender):
    rows = loans(200_000, 1).with_columns(w=np.random.default_rng(0).lognormal(size=200_000))
    model = with_columns_named(lender, None, "w")
    assert len({as_json(treegen.evaluate(model, rows, by="plan")) for _ in range(4)}) == 1


@pytest.mark.filterwarnings("error")
def test_huge_weights_give_the_figures_of_small_ones(lender, rows):
    model = with_columns_named(lender, None, "w")
    plain, huge = (
        treegen.evaluate(model, rows.with_columns(pl.col("w") * factor)) for factor in (1, 1e300)
    )
    assert (huge.auc, huge.ks, huge.log_loss) == pytest.approx(
        (plain.auc, plain.ks, plain.log_loss)
    )
    assert f"AUC: {plain.auc:.4f}" in as_html(huge)
