"""The two sides of a diff: each a model's file, or a git revision of one."""

import subprocess
from pathlib import Path

from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.model import Label, Model
from treegen.system.paths import file_path


def load_both(old: str, new: str, default: Label | None = None) -> tuple[Model, Model]:
    """`default` goes to each side that is a nested dict."""
    return _load(old, default), _load(new, default)


def _load(name: str, default: Label | None) -> Model:
    data = _read(name)
    model = loads(data, name)
    is_trained = model.has_counts or model.options is not None
    return model if default is None or is_trained else loads(data, name, default)


def working_path(name: str) -> Path:
    """The side's path, without any revision."""
    return Path(name.partition(":")[2] if _is_revision(name) else name)


def _is_revision(name: str) -> bool:
    """Whether `name` is, as git spells it, `REVISION:PATH`. A file that exists wins."""
    path = file_path(name)
    return ":" in name and not path.drive and not path.exists()


def _read(name: str) -> bytes:
    if not _is_revision(name):
        return file_path(name).read_bytes()
    # A checkout can hold a bare repository, whose configuration could name programs to run.
    settings = ["-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false"]
    command = ["git", *settings, "cat-file", "blob", "--", name]
    try:
        run = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise TreegenError(f"{name}: no such file, and reading a revision needs git") from None
    if run.returncode:
        said = run.stderr.decode(errors="replace").replace("fatal: ", "").replace("hint: ", "")
        raise TreegenError(f"{name}: no such file, and git says: {' '.join(said.split())}")
    return run.stdout
