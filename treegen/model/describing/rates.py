"""How a model that ranks is read: each node's share of the rows, its rate and its lift."""

from dataclasses import dataclass
from math import floor, log10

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
    probabilities, root = node.probabilities or (0.0,) * len(model.classes), model.overall
    positive = positive_class(model)
    if positive is None:
        index = probabilities.index(max(probabilities))
    else:
        index = model.classes.index(positive)
    rate, overall = probabilities[index], root.probabilities[index]
    share = node.weight / root.weight if root.weight else 0.0
    return Rate(model.classes[index], share, rate, rate / overall if overall else 0.0)


def percent_in_words(share: float) -> str:
    """The one way to print a share: `22.1%`, `0.028%`, `99.995%`.

    Only none is `0.0%` and only all is `100.0%`: a share near either shows how near, to two digits.
    """
    # A sum of doubles can miss none or all in its last digits.
    percent = round(100 * share, 10)
    return f"{_rounded(percent, min(percent, 100 - percent))}%"


def lift_in_words(lift: float) -> str:
    """`4.4x`, or `0.04x`."""
    return f"{lift:.1f}x" if lift >= 0.1 else f"{_rounded(lift, lift)}x"


def _rounded(number: float, gap: float) -> str:
    """To one decimal, or to as many as show two significant digits of `gap`."""
    decimals = max(1, 1 - floor(log10(gap))) if gap > 0 else 1
    whole, fraction = f"{abs(number):.{decimals}f}".split(".")
    return f"{whole}.{fraction.rstrip('0') or '0'}"
