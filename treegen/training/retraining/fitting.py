"""Retraining a tree, and saying which of its nodes changed."""

from dataclasses import replace

from treegen.model import Model
from treegen.training.finishing import finish
from treegen.training.nodes import TreeNode
from treegen.training.params import SMALL_ROWS
from treegen.training.result import Fit
from treegen.training.retraining.regrowing import retrain
from treegen.training.run import Run


def refit(run: Run, old: Model) -> Fit:
    # Twice what a leaf must repay in a new tree, so that the same rows give the same tree.
    leaf_cost = 2 * run.student.leaf_cost if run.student else 0
    sample = run.samples.largest() if run.samples.are_used else None
    counter, params = sample or (run.counter, run.params)
    nodes, regrown, moved = retrain(counter, old, run.options, params, leaf_cost, run.progress)
    recount = None
    if sample:
        fixed = set(nodes) - regrown - moved
        recount = run.samples.count_all_rows(nodes[0], sample.counter, fixed)
    kept = {leaf for leaf in nodes[0].leaves() if not leaf.locked} - regrown
    pairs = zip(nodes, old.nodes, strict=True)
    old_leaves = {node: old_node for node, old_node in pairs if node in kept}
    # A small table is fitted exactly, so there every row is evidence enough.
    result = finish(run, nodes[0], recount, old_leaves if run.schema.rows > SMALL_ROWS else {})
    new_nodes = dict(zip(nodes[0].preorder(), result.model.nodes, strict=True))
    # A constraint may have cut more branches off.
    pairs = zip(nodes, old.nodes, strict=True)
    regrown |= {node for node, was in pairs if was.split and not node.split}
    regrown, moved = regrown & new_nodes.keys(), (moved & new_nodes.keys()) - regrown
    relabelled = {
        node
        for node, was in old_leaves.items()
        if node in new_nodes and new_nodes[node].label != was.label
    }

    def positions(chosen: set[TreeNode]) -> tuple[int, ...]:
        return tuple(position for position, node in enumerate(nodes) if node in chosen)

    return replace(
        result,
        old=old,
        regrown=positions(regrown),
        moved=positions(moved),
        moves={at: node.split for at, node in enumerate(nodes) if node in moved and node.split},
        relabelled=positions(relabelled),
    )
