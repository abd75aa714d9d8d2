"""What the TypeScript, Java and Go runners share: rows go in and answers come out as lines.

A line's cells are separated by spaces. A cell is `-` for nothing, a number, a boolean, or `'` and
then text as the hex of its UTF-8. An answer is the label, each probability, the id and the reason.
"""

import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from treegen.model import Feature, Label
from treegen.verification.runners.job import Answer, Job, run_program

# Compiles the sources that are in a folder, leaving what it makes there.
Compile = Callable[[Path], object]


def wants_probabilities(job: Job) -> bool:
    return "probability" in job.settings.outputs


@contextmanager
def compiled(compile: Compile, sources: Mapping[str, str]) -> Iterator[Path]:
    """A temporary folder that holds the compiled program."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in sources.items():
            (folder / file).write_bytes(text.encode())
        compile(folder)
        yield folder


def run_rows(job: Job, *command: object) -> list[Answer]:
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


def _answer(job: Job, cells: list[str]) -> Answer:
    label, *probabilities, rule, reason = cells
    shares = [float(cell) for cell in probabilities]
    return job.answer(_label(job, label), shares, _text(rule), _text(reason))


def _label(job: Job, cell: str) -> Label | None:
    if cell.startswith("'") or cell == "-":
        return _text(cell)
    value: Label = json.loads(cell)
    # JavaScript and Go write 2.0 as 2.
    is_float = type(value) is int and all(type(label) is float for label in job.model.classes)
    return float(value) if is_float else value


def _text(cell: str) -> str | None:
    return None if cell == "-" else bytes.fromhex(cell[1:]).decode()
