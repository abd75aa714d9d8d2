"""What each column is taken for, and that the interpreter reads its raw cells the same way."""

import logging
import random
from math import inf

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data.samples import (
    CLEAN,
    as_csv,
    assert_interpreter_agrees,
    contents,
    training_table,
    values,
)
from treegen.data import Reading
from treegen.errors import TreegenError
from treegen.model import Model, Node
from treegen.model.options import Options


@pytest.fixture
def read(save):
    """The table for a file whose first column, x, holds the cells."""

    def read(cells, delimiter=",", decimal=None, beside="k", like=None, **options):
        rows = [(cell, beside, "ab"[at % 2]) for at, cell in enumerate(cells)]
        path = save(as_csv([("x", "other", "y"), *rows], delimiter=delimiter))
        table = training_table(path, None, Options(**options), Reading(decimal=decimal), like=like)
        if not options.get("ignore_case"):
            assert_interpreter_agrees(table, path)
        return table

    return read


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1.5E+03", "+2", ".5", "-inf"], "number", [1500, 2, 0.5, -inf]),
        (["1", "", "NA", "?", "n/a", "null", "NaN", "2"], "number", [1, *[None] * 6, 2]),
        (["1,5", "2", "-0,25"], "number", [1.5, 2, -0.25]),
        (["1,234.5", "12,000", "7"], "number", [1234.5, 12000, 7]),
        (["1.234,5", "12.000", "7"], "number", [1234.5, 12000, 7]),
        (["1\xa0234,5", "12 000"], "number", [1234.5, 12000]),
        (["1'234.5", "12,34,567"], "number", [1234.5, 1234567]),
        (["1.234", "2.500"], "number", [1.234, 2.5]),
        (["$1,234.50", " $3", "$-2"], "number", [1234.5, 3, -2]),
        (["12 %", "7,5 %"], "number", [12, 7.5]),
        (["0.30000000000000004", "16777217"], "number", [0.30000000000000004, 16777217]),
        (["TRUE", "false", " True", "NA", "0"], "boolean", [True, False, True, None, False]),
        (["007", "12", "12"], "text", ["007", "12", "12"]),
        (["NA", ""], "text", ["NA", None]),
        (["NA", "EU", "None", ""], "text", ["NA", "EU", "None", None]),
        (["true", "maybe"], "text", ["true", "maybe"]),
        (["$", "$$", "$"], "text", ["$", "$$", "$"]),
        (["$1", "€1"], "text", ["$1", "€1"]),
        (["1,5", "1,234.5"], "text", ["1,5", "1,234.5"]),
        ([" a", "a\t", "  ", "\n"], "text", ["a", "a", None, "\n"]),
    ],
    ids=str,
)
def test_kinds(read, cells, kind, expected):
    assert contents(read(cells))[0] == ("x", kind, expected)


def test_only_the_cleaning_that_was_needed_is_recorded(read):
    assert not read(["1.5", "", "2"]).columns[0].feature.is_cleaned
    feature = read([" 1.234,5", "NA", "?"]).columns[0].feature
    recorded = feature.trim, feature.missing, feature.thousands, feature.decimal
    assert recorded == (" ", ("?", "NA"), ".", ",")


@pytest.mark.parametrize(("cell", "delimiter"), [("1,250", ","), ("1,250", ";"), ("1.250", ";")])
def test_a_doubtful_mark_is_settled_by_the_user_or_the_other_columns(read, cell, delimiter):
    with pytest.raises(TreegenError, match=f"line 3: column 'x': '{cell}' .* decimal="):
        read(["7", cell], delimiter)
    for mark in ".,":
        expected = [7, 1.25 if mark in cell else 1250]
        assert values(read(["7", cell], delimiter, decimal=mark).columns[0]) == expected
        assert values(read(["7", cell], delimiter, beside=f"0{mark}5").columns[0]) == expected


def test_a_stray_word_among_many_numbers_is_an_error(read, tiny_chunks):
    cells = [f"{n}.5" for n in range(40)] * 2 + ["12 kg"]
    with pytest.raises(TreegenError, match="line 82: column 'x': '12 kg' is not a number"):
        read(cells)
    assert values(read(cells, missing=("12 kg",)).columns[0])[-2:] == [39.5, None]
    assert read(cells, categorical=("x",)).columns[0].feature.kind == "text"


