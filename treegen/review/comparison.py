"""The numbers that two models give, side by side: their means, or their probabilities."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.assembling.cutoffs import positive_class
from treegen.model.describing.wording import quoted
from treegen.model.options import checked_share
from treegen.model.values import kind_of
from treegen.review.diagram import identity

# Of a probability, or as a share of the target's standard deviation.
_DEFAULT_TOLERANCE = 0.01
# In doubles, 0.07 - 0.06 is a little more than 0.01.
_ROUNDING = 1e-12

# A leaf's mean alone, or a probability for each of `Comparison.classes`.
LeafNumbers = tuple[float, ...]


@dataclass(frozen=True)
class Comparison:
    old: Model
    new: Model
    tolerance: float

    @cached_property
    def of_means(self) -> bool:
        """Whether the numbers are the labels themselves."""
        return self.old.predicts_mean or self.new.predicts_mean

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        both = {identity(label): label for label in (*self.new.classes, *self.old.classes)}
        return tuple(both.values())

    @cached_property
    def positive(self) -> Label | None:
        named = (self.new.positive, self.old.positive, positive_class(self.new))
        return next((label for label in named if label is not None), None)

    @property
    def ranks(self) -> bool:
        """Whether probabilities are what either model is for."""
        return not self.of_means and "probability" in (self.old.objective, self.new.objective)

    def of_nodes(self, model: Model) -> list[LeafNumbers | None]:
        """None where a rule gives no number. A class that the model lacks has the probability 0."""
        if self.of_means:
            return [None if node.label is None else (float(node.label),) for node in model.nodes]
        own = {identity(label): index for index, label in enumerate(model.classes)}
        places = [own.get(identity(label), -1) for label in self.classes]
        padded = (
            (*node.probabilities, 0.0) if node.probabilities else None for node in model.nodes
        )
        return [each and tuple(each[place] for place in places) for each in padded]

    def moved(self, old: object, new: object) -> bool:
        """Whether a number moves by more than the tolerance, or only one side has any."""
        if not (isinstance(old, tuple) and isinstance(new, tuple)):
            return (old is None) != (new is None)
        if self.of_means:
            return abs(difference(old[0], new[0])) > self.tolerance
        threshold = self.tolerance + _ROUNDING
        return any(abs(was - now) > threshold for was, now in zip(old, new, strict=True))

    def largest_move(
        self, old: LeafNumbers | None, new: LeafNumbers | None
    ) -> tuple[Label | None, float | None, float | None]:
        """The class that moves most, which for a mean is None, and its two numbers.

        The positive class wins a tie.
        """
        if self.of_means:
            return None, old[0] if old else None, new[0] if new else None
        if old is None or new is None:
            known = old or new or ()
            at = self.classes.index(self.positive) if self.positive in self.classes else None
            at = known.index(max(known)) if at is None else at
            return self.classes[at], old[at] if old else None, new[at] if new else None

        def size(move: tuple[Label, float, float]) -> float:
            label, was, now = move
            return abs(was - now) + (_ROUNDING if label == self.positive else 0)

        return max(zip(self.classes, old, new, strict=True), key=size)


def compare(old: Model, new: Model, tolerance: float | str | None) -> Comparison | None:
    """None unless one is a model of the mean, or both have probabilities."""
    if not (old.predicts_mean or new.predicts_mean):
        given = _DEFAULT_TOLERANCE if tolerance is None else tolerance
        share = checked_share("tolerance", given, zero=True)
        return Comparison(old, new, share) if old.has_counts and new.has_counts else None
    for side, model in (("old", old), ("new", new)):
        if (label := not_a_number(model.classes)) is not None:
            raise TreegenError(
                f"the {side} model answers {quoted(label)}, and the other predicts a number; "
                "compare it with a model whose answers are all numbers"
            )
    if tolerance is None:
        known = [model.deviation for model in (old, new) if model.deviation is not None]
        # Rounded, so that the report can state in a few digits the very tolerance that it used.
        tolerance = f"{known[0] * _DEFAULT_TOLERANCE:.4g}" if known else 0
    return Comparison(old, new, checked_amount("tolerance", tolerance, signed=False))


def difference(old: float, new: float) -> float:
    """Of the numbers as they are written: from 0.1 to 0.4 is 0.3, and no more."""
    return float(Decimal(repr(new)) - Decimal(repr(old)))


def not_a_number(labels: Iterable[Label]) -> Label | None:
    """One of the answers that is text or a boolean; None if all are numbers."""
    return next((label for label in labels if kind_of(label) != "number"), None)


def checked_amount(name: str, given: float | str, *, signed: bool = True) -> float:
    """The value of an option that is in the target's units."""
    try:
        amount = float(str(given))
    except ValueError:
        amount = math.nan
    if math.isfinite(amount) and (signed or amount >= 0):
        return amount
    wanted = "a number" if signed else "a number of 0 or more"
    raise TreegenError(f"{option(name)} must be {wanted}, in the target's units, not {given!r}")
