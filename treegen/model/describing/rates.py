"""How a model that ranks is read: each node's share of the rows, its rate and its lift."""

from dataclasses import dataclass
from decimal import Decimal

from treegen.model import Label, Model, Node
from treegen.model.assembling.cutoffs import positive_class


@dataclass(frozen=True, slots=True)
class Rate:
    # The positive class, or where there is none, the node's likeliest.
    label: Label
    # The node's share of the training rows, by weight.
    share: float
    # The probability of the class in the node, and that as a multiple of the whole table's.
    rate: float
    lift: float


def shows_rates(model: Model) -> bool:
    return model.objective == "probability" or model.cutoff is not None


def rate_of(model: Model, node: Node) -> Rate:
    """For a leaf or a split that has counts."""
    probabilities, root = node.probabilities, model.overall
    positive = positive_class(model)
    if positive is None:
        index = probabilities.index(max(probabilities))
    else:
        index = model.classes.index(positive)
    rate, overall = probabilities[index], root.probabilities[index]
    share = node.weight / root.weight if root.weight else 0.0
    return Rate(model.classes[index], share, rate, rate / overall if overall else 0.0)


def percent_in_words(share: float) -> str:
    """`22.1%`. A share near 0 or 1 gets the digits that tell it from none or all."""
    nearest_end = min(share, 1 - share)
    decimals = max(1, -Decimal(f"{nearest_end * 100:.2g}").adjusted() + 1) if nearest_end else 1
    return f"{share:.{decimals}%}"


def lift_in_words(lift: float) -> str:
    """`4.4x`, or `0.04x`."""
    return f"{lift:.2f}x" if 0 < lift < 0.095 else f"{lift:.1f}x"
