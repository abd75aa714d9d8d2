"""Routing the categories that the old model knew and the new rows lack.

A new split or rule would treat them as unseen values, which could reverse their answer on no
evidence. Each goes instead where the answer is nearest to its old one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from treegen.model import Match, Model, Value
from treegen.model.assembling.ordered import Entry, entries
from treegen.model.conditions import Condition
from treegen.model.expressions import ALWAYS, Expression, Predicate, all_of, predicates
from treegen.training.export import old_categories
from treegen.training.learners.rule_list.candidates import CandidateRule
from treegen.training.nodes import NO_ROWS, Sums, TreeNode
from treegen.training.run import Run
from treegen.training.target import Target

_Leaf = TypeVar("_Leaf")


def route_in_tree(run: Run, old: Model, regrown: Mapping[int, TreeNode]) -> None:
    """`regrown` has each new subtree by its position in the old model, under the class weights."""
    for name, value in _absent_categories(run):
        for position in regrown.keys() & _reachable(old, 0, name, value):
            below = (old.nodes[at] for at in _reachable(old, position, name, value))
            before = run.target.old_answers(old, (node for node in below if not node.split))
            if before.total_mass:
                _add_to_splits(run.target, regrown[position], name, value, before)


def route_in_list(
    run: Run,
    old: Model,
    rules: Sequence[CandidateRule],
    counts: Sequence[Sums],
    kept: Collection[CandidateRule],
) -> list[CandidateRule]:
    """The rules, of which only the new ones change. `counts` ends with those of the `else`."""
    routed = list(rules)
    old_whens = [entry.when for entry in entries(old)]
    old_leaves = [*(entry.leaf for entry in entries(old)), old.nodes[0]]
    for name, value in _absent_categories(run):
        before = run.target.old_answers(old, _leaves_of_list(old_whens, old_leaves, name, value))
        for at in reversed(range(len(rules))):
            if rules[at] in kept or not before.total_mass:
                continue
            later_whens = [rule.when for rule in routed[at + 1 :]]
            later = sum(_leaves_of_list(later_whens, counts[at + 1 :], name, value), NO_ROWS)
            choices = [run.target.weighted(later), run.target.weighted(counts[at])]
            is_taken = _nearest(run.target, before, choices) == 1
            conditions = tuple(
                _with_value(test, value, is_taken) if test.feature == name else test
                for test in routed[at].conditions
            )
            routed[at] = routed[at]._replace(conditions=conditions)
    return routed


def protected_entries(run: Run, old: Model) -> list[Entry]:
    """The old list's rules, with one more before each leaf whose categories are all gone.

    It names those categories, so that new ones that reach the leaf cannot change their answer.
    """
    listed = [*entries(old), Entry(ALWAYS, old.nodes[0])]
    whens, places = [entry.when for entry in listed[:-1]], range(len(listed))
    absent, added = set(_absent_categories(run)), defaultdict(list)
    for feature in run.source.counter.schema.features:
        name = feature.name
        if not any(each == name for each, _ in absent):
            continue
        known, reaching = set(old.tested[name].categories), defaultdict(set)
        for value in known.union(feature.categories):
            for at in _leaves_of_list(whens, places, name, value):
                reaching[at].add(value)
        for at, values in reaching.items():
            gone = frozenset(values & known)
            if gone and gone != values and all((name, value) in absent for value in gone):
                others = [test for test in predicates(listed[at].when) if test.feature != name]
                when = all_of([*others, Predicate(name, Condition(gone, missing=False))])
                added[at].append(listed[at]._replace(when=when))
    return [entry for at in places for entry in (*added[at], listed[at])][:-1]


def _absent_categories(run: Run) -> Iterator[tuple[str, Value]]:
    """With those that are now too rare for a new split to name."""
    rare = run.params.rare
    for position, feature in enumerate(run.source.counter.schema.features):
        if feature.categorical:
            present = set(rare.common(feature, position) if rare else feature.categories)
            present.update(spelling for spelling, _ in feature.spellings)
            for value in sorted(set(old_categories(run, feature, position)) - present):
                yield feature.name, value


def _reachable(old: Model, start: int, name: str, value: Value) -> list[int]:
    """The positions, from `start` down, that a row with this value may reach."""
    positions = [start]
    for position in positions:
        node = old.nodes[position]
        if isinstance(node.split, Match) and node.split.feature == name:
            positions.append(node.children[node.split.branch_of.get(value, node.split.unseen)])
        else:
            positions.extend(node.children)
    return positions


def _add_to_splits(target: Target, root: TreeNode, name: str, value: Value, before: Sums) -> None:
    nodes = [root]
    for node in nodes:
        if isinstance(split := node.split, Match) and split.feature == name:
            nearest = _nearest(target, before, [child.counts for child in node.children])
            branch = split.branch_of.get(value, nearest)
            groups = list(split.groups)
            groups[branch] = tuple(sorted({*groups[branch], value}))
            node.split = replace(split, groups=tuple(groups))
            nodes.append(node.children[branch])
        else:
            nodes.extend(node.children)


def _leaves_of_list(
    whens: Sequence[Expression], leaves: Sequence[_Leaf], name: str, value: Value
) -> Iterator[_Leaf]:
    """Those that a row with this value may reach. The last leaf is that of the `else`."""
    for when, leaf in zip(whens, leaves, strict=False):
        tests = list(predicates(when))
        if all(value in test.condition for test in tests if test.feature == name):
            yield leaf
            if all(test.feature == name for test in tests):
                return
    yield leaves[-1]


def _nearest(target: Target, wanted: Sums, choices: Sequence[Sums]) -> int:
    distances = [target.distance(wanted, choice) for choice in choices]
    return distances.index(min(distances))


def _with_value(test: Predicate, value: Value, is_met: bool) -> Predicate:
    if (value in test.condition) == is_met:
        return test
    return replace(test, condition=test.condition.with_listed(test.condition.listed ^ {value}))
