"""What a user should know about the model that a run gave, and which option would change it."""

import logging
from collections.abc import Sequence

from treegen.errors import option
from treegen.model import Model
from treegen.model.assembling.ordered import entries
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.model.expressions import predicates
from treegen.model.importance import explained_variances
from treegen.model.options import Options
from treegen.training.report import Fit
from treegen.training.tuning import MOST_READ_LEAVES, NEARLY_AS_GOOD, SMALL_ROWS

_log = logging.getLogger("treegen")
_MOST_LISTED = 5
# A column may be a leak if it leaves this share of a single leaf's errors, or less. In a table of
# fewer rows, a simple rule is the likelier reason.
_ERRORS_LEFT, _FEWEST_ROWS = 0.1, 100
# For a mean, the share of the variance. One honest column often explains nine tenths.
_VARIANCE_LEFT = 0.03


def log_notices(fit: Fit, options: Options, is_reported: bool) -> None:
    model = fit.model
    root, shape = model.overall, options.shape
    if root.rows <= SMALL_ROWS and options.algorithm == "auto":
        rows = count_in_words(root.rows, "row")
        limited = options.max_leaves or options.max_depth is not None or options.min_leaf > 1
        how = "exactly, within the limits given" if limited else "exactly"
        how += ", but for the rounding of leaves" if model.predicts_mean else ""
        _log.info(f"A table of {rows} is too small to cross-validate, so it is fitted {how}.")
    if leak := leak_notice(model):
        _log.warning(leak)
    # A printed report says this beside its held-out figure.
    if fit.memorised and not (is_reported and model.held_out):
        _log.warning(
            f"The {shape} leans on {fit.memorised!r}, so it holds only for values of it already "
            f"seen; for new ones, pass {option('group', fit.memorised)}."
        )
    if smaller := _smaller_size(fit):
        _log.warning(
            f"The {shape} has {model.n_leaves:,} leaves, and {smaller:,} come within a point of it "
            f"on held-out rows; pass {option('max_leaves', smaller)} for a shorter one."
        )
    if not model.predicts_mean:
        _log_unanswered(model, options)
    elif not model.deviation:
        value = value_in_words(model.nodes[0].label)
        _log.warning(f"Every row has {value} in {model.target!r}; check {option('target')}.")
    elif model.n_leaves == 1:
        fault = "The tree is a single leaf, so it gives every row the mean"
        _log.warning(f"{fault}; try {_remedy(model, options)}.")


def _log_unanswered(model: Model, options: Options) -> None:
    """Of classes that the model never predicts."""
    shape = options.shape
    part = "rule" if shape == "list" else "leaf"
    trivial = f"is a single {part}"
    answers = {node.label for node in model.nodes}
    unanswered = [value_in_words(label) for label in model.classes if label not in answers]
    if len(model.classes) == 1:
        fix = f"check {option('target')}"
        label = value_in_words(model.classes[0])
        _log.warning(f"The {shape} {trivial}, as every label is {label}; {fix}.")
    elif model.objective == "probability":
        if model.n_leaves == 1:
            fault = f"The {shape} {trivial}, so it ranks no row above another"
            _log.warning(f"{fault}; try {_remedy(model, options)}.")
        elif unanswered and model.cutoff is None and model.positive not in answers | {None}:
            _log.info(
                f"No {part} has {value_in_words(model.positive)} as its likeliest class. Use the "
                f"probability, or set the label with {option('cutoff')} or {option('flag')}."
            )
    elif unanswered and model.cutoff is not None:
        _log.warning(f"At this cutoff the {shape} never predicts {unanswered[0]}; try another.")
    elif unanswered:
        classes = ", ".join(unanswered[:_MOST_LISTED])
        if len(unanswered) > _MOST_LISTED:
            classes += f" and {len(unanswered) - _MOST_LISTED:,} more"
        fault = f"{trivial} and never" if model.n_leaves == 1 else "never"
        _log.warning(f"The {shape} {fault} predicts {classes}; try {_remedy(model, options)}.")


