"""An engine gives the figures that the same rows give in memory."""

from dataclasses import replace
from datetime import datetime

import polars as pl
import pytest

import treegen
from tests.scoring.samples import houses, loans, pricer, weighted_loans, with_columns_named
from tests.scoring.test_ordered import POLICY, people
from tests.trees import from_sql
from treegen.model.assembling.overrides import with_overrides


def test_evaluation_and_drift(store):
    model = treegen.train(loans(4000, 0), objective="label")
    debt, plan = model.features
    model = replace(model, features=(debt, replace(plan, spellings=(("PLUS", "plus"),))))
    rows = loans(600, 1).with_columns(
        debt=pl.when(pl.col("debt") % 7 > 0).then("debt"),
        plan=pl.Series([None, "", " pro", "PLUS", "gold", "basic"] * 100),
    )
    held = store.put(rows)
    assert treegen.evaluate(model, **held) == treegen.evaluate(model, rows)
    result = treegen.drift(model, **held)
    assert result == treegen.drift(model, rows)
    assert [rate.now for rate in result.columns if rate.column == "plan"] == [2 / 6, 1 / 6]


@pytest.mark.parametrize("column", ["debt", "plan"])
def test_a_column_of_nulls_drifts(quick_store, column):
    model = treegen.train(loans(4000, 0), objective="label")
    rows = loans(300, 1).with_columns(pl.lit(None, pl.Int64).alias(column))
    assert column in treegen.drift(model, **quick_store.put(rows)).moved


def test_categories_that_are_numbers_or_booleans(quick_store):
    rows = pl.DataFrame({"treegen_0": [1, 2, 3, 1] * 20, "b": [True, True, False, False] * 20})
    rows = rows.with_columns(y=(pl.col("treegen_0") == 1) & pl.col("b"))
    model = treegen.train(rows, algorithm="id3", categorical=["treegen_0"])
    new = pl.DataFrame({"treegen_0": [1, 9, None, 2], "b": [None, True, False, True]})
    result = treegen.drift(model, **quick_store.put(new))
    assert result == treegen.drift(model, new)
    assert [rate.now for rate in result.columns] == [0.25, 0.25, 0.25]


def test_a_tree_of_one_leaf(quick_store):
    rows = pl.DataFrame({"x": ["a", "a", "a"], "z": [1, 2, 3], "y": ["p", "p", "q"]})
    result = treegen.drift(treegen.train(rows, max_leaves=1), **quick_store.put(rows))
    assert (result.rows, result.drifted) == (3, False)


def test_a_type_that_the_generated_query_refuses_is_read_as_its_text(postgresql_store):
    rows = pl.DataFrame({"x": ["[1,5)", "[5,9)"] * 20, "y": ["p", "q"] * 20})
    model, held = treegen.train(rows), postgresql_store.put(rows, {"x": "int4range"})
    assert treegen.evaluate(model, **held).accuracy == 1
    assert not treegen.drift(model, **held).drifted


def test_ordered_rules(quick_store):
    model = with_overrides(treegen.train(people(0)), from_sql(POLICY))
    rows = people(1).head(300).with_columns(region=pl.Series(["EU", "XX", None] * 100))
    held = quick_store.put(rows)
    assert treegen.evaluate(model, **held) == treegen.evaluate(model, rows)
    assert treegen.drift(model, **held) == treegen.drift(model, rows)
    case = from_sql(POLICY)
    assert treegen.evaluate(case, target="ok", **held) == treegen.evaluate(case, rows, "ok")


def test_counts_and_weights(store):
    model = with_columns_named(treegen.train(loans(4000, 0), objective="label"), "n", "w")
    rows = weighted_loans()
    held = store.put(rows)
    assert treegen.evaluate(model, **held) == treegen.evaluate(model, rows)
    assert treegen.drift(model, **held) == treegen.drift(model, rows)


@pytest.mark.parametrize(
    ("column", "cell", "error"),
    [
        ("n", 2.5, "the count in 'n' is 2.5"),
        ("n", None, "the count in 'n' is missing"),
        ("w", -1.0, "the weight in 'w' is -1"),
        ("w", float("inf"), "the weight in 'w' is inf"),
        ("w", float("nan"), "the weight in 'w' is missing"),
    ],
)
def test_a_bad_count_or_weight_matters_to_evaluate_only_beside_a_label(
    quick_store, column, cell, error
):
    model = with_columns_named(treegen.train(loans(500, 0), objective="label"), "n", "w")
    unlabelled = pl.col("outcome").is_null()
    rows = weighted_loans().with_columns(
        pl.when(unlabelled).then(cell).otherwise(column).alias(column)
    )
    held = quick_store.put(rows)
    assert treegen.evaluate(model, **held) == treegen.evaluate(model, rows)
    with pytest.raises(treegen.TreegenError, match=error):
        treegen.drift(model, **held)
    with pytest.raises(treegen.TreegenError, match=error):
        treegen.evaluate(model, **quick_store.put(rows.fill_null("repaid")))


def test_groups(store):
    model = with_columns_named(treegen.train(loans(4000, 0), objective="label"), "n", "w")
    days = [datetime(2024, 1 + at % 3, 1 + at % 28, at % 24) for at in range(299)]
    rows = weighted_loans().with_columns(
        pl.Series("seen", [*days, None]),
        day=pl.Series([*days, None]).dt.date(),
        band=pl.col("debt") // 2000 / 2,
        late=pl.col("debt") > 5000,
    )
    held = store.put(rows, {"seen": "timestamp"})
    for by in ("plan", "seen", "day", "band", "late", "outcome")[
        : 2 if store.name == "spark" else 6
    ]:
        result = treegen.evaluate(model, by=by, **held)
        assert result == treegen.evaluate(model, rows, by=by)
        assert len(result.groups) > 1


def test_groups_of_a_mean(store):
    model, rows = pricer("n", "w"), houses(300, 0)
    results = (
        treegen.evaluate(model, by="zone", **store.put(rows)),
        treegen.evaluate(model, rows, by="zone"),
    )
    assert str(results[0]) == str(results[1])


def test_too_many_groups(quick_store):
    rows = loans(100_001, 1).with_columns(n=pl.int_range(pl.len()))
    with pytest.raises(treegen.TreegenError, match="over 100,000 values"):
        treegen.evaluate(treegen.train(loans(500, 0)), by="n", **quick_store.put(rows))
