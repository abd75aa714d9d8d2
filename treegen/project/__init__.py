"""treegen.toml -> {path: text}. `generate` writes those files, and `check` compares them."""

from treegen.project.config import open_project, parse
from treegen.project.outputs import all_files, check, load_models, write_files
from treegen.project.policy import violations

__all__ = [
    "all_files",
    "check",
    "load_models",
    "open_project",
    "parse",
    "violations",
    "write_files",
]
