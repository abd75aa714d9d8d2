"""`treegen evaluate`."""

from typing import Annotated, Literal

import typer

from treegen.cli.console import Default, Force, ModelPath, OutputPath, deliver, option_groups
from treegen.cli.data import DatabaseOptions, DataOrUrl, ReadingOptions, input_file


@option_groups
def evaluate(
    model_path: ModelPath,
    data: DataOrUrl,
    reading: ReadingOptions,
    database: DatabaseOptions,
    target: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of true values, if not the model's target."),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="The class to give lift and rates for."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Also give figures for each value, or month of a date."),
    ] = None,
    form: Annotated[
        Literal["text", "json", "html"] | None,
        typer.Option(
            "--format",
            help="Text, unless -o ends in .json or .html. HTML is a page about the model.",
        ),
    ] = None,
    output: OutputPath = None,
    default: Default = None,
    force: Force = False,
) -> None:
    """Measure a model on labelled rows: accuracy, AUC and lift, or R², and each rule."""
    from treegen.formats import load_runnable
    from treegen.scoring import evaluator

    model = load_runnable(model_path, default)
    with database.open(data, reading, streamed=True) as dataset:
        result = evaluator.evaluate(model, dataset, target, positive, by, str(model_path))
    ending = output.suffix.lower().removeprefix(".") if output else ""
    report = evaluator.rendered(result, form or ending)
    deliver(report, output, inputs=[model_path, input_file(data)], force=force)
