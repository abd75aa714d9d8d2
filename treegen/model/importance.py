"""How much each feature tells about the target, read from the counts that a model keeps."""

from collections.abc import Sequence
from math import fsum, log2

from treegen.model import Model, Node
from treegen.model.expressions import predicates


def feature_importances(model: Model) -> dict[str, float]:
    """Each feature's share of the information gain, or of the variance explained, in column order.

    A learned rule parts its rows from those after it, and its features share that gain equally.
    Overrides are not learned, and have no share.
    The shares sum to 1, or are all 0 where the tree gains nothing or has no counts.
    """
    if model.predicts_mean:
        largest = max(abs(float(node.label or 0)) for node in model.tree_nodes)
        gains = explained_variances(model, largest)
    else:
        gains = _information_gains(model)
    total = fsum(gains.values()) or 1.0
    return {name: gain / total for name, gain in gains.items()}


def explained_variances(model: Model, unit: float) -> dict[str, float]:
    """For a mean: the variance by which each feature's splits part the leaves, in `unit` squared.

    A unit of about the target's size keeps the squares from overflowing.
    """
    gains = dict.fromkeys((feature.name for feature in model.features), 0.0)
    nodes, whole = model.tree_nodes, model.nodes[0].weight
    if not (unit and whole):
        return gains
    means = [float(node.label or 0) / unit for node in nodes]
    for position, node in reversed(list(enumerate(nodes))):
        if node.split and node.weight:
            parts = [(nodes[at].weight, means[at]) for at in node.children if nodes[at].weight]
            mean = means[position] = fsum(weight / node.weight * each for weight, each in parts)
            # A locked leaf may be any distance away, and `**` raises an error on overflow.
            gain = fsum(weight / whole * (each - mean) * (each - mean) for weight, each in parts)
            gains[node.split.feature] += gain
    return gains


def _information_gains(model: Model) -> dict[str, float]:
    bits = [_bits(_masses(node)) for node in model.tree_nodes]
    gains = dict.fromkeys((feature.name for feature in model.features), 0.0)
    for node, before in zip(model.tree_nodes, bits, strict=True):
        if node.split:
            after = fsum(bits[child] for child in node.children)
            gains[node.split.feature] += _gain(before, after)
    left = _masses(model.nodes[0])
    for rule in reversed(model.ordered):
        taken = _masses(model.nodes[rule.position])
        names = {test.feature for test in predicates(rule.when)}
        if rule.learned and taken and names:
            both = [own + later for own, later in zip(taken, left, strict=True)]
            gain = _gain(_bits(both), _bits(taken) + _bits(left))
            for name in names:
                gains[name] += gain / len(names)
            left = both
    return gains


def _gain(before: float, after: float) -> float:
    # Rounding leaves a trace of gain, of either sign, on a split that has none.
    return before - after if before - after > before * 1e-12 else 0.0


def _masses(node: Node) -> Sequence[float]:
    return node.weights or node.counts


def _bits(mass: Sequence[float]) -> float:
    """The entropy of the labels, times their weight."""
    total = sum(mass)
    return fsum(part * (log2(total) - log2(part)) for part in mass if part)
