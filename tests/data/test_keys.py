"""Columns that name who a row is about are left out and held out whole. Others are used."""

import re

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.conftest import quick_store  # noqa: F401
from treegen import training
from treegen.data import infer_schema, open_dataset
from treegen.data.sql import profiles
from treegen.errors import TreegenError
from treegen.formats.model_file import to_text
from treegen.model.options import Options


def decided(arguments, **options):
    """The features, and the column that groups the rows."""
    arguments = arguments if isinstance(arguments, dict) else {"data": arguments}
    with open_dataset(**arguments) as dataset:
        schema = infer_schema(dataset, None, Options(**options))
    return [column.feature.name for column in schema.features], schema.held_out.column


def patients(name, spell):
    """Four visits each, which share nothing but a random label."""
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(60), 4)
    labels = random.choice(["ill", "well"], 60)[who]
    return pl.DataFrame({name: map(spell, who), "pulse": random.normal(size=240), "y": labels})


def customers(name="customer_id", count=1500, each=6, seed=0):
    """Snapshots of customers whose traits barely change, and say little about the label."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), each)
    tenure = random.normal(size=count)
    churns = random.random(count) < np.where(tenure < -0.5, 0.6, 0.25)
    return pl.DataFrame(
        {
            name: random.choice(10**7, count, replace=False)[who],
            "income": random.integers(20_000, 90_000, count)[who],
            "age": random.integers(18, 80, count)[who],
            "tenure": tenure[who],
            "spend": random.normal(size=len(who)),
            "y": churns[who],
        }
    )


TRAITS = ["income", "age", "tenure", "spend"]


@pytest.mark.parametrize(
    ("name", "spell"),
    [("email", "p{}@example.org".format), ("k", "P-{}".format), ("patient", int)],
)
def test_patients_are_left_out_and_held_out_whole(name, spell, caplog):
    assert decided(patients(name, spell)) == (["pulse"], name)
    assert f"'{name}' (a repeated identifier)" in caplog.text
    assert "held out together" in caplog.text


def test_no_address_reaches_the_model_or_a_notice(caplog):
    frame = patients("contact", "p{}@example.org".format)
    frame[0, "contact"] = "P0@example.org"
    assert "example.org" not in to_text(treegen.train(frame)) + caplog.text


@pytest.mark.parametrize("name", ["customer_id", "k"])
@pytest.mark.parametrize("options", [{}, {"ignore": "KEY"}, {"only": TRAITS}, {"group": "KEY"}])
def test_an_unused_key_still_groups_the_rows(quick_store, name, options):  # noqa: F811
    options = {key: name if value == "KEY" else value for key, value in options.items()}
    frame = customers(name).with_columns(pl.format("c{}", name).alias(name))
    assert decided(frame, **options) == (TRAITS, name)
    assert decided(quick_store.put(frame), **options) == (TRAITS, name)


@pytest.mark.parametrize("options", [{}, {"ignore": "customer_id"}])
def test_the_reported_accuracy_holds_on_new_customers(options):
    with open_dataset(customers()) as dataset:
        fit = training.train(dataset, None, Options(objective="label", **options))
    real = treegen.evaluate(fit.model, customers(count=20_000, each=1, seed=1)).accuracy
    assert fit.model.held_out.accuracy == pytest.approx(real, abs=0.03)


@pytest.mark.parametrize("name", ["postcode", "product_code"])
@pytest.mark.parametrize("spell", [int, "N{}".format])
@pytest.mark.parametrize(("codes", "rates"), [(200, (0, 1)), (40, (0.2, 0.7))])
def test_a_code_with_real_signal_is_used(name, spell, codes, rates):
    random = np.random.default_rng(0)
    code = random.integers(codes, size=4000)
    frame = pl.DataFrame(
        {
            name: map(spell, code),
            "price": random.normal(size=codes)[code],
            "age": random.integers(18, 80, 4000),
            "y": random.random(4000) < random.choice(rates, codes)[code],
        }
    )
    assert decided(frame) == ([name, "price", "age"], None)


@pytest.mark.parametrize("values", [30, 100, 1000])
def test_a_number_that_decides_the_label_is_used(values):
    x = np.random.default_rng(0).integers(values, size=4 * values)
    frame = pl.DataFrame({"x": x, "square": x * x, "y": (4 * x // values) % 2})
    assert decided(frame) == (["x", "square"], None)


def test_a_column_that_is_asked_for_stays():
    frame = patients("k", "P-{}".format)
    assert decided(frame, categorical="k") == (["k", "pulse"], None)


def test_retraining_keeps_the_old_columns_and_names_new_ones(caplog):
    frame = customers().with_columns(day=pl.lit("2024-01-31"))
    old = treegen.train(frame, "y", max_depth=2)
    frame = frame.with_columns(refund=pl.col("y") * 2.5)
    caplog.clear()
    assert [feature.name for feature in treegen.train(frame, old=old).features] == TRAITS
    assert re.findall(r"'(\w+)' \(new", caplog.text) == ["refund"]
    asked = treegen.train(frame, old=old, only=[*TRAITS, "refund"])
    assert list(asked.tested) == ["refund"]


@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}])
def test_groups_serve_the_probability_objective(quick_store, options):  # noqa: F811
    frame = customers(count=600)
    for arguments in ({"data": frame}, quick_store.put(frame)):
        model = treegen.train(**arguments, objective="probability", max_depth=3, **options)
        assert model.nodes[0].split.feature == "tenure"


def test_keys_and_times_too_many_to_fetch(quick_store, monkeypatch):  # noqa: F811
    monkeypatch.setattr(profiles, "MOST_CELLS", 100)
    at = pl.datetime(2024, 1, 1) + pl.duration(minutes=pl.int_range(pl.len()))
    frame = customers("k").with_columns(k=pl.format("c{}", "k"))
    stored = quick_store.put(frame.insert_column(0, at.cast(pl.String).alias("at")))
    assert decided(stored) == (TRAITS, "k")
    with open_dataset(**stored) as dataset:
        times = dataset.table(infer_schema(dataset, None, Options(time="at"))).times
    assert set(np.diff(np.sort(times))) == {60}


def histories(name, spell, count, each):
    """Many rows for each individual, which share only a tendency in the label."""
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(count), each)
    labels = (random.random(count) < 0.4)[who] ^ (random.random(len(who)) < 0.15)
    return pl.DataFrame({name: map(spell, who), "x": random.normal(size=len(who)), "y": labels})


@pytest.mark.parametrize(
    ("name", "spell", "count", "each"),
    [
        ("loan_id", "L{}".format, 200, 24),
        ("policy_number", lambda at: 500_000 + 13 * at, 200, 12),
        ("billing_account_no", "A{}".format, 100, 30),
        ("Full Name", "Ann Smith {}".format, 100, 20),
        ("contact", "+44 7700 9{:05}".format, 100, 20),
        ("customer", "C{}".format, 20, 100),
        ("order_id", lambda at: 3_000_000 + 977 * at, 500, 12),
        ("order_id", lambda at: at + 0.5, 500, 2),
        ("StoreID", int, 25, 400),
    ],
)
def test_an_individual_with_a_long_history_is_left_out(name, spell, count, each):
    assert decided(histories(name, spell, count, each)) == (["x"], name)


@pytest.mark.parametrize(
    ("name", "count", "each"),
    [("policy_code", 100, 20), ("vin", 500, 12), ("device", 12, 50), ("plan_id", 19, 50)],
)
def test_a_kind_of_thing_is_used(name, count, each):
    assert decided(histories(name, "K{}".format, count, each)) == ([name, "x"], None)


def test_text_with_some_common_values_is_used():
    towns = [f"town {at // 2}" for at in range(600)] + ["Paris", "Lyon"] * 200
    frame = pl.DataFrame({"town": towns, "x": [1, 2] * 500, "y": ["a", "b"] * 500})
    assert decided(frame) == (["town", "x"], None)


def test_amounts_under_a_word_for_an_individual_are_used():
    assert decided(histories("account", lambda at: at / 4, 50, 2)) == (["account", "x"], None)


def test_a_key_that_seldom_repeats_is_only_left_out():
    frame = histories("order_id", lambda at: 7 * min(at, 95), 100, 1)
    assert decided(frame) == (["x"], None)


SENTENCES = [f"I found the {a} {b}" for a in ("soup", "room", "film") for b in ("great", "dull")]


@pytest.mark.parametrize(
    "reviews",
    [
        SENTENCES,
        [f"{each} on day {day}" for each in SENTENCES for day in range(5)] * 3,
        [f"我觉得这家店的{each}很好" for each in "汤面饭菜茶酒"],
    ],
    ids=["distinct", "repeated", "without spaces"],
)
def test_free_text_alone_stops_the_run(reviews):
    frame = pl.DataFrame({"review": reviews, "mood": ["pos", "neg"] * (len(reviews) // 2)})
    with pytest.raises(TreegenError, match=r"no usable feature: .*'review' \(free text\)"):
        decided(frame)
    assert decided(frame, categorical="review") == (["review"], None)


@pytest.mark.parametrize("cells", [SENTENCES * 5, [f"code{at}" for at in range(30)]])
def test_a_list_of_choices_or_codes_may_be_the_only_feature(cells):
    assert decided(pl.DataFrame({"x": cells, "y": ["a", "b"] * 15})) == (["x"], None)


def test_a_word_for_a_missing_value_is_no_label(quick_store, caplog):  # noqa: F811
    frame = pl.DataFrame({"x": [1, 9, 5] * 10, "late": ["Yes", "No", "nan"] * 10})
    for source in ({"data": frame}, quick_store.put(frame)):
        model = treegen.train(**source)
        assert model.classes == ("No", "Yes")
        evaluation = treegen.evaluate(model, **source)
        assert (evaluation.rows, evaluation.accuracy) == (20, 1)
    assert "skipped 10 rows with no label in 'late'" in caplog.text
    kept = treegen.train(frame, categorical="late")
    assert treegen.train(frame, old=kept).classes == ("No", "Yes", "nan")
    assert treegen.evaluate(kept, frame).rows == 30
