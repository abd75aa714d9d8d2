"""A tree for probabilities: grown on the teacher's soft labels, and pruned for how it ranks.

Where a class is rare, the labels of a small node are mostly chance. The teacher has pooled the
evidence of the whole table, so its probabilities still show the right split there.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.counts import Floats
from treegen.data.counting.memory import MemoryCounter
from treegen.data.counting.soft import SoftCounter
from treegen.data.counting.weights import class_weights
from treegen.model.options import Options
from treegen.training.growing.grower import Progress, grow, no_progress
from treegen.training.nodes import ClassCounts, TreeNode, count_classes, recount
from treegen.training.objective import CLEARLY, RankingLoss
from treegen.training.params import TreeParams
from treegen.training.probability.teacher import boost
from treegen.training.samples.source import Sample
from treegen.training.sizing.pruning import prune_by_cost, prune_to_size
from treegen.training.sizing.revising import is_worth_revising, revise
from treegen.training.sizing.validation import TrainTest, train_test_folds

# The teacher's work grows with the classes. Past this many, a tree is grown on the labels.
MOST_TAUGHT_CLASSES = 10
# The mass of a row of average weight, and so of a nat.
_ROW_MASS = 2.0**20
# The least and the most of a soft label that is the row's own label.
_OWN_SHARES = 0.25, 0.99
# Of what the teacher gains over a single leaf: the share that a leaf must repay, and the share
# from which a split is significant. The first decides how large trees are.
_LEAF_SHARE = 0.011
_SPLIT_SHARE = 0.002
# With so many nats to gain, a leaf must repay five times what chance could give it.
_AMPLE_STAKE = 5_000
# Past this design effect, dropping rows of the common classes has cost much.
_THINNED = 1.5
# From this many rows outside the commonest class, one held-out fold has enough of them.
_AMPLE_EVENTS = 1_500
# The labels refute a split if they fall this many standard errors short of the teacher.
_REFUTED = 1.0


class Student:
    """The soft labels of a sample, for the whole tree and for each fold tree."""

    def __init__(self, sample: Sample, params: TreeParams, options: Options) -> None:
        self.sample, self._params, self._max_leaves = sample, params, options.max_leaves
        self.monotone, table = params.monotone, sample.table
        self.counter = MemoryCounter(table, Options(), sample.folds)
        self.folds = _train_test_folds(sample)
        weights = np.ones(len(table.labels)) if table.weights is None else table.weights
        # A row of the rarest class weighs about 1, so that each of its events counts in full.
        self._weights = weights / (weights.mean() or 1) * sample.copies.mean()
        taught, skill = self._teach()
        own = table.labels == np.arange(len(table.classes))[:, None]
        masses = (own * self._weights).sum(axis=1)
        factors = class_weights(options, table.classes, lambda: masses)
        self._class_weights = factors * _rounded(masses.sum() / (factors @ masses or 1))
        # Uneven weights make chance look like evidence, so nats are counted in effective rows.
        weighted = taught[0] * self._class_weights[:, None]
        residuals = own - weighted / np.maximum(weighted.sum(axis=0), 1e-300)
        row_weights = self._weights * self._class_weights.take(table.labels)
        self._design_effect = _design_effect(row_weights, residuals)
        self._weights /= self._design_effect
        # What there is to find: the loss of one leaf, less that of a leaf for each row.
        mass = taught[0] * self._weights * self._class_weights[:, None]
        whole = mass.sum(axis=1, keepdims=True)
        known = max(_entropy(whole) - _entropy(mass), 0)
        # Where the labels follow exact rules, what is left to find is the measure.
        self._stake = min(known, _entropy(mass))
        ranked = _ranking_loss(whole) - _ranking_loss(mass)
        self._ranking_per_nat = ranked / known if min(ranked, known) > 0 else 1
        # As a share of the log-loss of a single leaf.
        self.leaf_cost = _LEAF_SHARE * self._stake / (_entropy(whole) or 1)
        # A teacher only takes out noise. The more of the labels it explains, the less there is,
        # and the more rows there are, the less it matters.
        trust = max(skill, self._stake / _AMPLE_STAKE)
        self._own_share = round(float(np.clip(trust, *_OWN_SHARES)), 3)
        self._soft_labels = (1 - self._own_share) * taught + self._own_share * own
        self._counter = self._soft_counter(self._class_weights)
        self._grown: list[TreeNode] = []

    @property
    def needs_more_rows(self) -> bool:
        """Whether chance still has a say, and the sample lacks much of the table's evidence."""
        is_thinned = self.sample.share < 1 or self._design_effect > _THINNED
        return self._stake < _AMPLE_STAKE and is_thinned and not self.sample.is_whole

    def _teach(self) -> tuple[Floats, float]:
        """The teacher's probabilities, of shape (trees, classes, rows), and its Brier skill.

        A fold tree's teacher never sees its held-out rows.
        """
        table, weights = self.sample.table, self._weights
        rare = self._params.rare
        seen = np.array([np.isin(self.sample.folds, folds) for folds in self.folds.train])
        if len(seen) == 1:
            taught = boost(table, rare, np.array([weights, weights * seen[0]]))
        else:
            taught = boost(table, rare, weights * seen)
            taught = np.concatenate([taught.mean(axis=0, keepdims=True), taught])
        own = table.labels == np.arange(len(table.classes))[:, None]
        rates = (own * weights).sum(axis=1, keepdims=True) / (weights.sum() or 1)
        held_out = (weights * ~seen)[:, None]
        error = ((own - taught[1:]) ** 2 * held_out).sum()
        baseline = ((own - rates) ** 2 * held_out).sum()
        return taught, 1 - error / baseline if baseline else 0

    def _soft_counter(self, class_weights: Floats) -> SoftCounter:
        scale = class_weights[:, None] * self._weights * _ROW_MASS
        amounts = {
            frozenset(folds): np.vstack([self.sample.copies, np.rint(labels * scale)])
            for folds, labels in zip([ALL_FOLDS, *self.folds.train], self._soft_labels, strict=True)
        }
        return SoftCounter(self.counter, amounts, self.sample.table_rows)

    def grow(self, progress: Progress) -> list[TreeNode]:
        """The whole tree and then the fold trees, unpruned. Their counts are of soft labels."""
        if not self._grown:
            parts = [self._counter.select(folds) for folds in (ALL_FOLDS, *self.folds.train)]
            self._grown = list(map(TreeNode, count_classes(self._counter, parts)))
            roots = list(zip(self._grown, parts, strict=True))
            grow(self._counter, roots, self._soft_params(), progress)
        return [tree.copy() for tree in self._grown]

    def _soft_params(self) -> TreeParams:
        min_gain = max(1, _SPLIT_SHARE * self._stake)
        if self._max_leaves:
            min_gain = max(0.5, min(12 / self._max_leaves, 1) * _SPLIT_SHARE * self._stake)
        return replace(
            self._params,
            min_leaf=self._min_leaf(),
            min_loss=_ROW_MASS,
            evidence=1 / self._own_share / self._design_effect,
            min_gain=min_gain / self._own_share,
        )

    def _min_leaf(self) -> int:
        """In a sample, three standard errors more, so that the whole table has enough rows."""
        sample, min_leaf = self.sample, self._params.min_leaf
        if sample.is_whole or min_leaf == 1:
            return min_leaf
        expected = min_leaf * sample.share
        return math.ceil(expected + 3 * math.sqrt(expected * sample.copies.max()))

    def prune(self, trees: Sequence[TreeNode], max_leaves: int | None) -> None:
        """`trees` are as `grow` gave them."""
        objective = RankingLoss()
        # Chance gains grow with the share of the labels that is their own.
        least = self._own_share / _OWN_SHARES[0]
        nats = 0.25 if max_leaves else max(least, _LEAF_SHARE * self._stake)
        alpha = nats * self._ranking_per_nat * _ROW_MASS
        for tree in trees:
            share = tree.counts.total_mass / (trees[0].counts.total_mass or 1)
            prune_by_cost(tree, objective, alpha * share)
            if max_leaves:
                prune_to_size(tree, objective, max_leaves)
        if max_leaves:
            return
        if is_worth_revising(self._counter.schema):
            # A greedy first split can make a crisp rule repeat its tests under several branches.
            params = replace(
                self._soft_params(), objective=objective, min_gain=nats / self._own_share
            )
            revise(self._counter, trees[0], params, alpha, no_progress)
        self._prune_refuted(trees)

    def _prune_refuted(self, trees: Sequence[TreeNode]) -> None:
        """Drop each last split that the teacher expects much of and the labels show nothing of.

        The teacher blurs a crisp rule of several conditions, and so sees slopes beside it.
        Rows that all have one label are never divided.
        """
        parts = map(self.counter.select, (ALL_FOLDS, *self.folds.train))
        true = recount(self.counter, list(zip(trees, parts, strict=True)))
        soft = self.soft_counts(trees)
        for node in (node for tree in trees for node in tree.bottom_up()):
            is_last = node.children and not any(child.children for child in node.children)
            if is_last and not node.required:
                rows = soft[node].n_rows / self._design_effect
                expected, found = (_z_score(node, counts, rows) for counts in (soft, true))
                is_pure = true[node].largest_mass == true[node].total_mass
                if is_pure or found < min(CLEARLY, expected - _REFUTED):
                    node.make_leaf()

    def soft_counts(self, trees: Sequence[TreeNode]) -> dict[TreeNode, ClassCounts]:
        """Without class weights, for the whole tree and any fold trees after it."""
        parts = map(self._plain_counter.select, (ALL_FOLDS, *self.folds.train))
        return recount(self._plain_counter, list(zip(trees, parts, strict=False)))

    @cached_property
    def _plain_counter(self) -> SoftCounter:
        if (self._class_weights == 1).all():
            return self._counter
        return self._soft_counter(np.ones_like(self._class_weights))


