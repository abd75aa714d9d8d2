"""What all commands share: common options, and where results and notices go."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from treegen.files import check_writable, write_texts

ModelPath = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model file, or a nested dict as JSON, a Python literal or a pickle.",
    ),
]
OutputPath = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]
Default = Annotated[
    str | None,
    typer.Option(metavar="LABEL", help="What a nested dict answers where it has no branch."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file even if treegen did not write it.")
]


def notice(text: str) -> None:
    print(text, file=sys.stderr)


def deliver(
    text: str, output: Path | None = None, *, inputs: Iterable[Path] = (), force: bool = False
) -> None:
    """Send a result to its file, or else to standard output."""
    if output is None or str(output) == "-":
        sys.stdout.write(text)
    else:
        check_writable(output, inputs=inputs, force=force)
        write_texts({output: text})
