"""The work of an engine's planner may not double with each column."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.test_sampling import small_samples  # noqa: F401
from treegen import training
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.counter import FOLDS
from treegen.model import Feature
from treegen.model.options import Options
from treegen.sql.drivers import Spark

# Far more than a run takes, and far less than 2 ** 30 steps of planning.
MOST_SECONDS = 300


def wide(rows):
    random = np.random.default_rng(0)
    numbers = {f"x{at}": random.normal(size=rows).round(1) for at in range(15)}
    words = {f"t{at}": random.choice(list("abc"), rows) for at in range(15)}
    # So many categories are looked up by a join, which makes Spark gather its constraints.
    many = random.choice([f"v{at}" for at in range(50)], rows)
    return pl.DataFrame({**numbers, **words, "many": many, "y": numbers["x0"] > 0})


def in_good_time(job):
    """A planner cannot be interrupted, so this only stops waiting for it."""
    worker = ThreadPoolExecutor(1)
    running = worker.submit(job)
    worker.shutdown(wait=False)
    return running.result(MOST_SECONDS)


@pytest.mark.usefixtures("small_samples")
def test_a_wide_table_is_sampled_in_good_time(store, monkeypatch):
    frame = wide(6000)
    rows = store.put(frame)
    if store.name == "spark":
        # As in a session that refuses settings, on a DataFrame whose own filter names every column.
        monkeypatch.setattr(Spark, "begin_snapshot", lambda self: None)
        rows["data"] = rows["data"].dropna()

    def train():
        with open_dataset(**rows) as dataset:
            return training.train(dataset, "y", Options(), report=False)

    fit = in_good_time(train)
    assert fit.sampled_rows
    assert treegen.evaluate(fit.model, frame).accuracy == 1


def test_spark_counts_the_latest_groups_without_a_cache(spark_store, monkeypatch):
    monkeypatch.setattr(Spark, "keep", lambda self, sql: f"({sql})")
    options = Options(all_rows=True, group="many", time="x1")
    with open_dataset(**spark_store.put(wide(300))) as dataset:
        counter = dataset.counter(infer_schema(dataset, "y", options))
        parts = [counter.select([fold]) for fold in range(FOLDS)]
        in_good_time(lambda: counter.count(parts, lambda counts: counts))
    assert sum(part.rows.sum() for part in parts) == 300


def test_distinct_values_are_counted_for_many_columns_at_once(store):
    frame = wide(200).with_columns(gaps=pl.Series([None, 1.0] * 100), blank=pl.lit(""))
    features = [
        Feature(name, "text" if dtype == pl.String else "number", False)
        for name, dtype in frame.drop("y").schema.items()
    ]
    expected = [(200, column.n_unique()) for column in frame.drop("y", "gaps", "blank")]
    with open_dataset(**store.put(frame)) as dataset:
        assert dataset.count_values(features) == [*expected, (100, 1), (0, 0)]
