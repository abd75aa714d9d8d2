"""The two ways of pruning, beside a search through every subtree."""

import copy
import random
from itertools import product

import pytest

from treegen.training.nodes import NO_ROWS, Sums, TreeNode
from treegen.training.sizing.pruning import ALPHAS, prune_by_cost, prune_to_size, pruning_path
from treegen.training.target.objectives import Misclassification


class SquaredError(Misclassification):
    """Pruning must minimise whatever loss it is given. Whole numbers keep the sums exact."""

    def loss(self, node):
        mass, total = node.counts.mass.values(), node.counts.total_mass
        return round(10 * (total - sum(each**2 for each in mass) / (total or 1)))


def random_tree(chance, depth=3):
    if not depth or chance.random() < 0.2:
        counts = {label: float(chance.randint(0, 20)) for label in range(3)}
        return TreeNode(Sums(counts, counts))
    children = [random_tree(chance, depth - 1) for _ in range(chance.choice([2, 2, 3]))]
    return TreeNode(sum((child.counts for child in children), NO_ROWS), children=children)


def subtrees(node, objective):
    """The leaves and loss of every way to prune."""
    found = {(1, objective.loss(node))}
    if node.children:
        for ways in product(*(subtrees(child, objective) for child in node.children)):
            found.add(tuple(map(sum, zip(*ways, strict=True))))
    return found


@pytest.mark.parametrize("objective", [Misclassification(), SquaredError()])
@pytest.mark.parametrize("seed", range(20))
def test_pruning_is_optimal(seed, objective):
    tree = random_tree(random.Random(seed))
    ways, (sizes, _) = subtrees(tree, objective), pruning_path(tree, objective)
    for most in range(1, tree.count_leaves()):
        prune_to_size(pruned := copy.deepcopy(tree), objective.loss, most)
        best = min((loss, leaves) for leaves, loss in ways if leaves <= most)
        assert (objective.tree_loss(pruned), pruned.count_leaves()) == best
    for alpha, size in zip(ALPHAS[1::4] * objective.loss(tree), sizes[1::4], strict=True):
        prune_by_cost(pruned := copy.deepcopy(tree), objective.loss, alpha)
        _, leaves = min((loss + alpha * leaves, leaves) for leaves, loss in ways)
        assert pruned.count_leaves() == size == leaves
