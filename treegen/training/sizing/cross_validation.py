"""A tree of the right size, by growing others on some rows and measuring them on the rest."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, RowCounter
from treegen.model.assembling.cutoffs import label_for
from treegen.model.options import Options
from treegen.training.growing.grower import Progress, grow
from treegen.training.nodes import ClassCounts, TreeNode, count_classes, recount
from treegen.training.params import SMALL_ROWS, TreeParams
from treegen.training.probability.ranking import Folds
from treegen.training.sizing.held_out import (
    count_folds,
    held_out_leaves,
    is_near,
    other_sizes,
    restored,
)
from treegen.training.sizing.pruning import ALPHAS, prune_by_cost, prune_to_size, pruning_path
from treegen.training.sizing.revising import is_worth_revising, revise
from treegen.training.sizing.validation import (
    TrainTest,
    ValidationCurve,
    train_test_folds,
    validation_curve,
)


@dataclass(frozen=True)
class CrossValidated:
    root: TreeNode
    # Unpruned, unless the leaves were limited.
    fold_trees: Sequence[TreeNode] = ()
    # None where no rows were held out.
    folds: TrainTest | None = None
    curve: ValidationCurve | None = None
    # A position in `ALPHAS`; None for an unpruned tree.
    step: int | None = None
    # The folds whose rows `root` counts, if it was pruned.
    grown_on: Collection[int] = ()

    def losses_by_size(self) -> dict[int, float]:
        """The tree's own size, and others that each at least double the last."""
        if (curve := self.curve) is None:
            return {}
        own_size, last = self.root.count_leaves(), 0
        own_loss = curve.unpruned_loss if self.step is None else float(curve.loss[self.step])
        losses = {own_size: own_loss}
        for size in map(int, np.unique(curve.n_leaves)):
            if size >= 2 * last and not is_near(size, own_size):
                losses[size], last = float(np.median(curve.loss[curve.n_leaves == size])), size
        return dict(sorted(losses.items()))

    def accuracy_by_size(self, counter: RowCounter, params: TreeParams) -> dict[int, float]:
        """As `losses_by_size`, but of fold trees of two classes that are made monotone."""
        by_size = self.folds_by_size(counter, params, lambda each: [each.share(0), each.share(1)])
        accuracy = {}
        for size, folds in sorted(by_size.items()):
            leaves = [leaf for fold in folds for leaf in fold]
            right = sum(mass[label_for(chances)] for chances, mass in leaves)
            accuracy[size] = right / sum(sum(mass) for _, mass in leaves)
        return accuracy

    def folds_by_size(
        self,
        counter: RowCounter,
        params: TreeParams,
        probabilities: Callable[[ClassCounts], Sequence[float]],
    ) -> dict[int, Folds]:
        """`counter` has no class weights."""
        if self.curve is None or self.folds is None:
            return {}
        trees, objective = self.fold_trees, params.objective
        trained, held_out = count_folds(counter, trees, self.folds)

        def measure() -> Folds:
            return held_out_leaves(
                trees, trained, held_out, lambda leaf: probabilities(trained[leaf]), params.monotone
            )

        own_size, found = self.root.count_leaves(), {}
        for size in other_sizes(own_size, int(self.curve.n_leaves.max())):
            with restored(trees):
                for tree in trees:
                    prune_to_size(tree, objective, size)
                found[size] = measure()
        if self.step is not None:
            for tree in trees:
                prune_by_cost(tree, objective, float(ALPHAS[self.step]) * objective.loss(tree))
        return found | {own_size: measure()}


def cross_validate(
    counter: RowCounter,
    params: TreeParams,
    options: Options,
    progress: Progress,
    report: bool,
    grown_on: Sequence[int] | None = None,
    *,
    revised: bool = True,
) -> CrossValidated:
    """Grow a tree, pick its size on held-out rows, prune it and revise it.

    Where rows are plentiful, one tree is `grown_on` some folds, and is itself measured on fold 0.
    """
    objective, n_rows = params.objective, counter.schema.rows
    parts = [counter.select(ALL_FOLDS)]
    (root,) = map(TreeNode, count_classes(counter, parts))
    folds = train_test_folds(counter.schema.held_out, n_rows)
    if grown_on:
        folds = TrainTest([list(grown_on)], [[0]])
    if n_rows > SMALL_ROWS and (params.prune or report):
        parts += map(counter.select, folds.train)
    fold_trees = list(map(TreeNode, count_classes(counter, parts[1:])))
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
            prune_to_size(tree, objective, max_leaves)
    if not fold_trees:
        return CrossValidated(root)
    progress("Measuring on held-out rows", 0, 1)
    held_out = recount(counter, list(zip(fold_trees, map(counter.select, folds.test), strict=True)))
    curve = validation_curve(fold_trees, held_out, objective)
    if curve is None:
        return CrossValidated(root)
    if not grown_on:
        # The fold trees stand in for the whole tree, so the sizes to choose from are its own.
        n_leaves, _ = pruning_path(root, objective)
        curve = replace(curve, n_leaves=n_leaves)
    if not params.prune:
        return CrossValidated(root, fold_trees, folds, curve)
    step = curve.best_step(favour_small=not max_leaves)
    alpha = float(ALPHAS[step]) * objective.loss(root)
    prune_by_cost(root, objective, alpha)
    if revised and is_worth_revising(counter.schema) and not grown_on:
        revise(counter, root, params, alpha, progress)
    return CrossValidated(root, fold_trees, folds, curve, step, grown_on or ALL_FOLDS)
