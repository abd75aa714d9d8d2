"""What a model records of its training, in words: held-out figures, and its policy."""

from collections.abc import Iterator

from treegen.errors import option
from treegen.model import Model
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import amount_in_words, rule_title, value_in_words
from treegen.model.policy import Policy


def held_out_in_words(model: Model) -> list[str]:
    """The figures beside their baseline, and then which rows were held out, if not random ones."""
    if (figures := model.held_out) is None:
        return []
    caveat = ""
    if figures.memorised is not None:
        fix = f"for new ones, pass {option('group', figures.memorised)}"
        caveat = f", but only for values of {figures.memorised!r} already seen ({fix})"
    is_weighted = model.nodes[0].weights or (model.options and model.options.class_weight)
    held_out = "Weighted held-out" if is_weighted else "Held-out"
    lines = []
    if figures.accuracy is not None:
        what = "accuracy" if model.cutoff is None else "accuracy without the cutoff"
        lines.append(
            f"{held_out} {what}: {percent_in_words(figures.accuracy)}{caveat}; "
            f"always guessing the majority: {percent_in_words(figures.baseline)}."
        )
    if figures.log_loss is not None:
        auc = "none, as those rows have one class" if figures.auc is None else f"{figures.auc:.3f}"
        lines.append(
            f"Held-out AUC: {auc}{caveat}; log-loss: {figures.log_loss:.4f}, "
            f"against {figures.baseline:.4f} for one rate for all."
        )
    if figures.r2 is not None and figures.rmse is not None:
        lines.append(
            f"{held_out} R²: {figures.r2:z.3f}{caveat}; RMSE: {amount_in_words(figures.rmse)}, "
            f"against {amount_in_words(figures.baseline)} for one mean for all."
        )
    if figures.kind == "groups":
        lines.append(f"Rows with the same {figures.column!r} were held out together.")
    elif figures.kind == "latest":
        lines.append(f"The latest rows by {figures.column!r} were held out.")
    return lines


def policy_in_words(model: Model) -> Iterator[str]:
    """A sentence for each piece."""
    policy = Policy.of(model)
    positive = value_in_words(policy.positive)
    if model.cutoff is not None:
        line = f"The answer is {positive} from a probability of {value_in_words(model.cutoff)} up"
        if policy.flag:
            line += f", which was chosen with the aim of flagging {percent_in_words(policy.flag)}"
        yield f"{line}."
    elif policy.positive is not None:
        yield f"The class of interest is {positive}."
    if policy.split_first is not None:
        yield f"The tree tests {value_in_words(policy.split_first)} first."
    yield from monotone_in_words(model)
    if policy.monotone and not model.has_counts:
        yield "That held in training, and an edit by hand may have changed it."
    elif policy.monotone and any(not rule.learned for rule in model.ordered):
        yield "That holds where no override applies."
    for index, rule in enumerate(model.ordered):
        label = value_in_words(model.nodes[rule.position].label)
        if rule.origin == "written" and not model.is_written_rules:
            yield f"By an override, {rule_title(index, rule.name)} answers {label}."
        elif rule.origin == "unseen":
            yield f"By {rule_title(index, None)}, a category that training never saw gets {label}."
    for lock in policy.locks.values():
        yield f"The {'split' if lock.label is None else 'answer'} {lock.place} is locked."


def monotone_in_words(model: Model) -> Iterator[str]:
    if model.options is None or (model.positive is None and not model.predicts_mean):
        return
    what = "mean" if model.predicts_mean else f"probability of {value_in_words(model.positive)}"
    for verb, names in ("falls", model.options.increasing), ("rises", model.options.decreasing):
        if names:
            yield f"The {what} never {verb} with {', '.join(map(value_in_words, names))}."
