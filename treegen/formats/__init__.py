"""Models in and out: the model file, nested dict, SQL CASE, decision table, scikit-learn tree."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from treegen.errors import TreegenError, located, option
from treegen.formats import model_file, model_reading
from treegen.formats.plain_values import decode, parse
from treegen.model import Label, Model
from treegen.system.files import check_no_conflict, is_sealed, write_texts
from treegen.system.garbage_collection import collector_paused
from treegen.system.paths import file_path, split_column, without_column

if TYPE_CHECKING:
    from treegen.formats.sql.file import SqlFile

_TABLES = (".csv", ".tsv", ".xlsx")


def load(path: str | os.PathLike[str], default: Label | None = None) -> Model:
    """Open a model file, a CASE as `FILE.sql#COLUMN`, a decision table, or a nested dict."""
    return loads(file_path(without_column(path)).read_bytes(), str(path), default)


def load_runnable(path: str | os.PathLike[str], default: Label | None = None) -> Model:
    """As `load`, for a model that is to answer rows."""
    model = load(path, default)
    with located(path):
        model.check_runnable()
    return model


@collector_paused()
def loads(data: bytes, where: str, default: Label | None = None) -> Model:
    where, column = split_column(where)
    if is_sql(where):
        from treegen.formats.sql.case import read_case

        file = read_sql_file(data, where)
        with located(where):
            return read_case(file, file.case(column), default)
    check_no_conflict(data, where)
    with located(where):
        if where.lower().endswith(_TABLES):
            from treegen.formats.table.reading import csv_rows, from_rows, workbook_rows

            is_workbook = where.lower().endswith(".xlsx")
            rows = workbook_rows(data) if is_workbook else csv_rows(decode(data))
            return from_rows(rows, default, is_edited=not is_sealed(data))
        document = parse(data)
        if not model_reading.is_model_file(document):
            from treegen.formats.nested import from_dict

            if not isinstance(document, dict | Label):
                raise TreegenError("not a model file or a nested dict; `treegen train` makes one")
            return from_dict(document, default)
        model = model_reading.from_document(document, data, where)
        if default is not None:
            raise TreegenError(
                f"a model file already has every answer; leave out {option('default')}"
            )
        return model


def read_sql_file(data: bytes, where: str) -> "SqlFile":
    from treegen.formats.sql.file import SqlFile

    check_no_conflict(data, where)
    with located(where):
        return SqlFile(decode(data))


def is_sql(path: str | os.PathLike[str]) -> bool:
    return without_column(path).name.lower().endswith(".sql")


def is_hand_written(path: str | os.PathLike[str]) -> bool:
    """Whether `load` takes the file for a CASE or a decision table."""
    return is_sql(path) or os.fspath(path).lower().endswith(_TABLES)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the model file, replacing any old one in a single step."""
    if is_hand_written(path):
        raise TreegenError(f"{path} is a name for hand-written rules; end it in .model.json")
    model.check_runnable()
    write_texts({Path(path): model_file.to_text(model)})


def model_name(path: Path) -> str:
    """`churn` for churn.model.json or churn.csv.gz: the default name of the table and files."""
    name = Path(without_column(path).name.removesuffix(".gz")).stem.removesuffix(".model")
    return "data" if name in ("", "-") else name
