"""What each leaf answers, once it has the counts of all rows."""

from collections.abc import Mapping

from treegen.training.learned import Learned
from treegen.training.nodes import TreeNode
from treegen.training.policy.monotone import Monotone
from treegen.training.run import Run
from treegen.training.target import Answer


def leaf_answers(run: Run, learned: Learned) -> dict[TreeNode, Answer]:
    """Under a monotone constraint, the tree also loses the splits that this leaves idle."""
    answers = run.target.answers(learned, run.old)
    if run.params.monotone:
        answers = _in_order(run, learned.root, answers, run.params.monotone)
    for leaf, answer in answers.items():
        if leaf.locked_label is not None:
            answers[leaf] = answer._replace(label=leaf.locked_label)
    return answers


def _in_order(
    run: Run, root: TreeNode, answers: Mapping[TreeNode, Answer], monotone: Monotone
) -> dict[TreeNode, Answer]:
    target = run.target
    masses = {leaf: leaf.counts.total_mass for leaf in answers}
    levels = {leaf: target.level(leaf, answer) for leaf, answer in answers.items()}

    def is_idle(node: TreeNode, ordered: Mapping[TreeNode, Answer]) -> bool:
        """Whether this is a last split whose leaves differed, and have been made to agree."""
        if node.required or not node.is_last_split:
            return False
        if target.is_sized_for_labels:
            return len({ordered[leaf].label for leaf in node.children}) == 1
        were_alike = len({levels[leaf] for leaf in node.children}) == 1
        return not were_alike and len({ordered[leaf] for leaf in node.children}) == 1

    while True:
        pooled = monotone.pooled(root, levels, masses)
        ordered = {leaf: target.answer_at(level) for leaf, level in pooled.items()}
        idle = [node for node in root.breadth_first() if is_idle(node, ordered)]
        if not idle:
            return ordered
        for node in idle:
            masses[node] = sum(masses[child] for child in node.children)
            levels[node] = levels[node.children[0]]
            if masses[node]:
                shares = {child: masses[child] / masses[node] for child in node.children}
                levels[node] = sum(levels[child] * share for child, share in shares.items())
            node.make_leaf()
