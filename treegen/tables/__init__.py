"""Files and frames in, typed columns out: the one reader behind every command."""

from treegen.tables.loading import raw_rows
from treegen.tables.reading import AS_FOUND, Reading
from treegen.tables.source import Source
from treegen.tables.sources import open_table
from treegen.tables.table import Column, Table
from treegen.tables.training import training_table

__all__ = [
    "AS_FOUND",
    "Column",
    "Reading",
    "Source",
    "Table",
    "open_table",
    "raw_rows",
    "training_table",
]
