"""A target of classes: its objective, positive class and class weights, and a leaf's answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import RowCounter
from treegen.data.counting.counts import Floats
from treegen.errors import TreegenError, option, unknown
from treegen.model import Feature, Label, Model, Node, rounded_estimate
from treegen.model.assembling.cutoffs import class_named, label_for, with_cutoff
from treegen.model.options import Options
from treegen.model.values import find_class
from treegen.training import tuning
from treegen.training.criteria import Objective
from treegen.training.nodes import Sums, TreeNode
from treegen.training.target.entropy import Entropy
from treegen.training.target.objectives import (
    LogLoss,
    Misclassification,
    MisclassificationThenEntropy,
    heaviest_class,
    m_estimate,
)

# Laplace's rule: the rows that are added to a pruned tree's leaf, so that none is certain.
_PRIOR_ROWS = 2


class Answer(NamedTuple):
    # A position in the classes.
    label: int
    # As `Node.estimate`: empty where the probabilities are the shares of the leaf's rows.
    estimate: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Classes:
    name: str
    labels: tuple[Label, ...]
    # Of the rows that are learned from, without class weights.
    whole: Sums
    # By class; None where they are all equal.
    weights: Floats | None
    is_probability: bool
    # Whether leaves' probabilities are smoothed, as they are unless the table is fitted exactly.
    is_smoothed: bool
    # The class of interest, and whether the model records it.
    positive: int | None
    records_positive: bool
    cutoff: float | None
    flag: float | None

    criterion = Entropy()

    def objective(self, options: Options) -> Objective:
        if self.is_probability:
            return LogLoss(self.weighted(self.whole))
        if options.max_leaves and not options.prune:
            return MisclassificationThenEntropy()
        return Misclassification()

    def weigh(self, counter: RowCounter) -> RowCounter:
        return counter if self.weights is None else counter.weighted(self.weights)

    def weighted(self, counts: Sums) -> Sums:
        if (weights := self.weights) is None:
            return counts
        mass = {at: part * float(weights[at]) for at, part in counts.mass.items() if weights[at]}
        return Sums(counts.rows, mass)

    def shares(self, counts: Sums) -> list[float]:
        return [counts.share(label) for label in range(len(self.labels))]

    def probabilities(self, counts: Sums) -> list[float]:
        """Of a leaf with these rows, where there is no teacher to draw on."""
        if not self.is_smoothed:
            return self.shares(counts)
        if self.is_probability:
            return _m_estimates(counts, self.shares(self.whole), 1)
        # The prior's classes all weigh the same, so that it changes no label.
        prior = np.ones(len(self.labels))
        if self.weights is not None:
            prior /= np.where(self.weights > 0, self.weights, self.weights.max())
        return _m_estimates(counts, (prior / prior.sum()).tolist(), _PRIOR_ROWS)

    def answer(self, leaf: TreeNode, estimate: Sequence[float] | None = None) -> Answer:
        """`estimate` is a teacher's."""
        rounded: tuple[float, ...] = ()
        if self.is_smoothed:
            rounded = rounded_estimate(estimate or self.probabilities(leaf.counts))
        if self.is_probability and rounded:
            return self.likeliest(rounded)
        return Answer(heaviest_class(self.weighted(leaf.counts), leaf.default_label), rounded)

    def likeliest(self, estimate: tuple[float, ...]) -> Answer:
        """Under the class weights."""
        weighted = estimate if self.weights is None else (self.weights * estimate).tolist()
        return Answer(label_for(weighted), estimate)

    def retrained(self, leaf: TreeNode, new: Answer, old: Node, old_model: Model) -> Answer:
        """The old leaf's answer stays wherever a new one would change the label on no evidence."""
        before = self.old_estimate(old, old_model.classes)
        has_cutoff = self.cutoff or self.flag or old_model.cutoff
        if before and (has_cutoff or (self.is_probability and self.is_smoothed)):
            is_kept = not leaf.counts.total_mass
            # A flagged share moves the cutoff, so there no label can be held.
            if not (is_kept or self.flag):
                now = new.estimate or tuple(self.shares(leaf.counts))
                changes = self._decision(before) != self._decision(now)
                is_kept = changes and not _refutes(leaf.counts, before)
            return self.likeliest(before) if is_kept else new
        if old.label not in self.labels or (has_cutoff and leaf.counts.total_mass):
            return new
        label = self.labels.index(old.label)
        if not leaf.counts.total_mass:
            return Answer(label, before or self._favouring(label, leaf.counts))
        weighted = TreeNode(self.weighted(leaf.counts), default_label=label)
        errors = Misclassification()
        is_refuted = errors.is_clearly_less(
            errors.loss(weighted), errors.old_loss(weighted), weighted
        )
        if label == new.label or is_refuted:
            return new
        if self.weights is not None:
            return new._replace(label=label)
        return Answer(label, self._favouring(label, leaf.counts))

    def _decision(self, estimate: tuple[float, ...]) -> int:
        if self.cutoff is None:
            return self.likeliest(estimate).label
        return label_for(estimate, self.positive, self.cutoff)

    def old_estimate(self, old: Node, old_classes: Sequence[Label]) -> tuple[float, ...]:
        """Of the classes that there are now; empty if the old leaf gave them nothing."""
        known = dict(zip(old_classes, old.probabilities, strict=False))
        parts = [known.get(label, 0) for label in self.labels]
        return rounded_estimate([part / sum(parts) for part in parts]) if any(parts) else ()

    def _favouring(self, label: int, counts: Sums) -> tuple[float, ...]:
        """For a label that is kept against the counts: with just enough rows added to lead."""
        rows = [share * counts.n_rows + 1 for share in self.shares(counts)]
        rows[label] = max(rows) + 1
        return rounded_estimate([part / sum(rows) for part in rows])

    def apply(self, model: Model) -> Model:
        """The model with its objective and positive class, and the labels that a cutoff gives."""
        if self.is_probability:
            model = replace(model, objective="probability")
        if self.records_positive and self.positive is not None:
            model = replace(model, positive=self.labels[self.positive])
        if self.cutoff is None and self.flag is None:
            return model
        return replace(with_cutoff(model, self.cutoff, self.flag), options=model.options)


