"""Retraining from an old model."""

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.samples import (
    accuracy,
    assert_counts_are_true,
    fitted,
    orders,
    rows_of,
    splits_of,
)
from tests.training.test_textbook import EXAMPLES
from treegen.errors import TreegenError


@pytest.fixture(scope="module", params=["label", "probability"])
def old(request):
    return treegen.train(orders(4000), objective=request.param)


def drifted(rows=4000, seed=1):
    """In the regions that were always `a`, the old on the web are now `b`."""
    table = orders(rows, seed=seed)
    change = ~table["region"].is_in(["east", "north"]) & (table["age"] > 60)
    return table.with_columns(
        y=pl.when(change & (table["channel"] == "web")).then(pl.lit("b")).otherwise("y")
    )


def test_more_of_the_same_changes_only_the_counts(old):
    table = pl.concat([orders(4000), orders(200, seed=1)])
    result = fitted(table, old=old)
    assert splits_of(result.model) == splits_of(old)
    assert result.regrown == result.relabelled == ()
    assert_counts_are_true(result.model, table.to_dicts())


def test_the_same_rows_give_the_same_model(old):
    assert treegen.train(orders(4000), old=old) == old


@pytest.mark.parametrize("rows", [4000, 110_000])
def test_only_the_branch_that_changed_is_regrown(old, rows):
    result = fitted(drifted(rows), old=old)
    assert result.regrown == (1,)
    assert [splits_of(result.model)[at] for at in (0, -1)] == splits_of(old)
    assert accuracy(result.model, drifted(seed=2)) > 0.94


def test_a_threshold_that_moved_is_followed(old):
    model = treegen.train(orders(4000, seed=1, limit=2000), old=old)
    assert splits_of(model)[0] == splits_of(old)[0]
    assert splits_of(model)[1].thresholds[0] == pytest.approx(2000, abs=10)
    assert model.n_leaves == 3


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize(("rows", "limit"), [(6000, 820), (6000, 450), (70_000, 820)])
def test_a_threshold_above_other_splits_moves_in_place(objective, rows, limit):
    def applicants(limit, seed):
        chance = np.random.default_rng(seed)
        score, debt, years = chance.uniform(300, 1000, (3, rows)).round(1)
        rule = np.where(score <= limit, debt > 500, years > 900)
        labels = np.where(rule ^ (chance.random(rows) < 0.03), "decline", "approve")
        return pl.DataFrame({"score": score, "debt": debt, "years": years, "y": labels})

    old = treegen.train(applicants(620, 0), objective=objective)
    result = fitted(applicants(limit, 1), old=old)
    pairs = zip(splits_of(old), splits_of(result.model), strict=True)
    changed = [after for before, after in pairs if before != after]
    assert changed
    assert (result.regrown, len(result.moved)) == ((), len(changed))
    for split in changed:
        assert (split.feature, *split.thresholds) == ("score", pytest.approx(limit, abs=3))


def test_a_label_changes_only_on_evidence(old):
    table = orders(4000, seed=1).filter(pl.col("region").is_in(["east", "north"]))
    stranger = orders(1).with_columns(region=pl.lit("west"), y=pl.lit("b"))
    row = stranger.to_dicts()
    kept = treegen.train(pl.concat([table, stranger]), old=old)
    assert treegen.predict(kept, row) == ["a"]
    assert treegen.predict_proba(kept, row)[0, 0] > 0.5
    assert treegen.predict(treegen.train(pl.concat([table, *[stranger] * 20]), old=old), row) == [
        "b"
    ]


def test_a_new_law_replaces_the_whole_tree(old):
    table = orders(4000).with_columns(
        y=pl.when(pl.col("age") > 50).then(pl.lit("b")).otherwise(pl.lit("a"))
    )
    result = fitted(table, old=old)
    assert (result.regrown, list(result.model.tested)) == ((0,), ["age"])


def test_limits_hold_for_the_whole_tree(old):
    assert treegen.train(drifted(), old=old, max_leaves=4).n_leaves <= 4
    assert treegen.train(drifted(), old=old, max_depth=1).depth <= 1


def test_a_branch_that_no_row_reaches_keeps_its_label():
    old = treegen.train(rows_of("c y", "pa", "qb", "rb") * 2)
    model = treegen.train(rows_of("c y", "pa", "qb") * 2, old=old)
    assert model.to_dict() == old.to_dict()
    assert model.features[0].categories == ("p", "q", "r")


def test_a_small_table_is_still_fitted_exactly():
    old = treegen.train(rows_of("c d y", "pua", "qub", "qvb") * 2)
    rows = rows_of("c d y", "pua", "pvc", "qua", "qva") * 2
    result = fitted(rows, old=old)
    assert treegen.predict(result.model, rows) == [row["y"] for row in rows]
    assert (result.regrown, result.relabelled) == ((1,), (2,))


