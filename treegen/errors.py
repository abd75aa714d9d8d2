"""The errors that a user can cause. Each message names the place and the fix, on one line."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Set by the command line, whose messages name flags. The library's name Python arguments.
on_command_line = ContextVar("on_command_line", default=False)
# Set while the options come from treegen.toml, so that messages name its keys.
in_project_file = ContextVar("in_project_file", default=False)

# In a URL, whose two slashes `Path` makes one. It runs to the last @, as it may hold any character.
_URL_PASSWORD = re.compile(r"(\w\w://?[^:/\s]*:)\S.*(?=@)")
# The names of the settings whose values are never printed.
SECRET_NAMES = "password|passwd|pwd|secret|token"
_NAMED_PASSWORD = re.compile(rf"""(?i)((?:{SECRET_NAMES})\s*=\s*)('.*'|".*"|\{{.*\}}|\S+)""")

_NO_VALUE = object()
_FLAGS = {"old": "from"}
_MOST_CHOICES = 12


class TreegenError(ValueError):
    """Bad input: a table, a model, an option or a value."""

    def __init__(self, message: object = "") -> None:
        # Messages repeat what the user typed, which may be a URL in the wrong place.
        super().__init__(hide_passwords(str(message)))


class Unsupported(TreegenError):
    """A back end cannot express this model exactly."""


class NotInstalled(TreegenError):
    """An engine or a driver is absent."""


class EngineError(TreegenError):
    """An engine refused a connection, a query or a program."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put a place before the message of any error in the block."""
    try:
        yield
    except TreegenError as error:
        raise type(error)(f"{where}: {error}") from None


def hide_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(r"\1***", _NAMED_PASSWORD.sub(r"\1***", text))


def option(name: str, value: object = _NO_VALUE) -> str:
    """An option as the caller would type it: `--max-depth 3`, or in Python `max_depth=3`."""
    if in_project_file.get():
        return repr(name) if value is _NO_VALUE else f"{name} = {json.dumps(value, default=str)}"
    if not on_command_line.get():
        return f"{name}=" if value is _NO_VALUE else f"{name}={value!r}"
    flag = _FLAGS.get(name, name).replace("_", "-")
    if value is False:
        return f"--no-{flag}"
    if value is True or value is _NO_VALUE:
        return f"--{flag}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{flag} {shlex.quote(str(each))}" for each in values)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known spelling that `name` was most likely meant to be."""
    import difflib

    folded = {spelling.casefold(): spelling for spelling in known}
    matches = difflib.get_close_matches(name.strip().casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def unknown(what: str, name: str, known: Iterable[str], where: str = "") -> TreegenError:
    """The error for a name that is not among `known`, with a suggestion."""
    names = list(known)
    if (close := nearest(name, names)) is not None:
        hint = f"did you mean {close!r}?"
    else:
        hint = f"choose from {', '.join(map(repr, names[:_MOST_CHOICES]))}"
        if len(names) > _MOST_CHOICES:
            hint += ", ..."
    message = f"no {what} {name!r}; {hint}"
    return TreegenError(f"{where}: {message}" if where else message)
