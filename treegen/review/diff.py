"""Comparing two models by their answers, and not by their shapes."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from treegen.model import Feature, Model
from treegen.model.solving.domains import with_whole_numbers
from treegen.model.solving.lookalikes import lookalikes
from treegen.review.alignment import (
    reading_changes,
    respellings,
    shared_features,
    spelled_alike,
    under_new_names,
)
from treegen.review.boxes import Point
from treegen.review.comparison import Comparison, LeafNumbers, compare
from treegen.review.diagram import Differ, LeafValue
from treegen.review.diff_report import as_text
from treegen.review.differences import Change, Differences, Move
from treegen.review.rule_overlay import RuleOverlay
from treegen.review.tree_overlay import tree_changes
from treegen.system.garbage_collection import collector_paused

if TYPE_CHECKING:
    from treegen.data import Reading

# Two unrelated trees can differ in as many regions as the product of their leaves.
MOST_REGIONS = 100_000
# Enough to tell whether any region exists, given that some turn out to be empty.
_FEW_REGIONS = 20


class Diff(Differences):
    """The differences as the library returns them: printing one gives its report."""

    def __repr__(self) -> str:
        return f"<treegen.Diff: {len(self.changes) + len(self.moves):,} regions change>"

    def __str__(self) -> str:
        return as_text(self)


@collector_paused()
def diff(
    old: Model,
    new: Model,
    data: Any = None,
    reading: "Reading | None" = None,
    *,
    target: str | None = None,
    tolerance: float | str | None = None,
    whole: Collection[str] = (),
) -> Diff:
    """The regions in which the label changes, or a probability moves by more than `tolerance`.

    If either is a model of the mean, a label changes only where it moves by more than that.
    With `data`, also the rows that lie in each.
    Accuracy is measured on the column `target`, by default the models' own if the table has it.
    The columns named in `whole` are taken to hold only whole numbers.
    """
    given = old, new
    old = under_new_names(old, new)
    respelled = respellings(old, new)
    old, new = (with_whole_numbers(model, whole) for model in spelled_alike(old, new, respelled))
    comparison = compare(old, new, tolerance)
    features, read_differently = shared_features(old, new), reading_changes(old, new)
    impact = None
    if data is not None:
        from treegen.review.impact import measure

        old.check_runnable()
        new.check_runnable()
        impact = measure(old, new, comparison, data, reading, target)
    changes: Sequence[Change] = []
    moved: list[Change] = []
    found_all_changes = found_all_moves = smaller_moves = False
    if not any(change.is_retyped for change in read_differently.values()):
        search = partial(_search, old, new, features)
        labels = [[node.label for node in model.nodes] for model in (old, new)]
        numbers = [comparison.of_nodes(model) for model in (old, new)] if comparison else []
        points = impact.changed.points if impact else ()
        found_all_moves = True
        if comparison and comparison.of_means:
            changes, found_all_changes = search(numbers, comparison.moved, points, MOST_REGIONS)
            changes = sorted(_moves(changes, comparison), key=lambda each: each.rows, reverse=True)
            if comparison.tolerance and not changes:
                smaller, found_all = search(labels, None, (), _FEW_REGIONS)
                smaller_moves = bool(smaller) or not found_all
        else:
            changes, found_all_changes = search(labels, None, points, MOST_REGIONS)
            is_same = (old.nodes, old.ordered, old.classes) == (new.nodes, new.ordered, new.classes)
            if comparison and not is_same:
                points = impact.moved.points if impact else ()
                # For two label models, the report says only whether any probability moves.
                most = MOST_REGIONS if comparison.ranks else _FEW_REGIONS
                moved, found_all_moves = search(numbers, comparison.moved, points, most)
    moves = _moves(moved, comparison) if comparison and comparison.ranks else []
    is_edited_sql = old.sql and new.sql and old.sql != new.sql
    return Diff(
        old=old,
        new=new,
        given=given,
        respelled=respelled,
        features=features,
        reading_changes=read_differently,
        lookalikes=tuple(lookalikes([*old.features, *new.features]) if is_edited_sql else ()),
        changes=tuple(changes),
        found_all_changes=found_all_changes,
        impact=impact,
        comparison=comparison,
        smaller_moves=smaller_moves,
        probabilities_moved=bool(moved),
        moves=tuple(moves),
        found_all_moves=found_all_moves,
    )


def _search(
    old: Model,
    new: Model,
    features: Mapping[str, Feature],
    results: Sequence[Sequence[LeafValue]],
    differ: Differ | None,
    points: Sequence[Point],
    most: int,
) -> tuple[list[Change], bool]:
    """The regions in which the nodes' `results` differ, by rows, and whether they are all."""
    if not (old.ordered or new.ordered):
        return tree_changes((old, new), features, results, differ, points, most)
    rules = RuleOverlay((old, new), features, results, differ)
    changes = list(islice(rules.changes(points), None if points else most))
    if len(changes) == most and not points:
        return changes, False
    left = list(filter(rules.reaches_the_trees, points))
    # Ordered rules may shadow any number of the trees' regions, so all are searched for.
    of_trees, found_all = tree_changes((old, new), features, results, differ, left, MOST_REGIONS)
    behind = filter(None, map(rules.behind_the_rules, of_trees))
    changes += islice(behind, None if most == MOST_REGIONS else most)
    changes.sort(key=lambda change: change.rows, reverse=True)
    return changes, found_all


def _moves(changes: Sequence[Change], comparison: Comparison) -> list[Move]:
    """The largest first."""
    moves = []
    for change in changes:
        before, after = (cast(LeafNumbers | None, each) for each in (change.old, change.new))
        label, old, new = comparison.largest_move(before, after)
        moves.append(Move(old, new, change.when, change.rows, change.observed, label, by=change.by))
    # Sizes that differ only by rounding keep their order.
    return sorted(moves, key=lambda move: float(f"{move.size:.9g}"), reverse=True)
