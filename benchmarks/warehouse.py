"""Training in an engine: Parquet through DuckDB, Spark beside MLlib, and scans of PostgreSQL.

`python -m benchmarks.warehouse duckdb`, `spark` or `postgresql` runs one part. The last needs a
throw-away server's URL in TREEGEN_TEST_POSTGRESQL.
"""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import treegen
from benchmarks.measure import duration, print_table, process, seconds
from benchmarks.synthetic import TABLES, TARGET, mixed_table, objectives_for
from treegen.model.options import SHAPES
from treegen.sql.drivers import connect

DUCKDB_ROWS = 20_000_000
SPARK_ROWS = 2_000_000
SPARK_DEPTH = 10
SPARK_CATEGORIES = 50
POSTGRESQL_ROWS = 500_000
ENGINES = ("duckdb", "spark", "postgresql")
_PIECE = 1_000_000


def write(path: Path, make, rows: int, first_seed: int = 0, **shape: float) -> Path:
    """20 columns and a label, made a piece at a time."""
    pieces = (
        make(min(_PIECE, rows - start), seed=seed, **shape).to_arrow()
        for seed, start in enumerate(range(0, rows, _PIECE), first_seed)
    )
    first = next(pieces)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first, 125_000)
        for piece in pieces:
            writer.write_table(piece, 125_000)
    return path


def through_duckdb(folder: Path) -> Iterator[tuple[str, ...]]:
    for name, make in TABLES.items():
        path = write(folder / "large.parquet", make, DUCKDB_ROWS, missing=0.05)
        model = folder / "large.model.json"
        for objective in objectives_for(name):
            train = "-m", "treegen", "train", path, "--objective", objective
            took, megabytes = process(*train, "-o", model, "--force", repeats=1)
            leaves = treegen.load(model).n_leaves
            yield name, objective, duration(took), f"{megabytes:,.0f} MB", f"{leaves:,}"


def mllib(frame, depth: int):
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    text = [name for name, type_ in frame.dtypes if type_ == "string"]
    indexed = {name: f"{name}_index" for name in text}
    features = [indexed.get(name, name) for name in frame.columns if name != TARGET]
    stages = [
        StringIndexer(inputCols=text, outputCols=list(indexed.values())),
        VectorAssembler(inputCols=features, outputCol="features"),
        DecisionTreeClassifier(
            labelCol=indexed[TARGET], maxDepth=depth, maxBins=SPARK_CATEGORIES, impurity="entropy"
        ),
    ]
    return Pipeline(stages=stages).fit(frame)


def beside_mllib(folder: Path) -> Iterator[tuple[str, ...]]:
    """MLlib takes no missing numbers, so there are none."""
    with connect("spark") as connection:
        read = connection.handle.read.parquet
        ours = partial(treegen.train, target=TARGET, max_depth=SPARK_DEPTH)
        for at, (name, make) in enumerate(TABLES.items()):
            written = partial(write, make=make, categories=SPARK_CATEGORIES)
            small = read(str(written(folder / f"small{at}.parquet", rows=20_000, first_seed=99)))
            frame = read(str(written(folder / f"spark{at}.parquet", rows=SPARK_ROWS)))
            if at == 0:
                # Neither side pays for starting the JVM.
                ours(small)
                mllib(small, 2)
            theirs, peer = timed(partial(mllib, frame, SPARK_DEPTH))
            right = theirs.transform(small).where(f"prediction = {TARGET}_index").count()
            for objective in objectives_for(name):
                model, took = timed(partial(ours, frame, objective=objective))
                speed = duration(took), duration(peer), f"{peer / took:.2f}x"
                accuracy = treegen.evaluate(model, small).accuracy
                yield name, objective, *speed, f"{accuracy:.3f}", f"{right / 20_000:.3f}"


def scans_of_postgresql(url: str) -> Iterator[tuple[str, ...]]:
    """On the smooth table, whose tree is the deepest. The server counts the rows that it reads."""
    rows, table = mixed_table(POSTGRESQL_ROWS, missing=0.05), f"treegen_benchmark_{os.getpid()}"
    columns = ", ".join(f"{name} {'float8' if name[0] == 'x' else 'text'}" for name in rows.columns)
    with connect(url) as database:

        def rows_read() -> int:
            # A server process reports its counts as it ends, just after its client has left.
            time.sleep(1)
            return database.query(f"SELECT pg_stat_get_tuples_returned('{table}'::regclass)")[0][0]

        database.query(f"CREATE UNLOGGED TABLE {table} ({columns})")
        try:
            with database.handle.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
                copy.write(rows.write_csv(include_header=False))
            for shape, objective in product(SHAPES, objectives_for("smooth")):
                before = rows_read()
                train = partial(treegen.train, url, table=table, shape=shape, objective=objective)
                took = seconds(train, 1)
                scans = (rows_read() - before) / POSTGRESQL_ROWS
                yield shape, objective, duration(took), f"{scans:.1f}"
        finally:
            database.query(f"DROP TABLE {table}")


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def main(engines: Sequence[str]) -> None:
    logging.getLogger("treegen").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        if "duckdb" in engines:
            print_table(
                f"Parquet through DuckDB: {DUCKDB_ROWS:,} rows, 20 columns",
                ("Table", "Objective", "Time", "Peak memory", "Leaves"),
                through_duckdb(Path(folder)),
            )
        if "spark" in engines:
            print_table(
                f"Spark in local mode: {SPARK_ROWS:,} rows, 20 columns, depth {SPARK_DEPTH}",
                ("Table", "Objective", "treegen", "MLlib", "Speed-up", "Accuracy", "MLlib's"),
                beside_mllib(Path(folder)),
            )
    if "postgresql" in engines and (url := os.environ.get("TREEGEN_TEST_POSTGRESQL")):
        print_table(
            f"PostgreSQL: {POSTGRESQL_ROWS:,} rows, 20 columns",
            ("Shape", "Objective", "Time", "Full scans"),
            scans_of_postgresql(url),
        )
    elif "postgresql" in engines:
        print("\nPostgreSQL was skipped, as TREEGEN_TEST_POSTGRESQL is not set.")


if __name__ == "__main__":
    main(sys.argv[1:] or ENGINES)
