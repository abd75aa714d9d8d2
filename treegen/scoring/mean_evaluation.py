"""How near a model of the mean comes to a table's numbers: overall, by decile and by rule."""

import decimal
import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple, Self

import polars as pl

from treegen.data import Dataset
from treegen.data.distribution import Tally, Weighting, find_weighting
from treegen.data.residuals import Deviations, ResidualSums, residuals_by_leaf
from treegen.data.totals import has_any, tallies
from treegen.errors import TreegenError
from treegen.model import metrics
from treegen.model.assembling.means import with_labels_as_means
from treegen.model.describing.wording import MOST_VALUES, count_in_words
from treegen.model.rules import Rule, rule_in_words, rules
from treegen.scoring.grouping import Evaluated, Subject, with_groups
from treegen.scoring.intervals import ConfidenceInterval, mean_interval
from treegen.scoring.truth import true_column

log = logging.getLogger("treegen")


class MeanDecile(NamedTuple):
    """A tenth of the rows, the highest predictions first: their mean prediction and target."""

    expected: float
    actual: float


@dataclass(frozen=True, slots=True)
class MeanRuleFigures:
    id: str
    number: int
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
    # Of `actual`, from three effective rows up.
    interval: ConfidenceInterval | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class MeanEvaluation(Evaluated):
    """Of the rows that have a target and an answer. Only `rules` has any others."""

    # By the leaf's position, and the number that some of those sums are taken from.
    leaves: Mapping[int, ResidualSums] = field(compare=False)
    centre: float = field(compare=False)
    # The rows without a target, and those whose rule has no answer.
    skipped_rows: int = 0
    unanswered_rows: int
    r2: float
    rmse: float
    mae: float
    # The mean prediction, and the target's mean and standard deviation.
    expected: float
    actual: float
    deviation: float
    levels: Sequence["_TiedRows"] = field(compare=False)
    objective: str = "mean"

    @classmethod
    def measure(
        cls, subject: Subject, dataset: Dataset, target: str | None, by: str | None
    ) -> Self:
        """Compare the model's answers with the numbers in `target`, by default its own target."""
        model, table = with_labels_as_means(subject.model), dataset.sample
        column, weighting = true_column(model, table, target), find_weighting(model, table)
        totals, centre, skipped = dataset.residuals(model, weighting, column, by)
        if totals.is_empty():
            raise TreegenError(
                f"no row has a number in {column!r}, so there is nothing to evaluate"
            )
        weighting.check_total(sum(tallies(totals, "leaf").values(), Tally()), table.where)
        if skipped:
            log.warning(f"skipped {count_in_words(skipped, 'row')} with no {column!r}")
        of_part = partial(cls.of, subject, weighting, centre)
        whole = replace(of_part(totals), skipped_rows=skipped)
        if by is None:
            return whole
        answering = (at for at, node in enumerate(model.nodes) if node.label is not None)
        answered = totals.filter(has_any("leaf", answering))
        return with_groups(whole, table, by, totals, answered, of_part)

    @classmethod
    def of(
        cls,
        subject: Subject,
        weighting: Weighting,
        centre: float,
        totals: pl.DataFrame,
    ) -> Self:
        model, leaves = subject.model, residuals_by_leaf(totals)
        by_answer: dict[float, ResidualSums] = defaultdict(ResidualSums)
        for at, sums in leaves.items():
            if (answer := model.nodes[at].label) is not None:
                by_answer[float(answer)] += sums
        total = _total(by_answer.values())
        if not (weight := Fraction(total.tally.weight)):
            raise TreegenError(
                "the model answers none of the rows, so there is nothing to evaluate"
            )
        levels = _levels(by_answer, centre)
        expected, actual = _means(levels, [level.weight for level in levels])
        error, variance = total.from_answer.squared / weight, _variance(total.from_centre, weight)
        rows = {(at, None): sums.tally.rows for at, sums in leaves.items()}
        return cls(
            subject=subject,
            weighting=weighting,
            tally=total.tally,
            has_training_counts=model.was_counted_as(rows),
            leaves=leaves,
            centre=centre,
            unanswered_rows=sum(rows.values()) - total.tally.rows,
            # As in scikit-learn, a constant target gives 1 if every answer is exact, and else 0.
            r2=_double(1 - error / variance) if variance else float(not error),
            rmse=_root(error),
            mae=_double(total.from_answer.absolute / weight),
            expected=expected,
            actual=actual,
            deviation=_root(variance),
            levels=levels,
        )

    @cached_property
    def deciles(self) -> tuple[MeanDecile, ...]:
        tenths = metrics.tenths([level.weight for level in self.levels])
        return tuple(MeanDecile(*_means(self.levels, weights)) for weights in tenths)

    @cached_property
    def rules(self) -> tuple[MeanRuleFigures, ...]:
        """The ordered rules, then the tree's."""
        return tuple(
            _rule_figures(rule, self.leaves.get(rule.position, ResidualSums()), self.centre)
            for rule in rules(self.subject.model)
        )


