"""The files that a project lists: their text, and writing them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from treegen.emit import compile_files
from treegen.errors import TreegenError
from treegen.formats import load
from treegen.model import Model
from treegen.project.config import Entry, Output, Project, located, naming_keys
from treegen.project.work_tree import check_inside
from treegen.system.files import check_writable, is_model, write_texts
from treegen.system.paths import real_path, same_place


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


def _load(entry: Entry) -> Model:
    if not entry.path.is_file():
        raise TreegenError(f"there is no model {entry.path}; train it, or correct its 'file'")
    with naming_keys():
        return load(entry.path, entry.default)


def _compile(entry: Entry, model: Model) -> list[tuple[Path, str | bytes]]:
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
