"""`treegen edit`: change a model without its data."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treegen.cli.console import ForceModel, deliver, notice
from treegen.errors import TreegenError, nearest

if TYPE_CHECKING:
    from treegen.model import Label, Model


def edit(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")],
    cutoff: Annotated[
        str | None,
        typer.Option(metavar="P", help="Answer the positive class from this probability up."),
    ] = None,
    flag: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="Answer it for about this share of rows, as in 10%."),
    ] = None,
    no_cutoff: Annotated[
        bool, typer.Option("--no-cutoff", help="Answer the likeliest class again.")
    ] = False,
    positive: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="The class of interest. By default the rarer of two."),
    ] = None,
    overrides: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Put these hand-written rules before the tree."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here instead."),
    ] = None,
    force: ForceModel = False,
) -> None:
    """Change a model's cutoff or its overrides. It needs no data."""
    from treegen.formats import is_hand_written, load_runnable
    from treegen.formats.model_file import to_text
    from treegen.model.assembling.editing import edited
    from treegen.project.config import FILE_NAME
    from treegen.project.policy import check_keeps_policy
    from treegen.system.files import check_writable

    if is_hand_written(output or model_path):
        raise TreegenError(
            f"{output or model_path} is a name for hand-written rules, and the result is a model "
            "file; pass -o NAME.model.json"
        )
    old = load_runnable(model_path)
    written = None if overrides is None else load_runnable(overrides)
    new = edited(old, cutoff, flag, positive, no_cutoff, written)
    if output is None and new == old:
        notice(f"{model_path} has these settings already; nothing was written.")
        return
    output = output or model_path
    to_file = str(output) != "-"
    if to_file:
        check_writable(output, inputs=[overrides] if overrides else [], force=force, model=True)
        settings = {"cutoff": cutoff, "flag": flag, "positive": positive, "overrides": overrides}
        given = [name for name, value in settings.items() if value is not None]
        given += ["no_cutoff"] if no_cutoff else []
        check_keeps_policy(output, new, given, force=force, can_retrain=False)
    deliver(to_text(new), output, force=True)
    if overrides is not None:
        for line in _changed_overrides(old, new):
            notice(line)
    if cutoff or flag or positive or no_cutoff:
        for line in _changed_cutoff(old, new):
            notice(line)
    if to_file:
        reminder = ""
        if output == model_path and (output.parent / FILE_NAME).exists():
            folder = [] if output.parent == Path() else [str(output.parent)]
            command = shlex.join(["treegen", "generate", *folder])
            reminder = f". Run `{command}` to update its outputs."
        notice(f"Wrote {output}{reminder}")


def _changed_overrides(old: "Model", new: "Model") -> Iterator[str]:
    from treegen.model.assembling.ordered import entries
    from treegen.model.assembling.overrides import can_be_unseen, seen_categories
    from treegen.model.solving.findings import findings

    before, after = (len(entries(model, "written")) for model in (old, new))
    yield f"Overrides: {before:,} -> {after:,}"
    columns = [[each.name for each in model.features] for model in (old, new)]
    for what, (known, now) in (("column", columns), ("label", (old.classes, new.classes))):
        for name in (each for each in now if each not in known):
            close = nearest(str(name), list(map(str, known)))
            hint = "." if close is None else f"; did you mean {close!r}?"
            yield f"The overrides add the {what} {name!r}, which the model did not have{hint}"
    if new.options and new.options.unseen is not None:
        seen = seen_categories(new)
        for name, feature in new.tested.items():
            if can_be_unseen(feature) and name not in seen:
                yield (
                    f"--unseen does not cover {name!r} until you retrain, "
                    "as the model does not list its categories."
                )
    yield from findings(new)
    if new.outdated_counts:
        yield "Rows per leaf are not shown until you retrain, as the overrides take some of them."


def _changed_cutoff(old: "Model", new: "Model") -> Iterator[str]:
    from treegen.model.assembling.cutoffs import flagged_share, positive_class
    from treegen.model.describing.rates import percent_in_words
    from treegen.model.describing.wording import count_in_words, value_in_words
    from treegen.model.rules import rules

    def setting(value: "Label | None") -> str:
        return "none" if value is None else value_in_words(value)

    positive = positive_class(new)
    if positive != positive_class(old):
        yield f"Positive class: {setting(positive_class(old))} -> {setting(positive)}"
    if new.cutoff != old.cutoff:
        yield f"Cutoff: {setting(old.cutoff)} -> {setting(new.cutoff)}"
    labels = {rule.id: rule.leaf.label for rule in rules(old)}
    changed = sum(rule.id in labels and labels[rule.id] != rule.leaf.label for rule in rules(new))
    yield f"Labels changed: {changed:,} of {count_in_words(new.n_leaves, 'leaf', 'leaves')}"
    if positive is not None and not new.outdated_counts:
        before, after = (percent_in_words(flagged_share(model, positive)) for model in (old, new))
        yield f"Training rows labelled {value_in_words(positive)}: {before} -> {after}"
