"""Squared error: the split criterion and the loss for a mean, from the sums of moments.py.

It is measured in nats, as minus the log-likelihood under normal errors with the target's variance.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from treegen.data.counting.counts import AnyCounts, Floats, Ints
from treegen.data.counting.moments import N_MOMENTS, Amount, as_moments
from treegen.data.table import Table
from treegen.training import tuning
from treegen.training.criteria import Objective
from treegen.training.growing.partitions import concatenated_ranges, running_sums
from treegen.training.nodes import Sums, TreeNode

# A log-likelihood is a whole number of so many parts of a nat.
_FIXED_POINT = 2.0**20


class Spread(NamedTuple):
    """Of some rows' scaled targets."""

    rows: int
    mass: float
    mean: float
    # The sum of squares about that mean, by mass.
    squares: float

    @classmethod
    def of(cls, sums: Sums) -> Self:
        mass, first, second = as_moments(*(sums.mass.get(at, 0.0) for at in range(N_MOMENTS)))
        mean = first / (mass or 1)
        squares = second - first * mean
        return cls(sums.n_rows, mass, mean, squares if squares > _rounding(sums.n_rows) else 0.0)

    def squares_about(self, value: float) -> float:
        return self.squares + self.mass * (self.mean - value) ** 2


def _rounding(rows: Amount) -> Amount:
    """The most that rounding the moments can add to a sum of squares."""
    return 2 * rows + 4


