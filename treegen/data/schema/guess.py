"""Whether the last column, taken as the target because none was named, can be a label."""

import re

import polars as pl

from treegen.data.cells import is_nested, spell
from treegen.data.dataset import Dataset, Profile
from treegen.data.raw import RawTable
from treegen.data.schema.columns import why_misleading
from treegen.data.schema.dates import are_dates
from treegen.data.schema.keys import has_a_key_name
from treegen.data.schema.kinds import MANY, NEARLY_ALL
from treegen.data.schema.misleading import is_free_text, is_named_as_a_date, may_count_time
from treegen.data.schema.roles import ColumnReader
from treegen.data.table import Column
from treegen.errors import TreegenError, option
from treegen.model import Feature

_LABEL_NAME = re.compile(r"(?i)class|label|target|outcome|y")
_HEAD = 1000
_MOST_NAMED = 5


def check_guess(reader: ColumnReader, column: Column, profile: Profile) -> None:
    """Stop at a target that cannot be a label, and point out a column that is named as one."""
    table, labels = reader.dataset.sample, column.feature
    rows, labelled = reader.rows, profile.count_present(column)
    if labels.categorical:
        why = _why_not_classes(reader.dataset, labels, rows, labelled)
    else:
        why = _why_not_amounts(reader, column, profile)
    if not why and 2 * labelled < rows and not _LABEL_NAME.fullmatch(labels.name):
        why = f"is empty in {rows - labelled:,} of {rows:,} rows"
    if why:
        raise TreegenError(
            f"{table.where}: the last column, {labels.name!r}, {why}, so it is unlikely to be the "
            f"label; name the label with {option('target')}{other_choices(table, labels.name)}"
        )
    if _LABEL_NAME.fullmatch(labels.name):
        return
    named = [name for name in table.names if _LABEL_NAME.fullmatch(name)]
    if named and (likely := _likely_labels(table, named)):
        reader.notices.append(
            f"the target is the last column, {labels.name!r}; "
            f"pass {option('target', likely[0])} if that is the label"
        )


def _why_not_amounts(reader: ColumnReader, column: Column, profile: Profile) -> str | None:
    if why := why_misleading(column, profile, reader.rows, reader.stored_rows, is_first=False):
        return f"holds {why}"
    return "holds identifiers" if has_a_key_name(column) else None


def _why_not_classes(dataset: Dataset, labels: Feature, rows: int, labelled: int) -> str | None:
    classes = len(labels.categories)
    if dataset.storage(labels.name) == "temporal":
        return "holds dates"
    if labels.kind == "number" and is_named_as_a_date(labels.name):
        low, high = float(labels.categories[0]), float(labels.categories[-1])
        if may_count_time(low, high):
            return "holds dates"
    if labels.kind == "text":
        text = pl.Series(labels.categories, dtype=pl.String)
        if are_dates(text).sum() >= NEARLY_ALL * classes:
            return "holds dates"
    if is_free_text(labels, labelled):
        return "holds free text"
    if classes == rows >= MANY / 2 or classes > max(MANY, rows / 2):
        return f"has {classes:,} different values in {rows:,} rows"
    return None


def other_choices(table: RawTable, target: str) -> str:
    """The end of a message: the columns and the sheets that may have been meant."""
    likely = _likely_labels(table, [name for name in table.names if name != target])
    columns = f" (likely: {', '.join(map(repr, likely[:_MOST_NAMED]))})" if likely else ""
    return columns + other_sheets(table)


def other_sheets(table: RawTable) -> str:
    if not table.other_sheets:
        return ""
    sheets = ", ".join(map(repr, table.other_sheets))
    return f", or choose another sheet with {option('sheet')}: {sheets}"


def _likely_labels(table: RawTable, names: list[str]) -> list[str]:
    """Columns with few values: those named as labels first, then those with the fewest."""
    head = next(filter(len, table.batches(names)))
    values = {}
    for name in reversed(names):
        cells = head.columns[name]
        if not is_nested(cells.head(_HEAD)):
            text = spell(cells.gather_every(len(cells) // _HEAD + 1)).cast(pl.String).drop_nulls()
            if 1 < text.n_unique() <= min(MANY, len(text) - 1) and not are_dates(text).any():
                values[name] = text.n_unique()
    return sorted(values, key=lambda name: (not _LABEL_NAME.fullmatch(name), values[name]))
