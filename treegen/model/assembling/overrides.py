"""A model's overrides: hand-written rules, and the rule for unseen categories, before its own."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from treegen.errors import TreegenError, located
from treegen.model import Feature, Label, Model, Node, Value
from treegen.model.assembling.binding import bound_to, feature_named, typed_by, with_usual_cleaning
from treegen.model.assembling.cutoffs import as_class, positive_class
from treegen.model.assembling.ordered import Entry, entries, with_ordered
from treegen.model.conditions import Condition
from treegen.model.describing.wording import rule_title
from treegen.model.expressions import (
    Expression,
    all_of,
    any_of,
    complement,
    listed_values,
    predicate,
)
from treegen.model.rules import rules
from treegen.model.solving.reach import Reach
from treegen.model.solving.solver import Solver
from treegen.model.values import sorted_classes

# For each column, the categories that do not count as unseen.
SeenCategories = Mapping[str, Collection[Value]]

_Number = TypeVar("_Number", int, float)


def put_before(model: Model, written: Sequence[Entry], seen: SeenCategories) -> Model:
    """What the model learned, behind these rules and the one that its `Options.unseen` asks for.

    The model must have the rules' columns. Their counts are of its classes, and a label that only
    they give is added to those.
    """
    learned = entries(model, "learned")
    overrides = list(written)
    if model.options and model.options.unseen is not None:
        tested = {*with_ordered(model, learned).tested, *listed_values(r.when for r in written)}
        tests = [
            predicate(name, Condition(excluded=frozenset(categories), missing=False))
            for name, categories in seen.items()
            if name in tested
        ]
        if tests:
            leaf = Node(as_class(model.options.unseen, model.classes))
            overrides.append(Entry(any_of(tests), leaf, "unseen category", "unseen"))
        # Later overrides may test another column, and the rule must then know its categories.
        features = tuple(
            replace(each, categories=tuple(sorted(seen[each.name])))
            if each.name in seen and each.name not in tested
            else each
            for each in model.features
        )
        model = replace(model, features=features)
    labels = [rule.leaf.label for rule in overrides if rule.leaf.label is not None]
    classes = () if model.predicts_mean else sorted_classes([*model.classes, *labels])
    widened = with_classes(with_ordered(model, learned), classes)
    if classes != model.classes:
        overrides = [each._replace(leaf=_by_class(each.leaf, model, classes)) for each in overrides]
    return with_ordered(widened, [*overrides, *entries(widened)])


def with_overrides(model: Model, written: Model) -> Model:
    """The model behind the rules of `written`, in place of any that a person wrote for it.

    A rule keeps its counts if it takes the very rows that it took, and otherwise has none. Unless
    that is so of every rule, old and new, the model's other counts are outdated.
    """
    if model.is_written_rules:
        raise TreegenError(
            "the model is hand-written rules, which overrides would replace; "
            "put the new rules first in its own file"
        )
    features, overrides = bound_overrides(written, model.features, model.classes)
    tell_of_empty_overrides(written)
    old, seen = entries(model, "written"), seen_categories(model)
    same = _same_rows([rule.when for rule in old], [rule.when for rule in overrides], features)
    for index, old_index in same.items():
        leaf = replace(old[old_index].leaf, label=overrides[index].leaf.label)
        overrides[index] = overrides[index]._replace(leaf=leaf)
    if model.has_counts and not len(same) == len(old) == len(overrides):
        model = replace(model, outdated_counts=True, positive=positive_class(model))
    edited = put_before(replace(model, features=features), overrides, seen)
    return _without_unused_labels(edited, model)


def without_overrides(model: Model) -> Model:
    """What was learned, without the rules, columns and labels that people added."""
    learned = entries(model, "learned")
    if len(learned) == len(model.ordered):
        return model
    own = with_ordered(model, learned)
    if offered := [each.name for each in model.features if _was_offered(each)]:
        kept = {*offered, *own.tested}
        own = replace(own, features=tuple(each for each in model.features if each.name in kept))
    return _without_unused_labels(own, model)


def seen_categories(model: Model) -> dict[str, Collection[Value]]:
    """Of each column for which the model knows them all, as it does under `Options.unseen`."""
    in_rule = listed_values(rule.when for rule in entries(model, "unseen"))
    return {
        feature.name: in_rule.get(feature.name, feature.categories)
        for feature in model.features
        if feature.name in in_rule
        or (can_be_unseen(feature) and feature.categories and feature.n_rare == 0)
    }


def can_be_unseen(feature: Feature) -> bool:
    """Whether `Options.unseen` applies to the column, once something tests it."""
    return _was_offered(feature) and feature.categorical and feature.kind != "boolean"


def _was_offered(feature: Feature) -> bool:
    """Training counts the missing values of the features that it may split on, and of no others."""
    return feature.n_missing is not None


def _same_rows(
    old: Sequence[Expression], new: Sequence[Expression], features: Sequence[Feature]
) -> dict[int, int]:
    """For each new condition that takes the rows that an old one took, the old one's position."""
    if old == new:
        return {index: index for index in range(len(new))}
    solver = Solver(features)
    same = {}
    for index, when in enumerate(new):
        if when not in old:
            continue
        old_index = index if old[index : index + 1] == [when] else old.index(when)
        was_before, is_before = set(old[:old_index]), set(new[:index])
        # Only a rule that has come or gone before it can change its rows.
        changed = ((was_before - is_before, is_before), (is_before - was_before, was_before))
        if not any(solver.exists([when, each], rest) for moved, rest in changed for each in moved):
            same[index] = old_index
    return same


