"""`diff`, `prove` and `check` on columns that treegen.toml calls integers."""

import random

import polars as pl
import pytest

import treegen
from tests.formats.test_sql_case import random_condition
from tests.review.test_diff import assert_exact
from tests.review.test_ordered_diff import FEATURES, VALUES, grid, random_pair
from tests.review.trees import CELLS, random_model
from tests.trees import parse_condition
from treegen.model.interpreter import holds
from treegen.review.claims import Claim
from treegen.review.diff import diff
from treegen.review.proof import prove

BANDS = """CASE WHEN score < 600 THEN 'low' WHEN score BETWEEN 600 AND 699 THEN 'fair'
    ELSE 'good' END"""
INTEGER = 'column_types = ["score: integer"]\n'
MODEL = '[[model]]\nfile = "bands.sql"\n'
REQUIRE = '[[model.require]]\nwhen = "score < 700"\nnever = "good"\n'
ROWS = grid(VALUES | {name: [None, *range(-3, 4)] for name in "xn"})


def output(name):
    return f'[[model.output]]\nfile = "{name}.sql"\nto = "sql"\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bands.sql").write_text(BANDS)
    (tmp_path / "treegen.toml").write_text(MODEL + INTEGER + REQUIRE)
    return tmp_path


@pytest.mark.parametrize(
    ("config", "code"),
    [
        (MODEL + REQUIRE, 1),
        (INTEGER + MODEL + REQUIRE, 0),
        (MODEL + INTEGER + REQUIRE, 0),
        (MODEL + INTEGER.replace("score", "SCORE") + REQUIRE, 0),
        (MODEL + INTEGER.replace("integer", "decimal") + REQUIRE, 1),
        (MODEL + REQUIRE + output("a") + INTEGER, 0),
        (MODEL + REQUIRE + output("a") + INTEGER + output("b"), 1),
    ],
)
def test_nothing_lies_between_699_and_700(cli, folder, config, code):
    (folder / "treegen.toml").write_text(config)
    cli("generate", code=code)
    cli("check", code=code)
    cli("prove", "bands.sql", "--when", "score < 700", "--never", "good", code=code)


def test_prove_names_the_assumption_and_a_whole_number(cli, folder):
    said = cli("prove", "bands.sql", "--when", "score < 700.5", "--never", "good", code=1).stdout
    assert "when score < 700.5, for whole numbers in score\n   row score = 700\n" in said


def test_diff_shows_whole_numbers(cli, folder):
    (folder / "same.sql").write_text(BANDS.replace("BETWEEN 600 AND 699", "< 700"))
    assert "whole numbers only" in cli("diff", "bands.sql", "same.sql").stdout
    (folder / "wider.sql").write_text(BANDS.replace("699", "709.5"))
    said = cli("diff", "bands.sql", "wider.sql", code=1).stdout
    assert "when 699 < score <= 709\n" in said and "e.g. score = 709\n" in said
    (folder / "rows.csv").write_text("score\n650\n699.5\n")
    refused = cli("diff", "bands.sql", "same.sql", "--data", "rows.csv", code=2)
    assert "holds fractions" in refused.stderr


def test_a_broken_config_does_not_stop_a_proof(cli, folder):
    (folder / "treegen.toml").write_text("[[model")
    result = cli("prove", "bands.sql", "--when", "score < 600", "--always", "low")
    assert "took no column_types" in result.stderr


@pytest.mark.parametrize("seed", range(10))
def test_regions_of_trees_hold_exactly_the_whole_numbers_that_change(seed):
    rows = grid(CELLS | {"size": [None, -2, -1, 0, 1, 2, 3, 1500, 1501]})
    result = diff(random_model(seed), random_model(-seed - 1), rows, whole=["size"])
    assert_exact(result, rows)
    assert all(change.rows for change in result.changes)


def test_ordered_rules_agree_with_trying_every_whole_number():
    rng, table = random.Random(0), pl.DataFrame(ROWS, infer_schema_length=None)
    for _ in range(25):
        old, new = random_pair(rng)
        result = diff(old, new, table, whole=["x", "n"])
        assert sum(change.rows for change in result.changes) == result.impact.rows_changed
        assert all(change.rows for change in result.changes)
        when = random_condition(rng, 2)
        condition = parse_condition(when, FEATURES)
        if labels := {treegen.classify(old, row) for row in ROWS if holds(condition, row.get)}:
            assert prove(old, Claim(when, never="p"), ["x", "n"]).holds == ("p" not in labels)
