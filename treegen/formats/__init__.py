"""Models in and out: the model file, nested dict, SQL CASE, decision table, scikit-learn tree."""

import os
from pathlib import Path

from treegen.errors import TreegenError, option
from treegen.formats import model_file, model_reading
from treegen.formats.plain_values import decode, parse
from treegen.model import Label, Model
from treegen.system.files import check_no_conflict, is_sealed, write_texts
from treegen.system.garbage_collection import collector_paused
from treegen.system.paths import file_path

_TABLES = (".csv", ".tsv", ".xlsx")


def load(path: str | os.PathLike[str], default: Label | None = None) -> Model:
    """Open a model file, a `.sql` CASE, a decision table, or a nested dict in any of its forms."""
    return loads(file_path(path).read_bytes(), str(path), default)


@collector_paused()
def loads(data: bytes, where: str, default: Label | None = None) -> Model:
    check_no_conflict(data, where)
    try:
        if where.lower().endswith(".sql"):
            from treegen.formats.sql_case import from_sql

            return from_sql(decode(data), default)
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
    except TreegenError as error:
        raise TreegenError(f"{where}: {error}") from None


def is_hand_written(path: str | os.PathLike[str]) -> bool:
    """Whether `load` takes the file for a CASE or a decision table."""
    return os.fspath(path).lower().endswith((".sql", *_TABLES))


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the model file, replacing any old one in a single step."""
    if is_hand_written(path):
        raise TreegenError(f"{path} is a name for hand-written rules; end it in .model.json")
    write_texts({Path(path): model_file.to_text(model)})


def model_name(path: Path) -> str:
    """`churn` for churn.model.json or churn.csv.gz: the default name of the table and files."""
    name = Path(path.name.removesuffix(".gz")).stem.removesuffix(".model")
    return "data" if name in ("", "-") else name
