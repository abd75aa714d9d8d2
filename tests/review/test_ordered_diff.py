import json
import random
from dataclasses import replace
from itertools import permutations, product

import polars as pl
import pytest

import treegen
from tests.formats.test_sql_case import random_condition
from tests.trees import from_sql, parse_condition
from treegen.model import Feature, Node
from treegen.model.assembling.ordered import Entry, entries, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.interpreter import find_leaf, holds
from treegen.model.rules import rules
from treegen.review.diff_json import as_json
from treegen.review.diff_report import as_markdown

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
        changed = [row for row in rows if treegen.classify(old, row) != treegen.classify(new, row)]
        assert result.equivalent == (not changed)
        assert sum(change.rows for change in result.changes) == len(changed)
        assert all(any(is_in(each, result, row) for each in result.changes) for row in changed)
        for change in result.changes:
            example = result.example(change)
            assert change.rows
            assert (treegen.classify(old, example), treegen.classify(new, example)) == (
                change.old,
                change.new,
            )
            assert is_in(change, result, example)
        verdicts.append(result.equivalent)
    assert 5 < sum(verdicts) < 55


@pytest.mark.parametrize(
    ("name", "reading", "odd"),
    [
        ("x", {"missing": ("NA", "7")}, [7.0]),
        ("t", {"trim": " "}, ["a ", "it's ", " "]),
        ("t", {"verbatim": True}, [""]),
    ],
)
def test_regions_hold_the_rows_that_both_models_read_alike(name, reading, odd):
    rng, rows = random.Random(1), grid(VALUES | {name: [*VALUES[name], *odd]})
    table = pl.DataFrame(rows, infer_schema_length=None)
    features = tuple(replace(each, **reading) if each.name == name else each for each in FEATURES)
    for _ in range(10):
        old, new = random_pair(rng)
        new = replace(new, features=features)
        if name not in old.tested or name not in new.tested:
            continue
        result = treegen.diff(old, new, table)
        assert not result.complete and not result.equivalent
        changed = [row for row in rows if treegen.classify(old, row) != treegen.classify(new, row)]
        assert result.impact.rows_changed == len(changed)
        alike = [row for row in changed if row[name] not in odd]
        assert sum(change.rows for change in result.changes) == len(alike)
        for change in result.changes:
            example = result.example(change)
            assert (treegen.classify(old, example), treegen.classify(new, example)) == (
                change.old,
                change.new,
            )


def test_a_column_whose_type_changes():
    old = from_sql("CASE WHEN c = 1 AND x > 0 THEN 'a' ELSE 'b' END")
    new = from_sql("CASE WHEN c = '1' AND x > 0 THEN 'a' ELSE 'b' END")
    result = treegen.diff(old, new, [{"c": c, "x": 1} for c in ("1", "01", "2")])
    assert (result.equivalent, result.complete, result.impact.rows_changed) == (False, False, 1)
    assert str(result).startswith("Model diff: 1 column changes its type")
    assert "c was a number; now text" in str(result)


def test_a_column_that_was_only_tested_for_null_is_compared_in_its_new_type():
    old = from_sql("CASE WHEN x IS NULL THEN 'a' ELSE 'b' END")
    new = from_sql("CASE WHEN x IS NULL OR x > 5 THEN 'a' ELSE 'b' END")
    for pair in ((old, new), (new, old)):
        result = treegen.diff(*pair, [{"x": x} for x in (None, 1, 9)])
        assert [(result.example(each), each.rows) for each in result.changes] == [({"x": 6}, 1)]


@pytest.mark.parametrize(
    ("old", "new", "cell"),
    [
        ("x IS NULL OR x = ''", "x IS NULL", ""),
        ("x <> 'b'", "x NOT IN ('b', '')", ""),
        ("x = 'b'", "x IN ('b', ' b')", " b"),
    ],
)
def test_cases_that_differ_only_on_empty_or_padded_text(old, new, cell):
    models = [from_sql(f"CASE WHEN {when} THEN 'yes' ELSE 'no' END") for when in (old, new)]
    result = treegen.diff(*models)
    assert result.complete
    assert [result.example(change) for change in result.changes] == [{"x": cell}]
    wide, narrow = (old, models[1]) if result.changes[0].old == "yes" else (new, models[0])
    assert treegen.prove(narrow, wide, always="yes").row == {"x": cell}