def _train_test_folds(sample: Sample) -> TrainTest:
    """As for the whole table, but a class of few rows is measured on all five folds."""
    class_rows = np.bincount(sample.table.labels)
    has_ample_events = class_rows.sum() - class_rows.max() >= _AMPLE_EVENTS
    return train_test_folds(
        sample.table.held_out, sample.table_rows, every_fold=not has_ample_events
    )


def _design_effect(weights: Floats, residuals: Floats) -> float:
    """By what factor the weights raise the variance of a rate. `residuals` is (classes, rows)."""
    variances = weights * (residuals**2).sum(axis=0)
    return max(round(float(variances @ weights / (variances.sum() or 1)), 2), 1)


def _z_score(node: TreeNode, counts: Mapping[TreeNode, ClassCounts], rows: float) -> float:
    """By how many standard errors the rates of the node's children differ."""
    gain = counts[node].entropy - sum(counts[child].entropy for child in node.children)
    return math.sqrt(2 * max(gain, 0) * rows / (counts[node].total_mass or 1))


def _entropy(mass: Floats) -> float:
    """Summed over the columns of an array of shape (classes, columns)."""
    shares = mass / np.maximum(mass.sum(axis=0), 1e-300)
    return _rounded(-(mass * np.log(np.maximum(shares, 1e-300))).sum())


def _ranking_loss(mass: Floats) -> float:
    return _rounded(np.sqrt(mass * np.maximum(mass.sum(axis=0) - mass, 0)).sum())


def _rounded(number: float) -> float:
    """Without the last bits, in which processors differ."""
    return float(f"{number:.9g}")
