"""How ordered rules read in each output. tests/verification runs them."""

import json
import re
from dataclasses import replace

import pytest

import treegen
from tests import trees
from tests.engines import program
from tests.trees import from_sql
from treegen.emit import BACKENDS

CASE = """CASE
    WHEN "age" < 18 THEN 'deny'  -- minors
    WHEN "vip" = TRUE AND ("debt" = 0 OR "region" IN ('EU', 'UK')) THEN 'approve'
    ELSE 'review'
  END"""


def test_sql_reads_as_it_was_written():
    assert CASE.removeprefix("CASE") in treegen.compile(
        from_sql(CASE, None), "sql", dialect="duckdb"
    )


@pytest.mark.parametrize("to", [name for name in BACKENDS if name != "json-schema"])
def test_a_changed_condition_changes_the_fingerprint_of_every_output(to):
    if to == "svg":
        program("dot")
    old, new = (from_sql(text, None) for text in (CASE, CASE.replace("18", "21")))
    marks = [re.search("[0-9a-f]{12}", treegen.compile(each, to)) for each in (old, new)]
    assert marks[0][0] != marks[1][0]


@pytest.mark.parametrize("to", ["python", "sql", "dbt", "json", "c", "go", "markdown", "mermaid"])
def test_rules_come_first_by_name(to):
    text = treegen.compile(trees.with_policy(), to)
    assert "overcast" in text[text.index("seniors") :]


@pytest.mark.parametrize("to", ["python", "javascript", "typescript", "java", "go", "c", "json"])
@pytest.mark.parametrize("outputs", ["label", "label,rule"])
def test_the_order_of_columns_is_not_seen_in_code(to, outputs):
    # The last two are spelled alike as identifiers, so one gains a suffix.
    whens = (f"WHEN \"{name}\" < 1 THEN 'no'" for name in ("income", "age", "a-b", "a b"))
    model = from_sql(f"CASE {' '.join(whens)} ELSE 'yes' END", None)
    turned = replace(model, features=model.features[::-1])
    first, second = (
        re.sub("[0-9a-f]{12}", "", treegen.compile(each, to, outputs=outputs))
        for each in (model, turned)
    )
    assert first == second
    assert re.search(r"\bage\b", first).start() < first.index("income")


def test_a_rule_is_written_in_full_whatever_comes_before_it():
    text = treegen.compile(trees.with_policy(), "python")
    assert "\n    if windy is True or (age >= 80.0 and age <= 90.5):" in text


def test_json_rules_change_version_only_for_ordered_rules():
    tree, ordered = (
        json.loads(treegen.compile(each, "json"))
        for each in (trees.example("weather"), trees.with_policy())
    )
    assert (tree["version"], "match" in tree) == (1, False)
    assert (ordered["version"], ordered["match"]) == (2, "first")


@pytest.mark.parametrize("to", ["python", "sql", "json", "dot"])
def test_outdated_counts_are_not_shown(to):
    model = trees.with_policy()
    outdated = treegen.compile(replace(model, outdated_counts=True), to)
    assert outdated == treegen.compile(model, to, counts=False) != treegen.compile(model, to)
