"""All that growing, pruning and counting know of the target. target/ has the implementations."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Protocol

from treegen.data.counting.counts import AnyCounts, Floats, Ints
from treegen.data.table import Table
from treegen.training.nodes import Sums, TreeNode
from treegen.training.tuning import CLEARLY


class Criterion(Protocol):
    """How splits are scored. `mass` and `totals` have the shape (statistics, sets of rows).

    An impurity is in nats, times the mass that it is measured on.
    """

    def impurity(self, mass: Floats) -> Floats: ...

    def cell_impurity(self, counts: AnyCounts) -> Floats: ...

    def cut_impurity(
        self, counts: AnyCounts, cells: Ints, starts: Ints, totals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """For a cut after each cell: the impurity of its two sides together, and each one's mass.

        `cells` holds some groups end to end, from `starts`.
        """

    def category_scores(
        self, counts: AnyCounts, groups: Ints, totals: Floats, prior: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        """Orders in which to cut categories: some groups, and a score from 0 to 1 for their cells.

        A score is shrunk toward that of its group, as by a mass of `prior` more.
        """

    def rise(self, left: Floats, right: Floats) -> Floats:
        """Above 0 where the answer that a monotone constraint orders is greater on the right."""

    def effective_rows(self, rows: Floats, mass: Floats) -> Floats:
        """How many rows of equal weight would tell as much as each set."""

    def significance_level(self, mass: Floats, n_samples: Floats, n_features: int) -> Floats:
        """The nats that the best split of each set must gain, if it is not to be chance."""

    def log_likelihoods(self, node: Sums, table: Table, rows: Ints) -> Floats:
        """Of these rows' targets at the node, in fixed point."""


class Objective(ABC):
    """The loss that pruning minimises."""

    # What a leaf must save on held-out rows, as a share of `stake`.
    leaf_cost = 0.0

    def stake(self, loss: float, saved: float, nat: float) -> float:
        """What the prices of leaves are shares of, where a tree saves some of one leaf's `loss`."""
        return loss

    @abstractmethod
    def loss(self, node: TreeNode) -> float:
        """Of the node as a leaf, on its own rows."""

    @abstractmethod
    def held_out_loss(self, node: TreeNode, held_out: Sums) -> float:
        """Of the node as a leaf, on rows that it was not fitted to."""

    def held_out_losses(
        self, root: TreeNode, held_out: Mapping[TreeNode, Sums]
    ) -> dict[TreeNode, float]:
        """The same of every node of a tree, where an answer may draw on the nodes above it."""
        return {node: self.held_out_loss(node, held_out[node]) for node in root.breadth_first()}

    @abstractmethod
    def costs(self, node: TreeNode, n_statistics: int) -> list[float]:
        """In retraining: what the leaf would lose on a unit of each statistic."""

    def old_loss(self, node: TreeNode) -> float:
        """In retraining: of the old model's answer at this leaf, on the new rows."""
        return self.loss(node)

    def tree_loss(self, root: TreeNode) -> float:
        return sum(map(self.loss, root.leaves()))

    def standard_error(self, loss: float, node: TreeNode) -> float:
        """Of a loss of this size on the node's rows, taken as a Poisson count."""
        return math.sqrt(loss * node.counts.mass_per_row)

    def is_clearly_less(self, loss: float, other: float, node: TreeNode) -> bool:
        return other - loss > CLEARLY * self.standard_error(other + loss, node)
