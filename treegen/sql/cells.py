"""Expressions on one raw column, from which `columns` builds a feature's value."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from treegen.code import Code, comment
from treegen.model import Feature
from treegen.sql.dialect import Dialect
from treegen.sql.spelling import literal

_WANTED = {"text": "loaded as text", "number": "a number", "boolean": "true or false"}


@dataclass(frozen=True, slots=True)
class Cell:
    dialect: Dialect
    feature: Feature
    column: Code
    # Whether the column's type is known to suit the feature.
    has_known_type: bool = False
    # What the query calls its `shared_value`, if it has one.
    shared_name: Code | None = None

    @property
    def text(self) -> str:
        return (self.dialect.column_as_text or self.dialect.text).format(self.column)

    @property
    def double(self) -> str:
        dialect = self.dialect
        if self.has_known_type and dialect.number_as_double:
            return dialect.number_as_double.format(self.column)
        return (dialect.column_as_double or dialect.double).format(self.column)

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
        if not feature.trim:
            return text
        if feature.trim == " " and "{pattern}" in dialect.trim:
            return f"TRIM(BOTH ' ' FROM {text})"
        if dialect.trim_beyond_ascii and not feature.trim.isascii():
            by_number = (dialect.character.format(ord(each)) for each in feature.trim)
            return dialect.trim_beyond_ascii.format(
                text=text,
                joined=dialect.concatenation.join(by_number),
                utf8="|".join(each.encode().hex() for each in feature.trim),
            )
        return dialect.trim.format(
            text=text,
            characters=literal(dialect, feature.trim),
            code_points=", ".join(str(ord(each)) for each in feature.trim),
            pattern=self.shared_name or _trim_pattern(dialect, feature.trim),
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
        text_types = self.shared_name or self.dialect.text_types
        return self.dialect.is_not_text.format(self.column, text_types=text_types)

    def has_type(self, test: str) -> str:
        """A test of the type, for an arm that fails. NULL is missing in a column of any type."""
        return f"{test} AND {self.column} IS NOT NULL" if self.dialect.fails_on_null else test

    def failure(self, wanted: str = "") -> str:
        """An expression that stops the query."""
        dialect, kind = self.dialect, self.feature.kind
        message = f"{comment(self.feature.name)} is not {wanted or _WANTED[kind]}: "
        fail = dialect.fail.format(
            message=literal(dialect, message),
            column=self.column,
            text=self.text,
            type="DOUBLE PRECISION" if kind == "number" else "BOOLEAN",
        )
        if kind == "text" and dialect.fail_is_typed:
            return (dialect.column_as_text or dialect.text).format(fail)
        return fail


class SharedValue(NamedTuple):
    name: Code
    value: Code
    note: Code


def shared_value(
    dialect: Dialect, features: Collection[Feature], types: Mapping[str, str]
) -> SharedValue | None:
    """A value that the columns would repeat, for the query to name once."""
    texts = [each for each in features if each.kind == "text" and not each.any_type]
    guarded = [each for each in texts if types.get(each.name) != "text"]
    if dialect.text_types and guarded:
        # The planner would charge each row for the subquery, and so compile the query at length.
        note = "Every string and enum type."
        return SharedValue(Code("text_types"), Code(dialect.text_types), Code(note))
    trims = {feature.trim for feature in features} - {"", " "}
    if dialect.strings == "hex" and len(trims) == 1:
        note = "A pattern for padding at either end. Hexadecimal means the same in any sql_mode."
        return SharedValue(Code("padding"), _trim_pattern(dialect, trims.pop()), Code(note))
    return None


def _trim_pattern(dialect: Dialect, characters: str) -> Code:
    """A regular expression for these characters at either end of a text."""
    if dialect.strings == "hex":
        # The literal will be in hexadecimal, where an escape only adds length.
        members = re.sub(r"[-\\\[\]^&:{}$]", r"\\\g<0>", characters)
        # Here $ would also match before a final line feed.
        end = r"\z"
    else:
        plain = {" ": " ", "\t": r"\t", "\xa0": r"\xa0"}
        members = "".join(plain.get(each, rf"\x{{{ord(each):x}}}") for each in characters)
        end = "$"
    return literal(dialect, f"^[{members}]+|[{members}]+{end}")