def _smaller_size(fit: Fit) -> int | None:
    """For a large model: the least size whose held-out accuracy, AUC or R² is within a point."""
    scores = dict(fit.sizes)
    if fit.ranking:
        scores = {size: each.auc or 0 for size, each in fit.ranking.sizes.items()}
    own_size = fit.model.n_leaves
    if own_size <= MOST_READ_LEAVES or own_size not in scores:
        return None
    least = min(size for size in scores if scores[size] >= scores[own_size] - NEARLY_AS_GOOD)
    return least if least < own_size else None


def _remedy(model: Model, options: Options) -> str:
    counts = model.overall.counts
    if options.max_depth == 0 or options.max_leaves == 1:
        return f"a higher {option('max_depth' if options.max_depth == 0 else 'max_leaves')}"
    remedies = []
    if model.objective == "label" and max(counts) > 1.2 * min(counts):
        if sum(counts) > SMALL_ROWS and (len(counts) == 2 or model.n_leaves == 1):
            remedies.append(option("objective", "probability"))
        elif options.class_weight != "balanced":
            remedies.append(option("class_weight", "balanced"))
    if options.max_leaves is not None:
        remedies.append(f"a higher {option('max_leaves')}")
    if options.max_depth is not None:
        remedies.append(f"a higher {option('max_depth')}")
    if options.min_leaf > 1:
        remedies.append(f"a lower {option('min_leaf')}")
    if (
        model.objective == "label"
        and options.prune
        and options.shape == "tree"
        and options.algorithm == "auto"
        and sum(counts) > SMALL_ROWS
    ):
        remedies.append(option("prune", False))
    return " or ".join([*remedies, "more telling columns"][:2])


def leak_notice(model: Model) -> str | None:
    """Of a column that alone gives the label away. The model has no overrides."""
    whole = model.overall
    if whole.rows < _FEWEST_ROWS or len(model.features) == 1:
        return None
    if (name := _leaking_column(model)) is None:
        return None
    return (
        f"{name!r} alone gives the {'target' if model.predicts_mean else 'label'} away, "
        "so it may be a leak; "
        f"if it is known only after the outcome, pass {option('ignore', [name])}."
    )


def _leaking_column(model: Model) -> str | None:
    if not model.tested:
        return None
    if model.predicts_mean:
        explained = explained_variances(model, model.deviation or 0)
        return next((name for name in model.tested if explained[name] > 1 - _VARIANCE_LEFT), None)
    errors_with = _list_errors if model.ordered else _tree_errors
    most_errors = _ERRORS_LEFT * _errors(model.overall.counts)
    return next((name for name in model.tested if errors_with(model, name) < most_errors), None)


def _tree_errors(model: Model, name: str) -> int:
    """Of the splits at the top of the tree that all test this column."""
    errors, nodes = 0, [model.nodes[0]]
    while nodes:
        node = nodes.pop()
        if node.split and node.split.feature == name:
            nodes += [model.nodes[child] for child in node.children]
        else:
            errors += _errors(node.counts)
    return errors


def _list_errors(model: Model, name: str) -> int:
    """Of the rules that test this column alone, at most.

    The counts do not say where those rules would send the rows that another rule takes before
    them, so all of these count as errors.
    """
    errors = 0
    others: list[tuple[int, ...]] = []
    for entry in entries(model):
        if all(test.feature == name for test in predicates(entry.when)):
            errors += sum(sum(counts) for counts in others) + _errors(entry.leaf.counts)
            others.clear()
        elif entry.leaf.counts:
            others.append(entry.leaf.counts)
    by_class = zip(model.nodes[0].counts, *others, strict=True)
    return errors + _errors([sum(counts) for counts in by_class])


def _errors(counts: Sequence[int]) -> int:
    return sum(counts) - max(counts, default=0)
