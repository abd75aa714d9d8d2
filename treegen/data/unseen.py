"""Unseen and missing values: how many training had, and the notices for a table that has more."""

from collections.abc import Mapping, Sequence

from treegen.data.spellings import loosely
from treegen.errors import nearest
from treegen.model import Feature, Label, Match, Model, Value
from treegen.model.describing.wording import count_in_words
from treegen.model.expressions import predicates

_SHOWN = 3


def has_categories(feature: Feature) -> bool:
    """Whether a value can be unseen."""
    return feature.categorical and feature.kind != "boolean"


def lists_its_categories(model: Model, feature: Feature) -> bool:
    """Whether an unlisted value is unexpected. A hand-written rule lists only those it tests."""
    if not model.has_counts:
        nodes = (n for n in model.nodes if n.split and n.split.feature == feature.name)
        return any(map(model.ends_in_default, nodes))
    return is_learned(model, feature) or (feature.n_rare is not None and bool(feature.categories))


def is_learned(model: Model, feature: Feature) -> bool:
    """Whether training chose to test it, and not only a person."""
    names = {node.split.feature for node in model.nodes if node.split}
    names.update(each.feature for r in model.ordered if r.learned for each in predicates(r.when))
    return model.has_counts and feature.name in names


def most_missing_in_training(model: Model, feature: Feature) -> int:
    """The training rows with no value, or an upper bound if the model does not record them."""
    if feature.n_missing is not None:
        return feature.n_missing
    present = 0
    for position in _first_splits(model, feature):
        node = model.nodes[position]
        assert node.split is not None
        present += node.rows
        # An imported pipeline may have filled in missing values before its tree saw them.
        if node.split.saw_missing or model.options is None:
            present -= model.nodes[node.children[node.split.missing]].rows
    return model.overall.rows - present


def most_unseen_in_training(model: Model, feature: Feature) -> int:
    """The same for the training rows whose category the model does not list."""
    if feature.n_rare is not None:
        return feature.n_rare
    if model.options is not None:
        # A model that treegen trained without counting them lists every category.
        return 0
    listed = 0
    for position in _first_splits(model, feature):
        node = model.nodes[position]
        if isinstance(node.split, Match):
            listed += node.rows - model.nodes[node.children[node.split.unseen]].rows
    return model.overall.rows - listed


def _first_splits(model: Model, feature: Feature) -> list[int]:
    """The splits on the feature that have no other above them, and so share no rows."""
    found, stack = [], [0]
    while stack:
        position = stack.pop()
        node = model.nodes[position]
        if node.split and node.split.feature == feature.name:
            found.append(position)
        else:
            stack += node.children
    return found


def unseen_notice(
    model: Model, name: str, values: Mapping[Value, int], rows: int, table_rows: int
) -> str | None:
    """For a column in which `rows` of the table's hold `values` that the model does not list."""
    feature = model.tested[name]
    found = f"in {count_in_words(rows, 'row')}: {list_unseen(values)}"
    if feature.n_rare:
        # The model leaves out its rare categories, so only a larger share of them gets a notice.
        has_grown = rows * model.overall.rows > feature.n_rare * table_rows
        if has_grown and is_learned(model, feature):
            return f"column {name!r} has categories that were rare or absent in training, {found}"
    elif lists_its_categories(model, feature):
        return f"column {name!r} has categories that the model never saw, {found}"
    return _near_miss_notice(name, values, model.named_values[name])


def _near_miss_notice(name: str, values: Mapping[Value, int], named: Sequence[Value]) -> str | None:
    """For hand-written rules, which leave most values unnamed: only likely typos get a notice."""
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
