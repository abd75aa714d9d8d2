"""Searching a sample for a list, whose size is chosen on held-out rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counts import Floats, Ints
from treegen.data.matching import table_rows_meeting
from treegen.data.table import Table
from treegen.model import metrics
from treegen.training import tuning
from treegen.training.growing.categories import RareCategories
from treegen.training.held_out import FoldLeaves, accuracy, auc, reported_sizes
from treegen.training.learners.rule_list.candidates import (
    CandidateRule,
    find_candidates,
    neighbours,
    tree_paths,
)
from treegen.training.learners.rule_list.coverage import Coverage
from treegen.training.learners.rule_list.search import (
    LabelSearch,
    ListLimits,
    Search,
    SegmentSearch,
)
from treegen.training.nodes import Sums, TreeNode
from treegen.training.sizing.cross_validation import ValidationCurve
from treegen.training.sizing.pruning import ALPHAS
from treegen.training.target.objectives import heaviest_class

# A rule of one condition must put right more than one row.
_LEAST_ALPHA = 0.5
# About so many candidates are tried, or fewer where they would make too many pairs with the rows.
_MOST_CANDIDATES = 3000
_MOST_PAIRS = 50_000_000
_LEAST_PATHS = 100
# Refining tries about so many changed rules in each of so many rounds.
_MOST_NEIGHBOURS, _REFINING_ROUNDS = 6000, 3
# A list that may not grow has its rules exchanged each time that alpha has halved.
_STEPS_TO_HALVE = 4


class WeightedRows(NamedTuple):
    """For segments, the table's classes are all others and then the positive one."""

    table: Table
    # Shape (rows,): whole numbers, and how many rows of the whole table each stands for.
    mass: Floats
    copies: Floats

    def take(self, rows: Ints) -> "WeightedRows":
        return WeightedRows(self.table.take(rows), self.mass.take(rows), self.copies.take(rows))

    @property
    def class_mass(self) -> Floats:
        return np.asarray(np.bincount(self.table.labels, self.mass, len(self.table.classes)))


class RuleList(NamedTuple):
    """A list as the search left it."""

    rules: tuple[CandidateRule, ...]
    # Shape (rules + 1, classes): what each answers. A label is a probability of 1.
    probabilities: Floats


class Fold(NamedTuple):
    tree: TreeNode
    trained: WeightedRows
    held_out: WeightedRows


class SizedList(NamedTuple):
    chosen: RuleList
    # A position in `ALPHAS`.
    step: int
    # For the list's own number of rules and a few others: the fold lists on their held-out rows.
    by_size: dict[int, FoldLeaves]


