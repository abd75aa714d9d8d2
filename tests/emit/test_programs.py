"""What programs share: typed rules, short bounds, and a fingerprint of what they compute."""

import math
import re
from dataclasses import replace
from decimal import Decimal

import pytest

import treegen
from tests import trees
from tests.emit.test_python import module
from treegen.emit import Settings, compile_files
from treegen.model.assembling.cutoffs import with_cutoff
from treegen.system.files import is_generated

TREE = {"plan": {"basic": {"rate": {("<=", 0.3): "low", (">", 0.3): "high"}}, "gold": "top"}}


def with_feature(model, name, **fields):
    features = (replace(f, **fields) if f.name == name else f for f in model.features)
    return replace(model, features=tuple(features))


def with_estimates(model, estimate):
    nodes = tuple(node if node.split else replace(node, estimate=estimate) for node in model.nodes)
    return replace(model, nodes=nodes, objective="probability", positive="yes")


def fingerprint(model, outputs="label"):
    return re.search(r"model (\w+)", treegen.compile(model, outputs=outputs))[1]


@pytest.mark.parametrize("plan", ["basic", "basic  ", "Basic", "gold", "new", "", None])
def test_decide_takes_the_values_of_an_orm(plan):
    model = with_feature(treegen.from_dict(TREE, "other"), "plan", spellings=(("Basic", "basic"),))
    decide = module(model)["decide"]
    for rate in (Decimal("0.3"), Decimal("NaN"), 0.31, 0, math.nan, None):
        assert decide(plan=plan, rate=rate) == treegen.classify(model, {"plan": plan, "rate": rate})


def test_a_small_tree_is_a_small_module():
    assert len(treegen.compile(trees.example("fish")).splitlines()) <= 45


@pytest.mark.parametrize("to", ["python", "javascript", "c", "jsonlogic", "sql"])
def test_a_threshold_just_below_a_short_number(to):
    below = math.nextafter(18, 0)
    tree = {"age": {("<=", below): "minor", (">", below, "or missing"): "adult"}}
    assert re.search(r'< 18|"<": \[{"var": "age"}, 18', treegen.compile(tree, to))


def test_a_probability_models_leaves_give_their_rate():
    model = with_estimates(trees.example("weather"), (0.888, 0.112))
    assert "4 rows, 11.2% yes" in treegen.compile(model, outputs="label")
    assert '"yes", (0.888, 0.112))  # 4 rows\n' in treegen.compile(model)


def test_a_fingerprint_follows_what_the_output_computes():
    model = with_estimates(trees.example("weather"), (0.6, 0.4))
    moved = with_estimates(model, (0.7, 0.3))
    assert fingerprint(moved) == fingerprint(model)
    assert fingerprint(moved, "probability") != fingerprint(model, "probability")
    low, lower, high = (fingerprint(with_cutoff(model, cutoff)) for cutoff in (0.2, 0.1, 0.5))
    assert low == lower != high
    named = with_feature(model, "outlook", spellings=(("Sunny", "sunny"),))
    unnamed = with_feature(model, "outlook", spellings=(("Rainy", "rainy"),))
    assert fingerprint(unnamed) == fingerprint(model) != fingerprint(named)


@pytest.mark.parametrize(
    ("to", "message"), [("postgres", "is a dialect; pass to='sql'"), ("pythn", "mean 'python'")]
)
def test_a_wrong_back_end_is_named_for_a_file_too(tmp_path, to, message):
    with pytest.raises(treegen.TreegenError, match=message):
        compile_files(treegen.from_dict(TREE), to, tmp_path / "rules.txt", Settings())


def test_go_says_once_that_it_is_generated_in_the_words_that_its_tools_know():
    source = treegen.compile(treegen.from_dict(TREE), "go")
    assert re.match(r"// Code generated .* DO NOT EDIT\.\n", source)
    assert source.lower().count("generated") == 1
    assert is_generated(source.encode())
