"""What is demanded of a model: by treegen.toml, and by the model file that it replaces."""

import logging
import os
import shlex
from collections.abc import Collection
from pathlib import Path

from treegen.errors import TreegenError, located, option
from treegen.formats import is_hand_written, load_runnable
from treegen.formats.model_reading import from_document
from treegen.formats.plain_values import parse
from treegen.model import Model
from treegen.model.assembling.overrides import holds_overrides
from treegen.model.policy import Policy
from treegen.project.column_types import whole_numbers
from treegen.project.config import ListedModel, Project, naming_keys
from treegen.project.outputs import Problem
from treegen.system.files import check_no_conflict, is_model
from treegen.system.paths import check_inside, without_column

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
                proof = prove(model, requirement, whole_numbers(entry))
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
    path = (
        entry.overrides if project.path.parent.is_dir() else Path(os.path.normpath(entry.overrides))
    )
    if not without_column(path).is_file():
        raise TreegenError(f"there is no {entry.overrides}; correct 'overrides'")
    return path


def saved_policy(path: Path, *, force: bool) -> Policy | None:
    """What a run must keep if it is to replace the file; None if that is no model, or if forced."""
    if not path.is_file() or not is_model(data := path.read_bytes()):
        return None
    check_no_conflict(data, path)
    if force:
        return None
    try:
        return Policy.of(from_document(parse(data), data))
    except TreegenError as error:
        raise TreegenError(
            f"{path} may hold policy, and cannot be read; pass --force to replace it: {error}"
        ) from None


def check_keeps_policy(
    path: Path, model: Model, given: Collection[str], *, force: bool, can_retrain: bool = True
) -> None:
    """Refuse to save the model over one whose policy it loses, unless options `given` say so."""
    policy = saved_policy(path, force=force)
    lost = policy.lost_in(model, given) if policy else []
    if not lost:
        return
    way_out = "write elsewhere, or pass --force"
    if can_retrain:
        flags = dict.fromkeys(name for piece in lost for name in piece.dropped_by or ["force"])
        drop = "--force" if "force" in flags else " ".join(map(option, flags))
        way_out = f"keep it with {option('old', path)}, give it again, or drop it with {drop}"
    pieces = "; ".join(piece.words for piece in lost)
    raise TreegenError(
        f"{path} has policy that the new model would lose: {pieces}. Nothing was written; {way_out}"
    )


def _holds_overrides(project: Project, entry: ListedModel, model: Model, force: bool) -> bool:
    if is_hand_written(entry.path):
        raise TreegenError(f"{entry.path} is hand-written, so put its 'overrides' in it")
    path = overrides_of(project, entry, force=force)
    assert path is not None
    written = load_runnable(path)
    with located(path):
        return holds_overrides(model, written)
