import random
from dataclasses import replace
from functools import reduce

import pytest

import treegen
from tests.trees import from_sql, parse_condition
from treegen.errors import TreegenError, Unsupported
from treegen.formats import loads
from treegen.formats.model_file import to_text
from treegen.model import Cut, Feature, Model, Node
from treegen.model.assembling.cutoffs import with_cutoff
from treegen.model.assembling.ordered import entries, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.conditions import Condition
from treegen.model.describing.display import as_rules, as_tree
from treegen.model.expressions import Predicate, all_of, any_of
from treegen.model.interpreter import find_leaf
from treegen.model.outputs import OUTPUTS, output_columns, output_values
from treegen.model.rules import rules
from treegen.model.solving import equivalent_tree
from treegen.model.solving.reach import Reach

TREE = Model(
    "loan",
    ("approve", "deny"),
    (Feature("age", "number", False), Feature("income", "number", False)),
    (
        Node(None, (60, 40), (), Cut("income", (500.0,), 0), (1, 2)),
        Node("deny", (10, 30)),
        Node("approve", (50, 10)),
    ),
)
POLICY = from_sql(
    """CASE WHEN AGE < 18 THEN 'deny' -- minors
    WHEN region = 'XX' OR income > 9000 THEN 'review' END"""
)
MODEL = with_overrides(TREE, POLICY)


def test_ordered_rules_answer_first_and_leave_the_ids_of_the_tree():
    rows = [(17, 900, "XX"), (18, 900, "XX"), (None, 900, None), (30, None, "EU")]
    rows = [dict(zip(MODEL.tested, row, strict=True)) for row in rows]
    assert [treegen.classify(MODEL, row) for row in rows] == ["deny", "review", "approve", "deny"]
    assert [rule.id for rule in rules(MODEL)[2:]] == [rule.id for rule in rules(TREE)]
    assert MODEL.n_leaves == 4
    as_dict = MODEL.to_dict()
    assert [treegen.classify(as_dict, row) for row in rows] == ["deny", "review", "approve", "deny"]
    assert list(as_dict["age"]) == [("<", 18), (">=", 18, "or missing")]


def test_an_id_depends_on_the_condition_alone():
    def ids(*conditions):
        whens = " ".join(f"WHEN {each} THEN {index}" for index, each in enumerate(conditions))
        return [rule.id for rule in rules(from_sql(f"CASE {whens} END"))]

    first = ids("a > 1 AND b > 2", "a > 1 OR b > 2", "a > 1 OR b > 2")
    assert len(set(first)) == 4
    assert ids("c", "2 < b AND a > 1.0")[1] == first[0]


def test_a_rule_without_rows_has_null_probabilities():
    minors = rules(MODEL)[0]
    values = output_values(minors, output_columns(MODEL, OUTPUTS))
    assert values == ["deny", None, None, None, minors.id, "minors"]
    counted = [entry._replace(leaf=Node("deny", (0, 0, 0))) for entry in entries(MODEL)]
    assert rules(with_ordered(MODEL, counted))[0].leaf.probabilities == ()


def test_a_cutoff_leaves_the_label_of_an_override():
    minors = entries(MODEL)[0]._replace(leaf=Node("deny", (20, 0, 0)))
    model = with_cutoff(with_ordered(MODEL, [minors]), 0.9)
    assert [node.label for node in model.nodes] == [None, "approve", "approve", "deny"]
    assert model.overall.counts == (80, 40, 0)


def test_new_overrides_replace_the_old_and_pass_unanswered_rows_to_the_tree():
    written = from_sql("CASE WHEN age > 90 THEN NULL WHEN age > 80 THEN 'deny' END")
    model = with_overrides(MODEL, written)
    assert (model.classes, len(model.ordered)) == (TREE.classes, 1)
    labels = [treegen.classify(model, {"age": age, "income": 900}) for age in (17, 85, 95)]
    assert labels == ["approve", "deny", "approve"]
    with pytest.raises(TreegenError, match="leave out the ELSE"):
        with_overrides(TREE, from_sql("CASE WHEN age > 9 THEN 'deny' ELSE 'approve' END"))


