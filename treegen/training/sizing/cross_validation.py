"""Choosing a tree's size by cross-validation: growing others on some folds, and testing them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, RowCounter
from treegen.data.counting.counts import Floats
from treegen.data.table import HeldOut
from treegen.model.options import Options
from treegen.training import tuning
from treegen.training.criteria import Objective
from treegen.training.growing.grower import Progress, grow
from treegen.training.growing.params import TreeParams
from treegen.training.nodes import NO_ROWS, Sums, TreeNode, recount, sum_parts
from treegen.training.sizing.pruning import ALPHAS, prune_by_cost, prune_to_size, pruning_path

# Losses at neighbouring alphas are averaged over about this many steps, to damp their noise.
_SMOOTHING = 2.0


class TrainTest(NamedTuple):
    """For each fold tree, the folds that it is grown on, and the fold that it is measured on."""

    train: list[list[int]]
    test: list[list[int]]


def train_test_folds(held_out: HeldOut, n_rows: int, *, every_fold: bool = False) -> TrainTest:
    tested = ALL_FOLDS if n_rows < tuning.LARGE_ROWS or every_fold else ALL_FOLDS[:1]
    if held_out.kind == "latest":
        tested = ALL_FOLDS[-1:]
    training = [[fold for fold in ALL_FOLDS if fold != test] for test in tested]
    return TrainTest(training, [[test] for test in tested])


@dataclass(frozen=True, eq=False)
class ValidationCurve:
    """Size and held-out loss per unit of mass, at each of `ALPHAS`."""

    n_leaves: Floats
    loss: Floats
    unpruned_loss: float
    # All the rows that were tested.
    held_out: Sums
    # What the prices of leaves are shares of: see `Objective.stake`.
    stake: float

    def best_step(
        self, *, favour_small: bool, leaf_cost: float = 0, doubling: float = tuning.COST_OF_DOUBLING
    ) -> int:
        """A position in `ALPHAS`. `leaf_cost` is per unit of mass."""
        steps = np.arange(len(ALPHAS))
        kernel = np.exp(-0.5 * (np.subtract.outer(steps, steps) / _SMOOTHING) ** 2)
        cost = (kernel * self.loss).sum(axis=1) / kernel.sum(axis=1)
        cost += leaf_cost * self.n_leaves
        if favour_small:
            cost += doubling * self.stake * np.log2(self.n_leaves)
        # Where the labels follow exact rules, halving a tiny loss is still worth its leaves.
        cost[self.loss > 2 * self.loss.min() + 1 / self.held_out.n_rows] = np.inf
        return int(cost.round(9).argmin())


def validation_curve(
    trees: Sequence[TreeNode], held_out: Mapping[TreeNode, Sums], objective: Objective
) -> ValidationCurve | None:
    """The mean over these fold trees, or None if the held-out rows have no mass."""
    tested = sum((held_out[tree] for tree in trees), NO_ROWS)
    if not (mass := tested.total_mass):
        return None
    losses: dict[TreeNode, float] = {}
    for tree in trees:
        losses |= objective.held_out_losses(tree, held_out)
    n_leaves, loss = np.mean([pruning_path(tree, objective, losses) for tree in trees], axis=0)
    unpruned = sum(losses[leaf] for tree in trees for leaf in tree.leaves())
    loss = loss * len(trees) / mass
    stake = objective.stake(loss[0], loss[0] - loss.min(), 1 / tested.n_rows)
    return ValidationCurve(n_leaves, loss, unpruned / mass, tested, stake)


@dataclass(frozen=True)
class CrossValidated:
    root: TreeNode
    # The folds whose rows `root` counts.
    grown_on: Collection[int]
    # Unpruned, unless the leaves were limited.
    fold_trees: Sequence[TreeNode] = ()
    # None where no rows were held out.
    folds: TrainTest | None = None
    # The held-out rows at each node of the fold trees.
    tested: Mapping[TreeNode, Sums] = field(default_factory=dict)
    curve: ValidationCurve | None = None
    # A position in `ALPHAS`; None for an unpruned tree.
    step: int | None = None

    def alpha(self, tree: TreeNode, objective: Objective) -> float:
        """The cost of a leaf that was chosen, in the mass of this tree."""
        assert self.step is not None
        return float(ALPHAS[self.step]) * objective.loss(tree)

    def prune_fold_trees(self, objective: Objective) -> None:
        if self.step is not None:
            for tree in self.fold_trees:
                prune_by_cost(tree, objective.loss, self.alpha(tree, objective))


def cross_validate(
    counter: RowCounter,
    params: TreeParams,
    options: Options,
    progress: Progress,
    report: bool,
    grown_on: Sequence[int] = (),
) -> CrossValidated:
    """Grow a tree, pick its size on held-out rows, and prune it.

    Where rows are plentiful, one tree is `grown_on` some folds, and is itself measured on fold 0.
    """
    objective, n_rows, counted = params.objective, counter.schema.rows, grown_on or ALL_FOLDS
    parts = [counter.select(ALL_FOLDS)]
    (root,) = map(TreeNode, sum_parts(counter, parts))
    folds = train_test_folds(counter.schema.held_out, n_rows)
    if grown_on:
        folds = TrainTest([list(grown_on)], [[0]])
    if n_rows > tuning.SMALL_ROWS and (params.prune or report):
        parts += map(counter.select, folds.train)
    fold_trees = list(map(TreeNode, sum_parts(counter, parts[1:])))
    roots = list(zip([root, *fold_trees], parts, strict=True))
    grow(counter, roots[1:] if grown_on else roots, params, progress)
    if grown_on:
        root = fold_trees[0].copy()
    if max_leaves := options.max_leaves:
        if params.multiway and options.algorithm == "auto" and root.count_leaves() > max_leaves:
            # With one branch per category, even the first split may have too many.
            root.make_leaf()
            grow(counter, [(root, counter.select(ALL_FOLDS))], replace(params, multiway=False))
        for tree in (root, *fold_trees):
            prune_to_size(tree, objective.loss, max_leaves)
    if not fold_trees:
        return CrossValidated(root, counted)
    progress("Measuring on held-out rows", 0, 1)
    held_out = recount(counter, list(zip(fold_trees, map(counter.select, folds.test), strict=True)))
    curve = validation_curve(fold_trees, held_out, objective)
    if curve is None:
        return CrossValidated(root, counted)
    if not grown_on:
        # The fold trees stand in for the whole tree, so the sizes to choose from are its own.
        n_leaves, _ = pruning_path(root, objective)
        curve = replace(curve, n_leaves=n_leaves)
    leaf_cost = 0 if max_leaves else objective.leaf_cost * curve.stake
    step = curve.best_step(favour_small=not max_leaves, leaf_cost=leaf_cost)
    sized = CrossValidated(
        root, counted, fold_trees, folds, held_out, curve, step if params.prune else None
    )
    if params.prune:
        prune_by_cost(root, objective.loss, sized.alpha(root, objective))
    return sized
