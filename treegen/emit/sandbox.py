"""Where a user's templates run. They may come from a pull request, so they get only data."""

import traceback
from collections.abc import Callable
from dataclasses import is_dataclass
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from typing import Any

import jinja2
from jinja2.environment import TemplateModule
from jinja2.exceptions import SecurityError
from jinja2.runtime import BlockReference, LoopContext, TemplateReference
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import Namespace

from treegen.emit.environment import TEMPLATES, TemplateInput, make_environment
from treegen.errors import TreegenError, option, unknown
from treegen.system.files import check_no_conflict

_DATA = (str, int, float, type(None), tuple, list, dict, set, frozenset, jinja2.Undefined)
# These hold what the template itself defined: its macros, blocks, loops and variables.
_TEMPLATE_PARTS = (BlockReference, LoopContext, Namespace, TemplateModule, TemplateReference)
_GLOBALS = ("dict", "namespace", "range")
# A template can put any text in an exception's message, so the message is cut.
_LONGEST_MESSAGE = 500
TOO_LARGE = "the template takes too much memory; make its values smaller"


class Sandbox(SandboxedEnvironment):
    """Jinja2's own sandbox allows any public method. This one allows none."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.globals = {name: self.globals[name] for name in _GLOBALS}

    def getattr(self, obj: Any, attribute: str) -> Any:
        return _checked(obj, attribute, super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return _checked(obj, argument, super().getitem(obj, argument))


def _checked(owner: Any, name: Any, value: Any) -> Any:
    is_record = is_dataclass(value) and not isinstance(value, type)
    if is_record or isinstance(value, _DATA) or isinstance(owner, _TEMPLATE_PARTS):
        return value
    raise SecurityError(f"{name!r} is not data, and a template can call no method; use a filter")


class FolderLoader(jinja2.FileSystemLoader):
    """Reads the files of one folder, and follows no link that leads out of it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        super().__init__(self.folder, "utf-8-sig")

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        path = (self.folder / template).resolve()
        if not path.is_relative_to(self.folder):
            raise SecurityError(f"{template} leads out of {self.folder}; copy the file into it")
        # Files such as .env and .git/config hold passwords.
        if any(part.startswith(".") for part in path.relative_to(self.folder).parts):
            raise SecurityError(f"{template} is a hidden file; rename it")
        found = super().get_source(environment, template)
        check_no_conflict(found[0].encode(), path)
        return found


def replaced_names(folder: Path) -> list[str]:
    """The built-in templates that the folder replaces. A misspelled name is an error."""
    if not folder.is_dir():
        raise TreegenError(f"{option('templates')}: there is no folder {folder}")
    known = sorted(path.name for path in TEMPLATES.iterdir())
    given = sorted(path.name for path in folder.iterdir())
    others = [name for name in given if name not in known]
    # The rest are taken for parts that the user's templates include.
    misspelled = [name for name in others if get_close_matches(name, known, cutoff=0.85)]
    if misspelled or others == given:
        name = [*misspelled, *others, "*.jinja"][0]
        raise unknown("built-in template", name, known, str(folder))
    return [name for name in given if name in known]


def environment_for(folder: Path, prepared: TemplateInput) -> jinja2.Environment:
    return make_environment(Sandbox, prepared, FolderLoader(folder))


def render(template: str, prepared: TemplateInput, blamed: Path, most_characters: int) -> str:
    """Any failure becomes an error that names the user's template and line, or else `blamed`."""
    environment = environment_for(blamed.parent, prepared)
    text = StringIO()
    try:
        parts: Any = environment.get_template(template).generate(prepared.fields)
        for part in parts:
            if text.tell() + len(part) > most_characters:
                # Raised inside the template, so that the error has its line.
                parts.throw(SecurityError(f"the output is over {most_characters:,} characters"))
            text.write(part)
    except TreegenError:
        raise
    except Exception as error:  # noqa: BLE001 (a template can fail in any way)
        raise _template_error(error, blamed) from None
    return text.getvalue()


def _template_error(error: Exception, blamed: Path) -> TreegenError:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return TreegenError(f"{error.filename}, line {error.lineno}: {error.message}")
    if isinstance(error, UnicodeDecodeError):
        return TreegenError(f"{option('templates')}: a template is not UTF-8; save it so")
    folder = blamed.parent.resolve()
    frames = traceback.extract_tb(error.__traceback__)
    inside = [frame for frame in frames if not frame.filename.endswith(".py")]
    own = [frame for frame in inside if Path(frame.filename).is_relative_to(folder)]
    where = f"{own[-1].filename}, line {own[-1].lineno}" if own else blamed
    message = TOO_LARGE if isinstance(error, MemoryError) else str(error)[:_LONGEST_MESSAGE]
    if isinstance(error, jinja2.TemplateNotFound):
        return TreegenError(f"{where}: no template {message}")
    return TreegenError(f"{where}: {message}")
