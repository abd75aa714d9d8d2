"""A target of classes: its objective, positive class and class weights, and a leaf's answer."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treegen.data.counting.counts import Floats
from treegen.errors import TreegenError, option, unknown
from treegen.model import Feature, Label, Model, Node, rounded_estimate, rounded_weight
from treegen.model.assembling.cutoffs import class_named, label_for, with_cutoff
from treegen.model.options import Options
from treegen.model.values import find_class
from treegen.training import tuning
from treegen.training.criteria import Objective
from treegen.training.learned import Learned
from treegen.training.nodes import Sums, TreeNode
from treegen.training.policy.monotone import Monotone
from treegen.training.target import Answer, Target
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


@dataclass(frozen=True, eq=False)
class Classes(Target):
    is_probability: bool
    # The class of interest, and whether the model records it.
    positive: int | None
    records_positive: bool
    cutoff: float | None
    flag: float | None

    @property
    def criterion(self) -> Entropy:
        return Entropy()

    def objective(self, options: Options) -> Objective:
        if self.is_probability:
            return LogLoss(self.weighted(self.whole))
        if options.max_leaves and not options.prune:
            return MisclassificationThenEntropy()
        return Misclassification()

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

    def answers(self, learned: Learned, old: Model | None) -> dict[TreeNode, Answer]:
        root = learned.root
        estimates = learned.estimate(root) if learned.estimate and root.children else {}
        answers = {leaf: self._answer(leaf) for _, leaf in learned.rules}
        for leaf, source in self._nearest_with_weight(root).items():
            answers[leaf] = self._answer(source, estimates.get(leaf))
            if source is not leaf and not answers[leaf].estimate:
                shares = self.shares(leaf.counts if leaf.counts.total_mass else source.counts)
                answers[leaf] = answers[leaf]._replace(estimate=rounded_estimate(shares))
        for leaf in answers.keys() & learned.old_leaves.keys():
            assert old
            answers[leaf] = self._retrained(leaf, answers[leaf], learned.old_leaves[leaf], old)
        return answers

    def _nearest_with_weight(self, root: TreeNode) -> dict[TreeNode, TreeNode]:
        """For each leaf: itself, or its nearest ancestor with any weight if it has none."""
        nearest = {root: root}
        for node in root.breadth_first():
            for child in node.children:
                has_weight = self.weighted(child.counts).total_mass > 0
                nearest[child] = child if has_weight else nearest[node]
        return {node: source for node, source in nearest.items() if not node.children}

    def _answer(self, leaf: TreeNode, estimate: Sequence[float] | None = None) -> Answer:
        """`estimate` is a teacher's."""
        rounded: tuple[float, ...] = ()
        if self.is_smoothed:
            rounded = rounded_estimate(estimate or self.probabilities(leaf.counts))
        if self.is_probability and rounded:
            return self._with_likeliest(rounded)
        heaviest = heaviest_class(self.weighted(leaf.counts), leaf.default_label)
        return Answer(self.labels[heaviest], rounded)

    def likeliest(self, estimate: tuple[float, ...]) -> int:
        """The position of the likeliest class under the class weights."""
        return label_for(estimate if self.weights is None else (self.weights * estimate).tolist())

    def _with_likeliest(self, estimate: tuple[float, ...]) -> Answer:
        return Answer(self.labels[self.likeliest(estimate)], estimate)

    def _retrained(self, leaf: TreeNode, new: Answer, old: Node, old_model: Model) -> Answer:
        """The old leaf's answer stays wherever a new one would change the label on no evidence."""
        before = self.old_estimate(old, old_model.classes)
        has_cutoff = self.cutoff or self.flag or old_model.cutoff
        if before and (has_cutoff or (self.is_probability and self.is_smoothed)):
            return self._with_likeliest(before) if self._keeps_estimate(leaf, new, before) else new
        if old.label not in self.labels or (has_cutoff and leaf.counts.total_mass):
            return new
        position = self.labels.index(old.label)
        label = self.labels[position]
        if not leaf.counts.total_mass:
            return Answer(label, before or self._favouring(position, leaf.counts))
        if label == new.label or self._refutes_label(leaf, position):
            return new
        if self.weights is not None:
            return new._replace(label=label)
        return Answer(label, self._favouring(position, leaf.counts))

    def _keeps_estimate(self, leaf: TreeNode, new: Answer, before: tuple[float, ...]) -> bool:
        if not leaf.counts.total_mass:
            return True
        now = new.estimate or tuple(self.shares(leaf.counts))
        # A flagged share moves the cutoff, so there no label can be held.
        if self.flag or self._decision(before) == self._decision(now):
            return False
        return not _refutes(leaf.counts, before)

    def _refutes_label(self, leaf: TreeNode, label: int) -> bool:
        node = TreeNode(self.weighted(leaf.counts), default_label=label)
        errors = Misclassification()
        return errors.is_clearly_less(errors.loss(node), errors.old_loss(node), node)

    def _decision(self, estimate: tuple[float, ...]) -> int:
        if self.cutoff is None:
            return self.likeliest(estimate)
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

    def counted(self, counts: Sums) -> Node:
        classes = range(len(self.labels))
        rows = tuple(int(counts.rows.get(each, 0)) for each in classes)
        if not self.unit:
            return Node(counts=rows)
        weights = (rounded_weight(counts.mass.get(each, 0) * self.unit) for each in classes)
        return Node(counts=rows, weights=tuple(weights))

    def model(self, options: Options, **parts: Any) -> Model:
        """With its objective and positive class, and the labels that a cutoff gives."""
        model = Model(self.name, self.labels, options=options, **parts)
        if self.is_probability:
            model = replace(model, objective="probability")
        if self.records_positive and self.positive is not None:
            model = replace(model, positive=self.labels[self.positive])
        if self.cutoff is None and self.flag is None:
            return model
        return replace(with_cutoff(model, self.cutoff, self.flag), options=options)

    def level(self, leaf: TreeNode, answer: Answer) -> float:
        """The probability of the second of two classes."""
        return answer.estimate[1] if answer.estimate else leaf.counts.share(1)

    def answer_at(self, level: float) -> Answer:
        return self._with_likeliest(rounded_estimate([1 - level, level]))

    @property
    def is_sized_for_labels(self) -> bool:
        return self.is_smoothed and not (self.is_probability or self.cutoff or self.flag)

    def converted_label(self, label: Label | None) -> Label | None:
        return self.labels[self.labels.index(label)] if label in self.labels else None

    def is_as_before(
        self, nodes: Sequence[TreeNode], old: Model, monotone: Monotone | None
    ) -> bool:
        pairs = zip(nodes, old.nodes, strict=True)
        return all(self._has_same_shares(node.counts, was, old) for node, was in pairs)

    def _has_same_shares(self, counts: Sums, was: Node, old: Model) -> bool:
        masses = dict(zip(old.classes, was.weights or was.counts, strict=False))
        mass = {at: float(masses.get(label, 0)) for at, label in enumerate(self.labels)}
        pairs = zip(self.shares(counts), self.shares(self.weighted(Sums(mass, mass))), strict=True)
        # A saved weight is rounded.
        return all(math.isclose(*pair, abs_tol=1e-4) for pair in pairs)

    def old_answers(self, old: Model, leaves: Iterable[Node]) -> Sums:
        """By each leaf's probabilities, or its label where it has none."""
        mass = dict.fromkeys(range(len(self.labels)), 0.0)
        for leaf in leaves:
            probabilities = dict(zip(old.classes, leaf.probabilities, strict=False))
            for at, label in enumerate(self.labels):
                mass[at] += (leaf.rows or 1) * probabilities.get(label, label == leaf.label)
        return self.weighted(Sums(mass, mass))

    def distance(self, wanted: Sums, choice: Sums) -> float:
        """Between their shares, which is at most 2. Another label is further than any of those."""
        gap = sum(abs(wanted.share(label) - choice.share(label)) for label in wanted.mass)
        return gap if heaviest_class(choice) == heaviest_class(wanted) else gap + 3


def resolve_classes(
    column: Feature,
    whole: Sums,
    unit: float | None,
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
        unit=unit,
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
