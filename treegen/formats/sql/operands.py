"""What SQL compares or answers: a constant, a column, or an expression that is not looked into."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from math import inf, nextafter
from typing import NamedTuple

from sqlglot.tokenizer_core import TokenType

from treegen.errors import TreegenError
from treegen.formats.sql.tokens import WORD, Token, key_of, text_of
from treegen.model import Label
from treegen.model.limits import MAX_DEPTH
from treegen.model.values import checked_text

# One token, or all from a bracket or a CASE to its end.
Chunk = tuple[Token, ...]

TOO_DEEP = f"the SQL is nested too deeply; the limit is {MAX_DEPTH} levels"
_CLOSERS = {
    TokenType.L_PAREN: TokenType.R_PAREN,
    TokenType.L_BRACKET: TokenType.R_BRACKET,
    TokenType.L_BRACE: TokenType.R_BRACE,
    TokenType.CASE: TokenType.END,
}
_NUMBER = re.compile(
    r"""(?aix) ([-+]?) [\ (]*
    (?: 0x([0-9a-f]{1,13}) | ((?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?) ) [\ )]*"""
)
# Dialects differ on how tightly these bind, so a condition with one is not taken apart.
UNCLEAR = {"xor", "&&", "!", "?", ",", "symmetric"}
_TESTS = {"like", "ilike", "rlike", "regexp", "glob", "similar to", "in", "not", *UNCLEAR}
_WORDS = {"null": None, "true": True, "false": False}
# Functions that need no brackets.
_NO_COLUMNS = re.compile(
    "current_(date|time|timestamp|datetime|user|role|schema|catalog)"
    "|localtime(stamp)?|sys(date|timestamp)|utc_(date|time|timestamp)|(session|system)_user"
)


class Constant(NamedTuple):
    value: Label | None
    # A number with all the digits that it was written with.
    exact: str | Decimal | None = None


@dataclass(frozen=True)
class Operand:
    text: str
    # Equal for equal SQL.
    key: str
    # None for one that is put together from others.
    tokens: tuple[Token, ...] = ()

    @staticmethod
    def of(tokens: Sequence[Token]) -> "Operand":
        return Operand(checked_text(text_of(tokens)), key_of(tokens), tuple(tokens))

    @cached_property
    def constant(self) -> Constant | None:
        """None too for a number that no double stands for."""
        if any(token.is_templated for token in self.tokens):
            return None
        if self.key in _WORDS:
            return Constant(_WORDS[self.key])
        kinds = [token.kind for token in self.tokens]
        if kinds in ([TokenType.STRING], [TokenType.NATIONAL_STRING]):
            return Constant(self.tokens[0].value, self.tokens[0].value)
        if not (match := _NUMBER.fullmatch(self.text)):
            return None
        sign, hexadecimal, digits = match.groups()
        digits = digits.replace("_", "") if digits else str(int(hexadecimal, 16))
        exact = Decimal(sign + digits)
        if digits.isdigit():
            return Constant(int(exact), exact) if abs(float(exact)) < 2**53 else None
        return (
            Constant(float(exact) + 0, exact) if nextafter(abs(float(exact)), inf) < inf else None
        )

    @cached_property
    def path(self) -> tuple[Token, ...]:
        """Of a column, its name after any that qualify it. Otherwise nothing."""
        names, dots = self.tokens[::2], self.tokens[1::2]
        if len(names) == len(dots) or any(dot.kind != TokenType.DOT for dot in dots):
            return ()
        if self.key in _WORDS or _NO_COLUMNS.fullmatch(self.key):
            return ()
        return names if all(map(_is_name, names)) else ()

    @cached_property
    def is_a_test(self) -> bool:
        """Such as LIKE, which without brackets may bind less tightly than a sign beside it."""
        return len(self.tokens) > 1 and any(chunk[0].key in _TESTS for chunk in chunks(self.tokens))

    @cached_property
    def is_one_value(self) -> bool:
        """Whether it equals one constant at most. `ANY(tags)` and collated text may equal two."""
        is_quantified = len(self.tokens) > 1 and self.tokens[0].key in ("any", "all", "some")
        is_collated = any(token.kind == TokenType.COLLATE for token in self.tokens)
        return not (is_quantified or is_collated or self.is_a_test)

    def arguments(self, *functions: str, between: TokenType = TokenType.COMMA) -> list["Operand"]:
        """Those of a call to one of the functions. Otherwise none."""
        if len(self.tokens) < 4 or self.tokens[0].key not in functions:
            return []
        brackets, *more = chunks(self.tokens[1:])
        if more or brackets[0].kind != TokenType.L_PAREN:
            return []
        parts = [part for _, part in split(chunks(brackets[1:-1]), [between])]
        return [_without_brackets(joined(part)) for part in parts] if all(parts) else []

    def without_not(self) -> "Operand | None":
        """`name LIKE 'a%'`, if this is `name NOT LIKE 'a%'`."""
        parts = chunks(self.tokens)
        if len(parts) < 4 or parts[-1][0].kind != TokenType.STRING:
            return None
        *tested, no, like, pattern = parts
        if no[0].key != "not" or like[0].key not in ("like", "ilike"):
            return None
        if not Operand.of(joined(tested)).path:
            return None
        return Operand.of(joined([*tested, like, pattern]))


def _without_brackets(tokens: list[Token]) -> Operand:
    """Only of a single word, as brackets around more may hold a query."""
    is_bracketed = len(tokens) == 3 and tokens[0].kind == TokenType.L_PAREN
    return Operand.of(tokens[1:2] if is_bracketed else tokens)


def _is_name(token: Token) -> bool:
    is_name = token.kind == TokenType.IDENTIFIER or WORD.fullmatch(token.text)
    return bool(is_name and token.value) and not token.is_templated


def chunks(tokens: Sequence[Token]) -> list[Chunk]:
    found = []
    opened: list[Token] = []
    start = 0
    for at, token in enumerate(tokens):
        if token.kind in _CLOSERS:
            opened.append(token)
            if len(opened) > MAX_DEPTH:
                raise TreegenError(f"line {token.line}: {TOO_DEEP}")
        elif opened and token.kind == _CLOSERS[opened[-1].kind]:
            opened.pop()
        elif token.kind in _CLOSERS.values() or token.kind == TokenType.SEMICOLON:
            raise TreegenError(f"line {token.line}: the SQL is not valid at {token.text!r}")
        if not opened:
            found.append(tuple(tokens[start : at + 1]))
            start = at + 1
    if opened:
        raise TreegenError(f"line {opened[-1].line}: the {opened[-1].text!r} is not closed")
    return found


def split(
    parts: Sequence[Chunk], at: Container[TokenType]
) -> list[tuple[Token | None, list[Chunk]]]:
    """The chunks between tokens of these kinds, each with the token that comes before them."""
    pieces: list[tuple[Token | None, list[Chunk]]] = [(None, [])]
    for chunk in parts:
        if chunk[0].kind in at:
            pieces.append((chunk[0], []))
        else:
            pieces[-1][1].append(chunk)
    return pieces


def joined(parts: Sequence[Chunk]) -> list[Token]:
    return [token for chunk in parts for token in chunk]
