"""What a run says about the table that it read."""

from collections.abc import Mapping, Sequence

from treegen.data.dataset import Profile, TableSchema
from treegen.data.schema.roles import NEW, ColumnReader
from treegen.errors import TreegenError, option
from treegen.model import PADDING, Feature
from treegen.model.describing.wording import count_in_words, value_in_words

_MOST_NAMES = 20
_CELLS_TRIED = 2000
_KINDS = ("text", "number", "number, by value", "boolean")


def summary(
    schema: TableSchema,
    where: str,
    is_last_column: bool,
    left_out: Mapping[str, str],
    empty_rows: int,
) -> str:
    """The rows, the target, each column's type and cleaning, and what the options leave out."""
    groups: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for column in schema.features:
        for heading in _headings(column.feature):
            groups.setdefault(heading, []).append(_name(column.feature.name))
    groups["left out"] = [f"{_name(name)} ({why})" for name, why in left_out.items()]
    if schema.group:
        groups["held out in whole groups by"] = [_name(schema.group.name)]
    if schema.time:
        groups["latest rows held out by"] = [_name(schema.time.feature.name)]
    read = f"Read {count_in_words(schema.rows, 'row')} from {where}"
    if schema.counts:
        read += f", as counted in {_name(schema.counts.name)}"
    if empty_rows:
        read += f", skipping {count_in_words(empty_rows, 'empty row')}"
    target = schema.labels.feature
    about = count_in_words(len(target.categories), "class", "classes")
    if schema.is_mean:
        about = ", ".join(["a number", *cleaning_in_words(target)])
    if is_last_column:
        about = f"the last column, {about}"
    lines = [f"  {heading}: {_listed(names)}" for heading, names in groups.items() if names]
    return "\n".join([f"{read}. Target: {_name(target.name)} ({about}).", *lines])


def left_out_notice(
    left_out: Mapping[str, str], reader: ColumnReader, profiles: Mapping[str, Profile]
) -> str:
    listed = _listed(
        [f"{repr(name) if name else _name(name)} ({why})" for name, why in left_out.items()]
    )
    advice = {}
    dates = (name for name, why in left_out.items() if why == "dates")
    times = (name for name in dates if _can_order_rows(name, reader, profiles.get(name)))
    if reader.options.time is None and (time := next(times, None)):
        advice["time"] = f"{option('time', time)} holds out the latest rows"
    for name, why in left_out.items():
        is_number = reader.dataset.storage(name) == "number"
        if why == NEW:
            advice["only"] = f"{option('only')} lists the columns to use"
        elif why != "empty" and (is_number or why != "dates"):
            kind = "numeric" if is_number else "categorical"
            advice[kind] = f"{option(kind)} keeps a column of {'numbers' if is_number else 'text'}"
    return "; ".join([f"left out {listed}", *advice.values()])


def _can_order_rows(name: str, reader: ColumnReader, profile: Profile | None) -> bool:
    """Tried on some of the cells. A column with a type for dates has no profile, and needs none."""
    if profile is None:
        return True
    cells = profile.cells.gather_every(len(profile.cells) // _CELLS_TRIED + 1)
    try:
        reader.times(name, Profile(cells, unlisted=profile.unlisted))
    except TreegenError:
        return False
    return True


def counts_notice(name: str) -> str:
    return (
        f"read {name!r} as a count of rows, as {option('count', name)} does: the table is the "
        "result of a GROUP BY, with whole weights and one row for each set of features and label"
    )


def groups_notice(name: str, are_held_out: bool) -> str:
    found = f"rows that share a value of {name!r} seem to be about the same person or thing"
    if are_held_out:
        return f"{found}, so they are held out together; {option('group')} names another column"
    return f"{found}; to measure the tree on new ones, add {option('group', name)}"


def cleaning_in_words(feature: Feature) -> list[str]:
    signs = "".join(c for c in feature.trim if c not in PADDING)
    steps = {
        "spaces trimmed": feature.kind != "text" and set(feature.trim) & set(PADDING),
        f"{signs} dropped": signs,
        f"{', '.join(map(value_in_words, feature.missing))} read as missing": feature.missing,
        "thousands separators dropped": feature.thousands,
        "decimal comma": feature.decimal != ".",
    }
    return [step for step, taken in steps.items() if taken]


def _headings(feature: Feature) -> list[str]:
    by_value = feature.kind == "number" and feature.categorical
    return ["number, by value" if by_value else feature.kind, *cleaning_in_words(feature)]


def _name(name: str) -> str:
    return value_in_words(name) if name else "the unnamed column"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
