"""DATA, and the options that say how to open it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from treegen.data import Dataset, Reading


DataOrUrl = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="CSV, Parquet, JSON, Excel or ARFF; - reads standard input. "
        "Or duckdb:///FILE or postgresql://USER@HOST/NAME, with --table or --query.",
    ),
]


def _reading(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Reading the table")


@dataclass(frozen=True)
class ReadingOptions:
    columns: Annotated[
        str | None, _reading("A,B,C", "Name the columns of a file that has no header.")
    ] = None
    encoding: Annotated[
        str | None, _reading("NAME", "The text's encoding if not UTF-8: cp1252, gbk, utf-16.")
    ] = None
    sheet: Annotated[str | None, _reading("NAME", "A workbook's sheet, if not the first.")] = None
    delimiter: Annotated[
        str | None, _reading("CHAR", "What separates cells, 'tab', or 'space' for runs of spaces.")
    ] = None
    decimal: Annotated[
        str | None, _reading("MARK", "'.' or ',': how to read 1,234 and 1.234 when in doubt.")
    ] = None
    header_line: Annotated[
        int | None, _reading("N", "The line that holds the names. Found from the content.")
    ] = None

    def reading(self) -> "Reading":
        from treegen.data import Reading

        return Reading(
            columns=[name.strip() for name in self.columns.split(",")] if self.columns else (),
            encoding=self.encoding,
            sheet=self.sheet,
            delimiter=self.delimiter,
            decimal=self.decimal,
            header_line=self.header_line,
        )


def _database(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="In a database")


@dataclass(frozen=True)
class DatabaseOptions:
    table: Annotated[str | None, _database("NAME", "The table or view, or schema.table.")] = None
    query: Annotated[str | None, _database("SQL", "A SELECT that gives the rows.")] = None

    def open(
        self, data: str, reading: ReadingOptions, streamed: bool = False
    ) -> AbstractContextManager["Dataset"]:
        from treegen.data import open_dataset

        return open_dataset(
            data, reading.reading(), table=self.table, query=self.query, streamed=streamed
        )


def input_file(data: str) -> Path:
    """The file that no output may replace. A URL is kept out of it, for its password."""
    from treegen.sql.address import is_url, parse_address

    return Path(parse_address(data).database if is_url(data) else data)
