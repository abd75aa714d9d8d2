"""What all commands share: common options, and where results and notices go."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treegen.system.files import check_writable, write_texts, writing_to

if TYPE_CHECKING:
    from treegen.model import Model

ModelPath = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model file, a CASE as FILE.sql#COLUMN, a decision table (.csv or .xlsx), "
        "or a nested dict as JSON, a Python literal or a pickle.",
    ),
]
OutputPath = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]
Default = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL",
        help="The answer where a nested dict or a CASE has none.",
    ),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file even if treegen did not write it.")
]
ForceModel = Annotated[
    bool,
    typer.Option(
        "--force", help="Replace a file even if treegen did not write it, or its policy is lost."
    ),
]


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter, so that commands can share options."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for parameter in inspect.signature(command).parameters.values():
        group: Any = parameter.annotation
        if is_dataclass(group):
            groups[parameter.name] = group
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        grouped = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **grouped)

    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    expanded.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in keywords}
    return expanded


def notice(text: str) -> None:
    print(text, file=sys.stderr)


def deliver(
    text: str, output: Path | None = None, *, inputs: Iterable[Path] = (), force: bool = False
) -> None:
    """Send a result to its file, or else to standard output."""
    if output is None or str(output) == "-":
        with writing_to("standard output"):
            print(text, end="", flush=True)
    else:
        check_writable(output, inputs=inputs, force=force)
        write_texts({output: text})


def tell_of_findings(model: "Model", path: Path) -> None:
    """For rules that a person wrote, say which can never fire and what none answers."""
    from treegen.formats import is_hand_written

    if is_hand_written(path) or any(not rule.learned for rule in model.ordered):
        from treegen.model.solving.findings import findings

        for finding in findings(model):
            notice(f"{path}: {finding}")
