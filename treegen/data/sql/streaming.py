"""The last pass through an engine that runs in this process, with the rows routed by numpy.

Its CASE works on a few thousand rows at a time, and in a large tree they all part ways.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from treegen.data.counting.counter import Sifted
from treegen.data.counting.memory import MemoryCounter, MemoryPart
from treegen.data.sql.encoding import Amounts, Encoding
from treegen.data.sql.routing import SqlPart
from treegen.data.sql.sampling import check_rows_unchanged, filled, table_of
from treegen.data.table import Table, stacked
from treegen.errors import TreegenError

_CELLS_PER_BATCH = 10_000_000


def sift_in_batches(
    encoding: Encoding,
    amounts: Amounts,
    counted: Sequence[SqlPart],
    read: Sequence[SqlPart],
    features: Sequence[int],
) -> Sifted:
    """See `RowCounter.sift`."""
    totals, handed_over = [], []
    for batch in _batches(encoding, amounts, features):
        counter = MemoryCounter(batch)
        children: dict[SqlPart, list[MemoryPart]] = {}
        found = [_rows_of(part, counter, children) for part in (*counted, *read)]
        totals.append(counter.total(found[: len(counted)]))
        indices = [np.empty(0, np.intp), *(part.index for part in found[len(counted) :])]
        handed_over.append(batch.take(np.concatenate(indices)))
    rows, mass = (np.sum(each, axis=0) for each in zip(*totals, strict=True))
    sifted = Sifted(rows, mass, stacked(handed_over))
    check_rows_unchanged(encoding, sifted.table, also=sifted.rows.sum(axis=0))
    return sifted


def _batches(encoding: Encoding, amounts: Amounts, features: Sequence[int]) -> Iterator[Table]:
    names = [*encoding.label_names, *encoding.count_names]
    names += [encoding.feature_names[at] for at in features]
    selected = filled(encoding, names) + (f", {' + '.join(amounts)} AS w" if amounts else "")
    query = f"SELECT {selected} FROM {encoding.unbinned(amounts)} AS t"
    result = encoding.relation.connection.handle.sql(query)
    rows = _CELLS_PER_BATCH // len(names)
    try:
        for frame in pl.scan_arrow_c_stream(result).collect_batches(chunk_size=rows, lazy=True):
            yield table_of(encoding, {column.name: column.to_numpy() for column in frame})
    except pl.exceptions.PolarsError as error:
        raise TreegenError(f"reading {encoding.relation.where} failed: {error}") from None


def _rows_of(
    part: SqlPart, counter: MemoryCounter, children: dict[SqlPart, list[MemoryPart]]
) -> MemoryPart:
    """The batch's rows in a part. `children` has those of each part that has been divided.

    As a closure this would be a reference cycle, which keeps every batch until a collection.
    """
    if part.parent is None or part.split is None:
        return counter.select_masses()
    if part.parent not in children:
        parent = _rows_of(part.parent, counter, children)
        children[part.parent] = counter.divide([replace(parent)], [part.split])[0]
        # Only the rows of the leaves are needed from here on.
        parent.index = np.empty(0, np.intp)
    return children[part.parent][part.branch]
