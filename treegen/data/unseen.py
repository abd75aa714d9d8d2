"""Values that a model never saw, listed for a notice."""

from collections.abc import Mapping, Sequence

from treegen.data.distribution import is_learned, lists_its_categories
from treegen.data.spellings import loosely
from treegen.errors import nearest
from treegen.model import Label, Model, Value
from treegen.model.describing.wording import count_in_words

_SHOWN = 3


def unseen_notice(
    model: Model, name: str, values: Mapping[Value, int], rows: int, table_rows: int
) -> str | None:
    """For a column in which `rows` of the table's hold `values` that the model does not list."""
    feature = model.tested[name]
    found = f"in {count_in_words(rows, 'row')}: {list_unseen(values)}"
    if feature.n_rare:
        # The model leaves out its rare categories, so only a larger share of them is news.
        has_grown = rows * model.overall.rows > feature.n_rare * table_rows
        if has_grown and is_learned(model, feature):
            return f"column {name!r} has categories that were rare or absent in training, {found}"
    elif lists_its_categories(model, feature):
        return f"column {name!r} has categories that the model never saw, {found}"
    return _near_miss_notice(name, values, model.named_values[name])


def _near_miss_notice(name: str, values: Mapping[Value, int], named: Sequence[Value]) -> str | None:
    """Where most values are unnamed on purpose, as in hand-written rules."""
    spellings = {loosely(value) for value in named if isinstance(value, str)}
    near = {value: rows for value, rows in values.items() if loosely(str(value)) in spellings}
    if not near:
        return None
    return (
        f"column {name!r} has values that differ only in spelling from one that a rule names, "
        f"and do not match it: {list_unseen(near)}"
    )


def list_unseen(rows: Mapping[Value, int], classes: Sequence[Label] = ()) -> str:
    """The commonest values, each with its rows and, for a label, the class that is nearest.

    A category gets no such guess: codes and addresses are near one another by chance.
    """
    spellings = [label for label in classes if isinstance(label, str)]
    shown = []
    for value in sorted(rows, key=lambda value: (-rows[value], str(value)))[:_SHOWN]:
        close = nearest(str(value), spellings)
        hint = "" if close is None else f"; did you mean {close!r}?"
        shown.append(f"{value!r:.80} ({count_in_words(rows[value], 'row')}{hint})")
    return ", ".join([*shown, "..."] if len(rows) > _SHOWN else shown)
