"""Training time beside LightGBM, scikit-learn and YDF, and how it grows with the table."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import lightgbm
import pandas as pd
import ydf
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.measure import duration, print_ratios, print_table, process, seconds
from benchmarks.synthetic import MEAN_TABLES, TABLES, TARGET, mixed_table

ROWS = 1_000_000
DEPTH = 10


def frame(rows: int, columns: int = 20, make=mixed_table, **shape: float) -> pd.DataFrame:
    """Text is categorical, which spares every peer the cost of reading strings."""
    table = make(rows, columns=columns, **shape).to_pandas()
    return table.astype({name: "category" for name in table.select_dtypes(exclude="number")})


def lightgbm_tree(table: pd.DataFrame) -> None:
    objective, target = "regression", table[TARGET]
    if target.dtype == "category":
        objective, target = "binary", target.cat.codes
    settings = {"objective": objective, "max_depth": DEPTH, "num_leaves": 2**DEPTH, "verbose": -1}
    rows = lightgbm.Dataset(table.drop(columns=TARGET), target)
    lightgbm.train({**settings, "min_data_in_leaf": 1}, rows, num_boost_round=1)


def sklearn_tree(table: pd.DataFrame, depth: int | None = DEPTH) -> None:
    """With categories as their codes, which is quicker than one-hot columns."""
    coded = table.assign(
        **{name: table[name].cat.codes for name in table.select_dtypes("category")}
    )
    learner = DecisionTreeClassifier(criterion="entropy", max_depth=depth)
    learner.fit(coded.drop(columns=TARGET), coded[TARGET])


def ydf_tree(table: pd.DataFrame) -> None:
    # YDF counts the leaves as a level.
    learner = ydf.CartLearner(label=TARGET, max_depth=DEPTH + 1, validation_ratio=0.0)
    learner.train(table, verbose=0)


def beside_peers() -> Iterator[tuple[str, str, float, float]]:
    table = frame(ROWS)
    ours = seconds(lambda: treegen.train(table, max_depth=DEPTH, prune=False), 5)
    one_tree = seconds(lambda: lightgbm_tree(table), 5)
    what = f"Depth {DEPTH}, unpruned"
    yield what, "LightGBM, one tree", ours, one_tree
    yield what, "scikit-learn", ours, seconds(lambda: sklearn_tree(table), 1)
    yield what, "YDF CART", ours, seconds(lambda: ydf_tree(table), 1)


def with_defaults(rows: int) -> Iterator[tuple[str, ...]]:
    """Quality is of 1,000,000 fresh rows, as the difference from `all_rows`."""
    for name, make in TABLES.items():
        table, fresh = frame(rows, make=make), frame(ROWS, make=make, seed=1)
        theirs = seconds(partial(lightgbm_tree, table))
        for objective in ("label", "probability"):
            train = partial(treegen.train, table, objective=objective)
            ours = seconds(train, 2)
            (accuracy, auc), (all_accuracy, all_auc) = (
                quality(train(all_rows=all_rows), fresh) for all_rows in (False, True)
            )
            speed = duration(ours), duration(theirs), f"{theirs / ours:.2f}x"
            gaps = f"{100 * (accuracy - all_accuracy):+.2f}", f"{auc - all_auc:+.4f}"
            yield name, objective, *speed, *gaps


def quality(model: treegen.Model, fresh: pd.DataFrame) -> tuple[float, float]:
    chances = [row[1] for row in treegen.predict_proba(model, fresh)]
    auc = roc_auc_score(fresh[TARGET] == model.classes[1], chances)
    return treegen.evaluate(model, fresh).accuracy, auc


def for_the_mean() -> Iterator[tuple[str, str, float, float]]:
    for rows in (ROWS, 10 * ROWS):
        for name, make in MEAN_TABLES.items():
            table = frame(rows, make=make)
            ours, theirs = (seconds(partial(job, table)) for job in (treegen.train, lightgbm_tree))
            yield f"{name}, {rows:,} rows", "LightGBM, one tree", ours, theirs


def with_many_categories() -> Iterator[tuple[str, str, float, float]]:
    for categories, objective in product((50, 5_000), ("label", "probability")):
        table = frame(ROWS, categories=categories, missing=0.05)
        ours = seconds(partial(treegen.train, table, objective=objective), 2)
        what = f"{categories:,} categories, {objective}"
        yield what, "LightGBM, one tree", ours, seconds(partial(lightgbm_tree, table), 2)


def odd_shapes() -> Iterator[tuple[str, str, float, float]]:
    unpruned = {"max_depth": DEPTH, "prune": False}
    for what, make, options in (
        ("14 rows, 4 columns", partial(frame, 14, 4), unpruned),
        ("10,000 rows, 2,000 columns", partial(frame, 10_000, 2_000), unpruned),
        ("200,000 rows, 100 classes", partial(frame, 200_000, classes=100), unpruned),
        ("200,000 rows, 50,000 categories", partial(frame, 200_000, categories=50_000), unpruned),
        ("200,000 noisy rows, fully grown", partial(frame, 200_000, noise=0.5), {"prune": False}),
    ):
        table = make()
        theirs = seconds(partial(sklearn_tree, table, options.get("max_depth")), 1)
        ours: Callable[..., object] = partial(treegen.train, table)
        yield f"{what}; unpruned", "scikit-learn", seconds(partial(ours, **options), 2), theirs
        yield f"{what}; defaults", "the same", seconds(ours, 2), theirs


def growth() -> Iterator[tuple[str, ...]]:
    """A whole process that reads a frame and trains on it with the defaults."""
    script = "import sys, polars, treegen; treegen.train(polars.read_parquet(sys.argv[1]))"
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{rows}.parquet") for rows in (ROWS, 10 * ROWS)]
        for path in paths:
            mixed_table(int(path.stem)).write_parquet(path)
        (small_time, small_memory), (time, memory) = (
            process("-c", script, path, repeats=2) for path in paths
        )
    yield "Time", duration(small_time), duration(time), f"{time / small_time:.1f}x"
    yield "Memory", f"{small_memory:.0f} MB", f"{memory:.0f} MB", f"{memory / small_memory:.1f}x"


def main() -> None:
    logging.getLogger("treegen").setLevel(logging.ERROR)
    header = "Table", "Objective", "treegen", "LightGBM", "Speed-up", "Accuracy, points", "AUC"
    for rows in (ROWS, 10 * ROWS):
        title = f"Default settings on {rows:,} rows of 20 columns, beside one tree of depth {DEPTH}"
        print_table(title, header, with_defaults(rows))
    print_ratios("Default settings for the mean of a number", for_the_mean())
    print_ratios("Default settings on the smooth table with gaps", with_many_categories())
    print_ratios(f"Training on {ROWS:,} rows of 20 columns", beside_peers())
    print_ratios(f"Training on other shapes, to depth {DEPTH} unless fully grown", odd_shapes())
    print_table(
        "Training on ten times the rows", ("", f"{ROWS:,}", f"{10 * ROWS:,}", "Ratio"), growth()
    )


if __name__ == "__main__":
    main()
