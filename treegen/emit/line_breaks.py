"""Breaks a long statement of Java or Go into lines, indented as gofmt would have them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from treegen.code import Code, pieces

_WIDTH = 100
_TAB_WIDTH = 4
_STRING = r'"(?:\\.|[^"\\])*"'
_TOKEN = re.compile(rf"{_STRING}|[(){{}}]|, | && | \|\| ")
_CLOSING_STRING = re.compile(rf"({_STRING})([)}};]+)")


@dataclass(frozen=True)
class LineBreaks:
    # What a continued line is further indented by.
    continuation: str
    # Go would end the statement at a line that lacks its operator.
    operator_ends_line: bool

    def wrapped(self, statement: Code, indent: str = "", note: str = "") -> Code:
        """The statement with its comment, which goes above it if they do not fit on one line."""
        if not all(type(each) is Code for each in (statement, indent, note) if each):
            raise TypeError("`wrapped` takes only text that is escaped already")
        whole = f"{indent}{statement} // {note}" if note else f"{indent}{statement}"
        if _room(whole) >= 0:
            return Code(whole)
        above = [f"{indent}// {note}"] if note else []
        is_return = statement.startswith("return ")
        return Code("\n".join([*above, *self._lines(statement, indent, is_return)]))

    def _lines(self, code: str, indent: str, is_return: bool) -> list[str]:
        if _room(indent + code) >= 0:
            return [indent + code]
        deeper = indent + self.continuation
        if is_return and (string := _CLOSING_STRING.fullmatch(code)):
            width = _room(f'{deeper}+ ""{string[2]}')
            texts = pieces(string[1][1:-1], width)
            first, *rest = self._with_operator([f'"{text}"' for text in texts], "+")
            *lines, last = [indent + first, *(deeper + each for each in rest)]
            return [*lines, last + string[2]]
        separator, parts = _outermost_parts(code)
        if not separator:
            return [indent + code]
        if separator == ",":
            first, *rest = _filled(parts, indent, deeper)
        else:
            first, *rest = self._with_operator(parts, separator)
        lines = self._lines(first, indent, is_return)
        return lines + [line for each in rest for line in self._lines(each, deeper, is_return)]

    def _with_operator(self, parts: list[str], operator: str) -> list[str]:
        if self.operator_ends_line:
            return [*(f"{part} {operator}" for part in parts[:-1]), parts[-1]]
        return [parts[0], *(f"{operator} {part}" for part in parts[1:])]


def _room(line: str) -> int:
    return _WIDTH - len(line.expandtabs(_TAB_WIDTH))


def _outermost_parts(code: str) -> tuple[str, list[str]]:
    """The comma or operator that stands in the fewest brackets, and what it separates."""
    depth = 0
    by_depth: dict[int, list[re.Match[str]]] = {}
    for token in _TOKEN.finditer(code):
        if token[0] in ("(", "{"):
            depth += 1
        elif token[0] in (")", "}"):
            depth -= 1
        elif not token[0].startswith('"'):
            by_depth.setdefault(depth, []).append(token)
    if not by_depth:
        return "", [code]
    separators = by_depth[min(by_depth)]
    starts = [0, *(each.end() for each in separators)]
    ends = [*(each.start() for each in separators), len(code)]
    return separators[0][0].strip(), [code[a:b] for a, b in zip(starts, ends, strict=True)]


def _filled(items: list[str], indent: str, deeper: str) -> Iterator[str]:
    """As many of the items on each line as fit."""
    line, *rest = [*(f"{item}," for item in items[:-1]), items[-1]]
    for item in rest:
        if _room(f"{indent}{line} {item}") >= 0:
            line += f" {item}"
        else:
            yield line
            line, indent = item, deeper
    yield line
