"""The objective and the positive class, and the figures that a run reports."""

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.samples import fitted
from treegen.errors import TreegenError


def drawn(chances, seed, yes="yes", no="no"):
    return np.where(np.random.default_rng(seed).random(len(chances)) < chances, yes, no)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"bad": 1, "good": 1}, {"bad": 90}])
def test_class_weights_change_neither_the_objective_nor_the_positive_class(class_weight):
    # A case-control study: most rows are bad, and each good one stands for twenty.
    x = np.random.default_rng(0).normal(size=3000)
    y = drawn(1 / (1 + np.exp(-0.6 - 2 * x)), 1, "bad", "good")
    rows = pl.DataFrame({"x": x, "w": np.where(y == "bad", 1, 20), "y": y})
    model = treegen.train(rows, weight="w", increasing="x", class_weight=class_weight)
    assert (model.objective, model.positive) == ("probability", "bad")
    low, high = treegen.predict_proba(model, [{"x": -2}, {"x": 2}])[:, 0]
    assert high > low + 0.2


@pytest.mark.parametrize("shift", [-0.03, 0.03])
def test_a_constraint_needs_the_positive_class_where_none_is_rare(shift):
    income = np.random.default_rng(0).integers(0, 100, 2000)
    rows = pl.DataFrame({"income": income, "y": drawn(0.2 + 0.006 * income + shift, 1)})
    with pytest.raises(TreegenError, match="name the class with positive="):
        treegen.train(rows, increasing="income")
    model = treegen.train(rows, increasing="income", positive="yes")
    assert treegen.predict(model, [{"income": 0}, {"income": 99}]) == ["no", "yes"]


@pytest.mark.parametrize("options", [{}, {"shape": "list"}, {"class_weight": {"a": 50}}], ids=str)
def test_no_pruned_model_is_certain_and_its_labels_are_the_counts(options):
    x = np.arange(600) % 30
    model = treegen.train(pl.DataFrame({"x": x, "y": np.array([*"abc"])[x // 10]}), **options)
    leaves = [node for node in model.nodes if not node.split]
    assert sorted(leaf.label for leaf in leaves) == [*"abc"]
    assert all(min(leaf.probabilities) > 0 and max(leaf.probabilities) > 0.98 for leaf in leaves)


def test_a_tree_that_is_fitted_exactly_gives_its_shares():
    model = treegen.train(pl.DataFrame({"x": [1, 2] * 50, "y": [*"ab"] * 50}), algorithm="id3")
    assert [leaf.probabilities for leaf in model.nodes[1:]] == [(1, 0), (0, 1)]


def test_a_large_tree_names_the_least_size_within_a_point(caplog):
    columns = np.random.default_rng(0).normal(size=(4, 20_000))
    rows = pl.DataFrame({**dict(zip("abcd", columns, strict=True)), "y": columns.sum(axis=0) > 0})
    fit = fitted(rows)
    smaller = min(
        size for size, score in fit.sizes.items() if score >= fit.model.held_out.accuracy - 0.01
    )
    assert smaller < fit.model.n_leaves > 100
    assert f"pass max_leaves={smaller} for a shorter one" in caplog.text


@pytest.mark.parametrize("options", [{}, {"shape": "list"}, {"increasing": "x"}], ids=str)
def test_baselines_are_of_the_held_out_rows(options):
    day = np.arange(2000)
    x = np.random.default_rng(0).random(2000)
    y = drawn(np.where(day < 1600, 0.2, 0.7) + 0.2 * x, 1)
    rows, rate = pl.DataFrame({"day": day, "x": x, "y": y}), np.mean(y[1600:] == "yes")
    options |= {"time": "day", "positive": "yes"}
    assert fitted(rows, objective="label", **options).model.held_out.baseline == pytest.approx(rate)
    entropy = -rate * np.log(rate) - (1 - rate) * np.log(1 - rate)
    held_out = fitted(rows, objective="probability", **options).model.held_out
    assert held_out.baseline == pytest.approx(entropy, rel=1e-5)


@pytest.mark.parametrize("rows", [100, 600])
def test_a_column_that_is_filled_in_after_the_outcome_is_a_leak(rows, caplog):
    returned = np.arange(rows) % 5 < 2
    desk = np.where(returned ^ (np.arange(rows) % 47 == 3), "A", "")
    treegen.train(pl.DataFrame({"age": np.arange(rows) % 61, "desk": desk, "y": returned}))
    assert "'desk' alone gives the label away" in caplog.text


def test_class_weights_keep_their_precision_beside_vast_counts():
    rows = pl.DataFrame({"c": [*"aabb"], "n": [10**12, 10, 10**12, 10**5], "y": ["no", "yes"] * 2})
    model = treegen.train(rows, count="n", class_weight="balanced", algorithm="id3")
    assert model.to_dict() == {"c": {"a": "no", "b": "yes"}}
