import json
import random
from dataclasses import replace
from itertools import product

import polars as pl
import pytest

import treegen
from tests.formats.test_sql_case import random_condition
from tests.trees import parse_condition
from treegen.errors import TreegenError
from treegen.formats.sql_case import from_sql
from treegen.model import Feature, Node
from treegen.model.assembling.ordered import Entry, entries, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.interpreter import find_leaf, holds, read_value
from treegen.review.diff_report import as_json, as_markdown
from treegen.review.reading_change import Outcome

FEATURES = (
    Feature("x", "number", False),
    Feature("n", "number", False),
    Feature("t", "text", True),
    Feature("b", "boolean", True),
)
# A value from each set that the random conditions can tell apart.
VALUES = {
    "x": [None, -2.0, -1.5, -1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0],
    "n": [None, -1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0],
    "t": [None, "a", "it's", "A", "new"],
    "b": [None, False, True],
}
TREES = [
    "p",
    {"x": {("<=", 0): "p", (">", 0, "or missing"): "q"}},
    {"t": {"a": "q", ("not in", ("a",), "or missing"): {"n": {("<", 1): "p", (">=", 1): "q"}}}},
]


def grid(values):
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def random_entry(rng):
    when = parse_condition(random_condition(rng, rng.randint(0, 2)), FEATURES)
    return Entry(when, Node(rng.choice(["p", "q", "q", None])))


def random_pair(rng):
    old = [random_entry(rng) for _ in range(rng.randint(1, 5))]
    new = old.copy()
    for _ in range(rng.randint(0, 2)):
        taken = new.pop(rng.randrange(len(new))) if new and rng.random() < 0.7 else None
        if rng.random() < 0.7:
            moved = taken if taken and rng.random() < 0.5 else random_entry(rng)
            new.insert(rng.randint(0, len(new)), moved)
    first = rng.choice(TREES)
    trees = map(treegen.from_dict, [first, rng.choice([first, first, *TREES])])
    bare = [replace(tree, features=FEATURES, classes=("p", "q")) for tree in trees]
    return list(map(with_ordered, bare, (old, new)))


def answer(model, row):
    try:
        return treegen.classify(model, row)
    except TreegenError:
        return Outcome.ERROR


def is_in(change, result, row):
    for model, by, label in zip(
        (result.old, result.new),
        (change.by.old, change.by.new),
        (change.old, change.new),
        strict=True,
    ):
        leaf = find_leaf(model, row)
        if by.rules:
            is_named = by.has_more or leaf in {rule.position for rule in by.rules}
        else:
            is_named = leaf < len(model.tree_nodes)
        if not is_named or model.nodes[leaf].label != label:
            return False
    in_box = all(row[name] in condition for name, condition in change.when.items())
    return in_box and all(holds(each, row.get) for each in change.by.alternatives)


def test_the_regions_hold_exactly_the_rows_that_change():
    rng, rows = random.Random(0), grid(VALUES)
    table, verdicts = pl.DataFrame(rows, infer_schema_length=None), []
    for _ in range(60):
        old, new = random_pair(rng)
        result = treegen.diff(old, new, table)
        changed = [row for row in rows if answer(old, row) != answer(new, row)]
        assert result.equivalent == (not changed)
        assert sum(change.rows for change in result.changes) == len(changed)
        assert all(any(is_in(each, result, row) for each in result.changes) for row in changed)
        for change in result.changes:
            example = result.example(change)
            assert change.rows
            assert (answer(old, example), answer(new, example)) == (change.old, change.new)
            assert is_in(change, result, example)
        verdicts.append(result.equivalent)
    assert 5 < sum(verdicts) < 55


