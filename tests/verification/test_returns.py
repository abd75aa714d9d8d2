"""Leaves that return a probability, from which the label follows, on every engine."""

from dataclasses import replace

import pytest

import treegen
from tests.engines import EXAMPLES, PLAIN
from treegen.emit import Forms
from treegen.emit.lowering.returns import what_leaves_return
from treegen.model import Cut, Feature, Model, Node
from treegen.model.assembling.cutoffs import with_cutoff
from treegen.model.assembling.overrides import with_overrides
from treegen.verification.comparison import Reference
from treegen.verification.probes import text_probes, typed_probes

BOTH = ("label", "probability")
CHURN = treegen.load(EXAMPLES / "churn" / "churn.model.json")


def overridden(model, tmp_path, case):
    (tmp_path / "overrides.sql").write_text(case)
    return with_overrides(model, treegen.load(tmp_path / "overrides.sql"))


def steps_on_x(*leaves, classes=("no", "yes")):
    counts = tuple(map(sum, zip(*(leaf.counts for leaf in leaves), strict=True)))
    cut = Cut("x", tuple(map(float, range(len(leaves) - 1))), 0)
    root = Node(counts=counts, split=cut, children=tuple(range(1, len(leaves) + 1)))
    return Model(
        "y", classes, (Feature("x", "number", False),), (root, *leaves), positive=classes[1]
    )


def shares(no=0, yes=1):
    """Probabilities that are whole, endless, tiny and a tie."""
    counts = [(5, 0), (0, 5), (2, 1), (10**9, 1), (3, 3)]
    leaves = [Node(yes if second > first else no, (first, second)) for first, second in counts]
    return steps_on_x(*leaves, classes=(no, yes))


def kind(model, outputs=BOTH):
    return what_leaves_return(Forms(model), outputs).kind


@pytest.mark.parametrize("name", ["overrides", "cutoff on a leaf"])
def test_the_outputs_follow_from_the_probability(runner, name, tmp_path):
    if name == "overrides":
        case = "CASE WHEN months > 60 THEN 'no' WHEN plan = 'trial' OR age < 18 THEN 'yes' END"
        model = overridden(with_cutoff(CHURN, 0.05), tmp_path, case)
    else:
        model = with_cutoff(shares(False, True), 1 / 3)
    assert kind(model) == "probability"
    reference = Reference(model, [typed_probes(model), text_probes(model)])
    result = reference.run(runner, [replace(PLAIN, outputs=BOTH)])
    assert not result.errors
    assert not result.mismatches[:3]
    assert result.reached == len({leaf for _, leaves in reference.batches for leaf in leaves})


def test_a_leaf_returns_its_rule_where_no_cutoff_gives_the_labels():
    assert kind(shares()) == "probability"
    assert kind(shares(), ("label",)) == "label"
    assert kind(shares(), (*BOTH, "rule")) == "rule"
    locked = Node("yes", (9, 1), locked=True)
    assert kind(steps_on_x(Node("no", (8, 1)), locked)) == "rule"
    ties = Node("no", (1, 1)), Node("yes", (2, 2))
    assert kind(steps_on_x(*ties)) == "rule"
    assert kind(steps_on_x(Node("no", (8, 1)), ties[1])) == "probability"
    # Rounded, the two probabilities would be one.
    near = Node("no", (10**14 + 1, 10**14)), Node("yes", (10**14, 10**14 + 1))
    assert kind(steps_on_x(*near)) == "rule"
