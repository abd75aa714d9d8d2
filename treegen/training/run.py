"""What a training run resolves once, before it grows anything."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

from treegen.data import Dataset
from treegen.data.counting.counter import RowCounter
from treegen.errors import TreegenError, option
from treegen.model import Model
from treegen.model.describing.rates import percent_in_words
from treegen.model.limits import MAX_DEPTH
from treegen.model.options import Options
from treegen.training import tuning
from treegen.training.growing.categories import find_rare_categories
from treegen.training.growing.grower import Progress
from treegen.training.growing.params import TreeParams
from treegen.training.nodes import TreeNode, sum_all_rows
from treegen.training.policy import constraints
from treegen.training.policy.overriding import OverriddenTable
from treegen.training.sampling import Sample, Source, open_source
from treegen.training.target import Target
from treegen.training.target.classes import Classes, resolve_classes
from treegen.training.target.mean import mean_options, resolve_mean
from treegen.training.textbook import check_explainable

_log = logging.getLogger("treegen")

# The options that shape a tree, and have no meaning for a list.
_TREE_OPTIONS = "algorithm", "max_depth", "prune", "split_first", "increasing", "decreasing"


@dataclass(frozen=True)
class Run:
    # The rows that no override takes.
    source: Source
    target: Target
    options: Options
    # Without its overrides.
    old: Model | None
    progress: Progress
    explain: bool
    report: bool

    @property
    def classes(self) -> Classes:
        """The target, for the learners that take no mean."""
        assert isinstance(self.target, Classes)
        return self.target

    @cached_property
    def params(self) -> TreeParams:
        """For the whole table. A tree is grown with those that `training_set` gives."""
        options, schema = self.options, self.source.counter.schema
        prune = is_pruned(options, schema.rows)
        multiway = options.algorithm == "id3" or schema.rows <= tuning.SMALL_ROWS
        max_depth = options.max_depth
        if max_depth is None and (prune or options.max_leaves):
            max_depth = MAX_DEPTH
        if max_depth and options.max_leaves:
            max_depth = min(max_depth, options.max_leaves - 1)
        most_exact_rows = min(tuning.LARGE_ROWS, tuning.MOST_EXACT_COUNTS / schema.n_strata)
        return TreeParams(
            self.target.criterion,
            self.target.objective(options),
            multiway,
            prune=prune,
            gain_ratio=options.criterion == "gain-ratio",
            all_cuts=schema.rows <= most_exact_rows,
            min_leaf=max(options.min_leaf, self.target.min_leaf),
            max_depth=max_depth,
            rare=None if multiway else find_rare_categories(schema),
            first=constraints.first_feature(schema, options),
            monotone=constraints.monotone_columns(schema, options, self.target),
        )

    def training_set(self, sample: Sample | None = None) -> tuple[RowCounter, TreeParams]:
        """The sample or else the table, under the class weights, and the parameters for it."""
        params, counter = self.params, sample.counter if sample else self.source.counter
        if sample:
            rare = params.rare and find_rare_categories(counter.schema)
            params = replace(params, min_leaf=sample.min_leaf(params.min_leaf), rare=rare)
        counter = self.target.weigh(counter)
        whole = self.source.whole if counter is self.source.counter else sum_all_rows(counter)
        min_loss = self._least_share * params.objective.loss(TreeNode(whole))
        # A split that gains far less than the first would never pay the price of its leaf.
        share = tuning.LOSS_PER_FIRST_GAIN * self._least_share if params.objective.leaf_cost else 0
        return counter, replace(params, min_loss=min_loss, min_gain_share=share)

    @property
    def _least_share(self) -> float:
        """Of the loss of a single leaf: less than this could not repay a split."""
        if self.options.max_leaves:
            return 1 / (tuning.GROWN_PER_KEPT * self.options.max_leaves)
        if not self.params.prune:
            return 0
        return self.params.objective.leaf_cost or 1 / tuning.MOST_GROWN


def resolve(
    dataset: Dataset,
    table: OverriddenTable,
    options: Options,
    old: Model | None,
    progress: Progress,
    *,
    explain: bool,
    report: bool,
) -> Run:
    column = table.schema.labels.feature
    if not column.categorical:
        options = mean_options(column.name, options, explain)
    source = open_source(dataset, table.schema, options)
    if explain:
        check_explainable(source.counter)
    schema, whole = source.counter.schema, source.whole
    pruned = is_pruned(options, whole.n_rows)
    target: Target
    if column.categorical:
        sizes = table.class_sizes
        target = resolve_classes(column, whole, schema.unit, sizes, options, old, pruned)
    else:
        target = resolve_mean(column.name, schema, whole, options, pruned)
    progress = _log_progress if dataset.in_engine else progress
    return Run(source, target, options, old, progress, explain, report)


def is_pruned(options: Options, n_rows: int) -> bool:
    return options.prune and options.algorithm != "id3" and n_rows > tuning.SMALL_ROWS


def check_shape(options: Options, old: Model | None, explain: bool) -> None:
    """Refuse what a list cannot honour, and retraining that would change the shape."""
    was = old and (old.options.shape if old.options else "tree")
    if was and was != options.shape:
        fix = f"train without {option('old')}"
        raise TreegenError(f"the old model is a {was}, not a {options.shape}; {fix}")
    if options.shape != "list":
        return
    default = Options()
    given = [name for name in _TREE_OPTIONS if getattr(options, name) != getattr(default, name)]
    refused = [option(name, False) if name == "prune" else option(name) for name in given]
    if explain:
        refused.append(option("explain"))
    if refused:
        shape = option("shape", "list")
        raise TreegenError(f"{refused[0]} applies only to a tree; leave out it or {shape}")


def _log_progress(stage: str, done: int, total: int) -> None:
    """In an engine a level takes a while, so each is logged as it starts."""
    _log.info(f"{stage} ({percent_in_words(done / total)} done)" if done else stage)
