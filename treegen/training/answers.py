"""What each leaf of a finished tree answers: its label, and any smoothed probabilities."""

import math
from collections.abc import Callable, Mapping, Sequence

from treegen.model import Label, Model, Node, rounded_estimate
from treegen.model.assembling.cutoffs import label_for
from treegen.training.export import Answer
from treegen.training.nodes import ClassCounts, TreeNode
from treegen.training.objective import CLEARLY, Objective

Estimator = Callable[[TreeNode], Sequence[float]]


def label_answers(
    root: TreeNode,
    objective: Objective,
    old_leaves: Mapping[TreeNode, Node],
    classes: Sequence[Label],
) -> dict[TreeNode, Answer]:
    """Each leaf's heaviest class. An old leaf keeps its label unless that is clearly worse."""
    answers = {}
    for leaf in root.leaves():
        label = objective.label(leaf)
        if leaf in old_leaves and old_leaves[leaf].label in classes:
            old_label = classes.index(old_leaves[leaf].label)
            errors = Objective()
            old_errors = leaf.counts.total_mass - leaf.counts.mass.get(old_label, 0)
            if not errors.is_clearly_less(errors.loss(leaf), old_errors, leaf):
                label = old_label
        answers[leaf] = Answer(label)
    return answers


def favouring(label: int, counts: ClassCounts, n_classes: int) -> Answer:
    """For a label that is kept against the counts: their shares, with just enough rows added."""
    rows = [counts.share(each) * counts.n_rows for each in range(n_classes)]
    rows[label] = max(rows) + 1
    return Answer(label, rounded_estimate([part / sum(rows) for part in rows]))


def estimated_answers(
    root: TreeNode,
    estimate: Estimator,
    class_weights: Sequence[float],
    old_estimates: Mapping[TreeNode, tuple[float, ...]],
    positive: int | None,
    cutoff: float | None,
) -> dict[TreeNode, Answer]:
    """An old leaf keeps its probabilities where new ones would change its label on no evidence."""

    def answer(probabilities: tuple[float, ...]) -> Answer:
        if cutoff is not None:
            return Answer(label_for(probabilities, positive, cutoff), probabilities)
        weighted = [p * weight for p, weight in zip(probabilities, class_weights, strict=True)]
        return Answer(label_for(weighted), probabilities)

    answers = {}
    for leaf in root.leaves():
        answers[leaf] = answer(rounded_estimate(estimate(leaf)))
        if leaf in old_estimates:
            before = answer(old_estimates[leaf])
            changes = before.label != answers[leaf].label or not leaf.counts.total_mass
            if changes and not _refutes(leaf.counts, before.estimate):
                answers[leaf] = before._replace(is_old=True)
    return answers


def _refutes(counts: ClassCounts, probabilities: Sequence[float]) -> bool:
    """A likelihood-ratio test, in which no one row can be enough."""
    shares = {label: counts.share(label) for label, mass in counts.mass.items() if mass}
    nats = counts.n_rows * sum(
        share * math.log(share / max(probabilities[label], 0.05 / counts.n_rows))
        for label, share in shares.items()
    )
    return nats > CLEARLY**2


def old_estimates(
    old: Model, old_leaves: Mapping[TreeNode, Node], classes: Sequence[Label]
) -> dict[TreeNode, tuple[float, ...]]:
    if old.classes != tuple(classes):
        return {}
    return {
        leaf: rounded_estimate(node.probabilities)
        for leaf, node in old_leaves.items()
        if any(node.probabilities)
    }
