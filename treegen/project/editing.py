"""Adding a model's outputs to treegen.toml, with everything else left as its owner wrote it."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from tomlkit.items import AoT, InlineTable, Table

from treegen.code import module_name
from treegen.emit import Settings
from treegen.formats import model_name
from treegen.project.config import FILE_NAME, Project, parse, read_text
from treegen.project.outputs import outputs_of
from treegen.system.paths import real_path, same_place

log = logging.getLogger("treegen")

_HEADING = "# `treegen generate` writes the outputs listed here; `treegen check` compares them.\n"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes from editing the folder's treegen.toml."""
    path = folder / ".treegen.lock"
    with FileLock(path):
        try:
            yield
        finally:
            # While it is held: whoever waits on a removed file starts again with a new one.
            # Windows refuses, and there filelock removes it.
            with suppress(OSError):
                path.unlink()


def with_outputs(
    folder: Path,
    model_file: str,
    outputs: Sequence[tuple[str, str, Settings]],
    *,
    explicit: Collection[str] = (),
) -> str:
    """The text of the folder's treegen.toml once it lists the model.

    Each (file name, back end, settings) is added only if the model has no output yet. A listed
    output of that name takes the settings that differ from their defaults or that `explicit`
    names. If there is none, the listed outputs of that back end take the explicit ones.
    """
    path = folder / FILE_NAME
    original = read_text(path) if path.exists() else _HEADING
    listed = outputs_of(parse(original, path), folder / model_file)
    text = original.replace("\r\n", "\n")
    for file, to, settings in outputs:
        given = {
            field.name: getattr(settings, field.name)
            for field in fields(Settings)
            if field.name in explicit or getattr(settings, field.name) != field.default
        }
        # The name that a model has anyway is no choice of the caller's.
        if given.get("name") == model_name(Path(model_file)):
            del given["name"]
        if to == "python" and _find(parse(text, path), model_file, file)[1] is None:
            file = f"{module_name(file.removesuffix('.py'))}.py"
        if not listed:
            text = _with_output(text, path, model_file, file, to)
        if _find(parse(text, path), model_file, file)[1] is not None:
            text = _with_settings(text, path, model_file, file, given)
            continue
        # These may read another table than training did, so they take nothing that came from it.
        chosen = {key: given[key] for key in explicit if key in given and key != "column_types"}
        for output in listed:
            if output.to == to or (output.to, to) == ("dbt", "sql"):
                name = output.path.relative_to(folder).as_posix()
                text = _with_settings(text, path, model_file, name, chosen)
    return text.replace("\n", "\r\n") if "\r\n" in original else text


def with_overrides_file(text: str, path: Path, model_path: Path, overrides: Path | None) -> str:
    """The text of treegen.toml once the listed model has this file of overrides, or none."""
    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    for entry, table in zip(parse(text, path).models, document["model"], strict=True):
        if not same_place(entry.path, model_path):
            continue
        was, now = (_spelled(each, path.parent) for each in (entry.overrides, overrides))
        if was is not None and was != now:
            log.warning(f"{path}: {model_path.name} no longer has the overrides of {was}")
            del table["overrides"]
        if now is not None and was != now:
            table["overrides"] = now
    edited: str = tomlkit.dumps(document)
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _find(project: Project, model_file: str, file: str) -> tuple[int | None, int | None]:
    """The positions of the model and of its output, where they are listed."""
    found, folder = None, project.path.parent
    for number, entry in enumerate(project.models):
        if same_place(entry.path, folder / model_file):
            found = number
            for position, output in enumerate(entry.outputs):
                if same_place(output.path, folder / file):
                    return number, position
    return found, None


def _with_output(text: str, path: Path, model_file: str, file: str, to: str) -> str:
    model, _ = _find(parse(text, path), model_file, file)
    document: Any = tomlkit.parse(text.removesuffix("\n") + "\n")
    if model is None:
        _append(document, "model", {"file": model_file})
    entry = document["model"][-1 if model is None else model]
    comments = _take_comments(
        entry["output"][-1] if isinstance(entry.get("output"), AoT) else entry
    )
    _restore_comments(comments, _append(entry, "output", {"file": file, "to": to}), entry)
    return tomlkit.dumps(document)


def _append(parent: Any, key: str, entries: dict[str, str]) -> Any:
    """Add a table to a list, in the style that the list has."""
    if key not in parent:
        parent[key] = tomlkit.array() if isinstance(parent, InlineTable) else tomlkit.aot()
    table: Any = tomlkit.table() if isinstance(parent[key], AoT) else tomlkit.inline_table()
    table.update(entries)
    parent[key].append(table)
    if isinstance(table, Table):
        table.trivia.indent = "\n"
    return table


def _take_comments(table: Any) -> list[Any]:
    """Remove a table's last comments and blank lines, which introduce whatever follows it."""
    body = table.value.body if isinstance(table, Table) else []
    comments: list[Any] = []
    while body and body[-1][0] is None:
        comments.insert(0, body.pop())
    return comments


def _restore_comments(comments: list[Any], *tables: Any) -> None:
    if comments:
        next(table for table in tables if isinstance(table, Table)).value.body.extend(comments)


def _with_settings(text: str, path: Path, model_file: str, file: str, given: dict[str, Any]) -> str:
    project = parse(text, path)
    model, output = _find(project, model_file, file)
    assert model is not None and output is not None
    current = project.models[model].outputs[output].settings
    document: Any = tomlkit.parse(text)
    table = document["model"][model]["output"][output]
    comments = _take_comments(table)
    for key, value in given.items():
        now, was = (_spelled(each, path.parent) for each in (value, getattr(current, key)))
        if now is not None and now != was:
            if was != _spelled(getattr(Settings(), key), path.parent):
                log.warning(f"{path}: changed {key} of {file} from {was!r} to {now!r}")
            table[key] = now
    _restore_comments(comments, table)
    return tomlkit.dumps(document)


def _spelled(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return Path(os.path.relpath(real_path(value), real_path(folder))).as_posix()
    return list(value) if isinstance(value, tuple) else value
