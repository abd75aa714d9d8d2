"""Cross-validation: measuring trees on rows that they have not seen, and picking a size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.counts import Floats
from treegen.data.table import HeldOut
from treegen.training.nodes import ClassCounts, TreeNode
from treegen.training.objective import Objective
from treegen.training.sizing.pruning import ALPHAS, pruning_path

# From this many rows, one held-out fold says as much as five.
_LARGE_ROWS = 50_000
# Twice the leaves must save this share of the loss of a single leaf.
COST_OF_DOUBLING = 0.005
# Losses at neighbouring alphas are averaged over about this many steps, to damp their noise.
_SMOOTHING = 2.0


class TrainTest(NamedTuple):
    """For each fold tree, the folds that it is grown on, and the fold that it is measured on."""

    train: list[list[int]]
    test: list[list[int]]


def train_test_folds(held_out: HeldOut, n_rows: int, *, every_fold: bool = False) -> TrainTest:
    tested = ALL_FOLDS if n_rows < _LARGE_ROWS or every_fold else ALL_FOLDS[:1]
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
    n_rows: int

    def best_step(
        self, *, favour_small: bool, leaf_cost: float = 0, doubling: float = COST_OF_DOUBLING
    ) -> int:
        """A position in `ALPHAS`. `leaf_cost` is per unit of mass."""
        steps = np.arange(len(ALPHAS))
        kernel = np.exp(-0.5 * (np.subtract.outer(steps, steps) / _SMOOTHING) ** 2)
        cost = (kernel * self.loss).sum(axis=1) / kernel.sum(axis=1)
        cost += leaf_cost * self.n_leaves
        if favour_small:
            cost += doubling * self.loss[0] * np.log2(self.n_leaves)
        # Where the labels follow exact rules, halving a tiny loss is still worth its leaves.
        cost[self.loss > 2 * self.loss.min() + 1 / self.n_rows] = np.inf
        return int(cost.round(9).argmin())


def validation_curve(
    trees: Sequence[TreeNode], held_out: Mapping[TreeNode, ClassCounts], objective: Objective
) -> ValidationCurve | None:
    """The mean over these fold trees, or None if the held-out rows have no mass."""
    mass = sum(held_out[tree].total_mass for tree in trees)
    if not mass:
        return None
    n_leaves, loss = np.mean([pruning_path(tree, objective, held_out) for tree in trees], axis=0)
    leaves = [leaf for tree in trees for leaf in tree.leaves()]
    unpruned = sum(objective.held_out_loss(leaf, held_out[leaf]) for leaf in leaves)
    n_rows = sum(held_out[tree].n_rows for tree in trees)
    return ValidationCurve(n_leaves, loss * len(trees) / mass, unpruned / mass, n_rows)
