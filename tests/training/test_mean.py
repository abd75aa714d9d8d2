"""A tree for the mean of a number."""

import json
import math
import re
import sys
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor

import treegen
from tests.training.samples import fitted, splits_of
from tests.training.test_locks import locked, position_of
from treegen.cli.report import print_report
from treegen.errors import TreegenError
from treegen.formats.model_file import to_text
from treegen.model import Cut
from treegen.model.interpreter import find_leaf
from treegen.training import tuning


def prices(rows=1000, seed=0, *, threshold=50, noise=3):
    """100, plus 40 where `x > threshold`, and there 20 more where `z > 30`."""
    rng = np.random.default_rng(seed)
    x, z, other = rng.integers(0, 100, (3, rows))
    y = 100 + (x > threshold) * (40 + 20 * (z > 30)) + rng.normal(0, noise, rows)
    kind = rng.choice(list("abcd"), rows)
    return pl.DataFrame({"x": x, "z": z, "other": other, "kind": kind, "y": y})


def waves(rows, seed=0):
    """`y` rises with `x` on the whole, but not everywhere, and falls with `z`."""
    rng = np.random.default_rng([seed, 1])
    mean = pl.col("x") / 10 + 3 * (pl.col("x") / 6).sin() - pl.col("z") / 20
    return prices(rows, seed).with_columns(
        shop=rng.integers(0, 200, rows),
        day=rng.integers(0, 365, rows),
        y=mean + 2 * (pl.col("kind") == "a") + rng.normal(0, 2, rows),
    )


def train(data, **options):
    return treegen.train(data, "y", **{"objective": "mean"} | options)


def predicted(model, data):
    return np.array(treegen.predict(model, data))


def at(model, **values):
    return treegen.classify(model, {"x": 99, "z": 99, "other": 0, "kind": "a"} | values)


def r2(model, data):
    y = data["y"].to_numpy()
    return 1 - np.mean((predicted(model, data) - y) ** 2) / y.var()


def leaves(model):
    return [node for node in model.tree_nodes if not node.split]


# --- Splits and leaves


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_an_unpruned_tree_is_that_of_scikit_learn(seed, is_weighted):
    rng = np.random.default_rng(seed)
    columns = rng.integers(0, 1000, (400, 3))
    y = np.sin(columns[:, 0] / 200) + columns[:, 1] / 500 + rng.normal(0, 0.3, 400)
    weights = rng.uniform(0.5, 3, 400) if is_weighted else np.ones(400)
    data = pl.DataFrame(columns, schema=list("abc")).with_columns(w=weights, y=y)
    # Deeper down gains are slight, and the penalty on a column's number of values decides.
    model = train(data, prune=False, max_depth=3, min_leaf=5, weight="w")
    twin = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5).fit(columns, y, weights)
    pairs = set(
        zip((find_leaf(model, row) for row in data.to_dicts()), twin.apply(columns), strict=True)
    )
    assert len(pairs) == model.n_leaves == twin.get_n_leaves()
    assert predicted(model, data) == pytest.approx(twin.predict(columns), abs=model.deviation / 1e3)


@pytest.mark.parametrize(("factor", "step"), [(1, 0.01), (1e4, 100), (1e-6, 1e-8), (3, 0.1)])
def test_leaves_are_rounded_to_about_a_thousandth_of_the_deviation(factor, step):
    data = waves(1000).with_columns(prices()["y"] * factor + pl.col("y") * factor)
    model = train(data)
    assert model.deviation == pytest.approx(data["y"].std(ddof=0), rel=1e-5)
    steps = np.array([leaf.label for leaf in leaves(model)]) / step
    assert steps == pytest.approx(steps.round(), abs=1e-6)
    assert (steps.round() % 10).any()


@pytest.mark.parametrize("value", [0, 0.1, -7, 1e-320, 1.7e308])
def test_a_constant_target_is_answered_exactly(value, caplog):
    data = prices(100).with_columns(y=pl.lit(float(value)))
    model = train(data)
    assert [node.label for node in model.nodes] == [value]
    assert "Every row has" in caplog.text
    assert treegen.train(data, old=model) == model
    assert at(treegen.train(data, old=train(prices()))) == value


