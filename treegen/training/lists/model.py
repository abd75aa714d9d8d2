"""Between a list's rules and a model: counting all the rows, and reading an old list."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from treegen.data.counting.counter import RowCounter, Schema
from treegen.data.counting.counts import by_class
from treegen.data.counting.weights import class_weights
from treegen.errors import TreegenError, option
from treegen.model import Feature, Match, Model, Node, rounded_estimate
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.cutoffs import label_for
from treegen.model.assembling.ordered import Entry, entries, with_ordered
from treegen.model.expressions import Predicate, as_region, predicates
from treegen.model.options import Options
from treegen.training.answers import favouring
from treegen.training.export import Answer, model_features, to_model
from treegen.training.growing.categories import RareCategories
from treegen.training.lists.candidates import Candidate, single_conditions
from treegen.training.nodes import NO_ROWS, ClassCounts, TreeNode
from treegen.training.objective import LogLoss, Objective


def old_rules(
    old: Model, schema: Schema, positive: int | None
) -> tuple[list[Candidate], int | None]:
    """An old list's rules and the label of its `else`, without those of classes that are gone."""
    features = {feature.name: feature for feature in schema.features}
    fix = f"train without {option('old')}"
    for name, was in old.tested.items():
        now = features.get(name)
        if now is None or (now.kind, now.categorical) != (was.kind, was.categorical):
            fault = "has another type now" if now else "is not among the features"
            raise TreegenError(f"the old model tests {name!r}, which {fault}; {fix}")
    labels = {label: position for position, label in enumerate(schema.classes)}
    rules = []
    for entry in entries(old):
        when = bound_to(entry.when, features)
        if as_region(when) is None:
            raise TreegenError(f"a rule of the old list has an `or`; {fix}")
        conditions = tuple(single_conditions(predicates(when)))
        if positive is not None:
            rules.append(Candidate(conditions, 1))
        elif entry.leaf.label in labels:
            rules.append(Candidate(conditions, labels[entry.leaf.label]))
    default = old.nodes[0].label
    return rules, None if default is None else labels.get(default)


@dataclass(frozen=True)
class ListBuilder:
    # Of all the rows, without class weights.
    counter: RowCounter
    weight_options: Options
    rare: RareCategories | None
    positive: int | None
    old: Model | None

    def build(self, found: Sequence[Candidate], options: Options) -> Model:
        """A sample's rule may fail on all the rows. It is then left out, and they are recounted."""
        rules = list(found)
        while True:
            leaves = self._count(rules)
            answers = self._answers(rules, leaves)
            if (failed := self._first_failed(leaves, answers, options.min_leaf)) is None:
                break
            del rules[failed]
        schema = self.counter.schema

        def node(leaf: TreeNode, answer: Answer) -> Node:
            return to_model(leaf, {leaf: answer}, schema, (), options).nodes[0]

        *nodes, last = map(node, leaves, answers)
        model = Model(schema.target, schema.classes, self._features(rules), (last,), options)
        pairs = zip(rules, nodes, strict=True)
        return with_ordered(model, [Entry(rule.when, leaf, learned=True) for rule, leaf in pairs])

    def _count(self, rules: Sequence[Candidate]) -> list[TreeNode]:
        rows, mass = self.counter.total_first_met([rule.when for rule in rules])
        return list(map(TreeNode, map(ClassCounts, by_class(rows), by_class(mass))))

    def _answers(self, rules: Sequence[Candidate], leaves: Sequence[TreeNode]) -> list[Answer]:
        classes = self.counter.schema.classes
        whole = sum((leaf.counts for leaf in leaves), NO_ROWS)
        shares = np.array([whole.share(label) for label in range(len(classes))])
        weights = class_weights(self.weight_options, classes, lambda: shares)
        if self.positive is not None:
            return [_estimate(leaf, LogLoss(whole), weights.tolist()) for leaf in leaves]
        old, default = old_rules(self.old, self.counter.schema, None) if self.old else ([], None)
        labels = [*(rule.label if rule in old else None for rule in rules), default]
        return [
            self._label(leaf.counts, weights.tolist(), label)
            for leaf, label in zip(leaves, labels, strict=True)
        ]

    def _label(self, counts: ClassCounts, weights: Sequence[float], old: int | None) -> Answer:
        """The heaviest class, or the old label unless that is clearly worse."""
        mass = {label: part * weights[label] for label, part in counts.mass.items()}
        errors, leaf = Objective(), TreeNode(ClassCounts(counts.rows, mass), default_label=old or 0)
        best = errors.label(leaf)
        if old in (None, best) or errors.is_clearly_less(
            errors.loss(leaf), errors.old_loss(leaf), leaf
        ):
            return Answer(best)
        if self.weight_options.class_weight:
            return Answer(leaf.default_label)
        return favouring(leaf.default_label, counts, len(weights))

    def _first_failed(
        self, leaves: Sequence[TreeNode], answers: Sequence[Answer], min_rows: int
    ) -> int | None:
        """The position of a rule that is too small, out of order or needless."""
        if (last := len(leaves) - 2) < 0:
            return None
        for position, leaf in enumerate(leaves):
            if leaf.counts.n_rows < min_rows or not leaf.counts.total_mass:
                return min(position, last)
        if (positive := self.positive) is None:
            return last if answers[last].label == answers[-1].label else None
        rates = [
            (leaf.counts.share(positive), answer.estimate[positive])
            for leaf, answer in zip(leaves, answers, strict=True)
        ]
        for position, ((rate, estimate), (next_rate, next_estimate)) in enumerate(pairwise(rates)):
            if rate < next_rate or estimate <= next_estimate:
                return position
        return None

    def _features(self, rules: Sequence[Candidate]) -> tuple[Feature, ...]:
        """Those of a tree that names the same features and categories."""

        def naming(test: Predicate) -> TreeNode:
            values = tuple(test.condition.only or test.condition.excluded)
            return TreeNode(split=Match(test.feature, (values,), 0, 0))

        root = TreeNode(children=[naming(test) for rule in rules for test in rule.conditions])
        return tuple(model_features(root, self.counter.schema, self.rare, self.old))


def _estimate(leaf: TreeNode, log_loss: LogLoss, weights: Sequence[float]) -> Answer:
    chances = [log_loss.probability(leaf.counts, label) for label in range(len(weights))]
    estimate = rounded_estimate(chances)
    weighted = [chance * weight for chance, weight in zip(estimate, weights, strict=True)]
    return Answer(label_for(weighted), estimate)
