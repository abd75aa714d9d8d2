"""`treegen prove`."""

from pathlib import Path
from typing import Annotated

import typer

from treegen.cli.console import Default, ModelPath, deliver, notice


def prove(
    model_path: ModelPath,
    when: Annotated[
        str, typer.Option(metavar="CONDITION", help="In SQL, such as: age < 18 AND region = 'EU'.")
    ],
    always: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Every such row gets this label.")
    ] = None,
    never: Annotated[
        str | None, typer.Option(metavar="LABEL", help="No such row gets this label.")
    ] = None,
    at_least: Annotated[
        str | None,
        typer.Option(
            metavar="X", help="Its number, or its positive class's probability, is X or more."
        ),
    ] = None,
    at_most: Annotated[str | None, typer.Option(metavar="X", help="That is X or less.")] = None,
    default: Default = None,
) -> None:
    """Decide a claim over all possible inputs. Exit 1 with a row that breaks it."""
    from treegen.project.column_types import listed_whole_numbers
    from treegen.review import proof
    from treegen.review.claims import Claim
    from treegen.review.revisions import load_version

    model = load_version(str(model_path), default)
    claim = Claim(when, always, never, at_least, at_most)
    result = proof.prove(model, claim, listed_whole_numbers(Path(model_path)))
    for note in result.notes:
        notice(note)
    deliver(f"{result}\n")
    raise typer.Exit(0 if result.holds else 1)
