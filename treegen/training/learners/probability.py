"""A tree for probabilities, by distillation: a student is grown on a boosted teacher's soft labels.

Where a class is rare, the labels of a small node are mostly noise. The teacher has pooled the
evidence of the whole table, so its probabilities still show the right split there.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.counts import Floats
from treegen.data.counting.memory import MemoryCounter
from treegen.data.counting.weights import row_masses
from treegen.training import tuning
from treegen.training.growing.grower import grow, no_progress
from treegen.training.growing.params import TreeParams
from treegen.training.held_out import (
    FoldLeaves,
    RankedFolds,
    count_folds,
    powers_of_two,
    ranks_by_chance,
    reported_sizes,
)
from treegen.training.learned import Learned
from treegen.training.learners.boosting import boost
from treegen.training.nodes import NO_ROWS, Level, Sums, TreeNode, recount, restored, sum_parts
from treegen.training.run import Run
from treegen.training.sampling import Sample
from treegen.training.sizing.cross_validation import TrainTest, train_test_folds
from treegen.training.sizing.pruning import prune_by_cost, prune_to_size
from treegen.training.sizing.revising import is_worth_revising, revise
from treegen.training.target.entropy import SoftEntropy
from treegen.training.target.objectives import RankingLoss

# The teacher's work grows with the classes. Past this many, a tree is grown on the labels.
_MOST_TAUGHT_CLASSES = 10
# The mass of a row of average weight, and so of a nat.
_ROW_MASS = 2.0**20
# The least and the greatest weight of the true label in a soft label.
_HARD_SHARES = 0.25, 0.99
# A split is significant from this share of the teacher's information gain.
_SPLIT_SHARE = 0.002
# Past this design effect, undersampling the common classes has cost much evidence.
_THINNED = 1.5
# From this many rows outside the commonest class, one held-out fold has enough of them.
_AMPLE_EVENTS = 1_500
# The teacher's prior for a leaf counts as the rows that would hold this many minority events.
_PRIOR_EVENTS = 10
# A report gives sizes up to this, or up to twice the tree's own.
_LARGEST_REPORTED = 32


class Student:
    """The soft labels of a sample, for the whole tree and for each fold tree."""

    def __init__(self, run: Run, sample: Sample) -> None:
        self._run, self.sample, table = run, sample, sample.table
        self.folds = _train_test_folds(run, sample)
        weights, _ = row_masses(table)
        # A row of the rarest class weighs about 1, so that each of its events counts in full.
        self._weights = weights / (weights.mean() or 1) * sample.copies.mean()
        hard = table.labels == np.arange(len(table.classes))[:, None]
        taught, skill = self._teach(hard)
        masses = (hard * self._weights).sum(axis=1)
        factors = np.ones(len(masses)) if run.target.weights is None else run.target.weights
        self._class_weights = factors * _rounded(masses.sum() / (factors @ masses or 1))
        # Uneven weights make chance look like evidence, so nats are counted in effective rows.
        weighted = taught[0] * self._class_weights[:, None]
        residuals = hard - weighted / np.maximum(weighted.sum(axis=0), 1e-300)
        row_weights = self._weights * self._class_weights.take(table.labels)
        self._design_effect = _design_effect(row_weights, residuals)
        self._weights /= self._design_effect
        # The teacher's information gain: the entropy of one leaf, less that of a leaf for each row.
        mass = taught[0] * self._weights * self._class_weights[:, None]
        whole = mass.sum(axis=1, keepdims=True)
        of_one_leaf, left = _entropy(whole), _entropy(mass)
        gain = max(of_one_leaf - left, 0)
        # Capped at the entropy that is left, so that a rare exact rule still repays its leaves.
        self._gain = min(gain, left)
        ranked = _ranking_impurity(whole) - _ranking_impurity(mass)
        self._ranking_per_nat = ranked / gain if min(ranked, gain) > 0 else 1
        # As a share of the log-loss of a single leaf.
        self.leaf_cost = tuning.COST_OF_LEAF * self._gain / (of_one_leaf or 1)
        # A teacher only takes out noise, so the true labels count for more where there is little
        # of it, or where there are rows enough to average it out.
        trust = max(skill, self._gain / tuning.AMPLE_GAIN)
        self._hard_share = round(float(np.clip(trust, *_HARD_SHARES)), 3)
        self._soft_labels = (1 - self._hard_share) * taught + self._hard_share * hard
        # A row has some mass in every class, so all are in one stratum.
        alike = replace(table, classes=table.classes[:1], labels=np.zeros_like(table.labels))
        self._counter = MemoryCounter(replace(alike, weights=None), sample.folds)

    @property
    def needs_more_rows(self) -> bool:
        """Whether noise still matters, and the sample lacks much of the table's evidence."""
        is_thinned = self.sample.share < 1 or self._design_effect > _THINNED
        return self._gain < tuning.AMPLE_GAIN and is_thinned and not self.sample.is_whole

    def _teach(self, hard: Floats) -> tuple[Floats, float]:
        """The teacher's probabilities, of shape (trees, classes, rows), and its Brier skill score.

        A fold tree's teacher never sees its held-out rows.
        """
        table, weights, rare = self.sample.table, self._weights, self._run.params.rare
        seen = np.array([np.isin(self.sample.folds, folds) for folds in self.folds.train])
        if len(seen) == 1:
            taught = boost(table, rare, np.array([weights, weights * seen[0]]))
        else:
            taught = boost(table, rare, weights * seen)
            taught = np.concatenate([taught.mean(axis=0, keepdims=True), taught])
        rates = (hard * weights).sum(axis=1, keepdims=True) / (weights.sum() or 1)
        held_out = (weights * ~seen)[:, None]
        error = ((hard - taught[1:]) ** 2 * held_out).sum()
        baseline = ((hard - rates) ** 2 * held_out).sum()
        return taught, 1 - error / baseline if baseline else 0

    def _roots(self, trees: Sequence[TreeNode], class_weights: Floats) -> Level:
        """The whole tree and any fold trees after it, each with its rows and their soft labels."""
        scale = class_weights[:, None] * self._weights * _ROW_MASS
        roots = []
        all_folds = ALL_FOLDS, *self.folds.train
        for tree, folds, labels in zip(trees, all_folds, self._soft_labels, strict=False):
            amounts = np.vstack([self.sample.copies, np.rint(labels * scale)])
            roots.append((tree, self._counter.select(folds, amounts)))
        return roots

    @cached_property
    def _unpruned(self) -> list[TreeNode]:
        trees = [TreeNode() for _ in self._soft_labels]
        roots = self._roots(trees, self._class_weights)
        all_counts = sum_parts(self._counter, [part for _, part in roots])
        for tree, counts in zip(trees, all_counts, strict=True):
            tree.counts = counts
        least_gain = max(1, _SPLIT_SHARE * self._gain)
        if max_leaves := self._run.options.max_leaves:
            least_gain = max(0.5, min(12 / max_leaves, 1) * _SPLIT_SHARE * self._gain)
        grow(self._counter, roots, self._params(least_gain), self._run.progress)
        return trees

    def grow(self) -> list[TreeNode]:
        """The whole tree and then the fold trees, unpruned. Their counts are of soft labels."""
        return [tree.copy() for tree in self._unpruned]

    def _params(self, least_gain: float) -> TreeParams:
        """A split is significant from `least_gain` nats."""
        params = self._run.params
        evidence = 1 / self._hard_share / self._design_effect
        criterion = SoftEntropy(evidence, least_gain / self._hard_share)
        min_leaf = params.min_leaf
        if min_leaf > 1 and not self.sample.is_whole:
            # As `Sample.min_leaf`, where a row counts as all those that it stands for.
            expected = min_leaf * self.sample.share
            min_leaf = math.ceil(expected + 3 * math.sqrt(expected * self.sample.copies.max()))
        return replace(params, criterion=criterion, min_leaf=min_leaf, min_loss=_ROW_MASS)

    def prune(self, trees: Sequence[TreeNode], max_leaves: int | None) -> None:
        """`trees` are as `grow` gave them."""
        # What a split gains by chance grows with the weight of the true labels.
        by_chance = self._hard_share / _HARD_SHARES[0]
        nats = 0.25 if max_leaves else max(by_chance, tuning.COST_OF_LEAF * self._gain)
        objective, alpha = RankingLoss(), nats * self._ranking_per_nat * _ROW_MASS
        for tree in trees:
            share = tree.counts.total_mass / (trees[0].counts.total_mass or 1)
            prune_by_cost(tree, objective.loss, alpha * share)
            if max_leaves:
                prune_to_size(tree, objective.loss, max_leaves)
        if not max_leaves and is_worth_revising(self._run.source.counter.schema):
            # A greedy first split can make a crisp rule repeat its tests under several branches.
            [(root, rows)] = self._roots(trees[:1], self._class_weights)
            params = replace(self._params(nats), objective=objective)
            revise(self._counter, root, rows, params, alpha, no_progress)

    def soft_counts(self, trees: Sequence[TreeNode]) -> dict[TreeNode, Sums]:
        """Without class weights, for the whole tree and any fold trees after it."""
        return recount(self._counter, self._roots(trees, np.ones_like(self._class_weights)))

    def estimate(self, root: TreeNode) -> dict[TreeNode, list[float]]:
        """The probabilities of each leaf of a tree that has the counts of all rows."""
        soft = self.soft_counts([root])
        return {leaf: self.smoothed(leaf.counts, soft[leaf]) for leaf in root.leaves()}

    def smoothed(self, counts: Sums, soft: Sums) -> list[float]:
        """A leaf's own rates, shrunk toward the mean of its soft labels if its events are few."""
        n_classes = len(self._class_weights)
        rows, prior_rows = counts.n_rows if counts.total_mass else 0, 0.0
        if soft.total_mass:
            minority = 1 - soft.largest_mass / soft.total_mass
            prior_rows = _PRIOR_EVENTS / max(minority, _PRIOR_EVENTS / self.sample.n_rows)
        # No class is ever impossible: a hundredth of a row is shared among them.
        parts = [
            rows * counts.share(label) + prior_rows * soft.share(label) + 0.01 / n_classes
            for label in range(n_classes)
        ]
        return [part / sum(parts) for part in parts]