def test_the_largest_numbers_are_not_rounded_to_infinity():
    data = pl.DataFrame({"x": [0, 1], "y": [-sys.float_info.max, sys.float_info.max]})
    assert predicted(train(data), data) == pytest.approx(data["y"])


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_get_no_leaves(seed):
    noise = np.random.default_rng(seed).standard_t(1.5, 2000)
    model = train(prices(2000, seed, noise=0).with_columns(pl.col("y") + 3 * noise))
    assert model.n_leaves <= 4
    assert min(leaf.rows for leaf in leaves(model)) > 100


@pytest.mark.parametrize("size", [1e3, 1e6, 1e12])
@pytest.mark.parametrize("options", [{}, {"max_leaves": 8}], ids=str)
def test_one_huge_outlier_gets_no_leaf(size, options):
    data = prices()
    data[0, "y"] = size
    model = train(data, **options)
    assert model.nodes[find_leaf(model, data.row(0, named=True))].rows > 50


def test_a_weight_is_an_exposure_and_a_leaf_the_rate_for_each_unit():
    rng = np.random.default_rng(0)
    young, years = rng.random(4000) < 0.3, rng.uniform(0.05, 2, 4000)
    # Short policies claim more, so the plain mean of the rates is higher.
    claims = rng.poisson(years * np.where(young, 2, 0.5) * np.where(years < 0.5, 3, 1))
    model = train(
        pl.DataFrame({"young": young, "years": years, "y": claims / years}), weight="years"
    )
    for value in (False, True):
        rate = claims[young == value].sum() / years[young == value].sum()
        assert treegen.classify(model, {"young": value}) == pytest.approx(rate, rel=0.01)
    assert model.nodes[0].weights == pytest.approx([years.sum()], rel=1e-4)


# --- Held-out figures


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"group": "shop"},
        {"time": "day"},
        {"increasing": ("x",), "decreasing": ("z",)},
        {"decreasing": ("x",)},
        {"max_leaves": 4},
        {"prune": False, "max_depth": 5},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_sampled", [False, True])
def test_the_held_out_r2_is_near_that_on_fresh_rows(options, is_sampled, monkeypatch):
    if is_sampled:
        for name, rows in {"UNSAMPLED": 4000, "FIRST": 2000, "MOST": 4000}.items():
            monkeypatch.setattr(tuning, f"{name}_ROWS", rows)
    data = waves(8000 if is_sampled else 2500)
    fit = fitted(data.select(pl.exclude("y"), "y"), only=("x", "z", "kind"), **options)
    assert bool(fit.sampled_rows) == (is_sampled and "prune" not in options)
    assert sum(leaf.rows for leaf in leaves(fit.model)) == len(data)
    scores = fit.model.held_out
    assert scores.r2 == pytest.approx(r2(fit.model, waves(5000, 1)), abs=0.05)
    assert scores.r2 == pytest.approx(1 - (scores.rmse / scores.baseline) ** 2, abs=0.01)
    assert scores.baseline == pytest.approx(data["y"].std(), rel=0.06)


def test_a_group_is_not_scored_on_its_own_rows():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 60, 1500)
    size, level = rng.normal(size=(2, 60))
    data = pl.DataFrame({"shop": shop, "size": size[shop], "y": rng.normal(level[shop], 0.3)})
    assert fitted(data, only=("size",)).model.held_out.r2 > 0.8
    assert fitted(data, group="shop").model.held_out.r2 < 0.1


# --- Policy


def assert_is_monotone(model):
    """It rises with `x` and falls with `z`, on both sides of every threshold."""

    def values(name):
        cuts = [t for each in splits_of(model) if each.feature == name for t in each.thresholds]
        return sorted({-1e9, *cuts, *(math.nextafter(cut, math.inf) for cut in cuts)})

    axes = {"x": values("x"), "z": values("z"), "kind": [*"abcd", "new", None]}
    grid = [dict(zip(axes, row, strict=True)) for row in product(*axes.values())]
    answers = predicted(model, grid).reshape([len(axis) for axis in axes.values()])
    assert (np.diff(answers, axis=0) >= 0).all()
    assert (np.diff(answers, axis=1) <= 0).all()
    assert np.ptp(answers) > 0