@pytest.mark.parametrize(
    ("name", "reading", "cells"),
    [
        ("x", {"missing": ("NA", "1")}, ["NA", "1", "1.0"]),
        ("t", {"trim": " "}, ["a ", "it's ", "A ", "new ", " "]),
        ("t", {"missing": ("?",)}, ["?"]),
    ],
)
def test_a_column_that_is_read_differently(name, reading, cells):
    rng, rows = random.Random(1), grid(VALUES | {name: [*VALUES[name], *cells]})
    features = tuple(replace(each, **reading) if each.name == name else each for each in FEATURES)
    for _ in range(25):
        old, new = random_pair(rng)
        new = replace(new, features=features)
        result = treegen.diff(old, new)
        if name not in old.tested or name not in new.tested:
            continue
        found = {(change.old, change.new) for change in result.changes}
        pairs = {(answer(old, row), answer(new, row)) for row in rows}
        assert result.equivalent == all(was == now for was, now in pairs)
        labels = {pair for pair in pairs if pair[0] != pair[1] and Outcome.ERROR not in pair}
        assert labels == {pair for pair in found if Outcome.ERROR not in pair}
        for change in result.changes:
            example = result.example(change)
            assert answer(old, example) != answer(new, example)
        assert str(result)


def test_a_column_whose_type_changes():
    old = from_sql("CASE WHEN c = 1 AND x > 0 THEN 'a' ELSE 'b' END")
    new = from_sql("CASE WHEN c = '1' AND x > 0 THEN 'a' ELSE 'b' END")
    result = treegen.diff(old, new)
    assert {(each.old, each.new) for each in result.changes} >= {("a", "b"), (Outcome.ERROR, "b")}
    for change in result.changes:
        example = result.example(change)
        assert (answer(old, example), answer(new, example)) == (change.old, change.new)
        assert read_value(new.tested["c"], example["c"]) is not None


POLICY = """CASE
    WHEN age < 18 THEN 'deny' -- minors
    WHEN region = 'XX' OR debt > 9 THEN 'review' -- risky
    ELSE 'approve' END"""


def test_an_edited_threshold_is_named_and_narrowed_to_what_it_changes():
    result = treegen.diff(from_sql(POLICY), from_sql(POLICY.replace("18", "21")))
    text = str(result)
    assert "Changed: rule 1 ('minors') was age < 18 -> deny; now age < 21 -> deny" in text
    assert "approve -> deny\n  when 18 <= age < 21\n    by the ELSE -> rule 1 ('minors')" in text
    assert "   and (region = XX or debt > 9)\n    by rule 2 ('risky') -> rule 1 ('minors')" in text
    assert "by the ELSE" in as_markdown(result)
    document = json.loads(as_json(result))
    assert [edit["edit"] for edit in document["rule_edits"]] == ["changed"]
    assert document["regions"][0]["by"]["new"]["rules"][0]["name"] == "minors"


def test_rules_that_are_moved_renamed_added_and_gone():
    old = from_sql(POLICY)
    first, second = entries(old)
    swapped = str(treegen.diff(old, with_ordered(old, [second, first])))
    assert "Moved: " in swapped
    assert "deny -> review" in swapped
    renamed = treegen.diff(old, with_ordered(old, [first._replace(name="young"), second]))
    assert renamed.equivalent
    assert "Renamed: rule 1 ('minors') is now rule 1 ('young')" in str(renamed)
    shorter = with_ordered(old, [second])
    assert "Gone: rule 1 ('minors'), age < 18 -> deny" in str(treegen.diff(old, shorter))
    assert "Added: rule 1 ('minors')" in str(treegen.diff(shorter, old))


def test_a_case_is_equivalent_to_the_tree_that_means_the_same():
    # A dict trims text, as a CASE does not, unless it names the empty one.
    case = from_sql(POLICY.replace("= 'XX'", "IN ('XX', '')"))
    assert treegen.diff(case, case.to_dict()).equivalent
    assert treegen.diff(case.to_dict(), case).equivalent


def test_an_override_moves_the_probability_to_null():
    rows = [{"x": x, "y": "yes" if x > 80 or x % 17 == 0 else "no"} for x in range(100)] * 4
    old = treegen.train(rows, objective="probability")
    new = with_overrides(old, from_sql("CASE WHEN x BETWEEN 3 AND 7 THEN 'no' END"))
    result = treegen.diff(old, new, rows)
    assert result.same_labels
    assert {move.new for move in result.moves} == {None}
    assert sum(move.rows for move in result.moves) == result.impact.rows_moved == 20
    assert "-> null" in str(result)


def test_a_rule_that_answers_in_both_models_is_named_once():
    old, new = (from_sql(f"CASE WHEN x > 1 THEN '{label}' ELSE 'c' END") for label in "ab")
    assert "by rule 1 in both" in str(treegen.diff(old, new))
