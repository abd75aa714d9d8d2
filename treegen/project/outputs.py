"""The files that a project lists: their text, writing them, and how those on disk differ."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from treegen.emit import compile_files
from treegen.errors import TreegenError, located
from treegen.formats import load, load_runnable
from treegen.model import Model
from treegen.project.config import ListedModel, Output, Project, naming_keys
from treegen.system.files import (
    check_writable,
    conflict_line,
    is_generated,
    is_model,
    is_sealed,
    write_texts,
)
from treegen.system.paths import check_inside, real_path, same_place, without_column

_FINGERPRINT = re.compile(r"[Gg]enerated by treegen from model (\w+)")
_MOST_LINES = 13
_MOST_COLUMNS = 160
# The lines compared, from the first that differs, as difflib takes quadratic time.
_WINDOW = 300


def load_models(project: Project, *, force: bool = False) -> list[Model]:
    """One for each entry. `force` allows files outside the work tree."""
    with located(project.path):
        check_inside(project.path.parent, [entry.path for entry in project.models], force=force)
        return list(map(_load, project.models))


def all_files(
    project: Project, models: Sequence[Model] = (), *, force: bool = False
) -> dict[Path, str | bytes]:
    """The text that each output should have. The `models` are loaded if they are not given."""
    models = models or load_models(project, force=force)
    files: list[tuple[Path, str | bytes]] = []
    with located(project.path):
        for entry, model in zip(project.models, models, strict=True):
            check_outputs_inside(project, entry.outputs, force=force)
            files += _compile(entry, model)
        # Some back ends write a second file beside the listed one.
        check_inside(project.path.parent, [path for path, _ in files], force=force)
        _check_places(project, [path for path, _ in files])
    return dict(files)


def outputs_of(project: Project, model_path: Path) -> list[Output]:
    entries = (entry for entry in project.models if same_place(entry.path, model_path))
    return [output for entry in entries for output in entry.outputs]


def check_outputs_inside(
    project: Project, outputs: Sequence[Output], *, force: bool, trusted: Path | None = None
) -> None:
    """The outputs and their templates must lie in the work tree, except the `trusted` folder."""
    paths = [output.path for output in outputs]
    paths += filter(None, (untrusted_templates(output, trusted) for output in outputs))
    check_inside(project.path.parent, paths, force=force)


def untrusted_templates(output: Output, trusted: Path | None) -> Path | None:
    """The output's folder of templates, unless it is the one that the user named."""
    folder = output.settings.templates
    return None if folder and trusted and same_place(folder, trusted) else folder


def files_of(project: Project, model_path: Path, model: Model) -> dict[Path, str | bytes]:
    """The outputs of one model, which need not have been saved at `model_path` yet."""
    files: list[tuple[Path, str | bytes]] = []
    others: list[Path] = []
    with located(project.path):
        for entry in project.models:
            if not same_place(entry.path, model_path):
                others += (output.path for output in entry.outputs)
            elif entry.default is not None:
                raise TreegenError(f"{model_path} will have every answer; remove its 'default'")
            else:
                files += _compile(entry, model)
        _check_places(project, [*others, *(path for path, _ in files)])
    return dict(files)


def write_files(files: Mapping[Path, str | bytes], *, force: bool = False) -> list[Path]:
    """Write all of the files that differ, or none. Returns their paths."""
    changed = {path: text for path, text in files.items() if not holds(path, text)}
    for path in changed:
        check_writable(path, force=force)
    write_texts(changed)
    return list(changed)


def holds(path: Path, text: str | bytes) -> bool:
    """Whether the file has this text, allowing for the line ends that git gives it on Windows."""
    if not path.is_file():
        return False
    found = path.read_bytes()
    wanted = text if isinstance(text, bytes) else text.encode()
    return wanted in (found, found.replace(b"\r\n", b"\n"))


def _load(entry: ListedModel) -> Model:
    if not without_column(entry.path).is_file():
        raise TreegenError(f"there is no model {entry.path}; train it, or correct its 'file'")
    with naming_keys():
        return (load_runnable if entry.outputs else load)(entry.path, entry.default)


def _compile(entry: ListedModel, model: Model) -> list[tuple[Path, str | bytes]]:
    files: list[tuple[Path, str | bytes]] = []
    for output in entry.outputs:
        with located(output.path), naming_keys():
            files += compile_files(model, output.to, output.path, output.settings).items()
    return files


def _check_places(project: Project, paths: Iterable[Path]) -> None:
    """No output may land on an input, on a model, or on another output. --force allows none."""
    folders = {output.settings.templates for entry in project.models for output in entry.outputs}
    templates = [path for folder in folders if folder for path in folder.glob("*.jinja")]
    sources = [path for entry in project.models for path in (entry.path, entry.overrides) if path]
    inputs = {*map(_place, [project.path, *sources, *templates])}
    taken: dict[Path, Path] = {}
    for path in paths:
        place = _place(path)
        if place in inputs or _is_model(path):
            raise TreegenError(f"the output {path} would replace a model or an input; rename it")
        if place in taken:
            raise TreegenError(f"two outputs would be written to {path}; rename one")
        taken[place] = path
    for place, path in taken.items():
        if any(parent in taken or parent in inputs for parent in place.parents):
            raise TreegenError(f"the output {path} lies under a file, not a folder; rename it")


def _place(path: Path) -> Path:
    # Most Macs and Windows take names that differ only in case for one file.
    return Path(str(real_path(path)).casefold())


def _is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return is_model(file.read(1024))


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