MONOTONE = {"increasing": "x", "decreasing": "z", "only": ["x", "z", "kind"]}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (30, {}),
        (600, {}),
        (600, {"max_leaves": 12}),
        (100, {"prune": False}),
        (100, {"algorithm": "id3"}),
        (600, {"split_first": "kind", "weight": "shop"}),
    ],
    ids=str,
)
def test_monotone_columns_hold_on_every_input(rows, options):
    model = train(waves(rows), **MONOTONE, **options)
    assert_is_monotone(model)
    assert treegen.train(waves(rows), "y", old=model).nodes == model.nodes
    assert_is_monotone(treegen.train(waves(rows, 1), "y", old=model))
    free = train(waves(rows), only=MONOTONE["only"], **options)
    assert_is_monotone(train(waves(rows), old=free, **MONOTONE))


def test_overrides_and_unseen_categories_answer_their_numbers(tmp_path):
    (tmp_path / "o.sql").write_text("CASE WHEN x < 10 THEN 0.123456 WHEN x < 20 THEN -5 END")
    data = prices().with_columns(pl.col("y") + 30 * (pl.col("kind") == "a"))
    model = train(data, overrides=tmp_path / "o.sql", unseen="12.5")
    for each in model, treegen.train(data, old=model):
        assert [at(each, x=5), at(each, x=15), at(each, kind="new")] == [0.123456, -5, 12.5]
        assert each.nodes[0].rows == (data["x"] >= 20).sum()
        assert at(each, x=30) == pytest.approx(130, abs=1.5)


@pytest.mark.parametrize("answer", ["high", "nan", "inf", True])
def test_an_answer_that_is_no_number_is_refused(answer, tmp_path):
    literal = "TRUE" if answer is True else f"'{answer}'"
    (tmp_path / "o.sql").write_text(f"CASE WHEN x < 10 THEN {literal} END")
    for options in {"overrides": tmp_path / "o.sql"}, {"unseen": answer}:
        with pytest.raises(TreegenError, match=f"(?i){answer}.*number|number.*{answer}"):
            train(prices(100), **options)


@pytest.mark.parametrize("rows", [40, 1000])
@pytest.mark.parametrize("options", [{}, {"max_leaves": 3}, {"increasing": ["x", "z"]}], ids=str)
def test_a_locked_split_and_those_above_it_stay(rows, options):
    old, split = train(prices()), Cut("z", (77.0,), 0)
    old = locked(old, position_of(old, "z"), split=split)
    new = treegen.train(prices(rows, 1, threshold=10), old=old, **options)
    assert new.nodes[0].split == old.nodes[0].split
    assert [node.split for node in new.nodes if node.locked] == [split]


@pytest.mark.parametrize("options", [{}, {"increasing": "x"}], ids=str)
@pytest.mark.parametrize("value", [88.12345, -1e200])
def test_a_locked_leaf_keeps_its_number_unrounded(options, value):
    new = treegen.train(prices(seed=1), old=locked(train(prices()), 1, label=value), **options)
    assert (at(new, x=0), at(new)) == (value, pytest.approx(160, abs=1))
    assert [node.rows for node in new.nodes if node.locked] == [(prices(seed=1)["x"] <= 50).sum()]


def test_a_locked_leaf_against_a_monotone_column_is_refused():
    old = locked(train(prices()), 1, label=150.0)
    with pytest.raises(TreegenError, match=r"the locked \w+ 150 where x .* goes against"):
        treegen.train(prices(), old=old, increasing="x")


# --- Retraining


def test_new_rows_of_the_same_kind_refresh_only_the_means():
    old = train(prices())
    fit = fitted(prices(seed=1).with_columns(pl.col("y") + 7), old=old, objective="mean")
    assert (splits_of(fit.model), fit.regrown, fit.moved) == (splits_of(old), (), {})
    assert at(fit.model) == pytest.approx(167, abs=0.5)


