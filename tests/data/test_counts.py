"""A table with counts is read, counted and trained on as its expanded rows would be."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.conftest import quick_store, store  # noqa: F401
from treegen import training
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.counter import FOLDS
from treegen.errors import TreegenError
from treegen.formats.model_file import to_text
from treegen.model.options import Options


def counted(rows=500, most=8):
    """With missing cells, rows without a label, and a category and a class whose counts are 0."""
    random = np.random.default_rng(0)
    x, plan = random.normal(size=rows), random.choice(["a", "b", "c"], rows)
    frame = pl.DataFrame(
        {
            "x": x,
            "plan": plan,
            "site": random.integers(12, size=rows),
            "day": random.integers(40, size=rows),
            "w": random.choice([0.5, 1, 3], rows),
            "n": random.integers(0, most, rows),
            "y": np.where(x + (plan == "a") + random.normal(size=rows) > 0.5, "yes", "no"),
        }
    )
    frame[0, "plan"], frame[0, "y"], frame[0, "n"] = "never", "maybe", 0
    frame[1, "x"] = frame[2, "plan"] = frame[3, "y"] = None
    return frame


def expanded(frame):
    return frame[np.arange(len(frame)).repeat(frame["n"])].drop("n")


ROLES = [
    {},
    {"weight": "w"},
    {"group": "site"},
    {"time": "day"},
    {"group": "site", "time": "day"},
]


def fold_rows(counter):
    return counter.total([counter.select([fold]) for fold in range(FOLDS)])[0]


@pytest.mark.parametrize("roles", ROLES, ids=str)
def test_a_counter_gives_the_sums_of_the_expanded_rows(quick_store, roles):  # noqa: F811
    check_counter(quick_store, roles)


def test_counts_with_weights_and_times_on_every_engine(store):  # noqa: F811
    check_counter(store, {"weight": "w", "time": "day"})


def check_counter(engine, roles):
    frame, options = counted(), Options(only=("x", "plan"), **roles)
    with open_dataset(expanded(frame)) as dataset:
        plain = dataset.counter(infer_schema(dataset, "y", options))
    for source in ({"data": frame}, engine.put(frame)):
        with open_dataset(**source) as dataset:
            counter = dataset.counter(infer_schema(dataset, "y", replace(options, count="n")))
            assert counter.schema.features == plain.schema.features
            assert counter.schema.rows == plain.schema.rows
            assert np.array_equal(counter.schema.bins[0].edges, plain.schema.bins[0].edges)
            assert np.array_equal(counter.schema.category_rows[1], plain.schema.category_rows[1])
            everyone = range(FOLDS)
            whole = counter.total([counter.select(everyone)])
            assert np.array_equal(whole, plain.total([plain.select(everyone)]))
            folds, expected = fold_rows(counter), fold_rows(plain)
            assert np.array_equal(folds.sum(axis=0), expected.sum(axis=0))
            if not dataset.in_engine:
                assert np.array_equal(folds, expected)
            elif "group" not in roles:
                assert folds.sum(axis=1) == pytest.approx(expected.sum(axis=1), rel=0.1)
            sample = counter.sample(np.array([0.5, 0.5]))
            assert sample.counts is None
            assert len(sample.labels) == pytest.approx(plain.schema.rows / 2, rel=0.21)


def trained(data, target="y", **arguments):
    """The model, without what only one of the two tables has, and its report."""
    others = {name: arguments.pop(name) for name in ("old", "overrides") if name in arguments}
    source = data if isinstance(data, dict) else {"data": data}
    with open_dataset(**source) as dataset:
        fit = training.train(dataset, target, Options(**arguments), **others)
    model = replace(fit.model, options=replace(fit.model.options, count=None), left_out={})
    return to_text(model), fit.ranking


OVERRIDES = "CASE WHEN plan = 'b' AND site < 3 THEN 'no' END"
OPTIONS = [
    *ROLES,
    {"objective": "probability"},
    {"objective": "probability", "weight": "w", "all_rows": True},
    {"shape": "list"},
    {"shape": "list", "objective": "probability"},
    {"algorithm": "id3", "max_depth": 3},
    {"prune": False, "min_leaf": 20},
    {"flag": 0.2, "positive": "yes", "unseen": "review", "max_leaves": 4},
    {"split_first": "plan", "criterion": "gain-ratio", "missing": "c", "ignore_case": True},
    {"class_weight": "balanced", "increasing": "x", "positive": "yes"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_model_and_its_figures_are_those_of_the_expanded_rows(options):
    frame, options = counted(200), {"only": ("x", "plan"), **options}
    assert trained(frame, count="n", **options) == trained(expanded(frame), **options)


@pytest.mark.parametrize("options", [{}, {"prune": False, "min_leaf": 20, "weight": "w"}], ids=str)
def test_overrides_and_retraining(quick_store, tmp_path, options):  # noqa: F811
    (path := tmp_path / "overrides.sql").write_text(OVERRIDES)
    frame, options = counted(200), {"only": ("x", "plan"), **options}
    old = treegen.train(expanded(frame.head(100)), "y", overrides=path, **options)
    expected = trained(expanded(frame), old=old, **options)
    for source in (frame, quick_store.put(frame)):
        assert trained(source, count="n", old=old, **options) == expected


def group_by(scale=1):
    """Numbered rows, as published tables have, with a rate that depends on `a` and `b`."""
    rows = []
    for a, b, c in itertools.product("pqr", "uvwx", range(5)):
        yes = 100 + 500 * (a == "p") + 200 * (b == "u") + c
        rows += [(a, b, c, yes * scale, "yes"), (a, b, c, (1000 - yes) * scale, "no")]
    frame = pl.DataFrame(rows, ["a", "b", "c", "n", "y"], orient="row")
    return frame.with_row_index("line", 1).cast({"line": pl.Int64})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"all_rows": True, "weight": "c"},
        {"objective": "probability"},
        {"objective": "probability", "all_rows": True, "max_leaves": 4},
        {"shape": "list"},
        {"algorithm": "id3"},
    ],
    ids=str,
)
def test_a_total_far_beyond_memory(quick_store, options):  # noqa: F811
    frame = group_by(200_000)
    source = quick_store.put(frame)
    if options.get("objective") and options.get("all_rows"):
        source = {"data": frame}
    model = treegen.train(**source, count="n", **options)
    assert model.overall.rows == 12 * 10**9
    assert treegen.classify(model, {"a": "p", "b": "v", "c": 1}) == "yes"
    assert treegen.classify(model, {"a": "q", "b": "v", "c": 1}) == "no"


def test_a_threshold_is_placed_by_all_the_counts(quick_store):  # noqa: F811
    x = np.arange(3000) / 4
    frame = pl.DataFrame({"x": x, "n": np.where(x < 500, 10**6, 3), "y": x > 499.8})
    for source in ({"data": frame}, quick_store.put(frame)):
        model = treegen.train(**source, count="n", objective="label")
        assert [leaf.counts for leaf in model.nodes[1:]] == [(2 * 10**9, 0), (0, 3000)]


@pytest.mark.parametrize("options", [{}, {"prune": False}], ids=str)
def test_the_weights_of_a_group_by_are_counts(quick_store, caplog, options):  # noqa: F811
    frame = group_by()
    frame[3, "n"] = 0
    expected = trained(expanded(frame.drop("line")), **options)
    assert trained(frame, weight="n", **options) == expected
    assert caplog.text.count("read 'n' as a count of rows") == 1
    model = treegen.train(**quick_store.put(frame), weight="n", **options)
    assert (model.options.count, model.options.weight) == ("n", None)
    assert model.overall.rows == frame["n"].sum()
    assert treegen.train(frame, old=model, weight="n").options == model.options


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.with_columns(pl.col("n") + 0.5),
        lambda frame: pl.concat([frame, frame.head(1)]).drop("line"),
        lambda frame: frame.with_columns(c=pl.col("line") / 7),
    ],
    ids=["fractions", "two rows alike", "no shared features"],
)
def test_other_weights_stay_weights(quick_store, change):  # noqa: F811
    frame = change(group_by())
    for source in ({"data": frame}, quick_store.put(frame)):
        model = treegen.train(**source, weight="n")
        assert (model.options.count, model.overall.rows) == (None, len(frame))


@pytest.mark.parametrize("role", ["count", "weight"])
def test_the_row_names_of_a_two_by_two_table_are_no_feature(role):
    rows = [(1, "p", "yes", 60), (2, "p", "no", 40), (3, "q", "yes", 30), (4, "q", "no", 70)]
    model = treegen.train(rows, "y", columns=["rownames", "a", "y", "n"], **{role: "n"})
    assert [feature.name for feature in model.features] == ["a"]
    assert model.overall.rows == 200


def test_retraining_says_that_the_old_model_asks_for_the_counts():
    frame = group_by()
    old = treegen.train(frame, count="n")
    renamed = frame.rename({"n": "rows"})
    with pytest.raises(TreegenError, match="no column 'n', which the old model has as count="):
        treegen.train(renamed, old=old)
    assert treegen.train(renamed, old=old, count="rows").overall.rows == old.overall.rows


def test_values_that_few_stored_rows_hold_are_no_identifiers():
    frame = pl.DataFrame({"code": [f"c{at}" for at in range(30)], "k": "k", "n": 40})
    frame = frame.with_columns(y=pl.int_range(30) % 2)
    assert list(treegen.train(frame, count="n").tested) == ["code"]


@pytest.mark.parametrize(("cell", "found"), [("-1", "-1.0"), ("2.5", "2.5"), ("", "missing")])
def test_a_wrong_count_is_refused(quick_store, tmp_path, cell, found):  # noqa: F811
    (path := tmp_path / "t.csv").write_text(f"x,n,y\na,3,p\nb,{cell},q\n")
    message = f"the count in 'n' is {found}; it must be a whole number"
    with pytest.raises(TreegenError, match=f"line 3: {message}"):
        treegen.train(path, count="n")
    with pytest.raises(TreegenError, match=message):
        treegen.train(**quick_store.put(pl.read_csv(path)), count="n")


@pytest.mark.parametrize(("count", "message"), [(0, "every count"), (1e30, "the limit is")])
def test_a_total_of_nothing_or_too_much_is_refused(count, message):
    with pytest.raises(TreegenError, match=message):
        treegen.train([{"x": 1, "n": count, "y": "a"}], count="n")
