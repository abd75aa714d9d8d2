"""How a tree is grown, worked out once from the user's options and the table."""

from dataclasses import dataclass, replace

from treegen.data.counting.counter import RowCounter
from treegen.model.limits import MAX_DEPTH
from treegen.model.options import Options
from treegen.training.growing.categories import RareCategories, find_rare_categories
from treegen.training.nodes import TreeNode
from treegen.training.objective import LogLoss, Objective, Segments
from treegen.training.policy.monotone import Monotone

# A table of up to this many rows is too small to cross-validate.
SMALL_ROWS = 50
# A tree that will be pruned is grown to about this many leaves at most, or so many for each
# leaf that it may keep.
_MOST_GROWN = 8192
_GROWN_PER_KEPT = 64


@dataclass(frozen=True, slots=True)
class TreeParams:
    objective: Objective
    # The textbook algorithm: one branch per category and plain gain, in place of two branches.
    multiway: bool
    # Whether held-out rows will choose the size. Growth then stops where splits look like noise.
    prune: bool = False
    gain_ratio: bool = False
    min_leaf: int = 1
    # With None, a tree that passes the limits of a model is refused.
    max_depth: int | None = None
    # A node whose loss is no more than this cannot repay a split.
    min_loss: float = 0
    # None where a rule may name any category.
    rare: RareCategories | None = None
    # For soft labels: how many rows of plain labels each row is worth, and the nats from which a
    # split is significant.
    evidence: float | None = None
    min_gain: float | None = None
    # The position of the feature that each root must test.
    first: int | None = None
    # The names of features that no split may test.
    barred: frozenset[str] = frozenset()
    monotone: Monotone | None = None

    def at_depth(self, depth: int) -> "TreeParams":
        """For subtrees whose roots lie this far down."""
        max_depth = MAX_DEPTH if self.max_depth is None else self.max_depth
        first = None if depth else self.first
        return replace(self, max_depth=max(max_depth - depth, 0), first=first)


def tree_params(
    counter: RowCounter, options: Options, root: TreeNode, for_probability: bool
) -> TreeParams:
    multiway = options.algorithm == "id3" or root.counts.n_rows <= SMALL_ROWS
    prune = options.prune and not multiway
    objective = Objective()
    if for_probability:
        objective = LogLoss(root.counts)
    elif options.max_leaves and not options.prune:
        objective = Segments()
    max_depth, min_loss = options.max_depth, 0.0
    if options.max_leaves:
        max_depth = min(MAX_DEPTH if max_depth is None else max_depth, options.max_leaves - 1)
        min_loss = objective.loss(root) / (_GROWN_PER_KEPT * options.max_leaves)
    elif prune:
        max_depth = MAX_DEPTH if max_depth is None else max_depth
        min_loss = objective.loss(root) / _MOST_GROWN
    gain_ratio = options.criterion == "gain-ratio"
    rare = None if multiway else find_rare_categories(counter)
    return TreeParams(
        objective, multiway, prune, gain_ratio, options.min_leaf, max_depth, min_loss, rare
    )
