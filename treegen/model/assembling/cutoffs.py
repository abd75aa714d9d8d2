"""Labels from probabilities: the positive class from a cutoff up, or else the likeliest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from treegen.errors import TreegenError, option, unknown
from treegen.model import Label, Model
from treegen.model.describing.wording import value_in_words
from treegen.model.options import Options
from treegen.model.values import as_mean, find_class


def with_cutoff(
    model: Model,
    cutoff: float | str | None = None,
    flag: float | str | None = None,
    positive: Label | None = None,
) -> Model:
    """The model that answers `positive` from `cutoff` up, or for about the share `flag` of rows.

    What is not given stays as it is in the model.
    """
    if cutoff is None and flag is None and positive is None:
        return model
    _require_counts(model)
    asked = Options(cutoff=cutoff, flag=flag, positive=positive)  # type: ignore[arg-type]
    options = model.options
    if asked.positive is None:
        chosen = positive_class(model)
    else:
        chosen = class_named(model.classes, asked.positive)
        options = options and replace(options, positive=asked.positive)
    if chosen is None:
        raise TreegenError(f"a cutoff applies to one class; name it with {option('positive')}")
    if cutoff is not None or flag is not None:
        options = options and replace(options, cutoff=asked.cutoff, flag=asked.flag)
    share = asked.flag
    if options and chosen != positive_class(model):
        # The old cutoff would flag another share of another class.
        share = options.flag
    threshold = _cutoff_for(model, chosen, share) if share else asked.cutoff
    threshold = threshold or model.cutoff
    if threshold is None:
        return replace(model, positive=chosen, options=options)
    return _relabelled(model, chosen, threshold, options)


def without_cutoff(model: Model) -> Model:
    """The model whose every leaf answers its likeliest class."""
    _require_counts(model)
    options = model.options and replace(model.options, cutoff=None, flag=None)
    return _relabelled(model, model.positive, None, options)


def positive_class(model: Model) -> Label | None:
    """The class of interest: the one that the model names, or else the rarer of two."""
    if model.positive is not None or len(model.classes) != 2 or not model.has_counts:
        return model.positive
    first, second = model.overall.probabilities
    return model.classes[0] if first < second else model.classes[1]


def class_named(classes: Sequence[Label], name: Label) -> Label:
    if (label := find_class(classes, name)) is None:
        raise unknown("class", str(name), map(value_in_words, classes))
    return label


def as_class(label: Label | None, classes: Sequence[Label]) -> Label | None:
    """The class that the label names, or else the label itself, which is then a new class.

    A model of the mean has no classes, and there the label must be a number.
    """
    if label is not None and not classes:
        return as_mean(label)
    found = find_class(classes, label)
    return label if found is None else found


def label_for(
    probabilities: Sequence[float], positive: int | None = None, cutoff: float | None = None
) -> int:
    """The position of the class to answer. Below the cutoff it is the likeliest of the others."""
    candidates = list(range(len(probabilities)))
    if positive is not None and cutoff is not None:
        if probabilities[positive] >= cutoff or len(candidates) == 1:
            return positive
        candidates.remove(positive)
    return max(candidates, key=probabilities.__getitem__)


def flagged_share(model: Model, label: Label) -> float:
    """The share of the training rows, by weight, that get the label."""
    flagged = sum(node.weight for node in model.nodes if node.label == label)
    return flagged / (model.overall.weight or 1)


def _require_counts(model: Model) -> None:
    if model.predicts_mean:
        raise TreegenError("the model predicts a number, so it has no classes and no cutoff")
    if not model.has_counts:
        raise TreegenError("the model has no counts, so it gives no probability to cut")


def written_positions(model: Model) -> set[int]:
    """The leaves that a person wrote or locked, which no cutoff relabels."""
    locked = {at for at, node in enumerate(model.nodes) if node.locked and not node.split}
    return locked | {rule.position for rule in model.ordered if not rule.learned}


def _relabelled(
    model: Model, positive: Label | None, cutoff: float | None, options: Options | None
) -> Model:
    index = None if positive is None else model.classes.index(positive)
    nodes = list(model.nodes)
    written = written_positions(model)
    # A leaf that no training row reached answers as its parent would.
    of_parent: dict[int, tuple[float, ...]] = {}
    for position, node in enumerate(model.nodes):
        probabilities = node.probabilities
        if not any(probabilities):
            probabilities = of_parent.get(position, probabilities)
        of_parent |= dict.fromkeys(node.children, probabilities)
        if node.split or position in written or not probabilities:
            continue
        best = model.classes[label_for(probabilities, index, cutoff)]
        by_class = dict(zip(model.classes, probabilities, strict=True))
        is_tie = node.label is not None and by_class[node.label] == by_class[best]
        cutoff_decides = cutoff is not None and positive in (node.label, best)
        # A tie keeps the label that training chose.
        if cutoff_decides or not is_tie:
            nodes[position] = replace(node, label=best)
    return replace(model, nodes=tuple(nodes), options=options, positive=positive, cutoff=cutoff)


def _cutoff_for(model: Model, positive: Label, flag: float) -> float:
    """The cutoff that comes nearest to the share, and flags some rows but not all if it can."""
    if model.outdated_counts:
        raise TreegenError(
            f"the overrides changed after the rows were counted, so {option('flag')} cannot "
            f"tell a share; give {option('cutoff')}, or retrain"
        )
    index = model.classes.index(positive)
    weights: dict[float, float] = defaultdict(float)
    written = written_positions(model)
    for position, node in enumerate(model.nodes):
        if node.split is None and node.weight and position not in written:
            weights[node.probabilities[index]] += node.weight
    rates = sorted(weights, reverse=True)
    if flag == 1 and rates and rates[-1] > 0:
        return _short_number(0, rates[-1])
    if len(rates) < 2:
        return _short_number(max(rates, default=0), 1)
    fixed = [model.nodes[position] for position in sorted(written)]
    wanted = flag * (sum(weights.values()) + sum(leaf.weight for leaf in fixed))
    always = sum(leaf.weight for leaf in fixed if leaf.label == positive)
    # The weight that is flagged by a cutoff just above each rate.
    flagged = dict(
        zip(rates, accumulate(map(weights.__getitem__, rates), initial=always), strict=False)
    )
    if not always or rates[0] == 1:
        del flagged[rates[0]]
    below = min(flagged, key=lambda rate: abs(flagged[rate] - wanted))
    return _short_number(below, min((rate for rate in rates if rate > below), default=1))


def _short_number(above: float, at_most: float) -> float:
    """Near the middle, so that a retraining that moves a rate a little changes no label."""
    middle = (above + at_most) / 2
    for digits in range(1, 17):
        number = float(f"{middle:.{digits}g}")
        if abs(number - middle) < (at_most - above) / 4:
            return number
    return float(at_most)
