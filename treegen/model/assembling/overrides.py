"""Putting hand-written rules before a model's own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from treegen.errors import TreegenError
from treegen.model import Feature, Label, Model, Node
from treegen.model.assembling.binding import bound_to, feature_named, typed_by, with_usual_cleaning
from treegen.model.assembling.cutoffs import class_named, positive_class
from treegen.model.assembling.ordered import Entry, entries, with_ordered
from treegen.model.describing.wording import rule_title
from treegen.model.expressions import Expression, all_of, complement
from treegen.model.rules import rules
from treegen.model.solving.reach import Reach
from treegen.model.values import sorted_classes

# The name of the rule that answers the categories that training never saw.
UNSEEN_RULE = "unseen category"

_Number = TypeVar("_Number", int, float)


def written_entries(model: Model) -> list[Entry]:
    """The ordered rules that came from a file of overrides."""
    return [entry for entry in entries(model) if not _is_made_by_training(entry, model)]


def _is_made_by_training(entry: Entry, model: Model) -> bool:
    return entry.learned or (entry.name == UNSEEN_RULE and model.options is not None)


def with_overrides(model: Model, written: Model) -> Model:
    """The model behind the rules of `written`, in place of any overrides that it had.

    A column or a label that only they name is added to the model. Unless they take the very rows
    that the old ones took, they have no counts, and the model's other counts are outdated.
    """
    if model.ordered and not model.depth and model.options is None:
        raise TreegenError(
            "the model is hand-written rules, which overrides would replace; "
            "put the new rules first in its own file"
        )
    features, overrides = bound_overrides(written, model.features, model.classes)
    old = written_entries(model)
    own = [entry for entry in entries(model) if _is_made_by_training(entry, model)]
    in_use = {node.label for node in with_ordered(model, own).nodes}
    in_use |= {model.default, model.positive}
    in_use.update(
        label for label, rows in zip(model.classes, model.overall.counts, strict=False) if rows
    )
    stale = {entry.leaf.label for entry in old} - in_use
    labels = [entry.leaf.label for entry in overrides if entry.leaf.label is not None]
    kept = [label for label in model.classes if label not in stale]
    same_rows = [entry.when for entry in old] == [entry.when for entry in overrides]
    # Without their labels, the old overrides are sound under the new classes.
    unlabelled = [entry._replace(leaf=replace(entry.leaf, label=None)) for entry in old]
    counted = with_ordered(model, [*unlabelled, *own])
    counted = with_classes(replace(counted, features=features), sorted_classes([*kept, *labels]))
    listed = entries(counted)
    if same_rows:
        overrides = [
            new._replace(leaf=replace(was.leaf, label=new.leaf.label))
            for new, was in zip(overrides, listed, strict=False)
        ]
    elif model.has_counts:
        counted = replace(counted, outdated_counts=True, positive=positive_class(counted))
    return with_ordered(counted, [*overrides, *listed[len(old) :]])


def holds_overrides(model: Model, written: Model) -> bool:
    """Whether the model's overrides are these, in their conditions, labels, names and order."""
    wanted = bound_overrides(written, model.features, model.classes)[1]
    held, given = (
        [(entry.when, entry.leaf.label, entry.name) for entry in listed]
        for listed in (written_entries(model), wanted)
    )
    return held == given


def bound_overrides(
    written: Model, features: Sequence[Feature], classes: Sequence[Label]
) -> tuple[tuple[Feature, ...], list[Entry]]:
    """The features with any that only `written` names, and its rules in their terms.

    A row to which `written` gives no answer meets none of the rules, and so is left to the tree.
    """
    if Reach(written).unanswered() is None:
        raise TreegenError("the overrides answer every row and hide the tree; leave out the ELSE")
    known = typed_by(features, written.tested.values())
    added = [new for name, new in written.tested.items() if not feature_named(name, known)]
    known |= {new.name: with_usual_cleaning(new) for new in added}
    bound: list[Entry] = []
    passed_on: list[Expression] = []
    for index, rule in enumerate(rules(written)):
        try:
            when = bound_to(rule.expression, known)
        except TreegenError as error:
            raise TreegenError(f"{rule_title(index, rule.name)}: {error}") from None
        if rule.leaf.label is not None:
            leaf = Node(_as_class(rule.leaf.label, classes))
            # Retraining remakes the rule of that name, and would lose a person's.
            name = f"{rule.name} (by hand)" if rule.name == UNSEEN_RULE else rule.name
            bound.append(Entry(all_of([when, *passed_on]), leaf, name))
        elif rule.is_ordered:
            passed_on.append(complement(when))
    return tuple(known.values()), bound


def _as_class(label: Label, classes: Sequence[Label]) -> Label:
    try:
        return class_named(classes, label)
    except TreegenError:
        return label


def with_classes(model: Model, classes: tuple[Label, ...]) -> Model:
    if classes == model.classes:
        return model

    def by_class(numbers: tuple[_Number, ...], zero: _Number) -> tuple[_Number, ...]:
        known = dict(zip(model.classes, numbers, strict=False))
        return tuple(known.get(label, zero) for label in classes) if numbers else ()

    nodes = tuple(
        replace(
            node,
            counts=by_class(node.counts, 0),
            weights=by_class(node.weights, 0.0),
            estimate=by_class(node.estimate, 0.0),
        )
        for node in model.nodes
    )
    # The rarer of two classes stays the positive one when a third is added.
    return replace(model, classes=classes, nodes=nodes, positive=positive_class(model))


def without_overrides(old: Model) -> Model:
    """What was learned, without the rules, columns and labels that people added."""
    learned = [entry for entry in entries(old) if entry.learned]
    if len(learned) == len(old.ordered):
        return old
    own = with_ordered(old, learned)
    # Training counts the missing values of the features that it was offered, and of no others.
    offered = [each.name for each in old.features if each.n_missing is not None]
    if offered:
        kept = {*offered, *own.tested}
        own = replace(own, features=tuple(each for each in old.features if each.name in kept))
    in_use = {node.label for node in own.nodes} | {old.default, old.positive}
    in_use.update(each for each, rows in zip(old.classes, old.overall.counts, strict=False) if rows)
    return with_classes(own, tuple(label for label in old.classes if label in in_use))
