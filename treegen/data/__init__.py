"""Tables from files, frames and engines, behind one `Dataset` and one schema inference."""

from treegen.data.dataset import Dataset
from treegen.data.files import open_table
from treegen.data.opening import open_dataset
from treegen.data.raw import AS_FOUND, RawTable, Reading
from treegen.data.schema.inference import infer_schema

__all__ = [
    "AS_FOUND",
    "Dataset",
    "RawTable",
    "Reading",
    "infer_schema",
    "open_dataset",
    "open_table",
]
