"""Seeded loans, of which about one in nine defaults, and tables for models of the mean."""

from dataclasses import replace

import numpy as np
import polars as pl

from tests.trees import prices
from treegen.model import Cut, Feature, Model, Node
from treegen.model.options import Options


def loans(rows, seed, shift=0.0):
    random = np.random.default_rng(seed)
    debt = random.normal(5000 + shift, 1500, rows).round()
    plan = random.choice(["basic", "plus", "pro"], rows, p=[0.5, 0.3, 0.2])
    risk = 0.02 + 0.6 * (debt > 7000) + 0.5 * ((plan == "pro") & (debt > 5500))
    outcome = np.where(random.random(rows) < risk, "default", "repaid")
    return pl.DataFrame({"debt": debt, "plan": plan, "outcome": outcome})


def weighted_loans():
    """With counts `n` and weights `w` that add up exactly, and with missing and unseen cells."""
    random, at = np.random.default_rng(2), pl.int_range(pl.len())
    return loans(300, 1).with_columns(
        plan=pl.when(at % 7 == 0).then(pl.lit("gold")).when(at % 7 != 1).then("plan"),
        outcome=pl.when(at % 50 != 0).then("outcome"),
        n=random.integers(0, 9, 300),
        w=random.integers(0, 20, 300) / 4,
    )


def expanded(rows):
    return rows[np.repeat(np.arange(len(rows)), rows["n"])].drop("n")


def with_columns_named(model, count, weight):
    return replace(model, options=replace(model.options, count=count, weight=weight))


def houses(rows, seed):
    """For `prices`, with counts `n`, weights `w` and some empty prices."""
    random = np.random.default_rng(seed)
    area, zone = random.uniform(0, 150, rows), random.choice(["centre", "coast", "suburb"], rows)
    price = 3 * area + 60 * (zone != "suburb") + random.normal(0, 30, rows)
    price[::40] = np.nan
    counts, weights = random.integers(0, 4, rows), random.integers(0, 20, rows) / 4
    frame = pl.DataFrame({"area": area, "zone": zone, "price": price, "n": counts, "w": weights})
    return frame.fill_nan(None)


def pricer(count, weight):
    return replace(prices(), options=Options(count=count, weight=weight))


def two_leaves(low, high):
    """The mean of `y` where `x` is 0, and where it is 1."""
    nodes = (Node(split=Cut("x", (0.5,), 0), children=(1, 2)), Node(low), Node(high))
    return Model("y", (), (Feature("x", "number", False),), nodes, objective="mean")


def _extreme(answers, targets, figures):
    return two_leaves(*answers), pl.DataFrame({"x": [0, 0, 1, 1], "y": targets}), figures


def _steps(unit, offset=0.0):
    targets = [offset + unit * step for step in range(4)]
    return _extreme((offset + unit / 2, offset + 2.5 * unit), targets, (0.8, unit / 2, unit / 2))


# A model, a table, and their R², RMSE and MAE.
EXTREMES = [
    _steps(1e300),
    _steps(1e-300),
    _steps(1.0, offset=1e15),
    _extreme((0.0, 0.0), [1e15, 1e15 + 1, 1e15 + 2, 1e15 + 3], (-0.8e30, 1e15, 1e15)),
    _extreme((1e300, 0.0), [1e300, 1e300, 1e-300, -1e-300], (1, 1e-300 / 2**0.5, 0.5e-300)),
    _extreme((1e308, 1e308), [-1e308, 1e308, 1e308, 1e308], (-1 / 3, 1e308, 0.5e308)),
    _extreme((0.1, 0.1), [0.1] * 4, (1, 0, 0)),
    _extreme((0.1, 2.1), [0.1] * 4, (0, 2**0.5, 1)),
    _extreme((0.0, 0.0), [0.0] * 4, (1, 0, 0)),
]
