"""What may be claimed of a model's answers, and whether one leaf bears a claim out."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from treegen.errors import TreegenError, option
from treegen.model import Computed, Label, Model, Node
from treegen.model.assembling.cutoffs import class_named, positive_class
from treegen.model.describing.wording import quoted, value_in_words
from treegen.model.options import checked_share
from treegen.model.values import as_mean, find_class
from treegen.review.comparison import checked_amount, not_a_number


@dataclass(frozen=True, slots=True)
class Claim:
    """About every row that meets the SQL condition `when`, as a person wrote it."""

    when: str
    always: Label | None = None
    never: Label | None = None
    # Bounds on the number, or on the positive class's probability.
    at_least: float | str | None = None
    at_most: float | str | None = None

    def __post_init__(self) -> None:
        if [self.always is not None, self.never is not None, self.has_bounds].count(True) != 1:
            raise TreegenError(
                f"give exactly one of {option('always')} and {option('never')}, "
                f"or else {option('at_least')}, {option('at_most')} or both"
            )

    @property
    def has_bounds(self) -> bool:
        return self.at_least is not None or self.at_most is not None


class Demand(NamedTuple):
    """What a claim asks of each leaf of one model."""

    words: str
    is_met: Callable[[Node], bool]
    # What the leaf gives, in words.
    answer: Callable[[Node], str] = lambda leaf: value_in_words(leaf.label)


def demand_of(claim: Claim, model: Model) -> Demand:
    if claim.has_bounds:
        return (
            _on_probability(claim, model) if model.has_probabilities else _on_number(claim, model)
        )
    name = claim.never if claim.always is None else claim.always
    assert name is not None
    label = _label_named(name, model)
    if claim.always is None:
        return Demand(
            f"never {value_in_words(label)}",
            lambda leaf: leaf.label != label and not isinstance(leaf.label, Computed),
        )
    return Demand(f"always {value_in_words(label)}", lambda leaf: leaf.label == label)


def _label_named(name: Label, model: Model) -> Label:
    if model.predicts_mean:
        return as_mean(name)
    constants = _constants(model)
    # A result that is computed may be any label.
    is_open = len(constants) < len(model.classes)
    return name if is_open and find_class(constants, name) is None else class_named(constants, name)


def _constants(model: Model) -> list[Label]:
    return [label for label in model.classes if not isinstance(label, Computed)]


def _on_number(claim: Claim, model: Model) -> Demand:
    if model.options and not model.predicts_mean:
        # Its classes may be 0 and 1, and a bound on those is not the one that was meant.
        raise TreegenError("the model has no counts, so it gives no probability to bound; retrain")
    if (label := not_a_number(_constants(model))) is not None:
        raise TreegenError(
            f"the model answers {quoted(label)} and has no probabilities, so it gives no number "
            f"to bound; use {option('always')} or {option('never')}"
        )
    low, high, words = _bounds(claim, checked_amount)
    return Demand(
        words, lambda leaf: isinstance(leaf.label, int | float) and low <= leaf.label <= high
    )


def _on_probability(claim: Claim, model: Model) -> Demand:
    if (positive := positive_class(model)) is None:
        raise TreegenError(
            "a bound applies to the probability of one class, and the model names none; "
            "set it with `treegen edit MODEL --positive LABEL`"
        )
    index, name = model.classes.index(positive), f"P({value_in_words(positive)})"
    low, high, words = _bounds(claim, lambda key, given: checked_share(key, given, zero=True))

    def is_met(leaf: Node) -> bool:
        return bool(leaf.probabilities) and low <= leaf.probabilities[index] <= high

    def answer(leaf: Node) -> str:
        if not leaf.probabilities:
            return f"{value_in_words(leaf.label)}, with no probability"
        return f"{name} = {value_in_words(leaf.probabilities[index])}"

    return Demand(f"{name} {words}", is_met, answer)


def _bounds(claim: Claim, read: Callable[[str, float | str], float]) -> tuple[float, float, str]:
    """The lowest and the highest number allowed, and both in words."""
    low = -inf if claim.at_least is None else read("at_least", claim.at_least)
    high = inf if claim.at_most is None else read("at_most", claim.at_most)
    if low > high:
        raise TreegenError(f"{option('at_least')} is above {option('at_most')}; swap them")
    given = [("at least", low), ("at most", high)]
    words = [f"{how} {value_in_words(bound)}" for how, bound in given if abs(bound) < inf]
    return low, high, " and ".join(words)
