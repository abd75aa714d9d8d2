"""treegen.toml -> {path: text}. `generate` writes those files, and `check` compares them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from treegen.emit import Settings
from treegen.project.config import FILE_NAME, Project, open_project, parse
from treegen.project.outputs import all_files, files_of, write_files
from treegen.project.staleness import Problem, check

__all__ = [
    "FILE_NAME",
    "Problem",
    "Project",
    "all_files",
    "check",
    "files_of",
    "open_project",
    "parse",
    "with_outputs",
    "write_files",
]


def with_outputs(
    folder: Path,
    model_file: str,
    outputs: Sequence[tuple[str, str, Settings]],
    *,
    explicit: Collection[str] = (),
) -> str:
    """The text of the folder's treegen.toml once it lists each (file name, back end, settings).

    An output that is listed already keeps its back end and options. Only settings that differ
    from their defaults, or that `explicit` names, replace what the file says.
    """
    # tomlkit is slow to import, and `check` has no use for it.
    from treegen.project.editing import extended

    return extended(folder / FILE_NAME, model_file, outputs, explicit)
