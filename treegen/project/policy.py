"""What treegen.toml demands of a model: its current overrides, and the claims it must meet."""

import logging
import shlex
from pathlib import Path

from treegen.errors import TreegenError, option
from treegen.formats import is_hand_written, load
from treegen.model import Model
from treegen.model.assembling.overrides import holds_overrides, written_entries
from treegen.project.column_types import whole_numbers
from treegen.project.config import ListedModel, Project, located, naming_keys
from treegen.project.outputs import Problem
from treegen.system.files import check_no_conflict, is_model
from treegen.system.paths import check_inside, real_path

log = logging.getLogger("treegen")


def violations(project: Project, entry: ListedModel, model: Model, *, force: bool) -> list[Problem]:
    """Every way in which the model falls short."""
    problems = []
    with located(project.path), naming_keys():
        if entry.overrides and not _holds_overrides(project, entry, model, force):
            command = ["treegen", "edit", str(entry.path), "--overrides", str(entry.overrides)]
            fix = f"Run `{shlex.join(command)}`, or retrain."
            what = f"stale: it does not hold the current rules of {entry.overrides}"
            problems.append(Problem(entry.path, what, (fix,)))
        for number, requirement in enumerate(entry.requirements, 1):
            from treegen.review.proof import prove

            with located(f"requirement {number} of {entry.path}"):
                proof = prove(model, *requirement, whole_numbers(entry))
            for note in proof.notes:
                log.warning(f"{entry.path}: requirement {number}: {note}")
            if not proof.holds:
                what = f"breaks requirement {number}: {proof.claim}"
                problems.append(Problem(entry.path, what, tuple(str(proof).split("\n")[1:])))
    return problems


def overrides_of(project: Project, entry: ListedModel, *, force: bool) -> Path | None:
    """The entry's file of overrides, once it is known to be one that may be read."""
    if entry.overrides is None:
        return None
    check_inside(project.path.parent, [entry.overrides], force=force)
    # The path may lead through a folder that `build` has yet to make.
    path = entry.overrides if project.path.parent.is_dir() else real_path(entry.overrides)
    if not path.is_file():
        raise TreegenError(f"there is no {entry.overrides}; correct 'overrides'")
    return path


def check_keeps_policy(
    path: Path, model: Model, *, no_overrides: bool = False, no_constraints: bool = False
) -> None:
    """Refuse to save the model over one whose overrides, constraints or locks it would lose."""
    if not path.is_file() or not is_model(data := path.read_bytes()):
        return
    check_no_conflict(data, path)
    try:
        old = load(path)
    except TreegenError:
        return
    keep = f"keep them with {option('old', path)}"
    if not no_overrides and _kinds_of_override(old) - _kinds_of_override(model):
        raise TreegenError(
            f"{path} has overrides that the new model lacks; {keep}, "
            "give them again, or drop them with --no-overrides"
        )
    if not no_constraints and _has_constraints(old) and not _has_constraints(model):
        raise TreegenError(
            f"{path} has constraints that the new model lacks; {keep}, "
            "give them again, or drop them with --no-constraints"
        )
    if any(node.locked for node in old.nodes) and not any(node.locked for node in model.nodes):
        raise TreegenError(
            f"{path} has locked nodes that the new model lacks; {keep}, "
            "or delete the file to start anew"
        )


def _has_constraints(model: Model) -> bool:
    options = model.options
    return bool(options and (options.increasing or options.decreasing or options.split_first))


def _kinds_of_override(model: Model) -> set[str]:
    kinds = {"file"} if written_entries(model) else set()
    # It makes no rule while the model tests no categories, and yet is kept.
    if model.options and model.options.unseen is not None:
        kinds.add("unseen")
    return kinds


def _holds_overrides(project: Project, entry: ListedModel, model: Model, force: bool) -> bool:
    if is_hand_written(entry.path):
        raise TreegenError(f"{entry.path} is hand-written, so put its 'overrides' in it")
    path = overrides_of(project, entry, force=force)
    assert path is not None
    written = load(path)
    with located(path):
        return holds_overrides(model, written)
