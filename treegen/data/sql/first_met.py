"""SQL for which of some ordered conditions a row meets first: a position, or else their number.

No test is negated, so NULL acts as false.
"""

from collections.abc import Callable, Iterable, Sequence
from math import inf

from treegen.data.counting.counter import Schema
from treegen.data.dataset import TableSchema
from treegen.data.sql.relation import Relation
from treegen.data.sql.syntax import Sql, listed
from treegen.model import Value
from treegen.model.conditions import Condition
from treegen.model.expressions import And, Expression, Predicate
from treegen.sql.spelling import category


def first_met_encoded(sql: Sql, schema: Schema, whens: Sequence[Expression]) -> str:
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

    return _first_met(whens, test)


def first_met_raw(relation: Relation, schema: TableSchema, whens: Sequence[Expression]) -> str:
    """On the raw rows, which also have the columns that are no features."""
    features = {column.feature.name: column.feature for column in schema.features + schema.others}

    def test(predicate: Predicate) -> str:
        sql, feature = relation.sql, features[predicate.feature]

        def spell(named: Iterable[Value]) -> str:
            values = sorted(named)
            values += [other for other, usual in feature.spellings if usual in values]
            return listed(category(sql.dialect, each) for each in values)

        return _condition(sql, f"({relation.value(feature)})", predicate.condition, spell)

    return _first_met(whens, test)


def _first_met(whens: Sequence[Expression], test: Callable[[Predicate], str]) -> str:
    def is_met(when: Expression) -> str:
        if isinstance(when, Predicate):
            return test(when)
        if isinstance(when, And):
            return f"({' AND '.join(map(is_met, when.parts)) or 'TRUE'})"
        return f"({' OR '.join(map(is_met, when.parts)) or 'FALSE'})"

    arms = " ".join(f"WHEN {is_met(when)} THEN {at}" for at, when in enumerate(whens))
    return f"CASE {arms} ELSE {len(whens)} END" if whens else "0"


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
