"""The errors that a user can cause. Each message names the place and the fix, on one line."""

from collections.abc import Iterable


class TreegenError(ValueError):
    """Bad input: a table, a model, an option or a value."""


class Unsupported(TreegenError):
    """A back end cannot express this model exactly."""


class NotInstalled(TreegenError):
    """An engine or a driver is absent."""


class EngineError(TreegenError):
    """An engine refused a connection, a query or a program."""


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
        hint = f"choose from {', '.join(map(repr, names[:12]))}{', ...' * (len(names) > 12)}"
    return TreegenError(f"{where}{': ' * bool(where)}no {what} {name!r}; {hint}")
