"""A column of counts, which says how many rows each row stands for."""

import numpy as np

from treegen.data.dataset import Dataset, TableSchema
from treegen.data.schema.kinds import are_whole
from treegen.data.table import Column
from treegen.errors import TreegenError, option

# Sums are exact in 52 bits, and weights need some of those.
_MOST_ROWS = 10**13


def check_counts(dataset: Dataset, counts: Column) -> None:
    if wrong := dataset.first_wrong_count(counts):
        number, line = wrong
        place = dataset.sample.where if line is None else dataset.sample.place(line)
        found = "missing" if np.isnan(number) else f"{number:.15g}"
        fix = f"; pass weights as {option('weight')}" if 0 < number < np.inf else ""
        raise TreegenError(
            f"{place}: the count in {counts.feature.name!r} is {found}, "
            f"and must be a whole number of 0 or more{fix}"
        )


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
    if not (schema.weights and schema.features):
        return False
    weights = schema.weights.values
    if not are_whole(weights[~np.isnan(weights)]):
        return False
    distinct, alone = dataset.count_distinct_rows(schema)
    return distinct == schema.rows and 2 * alone < schema.rows
