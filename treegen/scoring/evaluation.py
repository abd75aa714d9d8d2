"""How well a model labels and ranks a table: overall, by class, by rule and by cutoff."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import NamedTuple, Self

import polars as pl

from treegen.data import Dataset
from treegen.data.distribution import Tally, Weighting, find_weighting
from treegen.data.totals import has_any, tallies
from treegen.data.unseen import list_unseen
from treegen.errors import TreegenError
from treegen.model import Label, Model, metrics
from treegen.model.assembling.cutoffs import class_named, positive_class, written_positions
from treegen.model.conditions import Region
from treegen.model.describing.wording import MOST_VALUES, count_in_words
from treegen.model.rules import Rule, rule_in_words, rules
from treegen.scoring.grouping import Evaluated, Subject, with_groups
from treegen.scoring.intervals import ConfidenceInterval, auc_interval, rate_interval
from treegen.scoring.truth import LabelReader, true_column

log = logging.getLogger("treegen")

# With fewer effective rows than this in the positive class, or out of it, an AUC says little.
FEWEST_EVENTS = 10

_NO_ROWS = Tally()

# By a leaf's position and a true label.
LeafRows = Mapping[tuple[int, Label], Tally]


@dataclass(frozen=True, slots=True)
class ClassFigures:
    label: Label
    # The rows that have this label, that were given it, and both.
    rows: int
    predicted: int
    right: int
    # The share of all rows that have this label.
    share: float
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, slots=True)
class RuleFigures:
    id: str
    number: int
    # Whether it is an ordered rule, which may have a name, and has no region of the tree.
    ordered: bool
    name: str | None
    region: Region | None
    # Its conditions in words: whole, and with long lists of values cut.
    when: str
    brief: str
    label: Label | None
    rows: int
    right: int
    # The probability that the rule gives a class, and the share of its rows that have it. The
    # class is the positive one or, among several with none named, the rule's own label.
    expected: float | None
    observed: float | None
    accuracy: float | None
    # Of `observed`, or for a model without probabilities, of `accuracy`.
    interval: ConfidenceInterval | None


class CutoffFigures(NamedTuple):
    """What comes of a cutoff for the positive class. Overrides and locks keep their labels."""

    # None for the model as it is, if it has no cutoff for this class.
    cutoff: float | None
    # The share of all rows.
    flagged: float
    precision: float | None
    recall: float | None
    current: bool = False


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(Evaluated):
    """Of the rows that have a label."""

    outcomes: LeafRows
    right: int
    accuracy: float
    # The rows for each pair of a true label and an answer that occurs.
    confusion: Mapping[tuple[Label, Label | None], int]
    # The model's classes, then any labels that only the table has.
    classes: tuple[ClassFigures, ...]
    # The class that rows are ranked by.
    positive: Label | None
    # Whether each rule's rates are those of its own label, as no class stands out.
    rates_own_label: bool

    @classmethod
    def measure(
        cls,
        subject: Subject,
        dataset: Dataset,
        target: str | None,
        positive: Label | None,
        by: str | None,
    ) -> Self:
        """Compare the model's answers with the labels in `target`, by default its own target."""
        model, table = subject.model, dataset.sample
        positive = None if positive is None else class_named(model.classes, positive)
        weighting = find_weighting(model, table)
        column = true_column(model, table, target)
        totals, labels = _labelled_rows(model, dataset, weighting, column, by)
        whole = cls.of(subject, _by_leaf_and_label(totals, labels), weighting, positive)
        if new := {each.label: each.rows for each in whole.classes[len(model.classes) :]}:
            listed = list_unseen(new, model.classes)
            log.warning(f"labels that the model never saw count as wrong: {listed}")
        if by is None:
            return whole
        return with_groups(whole, table, by, totals, totals, partial(whole._of_group, labels))

    def _of_group(self, labels: Mapping[str, Label], totals: pl.DataFrame) -> Self:
        outcomes = _by_leaf_and_label(totals, labels)
        group = self.of(self.subject, outcomes, self.weighting, self.positive)
        return replace(group, rates_own_label=self.rates_own_label)

    @classmethod
    def of(
        cls,
        subject: Subject,
        outcomes: LeafRows,
        weighting: Weighting,
        positive: Label | None = None,
    ) -> Self:
        model, total = subject.model, _total(outcomes)
        confusion: dict[tuple[Label, Label | None], Tally] = defaultdict(Tally)
        for (at, label), tally in outcomes.items():
            confusion[label, model.nodes[at].label] += tally
        right = sum((tally for (true, given), tally in confusion.items() if true == given), Tally())
        classes = _class_figures(model, confusion, total)
        positive = positive_class(model) if positive is None else positive
        rows = {key: tally.rows for key, tally in outcomes.items()}
        return cls(
            subject=subject,
            weighting=weighting,
            tally=total,
            has_training_counts=model.was_counted_as(rows),
            outcomes=outcomes,
            right=right.rows,
            accuracy=right.weight / total.weight,
            confusion={pair: tally.rows for pair, tally in confusion.items()},
            classes=classes,
            positive=_rarest(model, classes) if positive is None else positive,
            rates_own_label=positive is None,
        )

    @property
    def objective(self) -> str:
        return self._model.objective

    @cached_property
    def rules(self) -> tuple[RuleFigures, ...]:
        """The ordered rules, then the tree's."""
        rated = None if self.rates_own_label else self.positive
        figures = partial(_rule_figures, self._model, rated)
        return tuple(
            figures(rule, self._by_leaf.get(rule.position, {})) for rule in rules(self._model)
        )

    @cached_property
    def ranked(self) -> tuple[metrics.Group, ...]:
        """For each rule with probabilities: those, and its weight in each class."""
        return tuple(
            (probabilities, tuple(tally.weight for tally in by_class))
            for probabilities, by_class in self._rated_leaves
        )

    @property
    def unrated_rows(self) -> int:
        """Those that `ranked` leaves out, as the rules that they met have no probabilities."""
        nodes = self._model.nodes
        return sum(t.rows for (at, _), t in self.outcomes.items() if not nodes[at].probabilities)

    @cached_property
    def auc(self) -> float | None:
        return metrics.auc(self.ranked)

    @cached_property
    def auc_interval(self) -> ConfidenceInterval | None:
        return auc_interval(*zip(*self._rated_leaves, strict=True)) if self.ranked else None

    @property
    def gini(self) -> float | None:
        return None if self.auc is None else 2 * self.auc - 1

    @cached_property
    def ks(self) -> float | None:
        return metrics.kolmogorov_smirnov(self.ranked, self._positive_at) if self.ranked else None

    @cached_property
    def log_loss(self) -> float | None:
        return metrics.log_loss(self.ranked) if self.ranked else None

    @cached_property
    def brier_score(self) -> float | None:
        return self._brier_score_of(self.ranked) if self.ranked else None

    @property
    def baselines(self) -> tuple[float, float]:
        """The log-loss and the Brier score of one rate for all the rows of `ranked`."""
        totals = [sum(rows) for rows in zip(*(rows for _, rows in self.ranked), strict=True)]
        one_rate = [([rows / sum(totals) for rows in totals], totals)]
        return metrics.log_loss(one_rate), self._brier_score_of(one_rate)

    def _brier_score_of(self, groups: Sequence[metrics.Group]) -> float:
        """Its scale depends on the number of classes, so an override's label must not count."""
        trained = self._model.overall.counts
        used = [at for at, rows in enumerate(trained) if rows or self.classes[at].rows]
        return metrics.brier_score(
            [([rates[at] for at in used], [rows[at] for at in used]) for rates, rows in groups]
        )

    @cached_property
    def expected(self) -> float | None:
        """The mean probability of the positive class."""
        if not self.ranked:
            return None
        at = self._positive_at
        return metrics.weighted_mean((rates[at], sum(rows)) for rates, rows in self.ranked)

    @property
    def observed(self) -> float | None:
        """The share of the rows that have the positive class."""
        return None if self.positive is None else self.classes[self._positive_at].share

    @property
    def flagged(self) -> float:
        """The share of the rows that are given the positive class."""
        return self._current_cutoff.flagged

    @property
    def needs_events(self) -> bool:
        """Whether a judgement rests on the positive class, and not on many classes alike."""
        return not self.rates_own_label or len(self._model.classes) == 2

    @property
    def too_small(self) -> bool:
        if not self.needs_events:
            return super().too_small
        sides = _with_and_without(self._by_leaf.values(), self.positive)
        return super().too_small or min(side.effective_rows for side in sides) < FEWEST_EVENTS

    @cached_property
    def deciles(self) -> tuple[metrics.Decile, ...]:
        return tuple(metrics.lift_by_decile(self.ranked, self._positive_at)) if self.ranked else ()

    @cached_property
    def gains(self) -> tuple[metrics.Cutoff, ...]:
        """Of flagging the likeliest rows, whatever their labels."""
        return tuple(metrics.cutoff_table(self.ranked, self._positive_at)) if self.ranked else ()

    @cached_property
    def cutoffs(self) -> tuple[CutoffFigures, ...]:
        """At each probability that some row has, and for the model as it is, the highest first."""
        if not self.ranked:
            return ()
        nodes, written = self._model.nodes, written_positions(self._model)
        flagged: list[int] = []
        by_probability: dict[float, list[int]] = defaultdict(list)
        for at in self._by_leaf:
            if at not in written and nodes[at].probabilities:
                by_probability[nodes[at].probabilities[self._positive_at]].append(at)
            elif nodes[at].label == self.positive:
                flagged.append(at)
        current = self._current_cutoff
        lines, (found, wrong) = [current], self._weights_in(flagged)
        for probability, leaves in sorted(by_probability.items(), reverse=True):
            more_found, more_wrong = self._weights_in(leaves)
            found, wrong = found + more_found, wrong + more_wrong
            line = self._cutoff_figures(probability, found, wrong)
            if (more_found or more_wrong) and not math.isclose(line.flagged, current.flagged):
                lines.append(line)
        return tuple(sorted(lines, key=lambda line: line.flagged))

    @cached_property
    def _current_cutoff(self) -> CutoffFigures:
        model = self._model
        flagged = [at for at in self._by_leaf if model.nodes[at].label == self.positive]
        cutoff = model.cutoff if model.positive == self.positive else None
        return self._cutoff_figures(cutoff, *self._weights_in(flagged))._replace(current=True)

    def _cutoff_figures(self, cutoff: float | None, found: float, wrong: float) -> CutoffFigures:
        flagged, events = found + wrong, (self.observed or 0) * self.tally.weight
        return CutoffFigures(
            cutoff,
            flagged / self.tally.weight,
            precision=found / flagged if flagged else None,
            recall=min(found / events, 1) if events else None,
        )

    def _weights_in(self, leaves: Sequence[int]) -> tuple[float, float]:
        """Of the rows that have the positive class, and of the others."""
        found, wrong = _with_and_without((self._by_leaf[at] for at in leaves), self.positive)
        return found.weight, wrong.weight

    @property
    def _model(self) -> Model:
        return self.subject.model

    @cached_property
    def _positive_at(self) -> int:
        return self._model.classes.index(self.positive)

    @cached_property
    def _by_leaf(self) -> Mapping[int, Mapping[Label, Tally]]:
        by_leaf: dict[int, dict[Label, Tally]] = defaultdict(dict)
        for (at, label), tally in self.outcomes.items():
            by_leaf[at][label] = tally
        return dict(sorted(by_leaf.items()))

    @cached_property
    def _rated_leaves(self) -> list[tuple[tuple[float, ...], list[Tally]]]:
        leaves = []
        for at, by_label in self._by_leaf.items():
            probabilities = self._model.nodes[at].probabilities
            by_class = [by_label.get(label, _NO_ROWS) for label in self._model.classes]
            if probabilities and any(tally.weight for tally in by_class):
                leaves.append((probabilities, by_class))
        return leaves


