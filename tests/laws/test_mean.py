"""What must hold of training and retraining for the mean, whichever options meet."""

import math
import shlex
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

import treegen
from tests.laws.cases import MEAN_CASES, amounts, expanded, flags
from treegen.cli import make_app
from treegen.model.interpreter import find_leaf

COMMAND = get_command(make_app())
# Factors and shifts of the target, which the cases take in turn.
UNITS = (2.0**-40, 0), (1e300, 0), (1e-300, 0), (1, 1e15)


@pytest.fixture(scope="module", params=range(len(MEAN_CASES)), ids=lambda at: str(MEAN_CASES[at]))
def trained(request, tmp_path_factory):
    """A case, its rows, and their model with its report."""
    case, rows = MEAN_CASES[request.param], amounts(request.param)
    return case, rows, case.fit(rows, tmp_path_factory.mktemp("old"))


def decisions(model):
    """All of a model but its options and the scale of its weights."""
    return [replace(node, weights=()) for node in model.nodes], model.ordered, model.deviation


def splits(model):
    return [(node.split, node.rows) for node in model.nodes]


def leaf_values(model):
    return np.array([node.label for node in model.tree_nodes if not node.split])


def is_pruned(case):
    return not case.options.keys() & {"algorithm", "prune"}


def r2(fit):
    return fit.model.held_out and fit.model.held_out.r2


def test_the_scale_of_the_weights_changes_nothing(trained, tmp_path):
    case, rows, plain = trained
    weights = pl.col("w") if "weight" in case.options else pl.lit(1)
    scaled = case.fit(rows.with_columns(w=weights * 0.037), tmp_path, weight="w")
    assert decisions(scaled.model) == decisions(plain.model)
    assert r2(scaled) == pytest.approx(r2(plain))


def test_a_table_of_counts_gives_the_model_of_its_expanded_rows(trained, tmp_path):
    case, rows, fit = trained
    counted = fit if "count" in case.options else case.fit(rows, tmp_path, count="n")
    plain = case.fit(expanded(rows), tmp_path, count=None)
    assert counted.model.overall.rows == plain.model.overall.rows
    assert counted.model.deviation == pytest.approx(plain.model.deviation, rel=1e-5)
    if case.counts_in_place:
        assert r2(counted) == pytest.approx(r2(plain), abs=0.15)
    else:
        assert splits(counted.model) == splits(plain.model)
        assert leaf_values(counted.model) == pytest.approx(leaf_values(plain.model))
        assert r2(counted) == pytest.approx(r2(plain), abs=1e-6)


def test_the_order_of_the_rows_changes_nothing(trained, tmp_path):
    case, rows, fit = trained
    shuffled = case.fit(rows.sample(fraction=1, shuffle=True, seed=0), tmp_path)
    assert (shuffled.model, shuffled.model.held_out) == (fit.model, fit.model.held_out)


def test_the_units_of_the_target_change_no_split(trained, tmp_path):
    case, rows, fit = trained
    factor, shift = UNITS[MEAN_CASES.index(case) % len(UNITS)]
    moved = case.fit(rows.with_columns(pl.col("y") * factor + shift), tmp_path)
    # An engine deals folds by a hash of the whole row, and pruning follows the folds.
    noise = 0.15 if case.counts_in_place else 0 if math.frexp(factor)[0] == 0.5 else 1e-6
    assert r2(moved) == pytest.approx(r2(fit), abs=noise)
    if case.counts_in_place and is_pruned(case):
        return
    assert splits(moved.model) == splits(fit.model)
    rounding = 0.002 * fit.model.deviation + math.ulp(shift)
    values = (leaf_values(moved.model) - shift) / factor
    assert values == pytest.approx(leaf_values(fit.model), abs=rounding)


def test_one_leaf_reports_no_more_than_chance(trained, tmp_path):
    case, _, _ = trained
    size = {} if is_pruned(case) else {"max_leaves": 1}
    fit = case.fit(amounts(4, signal=0), tmp_path, split_first=None, **size)
    n_learned = len(leaf_values(fit.model))
    assert n_learned == 1 or not size
    assert fit.sizes[n_learned] == pytest.approx(r2(fit), rel=1e-5)
    assert fit.sizes[1] <= 1e-9


def test_the_command_line_and_the_library_give_one_model(trained, tmp_path):
    case, rows, _ = trained
    options, (data, name) = case.keywords(tmp_path), case.saved(rows, tmp_path)
    source = [str(data), *(["--table", name] if name else [])]
    arguments = ["train", *source, *flags(options), "-o", str(tmp_path / "m.model.json")]
    assert not COMMAND.main(arguments, standalone_mode=False), shlex.join(arguments)
    assert treegen.load(tmp_path / "m.model.json") == treegen.train(data, table=name, **options)


def test_the_same_rows_change_no_prediction(trained, tmp_path):
    case, rows, fit = trained
    new = case.fit(rows, tmp_path, old=fit.model).model
    probes = pl.concat([rows, amounts(100)])
    assert treegen.predict(new, probes) == treegen.predict(fit.model, probes)


def recounted_losses(model, rows, mass):
    """Each row's squared error, once the leaves are fitted to these rows."""
    leaves, y = np.array([find_leaf(model, row) for row in rows.to_dicts()]), rows["y"].to_numpy()
    means = np.bincount(leaves, mass * y)[leaves] / np.bincount(leaves, mass)[leaves]
    return mass * (y - means) ** 2


def test_new_rows_are_fitted_no_worse_than_by_the_old_splits(trained, tmp_path):
    case, _, fit = trained
    # A monotone tree must keep an order, which a reversal would break.
    rows = amounts(101, signal=0.6 if "increasing" in case.options else -0.5)
    rows = rows.with_columns(pl.col("y") + 6 * (pl.col("region") == "west"))
    new = case.fit(rows, tmp_path, old=fit.model).model
    mass = rows["w"].to_numpy() if "weight" in case.options else np.ones(len(rows))
    if "count" in case.options:
        mass = mass * rows["n"].to_numpy()
    rows, mass = rows.filter(mass > 0), mass[mass > 0]
    added = recounted_losses(new, rows, mass) - recounted_losses(fit.model, rows, mass)
    assert added.sum() <= 2 * math.sqrt(len(rows)) * added.std() + 1e-9
