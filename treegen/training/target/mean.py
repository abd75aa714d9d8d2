"""A target that is a number: a leaf answers its mean, shrunk and rounded."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from treegen.data.counting.counter import Schema
from treegen.data.counting.moments import Span, as_statistics
from treegen.errors import TreegenError, option
from treegen.model import Label, Model, Node, plain_number, rounded_weight
from treegen.model.options import Options
from treegen.model.values import as_mean, kind_of
from treegen.training import tuning
from treegen.training.learned import Learned
from treegen.training.nodes import NO_ROWS, Sums, TreeNode
from treegen.training.policy.monotone import Monotone
from treegen.training.target import Answer, Target
from treegen.training.target.squared_error import Spread, SquaredError

# The options that are about classes.
_CLASS_OPTIONS = "cutoff", "flag", "positive", "class_weight"
# A leaf is rounded to the largest power of ten that is at most this share of the deviation.
_COARSEST_STEP = 0.002
# The mass of each row of an old leaf.
_ROW_MASS = 2.0**32


@dataclass(frozen=True, eq=False)
class Mean(Target):
    span: Span

    @cached_property
    def _variance(self) -> float:
        whole = Spread.of(self.whole)
        return whole.squares / whole.mass

    @cached_property
    def deviation(self) -> float:
        return float(f"{self.unscaled_error(self._variance):.6g}")

    def unscaled_error(self, variance: float) -> float:
        """The root of a scaled mean square, in the target's units."""
        return min(math.sqrt(variance) / self.span.factor, sys.float_info.max)

    @cached_property
    def criterion(self) -> SquaredError:
        return SquaredError(self._variance or 1, self.is_smoothed)

    def objective(self, options: Options) -> SquaredError:
        return self.criterion

    @property
    def min_leaf(self) -> int:
        return tuning.FEWEST_MEAN_ROWS if self.is_smoothed else 1

    def answers(self, learned: Learned, old: Model | None) -> dict[TreeNode, Answer]:
        values = self.criterion.values(learned.root)
        answers = {leaf: self._answer(values[leaf]) for leaf in learned.root.leaves()}
        for leaf in answers.keys() & learned.old_leaves.keys():
            before = self.converted_label(learned.old_leaves[leaf].label)
            if before is not None and not leaf.counts.total_mass:
                answers[leaf] = Answer(before)
        return answers

    def _answer(self, scaled: float) -> Answer:
        value = self.span.unscaled(scaled)
        return self.answer_at(value)._replace(unrounded=value)

    def counted(self, counts: Sums) -> Node:
        weights = (rounded_weight(counts.total_mass * self.unit),) if self.unit else ()
        return Node(counts=(counts.n_rows,), weights=weights)

    def model(self, options: Options, **parts: Any) -> Model:
        return Model(
            self.name, (), options=options, objective="mean", deviation=self.deviation, **parts
        )

    def level(self, leaf: TreeNode, answer: Answer) -> float:
        return float(answer.label) if answer.unrounded is None else answer.unrounded

    def answer_at(self, level: float) -> Answer:
        if not self.deviation:
            return Answer(level)
        places = -(Decimal(self.deviation) * Decimal(_COARSEST_STEP)).adjusted()
        try:
            # Adding zero turns -0.0 into 0.0.
            return Answer(round(level, places) + 0.0)
        except OverflowError:
            # The very largest doubles would round up to infinity.
            return Answer(level)

    def converted_label(self, label: Label | None) -> float | None:
        return float(label) if label is not None and kind_of(label) == "number" else None

    def is_as_before(
        self, nodes: Sequence[TreeNode], old: Model, monotone: Monotone | None
    ) -> bool:
        """A node keeps no sum of its targets, so this goes by the deviation and the answers."""
        values, root = self.criterion.values(nodes[0]), nodes[0]
        masses = {leaf: leaf.counts.total_mass for leaf in root.leaves()}
        if monotone:
            values = monotone.pooled(root, values, masses)
        rounding = _COARSEST_STEP * self.deviation
        return old.deviation == self.deviation and all(
            was.label is not None
            and abs(self.span.unscaled(values[node]) - float(was.label)) <= rounding
            for node, was in zip(nodes, old.nodes, strict=True)
            if masses.get(node) and not node.locked
        )

    def old_answers(self, old: Model, leaves: Iterable[Node]) -> Sums:
        sums = NO_ROWS
        for leaf in leaves:
            if (value := self.converted_label(leaf.label)) is not None:
                rows, scaled = leaf.rows or 1, self.span.scaled(np.array([value]))
                statistics = as_statistics(np.array([rows * _ROW_MASS]), scaled)
                sums += Sums({0: rows}, {at: float(part[0]) for at, part in enumerate(statistics)})
        return sums

    def distance(self, wanted: Sums, choice: Sums) -> float:
        return abs(Spread.of(wanted).mean - Spread.of(choice).mean)


def resolve_mean(name: str, schema: Schema, whole: Sums, options: Options, is_pruned: bool) -> Mean:
    assert schema.span
    if not whole.total_mass:
        raise TreegenError("every row has a weight of 0; give some rows more")
    if schema.span.low < schema.span.high and not Spread.of(whole).squares:
        low, high = (plain_number(end) for end in (schema.span.low, schema.span.high))
        raise TreegenError(
            f"{name!r} runs from {low} to {high}, but its extremes weigh so little that the spread "
            "of the other rows is lost beside them; drop or cap those extremes"
        )
    unit = None if options.weight is None else schema.unit
    return Mean(name, (), whole, unit, None, is_pruned, schema.span)


def mean_options(name: str, options: Options, explain: bool) -> Options:
    """With a number for `unseen`. Those that are about classes are refused."""
    refused = [option(each) for each in _CLASS_OPTIONS if getattr(options, each) is not None]
    if options.shape == "list":
        refused.append(option("shape", "list"))
    if explain:
        refused.append(option("explain"))
    if refused:
        raise TreegenError(
            f"{refused[0]} is for classes, and this predicts the mean of {name!r}; leave it out"
        )
    return options if options.unseen is None else replace(options, unseen=as_mean(options.unseen))
