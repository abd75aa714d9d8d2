"""An engine evaluates a model of the mean as the same rows do in memory."""

import polars as pl
import pytest

import treegen
from tests.scoring.samples import EXTREMES, houses, pricer, two_leaves
from treegen.errors import TreegenError


def figures(result):
    by_rule = [(rule.rows, rule.actual, rule.rmse, rule.mae) for rule in result.rules]
    overall = (result.rows, result.skipped_rows, result.r2, result.rmse, result.mae)
    return [figure for part in (overall, *result.deciles, *by_rule) for figure in part]


def test_counts_weights_and_text(store):
    model = pricer("n", "w")
    rows = houses(300, 1).with_columns(
        price=pl.format("${}", pl.col("price").round(2)).fill_null("NA"),
        w=pl.when(pl.col("price").is_not_null()).then("w"),
    )
    held = store.put(rows)
    expected = figures(treegen.evaluate(model, rows))
    assert figures(treegen.evaluate(model, **held)) == pytest.approx(expected, rel=1e-12)


def test_drift(quick_store):
    model, rows = pricer("n", "w"), houses(300, 1)
    assert treegen.drift(model, **quick_store.put(rows)) == treegen.drift(model, rows)


@pytest.mark.parametrize(("model", "rows", "expected"), EXTREMES)
def test_extreme_targets(quick_store, model, rows, expected):
    result = treegen.evaluate(model, **quick_store.put(rows))
    assert (result.r2, result.rmse, result.mae) == pytest.approx(expected, rel=1e-12, abs=0)


def test_cells_past_the_first_rows_are_cleaned(quick_store):
    rows = pl.DataFrame({"x": 0.0, "y": [None] * 5000 + ["1.200,5", "n/a", "1,500"]})
    result = treegen.evaluate(two_leaves(1.0, 2.0), **quick_store.put(rows))
    assert (result.actual, result.skipped_rows) == (601, 5001)


@pytest.mark.parametrize(
    ("cells", "error"),
    [
        ([1.0, float("-inf")], "the target 'y' is -inf"),
        (["1", "inf"], "the target 'y' is inf"),
        (["1", "soon"], "'soon' is not a number"),
        ([float("nan"), None], "no row has a number in 'y'"),
    ],
)
def test_a_bad_target(quick_store, cells, error):
    held = quick_store.put(pl.DataFrame({"x": 0.0, "y": cells}))
    with pytest.raises(TreegenError, match=error):
        treegen.evaluate(two_leaves(1.0, 2.0), **held)
