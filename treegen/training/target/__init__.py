"""What is predicted: its impurity, its losses, and what a leaf answers.

`Target` is what the steps that all learners share know of it. classes.py and mean.py have the two.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from treegen.data.counting.counter import RowCounter
from treegen.data.counting.counts import Floats
from treegen.model import Label, Model, Node
from treegen.model.options import Options
from treegen.training.criteria import Criterion, Objective
from treegen.training.learned import Learned
from treegen.training.nodes import Sums, TreeNode
from treegen.training.policy.monotone import Monotone


class Answer(NamedTuple):
    label: Label
    # As `Node.estimate`: empty where the probabilities are the shares of the leaf's rows.
    estimate: tuple[float, ...] = ()
    # Of a mean, for a monotone constraint to pool. Rounding twice could move a leaf by a step.
    unrounded: float | None = None


@dataclass(frozen=True, eq=False)
class Target(ABC):
    name: str
    # The classes. A mean has none.
    labels: tuple[Label, ...]
    # Of the rows that are learned from, without class weights.
    whole: Sums
    # The weight that a mass of 1 stands for; None where the rows have no weights.
    unit: float | None
    # By class; None where they are all equal.
    weights: Floats | None
    # Whether leaves' answers are smoothed, as they are unless the table is fitted exactly.
    is_smoothed: bool

    def weigh(self, counter: RowCounter) -> RowCounter:
        return counter if self.weights is None else counter.weighted(self.weights)

    def weighted(self, counts: Sums) -> Sums:
        if (weights := self.weights) is None:
            return counts
        mass = {at: part * float(weights[at]) for at, part in counts.mass.items() if weights[at]}
        return Sums(counts.rows, mass)

    @property
    @abstractmethod
    def criterion(self) -> Criterion: ...

    @abstractmethod
    def objective(self, options: Options) -> Objective: ...

    @property
    def min_leaf(self) -> int:
        """The rows that a new leaf needs, whatever the options allow."""
        return 1

    # --- The model

    @abstractmethod
    def answers(self, learned: Learned, old: Model | None) -> dict[TreeNode, Answer]:
        """Of each leaf, before monotone constraints and locks."""

    @abstractmethod
    def counted(self, counts: Sums) -> Node:
        """A node of the model with these counts and weights."""

    @abstractmethod
    def model(self, options: Options, **parts: Any) -> Model:
        """From its `features`, `nodes` and `ordered` rules."""

    # --- Monotone constraints

    @abstractmethod
    def level(self, leaf: TreeNode, answer: Answer) -> float:
        """The number that a constraint orders."""

    @abstractmethod
    def answer_at(self, level: float) -> Answer:
        """A higher level never gives a lower answer."""

    @property
    def is_sized_for_labels(self) -> bool:
        """Whether a split is there to part two labels, and not two levels."""
        return False

    # --- Retraining

    @abstractmethod
    def converted_label(self, label: Label | None) -> Label | None:
        """An old model's label as a leaf would now answer it; None if none can."""

    @abstractmethod
    def is_as_before(
        self, nodes: Sequence[TreeNode], old: Model, monotone: Monotone | None
    ) -> bool:
        """Whether the old model's nodes, which have as many rows as they had, have their targets.

        The counts are under class weights.
        """

    @abstractmethod
    def old_answers(self, old: Model, leaves: Iterable[Node]) -> Sums:
        """As if each of the old leaves' rows had the target that the leaf answers."""

    @abstractmethod
    def distance(self, wanted: Sums, choice: Sums) -> float:
        """Between what two leaves would answer."""
