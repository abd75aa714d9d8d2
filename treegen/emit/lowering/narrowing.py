"""An ordered rule's condition without the tests that earlier ones have already decided.

Only a feature that is down to a few values is followed, as a boolean is from the start. That is
what type checkers follow too, and TypeScript refuses a comparison that it knows the answer to.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treegen.model.conditions import Condition, union_of_lists
from treegen.model.expressions import ALWAYS, NEVER, And, Expression, Predicate

# The values that some features may still have, each as a list.
Known = Mapping[str, Condition]


class Narrowed(NamedTuple):
    expression: Expression
    if_true: Known
    if_false: Known


def narrow(expression: Expression, known: Known) -> Narrowed:
    if isinstance(expression, Predicate):
        return _narrow_predicate(expression, known)
    is_and = isinstance(expression, And)
    deciding, neutral = (NEVER, ALWAYS) if is_and else (ALWAYS, NEVER)
    parts, exits, going_on = [], [], known
    for written in expression.parts:
        part, if_true, if_false = narrow(written, going_on)
        if part == deciding:
            return Narrowed(deciding, known, known)
        if part != neutral:
            parts.append(part)
            exits.append(if_false if is_and else if_true)
            going_on = if_true if is_and else if_false
    if not parts:
        return Narrowed(neutral, known, known)
    joined = parts[0] if len(parts) == 1 else type(expression)(tuple(parts))
    if is_and:
        return Narrowed(joined, going_on, _either(exits))
    return Narrowed(joined, _either(exits), going_on)


def _narrow_predicate(predicate: Predicate, known: Known) -> Narrowed:
    name, condition = predicate.feature, predicate.condition
    possible = known.get(name, Condition())
    inside = possible & condition
    if inside.is_empty or inside == possible:
        return Narrowed(NEVER if inside.is_empty else ALWAYS, known, known)
    if_true = known if inside.only is None else {**known, name: inside}
    if possible.only is not None:
        others = frozenset(value for value in possible.only if value not in condition)
    elif condition == Condition(excluded=condition.excluded, missing=condition.missing):
        others = condition.excluded
    else:
        return Narrowed(predicate, if_true, known)
    outside = Condition(others, missing=possible.missing and not condition.missing)
    return Narrowed(predicate, if_true, {**known, name: outside})


def _either(cases: Sequence[Known]) -> Known:
    """What is known where any one of the cases holds."""
    return {
        name: union_of_lists([case[name] for case in cases])
        for name in cases[0]
        if all(name in case for case in cases)
    }
