"""What runners share: the job that each is given, its answers, and running another program."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from treegen.emit import Settings
from treegen.emit.lowering.returns import label_types
from treegen.errors import EngineError, NotInstalled
from treegen.model import Feature, Label, Model
from treegen.model.interpreter import read_value
from treegen.model.outputs import OutputColumn, in_columns, output_columns

_DISK_FULL = re.compile("No space left on device|File too large|Disk quota exceeded")

RawRow = Mapping[str, Any]
# A row's output columns; the text of an error; or None where the engine cannot hold the row.
EngineAnswer = Sequence[Any] | EngineError | None


@dataclass(frozen=True)
class Job:
    model: Model
    settings: Settings
    # The generated text.
    source: str
    rows: Sequence[RawRow]

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", self.settings.for_model(self.model))

    @cached_property
    def columns(self) -> list[OutputColumn]:
        return output_columns(self.model, self.settings.outputs, self.settings.output_name)

    def answer(
        self, label: Any, shares: Sequence[float], rule: str | None, reason: str | None = None
    ) -> EngineAnswer:
        return in_columns(self.columns, label, shares, rule, reason)

    def with_point(self, label: Any) -> Any:
        """JavaScript and Go write the label 2.0 as 2."""
        return float(label) if type(label) is int and self._has_float_labels else label

    @cached_property
    def _has_float_labels(self) -> bool:
        return label_types(self.model) == {float}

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
    run: Callable[[Job], Sequence[EngineAnswer]]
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


@contextmanager
def folder_with(sources: Mapping[str, str]) -> Iterator[Path]:
    """A temporary folder that holds these files."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in sources.items():
            (folder / file).write_bytes(text.encode())
        yield folder


def run_rows(job: Job, *command: object) -> list[EngineAnswer]:
    """Run a program that reads a row from each line, and writes a line with its answer.

    A line's cells are separated by spaces. A cell is `-` for nothing, a number, a boolean, or `'`
    and then the hex of UTF-8 text. An answer is the label, each probability, the id and the reason.
    """
    lines = (" ".join(row) + "\n" for row in job.converted(partial(_cell, job)))
    output = run_program(*command, given="".join(lines).encode())
    return [_answer(job, line.split(" ")) for line in output.decode().splitlines()]


def _cell(job: Job, feature: Feature, cell: Any) -> str:
    # The code cleans text and sentinels such as -999, and leaves parsing to its caller.
    is_typed = isinstance(cell, {"text": str, "number": float, "boolean": bool}[feature.kind])
    value = job.portable(feature.name, cell, is_typed)
    if value is None:
        return "-"
    return f"'{value.encode().hex()}" if isinstance(value, str) else json.dumps(value)


def _answer(job: Job, cells: list[str]) -> EngineAnswer:
    label, *probabilities, rule, reason = cells
    shares = [float(cell) for cell in probabilities]
    return job.answer(_label(job, label), shares, _text(rule), _text(reason))


def _label(job: Job, cell: str) -> Label | None:
    if cell.startswith("'") or cell == "-":
        return _text(cell)
    label: Label = job.with_point(json.loads(cell))
    return label


def _text(cell: str) -> str | None:
    return None if cell == "-" else bytes.fromhex(cell[1:]).decode()
