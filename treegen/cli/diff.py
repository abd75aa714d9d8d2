"""`treegen diff`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from treegen.cli.console import Default, Force, OutputPath, deliver, option_groups
from treegen.cli.data import ReadingOptions
from treegen.system.files import check_writable
from treegen.system.paths import file_path

_SIDE = "A model, or a git revision of one such as main:models/churn.model.json."


@option_groups
def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help=_SIDE)],
    new: Annotated[str, typer.Argument(metavar="NEW", help=_SIDE)],
    reading: ReadingOptions,
    data: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Count this table's rows in each region."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of true labels, if not the models' target."),
    ] = None,
    form: Annotated[
        Literal["text", "markdown", "json"],
        typer.Option("--format", help="Markdown fits a pull-request comment."),
    ] = "text",
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="List N regions: by default 20, or 1,000 in JSON."),
    ] = None,
    tolerance: Annotated[
        str | None,
        typer.Option(
            metavar="X",
            help="Ignore moves of this much or less. By default 0.01 for a probability, "
            "and for a mean 1% of the target's standard deviation.",
        ),
    ] = None,
    default: Default = None,
    output: OutputPath = None,
    force: Force = False,
) -> None:
    """List the inputs whose label, number or probability changes from OLD to NEW. Exit 1 if any."""
    from treegen.project.column_types import listed_whole_numbers
    from treegen.review import diff as comparison
    from treegen.review.diff_json import as_json
    from treegen.review.diff_report import TITLE, as_markdown, as_text
    from treegen.review.revisions import load_both, working_path

    for side in (old, new):
        file_path(side)
    how = None if data is None else reading.reading()
    if output is not None:
        inputs = [Path(name) for name in (old, new, data) if name]
        check_writable(output, inputs=inputs, force=force, first_line=TITLE.encode())
    models = load_both(old, new, default)
    whole = listed_whole_numbers(working_path(new), working_path(old))
    result = comparison.diff(*models, data, how, target=target, tolerance=tolerance, whole=whole)
    report = {"text": as_text, "markdown": as_markdown, "json": as_json}[form]
    deliver(report(result) if limit is None else report(result, limit), output, force=True)
    raise typer.Exit(0 if result.equivalent else 1)
