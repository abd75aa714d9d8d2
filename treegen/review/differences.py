"""What a diff finds: the regions of input in which two models differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

from treegen.model import Feature, Label, Model, Value
from treegen.model.conditions import Region
from treegen.model.expressions import Expression
from treegen.model.rules import Rule
from treegen.model.solving.domains import sample
from treegen.model.solving.lookalikes import Lookalikes
from treegen.model.solving.solver import Row
from treegen.model.solving.unknowns import unknowns_behind
from treegen.review.alignment import ReadingChange
from treegen.review.boxes import Point
from treegen.review.comparison import Comparison, difference
from treegen.review.short_conditions import Wording

if TYPE_CHECKING:
    from treegen.data.distribution import Weighting


@dataclass(frozen=True, slots=True)
class Answering:
    """The rules that answer a region's rows in one model. None at all stands for its tree."""

    rules: tuple[Rule, ...] = ()
    # Whether the search left further ones unnamed.
    has_more: bool = False


@dataclass(frozen=True, slots=True)
class ByRules:
    """Where a model has ordered rules, a region holds only the rows that these rules answer."""

    old: Answering
    new: Answering
    example: Row
    # The region's conditions that need an `or`, and so do not fit in `when`.
    alternatives: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class Change:
    """A region of input whose rows all had one answer and now have another."""

    old: Label | None
    new: Label | None
    when: Region
    # The table's rows in the region; 0 without a table.
    rows: int
    # The share of those that have the positive class, or their true mean, if the table tells.
    observed: float | None
    by: ByRules | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class Move(Change):
    """A region in which a mean or a probability moves by more than the tolerance."""

    # None where a rule gives no number.
    old: float | None
    new: float | None
    # The class whose probability moves most; None for a mean.
    label: Label | None

    @property
    def size(self) -> float:
        if self.old is None or self.new is None:
            return inf if self.label is None else 1.0
        return abs(difference(self.old, self.new))


@dataclass(frozen=True, slots=True)
class Affected:
    """The rows whose label changes, or those whose probability moves."""

    rows: int
    # Their share of the table.
    share: float
    # The share of the positive class among those that have a label, or their true mean.
    outcome_rate: float | None
    # Those that hold a cell which the models read differently, and so lie in no region.
    read_differently: int
    # For the others, one for each group of rows that neither model tells apart.
    points: Sequence[Point]


@dataclass(frozen=True, slots=True)
class MeanFigures:
    """The old model's and the new one's, on the rows that both answer; None if there are none."""

    prediction: tuple[float, float] | None
    # These also need the rows' true numbers.
    rmse: tuple[float, float] | None
    mae: tuple[float, float] | None
    rows_unanswered: int


@dataclass(frozen=True, slots=True)
class Impact:
    """What the change does to a table. Weights apply to shares and metrics, and not to rows."""

    weighting: "Weighting"
    rows: int
    # Those that hold a cell which the models read differently, and their share of the table.
    rows_read_differently: int
    share_read_differently: float
    # The old model's and the new one's, on the rows that have a label; None if none has.
    accuracy: tuple[float, float] | None
    changed: Affected
    # In place of accuracy, if either is a model of the mean.
    means: MeanFigures | None
    # The rest is measured only if either is a probability model.
    moved: Affected
    auc: tuple[float, float] | None
    # The share of the positive class among all labelled rows.
    outcome_rate: float | None
    # "old" and "new", for each model whose training counts the table gives exactly.
    trained_on: tuple[str, ...]

    @property
    def rows_changed(self) -> int:
        return self.changed.rows

    @property
    def rows_moved(self) -> int:
        return self.moved.rows


@dataclass(frozen=True, repr=False)
class Differences:
    # The models with one spelling for each column, and as they were given.
    old: Model
    new: Model
    given: tuple[Model, Model]
    # The old and the new name of each column whose name changed only in case.
    respelled: Mapping[str, str]
    # Regions speak of these features' clean values, and so only of cells that both read alike.
    features: Mapping[str, Feature]
    reading_changes: Mapping[str, ReadingChange]
    # Regions take each such pair of constants for two values.
    lookalikes: tuple[Lookalikes, ...]
    # Disjoint. Those with the most rows come first, then the broadest.
    # For a mean each is a `Move`, and the largest come before the broadest.
    changes: tuple[Change, ...]
    # False if the search stopped early, though it still finds each region that holds a row.
    # Where a column changes its type, there is no search.
    found_all_changes: bool
    impact: Impact | None
    comparison: Comparison | None
    # For a mean with no `changes`: whether a label may move within the tolerance.
    smaller_moves: bool
    probabilities_moved: bool
    # Disjoint, the largest move first. They are listed only if either is a probability model.
    moves: tuple[Move, ...]
    found_all_moves: bool
    # Whether the two SQL files differ outside these CASEs too.
    rest_changed: bool = False

    @property
    def complete(self) -> bool:
        """Whether `changes` holds every input whose label changes."""
        return self.found_all_changes and not (self.reading_changes or self.lookalikes)

    @property
    def moves_complete(self) -> bool:
        return self.found_all_moves and not self.reading_changes

    @property
    def same_labels(self) -> bool:
        return self.complete and not self.changes and not self.smaller_moves

    @property
    def equivalent(self) -> bool:
        """Whether there is nothing to list. Numbers may still move within the tolerance."""
        return self.complete and not self.changes and not self.moves

    @property
    def of_means(self) -> bool:
        return self.comparison is not None and self.comparison.of_means

    @property
    def ranks(self) -> bool:
        return self.comparison is not None and self.comparison.ranks

    @property
    def has_ordered_rules(self) -> bool:
        return bool(self.old.ordered or self.new.ordered)

    @property
    def whole_numbers(self) -> list[str]:
        return [name for name, feature in self.features.items() if feature.whole]

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.old, self.new)

    def example(self, change: Change) -> dict[str, Value | None]:
        """A made-up row in the region. Columns that do not matter there are left missing."""
        if change.by:
            return dict(change.by.example)
        values = {name: sample(each, self.features[name]) for name, each in change.when.items()}
        return dict.fromkeys(self.features) | values

    def rests_on(self, change: Change) -> tuple[str, ...]:
        """The expressions that treegen cannot look into, for which the region may be empty."""
        if not (self.old.unknowns or self.new.unknowns):
            return ()
        return unknowns_behind(self.example(change), self.old, self.new)
