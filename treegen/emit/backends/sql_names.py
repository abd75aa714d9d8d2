"""The names in a query: the user's, quoted, and ours, chosen so that they never collide."""

import re
from collections.abc import Sequence

from treegen.code import Code
from treegen.emit.settings import Settings
from treegen.errors import Unsupported, option
from treegen.model import Model
from treegen.model.outputs import DEFAULT_NAME, OutputColumn
from treegen.sql import spelling
from treegen.sql.dialects import Dialect

# A part of a table's name that is in quotes, or one that could have been made without them.
_TABLE_PART = re.compile(r'"[^"]*"|(?<![^.])(?P<plain>[A-Za-z_][\w$]*)(?![^.])', re.ASCII)


class Names:
    def __init__(
        self,
        model: Model,
        settings: Settings,
        dialect: Dialect,
        outputs: Sequence[OutputColumn],
        has_joins: bool,
    ) -> None:
        """has_joins: other tables stand beside the user's, so each column names its own."""
        self.has_joins = has_joins
        self._settings, self._dialect = settings, dialect
        self.columns = {each.name: spelling.column_name(dialect, each) for each in model.features}
        # Columns in capitals show that the warehouse is used without quotes.
        self._in_capitals = (
            dialect.folds_to_upper
            and not settings.fold_case
            and "".join(self.columns.values()).isupper()
        )
        default = self._stored_table(settings.name)
        self.table = self._stored_table(settings.table or '"{}"'.format(default.replace('"', '""')))
        self.view = settings.view and self._stored_table(settings.view)
        self._outputs = {output.name.lower() for output in outputs}
        self._users = [
            *(feature.name for feature in model.features),
            *(output.name for output in outputs),
            *(settings.keep or ()),
            *spelling.name_parts(self.table),
            model.target,
        ]
        # ClickHouse reads a.b as the column of that name, if there is one.
        self._taken = {each.lower().partition(".")[0] for each in self._users}
        # Whether our values share a scope with the table's columns, and could hide one.
        self._among_columns = dialect.packed_row is None
        # Where the row is a value, any column of the same name would be taken in its place.
        row = "treegen_row" if dialect.packed_row == "{}" else "input_row"
        self.row = self.unused("t" if has_joins else row)

    def unused(self, name: str) -> Code:
        """A name of ours that no engine can take for one of the user's."""
        while name in self._taken:
            name += "_"
        return Code(name)

    def ours(self, name: str) -> Code:
        """The same for a value, which may stand beside columns that the model never saw."""
        return self.unused(f"treegen_{name}" if self._among_columns else name)

    def prepared(self, name: str) -> Code:
        """The name of a feature's clean value."""
        # SQLite drops the names true and false.
        is_dropped = self._dialect.prepares_in == "subquery" and name.lower() in ("true", "false")
        if self._among_columns or is_dropped:
            return self._quoted_unused(f"{self._stored_column(name)}__clean")
        return self.identifier(name)

    def before_output(self, output: OutputColumn) -> Code:
        """The name of a probability before it is selected, which is its own where it can be."""
        name = self.heading_name(output)
        is_feature = name.lower() in map(str.lower, self.columns)
        if is_feature or self._dialect.layout == "aliases":
            return self._quoted_unused(f"{name}__value")
        return self.identifier(name)

    def _quoted_unused(self, name: str) -> Code:
        # Its start is dropped if it is longer than the engine allows.
        limit = self._dialect.name_limit
        name = name[-limit.most + 9 :] if limit and limit.length(name) > limit.most else name
        while name.lower() in self._taken:
            name += "_"
        self._taken.add(name.lower())
        return spelling.identifier(self._dialect, name)

    def identifier(self, name: str) -> Code:
        return spelling.identifier(self._dialect, self._stored_column(name))

    def _stored_column(self, name: str) -> str:
        return self._settings.fold(self.columns.get(name, name))

    def table_name(self, name: str) -> Code:
        return spelling.table_name(self._dialect, self._settings.fold(name))

    def _stored_table(self, table: str) -> str:
        if not self._in_capitals:
            return table
        return _TABLE_PART.sub(lambda part: part[0].upper() if part["plain"] else part[0], table)

    def output(self, name: str) -> str:
        """The name of an added column, as the engine stores it."""
        is_bare = name == DEFAULT_NAME
        if self._in_capitals or (is_bare and self._dialect.folds_to_upper):
            return name.upper()
        return self._settings.fold(name)

    def is_hidden(self, name: str) -> bool:
        pattern = self._dialect.hidden_column
        return bool(pattern and re.match(pattern, self._stored_column(name)))

    def _is_implicit(self, name: str) -> bool:
        pattern = self._dialect.implicit_name
        return bool(pattern and re.match(pattern, name))

    def is_qualified(self, name: str) -> bool:
        """Whether the column's name alone could mean something else in the query."""
        return self.has_joins or self._is_implicit(name) or name.lower() in self._outputs

    def source(self, name: str) -> Code:
        """How the query reads a column of the table: by name alone, where that is safe."""
        dialect, table = self._dialect, self._settings.table
        if not self._settings.expression:
            qualifier = f"{self.row}." if self.is_qualified(name) else ""
            return Code(qualifier + self.identifier(name))
        if self.is_hidden(name):
            raise Unsupported(
                f"{dialect.title} would supply {name!r} itself if the table lacked it; "
                f"rename that column, or leave out {option('expression', True)}"
            )
        if not self._is_implicit(name):
            return self.identifier(name)
        if table is None:
            raise Unsupported(
                f"{name!r} is also a built-in of {dialect.title}; pass {option('table')}"
            )
        return Code(f"{self.table_name(self.table)}.{self.identifier(name)}")

    def heading(self, output: OutputColumn) -> Code:
        if output.name != DEFAULT_NAME:
            return self.identifier(self.heading_name(output))
        return Code(
            output.name if self._dialect.folds_to_upper else self._settings.fold(output.name)
        )

    def heading_name(self, output: OutputColumn) -> str:
        try:
            self.identifier(self.output(output.name))
            return self.output(output.name)
        except Unsupported:
            if output.kind != "probability":
                raise
        # The label is no fit name for a column, so its place among the classes stands in.
        stem = output.name[: output.name.index("probability_")]
        name = f"{stem}probability_class_{output.index + 1}"
        while name.lower() in map(str.lower, self._users):
            name += "_"
        return self.output(name)
