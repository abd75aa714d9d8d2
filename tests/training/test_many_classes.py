"""Sparse class counts: the same trees as dense ones, in far less memory."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import treegen
from tests.training.samples import accuracy, fitted, random_rows
from treegen.data.counting import histograms


@pytest.mark.parametrize("seed", range(30))
def test_sparse_counts_give_the_same_tree(seed, monkeypatch):
    options = [{}, {"prune": False}, {"algorithm": "id3"}, {"prune": False, "min_leaf": 3}]
    weights = [{"ignore": "w"}, {"weight": "w"}, {"weight": "w", "class_weight": "balanced"}]
    rows = [{"w": at % 4 / 3, **row} for at, row in enumerate(random_rows(seed, 300))]
    dense = fitted(rows, explain=True, **options[seed % 4], **weights[seed % 3])
    monkeypatch.setattr(histograms, "MOST_DENSE_STRATA", 0)
    sparse = fitted(rows, explain=True, **options[seed % 4], **weights[seed % 3])
    assert sparse.model == dense.model
    for position, gains in dense.gains.items():
        assert sparse.gains[position] == pytest.approx(gains, abs=1e-9)


def test_memory_does_not_grow_with_classes_times_categories():
    codes = np.arange(200_000) % 20_000
    table = pl.DataFrame({"c": [f"c{code:05}" for code in codes], "y": codes // 20})
    tracemalloc.start()
    model = treegen.train(table, categorical=["c"], prune=False, max_depth=3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert accuracy(model, table) == 8 / 1000
    # One dense array of counts would take 160 MB.
    assert peak < 50e6
