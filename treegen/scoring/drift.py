"""Whether a table's rows are like those that a model was trained on. It needs no labels.

Something has moved only if the change is both large enough to matter and more than chance
explains between two samples of these sizes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from treegen.data import Dataset
from treegen.data.distribution import (
    Distribution,
    has_categories,
    lists_its_categories,
    most_missing_in_training,
    most_unseen_in_training,
)
from treegen.errors import TreegenError, Unsupported, option
from treegen.model import Feature, Label, Match, Model, Node
from treegen.model.assembling.ordered import entries, with_ordered
from treegen.model.describing.wording import MOST_VALUES, bracketed, condition_in_words
from treegen.model.expressions import predicates
from treegen.model.rules import (
    Region,
    Rule,
    any_value,
    branch_conditions,
    regions,
    rule_in_words,
    rules,
)
from treegen.scoring.two_samples import Samples, chi_square_bound

# The usual bound on the population stability index of a population that has not changed.
STABLE_PSI = 0.1
# Twice the index that is usually taken for a major shift. A higher threshold lets any change pass.
_MOST_THRESHOLD = 0.5
# For each kind of test: the index, the ordered rules, the branches and the columns.
_FALSE_ALARMS = 0.003
# Besides passing `Samples.rose`, a branch has moved once its term of the index, weighed by the rows
# that reach its split, is this large.
_BRANCH_PSI = 0.01
# A column has moved once its rate has changed by this much.
_RATE_CHANGE = 0.02


@dataclass(frozen=True, slots=True)
class RuleShare:
    id: str
    ordered: bool
    name: str | None
    # Its conditions in words: whole, and with long lists of values cut.
    when: str
    brief: str
    label: Label | None
    # Its share of the training rows and of the table's, and its term of the index. An override
    # that never met the training rows has only the second.
    training: float | None
    now: float
    psi: float | None
    # Whether an ordered rule takes another share than it did of the rows that are left for it.
    moved: bool = False


@dataclass(frozen=True, slots=True)
class ColumnRate:
    column: str
    kind: Literal["missing", "unseen"]
    training: float
    now: float
    # False where the model does not record the rate, and `training` is the most that it can be.
    exact: bool
    moved: bool


@dataclass(frozen=True, slots=True)
class BranchShift:
    """A branch that takes a larger share than it did of the rows that reach its split."""

    column: str
    # In words: the branch's condition, and what the rows that reach its split meet, if anything.
    when: str
    among: str | None
    training: float
    now: float
    # The share of the table's rows that it has gained.
    gained: float


@dataclass(frozen=True, repr=False)
class Drift:
    rows: int
    training_rows: int
    # The ordered rules, then the tree's.
    rules: tuple[RuleShare, ...]
    columns: tuple[ColumnRate, ...]
    # For each column that has any, the one that gained the most rows. The largest come first.
    branches: tuple[BranchShift, ...]
    # The index that these two sample sizes may reach without drift.
    threshold: float
    # The columns of the ordered rules that moved and that test no other.
    rule_columns: tuple[str, ...] = ()

    @property
    def psi(self) -> float:
        return math.fsum(rule.psi or 0.0 for rule in self.rules)

    @property
    def moved(self) -> tuple[str, ...]:
        """The names of the columns that moved."""
        rates = (rate.column for rate in self.columns if rate.moved)
        branches = (branch.column for branch in self.branches)
        return tuple(dict.fromkeys([*rates, *self.rule_columns, *branches]))

    @property
    def drifted(self) -> bool:
        return self.psi > self.threshold or bool(self.moved) or any(r.moved for r in self.rules)

    @property
    def too_few_rows(self) -> bool:
        """Whether no drift was found, where even a large change could have passed."""
        return not self.drifted and self.threshold > _MOST_THRESHOLD

    @property
    def verdict(self) -> str:
        if self.too_few_rows:
            return "too few rows to tell"
        return "drift" if self.drifted else "no drift"

    def __repr__(self) -> str:
        return f"<treegen.Drift: {self.verdict}, PSI {self.psi:.3f} on {self.rows:,} rows>"

    def __str__(self) -> str:
        from treegen.scoring.drift_report import as_text

        return as_text(self)


def drift(model: Model, dataset: Dataset) -> Drift:
    if not model.overall.rows:
        raise Unsupported(
            "this model has no counts of its training rows, so there is nothing to compare with; "
            "train it with treegen, or import it from scikit-learn"
        )
    written = [entry for entry in entries(model) if not entry.learned]
    if model.outdated_counts and not written:
        raise Unsupported(
            "this model's counts lack the rows that its old overrides took; "
            f"retrain with {option('old')} to count them again"
        )
    came_later = written and not any(entry.leaf.counts for entry in written)
    if not (came_later or model.outdated_counts):
        return _compared(model, dataset)
    # Overrides without counts may have come after training. The other counts then hold the rows
    # that they would take, so those rows must be left in to compare like with like.
    trained = with_ordered(model, (entry for entry in entries(model) if entry.learned))
    found = _compared(trained, dataset)
    alone = with_ordered(Model(model.target, model.classes, model.features, (Node(),)), written)
    taken = dataset.distribution(alone).leaves
    overrides = [
        _rule_share(rule, None, taken[rule.position] / found.rows, None)
        for rule in rules(alone)
        if rule.is_ordered
    ]
    return replace(found, rules=(*overrides, *found.rules))


def _compared(model: Model, dataset: Dataset) -> Drift:
    found = dataset.distribution(model)
    if not found.leaves.total():
        raise TreegenError(f"{dataset.sample.where} has no rows")
    return _from_distribution(model, found)


def _from_distribution(model: Model, found: Distribution) -> Drift:
    before, after = _rows_below(model, found)
    trained = before[0] + sum(before[rule.position] for rule in model.ordered)
    rows = found.leaves.total()
    moved = _moved_rules(model, before, after, trained, rows)
    shares = []
    for rule in rules(model):
        samples = Samples(before[rule.position], trained, after[rule.position], rows)
        psi = abs((samples.now - samples.training) * samples.log_ratio)
        share = _rule_share(rule, samples.training, samples.now, psi)
        shares.append(replace(share, moved=rule.position in moved))
    # Between two samples of one population, the index is about this multiple of a chi-square.
    by_chance = (1 / trained + 1 / rows) * chi_square_bound(len(shares) - 1, _FALSE_ALARMS)
    return Drift(
        rows,
        trained,
        tuple(shares),
        _column_rates(model, found, trained),
        _branch_shifts(model, before, after),
        STABLE_PSI + by_chance,
        tuple(min(names) for names in moved.values() if len(names) == 1),
    )


def _rule_share(rule: Rule, training: float | None, now: float, psi: float | None) -> RuleShare:
    words = rule_in_words(rule), rule_in_words(rule, MOST_VALUES)
    return RuleShare(
        rule.id, rule.is_ordered, rule.name, *words, rule.leaf.label, training, now, psi
    )


def _moved_rules(
    model: Model, before: Sequence[int], after: Sequence[int], trained: int, rows: int
) -> dict[int, set[str]]:
    """Each ordered rule is tested as a split in two. Gives their columns, by their positions."""
    moved = {}
    left_before, left_after = trained, rows
    for rule in model.ordered:
        if not left_before or not left_after:
            break
        samples = Samples(before[rule.position], left_before, after[rule.position], left_after)
        grown = samples if samples.now > samples.training else samples.others
        gained = (grown.now - grown.training) * left_after / rows
        chance = _FALSE_ALARMS / 2 / len(model.ordered)
        if gained * grown.log_odds_ratio >= _BRANCH_PSI and grown.rose(chance):
            moved[rule.position] = {test.feature for test in predicates(rule.when)}
        left_before -= before[rule.position]
        left_after -= after[rule.position]
    return moved


def _rows_below(model: Model, found: Distribution) -> tuple[list[int], list[int]]:
    """The rows that reach each node, in training and now."""
    before = [node.rows for node in model.nodes]
    after = [found.leaves[position] for position in range(len(model.nodes))]
    for position, node in reversed(list(enumerate(model.nodes))):
        if node.children:
            before[position] = sum(before[child] for child in node.children)
            after[position] = sum(after[child] for child in node.children)
    return before, after


def _column_rates(model: Model, found: Distribution, trained: int) -> tuple[ColumnRate, ...]:
    rows, rates = found.leaves.total(), []
    chance = _FALSE_ALARMS / (3 * len(model.tested) or 1)

    def rose(samples: Samples) -> bool:
        return samples.now - samples.training >= _RATE_CHANGE and samples.rose(chance)

    for name, feature in model.tested.items():
        before = min(most_missing_in_training(model, feature), trained)
        missing = Samples(before, trained, found.missing.get(name, 0), rows)
        exact = feature.n_missing is not None or not before
        moved = rose(missing) or (exact and rose(missing.others))
        rates.append(ColumnRate(name, "missing", missing.training, missing.now, exact, moved))
        if has_categories(feature) and lists_its_categories(model, feature):
            before = min(most_unseen_in_training(model, feature), trained)
            exact = feature.n_rare is not None or not before
            likely = min(before + _overcounted(feature), trained)
            unseen = Samples(likely, trained, found.unseen.get(name, 0), rows)
            rates.append(
                ColumnRate(name, "unseen", before / trained, unseen.now, exact, rose(unseen))
            )
    return tuple(rates)


def _overcounted(feature: Feature) -> int:
    """About how many more rows the listed categories hold in training than in a like sample.

    They were listed for occurring there. By Good and Turing, the excess is the rows of those that
    only just qualified: up to one a category, or a few where others fell short.
    """
    listed = len(feature.categories)
    return listed + min(feature.n_rare or 0, 4 * listed)


def _branch_shifts(
    model: Model, before: Sequence[int], after: Sequence[int]
) -> tuple[BranchShift, ...]:
    """Unlike the index, these name a column, and are not drowned by many small rules."""
    all_splits = sum(before[at] for at, node in enumerate(model.nodes) if node.split)
    shifts = []
    for at, region in regions(model):
        node = model.nodes[at]
        if node.split is None or not before[at] or not after[at]:
            continue
        # The splits with the most rows matter most, so they get the most sensitive tests.
        chance = _FALSE_ALARMS * before[at] / all_splits / len(node.children)
        name, reach = node.split.feature, after[at] / after[0]
        for child, condition in zip(node.children, branch_conditions(node.split), strict=True):
            samples = Samples(before[child], before[at], after[child], after[at])
            gained = (samples.now - samples.training) * reach
            tested = samples
            if isinstance(node.split, Match) and child == node.children[node.split.unseen]:
                excess = _overcounted(model.tested[name]) * before[at] / before[0]
                tested = replace(samples, before=min(before[child] + excess, before[at]))
            if gained * samples.log_odds_ratio >= _BRANCH_PSI and tested.rose(chance):
                possible = region.get(name) or any_value(model.tested[name])
                when = condition_in_words(name, condition & possible)
                among = _rows_in_words(model, region)
                shifts.append(BranchShift(name, when, among, samples.training, samples.now, gained))
    largest: dict[str, BranchShift] = {}
    for shift in sorted(shifts, key=lambda shift: -shift.gained):
        largest.setdefault(shift.column, shift)
    return tuple(largest.values())


def _rows_in_words(model: Model, region: Region) -> str | None:
    """Which rows reach a region of the tree; None if all do."""
    conditions = [bracketed(condition_in_words(*item)) for item in region.items()]
    if model.ordered:
        conditions.insert(0, "no ordered rule holds")
    return " and ".join(conditions) or None
