"""Held-out rows come from the engine's own hash, so pruned trees are compared by accuracy."""

import numpy as np
import polars as pl

import treegen
from tests.data.sql.samples import plain
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.counter import ALL_FOLDS
from treegen.model.options import Options


def test_as_accurate_as_in_memory_and_alike_in_any_order(quick_store):
    frame, fresh = plain(3000), plain(20_000, seed=1)
    model = treegen.train(**quick_store.put(frame))
    assert model == treegen.train(**quick_store.put(frame.reverse()))
    peer = treegen.train(frame)
    assert model.n_leaves <= 2 * peer.n_leaves
    assert treegen.evaluate(model, fresh).accuracy > treegen.evaluate(peer, fresh).accuracy - 0.005


def test_pruning_on_spark(spark_store):
    frame = plain(100_000).drop("x")
    model = treegen.train(**spark_store.put(frame), max_depth=2)
    assert model.n_leaves > 1
    assert model.to_dict() == treegen.train(frame, max_depth=2).to_dict()


def test_copies_of_a_row_are_dealt_to_every_fold(quick_store):
    frame = pl.DataFrame({"x": ["p", "q"] * 500, "y": ["a", "b", "a", "a"] * 250})
    with open_dataset(**quick_store.put(frame)) as dataset:
        counter = dataset.counter(infer_schema(dataset, "y", Options()))
        rows, _ = counter.total([counter.select([fold]) for fold in ALL_FOLDS])
    assert rows.tolist() == [[150, 50]] * 5


def test_retraining_keeps_the_splits_that_still_hold(quick_store):
    old = treegen.train(plain(3000))
    fresh = plain(4000, seed=3).with_columns(pl.col("group").replace("g3", "new"))
    model = treegen.train(**quick_store.put(fresh), old=old)
    assert model.nodes[0].split.feature == old.nodes[0].split.feature
    leaves = [node for node in model.nodes if not node.split]
    assert sum(leaf.rows for leaf in leaves) == 4000
    right = sum(np.max(leaf.counts) for leaf in leaves)
    assert treegen.evaluate(model, fresh).right == right > 0.87 * 4000


def test_retraining_meets_new_and_vanished_values_as_in_memory(quick_store):
    rows = {"c": list("ppppqr"), "x": [1.5, 1.5, 1.5, 3.5, 1.5, 1.5], "y": list("aaabbc")}
    first = pl.DataFrame(rows).with_columns(note=1)
    old = treegen.train(first, ignore="note", class_weight={"c": 2, "b": 1})
    new = pl.DataFrame({"c": ["s", "p", None], "x": [1.5, None, 1.5], "y": "a"})
    fresh = pl.concat([pl.DataFrame(rows).head(5), new])
    model = treegen.train(**quick_store.put(fresh), old=old)
    assert model == treegen.train(fresh, old=old)
    assert model.trained_with_missing == {"c", "x"}
