"""Keys: columns that say who or what a row is about, where several rows are about the same one.

A tree would memorise a key, and rows held out at random would reward it for that. No statistic
tells a product code from a customer number, as they differ only in whether the values will come
again. So a key is known only by its name, by holding addresses, or by having only rare values.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from treegen.data.cells import is_text
from treegen.data.dataset import Dataset, TableSchema
from treegen.data.notation import ANY_NUMBER
from treegen.data.raw import RawTable
from treegen.data.schema.dates import are_dates
from treegen.data.schema.kinds import MANY, are_whole, fewest_rows
from treegen.data.schema.misleading import MOSTLY
from treegen.data.table import Column
from treegen.model import Feature

_HEAD = 1000
# Fewer addresses than this are likelier to be a firm's own mailboxes.
_FEWEST_ADDRESSES = 5

_PERSON = (
    "customer|cust|client|user|patient|subject|participant|person|member|account|employee|student"
    "|household|e.?mail|visitor|subscriber|borrower|applicant|respondent|donor"
)
# Alone, or before "code" or "name", these words may well head a column of kinds.
_THING = (
    "order|invoice|transaction|ticket|loan|policy|contract|subscription|claim|card|session|device"
    "|driver|player|tenant|vehicle|machine|serial|phone|mobile"
)
_KEY_NAME = re.compile(
    r".*[a-z]I[dD]"
    r"|(?i:(.*[ _.-])?(id|uuid|guid)"
    rf"|({_PERSON})[ _.-]?(code|name|address|#)?"
    rf"|(.*[ _.-])?({_PERSON}|{_THING})[ _.-]?(id|uuid|key|no|nbr|num|number|ref)"
    r"|(full|last|sur)[ _.-]?name|msisdn|imei|iban|ssn)"
)
# An e-mail address, or a telephone number in the international form.
_ADDRESS = r"^\s*([^@\s]+@[^@\s]+\.[^@\s]+|\+\d{1,3}[ -][\d ()-]{7,})\s*$"


class Key(NamedTuple):
    feature: Feature
    # Whether enough rows share a value for holding them out together to matter.
    repeats: bool


def is_named_as_a_key(name: str) -> bool:
    return _KEY_NAME.fullmatch(name) is not None


def names_individuals(feature: Feature) -> bool:
    return is_named_as_a_key(feature.name) or _holds_addresses(feature)


def worth_reading(table: RawTable, names: Sequence[str]) -> list[str]:
    """Those of the unused columns that may be keys, going by their names and first cells."""
    head = next(filter(len, table.batches(names)), None) if names else None
    if head is None:
        return []
    return [name for name in names if is_named_as_a_key(name) or _holds_words(head.columns[name])]


def _holds_words(cells: pl.Series) -> bool:
    if not is_text(cells):
        return False
    text = cells.head(_HEAD).drop_nulls().cast(pl.String)
    return 2 * (text.str.contains(ANY_NUMBER) | are_dates(text)).sum() < len(text)


def find_keys(
    dataset: Dataset, schema: TableSchema, columns: Sequence[Column], unread: Sequence[Feature]
) -> list[Key]:
    """The keys among `columns`, and among the `unread` ones, which have the names of keys.

    The key with the fewest values comes first: where keys are nested, its groups keep all whole.
    """
    fewest_values = dict.fromkeys(unread, MANY)
    for column in columns:
        # Without its categories, which would make it slow to hash.
        feature = replace(column.feature, categories=())
        if _holds_addresses(column.feature):
            fewest_values[feature] = _FEWEST_ADDRESSES
        elif has_a_key_name(column) or _has_only_rare_values(column, schema):
            fewest_values[feature] = MANY
    counts = dict(zip(fewest_values, dataset.count_values(list(fewest_values)), strict=True))
    return [
        Key(feature, repeats=values < MOSTLY * rows)
        for feature, (rows, values) in sorted(counts.items(), key=lambda item: item[1][1])
        if values >= fewest_values[feature]
    ]


def has_a_key_name(column: Column) -> bool:
    """A bare word over fractions, such as `account`, heads amounts."""
    name, values = column.feature.name, column.values
    if re.fullmatch(_PERSON, name, re.IGNORECASE):
        return are_whole(values[~np.isnan(values)])
    return is_named_as_a_key(name)


def _holds_addresses(feature: Feature) -> bool:
    if feature.kind != "text":
        return False
    text = pl.Series(feature.categories[:_HEAD], dtype=pl.String)
    return 2 * text.str.contains(_ADDRESS).sum() > len(text)


def _has_only_rare_values(column: Column, schema: TableSchema) -> bool:
    """Of text that most rows have. A threshold can learn from numbers however rare each is."""
    if column.feature.kind != "text" or len(column.feature.categories) < MANY:
        return False
    rows = schema.category_rows(column)
    in_rare = rows[rows < fewest_rows(schema.rows)].sum()
    return bool(in_rare >= MOSTLY * rows.sum() and in_rare > schema.rows_missing(column))