def has_teacher(run: Run) -> bool:
    target, source = run.target, run.source
    has_few_classes = 2 <= len(target.labels) <= _MOST_TAUGHT_CLASSES
    can_teach = has_few_classes and bool(source.counter.schema.features) and source.may_fetch
    return can_teach and run.classes.is_probability and run.params.prune


def teach(run: Run) -> Student:
    run.progress("Estimating probabilities", 0, 1)
    # A list, or a tree of a given size, may have leaves that a small sample says little about.
    if run.options.shape == "tree" and not run.options.max_leaves:
        student = Student(run, run.source.balanced(tuning.SMALL_BALANCED_ROWS))
        if not student.needs_more_rows:
            return student
    return Student(run, run.source.balanced(tuning.BALANCED_ROWS))


def learn_probabilities(run: Run) -> Learned:
    student = teach(run)
    root, held_out = distil(run, student)
    sample = None if student.sample.is_whole else student.sample
    return Learned(
        root,
        sample=sample,
        sampled_rows=sample.n_rows if sample else None,
        estimate=student.estimate,
        held_out=held_out,
    )


def distil(run: Run, student: Student) -> tuple[TreeNode, RankedFolds | None]:
    """The pruned tree, and how it ranks held-out rows if those have any weight."""
    max_leaves = run.options.max_leaves
    root, *fold_trees = trees = student.grow()
    run.progress("Measuring on held-out rows", 0, 1)
    if not run.report:
        # No other size is needed, so there are fewer nodes to count.
        student.prune(trees, max_leaves)
    soft = student.soft_counts(trees)
    folds = count_folds(student.sample.counter, fold_trees, student.folds)

    def measure() -> FoldLeaves:
        return folds.leaves(
            lambda leaf: student.smoothed(folds.trained[leaf], soft[leaf]), run.params.monotone
        )

    by_size = {}
    if run.report:
        with restored(trees):
            student.prune(trees, max_leaves)
            own_size = root.count_leaves()
        for size in reported_sizes(powers_of_two(max(_LARGEST_REPORTED, 2 * own_size)), own_size):
            with restored(trees):
                student.prune(trees, size)
                if reported_sizes([root.count_leaves()], own_size):
                    by_size[root.count_leaves()] = measure()
        student.prune(trees, max_leaves)
    tested = sum((folds.held_out[tree] for tree in fold_trees), NO_ROWS)
    if not tested.total_mass:
        return root, None
    own = measure()
    if not max_leaves and ranks_by_chance(own, tested.rows):
        for tree in trees:
            for node in tree.children if tree.required else [tree]:
                node.make_leaf()
        own = measure()
    return root, RankedFolds(own, by_size)


