"""Tables from files, frames and engines, behind one `Dataset` and one schema inference."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from treegen.data.dataset import Dataset
from treegen.data.files import open_table
from treegen.data.files.dataset import FileDataset
from treegen.data.files.parquet import is_large_parquet
from treegen.data.raw import AS_FOUND, RawTable, Reading
from treegen.data.schema.inference import infer_schema
from treegen.errors import TreegenError, option
from treegen.sql.address import is_url
from treegen.system.threads import check_not_forked

__all__ = [
    "AS_FOUND",
    "Dataset",
    "RawTable",
    "Reading",
    "infer_schema",
    "open_dataset",
    "open_table",
]


@contextmanager
def open_dataset(
    data: Any,
    reading: Reading = AS_FOUND,
    *,
    table: str | None = None,
    query: str | None = None,
    streamed: bool = False,
) -> Iterator[Dataset]:
    """Any DATA: left in its engine, in one snapshot, or else opened to be read into memory.

    A file that is to be `streamed`, not held, needs no engine however large it is.
    """
    check_not_forked()
    is_spark = type(data).__module__.startswith("pyspark.sql") and hasattr(data, "sparkSession")
    if not is_url(data) and (table is not None or query is not None):
        raise TreegenError(
            f"{option('table')} and {option('query')} need a database URL, such as duckdb:///FILE"
        )
    file = None if is_url(data) or is_spark else open_table(data, reading)
    if file is not None and (streamed or not is_large_parquet(file)):
        yield FileDataset(file)
        return
    # Training on a file pays for none of these imports.
    from treegen.data.sql import relation
    from treegen.data.sql.dataset import SqlDataset

    opened: AbstractContextManager[relation.Relation]
    if file is not None:
        opened = relation.of_parquet(file, reading)
    elif is_spark:
        opened = relation.of_spark(data, reading)
    else:
        opened = relation.of_url(data, table, query, reading)
    with opened as rows:
        yield SqlDataset(rows)
