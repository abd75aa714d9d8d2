"""What a run aims at: its objective, positive class and cutoff, given, inherited or by default."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from treegen.data.counting.counts import ByClass
from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.assembling.cutoffs import class_named, positive_class, with_cutoff
from treegen.model.options import Options
from treegen.training.nodes import ClassCounts
from treegen.training.params import SMALL_ROWS

# Of two classes, one with less than this share of the rows makes probability the default.
RARE_SHARE = 0.3


@dataclass(frozen=True)
class Goal:
    objective: str
    # None for the rarer of two classes.
    positive: Label | None
    cutoff: float | None
    flag: float | None

    @property
    def is_probability(self) -> bool:
        return self.objective == "probability"

    def apply(self, model: Model) -> Model:
        """The model with its objective and positive class, and the labels that a cutoff gives."""
        if not self.is_probability and (self.positive, self.cutoff, self.flag) == (None,) * 3:
            return model
        positive = positive_class(model) if self.positive is None else self.positive
        aimed = replace(model, objective=self.objective, positive=positive)
        if self.cutoff is None and self.flag is None:
            return aimed
        return replace(with_cutoff(aimed, self.cutoff, self.flag), options=model.options)


def choose(
    options: Options, old: Model | None, classes: Sequence[Label], whole: ClassCounts
) -> Goal:
    objective = options.objective or _default_objective(options, whole)
    if old and not options.objective and not _was_edited(old):
        objective = old.objective
    positive = None
    if options.positive is not None:
        positive = class_named(classes, options.positive)
    elif old and old.positive in classes:
        positive = old.positive
    cutoff, flag = options.cutoff, options.flag
    if old and old.cutoff is not None and cutoff is None and flag is None:
        cutoff = old.cutoff
        if positive is None:
            raise TreegenError(
                f"no row has {old.positive!r}, the class of the old model's cutoff; "
                f"name another with {option('positive')}"
            )
    if (cutoff or flag) and positive is None and len(classes) != 2:
        raise TreegenError(f"a cutoff applies to one class; name it with {option('positive')}")
    return Goal(objective, positive, cutoff, flag)


def inherited_options(old: Model | None) -> Options:
    """The defaults for retraining `old`. It keeps the cutoff that a share once gave."""
    options = (old and old.options) or Options()
    if old is None or _was_edited(old):
        return options
    return replace(options, flag=None, cutoff=old.cutoff)


def _was_edited(old: Model) -> bool:
    """An edited model file opens without counts, and so without its objective and cutoff."""
    return old.options is not None and not old.has_counts


def population(options: Options, whole: ClassCounts) -> ByClass:
    """The size of each class under row weights, which class weights would hide."""
    return whole.rows if options.class_weight else whole.mass


def _default_objective(options: Options, whole: ClassCounts) -> str:
    sizes = population(options, whole).values()
    has_rare_class = len(sizes) == 2 and min(sizes) < RARE_SHARE * sum(sizes)
    return "probability" if has_rare_class and whole.n_rows > SMALL_ROWS else "label"
