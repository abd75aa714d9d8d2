"""What a finding about a CASE takes for granted, as treegen cannot look into every expression."""

from collections.abc import Iterable

from treegen.model import Computed, Model
from treegen.model.describing.wording import MOST_VALUES, Quote, quoted
from treegen.model.interpreter import find_leaf
from treegen.model.solving.solver import Row


class _WatchedRow(dict[str, object]):
    """Remembers which of its cells are read."""

    def __init__(self, row: Row) -> None:
        super().__init__(row)
        self.read: list[str] = []

    def __getitem__(self, name: str) -> object:
        self.read.append(name)
        return self.get(name)


def unknowns_behind(row: Row, *models: Model) -> tuple[str, ...]:
    """The expressions on which the row's answers depend. With none, a real row gets the same."""
    found: list[str] = []
    for model in models:
        if model.unknowns:
            watched = _WatchedRow(row)
            label = model.nodes[find_leaf(model, watched)].label
            found += (name for name in watched.read if model.tested[name].is_expression)
            found += [str(label)] if isinstance(label, Computed) else []
    return tuple(dict.fromkeys(found))


def unknowns_in_words(unknowns: Iterable[str], quote: Quote = str) -> str:
    """The mark of a region or a row that rests on them."""
    names = [quote(quoted(name)) for name in unknowns]
    listed = ", ".join(names[:MOST_VALUES]) + (" and more" if names[MOST_VALUES:] else "")
    return f"treegen cannot look into {listed}, so this may hold for no real row"


def assumption(unknowns: Iterable[str]) -> str:
    """The end of a verdict that rests on these expressions; empty if none holds Jinja."""
    if any("{{" in each for each in unknowns):
        return ", assuming that each {{ ... }} is one bracketed value"
    return ""
