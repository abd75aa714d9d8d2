import pytest

from tests.trees import parse_condition
from treegen.model import Feature, Model, Node
from treegen.model.assembling.ordered import Entry, with_ordered
from treegen.model.importance import feature_importances

FEATURES = tuple(Feature(name, "number", False) for name in "wxyz")


def test_learned_rules_share_their_gain_among_their_features():
    def entry(when, counts, label, origin="learned"):
        return Entry(parse_condition(when, FEATURES), Node(label, counts), origin=origin)

    model = with_ordered(
        Model("t", ("a", "b", "c"), FEATURES, (Node("c", (0, 0, 2)),)),
        [
            entry("w > 0", (9, 0, 0), "a", origin="written"),
            entry("x > 0 AND y > 0", (4, 0, 0), "a"),
            entry("z > 0", (0, 2, 0), "b"),
        ],
    )
    # The first learned rule gains a bit on each of 8 rows, and the second on each of 4.
    assert feature_importances(model) == pytest.approx({"w": 0, "x": 1 / 3, "y": 1 / 3, "z": 1 / 3})
