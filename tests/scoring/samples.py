"""Seeded loans, of which about one in nine defaults."""

from dataclasses import replace

import numpy as np
import polars as pl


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
