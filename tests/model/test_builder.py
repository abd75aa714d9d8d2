from operator import itemgetter

import pytest

from tests.review.trees import random_model
from treegen.model import Cut, Match
from treegen.model.assembling import builder
from treegen.model.conditions import Condition
from treegen.model.nodes import branch_conditions


@pytest.mark.parametrize("seed", range(10))
def test_a_splits_conditions_give_a_split_with_those_conditions(seed):
    for split in filter(None, (node.split for node in random_model(seed).nodes)):
        conditions = branch_conditions(split)
        split_from = builder.cut_from if isinstance(split, Cut) else builder.match_from
        assert branch_conditions(split_from(split.feature, conditions, 0)) == conditions


def test_what_no_condition_holds_may_get_a_branch_of_its_own():
    only_p = Condition(frozenset("p"), missing=False)
    assert builder.match_from("x", [only_p], 1) == Match("x", (("p",), ()), 1, 1)


def test_tests_of_one_feature_fuse_and_equal_neighbours_join():
    def leaf(label):
        return None, (), label

    inner = Cut("x", (2.0, 3.0), 0), [leaf("a"), leaf("b"), leaf("a")], None
    tree = Cut("x", (1.0,), 0), [leaf("a"), inner], None
    fused = builder.fuse("x", Cut, [(Condition(), tree)], itemgetter(0, 1))
    joined = builder.in_range_order(builder.join(fused, itemgetter(2)))
    assert [len(leaves) for _, leaves in joined] == [2, 1, 1]
    assert builder.cut_from("x", [each for each, _ in joined], 2) == Cut("x", (2.0, 3.0), 0)
