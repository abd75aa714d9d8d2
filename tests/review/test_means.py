import json
import math
import random
from dataclasses import replace

import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, mean_squared_error

import treegen
from tests.review.test_ordered_diff import VALUES, grid, is_in, random_pair
from tests.review.trees import CELLS, random_model
from tests.trees import from_sql, prices
from treegen.errors import TreegenError
from treegen.formats.model_file import to_text
from treegen.review.diff_json import as_json
from treegen.review.diff_report import as_markdown

NUMBERS = (-2.5, 0.0, 0.5, 1.0, 7.0, None)
RATE_CARD = "CASE WHEN area <= 5 THEN 0 WHEN area > 85.5 THEN 300 ELSE 182 END AS price"
ROWS = [
    {"area": 50, "zone": "coast", "price": 170},
    {"area": 60, "zone": "coast", "price": 200},
    {"area": 70, "zone": "coast", "price": None},
    {"area": 90, "zone": "suburb", "price": 310},
]


def with_random_means(model, rng):
    nodes = [
        each if each.split else replace(each, label=rng.choice(NUMBERS)) for each in model.nodes
    ]
    return replace(model, classes=(), nodes=tuple(nodes), objective="mean")


def repriced(changes):
    model = prices()
    nodes = [replace(node, label=changes.get(node.label, node.label)) for node in model.nodes]
    return replace(model, nodes=tuple(nodes))


def moves(old, new, tolerance):
    return old != new if None in (old, new) else abs(old - new) > tolerance


@pytest.mark.parametrize("seed", range(20))
def test_a_row_lies_in_one_region_if_and_only_if_its_number_moves(seed):
    rng, rows, tolerance = random.Random(seed), grid(CELLS), seed % 3 / 2
    old, new = (with_random_means(random_model(at), rng) for at in (seed, seed + seed % 2))
    result = treegen.diff(old, new, rows, tolerance=tolerance)
    held = [0] * len(result.changes)
    for row in rows:
        answers = treegen.classify(old, row), treegen.classify(new, row)
        inside = [
            at
            for at, change in enumerate(result.changes)
            if all(row[name] in condition for name, condition in change.when.items())
        ]
        assert len(inside) == moves(*answers, tolerance)
        for at in inside:
            held[at] += 1
            assert (result.changes[at].old, result.changes[at].new) == answers
    assert [change.rows for change in result.changes] == held
    assert result.impact.rows_changed == sum(held)


def test_ordered_rules_give_exactly_the_rows_that_move():
    rng, rows = random.Random(0), grid(VALUES)
    table = pl.DataFrame(rows, infer_schema_length=None)
    for _ in range(25):
        old, new = (with_random_means(model, rng) for model in random_pair(rng))
        result = treegen.diff(old, new, table, tolerance=1)
        moved = [r for r in rows if moves(treegen.classify(old, r), treegen.classify(new, r), 1)]
        assert sum(change.rows for change in result.changes) == len(moved)
        assert all(any(is_in(each, result, row) for each in result.changes) for row in moved)
        for change in result.changes:
            example = result.example(change)
            answers = treegen.classify(old, example), treegen.classify(new, example)
            assert answers == (change.old, change.new)


def test_the_report_gives_each_move_and_what_it_does_to_a_table():
    result = treegen.diff(prices(), repriced({182.4: 190.0, 415.0: 380.0, 296.7: 297.0}), ROWS)
    assert str(result).splitlines()[:16] == [
        "Model diff: the prediction moves by more than 1.125 in 2 regions",
        "Rows whose prediction moves: 3 of 4 (75.0%)",
        "Mean prediction: 211 -> 216.8",
        "RMSE: 14.61 -> 14.93",
        "MAE: 14.43 -> 14.33",
        "Rules: 4 -> 4 (3 added, 3 gone)",
        "",
        "182.4 -> 190, up 7.6 (3 rows, actual mean 185)",
        "  when area <= 85.5",
        "    by the tree in both",
        "  e.g. area = 85, zone = centre",
        "",
        "415 -> 380, down 35 (0 rows)",
        "  when area > 85.5",
        "   and zone in {centre, coast}",
        "    by the tree in both",
    ]
    assert "| `3 rows, actual mean 185` | `182.4` | `190, up 7.6` |" in as_markdown(result)
    report = json.loads(as_json(result))
    assert (report["equivalent"], report["tolerance"], report["rows_changed"]) == (False, 1.125, 3)
    assert (report["accuracy"], report["probabilities_moved"]) == (None, None)
    assert report["mean_prediction"] == pytest.approx({"old": 210.975, "new": 216.75})
    first = report["regions"][0]
    assert [first[key] for key in ("old", "new", "size", "actual_mean")] == [182.4, 190, 7.6, 185]


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_errors_are_scikit_learns_on_the_rows_that_both_answer(scale):
    rng = random.Random(0)
    rows = [{"x": x, "y": rng.gauss(0, 9), "w": rng.random()} for x in range(40)]
    table = [{**row, "y": row["y"] * scale} for row in rows]
    trained = treegen.train(table, "y", objective="mean", weight="w", prune=False, max_leaves=4)
    card = from_sql(f"CASE WHEN x >= 10 THEN {2.0 * scale!r} END")
    means = treegen.diff(card, trained, table).impact.means
    truth, weights = ([row[key] for row in rows[10:]] for key in ("y", "w"))
    for side, model in enumerate((card, trained)):
        pairs = truth, [treegen.classify(model, row) / scale for row in rows[10:]]
        rmse = math.sqrt(mean_squared_error(*pairs, sample_weight=weights))
        assert means.rmse[side] / scale == pytest.approx(rmse)
        mae = mean_absolute_error(*pairs, sample_weight=weights)
        assert means.mae[side] / scale == pytest.approx(mae)
    assert means.rows_unanswered == 10


