"""SQL conditions as expressions, and the columns that they name as features.

SQL has three truth values. Each condition is read as the rows for which it is true or as the rows
for which it is false, and NOT asks for the other of the two. A NULL is then in neither.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf, nextafter

from sqlglot import exp

from treegen.errors import TreegenError
from treegen.formats.sql_syntax import excerpt, line_of
from treegen.model import Feature, Kind, Label, Value
from treegen.model.conditions import Condition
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
from treegen.model.values import checked_text, checked_value, kind_of, threshold_of

_SIGNS = {"eq": "=", "neq": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_MIRRORED = {"=": "=", "<>": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_IS_NULL = Condition(frozenset())
_ALLOWED = "compare one column with a constant, and join such tests with AND, OR and NOT"
_KINDS: tuple[Kind, ...] = ("text", "number", "boolean")
_KIND_IN_WORDS = {"text": "text", "number": "a number", "boolean": "a boolean"}


@dataclass
class _TestedColumn:
    name: str
    table: str
    # The types that its tests so far allow, the likeliest first.
    kinds: tuple[Kind, ...] = _KINDS
    values: set[Value] = field(default_factory=set)
    has_ranges: bool = False
    is_quoted: bool = False

    def feature(self) -> Feature:
        return replace(self._typed(), any_case=not self.is_quoted)

    def _typed(self) -> Feature:
        kind = self.kinds[0]
        if self.kinds == _KINDS:
            return Feature(self.name, kind, True, any_type=True, verbatim=True)
        if kind == "boolean":
            return Feature(self.name, kind, True, (False, True))
        values = tuple(sorted(self.values))
        if kind == "number":
            return Feature(self.name, kind, bool(values) and not self.has_ranges, values)
        return Feature(self.name, kind, True, values, verbatim=True)


class ConditionReader:
    """Reads the conditions of one file, and learns each column's type from them."""

    def __init__(self) -> None:
        self._columns: dict[str, _TestedColumn] = {}
        # For errors in a part of the syntax tree that does not know its own line.
        self.line = 1

    def features(self) -> tuple[Feature, ...]:
        return tuple(column.feature() for column in self._columns.values())

    def read(self, node: exp.Expr) -> Expression:
        """The rows for which the condition is true."""
        return self._where(node, True)

    def error(self, node: exp.Expr, problem: str) -> TreegenError:
        return TreegenError(f"line {line_of(node, self.line)}: {excerpt(node)} {problem}")

    def constant(self, node: exp.Expr, fix: str = _ALLOWED) -> Label | None:
        node = node.unnest()
        if isinstance(node, exp.Null):
            return None
        if isinstance(node, exp.Boolean):
            return bool(node.this)
        if isinstance(node, exp.National) or node.is_string:
            return checked_text(node.this)
        if isinstance(node, exp.Literal):
            return self._number(node)
        if node.key in ("neg", "pos"):
            number = self.constant(node.this, fix)
            if isinstance(number, int | float) and not isinstance(number, bool):
                return 0 - number if node.key == "neg" else number
        if isinstance(node, exp.Column):
            raise self.error(node, "is a column where a constant belongs; text goes in 'quotes'")
        raise self.error(node, f"is not a constant; {fix}")

    def _number(self, node: exp.Literal) -> int | float:
        try:
            number = float(node.this)
        except ValueError:
            raise self.error(node, "is not a number") from None
        if nextafter(number, inf) == inf:
            raise self.error(node, "is too large")
        if not node.this.isdigit():
            return number
        if number >= 2**53:
            raise self.error(node, "has too many digits to be exact; write it as text, in 'quotes'")
        return int(number)

    def _where(self, node: exp.Expr, truth: bool) -> Expression:
        node = node.unnest()
        if isinstance(node, exp.Not):
            return self._where(node.this, not truth)
        if isinstance(node, exp.And | exp.Or):
            join = all_of if isinstance(node, exp.And) == truth else any_of
            return join([self._where(part, truth) for part in _operands(node)])
        if isinstance(node, exp.Column):
            return self._comparison(node, "=", truth, ("boolean",))
        if isinstance(node, exp.Coalesce):
            return self._test(node, "=", exp.true(), truth)
        if isinstance(node, exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ):
            same = self._sameness(node)
            negated = isinstance(node, exp.NullSafeNEQ) or bool(node.args.get("negate"))
            return same if truth != negated else complement(same)
        if isinstance(node, exp.In) and node.expressions:
            tests = [self._test(node.this, "=", each, truth) for each in node.expressions]
            return any_of(tests) if truth else all_of(tests)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            ends = {">=": node.args["low"], "<=": node.args["high"]}
            tests = [self._test(node.this, sign, end, truth) for sign, end in ends.items()]
            return all_of(tests) if truth else any_of(tests)
        if node.key in _SIGNS:
            return self._test(node.this, _SIGNS[node.key], node.expression, truth)
        if isinstance(node, exp.Boolean | exp.Null):
            return ALWAYS if self.constant(node) is truth else NEVER
        raise self.error(node, f"is not supported; {_ALLOWED}")

    def _sameness(self, node: exp.Expr) -> Expression:
        """The rows of `x IS y`, which is never unknown."""
        left, right = node.this.unnest(), node.expression.unnest()
        if isinstance(left, exp.Null):
            left, right = right, left
        # SQLite has no `IS UNKNOWN`, so its parser takes the word for a column.
        is_unknown = isinstance(right, exp.Column) and right.sql().upper() == "UNKNOWN"
        if isinstance(right, exp.Null) or is_unknown:
            return predicate(self._column_or_cast(left).name, _IS_NULL)
        if isinstance(right, exp.Boolean):
            return self._where(left, bool(right.this))
        return self._test(left, "=", right, True)

    def _test(self, left: exp.Expr, sign: str, right: exp.Expr, truth: bool) -> Expression:
        left, right = left.unnest(), right.unnest()
        if isinstance(right, exp.Column | exp.Coalesce) and not left.find(exp.Column):
            left, sign, right = right, _MIRRORED[sign], left
        sign = sign if truth else _OPPOSITE[sign]
        if isinstance(left, exp.Literal) and isinstance(right, exp.Literal) and left == right:
            # People write `WHEN 1 = 1` for a rule that always holds.
            return ALWAYS if sign in ("=", "<=", ">=") else NEVER
        if isinstance(left, exp.Coalesce):
            return self._coalesced(left, sign, right)
        if not isinstance(left, exp.Column):
            fix = _ALLOWED
            if not isinstance(left, exp.Func):
                fix += '. A name with signs in it goes in "double quotes"'
            raise self.error(left, f"is not a column; {fix}")
        value = self.constant(right)
        if value is None:
            return NEVER
        if sign in ("=", "<>"):
            return self._comparison(left, sign, checked_value(value), _kinds_of(value))
        if kind_of(value) != "number":
            raise self.error(right, "has no order here; only numbers take <, > and BETWEEN")
        column = self._column(left, ("number",))
        column.has_ranges = True
        bound = threshold_of(sign, value)
        if sign in ("<", "<="):
            return predicate(column.name, Condition(le=bound, missing=False))
        return predicate(column.name, Condition(gt=bound, missing=False))

    def _coalesced(self, node: exp.Coalesce, sign: str, right: exp.Expr) -> Expression:
        """In `COALESCE(x, 0) < 5`, a missing x meets the test if 0 does."""
        column = node.this and node.this.unnest()
        if not isinstance(column, exp.Column) or len(node.expressions) != 1:
            raise self.error(node, "is not supported; COALESCE takes one column and one constant")
        test = self._test(column, sign, right, True)
        substitute = self.constant(node.expressions[0])
        if substitute is None or not isinstance(test, Predicate):
            return test
        self._column(column, _kinds_of(substitute))
        if checked_value(substitute) in test.condition:
            return any_of([test, predicate(test.feature, _IS_NULL)])
        return test

    def _comparison(
        self, node: exp.Column, sign: str, value: Value, kinds: tuple[Kind, ...]
    ) -> Expression:
        column = self._column(node, kinds)
        column.values.add(value)
        if sign == "=":
            return predicate(column.name, Condition(frozenset([value]), missing=False))
        return predicate(column.name, Condition(excluded=frozenset([value]), missing=False))

    def _column_or_cast(self, node: exp.Expr) -> _TestedColumn:
        """A CAST gives the type of a column that is only ever tested for NULL."""
        if type(node) is exp.Cast and isinstance(node.this, exp.Column):
            if node.to.is_type(*exp.DataType.NUMERIC_TYPES):
                return self._column(node.this, ("number",))
            if node.to.is_type("boolean"):
                return self._column(node.this, ("boolean",))
        if not isinstance(node, exp.Column):
            raise self.error(node, f"is not a column; {_ALLOWED}")
        return self._column(node, _KINDS)

    def _column(self, node: exp.Column, kinds: tuple[Kind, ...]) -> _TestedColumn:
        if not isinstance(node.this, exp.Identifier):
            raise self.error(node, f"is not a column; {_ALLOWED}")
        name, table = checked_text(node.name), node.table.casefold()
        # Without quotes, `Age` and `age` are one column. It keeps the spelling that comes first.
        if name not in self._columns:
            alike = (
                known.name
                for known in self._columns.values()
                if known.name.lower() == name.lower() and not (known.is_quoted and node.this.quoted)
            )
            name = next(alike, name)
        column = self._columns.setdefault(name, _TestedColumn(name, table))
        if table and column.table not in ("", table):
            raise self.error(node, "is a second table's column of that name; rename one")
        column.table = column.table or table
        column.is_quoted |= node.this.quoted
        if not (allowed := tuple(kind for kind in column.kinds if kind in kinds)):
            here, above = _KIND_IN_WORDS[kinds[0]], _KIND_IN_WORDS[column.kinds[0]]
            raise self.error(node, f"is {here} here and {above} earlier; use one type")
        column.kinds = allowed
        return column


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
