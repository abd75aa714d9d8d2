"""What must hold of retraining whichever options meet."""

import math

import numpy as np
import polars as pl
import pytest

import treegen
from tests.laws.cases import CASES, table
from treegen.model.interpreter import find_leaf


@pytest.fixture(scope="module", params=range(len(CASES)), ids=lambda at: str(CASES[at]))
def trained(request, tmp_path_factory):
    """A case, the seed of its table, and its model."""
    case, seed = CASES[request.param], request.param
    return case, seed, case.fit(table(seed), tmp_path_factory.mktemp("old")).model


def drifted(case, seed):
    """The old signal is weaker or reversed, and in the latest fifth of the days it is gone."""
    # A monotone tree and a list of segments must keep an order, which a reversal would break.
    is_ordered = "increasing" in case.options or "shape" in case.options
    signal = 0.6 if is_ordered else [0.6, 0.3, -0.5][seed % 3]
    earlier = table(seed + 100, signal=signal).filter(pl.col("day") < 80)
    latest = table(seed + 200, signal=0).filter(pl.col("day") >= 80)
    return pl.concat([earlier, latest])


def masses(case, rows):
    """Each row's weight times that of its class."""
    is_yes = (rows["y"] == "yes").to_numpy()
    mass = rows["w"].to_numpy() if "weight" in case.options else np.ones(len(rows))
    if "count" in case.options:
        mass = mass * rows["n"].to_numpy()
    class_weight = case.options.get("class_weight", {"yes": 1})
    if class_weight == "balanced":
        class_weight = {"yes": mass[~is_yes].sum() / mass[is_yes].sum()}
    return mass * np.where(is_yes, class_weight["yes"], 1)


def recounted_losses(model, rows, mass):
    """Each row's loss under the model's objective, once its leaves are fitted to these rows."""
    leaves = np.array([find_leaf(model, row) for row in rows.to_dicts()])
    is_yes = (rows["y"] == "yes").to_numpy()
    rates = np.bincount(leaves, mass * is_yes)[leaves] / np.bincount(leaves, mass)[leaves]
    if model.objective == "probability":
        return -mass * np.log(np.where(is_yes, rates, 1 - rates))
    return mass * ((rates > 0.5) != is_yes)


def test_the_same_rows_change_no_label(trained, tmp_path):
    case, seed, old = trained
    new = case.fit(table(seed), tmp_path, old=old).model
    rows = pl.concat([table(seed), drifted(case, seed)])
    assert treegen.predict(new, rows) == treegen.predict(old, rows)


def test_new_rows_are_fitted_no_worse_than_by_the_old_splits(trained, tmp_path):
    case, seed, old = trained
    rows = drifted(case, seed)
    new = case.fit(rows, tmp_path, old=old).model
    if "count" in case.options:
        rows = rows.filter(pl.col("n") > 0)
    mass = masses(case, rows)
    added = recounted_losses(new, rows, mass) - recounted_losses(old, rows, mass)
    assert added.sum() <= 2 * math.sqrt(len(rows)) * added.std() + 1e-9
