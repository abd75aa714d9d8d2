"""Retraining that keeps the old tree, and regrows a branch only where that is clearly better."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

from treegen.data.counting.counter import ALL_FOLDS, RowCounter
from treegen.data.table import RANDOM_ROWS
from treegen.model.limits import MAX_LEAVES
from treegen.model.options import Options
from treegen.training.criteria import Objective
from treegen.training.growing.grower import Progress, grow
from treegen.training.growing.params import TreeParams
from treegen.training.learners.retraining.moving import move_thresholds
from treegen.training.nodes import Level, TreeNode, levels, recount, sum_parts
from treegen.training.sizing.cross_validation import TrainTest, train_test_folds, validation_curve
from treegen.training.sizing.pruning import ALPHAS, prune_by_cost, prune_to_size
from treegen.training.tuning import COST_OF_DOUBLING, SMALL_ROWS

# A subtree is pruned as in training, but is taken only if each leaf that it adds repays its cost
# this many times. So a leaf that training only just left out does not come and go.
_HYSTERESIS = 2


class _Regrowth(NamedTuple):
    """What regrowing a branch is expected to give, and how to prune it."""

    # The cross-validated loss, plus the penalty for any leaves that it adds.
    loss: float = 0
    n_leaves: int = 1
    max_leaves: int = MAX_LEAVES
    # One of `ALPHAS`; None to leave it unpruned.
    alpha: float | None = None


def update(
    counter: RowCounter,
    root: TreeNode,
    options: Options,
    params: TreeParams,
    leaf_cost: float,
    progress: Progress,
) -> tuple[set[TreeNode], set[TreeNode]]:
    """Returns the nodes whose subtree is new, and those whose threshold is.

    `leaf_cost` is what a leaf of a distilled tree must save, as a share of the root's loss.
    """
    objective, moved = params.objective, set()
    if counter.schema.rows <= SMALL_ROWS:
        free = (leaf for leaf in root.leaves() if not leaf.frozen)
        chosen = {leaf: _Regrowth() for leaf in free if objective.loss(leaf)}
    else:
        # A distilled tree is sized by its cost per leaf, and not on the latest rows as others are.
        # Testing on those alone would keep out splits that training makes.
        held_out = RANDOM_ROWS if leaf_cost else counter.schema.held_out
        folds = train_test_folds(held_out, counter.schema.rows)
        stake = _stake(root, objective)
        leaf_cost = (leaf_cost or objective.leaf_cost) * stake
        # Moving a threshold costs as much as adding a leaf, or any new rows would shift it.
        growth = _cost_of_growth(stake, root.count_leaves(), 1)
        moved = move_thresholds(counter, root, params, _HYSTERESIS * leaf_cost + growth)
        estimates = _estimate_regrowths(
            counter, root, params, folds, options.max_leaves, leaf_cost, progress
        )
        chosen = _select_regrowths(root, estimates, objective)
    regrown = _regrow(counter, root, chosen, params)
    if options.max_leaves:
        prune_to_size(root, objective.loss, options.max_leaves)
    return regrown, moved - regrown


def _stake(root: TreeNode, objective: Objective) -> float:
    loss, nat = objective.loss(root), root.counts.total_mass / root.counts.n_rows
    return objective.stake(loss, loss - objective.tree_loss(root), nat)


def _cost_of_growth(stake: float, n_leaves: int, added: int) -> float:
    """The penalty for added leaves. Without it, each retraining on many rows would add some."""
    return math.log2(1 + added / n_leaves) * COST_OF_DOUBLING * stake


def _estimate_regrowths(
    counter: RowCounter,
    root: TreeNode,
    params: TreeParams,
    folds: TrainTest,
    max_leaves: int | None,
    leaf_cost: float,
    progress: Progress,
) -> dict[TreeNode, _Regrowth]:
    """Cross-validate a fresh subtree at each node. The old one is scored on all the node's rows.

    That is its training loss, which is optimistic, so the comparison favours keeping it.
    """
    objective, n_rows, tree_leaves = params.objective, counter.schema.rows, root.count_leaves()
    spare_leaves = max((max_leaves or MAX_LEAVES) - tree_leaves, 0)
    favour_small = params.prune and not max_leaves
    (training, testing), stake = folds, _stake(root, objective)
    descents = [levels(counter, [(root, counter.select(folds))]) for folds in training + testing]
    estimates, barred = {}, _locked_columns(root)
    # One fold may be easier or harder than the rest, so the old tree is measured on it too.
    fold = recount(counter, [(root, counter.select(testing[0]))]) if len(testing) == 1 else None
    for depth, level_by_folds in enumerate(zip(*descents, strict=True)):
        nodes = [node for node, _ in level_by_folds[0]]
        rows_left = sum(node.counts.n_rows for node in nodes)
        progress(f"Checking level {depth + 1}", n_rows - rows_left, n_rows)
        sizes = {
            node: node.count_leaves()
            for node in nodes
            if objective.is_clearly_less(0, objective.tree_loss(node), node)
        }
        if not sizes:
            break
        if not (sizes := {node: size for node, size in sizes.items() if _is_replaceable(node)}):
            continue
        # Ordered by set of folds, with the training sets first, and then by node.
        parts = []
        for level in level_by_folds:
            parts += counter.fork([part for node, part in level if node in sizes])
        train_parts, test_parts = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        trees = list(map(TreeNode, sum_parts(counter, train_parts)))
        roots = list(zip(trees, train_parts, strict=True))
        _grow(counter, roots, (barred[node] for node in cycle(sizes)), params.at_depth(depth))
        for tree, size in zip(trees, cycle(sizes.values())):
            prune_to_size(tree, objective.loss, size + spare_leaves)
        held_out = recount(counter, list(zip(trees, test_parts, strict=True)))
        for position, (node, size) in enumerate(sizes.items()):
            curve = validation_curve(trees[position :: len(sizes)], held_out, objective)
            if curve is None:
                continue
            mass = node.counts.total_mass
            step = curve.best_step(favour_small=favour_small, leaf_cost=leaf_cost / mass)
            n_leaves = round(curve.n_leaves[step])
            mean_loss = float(curve.loss[step]) if params.prune else curve.unpruned_loss
            if fold:
                old_loss = sum(objective.held_out_loss(leaf, fold[leaf]) for leaf in node.leaves())
                mean_loss += objective.tree_loss(node) / mass - old_loss / fold[node].total_mass
            loss = max(mean_loss, 0) * mass + _HYSTERESIS * leaf_cost * max(n_leaves - size, 0)
            if favour_small:
                loss += _cost_of_growth(stake, tree_leaves, max(n_leaves - size, 0))
            alpha = float(ALPHAS[step]) if params.prune else None
            estimates[node] = _Regrowth(loss, n_leaves, size + spare_leaves, alpha)
    return estimates


def _is_replaceable(node: TreeNode) -> bool:
    """The new rows say nothing of a branch that none of them reach, so its split stays."""
    return not node.frozen and all(child.counts.total_mass for child in node.children)


def _select_regrowths(
    root: TreeNode, estimates: dict[TreeNode, _Regrowth], objective: Objective
) -> dict[TreeNode, _Regrowth]:
    """From the leaves up, so that the smallest branch that explains a change is the one regrown."""
    chosen: dict[TreeNode, _Regrowth] = {}
    # For each subtree: the old model's loss, the loss after the changes so far, and the mass of
    # the rows whose leaf or label they change.
    old_loss: dict[TreeNode, float] = {}
    new_loss: dict[TreeNode, float] = {}
    changed: dict[TreeNode, float] = {}
    for node in root.bottom_up():
        if node.children:
            for sums in (old_loss, new_loss, changed):
                sums[node] = sum(sums[child] for child in node.children)
        else:
            old_loss[node], new_loss[node] = objective.old_loss(node), objective.loss(node)
            changed[node] = node.counts.total_mass if new_loss[node] < old_loss[node] else 0
        if (regrowth := estimates.get(node)) is None:
            continue
        mostly_changed = changed[node] > 0 and all(
            2 * changed[child] >= child.counts.total_mass for child in node.children
        )
        # Where most of a subtree has changed, one regrowth is easier to read than many repairs.
        # So it need only beat the old subtree, unless the repairs are clearly better.
        outdated = mostly_changed or _is_superseded(node, regrowth, chosen)
        to_beat = new_loss[node]
        if outdated and not objective.is_clearly_less(new_loss[node], regrowth.loss, node):
            to_beat = old_loss[node]
        if objective.is_clearly_less(regrowth.loss, to_beat, node):
            chosen[node] = regrowth
            new_loss[node], changed[node] = regrowth.loss, node.counts.total_mass
    return chosen


def _is_superseded(node: TreeNode, regrowth: _Regrowth, chosen: dict[TreeNode, _Regrowth]) -> bool:
    """Whether regrowing a split of leaves takes fewer leaves than regrowing below it does."""
    if any(child.children for child in node.children):
        return False
    added = [chosen[child].n_leaves - 1 for child in node.children if child in chosen]
    return bool(added) and regrowth.n_leaves < len(node.children) + sum(added)


def _regrow(
    counter: RowCounter, root: TreeNode, chosen: dict[TreeNode, _Regrowth], params: TreeParams
) -> set[TreeNode]:
    """Returns the nodes whose subtree is new."""
    objective, regrown, barred = params.objective, set(), _locked_columns(root)
    for depth, level in enumerate(levels(counter, [(root, counter.select(ALL_FOLDS))])):
        nodes = [node for node, _ in level if node in chosen]
        trees = [TreeNode(node.counts) for node in nodes]
        parts = counter.fork([part for node, part in level if node in chosen])
        roots = list(zip(trees, parts, strict=True))
        _grow(counter, roots, (barred[node] for node in nodes), params.at_depth(depth))
        for node, tree in zip(nodes, trees, strict=True):
            prune_to_size(tree, objective.loss, chosen[node].max_leaves)
            if (alpha := chosen[node].alpha) is not None:
                prune_by_cost(tree, objective.loss, alpha * objective.loss(tree))
            # The held-out estimate may rest on one fold, so all the rows must bear it out.
            is_no_worse = objective.tree_loss(tree) <= objective.tree_loss(node)
            if is_no_worse and (node.split or tree.split):
                node.take_subtree(tree)
                regrown.add(node)
    return regrown


def _grow(
    counter: RowCounter, roots: Level, barred: Iterable[frozenset[str]], params: TreeParams
) -> None:
    """`barred` has, for each root, the columns that its tree may not test."""
    alike: dict[frozenset[str], Level] = defaultdict(list)
    for root, columns in zip(roots, barred, strict=False):
        alike[columns].append(root)
    for columns, level in alike.items():
        grow(counter, level, replace(params, barred=columns))


def _locked_columns(root: TreeNode) -> dict[TreeNode, frozenset[str]]:
    """For each node, the columns of the locked splits above it.

    A new split on one of them could put back the very threshold that a person has replaced.
    """
    above: dict[TreeNode, frozenset[str]] = {root: frozenset()}
    for node in root.breadth_first():
        own = {node.split.feature} if node.split and node.locked else set()
        above |= dict.fromkeys(node.children, above[node] | own)
    return above
