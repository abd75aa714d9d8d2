"""What a runner is given, and what it gives back."""

import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from treegen.emit import Settings
from treegen.errors import EngineError, NotInstalled
from treegen.model import Feature, Model
from treegen.model.interpreter import read_value
from treegen.model.outputs import OutputColumn, in_columns, output_columns

_DISK_FULL = re.compile("No space left on device|File too large|Disk quota exceeded")

Row = Mapping[str, Any]
# A row's output columns; the text of an error; or None where the engine cannot hold the row.
Answer = Sequence[Any] | EngineError | None


@dataclass(frozen=True)
class Job:
    model: Model
    settings: Settings
    # The generated text.
    source: str
    rows: Sequence[Row]

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", self.settings.for_model(self.model))

    @cached_property
    def columns(self) -> list[OutputColumn]:
        return output_columns(self.model, self.settings.outputs, self.settings.output_name)

    def answer(
        self, label: Any, shares: Sequence[float], rule: str | None, reason: str | None = None
    ) -> Answer:
        return in_columns(self.columns, label, shares, rule, reason)

    def converted(self, convert: Callable[[Feature, Any], Any]) -> list[tuple[Any, ...]]:
        """Each row's tested cells, converted."""
        columns = [
            once_each(partial(convert, feature), [row[name] for row in self.rows])
            for name, feature in self.model.tested.items()
        ]
        return list(zip(*columns, strict=True)) if columns else [()] * len(self.rows)

    def portable(self, name: str, cell: Any, keep_text: bool = True) -> Any:
        """The cell without the types that only Python has, such as Decimal."""
        if keep_text and (isinstance(cell, str | float | bool) or cell is None):
            return cell
        return read_value(self.model.tested[name], cell)


@dataclass(frozen=True)
class Runner:
    name: str
    backend: str
    run: Callable[[Job], Sequence[Answer]]
    dialect: str | None = None


def once_each(convert: Callable[[Any], Any], cells: Sequence[Any]) -> list[Any]:
    """Made-up rows share most of their cells. They go by identity, as 1, 1.0 and True are equal."""
    ids = list(map(id, cells))
    distinct = dict(zip(ids, cells, strict=True))
    converted = {key: convert(cell) for key, cell in distinct.items()}
    return list(map(converted.__getitem__, ids))


def find_program(*names: str) -> str:
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        raise NotInstalled(f"{names[0]} is not on the PATH")
    return path


def run_program(*command: object, given: bytes = b"", folder: Path | None = None) -> bytes:
    done = subprocess.run(
        list(map(str, command)), input=given, cwd=folder, capture_output=True, check=False
    )
    if done.returncode:
        # tsc reports on stdout, and Go starts with a heading.
        report = (done.stderr or done.stdout).decode(errors="replace").splitlines()
        lines = [line for line in report if not line.startswith("# ")]
        lines = lines or [f"exit {done.returncode}"]
        # A full disk is the cause of whatever errors follow it.
        causes = [*filter(_DISK_FULL.search, lines), *(line for line in lines if "rror" in line)]
        raise EngineError((causes or lines)[0][:300])
    return done.stdout
