"""The two sides of a diff: each a model's file, or a git revision of one."""

import subprocess
from pathlib import Path

from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.model import Label, Model


def load_both(old: str, new: str, default: Label | None = None) -> tuple[Model, Model]:
    """`default` goes to each side that is a nested dict."""
    return _load(old, default), _load(new, default)


def _load(name: str, default: Label | None) -> Model:
    data = _read(name)
    model = loads(data, name)
    return model if default is None or model.has_counts else loads(data, name, default)


def _read(name: str) -> bytes:
    """`name` is a path or, as git spells it, `REVISION:PATH`. A file that exists wins."""
    if ":" not in name or Path(name).drive or Path(name).exists():
        return Path(name).read_bytes()
    command = ["git", "cat-file", "blob", "--", name]
    try:
        run = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except FileNotFoundError:
        raise TreegenError(f"{name}: no such file, and reading a revision needs git") from None
    if run.returncode:
        said = run.stderr.decode(errors="replace").replace("fatal: ", "").replace("hint: ", "")
        raise TreegenError(f"{name}: no such file, and git says: {' '.join(said.split())}")
    return run.stdout
