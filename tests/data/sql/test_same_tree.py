"""An engine gives the tree, the types and the notices that the same rows give in memory."""

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.samples import awkward, plain, train_both
from tests.engines import EXAMPLES
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.binning import find_bins
from treegen.data.sql import counting, profiles
from treegen.model.options import Options

IGNORING_CASE = {
    "duckdb": "VARCHAR COLLATE NOCASE",
    "postgresql": 'text COLLATE "{}".loose',
    "spark": "STRING COLLATE UTF8_LCASE",
}


def test_awkward_columns_with_weights_and_a_loose_collation(store, caplog):
    if store.name == "postgresql":
        rule = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
        store.connection.query(f"CREATE COLLATION {store.schema}.loose ({rule})")
    types = {"word": IGNORING_CASE[store.name].format(store.schema)}
    options = {"weight": "w", "class_weight": "balanced", "max_depth": 5}
    model = train_both(store, awkward(3000), caplog, types, **options)
    assert {'size "cm"', "word", "y", "exact"} <= model.tested.keys()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "id3"},
        {"criterion": "gain-ratio", "min_leaf": 7, "ignore_case": True},
        {"max_leaves": 9, "class_weight": {"low": 2.5, "mid": 0}, "ignore": ["word"]},
        {"categorical": ["day", "exact"], "numeric": ["id", "y"], "max_depth": 4},
        {"missing": ["0", "k7", "mid"], "max_depth": 6},
        {"target": "y", "max_depth": 4},
        {"target": "bit", "max_depth": 4},
    ],
    ids=lambda options: "-".join(options) or "defaults",
)
def test_options(quick_store, caplog, options):
    assert train_both(quick_store, awkward(700, seed=1), caplog, **options).n_leaves > 3


def test_a_table_so_long_that_cuts_are_sought_only_near_a_bin(quick_store):
    assert train_both(quick_store, plain(60_000), max_depth=4).n_leaves == 16


@pytest.mark.parametrize("name", ["weather", "lenses", "penguins"])
def test_examples(duckdb_store, caplog, name):
    frame = pl.read_csv(EXAMPLES / name / f"{name}.csv", infer_schema=False)
    assert train_both(duckdb_store, frame, caplog, algorithm="id3").n_leaves > 3


@pytest.mark.parametrize(
    "numbers",
    [
        [0.3, 0.30000000000000004],
        [1.2e308, 1.6e308],
        [-np.inf, 0.0],
        [5e-324, 1e-323],
        [0.38120423768821243, 0.3812042376882125],
        [4.0, None],
    ],
)
def test_thresholds_between_close_or_extreme_numbers(quick_store, numbers):
    frame = pl.DataFrame({"x": numbers * 2, "y": ["a", "b"] * 2})
    assert train_both(quick_store, frame, numeric=["x"]).n_leaves == 2


def test_a_few_row_numbers_are_not_categories(duckdb_store, caplog):
    frame = plain(11).select(pl.int_range(11).alias("id"), "group", "y")
    assert train_both(duckdb_store, frame, caplog, algorithm="id3").tested.keys() == {"group"}


def test_labels_keep_their_type_and_digits(quick_store):
    for labels in ([2**60, 2**60 + 1], [0.5, 1.0], ["1", "01"]):
        frame = pl.DataFrame({"x": ["p", "q"], "y": labels})
        assert set(train_both(quick_store, frame).classes) == set(labels)


def test_integer_labels_too_long_for_a_double(quick_store):
    labels = [2**53, 2**53 + 1, None]
    frame = pl.DataFrame({"x": ["p", "q", "q"], "y": labels})
    wide = ["UBIGINT", "HUGEINT", "DECIMAL(38, 0)"] if quick_store.name == "duckdb" else ["numeric"]
    for type_ in wide:
        model = train_both(quick_store, frame, types={"y": type_})
        assert [repr(label) for label in model.classes] == [repr(label) for label in labels[:2]]
        assert treegen.evaluate(model, **quick_store.put(frame, {"y": type_})).accuracy == 1


