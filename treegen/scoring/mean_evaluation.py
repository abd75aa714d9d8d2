"""How near a model of the mean comes to a table's numbers: overall, by decile and by rule."""

import decimal
import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from treegen.data import Dataset
from treegen.data.distribution import Weighting, find_weighting
from treegen.data.residuals import Residuals, ResidualSums
from treegen.errors import TreegenError
from treegen.model import Model, metrics
from treegen.model.describing.wording import MOST_VALUES, count_in_words
from treegen.model.rules import Rule, rule_in_words, rules
from treegen.scoring.truth import true_column

log = logging.getLogger("treegen")


class MeanDecile(NamedTuple):
    """A tenth of the rows, the highest predictions first: their mean prediction and target."""

    expected: float
    actual: float


@dataclass(frozen=True, slots=True)
class MeanRuleFigures:
    id: str
    ordered: bool
    name: str | None
    # Its conditions in words: whole, and with long lists of values cut.
    when: str
    brief: str
    rows: int
    # Its answer, if it has one, and the mean target of its rows, if they have any weight.
    expected: float | None
    actual: float | None = None
    rmse: float | None = None
    mae: float | None = None


@dataclass(frozen=True, repr=False)
class MeanEvaluation:
    """Under a weight column, means and metrics are weighted, and numbers of rows are not."""

    target: str
    weighting: Weighting
    # The rows that have a target and an answer. Only `rules` has any others.
    rows: int
    # The rows without a target, and those whose rule has no answer.
    skipped_rows: int
    unanswered_rows: int
    r2: float
    rmse: float
    mae: float
    # The mean prediction, and the target's mean and standard deviation.
    expected: float
    actual: float
    deviation: float
    deciles: tuple[MeanDecile, ...]
    # The ordered rules, then the tree's.
    rules: tuple[MeanRuleFigures, ...]
    objective: str = "mean"


class _TiedRows(NamedTuple):
    """The rows that have one prediction."""

    weight: Fraction
    expected: float
    actual: float


def evaluate(model: Model, dataset: Dataset, target: str | None = None) -> MeanEvaluation:
    """Compare the model's answers with the numbers in `target`, by default its own target."""
    column = true_column(model, dataset.sample, target)
    weighting = find_weighting(model, dataset.sample)
    residuals = dataset.residuals(model, weighting, column)
    if not residuals.leaves:
        raise TreegenError(f"no row has a number in {column!r}, so there is nothing to evaluate")
    weighting.check_total(_total(residuals.leaves.values()).tally, dataset.sample.where)
    if residuals.skipped:
        log.warning(f"skipped {count_in_words(residuals.skipped, 'row')} with no {column!r}")
    return from_residuals(model, residuals, weighting)


def from_residuals(model: Model, residuals: Residuals, weighting: Weighting) -> MeanEvaluation:
    by_answer: dict[float, ResidualSums] = defaultdict(ResidualSums)
    for at, sums in residuals.leaves.items():
        if (answer := model.nodes[at].label) is not None:
            by_answer[float(answer)] += sums
    total = _total(by_answer.values())
    if not (weight := Fraction(total.tally.weight)):
        raise TreegenError("the model answers none of the rows, so there is nothing to evaluate")
    levels = _levels(by_answer, residuals.centre)
    expected, actual = _means(levels, [level.weight for level in levels])
    error = total.from_answer.squared / weight
    variance = total.from_centre.squared / weight - (total.from_centre.signed / weight) ** 2
    tenths = metrics.tenths([level.weight for level in levels])
    return MeanEvaluation(
        target=model.target,
        weighting=weighting,
        rows=total.tally.rows,
        skipped_rows=residuals.skipped,
        unanswered_rows=_total(residuals.leaves.values()).tally.rows - total.tally.rows,
        # As in scikit-learn, a constant target gives 1 if every answer is exact, and else 0.
        r2=_double(1 - error / variance) if variance > 0 else float(not error),
        rmse=_root(error),
        mae=_double(total.from_answer.absolute / weight),
        expected=expected,
        actual=actual,
        deviation=_root(max(variance, Fraction())),
        deciles=tuple(MeanDecile(*_means(levels, weights)) for weights in tenths),
        rules=tuple(_rule_figures(rule, residuals) for rule in rules(model)),
    )


def _total(parts: Iterable[ResidualSums]) -> ResidualSums:
    return sum(parts, ResidualSums())


def _levels(by_answer: Mapping[float, ResidualSums], centre: float) -> list[_TiedRows]:
    """By falling prediction, without those whose rows weigh nothing."""
    return [
        _TiedRows(Fraction(sums.tally.weight), answer, _actual(sums, answer, centre))
        for answer, sums in sorted(by_answer.items(), reverse=True)
        if sums.tally.weight
    ]


def _actual(sums: ResidualSums, answer: float, centre: float) -> float:
    """The mean target, from whichever sum lost fewer digits."""
    origin, deviations = answer, sums.from_answer
    if sums.from_centre.absolute < deviations.absolute:
        origin, deviations = centre, sums.from_centre
    return _double(Fraction(origin) + deviations.signed / Fraction(sums.tally.weight))


def _means(levels: list[_TiedRows], weights: list[Fraction]) -> tuple[float, float]:
    """The mean prediction and the mean target, given a weight for each level."""
    taken = [(level, weight) for level, weight in zip(levels, weights, strict=True) if weight]
    return (
        metrics.weighted_mean((level.expected, weight) for level, weight in taken),
        metrics.weighted_mean((level.actual, weight) for level, weight in taken),
    )


def _rule_figures(rule: Rule, residuals: Residuals) -> MeanRuleFigures:
    sums = residuals.leaves.get(rule.position, ResidualSums())
    answer = None if rule.leaf.label is None else float(rule.leaf.label)
    actual = rmse = mae = None
    if weight := Fraction(sums.tally.weight):
        actual = _actual(sums, answer or 0.0, residuals.centre)
        if answer is not None:
            rmse = _root(sums.from_answer.squared / weight)
            mae = _double(sums.from_answer.absolute / weight)
    words = rule_in_words(rule), rule_in_words(rule, MOST_VALUES)
    return MeanRuleFigures(
        rule.id, rule.is_ordered, rule.name, *words, sums.tally.rows, answer, actual, rmse, mae
    )


def _root(square: Fraction) -> float:
    """By way of a decimal, as the square may be beyond the range of a double."""
    context = decimal.Context(prec=40)
    return _double(Fraction(context.sqrt(context.divide(square.numerator, square.denominator))))


def _double(number: Fraction) -> float:
    """The nearest finite one, as JSON has no infinity."""
    largest = Fraction(sys.float_info.max)
    return float(min(max(number, -largest), largest))
