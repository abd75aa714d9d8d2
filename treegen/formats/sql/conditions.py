"""SQL conditions as expressions.

SQL has three truth values. Each condition is read as the rows for which it is true or as the rows
for which it is false, and NOT asks for the other of the two. A NULL is then in neither.

An operand that is no column counts as one more. So does a whole test, as a boolean, unless it
compares with a constant whose meaning is known. That can only add inputs, so a proof still holds.
"""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from treegen.formats.sql.columns import ANY_KIND, TestedColumns
from treegen.formats.sql.operands import Constant, Operand
from treegen.formats.sql.syntax import Syntax
from treegen.model import Kind, Label
from treegen.model.conditions import Condition, exactly
from treegen.model.expressions import (
    ALWAYS,
    NEVER,
    Expression,
    Predicate,
    all_of,
    any_of,
    complement,
    predicate,
)
from treegen.model.values import checked_value, kind_of, threshold_of

_SIGNS = {"eq": "=", "neq": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_IS_NULL = exactly(None)

_Constants = frozenset[str | Decimal]


class ConditionReader:
    """Reads the conditions of one CASE, and tells `columns` of what they test."""

    def __init__(self, syntax: Syntax, columns: TestedColumns) -> None:
        self._operand, self._columns = syntax.operand, columns

    def read(self, node: exp.Expr) -> Expression:
        """The rows for which the condition is true."""
        return self._where(node, True)

    def _where(self, node: exp.Expr, truth: bool) -> Expression:
        node = node.unnest()
        if isinstance(node, exp.Not):
            return self._where(node.this, not truth)
        if isinstance(node, exp.And | exp.Or):
            join = all_of if isinstance(node, exp.And) == truth else any_of
            return join([self._where(part, truth) for part in _operands(node)])
        if isinstance(node, exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ):
            negated = isinstance(node, exp.NullSafeNEQ) or bool(node.args.get("negate"))
            return self._sameness(node, truth != negated)
        if isinstance(node, exp.In) and node.expressions:
            tested, *values = map(self._operand, [node.this, *node.expressions])
            listed = _constants_of(values)
            tests = [self._test(tested, "=", each, truth, listed) for each in values]
            return any_of(tests) if truth else all_of(tests)
        if isinstance(node, exp.Between):
            tested, low, high = (self._operand(node.args[key]) for key in ("this", "low", "high"))
            tests = [self._test(tested, ">=", low, truth), self._test(tested, "<=", high, truth)]
            return all_of(tests) if truth else any_of(tests)
        if node.key in _SIGNS:
            left, right = self._operand(node.this), self._operand(node.expression)
            return self._test(left, _SIGNS[node.key], right, truth)
        operand = self._operand(node)
        if operand.constant and operand.constant.exact is None:
            return ALWAYS if operand.constant.value is truth else NEVER
        if opposite := operand.without_not():
            operand, truth = opposite, not truth
        found = self._against(operand, "=", Constant(truth), frozenset())
        return self._boolean(operand, truth) if found is None else found

    def _sameness(self, node: exp.Expr, truth: bool) -> Expression:
        """Of `x IS y`, which with a constant is never unknown."""
        tested, other = node.this, node.expression
        if self._operand(tested).constant and not self._operand(other).constant:
            tested, other = other, tested
        left, right = self._operand(tested), self._operand(other)
        if right.constant is None:
            words = "IS" if isinstance(node, exp.Is) else "IS NOT DISTINCT FROM"
            test = Operand(f"{left.text} {words} {right.text}", f"{left.key} {words} {right.key}")
            return self._boolean(test, truth)
        if right.constant.value is None:
            same = self._is_null(left)
        elif isinstance(right.constant.value, bool) and isinstance(node, exp.Is):
            same = self._where(tested, right.constant.value)
        else:
            same = self._test(left, "=", right, True)
        return same if truth else complement(same)

    def _is_null(self, operand: Operand) -> Expression:
        """A CAST gives the type of a column that is only ever tested for NULL."""
        cast = _cast_column(operand)
        column = self._columns.typed(*cast) if cast else None
        column = column or self._columns.typed(operand, ANY_KIND)
        assert column is not None
        return predicate(column.key, _IS_NULL)

    def _test(
        self,
        left: Operand,
        sign: str,
        right: Operand,
        truth: bool,
        listed: _Constants | None = None,
    ) -> Expression:
        """`listed` has the constants of the IN that the test is a part of."""
        if not (left.is_one_value and right.is_one_value):
            test = Operand(f"{left.text} {sign} {right.text}", f"{left.key} {sign} {right.key}")
            return self._boolean(test, truth)
        tested, how, other = left, sign, right
        if left.constant and not right.constant:
            tested, how, other, listed = right, _MIRRORED[sign], left, None
        # `flags & 4` may hold where `flags & 4 = TRUE` does not.
        is_truth = other.constant and isinstance(other.constant.value, bool)
        if other.constant and (_is_column(tested) or not is_truth):
            how = how if truth else _OPPOSITE[how]
            found = self._against(tested, how, other.constant, listed or _constants_of([other]))
            if found is not None:
                return found
        if sign == "<>":
            sign, truth = "=", not truth
        key = min(f"{left.key} {sign} {right.key}", f"{right.key} {_MIRRORED[sign]} {left.key}")
        return self._boolean(Operand(f"{left.text} {sign} {right.text}", key), truth)

    def _against(
        self, tested: Operand, sign: str, constant: Constant, listed: _Constants
    ) -> Expression | None:
        """None where the constant is of another type than earlier ones, or has no known order."""
        if constant.value is None or tested.constant == Constant(None):
            return NEVER
        if (condition := _condition(sign, constant.value)) is None:
            return None
        if tested.constant:
            # People write `WHEN 1 = 1` for a rule that always holds.
            are_whole = type(tested.constant.value) is type(constant.value) is int
            if not (are_whole or tested.constant == constant):
                return None
            return ALWAYS if tested.constant.value in condition else NEVER
        if coalesced := _coalesced(tested):
            return self._with_substitute(*coalesced, sign, constant, listed)
        kinds = ("number",) if condition.has_bounds else _kinds_of(constant.value)
        if (column := self._columns.typed(tested, kinds)) is None:
            return None
        column.values.update(condition.listed)
        column.has_ranges |= condition.has_bounds
        column.constants.add(listed)
        return predicate(column.key, condition)

    def _with_substitute(
        self,
        tested: Operand,
        substitute: Operand,
        sign: str,
        constant: Constant,
        listed: _Constants,
    ) -> Expression | None:
        """In `COALESCE(x, 0) < 5`, a missing x meets the test if 0 does."""
        assert substitute.constant is not None
        test = self._against(tested, sign, constant, listed)
        if (value := substitute.constant.value) is None or test is None:
            return test
        column = self._columns.typed(tested, _kinds_of(value))
        if column is None or not isinstance(test, Predicate):
            return None
        column.constants.add(_constants_of([substitute]))
        if checked_value(value) in test.condition:
            return any_of([test, predicate(test.feature, _IS_NULL)])
        return test

    def _boolean(self, operand: Operand, truth: bool) -> Expression:
        column = self._columns.typed(operand, ("boolean",))
        if column is None:
            # It is also compared with a number or text, which says nothing of its truth.
            return self._boolean(Operand(f"({operand.text})", f"({operand.key})"), truth)
        return predicate(column.key, exactly(truth))


def _condition(sign: str, value: Label) -> Condition | None:
    """The present values that meet the test. Only numbers have an order that is known."""
    if sign == "=":
        return exactly(checked_value(value))
    if sign == "<>":
        return Condition(excluded=frozenset([checked_value(value)]), missing=False)
    if kind_of(value) != "number":
        return None
    bound = threshold_of(sign, value)
    return Condition(le=bound, missing=False) if "<" in sign else Condition(gt=bound, missing=False)


def _constants_of(operands: Iterable[Operand]) -> _Constants:
    constants = (operand.constant for operand in operands)
    return frozenset(each.exact for each in constants if each and each.exact is not None)


def _is_column(operand: Operand) -> bool:
    coalesced = _coalesced(operand)
    return bool((coalesced[0] if coalesced else operand).path or operand.constant)


def _coalesced(operand: Operand) -> tuple[Operand, Operand] | None:
    """The two arguments of `COALESCE(x, constant)`."""
    match operand.arguments("coalesce", "ifnull", "nvl"):
        case [tested, substitute] if substitute.constant and not tested.constant:
            is_nested = tested.arguments("coalesce", "ifnull", "nvl")
            return None if is_nested else (tested, substitute)
    return None


def _cast_column(operand: Operand) -> tuple[Operand, tuple[Kind]] | None:
    """The column and the type of `CAST(income AS REAL)`."""
    match operand.arguments("cast", between=TokenType.ALIAS):
        case [column, to] if column.path:
            name = to.tokens[0].kind.name
            if name in (each.name for each in exp.DataType.NUMERIC_TYPES):
                return column, ("number",)
            if name == "BOOLEAN":
                return column, ("boolean",)
    return None


def _kinds_of(value: Label) -> tuple[Kind, ...]:
    """The types of column that may be compared with the constant."""
    may_be_boolean = kind_of(value) == "number" and value in (0, 1)
    return ("number", "boolean") if may_be_boolean else (kind_of(value),)


def _operands(node: exp.Expr) -> Iterator[exp.Expr]:
    """Of a chain of ANDs or of ORs, which sqlglot nests as deep as it is long."""
    stack = [node]
    while stack:
        each = stack.pop().unnest()
        if type(each) is type(node):
            stack += [each.expression, each.this]
        else:
            yield each
