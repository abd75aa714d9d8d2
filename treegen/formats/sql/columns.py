"""The columns and expressions that SQL conditions test, as features with names and types."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from sqlglot.tokenizer_core import TokenType

from treegen.errors import TreegenError
from treegen.formats.sql.operands import Operand
from treegen.model import Feature, Kind, Value
from treegen.model.features import Written

ANY_KIND: tuple[Kind, ...] = ("text", "number", "boolean")


@dataclass
class TestedColumn:
    # What predicates call it, until every column is known and can have its shortest name.
    key: str
    name: str
    qualifier: str = ""
    is_expression: bool = False
    is_quoted: bool = False
    # The types that its tests so far allow, the likeliest first.
    kinds: tuple[Kind, ...] = ANY_KIND
    values: set[Value] = field(default_factory=set)
    has_ranges: bool = False
    constants: set[frozenset[str | Decimal]] = field(default_factory=set)

    @property
    def full_name(self) -> str:
        return f"{self.qualifier}.{self.name}" if self.qualifier else self.name

    @property
    def sql(self) -> str:
        """Equal for the same column or expression in another CASE."""
        return self.key if self.is_quoted or self.is_expression else self.key.lower()

    def feature(self, name: str) -> Feature:
        written = Written(self.sql, self.qualifier, self.is_expression, frozenset(self.constants))
        any_case = not (self.is_quoted or self.is_expression)
        return replace(self._typed(name), any_case=any_case, written=written)

    def _typed(self, name: str) -> Feature:
        kind = self.kinds[0]
        if self.kinds == ANY_KIND:
            return Feature(name, kind, True, any_type=True, verbatim=True)
        if kind == "boolean":
            return Feature(name, kind, True, (False, True))
        values = tuple(sorted(self.values))
        if kind == "number":
            return Feature(name, kind, bool(values) and not self.has_ranges, values)
        return Feature(name, kind, True, values, verbatim=True)


class TestedColumns:
    def __init__(self, only_table: str | None = None) -> None:
        """A column is the same with and without the name of the file's `only_table`."""
        self._only_table = only_table
        self._columns: dict[str, TestedColumn] = {}
        self._alike: dict[str, list[TestedColumn]] = {}

    def typed(self, operand: Operand, kinds: tuple[Kind, ...]) -> TestedColumn | None:
        """The operand, now known to be of one of these types. None if earlier tests deny that."""
        column = self._column(operand) if operand.path else self._expression(operand)
        # `WHEN flags & 4` says nothing of `flags & 4 = 1`, though it would of a boolean.
        kinds = kinds[:1] if column.is_expression and kinds != ANY_KIND else kinds
        if not (allowed := tuple(kind for kind in column.kinds if kind in kinds)):
            return None
        column.kinds = allowed
        return column

    def features(self, known: Iterable[Feature] = ()) -> dict[str, Feature]:
        """By their keys. One that is among the `known` features of a model takes its name."""
        written = {each.name: each.written for each in known if each.written}
        name_of = {each.key: name for name, each in written.items()}
        table_of = {name.lower(): each.qualifier for name, each in written.items()}
        tables: dict[str, set[str]] = defaultdict(set)
        for column in self._columns.values():
            name = column.name.lower()
            tables[name] |= {column.qualifier, table_of.get(name) or column.qualifier}

        def name_for(column: TestedColumn) -> str:
            if (column.is_expression or column.qualifier) and column.sql in name_of:
                return name_of[column.sql]
            return column.full_name if len(tables[column.name.lower()]) > 1 else column.name

        features = {key: column.feature(name_for(column)) for key, column in self._columns.items()}
        for name, count in Counter(each.name for each in features.values()).items():
            if count > 1:
                raise TreegenError(f"{name!r} is both a column and an expression; rename one")
        return features

    def _expression(self, operand: Operand) -> TestedColumn:
        key = f"({operand.key})"
        return self._columns.setdefault(key, TestedColumn(key, operand.text, is_expression=True))

    def _column(self, operand: Operand) -> TestedColumn:
        *tables, last = operand.path
        qualifier = ".".join(table.value.lower() for table in tables)
        qualifier = "" if qualifier == self._only_table else qualifier
        is_quoted = last.kind == TokenType.IDENTIFIER
        name = last.value if is_quoted else last.text
        key = f"{qualifier}.{name}"
        # Without quotes, `Age` and `age` are one column. It keeps the spelling that comes first.
        alike = self._alike.setdefault(key.lower(), [])
        same = (each for each in alike if not (each.is_quoted and is_quoted))
        if (column := self._columns.get(key) or next(same, None)) is None:
            column = self._columns[key] = TestedColumn(key, name, qualifier)
            alike.append(column)
        column.is_quoted |= is_quoted
        return column