def _train_test_folds(run: Run, sample: Sample) -> TrainTest:
    """As for the whole table, but a class of few rows is measured on all five folds."""
    class_rows = np.bincount(sample.table.labels)
    has_ample_events = class_rows.sum() - class_rows.max() >= _AMPLE_EVENTS
    schema = run.source.counter.schema
    return train_test_folds(schema.held_out, schema.rows, every_fold=not has_ample_events)


def _design_effect(weights: Floats, residuals: Floats) -> float:
    """By what factor the weights raise the variance of a rate. `residuals` is (classes, rows)."""
    variances = weights * (residuals**2).sum(axis=0)
    return max(round(float(variances @ weights / (variances.sum() or 1)), 2), 1)


def _ranking_impurity(mass: Floats) -> float:
    """As `RankingLoss`, summed over the columns of an array of shape (classes, columns)."""
    return _rounded(np.sqrt(mass * np.maximum(mass.sum(axis=0) - mass, 0)).sum())


def _entropy(mass: Floats) -> float:
    shares = mass / np.maximum(mass.sum(axis=0), 1e-300)
    return _rounded(-(mass * np.log(np.maximum(shares, 1e-300))).sum())


def _rounded(number: float) -> float:
    """Without the last bits, in which processors differ."""
    return float(f"{number:.9g}")
