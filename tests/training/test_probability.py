"""The probability objective."""

import logging

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import treegen
from tests.training.samples import assert_counts_are_true, fitted, orders, splits_of
from tests.training.test_textbook import EXAMPLES
from treegen.cli import report
from treegen.errors import TreegenError
from treegen.model.assembling.cutoffs import flagged_share
from treegen.training import tuning


def loans(rows, seed=0, scale=1.0):
    """About 5% default. No segment is likelier to default than to repay."""
    chance = np.random.default_rng(seed)
    debt, income, noise = chance.random((3, rows)).round(3)
    plan = chance.choice(["basic", "plus", "pro"], rows)
    rate = 0.01 + 0.1 * (debt > 0.7) + 0.2 * (debt > 0.7) * (income < 0.2) + 0.03 * (plan == "pro")
    labels = np.where(chance.random(rows) < scale * rate, "default", "repaid")
    return pl.DataFrame({"debt": debt, "income": income, "noise": noise, "plan": plan, "y": labels})


def risk(model, table):
    return treegen.predict_proba(model, table)[:, model.classes.index("default")]


def leaves_of(model):
    return [node for node in model.nodes if not node.split]


@pytest.fixture(scope="module")
def result():
    return fitted(loans(6000))


@pytest.mark.parametrize(
    ("counts", "objective"),
    [((71, 29), "probability"), ((70, 30), "label"), ((45, 5), "label"), ((80, 9, 9), "label")],
)
def test_the_default_is_probability_for_one_rare_class_of_two(counts, objective):
    labels = np.repeat(list("abc"[: len(counts)]), counts)
    table = pl.DataFrame({"x": np.arange(len(labels)) / 7, "y": labels})
    assert treegen.train(table).objective == objective


def test_a_rare_class_is_ranked_and_the_report_is_honest(result):
    model, unseen = result.model, loans(30_000, seed=1)
    truth, scores = unseen["y"] == "default", risk(model, unseen)
    assert (model.objective, model.positive, model.cutoff) == ("probability", "default", None)
    assert roc_auc_score(truth, scores) > 0.78
    assert scores.mean() == pytest.approx(truth.mean(), abs=0.008)
    assert result.model.held_out.auc == pytest.approx(roc_auc_score(truth, scores), abs=0.035)
    seen = loans(6000)
    assert result.model.held_out.auc < roc_auc_score(seen["y"] == "default", risk(model, seen))
    assert result.model.held_out.log_loss == pytest.approx(log_loss(truth, scores), abs=0.015)
    assert_counts_are_true(model, loans(6000).to_dicts())


def test_neither_row_order_nor_the_report_changes_the_model(result):
    assert treegen.train(loans(6000).reverse()) == result.model


@pytest.mark.parametrize("max_leaves", [None, 30])
def test_noise_is_not_reported_as_signal(caplog, max_leaves):
    table = loans(2000).with_columns(y=loans(2000, seed=1)["y"])
    found = fitted(table, max_leaves=max_leaves)
    assert max(scores.auc for scores in found.ranking.sizes.values()) < 0.57
    if max_leaves is None:
        assert found.model.n_leaves == 1
        assert "ranks no row above another" in caplog.text


def test_groups_are_hidden_from_the_teacher_too():
    people = loans(300, scale=3).with_columns(y=loans(300, 1, scale=3)["y"], who=np.arange(300))
    visits = pl.concat([people] * 8).select("who", pl.exclude("who"))
    assert fitted(visits, group="who", max_leaves=40).model.held_out.auc < 0.6


def test_only_the_latest_rows_are_held_out(capsys):
    table = loans(6000).with_columns(day=np.arange(6000))
    table = table.with_columns(
        debt=pl.when(pl.col("day") < 4800).then("debt").otherwise(1 - pl.col("debt"))
    )
    found = fitted(table.select("day", pl.exclude("day")), time="day")
    report.print_report(found)
    assert found.model.held_out.auc < 0.55
    assert "The latest rows by 'day' were held out." in capsys.readouterr().err


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"default": 9}, {"repaid": 0}])
def test_probabilities_take_row_weights_and_not_class_weights(objective, class_weight):
    table = loans(6000).with_columns(w=pl.when(pl.col("y") == "repaid").then(2.5).otherwise(1))
    model = treegen.train(table, "y", weight="w", class_weight=class_weight, objective=objective)
    weights = table["w"].to_numpy()
    rate = np.average(table["y"] == "default", weights=weights)
    assert model.nodes[0].probabilities[0] == pytest.approx(rate, rel=0.01)
    assert np.average(risk(model, table), weights=weights) == pytest.approx(rate, rel=0.1)
    assert ("default" in treegen.predict(model, table)) == bool(class_weight)


