"""From a CSV file to a model file, whole process, beside pandas and LightGBM's one tree."""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from benchmarks.measure import duration, print_table, process
from benchmarks.synthetic import (
    MEAN_TABLES,
    TABLES,
    TARGET,
    mixed_table,
    objectives_for,
    priced_table,
)

PEER = f"""
import json, sys, lightgbm, pandas
frame = pandas.read_csv(sys.argv[1], **json.loads(sys.argv[3]))
frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
labels, objective = frame.pop({TARGET!r}), "regression"
if labels.dtype == "category":
    labels, objective = labels.cat.codes, "binary"
settings = dict(objective=objective, max_depth=10, num_leaves=1024, verbose=-1)
lightgbm.train(settings, lightgbm.Dataset(frame, labels), 1).save_model(sys.argv[2])
"""
# What the file is: the table's shape, how Polars writes it, and what pandas must be told.
FILES = {
    "clean": ({"rows": 1_000_000}, {}, "{}"),
    "semicolons, decimal commas, NA, CRLF": (
        {"rows": 1_000_000, "missing": 0.05},
        {"null_value": "NA", "separator": ";", "decimal_comma": True, "line_terminator": "\r\n"},
        '{"sep": ";", "decimal": ","}',
    ),
    "2,000 columns": ({"rows": 9_000, "columns": 2_000}, {}, "{}"),
    "14 rows": ({"rows": 14}, {}, "{}"),
}


def figures(folder: Path) -> Iterator[tuple[str, ...]]:
    data, model = folder / "table.csv", folder / "table.model.json"
    tables = TABLES | MEAN_TABLES
    for (name, (shape, dialect, told)), (kind, make) in product(FILES.items(), tables.items()):
        if shape["rows"] < 100_000 and make not in (mixed_table, priced_table):
            continue
        make(**shape).write_csv(data, **dialect)
        size = data.stat().st_size / 1e6
        theirs, their_memory = process("-c", PEER, data, folder / "peer.txt", told, repeats=2)
        for objective in objectives_for(kind):
            train = "-m", "treegen", "train", data, "--objective", objective
            ours, memory = process(*train, "-o", model, "--force", repeats=2)
            beside_file = f" ({memory / size:.1f}x the file)" if size > 1 else ""
            yield (
                f"{name}, {size:.0f} MB",
                kind,
                objective,
                duration(ours),
                duration(theirs),
                f"{theirs / ours:.2f}x",
                f"{memory:.0f} MB{beside_file}",
                f"{their_memory:.0f} MB",
            )


def main() -> None:
    header = (
        "File",
        "Table",
        "Objective",
        "treegen",
        "pandas + LightGBM",
        "Speed-up",
        "Memory",
        "Peer's memory",
    )
    with tempfile.TemporaryDirectory() as folder:
        print_table("From CSV to a model file", header, figures(Path(folder)))


if __name__ == "__main__":
    main()
