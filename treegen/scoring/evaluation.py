"""How well a model labels and ranks a table: overall, by class and by rule."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from treegen.data import Dataset
from treegen.data.unseen import list_unseen
from treegen.errors import TreegenError
from treegen.model import Label, Model, metrics
from treegen.model.assembling.cutoffs import class_named, positive_class
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import MOST_VALUES, count_in_words
from treegen.model.rules import Region, Rule, rule_in_words, rules
from treegen.scoring.truth import LabelReader, true_column

log = logging.getLogger("treegen")


@dataclass(frozen=True, slots=True)
class ClassFigures:
    label: Label
    # The rows that have this label, that were given it, and both.
    rows: int
    predicted: int
    right: int

    @property
    def precision(self) -> float | None:
        return _share(self.right, self.predicted)

    @property
    def recall(self) -> float | None:
        return _share(self.right, self.rows)

    @property
    def f1(self) -> float | None:
        return _share(2 * self.right, self.rows + self.predicted)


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

    @property
    def accuracy(self) -> float | None:
        return _share(self.right, self.rows)


@dataclass(frozen=True, repr=False)
class Evaluation:
    target: str
    objective: str
    # The rows that have a label. Each counts once, whatever weights the model was trained with.
    rows: int
    right: int
    # The rows for each pair of a true label and an answer that occurs.
    confusion: Mapping[tuple[Label, Label | None], int]
    # The model's classes, then any labels that only the table has.
    classes: tuple[ClassFigures, ...]
    # The ordered rules, then the tree's.
    rules: tuple[RuleFigures, ...]
    # The class that rows are ranked by. None, as the figures are, if there are no probabilities.
    positive: Label | None
    # Whether each rule's rates are those of its own label.
    rates_own_label: bool
    # For each rule, its probabilities and its rows of each of the model's classes.
    groups: tuple[metrics.Group, ...]
    # The rows that `groups` leaves out, as the ordered rules that they met have no probabilities.
    unrated_rows: int = 0
    # The positions of the classes that no row has, in training or here: those of overrides.
    unused_classes: frozenset[int] = frozenset()

    @property
    def accuracy(self) -> float:
        return self.right / self.rows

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

    def __repr__(self) -> str:
        lead = f"accuracy {percent_in_words(self.accuracy)}"
        if self.objective == "probability" and self.auc is not None:
            lead = f"AUC {self.auc:.4f}"
        return f"<treegen.Evaluation: {lead} on {self.rows:,} rows>"

    def __str__(self) -> str:
        from treegen.scoring.evaluation_report import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from treegen.scoring.evaluation_html import as_html

        return as_html(self, whole_page=False)


def evaluate(
    model: Model, dataset: Dataset, target: str | None = None, positive: Label | None = None
) -> Evaluation:
    """Compare the model's answers with the labels in `target`, by default its own target."""
    labels = LabelReader(model)
    if positive is not None:
        positive = class_named(model.classes, positive)
    outcomes: Counter[tuple[int, Label | None]] = Counter()
    counted = dataset.outcomes(model, true_column(model, dataset.sample, target))
    for (leaf, cell), rows in counted.items():
        outcomes[leaf, labels.read(cell)] += rows
    labels.report()
    if model.options and model.options.weight:
        log.warning(
            f"each row counts once here, and training weighed rows by {model.options.weight!r}; "
            "on rows sampled as those were, accuracy and observed rates are not the population's"
        )
    return from_outcomes(model, outcomes, positive)


def from_outcomes(
    model: Model, outcomes: Mapping[tuple[int, Label | None], int], positive: Label | None = None
) -> Evaluation:
    """The figures, given the rows for each pair of a leaf's position and a true label."""
    confusion: Counter[tuple[Label, Label | None]] = Counter()
    by_leaf: dict[int, Counter[Label | None]] = defaultdict(Counter)
    held: Counter[Label] = Counter()
    given: Counter[Label | None] = Counter()
    for (at, label), rows in outcomes.items():
        if label is not None:
            answer = model.nodes[at].label
            confusion[label, answer] += rows
            by_leaf[at][label] += rows
            held[label] += rows
            given[answer] += rows
    if not held:
        raise TreegenError("the table has no rows with a label, so there is nothing to evaluate")
    if unlabelled := sum(outcomes.values()) - held.total():
        log.warning(f"skipped {count_in_words(unlabelled, 'row')} with no label")
    new_labels = sorted(held.keys() - set(model.classes), key=lambda new: (-held[new], str(new)))
    if new_labels:
        listed = list_unseen({label: held[label] for label in new_labels}, model.classes)
        log.warning(f"labels that the model never saw count as wrong: {listed}")

    positive = positive_class(model) if positive is None else positive
    rates_own_label = positive is None
    if not model.has_counts:
        positive = None
    elif positive is None:
        shares = model.overall.probabilities
        # A label that only an override gives has no rows.
        positive = model.classes[shares.index(min(filter(None, shares), default=0.0))]
    by_rule = [
        _rule_figures(model, rule, by_leaf[rule.position], None if rates_own_label else positive)
        for rule in rules(model)
    ]
    groups = [
        (model.nodes[at].probabilities, tuple(rows[label] for label in model.classes))
        for at, rows in sorted(by_leaf.items())
        if model.nodes[at].probabilities and not rows.keys().isdisjoint(model.classes)
    ]
    return Evaluation(
        model.target,
        model.objective,
        held.total(),
        sum(rule.right for rule in by_rule),
        dict(confusion),
        tuple(
            ClassFigures(label, held[label], given[label], confusion[label, label])
            for label in (*model.classes, *new_labels)
        ),
        tuple(by_rule),
        positive,
        rates_own_label,
        tuple(groups),
        sum(rows.total() for at, rows in by_leaf.items() if not model.nodes[at].probabilities),
        frozenset(
            at
            for at, rows in enumerate(model.overall.counts)
            if not rows and not held[model.classes[at]]
        ),
    )


def _rule_figures(
    model: Model, rule: Rule, rows: Counter[Label | None], rated: Label | None
) -> RuleFigures:
    """`rows` holds the rule's rows by true label. The rates are of `rated`, or else its label."""
    leaf = rule.leaf
    rated = leaf.label if rated is None else rated
    expected = observed = None
    if model.has_counts and rated is not None:
        observed = _share(rows[rated], rows.total())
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
        rows.total(),
        rows[leaf.label],
        expected,
        observed,
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
