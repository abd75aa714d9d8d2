"""A tree that is grown on the labels and pruned by cross-validation, as in CART.

In a large table it is grown on a sample, whose size follows from the learning curve.
"""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, FOLDS, RowCounter
from treegen.training import tuning
from treegen.training.held_out import (
    Accuracies,
    FoldLeaves,
    RankedFolds,
    Scores,
    accuracies,
    count_folds,
    powers_of_two,
    reported_sizes,
)
from treegen.training.learned import Learned
from treegen.training.nodes import restored
from treegen.training.run import Run
from treegen.training.sampling import Sample
from treegen.training.sizing.cross_validation import CrossValidated, cross_validate
from treegen.training.sizing.pruning import prune_to_size
from treegen.training.sizing.revising import is_worth_revising, revise

_Figure = TypeVar("_Figure")

# The fold of each eighth of the first sample. Fold 0 is held out; one tree is grown on fold 1,
# and another on four times the rows.
_FIRST_FOLDS = 1, 0, 2, 0, 2, 0, 2, 0
# If the smaller tree has this many leaves, it is short of rows, and the other need not be grown.
_MANY_LEAVES = 128
# The loss that more rows may be left to save: 0.05 points of accuracy, or less for a small loss.
_TOLERANCE, _SHARE_OF_LOSS, _LEAST_TOLERANCE = 0.0005, 0.1, 0.00005


def learn_tree(run: Run) -> Learned:
    tree, sample = _on_enough_rows(run) if run.source.is_sampled else (pruned_tree(run), None)
    held_out = _held_out(run, tree, sample.counter if sample else run.source.counter)
    return as_learned(run, tree, sample, held_out)


def as_learned(
    run: Run, tree: CrossValidated, sample: Sample | None, held_out: Scores | None
) -> Learned:
    seen = tree.root.counts.n_rows
    return Learned(
        tree.root,
        sample=sample,
        counted=tree.grown_on if run.target.weights is None else (),
        sampled_rows=seen if seen < run.source.whole.n_rows else None,
        held_out=held_out,
    )


def pruned_tree(
    run: Run, sample: Sample | None = None, grown_on: Sequence[int] = ()
) -> CrossValidated:
    counter, params = run.training_set(sample)
    tree = cross_validate(counter, params, run.options, run.progress, run.report, grown_on)
    if params.prune and tree.curve and not grown_on and is_worth_revising(counter.schema):
        alpha = tree.alpha(tree.root, params.objective)
        revise(counter, tree.root, counter.select(ALL_FOLDS), params, alpha, run.progress)
    return tree


def _on_enough_rows(run: Run) -> tuple[CrossValidated, Sample]:
    """Two small trees show how fast the loss falls, and so whether more rows would help."""
    source = run.source
    first = source.proportional(tuning.FIRST_ROWS, _FIRST_FOLDS)
    tried, needed = tuning.FIRST_ROWS / 2, math.inf
    smaller = larger = pruned_tree(run, first, [1])
    if smaller.root.count_leaves() < _MANY_LEAVES:
        larger = pruned_tree(run, first, [1, 2])
        needed = max(tried * _enlargement(smaller, larger), source.rows_for_categories)
    if needed < 1.5 * tried and source.counter.schema.held_out.kind == "rows":
        return larger, first
    return on_sample(run, needed)


def on_sample(run: Run, n_rows: float) -> tuple[CrossValidated, Sample]:
    source = run.source
    if source.counter.schema.held_out.kind != "rows":
        # One fold may hold much of a few groups, or the latest rows, which the tree needs.
        sample = source.proportional(max(n_rows, tuning.FIRST_ROWS))
        return pruned_tree(run, sample), sample
    n_parts = max(round(source.sample_size(n_rows) / tuning.LARGE_ROWS), FOLDS)
    sample = source.proportional(n_rows, [0] + [1] * (n_parts - 1))
    return pruned_tree(run, sample, [1]), sample


def _enlargement(smaller: CrossValidated, larger: CrossValidated) -> float:
    """By what factor the rows of the larger tree must grow. It had four times the other's.

    A tree's estimation error goes with its leaves per row. So while the leaves stay as they are,
    four times the rows divide it by four; while they multiply, by about two.
    """
    if smaller.curve is None or larger.curve is None:
        return math.inf
    # At the best size of each, as the size that was chosen varies by chance.
    before, after = smaller.curve.loss.min(), larger.curve.loss.min()
    tolerance = min(max(_SHARE_OF_LOSS * after, _LEAST_TOLERANCE), _TOLERANCE)
    if before - after <= tolerance:
        return 1
    ratio = min(max(4 * smaller.root.count_leaves() / larger.root.count_leaves(), 2), 4)
    left_to_save = (before - after) / (ratio - 1)
    # The estimate is rough, so a loss that still falls gets four times the rows at least.
    return max(float(left_to_save / tolerance) ** math.log(4, ratio), 4)


def _held_out(run: Run, tree: CrossValidated, counter: RowCounter) -> Scores | None:
    """`counter` has no class weights."""
    if tree.curve is None:
        return None
    target = run.classes
    if not (target.is_probability or run.params.monotone):
        return _accuracies_on_curve(tree)
    assert tree.folds
    counter = counter if target.is_probability else target.weigh(counter)
    folds = count_folds(counter, tree.fold_trees, tree.folds)
    estimate = target.probabilities if target.is_probability else target.shares

    def measure() -> FoldLeaves:
        return folds.leaves(lambda leaf: estimate(folds.trained[leaf]), run.params.monotone)

    own, others = at_each_size(run, tree, measure)
    return RankedFolds(own, others) if target.is_probability else accuracies(own, others)


def at_each_size(
    run: Run, tree: CrossValidated, measure: Callable[[], _Figure]
) -> tuple[_Figure, dict[int, _Figure]]:
    """Of the fold trees: pruned as the tree itself is, and to each of the other reported sizes."""
    assert tree.curve
    others, objective = {}, run.params.objective
    sizes = powers_of_two(int(tree.curve.n_leaves.max())) if run.report else []
    for size in reported_sizes(sizes, tree.root.count_leaves()):
        with restored(tree.fold_trees):
            for fold_tree in tree.fold_trees:
                prune_to_size(fold_tree, objective.loss, size)
            others[size] = measure()
    tree.prune_fold_trees(objective)
    return measure(), others


def _accuracies_on_curve(tree: CrossValidated) -> Accuracies:
    curve, own_size = tree.curve, tree.root.count_leaves()
    assert curve
    own = 1 - (curve.unpruned_loss if tree.step is None else float(curve.loss[tree.step]))
    by_size = {
        int(size): 1 - float(np.median(curve.loss[curve.n_leaves == size]))
        for size in np.unique(curve.n_leaves)
    }
    reported = reported_sizes(by_size, own_size)
    if own_size > tuning.MOST_READ_LEAVES:
        reported += [size for size in by_size if by_size[size] >= own - tuning.NEARLY_AS_GOOD][:1]
    if own_size == 1:
        own = 1 - float(curve.loss[0])
    baseline = curve.held_out.largest_mass / curve.held_out.total_mass
    return Accuracies(own, baseline, {size: by_size[size] for size in reported})
