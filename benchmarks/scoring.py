"""`predict` and `evaluate` beside a scikit-learn pipeline whose tree has as many leaves."""

import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.measure import duration, print_ratios, print_table, process, seconds
from benchmarks.synthetic import TARGET, mixed_table
from treegen.model import Model

PEER = """
import pickle, sys, pandas
frame = pandas.read_csv(sys.argv[2])
frame["prediction"] = pickle.load(open(sys.argv[1], "rb")).predict(frame)
frame.to_csv(sys.stdout, index=False)
"""
# The table that is scored, the rows to train on, and the most leaves.
CASES = {
    "1,000,000 rows": ({"rows": 1_000_000}, 100_000, 1_000),
    "1,000,000 rows, a small tree": ({"rows": 1_000_000}, 100_000, 10),
    "1,000,000 rows, a huge tree": ({"rows": 1_000_000, "noise": 0.6}, 400_000, 50_000),
    "14 rows": ({"rows": 14}, 10_000, 10),
    "20,000 rows by 2,000 columns": ({"rows": 20_000, "columns": 2_000}, 3_000, 300),
    "1,000,000 rows, 50,000 categories": (
        {"rows": 1_000_000, "categories": 50_000},
        200_000,
        1_000,
    ),
}


def fitted(table: pl.DataFrame, leaves: int) -> tuple[Model, Pipeline]:
    model = treegen.train(table, prune=False, max_leaves=leaves)
    # Ordinal codes are scikit-learn's quickest encoding: one-hot columns take it longer.
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = make_column_transformer(
        (encoder, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    tree = DecisionTreeClassifier(max_leaf_nodes=model.n_leaves, random_state=0)
    return model, make_pipeline(columns, tree).fit(table.drop(TARGET).to_pandas(), table[TARGET])


def in_memory() -> Iterator[tuple[str, str, float, float]]:
    for name, (shape, rows, leaves) in CASES.items():
        model, pipeline = fitted(mixed_table(**shape | {"rows": rows}), leaves)
        frame = mixed_table(**shape, seed=1).to_pandas()
        name = f"{name}, {model.n_leaves:,} leaves"

        def their_evaluation(pipeline=pipeline, frame=frame):
            return confusion_matrix(frame[TARGET], pipeline.predict(frame))

        ours, theirs = partial(treegen.predict, model, frame), partial(pipeline.predict, frame)
        yield f"predict, {name}", "Pipeline.predict", seconds(ours), seconds(theirs)
        ours = partial(treegen.evaluate, model, frame)
        yield f"evaluate, {name}", "and confusion_matrix", seconds(ours), seconds(their_evaluation)
        by_group = seconds(partial(ours, by="c1"))
        yield f"evaluate by a column, {name}", "evaluate", by_group, seconds(ours)


def commands(folder: Path) -> Iterator[tuple[str, ...]]:
    ours, theirs, data = folder / "model.json", folder / "pipeline.pickle", folder / "table.csv"
    model, pipeline = fitted(mixed_table(100_000), 1_000)
    treegen.save(model, ours)
    theirs.write_bytes(pickle.dumps(pipeline))
    for rows in (14, 1_000_000, 10_000_000):
        with data.open("wb") as file:
            for start in range(0, rows, 1_000_000):
                part = mixed_table(min(rows, 1_000_000), seed=start + 1)
                part.write_csv(file, include_header=not start)
        runs = [
            process("-m", "treegen", job, ours, data, repeats=1) for job in ("predict", "evaluate")
        ]
        if rows <= 1_000_000:
            runs.append(process("-c", PEER, theirs, data, repeats=1))
        cells = [f"{duration(time)}, {memory:.0f} MB" for time, memory in runs]
        yield f"{rows:,}", *cells, *["not run"] * (3 - len(cells))


def main() -> None:
    print_ratios("Scoring a pandas frame", in_memory())
    header = ("Rows", "treegen predict", "treegen evaluate", "pandas + scikit-learn predict")
    with tempfile.TemporaryDirectory() as folder:
        print_table("Scoring a CSV file, whole process", header, commands(Path(folder)))


if __name__ == "__main__":
    main()
