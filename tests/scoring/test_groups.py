"""`evaluate --by`: each group's figures are those of its rows alone."""

import json
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import treegen
from tests.scoring.samples import houses, loans, pricer, weighted_loans, with_columns_named

WEIGHTINGS = [(None, None), ("n", None), (None, "w"), ("n", "w")]


def with_column(rows, name, cells):
    return rows.with_columns(pl.Series(name, [cells[at % len(cells)] for at in range(len(rows))]))


def sizes(result):
    return {value: group.rows for value, group in result.groups.items()}


@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=str)
@pytest.mark.parametrize("by", ["sex", "plan", "outcome"])
def test_groups_of_classes(lender, weighting, by):
    model = with_columns_named(lender, *weighting)
    rows = with_column(weighted_loans(), "sex", ["f", "m", None]).drop_nulls("outcome")
    result = treegen.evaluate(model, rows, by=by)
    assert set(result.groups) == set(rows[by])
    assert result.auc == treegen.evaluate(model, rows).auc
    for value, group in result.groups.items():
        part = rows.filter(pl.col(by).eq_missing(value))
        assert group == treegen.evaluate(model, part)
        weights = np.prod([np.ones(len(part)), *(part[name] for name in weighting if name)], axis=0)
        columns = (
            part["outcome"] == "default",
            treegen.predict_proba(model, part)[:, 0],
            np.array(treegen.predict(model, part)) == "default",
        )
        assert [group.observed, group.expected, group.flagged] == pytest.approx(
            [np.average(column, weights=weights) for column in columns]
        )


@pytest.mark.parametrize("weighting", WEIGHTINGS, ids=str)
def test_groups_of_a_mean(weighting):
    model, rows = pricer(*weighting), houses(300, 0)
    result = treegen.evaluate(model, rows, by="zone")
    assert list(result.groups) == ["centre", "coast", "suburb"]
    for value, group in result.groups.items():
        alone = treegen.evaluate(model, rows.filter(zone=value))
        for figure in ("rows", "r2", "rmse", "mae", "expected", "actual"):
            assert getattr(group, figure) == pytest.approx(getattr(alone, figure))
    assert "Mean of price by zone" in str(result)


@pytest.mark.parametrize(
    "cells",
    [
        [date(2024, 2, 29), date(2023, 12, 1), date(2024, 2, 1), None],
        [datetime(2024, 2, 29, 23, 59), datetime(2023, 12, 1), datetime(2024, 2, 1, 8), None],
        ["2024-02-29", " 2023-12-01", "2024-02-01T08:00:00Z", "N/A"],
        ["29/02/2024", "01/12/2023", "01/02/2024", ""],
        ["2/29/2024 11:59 PM", "12/1/2023 1:00 AM", "2/1/2024 8:00 AM", ""],
    ],
    ids=["dates", "times", "iso", "day first", "month first"],
)
def test_a_date_is_grouped_by_month(lender, cells):
    result = treegen.evaluate(lender, with_column(loans(400, 1), "on", cells), by="on")
    assert list(sizes(result).items()) == [("2023-12", 100), ("2024-02", 200), (None, 100)]
    assert "by month of on" in str(result)


def test_dates_that_could_be_read_either_way_are_refused(lender):
    rows = with_column(loans(40, 1), "on", ["01/02/2024", "03/04/2024"])
    with pytest.raises(treegen.TreegenError, match="'on'"):
        treegen.evaluate(lender, rows, by="on")


def test_cells_are_cleaned_and_numbers_are_in_order(lender, tmp_path):
    rows = with_column(loans(400, 1), "band", ["10", " 9", "9.0", "NA"])
    with_column(rows, "sex", ["f", "f ", "m", ""]).write_csv(tmp_path / "rows.csv")
    by_band, by_sex = (
        treegen.evaluate(lender, tmp_path / "rows.csv", by=name) for name in ("band", "sex")
    )
    assert list(sizes(by_band).items()) == [(9, 200), (10, 100), (None, 100)]
    assert sizes(by_sex) == {"f": 200, "m": 100, None: 100}


@pytest.mark.parametrize(("n_values", "last"), [(50, "v49"), (51, "(2 others)")])
def test_past_50_groups_the_smallest_are_pooled(lender, n_values, last):
    cells = [f"v{at:02}" for at in range(n_values) for _ in range(n_values - at)]
    rows = with_column(loans(len(cells), 1), "shop", cells)
    result = treegen.evaluate(lender, rows, by="shop")
    assert list(result.groups) == [*(f"v{at:02}" for at in range(49)), last]
    assert sum(sizes(result).values()) == result.rows


def test_a_group_needs_rows_and_events_to_be_judged(lender):
    outcomes = {"few": (10, 19), "safe": (9, 500), "enough": (10, 20)}
    cells = [
        (name, label)
        for name, counts in outcomes.items()
        for label, count in zip(("default", "repaid"), counts, strict=True)
        for _ in range(count)
    ]
    rows = pl.DataFrame(cells, ["shop", "outcome"], orient="row")
    result = treegen.evaluate(lender, rows.hstack(loans(len(rows), 1).drop("outcome")), by="shop")
    assert [value for value, group in result.groups.items() if group.too_small] == ["few", "safe"]
    assert str(result).count("  too small\n") == 2


def test_too_many_values_are_refused(lender):
    rows = loans(100_001, 1).with_row_index("n")
    with pytest.raises(treegen.TreegenError, match="over 100,000 values"):
        treegen.evaluate(lender, rows, by="n")


def test_every_format_has_the_groups(cli, tmp_path, lender):
    treegen.save(lender, tmp_path / "m.json")
    with_column(loans(900, 1), "sex", ["f", "m", None]).write_csv(tmp_path / "new.csv")
    result = treegen.evaluate(lender, tmp_path / "new.csv", by="sex")
    command = "evaluate", "m.json", "new.csv", "--by"
    groups = json.loads(cli(*command, "sex", "--format", "json").stdout)["groups"]
    assert [(group["value"], group["auc"]) for group in groups] == [
        (value, group.auc) for value, group in result.groups.items()
    ]
    for form in ("text", "html"):
        report = cli(*command, "sex", "--format", form).stdout
        assert "by sex" in report and "(missing)" in report
        assert all(f"{group.auc:.3f}" in report for group in result.groups.values())
    assert "'sex'" in cli(*command, "sexe", code=2).stderr
