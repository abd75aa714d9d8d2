"""Breaks a long line of SQL at our own spaces, and never inside a name or a string."""

import re
from functools import cache
from typing import NamedTuple

from treegen.code import Code
from treegen.sql.dialect import Dialect

WIDTH = 100
# The words that a line may start with, from the best to the worst. After them comes any word that
# follows a comma, and last any word at all.
_LEADING = ("WHEN", "ELSE", "THEN", "OR", "AND")


class _Word(NamedTuple):
    text: str
    # How bad a place its start is for a break: the lowest is the best.
    cost: tuple[bool, int, int]


def wrapped(dialect: Dialect, sql: Code, indent: int, note: Code | None = None) -> Code:
    """The SQL at this indent, with its comment at the end or, if that is too long, above it."""
    margin = " " * indent
    line = f"{margin}{sql}  -- {note}" if note else margin + sql
    if len(line) <= WIDTH:
        return Code(line)
    lines = [f"{margin}-- {note}"] if note else []
    words = _words(dialect, sql)
    start = 0
    while start < len(words):
        end = _end_of_line(words, start, WIDTH - len(margin))
        lines.append(margin + " ".join(word.text for word in words[start:end]))
        start, margin = end, " " * (indent + 2)
    return Code("\n".join(lines))


def _end_of_line(words: list[_Word], start: int, room: int) -> int:
    """The position of the first word of the next line."""
    end, length = start + 1, len(words[start].text)
    while end < len(words) and length + 1 + len(words[end].text) <= room:
        length += 1 + len(words[end].text)
        end += 1
    if end == len(words):
        return end
    return min(range(end, start, -1), key=lambda position: words[position].cost)


def _words(dialect: Dialect, sql: str) -> list[_Word]:
    quoted = _quoted(dialect.quotes, dialect.strings != "spliced", dialect.escaped_names)
    words: list[_Word] = []
    depth = 0
    for text in re.findall(rf"(?s)(?:{quoted}|\S)+", sql):
        if text in _LEADING:
            # The arms of a CASE are alike, whether WHEN or ELSE begins them.
            cost = False, depth, max(_LEADING.index(text), 1)
        else:
            cost = not (words and words[-1].text.endswith(",")), depth, len(_LEADING)
        words.append(_Word(text, cost))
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
