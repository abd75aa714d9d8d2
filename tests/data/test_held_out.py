"""Folds and samples keep groups whole and hold out the latest rows, from every source."""

from contextlib import contextmanager
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import treegen
from tests.data.sql.conftest import store  # noqa: F401
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.counter import ALL_FOLDS
from treegen.model.options import Options


@pytest.fixture(params=["memory", "engine"])
def source(request, store):  # noqa: F811
    return store.put if request.param == "engine" else lambda frame: {"data": frame}


@contextmanager
def opened(arguments, **options):
    with open_dataset(**arguments) as dataset:
        options = Options(**options)
        yield dataset, infer_schema(dataset, "y", options), options


def rows_by_fold(arguments, **options):
    """Shape (folds, classes)."""
    with opened(arguments, **options) as (dataset, schema, _):
        counter = dataset.counter(schema)
        parts = [counter.select([fold]) for fold in ALL_FOLDS]
        return np.concatenate([counter.total([part])[0] for part in parts]), counter.schema.held_out


def visits(people=20, each=6):
    """The label names the person, so that counts by class show where each one went."""
    who = np.repeat(np.arange(people), each)
    x = np.random.default_rng(0).normal(size=len(who))
    month = np.tile(np.arange(each), people)
    return pl.DataFrame({"who": [f"p{at}" for at in who], "month": month, "x": x, "y": who})


def test_groups_stay_whole(source):
    rows, held_out = rows_by_fold(source(visits()), group="who")
    assert held_out == ("groups", "who")
    assert (rows.max(axis=0) == 6).all()
    assert (rows.sum(axis=1) == 24).all()


def test_groups_with_times_hold_out_those_that_end_last(source):
    frame = visits().with_columns(pl.col("month") + pl.col("y"))
    rows, _ = rows_by_fold(source(frame), group="who", time="month")
    assert (rows.max(axis=0) == 6).all()
    assert rows[-1].nonzero()[0].tolist() == [16, 17, 18, 19]


TIMES = {
    "number": lambda moment: moment.timestamp(),
    "date": lambda moment: moment.date(),
    **{
        form: lambda moment, form=form: moment.strftime(form)
        for form in ("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m-%d-%y", "%b %d, %Y %I:%M %p")
    },
}


@pytest.mark.parametrize("form", TIMES)
def test_the_last_fold_holds_the_latest_rows(source, form):
    if form not in ("date", "%d/%m/%Y") and "sql" in type(source(visits())["data"]).__module__:
        pytest.skip("text is read in Python, and Spark is slow")
    days = np.random.default_rng(0).permutation(100)
    when = [TIMES[form](datetime(2023, 11, 1) + timedelta(int(day))) for day in days]
    frame = pl.DataFrame({"when": when, "x": days % 7, "y": days >= 80})
    rows, held_out = rows_by_fold(source(frame), time="when")
    assert held_out == ("latest", "when")
    assert rows[-1].tolist() == [0, 20]


def test_the_whole_table_is_the_same_from_every_source(source):
    frame = visits().with_columns(
        x=pl.when(pl.col("month") > 0).then("x"), kind=pl.when(pl.col("y") > 3).then(pl.lit("a"))
    )

    def rows(arguments):
        with opened(arguments, ignore="who", time="month") as (dataset, schema, _):
            table = dataset.table(schema)
        values = [table.labels, table.times, *(column.values for column in table.columns)]
        return sorted(map(tuple, np.nan_to_num(values, nan=-9).T))

    assert rows(source(frame)) == rows({"data": frame})


def test_a_sample_takes_whole_groups_in_any_order(source):
    frame, samples = visits(500), []
    for rows in (frame, frame.reverse()):
        with opened(source(rows), group="who", categorical="y") as (dataset, schema, _):
            table = dataset.counter(schema).sample(np.full(500, 0.2))
            samples.append(np.bincount(table.labels, minlength=500))
    assert samples[0].tolist() == samples[1].tolist()
    assert set(samples[0]) == {0, 6}
    assert 400 < samples[0].sum() < 800


def test_a_sample_takes_repeated_rows_in_proportion(source):
    frame = pl.DataFrame({"x": ["a", "b", "c", "a"] * 1000, "y": [0, 1, 1, 0] * 1000})
    with opened(source(frame)) as (dataset, schema, _):
        table = dataset.counter(schema).sample(np.array([0.125, 0.25]))
    assert np.bincount(table.columns[0].values).tolist() == [250, 250, 250]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2024", "03/02/2024"], {"time": "c"}, "row 1.*the day or the month first"),
        (["2024-01-31", "soon"], {"time": "c"}, "row 2.*'soon' is not a real date"),
        (["2024-01-31", "2024-02-31"], {"time": "c"}, "'2024-02-31' is not a real date"),
        ([7, 7], {"time": "c"}, "no row is later"),
        (["a", "b"], {"group": "c"}, "has 2 values.*takes 5 or more"),
        (["a", "b"], {"group": "y"}, "'y' is the target; drop it from group="),
        (["a", "b"], {"group": "c", "only": "c"}, "both a feature and group="),
    ],
)
def test_a_column_that_cannot_hold_rows_out(cells, options, message):
    frame = pl.DataFrame({"c": cells * 5, "x": [1.5, 2.5] * 5, "y": ["a", "b"] * 5})
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.train(frame, "y", **options)
