"""Cutting a grown tree back: by cost-complexity, or to a number of leaves.

A tree's cost is its loss plus `alpha` for each leaf, as in CART.
"""

from collections.abc import Callable, Mapping

import numpy as np

from treegen.data.counting.counts import Floats, Ints
from treegen.training.criteria import Objective
from treegen.training.nodes import TreeNode

LeafLoss = Callable[[TreeNode], float]

# The values of alpha that are tried, as shares of the loss at the root. The first leaves only
# the root; the last removes just the splits that gain nothing.
ALPHAS = np.append(2.0 ** -np.arange(0, 16, 0.25), 2.0**-40)


def pruning_path(
    root: TreeNode, objective: Objective, held_out: Mapping[TreeNode, float] | None = None
) -> tuple[Floats, Floats]:
    """What `prune_by_cost` would leave at each of `ALPHAS`: the leaves, and the held-out loss.

    `held_out` has that loss of each node as a leaf.
    """
    alphas = ALPHAS * objective.loss(root)
    cost, n_leaves, held_out_loss = range(3)
    empty_leaf = np.array([alphas, np.ones_like(alphas), np.zeros_like(alphas)])
    best: dict[TreeNode, Floats] = {}
    for node in root.bottom_up():
        best[node] = as_leaf = empty_leaf.copy()
        as_leaf[cost] += _loss_as_leaf(node, objective.loss)
        if held_out:
            as_leaf[held_out_loss] = held_out[node]
        if node.children:
            first, *others = map(best.pop, node.children)
            as_split = sum(others, first)
            best[node] = np.where(as_split[cost] < as_leaf[cost], as_split, as_leaf)
    return best[root][n_leaves], best[root][held_out_loss]


def prune_by_cost(root: TreeNode, loss: LeafLoss, alpha: float) -> None:
    """Keep the subtree of the least cost."""
    costs: dict[TreeNode, float] = {}
    for node in root.bottom_up():
        costs[node] = _loss_as_leaf(node, loss) + alpha
        as_split = sum(costs[child] for child in node.children)
        if node.children and as_split < costs[node]:
            costs[node] = as_split
        else:
            node.make_leaf()


def prune_to_size(root: TreeNode, loss: LeafLoss, max_leaves: int) -> None:
    """Keep the subtree of at most so many leaves that has the least loss."""
    if root.count_leaves() <= max_leaves:
        return
    # For each node, the least loss with exactly 1, 2, ... leaves.
    losses: dict[TreeNode, Floats] = {}
    # For each child but the first: its leaves, when it and the children before it have 1, 2, ...
    allotted: dict[TreeNode, Ints] = {}
    for node in root.bottom_up():
        by_size = losses.pop(node.children[0]) if node.children else np.empty(1)
        for child in node.children[1:]:
            by_size, allotted[child] = _combine(by_size, losses.pop(child), max_leaves)
        by_size[0] = _loss_as_leaf(node, loss)
        losses[node] = by_size
    stack = [(root, int(losses[root].argmin()) + 1)]
    while stack:
        node, n_leaves = stack.pop()
        if n_leaves == 1:
            node.make_leaf()
            continue
        for child in reversed(node.children[1:]):
            child_leaves = int(allotted[child][n_leaves - 1])
            stack.append((child, child_leaves))
            n_leaves -= child_leaves
        stack.append((node.children[0], n_leaves))


def _loss_as_leaf(node: TreeNode, loss: LeafLoss) -> float:
    return np.inf if node.required and node.children else loss(node)


def _combine(first: Floats, second: Floats, max_leaves: int) -> tuple[Floats, Ints]:
    """By the leaves of two subtrees together: their least loss, and the second one's leaves."""
    losses = np.full(min(len(first) + len(second), max_leaves), np.inf)
    second_leaves = np.zeros(len(losses), np.intp)
    # Python loops over the shorter, and numpy over the longer.
    swapped = len(first) < len(second)
    long, short = (second, first) if swapped else (first, second)
    for n_leaves, loss in enumerate(short[: max_leaves - 1].tolist(), 1):
        together = long[: len(losses) - n_leaves] + loss
        better = np.flatnonzero(together < losses[n_leaves : n_leaves + len(together)])
        losses[better + n_leaves] = together[better]
        second_leaves[better + n_leaves] = better + 1 if swapped else n_leaves
    return losses, second_leaves
