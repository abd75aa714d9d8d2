"""From a tree whose splits are settled to a model: each leaf's answer, under any constraints."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from treegen.data.counting.weights import class_weights
from treegen.model import Node
from treegen.training import answers
from treegen.training.export import Answer, model_features, to_model
from treegen.training.growing.information import gains_at_splits
from treegen.training.nodes import ClassCounts, TreeNode, set_counts
from treegen.training.objective import LogLoss
from treegen.training.policy import constraints
from treegen.training.probability.probabilities import smoothed
from treegen.training.result import Fit
from treegen.training.run import Run
from treegen.training.samples.sampling import Recount


def finish(
    run: Run,
    root: TreeNode,
    recount: Recount | None,
    old_leaves: Mapping[TreeNode, Node] | None = None,
) -> Fit:
    """The model. The tree's counts lose their class weights on the way."""
    classes, old_leaves = run.schema.classes, old_leaves or {}
    constraints.check_first_split(root, run.options)
    gains = gains_at_splits(run.counter, root, run.params) if run.explain else {}
    objective = run.params.objective
    # The labels of a cutoff are not the likeliest, so it is their probabilities that are kept.
    had_cutoff = run.old is not None and run.old.cutoff is not None
    labels = answers.label_answers(root, objective, {} if had_cutoff else old_leaves, classes)
    outvoted = [leaf for leaf in old_leaves if labels[leaf].label != objective.label(leaf)]
    plain = run.source.plain_counter()
    if recount:
        for node, counts in recount.counts.items():
            node.counts = counts
    elif plain is not run.counter:
        set_counts(plain, root)
    if run.smooths:
        labels = _estimate(run, root, old_leaves)
    elif had_cutoff:
        for leaf, answer in _estimate(run, root, old_leaves).items():
            if answer.is_old:
                labels[leaf] = answer
    elif not run.weighing.class_weight:
        for leaf in outvoted:
            labels[leaf] = answers.favouring(labels[leaf].label, leaf.counts, len(classes))
    if monotone := run.params.monotone:
        splits = root.preorder()
        is_cut = run.goal.cutoff is not None or run.goal.flag is not None
        by_label = run.params.prune and not (run.goal.is_probability or is_cut)
        weights = _class_weights(run, root)
        labels = constraints.monotone_answers(root, labels, monotone, weights, by_label)
        by_node = {splits[position]: found for position, found in gains.items()}
        gains = {
            at: by_node[node]
            for at, node in enumerate(root.preorder())
            if node.split and node in by_node
        }
    features = model_features(root, run.schema, run.params.rare, run.old)
    model = to_model(root, labels, plain.schema, features, run.options)
    model = run.goal.apply(model)
    if monotone:
        constraints.check_locked_labels(root, model, monotone)
    return Fit(model, run.schema.held_out, recount.sampled_rows if recount else None, gains=gains)


def _class_weights(run: Run, root: TreeNode) -> list[float]:
    """The root's counts have no class weights."""
    classes = run.schema.classes
    masses = np.array([root.counts.share(label) for label in range(len(classes))])
    return [float(each) for each in class_weights(run.weighing, classes, lambda: masses)]


def _estimate(
    run: Run, root: TreeNode, old_leaves: Mapping[TreeNode, Node]
) -> dict[TreeNode, Answer]:
    classes, student = run.schema.classes, run.student
    soft = student.soft_counts([root]) if student and root.children else {}
    log_loss = LogLoss(root.counts)

    def estimate(leaf: TreeNode) -> list[float]:
        if student and soft:
            return smoothed(leaf.counts, soft[leaf], len(classes), student.counter.schema.rows)
        return leaf_probabilities(run, log_loss, leaf.counts)

    weights = _class_weights(run, root)
    before = answers.old_estimates(run.old, old_leaves, classes) if run.old else {}
    return answers.estimated_answers(root, estimate, weights, before, run.positive, run.goal.cutoff)


def leaf_probabilities(run: Run, log_loss: LogLoss, counts: ClassCounts) -> list[float]:
    share = partial(log_loss.probability, counts) if run.smooths else counts.share
    return [share(label) for label in range(len(run.schema.classes))]