@pytest.mark.parametrize("objective", [None, "label"])
def test_an_unpruned_tree_has_the_segments_asked_for(objective):
    options = {"prune": False, "max_leaves": 8, "min_leaf": 200, "objective": objective}
    model = treegen.train(loans(6000), **options)
    assert model.n_leaves == 8
    assert min(leaf.rows for leaf in leaves_of(model)) >= 200


def test_an_unpruned_tree_takes_the_highest_gain_where_nothing_beats_luck():
    chance = np.random.default_rng(3)
    table = pl.DataFrame(
        {"x": chance.random(400), "useless": [0, 0, 1, 1] * 100, "y": [0, 1] * 200}
    )
    assert splits_of(treegen.train(table, prune=False, max_depth=1))[0].feature == "x"


def test_a_cutoff_or_a_share_sets_the_label():
    table = loans(6000)
    model = treegen.train(table, cutoff=0.08)
    flagged = np.array(treegen.predict(model, table)) == "default"
    assert flagged.any()
    assert (flagged == (risk(model, table) >= 0.08)).all()
    share = flagged_share(treegen.train(table, flag=0.3), "default")
    assert share == pytest.approx(0.3, abs=0.03)
    assert treegen.train(table, positive="repaid").positive == "repaid"
    with pytest.raises(TreegenError, match="no class 'lost'"):
        treegen.train(table, positive="lost")


@pytest.mark.parametrize("n_classes", [3, 14])
def test_any_number_of_classes(n_classes):
    chance = np.random.default_rng(0)
    x = chance.random(4000)
    labels = np.where(chance.random(4000) < 0.6, x * n_classes, chance.random(4000) * n_classes)
    table = pl.DataFrame({"x": x, "y": [f"c{int(label):02}" for label in labels]})
    found = fitted(table, objective="probability")
    probabilities = treegen.predict_proba(found.model, [{"x": 0.01}, {"x": 0.99}])
    expected = 0.6 + 0.4 / n_classes
    assert probabilities[[0, 1], [0, -1]] == pytest.approx([expected] * 2, abs=0.08)
    assert found.model.held_out.auc == pytest.approx(0.8, abs=0.03)
    with pytest.raises(TreegenError, match="name it with positive="):
        treegen.train(table, cutoff=0.5)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}], ids=str)
def test_a_sample_of_the_common_class_gives_no_more_leaves_than_all_rows(options):
    random = np.random.default_rng(0)
    columns = random.normal(size=(6, 150_000))
    is_event = columns[0] + columns[1] / 2 - 6 > random.logistic(size=150_000)
    table = pl.DataFrame({**dict(zip("abcdef", columns, strict=True)), "y": is_event})
    found, exact = fitted(table, **options), fitted(table, all_rows=True)
    assert found.sampled_rows < 60_000
    assert found.model.n_leaves <= 1.5 * exact.model.n_leaves
    assert set(found.model.tested) == {"a", "b"}


def test_with_ample_events_the_tree_finds_what_the_teacher_cannot():
    random = np.random.default_rng(0)
    a, b, c, d = random.random((4, 90_000))
    # The teacher's trees have two levels, too few for the parity of three flags.
    rates = np.where(d > 0.7, 0.5, np.where((a > 0.4) ^ (b > 0.4) ^ (c > 0.4), 0.23, 0.03))
    table = pl.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": random.random(90_000) < rates})
    model = treegen.train(table)
    assert np.abs(treegen.predict_proba(model, table)[:, 1] - rates).mean() < 0.02


def test_a_sample_chooses_the_splits_and_every_row_is_counted(monkeypatch):
    monkeypatch.setattr(tuning, "BALANCED_ROWS", 3000)
    monkeypatch.setattr(tuning, "SMALL_BALANCED_ROWS", 1200)
    table = loans(12_000)
    found = fitted(table, min_leaf=400)
    assert found.sampled_rows < 3000
    assert found.model.held_out.auc > 0.76
    assert min(leaf.rows for leaf in leaves_of(found.model)) >= 400
    assert risk(found.model, table).mean() == pytest.approx((table["y"] == "default").mean(), 0.05)
    assert_counts_are_true(found.model, table.to_dicts())
    assert treegen.train(table.reverse(), min_leaf=400) == found.model


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced", "flag": 0.1}])
def test_an_engine_gives_the_model_that_memory_does(tmp_path, options):
    table, path = loans(3000), tmp_path / "loans.duckdb"
    table.write_parquet(tmp_path / "loans.parquet")
    with duckdb.connect(path) as connection:
        connection.read_parquet(str(tmp_path / "loans.parquet")).create("loans")
    model = treegen.train(f"duckdb:///{path}", table="loans", **options)
    assert model.nodes == treegen.train(table, **options).nodes
    again = treegen.train(f"duckdb:///{path}", table="loans", old=model)
    assert again.nodes == model.nodes


