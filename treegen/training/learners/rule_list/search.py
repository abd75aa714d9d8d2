"""Building a list by greedy steps: insert the best rule at its best place, or drop one.

A list's cost is its loss plus `alpha` for each condition and each answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counts import Flags, Floats, Ints
from treegen.training.learners.rule_list.coverage import Coverage, groups
from treegen.training.tuning import CLEARLY

# Among rules, which go by their positions in the candidates: the final `else`.
ELSE = -1


class ListLimits(NamedTuple):
    # With the `else`.
    max_rules: int | None
    min_rows: int


class Search(ABC):
    def __init__(self, coverage: Coverage, limits: ListLimits, old: Sequence[int] = ()) -> None:
        """It starts from the `old` rules. They cost nothing, so each stays while it helps."""
        self.coverage, self._limits = coverage, limits
        self.sizes = np.array([candidate.size for candidate in coverage.candidates], np.intp)
        self.sizes[list(old)] = 0
        self.rules = [*old, ELSE]
        self._refused: list[int] = []
        # For each rule: the mass of each class among its rows, and what `_tally` keeps of them.
        self.mass: dict[int, Floats] = {}
        self.taken: dict[int, Floats] = {}
        for rule in self.rules:
            self._clear(rule)
        rows = np.arange(len(coverage.mass))
        self.rule_of, _ = self._first_two()
        self._add(rows)
        self._forget()

    def _forget(self) -> None:
        """Drop what was worked out before rows moved."""
        self._most_gained = self._gain_bounds()
        self._losses: Floats | None = None

    def _gain_bounds(self) -> Floats:
        """For each candidate, no less than it can gain."""
        return np.full(len(self.sizes), np.inf)

    @abstractmethod
    def _tally(self, rule: int, label: int, taken: Floats) -> None:
        """Add to `self.taken[rule]` the mass of one class that each candidate would take."""

    @abstractmethod
    def _insertion_gains(self, among: Ints) -> Floats:
        """Shape (rules, among): the loss saved by putting a candidate just before a rule."""

    @abstractmethod
    def _removal_losses(self) -> Floats:
        """The loss added by dropping each rule but the `else`."""

    @abstractmethod
    def loss(self, mass: Floats) -> float:
        """Of rules whose rows have this mass, of shape (rules, classes)."""

    def mass_by_rule(self) -> Floats:
        """Shape (rules, classes)."""
        return np.array([self.mass[rule] for rule in self.rules])

    def start_from(self, rules: Sequence[int]) -> None:
        """Put these rules before the `else`. Unlike old rules, they must repay their cost."""
        for rule in rules:
            self._clear(rule)
        self.rules[-1:-1] = rules
        first, _ = self._first_two()
        moved = np.flatnonzero(first != self.rule_of)
        self._move(moved, first[moved])

    def improve(self, alpha: float) -> None:
        """Take steps until none lowers the cost."""
        while len(self.rules) > (self._limits.max_rules or len(self.rules)):
            self.drop(self.rules[int(self._removal_losses().argmin())])
        while self._insert_best(alpha) or self._drop_worst(alpha):
            pass

    @property
    def is_full(self) -> bool:
        return len(self.rules) == self._limits.max_rules

    def exchange(self, alpha: float) -> None:
        """Take out each rule in turn and put in the best one, which may be the same again."""
        for rule in self.rules[:-1]:
            if rule in self.rules and self._removal_losses()[self.rules.index(rule)] < np.inf:
                self.drop(rule)
                self._insert_best(alpha)
        self.improve(alpha)

    def _insert_best(self, alpha: float) -> bool:
        if self.is_full or not len(self.sizes):
            return False
        is_open = self._most_gained > alpha * self.sizes
        is_open[self.rules[:-1] + self._refused] = False
        if not len(among := np.flatnonzero(is_open)):
            return False
        gains = self._insertion_gains(among)
        # Until a row moves, a lower alpha need not work these out again.
        self._most_gained[among] = gains.max(axis=0)
        worth = self._most_gained[among] - alpha * self.sizes[among]
        if worth.max() <= 0:
            return False
        best = int(among[worth.argmax()])
        # Of equal places the last, which leaves the earlier rules their rows.
        place = len(self.rules) - 1 - int(gains[::-1, worth.argmax()].argmax())
        is_later = np.zeros(len(self.sizes) + 1, bool)
        is_later[self.rules[place:]] = True
        rows = self.coverage.rows(best)
        rows = rows[is_later[self.rule_of[rows]]]
        if self._leaves_too_few(rows):
            self._refused.append(best)
            return True
        self.rules.insert(place, best)
        self._clear(best)
        self._move(rows, np.full(len(rows), best))
        return True

    def _leaves_too_few(self, moved: Ints) -> bool:
        """Whether a new rule for these rows, or one that it takes them from, would be too small."""
        if self._limits.min_rows == 1:
            return False
        slots = self.rule_of - ELSE + 1
        donors = slots[moved]
        slots[moved] = 0
        rows = np.bincount(slots, self.coverage.n_rows, len(self.sizes) + 2)
        return bool(min(rows[0], rows[donors].min()) < self._limits.min_rows)

    def _drop_worst(self, alpha: float) -> bool:
        if len(self.rules) == 1:
            return False
        if self._losses is None:
            self._losses = self._removal_losses()
        # By a whole mass, or rounding could drop a rule and insert it again for ever.
        worth = self._losses + 1 - alpha * self.sizes[self.rules[:-1]]
        if worth.min() >= 0:
            return False
        self.drop(self.rules[int(worth.argmin())])
        return True

    def drop(self, rule: int) -> None:
        rows = np.flatnonzero(self.rule_of == rule)
        self._move(rows, self._first_two()[1][rows])
        self.rules.remove(rule)
        del self.mass[rule], self.taken[rule]

    def _first_two(self) -> tuple[Ints, Ints]:
        """For each row, the first and the second rule that it meets."""
        first, second = np.full((2, len(self.coverage.mass)), ELSE)
        for rule in reversed(self.rules[:-1]):
            rows = self.coverage.rows(rule)
            second[rows], first[rows] = first[rows], rule
        return first, second

    def _clear(self, rule: int) -> None:
        self.mass[rule] = np.zeros(self.coverage.n_classes)
        self.taken[rule] = np.zeros((2, len(self.sizes)))

    def _add(self, rows: Ints) -> None:
        coverage = self.coverage
        for some in groups(rows, self.rule_of[rows] * coverage.n_classes + coverage.labels[rows]):
            rule, label = int(self.rule_of[some[0]]), int(coverage.labels[some[0]])
            self.mass[rule][label] += coverage.mass[some].sum()
            self._tally(rule, label, coverage.taken(some))

    def _move(self, rows: Ints, to: Ints) -> None:
        coverage = self.coverage
        pairs = self.rule_of[rows] * (len(self.sizes) + 1) + to
        for at in groups(np.arange(len(rows)), pairs * coverage.n_classes + coverage.labels[rows]):
            some = rows[at]
            label, taken = int(coverage.labels[some[0]]), coverage.taken(some)
            for rule, sign in ((int(self.rule_of[some[0]]), -1), (int(to[at[0]]), 1)):
                self.mass[rule][label] += sign * coverage.mass[some].sum()
                self._tally(rule, label, sign * taken)
        self.rule_of[rows] = to
        self._forget()


class LabelSearch(Search):
    """The loss is the mass of the rows that get a wrong label."""

    def __init__(
        self, coverage: Coverage, limits: ListLimits, default: int, old: Sequence[int] = ()
    ) -> None:
        # The last is that of the `else`.
        self.labels = np.array([*(each.label for each in coverage.candidates), default])
        self._with_label = [
            np.flatnonzero(self.labels[:-1] == at) for at in range(coverage.n_classes)
        ]
        self._bounds = np.zeros(len(coverage.candidates))
        self._changed: dict[int, tuple[Floats, Floats]] = {}
        # In standard errors: by how much another label must beat that of the `else`.
        self._margin = CLEARLY if old else 0
        super().__init__(coverage, limits, old)

    def improve(self, alpha: float) -> None:
        super().improve(alpha)
        while self._relabel_else():
            super().improve(alpha)

    def loss(self, mass: Floats) -> float:
        return float(mass.sum() - mass.max(axis=1).sum())

    def _relabel_else(self) -> bool:
        mass = self.mass[ELSE]
        own, most = mass[self.labels[ELSE]], mass.max()
        if most - own <= self._margin * sqrt((most + own) * self.coverage.mass_per_row):
            return False
        self.labels[ELSE] = mass.argmax()
        self.mass[ELSE][:] = self.taken[ELSE][0][:] = 0
        self._add(np.flatnonzero(self.rule_of == ELSE))
        self._forget()
        return True

    def _tally(self, rule: int, label: int, taken: Floats) -> None:
        gained, counted_in_bound = self.taken[rule]
        same = self._with_label[label]
        gained[same] += taken[same]
        if label == self.labels[rule]:
            gained -= taken
        self._changed[rule] = gained, counted_in_bound

    def _gain_bounds(self) -> Floats:
        """As if a candidate could take rows from just those rules where that gains."""
        while self._changed:
            _, (gained, counted_in_bound) = self._changed.popitem()
            self._bounds -= counted_in_bound
            self._bounds += np.maximum(gained, 0, out=counted_in_bound)
        return self._bounds.copy()

    def _insertion_gains(self, among: Ints) -> Floats:
        return _from_each_place_on(np.array([self.taken[rule][0][among] for rule in self.rules]))

    def _removal_losses(self) -> Floats:
        coverage = self.coverage
        now, then = (self.labels[rules] == coverage.labels for rules in self._first_two())
        lost = coverage.mass * now - coverage.mass * then
        by_candidate = np.bincount(self.rule_of - ELSE, lost, len(self.labels))[1:]
        return by_candidate[self.rules[:-1]].astype(np.float64)


class SegmentSearch(Search):
    """The loss is the entropy of class 1 against class 0, and its rate falls from rule to rule."""

    def assume_rates(self, rates: Sequence[float]) -> None:
        """A rule without rows is ordered by the rate given for it, at a mass too small to count."""
        for rule, rate in zip(self.rules, rates, strict=True):
            if not self.mass[rule].any():
                self.mass[rule] += 1 - rate, rate

    def improve(self, alpha: float) -> None:
        # Only the rules of an old list can be out of order.
        while len(wrong := np.flatnonzero(~_falls(self.mass_by_rule()))):
            self.drop(self.rules[wrong[0]])
        super().improve(alpha)

    def loss(self, mass: Floats) -> float:
        return float(np.rint(_entropy(mass).sum()))

    def _tally(self, rule: int, label: int, taken: Floats) -> None:
        self.taken[rule][label] += taken

    def _insertion_gains(self, among: Ints) -> Floats:
        # Shape (rules, candidates, 2).
        taken = np.array([self.taken[rule].T[among] for rule in self.rules])
        before = self.mass_by_rule()[:, None]
        left, new = before - taken, _from_each_place_on(taken)
        gains = _from_each_place_on(_entropy(before) - _entropy(left)) - _entropy(new)
        is_allowed = _rate(new) > _rate(left)
        is_allowed[1:] &= _rate(new[1:]) < _rate(before[:-1])
        is_allowed[:-1] &= _from_each_place_on(~_falls(left)) == 0
        return np.where(is_allowed, np.rint(gains), 0)

    def _removal_losses(self) -> Floats:
        first, second = self._first_two()
        places = np.zeros(len(self.sizes) + 1, np.intp)
        places[self.rules] = np.arange(n_rules := len(self.rules))
        keys = (places[first] * n_rules + places[second]) * 2 + self.coverage.labels
        passed_on = np.bincount(keys, self.coverage.mass, 2 * n_rules**2).reshape(n_rules, -1, 2)
        before, losses = self.mass_by_rule(), []
        for place in range(n_rules - 1):
            after = np.delete(before + passed_on[place], place, axis=0)
            loss = _entropy(after).sum() - _entropy(before).sum()
            losses.append(loss if _falls(after).all() else np.inf)
        return np.rint(losses)


def _from_each_place_on(by_rule: NDArray[Any]) -> Floats:
    return by_rule[::-1].cumsum(axis=0)[::-1]


def _rate(mass: Floats) -> Floats:
    """NaN without mass, which fails every comparison."""
    with np.errstate(invalid="ignore"):
        return mass[..., 1] / (mass[..., 0] + mass[..., 1])


def _falls(mass: Floats) -> Flags:
    """Whether each rule but the last has a higher rate than the next."""
    rates = _rate(mass)
    return rates[:-1] > rates[1:]


def _entropy(mass: Floats) -> Floats:
    """Callers round it to a whole mass, to lose the last bits in which processors differ."""

    def weighted_log(part: Floats) -> Floats:
        return part * np.log(np.maximum(part, 1))

    others, positives = mass[..., 0], mass[..., 1]
    return weighted_log(others + positives) - weighted_log(others) - weighted_log(positives)
