"""What a training run works out once, before it grows anything."""

from dataclasses import replace
from functools import cached_property, partial

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.weights import without_gone_classes
from treegen.errors import TreegenError
from treegen.model import Model
from treegen.model.options import Options
from treegen.training import goal
from treegen.training.growing.grower import Progress
from treegen.training.nodes import TreeNode, count_classes
from treegen.training.params import tree_params
from treegen.training.policy import constraints
from treegen.training.probability.student import MOST_TAUGHT_CLASSES, Student
from treegen.training.samples.sampling import Samples
from treegen.training.samples.source import Source


class Run:
    def __init__(
        self, source: Source, options: Options, old: Model | None, progress: Progress, explain: bool
    ) -> None:
        self.source, self.options, self.progress, self.explain = source, options, progress, explain
        self.counter, self.schema, self.old = source.counter, source.counter.schema, old
        (self.whole,) = count_classes(self.counter, [self.counter.select(ALL_FOLDS)])
        if not self.whole.total_mass:
            raise TreegenError("every row has a weight of 0; give some rows or classes more")
        self.goal = goal.choose(options, old, self.schema.classes, self.whole)
        root = TreeNode(self.whole)
        self.params = tree_params(self.counter, options, root, self.goal.is_probability)
        if options.constrained:
            self._constrain()
        self.smooths = self.goal.is_probability and self.params.prune
        self.weighing = without_gone_classes(options, self.schema.classes, old)
        self.samples = Samples(source, self.whole, self.params, self.weighing, progress)

    def _constrain(self) -> None:
        classes, positive = self.schema.classes, self.goal.positive
        if positive is None and len(classes) == 2:
            # The model stores it, or a retraining could turn the constraint round.
            sizes = goal.population(self.options, self.whole)
            positive = classes[0 if sizes.get(0, 0) < sizes.get(1, 0) else 1]
            self.goal = replace(self.goal, positive=positive)
        self.params = replace(
            self.params,
            first=constraints.first_feature(self.schema, self.options),
            monotone=constraints.monotone_columns(self.schema, self.options, positive),
        )

    @cached_property
    def student(self) -> Student | None:
        has_few_classes = 2 <= len(self.schema.classes) <= MOST_TAUGHT_CLASSES
        if not (self.smooths and has_few_classes and self.schema.features):
            return None
        if not self.source.may_read(self.options.all_rows):
            return None
        self.progress("Estimating probabilities", 0, 1)
        sample = partial(self.source.sample, self.whole.rows, self.options.all_rows)
        # A list, or a tree of a given size, may have leaves that a small sample says little about.
        if self.options.shape == "tree" and not self.options.max_leaves:
            student = Student(sample(small=True), self.params, self.weighing)
            if not student.needs_more_rows:
                return student
        return Student(sample(), self.params, self.weighing)

    @cached_property
    def positive(self) -> int | None:
        """The position of the class of interest: as named, or the rarer of two by row weight."""
        classes = self.schema.classes
        if self.goal.positive is not None:
            return classes.index(self.goal.positive)
        if len(classes) != 2:
            return None
        counts = self.whole
        if self.options.class_weight:
            plain = self.source.plain_counter()
            (counts,) = count_classes(plain, [plain.select(ALL_FOLDS)])
        return 0 if counts.share(0) < counts.share(1) else 1

    @property
    def baseline(self) -> float:
        return self.whole.largest_mass / self.whole.total_mass
