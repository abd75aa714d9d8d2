"""One column that gives the label away is pointed out."""

import numpy as np
import polars as pl
import pytest

import treegen
from treegen.training.notices import leak_notice


def refunds(rows, noise):
    random = np.random.default_rng(0)
    left = random.random(rows) < 0.4
    refund = (left ^ (random.random(rows) < noise)) * random.uniform(1, 50, rows)
    return pl.DataFrame({"age": random.normal(size=rows), "refund": refund, "left": left})


def test_a_column_that_gives_the_label_away():
    assert "'refund' alone" in leak_notice(treegen.train(refunds(2000, noise=0.002)))


def test_a_strong_column_or_a_small_table_is_no_leak():
    assert leak_notice(treegen.train(refunds(2000, noise=0.05))) is None
    assert leak_notice(treegen.train(refunds(90, noise=0))) is None


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_a_list_is_judged_as_a_tree_is(objective):
    def notice(rows, noise):
        return leak_notice(treegen.train(refunds(rows, noise), shape="list", objective=objective))

    assert "'refund' alone" in notice(2000, noise=0.002)
    assert notice(2000, noise=0.05) is None
    assert notice(90, noise=0) is None


def test_a_list_that_needs_two_columns_has_no_leak():
    frame = refunds(2000, noise=0).with_columns(left=pl.col("left") | (pl.col("age") > 1))
    assert leak_notice(treegen.train(frame, shape="list")) is None
