"""The work of an engine's planner may not double with each column."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.test_sampling import small_samples  # noqa: F401
from treegen import training
from treegen.data import open_dataset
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

    # A planner cannot be interrupted, so the test only stops waiting for it.
    worker = ThreadPoolExecutor(1)
    running = worker.submit(train)
    worker.shutdown(wait=False)
    fit = running.result(MOST_SECONDS)
    assert fit.sampled_rows
    assert treegen.evaluate(fit.model, frame).accuracy == 1


def test_distinct_values_are_counted_for_many_columns_at_once(store):
    frame = wide(200).with_columns(gaps=pl.Series([None, 1.0] * 100), blank=pl.lit(""))
    features = [
        Feature(name, "text" if dtype == pl.String else "number", False)
        for name, dtype in frame.drop("y").schema.items()
    ]
    expected = [(200, column.n_unique()) for column in frame.drop("y", "gaps", "blank")]
    with open_dataset(**store.put(frame)) as dataset:
        assert dataset.count_values(features) == [*expected, (100, 1), (0, 0)]
