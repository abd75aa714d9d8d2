"""Retraining a tree: its old splits, changed only where the new rows show that to be better."""

import math

from treegen.data.counting.counter import ALL_FOLDS
from treegen.training import tuning
from treegen.training.learned import Learned
from treegen.training.learners.probability import has_teacher, teach
from treegen.training.learners.retraining.old_tree import load_old_tree
from treegen.training.learners.retraining.regrowing import update
from treegen.training.run import Run


def retrain(run: Run) -> Learned:
    assert run.old
    source = run.source
    student = teach(run) if has_teacher(run) else None
    # Twice what a leaf must gain in a new tree, so that the same rows give the same tree.
    leaf_cost = 2 * student.leaf_cost if student else 0
    sample = source.proportional(math.inf) if source.is_sampled else None
    counter, params = run.training_set(sample)
    nodes = load_old_tree(counter, run.old, run.target.labels, run.options, params)
    regrown, moved = update(counter, nodes[0], run.options, params, leaf_cost, run.progress)
    old_leaves = {}
    for node, old_node in zip(nodes, run.old.nodes, strict=True):
        # A small table is fitted exactly, and a lock holds its label whatever the probabilities.
        follows_rows = source.whole.n_rows <= tuning.SMALL_ROWS or node.locked
        if not (old_node.split or node in regrown or (follows_rows and node.counts.total_mass)):
            old_leaves[node] = old_node
    return Learned(
        nodes[0],
        sample=sample,
        counted=ALL_FOLDS if run.target.weights is None else (),
        sampled_rows=sample.n_rows if sample and not sample.is_whole else None,
        estimate=student.estimate if student else None,
        old_leaves=old_leaves,
        old_nodes=nodes,
        regrown=frozenset(regrown),
        moved=frozenset(moved),
    )
