"""Which of some ordered conditions each row meets. No test is negated, so NULL acts as false."""

from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import Schema
from treegen.data.counting.counts import Floats, Ints
from treegen.data.dataset import TableSchema
from treegen.data.sql.relation import Relation
from treegen.data.sql.syntax import Sql, listed
from treegen.model import Value
from treegen.model.conditions import Condition
from treegen.model.expressions import And, Expression, Predicate
from treegen.sql.spelling import category

# A double holds this many bits exactly.
MOST_BITS = 53


class Combinations(NamedTuple):
    """The rows of each stratum by all the conditions that they meet.

    A list drops its failed rules one at a time, and this answers for each shorter list.
    """

    whens: Sequence[Expression]
    # Shape (entries,): a bit for each condition, and a stratum.
    met: Ints
    strata: Ints
    # Shape (amounts, entries): the rows, and then any other amounts.
    counts: Floats

    def covers(self, whens: Sequence[Expression]) -> bool:
        return all(when in self.whens for when in whens)

    def first_met(self, whens: Sequence[Expression]) -> Ints:
        """Shape (entries,)."""
        slots = np.full(len(self.met), len(whens))
        for slot, when in reversed(list(enumerate(whens))):
            slots[self.met & (1 << self.whens.index(when)) != 0] = slot
        return slots


def bits_met(tests: Sequence[str]) -> str:
    """SQL for `Combinations.met`."""
    bits = (f"CASE WHEN {test} THEN {1 << at} ELSE 0 END" for at, test in enumerate(tests))
    return " + ".join(bits) or "0"


def first_met(tests: Sequence[str]) -> str:
    """SQL for the position of the first test that a row passes, or else their number."""
    arms = " ".join(f"WHEN {test} THEN {at}" for at, test in enumerate(tests))
    return f"CASE {arms} ELSE {len(tests)} END" if tests else "0"


def encoded_tests(sql: Sql, schema: Schema, whens: Sequence[Expression]) -> list[str]:
    """On the columns of an `Encoding`."""

    def spell(numbers: Iterable[Value]) -> str:
        return sql.values(map(float, sorted(numbers)))

    def test(predicate: Predicate) -> str:
        at, condition = schema.positions[predicate.feature], predicate.condition
        feature = schema.features[at]
        if not feature.categorical:
            return _condition(sql, f"v{at}", condition, spell)
        codes = [code for code, value in enumerate(feature.categories) if value in condition]
        return _or_missing(f"b{at} IN ({listed(codes)})" if codes else "FALSE", f"b{at}", condition)

    return [_expression(when, test) for when in whens]


def raw_tests(relation: Relation, schema: TableSchema, whens: Sequence[Expression]) -> list[str]:
    """On the raw rows, which also have the columns that are no features."""
    features = {column.feature.name: column.feature for column in schema.features + schema.others}

    def test(predicate: Predicate) -> str:
        sql, feature = relation.sql, features[predicate.feature]

        def spell(named: Iterable[Value]) -> str:
            values = sorted(named)
            values += [other for other, usual in feature.spellings if usual in values]
            return listed(category(sql.dialect, each) for each in values)

        return _condition(sql, f"({relation.value(feature)})", predicate.condition, spell)

    return [_expression(when, test) for when in whens]


def _expression(when: Expression, test: Callable[[Predicate], str]) -> str:
    if isinstance(when, Predicate):
        return test(when)
    parts = [_expression(part, test) for part in when.parts]
    if isinstance(when, And):
        return f"({' AND '.join(parts) or 'TRUE'})"
    return f"({' OR '.join(parts) or 'FALSE'})"


def _condition(
    sql: Sql, value: str, condition: Condition, spell: Callable[[Iterable[Value]], str]
) -> str:
    if condition.only is not None:
        test = f"{value} IN ({spell(condition.only)})" if condition.only else "FALSE"
        return _or_missing(test, value, condition)
    tests = []
    if condition.excluded:
        tests.append(f"{value} NOT IN ({spell(condition.excluded)})")
    if condition.gt > -inf:
        tests.append(f"{value} > {sql.value(float(condition.gt))}")
    if condition.le < inf:
        tests.append(f"{value} <= {sql.value(float(condition.le))}")
    return _or_missing(" AND ".join(tests) or f"{value} IS NOT NULL", value, condition)


def _or_missing(test: str, value: str, condition: Condition) -> str:
    return f"({test} OR {value} IS NULL)" if condition.missing else f"({test})"
