"""The leaf of each row of a table, a batch at a time, with notices about unexpected cells."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data.cells import encode, holds_text, is_text, map_columns, spell
from treegen.data.counting.counts import Floats
from treegen.data.files.loading import gathered
from treegen.data.files.unrecorded import read_file_column
from treegen.data.matching import Mask
from treegen.data.raw import Batch, RawTable
from treegen.data.routing import BatchRouter, UnreadableCell
from treegen.data.unseen import has_categories, is_learned, most_missing_in_training, unseen_notice
from treegen.data.values import MISSING, UNSEEN, Values, read_coded, read_values, why_bad
from treegen.errors import TreegenError
from treegen.model import Feature, Match, Model, Value, plain_number
from treegen.model.describing.wording import count_in_words

log = logging.getLogger("treegen")

# Routing a batch has a fixed cost for each node, so a larger tree takes larger batches.
_ROWS_PER_LEAF = 100
# The most unseen values that are kept for a column, which bounds memory.
_MOST_REMEMBERED = 1000
# Missing values get a notice from this share of the rows, if they are more than a stray few.
_MANY_MISSING, _FEW_ROWS = 0.05, 2


def score(
    model: Model, table: RawTable, carried: Sequence[str] = ()
) -> Iterator[tuple[Batch, NDArray[np.int32]]]:
    """Each batch, holding also the `carried` columns, with its leaves. Notices come at the end."""
    scorer = Scorer(model, table)
    for batch in scorer.batches(carried):
        yield batch, scorer.leaves(batch)
    for notice in (*scorer.notices(), *scorer.newly_missing()):
        log.warning(notice)


def score_quietly(model: Model, table: RawTable) -> Iterator[tuple[Batch, NDArray[np.int32]]]:
    """As `score` without the notices, for the table that the model was trained on."""
    scorer = Scorer(model, table)
    return ((batch, scorer.leaves(batch)) for batch in scorer.batches())


class Scorer:
    """Finds the leaves of each batch, and gathers what the notices need."""

    def __init__(self, model: Model, table: RawTable) -> None:
        self.model, self.table = model, table
        self.columns = {
            name: table.find(name, feature.any_case) for name, feature in model.tested.items()
        }
        self.router = BatchRouter(model)
        self.matched = {n.split.feature for n in model.nodes if isinstance(n.split, Match)}
        self.matched.update(name for name, each in model.tested.items() if has_categories(each))
        self.empty_rows = 0
        self.unrecorded: dict[str, dict[str, None]] = defaultdict(dict)
        self.unseen: dict[str, Counter[Value]] = defaultdict(Counter)
        self.unseen_rows: Counter[str] = Counter()
        self.missing_rows: Counter[str] = Counter()
        self.rows = 0
        # For a column of percentages: its first cell with the sign, and its first without.
        self.signed: dict[str, str] = {}
        self.unsigned: dict[str, tuple[str, int]] = {}

    def batches(self, carried: Sequence[str] = ()) -> Iterator[Batch]:
        names = list(dict.fromkeys([*carried, *self.columns.values()]))
        return gathered(self.table.batches(names), _ROWS_PER_LEAF * self.model.n_leaves)

    def leaves(self, batch: Batch, counts: Floats | None = None) -> NDArray[np.int32]:
        """`counts` says how many rows each row stands for, if not one."""
        self.rows += len(batch) if counts is None else int(counts.sum())
        self.empty_rows += batch.empty_rows
        features = list(self.model.tested.values())
        read = map_columns(lambda feature: self._read(feature, batch, counts), features, len(batch))
        numbers, ids, bad = {}, {}, {}
        for feature, values in zip(features, read, strict=True):
            name, unseen = feature.name, values.unseen
            if feature.kind == "text":
                ids[name] = values.values
            else:
                numbers[name] = values.values
                if name in self.matched:
                    ids[name] = self.router.vocabularies[name].of_numbers(values.values)
                    unseen = _rows_by_number(values.values, ids[name] == UNSEEN, counts)
            if values.bad is not None:
                bad[name] = values.bad
            if feature.kind == "number" and "%" in feature.trim:
                self._check_percentages(name, values, batch)
            self.missing_rows[name] += _count_missing(feature, values, counts)
            if has_categories(feature) and not feature.any_type:
                self._remember(name, unseen)
        reached = self.router.route(len(batch), numbers, ids, bad)
        if isinstance(reached, UnreadableCell):
            row, name = reached
            cell = batch.columns[self.columns[name]].slice(row, 1).to_list()[0]
            reason = why_bad(self.model.tested[name], cell)
            raise TreegenError(f"{self.table.place(batch.lines[row])}: {reason}")
        return reached

    def _read(self, feature: Feature, batch: Batch, counts: Floats | None) -> Values:
        column = batch.columns[self.columns[feature.name]]
        vocabulary = self.router.vocabularies[feature.name]
        if feature.kind == "text" and (
            column.dtype.is_temporal() or not (self.table.in_memory or feature.codes)
        ):
            column = spell(column)
        # A frame's cells are read as the interpreter reads them, unless a decimal mark is named.
        has_notation = feature.kind == "number" and self.table.decimal
        if not is_text(column) or (self.table.in_memory and not has_notation):
            values = read_values(feature, vocabulary, column)
        else:
            with self.table.placing(column, batch.lines):
                values, steps = read_file_column(feature, vocabulary, column, self.table)
            self.unrecorded[feature.name] |= dict.fromkeys(steps)
        if values.unseen and counts is not None:
            repeated = replace(encode(column), repeats=counts.astype(np.intp))
            values = replace(values, unseen=read_coded(feature, vocabulary, repeated).unseen)
        return values

    def _check_percentages(self, name: str, values: Values, batch: Batch) -> None:
        """Refuse 0.7 beside 60%, as training does. Zero is the same either way."""
        column = batch.columns[self.columns[name]]
        if not holds_text(column):
            return
        cells = spell(column).cast(pl.String)
        has_sign = cells.str.contains("%", literal=True).fill_null(False).to_numpy()
        is_nonzero = np.abs(values.values) > 0
        if len(rows := np.flatnonzero(is_nonzero & has_sign)):
            self.signed.setdefault(name, cells[int(rows[0])])
        if len(rows := np.flatnonzero(is_nonzero & ~has_sign)):
            self.unsigned.setdefault(name, (cells[int(rows[0])], batch.lines[rows[0]]))
        if name in self.signed and name in self.unsigned:
            cell, line = self.unsigned[name]
            raise TreegenError(
                f"{self.table.place(line)}: column {name!r}: {cell!r:.80} has no % sign and "
                f"{self.signed[name]!r:.80} has, so they may be on different scales; "
                "write every cell of the column in one way"
            )

    def _remember(self, name: str, unseen: Mapping[Value, int]) -> None:
        self.unseen_rows[name] += sum(unseen.values())
        counts = self.unseen[name]
        counts.update(unseen)
        if len(counts) > _MOST_REMEMBERED:
            self.unseen[name] = Counter(dict(counts.most_common(_MOST_REMEMBERED)))

    def notices(self) -> Iterator[str]:
        if self.empty_rows:
            yield f"skipped {count_in_words(self.empty_rows, 'empty row')}"
        if renamed := [f"{own!r} for {n!r}" for n, own in self.columns.items() if own != n]:
            yield f"took column {', '.join(renamed)}; generated code needs the exact name"
        for name in self.columns:
            if self.unrecorded[name]:
                yield (
                    f"column {name!r}: {', '.join(self.unrecorded[name])}; "
                    "the model does not record this, so generated code stops at such cells"
                )
            if name in self.unsigned:
                cell, _ = self.unsigned[name]
                yield f"column {name!r} had % signs in training, so {cell!r} is read as {cell}%"
            values, rows = +self.unseen[name], self.unseen_rows[name]
            if rows and (notice := unseen_notice(self.model, name, values, rows, self.rows)):
                yield notice

    def newly_missing(self) -> Iterator[str]:
        for name, feature in self.model.tested.items():
            rows = self.missing_rows[name]
            many = rows > _FEW_ROWS and rows >= _MANY_MISSING * self.rows
            if not many or not is_learned(self.model, feature):
                continue
            if not most_missing_in_training(self.model, feature):
                yield (
                    f"column {name!r} is missing in {rows:,} of {self.rows:,} rows, and was never "
                    "missing in training; check the column, as those rows' answers are guesses"
                )


def _count_missing(feature: Feature, values: Values, counts: Floats | None) -> int:
    missing = values.values == MISSING if feature.kind == "text" else np.isnan(values.values)
    if values.bad is not None:
        missing &= ~values.bad
    return int(np.count_nonzero(missing) if counts is None else counts[missing].sum())


def _rows_by_number(numbers: Floats, chosen: Mask, counts: Floats | None) -> dict[Value, int]:
    distinct, places = np.unique(numbers[chosen], return_inverse=True)
    rows = np.bincount(places, None if counts is None else counts[chosen])
    return dict(zip(map(plain_number, distinct.tolist()), map(int, rows), strict=True))
