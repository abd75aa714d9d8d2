"""Thresholds and bins."""

import sys
from math import inf, isfinite, nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests.training.samples import accuracy, orders, rows_of, splits_of
from treegen.data.counting.binning import MAX_BINS, encode, find_bins
from treegen.model import Cut
from treegen.training.growing.splitter import threshold_between


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (1, 3, 2),
        (1, 2, 1.5),
        (2.44, 2.61, 2.5),
        (np.float32(0.2), np.float32(0.3), 0.25),
        (99.9, 180, 140),
        (-0.01, 7, 3),
        (930, 1180, 1000),
        (-0.4, 0.2, 0),
        (16777216, 16777217, 16777216.5),
        (0.3, 0.30000000000000004, 0.3),
        (1.2e308, 1.6e308, 1.4e308),
        (-inf, 0, -1),
        (5, inf, 10),
        (-inf, inf, 0),
    ],
)
def test_a_threshold_is_short(low, high, threshold):
    assert repr(threshold_between(float(low), float(high))) == repr(float(threshold))


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_is_finite_and_separates(pair):
    low, high = pair
    if high != -sys.float_info.max:
        threshold = threshold_between(low, high)
        assert isfinite(threshold)
        assert low <= threshold < high


@pytest.mark.parametrize(
    "pair",
    [(16777216, 16777217), (0.3, 0.30000000000000004), (1.2e308, 1.6e308), (-inf, 0.0), (4, None)],
)
def test_close_and_extreme_values_are_told_apart(pair):
    rows = rows_of("x y", *[(pair[0], "a"), (pair[1], "b")] * 2)
    assert treegen.predict(treegen.train(rows), rows) == ["a", "b", "a", "b"]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_unseen_missing_value_takes_the_larger_branch(sign):
    model = treegen.train(
        rows_of("x y", *((sign * x, "b" if x == 9 else "a") for x in (1, 2, 3, 9)))
    )
    assert treegen.classify(model, {"x": None}) == "a"
    assert not model.nodes[0].split.saw_missing


@pytest.mark.parametrize("label", ["a", "b"])
def test_missing_values_take_the_side_that_they_resemble(label):
    model = treegen.train(rows_of("x y", (1, "a"), (2, "a"), (3, "a"), (9, "b"), (None, label)))
    assert model.nodes[0].split == Cut("x", (6.0,), "ab".index(label), saw_missing=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda chance, n: chance.normal(size=n),
        lambda chance, n: chance.lognormal(0, 9, n),
        lambda chance, n: chance.integers(0, 255, n).astype(float),
        lambda chance, n: chance.random(n) * (chance.random(n) < 0.05),
        lambda chance, n: chance.choice([-1e308, 1e308, 0, 5e-324], n),
        lambda chance, n: 1.7e9 + chance.random(n) / 1e3,
    ],
)
def test_the_quick_binning_is_a_plain_search(draw):
    numbers = draw(np.random.default_rng(0), 70_000)
    numbers[:3] = nan, inf, -inf
    bins = find_bins(numbers)
    plain = np.where(np.isnan(numbers), len(bins.edges) + 1, np.searchsorted(bins.edges, numbers))
    assert len(bins.edges) < MAX_BINS
    assert np.array_equal(encode(numbers, bins), plain)


def test_a_common_value_leaves_the_bins_to_the_others():
    assert len(find_bins(np.append(np.zeros(99_000), np.arange(1000.0))).edges) > 150


def test_a_planted_rule_comes_back_with_its_own_cuts():
    model = treegen.train(orders(200_000))
    region, amount = splits_of(model)
    assert region.groups == (("centre", "south", "west"), ("east", "north"))
    assert amount.thresholds[0] == pytest.approx(1234.56, abs=0.1)


@pytest.mark.parametrize("rows", [3_000, 60_000])
def test_rows_that_share_a_bin_are_still_told_apart(rows):
    x = np.arange(rows) + 0.5
    table = pl.DataFrame({"x": x, "y": np.isin(x, [1000.5, 1002.5, 1003.5, 1006.5])})
    assert accuracy(treegen.train(table, prune=False), table) == 1