class _TiedRows(NamedTuple):
    """The rows that have one prediction."""

    weight: Fraction
    expected: float
    actual: float


def _variance(deviations: Deviations, weight: Fraction) -> Fraction:
    return max(deviations.squared / weight - (deviations.signed / weight) ** 2, Fraction())


def _total(parts: Iterable[ResidualSums]) -> ResidualSums:
    return sum(parts, ResidualSums())


def _levels(by_answer: Mapping[float, ResidualSums], centre: float) -> list[_TiedRows]:
    """By falling prediction, without those whose rows weigh nothing."""
    return [
        _TiedRows(Fraction(sums.tally.weight), answer, _actual(sums, answer, centre))
        for answer, sums in sorted(by_answer.items(), reverse=True)
        if sums.tally.weight
    ]


def _nearer(sums: ResidualSums, answer: float, centre: float) -> tuple[float, Deviations]:
    """Whichever origin's sums lost fewer digits, and those sums."""
    if sums.from_centre.absolute < sums.from_answer.absolute:
        return centre, sums.from_centre
    return answer, sums.from_answer


def _actual(sums: ResidualSums, answer: float, centre: float) -> float:
    origin, deviations = _nearer(sums, answer, centre)
    return _double(Fraction(origin) + deviations.signed / Fraction(sums.tally.weight))


def _means(levels: Sequence[_TiedRows], weights: list[Fraction]) -> tuple[float, float]:
    """The mean prediction and the mean target, given a weight for each level."""
    taken = [(level, weight) for level, weight in zip(levels, weights, strict=True) if weight]
    return (
        metrics.weighted_mean((level.expected, weight) for level, weight in taken),
        metrics.weighted_mean((level.actual, weight) for level, weight in taken),
    )


def _rule_figures(rule: Rule, sums: ResidualSums, centre: float) -> MeanRuleFigures:
    answer = None if rule.leaf.label is None else float(rule.leaf.label)
    words = rule_in_words(rule), rule_in_words(rule, MOST_VALUES)
    figures = MeanRuleFigures(
        rule.id, rule.number, rule.is_ordered, rule.name, *words, sums.tally.rows, answer
    )
    if not (weight := Fraction(sums.tally.weight)):
        return figures
    actual = _actual(sums, answer or 0.0, centre)
    _, deviations = _nearer(sums, answer or 0.0, centre)
    interval = mean_interval(actual, _root(_variance(deviations, weight)), sums.tally)
    figures = replace(figures, actual=actual, interval=interval)
    if answer is None:
        return figures
    errors = sums.from_answer
    return replace(
        figures, rmse=_root(errors.squared / weight), mae=_double(errors.absolute / weight)
    )


def _root(square: Fraction) -> float:
    """By way of a decimal, as the square may be beyond the range of a double."""
    context = decimal.Context(prec=40)
    return _double(Fraction(context.sqrt(context.divide(square.numerator, square.denominator))))


def _double(number: Fraction) -> float:
    """The nearest finite one, as JSON has no infinity."""
    largest = Fraction(sys.float_info.max)
    return float(min(max(number, -largest), largest))
