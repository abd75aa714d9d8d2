"""`treegen show`."""

from typing import Annotated, Literal

import typer

from treegen.cli.console import Default, ModelPath, deliver


def show(
    model_path: ModelPath,
    form: Annotated[
        Literal["tree", "rules", "dict"],
        typer.Option("--as", help="`dict` is the nested dict, as a Python literal."),
    ] = "tree",
    default: Default = None,
) -> None:
    """Print a model."""
    from treegen import display
    from treegen.formats import load

    deliver(getattr(display, f"as_{form}")(load(model_path, default)))