def test_numbers_with_a_unit_are_an_error(read):
    with pytest.raises(TreegenError, match="line 2: column 'x': '0 kg' is not a number"):
        read([f"{n} kg" for n in range(40)])


def test_codes_with_hidden_digits_are_text(read):
    assert read([f"{100 + n}xx" for n in range(40)] * 2).columns[0].feature.kind == "text"


def test_a_stray_word_among_few_numbers_is_reported(read, caplog):
    read(["2", "3", "4", "5more"] * 3)
    assert not caplog.text
    assert read(["1.5", "2.5", "3.5", "about 4"] * 3).columns[0].feature.kind == "text"
    assert "read as text, because 'about 4' is not a number" in caplog.text


def test_the_last_cell_can_change_the_type(read, tiny_chunks):
    cells = ["1.50", "2"] * 20 + ["007"]
    assert values(read(cells).columns[0]) == cells


def test_long_columns(read):
    numbers = np.random.default_rng(0).normal(size=21_000).tolist()
    table = read([*numbers, "NA", ""], beside=" k")
    assert values(table.columns[0]) == [*numbers, None, None]


@pytest.mark.parametrize(
    ("cells", "options", "by_value"),
    [
        ("0110", {}, True),
        ("0120", {}, False),
        ("0120", {"algorithm": "id3"}, True),
        (list(range(2, 14)), {"algorithm": "id3"}, True),
        (list(range(2, 15)), {"algorithm": "id3"}, False),
        (["1", "1.5"], {"algorithm": "id3"}, False),
        ([0, 1] * 200 + [2], {}, False),
        ("0110", {"numeric": ("x",)}, False),
        (["1", "1.5", "3"], {"categorical": ("x",)}, True),
    ],
)
def test_numbers_split_by_value(read, cells, options, by_value):
    feature = read(cells, **options).columns[0].feature
    assert (feature.kind, feature.categorical) == ("number", by_value)


def test_overrides(read):
    assert values(read(["007", "12"], numeric=("x",)).columns[0]) == [7, 12]
    long = ["12345678901234567890", "12345678901234567891"]
    assert values(read(long, categorical=("x",)).columns[0]) == long
    with pytest.raises(TreegenError, match="line 3: column 'x': 'many' is not a number"):
        read(["1", "many"], numeric=("x",))
    with pytest.raises(TreegenError, match="no column 'othr'; did you mean 'other'"):
        read("12", ignore=("othr",))


def test_a_number_can_stand_for_missing(read):
    assert values(read(["5", "inf"], missing=("inf",)).columns[0]) == [5, None]
    assert values(read(["5", "-999", "-999.0"], missing=("-999",)).columns[0]) == [5, None, None]
    frame = pd.DataFrame({"x": [5, -999], "y": ["a", "b"]})
    assert values(training_table(frame, options=Options(missing=("-999",))).columns[0]) == [5, None]


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        ([f"D{n}" for n in range(14)], "an identifier"),
        ([3, 1, 2, *range(4, 11)], "row numbers"),
        (["2024-01-02", "2024-01-02T10:00:00Z"], "dates"),
        (["31/01/2024", "1/31/24", "31.01.2024", "2 Jan 2024", "Jan 2, 2024"] * 2, "dates"),
        (["", ""], "empty"),
    ],
)
def test_misleading_columns_are_left_out_unless_named(read, caplog, cells, why):
    assert [column.feature.name for column in read(cells).columns] == ["other"]
    assert f"left out 'x' ({why})" in caplog.text
    assert len(read(cells, categorical=("x",)).columns) == 2
    assert read(cells, ignore=("other",)).columns[0].feature.name == "x"


