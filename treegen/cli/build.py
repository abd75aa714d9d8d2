"""`treegen build`: train, compile, verify, and only then write."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from treegen.cli.compile import CodeOptions, only_a_constant
from treegen.cli.console import ForceModel, deliver, notice, option_groups
from treegen.cli.data import DatabaseOptions, DataOrUrl, ReadingOptions, input_file
from treegen.cli.train import TrainOptions
from treegen.cli.verify import check_space, describe
from treegen.emit import BACKENDS, Settings, compile_files
from treegen.errors import TreegenError, option, unknown
from treegen.model.outputs import name_clash, output_columns
from treegen.sql.dialects import dialect_named
from treegen.sql.spelling import name_parts
from treegen.system.paths import file_path, real_path, same_place

if TYPE_CHECKING:
    from treegen.model import Model
    from treegen.project.config import Output
    from treegen.verification import Result
    from treegen.verification.runners.job import RawRow

# Rows of the training table that the generated code is run on.
_SAMPLE = 5_000
_MOST_LINES = 60


@option_groups
def build(
    context: typer.Context,
    data: DataOrUrl,
    training: TrainOptions,
    reading: ReadingOptions,
    database: DatabaseOptions,
    code: CodeOptions,
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write to.")
    ] = Path(),
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="The files' name, and the SQL table's. By default the old model's, "
            "if it is in that folder, or else DATA's.",
        ),
    ] = None,
    force: ForceModel = False,
) -> None:
    """Train a tree, write it as Python, SQL and JSON rules, and check that they all agree."""
    from treegen import verification
    from treegen.formats import model_name
    from treegen.model.describing import display
    from treegen.project.building import Build
    from treegen.sql.address import is_url, parse_address

    old = training.old
    if old and old.name.endswith(".model.json") and same_place(old.parent, out):
        # Another name would leave the old model in the project, with its requirements.
        name = name or model_name(old)
    if database.table:
        name = name or name_parts(database.table)[-1]
    name = name or ("query" if is_url(data) else model_name(file_path(data)))
    if file_path(name).name != name:
        raise TreegenError(f"--name {name!r} has a folder in it; give that with --out")
    given = [each.name for each in fields(code) if _was_given(context, each.name)]
    if is_url(data) and "dialect" not in given:
        code = replace(code, dialect=parse_address(data).dialect.name)
    settings = code.settings(name=name, table=database.table)
    make_plan = partial(
        Build,
        out / f"{name}.model.json",
        templates=code.templates,
        data=input_file(data),
        force=force,
        overrides=training.overrides,
        given=training.given(),
    )
    plan = make_plan(_outputs(name, settings), explicit=given)
    _check_options_apply(given, settings, plan.outputs)
    training = replace(training, overrides=plan.overrides)

    with database.open(data, reading) as opened:
        model, source = training.fit(opened), opened.sample
    if database.table and dialect_named(settings.dialect) == parse_address(data).dialect:
        from treegen.verification.real_table import column_types

        settings = replace(settings, column_types=column_types(model, data, database.table))
        plan = make_plan(_outputs(name, settings), explicit=[*given, "column_types"])
    if violations := plan.violations(model):
        deliver("".join(f"{problem}\n" for problem in violations))
        notice("error: the model is not as treegen.toml requires, so nothing was written")
        raise typer.Exit(1)
    for output in plan.outputs:
        if constant := only_a_constant(model, output.to, output.settings):
            raise TreegenError(f"{output.path} {constant}")
        if output.to == "sql":
            _check_columns(model, output.settings.for_model(model), source.names)
    texts = plan.compile(model)
    rows = verification.checked_rows(model, source, limit=_SAMPLE, trained_on=True)
    results = _verify(model, plan.outputs, texts, code.templates, rows)
    if database.table:
        results = _with_real_table(results, model, data, settings)
    check_space(results)
    deliver(f"\n{display.as_tree(model, _MOST_LINES)}\n{describe(results)}\n")
    if not all(result.ok for result in results):
        notice("error: the generated code disagrees with the model, so nothing was written")
        raise typer.Exit(1)
    deliver("".join(f"Wrote {path}\n" for path in plan.write(model, texts)))
    _tell_of_cleaning(model, plan.outputs)


def _verify(
    model: "Model",
    outputs: "Sequence[Output]",
    texts: Mapping[Path, str | bytes],
    trusted: Path | None,
    rows: "Sequence[RawRow]",
) -> "list[Result]":
    """A result for each output. Code that only treegen.toml vouches for is not run."""
    from treegen.project.outputs import untrusted_templates
    from treegen.verification import Result, verify_outputs
    from treegen.verification.runners import PROGRAMS

    runnable: dict[Path, tuple[str, Settings]] = {}
    results: dict[Path, Result] = {}
    for output in outputs:
        folder = untrusted_templates(output, trusted)
        built_in = replace(output.settings, templates=None)
        if folder is None or output.to not in (*PROGRAMS, "sql"):
            runnable[output.path] = output.to, output.settings
        elif (
            texts[output.path]
            == compile_files(model, output.to, output.path, built_in)[output.path]
        ):
            runnable[output.path] = output.to, built_in
        else:
            reason = (
                "it comes from templates that treegen.toml names; "
                f"if you trust them, pass {option('templates', folder)}"
            )
            results[output.path] = Result(output.to, skipped=reason)
    results.update(zip(runnable, verify_outputs(model, runnable.values(), rows), strict=True))
    for path, result in results.items():
        if result.skipped:
            results[path] = replace(result, skipped=f"{path} was not run: {result.skipped}")
    return [results[output.path] for output in outputs]


def _check_options_apply(
    given: Sequence[str], settings: Settings, outputs: "Sequence[Output]"
) -> None:
    """Refuse an option that reaches none of the listed outputs, as it would be ignored."""
    wanted = replace(settings, templates=settings.templates and real_path(settings.templates))
    for name in given:
        if all(getattr(each.settings, name) != getattr(wanted, name) for each in outputs):
            flag = option(name, settings.counts) if name == "counts" else option(name)
            raise TreegenError(
                f"{flag} applies to none of "
                f"the outputs that treegen.toml lists for this model; set {name!r} there"
            )


def _check_columns(model: "Model", settings: Settings, names: Sequence[str]) -> None:
    """The model knows only its features, and the query carries every column of the table."""
    for kept in settings.keep or ():
        if kept not in names:
            raise unknown("column", kept, names, "--keep")
    carried = {name.lower() for name in settings.keep or names}
    for column in output_columns(model, settings.outputs, settings.output_name):
        if column.name.lower() in carried and not settings.expression:
            raise name_clash(column.name)


def _tell_of_cleaning(model: "Model", outputs: "Sequence[Output]") -> None:
    # Every trained model trims text, so that alone is no news.
    cleaned = [each for each in model.tested.values() if replace(each, trim="").is_cleaned]
    if cleaned and any(output.to == "json" for output in outputs):
        notice(
            f"Python and SQL clean the text of {', '.join(repr(each.name) for each in cleaned)} as "
            "training did. For the JSON rules, convert it on loading as their `features` says."
        )
    for feature in cleaned:
        if "." in feature.thousands:
            notice(
                f"Column {feature.name!r} must be loaded as text, or converted on loading: "
                "pandas and databases take 12.500 for 12.5."
            )


def _with_real_table(
    results: "list[Result]", model: "Model", url: str, settings: Settings
) -> "list[Result]":
    """The query is also put to the table itself, so a server's dialect is no longer skipped."""
    from treegen.sql.address import parse_address
    from treegen.verification.real_table import verify_table

    plain = Settings(
        table=settings.table, templates=settings.templates, column_types=settings.column_types
    )
    real = verify_table(model, url, plain, _SAMPLE).result
    if real.rows and real.errors and not real.mismatches:
        # The query ran, but the driver gave a cell, such as a UUID, as an object of its own.
        real = replace(real, errors=[], skipped=real.errors[0])
    engine = parse_address(url).dialect.name
    return [*(each for each in results if not (each.skipped and each.engine == engine)), real]


def _outputs(name: str, settings: Settings) -> list[tuple[str, str, Settings]]:
    """Options that only SQL reads are recorded only for it."""
    shared = {key: getattr(settings, key) for key in ("name", "outputs", "counts", "templates")}
    return [
        (name + BACKENDS[to].suffix, to, settings if to == "sql" else Settings(**shared))
        for to in ("python", "sql", "json")
    ]


def _was_given(context: typer.Context, option: str) -> bool:
    source = context.get_parameter_source(option)
    return source is not None and source.name == "COMMANDLINE"