def _without_unused_labels(model: Model, old: Model) -> Model:
    """Without each class that only an override of `old` gave, and that nothing gives now."""
    in_use = {node.label for node in model.nodes} | {model.default, model.positive}
    in_use.update(each for each, rows in zip(old.classes, old.overall.counts, strict=False) if rows)
    unused = {rule.leaf.label for rule in entries(old, "written", "unseen")} - in_use
    return with_classes(model, tuple(label for label in model.classes if label not in unused))


def holds_overrides(model: Model, written: Model) -> bool:
    """Whether the model's overrides are these, in their conditions, labels, names and order."""
    wanted = bound_overrides(written, model.features, model.classes)[1]
    held, given = (
        [(entry.when, entry.leaf.label, entry.name) for entry in listed]
        for listed in (entries(model, "written"), wanted)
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
        with located(rule_title(index, rule.name)):
            when, label = bound_to(rule.expression, known), as_class(rule.leaf.label, classes)
        if label is not None:
            bound.append(Entry(all_of([when, *passed_on]), Node(label), rule.name))
        elif rule.is_ordered:
            passed_on.append(complement(when))
    return tuple(known.values()), bound


def tell_of_empty_overrides(written: Model) -> None:
    for index, rule in enumerate(written.ordered):
        if written.nodes[rule.position].label is None:
            logging.getLogger("treegen").warning(
                f"Of the overrides, {rule_title(index, rule.name)} has no answer, so the tree "
                "answers its rows; give it one to set them apart."
            )


def with_classes(model: Model, classes: tuple[Label, ...]) -> Model:
    if classes == model.classes:
        return model
    nodes = tuple(_by_class(node, model, classes) for node in model.nodes)
    # The rarer of two classes stays the positive one when a third is added.
    return replace(model, classes=classes, nodes=nodes, positive=positive_class(model))


def _by_class(node: Node, model: Model, classes: tuple[Label, ...]) -> Node:
    """A node with figures for the model's classes, with figures for these instead."""

    def spread(numbers: tuple[_Number, ...], zero: _Number) -> tuple[_Number, ...]:
        known = dict(zip(model.classes, numbers, strict=False))
        return tuple(known.get(label, zero) for label in classes) if numbers else ()

    return replace(
        node,
        counts=spread(node.counts, 0),
        weights=spread(node.weights, 0.0),
        estimate=spread(node.estimate, 0.0),
    )
