"""`treegen drift`."""

from typing import Annotated, Literal

import typer

from treegen.cli.console import ModelPath, deliver, option_groups
from treegen.cli.data import DatabaseOptions, DataOrUrl, ReadingOptions


@option_groups
def drift(
    model_path: ModelPath,
    data: DataOrUrl,
    reading: ReadingOptions,
    database: DatabaseOptions,
    form: Annotated[
        Literal["text", "markdown", "json"], typer.Option("--format", help="JSON lists every rule.")
    ] = "text",
) -> None:
    """Compare rows with the training rows, without labels. Exit 1 if they are unlike them."""
    from treegen.formats import load_runnable
    from treegen.scoring import drift
    from treegen.scoring.reports import drift as drift_report

    model = load_runnable(model_path)
    with database.open(data, reading, streamed=True) as dataset:
        result = drift.drift(model, dataset)
    reports = {
        "text": drift_report.as_text,
        "markdown": drift_report.as_markdown,
        "json": drift_report.as_json,
    }
    deliver(reports[form](result))
    if result.drifted:
        raise typer.Exit(1)
