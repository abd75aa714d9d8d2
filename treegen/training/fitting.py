"""One training run: choose the objective, get a tree of the right size, and report on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from treegen.model import Model
from treegen.model.options import Options
from treegen.system.garbage_collection import collector_paused
from treegen.training.finishing import finish, leaf_probabilities
from treegen.training.growing.grower import Progress, no_progress
from treegen.training.lists.fitting import check_shape, learn_list
from treegen.training.nodes import set_counts
from treegen.training.notices import log_notices
from treegen.training.objective import LogLoss
from treegen.training.policy import constraints
from treegen.training.probability import ranking
from treegen.training.probability.distilling import distil
from treegen.training.probability.ranking import Folds
from treegen.training.probability.student import Student
from treegen.training.result import Fit
from treegen.training.retraining.fitting import refit
from treegen.training.run import Run
from treegen.training.samples.sampling import Sampled
from treegen.training.samples.source import Source
from treegen.training.sizing.cross_validation import CrossValidated, cross_validate
from treegen.training.sizing.pruning import prune_by_cost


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
    run = Run(source, options, old, progress or no_progress, explain)
    constraints.warn_of_dropped_columns(options, old)
    if options.shape == "list":
        result = _learn_list(run, report)
    elif old and constraints.has_first_split(old, options):
        result = refit(run, old)
    else:
        result = _distil(run, run.student, report) if run.student else _cross_validate(run, report)
        if old:
            result = replace(result, old=old, regrown=(0,))
    log_notices(result.model, options)
    return result


def _cross_validate(run: Run, report: bool) -> Fit:
    def learn(sample: Sampled, grown_on: Sequence[int] | None) -> CrossValidated:
        return cross_validate(*sample, run.options, run.progress, report, grown_on)

    recount = None
    if run.samples.are_used:
        tree, sample = run.samples.learn(learn)
        recount = run.samples.count_all_rows(tree.root, sample.counter, counted=tree.grown_on)
        # All the rows may give both sides of a split the same answer.
        prune_by_cost(tree.root, run.params.objective, 0)
        source = Source.in_memory(sample.counter)
    else:
        tree = cross_validate(run.counter, run.params, run.options, run.progress, report)
        source = run.source
    if not run.goal.is_probability:
        sizes = {size: 1 - loss for size, loss in tree.losses_by_size().items()}
        if run.params.monotone and report:
            sizes = tree.accuracy_by_size(source.counter, run.params)
        accuracy = sizes.pop(tree.root.count_leaves(), None)
        # Putting the leaves in order may change their number.
        result = finish(run, tree.root, recount)
        if accuracy is not None:
            sizes = dict(sorted({**sizes, result.model.n_leaves: accuracy}.items()))
        return replace(result, accuracy=accuracy, baseline=run.baseline, sizes=sizes)
    result = finish(run, tree.root, recount)
    if not report:
        return result
    probabilities = partial(leaf_probabilities, run, LogLoss(tree.root.counts))
    by_size = tree.folds_by_size(source.plain_counter(), run.params, probabilities)
    return _with_ranking(result, by_size)


def _distil(run: Run, student: Student, report: bool) -> Fit:
    tree = distil(student, run.options.max_leaves, run.progress, report)
    recount = None
    if student.sample.is_whole:
        set_counts(run.counter, tree.root)
    else:
        recount = run.samples.count_all_rows(tree.root, student.counter)
    result = finish(run, tree.root, recount)
    if not (report and tree.folds):
        return result
    return _with_ranking(result, {**tree.other_sizes, result.model.n_leaves: tree.folds})


def _learn_list(run: Run, report: bool) -> Fit:
    student, of_tree = run.student, None
    if student and report and not run.old and len(run.schema.classes) == 2:
        of_tree = _distil(run, student, report).ranking
    return replace(learn_list(run), tree_auc=of_tree.scores.auc if of_tree else None)


def _with_ranking(result: Fit, by_size: Mapping[int, Folds]) -> Fit:
    if not by_size:
        return result
    return replace(result, ranking=ranking.summarize(result.model, by_size))
