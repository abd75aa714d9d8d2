"""Monotone columns, proved from the regions of trees that are trained on random tables."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest

import treegen
from treegen.errors import TreegenError
from treegen.model.conditions import Condition
from treegen.model.rules import rules

CONSTRAINTS = {"increasing": ["up", "bit"], "decreasing": ["down"], "positive": "yes"}


def table(seed, rows=400):
    """The truth waves, so that a free tree breaks every constraint."""
    rng = np.random.default_rng(seed)
    up, down, free = rng.normal(size=(3, rows)).round(2)
    bit, kind = rng.integers(0, 2, rows), rng.choice(list("abcd"), rows)
    score = (
        2 * up + 2 * np.sin(3 * up) - down * free - 2 * down + np.where(kind == "a", -2, 1) * bit
    )
    is_yes = score + rng.logistic(size=rows) > seed % 3
    columns = {"up": up, "down": down, "free": free}
    for values in columns.values():
        values[rng.random(rows) < 0.1] = np.nan
    columns |= {"bit": bit, "kind": kind, "w": rng.integers(0, 4, rows)}
    return pl.DataFrame(columns | {"y": np.where(is_yes, "yes", "no")}, nan_to_null=True)


def span(condition):
    """Of the present values, or None if there are none."""
    if condition.only is None:
        return condition.gt, condition.le
    return (min(condition.only) - 1e-9, max(condition.only)) if condition.only else None


def violations(model, name, rises):
    """Every pair of leaves between which a row moves the wrong way as the column rises."""
    found, at = [], model.classes.index("yes")
    for first, second in permutations(rules(model), 2):
        low, high = (span(rule.when.get(name, Condition())) for rule in (first, second))
        shared = (first.when.keys() & second.when.keys()) - {name}
        if not (low and high and low[0] < high[1]):
            continue
        if any((first.when[each] & second.when[each]).is_empty for each in shared):
            continue
        less, more = (first.leaf, second.leaf) if rises else (second.leaf, first.leaf)
        labels_fall = (less.label, more.label) == ("yes", "no")
        if labels_fall or less.probabilities[at] > more.probabilities[at]:
            found.append((first.id, second.id))
    return found


def all_violations(model):
    ways = {"up": True, "bit": True, "down": False}
    return [pair for name, rises in ways.items() for pair in violations(model, name, rises)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {"objective": "label"},
        {"objective": "label", "prune": False},
        {"objective": "label", "class_weight": {"yes": 3}, "max_leaves": 12, "weight": "w"},
        {"objective": "probability"},
        {"objective": "probability", "max_leaves": 24, "flag": 0.2},
        {"objective": "probability", "prune": False, "min_leaf": 8},
        {"algorithm": "id3", "max_depth": 5},
        {"split_first": "down", "max_leaves": 10},
    ],
    ids=str,
)
def test_no_input_breaks_the_constraint_before_or_after_retraining(seed, options):
    model = treegen.train(table(seed), **CONSTRAINTS, **options)
    assert model.n_leaves > 1
    assert all_violations(model) == []
    assert all_violations(treegen.train(table(seed + 10), old=model)) == []


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize("rows", [40, 600])
def test_an_old_tree_that_breaks_it_is_repaired(objective, rows):
    data = table(0, rows)
    old = treegen.train(data, objective=objective, max_leaves=30, prune=False)
    assert all_violations(old)
    assert all_violations(treegen.train(data, old=old, **CONSTRAINTS)) == []


def test_a_column_that_only_goes_the_wrong_way_is_not_used():
    data = pl.DataFrame({"x": np.arange(200) % 50, "y": np.arange(200) % 50 < 10})
    assert treegen.train(data, increasing="x").n_leaves == 1
    assert treegen.train(data, decreasing="x").n_leaves == 2
    assert treegen.train(data, increasing="x", positive=False).n_leaves == 2


def test_booleans_are_ordered():
    data = pl.DataFrame({"x": [True, False] * 50, "y": ["no", "yes"] * 50})
    assert treegen.train(data, increasing="x", positive="yes").n_leaves == 1
    assert treegen.train(data, decreasing="x", positive="yes").n_leaves == 2


def test_the_positive_class_is_stored_so_that_retraining_keeps_the_direction():
    def rows(threshold):
        return pl.DataFrame({"x": np.arange(300) % 100, "y": np.arange(300) % 100 >= threshold})

    model = treegen.train(rows(30), increasing="x", objective="label", positive=True)
    old = treegen.train(rows(25), decreasing="x", objective="label")
    assert (model.positive, old.positive) == (True, False)
    assert treegen.train(rows(70), old=old).n_leaves == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": "kind", "positive": "yes"}, "'kind' holds categories, which have no order"),
        ({"increasing": "up"}, "neither class is rare, so increasing= could be about either"),
        ({"increasing": "upp"}, "no column 'upp'; did you mean 'up'"),
        ({"increasing": "up", "ignore": "up", "positive": "yes"}, "'up' is not among the features"),
        ({"increasing": "up", "decreasing": "up"}, "'up' is both"),
        ({"increasing": "up", "target": "kind"}, "needs two classes, and 'kind' has 4"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(TreegenError, match=message):
        treegen.train(table(0), **options)


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_retraining_on_the_same_rows_changes_nothing(objective):
    model = treegen.train(table(0, 1500), objective=objective, **CONSTRAINTS)
    assert treegen.train(table(0, 1500), old=model) == model


def test_the_command_line_keeps_constraints_until_they_are_dropped(cli, tmp_path):
    def constrained(*options):
        cli("train", tmp_path / "rows.csv", *options, "-o", path)
        return treegen.load(path).options.constrained

    path = tmp_path / "model.json"
    table(0).write_csv(tmp_path / "rows.csv")
    given = "--increasing", "up", "--positive", "yes", "--split-first", "kind"
    assert constrained(*given) == ("kind", "up")
    assert constrained("--from", path) == ("kind", "up")
    assert constrained("--from", path, "--no-constraints") == ()
