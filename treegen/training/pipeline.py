"""A training run, from a dataset to a model and its report."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from treegen.data import Dataset, infer_schema
from treegen.model import Label, Model
from treegen.model.assembling.overrides import without_overrides
from treegen.model.options import Options
from treegen.system.garbage_collection import collector_paused
from treegen.training.answers import leaf_answers
from treegen.training.counting import count_all_rows
from treegen.training.export import to_model
from treegen.training.growing.grower import Progress, no_progress
from treegen.training.learned import Learned
from treegen.training.learners.mean import learn_mean
from treegen.training.learners.probability import has_teacher, learn_probabilities
from treegen.training.learners.retraining.learner import retrain
from treegen.training.learners.rule_list.learner import learn_list
from treegen.training.learners.tree import learn_tree
from treegen.training.notices import log_notices
from treegen.training.policy.constraints import has_first_split
from treegen.training.policy.overriding import OverriddenTable, Overrides
from treegen.training.report import Fit, summarize
from treegen.training.run import Run, check_shape, resolve


@collector_paused()
def train(
    dataset: Dataset,
    target: str | None,
    options: Options,
    *,
    old: Model | None = None,
    overrides: Model | None = None,
    class_names: Sequence[Label] = (),
    progress: Progress = no_progress,
    explain: bool = False,
    report: bool = True,
) -> Fit:
    """Learn a model, or retrain `old`. Without new `overrides`, those of `old` stay.

    With `class_names`, the target holds positions in them. Without `report`, no other size is
    measured, and an unpruned tree is not measured at all.
    """
    rules = Overrides(overrides, old)
    old = old and without_overrides(old)
    check_shape(options, old, explain)
    # Positions among class names are classes, however many of them are rare.
    to_read = replace(options, objective=options.objective or "label") if class_names else options
    schema = infer_schema(dataset, target, to_read, old, rules.columns)
    if class_names:
        schema = schema.with_class_names(class_names)
    if schema.counts:
        options = replace(options, count=schema.counts.name)
    table = OverriddenTable(rules, dataset, schema, options)
    run = resolve(dataset, table, options, old, progress, explain=explain, report=report)

    learned = _learner(run)(run)
    count_all_rows(run, learned)
    answers = leaf_answers(run, learned)
    model = replace(to_model(run, learned, answers), left_out=schema.left_out)

    fit = summarize(run, learned, model)
    log_notices(fit, options, is_reported=report)
    return replace(fit, model=table.put_before(fit.model))


def _learner(run: Run) -> Callable[[Run], Learned]:
    if run.options.shape == "list":
        return learn_list
    if run.old and has_first_split(run.old, run.options):
        return retrain
    if run.source.counter.schema.span:
        return learn_mean
    return learn_probabilities if has_teacher(run) else learn_tree
