"""What the leaves of fold trees make of their held-out rows, at several sizes for a report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from treegen.data.counting.counter import RowCounter
from treegen.model.metrics import Group
from treegen.training.nodes import ClassCounts, TreeNode, recount
from treegen.training.policy.monotone import Monotone
from treegen.training.probability.ranking import Folds
from treegen.training.sizing.validation import (
    TrainTest,
)


def count_folds(
    counter: RowCounter, trees: Sequence[TreeNode], folds: TrainTest
) -> tuple[dict[TreeNode, ClassCounts], dict[TreeNode, ClassCounts]]:
    """At each node of the fold trees: its training rows, and its held-out rows."""
    trained, held_out = (
        recount(counter, list(zip(trees, map(counter.select, side), strict=True))) for side in folds
    )
    return trained, held_out


def held_out_leaves(
    trees: Sequence[TreeNode],
    trained: Mapping[TreeNode, ClassCounts],
    held_out: Mapping[TreeNode, ClassCounts],
    probabilities: Callable[[TreeNode], Sequence[float]],
    monotone: Monotone | None,
) -> Folds:
    def groups(tree: TreeNode) -> list[Group]:
        by_leaf = {leaf: probabilities(leaf) for leaf in tree.leaves()}
        if monotone:
            second = {leaf: chances[1] for leaf, chances in by_leaf.items()}
            masses = {leaf: trained[leaf].total_mass for leaf in by_leaf}
            by_leaf |= monotone.estimates(tree, second, masses)
        return [
            (chances, [held_out[leaf].mass.get(label, 0) for label in range(len(chances))])
            for leaf, chances in by_leaf.items()
        ]

    return list(map(groups, trees))


def other_sizes(own_size: int, largest: int) -> list[int]:
    sizes = (2**power for power in range(largest.bit_length()))
    return [size for size in sizes if not is_near(size, own_size)]


def is_near(size: int, own_size: int) -> bool:
    return 0.75 < size / own_size < 1.3


@contextmanager
def restored(trees: Sequence[TreeNode]) -> Iterator[None]:
    """Undo any pruning afterwards."""
    saved = [(node, node.split, node.children) for tree in trees for node in tree.breadth_first()]
    yield
    for node, split, children in saved:
        node.split, node.children = split, children
