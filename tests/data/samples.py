"""One small table, and a way to compare what was read whatever cleaning it took."""

import csv
import io
import math

from treegen.data import AS_FOUND, infer_schema, open_dataset, open_table
from treegen.data.files.loading import raw_rows
from treegen.model import Feature
from treegen.model.interpreter import read_value
from treegen.model.options import Options

NAMES = ["city", "amount", "visits", "member", "buys"]
ROWS = [
    ["Köln", 1234.5, 3, True, "yes"],
    ["Paris", 12000.0, 1, False, "no"],
    ["Lyon, Est", -3.25, 3, True, "yes"],
    ["Paris", None, 7, False, "no"],
    [None, 0.125, 2, None, "no"],
    ["Köln", 40.0, 1, True, "yes"],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def as_csv(rows=(NAMES, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


CLEAN = as_csv()


def training_table(data, target=None, options=None, reading=AS_FOUND, *, like=None):
    with open_dataset(data, reading) as dataset:
        return dataset.table(infer_schema(dataset, target, options or Options(), like))


def values(column):
    if column.feature.categorical:
        return [None if code < 0 else column.feature.categories[code] for code in column.values]
    return [None if math.isnan(number) else number for number in column.values.tolist()]


def contents(table):
    """Each column's name, kind and values, with the labels last."""
    columns = [(c.feature.name, c.feature.kind, values(c)) for c in table.columns]
    return [*columns, (table.target, "label", [table.classes[code] for code in table.labels])]


EXPECTED = [
    (name, kind, [row[at] for row in ROWS])
    for at, (name, kind) in enumerate(
        zip(NAMES, ["text", "number", "number", "boolean", "label"], strict=True)
    )
]


def all_rows(data, *reading, names):
    table = open_table(data, *reading)
    features = [Feature(name, "text", True) for name in names]
    return [row for batch in table.batches(names) for row in raw_rows(table, batch, features)]


def assert_interpreter_agrees(table, data, *reading):
    """The recorded cleaning turns the raw cells into the values that were trained on."""
    rows = all_rows(data, *reading, names=[column.feature.name for column in table.columns])
    for column in table.columns:
        feature = column.feature
        assert [read_value(feature, row[feature.name]) for row in rows] == values(column)