def test_retraining_keeps_the_aim_and_refreshes_the_rates():
    old = treegen.train(loans(6000), cutoff=0.2)
    table = loans(6000, seed=1, scale=3)
    model = treegen.train(table, old=old)
    assert (model.objective, model.positive, model.cutoff) == ("probability", "default", old.cutoff)
    assert risk(model, table).mean() == pytest.approx(3 * risk(old, table).mean(), rel=0.2)
    assert treegen.train(table, old=old, flag=0.1).cutoff > old.cutoff
    balanced = loans(6000, seed=1, scale=12)
    assert treegen.train(balanced, old=old).objective == "probability"
    assert treegen.train(orders(500), old=treegen.train(orders(50))).objective == "label"


def test_the_report_gives_ranking_by_size_and_cutoffs(result, capsys, caplog):
    report.print_report(result)
    err, (auc, loss) = capsys.readouterr().err, result.ranking.sizes[result.model.n_leaves]
    assert "Objective: probability of default, whose rate is 6." in err
    assert f"{result.model.n_leaves}  {auc:.3f}  {loss:>8.4f}  <- this tree" in err
    assert "Cutoff  Flagged  Precision  Recall" in err
    unseen = loans(30_000, seed=1)
    truth = (unseen["y"] == "default").to_numpy()
    assert len(result.ranking.cutoffs) > 1
    for line in result.ranking.cutoffs:
        flagged = risk(result.model, unseen) >= line.cutoff
        assert line.flagged == pytest.approx(flagged.mean(), abs=0.02)
        assert line.recall == pytest.approx(flagged[truth].mean(), abs=0.07)
        assert line.precision == pytest.approx(truth[flagged].mean(), abs=0.07)
    with caplog.at_level(logging.INFO, "treegen"):
        treegen.train(loans(2000))
    assert "set the label with cutoff= or flag=" in caplog.text
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize(
    "options",
    [{"objective": "probability"}, {"objective": "label"}, {"prune": False, "max_leaves": 9}],
)
def test_retraining_with_a_cutoff_changes_nothing_without_evidence(options):
    table = loans(3000, scale=4.5)
    old = treegen.train(table, cutoff=0.3, **options)
    assert treegen.train(table, old=old) == old
    safe = {"debt": 0.1, "income": 0.9, "noise": 0.5, "plan": "basic", "y": "default"}
    one_more = pl.concat([table.filter(pl.col("debt") > 0.75), pl.DataFrame([safe])])
    assert treegen.predict(treegen.train(one_more, old=old), [safe]) == ["repaid"]


def test_a_class_that_is_rare_by_weight_makes_probability_the_default():
    rows = pl.DataFrame({"x": range(200), "w": [10, 1] * 100, "y": ["no", "yes"] * 100})
    assert treegen.train(rows, weight="w").objective == "probability"


def test_noise_categories_are_not_fitted_where_the_common_class_is_sampled():
    random = np.random.default_rng(0)
    x, codes = random.random(200_000), random.integers(2000, size=200_000)
    is_event = 1.5 * x - 3.6 > random.logistic(size=200_000)
    table = pl.DataFrame({"x": x, "z": [f"z{code}" for code in codes], "y": is_event})
    assert set(treegen.train(table, categorical=["z"]).tested) == {"x"}


def test_a_few_heavy_rows_are_not_taken_for_much_evidence():
    random = np.random.default_rng(0)
    x, *noise = random.random((5, 60_000))
    is_event = 3 * x - 4 > random.logistic(size=60_000)
    columns = {"x": x, **dict(zip("abcd", noise, strict=True)), "w": random.lognormal(0, 2, 60_000)}
    model = treegen.train(pl.DataFrame({**columns, "y": is_event}), weight="w")
    assert model.nodes[0].split.feature == "x"
    assert model.n_leaves <= 16


def test_a_crisp_rule_does_not_repeat_its_tests():
    model = treegen.train(EXAMPLES / "churn/january.csv")
    tested = [split.feature for split in splits_of(model)]
    assert (tested[0], len(tested)) == ("contract", len(set(tested)))
