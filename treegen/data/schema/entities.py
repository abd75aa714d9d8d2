"""Columns that say who or what a row is about, where several rows are about the same one.

A tree would memorise such a column, and rows held out at random would reward it for that. A
postcode or a product code differs in having larger groups, whose rows share little but a tendency.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.cells import holds_numbers, is_text, numbers_of
from treegen.data.dataset import Dataset, TableSchema
from treegen.data.raw import RawTable
from treegen.data.schema.dates import are_dates
from treegen.data.schema.kinds import MANY, are_whole
from treegen.data.schema.likeness import Groups, scores_of, scores_of_codes
from treegen.data.schema.misleading import is_named_as_an_identifier
from treegen.data.table import Column, Table
from treegen.model import Feature

_SAMPLE_ROWS = 10_000
_HEAD = 1000
_MOST_COMPARED = 30
_LONGEST_KEY = 100
# In a larger table, counting the values of every column of fractions would slow all training.
MOST_ROWS_FOR_FRACTIONS = 100_000

# Bounds on the mean number of rows in a group.
_REPEATED = 1.1
_REPEATED_FRACTION = 1.5
_SMALL = 8
_MODEST = 15
_LARGE = 60
# Bounds on `Groups.likeness`.
_SOMEWHAT = 0.1
_MOSTLY = 0.7

_PERSON = (
    "customer|cust|client|user|patient|subject|participant|person|member|account|employee|student"
    "|household|device|e.?mail|visitor|subscriber|borrower|applicant|respondent|donor"
)
# Alone, or before "code" or "name", these words may well head a column of kinds.
_THING = (
    "loan|policy|contract|subscription|claim|card|session|driver|player|tenant|vehicle|machine"
    "|serial|phone|mobile"
)
_INDIVIDUAL = re.compile(
    rf"(?i)({_PERSON})[ _.-]?(code|name|address|#)?"
    rf"|(.*[ _.-])?({_PERSON}|{_THING})[ _.-]?(id|uuid|key|no|nbr|num|number|ref)"
    r"|(full|last|sur)[ _.-]?name|msisdn|imei|iban|ssn"
)
_ATTRIBUTE = re.compile(r"(?i)post.?code|postal|zip|sku|product")
# An e-mail address, or a telephone number in the international form.
_ADDRESS = r"^\s*([^@\s]+@[^@\s]+\.[^@\s]+|\+\d{1,3}[ -][\d ()-]{7,})\s*$"
_FRACTION = r"^\s*[+-]?\d*[.,]\d*[1-9]\d*\s*$"


@dataclass(frozen=True)
class Candidate:
    feature: Feature
    holds_addresses: bool
    # Such as an income, which tells customers apart in a table that has no key.
    holds_fractions: bool = False

    @property
    def names_individuals(self) -> bool:
        if self.holds_fractions:
            return False
        return self.holds_addresses or _INDIVIDUAL.fullmatch(self.feature.name) is not None

    @property
    def is_named(self) -> bool:
        return self.names_individuals or is_named_as_an_identifier(self.feature.name)


@dataclass(frozen=True)
class Entity:
    feature: Feature
    n_groups: int
    # Text, or named as an identifier. Any other number may only be an entity's attribute.
    is_key: bool
    # Whether a threshold on it may still be of use.
    is_measure: bool


def unused_keys(table: RawTable, names: Sequence[str]) -> dict[str, bool]:
    """Of columns that are no features, those worth reading, and whether each holds addresses."""
    head = next(filter(len, table.batches(names)), None) if names else None
    if head is None:
        return {}
    firsts = {name: cells.head(_HEAD).drop_nulls() for name, cells in head.columns.items()}
    return {name: _are_addresses(cells) for name, cells in firsts.items() if _may_be_keys(cells)}


def _may_be_keys(cells: pl.Series) -> bool:
    if holds_numbers(cells):
        return cells.dtype != pl.Boolean and _are_whole_or_missing(numbers_of(cells))
    if not is_text(cells):
        return not (cells.dtype.is_temporal() or cells.dtype.is_nested())
    text = cells.cast(pl.String)
    unfit = (text.str.len_bytes() > _LONGEST_KEY) | text.str.contains(_FRACTION) | are_dates(text)
    return not unfit.any()


def _are_whole_or_missing(numbers: NDArray[np.float64]) -> bool:
    return are_whole(numbers[~np.isnan(numbers)])


def _are_addresses(cells: pl.Series) -> bool:
    return is_text(cells) and 2 * cells.cast(pl.String).str.contains(_ADDRESS).sum() > len(cells)


def fewest_groups(rows: int) -> float:
    """With fewer values than this, only a column that names people is a candidate."""
    return max(MANY, rows / 2 / _LARGE)


def candidate_of(column: Column, schema: TableSchema) -> Candidate | None:
    """The feature as a candidate, unless a glance rules it out."""
    feature, values = column.feature, column.values
    if feature.kind == "text":
        texts = pl.Series(feature.categories[:_HEAD], dtype=pl.String)
        # Without its categories, which would make it slow to compare.
        candidate = Candidate(replace(feature, categories=()), _are_addresses(texts))
        has_many = len(feature.categories) >= fewest_groups(schema.rows)
        has_many = has_many or not schema.is_listed(column)
    elif feature.categorical:
        return None
    elif not _are_whole_or_missing(values[:_HEAD]):
        is_small = schema.rows <= MOST_ROWS_FOR_FRACTIONS
        return Candidate(feature, False, holds_fractions=True) if is_small else None
    else:
        candidate, has_many = Candidate(feature, False), _may_have_many(column, schema)
    return candidate if has_many or candidate.names_individuals else None


def _may_have_many(column: Column, schema: TableSchema) -> bool:
    """Whole numbers have no more values than their range allows."""
    values, unlisted = column.values, schema.profiles[column.feature.name].unlisted
    if unlisted and len(np.unique(values)) < MANY:
        return False
    if unlisted:
        low, high = unlisted.span(column.feature)
    else:
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return high - low + 1 >= fewest_groups(schema.rows)


def find_entities(
    dataset: Dataset, schema: TableSchema, candidates: Sequence[Candidate]
) -> list[Entity]:
    """The likeliest first."""
    if not candidates:
        return []
    counts = dataset.count_values([candidate.feature for candidate in candidates])
    found, doubtful = [], {}
    for candidate, (rows, n_groups) in zip(candidates, counts, strict=True):
        fewest = 5 if candidate.holds_addresses else 10 if candidate.names_individuals else MANY
        least_size = _REPEATED_FRACTION if candidate.holds_fractions else _REPEATED
        if n_groups < fewest or rows < least_size * n_groups:
            continue
        is_named_key = candidate.is_named and not candidate.holds_fractions
        is_key = candidate.feature.kind == "text" or is_named_key
        entity = Entity(candidate.feature, n_groups, is_key, is_measure=False)
        are_small = rows <= _LARGE * n_groups
        if candidate.holds_addresses or (candidate.names_individuals and are_small):
            found.append(entity)
        elif candidate.names_individuals or (are_small and 2 * rows >= schema.rows):
            doubtful[candidate] = entity, rows / n_groups
    samples = _sample_groups(dataset, schema, {e.feature: size for e, size in doubtful.values()})
    for (candidate, (entity, size)), table in zip(doubtful.items(), samples, strict=True):
        if confirmed := _examine(candidate, entity, size, table):
            found.append(confirmed)
    # Of two keys the coarser keeps both whole. Of two numbers the finer is likelier to be a key.
    return sorted(
        found,
        key=lambda each: (
            not each.is_key,
            each.is_measure,
            each.n_groups if each.is_key else -each.n_groups,
        ),
    )


def _sample_groups(
    dataset: Dataset, schema: TableSchema, sizes: Mapping[Feature, float]
) -> list[Table]:
    """For each feature, whose groups have this mean size: some of them, in its other columns."""
    if not sizes:
        return []
    usable = [
        each for each in schema.features if schema.is_listed(each) or not each.feature.categorical
    ]
    compared = replace(
        schema, features=tuple(usable[: _MOST_COMPARED + 1]), weights=None, group=None, time=None
    )
    shares = {
        feature: max(_SAMPLE_ROWS, min(round(MANY * size), 10 * _SAMPLE_ROWS)) / schema.rows
        for feature, size in sizes.items()
    }
    samples = []
    for feature, table in zip(shares, dataset.sample_groups(compared, shares), strict=True):
        others = [column for column in table.columns if column.feature.name != feature.name]
        samples.append(replace(table, columns=tuple(others[:_MOST_COMPARED])))
    return samples


def _examine(candidate: Candidate, entity: Entity, size: float, table: Table) -> Entity | None:
    assert table.groups is not None
    if not len(table.groups):
        return None
    is_key = entity.is_key
    groups = Groups(table.groups, ordered=not is_key)
    labels = scores_of_codes(table.labels)
    # Unless the label is shared, there is nothing to memorise.
    if (by_label := groups.likeness(labels)) < _SOMEWHAT:
        return None
    by_column = np.array([groups.likeness(scores_of(column)) for column in table.columns])
    if not _is_entity(candidate, size, by_label, by_column):
        return None
    if candidate.holds_fractions:
        return replace(entity, is_measure=True)
    # Where rows are only copies of each other, every column looks like a key.
    are_copies = len(by_column) > 0 and groups.are_constant(table.columns)
    return replace(entity, is_measure=not is_key and (are_copies or groups.has_trend(labels)))


def _is_entity(
    candidate: Candidate, size: float, by_label: float, by_column: NDArray[np.float64]
) -> bool:
    """The larger the groups, the more their rows must have in common."""
    shared = np.count_nonzero(by_column >= _MOSTLY)
    name = candidate.feature.name
    if candidate.names_individuals and (by_label >= _MOSTLY or is_named_as_an_identifier(name)):
        return True
    if by_label >= _MOSTLY and shared >= max(2, len(by_column) / 2):
        return True
    if size > _MODEST or _ATTRIBUTE.search(name):
        return False
    if shared >= max(1, len(by_column) / 3):
        return True
    return size <= _SMALL and (by_label >= _MOSTLY or candidate.is_named)
