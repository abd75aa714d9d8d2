"""Every format and every kind of frame gives the table that the clean CSV file gives."""

import copy
import csv
import datetime
import gzip
import io
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import treegen
from tests.data.samples import (
    CLEAN,
    EXPECTED,
    NAMES,
    RECORDS,
    ROWS,
    all_rows,
    assert_interpreter_agrees,
    contents,
    training_table,
)
from treegen import from_dict
from treegen.data import Reading, open_table
from treegen.data.cells import spell
from treegen.errors import TreegenError
from treegen.verification import checked_rows

JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return buffer.getvalue()


FILES = {
    "csv": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "json": json.dumps(RECORDS, indent=2),
    "json with a byte-order mark": "\ufeff" + json.dumps(RECORDS),
    "json lines": JSON_LINES,
    "json lines, CR": JSON_LINES.replace("\n", "\r"),
    "json lines, gzip": gzip.compress(JSON_LINES.encode()),
    "json lines with NaN": JSON_LINES.replace('"amount": null', '"amount": NaN'),
    "json lines with NA": JSON_LINES.replace('"amount": null', '"amount": "NA"'),
    "json lines without nulls": JSON_LINES.replace('"amount": null, ', ""),
    "xlsx": workbook(data=[NAMES, *ROWS]),
    "xlsx with a title": workbook(data=[["Sales"], [], *([None, *r] for r in [NAMES, *ROWS])]),
}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_files(save, name, chunked, request):
    if chunked:
        request.getfixturevalue("tiny_chunks")
    path = save(FILES[name])
    table = training_table(path)
    assert contents(table) == EXPECTED
    assert_interpreter_agrees(table, path)


