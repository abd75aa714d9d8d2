import itertools
import json
import random
from dataclasses import replace

import pytest
from sklearn.metrics import roc_auc_score

import treegen
from tests.model.ranking import ranking_model
from tests.review.trees import CELLS, random_model
from treegen.model.interpreter import find_leaf
from treegen.review.diff_json import as_json
from treegen.review.diff_report import as_markdown

OLD, NEW = ranking_model(), ranking_model((15, 36, 45))
ROWS = [
    {"late": late, "default": "yes" if row < positives else "no"}
    for late, rows, positives in ((0, 60, 3), (1, 30, 3), (5, 10, 4))
    for row in range(rows)
]


def with_random_counts(model, seed):
    rng = random.Random(seed)
    nodes = tuple(
        replace(node, counts=tuple(rng.randint(1, 3) for _ in model.classes))
        for node in model.nodes
    )
    return replace(model, nodes=nodes, objective="probability")


def probabilities(model, row):
    return dict(zip(model.classes, model.nodes[find_leaf(model, row)].probabilities, strict=True))


@pytest.mark.parametrize("seed", range(30))
def test_a_row_lies_in_one_move_if_and_only_if_its_probability_moves(seed):
    old = with_random_counts(random_model(seed, labels=("a", "b")), seed)
    classes = ("a", "b") if seed % 3 else ("a", "b", "c")
    new = with_random_counts(random_model(seed + seed % 2, labels=classes), seed + 1)
    rows = [dict(zip(CELLS, cells, strict=True)) for cells in itertools.product(*CELLS.values())]
    result = treegen.diff(old, new, rows, tolerance=0.21)
    held = dict.fromkeys(range(len(result.moves)), 0)
    for row in rows:
        before, after = {"c": 0} | probabilities(old, row), probabilities(new, row)
        size = max(abs(before[label] - after[label]) for label in classes)
        inside = [
            (at, move)
            for at, move in enumerate(result.moves)
            if all(row[name] in condition for name, condition in move.when.items())
        ]
        assert len(inside) == (size > 0.21)
        for at, move in inside:
            held[at] += 1
            assert (move.old, move.new) == (before[move.label], after[move.label])
            assert move.size == pytest.approx(size)
    assert [move.rows for move in result.moves] == list(held.values())
    sizes = [round(move.size, 9) for move in result.moves]
    assert sizes == sorted(sizes, reverse=True)


def test_rates_that_rise_are_listed_though_no_label_changes():
    assert str(treegen.diff(OLD, NEW, ROWS)).splitlines() == [
        (
            "Model diff: no input changes its label; "
            "the probability moves by more than 0.01 in 2 regions"
        ),
        "Rows changed: 0 of 100 (0.0%)",
        (
            "Rows whose probability moves: 40 of 100 (40.0%); "
            "17.5% of them are yes, against 10.0% of all"
        ),
        "AUC: 0.717 -> 0.717",
        "Accuracy: 90.0% -> 90.0%",
        "Rules: the same 3",
        "",
        "P(yes) 20.0% -> 45.0% (10 rows, 40.0% yes)",
        "  when late > 2",
        "  e.g. late = 3",
        "",
        "P(yes) 6.0% -> 12.0% (30 rows, 10.0% yes)",
        "  when 0 < late <= 2",
        "  e.g. late = 2",
        "",
        "A missing value counts as: late <= 0.",
    ]


def test_auc_is_scikit_learns():
    new = ranking_model((60, 3, 20))
    truth = [row["default"] == "yes" for row in ROWS]
    expected = [
        roc_auc_score(truth, [probabilities(model, row)["yes"] for row in ROWS])
        for model in (OLD, new)
    ]
    assert treegen.diff(OLD, new, ROWS).impact.auc == pytest.approx(expected)


def test_a_move_of_exactly_the_tolerance_is_none():
    assert treegen.diff(OLD, ranking_model((12, 21, 20))).equivalent
    assert not treegen.diff(OLD, ranking_model((12, 21, 20)), tolerance=0).equivalent


def test_a_new_cutoff_is_named_with_the_outcome_rate_of_the_rows_that_change():
    text = str(treegen.diff(OLD, treegen.edit(OLD, cutoff=0.1), ROWS))
    assert "Cutoff: none -> 0.1 for yes" in text
    assert "Rows changed: 10 of 100 (10.0%); 40.0% of them are yes" in text
    assert "no -> yes (10 rows, 40.0% yes)" in text


def test_label_models_get_one_line():
    old, new = (replace(model, objective="label") for model in (OLD, NEW))
    result = treegen.diff(old, new)
    assert result.equivalent
    assert "Probabilities: some move by more than 0.01\n" in str(result)
    assert "Probabilities" not in str(treegen.diff(old, new, tolerance=0.3))


def test_json_and_markdown_list_the_moves():
    result = treegen.diff(OLD, NEW, ROWS)
    report = json.loads(as_json(result, limit=1))
    assert (report["equivalent"], report["regions"], report["rows_changed"]) == (True, [], 0)
    assert (report["probabilities_moved"], report["moves_omitted"]) == (True, 1)
    assert report["outcome_rate"] == {"all": 0.1, "changed": None, "moved": 0.175}
    [move] = report["moves"]
    assert [move[key] for key in ("class", "old", "new", "rows")] == ["yes", 0.2, 0.45, 10]
    assert "| `10 rows, 40.0% yes` | `P(yes) 20.0%` | `45.0%` | `late > 2` |" in as_markdown(result)


def test_the_command_exits_1_past_the_tolerance(cli, tmp_path):
    treegen.save(OLD, tmp_path / "old.json")
    treegen.save(NEW, tmp_path / "new.json")
    cli("diff", "old.json", "new.json", code=1)
    assert "equivalent" in cli("diff", "old.json", "new.json", "--tolerance", "25%").stdout
    assert (
        "--tolerance must be" in cli("diff", "old.json", "new.json", "--tolerance=5", code=2).stderr
    )


def test_json_does_not_deny_a_move_where_a_column_is_read_differently():
    new = replace(OLD, features=tuple(replace(each, missing=("5",)) for each in OLD.features))
    report = json.loads(as_json(treegen.diff(OLD, new)))
    assert (report["probabilities_moved"], report["moves_complete"]) == (None, False)
    report = json.loads(as_json(treegen.diff(OLD, new, ROWS)))
    assert (report["probabilities_moved"], report["rows_moved"]) == (True, 10)
    assert json.loads(as_json(treegen.diff(OLD, OLD)))["probabilities_moved"] is False
