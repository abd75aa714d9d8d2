"""From any source to the `Table` that the trainer takes."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.errors import TreegenError, unknown
from treegen.limits import MAX_CLASSES, check_limit
from treegen.model import Feature, Kind, Model, plain_number
from treegen.options import Options
from treegen.tables import columns, kinds, notation
from treegen.tables.cells import holds_numbers, holds_text, is_nested, map_columns, spell
from treegen.tables.loading import load
from treegen.tables.reading import AS_FOUND, Reading
from treegen.tables.source import Batch, Source
from treegen.tables.sources import open_table
from treegen.tables.spellings import settle_spellings
from treegen.tables.summary import left_out_notice, summary
from treegen.tables.table import Column, Table
from treegen.words import count_in_words

log = logging.getLogger("treegen")

_DEFAULTS = Options()


def training_table(
    data: Any,
    target: str | None = None,
    options: Options = _DEFAULTS,
    reading: Reading = AS_FOUND,
    *,
    like: Model | None = None,
) -> Table:
    """Read, clean and type a table. The features of `like` keep their types."""
    source = open_table(data, reading)
    named = target if target is not None or like is None else like.target
    target, names = choose_columns(source.names, source.where, named, options)
    old = {feature.name: feature for feature in like.features} if like else {}
    verbatim = {target, *options.categorical, *(n for n in old if old[n].kind != "number")}
    weight = [] if options.weight is None else [options.weight]
    batch, gaps = load(source, [*names, *weight, target], verbatim, options.missing)
    if not len(batch):
        raise TreegenError(f"{source.where} has no rows")
    reader = _Reader(source, batch, gaps, options, old)

    labels = reader.labels(target)
    labelled = labels.values >= 0
    read = map_columns(reader.feature, names, len(batch))
    left_out = {column.feature.name: why for column, why in read if why and len(names) > 1}
    if len(left_out) == len(names):
        raise TreegenError(f"{source.where} has no usable feature: {left_out_notice(left_out)}")
    if left_out:
        log.warning(left_out_notice(left_out))
    kept = [column for column, _ in read if column.feature.name not in left_out]
    weights = reader.weights(weight[0], labelled) if weight else None
    if not labelled.all():
        log.warning(
            f"skipped {count_in_words(int((~labelled).sum()), 'row')} with no label in "
            f"{target!r}; the first is {source.place(batch.lines[labelled.argmin()])}"
        )
        labels, *kept = (columns.only_rows(column, labelled) for column in (labels, *kept))
    labels, *kept = (settle_spellings(one, options.ignore_case) for one in (labels, *kept))
    classes = labels.feature.categories
    check_limit(f"classes in {target!r}", len(classes), MAX_CLASSES, "is it the right --target?")
    table = Table(tuple(kept), target, classes, labels.values, weights)
    if log.isEnabledFor(logging.INFO):
        by_default = named is None and target == source.names[-1]
        left_out |= dict.fromkeys(options.ignore, "--ignore")
        log.info(summary(table, source.where, by_default, left_out, batch.hollow))
    return table


def choose_columns(
    names: tuple[str, ...], where: str, target: str | None, options: Options
) -> tuple[str, list[str]]:
    """The target, by default the last column that is free, and the candidate features."""
    if not names:
        raise TreegenError(f"{where} is empty")
    reserved = {*options.ignore, options.weight}
    for name in (target, options.weight, *options.ignore, *options.categorical, *options.numeric):
        if name is not None and name not in names:
            raise unknown("column", name, names, where)
    if target is not None and target in reserved:
        raise TreegenError(f"{target!r} is the target, so it cannot be --ignore or --weight too")
    free = [name for name in names if name not in reserved]
    if len(names) == 1:
        raise TreegenError(
            f"{where} has only the column {names[0]!r:.80}, and training needs a target and a "
            "feature; if another character separates the cells, pass --delimiter"
        )
    if len(free) < 2:
        raise TreegenError(f"{where} has no feature left; pass fewer columns to --ignore")
    target = free[-1] if target is None else target
    return target, [name for name in free if name != target]


def _loses_spellings(labels: Feature, raw: pl.Series) -> bool:
    """Whether reading labels as numbers drops a sign, as of 5%, or merges 1.1 with 1.10."""
    if labels.kind != "number":
        return False
    if labels.trim.strip(notation.PADDING) or labels.thousands:
        return True
    if all(isinstance(label, int) for label in labels.categories):
        return False
    spellings = notation.clean(labels, spell(raw).cast(pl.String)).drop_nulls().n_unique()
    return spellings > len(labels.categories)


@dataclass(frozen=True)
class _Reader:
    source: Source
    batch: Batch
    gaps: dict[str, set[str]]
    options: Options
    old: dict[str, Feature]

    def column(self, name: str, kind: Kind | None, categorical: bool) -> Column:
        raw, old = self.batch.columns[name], self.old.get(name)
        if old and old.codes and holds_numbers(raw):
            codes = {repr(plain_number(number)): code for number, code in old.codes.items()}
            raw = spell(raw).replace(codes)
        missing = (*self.options.missing, *sorted(self.gaps.get(name, ())))
        blank = Feature(name, "text", categorical, missing=missing)
        with self.source.placing(self.batch, raw):
            return columns.read_column(blank, raw, partial(self.source.settle, name), kind)

    def feature(self, name: str) -> tuple[Column, str | None]:
        """The column, and the reason to leave it out if there is one."""
        numeric, categorical = name in self.options.numeric, name in self.options.categorical
        old = None if numeric or categorical else self.old.get(name)
        categorical |= old.categorical if old else name in self.source.nominal and not numeric
        declared: Kind | None = "number" if numeric or name in self.source.numeric else None
        column = self.column(name, old.kind if old else declared, categorical)
        why = None
        if not (numeric or old or name in self.options.categorical):
            nested = is_nested(self.batch.columns[name])
            why = "nested values" if nested else columns.why_misleading(column)
            why = why or (None if name else "an unnamed index")
        if column.feature.kind == "number" and not (categorical or numeric or old):
            categorical = columns.splits_by_value(column, self.options.algorithm)
        if categorical or column.feature.kind == "boolean":
            column = columns.by_value(column)
        return column, why

    def labels(self, name: str) -> Column:
        raw = self.batch.columns[name]
        # Where a source could have held numbers, its text stays text.
        given = self.source.typed and holds_text(raw)
        column = columns.by_value(self.column(name, "text" if given else None, categorical=True))
        if not holds_numbers(raw) and _loses_spellings(column.feature, raw):
            column = self.column(name, "text", categorical=True)
        classes = column.feature.categories
        if not classes:
            raise TreegenError(f"{self.source.where}: {name!r} holds no labels; choose a --target")
        if column.feature.kind == "number":
            numbers = np.array(classes, np.float64)
            named = name in self.options.categorical or name in self.source.nominal
            if not np.isfinite(numbers).all() or (
                not named and kinds.looks_continuous(numbers, len(raw))
            ):
                raise TreegenError(
                    f"{self.source.where}: the target {name!r} looks continuous, with "
                    f"{len(classes):,} numbers from {classes[0]} to {classes[-1]}, and treegen is "
                    "a classifier; choose another --target, put the numbers into bands, or pass "
                    "--categorical if each is a class"
                )
        return column

    def weights(self, name: str, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        weights = self.column(name, "number", categorical=False).values
        if (bad := rows & ~(np.isfinite(weights) & (weights >= 0))).any():
            row = int(bad.argmax())
            raise TreegenError(
                f"{self.source.place(self.batch.lines[row])}: the weight in {name!r} is "
                f"{'missing' if np.isnan(weights[row]) else weights[row]}; it must be 0 or more"
            )
        weights = weights[rows]
        if not weights.any():
            raise TreegenError(f"{self.source.where}: every weight in {name!r} is 0")
        return weights
