"""`treegen show`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from treegen.cli.console import Default, ModelPath, deliver, notice, tell_of_findings

if TYPE_CHECKING:
    from treegen.model import Model
    from treegen.review.differences import Change


def show(
    model_path: ModelPath,
    form: Annotated[
        Literal["tree", "rules", "dict"],
        typer.Option("--as", help="`dict` is the nested dict, as a Python literal."),
    ] = "tree",
    default: Default = None,
) -> None:
    """Print a model."""
    from treegen.model.describing import display
    from treegen.review.revisions import load_version

    model = load_version(str(model_path), default)
    forms = {"tree": display.as_tree, "rules": display.as_rules, "dict": display.as_dict}
    deliver(forms[form](model))
    tell_of_findings(model, model_path)
    if form == "dict":
        _tell_of_differences(model)


def _tell_of_differences(model: "Model") -> None:
    from treegen.formats.nested import from_dict
    from treegen.review.diff import diff

    objective = "mean" if model.predicts_mean else "label"
    result = diff(model, from_dict(model.to_dict(), objective=objective), tolerance=0)
    # The first change of each kind serves as its example.
    examples: dict[str, Change] = {}
    for change in result.changes:
        if any(result.example(change)[name] is None for name in change.when):
            examples.setdefault("missing values", change)
        else:
            examples.setdefault("unseen categories", change)
    for kind, change in examples.items():
        example = result.example(change)
        row = {name: example[name] for name in change.when}
        notice(f"The dict answers differently from the model for {kind}, as in {row!r}.")
    if result.reading_changes:
        names = ", ".join(map(repr, result.reading_changes))
        notice(f"The dict may answer differently for cells that need cleaning, in {names}.")
