"""SQL that turns a raw column into a feature's value, as `interpreter.read_value` does.

A missing value becomes NULL. A value of the wrong type stops the query.
"""

import re
from typing import NamedTuple

from treegen.code import Code, comment
from treegen.dialects.facts import Dialect
from treegen.dialects.spelling import category, literal, number
from treegen.model import Feature

_TRUE, _FALSE = "'true', '1', '1.0'", "'false', '0', '0.0'"
_SNIFFED = {"yes": True, "true": True, "t": True, "no": False, "false": False, "f": False}


class Prepared(NamedTuple):
    value: Code
    # Where the engine would not object by itself: a test for a bad cell, and the error to raise.
    stray: Code | None = None
    fail: Code | None = None


def prepare_column(
    dialect: Dialect,
    feature: Feature,
    column: Code,
    *,
    gaps: bool = True,
    tells_missing: bool = True,
    tests_greater: bool = True,
) -> Prepared:
    """The flags, when false, leave out work that the tests on this column cannot notice.

    gaps: a number column that was loaded as text may hold empty cells.
    tells_missing: some test treats a missing value unlike one that passes no test.
    tests_greater: some test is `>`.
    """
    if feature.kind == "text":
        return Prepared(Code(_text(dialect, feature, column, tells_missing)))
    if feature.kind == "boolean":
        word = _cleaned(dialect, feature, dialect.text.format(column), lower=True)
        value = dialect.truth.format(f"{word} IN ({_TRUE})")
        stray: str | None = f"{word} NOT IN ({_TRUE}, {_FALSE})"
    else:
        value, stray = _number(dialect, feature, column, gaps)
        nan_matters = tells_missing or (tests_greater and dialect.nan_is_greatest)
        if dialect.without_nan and nan_matters:
            value = dialect.without_nan.format(value)
    if stray is None:
        return Prepared(Code(value))
    wanted = "a number" if feature.kind == "number" else "true or false"
    fail = dialect.fail.format(
        message=literal(dialect, f"{comment(feature.name)} is not {wanted}: "),
        column=column,
        text=dialect.text.format(column),
        stray=stray,
        type="DOUBLE PRECISION" if feature.kind == "number" else "BOOLEAN",
    )
    return Prepared(Code(value), Code(stray), Code(fail))


def sniffed_booleans(feature: Feature) -> dict[bool, str]:
    """The categories that a reader of CSV files may have turned into true and false."""
    words = {str(word): _SNIFFED.get(str(word).lower()) for word in feature.categories}
    # Among other one-letter codes, t and f are just letters.
    only = None not in words.values()
    return {
        truth: word for word, truth in words.items() if truth is not None and (only or word[1:])
    }


def _text(dialect: Dialect, feature: Feature, column: Code, tells_missing: bool) -> str:
    text = dialect.text.format(column)
    if dialect.is_boolean and (words := sniffed_booleans(feature)):
        arms = "".join(
            f" WHEN '{str(truth).lower()}' THEN {literal(dialect, word)}"
            for truth, word in sorted(words.items())
        )
        otherwise = "" if len(words) == 2 else f" ELSE {text}"
        text = f"IF({dialect.is_boolean.format(column)}, CASE {text}{arms}{otherwise} END, {text})"
    return _cleaned(dialect, feature, text, nulls=tells_missing)


def _cleaned(
    dialect: Dialect, feature: Feature, text: str, *, lower: bool = False, nulls: bool = True
) -> str:
    if feature.trim == " " and "{pattern}" in dialect.trim:
        text = f"TRIM(BOTH ' ' FROM {text})"
    elif feature.trim:
        some = f"[{re.sub(r'[][^-]|[^ -~]', _in_pattern, feature.trim)}]+"
        characters, pattern = literal(dialect, feature.trim), literal(dialect, rf"^{some}|{some}\z")
        text = dialect.trim.format(text=text, characters=characters, pattern=pattern)
    if lower:
        text = f"LOWER({text})"
    if feature.kind == "text" or feature.missing:
        text = dialect.exact.format(text)
    if dialect.pads and feature.kind == "text":
        # A mark after a trailing space makes it count, and one after a mark keeps texts distinct.
        text = f"{text} + IIF({text} LIKE N'%[ |]', N'|', N'')"
    tokens = dict.fromkeys(token.lower() if lower else token for token in ("", *feature.missing))
    for token in tokens if nulls else ():
        text = f"NULLIF({text}, {category(dialect, token)})"
    return text


def _in_pattern(found: re.Match[str]) -> str:
    return rf"\x{{{ord(found[0]):x}}}"


def _number(dialect: Dialect, feature: Feature, column: Code, gaps: bool) -> tuple[str, str | None]:
    value, check = dialect.double.format(column), dialect.not_a_number
    stray = check and check.format(column)
    if feature.is_cleaned or (gaps and not dialect.reads_empty):
        text = _cleaned(dialect, feature, dialect.text.format(column))
        marks = dict.fromkeys(feature.thousands, "") | {feature.decimal: "."}
        for old, new in marks.items():
            if old != new:
                text = f"REPLACE({text}, {literal(dialect, old)}, {literal(dialect, new)})"
        # A column that already holds numbers must not have its decimal point cleaned away.
        is_text = dialect.is_text.format(column)
        value = f"CASE WHEN {is_text} THEN {dialect.double.format(text)} ELSE {value} END"
        stray = check and f"{is_text} AND {check.format(text)}"
    for sentinel in feature.missing_numbers:
        value = f"NULLIF({value}, {number(dialect, sentinel)})"
    return value, stray
