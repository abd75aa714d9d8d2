"""Two models' probabilities, laid side by side though their classes may differ."""

from dataclasses import dataclass
from functools import cached_property

from treegen.model import Label, Model
from treegen.model.assembling.cutoffs import positive_class
from treegen.review.diagram import identity

DEFAULT_TOLERANCE = 0.01
# In doubles, 0.07 - 0.06 is a little more than 0.01.
_ROUNDING = 1e-12

# One for each of `Comparison.classes`.
Probabilities = tuple[float, ...]


@dataclass(frozen=True)
class Comparison:
    """For two models that have counts."""

    old: Model
    new: Model
    tolerance: float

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
        return "probability" in (self.old.objective, self.new.objective)

    @property
    def threshold(self) -> float:
        return self.tolerance + _ROUNDING

    def of_nodes(self, model: Model) -> list[Probabilities | None]:
        """A class that the model lacks has the probability 0. A rule without rows has None."""
        own = {identity(label): index for index, label in enumerate(model.classes)}
        places = [own.get(identity(label), -1) for label in self.classes]
        padded = (
            (*node.probabilities, 0.0) if node.probabilities else None for node in model.nodes
        )
        return [each and tuple(each[place] for place in places) for each in padded]

    def moved(self, old: object, new: object) -> bool:
        if isinstance(old, tuple) and isinstance(new, tuple):
            return any(abs(was - now) > self.threshold for was, now in zip(old, new, strict=True))
        return (old is None) != (new is None)

    def largest_move(
        self, old: Probabilities | None, new: Probabilities | None
    ) -> tuple[Label, float | None, float | None]:
        """The class that moves most, and its two probabilities. The positive class wins a tie."""
        if old is None or new is None:
            known = old or new or ()
            at = self.classes.index(self.positive) if self.positive in self.classes else None
            at = known.index(max(known)) if at is None else at
            return self.classes[at], old[at] if old else None, new[at] if new else None

        def size(move: tuple[Label, float, float]) -> float:
            label, was, now = move
            return abs(was - now) + (_ROUNDING if label == self.positive else 0)

        return max(zip(self.classes, old, new, strict=True), key=size)
