"""Retraining from an old model."""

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
from treegen.errors import TreegenError


@pytest.fixture(scope="module")
def old():
    return treegen.train(orders(4000))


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
    assert splits_of(model)[0].groups == (("blue",), ("RED", "red"))


def test_a_tested_column_must_be_there(old):
    with pytest.raises(TreegenError, match="'amount'"):
        treegen.train(orders(100).drop("amount"), old=old)


def test_a_full_budget_does_not_unsettle_the_tree():
    old = treegen.train(drifted(), max_leaves=3)
    assert fitted(drifted(), old=old, max_leaves=3).regrown == ()
