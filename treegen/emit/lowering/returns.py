"""What a leaf returns, decided once for every back end.

A leaf returns the label if no more is wanted; in a model of the mean, that is its number. With the
probabilities of two classes it returns that of the positive class, where the other outputs follow
from it. Otherwise it returns its rule.
"""

import math
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.simplify import Simplified
from treegen.model import Label, Model, Node
from treegen.model.assembling.cutoffs import positive_class
from treegen.model.outputs import PLACES, TOLERANCE


class LabelTest(NamedTuple):
    """The label is `positive` where its probability is `op` the `value`, and else `other`."""

    positive: Label
    other: Label
    # Of `positive` in `Model.classes`.
    position: int
    op: Literal[">", ">="]
    value: float


class Returns(NamedTuple):
    kind: Literal["label", "probability", "rule"]
    # Each leaf's result is a label, a probability or a `Rule`. Beside probabilities, an override's
    # is its `Rule`, as no cutoff gives its label.
    simplified: Simplified
    cutoff: LabelTest | None = None
    # How many of `simplified.ordered` are such overrides.
    overrides: int = 0


def what_leaves_return(forms: Forms, outputs: tuple[str, ...]) -> Returns:
    if outputs == ("label",):
        return Returns("label", forms.by_label)
    if set(outputs) <= {"label", "probability"} and (probabilities := _probabilities(forms)):
        return probabilities
    return Returns("rule", forms.by_rule)


def label_types(model: Model) -> set[type]:
    """The types of the model's answers. A mean is a double, even where it is whole."""
    if model.predicts_mean:
        return {float}
    return {type(label) for label in model.classes} or {str}


def _probabilities(forms: Forms) -> Returns | None:
    model = forms.model
    overrides = {rule.position for rule in takewhile(lambda rule: not rule.learned, model.ordered)}
    leaves = [rule.leaf for rule in forms.rules if rule.position not in overrides]
    cutoff = _cutoff_behind(model, leaves)
    if cutoff is None:
        return None

    def result(position: int) -> Any:
        if position in overrides:
            return forms.rule_at[position]
        return model.nodes[position].probabilities[cutoff.position]

    simplified = forms.simplified(result)
    if overrides.intersection(simplified.tree.leaves):
        # An override takes every row that is left, so there is no tree to cut.
        return None
    kept = sum(end.leaves[0] in overrides for _, end in simplified.ordered)
    return Returns("probability", simplified, cutoff, kept)


def _cutoff_behind(model: Model, leaves: list[Node]) -> LabelTest | None:
    """The test that gives these leaves their labels. A locked label or an empty leaf has none."""
    if len(model.classes) != 2 or not all(any(leaf.probabilities) for leaf in leaves):
        return None
    positive = positive_class(model)
    position = model.classes.index(positive)
    positive, other = model.classes[position], model.classes[1 - position]
    # Without a cutoff, a tie keeps the label that training gave it.
    ops: list[Literal[">", ">="]] = [">="] if model.cutoff else [">", ">="]
    for op in ops:
        cutoff = LabelTest(positive, other, position, op, model.cutoff or 0.5)
        if all(_follows(leaf, cutoff) for leaf in leaves):
            return cutoff
    return None


def _follows(leaf: Node, cutoff: LabelTest) -> bool:
    """Whether the test gives the leaf's label, also with both numbers rounded as SQL has them."""
    probability = leaf.probabilities[cutoff.position]
    rounded = round(probability, PLACES), round(cutoff.value, PLACES)
    for left, right in ((probability, cutoff.value), rounded):
        passes = left > right if cutoff.op == ">" else left >= right
        if leaf.label != (cutoff.positive if passes else cutoff.other):
            return False
    return math.isclose(sum(leaf.probabilities), 1, rel_tol=TOLERANCE / 10)
