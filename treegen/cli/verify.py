"""`treegen verify`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from treegen.cli.compile import FoldCase, Templates
from treegen.cli.console import Default, ModelPath, deliver, option_groups
from treegen.cli.data import ReadingOptions
from treegen.errors import TreegenError
from treegen.model.describing.wording import count_in_words

if TYPE_CHECKING:
    from treegen.model import Model
    from treegen.verification import Result
    from treegen.verification.real_table import TableResult

_MOST_SHOWN = 10
# How the system, a C compiler and SQLite say that a file cannot grow.
_NO_SPACE = re.compile(
    "No space left on device|Disk quota exceeded|File too large|File size limit exceeded"
    "|database or disk is full|disk I/O error"
)


@option_groups
def verify(
    model_path: ModelPath,
    reading: ReadingOptions,
    engine: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME_OR_URL",
            help="python, json, jsonlogic, javascript, c, sqlite, duckdb or clickhouse: by default "
            "all that are present. Or typescript, java, go, spark, or a database URL. Repeatable.",
        ),
    ] = None,
    data: Annotated[str | None, typer.Option(metavar="FILE", help="Try these rows too.")] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also score this table in the database.")
    ] = None,
    limit: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most rows to take from --data or --table.")
    ] = 1_000_000,
    fold_case: FoldCase = None,
    templates: Templates = None,
    default: Default = None,
) -> None:
    """Run the generated code on real engines against the model. Exit 1 if it differs."""
    from treegen import verification
    from treegen.emit import Settings
    from treegen.formats import load_runnable
    from treegen.sql.address import is_url
    from treegen.verification.real_table import verify_table

    model = load_runnable(model_path, default)
    urls = list(filter(is_url, engine or ()))
    if table and not urls:
        raise TreegenError("--table needs the database that holds it; pass --engine URL")
    rows = verification.checked_rows(model, data, reading.reading(), limit) if data else ()
    results = verification.verify(model, engine or (), rows, templates)
    lines = []
    for url in urls if table else ():
        real = Settings(table=table, fold_case=fold_case, templates=templates)
        checked = verify_table(model, url, real, limit)
        results.append(checked.result)
        lines += _table_notes(model, checked, limit)
    check_space(results)
    deliver(describe(results) + "".join(f"{line}\n" for line in lines))
    if not all(result.ok for result in results):
        raise typer.Exit(1)


def check_space(results: Sequence["Result"]) -> None:
    """An engine that ran out of space has shown nothing about the code."""
    for result in results:
        for error in result.errors:
            if cause := _NO_SPACE.search(error):
                raise TreegenError(
                    f"{result.engine} could not write its temporary files: {cause[0]}; "
                    "free some space, or set TMPDIR to another folder"
                )


def describe(results: Sequence["Result"]) -> str:
    width = max((len(result.engine) for result in results), default=0)
    lines = []
    for result in results:
        lines.append(f"{result.engine:{width}}  {_outcome(result)}")
        lines += (f"  failed: {error}" for error in result.errors)
        for each in result.mismatches[:_MOST_SHOWN]:
            got = each.got if isinstance(each.got, Exception) else list(each.got or ())
            lines.append(f"  {dict(each.row)!r}: the model says {each.expected!r}, the code {got}")
        if (rest := len(result.mismatches) - _MOST_SHOWN) > 0:
            lines.append(f"  ... and {rest:,} more")
    return "".join(f"{line}\n" for line in lines)


def _outcome(result: "Result") -> str:
    if result.skipped:
        return f"skipped: {result.skipped}"
    if result.errors and not result.rows:
        return "no rows tried"
    return (
        f"{count_in_words(result.rows, 'row')} tried, "
        f"{result.reached:,} of {count_in_words(result.leaves, 'leaf', 'leaves')} reached, "
        f"{count_in_words(len(result.mismatches), 'mismatch', 'mismatches')}"
    )


def _table_notes(model: "Model", checked: "TableResult", limit: int) -> list[str]:
    from treegen.data.unseen import unseen_notice

    lines = []
    if checked.result.rows == limit:
        lines.append("The table may have more rows; raise --limit to try them.")
    for name, unseen in checked.unseen.items():
        rows = unseen.total()
        if rows and (line := unseen_notice(model, name, unseen, rows, checked.result.rows)):
            lines.append(line)
    return lines
