"""Trying other splits in a pruned tree, as the greedy split does not always end best."""

from dataclasses import replace
from itertools import islice

from treegen.data.counting.counter import Part, RowCounter, Schema
from treegen.training import tuning
from treegen.training.criteria import Objective
from treegen.training.growing.grower import Progress, grow
from treegen.training.growing.params import TreeParams
from treegen.training.growing.splitter import best_features, best_splits
from treegen.training.nodes import Level, TreeNode, levels, next_level
from treegen.training.sizing.pruning import prune_by_cost, prune_to_size

# In this many levels from the root, this many of the best features are each grown out.
_LEVELS = 8
_FEATURES = 3
# The best of several alternatives is always a little ahead on the rows that it was fitted to, so
# one of the same size must win by this many standard errors.
_MARGIN = 0.5


def is_worth_revising(schema: Schema) -> bool:
    return schema.rows * len(schema.features) <= tuning.MOST_REVISED_CELLS


def revise(
    counter: RowCounter,
    root: TreeNode,
    rows: Part,
    params: TreeParams,
    alpha: float,
    progress: Progress,
) -> None:
    """Replace a subtree wherever another first split gives a cheaper one that is no larger."""
    objective = params.objective
    params = replace(params, min_loss=max(params.min_loss, alpha))
    top = islice(levels(counter, [(root, rows)]), _LEVELS)
    for depth, level in enumerate(top):
        progress("Trying other splits", depth, _LEVELS)
        inner = [(node, part) for node, part in level if node.children and not node.required]
        if not inner:
            continue
        sizes = {node: node.count_leaves() for node, _ in inner}
        below = params.at_depth(depth + 1)
        below = replace(below, max_depth=min(below.max_depth or 0, max(sizes.values()) - 2))
        for node, alternative in _alternatives(counter, inner, below):
            prune_by_cost(alternative, objective.loss, alpha)
            prune_to_size(alternative, objective.loss, sizes[node])
            if _is_better(alternative, node, objective, alpha):
                node.take_subtree(alternative)


def _is_better(alternative: TreeNode, node: TreeNode, objective: Objective, alpha: float) -> bool:
    loss = objective.tree_loss(node)
    saved = loss - objective.tree_loss(alternative)
    if leaves_saved := node.count_leaves() - alternative.count_leaves():
        return saved + leaves_saved * alpha > 0
    return saved > _MARGIN * objective.standard_error(loss, node)


def _alternatives(
    counter: RowCounter, level: Level, params: TreeParams
) -> list[tuple[TreeNode, TreeNode]]:
    """Each node beside each of the trees that grow from its runner-up features."""
    nodes, parts = zip(*level, strict=True)
    candidates = best_features(counter, parts, params, _FEATURES)
    # Each alternative needs rows of its own to divide.
    forks = [counter.fork(parts) for _ in range(_FEATURES)]
    tried = [
        (node, window._replace(part=fork[position]))
        for position, node in enumerate(nodes)
        for window, fork in zip(candidates[position].windows, forks, strict=False)
        if node.split and counter.schema.positions[node.split.feature] != window.feature
    ]
    splits = best_splits(counter, [window for _, window in tried], params)
    pairs, roots = [], []
    for (node, window), found in zip(tried, splits, strict=True):
        if found:
            alternative = TreeNode(node.counts, found.split, found.children)
            pairs.append((node, alternative))
            roots.append((alternative, window.part))
    grow(counter, next_level(counter, roots), params)
    return pairs