@pytest.mark.parametrize(
    ("name", "cells", "kept"),
    [
        ("hours", range(1, 9), True),
        ("row_no", range(1, 9), False),
        ("start_date", [45000, 45100], False),
        ("paid_to_date", [45000, 45100], True),
        ("pay_when_hired", [45000, 45100], True),
    ],
)
def test_a_name_tells_counts_and_dates_from_measurements(name, cells, kept):
    table = training_table([{name: cell, "other": "p", "y": "a"} for cell in cells])
    assert (table.columns[0].feature.name == name) is kept


def test_a_target_may_be_named_by_a_number():
    assert training_table(pd.DataFrame([["a", 1], ["b", 2]]), target=0).classes == ("a", "b")


@pytest.mark.parametrize("cells", [["10-14", "0-4"] * 3, [1, 2, 3, 4, 6], list("abc")], ids=str)
def test_other_columns_are_kept(read, cells):
    assert len(read(cells).columns) == 2


def test_row_numbers_in_other_places():
    def kept(name, cells):
        frame = pl.DataFrame({"k": "k", name: cells, "y": "a"})
        return len(training_table(frame).columns) == 2

    assert kept("x", range(6)) and kept("x", range(1000, 1030))
    assert not kept("x", range(30)) and not kept("customer_id", range(1000, 1060, 2))


def test_letter_case(read, caplog):
    cells = ["Yes", "yes", "yes", "no"]
    assert read(cells).columns[0].feature.categories == ("Yes", "no", "yes")
    assert "'Yes' (1 row) and 'yes' (2 rows); ignore_case=True" in caplog.text
    merged = read(cells, ignore_case=True).columns[0]
    assert values(merged) == ["yes", "yes", "yes", "no"]
    assert merged.feature.spellings == (("Yes", "yes"),)


@pytest.mark.parametrize("cells", [[">50K", ">50K."], ["a b", "a\xa0b"]])
def test_other_near_duplicates_are_pointed_out(read, caplog, cells):
    assert values(read(cells).columns[0]) == cells
    assert "spellings that look alike" in caplog.text


def test_an_accent_is_the_same_however_it_is_stored():
    table = training_table([{"x": cell, "y": "a"} for cell in ("é", "é", "e\u0301")])
    assert values(table.columns[0]) == ["é"] * 3
    assert table.columns[0].feature.spellings == (("e\u0301", "é"),)


def test_numbers_are_dates_only_if_the_name_says_so():
    frame = pl.DataFrame({"price": [45293, 45325], "start_date": [45293, 45325], "y": ["a", "b"]})
    assert [column.feature.name for column in training_table(frame).columns] == ["price"]


def test_retraining_keeps_the_old_types(read):
    def model(cells):
        features = tuple(column.feature for column in read(cells).columns)
        return Model("y", ("a", "b"), features, (Node("a"),))

    assert values(read("12345", like=model(["1", "x"])).columns[0]) == list("12345")
    assert not read("01", like=model("27")).columns[0].feature.categorical
    with pytest.raises(TreegenError, match="'x' is not a number"):
        read("1x", like=model("27"))
    frame = pd.DataFrame({"x": [7, 12], "y": ["a", "b"]})
    assert values(training_table(frame, like=model(["007", "12"])).columns[0]) == ["007", "12"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["0", "1", "1.0"], (0, 1)),
        (["1.5", "2"], (1.5, 2)),
        (["TRUE", "false"], (False, True)),
        (["+", "-"], ("+", "-")),
        (["01", "1"], ("01", "1")),
        (["1.1", "1.10"], ("1.1", "1.10")),
        (["5%", "10%"], ("10%", "5%")),
        (["NA", "EU", "nan"], ("EU", "NA")),
        (["YES", "NO", "NA", "?"], ("NO", "YES")),
        (["None", "mild", " NULL", "#N/A"], ("None", "mild")),
        ([str(n) for n in range(100)] * 5, tuple(range(100))),
    ],
    ids=range(11),
)
def test_labels_of_a_file(save, labels, classes):
    table = training_table(save(as_csv(["xy", *(("k", label) for label in labels)])), "y")
    assert repr(table.classes) == repr(classes)