def _labelled_rows(
    model: Model, dataset: Dataset, weighting: Weighting, target: str, by: str | None
) -> tuple[pl.DataFrame, Mapping[str, Label]]:
    """Their totals, and the label that each `truth` stands for."""
    reader = LabelReader(model)
    read = cache(reader.read)
    totals = dataset.outcomes(model, weighting, target, lambda cell: read(cell) is not None, by)
    by_truth = {truth: tally for (truth,), tally in tallies(totals, "truth").items()}
    labels = {truth: label for truth in by_truth if (label := read(truth)) is not None}
    for notice in reader.notices():
        log.warning(notice)
    if not labels:
        raise TreegenError("the table has no rows with a label, so there is nothing to evaluate")
    weighting.check_total(sum((by_truth[truth] for truth in labels), Tally()), dataset.sample.where)
    if unlabelled := sum(tally.rows for truth, tally in by_truth.items() if truth not in labels):
        log.warning(f"skipped {count_in_words(unlabelled, 'row')} with no label")
    return totals.filter(has_any("truth", labels), pl.col("rows") > 0), labels


def _by_leaf_and_label(totals: pl.DataFrame, labels: Mapping[str, Label]) -> LeafRows:
    outcomes: dict[tuple[int, Label], Tally] = defaultdict(Tally)
    for (leaf, truth), tally in tallies(totals, "leaf", "truth").items():
        outcomes[leaf, labels[truth]] += tally
    return dict(outcomes)