@dataclass(frozen=True)
class SquaredError(Objective):
    """Both a `Criterion` and an `Objective`.

    With `is_smoothed`, a leaf's loss is its leave-one-out error. An outlier cannot predict itself,
    so setting it apart with a few other rows then gains nothing.
    """

    # Of the whole table's scaled targets; above 0.
    variance: float
    is_smoothed: bool

    leaf_cost = tuning.COST_OF_MEAN_LEAF

    # --- As a criterion

    def impurity(self, mass: Floats) -> Floats:
        return _squares(mass) / (2 * self.variance)

    def cell_impurity(self, counts: AnyCounts) -> Floats:
        return self.impurity(counts.mass)

    def cut_impurity(
        self, counts: AnyCounts, cells: Ints, starts: Ints, totals: Floats
    ) -> tuple[Floats, Floats, Floats]:
        left, right = _sides(counts.mass.take(cells, axis=1), totals, starts)
        left_nats, right_nats = self.impurity(left), self.impurity(right)
        if self.is_smoothed:
            rows = counts.rows[0].take(cells)
            left_rows, right_rows = _sides(rows, np.add.reduceat(rows, starts[:-1]), starts)
            left_nats *= (left_rows / np.maximum(left_rows - 1, 1)) ** 2
            right_nats *= (right_rows / np.maximum(right_rows - 1, 1)) ** 2
        return left_nats + right_nats, left.sum(axis=0), right.sum(axis=0)

    def category_scores(
        self, counts: AnyCounts, groups: Ints, totals: Floats, prior: Floats
    ) -> Iterator[tuple[Ints, Floats]]:
        """The best grouping is a cut in the order of the means (Fisher, 1958)."""
        if not len(groups):
            return
        cells, starts = concatenated_ranges(counts.starts, groups)
        mass, first, _ = as_moments(*counts.mass.take(cells, axis=1))
        added = np.repeat(prior[groups], np.diff(starts))
        group_means = np.repeat(_means(totals[:, groups]), np.diff(starts))
        yield groups, (first + added * group_means) / np.maximum(mass + added, 1)

    def rise(self, left: Floats, right: Floats) -> Floats:
        return _means(right) - _means(left)

    def effective_rows(self, rows: Floats, mass: Floats) -> Floats:
        """Rows that vary less than the table does tell more about their mean."""
        squares = np.maximum(_squares(mass), _rounding(rows[0]))
        return np.asarray(rows[0] * self.variance * np.maximum(mass.sum(axis=0), 1) / squares)

    def significance_level(self, mass: Floats, n_samples: Floats, n_features: int) -> Floats:
        return np.full(len(n_samples), max(tuning.SIGNIFICANT_NATS, math.log(n_features)))

    def log_likelihoods(self, node: Sums, table: Table, rows: Ints) -> Floats:
        assert table.span
        errors = table.span.scaled(table.labels.take(rows)) - Spread.of(node).mean
        return np.rint(-_FIXED_POINT * errors**2 / (2 * self.variance))

    # --- As an objective

    def stake(self, loss: float, saved: float, nat: float) -> float:
        return min(loss, tuning.STAKE_PER_GAIN * max(saved, 0) + tuning.LEAST_STAKE * nat)

    def loss(self, node: TreeNode) -> float:
        spread = Spread.of(node.counts)
        inflation = (spread.rows / max(spread.rows - 1, 1)) ** 2 if self.is_smoothed else 1
        return inflation * spread.squares / (2 * self.variance)

    def held_out_loss(self, node: TreeNode, held_out: Sums) -> float:
        return self.loss_at(Spread.of(node.counts).mean, held_out)

    def held_out_losses(
        self, root: TreeNode, held_out: Mapping[TreeNode, Sums]
    ) -> dict[TreeNode, float]:
        values = self.values(root)
        return {node: self.loss_at(value, held_out[node]) for node, value in values.items()}

    def loss_at(self, value: float, rows: Sums) -> float:
        return Spread.of(rows).squares_about(value) / (2 * self.variance)

    def costs(self, node: TreeNode, n_statistics: int) -> list[float]:
        mean = Spread.of(node.counts).mean
        squares = mean**2, mean**2 - 2 * mean, (1 - mean) ** 2
        return [each / (2 * self.variance) for each in squares]

    def standard_error(self, loss: float, node: TreeNode) -> float:
        """As of a sum of squares of normal errors."""
        return loss * math.sqrt(2 / max(node.counts.n_rows, 1))

    def is_clearly_less(self, loss: float, other: float, node: TreeNode) -> bool:
        """The test of `LogLoss`, under the variance that `other` leaves."""
        return (other - loss) * node.counts.n_rows > 4 * tuning.CLEARLY**2 * other

    def values(self, root: TreeNode) -> dict[TreeNode, float]:
        """What each node would answer as a leaf.

        This is hierarchical shrinkage (Agarwal and others, 2022): a child's value is its parent's,
        plus a share of the step between their means.
        """
        spreads = {node: Spread.of(node.counts) for node in root.breadth_first()}
        values = {root: spreads[root].mean}
        for node, parent in spreads.items():
            if not node.children:
                continue
            children = [spreads[child] for child in node.children]
            share = _share_kept(parent, children) if self.is_smoothed else 1
            for child, spread in zip(node.children, children, strict=True):
                step = spread.mean - parent.mean if spread.mass else 0
                values[child] = values[node] + share * step
        return values


def _share_kept(parent: Spread, children: list[Spread]) -> float:
    """Nearly 1 where a split gains far more than noise of its branches' variances would."""
    gain = sum(child.mass * (child.mean - parent.mean) ** 2 for child in children)
    if not gain:
        return 1
    by_chance = sum(
        (1 - child.mass / parent.mass) * child.squares / max(child.rows - 1, 1)
        for child in children
    )
    return gain / (gain + tuning.SHRINKAGE * by_chance)


def _squares(statistics: Floats) -> Floats:
    mass, first, second = as_moments(*statistics)
    return np.asarray(np.maximum(second - first * first / np.maximum(mass, 1), 0))


def _means(statistics: Floats) -> Floats:
    mass, first, _ = as_moments(*statistics)
    return np.asarray(first / np.maximum(mass, 1))


def _sides(amounts: Floats, totals: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """For a cut after each cell, the sums to its left and to its right. `amounts` is used up."""
    left = running_sums(amounts, totals, starts)
    return left, np.repeat(totals, np.diff(starts), axis=-1) - left
