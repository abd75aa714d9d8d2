"""How well a model labels and ranks a table: overall, by class and by rule."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from treegen.data import Dataset
from treegen.data.distribution import Tally, Weighting, find_weighting
from treegen.data.unseen import list_unseen
from treegen.errors import TreegenError
from treegen.model import Label, Model, metrics
from treegen.model.assembling.cutoffs import class_named, positive_class
from treegen.model.conditions import Region
from treegen.model.describing.wording import MOST_VALUES, count_in_words
from treegen.model.rules import Rule, rule_in_words, rules
from treegen.scoring.truth import LabelReader, true_column

log = logging.getLogger("treegen")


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


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Under a weight column, shares and metrics are weighted, and numbers of rows are not."""

    target: str
    objective: str
    weighting: Weighting
    # The rows that have a label.
    rows: int
    right: int
    accuracy: float
    # The rows for each pair of a true label and an answer that occurs.
    confusion: Mapping[tuple[Label, Label | None], int]
    # The model's classes, then any labels that only the table has.
    classes: tuple[ClassFigures, ...]
    # The ordered rules, then the tree's.
    rules: tuple[RuleFigures, ...]
    # The class that rows are ranked by. None if the model has no probabilities.
    positive: Label | None
    # Whether each rule's rates are those of its own label.
    rates_own_label: bool
    # For each rule, its probabilities and its weight in each of the model's classes.
    groups: tuple[metrics.Group, ...]
    # The rows that `groups` leaves out, as the ordered rules that they met have no probabilities.
    unrated_rows: int = 0
    # The positions of the classes that only an override gives, and that no row has.
    unused_classes: frozenset[int] = frozenset()

    @cached_property
    def auc(self) -> float | None:
        return metrics.auc(self.groups)

    @cached_property
    def log_loss(self) -> float | None:
        return metrics.log_loss(self.groups) if self.groups else None

    @cached_property
    def brier_score(self) -> float | None:
        """Its scale depends on the number of classes, so an override's label must not count."""

        def used(by_class: Sequence[float]) -> list[float]:
            return [each for at, each in enumerate(by_class) if at not in self.unused_classes]

        groups = [(used(probabilities), used(rows)) for probabilities, rows in self.groups]
        return metrics.brier_score(groups) if groups else None

    @cached_property
    def deciles(self) -> tuple[metrics.Decile, ...]:
        return tuple(metrics.lift_by_decile(self.groups, self._positive_at)) if self.groups else ()

    @cached_property
    def cutoffs(self) -> tuple[metrics.Cutoff, ...]:
        return tuple(metrics.cutoff_table(self.groups, self._positive_at)) if self.groups else ()

    @property
    def _positive_at(self) -> int:
        assert self.positive is not None
        return [figures.label for figures in self.classes].index(self.positive)


def evaluate(
    model: Model, dataset: Dataset, target: str | None = None, positive: Label | None = None
) -> Evaluation:
    """Compare the model's answers with the labels in `target`, by default its own target."""
    labels = LabelReader(model)
    if positive is not None:
        positive = class_named(model.classes, positive)
    column = true_column(model, dataset.sample, target)
    weighting = find_weighting(model, dataset.sample)
    counted = dataset.outcomes(model, weighting, column, lambda cell: labels.read(cell) is not None)
    outcomes: dict[tuple[int, Label], Tally] = defaultdict(Tally)
    unlabelled = 0
    for (leaf, cell), tally in counted.items():
        if (label := labels.read(cell)) is None:
            unlabelled += tally.rows
        else:
            outcomes[leaf, label] += tally
    for notice in labels.notices():
        log.warning(notice)
    if not outcomes:
        raise TreegenError("the table has no rows with a label, so there is nothing to evaluate")
    weighting.check_total(sum(outcomes.values(), Tally()), dataset.sample.where)
    if unlabelled:
        log.warning(f"skipped {count_in_words(unlabelled, 'row')} with no label")
    return from_outcomes(model, outcomes, weighting, positive)


def from_outcomes(
    model: Model,
    outcomes: Mapping[tuple[int, Label], Tally],
    weighting: Weighting,
    positive: Label | None = None,
) -> Evaluation:
    """The figures, given the rows for each pair of a leaf's position and a true label."""
    confusion: dict[tuple[Label, Label | None], Tally] = defaultdict(Tally)
    by_leaf: dict[int, dict[Label | None, Tally]] = defaultdict(dict)
    for (at, label), tally in outcomes.items():
        if tally.rows:
            confusion[label, model.nodes[at].label] += tally
            by_leaf[at][label] = tally
    total = sum(confusion.values(), Tally())
    right = sum((tally for (true, answer), tally in confusion.items() if true == answer), Tally())
    classes = _class_figures(model, confusion, total)
    if new_labels := {each.label: each.rows for each in classes[len(model.classes) :]}:
        listed = list_unseen(new_labels, model.classes)
        log.warning(f"labels that the model never saw count as wrong: {listed}")

    positive = positive_class(model) if positive is None else positive
    rates_own_label = positive is None
    if not model.has_counts:
        positive = None
    elif positive is None:
        shares = model.overall.probabilities
        # The rarest class, apart from any that only an override gives, which has no rows.
        positive = model.classes[shares.index(min(filter(None, shares), default=0.0))]
    rated = None if rates_own_label else positive
    by_rule = [_rule_figures(model, rule, by_leaf[rule.position], rated) for rule in rules(model)]
    groups, unrated_rows = [], 0
    for at, by_label in sorted(by_leaf.items()):
        weights = tuple(by_label.get(label, Tally()).weight for label in model.classes)
        if not (probabilities := model.nodes[at].probabilities):
            unrated_rows += sum(tally.rows for tally in by_label.values())
        elif any(weights):
            groups.append((probabilities, weights))
    return Evaluation(
        target=model.target,
        objective=model.objective,
        weighting=weighting,
        rows=total.rows,
        right=right.rows,
        accuracy=right.weight / total.weight,
        confusion={pair: tally.rows for pair, tally in confusion.items()},
        classes=classes,
        rules=tuple(by_rule),
        positive=positive,
        rates_own_label=rates_own_label,
        groups=tuple(groups),
        unrated_rows=unrated_rows,
        unused_classes=frozenset(
            at for at, rows in enumerate(model.overall.counts) if not rows and not classes[at].rows
        ),
    )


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
    model: Model, rule: Rule, by_label: Mapping[Label | None, Tally], rated: Label | None
) -> RuleFigures:
    """The rates are those of the class `rated`, or else of the rule's own label."""
    leaf = rule.leaf
    total, right = sum(by_label.values(), Tally()), by_label.get(leaf.label, Tally())
    rated = leaf.label if rated is None else rated
    expected = observed = None
    if model.has_counts and rated is not None:
        observed = by_label.get(rated, Tally()).share_of(total)
        if leaf.probabilities:
            expected = leaf.probabilities[model.classes.index(rated)]
    return RuleFigures(
        rule.id,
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
    )