IN_MEMORY = {
    "pandas": pd.DataFrame(RECORDS),
    "pandas objects": pd.DataFrame(RECORDS, dtype=object),
    "pandas nullable": pd.DataFrame(RECORDS).convert_dtypes(),
    "pandas on Arrow": pd.DataFrame(RECORDS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas categories": pd.DataFrame(RECORDS).astype("category"),
    "pandas unused category": pd.DataFrame(RECORDS).astype(
        {"city": pd.CategoricalDtype(["Paris", "Oslo", "Lyon, Est", "Köln"])}
    ),
    "pandas with an index": pd.DataFrame(RECORDS, index=[5, 5, 3, 2, 1, 0]),
    "polars": pl.DataFrame(RECORDS),
    "polars lazy": pl.LazyFrame(RECORDS),
    "polars categories": pl.DataFrame(RECORDS).cast({pl.String: pl.Categorical}),
    "polars decimals": pl.DataFrame(RECORDS).cast({"amount": pl.Decimal(10, 3)}),
    "arrow": pa.Table.from_pylist(RECORDS),
    "dicts": RECORDS,
    "dicts of text": list(csv.DictReader(io.StringIO(CLEAN))),
    "dicts of decimals": [r | {"visits": Decimal(r["visits"])} for r in RECORDS],
    "dicts of numpy scalars": [r | {"visits": np.int8(r["visits"])} for r in RECORDS],
    "rows": ROWS,
    "array": np.array(ROWS, dtype=object),
}


@pytest.mark.parametrize("name", IN_MEMORY)
def test_tables_in_memory(name):
    data, reading = IN_MEMORY[name], Reading(columns=NAMES if name in ("rows", "array") else ())
    table = training_table(data, reading=reading)
    assert contents(table) == EXPECTED
    assert_interpreter_agrees(table, data, reading)


def test_pandas_needs_no_pyarrow():
    script = f"""
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from tests.data.samples import training_table
frame = pd.DataFrame({RECORDS!a})
for form in frame, frame.convert_dtypes(), frame.astype("category"):
    print([column.feature.kind for column in training_table(form).columns])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "['text', 'number', 'number', 'boolean']\n" * 3


def test_bands_made_by_pandas_are_text():
    frame = pd.DataFrame({"band": pd.cut([1, 7, 12], [0, 5, 10]), "y": ["a", "b", "a"]})
    table = training_table(frame)
    assert contents(table)[0] == ("band", "text", ["(0, 5]", "(5, 10]", None])
    assert_interpreter_agrees(table, frame)


def test_doubles_are_not_copied():
    frame = pd.DataFrame({"x": np.linspace(0, 1, 9), "y": list("aabbaabba")})
    assert np.shares_memory(training_table(frame).columns[0].values, frame["x"].to_numpy())


def test_arguments_are_not_changed():
    rows, names = copy.deepcopy(ROWS), list(NAMES)
    training_table(rows, reading=Reading(columns=names))
    assert (rows, names) == (ROWS, NAMES)


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FILES["gzip"])))
    source = open_table("-")
    assert contents(training_table(source)) == EXPECTED
    assert all_rows(
        source,
        names=["visits"],
    )[:2] == [{"visits": "3"}, {"visits": "1"}]


@pytest.mark.parametrize("limit", [0, 1, 7, 99, 100, 500])
def test_raw_rows_are_sampled_evenly(save, tiny_chunks, limit):
    path = save("n,y\n" + "".join(f" {n},a\n" for n in range(100)))
    cells = [
        row["n"]
        for row in checked_rows(from_dict({"n": {("any", "text"): "a"}}), path, limit=limit)
    ]
    assert len(cells) == min(limit, 100)
    assert all(cell.startswith(" ") for cell in cells)
    assert all(
        0 < gap <= 2 * 100 / limit + 1
        for gap in np.diff([*map(int, cells), 100][: 101 * bool(limit)])
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "gb18030"])
def test_an_encoding_is_named_never_guessed(save, encoding):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(TreegenError, match="encoding="):
        training_table(path)
    assert contents(training_table(path, reading=Reading(encoding=encoding))) == EXPECTED


def test_sheets(save, caplog):
    path = save(
        workbook(cover=[["Sales"]], notes=[["x", "y"], [1.234e-12, "a"]], data=[NAMES, *ROWS])
    )
    assert contents(training_table(path))[0] == ("x", "number", [1.234e-12])
    assert "read the sheet 'notes'" in caplog.text
    assert contents(training_table(path, reading=Reading(sheet="data"))) == EXPECTED
    with pytest.raises(TreegenError, match="no sheet 'date'; did you mean 'data'"):
        training_table(path, reading=Reading(sheet="date"))


@pytest.mark.parametrize("name", [None, "key"])
def test_the_index_of_pandas_is_not_the_target(save, name):
    frame = pd.DataFrame(RECORDS, index=pd.Index([9, 4, 7, 1, 30, 2], name=name))
    assert contents(training_table(save(frame.to_parquet()))) == EXPECTED
    assert contents(training_table(pa.table(frame.rename_axis(None)))) == EXPECTED


def test_a_key_that_appears_late_is_not_the_target(save):
    records = [{"x": 1, "y": "a"}, {"x": 2, "note": "late", "y": "b"}]
    for data in (records, save(json.dumps(records))):
        assert training_table(data).target == "y"


def test_a_nested_value_stays_json(save):
    column = next(open_table(save('{"x": {"a": true, "b": ["é"]}}')).batches(["x"])).columns["x"]
    assert spell(column).to_list() == ['{"a": true, "b": ["é"]}']


def test_an_error_cell_is_read_as_a_csv_file_has_it(save):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["x", "y"], *([n / 2, "a"] for n in range(40))]):
            sheet.write_row(at, 0, row)
        sheet.write_formula("A5", "=1/0", value="#DIV/0!")
    path = save(buffer.getvalue())
    with pytest.raises(TreegenError, match="line 5: column 'x': '#DIV/0!' is not a number"):
        training_table(path)
    assert all_rows(path, names="x")[3] == {"x": "#DIV/0!"}


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, list])
def test_dates_and_nested_values_are_left_out(frame, caplog):
    moment = datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)
    odd = {"day": moment.date(), "at": moment, "tags": [1, 2]}
    assert contents(training_table(frame([odd | record for record in RECORDS]))) == EXPECTED
    assert "'day' (dates), 'at' (dates), 'tags' (nested values)" in caplog.text


def test_half_a_surrogate_pair_in_json(save):
    table = training_table(save('{"x\\ud800": "\\ud800", "z": NaN, "y": "a"}'))
    assert contents(table)[0] == ("x\\ud800", "text", ["\\ud800"])


@pytest.mark.parametrize("form", [list, np.array])
def test_a_cell_after_the_named_columns_is_the_label(form):
    model = treegen.train(form([[1, 1, 0], [1, 0, 1]]), columns=["a", "b"])
    assert (model.target, model.classes) == ("label", (0, 1))


def test_names_that_polars_would_take_for_patterns(save):
    frame = pl.DataFrame({"*": ["p", "q"], "^a.*$": [1.5, 2.5], "a": ["u", "v"]})
    for data in (frame, save(parquet(frame))):
        assert contents(training_table(data)) == [
            ("*", "text", ["p", "q"]),
            ("^a.*$", "number", [1.5, 2.5]),
            ("a", "label", ["u", "v"]),
        ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("[]", "is empty"),
        ("a,b\n", "has no rows"),
        ("a\n1\n", "only the column 'a'"),
        (FILES["gzip"][:-12], "damaged gzip"),
        (FILES["parquet"][:-12], "not a readable Parquet file"),
        (FILES["xlsx"][:-120], "not a readable workbook"),
        (workbook(blank=[]), "is empty"),
        ('{"a": 1}\n{"a": }\n', "line 2 is not valid JSON"),
        ('// sales\n{"a": 1}\n', "line 1 is not valid JSON"),
        ('[{"a": 1, "b": 2}, 3]', "3 is not a record"),
        ('{"a": [1, 2],\n "b": [3, 4]}', "an array of records, or one record per line"),
    ],
    ids=range(12),
)
def test_bad_files(save, content, message):
    with pytest.raises(TreegenError, match=message):
        training_table(save(content))


@pytest.mark.parametrize(
    ("data", "columns", "message"),
    [
        ("nowhere.csv", (), "nowhere.csv: no such file"),
        (".", (), "is a folder"),
        ("mysql://me:secret@db/x", (), "^treegen cannot count inside MySQL[^@]*$"),
        (ROWS, (), r"pass columns=\[...\]"),
        ([[1, "a"], [2]], ("x", "y"), "row 2 has 1 cells"),
        (np.eye(4), ("x", "y"), "has 4 columns"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), (), "2 columns are named 'x'"),
        (np.eye(1, 10_001), [str(n) for n in range(10_001)], "too many columns"),
        (3, (), "not a table"),
    ],
)
def test_bad_data(data, columns, message):
    with pytest.raises(TreegenError, match=message):
        training_table(data, reading=Reading(columns=columns))


@pytest.mark.parametrize(
    "options",
    [{"encoding": "hex"}, {"delimiter": "::"}, {"decimal": ";"}, {"header_line": 0}],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(TreegenError, match=f"{next(iter(options))}="):
        Reading(**options)


def test_cells_that_are_merged_down_a_column_are_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "bands.xlsx") as book:
        titled, merged = book.add_worksheet("titled"), book.add_worksheet("merged")
        for sheet in (titled, merged):
            sheet.merge_range("A1:C2", "Bands")
            for at, row in enumerate([("band", "size", "y"), ("a", 1, "p"), ("a", 2, "q")], 2):
                sheet.write_row(at, 0, row)
        merged.merge_range("A4:A5", "a")
    assert treegen.train(tmp_path / "bands.xlsx", sheet="titled").overall.rows == 2
    with pytest.raises(treegen.TreegenError, match="the cells A4:A5 are merged"):
        treegen.train(tmp_path / "bands.xlsx", sheet="merged")


def test_a_shuffled_index_is_left_out_through_duckdb(tmp_path):
    pytest.importorskip("duckdb")
    lines = [f"{at * 7 % 300},{at % 3},{at * 7 % 300 > 150}" for at in range(100)]
    (tmp_path / "t.csv").write_text("\n".join([",x,y", *lines]))
    model = treegen.train("duckdb://", query=f"FROM '{tmp_path / 't.csv'}'")
    assert model.left_out == {"column0": "row numbers"}