def test_the_model_file_has_a_line_for_each_rule_and_keeps_locks():
    model = replace(MODEL, nodes=(replace(MODEL.nodes[0], locked=True), *MODEL.nodes[1:]))
    text = to_text(model)
    assert (
        '\n    {"name": "minors", "when": {"feature": "age", "lt": 18}, "label": "deny"},\n' in text
    )
    assert loads(text.encode(), "file") == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"feature": "age"', '"feature": "ag"', "names no listed feature"),
        ('"lt": 18', '"in": ["x"]', "'x' cannot be a value of 'age'"),
        ('"lt": 18', '"lt": 18, "ge": 20', "holds for no value"),
        ('"lt": 18', '"lt": 18, "le": 20', "second bound"),
        ('"lt": 18', '"lt": 18, "in": [1]', "takes nothing else"),
        ('"lt": 18', '"lt": "18"', "should be a number"),
        ('"label": "deny"}', '"label": "no"}', "not a listed class"),
        ('"label": "deny"}', '"label": "deny", "counts": [0, 0, 0]}', "should have no counts"),
        ('"label": "deny"}', '"label": "deny", "locked": "yes"}', "true or false"),
        (', "label": "deny"}', "}", "'label' is missing"),
    ],
)
def test_a_wrong_edit_names_its_rule(old, new, message):
    with pytest.raises(TreegenError, match=f"rule 1 \\('minors'\\): .*{message}"):
        loads(to_text(MODEL).replace(old, new, 1).encode(), "file")


def test_showing_puts_ordered_rules_first():
    assert as_tree(MODEL).splitlines()[:4] == [
        "loan: 2 ordered rules, then 2 leaves, depth 1",
        "1. minors: age < 18 → deny",
        "2. region = XX or income > 9000 → review",
        "otherwise",
    ]
    assert as_rules(MODEL).splitlines()[1].endswith("  minors: age < 18 → deny  rule 1")


def test_hidden_rules_come_with_the_rules_that_hide_them():
    model = from_sql(
        """CASE WHEN a < 5 THEN 1 WHEN b THEN 2 WHEN a >= 5 AND t = 'x' THEN 3
        WHEN a < 3 AND b THEN 4 WHEN a < 9 AND t = 'x' THEN 5 WHEN a < 1 AND a > 2 THEN 6 END"""
    )
    reach = Reach(model)
    hidden = {each.rule.leaf.label: [by.leaf.label for by in each.by] for each in reach.hidden()}
    assert hidden == {4: [1], 5: [1, 3], 6: []}
    row = reach.unanswered()
    assert treegen.classify(model, row) is None and None not in row.values()


def test_a_claim_is_proved_or_broken_by_a_row():
    def approved(condition):
        when = parse_condition(condition, MODEL.features)
        return [row for _, row in Reach(MODEL).answered("approve".__eq__, when)]

    assert approved("age < 18") == []
    [row] = approved("age <= 18")
    assert (row["age"], treegen.classify(MODEL, row)) == (18, "approve")


def many_rules(count):
    rng = random.Random(0)

    def condition(column):
        return f"c{column} {rng.choice(['<', '>='])} {rng.randint(0, 99)}"

    whens = (" AND ".join(map(condition, rng.sample(range(8), 4))) for _ in range(count))
    return from_sql(
        f"CASE {' '.join(f'WHEN {when} THEN {n % 5}' for n, when in enumerate(whens))} END"
    )


def test_each_of_500_rules_has_an_example_or_is_hidden():
    model = many_rules(500)
    reach = Reach(model)
    hidden = {each.rule.id for each in reach.hidden()}
    for rule in reach.rules:
        row = reach.example(rule)
        assert rule.id in hidden if row is None else find_leaf(model, row) == rule.position


def test_the_equivalent_tree_is_refused_past_the_limits(monkeypatch):
    bands = " ".join(f"WHEN a < {bound} THEN {bound}" for bound in range(300))
    assert len(from_sql(f"CASE {bands} ELSE -1 END").to_dict()["a"]) == 301
    columns = " ".join(f"WHEN c{index} THEN {index}" for index in range(201))
    with pytest.raises(Unsupported, match="200 levels"):
        from_sql(f"CASE {columns} END").to_dict()
    monkeypatch.setattr(equivalent_tree, "MAX_LEAVES", 1000)
    with pytest.raises(Unsupported, match="1,000 leaves"):
        many_rules(50).to_dict()


def test_a_nested_dict_takes_all_four_comparisons():
    tree = {"a": {("<", 0): "low", (">=", 0, "<", 0.3): "mid", (">=", 0.3, "or missing"): "high"}}
    labels = [treegen.classify(tree, {"a": a}) for a in (-1e-300, 0, 0.3, None)]
    assert labels == ["low", "mid", "high", "high"]
    model = treegen.from_dict(tree)
    assert model.to_dict() == tree
    assert loads(to_text(model).encode(), "file") == model


@pytest.mark.parametrize("join", [any_of, all_of])
def test_a_list_joined_at_once_is_the_list_joined_pair_by_pair(join):
    rng = random.Random(0)
    field = "only" if join is any_of else "excluded"
    for _ in range(200):
        parts = [
            Predicate(
                rng.choice("xxxy"),
                Condition(
                    **{field: frozenset(rng.sample("abcdef", 2))}, missing=rng.random() < 0.2
                ),
            )
            for _ in range(6)
        ]
        assert join(parts) == reduce(lambda first, second: join([first, second]), parts)
