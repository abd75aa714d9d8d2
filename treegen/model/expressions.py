"""The condition of an ordered rule: `and` and `or` over sets of one feature's values.

There is no `not` and no third truth value. A predicate says itself whether a missing value meets
it, so every expression is true or false of every row. Build with `predicate`, `all_of` and
`any_of`, which keep the form flat and never make it longer.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf

from treegen.model.conditions import Condition, Region
from treegen.model.features import Value


@dataclass(frozen=True, slots=True)
class Predicate:
    feature: str
    condition: Condition


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Expression", ...]


Expression = Predicate | And | Or

ALWAYS = And(())
NEVER = Or(())


def predicate(feature: str, condition: Condition) -> Expression:
    if condition.is_empty:
        return NEVER
    return ALWAYS if condition == Condition() else Predicate(feature, condition)


def all_of(parts: Iterable[Expression]) -> Expression:
    """Predicates on one feature become one."""
    merged = _merged(_lists_joined(parts, And), And, Condition.__and__)
    if NEVER in merged:
        return NEVER
    return merged[0] if len(merged) == 1 else And(merged)


def any_of(parts: Iterable[Expression]) -> Expression:
    """Predicates on one feature become one, where one condition can say it."""
    merged = _merged(_lists_joined(parts, Or), Or, Condition.union)
    if ALWAYS in merged:
        return ALWAYS
    return merged[0] if len(merged) == 1 else Or(merged)


def _lists_joined(parts: Iterable[Expression], kind: type[And] | type[Or]) -> Iterator[Expression]:
    """Each run of `x = a or x = b`, or of `x <> a and x <> b`, as one predicate.

    Merging a long list pair by pair would copy its set at each step, in quadratic time.
    """

    def list_key(part: Expression) -> tuple[str, bool] | None:
        if not isinstance(part, Predicate) or part.condition.has_bounds:
            return None
        values = part.condition.only if kind is Or else part.condition.excluded
        return (part.feature, part.condition.missing) if values else None

    for key, run in groupby(parts, list_key):
        if key is None:
            yield from run
            continue
        feature, missing = key
        tests = [part.condition for part in run if isinstance(part, Predicate)]
        values = frozenset(value for test in tests for value in test.listed)
        joined = Condition(only=values) if kind is Or else Condition(excluded=values)
        yield Predicate(feature, replace(joined, missing=missing))


def _merged(
    parts: Iterable[Expression],
    kind: type[And] | type[Or],
    merge: Callable[[Condition, Condition], Condition | None],
) -> tuple[Expression, ...]:
    merged: list[Expression] = []
    latest: dict[str, tuple[int, Condition]] = {}
    for part in parts:
        for each in part.parts if isinstance(part, kind) else [part]:
            if not isinstance(each, Predicate):
                merged.append(each)
                continue
            if each.feature in latest:
                index, earlier = latest[each.feature]
                if (both := merge(earlier, each.condition)) is not None:
                    latest[each.feature] = index, both
                    merged[index] = predicate(each.feature, both)
                    continue
            latest[each.feature] = len(merged), each.condition
            merged.append(each)
    return tuple(merged)


def from_region(region: Region) -> Expression:
    return all_of(predicate(name, condition) for name, condition in region.items())


def as_region(expression: Expression) -> Region | None:
    """The expression as one condition for each feature; None if it needs an `or`."""
    region: dict[str, Condition] = {}
    for part in conjuncts(expression):
        if not isinstance(part, Predicate):
            return None
        region[part.feature] = part.condition & region.get(part.feature, Condition())
    return region


def complement(expression: Expression) -> Expression:
    """True of exactly the other rows. Unlike SQL's NOT, it takes in the missing values."""
    if isinstance(expression, And):
        return any_of(map(complement, expression.parts))
    if isinstance(expression, Or):
        return all_of(map(complement, expression.parts))
    condition = expression.condition
    others = [Condition(frozenset(), missing=not condition.missing)]
    if condition.only is not None:
        others.append(Condition(excluded=condition.only, missing=False))
    else:
        if condition.gt > -inf:
            others.append(Condition(le=condition.gt, missing=False))
        if condition.le < inf:
            others.append(Condition(gt=condition.le, missing=False))
        others.append(Condition(condition.excluded, missing=False))
    return any_of(predicate(expression.feature, other) for other in others)


def predicates(expression: Expression) -> Iterator[Predicate]:
    """In the order in which they are written."""
    if isinstance(expression, Predicate):
        yield expression
    else:
        for part in expression.parts:
            yield from predicates(part)


def conjuncts(expression: Expression) -> tuple[Expression, ...]:
    """The parts of an `and`; any other expression is its only part."""
    return expression.parts if isinstance(expression, And) else (expression,)


def listed_values(expressions: Iterable[Expression]) -> dict[str, set[Value]]:
    """For each feature that the expressions test, the values that they name."""
    listed: dict[str, set[Value]] = {}
    for expression in expressions:
        for test in predicates(expression):
            listed.setdefault(test.feature, set()).update(test.condition.listed)
    return listed


def rewritten(expression: Expression, rewrite: Callable[[Predicate], Expression]) -> Expression:
    if isinstance(expression, Predicate):
        return rewrite(expression)
    join = all_of if isinstance(expression, And) else any_of
    return join(rewritten(part, rewrite) for part in expression.parts)
