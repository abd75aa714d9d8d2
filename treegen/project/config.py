"""Reading treegen.toml: which models there are, and what is made from each."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path, PureWindowsPath
from types import UnionType
from typing import Any, get_args

from treegen.emit import BACKENDS, Settings
from treegen.errors import TreegenError, in_project_file, located, unknown
from treegen.formats import model_name
from treegen.model import Label
from treegen.review.claims import Claim
from treegen.system.files import check_no_conflict
from treegen.system.paths import check_inside, file_path, real_path

FILE_NAME = "treegen.toml"

# Each compile option is a key, at any of the file's three levels, with the type of its field.
_SETTINGS: dict[str, Any] = {
    field.name: get_args(field.type)[0] if isinstance(field.type, UnionType) else field.type
    for field in fields(Settings)
}
_WANTED = {str: "text in quotes", bool: "true or false", int: "a whole number"}


@dataclass(frozen=True, slots=True)
class Output:
    path: Path
    to: str
    settings: Settings


@dataclass(frozen=True, slots=True)
class ListedModel:
    """A model and its outputs."""

    path: Path
    default: Label | None
    outputs: tuple[Output, ...]
    overrides: Path | None = None
    requirements: tuple[Claim, ...] = ()
    # As the model's outputs inherit it.
    column_types: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Project:
    # Of treegen.toml. The other paths already start with its folder.
    path: Path
    models: tuple[ListedModel, ...]


def open_project(place: Path, *, force: bool = False) -> Project:
    """`place` is a folder that holds treegen.toml, or the file itself."""
    path = place if file_path(place).suffix == ".toml" else place / FILE_NAME
    check_inside(path.parent, [path], force=force)
    if not path.is_file():
        raise TreegenError(
            f"there is no {path}; name its folder, or write one with `treegen build`"
        )
    project = parse(read_text(path), path)
    if not any(entry.outputs or entry.requirements or entry.overrides for entry in project.models):
        raise TreegenError(f"{path} lists no outputs; add a [[model]] with a [[model.output]]")
    return project


def read_text(path: Path) -> str:
    data = path.read_bytes()
    check_no_conflict(data, path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise TreegenError(f"{path} is not UTF-8; save it so") from None


def parse(text: str, path: Path) -> Project:
    """The project that `text` describes, were it saved at `path`."""
    with located(path), naming_keys():
        try:
            document = tomllib.loads(text)
        except RecursionError:
            raise TreegenError("not valid TOML: it is nested too deeply") from None
        except ValueError as error:
            raise TreegenError(f"not valid TOML: {error}") from None
        shared = _settings(document, ["model"], path.parent)
        models = []
        for number, table in enumerate(_tables(document, "model", "[[model]]"), 1):
            with located(f"model {number}"):
                models.append(_entry(table, shared, path.parent))
        return Project(path, tuple(models))


@contextmanager
def naming_keys() -> Iterator[None]:
    """Errors in the block name options as treegen.toml spells them."""
    token = in_project_file.set(True)
    try:
        yield
    finally:
        in_project_file.reset(token)


def _entry(table: Mapping[str, Any], shared: Mapping[str, Any], folder: Path) -> ListedModel:
    own = _settings(table, ["file", "default", "overrides", "require", "output"], folder)
    path = _path(table, "file", folder)
    default = _label(table, "default")
    inherited = {"name": model_name(path), **shared, **own}
    outputs = []
    for number, output in enumerate(_tables(table, "output", "[[model.output]]"), 1):
        with located(f"output {number}"):
            settings = Settings(**inherited | _settings(output, ["file", "to"], folder))
            if (to := _typed(output, "to", str)) not in BACKENDS:
                raise unknown("back end", to, BACKENDS)
            outputs.append(Output(_path(output, "file", folder), to, settings))
    requirements = []
    for number, requirement in enumerate(_tables(table, "require", "[[model.require]]"), 1):
        with located(f"requirement {number}"):
            requirements.append(_requirement(requirement))
    overrides = _path(table, "overrides", folder) if "overrides" in table else None
    column_types = inherited.get("column_types", ())
    return ListedModel(path, default, tuple(outputs), overrides, tuple(requirements), column_types)


def _requirement(table: Mapping[str, Any]) -> Claim:
    known = [field.name for field in fields(Claim)]
    for key in table:
        if key not in known:
            raise unknown("key", key, known)
    when = _typed(table, "when", str)
    always, never = _label(table, "always"), _label(table, "never")
    return Claim(when, always, never, table.get("at_least"), table.get("at_most"))


def _label(table: Mapping[str, Any], key: str) -> Label | None:
    if not isinstance(label := table.get(key), Label | None):
        raise TreegenError(f"{key!r} should be a label: text, a number, true or false")
    return label


def _tables(table: Mapping[str, Any], key: str, heading: str) -> list[dict[str, Any]]:
    tables = table.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(each, dict) for each in tables):
        raise TreegenError(f"{key!r} should be a list of tables; head each with {heading}")
    return tables


def _settings(table: Mapping[str, Any], others: Iterable[str], folder: Path) -> dict[str, Any]:
    """The compile options in a table whose only other keys may be `others`."""
    known = [*others, *_SETTINGS]
    for key in table:
        if key not in known:
            raise unknown("key", key, known)
    settings: dict[str, Any] = {}
    for key, kind in _SETTINGS.items():
        if key not in table:
            continue
        if kind is Path:
            settings[key] = real_path(_path(table, key, folder))
        elif kind in _WANTED:
            settings[key] = _typed(table, key, kind)
        elif isinstance(table[key], list) and all(isinstance(each, str) for each in table[key]):
            settings[key] = tuple(table[key])
        else:
            raise TreegenError(f'{key!r} should be a list of text, such as ["a", "b"]')
    # So that a bad value is blamed on the table that holds it.
    Settings(**settings)
    return settings


def _typed(table: Mapping[str, Any], key: str, kind: type) -> Any:
    if key not in table:
        raise TreegenError(f"{key!r} is missing")
    if type(table[key]) is not kind:
        raise TreegenError(f"{key!r} should be {_WANTED[kind]}")
    return table[key]


def _path(table: Mapping[str, Any], key: str, folder: Path) -> Path:
    text: str = _typed(table, key, str)
    # By Windows' rules too, so that the file means the same wherever it is checked out.
    if PureWindowsPath(text).anchor or "\\" in text:
        raise TreegenError(f"{key!r} should be relative to {FILE_NAME}, with / between folders")
    if not text.isprintable() or (key == "file" and Path(text).name in ("", "..")):
        raise TreegenError(f"{key!r} should name a file, and {text!r} does not")
    return folder / text
