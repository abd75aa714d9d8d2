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
        self, model: Model, settings: Settings, dialect: Dialect, outputs: Sequence[OutputColumn]
    ) -> None:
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
        self.row = self.unused("input_row")

    def unused(self, name: str) -> Code:
        """A name of ours that no engine can take for one of the user's."""
        while name in self._taken:
            name += "_"
        return Code(name)

    def marked(self, name: str) -> Code:
        """The same, where it could also hide a column of the table that the model never saw."""
        mark = "@"
        while any(each.startswith(mark) for each in self._users):
            mark += "@"
        return self.identifier(mark + name)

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

    def source(self, name: str, bare: bool) -> Code:
        """How the query reads a column of the table. bare: by name alone, where that is safe."""
        dialect, table = self._dialect, self._settings.table
        is_implicit = bool(dialect.implicit_name and re.match(dialect.implicit_name, name))
        if not self._settings.expression:
            # The table of rules has column1, column2 and so on.
            is_ours = name.lower() in self._outputs or re.fullmatch(r"(?i)column\d+", name)
            qualifier = "" if bare and not (is_implicit or is_ours) else f"{self.row}."
            return Code(qualifier + self.identifier(name))
        if self.is_hidden(name):
            raise Unsupported(
                f"{dialect.title} would supply {name!r} itself if the table lacked it; "
                f"rename that column, or leave out {option('expression', True)}"
            )
        if not is_implicit:
            return self.identifier(name)
        if table is None:
            raise Unsupported(
                f"{name!r} is also a built-in of {dialect.title}; pass {option('table')}"
            )
        return Code(f"{self.table_name(self.table)}.{self.identifier(name)}")

    def heading(self, output: OutputColumn) -> Code:
        if output.name == DEFAULT_NAME:
            return Code(self._settings.fold(output.name))
        try:
            return self.identifier(self.output(output.name))
        except Unsupported:
            if output.kind != "probability":
                raise
        # The label is no fit name for a column, so its place among the classes stands in.
        stem = output.name[: output.name.index("probability_")]
        name = f"{stem}probability_class_{output.index + 1}"
        while name.lower() in map(str.lower, self._users):
            name += "_"
        return self.identifier(self.output(name))
