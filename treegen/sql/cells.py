"""Expressions on one raw column, from which `columns` builds a feature's value."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from treegen.code import Code, comment
from treegen.model import PADDING, Feature
from treegen.sql.dialect import Dialect
from treegen.sql.spelling import literal

_WANTED = {"text": "text", "number": "a number", "boolean": "true or false"}


@dataclass(frozen=True, slots=True)
class Cell:
    dialect: Dialect
    feature: Feature
    column: Code
    # Whether the column's type is known to suit the feature.
    has_known_type: bool = False
    # What the query calls each of its `constants_for`, by the constant's own name.
    constants: Mapping[str, Code] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return (self.dialect.column_as_text or self.dialect.text).format(self.column)

    @property
    def double(self) -> str:
        dialect = self.dialect
        if self.has_known_type and dialect.number_as_double:
            return dialect.number_as_double.format(self.column)
        return (dialect.column_as_double or dialect.double).format(self.column)

    def as_double(self, text: str) -> str:
        """Any expression as a double, in the query's one style of cast."""
        short = self.dialect.column_as_double
        return short.format(f"({text})") if short else self.dialect.double.format(text)

    @property
    def trimmed(self) -> str:
        dialect, feature, text = self.dialect, self.feature, self.text
        if feature.trim and self.has_known_type and dialect.column_as_text:
            # Without a cast, these engines refuse a column whose type has changed since.
            text = self.column
        if feature.trim and dialect.untyped_functions:
            text = self.column
        elif feature.is_cleaned and not dialect.exact_is_binary:
            # Some engines trim, replace and match under the column's collation.
            text = dialect.exact.format(text)
        return self._trim(dialect.trim, text) if feature.trim else text

    @property
    def checked_text(self) -> str | None:
        """As `exact`, where the engine itself can refuse a column that is not text."""
        form = self.dialect.checked_trim
        return self._trim(form, self.text) if form and self.feature.trim else None

    def _trim(self, form: str, text: str) -> str:
        dialect, characters = self.dialect, self.feature.trim
        if characters == " " and "{pattern}" in form:
            return f"TRIM(BOTH ' ' FROM {text})"
        padding = _padding(dialect, characters)
        if characters == PADDING and _padding_name(dialect) in self.constants:
            padding = self.constants[_padding_name(dialect)]
        elif characters == PADDING and dialect.materialized:
            # A subquery is worked out once, where the bare expression would be for each row.
            padding = f"(SELECT {padding})"
        return form.format(
            text=text,
            column=self.column,
            characters=padding,
            pattern=padding,
            code_points=", ".join(str(ord(each)) for each in characters),
        )

    @property
    def exact(self) -> str:
        """The trimmed text, which equals only what is spelled alike."""
        if self.feature.is_cleaned and not self.dialect.exact_is_binary:
            return self.trimmed
        return self.dialect.exact.format(self.trimmed)

    @property
    def lower_case(self) -> str:
        if self.dialect.untyped_functions and not self.feature.trim:
            return f"LOWER({self.column})"
        text = f"LOWER({self.trimmed})"
        return self.dialect.exact.format(text) if self.dialect.exact_is_binary else text

    @property
    def is_not_text(self) -> str:
        text_types = self.constants.get("texts", self.dialect.text_types)
        return self.dialect.is_not_text.format(self.column, text_types=text_types)

    def unless_null(self, *tests: str) -> str:
        """Any of the tests, for an arm that fails. NULL is missing in a column of any type."""
        either = " OR ".join(tests)
        if not self.dialect.fails_on_null:
            return either
        return f"{self.column} IS NOT NULL AND " + (f"({either})" if len(tests) > 1 else either)

    def failure(self, wanted: str = "", as_kind: str = "number") -> str:
        """An expression that stops the query, and that can stand beside values of this kind."""
        dialect = self.dialect
        message = f"{comment(self.feature.name)} is not {wanted or _WANTED[self.feature.kind]}: "
        fail = dialect.fail.format(
            message=literal(dialect, message),
            column=self.column,
            text=self.text,
            type="BOOLEAN" if as_kind == "boolean" else "INT",
        )
        if as_kind == "text" and dialect.fail_is_typed:
            return (dialect.column_as_text or dialect.text).format(fail)
        return fail


def constants_for(
    dialect: Dialect, features: Collection[Feature], types: Mapping[str, str]
) -> dict[str, Code]:
    """The values that would make each column's line long, for a query to name once."""
    constants = {}
    texts = [each for each in features if each.kind == "text" and not each.any_type]
    if dialect.text_types and any(types.get(each.name) != "text" for each in texts):
        constants["texts"] = Code(dialect.text_types)
    is_long = "{pattern}" in dialect.trim or (dialect.padding and not dialect.checked_trim)
    if is_long and any(feature.trim == PADDING for feature in features):
        constants[_padding_name(dialect)] = Code(_padding(dialect, PADDING))
    return constants


def _padding_name(dialect: Dialect) -> str:
    return "padding" if "{pattern}" in dialect.trim else "spaces"


def _padding(dialect: Dialect, characters: str) -> str:
    """The characters as `Dialect.trim` takes them: as they are, or as a regular expression."""
    if characters == PADDING and dialect.padding:
        return dialect.padding
    if "{pattern}" not in dialect.trim:
        return literal(dialect, characters)
    any_one = "|".join(re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", each) for each in characters)
    # In MySQL, $ would also match before a final line feed.
    end = r"\z" if dialect.strings == "hex" else "$"
    return literal(dialect, f"^({any_one})+|({any_one})+{end}")
