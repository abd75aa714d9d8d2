"""What a user should know about the model that a run gave, and which option would change it."""

import logging

from treegen.errors import option
from treegen.model import Model
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.model.options import Options
from treegen.training.leaks import leak_notice
from treegen.training.params import SMALL_ROWS

_log = logging.getLogger("treegen")
_MOST_LISTED = 5


def log_notices(model: Model, options: Options) -> None:
    root, shape = model.overall, options.shape
    part = "rule" if shape == "list" else "leaf"
    trivial = f"is a single {part}"
    if root.rows <= SMALL_ROWS and options.algorithm == "auto":
        rows = count_in_words(root.rows, "row")
        limited = options.max_leaves or options.max_depth is not None or options.min_leaf > 1
        how = "exactly, within the limits given" if limited else "exactly"
        _log.info(f"A table of {rows} is too small to cross-validate, so it is fitted {how}.")
    if leak := leak_notice(model):
        _log.warning(leak)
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