def _total(outcomes: LeafRows) -> Tally:
    return sum(outcomes.values(), Tally())


def _with_and_without(
    leaves: Iterable[Mapping[Label, Tally]], label: Label | None
) -> tuple[Tally, Tally]:
    """The rows that have the label, and the rest."""
    sides = {True: Tally(), False: Tally()}
    for by_label in leaves:
        for each, tally in by_label.items():
            sides[each == label] += tally
    return sides[True], sides[False]


def _rarest(model: Model, classes: Sequence[ClassFigures]) -> Label | None:
    """In training, or else in the table. A class that only an override gives has no rows."""
    shares = model.overall.probabilities or [each.share for each in classes]
    by_class = dict(zip(model.classes, shares, strict=False))
    return min(by_class, key=lambda label: by_class[label] or math.inf, default=None)


def _class_figures(
    model: Model, confusion: Mapping[tuple[Label, Label | None], Tally], total: Tally
) -> tuple[ClassFigures, ...]:
    """For the model's classes, then for any other labels, the commonest first."""
    actual: dict[Label, Tally] = defaultdict(Tally)
    predicted: dict[Label | None, Tally] = defaultdict(Tally)
    for (label, answer), tally in confusion.items():
        actual[label] += tally
        predicted[answer] += tally
    others = sorted(actual.keys() - set(model.classes), key=lambda x: (-actual[x].rows, str(x)))

    def figures(label: Label) -> ClassFigures:
        right = confusion.get((label, label), Tally())
        return ClassFigures(
            label,
            rows=actual[label].rows,
            predicted=predicted[label].rows,
            right=right.rows,
            share=actual[label].weight / total.weight,
            precision=right.share_of(predicted[label]),
            recall=right.share_of(actual[label]),
            f1=(right + right).share_of(actual[label] + predicted[label]),
        )

    return tuple(map(figures, (*model.classes, *others)))


def _rule_figures(
    model: Model, rated: Label | None, rule: Rule, by_label: Mapping[Label, Tally]
) -> RuleFigures:
    """The rates are those of the class `rated`, or else of the rule's own label."""
    leaf = rule.leaf
    rated = leaf.label if rated is None or not model.has_counts else rated
    (right, wrong), (events, others) = (
        _with_and_without([by_label], label) for label in (leaf.label, rated)
    )
    total = right + wrong
    expected = observed = None
    if model.has_counts and rated is not None:
        observed = events.share_of(total)
        if leaf.probabilities:
            expected = leaf.probabilities[model.classes.index(rated)]
    return RuleFigures(
        rule.id,
        rule.number,
        rule.is_ordered,
        rule.name,
        None if rule.is_ordered else rule.when,
        rule_in_words(rule),
        rule_in_words(rule, MOST_VALUES),
        leaf.label,
        total.rows,
        right.rows,
        expected,
        observed,
        right.share_of(total),
        None if rated is None else rate_interval(events, others),
    )
