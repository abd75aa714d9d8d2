"""What changed between two models, judged by their answers and not by their shapes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any, cast

from treegen.model import Feature, Model, Value
from treegen.review.boxes import Box, merge
from treegen.review.overlay import Answer, Forest, Tree, overlay
from treegen.review.rereading import Rereading, reads_alike
from treegen.review.samples import sample
from treegen.rules import Condition, Region, any_value

if TYPE_CHECKING:
    from treegen.review.impact import Impact
    from treegen.tables import Reading

# Two unrelated trees can differ in as many regions as the product of their leaves.
MOST_REGIONS = 100_000


@dataclass(frozen=True, slots=True)
class Change:
    """A region of input whose rows all had one answer and now have another."""

    old: Answer
    new: Answer
    when: Region
    # For a column that the models read differently: which of `Rereading.cells` the region holds,
    # with `missing` for the cells that both read alike. `when` speaks only of those.
    written: Mapping[str, Condition]
    # The table's rows in the region; 0 without a table.
    rows: int


@dataclass(frozen=True, repr=False)
class Diff:
    old: Model
    new: Model
    # Disjoint. Those with the most rows come first, then the simplest.
    changes: tuple[Change, ...]
    # False if the search stopped at MOST_REGIONS. It still finds each region that holds a row.
    complete: bool
    rereadings: Mapping[str, Rereading]
    impact: "Impact | None"

    @property
    def equivalent(self) -> bool:
        return self.complete and not self.changes

    def example(self, change: Change) -> dict[str, Value | None]:
        """A made-up row in the region. Columns that do not matter there are left missing."""
        row: dict[str, Value | None] = dict.fromkeys([*self.new.tested, *self.old.tested])
        for name, condition in change.when.items():
            row[name] = sample(condition, _features(self.old, self.new, name))
        for name, spelling in change.written.items():
            if not spelling.missing:
                row[name] = self.rereadings[name].cells_in(spelling)[0]
        return row

    def __repr__(self) -> str:
        return f"<treegen.Diff: {len(self.changes):,} regions change>"

    def __str__(self) -> str:
        from treegen.review.diff_report import as_text

        return as_text(self)


def diff(
    old: Model,
    new: Model,
    data: Any = None,
    reading: "Reading | None" = None,
    *,
    target: str | None = None,
) -> Diff:
    """The regions in which the label changes. With `data`, also the rows that lie in each.

    Accuracy is measured on the column `target`, by default the models' own if the table has it.
    """
    rereadings = {
        name: Rereading(old, new, name)
        for name, feature in new.tested.items()
        if name in old.tested and not reads_alike(old.tested[name], feature)
    }
    impact = None
    if data is not None:
        from treegen.review.impact import measure

        impact = measure(old, new, rereadings, data, reading, target)
    features = {**new.tested, **old.tested}
    domains: dict[Hashable, Condition] = {name: any_value(features[name]) for name in features}
    domains |= {rereading: rereading.domain for rereading in rereadings.values()}
    forest = Forest(domains, rereadings)
    trees = forest.plant(old, 0), forest.plant(new, 1)
    boxes, complete = overlay(*trees, domains, impact.points if impact else (), MOST_REGIONS)

    @cache
    def is_possible(name: str, condition: Condition) -> bool:
        # A range may hold only doubles that it excludes.
        return condition.missing or sample(condition, _features(old, new, name)) is not None

    changes = [
        change
        for change in map(_change, merge(boxes, domains))
        if all(is_possible(*item) for item in change.when.items())
    ]
    changes.sort(key=lambda change: (-change.rows, _oddness(change, features), len(change.when)))
    return Diff(old, new, tuple(changes), complete, rereadings, impact)


def _features(old: Model, new: Model, name: str) -> list[Feature]:
    return [model.tested[name] for model in (new, old) if name in model.tested]


def _change(box: Box) -> Change:
    old, new = cast(tuple[Tree, Tree], box.outcome)
    when = {axis: each for axis, each in box.when.items() if isinstance(axis, str)}
    written = {axis.name: each for axis, each in box.when.items() if isinstance(axis, Rereading)}
    return Change(old.answer, new.answer, when, written, box.rows)


def _oddness(change: Change, features: Mapping[str, Feature]) -> int:
    """How many of its conditions only a gap, a new category or an odd spelling can meet."""
    odd = sum(not spelling.missing for spelling in change.written.values())
    for name, condition in change.when.items():
        feature = features[name]
        if condition.only is not None:
            odd += not condition.only
        elif feature.categorical:
            unbounded = (condition.gt, condition.le) == (-inf, inf)
            odd += unbounded and condition.excluded.issuperset(feature.categories)
    return odd
