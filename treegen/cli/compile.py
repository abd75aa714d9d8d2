"""`treegen compile`, and the options of every command that writes code."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from treegen.cli.console import (
    Default,
    Force,
    ModelPath,
    OutputPath,
    deliver,
    notice,
    option_groups,
    tell_of_findings,
)
from treegen.emit import BACKENDS, Settings, compile_files, compile_model
from treegen.errors import TreegenError
from treegen.formats import load_runnable, model_name
from treegen.model import Model
from treegen.model.outputs import DEFAULT_NAME, OUTPUTS, ranks_under_one_label
from treegen.sql.dialects import DIALECTS, dialect_named
from treegen.system.files import check_writable, write_texts

_CODE = "Generated code"


def _sql(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="SQL")


Templates = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Templates that replace the built-in ones of the same name.",
        rich_help_panel=_CODE,
    ),
]
FoldCase = Annotated[
    Literal["lower", "upper"] | None, _sql("For a warehouse that folded names to one case.")
]


@dataclass(frozen=True)
class CodeOptions:
    outputs: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help=f"Any of {', '.join(OUTPUTS)}, with commas. By default the label, "
            "and the probability for a probability model.",
            rich_help_panel=_CODE,
        ),
    ] = None
    counts: Annotated[
        bool,
        typer.Option(
            help="Note each leaf's training rows. Without them, a retrain changes fewer lines.",
            rich_help_panel=_CODE,
        ),
    ] = True
    templates: Templates = None
    dialect: Annotated[
        str | None, _sql(f"{', '.join(DIALECTS)}. By default sqlite.", metavar="NAME")
    ] = None
    output_name: Annotated[
        str | None, _sql(f"The label's column. By default {DEFAULT_NAME}.", metavar="NAME")
    ] = None
    keep: Annotated[
        list[str] | None, _sql("Carry only this column over. Repeat for more.", metavar="COL")
    ] = None
    view: Annotated[str | None, _sql("Write CREATE VIEW with this name.", metavar="NAME")] = None
    fold_case: FoldCase = None

    @property
    def names_sql(self) -> bool:
        return any((self.dialect, self.output_name, self.keep, self.view, self.fold_case))

    def settings(self, **more: Any) -> Settings:
        given = asdict(self) | more
        given["keep"] = tuple(self.keep) if self.keep else None
        given["dialect"] = dialect_named(self.dialect).name if self.dialect is not None else None
        return Settings(**{name: value for name, value in given.items() if value is not None})


@option_groups
def compile(
    model_path: ModelPath,
    code: CodeOptions,
    to: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help=f"{', '.join(BACKENDS)}. By default, as -o ends."),
    ] = None,
    output: OutputPath = None,
    table: Annotated[
        str | None, _sql("The table, or schema.table. By default the model's name.", metavar="NAME")
    ] = None,
    expression: Annotated[bool, _sql("Give the bare CASE.", "--expression")] = False,
    schema_file: Annotated[bool, _sql("Write dbt's schema file beside the model.")] = True,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="The package, for Java, Go and pytest.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(metavar="N", help="Fold a picture below this depth.")
    ] = None,
    default: Default = None,
    force: Force = False,
) -> None:
    """Turn a model into code, rules or a picture."""
    model = load_runnable(model_path, default)
    tell_of_findings(model, model_path)
    name = model_name(model_path)
    settings = code.settings(
        name=name,
        table=table,
        expression=expression,
        schema_file=schema_file,
        package=package,
        depth=depth,
    )
    to = to or _implied(output, code.names_sql or bool(table) or expression)
    if to in BACKENDS and (constant := only_a_constant(model, to, settings)):
        notice(f"The code {constant} with `treegen edit`.")
    if output is None or str(output) == "-":
        deliver(compile_model(model, to, settings))
        return
    texts = compile_files(model, to, output, settings)
    for path in texts:
        check_writable(path, inputs=[model_path], force=force)
    write_texts(texts)


def only_a_constant(model: Model, to: str, settings: Settings) -> str | None:
    """What is wrong, if the output would hide all that the tree tells."""
    if BACKENDS[to].lists_rules or settings.outputs != ("label",):
        return None
    if not ranks_under_one_label(model):
        return None
    return (
        "gives every row the same label, though the tree can rank them; "
        "add probability to the outputs, or set --cutoff or --flag"
    )


def _implied(output: Path | None, for_sql: bool) -> str:
    if output is None or not output.suffix:
        return "sql" if for_sql else "python"
    endings = [(backend.suffix, to) for to, backend in BACKENDS.items()]
    endings += [(".json", "json"), (".js", "javascript"), (".c", "c"), (".xlsx", "table")]
    for ending, to in endings:
        if output.name.endswith(ending):
            return to
    raise TreegenError(f"no format ends in {output.suffix}; pass --to, or use .svg for a picture")
