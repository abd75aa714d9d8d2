"""Growing trees from the top down, a whole level of all of them at a time."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from treegen.data.counting.counter import RowCounter
from treegen.errors import option
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.training.growing.params import TreeParams
from treegen.training.growing.splitter import best_features, best_splits
from treegen.training.nodes import Level, TreeNode, next_level

# Called with the stage, the work done in it, and all its work.
Progress = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress of a run that nobody watches."""


def grow(
    counter: RowCounter, roots: Level, params: TreeParams, progress: Progress = no_progress
) -> None:
    """Grow a tree from each of these leaves."""

    def can_split(node: TreeNode) -> bool:
        has_room = node.counts.n_rows >= 2 * params.min_leaf
        is_demanded = params.first is not None and node.counts.total_mass > 0
        return has_room and (is_demanded or params.objective.loss(node) > params.min_loss)

    all_rows = sum(root.counts.n_rows for root, _ in roots)
    root_of = {root: root for root, _ in roots}
    n_leaves = dict.fromkeys(root_of, 1)
    on_probation: set[TreeNode] = set()
    level = [(root, part) for root, part in roots if can_split(root)]
    depth = 0
    while level and counter.schema.features and depth != params.max_depth:
        depth += 1
        rows_left = sum(node.counts.n_rows for node, _ in level)
        progress(f"Growing level {depth}", all_rows - rows_left, all_rows)
        on_probation = _split_level(counter, level, params, on_probation)
        level = [(node, part) for node, part in level if node.split]
        if depth == 1 and level and params.min_gain_share:
            loss = params.objective.loss
            saved = max(loss(root) - sum(map(loss, root.children)) for root, _ in level)
            params = replace(params, min_gain=params.min_gain_share * max(saved, 0))
        if params.first is not None:
            params, on_probation = replace(params, first=None), set()
            for root, _ in level:
                root.required = True
        for node, _ in level:
            root_of |= dict.fromkeys(node.children, root_of[node])
            n_leaves[root_of[node]] += len(node.children) - 1
        if level and not params.min_loss:
            limits = f"{option('max_depth')} or {option('max_leaves')}"
            fix = f"train with {limits}, or let the default algorithm prune"
            check_limit("levels", depth, MAX_DEPTH, fix)
            check_limit("leaves", max(n_leaves.values()), MAX_LEAVES, fix)
        if depth == params.max_depth:
            break
        level = [(node, part) for node, part in level if any(map(can_split, node.children))]
        level = [(node, part) for node, part in next_level(counter, level) if can_split(node)]


def _split_level(
    counter: RowCounter, level: Level, params: TreeParams, on_probation: set[TreeNode]
) -> set[TreeNode]:
    """Give each node its best split, and return the children that are on probation.

    A split that is not significant may uncover one that is, as in XOR. So it is made, but its
    children are on probation: only a significant split may follow.
    """
    candidates = best_features(counter, [part for _, part in level], params)
    tried = [
        (node, candidate)
        for (node, _), candidate in zip(level, candidates, strict=True)
        if candidate.significant or node not in on_probation
    ]
    windows = [window for _, candidate in tried for window in candidate.windows]
    found = iter(best_splits(counter, windows, params))
    children_on_probation = set()
    for node, candidate in tried:
        if splits := [split for split in islice(found, len(candidate.windows)) if split]:
            best = max(splits, key=lambda split: split.gain)
            node.split, node.children = best.split, best.children
        if params.prune and not candidate.significant:
            children_on_probation.update(node.children)
    return children_on_probation
