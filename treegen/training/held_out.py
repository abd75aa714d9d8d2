"""How fold trees and fold lists do on their held-out rows, at several sizes, for the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from treegen.data.counting.counter import RowCounter
from treegen.model import metrics, rounded_estimate
from treegen.training.nodes import Sums, TreeNode, recount
from treegen.training.policy.monotone import Monotone
from treegen.training.sizing.cross_validation import TrainTest

# For each fold, its leaves: their probabilities, and the held-out mass of each class.
FoldLeaves = Sequence[Sequence[metrics.Group]]


class Accuracies(NamedTuple):
    own: float
    # Of always answering the commonest class of the same rows.
    baseline: float
    other_sizes: Mapping[int, float]


class RankedFolds(NamedTuple):
    own: FoldLeaves
    other_sizes: Mapping[int, FoldLeaves]


class MeanScores(NamedTuple):
    r2: float
    rmse: float
    # The RMSE of a single leaf.
    baseline: float
    # R² by number of leaves.
    other_sizes: Mapping[int, float]


Scores = Accuracies | RankedFolds | MeanScores


class FoldCounts(NamedTuple):
    """At each node of some fold trees: the rows that it was grown on, and those held out."""

    trees: Sequence[TreeNode]
    trained: Mapping[TreeNode, Sums]
    held_out: Mapping[TreeNode, Sums]

    def leaves(
        self, probabilities: Callable[[TreeNode], Sequence[float]], monotone: Monotone | None
    ) -> FoldLeaves:
        """Of the trees as they are pruned now."""

        def groups(tree: TreeNode) -> list[metrics.Group]:
            by_leaf = {leaf: probabilities(leaf) for leaf in tree.leaves()}
            if monotone:
                second = {leaf: chances[1] for leaf, chances in by_leaf.items()}
                masses = {leaf: self.trained[leaf].total_mass for leaf in by_leaf}
                for leaf, chance in monotone.pooled(tree, second, masses).items():
                    by_leaf[leaf] = rounded_estimate([1 - chance, chance])
            return [
                (chances, [self.held_out[leaf].mass.get(at, 0) for at in range(len(chances))])
                for leaf, chances in by_leaf.items()
            ]

        return list(map(groups, self.trees))


def count_folds(counter: RowCounter, trees: Sequence[TreeNode], folds: TrainTest) -> FoldCounts:
    trained, held_out = (
        recount(counter, list(zip(trees, map(counter.select, side), strict=True))) for side in folds
    )
    return FoldCounts(trees, trained, held_out)


def accuracies(own: FoldLeaves, other_sizes: Mapping[int, FoldLeaves]) -> Accuracies:
    masses = class_masses(own)
    others = {size: accuracy(folds) for size, folds in other_sizes.items()}
    return Accuracies(accuracy(own), max(masses) / sum(masses), others)


def accuracy(folds: FoldLeaves) -> float:
    leaves = [leaf for fold in folds for leaf in fold]
    right = sum(mass[max(range(len(mass)), key=chances.__getitem__)] for chances, mass in leaves)
    return right / sum(sum(mass) for _, mass in leaves)


def auc(folds: FoldLeaves) -> float | None:
    """The mean of each fold's own, as two trees' probabilities differ by chance."""
    areas = [area for fold in folds if (area := metrics.auc(fold)) is not None]
    return fmean(areas) if areas else None


def class_masses(folds: FoldLeaves) -> list[float]:
    return list(map(sum, zip(*(mass for fold in folds for _, mass in fold), strict=True)))


def ranks_by_chance(folds: FoldLeaves, class_rows: Mapping[int, float]) -> bool:
    """Whether no class is ranked better than at random, by a one-sided Mann-Whitney test at 5%."""
    n_rows, verdicts = sum(class_rows.values()), []
    for label, rows in class_rows.items():
        if areas := [a for fold in folds if (a := metrics.class_auc(fold, label)) is not None]:
            standard_error = ((n_rows + 1) / (12 * rows * (n_rows - rows))) ** 0.5
            verdicts.append(fmean(areas) - 0.5 < 1.645 * standard_error)
    return bool(verdicts) and all(verdicts)


def reported_sizes(sizes: Iterable[int], own_size: int) -> list[int]:
    """Of these rising sizes, those that each double the last and are not near the model's own."""
    reported = [0]
    for size in sizes:
        if size >= 2 * reported[-1] and not 0.75 < size / own_size < 1.3:
            reported.append(size)
    return reported[1:]


def powers_of_two(most: int) -> list[int]:
    return [2**power for power in range(most.bit_length())]
