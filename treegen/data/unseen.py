"""Values that a model never saw, listed for a notice."""

from collections.abc import Mapping, Sequence

from treegen.data.spellings import loosely
from treegen.errors import nearest
from treegen.model import Value
from treegen.model.describing.wording import count_in_words

_SHOWN = 3
# Among more values than this some spelling is always near by chance, and the search is slow.
_MOST_COMPARED = 1000


def unseen_notice(name: str, rows: int, values: Mapping[Value, int], known: Sequence[Value]) -> str:
    return (
        f"column {name!r} has categories that the model never saw, in "
        f"{count_in_words(rows, 'row')}: {list_unseen(values, known)}"
    )


def near_miss_notice(name: str, values: Mapping[Value, int], named: Sequence[Value]) -> str | None:
    """For hand-written rules, which leave most values unnamed on purpose."""
    spellings = {loosely(value) for value in named if isinstance(value, str)}
    near = {value: rows for value, rows in values.items() if loosely(str(value)) in spellings}
    if not near:
        return None
    return (
        f"column {name!r} has values that differ only in spelling from one that a rule names, "
        f"and do not match it: {list_unseen(near, named)}"
    )


def list_unseen(rows: Mapping[Value, int], known: Sequence[Value]) -> str:
    """The commonest values, each with its rows and the known spelling that is nearest."""
    spellings = [value for value in known if isinstance(value, str)]
    shown = []
    for value in sorted(rows, key=lambda value: (-rows[value], str(value)))[:_SHOWN]:
        text, candidates = str(value), spellings
        if len(spellings) > _MOST_COMPARED:
            wanted = text.strip().casefold()
            candidates = [spelling for spelling in spellings if spelling.casefold() == wanted]
        close = nearest(text, candidates)
        hint = "" if close is None else f"; did you mean {close!r}?"
        shown.append(f"{value!r:.80} ({count_in_words(rows[value], 'row')}{hint})")
    return ", ".join([*shown, "..."] if len(rows) > _SHOWN else shown)
