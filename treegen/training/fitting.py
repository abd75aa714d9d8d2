"""One training run: choose the objective, get a tree of the right size, and report on it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.memory import MemoryCounter
from treegen.data.counting.weights import class_weights, without_gone_classes
from treegen.data.table import RANDOM_ROWS, HeldOut
from treegen.errors import TreegenError
from treegen.model import Model, Node, Split
from treegen.model.options import Options
from treegen.system.garbage_collection import collector_paused
from treegen.training import answers, goal
from treegen.training.export import Answer, model_features, to_model
from treegen.training.grower import Progress, no_progress
from treegen.training.information import gains_at_splits
from treegen.training.lists.fitting import ListRun, check_shape
from treegen.training.nodes import ClassCounts, TreeNode, count_classes, set_counts
from treegen.training.notices import log_notices
from treegen.training.objective import LogLoss
from treegen.training.params import SMALL_ROWS, tree_params
from treegen.training.policy import constraints
from treegen.training.probability import ranking
from treegen.training.probability.probabilities import smoothed
from treegen.training.probability.ranking import Folds, Ranking
from treegen.training.probability.student import MOST_TAUGHT_CLASSES, Student
from treegen.training.pruning import prune_by_cost
from treegen.training.retraining.regrowing import retrain
from treegen.training.sampling import Sampled, Samples
from treegen.training.sizing import CrossValidated, cross_validate, distil
from treegen.training.source import Source


@dataclass(frozen=True)
class Fit:
    model: Model
    held_out: HeldOut = RANDOM_ROWS
    # The rows that the splits were chosen from, if they were not all.
    sampled_rows: int | None = None
    # Of a label model, on held-out rows, by weight if there are weights. None if none were.
    accuracy: float | None = None
    # The accuracy of always guessing the majority.
    baseline: float = 0.0
    # Held-out accuracy by number of leaves, for a few sizes that include the model's own.
    sizes: Mapping[int, float] = field(default_factory=dict)
    # Of a probability model, on held-out rows.
    ranking: Ranking | None = None
    # Beside a list of segments: the held-out AUC of the tree for the same options.
    tree_auc: float | None = None
    # For each split, by its position in the model: each usable feature's gain in bits.
    gains: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    # After retraining: the old model, and the positions in it of what changed.
    old: Model | None = None
    regrown: tuple[int, ...] = ()
    moved: tuple[int, ...] = ()
    # The new split at each of the positions that moved.
    moves: Mapping[int, Split] = field(default_factory=dict)
    relabelled: tuple[int, ...] = ()


@collector_paused()
def fit(
    source: Source,
    options: Options,
    *,
    old: Model | None = None,
    progress: Progress | None = None,
    explain: bool = False,
    report: bool = True,
) -> Fit:
    """Train a tree, or retrain `old`. Without `report`, rows are held out only to prune."""
    check_shape(options, old, explain)
    run = _Run(source, options, old, progress or no_progress, explain)
    constraints.warn_of_dropped_columns(options, old)
    if options.shape == "list":
        result = run.learn_list(report)
    elif old and constraints.has_first_split(old, options):
        result = run.retrain(old)
    else:
        result = run.distil(run.student, report) if run.student else run.cross_validate(report)
        if old:
            result = replace(result, old=old, regrown=(0,))
    log_notices(result.model, options)
    return result


class _Run:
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
        self.samples = Samples(source, self.whole, self.params, self.weighing)
        # Once a sample's tree has met all the rows: its counts without class weights.
        self._plain_counts: dict[TreeNode, ClassCounts] = {}
        self._sampled_rows: int | None = None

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

    def cross_validate(self, report: bool) -> Fit:
        def learn(sample: Sampled, grown_on: Sequence[int] | None) -> CrossValidated:
            return cross_validate(*sample, self.options, self.progress, report, grown_on)

        if self.samples.are_used:
            tree, sample = self.samples.learn(learn)
            self._count_all_rows(
                tree.root, sample.counter, tree.root.counts.n_rows, counted=tree.grown_on
            )
            # All the rows may give both sides of a split the same answer.
            prune_by_cost(tree.root, self.params.objective, 0)
            source = Source.in_memory(sample.counter)
        else:
            tree = cross_validate(self.counter, self.params, self.options, self.progress, report)
            source = self.source
        if not self.goal.is_probability:
            sizes = {size: 1 - loss for size, loss in tree.losses_by_size().items()}
            if self.params.monotone and report:
                sizes = tree.accuracy_by_size(source.counter, self.params)
            accuracy = sizes.pop(tree.root.count_leaves(), None)
            # Putting the leaves in order may change their number.
            result = self._finish(tree.root)
            if accuracy is not None:
                sizes = dict(sorted({**sizes, result.model.n_leaves: accuracy}.items()))
            baseline = self.whole.largest_mass / self.whole.total_mass
            return replace(result, accuracy=accuracy, baseline=baseline, sizes=sizes)
        result = self._finish(tree.root)
        if not report:
            return result
        probabilities = partial(self._probabilities, LogLoss(tree.root.counts))
        by_size = tree.folds_by_size(source.plain_counter(), self.params, probabilities)
        return self._with_ranking(result, by_size)

    def distil(self, student: Student, report: bool) -> Fit:
        tree = distil(student, self.options.max_leaves, self.progress, report)
        if student.sample.is_whole:
            set_counts(self.counter, tree.root)
        else:
            self._count_all_rows(tree.root, student.counter, student.counter.schema.rows)
        result = self._finish(tree.root)
        if not (report and tree.folds):
            return result
        return self._with_ranking(result, {**tree.other_sizes, result.model.n_leaves: tree.folds})

    def learn_list(self, report: bool) -> Fit:
        student, of_tree = self.student, None
        if student and report and not self.old and len(self.schema.classes) == 2:
            of_tree = self.distil(student, report).ranking
        run = ListRun(
            self.source, self.options, self.whole, self.goal, self.params, self.old, self.progress
        )
        result = Fit(**run.learn(student)._asdict(), held_out=self.schema.held_out, old=self.old)
        baseline = self.whole.largest_mass / self.whole.total_mass
        return replace(result, baseline=baseline, tree_auc=of_tree.scores.auc if of_tree else None)

    def retrain(self, old: Model) -> Fit:
        # Twice what a leaf must repay in a new tree, so that the same rows give the same tree.
        leaf_cost = 2 * self.student.leaf_cost if self.student else 0
        sample = self.samples.largest() if self.samples.are_used else None
        counter, params = sample or (self.counter, self.params)
        nodes, regrown, moved = retrain(
            counter, old, self.options, params, leaf_cost, self.progress
        )
        if sample:
            fixed = set(nodes) - regrown - moved
            self._count_all_rows(nodes[0], sample.counter, sample.counter.schema.rows, fixed)
        kept = {leaf for leaf in nodes[0].leaves() if not leaf.locked} - regrown
        pairs = zip(nodes, old.nodes, strict=True)
        old_leaves = {node: old_node for node, old_node in pairs if node in kept}
        # A small table is fitted exactly, so there every row is evidence enough.
        result = self._finish(nodes[0], old_leaves if self.schema.rows > SMALL_ROWS else {})
        new_nodes = dict(zip(nodes[0].preorder(), result.model.nodes, strict=True))
        # A constraint may have cut more branches off.
        pairs = zip(nodes, old.nodes, strict=True)
        regrown |= {node for node, was in pairs if was.split and not node.split}
        regrown, moved = regrown & new_nodes.keys(), (moved & new_nodes.keys()) - regrown
        relabelled = {
            node
            for node, was in old_leaves.items()
            if node in new_nodes and new_nodes[node].label != was.label
        }

        def positions(chosen: set[TreeNode]) -> tuple[int, ...]:
            return tuple(position for position, node in enumerate(nodes) if node in chosen)

        return replace(
            result,
            old=old,
            regrown=positions(regrown),
            moved=positions(moved),
            moves={at: node.split for at, node in enumerate(nodes) if node in moved and node.split},
            relabelled=positions(relabelled),
        )

    def _count_all_rows(
        self,
        root: TreeNode,
        sample: MemoryCounter,
        n_sampled: int,
        fixed: Collection[TreeNode] = (),
        counted: Collection[int] = (),
    ) -> None:
        self.progress("Counting every row", 0, 1)
        self._plain_counts = self.samples.count_all_rows(root, sample, fixed, counted)
        self._sampled_rows = n_sampled if n_sampled < self.schema.rows else None

    def _finish(self, root: TreeNode, old_leaves: Mapping[TreeNode, Node] | None = None) -> Fit:
        """The model. The tree's counts lose their class weights on the way."""
        classes, old_leaves = self.schema.classes, old_leaves or {}
        constraints.check_first_split(root, self.options)
        gains = gains_at_splits(self.counter, root, self.params) if self.explain else {}
        objective = self.params.objective
        # The labels of a cutoff are not the likeliest, so it is their probabilities that are kept.
        had_cutoff = self.old is not None and self.old.cutoff is not None
        labels = answers.label_answers(root, objective, {} if had_cutoff else old_leaves, classes)
        outvoted = [leaf for leaf in old_leaves if labels[leaf].label != objective.label(leaf)]
        plain = self.source.plain_counter()
        for node, counts in self._plain_counts.items():
            node.counts = counts
        if plain is not self.counter and not self._plain_counts:
            set_counts(plain, root)
        if self.smooths:
            labels = self._estimate(root, old_leaves)
        elif had_cutoff:
            for leaf, answer in self._estimate(root, old_leaves).items():
                if answer.is_old:
                    labels[leaf] = answer
        elif not self.weighing.class_weight:
            for leaf in outvoted:
                labels[leaf] = answers.favouring(labels[leaf].label, leaf.counts, len(classes))
        if monotone := self.params.monotone:
            splits = root.preorder()
            is_cut = self.goal.cutoff is not None or self.goal.flag is not None
            by_label = self.params.prune and not (self.goal.is_probability or is_cut)
            weights = self._class_weights(root)
            labels = constraints.monotone_answers(root, labels, monotone, weights, by_label)
            by_node = {splits[position]: found for position, found in gains.items()}
            gains = {
                at: by_node[node]
                for at, node in enumerate(root.preorder())
                if node.split and node in by_node
            }
        features = model_features(root, self.schema, self.params.rare, self.old)
        model = to_model(root, labels, plain.schema, features, self.options)
        model = self.goal.apply(model)
        if monotone:
            constraints.check_locked_labels(root, model, monotone)
        return Fit(model, self.schema.held_out, self._sampled_rows, gains=gains)

    def _class_weights(self, root: TreeNode) -> list[float]:
        """The root's counts have no class weights."""
        classes = self.schema.classes
        masses = np.array([root.counts.share(label) for label in range(len(classes))])
        return [float(each) for each in class_weights(self.weighing, classes, lambda: masses)]

    def _estimate(
        self, root: TreeNode, old_leaves: Mapping[TreeNode, Node]
    ) -> dict[TreeNode, Answer]:
        classes, student = self.schema.classes, self.student
        soft = student.soft_counts([root]) if student and root.children else {}
        log_loss = LogLoss(root.counts)

        def estimate(leaf: TreeNode) -> list[float]:
            if student and soft:
                return smoothed(leaf.counts, soft[leaf], len(classes), student.counter.schema.rows)
            return self._probabilities(log_loss, leaf.counts)

        weights = self._class_weights(root)
        before = answers.old_estimates(self.old, old_leaves, classes) if self.old else {}
        positive = None
        if self.goal.positive is not None:
            positive = classes.index(self.goal.positive)
        elif len(classes) == 2:
            positive = 0 if root.counts.share(0) < root.counts.share(1) else 1
        return answers.estimated_answers(
            root, estimate, weights, before, positive, self.goal.cutoff
        )

    def _probabilities(self, log_loss: LogLoss, counts: ClassCounts) -> list[float]:
        share = partial(log_loss.probability, counts) if self.smooths else counts.share
        return [share(label) for label in range(len(self.schema.classes))]

    def _with_ranking(self, result: Fit, by_size: Mapping[int, Folds]) -> Fit:
        if not by_size:
            return result
        return replace(result, ranking=ranking.summarize(result.model, by_size))
