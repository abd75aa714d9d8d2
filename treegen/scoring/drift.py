"""Whether a table's rows are like those that a model was trained on. It needs no labels.

Something has moved only if the change is both large enough to matter and more than chance
explains between two samples of these sizes. Uneven weights make those sizes count for less.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from treegen.data import Dataset
from treegen.data.distribution import Distribution, Tally, Weighting, find_weighting
from treegen.data.unseen import (
    has_categories,
    lists_its_categories,
    most_missing_in_training,
    most_unseen_in_training,
)
from treegen.errors import Unsupported, option
from treegen.model import Feature, Label, Match, Model, Node, metrics
from treegen.model.assembling.ordered import entries, with_ordered
from treegen.model.conditions import Region, any_value
from treegen.model.describing.wording import MOST_VALUES, bracketed, condition_in_words
from treegen.model.expressions import predicates
from treegen.model.nodes import branch_conditions
from treegen.model.rules import Rule, rule_in_words, rules
from treegen.model.tree import regions
from treegen.scoring.proportions import Proportions, Reached, chi_square_bound

log = logging.getLogger("treegen")

# The usual bound on the population stability index of a population that has not changed.
STABLE_PSI = 0.1
# Twice the index that is usually taken for a major shift. A higher threshold lets any change pass.
_MOST_THRESHOLD = 0.5
# The false-alarm rate of each kind of test: index, ordered rules, branches and columns.
_FALSE_ALARMS = 0.003
# The least PSI of a branch that has moved, scaled by the share of all rows that reach its split.
_BRANCH_PSI = 0.01
# A column has moved once its rate has changed by this much.
_RATE_CHANGE = 0.02


@dataclass(frozen=True, slots=True)
class RuleShare:
    id: str
    number: int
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
    # Whether an ordered rule's share of the rows that reach it has changed.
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


class MeanPrediction(NamedTuple):
    """Over the rows that get an answer; None if none does."""

    training: float | None
    now: float | None


@dataclass(frozen=True, repr=False)
class Drift:
    weighting: Weighting
    rows: int
    training_rows: int
    # The ordered rules, then the tree's.
    rules: tuple[RuleShare, ...]
    columns: tuple[ColumnRate, ...]
    # Each column's largest shift, the largest first.
    branches: tuple[BranchShift, ...]
    # The index that these two sample sizes may reach without drift.
    threshold: float
    # The columns named by ordered rules that moved and that test only one column.
    rule_columns: tuple[str, ...] = ()
    # For a model of the mean. It follows from the rules' shares, and so has no test of its own.
    mean_prediction: MeanPrediction | None = None
    # The target's standard deviation in training, where that is known.
    deviation: float | None = None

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


def drift(model: Model, dataset: Dataset) -> Drift:
    if not model.overall.rows:
        raise Unsupported(
            "this model has no counts of its training rows, so there is nothing to compare with; "
            "train it with treegen, or import it from scikit-learn"
        )
    written = entries(model, "written", "unseen")
    if model.outdated_counts and not written:
        raise Unsupported(
            "this model's counts lack the rows that its old overrides took; "
            f"retrain with {option('old')} to count them again"
        )
    weighting = find_weighting(model, dataset.sample)
    if weighting.weight is not None and not _has_row_weights(model):
        log.warning(
            f"{weighting.weight!r} is not applied, as this version 1 model mixes it with class "
            f"weights; retrain with {option('old')} to compare weighted shares"
        )
        weighting = replace(weighting, weight=None)
    came_later = written and not any(entry.leaf.counts for entry in written)
    if not (came_later or model.outdated_counts):
        return _compare(model, dataset, weighting)
    # Overrides without counts may have been added after training. The other rules' counts then
    # include the rows that the overrides would take, so those rules are compared without them.
    counted = [entry for entry in written if entry.leaf.counts]
    trained = with_ordered(model, [*counted, *entries(model, "learned")])
    result = _compare(trained, dataset, weighting)
    objective = "mean" if model.predicts_mean else "label"
    bare = Model(model.target, model.classes, model.features, (Node(),), objective=objective)
    alone = with_ordered(bare, (entry._replace(leaf=Node(entry.leaf.label)) for entry in written))
    found = dataset.distribution(alone, weighting)
    shares = {at: tally.weight / found.total.weight for at, tally in found.leaves.items()}
    overrides = [
        _rule_share(rule, None, shares.get(rule.position, 0.0), None)
        for rule in rules(alone)
        if rule.is_ordered and not written[rule.index].leaf.counts
    ]
    return replace(result, rules=(*overrides, *result.rules))


def _has_row_weights(model: Model) -> bool:
    """Whether the nodes' weights are the sums of a weight column, and of nothing else."""
    if model.options is None or model.options.weight is None:
        return False
    # Version 1, which recorded no missing rates, multiplied them by the class weights.
    is_version_1 = all(feature.n_missing is None for feature in model.features)
    return not (is_version_1 and model.options.class_weight)


def _compare(model: Model, dataset: Dataset, weighting: Weighting) -> Drift:
    found = dataset.distribution(model, weighting)
    weighting.check_total(found.total, dataset.sample.where)
    reached = _rows_at_nodes(model, found)
    total = sum((reached[rule.position] for rule in model.ordered), reached[0])
    moved = _moved_rules(model, reached, total)
    shares = []
    for rule in rules(model):
        share = reached[rule.position].out_of(total)
        psi = abs((share.now - share.training) * share.log_ratio)
        figures = _rule_share(rule, share.training, share.now, psi)
        shares.append(replace(figures, moved=rule.position in moved))
    rows, trained = total.now.rows, total.training.rows
    # Between two samples of one population, the index is about this multiple of a chi-square.
    by_chance = (1 / trained + 1 / rows) * chi_square_bound(len(shares) - 1, _FALSE_ALARMS)
    by_chance *= found.design_effect
    return Drift(
        weighting,
        rows,
        trained,
        tuple(shares),
        _column_rates(model, found, trained),
        _branch_shifts(model, reached),
        STABLE_PSI + by_chance,
        tuple(min(names) for names in moved.values() if len(names) == 1),
        _mean_prediction(shares) if model.predicts_mean else None,
        model.deviation,
    )


