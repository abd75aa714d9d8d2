"""One region of input in which two models differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from treegen.model import Label
from treegen.model.expressions import Expression
from treegen.model.rules import Condition, Region, Rule
from treegen.model.solving.solver import Row
from treegen.review.diagram import Answer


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

    old: Answer
    new: Answer
    when: Region
    # For a column that the models read differently: which of `ReadingChange.cells` the region
    # holds, with `missing` for the cells that both read alike. `when` speaks only of those.
    written: Mapping[str, Condition]
    # The table's rows in the region; 0 without a table.
    rows: int
    # The share of those that have the positive class, if the table and the models tell.
    observed: float | None
    by: ByRules | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class Move(Change):
    """A region in which a probability moves by more than the tolerance."""

    # None where a rule without rows gives no probability.
    old: float | None
    new: float | None
    # The class whose probability moves most.
    label: Label

    @property
    def size(self) -> float:
        return 1.0 if self.old is None or self.new is None else abs(self.new - self.old)
