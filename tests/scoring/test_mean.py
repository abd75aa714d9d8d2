"""Predict, evaluate and drift for a model of the mean."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score
from typer.testing import CliRunner

import treegen
from tests.scoring.samples import EXTREMES, expanded, houses, pricer, two_leaves
from tests.trees import prices
from treegen.cli import make_app
from treegen.errors import TreegenError
from treegen.model import Node
from treegen.scoring.evaluator import rendered
from treegen.scoring.reports import drift as drift_report


@pytest.fixture
def run(tmp_path):
    treegen.save(prices(), tmp_path / "model.json")

    def run(command, *arguments):
        words = [command, *map(str, (tmp_path / "model.json", *arguments))]
        return CliRunner().invoke(make_app(), words, catch_exceptions=False).stdout

    return run


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("treegen.data.files.text.CHUNK", 16)
    monkeypatch.setattr("treegen.data.files.leaves._ROWS_PER_LEAF", 0)


def test_predictions_are_doubles_in_every_format(run, save, tmp_path):
    path = save("area,zone\n100,coast\n3,coast\n")
    assert list(map(repr, treegen.predict(prices(), path))) == ["415.0", "0.0"]
    assert run("predict", path) == "area,zone,prediction\n100,coast,415.0\n3,coast,0.0\n"
    run("predict", path, "--outputs", "label,rule,reason", "-o", tmp_path / "out.parquet")
    scored = pl.read_parquet(tmp_path / "out.parquet")
    assert scored["prediction"].dtype == pl.Float64
    assert scored.select("prediction", "reason").row(1) == (0.0, "no house")


def test_what_needs_classes_is_refused(run, save):
    path = save("area,zone,price\n100,coast,400\n")
    with pytest.raises(TreegenError, match="predicts a number, so it gives no probability"):
        treegen.predict_proba(prices(), path)
    with pytest.raises(TreegenError, match="predicts a number, so it gives no probability"):
        run("predict", path, "--outputs", "probability")
    with pytest.raises(TreegenError, match=r"it has no classes; leave out .*positive"):
        run("evaluate", path, "--positive", "400")


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("count", [None, "n"])
def test_the_figures_are_scikit_learns(count, weight):
    model, rows = pricer(count, weight), houses(500, 0)
    result = treegen.evaluate(model, rows)
    rows = expanded(rows) if count else rows
    assert result.skipped_rows == rows["price"].null_count() > 0
    rows = rows.drop_nulls("price")
    true, given = rows["price"].to_numpy(), np.array(treegen.predict(model, rows))
    weights = rows["w"].to_numpy() if weight else np.ones(len(rows))
    assert result.rows == len(rows)
    assert [result.r2, result.rmse**2, result.mae] == pytest.approx(
        [
            metric(true, given, sample_weight=weights)
            for metric in (r2_score, mean_squared_error, mean_absolute_error)
        ],
        rel=1e-12,
    )
    for rule in result.rules:
        own = given == rule.expected
        assert rule.rows == own.sum() > 0
        assert rule.actual == pytest.approx(np.average(true[own], weights=weights[own]))
    means = [np.average(each, weights=weights) for each in (given, true)]
    assert [result.expected, result.actual] == pytest.approx(means)
    assert np.mean(result.deciles, axis=0) == pytest.approx(means)


def test_deciles_share_tied_rows():
    rows = pl.DataFrame({"x": [0] * 3 + [1], "y": [-1, 2, 5, 12]})
    deciles = treegen.evaluate(two_leaves(-2.0, 10.0), rows).deciles
    assert deciles == ((10, 12),) * 2 + ((4, 7),) + ((-2, 2),) * 7


@pytest.mark.parametrize(("model", "rows", "figures"), EXTREMES)
def test_extreme_targets(model, rows, figures):
    result = treegen.evaluate(model, rows)
    assert (result.r2, result.rmse, result.mae) == pytest.approx(figures, rel=1e-12, abs=0)
    for form in ("text", "json", "html"):
        assert not re.search(r"(?i)\b(nan|inf|infinity)\b|\d{30}", rendered(result, form))


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        (["$1,200", "NA", " $2,400.50", "", "$0"], 3600.5 / 3),
        (["1,234", "7", "8", "n/a", "9", "0,766"], 26 / 5),
        (["true", "FALSE", "true", "true"], 0.75),
    ],
)
def test_the_target_is_cleaned_as_in_training(save, small_batches, caplog, cells, mean):
    path = save("x,y\n" + "".join(f'0,"{cell}"\n' for cell in cells))
    result = treegen.evaluate(two_leaves(1.0, 2.0), path)
    assert result.actual == pytest.approx(mean)
    assert result.rows + result.skipped_rows == len(cells)
    assert ("skipped" in caplog.text) == bool(result.skipped_rows)


@pytest.mark.parametrize(
    ("cell", "error"),
    [
        ("-inf", "line 22: the target 'y' is -inf"),
        ("1e999", "line 22: the target 'y' is inf"),
        ("soon", "line 22: column 'y': 'soon' is not a number; correct it, or leave the cell"),
        ("5%", "line 2: column 'y': '1.5' has no % sign"),
    ],
)
def test_a_bad_target_stops_with_its_line(save, small_batches, cell, error):
    with pytest.raises(TreegenError, match=error):
        treegen.evaluate(two_leaves(1.0, 2.0), save("x,y\n" + "0,1.5\n" * 20 + f"0,{cell}\n"))


def test_rows_without_an_answer_or_a_target(save):
    model = two_leaves(1.0, None)
    result = treegen.evaluate(model, save("x,y\n0,1\n0,3\n1,50\n"))
    assert (result.rows, result.unanswered_rows, result.mae) == (2, 1, 1)
    assert (result.rules[1].expected, result.rules[1].actual) == (None, 50)
    assert "leave out 1 row whose rule has no answer" in rendered(result, "html")
    with pytest.raises(TreegenError, match="answers none of the rows"):
        treegen.evaluate(model, save("x,y\n1,50\n"))
    with pytest.raises(TreegenError, match="no row has a number in 'y'"):
        treegen.evaluate(model, save("x,y\n0,NA\n0,\n"))


def test_the_reports(run, save):
    path = save("area,zone,price\n100,coast,405\n100,coast,435\n50,coast,180\n")
    text = run("evaluate", path)
    assert text.splitlines()[:4] == [
        "R²: 0.9870 on 3 rows",
        "RMSE: 12.98; one mean for all rows gives 113.8",
        "MAE: 10.8",
        "Mean of price: 337.5 expected, 340.0 actual",
    ]
    assert re.search(r"2 +415.0 +420.0 +- +15.8 +15.0 +area > 85.5", text)
    document = json.loads(run("evaluate", path, "--format", "json"))
    assert (document["objective"], document["mae"]) == ("mean", pytest.approx(10.8))
    assert document["deciles"][0] == {"expected": 415, "actual": 420}
    page = run("evaluate", path, "--format", "html")
    assert page.count("<circle") == 10 + 2
    assert "area &gt; 85.5" in page


def test_drift_gives_the_mean_prediction():
    rows = pl.DataFrame({"area": [100.0] * 300, "zone": "coast"})
    result = treegen.drift(prices(), rows)
    before = (182.4 * 220 + 415 * 70 + 296.7 * 110) / 406
    assert result.drifted
    assert result.mean_prediction == pytest.approx((before, 415))
    assert "The mean prediction is 415.0; in training, 250.8" in str(result)
    assert json.loads(drift_report.as_json(result))["mean_prediction"]["now"] == 415

    later = replace(prices(), nodes=(*prices().nodes[:-1], Node(0.0)))
    assert "prediction without the overrides is 415.0" in str(treegen.drift(later, rows))


def test_a_trained_model_does_not_drift_on_its_own_rows():
    rows = houses(600, 0).drop_nulls("price")
    model = treegen.train(rows, "price", objective="mean", weight="w", count="n")
    result = treegen.drift(model, rows)
    assert not result.drifted
    assert result.mean_prediction.now == pytest.approx(result.mean_prediction.training)
    assert treegen.evaluate(model, rows).r2 > 0.7


def test_a_rate_card_is_evaluated_as_numbers(tmp_path):
    (tmp_path / "card.sql").write_text("CASE WHEN area > 60 THEN 14.5 ELSE 9 END")
    rows = pl.DataFrame({"area": [40, 50, 70, 90], "rent": [8.0, 10.0, 13.0, 17.0]})
    result = treegen.evaluate(tmp_path / "card.sql", rows, "rent")
    assert result.r2 == pytest.approx(r2_score(rows["rent"], [9, 9, 14.5, 14.5]))
