"""A target that is only guessed must be a plausible label."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.conftest import duckdb_store  # noqa: F401
from tests.data.test_formats import workbook
from treegen import TreegenError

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
