"""Searching a sample for a list, whose size is chosen on held-out rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counts import Floats, Ints
from treegen.data.counting.first_met import rows_meeting
from treegen.data.table import Table
from treegen.model import metrics
from treegen.training.growing.categories import RareCategories
from treegen.training.lists.candidates import Candidate, find_candidates, neighbours, tree_paths
from treegen.training.lists.rows import Coverage
from treegen.training.lists.search import LabelSearch, Limits, Search, SegmentSearch
from treegen.training.nodes import TreeNode
from treegen.training.objective import Objective
from treegen.training.probability.ranking import Folds
from treegen.training.sizing.pruning import ALPHAS
from treegen.training.sizing.validation import ValidationCurve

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
# Twice the rules must save this share of the loss of a single one. A rule is read along with
# all those before it, so it costs a reader more than a leaf does.
_COST_OF_DOUBLING = 0.0225


class Rows(NamedTuple):
    """For segments, the table's classes are all others and then the positive one."""

    table: Table
    # Shape (rows,): whole numbers, and how many rows of the whole table each stands for.
    mass: Floats
    copies: Floats

    def take(self, rows: Ints) -> "Rows":
        return Rows(self.table.take(rows), self.mass.take(rows), self.copies.take(rows))

    @property
    def class_mass(self) -> Floats:
        return np.asarray(np.bincount(self.table.labels, self.mass, len(self.table.classes)))


class RuleList(NamedTuple):
    """A list as the search left it."""

    rules: tuple[Candidate, ...]
    # Shape (rules + 1, classes): what each answers. A label is a probability of 1.
    probabilities: Floats


class Fold(NamedTuple):
    tree: TreeNode
    trained: Rows
    held_out: Rows


class Size(NamedTuple):
    chosen: RuleList
    # A position in `ALPHAS`.
    step: int
    # For the list's own number of rules and a few others: the fold lists on their held-out rows.
    by_size: dict[int, Folds]


class ListLearner:
    def __init__(
        self, limits: Limits, rare: RareCategories | None, positive: int | None, exact: bool
    ) -> None:
        """`positive` is the class whose rate segments fall in, and None for a list of labels."""
        self._limits, self._rare, self._positive = limits, rare, positive
        self._least_alpha = 2.0**-10 if exact else _LEAST_ALPHA

    def choose_size(self, trees: Sequence[TreeNode], rows: Rows, folds: Sequence[Fold]) -> Size:
        lists = self._lists_by_alpha(trees, rows)
        scored = [self._held_out(fold) for fold in folds if fold.held_out.mass.any()]
        if not scored:
            return Size(lists[-1], len(lists) - 1, {})
        steps = list(zip(*scored, strict=True))
        n_rules = np.array([len(each.rules) + 1 for each in lists])
        loss = np.array(list(map(error_rate if self._positive is None else _misranked, steps)))
        n_rows = sum(len(fold.held_out.mass) for fold in folds)
        curve = ValidationCurve(n_rules.astype(np.float64), loss, loss[-1], n_rows)
        step = curve.best_step(favour_small=not self._limits.max_rules, doubling=_COST_OF_DOUBLING)
        by_size, own, last = {int(n_rules[step]): steps[step]}, n_rules[step], 0
        for size in np.unique(n_rules).tolist():
            if size >= 2 * last and not 0.75 < size / own < 1.3:
                alike = np.flatnonzero(n_rules == size)
                by_size[size], last = steps[alike[len(alike) // 2]], size
        return Size(lists[step], step, dict(by_size))

    def refine(self, trees: Sequence[TreeNode], rows: Rows, found: RuleList, step: int) -> RuleList:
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
        rows: Rows,
        step: int,
        old: Sequence[Candidate],
        old_default: int | None,
    ) -> RuleList:
        """A new rule must repay twice what it would in a new list, so the same rows add none."""
        default = int(rows.class_mass.argmax()) if old_default is None else old_default
        search = self._search(self._coverage(trees, rows, old), default, range(len(old)))
        for alpha in self._alphas(search)[: step + 1]:
            search.improve(2 * alpha)
        return self._rule_list(search)

    def _coverage(
        self, trees: Sequence[TreeNode], rows: Rows, old: Sequence[Candidate] = ()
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

    def _paths(self, trees: Sequence[TreeNode], rows: Rows) -> dict[Candidate, float]:
        masses: dict[Candidate, float] = {}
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
            return Objective().label
        return lambda leaf: int(leaf.counts.share(positive) > root.counts.share(positive))

    def _alphas(self, search: Search) -> list[float]:
        """A tree's alpha is for a leaf, which matches a rule's answer and one condition."""
        alphas = ALPHAS * search.loss(search.mass_by_rule().sum(axis=0, keepdims=True)) / 2
        least = self._least_alpha * search.coverage.mass_per_row
        return list(np.maximum(alphas, least).tolist())

    def _lists_by_alpha(self, trees: Sequence[TreeNode], rows: Rows) -> list[RuleList]:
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
        def rows_of(rule: Candidate) -> Ints:
            return np.flatnonzero(rows_meeting(table, rule.when))

        @cache
        def count(rules: tuple[Candidate, ...]) -> list[list[float]]:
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


def error_rate(folds: Folds) -> float:
    groups = [group for fold in folds for group in fold]
    right = sum(mass[answer.index(1)] for answer, mass in groups)
    return 1 - right / sum(sum(mass) for _, mass in groups)


def _misranked(folds: Folds) -> float:
    areas = [area for fold in folds if (area := metrics.auc(fold)) is not None]
    return 1 - sum(areas) / len(areas) if areas else 0.5