def test_a_case_trims_nothing_and_a_trained_model_does():
    case = from_sql("CASE WHEN x = 'b' THEN 'yes' ELSE 'no' END")
    trained = treegen.train([{"x": x, "y": "yes" if x == "b" else "no"} for x in "aab" * 20])
    result = treegen.diff(case, trained, [{"x": x} for x in ("a", "b", " b", "")])
    assert not result.complete and not result.equivalent
    assert (result.impact.rows_read_differently, result.impact.rows_changed) == (2, 1)
    assert (
        "Read differently: x was text, not trimmed, with '' as a value; "
        "now text, trimmed of padding, with '' for missing"
    ) in str(result)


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


def test_an_unquoted_name_has_no_case():
    old, new = from_sql(POLICY), from_sql(POLICY.replace("age", "AGE"))
    result = treegen.diff(old, new)
    assert result.equivalent
    assert "Rules: the same 3\nSpelled differently: age -> AGE." in str(result)
    assert json.loads(as_json(result))["spelled_differently"] == {"age": "AGE"}
    quoted = [from_sql(POLICY.replace("age", name)) for name in ('"age"', '"AGE"')]
    assert not treegen.diff(*quoted).equivalent
    assert treegen.prove(old, "AGE < 18", always="deny")
    assert treegen.prove(new, "age < 18", always="deny")


def test_a_table_and_a_trained_model_may_spell_the_column_in_another_case():
    case = from_sql("CASE WHEN PLAN = 'b' THEN 'no' ELSE 'yes' END")
    rows = [{"plan": x, "y": "yes" if x == "b" else "no"} for x in "aab" * 20]
    for pair in permutations([case, treegen.train(rows)]):
        result = treegen.diff(*pair, rows)
        assert sum(change.rows for change in result.changes) == 60
        assert "Features" not in str(result)
    other = from_sql("CASE WHEN Plan = 1 THEN 'no' ELSE 'yes' END")
    assert treegen.diff(case, other, [{"plan": "1"}]).impact.rows_changed == 1


def test_json_gives_each_model_its_own_rule_ids_and_one_form_of_bound():
    case = "CASE WHEN (age < 21 OR income < 1000) AND score < 600 THEN 'a' ELSE 'b' END"
    old, new = from_sql(case), from_sql("CASE WHEN AGE < 0 THEN 'b' ELSE 'b' END")
    report = json.loads(as_json(treegen.diff(old, new)))
    assert report["version"] == 2
    assert report["rules"]["gone"] == [rules(old)[0].id]
    [region] = report["regions"]
    assert region["by"]["old"]["rules"][0]["id"] == rules(old)[0].id
    assert region["when"] == [
        {"feature": "score", "lt": 600},
        {"any": [{"feature": "AGE", "lt": 21}, {"feature": "income", "lt": 1000}]},
    ]


def test_a_rule_below_the_catch_all_can_never_fire(cli, tmp_path):
    table = "rule,age,decision\n,<18,deny\n,,approve\n"
    (tmp_path / "old.csv").write_text(table)
    (tmp_path / "new.csv").write_text(table + ",>65,review\n")
    text, page, document = (
        cli("diff", "old.csv", "new.csv", "--format", form).stdout
        for form in ("text", "markdown", "json")
    )
    assert "Rule 3 can never fire: it is hidden by rule 2." in text
    assert "`Rule 3` can never fire" in page
    [hidden] = json.loads(document)["never_fire"]
    assert (hidden["rule"]["number"], hidden["hidden_by"][0]["number"]) == (3, 2)


def test_only_a_rule_that_the_edit_hides_is_named():
    old = from_sql(POLICY)
    new = from_sql(POLICY.replace("CASE", "CASE WHEN age < 21 THEN 'deny'\n"))
    assert "Rule 2 ('minors') can never fire" in str(treegen.diff(old, new))
    later = from_sql(POLICY.replace("CASE", "CASE WHEN age < 22 THEN 'deny'\n"))
    assert "never fire" not in str(treegen.diff(new, later))
