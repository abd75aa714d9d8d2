"""`treegen predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from treegen.cli.console import Default, Force, ModelPath, OutputPath, option_groups
from treegen.cli.data import ReadingOptions

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="CSV, Parquet, JSON, Excel or ARFF; - reads standard input."
    ),
]


@option_groups
def predict(
    model_path: ModelPath,
    data: Data,
    reading: ReadingOptions,
    output: OutputPath = None,
    outputs: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Any of label, probability, rule, reason, with commas. By default the label "
            "and, for a probability model, the probability.",
        ),
    ] = None,
    output_name: Annotated[
        str, typer.Option(metavar="NAME", help="The name of the label's column.")
    ] = "prediction",
    verbatim: Annotated[
        bool,
        typer.Option("--verbatim", help="Do not guard cells that a spreadsheet would run."),
    ] = False,
    default: Default = None,
    force: Force = False,
) -> None:
    """Give each row a label or a number. Writes CSV, or with -o FILE.parquet, Parquet."""
    from treegen.data import open_table
    from treegen.formats import load_runnable
    from treegen.model.outputs import default_outputs, output_columns, parse_outputs
    from treegen.scoring.prediction import ScoredTable, is_scored_parquet
    from treegen.system.files import check_writable, replacing, writing_to

    model = load_runnable(model_path, default)
    wanted = default_outputs(model) if outputs is None else parse_outputs(outputs)
    columns = output_columns(model, wanted, output_name)
    table = ScoredTable(model, open_table(data, reading.reading()), columns)
    inputs = [model_path, Path(data)]
    if output is None or str(output) == "-":
        with writing_to("standard output"):
            table.write_csv(sys.stdout.buffer, verbatim)
    elif output.suffix.lower() == ".parquet":
        check_writable(output, inputs=inputs, force=force or is_scored_parquet(output))
        with replacing(output) as file:
            table.write_parquet(file)
    else:
        header, _ = table.csv_header(verbatim)
        check_writable(output, inputs=inputs, force=force, first_line=header)
        with replacing(output) as file:
            table.write_csv(file, verbatim)
