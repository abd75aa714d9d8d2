"""Splits from a sample, and counts from every row."""

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.samples import assert_counts_are_true, fitted
from treegen.training import tuning


@pytest.fixture
def small_samples(monkeypatch):
    """So that a table of a few thousand rows is a large one."""
    sizes = {
        "BALANCED": 2000,
        "SMALL_BALANCED": 800,
        "UNSAMPLED": 4000,
        "FIRST": 2000,
        "MOST": 5000,
    }
    for name, rows in sizes.items():
        monkeypatch.setattr(tuning, f"{name}_ROWS", rows)


pytestmark = pytest.mark.usefixtures("small_samples")


def planted(rows, seed=0):
    random = np.random.default_rng(seed)
    amount, other = random.lognormal(7, 0.5, (2, rows))
    region = random.choice(["north", "east", "south", "west"], rows)
    y = (amount > 1234.56) & np.isin(region, ["north", "east"])
    return pl.DataFrame({"amount": amount, "other": other, "region": region, "y": y})


def smooth(rows):
    columns = np.random.default_rng(0).normal(size=(4, rows))
    return pl.DataFrame({**dict(zip("abcd", columns, strict=True)), "y": columns.sum(axis=0) > 0})


@pytest.mark.parametrize(
    "options",
    [{"objective": "label"}, {}, {"objective": "label", "class_weight": "balanced"}],
    ids=str,
)
def test_a_threshold_is_as_sharp_as_from_all_rows(options):
    frame = planted(40_000)
    found, exact = fitted(frame, **options), fitted(frame, all_rows=True, **options)
    assert found.sampled_rows < 5500
    assert exact.sampled_rows is None
    assert found.model.nodes[0].split == exact.model.nodes[0].split
    assert treegen.evaluate(found.model, frame).accuracy == 1


@pytest.mark.parametrize("seed", range(4))
def test_rows_of_one_label_are_not_divided_by_what_the_teacher_expects(seed):
    assert treegen.train(planted(15_000, seed)).n_leaves == 3


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_a_threshold_above_other_tests_is_placed_by_the_leaves_below_it(objective):
    a, b, c = np.random.default_rng(0).random((3, 40_000))
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "y": (a > 0.6) & (b < 0.4) & (c > 0.5)})
    model = treegen.train(frame, objective=objective)
    assert treegen.evaluate(model, frame).accuracy == 1
    assert model.n_leaves == 4


def test_the_sample_grows_only_while_that_helps():
    coarse = planted(20_000).with_columns(y=pl.col("region") == "east")
    assert fitted(coarse, objective="label").sampled_rows < 1200
    assert fitted(smooth(20_000)).sampled_rows >= 4000


@pytest.mark.parametrize("options", [{"prune": False}, {"algorithm": "id3"}], ids=str)
def test_an_unpruned_tree_is_grown_on_every_row(options):
    assert fitted(planted(8000), **options).sampled_rows is None


@pytest.mark.parametrize("options", [{}, {"min_leaf": 300}, {"time": "d"}], ids=str)
def test_counts_are_of_every_row_in_any_order(options):
    frame = smooth(12_000)
    model = treegen.train(frame, **options)
    assert_counts_are_true(model, frame.to_dicts())
    assert min(node.rows for node in model.nodes) >= options.get("min_leaf", 1)
    assert model == treegen.train(frame.reverse(), **options)


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"weight": "w"}], ids=str)
def test_a_sample_that_grows_to_the_whole_table_counts_each_row_once(options):
    frame = smooth(4800).with_columns(w=pl.int_range(4800) % 3 + 1).select(pl.exclude("y"), "y")
    found = fitted(frame, **options)
    assert found.sampled_rows == 3840
    assert_counts_are_true(found.model, frame.to_dicts())


def test_a_table_of_repeated_rows_is_sampled_in_proportion():
    frame = planted(20_000).select("region", (pl.col("amount") > 1234.56), "y")
    model = treegen.train(frame, objective="label")
    assert treegen.evaluate(model, frame).accuracy == 1
    assert model == treegen.train(frame.reverse(), objective="label")


def test_a_few_large_groups_are_all_used():
    frame = planted(20_000).with_columns(site=pl.int_range(20_000) % 5)
    model = treegen.train(frame, target="y", group="site", objective="label")
    assert treegen.evaluate(model, frame).accuracy == 1


def test_a_rare_class_is_kept():
    label = pl.when(pl.col("other") > 5500).then(pl.lit("rare")).otherwise(pl.col("y").cast(str))
    frame = planted(60_000).with_columns(y=label)
    # A sample in proportion would hold one or two such rows.
    model = treegen.train(frame, class_weight="balanced")
    assert (frame["y"] == "rare").sum() < 60
    assert set(treegen.predict(model, frame.filter(y="rare"))) == {"rare"}
    assert treegen.evaluate(model, frame).accuracy > 0.999


def test_values_that_the_sample_lacked_are_recorded():
    frame = planted(40_000)
    frame[7, "amount"], frame[7, "region"], frame[7, "y"] = None, "east", False
    frame = pl.concat([frame, frame.head(10).with_columns(region=pl.lit("isle"), y=False)])
    model = treegen.train(frame, objective="label", max_leaves=3)
    assert_counts_are_true(model, frame.to_dicts())
    assert model.trained_with_missing == {"amount"}
    splits = {node.split.feature: node.split for node in model.nodes if node.split}
    assert "isle" in splits["region"].branch_of


def test_retraining_keeps_old_thresholds_and_sharpens_moved_ones():
    old = treegen.train(planted(20_000), objective="label")
    same = treegen.train(planted(30_000, seed=1), old=old)
    assert [node.split for node in same.nodes] == [node.split for node in old.nodes]
    shifted = planted(30_000, seed=1).with_columns(pl.col("amount") + 300)
    model = treegen.train(shifted, old=old)
    assert treegen.evaluate(model, shifted).accuracy == 1
    assert_counts_are_true(model, shifted.to_dicts())


def test_a_leaf_may_have_any_of_many_classes():
    frame = smooth(8000).with_columns(y=(pl.col("a") * 3).round().clip(-6, 6).cast(int))
    model = treegen.train(frame, objective="probability")
    assert treegen.evaluate(model, frame).accuracy > 0.99
