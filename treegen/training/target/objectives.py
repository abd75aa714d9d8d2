"""The losses of a leaf of classes."""

import math

from treegen.training.criteria import Objective
from treegen.training.nodes import Sums, TreeNode
from treegen.training.tuning import CLEARLY

_TIE_BREAK = 2.0**-30


def heaviest_class(counts: Sums, default: int = 0) -> int:
    """A tie goes to the default, or else to the first class."""
    if counts.mass.get(default, 0) == counts.largest_mass:
        return default
    return max(counts.mass, key=counts.mass.__getitem__)


def entropy(counts: Sums) -> float:
    """In nats, times the mass."""
    total = counts.total_mass
    return sum(mass * math.log(total / mass) for mass in counts.mass.values() if mass)


def m_estimate(counts: Sums, label: int, prior: float, prior_rows: float) -> float:
    """The class's share, as if there were `prior_rows` more rows in which its share is `prior`."""
    rows = counts.n_rows if counts.total_mass else 0
    return (rows * counts.share(label) + prior_rows * prior) / (rows + prior_rows)


class Misclassification(Objective):
    """A leaf answers its heaviest class, and its loss is the mass of the other classes."""

    def loss(self, node: TreeNode) -> float:
        return node.counts.total_mass - node.counts.largest_mass

    def held_out_loss(self, node: TreeNode, held_out: Sums) -> float:
        label = heaviest_class(node.counts, node.default_label)
        return held_out.total_mass - held_out.mass.get(label, 0)

    def old_loss(self, node: TreeNode) -> float:
        return node.counts.total_mass - node.counts.mass.get(node.default_label, 0)

    def costs(self, node: TreeNode, n_statistics: int) -> list[float]:
        return [float(label != node.default_label) for label in range(n_statistics)]


class MisclassificationThenEntropy(Misclassification):
    """A split that changes no label still gains a little, if it parts unlike rates."""

    def loss(self, node: TreeNode) -> float:
        return super().loss(node) + _TIE_BREAK * entropy(node.counts)


class LogLoss(Objective):
    """A leaf answers the share of each class, and its loss is their entropy."""

    def __init__(self, whole: Sums) -> None:
        self._whole = whole

    def loss(self, node: TreeNode) -> float:
        return entropy(node.counts)

    def held_out_loss(self, node: TreeNode, held_out: Sums) -> float:
        return sum(mass * self._cost(node.counts, label) for label, mass in held_out.mass.items())

    def costs(self, node: TreeNode, n_statistics: int) -> list[float]:
        return [self._cost(node.counts, label) for label in range(n_statistics)]

    def _cost(self, counts: Sums, label: int) -> float:
        """Under the m-estimate: as if there were one row more that is like the whole table."""
        probability = m_estimate(counts, label, self._whole.share(label), 1)
        return -math.log(probability) if probability else 0

    def is_clearly_less(self, loss: float, other: float, node: TreeNode) -> bool:
        """A log-likelihood ratio of d nats has a variance of about 2d."""
        return other - loss > 2 * CLEARLY**2 * node.counts.mass_per_row


class RankingLoss(Misclassification):
    """The square-root impurity of Kearns and Mansour, which stands in for the AUC.

    Unlike entropy, it gains much from telling a low rate from a very low one.
    """

    def loss(self, node: TreeNode) -> float:
        total = node.counts.total_mass
        return sum(math.sqrt(mass * (total - mass)) for mass in node.counts.mass.values())

    def standard_error(self, loss: float, node: TreeNode) -> float:
        """Unknown for soft labels, so a subtree is only ever revised to a smaller one."""
        return math.inf
