"""Retraining a tree: its old splits, changed only where the new rows show that to be better."""

import math
from collections.abc import Sequence

from treegen.data.counting.counter import ALL_FOLDS
from treegen.model import Model
from treegen.training import tuning
from treegen.training.learned import Learned
from treegen.training.learners.probability import has_teacher, teach
from treegen.training.learners.retraining.absent_categories import route_in_tree
from treegen.training.learners.retraining.old_tree import load_old_tree
from treegen.training.learners.retraining.regrowing import update
from treegen.training.nodes import TreeNode
from treegen.training.run import Run


def retrain(run: Run) -> Learned:
    assert run.old
    source = run.source
    student = teach(run) if has_teacher(run) else None
    leaf_cost = student.leaf_cost if student else 0
    sample = source.proportional(math.inf) if source.is_sampled else None
    counter, params = run.training_set(sample)
    nodes = load_old_tree(counter, run.old, run.target, run.options, params)
    regrown: set[TreeNode] = set()
    moved: set[TreeNode] = set()
    if _has_new_evidence(run, run.old, nodes):
        regrown, moved = update(counter, nodes[0], run.options, params, leaf_cost, run.progress)
    route_in_tree(run, run.old, {at: node for at, node in enumerate(nodes) if node in regrown})
    old_leaves = {}
    for node, old_node in zip(nodes, run.old.nodes, strict=True):
        # An old answer is not held in a small table, which is fitted exactly, nor under a lock,
        # which holds only the label.
        follows_rows = source.whole.n_rows <= tuning.SMALL_ROWS or node.locked
        if not (old_node.split or node in regrown or (follows_rows and node.counts.total_mass)):
            old_leaves[node] = old_node
    return Learned(
        nodes[0],
        sample=sample,
        # Routing a rare category moves its rows, so a regrown tree is counted again.
        counted=ALL_FOLDS if run.target.weights is None and not regrown else (),
        sampled_rows=sample.n_rows if sample and not sample.is_whole else None,
        estimate=student.estimate if student else None,
        old_leaves=old_leaves,
        old_nodes=nodes,
        regrown=frozenset(regrown),
        moved=frozenset(moved),
    )


def _has_new_evidence(run: Run, old: Model, nodes: Sequence[TreeNode]) -> bool:
    """Whether the options or any node's counts have changed.

    Cross-validating the same rows again, branch by branch, could only differ from training by
    chance. The counts of a single leaf are too few to tell that the rows are the same.
    """
    if run.options != old.options or len(nodes) == 1:
        return True
    if any(node.counts.n_rows != was.rows for node, was in zip(nodes, old.nodes, strict=True)):
        return True
    return not run.target.is_as_before(nodes, old, run.params.monotone)