@pytest.mark.parametrize("threshold", [35, 65])
@pytest.mark.parametrize("all_cuts", [True, False])
def test_a_threshold_moves(threshold, all_cuts, monkeypatch):
    old = train(prices())
    if not all_cuts:
        monkeypatch.setattr(tuning, "LARGE_ROWS", 500)
    fit = fitted(prices(seed=1, threshold=threshold), old=old, objective="mean")
    assert (list(fit.moved), fit.regrown) == ([0], ())
    assert threshold <= fit.model.nodes[0].split.thresholds[0] < threshold + 1
    assert splits_of(fit.model)[1:] == splits_of(old)[1:]


def test_only_the_branch_that_changed_is_regrown():
    old = train(prices())
    rise = 15 * ((pl.col("x") <= 50) & (pl.col("kind") == "b"))
    fit = fitted(prices(seed=1).with_columns(pl.col("y") + rise), old=old, objective="mean")
    assert (fit.regrown, fit.model.n_leaves) == ((1,), 4)
    assert at(fit.model, x=0, kind="b") == pytest.approx(115, abs=1)


def test_the_same_targets_on_other_rows_are_new_evidence():
    data = prices()
    by_other = data.sort("other").with_columns(data["y"].sort())
    assert r2(treegen.train(by_other, old=train(data)), by_other) > 0.9


@pytest.mark.parametrize("rises", [{"a": 30, "d": 30}, {"a": 30, "b": 30}, {"d": 30}], ids=str)
def test_a_category_that_is_gone_keeps_about_its_answer(rises):
    def table(seed, rises):
        rise = pl.col("kind").replace_strict(rises, default=0)
        return prices(seed=seed, threshold=100).with_columns(pl.col("y") + rise)

    old = train(table(0, rises))
    new = treegen.train(table(1, rises | {"c": 30, "b": 0}).filter(pl.col("kind") != "d"), old=old)
    assert at(new, kind="c") == pytest.approx(130, abs=1)
    assert at(new, kind="d") == pytest.approx(at(old, kind="d"), abs=1)


@pytest.mark.parametrize("old_units", [1, 1e200])
@pytest.mark.parametrize("options", [{}, {"increasing": "z"}], ids=str)
def test_a_leaf_that_no_row_reaches_keeps_its_number(old_units, options):
    old = train(prices().with_columns(pl.col("y") * old_units), **options)
    new = treegen.train(prices(seed=1).filter(pl.col("x") > 50), old=old)
    assert at(new, x=0) == at(old, x=0)


def test_an_edited_file_is_recounted(tmp_path):
    old = train(prices())
    document = json.loads(to_text(old).replace(f": {old.nodes[0].split.thresholds[0]}", ": 60"))
    document["tree"]["locked"] = True
    (tmp_path / "edited.json").write_text(json.dumps(document))
    new = treegen.train(prices(), old=tmp_path / "edited.json")
    assert new.nodes[0].split.thresholds == (60,)
    assert at(new, x=0) == pytest.approx(prices().filter(pl.col("x") <= 60)["y"].mean(), abs=0.5)


def test_an_edited_leaf_without_a_lock_follows_the_rows():
    old = train(prices())
    edited = replace(old, nodes=(old.nodes[0], replace(old.nodes[1], label=5.0), *old.nodes[2:]))
    assert treegen.train(prices(), old=edited) == old


def test_a_nested_dict_of_numbers_is_retrained():
    by_z = {"z": {("<=", 30): 150.5, (">", 30, "<=", 500): 170, (">", 500): 999}}
    new = train(prices(), old={"x": {("<=", 50): 90, (">", 50): by_z}})
    assert (new.objective, new.n_leaves, new.nodes[0].split.thresholds) == ("mean", 4, (50,))
    assert [at(new, x=0), at(new, z=0), at(new)] == pytest.approx([100, 140, 160], abs=1)
    assert at(new, z=501) == 999


def test_the_rules_of_a_case_stay_and_its_else_is_learned(tmp_path):
    (tmp_path / "old.sql").write_text("CASE WHEN x <= 50 THEN 90 WHEN z > 500 THEN 0.5 ELSE 1 END")
    new = train(prices(), old=tmp_path / "old.sql")
    assert [at(new, x=0), at(new, z=501)] == [90, 0.5]
    assert [at(new, z=0), at(new)] == pytest.approx([140, 160], abs=1)


