"""An engine sums the same statistics of a number as memory does, and so gives the same tree."""

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.samples import awkward, plain, train_both
from treegen import TreegenError
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.counter import ALL_FOLDS, FOLDS
from treegen.data.sql import counting, profiles
from treegen.model import Cut
from treegen.model.options import Options


def priced(rows):
    random = np.random.default_rng(1)
    frame = plain(rows)
    price = 100 * frame["x"].sign() + 20 * frame["z"] + random.normal(size=rows)
    return frame.with_columns(
        y=price.scatter([3, 8], None),
        w=random.integers(4, size=rows) / 3,
        n=random.integers(4, size=rows),
        shop=random.integers(40, size=rows),
        day=random.integers(100, size=rows),
    )


def test_awkward_columns_with_weights(quick_store, caplog):
    options = {"target": "exact", "weight": "w", "max_depth": 3}
    model = train_both(quick_store, awkward(1500), caplog, **options)
    assert model.predicts_mean
    assert model.n_leaves > 4


@pytest.mark.parametrize(
    "options",
    [
        {"target": "c0"},
        {"target": "y"},
        {"target": "bit", "weight": "w"},
        {"target": "exact", "missing": ["0.5", "2.25"]},
    ],
    ids=["money", "booleans", "bits", "missing"],
)
def test_targets_of_each_type(quick_store, caplog, options):
    options = {"objective": "mean", "max_depth": 3, **options}
    assert train_both(quick_store, awkward(700, seed=1), caplog, **options).predicts_mean


def test_booleans_as_words(quick_store):
    frame = pl.DataFrame({"x": list("aabbb"), "y": ["TRUE", "true", "false", "1", "NA"]})
    assert train_both(quick_store, frame, objective="mean").n_leaves == 2


@pytest.mark.parametrize(
    "numbers",
    [
        [-1.7e308, 1e-300, 1e300, 1.7e308],
        [1e-300, 2e-300, 5e-324, 4e-300],
        [1e15, 1e15 + 1, 1e15 + 2, 1e15 + 3],
        [7.0] * 4,
    ],
    ids=["huge", "tiny", "close", "constant"],
)
def test_extreme_numbers_have_the_same_statistics(store, numbers):
    frame = pl.DataFrame({"x": list("abcd") * 3, "w": [0.5, 1, 3] * 4, "y": numbers * 3})
    found = []
    for data in ({"data": frame}, store.put(frame)):
        with open_dataset(**data) as dataset:
            schema = infer_schema(dataset, "y", Options(objective="mean", weight="w"))
            counter = dataset.counter(schema)
            _, mass = counter.total([counter.select(ALL_FOLDS)])
            found.append((counter.schema.span, counter.schema.unit, mass.tolist()))
    assert found[0] == found[1]


@pytest.mark.parametrize("roles", [{}, {"count": "n"}, {"group": "shop"}, {"time": "day"}])
def test_folds_samples_and_the_last_pass(quick_store, roles, monkeypatch):
    frame, options = priced(1500), Options(weight="w", only=("x", "z"), **roles)
    found = []
    for data, most in [({"data": frame}, 64), *((quick_store.put(frame), n) for n in (64, 0))]:
        monkeypatch.setattr(counting, "_MOST_CASE_LEAVES", most)
        with open_dataset(**data) as dataset:
            counter = dataset.counter(infer_schema(dataset, "y", options))
            rows, mass = counter.total([counter.select([fold]) for fold in range(FOLDS)])
            assert rows.min() > rows.sum() / 10
            sample = counter.sample(np.array([0.5]))
            assert sample.span == counter.schema.span
            assert 0.3 < len(sample.labels) / rows.sum() < 0.7
            assert set(sample.labels) < set(frame["y"])
            [(left, right)] = counter.divide([counter.select(ALL_FOLDS)], [Cut("x", (0.5,), 0)])
            sifted = counter.sift([left], [right], [0])
            table = sifted.table.expanded()
            read = sorted(zip(table.labels, table.weights, table.columns[0].values, strict=True))
            found.append((mass.sum(axis=0).tolist(), sifted.mass.tolist(), read))
    assert found[0] == found[1] == found[2]


def test_counts_and_overrides(store, tmp_path):
    (rules := tmp_path / "rules.sql").write_text("CASE WHEN z > 1 THEN 500 END")
    options = {"target": "y", "weight": "w", "count": "n", "overrides": rules, "max_depth": 1}
    assert train_both(store, priced(600).select("x", "z", "y", "w", "n"), **options).ordered


def test_a_small_table_is_fetched_and_pruned_as_in_memory(quick_store):
    assert train_both(quick_store, priced(300), target="y", prune=True, max_depth=2).predicts_mean


def test_sizing_from_counts_alone(quick_store):
    model = treegen.train(**quick_store.put(priced(600)), target="y", all_rows=True, max_depth=3)
    assert model.nodes[0].split.feature == "x"


@pytest.mark.parametrize("type_", [pl.Float64, pl.String])
def test_more_numbers_than_are_fetched(quick_store, caplog, monkeypatch, type_):
    monkeypatch.setattr(profiles, "MOST_CELLS", 100)
    frame = priced(600).cast({"y": type_})
    model = train_both(quick_store, frame, caplog, target="y", objective="mean", max_depth=2)
    assert model.nodes[0].rows == 598


def test_measurements_are_not_listed(quick_store):
    with open_dataset(**quick_store.put(priced(6000))) as dataset:
        schema = infer_schema(dataset, "y", Options())
    assert (schema.rows, len(schema.profiles["y"].cells)) == (5998, 5000)


@pytest.mark.parametrize(
    ("cell", "message"), [(-np.inf, "'y' is -inf; correct"), ("ask", "'ask' is not a number")]
)
def test_a_bad_cell_past_the_first_rows_is_named(quick_store, cell, message):
    frame = priced(5100).cast({"y": type(cell)})
    frame = frame.with_columns(frame["y"].scatter(5090, cell))
    with pytest.raises(TreegenError, match=message):
        treegen.train(**quick_store.put(frame), target="y")
