"""`treegen diff`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from treegen.cli.console import Default, Force, OutputPath, deliver, option_groups
from treegen.cli.data import ReadingOptions
from treegen.system.files import check_writable
from treegen.system.paths import file_path

_SIDE = "A model or a SQL file of several CASEs, or a git revision such as main:models/orders.sql."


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
    from treegen.review import diff_json, diff_report
    from treegen.review.revisions import read_both, rest_changed, whole_files

    for side in (old, new):
        file_path(side)
    how = None if data is None else reading.reading()
    if output is not None:
        inputs = [Path(name) for name in (old, new, data) if name]
        check_writable(output, inputs=inputs, force=force, first_line=diff_report.TITLE.encode())
    was, now = read_both(old, new)
    shown = () if limit is None else (limit,)

    def whole_numbers(column: str | None) -> set[str]:
        paths = (each.working_path for each in (now, was))
        return listed_whole_numbers(*(Path(f"{at}#{column}") if column else at for at in paths))

    if data is None and (files := whole_files(was, now)):
        from treegen.review import file_diff

        cases = file_diff.diff_files(*files, default, whole_numbers)
        reports = {"markdown": file_diff.as_markdown, "json": file_diff.as_json}
        deliver(reports.get(form, file_diff.as_text)(cases, *shown), output, force=True)
        raise typer.Exit(0 if cases.equivalent else 1)

    models, whole = (
        (was.model(default), now.model(default)),
        whole_numbers(now.column or was.column),
    )
    result = comparison.diff(*models, data, how, target=target, tolerance=tolerance, whole=whole)
    result = replace(result, rest_changed=rest_changed(was, now))
    report = {"markdown": diff_report.as_markdown, "json": diff_json.as_json}
    deliver(report.get(form, diff_report.as_text)(result, *shown), output, force=True)
    raise typer.Exit(0 if result.equivalent else 1)
