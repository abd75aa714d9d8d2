from dataclasses import replace

import pandas as pd
import pytest

from treegen import evaluate
from treegen.data import open_table
from treegen.data.distribution import Tally, Weighting
from treegen.errors import TreegenError
from treegen.model import Model, Node
from treegen.model.options import Options
from treegen.model.rules import rules
from treegen.scoring.grouping import Subject
from treegen.scoring.reports.classes import EvaluationReport
from treegen.scoring.truth import LabelReader

LABELLED = """city,amount,buys
Köln,1,yes
Köln,2, yes
Köln,3,no
Köln,200,no
Paris,1,yess
Paris,1,
"""


def from_outcomes(model, outcomes):
    tallies = {pair: Tally(rows, rows, rows) for pair, rows in outcomes.items()}
    return EvaluationReport.of(Subject(model), tallies, Weighting())


def true_labels(model, data):
    return LabelReader(model).read_column(open_table(data), model.target)


def test_figures(model, save, caplog):
    result = evaluate(model, save(LABELLED))
    assert (result.rows, result.right, result.accuracy) == (5, 3, 0.6)
    assert result.confusion == {
        ("yes", "yes"): 2,
        ("no", "yes"): 1,
        ("no", "no"): 1,
        ("yess", "no"): 1,
    }
    assert [(c.label, c.precision, c.recall, c.f1) for c in result.classes] == [
        ("no", 1 / 2, 1 / 2, 1 / 2),
        ("yes", 2 / 3, 1, 4 / 5),
        ("yess", None, 0, 0),
    ]
    assert [(r.rows, r.right) for r in result.rules] == [(3, 2), (1, 1), (1, 0)]
    assert [r.id for r in result.rules] == [rule.id for rule in rules(model)]
    assert result.rules[2].when == "city = Paris"
    assert "skipped 1 row with no label" in caplog.text
    assert "'yess' (1 row; did you mean 'yes'?)" in caplog.text


def test_counts_alone_give_the_same_figures(model, save):
    outcomes = {(2, "yes"): 2, (2, "no"): 1, (3, "no"): 1, (4, "yess"): 1}
    assert from_outcomes(model, outcomes) == evaluate(model, save(LABELLED))


def test_text(model):
    text = str(from_outcomes(model, {(2, "yes"): 1200, (2, "no"): 300, (4, "no"): 500}))
    assert text.startswith(
        "Accuracy: 85.0% (1,700 of 2,000 rows); always answering yes gives 60.0%\n"
        "AUC: 0.8125 (95% interval 0.795 to 0.829); Gini: 0.625; KS: 0.625\n"
        "Log-loss: 0.3806; Brier score: 0.1219\n"
        "Lift of buys = yes by decile: 1.3x 1.3x 1.3x 1.3x 1.3x 1.3x 1.3x 0.7x 0.0x 0.0x\n\n"
        "Confusion matrix:\n"
        "True \\ predicted   no    yes\n"
        "no                500    300\n"
        "yes                 0  1,200\n\n"
        "Class   Rows  Precision  Recall     F1\n"
        "no       800     100.0%   62.5%  76.9%\n"
    )
    assert "500 500 100.0% 0.0% 0.0% 0.0% to 0.76% no city = Paris" in " ".join(text.split())


def test_a_few_errors_in_many_rows_still_show(model):
    result = from_outcomes(model, {(2, "yes"): 1_999_900, (2, "no"): 100})
    assert str(result).startswith("Accuracy: 99.995% (1,999,900 of 2,000,000 rows)")
    assert "1,999,900   99.995%" in str(result)
    assert "accuracy 99.995%" in repr(result)


def test_many_classes_are_listed_not_tabulated():
    model = Model("y", tuple(range(100)), (), (Node(0),))
    text = str(from_outcomes(model, {(0, 0): 5, (0, 42): 3}))
    assert "Commonest confusions:\nTrue  Predicted  Rows\n42    0             3\n" in text


@pytest.mark.parametrize(
    ("classes", "cells", "expected"),
    [
        ((0, 1), ["0", "1.0", " 1", "NA", "2"], [0, 1, 1, None, "2"]),
        ((0, 1), [0.0, None, 1.0], [0, None, 1]),
        ((False, True), ["TRUE", "0"], [True, False]),
        (("007", "x"), [7], ["007"]),
        (("<=50K", ">50K"), [" <=50K.", ">50K."], ["<=50K", ">50K"]),
        (("no", "yes"), ["Yes", "yes.", "NO", "maybe."], ["yes", "yes", "no", "maybe."]),
        (("AA", "Aa"), ["Aa.", "aa"], ["Aa", "aa"]),
        (("Inc", "Inc."), ["Inc.", "Inc"], ["Inc.", "Inc"]),
        (("EU", "NA"), ["NA", "", "?"], ["NA", None, None]),
    ],
)
def test_true_labels_are_read_as_the_models_classes(classes, cells, expected):
    model = Model("y", classes, (), (Node(classes[0]),))
    assert repr(true_labels(model, pd.DataFrame({"y": cells}))) == repr(expected)


def test_the_training_options_apply_to_labels(model, save):
    model = replace(model, options=Options(ignore_case=True, missing=("no idea",)))
    assert true_labels(model, save("x,buys\n1,YES\n2,no idea\n")) == ["yes", None]


def test_labels_that_end_in_a_full_stop_are_scored_with_a_notice(model, save, caplog):
    assert evaluate(model, save("city,amount,buys\nKöln,1,yes.\nParis,1,no.\n")).accuracy == 1
    assert caplog.messages == ["read the true labels 'no.' as 'no', 'yes.' as 'yes'"]


def test_the_labels_must_be_there(model, save):
    with pytest.raises(TreegenError, match="no column 'buys'"):
        evaluate(model, save("city,amount,y\nKöln,1,yes\n"))
    assert evaluate(model, save("city,amount,y\nKöln,1,yes\n"), target="y").accuracy == 1
    with pytest.raises(TreegenError, match="no rows with a label"):
        evaluate(model, save("city,amount,buys\nKöln,1,\n"))
