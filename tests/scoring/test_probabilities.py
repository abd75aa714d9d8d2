import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris

import treegen
from tests.scoring.samples import loans
from treegen.scoring.reports.classes import as_html


def test_predict_proba_is_in_the_order_of_the_classes(model, save):
    found = treegen.predict_proba(model, save("city,amount\nKöln,1\nKöln,200\nParis,1\n"))
    assert found.tolist() == [[0.25, 0.75], [0.75, 0.25], [1, 0]]
    assert treegen.predict_proba(model, []).shape == (0, 2)


def test_a_bare_dict_has_no_probabilities():
    tree, rows = {"x": {"a": "p", "b": "q"}}, [{"x": "a", "y": "p"}]
    with pytest.raises(treegen.Unsupported, match="no probability"):
        treegen.predict_proba(tree, rows)
    result = treegen.evaluate(tree, rows)
    assert (result.auc, result.log_loss, result.deciles) == (None, None, ())
    assert "AUC" not in str(result) + as_html(result)


def test_two_classes_agree_with_scikit_learn(lender):
    rows = loans(2000, 1)
    truth = (rows["outcome"] == "default").to_numpy()
    scores = treegen.predict_proba(lender, rows)[:, 0]
    result = treegen.evaluate(lender, rows)
    assert result.positive == "default"
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, scores))
    assert result.brier_score == pytest.approx(metrics.brier_score_loss(truth, scores))
    for rule in result.rules:
        assert rule.observed == pytest.approx(truth[scores == rule.expected].mean())
    assert np.mean([decile.lift for decile in result.deciles]) == pytest.approx(1)
    assert str(result).startswith(f"AUC: {result.auc:.4f} (95% interval ")


def test_three_classes_agree_with_scikit_learn():
    rows = load_iris(as_frame=True).frame
    model = treegen.train(rows[::2])
    truth, scores = rows["target"], treegen.predict_proba(model, rows)
    result = treegen.evaluate(model, rows)
    assert result.auc == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr"))
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, scores))
    assert [rule.observed for rule in result.rules] == [rule.accuracy for rule in result.rules]
    named = treegen.evaluate(model, rows, positive="2")
    assert sum(rule.observed * rule.rows for rule in named.rules) == pytest.approx(50)


@pytest.mark.parametrize("outcome", ["default", "repaid", "unheard of"])
def test_rows_of_one_class_have_no_auc(lender, outcome):
    result = treegen.evaluate(lender, loans(50, 1).with_columns(outcome=pl.lit(outcome)))
    assert result.auc is None
    assert "Accuracy" in str(result) and "Accuracy" in as_html(result)


def test_the_commands(cli, tmp_path, lender):
    treegen.save(lender, tmp_path / "m.json")
    loans(500, 1).write_csv(tmp_path / "new.csv")
    result = treegen.evaluate(tmp_path / "m.json", tmp_path / "new.csv")
    document = json.loads(cli("evaluate", "m.json", "new.csv", "--format", "json").stdout)
    assert (document["auc"], document["deciles"][0]["lift"]) == (result.auc, result.deciles[0].lift)
    cli("evaluate", "m.json", "new.csv", "--format", "html", "-o", "report.html")
    cli("evaluate", "m.json", "new.csv", "-o", "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == as_html(result)
    assert "is an input" in cli("evaluate", "m.json", "new.csv", "-o", "new.csv", code=2).stderr
    header = cli("predict", "m.json", "new.csv").stdout.partition("\n")[0]
    assert header.endswith("prediction,probability_default,probability_repaid")


def test_predict_gives_a_reason(cli, tmp_path, model, save):
    treegen.save(model, tmp_path / "m.json")
    scored = cli("predict", "m.json", save("city,amount\nParis,1\n"), "--outputs", "reason")
    assert scored.stdout == "city,amount,reason\nParis,1,city = Paris\n"


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_other_spellings_count_as_their_category(model, save, caplog, dtype):
    spellings = (("Ko\u0308ln", "Köln"), ("PARIS", "Paris"))
    city = replace(model.features[0], trim=" ", spellings=spellings)
    model = replace(model, features=(city, model.features[1]))
    rows = pl.DataFrame({"city": ["PARIS", " PARIS", "Ko\u0308ln", None], "amount": 1})
    expected = [treegen.classify(model, row) for row in rows.iter_rows(named=True)]
    assert expected == ["no", "no", "yes", "yes"]
    assert treegen.predict(model, rows.cast({"city": dtype})) == expected
    assert treegen.predict(model, save(rows.write_csv())) == expected
    assert not caplog.messages