def test_a_new_spelling_joins_its_category():
    old = treegen.train(rows_of("c y", ("red", "a"), *[("blue", "b")] * 2) * 2, ignore_case=True)
    model = treegen.train(rows_of("c y", ("RED", "a"), ("blue", "b")) * 2, old=old)
    assert splits_of(model)[0].groups == (("blue",), ("red",))
    assert model.features[0].spellings == (("RED", "red"),)


def test_a_tested_column_must_be_there(old):
    with pytest.raises(TreegenError, match="'amount'"):
        treegen.train(orders(100).drop("amount"), old=old)


def test_a_full_budget_does_not_unsettle_the_tree():
    old = treegen.train(drifted(), max_leaves=3)
    assert fitted(drifted(), old=old, max_leaves=3).regrown == ()


def test_a_bare_dict_becomes_the_model_that_training_gives():
    path = EXAMPLES / "weather/weather.csv"
    trained = treegen.train(path)
    assert treegen.train(path, old=treegen.from_dict(trained.to_dict())) == trained


def test_a_bare_dict_may_ask_whether_a_number_is_missing():
    rows = rows_of("x y", (1.5, "a"), (3.5, "b"), (3.5, "b"), (None, "c"))
    gaps = {"x": {("any", "number"): "b", ("missing",): "c"}}
    bare = treegen.from_dict({"x": {("<=", 2): "a", (">", 2, "or missing"): gaps}})
    assert treegen.predict(treegen.train(rows, old=bare), rows) == list("abbc")


@pytest.mark.parametrize("new", ["r", None])
def test_the_dict_labels_rows_with_new_values(new):
    rows = rows_of("c y", "pa", "pa", "qb") * 2
    more = [*rows, {"c": new, "y": "a"}]
    model = treegen.train(more, old=treegen.train(rows))
    assert treegen.predict(model.to_dict(), more) == [row["y"] for row in more]


def test_new_gaps_in_a_number_are_recorded(old):
    table = orders(4000).with_columns(amount=pl.when(pl.col("age") > 18).then("amount"))
    assert treegen.train(table, old=old).trained_with_missing == {"amount"}


def test_the_least_leaf_size_holds_for_kept_leaves(old):
    model = treegen.train(orders(4000), old=old, min_leaf=900)
    assert min(node.rows for node in model.nodes) >= 900


def test_old_options_may_name_a_class_or_column_that_is_gone():
    rows = rows_of("note c y", "upa", "vqb", "urc") * 2
    old = treegen.train(rows, ignore="note", class_weight={"c": 5, "b": 2})
    fewer = rows_of("c y", "pa", "qb") * 2
    model = treegen.train(fewer, old=old)
    assert model.options == old.options
    with pytest.raises(TreegenError, match="no class 'd'"):
        treegen.train(fewer, old=old, class_weight={"d": 5})


def drawn(chance, rates, yes="yes", no="no", **columns):
    return pl.DataFrame({**columns, "y": np.where(chance.random(len(rates)) < rates, yes, no)})


def period(seed, latest_signal=1.0, rows=5000):
    """`x` and `z` set the rate, but less in the latest fifth of the days."""
    chance = np.random.default_rng(seed)
    x, z, day = chance.integers(0, 100, (3, rows))
    signal = np.where(day < 80, 1.0, latest_signal)
    rates = 0.15 + signal * (0.16 * (x > 50) + 0.1 * (z > 70) - 0.11)
    return drawn(chance, rates, x=x, z=z, day=day)


@pytest.mark.parametrize(
    "options", [{}, {"objective": "label", "class_weight": "balanced"}], ids=["rates", "labels"]
)
def test_a_split_that_still_separates_the_rows_outlasts_an_odd_latest_period(options):
    model = treegen.train(period(0), time="day", **options)
    for seed in range(1, 4):
        model = treegen.train(period(seed, latest_signal=-0.7), old=model)
        assert "x" in model.tested


@pytest.mark.parametrize("shape", ["tree", "list"])
@pytest.mark.parametrize("held_out", [{"time": "day"}, {"ignore": "day"}], ids=["time", "rows"])
def test_a_single_leaf_grows_again(shape, held_out):
    noise = period(0).with_columns(pl.col("y").shuffle(0))
    old = treegen.train(noise, shape=shape, **held_out)
    assert old.n_leaves == 1
    assert treegen.train(period(1), old=old).tested.keys() == {"x", "z"}


