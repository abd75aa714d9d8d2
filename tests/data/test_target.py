"""A target holds classes or a number, and one that is only guessed must be plausible."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.samples import as_csv, training_table
from tests.data.sql.conftest import duckdb_store  # noqa: F401
from tests.data.test_formats import workbook
from treegen import TreegenError
from treegen.model.options import Options

DAYS = [date(2021, 1, 20) + timedelta(at % 6) for at in range(40)]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (DAYS, "holds dates"),
        ([day.strftime("%m-%d-%y") for day in DAYS], "holds dates"),
        ([f"the parcel came {at} days late" for at in range(40)], "holds free text"),
        ([f"u{at % 38}" for at in range(40)], "has 38 different values in 40 rows"),
        (range(40), "holds row numbers"),
        (["price", "moved", None, None, None] * 8, "is empty in 24 of 40 rows"),
    ],
)
def test_an_implausible_last_column_stops_the_run(duckdb_store, cells, reason):  # noqa: F811
    frame = pl.DataFrame({"churned": ["yes", "no"] * 20, "x": np.arange(40) / 3, "last": cells})
    for arguments in ({"data": frame}, duckdb_store.put(frame)):
        with pytest.raises(TreegenError, match=rf"'last', {reason}.*target= \(likely: 'churned'\)"):
            treegen.train(**arguments)
    assert treegen.train(frame, "last", objective="label").target == "last"


def test_a_column_named_as_a_label_is_pointed_out(caplog):
    frame = pl.DataFrame({"class": list("abab"), "wind": list("ccdd"), "sky": list("efef")})
    assert treegen.train(frame).target == "sky"
    assert "target='class'" in caplog.text


def test_round_amounts_are_continuous():
    amounts = 1000 + 50 * np.random.default_rng(0).integers(612, size=10_000)
    frame = pl.DataFrame({"amount": amounts, "x": amounts % 7})
    assert treegen.train(frame, "amount").predicts_mean


PRICES = [str(100 + 7.25 * at) for at in range(40)]
COUNTS = [*range(15)] * 5 + [*range(15, 21)]
MEAN = Options(objective="mean")


def target_of(save, cells, options=None, like=None):
    path = save(as_csv(["xy", *(("ab"[at % 2], cell) for at, cell in enumerate(cells))]))
    return training_table(path, "y", options, like=like)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200.50", "NA", "$3", ""], [1200.5, 3]),
        (["1,5", "2"], [1.5, 2]),
        (["5%", "12.5%"], [5, 12.5]),
        (["TRUE", "false", "?"], [1, 0]),
        (["007", "1e300"], [7, 1e300]),
    ],
)
def test_a_mean_is_cleaned_as_a_feature_is(save, cells, numbers):
    table = target_of(save, cells, MEAN)
    assert (table.labels.tolist(), table.classes) == (numbers, ())
    assert (table.span.low, table.span.high) == (min(numbers), max(numbers))


@pytest.mark.parametrize(
    ("cells", "options", "is_mean"),
    [
        (PRICES, {}, True),
        ([f"${price}" for price in PRICES], {}, True),
        ([f"{price}e300" for price in PRICES], {}, True),
        (range(1001), {}, True),
        (PRICES, {"categorical": ("y",)}, False),
        (COUNTS[:-1], {}, False),
        ([*COUNTS, *[15] * 4], {}, False),
        (COUNTS, {"objective": "probability"}, False),
        (COUNTS, {"objective": "mean"}, True),
        ([f"0{at}" for at in range(0, 400, 7)], {}, False),
    ],
)
def test_classes_or_a_mean(save, cells, options, is_mean):
    assert bool(target_of(save, cells, Options(**options)).span) == is_mean


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (COUNTS, {}, "from 0 to 20, could be classes or .*objective='mean'.*objective='label'"),
        ([*PRICES, "ask"], {}, "line 42: column 'y': 'ask' is not a number.*missing="),
        ([*PRICES, *["ask"] * 30], {}, "line 42: column 'y': 'ask' is not a number"),
        (["1", "ask"], {"objective": "mean"}, "line 3: column 'y': 'ask' is not a number"),
        ([*PRICES, "-inf"], {}, "line 42: the target 'y' is -inf"),
        (["1", "1e999"], {"categorical": ("y",), "objective": "mean"}, "drop it from categorical"),
        (["NA", ""], {"objective": "mean"}, "holds no labels"),
    ],
)
def test_a_target_in_doubt_stops_the_run(save, cells, options, message):
    with pytest.raises(TreegenError, match=message):
        target_of(save, cells, Options(**options))


def test_numbers_that_a_frame_holds_as_text_are_not_averaged_unasked():
    frame = pl.DataFrame({"x": ["a", "b"] * 20, "y": PRICES})
    with pytest.raises(TreegenError, match="text that holds numbers; pass objective='mean'"):
        training_table(frame, "y")
    assert training_table(frame, "y", MEAN).span.low == 100
    assert len(training_table(frame, "y", Options(objective="label")).classes) == 40


def test_an_old_model_keeps_what_it_predicts(save):
    frame = pl.DataFrame({"x": ["a", "b"], "y": [1, 2]})
    classes, mean = treegen.train(frame), treegen.train(frame, objective="mean")
    assert target_of(save, [1, 2], like=mean).span
    assert len(target_of(save, COUNTS, like=classes).classes) == 21
    with pytest.raises(TreegenError, match="old model predicts classes; leave out objective"):
        target_of(save, [1, 2], MEAN, like=classes)


@pytest.mark.parametrize(
    ("name", "step", "reason"), [("end_date", 1, "dates"), ("customer_id", 97, "identifiers")]
)
def test_a_guessed_number_must_be_an_amount(name, step, reason):
    frame = pl.DataFrame({"x": ["a", "b"] * 40, name: 45_000 + step * (np.arange(80) // 2)})
    with pytest.raises(TreegenError, match=f"the last column, '{name}', holds {reason}"):
        training_table(frame, options=MEAN)


def test_rows_without_a_number_or_a_weight(save, caplog):
    caplog.set_level("INFO", "treegen")
    path = save("x,w,y\na,1,2\na,0,900\nb,1,\nb,2,5\n")
    table = training_table(path, options=Options(objective="mean", weight="w"))
    assert (table.span.high, table.counts) == (5, None)
    assert "skipped 1 row with no label in 'y'; the first is" in caplog.text
    assert "Target: y (the last column, a number)." in caplog.text


def test_a_glossary_is_not_the_table(tmp_path):
    notes = [("column", "type"), ("age", "number"), ("plan", "text"), ("y", "text")]
    rows = [("age", "plan", "y"), (30, "a", "yes"), (40, "b", "no")]
    (path := tmp_path / "book.xlsx").write_bytes(workbook(Notes=notes, Rows=rows))
    with pytest.raises(TreegenError, match=r"'Notes' describes the columns.*sheet='Rows'"):
        treegen.train(path)
    assert treegen.train(path, sheet="Rows").target == "y"


def test_free_text_with_no_header(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("parcel came early,good\nbox was torn,bad\nnice driver,good\nnever came,bad\n")
    with pytest.raises(TreegenError, match=r"looks like data.*columns="):
        treegen.train(path)


def test_columns_lined_up_with_spaces(tmp_path):
    path = tmp_path / "cells.data"
    path.write_text(' "a  b"   0.49  cp \n c \t 12.5  im\r\n\n"a  b" 0.5   cp')
    rows = [["a  b", 0.49, "cp"], ["c", 12.5, "im"], ["a  b", 0.5, "cp"]]
    expected = treegen.train(rows, columns=["name", "size"])
    assert treegen.train(path, columns=["name", "size", "label"], delimiter="space") == expected


@pytest.mark.parametrize(
    ("cells", "is_offered"),
    [(DAYS, True), (list(map(str, DAYS)), True), (["01/02/2024", "03/02/2024"] * 20, False)],
)
def test_the_notice_for_dates_gives_only_advice_that_works(caplog, cells, is_offered):
    frame = pl.DataFrame({"day": cells, "x": np.arange(40) / 3, "y": ["yes", "no"] * 20})
    treegen.train(frame)
    assert "numeric=" not in caplog.text
    assert ("time='day'" in caplog.text) == is_offered
    if is_offered:
        assert [feature.name for feature in treegen.train(frame, time="day").features] == ["x"]
