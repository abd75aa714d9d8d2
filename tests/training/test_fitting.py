"""The default learner: what it finds, what it leaves out, and what it never depends on."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.samples import (
    accuracy,
    assert_counts_are_true,
    fitted,
    orders,
    random_rows,
    rows_of,
    splits_of,
)
from treegen.errors import TreegenError
from treegen.model import Match
from treegen.system import threads
from treegen.training.growing import grower


def tangled(rows, seed=0):
    """A table whose label needs many leaves."""
    table = orders(rows, seed=seed, noise=0.1)
    flipped = (table["age"] // 12 % 2 == 0) & (table["channel"] != "web")
    return table.with_columns(y=(table["y"] == "a") ^ flipped)


def test_splits_without_gain_are_made_only_where_they_can_be():
    xor = rows_of("u v y", "ppn", "pqy", "qpy", "qqn")
    assert treegen.train(xor).n_leaves == treegen.train(xor * 100).n_leaves == 4
    assert treegen.train(rows_of("k y", "za", "zb", "zb")).to_dict() == "b"


def test_rows_that_cannot_be_told_apart_take_a_vote():
    rows = rows_of("g x y", *[("p", 1, y) for y in "abb"], ("q", 1, "c"), ("q", 2, "d"))
    assert treegen.predict(treegen.train(rows), rows) == list("bbbcd")


def test_ties_go_to_the_earlier_column_and_the_first_label():
    model = treegen.train(rows_of("z a y", "ppb", "ppa", "qqc", "qqc"))
    assert model.to_dict() == {"z": {"p": "a", "q": "c"}}
    assert treegen.classify(model, {"z": "unseen"}) == "a"


def test_an_unpruned_tree_keeps_a_split_that_changes_only_the_odds():
    rows = rows_of("g y", *["pn"] * 9, "py", *["qn"] * 6, *["qy"] * 4) * 5
    leaves = treegen.train(rows, prune=False).nodes[1:]
    assert [leaf.probabilities[1] for leaf in leaves] == [0.1, 0.4]


@pytest.mark.parametrize("seed", range(24))
def test_counts_routes_and_limits_hold_on_random_tables(seed):
    options = [{"min_leaf": 3}, {"max_leaves": 5}, {"max_depth": 2}, {"prune": False}][seed % 4]
    rows = random_rows(seed, 400)
    for row in rows[::2]:
        row["y"] = "pq"[len(str(list(row.values())[:-1])) % 2]
    model = treegen.train(rows, criterion=("gain", "gain", "gain-ratio")[seed % 3], **options)
    assert_counts_are_true(model, rows)
    assert model.n_leaves <= options.get("max_leaves", len(rows))
    assert model.depth <= options.get("max_depth", 200)
    assert min(node.rows for node in model.nodes) >= options.get("min_leaf", 1)
    for node in model.nodes:
        if node.split:
            sizes = [model.nodes[child].rows for child in node.children]
            assert node.split.saw_missing or node.split.missing == sizes.index(max(sizes))
            assert not isinstance(node.split, Match) or node.split.unseen == sizes.index(max(sizes))


@pytest.mark.parametrize("options", [{}, {"prune": False, "max_depth": 6}, {"algorithm": "id3"}])
def test_row_order_does_not_matter(options):
    table = tangled(1500).with_columns(w=np.random.default_rng(0).lognormal(size=1500))
    first, second = (
        treegen.train(rows, "y", weight="w", class_weight="balanced", **options)
        for rows in (table, table.sample(fraction=1, shuffle=True, seed=1))
    )
    assert first == second


def test_threads_and_row_order_do_not_matter_in_a_large_table(monkeypatch):
    table = tangled(120_000)
    model = treegen.train(table)
    monkeypatch.setattr(threads, "_MOST_THREADS", 1)
    assert treegen.train(table.reverse()) == model


def test_the_hash_seed_does_not_matter(tmp_path):
    tangled(600).write_csv(tmp_path / "rows.csv")
    command = [sys.executable, "-m", "treegen", "train", tmp_path / "rows.csv"]
    outputs = {
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(outputs) == 1


def test_noise_is_pruned_and_the_reported_accuracy_is_honest():
    result = fitted(orders(3000, noise=0.2))
    assert result.model.n_leaves == 3
    assert result.model.held_out.accuracy == pytest.approx(
        accuracy(result.model, orders(20_000, noise=0.2, seed=1)), abs=0.02
    )
    assert result.sizes[1] == pytest.approx(result.model.held_out.baseline, abs=0.001)
    assert fitted(orders(1000, noise=0.2), prune=False).model.held_out.accuracy < 0.75


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_a_rare_exact_rule_keeps_its_leaves(objective):
    table = orders(20_000, noise=0)
    rare = (table["age"] == 89) & (table["amount"] < 150)
    table = table.with_columns(y=(table["y"] == "b") | rare)
    assert accuracy(treegen.train(table, objective=objective), table) == 1


def test_a_larger_budget_gives_a_better_tree():
    table, unseen = tangled(4000), tangled(10_000, seed=1)
    scores = [accuracy(treegen.train(table, max_leaves=most), unseen) for most in (1, 4, 10, 40)]
    assert scores == sorted(set(scores))


def test_a_small_table_meets_a_budget_below_its_categories():
    rows = rows_of("c y", "ap", "bp", "cq", "dq") * 3
    assert treegen.predict(treegen.train(rows, max_leaves=2), rows) == [row["y"] for row in rows]


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}])
def test_many_categories_do_not_win_by_being_many(options):
    codes = np.random.default_rng(5).integers(10_000, size=30_000)
    table = orders(30_000, noise=0.1).with_columns(shop=pl.Series(codes).cast(pl.String) + "s")
    model = treegen.train(table, "y", categorical=["shop"], **options)
    assert set(model.tested) == {"amount", "region"}
    assert [feature.categories for feature in model.features if feature.name == "shop"] == [()]


def test_class_weights_bring_out_a_rare_class(caplog):
    chance = np.random.default_rng(0)
    x = chance.random(5000)
    table = pl.DataFrame({"x": x, "y": np.where(chance.random(5000) < 0.2 * (x > 0.8), "b", "a")})
    assert treegen.train(table, objective="label").n_leaves == 1
    assert "single leaf and never predicts b; try objective='probability'" in caplog.text
    for weights, objective in product(("balanced", {"b": 20}), ("label", "probability")):
        model = treegen.train(table, class_weight=weights, objective=objective)
        low, high = treegen.predict_proba(model, [{"x": 0.5}, {"x": 0.9}])[:, 1]
        assert (low, high) == pytest.approx((0, 0.2), abs=0.03)
        assert treegen.predict(model, [{"x": 0.5}, {"x": 0.9}]) == ["a", "b"]
        assert_counts_are_true(model, table.to_dicts())
        assert model.nodes[0].weights == ()


@pytest.mark.parametrize("seed", range(8))
def test_whole_weights_act_as_repeated_rows(seed):
    rows = [{"w": 1 + at % 3, **row} for at, row in enumerate(random_rows(seed))]
    weighted = treegen.train(rows, algorithm="id3", weight="w")
    copies = [row for row in rows for _ in range(row["w"])]
    repeated = treegen.train(copies, algorithm="id3", ignore="w")
    assert [node.weights for node in weighted.nodes] == [node.counts for node in repeated.nodes]


@pytest.mark.parametrize("label", ["1", "1.0", 1])
def test_a_class_weight_may_spell_its_label(label):
    rows = rows_of("c y", ("p", 0), ("p", 0), ("p", 1), ("q", 0))
    assert treegen.train(rows, class_weight={label: 3}).to_dict() == {"c": {"p": 1, "q": 0}}


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"c": 2}, "class_weight=: no class 'c'"),
        ({"a": 0, "b": 0}, "every row has a weight of 0"),
    ],
)
def test_unusable_weights_are_refused(weights, message):
    with pytest.raises(TreegenError, match=message):
        treegen.train(orders(200), class_weight=weights)


def test_every_spelling_of_a_category_is_routed():
    rows = rows_of("c y", ("Red", "a"), ("red", "a"), *[("blue", "b")] * 3)
    model = treegen.train(rows, ignore_case=True)
    assert sorted(splits_of(model)[0].groups) == [("Red",), ("blue",)]
    assert model.features[0].spellings == (("red", "Red"),)


def test_an_unpruned_tree_past_a_limit_is_refused(monkeypatch):
    stripes = pl.DataFrame({"x": np.arange(1200) + 0.5, "y": np.arange(1200) % 2})
    with pytest.raises(TreegenError, match=r"too many levels: 201.*max_depth="):
        treegen.train(stripes, algorithm="id3")
    assert treegen.train(stripes, algorithm="id3", max_depth=200).depth == 200
    monkeypatch.setattr(grower, "MAX_LEAVES", 50)
    with pytest.raises(TreegenError, match=r"too many leaves.*max_leaves="):
        treegen.train(tangled(2000), prune=False)
    assert treegen.train(tangled(2000), prune=False, max_leaves=30).n_leaves <= 30


def test_a_branch_of_weightless_rows_answers_as_its_parent():
    rows = rows_of("c w y", ("p", 1, "a"), ("q", 3, "c"), ("r", 0, "b")) * 2
    assert treegen.train(rows, weight="w").to_dict() == {"c": {"p": "a", "q": "c", "r": "c"}}


def test_only_a_higher_limit_is_offered_for_a_forced_leaf(caplog):
    treegen.train(orders(200), max_depth=0, objective="label")
    assert "never predicts b; try a higher max_depth=." in caplog.text
