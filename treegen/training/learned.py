"""What a learner gives to the steps after it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from treegen.model import Node
from treegen.model.expressions import Expression
from treegen.training.held_out import Scores
from treegen.training.nodes import TreeNode
from treegen.training.sampling import Sample


@dataclass(frozen=True)
class Learned:
    """As in a model, ordered rules and then a tree. A list's tree is its last leaf."""

    root: TreeNode
    rules: Sequence[tuple[Expression, TreeNode]] = ()
    # The sample on which the thresholds were placed, so that all the rows may move them.
    sample: Sample | None = None
    # The folds, of the sample if there is one, whose unweighted counts the nodes hold already.
    counted: Collection[int] = ()
    # The rows that the learner saw; None if it saw all.
    sampled_rows: int | None = None
    # For the leaves of a tree with its final counts, probabilities that draw on a teacher.
    estimate: Callable[[TreeNode], Mapping[TreeNode, Sequence[float]]] | None = None
    # The leaves that keep the answer of an old leaf unless the new rows refute it.
    old_leaves: Mapping[TreeNode, Node] = field(default_factory=dict)
    # After retraining a tree: a node for each of the old model's, in its order, and those that
    # have a new subtree or a new threshold.
    old_nodes: Sequence[TreeNode] = ()
    regrown: frozenset[TreeNode] = frozenset()
    moved: frozenset[TreeNode] = frozenset()
    held_out: Scores | None = None
    # Beside a list of segments: the held-out AUC of the tree for the same options.
    tree_auc: float | None = None

    @property
    def kept(self) -> frozenset[TreeNode]:
        """The old nodes that must stay as they are."""
        return frozenset(self.old_nodes) - self.regrown - self.moved
