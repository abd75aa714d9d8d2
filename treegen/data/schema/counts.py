"""Checking columns of counts and of weights, and telling weights that are counts."""

import numpy as np

from treegen.data.dataset import Dataset, TableSchema
from treegen.data.distribution import bad_weighting_cell
from treegen.data.raw import RawTable
from treegen.data.schema.kinds import are_whole
from treegen.data.table import Column
from treegen.errors import TreegenError

# Sums are exact in 52 bits, and weights need some of those.
_MOST_ROWS = 10**13


def check_counts(dataset: Dataset, counts: Column) -> None:
    if wrong := dataset.first_wrong_count(counts):
        raise _wrong("count", counts.feature.name, dataset.sample, *wrong)


def check_weights(
    name: str, suspect: float, greatest: float, table: RawTable, line: int | None = None
) -> None:
    """`suspect` is a wrong weight if there is any, and NaN for a missing one."""
    if not 0 <= suspect < np.inf:
        raise _wrong("weight", name, table, suspect, line)
    if not greatest:
        raise TreegenError(f"{table.where}: every weight in {name!r} is 0")


def _wrong(role: str, name: str, table: RawTable, number: float, line: int | None) -> TreegenError:
    place = table.where if line is None else table.place(line)
    return bad_weighting_cell(place, role, name, None if np.isnan(number) else float(number))


def check_total(total: float, name: str, where: str) -> None:
    if not total:
        raise TreegenError(f"{where}: every count in {name!r} is 0")
    if total > _MOST_ROWS:
        raise TreegenError(
            f"{where}: the counts in {name!r} add up to {total:.3g}, and the limit is "
            f"{_MOST_ROWS:.0e}; divide them"
        )


def is_group_by(dataset: Dataset, schema: TableSchema) -> bool:
    """Whether a table with weights is plainly the result of a GROUP BY on features and label.

    Its rows must not be held out whole: a held-out row's twin, with the other label, would then
    be all that the tree had seen of those features.
    """
    if schema.is_mean or not (schema.weights and schema.features):
        return False
    weights = schema.weights.values
    if not are_whole(weights[~np.isnan(weights)]):
        return False
    distinct, alone = dataset.count_distinct_rows(schema)
    return distinct == schema.rows and 2 * alone < schema.rows