def resolve_classes(
    column: Feature,
    whole: Sums,
    with_overridden: Sequence[float] | None,
    options: Options,
    old: Model | None,
    is_pruned: bool,
) -> Classes:
    """Each choice is as given, or as in the old model, or else follows from the class sizes.

    Sizes are under row weights and never class weights. `with_overridden` has them for the whole
    table, where overrides take some of its rows.
    """
    labels = column.categories
    sizes = [whole.mass.get(label, 0) for label in range(len(labels))]
    weights = _class_weights(options, labels, np.array(sizes, np.float64), old)
    objective = options.objective
    # A model file that was edited by hand opens without counts, and so without its objective.
    if objective is None and old and (old.has_counts or old.options is None):
        objective = old.objective
    if objective is None and _has_rare_class(sizes) and whole.n_rows > tuning.SMALL_ROWS:
        objective = "probability"
    named = _named_positive(labels, options, old)
    positive = named
    if named is None:
        positive = _default_positive(with_overridden or sizes, options)
    is_probability = objective == "probability"
    is_used = is_probability or options.cutoff or options.flag or options.constrained
    return Classes(
        name=column.name,
        labels=labels,
        whole=whole,
        weights=weights,
        is_probability=is_probability,
        is_smoothed=is_pruned,
        positive=positive,
        records_positive=bool(is_used or with_overridden or named is not None),
        cutoff=options.cutoff,
        flag=options.flag,
    )


def _has_rare_class(sizes: Sequence[float]) -> bool:
    return len(sizes) == 2 and 0 < min(sizes) < tuning.RARE_CLASS_SHARE * sum(sizes)


def _named_positive(labels: Sequence[Label], options: Options, old: Model | None) -> int | None:
    if options.positive is not None:
        return labels.index(class_named(labels, options.positive))
    if old is None or old.positive is None:
        return None
    if old.positive in labels:
        return labels.index(old.positive)
    if options.cutoff or options.flag or options.increasing or options.decreasing:
        raise TreegenError(
            f"no row has {old.positive!r}, the class of the old model's cutoff or constraints; "
            f"name another with {option('positive')}"
        )
    return None


def _default_positive(sizes: Sequence[float], options: Options) -> int | None:
    """The rarer of two classes."""
    if len(sizes) != 2:
        if options.cutoff or options.flag:
            raise TreegenError(f"a cutoff applies to one class; name it with {option('positive')}")
        return None
    if (options.increasing or options.decreasing) and not _has_rare_class(sizes):
        # Which class is the rarer could change with the next table, and turn the constraint round.
        constraint = option("increasing" if options.increasing else "decreasing")
        raise TreegenError(
            f"neither class is rare, so {constraint} could be about either; "
            f"name the class with {option('positive')}"
        )
    return 0 if sizes[0] < sizes[1] else 1


def _class_weights(
    options: Options, labels: Sequence[Label], sizes: Floats, old: Model | None
) -> Floats | None:
    weights = np.ones(len(labels))
    if options.class_weight == "balanced":
        np.divide(sizes.max(), sizes, out=weights, where=sizes > 0)
    else:
        # A weight that comes from the old model may name a class that the new rows lack.
        is_inherited = old and old.options and old.options.class_weight == options.class_weight
        for name, weight in options.class_weight or ():
            if (label := find_class(labels, name)) is not None:
                weights[labels.index(label)] = weight
            elif not is_inherited:
                raise unknown("class", str(name), map(str, labels), option("class_weight"))
    if not weights[sizes > 0].any():
        raise TreegenError("every row has a weight of 0; give some rows or classes more")
    if weights.min() == weights.max():
        return None
    # Scaled by a power of two, which rounds nothing, so that no product can overflow.
    return np.ldexp(weights, -math.frexp(weights.max())[1])


def _m_estimates(counts: Sums, prior: Sequence[float], prior_rows: float) -> list[float]:
    return [m_estimate(counts, label, share, prior_rows) for label, share in enumerate(prior)]


def _refutes(counts: Sums, probabilities: Sequence[float]) -> bool:
    """A likelihood-ratio test. Probabilities are floored, so that no one row can be enough."""
    shares = {label: counts.share(label) for label, mass in counts.mass.items() if mass}
    nats = counts.n_rows * sum(
        share * math.log(share / max(probabilities[label], 0.05 / counts.n_rows))
        for label, share in shares.items()
    )
    return nats > tuning.CLEARLY**2
