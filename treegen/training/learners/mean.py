"""A tree for the mean: grown and pruned as one of labels is, with its own sample and figures."""

from treegen.training import tuning
from treegen.training.held_out import MeanScores
from treegen.training.learned import Learned
from treegen.training.learners.tree import as_learned, at_each_size, on_sample, pruned_tree
from treegen.training.run import Run
from treegen.training.sampling import Sample
from treegen.training.sizing.cross_validation import CrossValidated
from treegen.training.target.mean import Mean
from treegen.training.target.squared_error import Spread


def learn_mean(run: Run) -> Learned:
    tree, sample = _on_enough_rows(run) if run.source.is_sampled else (pruned_tree(run), None)
    return as_learned(run, tree, sample, _scores(run, tree))


def _on_enough_rows(run: Run) -> tuple[CrossValidated, Sample]:
    """The price of leaves keeps the tree small, so only a weak signal needs a larger sample."""
    source = run.source
    tree, sample = on_sample(run, max(tuning.FIRST_ROWS, source.rows_for_categories))
    if tree.curve is None:
        return tree, sample
    nats = max(float(tree.curve.loss[0] - tree.curve.loss.min()) * sample.n_rows, 1)
    needed = sample.n_rows * tuning.AMPLE_GAIN / nats
    if source.sample_size(needed) < 1.5 * sample.n_rows:
        return tree, sample
    return on_sample(run, needed)


def _scores(run: Run, tree: CrossValidated) -> MeanScores | None:
    target, monotone = run.target, run.params.monotone
    assert isinstance(target, Mean)
    if tree.curve is None or not (tested := Spread.of(tree.curve.held_out)).squares:
        return None

    def squares() -> float:
        total = 0.0
        for fold_tree in tree.fold_trees:
            values, leaves = target.criterion.values(fold_tree), fold_tree.leaves()
            if monotone:
                masses = {leaf: leaf.counts.total_mass for leaf in leaves}
                values = monotone.pooled(fold_tree, values, masses)
            for leaf in leaves:
                total += Spread.of(tree.tested[leaf]).squares_about(values[leaf])
        return total

    own, others = at_each_size(run, tree, squares)
    for fold_tree in tree.fold_trees:
        fold_tree.make_leaf()
    of_one_leaf = squares()
    if not tree.root.children:
        # A fold's tree may have kept splits, but the figures must be of a model like this one.
        own = of_one_leaf
    return MeanScores(
        1 - own / tested.squares,
        target.unscaled_error(own / tested.mass),
        target.unscaled_error(of_one_leaf / tested.mass),
        {size: 1 - each / tested.squares for size, each in others.items()},
    )
