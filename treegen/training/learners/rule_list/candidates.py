"""The rules that a list may be made of: subsets of the conditions on each path of a tree."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, combinations
from math import inf
from operator import and_
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counts import Flags, Floats
from treegen.data.matching import table_rows_meeting
from treegen.data.table import Table
from treegen.model import Feature, Split
from treegen.model.conditions import Condition, Region
from treegen.model.expressions import Expression, Predicate, all_of, predicates
from treegen.model.nodes import branch_conditions
from treegen.training.growing.categories import RareCategories
from treegen.training.nodes import TreeNode

# Every subset is tried of up to this many of a path's conditions, the most telling ones.
_MOST_COMBINED = 7


class CandidateRule(NamedTuple):
    # Each bound of a range is a condition of its own.
    conditions: tuple[Predicate, ...]
    label: int

    @property
    def when(self) -> Expression:
        return all_of(self.conditions)

    @property
    def size(self) -> int:
        """What there is to read: the conditions and the answer."""
        return len(self.conditions) + 1


def find_candidates(
    paths: Sequence[CandidateRule], table: Table, mass: Floats, limit: int
) -> list[CandidateRule]:
    """The paths and their most telling parts, and about `limit` other subsets. Short ones first."""

    @cache
    def rows_of(condition: Predicate) -> int:
        return _bit_set(table_rows_meeting(table, condition))

    n_combined = min(max((limit // max(len(paths), 1)).bit_length() - 1, 1), _MOST_COMBINED)
    scorers = {label: _scorer(table.labels == label, mass) for label in {p.label for p in paths}}
    found: dict[tuple[frozenset[Predicate], int], CandidateRule] = {}
    for conditions, label in paths:
        ranked = _ranked({each: rows_of(each) for each in conditions}, scorers[label])
        subsets = [ranked[:size] for size in range(n_combined + 1, len(ranked) + 1)]
        for size in range(1, n_combined + 1):
            subsets += combinations(ranked[:n_combined], size)
        for subset in map(frozenset, subsets):
            if (subset, label) not in found:
                in_order = tuple(each for each in conditions if each in subset)
                found[subset, label] = CandidateRule(in_order, label)
    return sorted(found.values(), key=lambda candidate: candidate.size)


def neighbours(rule: CandidateRule, conditions: Sequence[Predicate]) -> Iterator[CandidateRule]:
    """The rule with one condition fewer, with one of these more, or with both."""
    own = rule.conditions
    for kept in (own, *combinations(own, len(own) - 1)):
        if kept:
            yield CandidateRule(kept, rule.label)
        for added in conditions:
            if merged := tuple(single_conditions(predicates(all_of((*kept, added))))):
                yield CandidateRule(merged, rule.label)


def _bit_set(flags: Flags) -> int:
    return int.from_bytes(np.packbits(flags).tobytes(), "little")


def _scorer(has_label: Flags, mass: Floats) -> Callable[[int], float]:
    """For a set of rows: about how much more mass has the label than has another."""
    labelled = _bit_set(has_label)
    right, wrong = (mass[rows].sum() / max(rows.sum(), 1) for rows in (has_label, ~has_label))
    return lambda rows: (right + wrong) * (rows & labelled).bit_count() - wrong * rows.bit_count()


def _ranked(rows: Mapping[Predicate, int], score: Callable[[int], float]) -> tuple[Predicate, ...]:
    """The most telling first, found by dropping the least missed in turn, as in C4.5's rules."""
    kept, dropped = list(rows), []
    while len(kept) > 1:
        sets = [rows[each] for each in kept]
        before = list(accumulate(sets, and_, initial=-1))
        after = list(accumulate(reversed(sets), and_, initial=-1))[::-1]
        scores = [score(before[at] & after[at + 1]) for at in range(len(kept))]
        dropped.append(kept.pop(scores.index(max(scores))))
    return (*kept, *reversed(dropped))


def tree_paths(
    root: TreeNode,
    table: Table,
    rare: RareCategories | None,
    label: Callable[[TreeNode], int],
) -> dict[CandidateRule, float]:
    """A rule for each leaf that has rows, with the leaf's mass."""
    features = {column.feature.name: column.feature for column in table.columns}
    has_rare = {name for at, name in enumerate(features) if rare and rare.flags[at] is not None}
    paths = {}
    stack: list[tuple[TreeNode, Region]] = [(root, {})]
    while stack:
        node, region = stack.pop()
        if node.split:
            name = node.split.feature
            branches = _branches(node.split, features[name], name in has_rare)
            for condition, child in zip(branches, node.children, strict=True):
                stack.append((child, {**region, name: condition & region.get(name, Condition())}))
        elif region and node.counts.n_rows:
            parts = (Predicate(name, condition) for name, condition in region.items())
            paths[CandidateRule(tuple(single_conditions(parts)), label(node))] = (
                node.counts.total_mass
            )
    return paths


def _branches(split: Split, feature: Feature, has_rare: bool) -> Iterator[Condition]:
    """As a person would write them: `= a` for `<> b`, and no missing value unless one was seen."""
    for condition in branch_conditions(split):
        missing = condition.missing and split.saw_missing
        others = frozenset(feature.categories) - condition.excluded
        is_shorter = not has_rare and 0 < len(others) <= len(condition.excluded)
        if condition.only is None and is_shorter:
            yield Condition(others, missing=missing)
        else:
            yield replace(condition, missing=missing)


def single_conditions(predicates: Iterable[Predicate]) -> Iterator[Predicate]:
    for each in predicates:
        condition = each.condition
        if condition.gt > -inf and condition.le < inf:
            yield Predicate(each.feature, replace(condition, le=inf))
            yield Predicate(each.feature, replace(condition, gt=-inf))
        elif condition != Condition():
            yield each
