"""What changed between two models, judged by their answers and not by their shapes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from treegen.model import Model, Value
from treegen.model.describing.wording import Wording
from treegen.model.options import checked_share
from treegen.model.rules import Condition, any_value
from treegen.model.solving.samples import features_named, sample
from treegen.review.boxes import Box, Point, merge, outcome_rate
from treegen.review.breadth import breadth_between
from treegen.review.change import Change, Move
from treegen.review.diagram import Answer, Diagram, Result, Vertex
from treegen.review.overlay import overlay
from treegen.review.probabilities import DEFAULT_TOLERANCE, Comparison, Probabilities
from treegen.review.reading_change import ReadingChange, reads_alike
from treegen.review.rule_overlay import RuleOverlay
from treegen.review.shared_inputs import ALIKE
from treegen.system.garbage_collection import collector_paused

if TYPE_CHECKING:
    from treegen.data import Reading
    from treegen.review.impact import Impact

# Two unrelated trees can differ in as many regions as the product of their leaves.
MOST_REGIONS = 100_000
# If only one model trims, padding can lead from nearly any leaf to any other.
_MOST_PADDED_REGIONS = 1_000
# More than one, as a region can turn out to hold no value.
_FEW_REGIONS = 20


@dataclass(frozen=True, repr=False)
class Diff:
    old: Model
    new: Model
    # Disjoint. Those with the most rows come first, then the broadest.
    changes: tuple[Change, ...]
    # False if the search stopped at MOST_REGIONS. It still finds each region that holds a row.
    complete: bool
    # The same, leaving aside the regions that `needs_padding`.
    complete_without_padding: bool
    reading_changes: Mapping[str, ReadingChange]
    impact: "Impact | None"
    # None unless both models have counts.
    comparison: Comparison | None
    probabilities_moved: bool
    # Disjoint, the largest move first. They are listed only if either is a probability model.
    moves: tuple[Move, ...]
    moves_complete: bool

    @property
    def same_labels(self) -> bool:
        return self.complete and not self.changes

    @property
    def equivalent(self) -> bool:
        """No label changes, and for a probability model no probability moves."""
        return self.same_labels and not self.moves

    @property
    def ranks(self) -> bool:
        return self.comparison is not None and self.comparison.ranks

    @property
    def has_ordered_rules(self) -> bool:
        return bool(self.old.ordered or self.new.ordered)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.old, self.new)

    def needs_padding(self, change: Change) -> bool:
        """Whether every row in the region has padding that only one of the models trims."""
        return any(
            self.reading_changes[name].only_trimming and not spelling.missing
            for name, spelling in change.written.items()
        )

    def example(self, change: Change) -> dict[str, Value | None]:
        """A made-up row in the region. Columns that do not matter there are left missing."""
        if change.by:
            return dict(change.by.example)
        row: dict[str, Value | None] = dict.fromkeys([*self.new.tested, *self.old.tested])
        for name, condition in change.when.items():
            row[name] = sample(condition, features_named(name, self.new, self.old))
        for name, spelling in change.written.items():
            if not spelling.missing:
                row[name] = self.reading_changes[name].cells_in(spelling)[0]
        return row

    def __repr__(self) -> str:
        return f"<treegen.Diff: {len(self.changes) + len(self.moves):,} regions change>"

    def __str__(self) -> str:
        from treegen.review.diff_report import as_text

        return as_text(self)


@collector_paused()
def diff(
    old: Model,
    new: Model,
    data: Any = None,
    reading: "Reading | None" = None,
    *,
    target: str | None = None,
    tolerance: float | str = DEFAULT_TOLERANCE,
) -> Diff:
    """The regions in which the label changes, or a probability moves by more than `tolerance`.

    With `data`, also the rows that lie in each.
    Accuracy is measured on the column `target`, by default the models' own if the table has it.
    """
    tolerance = checked_share("tolerance", tolerance, zero=True)
    comparison = Comparison(old, new, tolerance) if old.has_counts and new.has_counts else None
    reading_changes = {
        name: ReadingChange(old, new, name)
        for name, feature in new.tested.items()
        if name in old.tested and not reads_alike(old.tested[name], feature)
    }
    impact = None
    if data is not None:
        from treegen.review.impact import measure

        impact = measure(old, new, reading_changes, comparison, data, reading, target)
    searcher = _search_with_rules if old.ordered or new.ordered else _search
    search = partial(searcher, (old, new), reading_changes)
    labels = [[node.label for node in model.nodes] for model in (old, new)]
    found = search(labels, None, impact.points if impact else (), MOST_REGIONS)
    moved = _Found([], True, True)
    is_same = (old.nodes, old.ordered, old.classes) == (new.nodes, new.ordered, new.classes)
    if comparison and (reading_changes or not is_same):
        probabilities = [comparison.of_nodes(model) for model in (old, new)]
        # Of label models it is only said whether there is any such region.
        most = MOST_REGIONS if comparison.ranks else _FEW_REGIONS
        moved = search(probabilities, comparison.moved, impact.moved if impact else (), most)
    moves = []
    if comparison and comparison.ranks:
        moves = [_move(change, comparison) for change in moved.changes]
        moves.sort(key=lambda move: round(move.size, 9), reverse=True)
    return Diff(
        old,
        new,
        tuple(found.changes),
        found.complete,
        found.complete_without_padding,
        reading_changes,
        impact,
        comparison,
        probabilities_moved=bool(moved.changes),
        moves=tuple(moves),
        moves_complete=moved.complete_without_padding or not moves,
    )


class _Found(NamedTuple):
    changes: list[Change]
    complete: bool
    complete_without_padding: bool


def _search_with_rules(
    models: tuple[Model, Model],
    reading_changes: Mapping[str, ReadingChange],
    results: Sequence[Sequence[Result]],
    differ: Callable[[Result, Result], bool] | None,
    points: Sequence[Point],
    most: int,
) -> _Found:
    """The regions that an ordered rule answers, then those left to both trees; by rows first."""
    rules = RuleOverlay(models, reading_changes, results, differ)
    changes = list(islice(rules.changes(points), None if points else most))
    if len(changes) == most and not points:
        return _Found(changes, False, False)
    left = list(filter(rules.reaches_the_trees, points))
    # The rules may hide any number of the trees' regions, so a few would not do.
    of_trees = _search(models, reading_changes, results, differ, left, MOST_REGIONS)
    behind = filter(None, map(rules.behind_the_rules, of_trees.changes))
    changes += islice(behind, None if most == MOST_REGIONS else most)
    changes.sort(key=lambda change: change.rows, reverse=True)
    return of_trees._replace(changes=changes)


def _search(
    models: tuple[Model, Model],
    reading_changes: Mapping[str, ReadingChange],
    results: Sequence[Sequence[Result]],
    differ: Callable[[Result, Result], bool] | None,
    points: Sequence[Point],
    most: int,
) -> _Found:
    """The regions in which the trees' `results` differ: by rows, then the broadest first."""
    old, new = models
    features = {**new.tested, **old.tested}
    domains: dict[Hashable, Condition] = {name: any_value(features[name]) for name in features}
    domains |= {how: how.domain for how in reading_changes.values()}
    diagram = Diagram(domains, reading_changes)
    roots = diagram.add(old, 0, results[0]), diagram.add(new, 1, results[1])
    search = partial(overlay, diagram, *roots, differ)
    # Cells without padding come first, so that the many padded regions cannot crowd them out.
    trimmed = [how for how in reading_changes.values() if how.only_trimming]
    unpadded: dict[Hashable, Condition] = dict.fromkeys(trimmed, ALIKE)
    boxes, complete_without_padding = search(unpadded, points, most)
    boxes = merge(boxes, domains)
    complete, most = complete_without_padding, len(boxes) + min(most, _MOST_PADDED_REGIONS)
    for how in trimmed:
        within = unpadded | {how: Condition(frozenset(how.cells), missing=False)}
        padded, is_all = search(within, points, most - len(boxes))
        boxes += padded
        complete = complete and is_all
        unpadded = {axis: each for axis, each in unpadded.items() if axis is not how}
    found = [_change(box, reading_changes) for box in (merge(boxes, domains) if trimmed else boxes)]
    breadth = breadth_between(old, new)
    ranked = [(change, breadth(change.when, change.written)) for change in found]
    ranked.sort(key=lambda each: (each[0].rows, each[1]), reverse=True)
    changes = [change for change, size in ranked if size > -inf]
    return _Found(changes, complete, complete_without_padding)


def _change(box: Box, reading_changes: Mapping[str, ReadingChange]) -> Change:
    old, new = (cast(Answer, leaf.answer) for leaf in cast(tuple[Vertex, Vertex], box.outcome))
    written = {name: box.when[how] for name, how in reading_changes.items() if how in box.when}
    when = {axis: condition for axis, condition in box.when.items() if isinstance(axis, str)}
    if not box.points:
        return Change(old, new, when, written, 0, None)
    rows = sum(point.rows for point in box.points)
    return Change(old, new, when, written, rows, outcome_rate(box.points))


def _move(change: Change, comparison: Comparison) -> Move:
    before, after = (cast(Probabilities | None, each) for each in (change.old, change.new))
    label, old, new = comparison.largest_move(before, after)
    region = change.when, change.written, change.rows, change.observed
    return Move(old, new, *region, label, by=change.by)
