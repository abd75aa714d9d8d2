"""Each column's distinct cells and their rows, counted by the engine."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from treegen.data.cells import series_of
from treegen.data.dataset import Profile
from treegen.data.sql.relation import SAMPLE_ROWS, Relation
from treegen.data.sql.statistics import Statistics
from treegen.data.sql.syntax import Sql, listed
from treegen.model import Feature

# The most cells of a column that are fetched.
MOST_CELLS = 100_000
PLAIN_NUMBER = "^-?(0|[1-9][0-9]*)([.][0-9]+)?$"
_TOTALS = "COUNT(*) AS n, COUNT(labelled) AS n_labelled"
_TOTALS_OF_COUNTS = (
    "CAST(SUM(copies) AS BIGINT) AS n, "
    "CAST(SUM(copies * COALESCE(labelled, 0)) AS BIGINT) AS n_labelled"
)


@dataclass(frozen=True)
class UnlistedCells:
    """See `Unlisted`."""

    statistics: Statistics

    def count_rows(self, feature: Feature | None = None) -> int:
        if feature is None:
            return self.statistics.count_all()
        return self.statistics.count_present([feature], "TRUE")[0]

    def span(self, feature: Feature) -> tuple[float, float]:
        return self.statistics.spans([feature])[0]

    def count_values(self, feature: Feature) -> tuple[int, int]:
        return self.statistics.count_values([feature], "TRUE")[0]


def count_cells(
    relation: Relation, cells: Mapping[str, str], labelled: str, unlisted: UnlistedCells
) -> dict[str, Profile]:
    """`cells` holds SQL for each column's cell, and `labelled` for whether a row has a label.

    Columns share a scan. Where one can be read by itself, a column of many cells is, which
    spares the engine from ranking them all.
    """
    sql, sample = relation.sql, next(relation.sample.batches(list(cells))).columns
    alone = [name for name in cells if sql.columnar and sample[name].n_unique() > SAMPLE_ROWS // 5]
    shared = [name for name in cells if name not in alone]
    scans = [shared[at : at + sql.most_grouped] for at in range(0, len(shared), sql.most_grouped)]
    profiles = {}
    for names in scans + [[name] for name in alone]:
        found = defaultdict(list)
        query = _query(relation, {name: cells[name] for name in names}, labelled)
        for position, rows, with_label, *by_type in relation.connection.query(query):
            cell = next((value for value in by_type if value is not None), None)
            found[names[position]].append((cell, rows, with_label))
        if len(found) < len(names):
            raise relation.changed()
        for name, entries in found.items():
            values, counts, labelled_counts = zip(*entries, strict=True)
            profiles[name] = Profile(
                series_of(list(values)),
                np.array(counts),
                np.array(labelled_counts),
                unlisted=unlisted if len(values) > MOST_CELLS else None,
            )
    return profiles


def _query(relation: Relation, cells: Mapping[str, str], labelled: str) -> str:
    """For each cell: its column's position, its rows, those with a label, and then the cell.

    That has a place for each type of column, and is NULL in those of the other types.
    """
    sql, keys = relation.sql, [f"g{position}" for position in range(len(cells))]
    by_type = defaultdict(list)
    for name, key in zip(cells, keys, strict=True):
        type_ = "text" if relation.is_text(name) else relation.types[name]
        by_type[f"{type_}_cell"].append(key)
    read = listed(f"{cell} AS {key}" for cell, key in zip(cells.values(), keys, strict=True))
    totals, carried = _TOTALS, "labelled"
    if relation.counts:
        totals, carried = _TOTALS_OF_COUNTS, "labelled, copies"
        read += f", {relation.count} AS copies"
    rows = f"(SELECT {read}, CASE WHEN {labelled} THEN 1 END AS labelled FROM {relation.rows}) AS t"
    if sql.has_quick_grouping_sets:
        counted = _by_grouping_sets(rows, keys, by_type, totals)
    else:
        counted = _by_spreading(sql, rows, keys, by_type, totals, carried)
    order = f"n DESC, {listed(by_type)}"
    if "text_cell" in by_type:
        # Among many numbers held as text, the few odd cells decide how the column is cleaned.
        order = f"{sql.matches.format('text_cell', sql.value(PLAIN_NUMBER))} NULLS FIRST, {order}"
    selected = f"k, n, n_labelled, {listed(by_type)}"
    if len(cells) == 1:
        return f"SELECT {selected} FROM ({counted}) AS t ORDER BY {order} LIMIT {MOST_CELLS + 1}"
    place = f"ROW_NUMBER() OVER (PARTITION BY k ORDER BY {order}) AS place"
    ranked = f"(SELECT *, {place} FROM ({counted}) AS t) AS t"
    return f"SELECT {selected} FROM {ranked} WHERE place <= {MOST_CELLS + 1} ORDER BY place"


def _by_grouping_sets(
    rows: str, keys: Sequence[str], by_type: Mapping[str, Sequence[str]], totals: str
) -> str:
    positions = " ".join(f"WHEN GROUPING({key}) = 0 THEN {at}" for at, key in enumerate(keys))
    values = listed(f"COALESCE({listed(own)}, NULL) AS {name}" for name, own in by_type.items())
    return (
        f"SELECT CASE {positions} END AS k, {totals}, {values} "
        f"FROM {rows} GROUP BY GROUPING SETS ({listed(f'({key})' for key in keys)})"
    )


def _by_spreading(
    sql: Sql,
    rows: str,
    keys: Sequence[str],
    by_type: Mapping[str, Sequence[str]],
    totals: str,
    carried: str,
) -> str:
    """`totals` is SQL on the `carried` columns."""
    values = {
        name: [key if key in own else "NULL" for key in keys] for name, own in by_type.items()
    }
    spread = f"(SELECT {carried}, {sql.spread(k=range(len(keys)), **values)} FROM {rows}) AS t"
    return f"SELECT k, {totals}, {listed(values)} FROM {spread} GROUP BY k, {listed(values)}"
