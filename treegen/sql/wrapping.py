"""Breaks a long line of SQL at our own spaces, and never inside a name or a string."""

import re
from functools import cache
from typing import NamedTuple

from treegen.code import Code
from treegen.sql.dialect import Dialect

WIDTH = 100
# The words that a line may start with, from the best to the worst. After them comes any word that
# follows a comma, and last any word at all.
_LEADING = {"WHEN": 0, "ELSE": 0, "THEN": 1, "OR": 2, "AND": 3, "=": 4, "<>": 4, "||": 4}


class _Word(NamedTuple):
    text: str
    is_keyword: bool
    # How bad a place its start is for a break: the lowest is the best.
    cost: tuple[bool, int, int]


def wrapped(dialect: Dialect, sql: Code, indent: int, note: Code | None = None) -> Code:
    """The SQL at this indent, and then its comment. A long comment goes above it."""
    margin, remark = " " * indent, f"  -- {note}" if note else ""
    if len(margin + sql + remark) <= WIDTH:
        return Code(margin + sql + remark)
    lines = []
    if len(margin + remark) > WIDTH * 2 // 3:
        lines, remark = [margin + remark.lstrip()] if note else [], ""
    words = _words(dialect, sql)
    words[-1] = words[-1]._replace(text=words[-1].text + remark)
    start = 0
    while start < len(words):
        end = _end_of_line(words, start, WIDTH - len(margin))
        lines.append(margin + " ".join(word.text for word in words[start:end]))
        start, margin = end, " " * (indent + 2)
    return Code("\n".join(lines))


def _end_of_line(words: list[_Word], start: int, room: int) -> int:
    """The position of the first word of the next line."""
    length = -1
    # Where the line could end, and whether it would then be nearly empty.
    is_short = {start + 1: True}
    for end in range(start + 1, len(words) + 1):
        length += 1 + len(words[end - 1].text)
        if length > room:
            break
        is_short[end] = length < room // 2 and end < len(words) and not words[end].is_keyword
    if len(words) in is_short:
        return len(words)
    return min(reversed(is_short), key=lambda end: (is_short[end], words[end].cost))


def _words(dialect: Dialect, sql: str) -> list[_Word]:
    quoted = _quoted(dialect.quotes, dialect.strings != "spliced", dialect.escaped_names)
    texts = re.findall(rf"(?s)(?:{quoted}|\S)+", sql)
    words: list[_Word] = []
    depth = 0
    for position, text in enumerate(texts, 1):
        if text in _LEADING and position < len(texts):
            words.append(_Word(text, True, (False, depth, _LEADING[text])))
        else:
            after_comma = bool(words) and words[-1].text.endswith(",")
            words.append(_Word(text, False, (not after_comma, depth, len(_LEADING))))
        ours = re.sub(rf"(?s){quoted}", "", text)
        depth += len(re.findall(r"\(|\bCASE\b", ours)) - len(re.findall(r"\)|\bEND\b", ours))
    return words


@cache
def _quoted(quotes: str, escaped_strings: bool, escaped_names: bool) -> str:
    """A pattern for a string or a quoted name."""

    def between(opening: str, closing: str, has_escapes: bool) -> str:
        opening, closing = re.escape(opening), re.escape(closing)
        escape = r"\\.|" if has_escapes else ""
        return f"{opening}(?:{escape}{closing}{closing}|[^{closing}])*+{closing}"

    string = between("'", "'", escaped_strings)
    return f"{string}|{between(quotes[0], quotes[1], escaped_names)}"
