"""A column that hand-written rules only test for NULL is read whatever its type."""

import json
import runpy
from datetime import date, datetime
from decimal import Decimal
from math import nan

import duckdb
import pandas as pd
import polars as pl
import pytest

import treegen
from tests.engines import answers, assert_agrees
from tests.trees import from_sql
from tests.verification.test_sql import scored
from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.formats.model_file import to_text
from treegen.model.assembling.overrides import with_overrides

CASE = "CASE WHEN x IS NULL THEN 'review' WHEN age < 18 THEN 'no' ELSE 'yes' END"
POLICY = from_sql(CASE)
IS_NULL = from_sql("CASE WHEN x IS NULL THEN 'missing' ELSE 'present' END")
IS_NOT_NULL = from_sql("CASE WHEN x IS NOT NULL THEN 'present' ELSE 'missing' END")
NESTED = from_sql(
    "CASE WHEN x IS NOT NULL THEN CASE WHEN age < 18 THEN 'no' ELSE 'yes' END ELSE 'review' END"
)
DAY = date(2024, 2, 29)
PRESENT = [0.0, -1.5, 7, False, True, DAY, datetime(2024, 1, 1, 9), Decimal(0), "a", " a", "NaN"]
MISSING = [None, nan, pd.NA, pd.NaT, Decimal("NaN")]
# Values to a CASE, and missing to a table.
BLANK = ["", " \t"]
TABLE = loads(b"rule,x,age,label\n,missing,,review\n,,< 18,no\n,,,yes\n", "t.csv")


@pytest.mark.parametrize(("model", "blank"), [(NESTED, "yes"), (TABLE, "review")])
def test_every_back_end(runner, model, blank):
    rows = [{"x": cell, "age": 30.0} for cell in PRESENT + MISSING + BLANK]
    expected = ["yes"] * len(PRESENT) + ["review"] * len(MISSING) + [blank] * len(BLANK)
    assert [treegen.classify(model, row) for row in rows] == expected
    assert [label for (label,) in answers(runner, model, rows)] == expected
    assert_agrees(runner, model, rows)


@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("model", [IS_NULL, IS_NOT_NULL])
def test_sql_columns_of_each_type(database, model, expression):
    def plain(kind):
        return database.types[kind].removeprefix("Nullable(").removesuffix(")")

    engine = database.dialect.name
    no_number = [None] if engine == "mysql" else [None, nan, -nan]
    columns = [
        (plain("number"), [0.0, -1.5], no_number),
        ("FLOAT", [0.0], no_number),
        ("BIGINT", [0, 7], [None]),
        (plain("boolean"), [False, True], [None]),
        ("DATE", [DAY.isoformat() if engine in ("sqlite", "bigquery") else DAY], [None]),
        (plain("text"), ["a", "0", "NaN", "nan", *BLANK], [None]),
    ]
    for column_type, present, missing in columns:
        got = scored(database, model, column_type, present + missing, expression=expression)
        assert got == ["present"] * len(present) + ["missing"] * len(missing), column_type


def test_nan_in_a_parquet_file_on_duckdb(tmp_path):
    pl.DataFrame({"x": [1.0, nan, 1.0]}).write_parquet(tmp_path / "t.parquet")
    with duckdb.connect() as engine:
        engine.read_parquet(str(tmp_path / "t.parquet")).create_view("t")
        found = engine.execute(treegen.compile(IS_NULL, "sql", dialect="duckdb", table="t"))
        assert [row[-1] for row in found.fetchall()] == ["present", "missing", "present"]


@pytest.mark.parametrize("cell", PRESENT)
def test_frames_and_files(tmp_path, cell):
    frame = pl.DataFrame({"x": [cell, None], "n": [1, 2]})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_csv(tmp_path / "t.csv")
    tables = [frame, pd.DataFrame({"x": [cell, nan]}), tmp_path / "t.parquet", tmp_path / "t.csv"]
    for table in tables:
        assert list(treegen.predict(IS_NULL, table)) == ["present", "missing"]


def test_a_frame_of_mixed_cells():
    got = treegen.predict(IS_NULL, pd.DataFrame({"x": PRESENT + MISSING}))
    assert list(got) == ["present"] * len(PRESENT) + ["missing"] * len(MISSING)


def test_a_row_without_the_column_is_still_refused():
    with pytest.raises(TreegenError, match="no column 'x'"):
        treegen.predict(IS_NULL, [{"x": 1}, {"y": 1}])


def test_typed_values_in_generated_python(tmp_path):
    (tmp_path / "rules.py").write_text(treegen.compile(IS_NULL, "python"))
    module = runpy.run_path(str(tmp_path / "rules.py"))
    assert [module["decide"](x=x) for x in (0, DAY, nan)] == ["present", "present", "missing"]


def test_each_format_keeps_it():
    table = treegen.compile(POLICY, "table").encode()
    for copy in loads(table, "t.csv"), loads(to_text(POLICY).encode(), "m.json"):
        assert copy.tested["x"] == POLICY.tested["x"]
    assert treegen.from_dict(TABLE.to_dict()).tested["x"] == TABLE.tested["x"]


def test_a_model_file_may_not_name_its_values():
    document = json.loads(to_text(from_sql("CASE WHEN x = '1' THEN 1 END")))
    document["features"][0]["any_type"] = True
    with pytest.raises(TreegenError, match="remove its `any_type`"):
        loads(json.dumps(document).encode(), "m.json")


def test_diff_on_a_table_of_numbers():
    data = pl.DataFrame({"x": [1.0, nan, 2.0], "age": [19, 19, 30]})
    typed = from_sql(CASE.replace("x IS", "CAST(x AS REAL) IS").replace("18", "21"))
    for new in (from_sql(CASE.replace("18", "21")), typed):
        assert treegen.diff(POLICY, new, data).impact.rows_changed == 1


def test_an_override_takes_the_type_that_the_model_or_the_table_gives(tmp_path):
    (tmp_path / "o.sql").write_text("CASE WHEN x IS NULL THEN 'review' END")
    data = pl.DataFrame({"x": [1.5, 2.5, 8.5, 9.5] * 5, "y": list("aabb") * 5})
    trained = treegen.train(data, target="y", overrides=tmp_path / "o.sql")
    edited = with_overrides(treegen.train(data, target="y"), treegen.load(tmp_path / "o.sql"))
    for model in (trained, edited):
        assert (model.tested["x"].kind, model.tested["x"].any_type) == ("number", False)
        assert [treegen.classify(model, {"x": x}) for x in (1, 9, None)] == ["a", "b", "review"]


@pytest.mark.parametrize(("test", "cell"), [("X < 5", 1), ("x = 'a'", "a"), ("x", True)])
def test_an_override_that_names_a_value_gives_the_type(test, cell):
    model = with_overrides(NESTED, from_sql(f"CASE WHEN {test} THEN 'no' END"))
    assert [treegen.classify(model, {"x": x, "age": 30}) for x in (cell, None)] == ["no", "review"]
