"""How a tree is grown."""

from dataclasses import dataclass, replace

from treegen.model.limits import MAX_DEPTH
from treegen.training.criteria import Criterion, Objective
from treegen.training.growing.categories import RareCategories
from treegen.training.policy.monotone import Monotone


@dataclass(frozen=True, slots=True)
class TreeParams:
    criterion: Criterion
    objective: Objective
    # The textbook algorithm: one branch per category and plain gain, in place of two branches.
    multiway: bool
    # Whether held-out rows will choose the size. Growth then stops where splits look like noise.
    prune: bool = False
    gain_ratio: bool = False
    # Whether every value is tried as a threshold, and not only those near the best cut of bins.
    all_cuts: bool = True
    min_leaf: int = 1
    # With None, a tree that passes the limits of a model is refused.
    max_depth: int | None = None
    # A node whose loss is no more than this cannot repay a split.
    min_loss: float = 0
    # A split is not significant if it removes less impurity than this. Growing sets it, as a share
    # of what the first split saves.
    min_gain: float = 0
    min_gain_share: float = 0
    # None where a rule may name any category.
    rare: RareCategories | None = None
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
