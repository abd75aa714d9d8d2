"""How the files on disk differ from what their models give."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from treegen.project.outputs import holds
from treegen.system.files import conflict_line, is_generated
from treegen.system.seal import is_sealed

_FINGERPRINT = re.compile(r"[Gg]enerated by treegen from model (\w+)")
_MOST_LINES = 13
_MOST_COLUMNS = 160
# The lines compared, from the first that differs, as difflib takes quadratic time.
_WINDOW = 300


@dataclass(frozen=True, slots=True)
class Problem:
    path: Path
    what: str
    # The start of a unified diff, from the file on disk to the right one.
    lines: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n  ".join([f"{self.path}: {self.what}", *self.lines])


def check(files: Mapping[Path, str | bytes]) -> list[Problem]:
    """One problem for each file that does not hold its text."""
    return [_problem(path, text) for path, text in files.items() if not holds(path, text)]


def _problem(path: Path, wanted: str | bytes) -> Problem:
    if not path.is_file():
        return Problem(path, "missing")
    data = path.read_bytes()
    if line := conflict_line(data):
        return Problem(path, f"has git conflict marks, from line {line}")
    if is_sealed(data):
        return Problem(path, "stale")
    if isinstance(wanted, bytes) or is_sealed(wanted.encode()):
        return Problem(path, "edited; `treegen diff` compares it with the model")
    if not is_generated(data):
        # It could be any file at all, so none of it is shown.
        return Problem(path, "edited, or not written by treegen: it has no do-not-edit line")
    found = data.decode(errors="replace").replace("\r\n", "\n")
    was, now = _FINGERPRINT.search(found), _FINGERPRINT.search(wanted)
    if was and now and was[1] != now[1]:
        what = f"stale: made from model {was[1]}, and the model is now {now[1]}"
        # Code repeats the fingerprint as a constant, and the message has told of it.
        found = found.replace(was[1], now[1])
    else:
        what = "edited, or stale in its counts or options"
    return Problem(path, what, _short_diff(found.split("\n"), wanted.split("\n")))


def _short_diff(found: list[str], wanted: list[str]) -> tuple[str, ...]:
    from difflib import SequenceMatcher

    # The message has already told of the fingerprint.
    found, wanted = ([_FINGERPRINT.sub("", line) for line in each] for each in (found, wanted))
    start = _shared_start(found, wanted)
    before, after = found[start : start + _WINDOW], wanted[start : start + _WINDOW]
    lines: list[str] = []
    for action, low, high, new_low, new_high in SequenceMatcher(None, before, after).get_opcodes():
        # The ends of two windows differ merely by where they were cut.
        if action != "equal" and not (lines and _WINDOW in (high, new_high)):
            lines.append(f"@@ line {start + low + 1}")
            lines += _hunk(before[low:high], after[new_low:new_high])
    if len(lines) > _MOST_LINES:
        return (*lines[:_MOST_LINES], "...")
    return tuple(lines)


def _hunk(before: list[str], after: list[str]) -> Iterator[str]:
    """Long lines are shown from just before the place where the first two part."""
    shared = _shared_start(before[0], after[0]) if before and after else 0
    skip = shared - _MOST_COLUMNS // 4 if shared > _MOST_COLUMNS * 3 // 4 else 0
    for sign, lines in (("-", before), ("+", after)):
        for line in lines[: _MOST_LINES // 2]:
            yield f"{sign}...{_printable(line[skip:])}" if skip else sign + _printable(line)


def _shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = enumerate(zip_longest(first, second))
    return next((position for position, (one, other) in pairs if one != other), len(first))


def _printable(line: str) -> str:
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:_MOST_COLUMNS])
    return f"{shown}..." if len(line) > _MOST_COLUMNS else shown
