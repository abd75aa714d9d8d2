"""One module per kind of input. Each makes a `RawTable`, and none decides what a cell means."""

import atexit
import gzip
import os
import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from treegen.data.files import arff, delimited, memory, parquet, records, workbook
from treegen.data.files.text import TextFile
from treegen.data.raw import AS_FOUND, RawTable, Reading
from treegen.errors import TreegenError, option
from treegen.system.files import writing_to
from treegen.system.paths import file_path
from treegen.system.threads import check_not_forked

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# After a comment or a code fence too, so that the error names that line.
_JSON = re.compile(r'(?:\s|(?://|#|```).*+)*+(\[(?=\s*[{\]])|\{(?=\s*["}]))')
_ARFF = re.compile(r"(\s|%.*+)*+@relation\s", re.IGNORECASE)


def open_table(data: Any, reading: Reading = AS_FOUND) -> RawTable:
    """A path ("-" is standard input) or a table in memory, ready to be read more than once.

    The content decides a file's format. A `RawTable` is returned as it is.
    """
    check_not_forked()
    if isinstance(data, RawTable):
        return data
    return replace(_open(data, reading), decimal=reading.decimal)


def _open(data: Any, reading: Reading) -> RawTable:
    if not isinstance(data, str | os.PathLike):
        return memory.open_in_memory(data, reading.columns)
    path, where = _locate(os.fsdecode(data))
    with path.open("rb") as raw:
        start = raw.read(8)
    if start.startswith(_WORKBOOKS):
        return workbook.open_workbook(path, where, reading)
    if reading.sheet is not None:
        raise TreegenError(f"{where} is not a workbook; drop {option('sheet')}")
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        return parquet.open_parquet(path, where)
    open_bytes = gzip.open if start.startswith(b"\x1f\x8b") else open
    file = TextFile(where, lambda: open_bytes(path, "rb"), reading.encoding)
    head = file.head()
    if json := _JSON.match(head):
        return records.open_records(file, lines=json[1] == "{")
    if _ARFF.match(head):
        return arff.open_arff(file)
    return delimited.open_delimited(file, reading)


def _locate(name: str) -> tuple[Path, str]:
    """A regular file that holds the input, and what messages call it."""
    if name == "-":
        return _spool(sys.stdin.buffer), "standard input"
    path = file_path(name)
    if path.is_file():
        return path.absolute(), name
    if not path.exists():
        raise TreegenError(f"{name}: no such file")
    if path.is_dir():
        raise TreegenError(f"{name} is a folder; name a file")
    with path.open("rb") as pipe:
        return _spool(pipe), name


def _spool(pipe: BinaryIO) -> Path:
    """A copy on disk, as a pipe can be read only once and may not fit in memory."""
    with (
        writing_to(f"the temporary folder {tempfile.gettempdir()}"),
        tempfile.NamedTemporaryFile(prefix="treegen-", delete=False) as copy,
    ):
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(pipe, copy)
    return Path(copy.name)