class ListSearcher:
    def __init__(
        self, limits: ListLimits, rare: RareCategories | None, positive: int | None, exact: bool
    ) -> None:
        """`positive` is the class whose rate segments fall in, and None for a list of labels."""
        self._limits, self._rare, self._positive = limits, rare, positive
        self._least_alpha = 2.0**-10 if exact else _LEAST_ALPHA

    def choose_size(
        self, trees: Sequence[TreeNode], rows: WeightedRows, folds: Sequence[Fold]
    ) -> SizedList:
        lists = self._lists_by_alpha(trees, rows)
        scored = [self._held_out(fold) for fold in folds if fold.held_out.mass.any()]
        if not scored:
            return SizedList(lists[-1], len(lists) - 1, {})
        steps = list(zip(*scored, strict=True))
        n_rules = np.array([len(each.rules) + 1 for each in lists])
        loss = np.array(list(map(_error_rate if self._positive is None else _misranked, steps)))
        n_rows = sum(len(fold.held_out.mass) for fold in folds)
        curve = ValidationCurve(
            n_rules.astype(np.float64), loss, loss[-1], Sums({0: n_rows}, {}), loss[0]
        )
        step = curve.best_step(
            favour_small=not self._limits.max_rules, doubling=tuning.COST_OF_DOUBLING_RULES
        )
        own_size = int(n_rules[step])
        # The fold lists may have rules at an alpha where the whole list has none.
        by_size = {own_size: steps[step if own_size > 1 else 0]}
        for size in reported_sizes(np.unique(n_rules).tolist(), own_size):
            alike = np.flatnonzero(n_rules == size)
            by_size[size] = steps[alike[len(alike) // 2]]
        return SizedList(lists[step], step, dict(by_size))

    def refine(
        self, trees: Sequence[TreeNode], rows: WeightedRows, found: RuleList, step: int
    ) -> RuleList:
        """Exchange a list's rules for their neighbours, which need not lie on any tree's path."""
        uses = Counter(each for path in self._paths(trees, rows) for each in path.conditions)
        limit = min(_MOST_NEIGHBOURS, _MOST_PAIRS // len(rows.mass))
        for _ in range(_REFINING_ROUNDS):
            rules = found.rules
            n_added = limit // max(sum(rule.size for rule in rules), 1)
            added = [condition for condition, _ in uses.most_common(n_added)]
            near = (each for rule in rules for each in neighbours(rule, added))
            candidates = list(dict.fromkeys([*rules, *near]))
            coverage = Coverage(candidates, rows.table, rows.mass, rows.copies)
            search = self._search(coverage, int(found.probabilities[-1].argmax()))
            search.start_from(range(len(rules)))
            search.exchange(self._alphas(search)[step])
            found = self._rule_list(search)
            if found.rules == rules:
                break
        return found

    def revise(
        self,
        trees: Sequence[TreeNode],
        rows: WeightedRows,
        step: int,
        old: Sequence[CandidateRule],
        old_default: int | None,
        old_rates: Sequence[float],
    ) -> RuleList:
        """A new rule must repay twice what it would in a new list, so the same rows add none.

        `old_rates` has the positive class's probability in each old segment, and in the `else`.
        """
        default = int(rows.class_mass.argmax()) if old_default is None else old_default
        search = self._search(self._coverage(trees, rows, old), default, range(len(old)))
        if isinstance(search, SegmentSearch):
            search.assume_rates(old_rates)
        for alpha in self._alphas(search)[: step + 1]:
            search.improve(2 * alpha)
        return self._rule_list(search)

    def _coverage(
        self, trees: Sequence[TreeNode], rows: WeightedRows, old: Sequence[CandidateRule] = ()
    ) -> Coverage:
        table, mass = rows.table, rows.mass
        if self._positive is not None:
            # A segment's conditions are judged as if the two classes were equally common.
            mass = mass / np.maximum(rows.class_mass, 1).take(table.labels)
        masses = self._paths(trees, rows)
        limit = min(_MOST_CANDIDATES, _MOST_PAIRS // max(len(mass), 1))
        # Every path gives several candidates, so of a large tree only the largest leaves are used.
        largest = set(nlargest(max(limit // 4, _LEAST_PATHS), masses, key=masses.__getitem__))
        paths = [path for path in masses if path in largest]
        known = {(frozenset(rule.conditions), rule.label) for rule in old}
        found = find_candidates(paths, table, mass, limit)
        new = [rule for rule in found if (frozenset(rule.conditions), rule.label) not in known]
        return Coverage([*old, *new], table, rows.mass, rows.copies)

    def _paths(self, trees: Sequence[TreeNode], rows: WeightedRows) -> dict[CandidateRule, float]:
        masses: dict[CandidateRule, float] = {}
        for tree in trees:
            masses |= tree_paths(tree, rows.table, self._rare, self._label(tree))
        return masses

    def _search(self, coverage: Coverage, default: int, old: Sequence[int] = ()) -> Search:
        if self._positive is None:
            return LabelSearch(coverage, self._limits, default, old)
        return SegmentSearch(coverage, self._limits, old)

    def _label(self, root: TreeNode) -> Callable[[TreeNode], int]:
        """For segments, whether a leaf's rate is above the table's."""
        if (positive := self._positive) is None:
            return lambda leaf: heaviest_class(leaf.counts)
        return lambda leaf: int(leaf.counts.share(positive) > root.counts.share(positive))

    def _alphas(self, search: Search) -> list[float]:
        """A tree's alpha is for a leaf, which matches a rule's answer and one condition."""
        alphas = ALPHAS * search.loss(search.mass_by_rule().sum(axis=0, keepdims=True)) / 2
        least = self._least_alpha * search.coverage.mass_per_row
        return list(np.maximum(alphas, least).tolist())

    def _lists_by_alpha(self, trees: Sequence[TreeNode], rows: WeightedRows) -> list[RuleList]:
        """The list at each of `ALPHAS`, which goes on from the one before."""
        search = self._search(self._coverage(trees, rows), int(rows.class_mass.argmax()))
        lists = []
        exchanged_at = None
        for step, alpha in enumerate(self._alphas(search)):
            search.improve(alpha)
            if search.is_full and step % _STEPS_TO_HALVE == 0 and alpha != exchanged_at:
                search.exchange(alpha)
                exchanged_at = alpha
            lists.append(self._rule_list(search))
        return lists

    def _rule_list(self, search: Search) -> RuleList:
        rules = tuple(search.coverage.candidates[rule] for rule in search.rules[:-1])
        mass = search.mass_by_rule()
        if self._positive is None:
            return RuleList(rules, _one_hot(mass))
        # As if each had one row more that is like the whole table.
        mass = mass + search.coverage.mass_per_row * mass.sum(axis=0) / (mass.sum() or 1)
        return RuleList(rules, mass / np.maximum(mass.sum(axis=1, keepdims=True), 1))

    def _held_out(self, fold: Fold) -> list[Sequence[metrics.Group]]:
        """At each of `ALPHAS`: what each rule answers, and its held-out mass of each class."""
        table, n_classes = fold.held_out.table, len(fold.held_out.table.classes)

        @cache
        def rows_of(rule: CandidateRule) -> Ints:
            return np.flatnonzero(table_rows_meeting(table, rule.when))

        @cache
        def count(rules: tuple[CandidateRule, ...]) -> list[list[float]]:
            places = np.full(len(table.labels), len(rules))
            for place in reversed(range(len(rules))):
                places[rows_of(rules[place])] = place
            keys, size = places * n_classes + table.labels, (len(rules) + 1) * n_classes
            mass = np.bincount(keys, fold.held_out.mass, size).astype(np.float64)
            return list(mass.reshape(-1, n_classes).tolist())

        return [
            list(zip(each.probabilities.tolist(), count(each.rules), strict=True))
            for each in self._lists_by_alpha([fold.tree], fold.trained)
        ]


def _one_hot(mass: Floats) -> Floats:
    return np.asarray(mass.argmax(axis=1)[:, None] == np.arange(mass.shape[1]), np.float64)


def _error_rate(folds: FoldLeaves) -> float:
    return 1 - accuracy(folds)


def _misranked(folds: FoldLeaves) -> float:
    area = auc(folds)
    return 0.5 if area is None else 1 - area