@pytest.mark.parametrize("cell", ["dear", "inf"])
def test_a_true_value_that_is_no_number_stops_with_its_line(tmp_path, cell):
    (tmp_path / "homes.csv").write_text(f"area,zone,price\n50,coast,170\n60,coast,{cell}\n")
    with pytest.raises(TreegenError, match="line 3"):
        treegen.diff(prices(), prices(), tmp_path / "homes.csv")


def test_smaller_moves_exit_0_but_are_not_called_equivalent(cli, tmp_path):
    (tmp_path / "old.json").write_text(to_text(prices()))
    (tmp_path / "new.json").write_text(to_text(repriced({182.4: 182.7})))
    assert cli("diff", "old.json", "new.json").stdout.splitlines()[:2] == [
        "Model diff: no prediction moves by more than 1.125",
        "Predictions: some move by less; --tolerance 0 lists them",
    ]
    assert not json.loads(cli("diff", "old.json", "new.json", "--format=json").stdout)["equivalent"]
    assert "equivalent; no input changes its" in cli("diff", "old.json", "old.json").stdout
    # In doubles, the move is a little less than 0.3.
    cli("diff", "old.json", "new.json", "--tolerance", "0.3")
    cli("diff", "old.json", "new.json", "--tolerance", "0.29999999999999", code=1)
    cli("diff", "old.json", "new.json", "--tolerance", "500")
    for bad in ("-1", "nan", "5%"):
        refused = cli("diff", "old.json", "new.json", f"--tolerance={bad}", code=2)
        assert "in the target's units" in refused.stderr


def test_the_default_tolerance_is_the_old_models_or_else_the_new_ones():
    def tolerance(*deviations):
        models = (replace(prices(), deviation=each) for each in deviations)
        return treegen.diff(*models).comparison.tolerance

    assert [tolerance(700, 50), tolerance(None, 50), tolerance(None, None)] == [7, 0.5, 0]


def test_a_rate_card_is_compared_by_its_numbers():
    result = treegen.diff(from_sql(RATE_CARD), prices())
    assert [(each.old, each.new) for each in result.changes] == [(300, 415), (300, 296.7)]
    assert "Classes" not in str(result)
    assert treegen.diff(prices(), prices().to_dict()).changes == ()


@pytest.mark.parametrize("answer", ["'cheap'", "TRUE"])
def test_a_mean_is_not_compared_with_classes(answer):
    with pytest.raises(TreegenError, match=r"the old model answers .*other predicts a number"):
        treegen.diff(from_sql(f"CASE WHEN area > 5 THEN {answer} END"), prices())


@pytest.mark.parametrize(
    ("cells", "mae"),
    [
        (["$1,200.00", "NA", "$2,400.00"], 1617.6),
        (["true", "", "false"], 181.9),
        (["", "", ""], None),
    ],
)
def test_true_values_are_read_as_training_reads_them(tmp_path, cells, mae):
    lines = ["area,zone,price", *(f'50,coast,"{cell}"' for cell in cells)]
    (tmp_path / "homes.csv").write_text("\n".join(lines))
    means = treegen.diff(prices(), prices(), tmp_path / "homes.csv").impact.means
    assert means.mae == (mae and pytest.approx((mae, mae)))
