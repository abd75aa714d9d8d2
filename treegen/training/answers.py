"""What each leaf answers, once it has the counts of all rows."""

from collections.abc import Mapping

from treegen.model import rounded_estimate
from treegen.training.learned import Learned
from treegen.training.nodes import TreeNode
from treegen.training.policy.monotone import Monotone
from treegen.training.run import Run
from treegen.training.target.classes import Answer


def leaf_answers(run: Run, learned: Learned) -> dict[TreeNode, Answer]:
    """Under a monotone constraint, the tree also loses the splits that this leaves idle."""
    target, root = run.target, learned.root
    estimates = learned.estimate(root) if learned.estimate and root.children else {}
    answers = {leaf: target.answer(leaf) for _, leaf in learned.rules}
    for leaf, source in _nearest_with_weight(run, root).items():
        answers[leaf] = target.answer(source, estimates.get(leaf))
        if source is not leaf and not answers[leaf].estimate:
            shares = target.shares(leaf.counts if leaf.counts.total_mass else source.counts)
            answers[leaf] = answers[leaf]._replace(estimate=rounded_estimate(shares))
    for leaf in answers.keys() & learned.old_leaves.keys():
        assert run.old
        answers[leaf] = target.retrained(leaf, answers[leaf], learned.old_leaves[leaf], run.old)
    if run.params.monotone:
        answers = _in_order(run, root, answers, run.params.monotone)
    for leaf, answer in answers.items():
        if leaf.locked:
            answers[leaf] = answer._replace(label=leaf.default_label)
    return answers


def _nearest_with_weight(run: Run, root: TreeNode) -> dict[TreeNode, TreeNode]:
    """For each leaf: itself, or its nearest ancestor with any weight if it has none."""
    nearest = {root: root}
    for node in root.breadth_first():
        for child in node.children:
            has_weight = run.target.weighted(child.counts).total_mass > 0
            nearest[child] = child if has_weight else nearest[node]
    return {node: source for node, source in nearest.items() if not node.children}


def _in_order(
    run: Run, root: TreeNode, answers: Mapping[TreeNode, Answer], monotone: Monotone
) -> dict[TreeNode, Answer]:
    target = run.target
    # In a pruned tree of labels, a split is there to part two labels and not two probabilities.
    by_label = run.params.prune and not (target.is_probability or target.cutoff or target.flag)
    masses = {leaf: leaf.counts.total_mass for leaf in answers}
    chances = {
        leaf: answer.estimate[1] if answer.estimate else leaf.counts.share(1)
        for leaf, answer in answers.items()
    }
    while True:
        estimates = monotone.estimates(root, chances, masses)
        ordered = {leaf: target.likeliest(estimate) for leaf, estimate in estimates.items()}
        idle = [node for node in root.breadth_first() if _is_idle(node, ordered, chances, by_label)]
        if not idle:
            return ordered
        for node in idle:
            masses[node] = sum(masses[child] for child in node.children)
            total = sum(chances[child] * masses[child] for child in node.children)
            chances[node] = total / masses[node] if masses[node] else chances[node.children[0]]
            node.make_leaf()


def _is_idle(
    node: TreeNode,
    answers: Mapping[TreeNode, Answer],
    chances: Mapping[TreeNode, float],
    by_label: bool,
) -> bool:
    """Whether this is a last split whose leaves differed, and have been made to agree."""
    leaves = node.children
    if node.required or not node.is_last_split:
        return False
    if by_label:
        return len({answers[leaf].label for leaf in leaves}) == 1
    were_alike = len({chances[leaf] for leaf in leaves}) == 1
    return not were_alike and len({answers[leaf].estimate for leaf in leaves}) == 1