def scores(seed, scale):
    chance = np.random.default_rng(seed)
    grade = chance.choice(list("abcde"), 5000, p=np.roll([0.1, 0.1, 0.1, 0.35, 0.35], seed))
    rates = pl.Series(grade).replace_strict(list("abcde"), [0.8, 0.55, 0.35, 0.15, 0.02])
    return drawn(chance, scale * rates.to_numpy(), grade=grade)


@pytest.mark.parametrize("shape", ["tree", "list"])
def test_a_flagged_share_is_solved_again_and_a_cutoff_stays(shape):
    options, rows = {"objective": "probability", "positive": "yes", "shape": shape}, scores(0, 0.4)
    flagging = treegen.train(scores(0, 1), flag="10%", **options)
    cutting = treegen.train(scores(0, 1), cutoff=0.7, **options)
    assert treegen.predict(flagging, rows) == treegen.predict(cutting, rows)
    flagged = treegen.predict(treegen.train(rows, old=flagging), rows).count("yes")
    assert flagged / len(rows) == pytest.approx(0.1, abs=0.02)
    retrained = treegen.train(rows, old=cutting)
    assert (retrained.cutoff, set(treegen.predict(retrained, rows))) == (0.7, {"no"})


@pytest.mark.parametrize("cutoff", [{}, {"cutoff": 0.4}, {"flag": 0.2}], ids=str)
@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize("shape", ["tree", "list"])
@pytest.mark.parametrize("step", [40, 25])
def test_a_leaf_without_new_rows_keeps_its_probabilities(step, shape, objective, cutoff, tmp_path):
    def up_to(top, step):
        chance = np.random.default_rng(top)
        x = chance.integers(0, top, 2000)
        return drawn(chance, np.where(x > 80, 0.95, np.where(x > step, 0.3, 0.05)), x=x)

    old = treegen.train(up_to(100, 40), shape=shape, objective=objective, **cutoff)
    new, row = treegen.train(up_to(80, step), old=old), [{"x": 95}]
    assert treegen.predict(new, row) == ["yes"]
    treegen.save(new, tmp_path / "new.model.json")
    assert treegen.load(tmp_path / "new.model.json") == new
    assert treegen.predict_proba(new, row).tolist() == treegen.predict_proba(old, row).tolist()


def regions(seed, rates, **few):
    """`few` gives the number of rows of each rare region."""
    chance = np.random.default_rng(seed)
    region = [*chance.choice(list(rates), 1500), *(name for name in few for _ in range(few[name]))]
    denied = np.array([rates.get(name, 0.9) for name in region])
    return drawn(chance, denied, "deny", "approve", region=region)


@pytest.mark.parametrize(
    ("options", "few"),
    [
        ({}, {}),
        ({}, {"US": 1, "CH": 2}),
        ({"unseen": "review"}, {}),
        ({"objective": "probability", "positive": "deny"}, {}),
        ({"objective": "probability", "positive": "approve"}, {"US": 1, "CH": 2}),
    ],
    ids=str,
)
@pytest.mark.parametrize("shape", ["tree", "list"])
@pytest.mark.parametrize(("eu", "mx"), [(0.9, 0.1), (0.1, 0.1), (0.1, 0.9)])
def test_a_category_that_is_gone_keeps_its_answer(eu, mx, shape, options, few):
    model = treegen.train(regions(0, {"EU": eu, "UK": 0.1, "US": 0.9}), shape=shape, **options)
    for seed in (1, 2):
        model = treegen.train(regions(seed, {"EU": eu, "UK": 0.1, "MX": mx}, **few), old=model)
        us, mexico = treegen.predict(model, [{"region": "US"}, {"region": "MX"}])
        assert us in ("deny", options.get("unseen"))
        assert mexico == ("deny" if mx > 0.5 else "approve")


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize("shape", ["tree", "list"])
def test_a_new_category_does_not_take_over_the_leaf_of_one_that_is_gone(shape, objective):
    rows = pl.concat([regions(0, {"UK": 0.1, "US": 0.9}), regions(1, {"US": 0.9})])
    old = treegen.train(rows, shape=shape, objective=objective, positive="deny")
    scored = [{"region": "US"}, {"region": "MX"}]
    new = treegen.train(regions(2, {"UK": 0.1, "MX": 0.1}), old=old)
    assert treegen.predict(new, scored) == ["deny", "approve"]


def test_a_branch_that_is_now_too_small_does_not_take_its_sibling_with_it():
    old = treegen.train(orders(4000), min_leaf=50)
    rows = orders(4000, seed=1).filter(pl.col("region").is_in(["east", "north"]))
    result = fitted(rows, old=old, min_leaf=50)
    assert (splits_of(result.model), result.regrown) == (splits_of(old)[1:], (0,))
    assert_counts_are_true(result.model, rows.to_dicts())