def test_labels_in_memory_keep_their_type():
    assert training_table([{"x": 1, "y": "0"}, {"x": 2, "y": "1"}]).classes == ("0", "1")
    assert repr(training_table([{"x": 1, "y": np.int8(3)}]).classes) == "(3,)"
    long = (10**18, 10**18 + 1)
    assert training_table([{"x": 1, "y": label} for label in long]).classes == long


def test_rows_with_no_label_are_skipped_and_counted(save, caplog):
    table = training_table(save("x,y\np,1\nq,\nr,NA\ns,2\n"))
    assert contents(table) == [("x", "text", ["p", "s"]), ("y", "label", [1, 2])]
    assert table.columns[0].feature.categories == ("p", "s")
    assert "skipped 2 rows with no label in 'y'; the first is" in caplog.text
    assert "line 3" in caplog.text


@pytest.mark.parametrize("step", [0.37, 1037])
def test_a_continuous_label_is_refused_as_classes(step):
    frame = pl.DataFrame({"x": ["k"] * 30, "y": np.arange(30) * step})
    with pytest.raises(TreegenError, match=r"'y', from 0 to .* looks continuous.*objective='mean'"):
        training_table(frame, options=Options(objective="label"))
    assert len(training_table(frame, options=Options(categorical=("y",))).classes) == 30


def test_weights(save):
    options = Options(weight="w")
    table = training_table(save("x,y,w\n1,a,2\n2,,\n3,b,0.5\n"), options=options)
    assert (table.target, table.weights.tolist(), len(table.columns)) == ("y", [2, 0.5], 1)
    for cell in ("-1", "", "inf", "heavy"):
        with pytest.raises(TreegenError, match=r"line 3: .*'w'"):
            training_table(save(f"x,y,w\n1,a,2\n3,b,{cell}\n"), options=options)


def test_summary(save, caplog):
    caplog.set_level(logging.INFO)
    path = save(CLEAN.replace("Paris,,", "Paris,NA,"))
    training_table(path, options=Options(ignore=("visits",)))
    assert caplog.messages == [
        (
            f"Read 6 rows from {path}. Target: buys (the last column, 2 classes).\n"
            "  text: city\n"
            "  number: amount\n"
            "  boolean: member\n"
            "  NA read as missing: amount\n"
            "  left out: visits (ignored)"
        )
    ]


words = st.sampled_from(["NA", "?", "nan", "true", "FALSE", "inf", "-999", "1.234", "1,234"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(words | st.text("0012.,-e $\xa0", max_size=5), min_size=1, max_size=5))
def test_any_cells_are_read_as_the_interpreter_reads_them_in_any_order(cells):
    rows = [{"x": cell, "y": "a"} for cell in cells]
    options, reading = Options(missing=("-999",)), Reading(decimal=",")
    table = training_table(rows, None, options, reading)
    assert_interpreter_agrees(table, rows)
    random.Random(0).shuffle(rows)
    assert (
        training_table(rows, None, options, reading).columns[0].feature == table.columns[0].feature
    )


def test_percentages_beside_fractions_are_ambiguous(save):
    path = save("rate,y\n5%,low\n0.06,low\n60%,high\n0.7,high\n")
    with pytest.raises(TreegenError, match=r"line 3: .*'0.06' has no % sign and '5%' has"):
        training_table(path)
    table = training_table(save("rate,y\n5%,low\n0,low\n60%,high\n"))
    assert values(table.columns[0]) == [5, 0, 60]


@pytest.mark.parametrize(
    ("last", "thousands"), [("7", ""), ("1,234", ""), ("NA", ""), ("1.234,5", ".")]
)
def test_decimal_commas_read_alike_whether_parsed_early_or_late(tmp_path, last, thousands):
    cells = [f"{row},25" for row in range(150_000)] + [last]
    path = tmp_path / "rows.csv"
    path.write_text("x;y\n" + "".join(f"{cell};{len(cell) % 2}\n" for cell in cells))
    [early] = training_table(path).columns
    [late] = training_table(pl.DataFrame({"x": cells, "y": 0})).columns
    assert early.feature == late.feature
    assert (early.feature.decimal, early.feature.thousands) == (",", thousands)
    assert np.array_equal(early.values, late.values, equal_nan=True)