def _mean_prediction(shares: Sequence[RuleShare]) -> MeanPrediction:
    def mean(pairs: Iterable[tuple[Label | None, float | None]]) -> float | None:
        answered = [(float(label), share) for label, share in pairs if label is not None and share]
        return metrics.weighted_mean(answered) if answered else None

    return MeanPrediction(
        mean((rule.label, rule.training) for rule in shares),
        mean((rule.label, rule.now) for rule in shares),
    )


def _rule_share(rule: Rule, training: float | None, now: float, psi: float | None) -> RuleShare:
    words = rule_in_words(rule), rule_in_words(rule, MOST_VALUES)
    return RuleShare(
        rule.id,
        rule.number,
        rule.is_ordered,
        rule.name,
        *words,
        rule.leaf.label,
        training,
        now,
        psi,
    )


def _moved_rules(model: Model, reached: Sequence[Reached], total: Reached) -> dict[int, set[str]]:
    """The columns of each ordered rule that moved, by the position of its leaf.

    A rule is tested as a split in two of the rows that no earlier rule took.
    """
    moved = {}
    left = reached[0]
    for rule in reversed(model.ordered):
        left += reached[rule.position]
        if not left.in_both:
            continue
        share = reached[rule.position].out_of(left)
        grown = share if share.now > share.training else share.others
        gained = (grown.now - grown.training) * left.now.weight / total.now.weight
        chance = _FALSE_ALARMS / 2 / len(model.ordered)
        if gained * grown.log_odds_ratio >= _BRANCH_PSI and grown.rose(chance):
            moved[rule.position] = {test.feature for test in predicates(rule.when)}
    return dict(reversed(moved.items()))


def _rows_at_nodes(model: Model, found: Distribution) -> list[Reached]:
    is_weighted, design_effect = _has_row_weights(model), found.design_effect
    reached = [
        Reached(
            Tally(node.rows, node.weight if is_weighted else node.rows),
            found.leaves.get(position, Tally()),
            design_effect,
        )
        for position, node in enumerate(model.nodes)
    ]
    for position, node in reversed(list(enumerate(model.nodes))):
        if node.children:
            first, *others = (reached[child] for child in node.children)
            reached[position] = sum(others, first)
    return reached


def _column_rates(model: Model, found: Distribution, trained: int) -> tuple[ColumnRate, ...]:
    """These are never weighted, as the model records only the numbers of such rows."""
    rows, rates = found.total.rows, []
    chance = _FALSE_ALARMS / (3 * len(model.tested) or 1)

    def rose(rate: Proportions) -> bool:
        return rate.now - rate.training >= _RATE_CHANGE and rate.rose(chance)

    for name, feature in model.tested.items():
        before = min(most_missing_in_training(model, feature), trained)
        missing = Proportions(before, trained, found.missing.get(name, 0), rows)
        exact = feature.n_missing is not None or not before
        moved = rose(missing) or (exact and rose(missing.others))
        rates.append(ColumnRate(name, "missing", missing.training, missing.now, exact, moved))
        if has_categories(feature) and lists_its_categories(model, feature):
            before = min(most_unseen_in_training(model, feature), trained)
            exact = feature.n_rare is not None or not before
            likely = min(before + _overcounted(feature), trained)
            unseen = Proportions(likely, trained, found.unseen.get(name, 0), rows)
            rates.append(
                ColumnRate(name, "unseen", before / trained, unseen.now, exact, rose(unseen))
            )
    return tuple(rates)


def _overcounted(feature: Feature) -> int:
    """About how many more rows the listed categories hold in training than in a fresh sample.

    They were listed because they occurred in training, which is selection bias. The Good-Turing
    estimate of it is the rows of the categories that only just qualified: at most one for each
    category, or a few if rare categories were left out.
    """
    listed = len(feature.categories)
    return listed + min(feature.n_rare or 0, 4 * listed)


def _branch_shifts(model: Model, reached: Sequence[Reached]) -> tuple[BranchShift, ...]:
    """Unlike the index, these name a column, and do not weaken as the rules grow in number."""
    all_splits = sum(reached[at].training.rows for at, node in enumerate(model.nodes) if node.split)
    root, shifts = reached[0], []
    for at, region in regions(model):
        node, here = model.nodes[at], reached[at]
        if node.split is None or not here.in_both:
            continue
        # The splits with the most rows matter most, so they get the most sensitive tests.
        chance = _FALSE_ALARMS * here.training.rows / all_splits / len(node.children)
        name, reach = node.split.feature, here.now.weight / root.now.weight
        for child, condition in zip(node.children, branch_conditions(node.split), strict=True):
            share = tested = reached[child].out_of(here)
            gained = (share.now - share.training) * reach
            if isinstance(node.split, Match) and child == node.children[node.split.unseen]:
                excess = _overcounted(model.tested[name]) * here.training.rows / root.training.rows
                tested = replace(share, before=min(share.before + excess, share.before_total))
            if gained * share.log_odds_ratio >= _BRANCH_PSI and tested.rose(chance):
                possible = region.get(name) or any_value(model.tested[name])
                when = condition_in_words(name, condition & possible)
                among = _rows_in_words(model, region)
                shifts.append(BranchShift(name, when, among, share.training, share.now, gained))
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
