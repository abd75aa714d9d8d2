"""A model under review, such as a side of a diff: its file, or a git revision of that."""

import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from treegen.errors import TreegenError
from treegen.formats import is_sql, loads, read_sql_file
from treegen.model import Label, Model
from treegen.system.paths import file_path, split_column

if TYPE_CHECKING:
    from treegen.formats.sql.file import SqlFile


@dataclass
class Version:
    # PATH or REVISION:PATH, and the name that followed a `#`.
    name: str
    column: str | None
    data: bytes

    @cached_property
    def sql(self) -> "SqlFile | None":
        return read_sql_file(self.data, self.name) if is_sql(self.name) else None

    @property
    def working_path(self) -> Path:
        """Without any revision or column."""
        return Path(self.name.partition(":")[2] if _is_revision(self.name) else self.name)

    @property
    def lacks_a_column(self) -> bool:
        """Whether it is a SQL file that is not one model, as it has several CASEs or none."""
        return self.column is None and self.sql is not None and len(self.sql.cases) != 1

    def model(self, default: Label | None) -> Model:
        """A trained model has every answer, and takes no `default`."""
        name = self.name if self.column is None else f"{self.name}#{self.column}"
        model = loads(self.data, name)
        is_trained = model.has_counts or model.options is not None
        return model if default is None or is_trained else loads(self.data, name, default)


def load_version(name: str, default: Label | None) -> Model:
    """As `load`, of a file or of a revision."""
    return loads(_read(split_column(name)[0]), name, default)


def read_both(old: str, new: str) -> tuple[Version, Version]:
    """A file of several CASEs takes the `#COLUMN` of the other side, if it has none."""
    was, now = (
        Version(name, column, _read(name)) for name, column in map(split_column, (old, new))
    )
    for version, other in ((was, now), (now, was)):
        if version.lacks_a_column:
            version.column = other.column
    return was, now


def whole_files(old: Version, new: Version) -> "tuple[SqlFile, SqlFile] | None":
    """The two SQL files, if they are to be compared CASE by CASE."""
    if old.sql is None or new.sql is None or not (old.sql.cases or new.sql.cases):
        return None
    return (old.sql, new.sql) if old.lacks_a_column or new.lacks_a_column else None


def rest_changed(old: Version, new: Version) -> bool:
    """Whether two SQL files differ outside the CASEs that are compared."""
    if old.sql is None or new.sql is None:
        return False
    was, now = old.sql.case(old.column), new.sql.case(new.column)
    return old.data != new.data and old.sql.rest([was], []) != new.sql.rest([now], [])


def _is_revision(name: str) -> bool:
    """Whether `name` is, as git spells it, `REVISION:PATH`. A file that exists wins."""
    path = file_path(name)
    return ":" in name and not path.drive and not path.exists()


def _read(name: str) -> bytes:
    if not _is_revision(name):
        return file_path(name).read_bytes()
    # A checkout can hold a bare repository, whose configuration could name programs to run.
    settings = ["-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false"]
    command = ["git", *settings, "cat-file", "blob", "--", name]
    try:
        run = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise TreegenError(f"{name}: no such file, and reading a revision needs git") from None
    if run.returncode:
        said = run.stderr.decode(errors="replace").replace("fatal: ", "").replace("hint: ", "")
        raise TreegenError(f"{name}: no such file, and git says: {' '.join(said.split())}")
    return run.stdout