def test_very_many_classes(duckdb_store):
    frame = plain(1500).with_columns(y=pl.format("c{}", (pl.col("x") * 25).cast(pl.Int64)))
    assert len(train_both(duckdb_store, frame, max_depth=4).classes) > 100


def test_bin_edges(store):
    random, rows = np.random.default_rng(2), 4000
    spread = random.normal(size=rows)
    columns = {
        "zeros": np.where(random.random(rows) < 0.7, 0, np.abs(spread) * 1e-3 ** (spread < 0)),
        "outlier": np.append(spread[1:], 1e300),
        "infinite": np.where(np.abs(spread) > 1, spread * np.inf, spread),
        "close": 1 + random.integers(300, size=rows) * 2.0**-52,
        "bins255": np.append(np.arange(rows - 1) % 254, 1e9),
        "bins256": np.arange(rows) % 256.0,
        "constant": np.full(rows, 7.0),
    }
    frame = pl.DataFrame(columns | {"y": np.where(spread > 0, "a", "b")})
    with open_dataset(**store.put(frame)) as dataset:
        found = dataset.counter(infer_schema(dataset, "y", Options())).schema.bins
    for bins, expected in zip(found, map(find_bins, columns.values()), strict=True):
        assert (bins.exact, bins.edges.tolist()) == (expected.exact, expected.edges.tolist())


def test_columns_with_more_cells_than_are_fetched(quick_store, caplog, monkeypatch):
    monkeypatch.setattr(profiles, "MOST_CELLS", 100)
    frame = plain(900).with_columns(
        key=pl.format("u{}", pl.int_range(900)),
        stamp=pl.format(
            "2024-01-01 10:{}:{}", pl.int_range(900) // 30 + 10, pl.int_range(900) % 30 + 10
        ),
    )
    frame = frame.with_columns(frame["x"].round(4).cast(pl.String).scatter(5, "NA"))
    model = train_both(quick_store, frame, caplog, target="y", max_depth=3)
    assert [feature.name for feature in model.features] == ["x", "z", "group"]
    assert model.tested["x"].missing == ("NA",)

    repeated = frame.with_columns(key=pl.format("u{}", pl.int_range(900) // 3))
    with pytest.raises(treegen.TreegenError, match=r"'key' has over .* categories"):
        treegen.train(**quick_store.put(repeated), target="y", categorical="key")


def test_very_many_categories(quick_store):
    frame = plain(70_000).insert_column(0, pl.format("k{}", pl.int_range(70_000) // 2).alias("key"))
    assert train_both(quick_store, frame, max_depth=1).n_leaves == 2


def test_a_level_too_large_for_one_result(duckdb_store, monkeypatch):
    monkeypatch.setattr(counting, "_FETCHED", 1500)
    monkeypatch.setattr(counting, "_SCORED", 200)
    assert train_both(duckdb_store, plain(2000), max_depth=5).n_leaves > 20


def test_gains(quick_store):
    frame = awkward(400)
    assert treegen.information_gain(**quick_store.put(frame)) == treegen.information_gain(frame)


def test_evaluation(store):
    model = treegen.train(awkward(1000), max_depth=5, prune=False)
    fresh = awkward(1000, seed=5).with_columns(pl.col("label").replace("mid", "new"))
    assert treegen.evaluate(model, **store.put(fresh)) == treegen.evaluate(model, fresh)


def test_spark_counts_columns_of_many_types_in_one_scan(spark_store):
    random = np.random.default_rng(0)
    small, large, flag, case = random.integers(2, size=(4, 300))
    frame = pl.DataFrame(
        {
            "small": small,
            "large": large,
            "narrow": flag * 1.0,
            "flag": flag == small,
            "case": np.array(["a", "A"])[case],
            "word": np.array(["x", "y"])[large],
            "label": small + 2 * (case ^ flag),
        }
    )
    types = {"small": "tinyint", "narrow": "float", "case": "string collate utf8_lcase"}
    assert "case" in train_both(spark_store, frame, types=types).tested
