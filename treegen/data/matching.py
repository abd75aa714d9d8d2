"""The rows that meet an ordered rule's condition: the interpreter's `holds`, on all at once."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.table import Table
from treegen.data.values import MISSING
from treegen.model import Value
from treegen.model.conditions import Condition
from treegen.model.expressions import And, Expression, Predicate, predicates

Mask = NDArray[np.bool_]

# Up to this many values, comparing with each is quicker than looking up.
_FEW_VALUES = 8


def first_met(table: Table, whens: Sequence[Expression]) -> NDArray[np.intp]:
    """For each row, the position of the first condition that it meets, or else their number."""
    positions = np.full(len(table.strata), len(whens))
    for position in reversed(range(len(whens))):
        positions[table_rows_meeting(table, whens[position])] = position
    return positions


def table_rows_meeting(table: Table, expression: Expression) -> Mask:
    """For a table that is ready for training. The expression is bound to its features."""
    named = {test.feature for test in predicates(expression)}
    tested = [column for column in table.columns if column.feature.name in named]
    ids = {
        column.feature.name: {value: at for at, value in enumerate(column.feature.categories)}
        for column in tested
        if column.feature.categorical
    }
    values = {column.feature.name: column.values for column in tested}
    return rows_meeting(expression, np.ones(len(table.strata), np.bool_), values, ids)


def rows_meeting(
    expression: Expression,
    among: Mask,
    columns: Mapping[str, NDArray[Any]],
    ids: Mapping[str, Mapping[Value, int]],
    on_read: Callable[[str, Mask], None] | None = None,
) -> Mask:
    """Those of the rows `among` for which the expression holds. All arrays have shape (rows,).

    A column that `ids` names holds those ids, MISSING, or UNSEEN for a value that has no id and
    that the expression does not name. Any other holds doubles, with NaN where missing.
    `on_read` is told of each test's column, and of the rows for which the interpreter reads it.
    """
    if isinstance(expression, Predicate):
        name, condition = expression.feature, expression.condition
        if on_read:
            on_read(name, among)
        if name in ids:
            return among & _categories_in(condition, columns[name], ids[name])
        return among & _numbers_in(condition, columns[name])
    if isinstance(expression, And):
        for part in expression.parts:
            among = rows_meeting(part, among, columns, ids, on_read)
        return among
    unmet = among
    for part in expression.parts:
        unmet = unmet & ~rows_meeting(part, unmet, columns, ids, on_read)
    return among & ~unmet


def _numbers_in(condition: Condition, numbers: NDArray[np.float64]) -> Mask:
    listed = [float(value) for value in condition.listed]
    if condition.only is not None:
        met = _is_in(numbers, listed)
    else:
        # NaN fails every comparison.
        met = numbers <= condition.le if condition.gt == -inf else numbers > condition.gt
        if condition.gt > -inf and condition.le < inf:
            met &= numbers <= condition.le
        if listed:
            met &= ~_is_in(numbers, listed)
    return met | np.isnan(numbers) if condition.missing else met


def _categories_in(condition: Condition, column: NDArray[Any], ids: Mapping[Value, int]) -> Mask:
    holds_for_others = condition.only is None and not condition.has_bounds
    if condition.only is None and not holds_for_others:
        # A range, over numbers that are split by value.
        exceptions = [at for value, at in ids.items() if value in condition]
    else:
        exceptions = [ids[value] for value in condition.listed if value in ids]
    if condition.missing != holds_for_others:
        exceptions.append(MISSING)
    is_exception = _is_in(column, exceptions)
    return ~is_exception if holds_for_others else is_exception


def _is_in(column: NDArray[Any], values: Collection[float]) -> Mask:
    if len(values) > _FEW_VALUES:
        return np.isin(column, list(values))
    found = np.zeros(len(column), np.bool_)
    for value in values:
        found |= column == value
    return found
