from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import treegen
from tests.model.ranking import labels, ranking_model
from treegen.model import Cut, Feature, Model, Node, rounded_estimate
from treegen.model.assembling.cutoffs import class_named, flagged_share


def model_of(classes, *counts):
    leaves = [Node(classes[each.index(max(each))], each) for each in counts]
    split = Cut("x", tuple(map(float, range(len(counts) - 1))), 0)
    total = tuple(map(sum, zip(*counts, strict=True)))
    root = Node(None, total, split=split, children=tuple(range(1, len(counts) + 1)))
    return Model("y", classes, (Feature("x", "number", False),), (root, *leaves))


@pytest.mark.parametrize(
    ("change", "cutoff", "expected"),
    [
        ({"cutoff": 0.2}, 0.2, ["no", "no", "yes"]),
        ({"cutoff": "6%"}, 0.06, ["no", "yes", "yes"]),
        ({"cutoff": 0.21}, 0.21, ["no", "no", "no"]),
        ({"flag": "10%"}, 0.1, ["no", "no", "yes"]),
        ({"flag": 0.3}, 0.04, ["no", "yes", "yes"]),
        ({"flag": 0.001}, 0.1, ["no", "no", "yes"]),
        ({"flag": 0.99}, 0.04, ["no", "yes", "yes"]),
        ({"flag": 1}, 0.01, ["yes", "yes", "yes"]),
        ({"positive": "no", "cutoff": 0.95}, 0.95, ["no", "yes", "yes"]),
    ],
)
def test_a_cutoff_relabels_the_leaves_and_can_be_taken_back(change, cutoff, expected):
    model = treegen.edit(ranking_model(), **change)
    assert (model.cutoff, labels(model)) == (cutoff, expected)
    assert treegen.edit(model, no_cutoff=True).nodes == ranking_model().nodes


def test_the_options_for_retraining_follow_an_edit():
    model = treegen.edit(treegen.edit(ranking_model(), flag=0.1), cutoff=0.05)
    assert (model.options.cutoff, model.options.flag) == (0.05, None)
    assert treegen.edit(model, no_cutoff=True) == ranking_model()


def test_the_rarer_of_two_classes_is_positive_by_default():
    model = treegen.edit(model_of((0, 1), (1, 9), (3, 7)), cutoff=0.25)
    assert (model.positive, labels(model), flagged_share(model, 0)) == (0, [1, 0], 0.5)


def test_below_the_cutoff_the_likeliest_other_class_answers():
    model = model_of(("a", "b", "c"), (6, 1, 3), (9, 1, 0), (1, 8, 1))
    assert labels(treegen.edit(model, positive="a", cutoff=0.7)) == ["c", "a", "b"]
    with pytest.raises(treegen.TreegenError, match="name it with positive="):
        treegen.edit(model, cutoff=0.7)


def test_a_leaf_without_rows_answers_as_its_parent_would():
    model = model_of(("no", "yes"), (9, 1), (0, 0), (5, 5))
    assert labels(treegen.edit(model, cutoff=0.3)) == ["no", "yes", "yes"]


@pytest.mark.parametrize(
    ("classes", "name", "label"),
    [
        ((0, 1), "1", 1),
        ((0.5, 1.0), "1", 1.0),
        ((0, 1), "1.0", 1),
        ((False, True), "TRUE", True),
        ((False, True), "1", True),
        (("0", "1"), 1, "1"),
    ],
)
def test_a_class_may_be_named_as_text(classes, name, label):
    assert repr(class_named(classes, name)) == repr(label)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "nothing to change"),
        ({"cutoff": 0.1, "flag": 0.1}, "only one of"),
        ({"cutoff": 0.1, "no_cutoff": True}, "only one of"),
        ({"flag": 10}, "as in 0.1 or 10%, not 10"),
        ({"cutoff": "nan"}, "above 0 and at most 1"),
        ({"cutoff": 0}, "above 0 and at most 1"),
        ({"positive": "Yes"}, "did you mean 'yes'"),
    ],
)
def test_a_wrong_edit_is_refused(change, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.edit(ranking_model(), **change)


def test_a_label_must_agree_with_the_cutoff():
    with pytest.raises(treegen.TreegenError, match=r"late > 2.*disagrees with the cutoff 0.1"):
        replace(ranking_model(), cutoff=0.1)


@given(st.lists(st.floats(1e-7, 1), min_size=2, max_size=2))
def test_a_rounded_estimate_of_two_classes_sums_to_1_as_printed(masses):
    estimate = rounded_estimate([mass / sum(masses) for mass in masses])
    assert sum(Decimal(repr(each)) for each in estimate) == 1
    assert min(estimate) == float(f"{min(masses) / sum(masses):.4g}")