def test_written_rules_of_text_are_no_start_for_a_mean(tmp_path):
    (tmp_path / "old.sql").write_text("CASE WHEN x <= 50 THEN 'low' ELSE 'high' END")
    with pytest.raises(TreegenError, match="the old model predicts classes"):
        train(prices(100), old=tmp_path / "old.sql")


# --- Sizes and refusals


@pytest.mark.parametrize("learner", [{}, {"prune": False}, {"algorithm": "id3"}], ids=str)
def test_the_limits_hold(learner):
    data = waves(400)
    assert 3 <= train(data, max_leaves=5, **learner).n_leaves <= 5
    assert max(train(data, max_depth=2, **learner).depths) == 2
    assert 40 <= min(leaf.rows for leaf in leaves(train(data, min_leaf=40, **learner))) < 200
    assert train(data, split_first="other", **learner).nodes[0].split.feature == "other"


def test_id3_gives_each_category_its_branch_and_its_mean():
    data = waves(400).select("kind", "y")
    model, means = train(data, algorithm="id3"), data.group_by("kind").mean()
    assert len(model.nodes[0].children) == 4
    assert predicted(model, means) == pytest.approx(means["y"], abs=model.deviation / 1e3)


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_small_table_is_fitted_exactly(rows):
    fit = fitted(data := prices(rows), objective="mean")
    assert fit.model.held_out is None
    assert predicted(fit.model, data) == pytest.approx(data["y"], abs=fit.model.deviation / 500)
    assert treegen.train(data, old=fit.model).nodes == fit.model.nodes


@pytest.mark.parametrize(
    "options",
    [
        {"cutoff": 0.3},
        {"flag": 0.1},
        {"positive": 100},
        {"class_weight": "balanced"},
        {"shape": "list"},
        {"explain": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("objective", [None, "mean"])
def test_an_option_for_classes_is_refused_in_one_line(options, objective):
    with pytest.raises(TreegenError) as caught:
        fitted(prices(200), objective=objective, **options)
    rest = "is for classes, and this predicts the mean of 'y'; leave it out"
    assert re.fullmatch(f".*{next(iter(options))}.* {rest}", str(caught.value))


def test_the_report(capsys):
    old = train(prices())
    print_report(fitted(prices(), increasing=("x",)))
    print_report(fitted(prices(), weight="other"))
    print_report(fitted(prices(seed=1), old=old, objective="mean"))
    report = capsys.readouterr().err
    for line in (
        r"Trained on 1,000 rows: 3 leaves.*",
        r"Objective: mean\.",
        r"The mean never falls with x\.",
        r"Held-out R²: 0\.98\d; RMSE: [23]\.\d+, against 27\.\d+ for one mean for all\.",
        r"Weighted held-out R²: 0\.98\d; .*",
        r" +Leaves +R²",
        r" +3 +0\.98\d  <- this tree; pick another with --max-leaves N",
        r"Kept the old tree's splits and refreshed its counts and means; nothing was regrown\.",
    ):
        assert re.search(f"^{line}$", report, re.MULTILINE), report
    assert not re.search("accuracy|label|class|probabilit", report)


def test_a_claim_rate_gets_its_leaves_though_it_explains_little():
    rng = np.random.default_rng(0)
    age, zone = rng.integers(18, 80, 200_000), rng.integers(0, 10, 200_000)
    exposure = rng.uniform(0.1, 1, 200_000)
    rate = 0.05 * np.where(age < 35, 2, 1) * np.where(zone > 4, 1.5, 1)
    claims = rng.poisson(rate * exposure)
    rows = pl.DataFrame({"age": age, "zone": zone, "e": exposure, "y": claims / exposure})
    model = treegen.train(rows, weight="e", objective="mean")
    assert 3 <= model.n_leaves <= 6
    assert np.abs(np.array(treegen.predict(model, rows)) - rate).mean() < 0.01


def test_an_extreme_of_almost_no_weight_is_named_and_not_taken_for_a_constant():
    rows = pl.DataFrame(
        {"x": range(2001), "w": [1.0] * 2000 + [1e-30], "y": [0.0] * 1000 + [2.0] * 1000 + [1e8]}
    )
    with pytest.raises(TreegenError, match="runs from 0 to 100000000, but its extremes"):
        treegen.train(rows, weight="w", objective="mean", numeric=["x"])
