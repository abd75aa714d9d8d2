"""`treegen generate` and `treegen check`: the outputs that a treegen.toml lists."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from treegen.cli.console import deliver, notice, tell_of_findings

if TYPE_CHECKING:
    from treegen.project.outputs import Problem

Folders = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[DIR]...", help="Folders with a treegen.toml; by default this one."),
]
Overwrite = Annotated[
    bool,
    typer.Option(
        "--force", help="Replace files that treegen did not write, and leave the work tree."
    ),
]
ReadOutside = Annotated[bool, typer.Option("--force", help="Read files outside the work tree.")]


def generate(folders: Folders = None, force: Overwrite = False) -> None:
    """Write the outputs that treegen.toml lists, from their models."""
    from treegen import project

    files, violations, _ = _read(folders, force)
    if violations:
        deliver("".join(f"{problem}\n" for problem in violations))
        notice("error: a model is not as treegen.toml requires, so nothing was written")
        raise typer.Exit(1)
    written = project.write_files(files, force=force)
    for path in written:
        notice(f"Wrote {path}")
    if not written:
        notice(_up_to_date(len(files)))


def check(folders: Folders = None, force: ReadOutside = False) -> None:
    """Exit 1 if an output is stale, edited or missing, or a model breaks a requirement."""
    from treegen import project
    from treegen.model.describing.wording import count_in_words

    files, violations, requirements = _read(folders, force)
    stale = project.check(files)
    deliver("".join(f"{problem}\n" for problem in (*violations, *stale)))
    if stale:
        command = shlex.join(["treegen", "generate", *map(str, folders or ())])
        notice(f"Out of date: {len(stale):,} of {len(files):,}. Run `{command}`.")
    if violations or stale:
        raise typer.Exit(1)
    if requirements:
        notice(f"{count_in_words(requirements, 'requirement is', 'requirements are')} proved.")
    notice(_up_to_date(len(files)))


class _Projects(NamedTuple):
    files: dict[Path, str | bytes]
    violations: "list[Problem]"
    requirements: int


def _read(folders: list[Path] | None, force: bool) -> _Projects:
    from treegen.project import all_files, load_models, open_project, violations

    files: dict[Path, str | bytes] = {}
    found, requirements = [], 0
    for folder in folders or [Path()]:
        project = open_project(folder, force=force)
        models = load_models(project, force=force)
        files |= all_files(project, models, force=force)
        for entry, model in zip(project.models, models, strict=True):
            tell_of_findings(model, entry.path)
            found += violations(project, entry, model, force=force)
            requirements += len(entry.requirements)
    return _Projects(files, found, requirements)


def _up_to_date(count: int) -> str:
    from treegen.model.describing.wording import count_in_words

    return f"{count_in_words(count, 'file is', 'files are')} up to date."
