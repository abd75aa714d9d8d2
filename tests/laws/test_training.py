"""What must hold of training whichever options meet."""

import math
import shlex
from dataclasses import replace

import polars as pl
import pytest
from typer.main import get_command

import treegen
from tests.laws.cases import CASES, FEATURES, expanded, flags, table
from treegen.cli import make_app

COMMAND = get_command(make_app())
pytestmark = pytest.mark.parametrize("case", CASES, ids=str)


def decisions(model):
    """All of a model but its options and the scale of its weights."""
    nodes = [replace(node, weights=()) for node in model.nodes]
    return nodes, model.ordered, model.objective, model.positive, model.cutoff


def figures(fit):
    held_out = fit.model.held_out
    return (
        [held_out.accuracy, held_out.auc, held_out.log_loss, held_out.baseline] if held_out else []
    )


def test_equal_class_weights_change_nothing(case, tmp_path):
    plain, weighted = (
        case.fit(table(), tmp_path, class_weight=weights)
        for weights in (None, {"yes": 0.7, "no": 0.7})
    )
    assert replace(weighted.model, options=None) == replace(plain.model, options=None)
    assert figures(weighted) == figures(plain)


def test_the_scale_of_the_weights_changes_nothing(case, tmp_path):
    plain, scaled = (
        case.fit(table(1).with_columns(pl.col("w") * factor), tmp_path, weight="w")
        for factor in (1, 0.037)
    )
    assert decisions(scaled.model) == decisions(plain.model)
    assert figures(scaled) == pytest.approx(figures(plain))


def test_a_table_of_counts_gives_the_figures_of_its_expanded_rows(case, tmp_path):
    rows = table(7)
    counted = case.fit(rows, tmp_path, count="n")
    plain = case.fit(expanded(rows), tmp_path, count=None)
    assert counted.model.overall.counts == plain.model.overall.counts
    assert (counted.model.objective, counted.model.positive) == (
        plain.model.objective,
        plain.model.positive,
    )
    # This is two standard errors of a share.
    noise = 1 / math.sqrt(rows["n"].sum() / 5) if case.counts_in_place else 1e-9
    assert figures(counted)[:2] == pytest.approx(figures(plain)[:2], abs=noise)


def test_probabilities_sum_to_one_or_are_null(case, tmp_path):
    # Whole leaves and a whole override are left with no weight, and then with no rows.
    is_weightless = (pl.col("age") < 20) | (pl.col("region") == "west")
    rows = table(2).with_columns(w=pl.when(is_weightless).then(0).otherwise("w"))
    model = case.fit(rows, tmp_path, weight="w").model
    retrained = case.fit(table(3).filter(pl.col("debt") < 55), tmp_path, old=model).model
    for node in (*model.nodes, *retrained.nodes):
        if node.split is None and node.probabilities:
            assert math.fsum(node.probabilities) == pytest.approx(1)
            assert min(node.probabilities) >= 0


@pytest.mark.parametrize("size", [{}, {"max_leaves": 1}], ids=["noise", "forced"])
def test_one_leaf_reports_no_more_than_chance(case, size, tmp_path):
    fit = case.fit(table(4, signal=0), tmp_path, split_first=None, **size)
    sizes = fit.ranking.sizes if fit.ranking else fit.sizes
    n_learned = fit.model.n_leaves - sum(not rule.learned for rule in fit.model.ordered)
    assert n_learned in sizes
    assert n_learned == 1 or not size
    if fit.ranking and 1 in sizes:
        assert sizes[1].auc == 0.5
    if fit.ranking and n_learned == 1:
        assert fit.model.held_out.auc == 0.5
    elif n_learned == 1:
        assert fit.model.held_out.accuracy <= fit.model.held_out.baseline + 1e-9


def test_the_command_line_and_the_library_give_one_model(case, tmp_path):
    options, (data, name) = case.keywords(tmp_path), case.saved(table(5), tmp_path)
    source = [str(data), *(["--table", name] if name else [])]
    arguments = ["train", *source, *flags(options), "-o", str(tmp_path / "m.model.json")]
    assert not COMMAND.main(arguments, standalone_mode=False), shlex.join(arguments)
    assert treegen.load(tmp_path / "m.model.json") == treegen.train(data, table=name, **options)


def test_the_estimator_and_the_library_give_one_model(case, tmp_path):
    options = case.keywords(tmp_path)
    shared = treegen.TreegenClassifier().get_params().keys() & options.keys()
    options = {name: options[name] for name in shared}
    is_balanced = case.options.get("class_weight") == "balanced"
    weight = case.options.get("weight")
    rows = table(6).select(*FEATURES, *([weight] if weight else []), "y")
    estimator = treegen.TreegenClassifier(**options, balanced=is_balanced)
    estimator.fit(rows.select(FEATURES), rows["y"], sample_weight=weight and rows[weight])
    class_weight = "balanced" if is_balanced else None
    model = treegen.train(rows, **options, class_weight=class_weight, weight=weight)
    assert estimator.model_ == replace(model, options=replace(model.options, weight=None))
