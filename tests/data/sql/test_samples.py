"""A large table's splits come from a sample and its counts from every row, in few scans."""

import logging

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.samples import awkward, plain
from tests.training.samples import assert_counts_are_true
from tests.training.test_sampling import planted, small_samples  # noqa: F401
from treegen import training
from treegen.data import open_dataset
from treegen.data.sql import counting, profiles, streaming
from treegen.data.sql import sampling as fetching
from treegen.model.options import Options

pytestmark = pytest.mark.usefixtures("small_samples")


def test_a_small_table_gives_the_tree_from_memory(quick_store):
    frame = plain(2000)
    assert treegen.train(**quick_store.put(frame)) == treegen.train(frame)


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_a_threshold_is_as_sharp_as_from_all_rows(store, objective):
    frame = planted(20_000)
    model = treegen.train(**store.put(frame), objective=objective)
    assert treegen.evaluate(model, frame).accuracy == 1
    assert model.n_leaves == 3
    assert_counts_are_true(model, frame.to_dicts())


def test_the_order_of_rows_makes_no_difference(quick_store):
    frame = awkward(6000).drop("c0")
    options = {"weight": "w", "class_weight": "balanced", "max_leaves": 12}
    model = treegen.train(**quick_store.put(frame), **options)
    assert model == treegen.train(**quick_store.put(frame.reverse()), **options)
    labelled = frame.filter(pl.col("label") != "")
    assert treegen.evaluate(model, labelled).right == sum(
        leaf.counts[model.classes.index(leaf.label)] for leaf in model.nodes if not leaf.split
    )
    assert sum(model.nodes[0].weights) == pytest.approx(labelled["w"].sum())


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_with_all_rows_only_counts_leave_the_engine(duckdb_store, monkeypatch, objective):
    monkeypatch.delattr(fetching, "_fetch")
    frame = plain(5000)
    model = treegen.train(**duckdb_store.put(frame), all_rows=True, objective=objective)
    assert treegen.evaluate(model, frame).accuracy > 0.88


@pytest.mark.parametrize("weight", [None, "w"])
def test_duckdb_rows_routed_in_batches_are_counted_alike(duckdb_store, monkeypatch, weight):
    rows = duckdb_store.put(awkward(6000))
    monkeypatch.setattr(counting, "_MOST_CASE_LEAVES", 1000)
    inside = treegen.train(**rows, weight=weight, max_leaves=20)
    monkeypatch.setattr(counting, "_MOST_CASE_LEAVES", 0)
    monkeypatch.setattr(streaming, "_CELLS_PER_BATCH", 10_000)
    assert treegen.train(**rows, weight=weight, max_leaves=20) == inside


def busy(rows):
    """Columns of every type, keys and suspected keys, missing labels, and a deep tree to find."""
    random = np.random.default_rng(0)
    frame = awkward(rows).drop("c0")
    return frame.with_columns(
        account=random.integers(rows // 4, size=rows),
        shop="shop_x" + pl.Series(random.integers(rows // 40, size=rows)).cast(pl.String),
        cents=random.integers(rows // 10, size=rows),
        order_id=pl.Series(random.permutation(rows) + 1).cast(pl.String),
        token=pl.col("code") + "t",
        opened_at=random.integers(1.6e9, 1.7e9, size=rows),
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 2},
        {"objective": "label"},
        {"objective": "probability"},
        {"shape": "list", "objective": "label"},
        {"shape": "list", "objective": "probability", "positive": "high"},
        {"weight": "w", "group": "account"},
        {"class_weight": "balanced", "time": "day"},
    ],
    ids=str,
)
def test_postgresql_is_scanned_eight_times_at_most(postgresql_store, monkeypatch, caplog, options):
    monkeypatch.setattr(profiles, "MOST_CELLS", 3000)
    monkeypatch.setattr("treegen.data.sql.relation.SAMPLE_ROWS", 1000)
    caplog.set_level(logging.ERROR, "treegen")
    rows = postgresql_store.put(busy(8000))
    with open_dataset(**rows) as dataset:
        assert training.train(dataset, "label", Options(**options)).sampled_rows
        [(read,)] = dataset._relation.connection.query(
            f"SELECT pg_stat_get_xact_tuples_returned('{rows['table']}'::regclass)"
        )
    assert 4 <= read // 8000 <= 8
