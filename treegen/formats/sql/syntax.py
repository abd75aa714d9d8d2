"""A CASE or a condition as sqlglot's syntax tree, with the line and the comment of each WHEN.

Dialects agree on CASE, AND, OR, NOT and comparisons, and on little else. So each operand is put
aside as it is written, and sqlglot parses the rest, with a placeholder where the operand stood.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects.sqlite import SQLite
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token as SqlglotToken
from sqlglot.tokenizer_core import TokenType

from treegen.errors import TreegenError
from treegen.formats.sql.file import WrittenCase
from treegen.formats.sql.operands import TOO_DEEP, UNCLEAR, Chunk, Operand, chunks, joined, split
from treegen.formats.sql.tokens import Token, tokenize
from treegen.model.limits import MAX_DEPTH

_COMMENT = re.compile(r"(?:--+|#+|//+)([^\n]*)|/\*+(.*?)\*+/", re.DOTALL)
_STARTS_A_CLAUSE = (TokenType.WHEN, TokenType.ELSE)
_SIGNS = {
    *(TokenType.EQ, TokenType.NEQ, TokenType.LT, TokenType.LTE, TokenType.GT, TokenType.GTE),
    *(TokenType.AND, TokenType.OR, TokenType.IS, TokenType.NULLSAFE_EQ, TokenType.BETWEEN),
}
_STARTS_A_QUERY = ("select", "with", "from", "values")
# What starts a whole value, so that an operator must come next.
_VALUES = {
    *(TokenType.STRING, TokenType.NUMBER, TokenType.NULL, TokenType.TRUE, TokenType.FALSE),
    *(TokenType.VAR, TokenType.IDENTIFIER, TokenType.L_PAREN, TokenType.CASE),
}
# These give a new value each time, so two that are written alike are not one unknown.
_VOLATILE = re.compile(
    r"""(?ix)
      \b( (\w+_)?rand(om\w*|n|str|\d+|canonical|uniform|normal)? | shuffle
        | generate_?(uuid|ulid)\w* | uuid(v\d|_short|_string|_generate_v[14]\w*)?
        | new(sequential)?id | sys_guid | (next|curr|set)val | seq[1248]
        | monotonically_increasing_id )(?=\ \()
    | (?<=\.\ )nextval\b | \bnext\ value\ for\b | \bdbms_random\b | \b(table|using\ )sample\b
    """
)
_PLACEHOLDER = re.compile(r"_\d+")
_COMPILED = "give the compiled file, which dbt writes under target/compiled"
# sqlglot's parser takes about 25 calls for each level of nesting.
_PARSER_CALLS = 40 * MAX_DEPTH


@dataclass
class Clause:
    """A WHEN or an ELSE, and the comments that are about it."""

    line: int
    beside: list[str] = field(default_factory=list)
    above: list[str] = field(default_factory=list)

    @property
    def name(self) -> str | None:
        return self.beside[0] if self.beside else " ".join(self.above) or None


@dataclass(frozen=True)
class Syntax:
    tree: exp.Expr
    clauses: list[Clause]
    _operands: dict[str, Operand]

    def operand(self, node: exp.Expr) -> Operand:
        """What a placeholder stands for, or else that part of the tree as one operand."""
        is_bracketed, node = isinstance(node, exp.Paren), node.unnest()
        found = self._operands.get(node.name) if isinstance(node, exp.Column) else None
        if found and not (is_bracketed and found.is_a_test):
            return found
        sql = node.sql() if isinstance(node, exp.Null | exp.Boolean) else f"({node.sql()})"
        text = _PLACEHOLDER.sub(lambda match: self._operands[match[0]].text, sql)
        key = _PLACEHOLDER.sub(lambda match: self._operands[match[0]].key, sql.lower())
        return Operand(text, key)


def parse_case(case: WrittenCase) -> Syntax:
    if case.blocks:
        raise TreegenError(
            f"line {case.blocks[0].line}: a {{% ... %}} block inside a CASE is not run; {_COMPILED}"
        )
    _check_repeatable(case.tokens)
    outline = _Outline()
    outline.add_result(chunks(case.tokens))
    return outline.parsed(case.source.sql)


def parse_condition(text: str) -> Syntax:
    source = tokenize(text.rstrip().removesuffix(";"))
    if not source.tokens:
        raise TreegenError("the condition is empty; write one such as age < 18")
    if source.blocks:
        raise TreegenError("a {% ... %} block is not run; write the condition without it")
    _check_repeatable(source.tokens)
    outline = _Outline()
    outline.add_condition(chunks(source.tokens))
    return outline.parsed(source.sql)


@contextmanager
def deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _PARSER_CALLS)
    try:
        yield
    except RecursionError:
        raise TreegenError(TOO_DEEP) from None
    finally:
        sys.setrecursionlimit(limit)


def _check_repeatable(tokens: Sequence[Token]) -> None:
    code = [each for each in tokens if not (each.kind == TokenType.STRING or each.is_templated)]
    # What is in square brackets is one token, though it may be an index or an array.
    words = [re.sub(r"\s*\(", " (", each.key) if each.key[0] == "[" else each.key for each in code]
    if found := _VOLATILE.search(" ".join(words)):
        first = found[0].split()[0]
        line = next(each.line for each in code if first in each.key)
        raise TreegenError(
            f"line {line}: {found[0].upper()} gives a new value each time, so nothing can be "
            "proved of it; make it a column in an earlier step"
        )


class _Outline:
    """The tokens that sqlglot is to parse, and the operands that were put aside."""

    def __init__(self) -> None:
        self._tokens: list[SqlglotToken] = []
        self._operands: dict[str, Operand] = {}

    def parsed(self, sql: str) -> Syntax:
        try:
            # Unlike the common parser, this one reads `x > 1 IS TRUE` as engines do.
            [tree] = SQLite().parser().parse_into(exp.Condition, self._tokens, sql)
        except ParseError as error:
            found = error.errors[0] if error.errors else {}
            near = f" at {found['highlight']!r:.40}" if found.get("highlight") else ""
            if any(each.text.startswith("{{") for each in self._operands.values()):
                near += f"; if Jinja writes more than a value, {_COMPILED}"
            raise TreegenError(f"line {found.get('line', 1)}: the SQL is not valid{near}") from None
        assert tree is not None
        return Syntax(tree, _clauses(self._tokens, sql), self._operands)

    def add_result(self, parts: list[Chunk]) -> None:
        chunk = parts[0] if len(parts) == 1 else ()
        if chunk and chunk[0].kind == TokenType.CASE:
            self._add_case(chunk)
        elif _is_bracketed(chunk):
            self._add(chunk[0])
            self.add_result(chunks(chunk[1:-1]))
            self._add(chunk[-1])
        else:
            self._add_operand(parts)

    def add_condition(self, parts: list[Chunk]) -> None:
        if any(chunk[0].key in UNCLEAR for chunk in parts):
            self._add_operand(parts)
            return
        operand: list[Chunk] = []
        for at, chunk in enumerate(parts):
            if at and _starts_a_list(parts[at - 1 : at + 1]):
                self._add_list(chunk)
            elif _is_sign(parts[at : at + 3], follows_operand=bool(operand)):
                self._add_compared(operand)
                self._add(chunk[0])
                operand = []
            else:
                operand.append(chunk)
        self._add_compared(operand)

    def _add_case(self, case: Chunk) -> None:
        self._add(case[0])
        pieces = split(chunks(case[1:-1]), (TokenType.THEN, *_STARTS_A_CLAUSE))
        for keyword, parts in pieces:
            if keyword:
                self._add(keyword)
                if not parts:
                    raise TreegenError(
                        f"line {keyword.line}: the SQL is not valid after {keyword.text}"
                    )
            if keyword and keyword.kind != TokenType.WHEN:
                self.add_result(parts)
            else:
                self.add_condition(parts)
        self._add(case[-1])

    def _add_list(self, brackets: Chunk) -> None:
        self._add(brackets[0])
        for comma, parts in split(chunks(brackets[1:-1]), [TokenType.COMMA]):
            if comma:
                self._add(comma)
            self.add_condition(parts)
        self._add(brackets[-1])

    def _add_compared(self, parts: list[Chunk]) -> None:
        chunk = parts[0] if len(parts) == 1 else ()
        follows_is = self._tokens and self._tokens[-1].token_type in (TokenType.IS, TokenType.NOT)
        if _is_bracketed(chunk):
            self._add_list(chunk)
        elif chunk and chunk[0].key in ("null", "true", "false"):
            self._add(chunk[0])
        elif chunk and chunk[0].key == "unknown" and follows_is:
            self._add(chunk[0], TokenType.NULL)
        else:
            self._add_operand(parts)

    def _add_operand(self, parts: list[Chunk]) -> None:
        if not parts:
            return
        has_bare_arguments = any(chunk[0].key in ("interval", "zone") for chunk in parts)
        for (before, *_), (token, *_) in pairwise(parts):
            if token.text.startswith("{{") and before.kind in _VALUES and not has_bare_arguments:
                raise TreegenError(f"line {token.line}: {token.text:.60} is no value; {_COMPILED}")
        tokens = joined(parts)
        name = f"_{len(self._operands)}"
        self._operands[name] = Operand.of(tokens)
        first, last = tokens[0], tokens[-1]
        place = first.line, 0, first.start, last.end - 1
        self._tokens.append(SqlglotToken(TokenType.VAR, name, *place))

    def _add(self, token: Token, kind: TokenType | None = None) -> None:
        place = token.line, 0, token.start, token.end - 1
        self._tokens.append(SqlglotToken(kind or token.kind, token.text, *place))


def _is_list(chunk: Chunk) -> bool:
    return (
        len(chunk) > 2
        and chunk[0].kind == TokenType.L_PAREN
        and chunk[1].key not in _STARTS_A_QUERY
    )


def _is_bracketed(chunk: Chunk) -> bool:
    """Whether these are brackets around one value, and not a query or a row."""
    return _is_list(chunk) and all(each[0].kind != TokenType.COMMA for each in chunks(chunk[1:-1]))


def _starts_a_list(parts: Sequence[Chunk]) -> bool:
    """Whether they start with IN and its values. A query, an array or Jinja is no list."""
    if len(parts) < 2 or parts[0][0].kind != TokenType.IN or not _is_list(parts[1]):
        return False
    is_query = parts[1][1].kind == TokenType.L_PAREN
    return not (is_query or any(token.is_templated for token in parts[1]))


def _is_sign(parts: Sequence[Chunk], follows_operand: bool) -> bool:
    """Whether the first of these is a part of the condition's outline, and not of an operand."""
    kind, following = parts[0][0].kind, parts[1][0].kind if len(parts) > 1 else None
    if kind == TokenType.NOT and follows_operand:
        return following in (TokenType.BETWEEN, TokenType.NULL) or _starts_a_list(parts[1:])
    if kind in (TokenType.NOT, TokenType.DISTINCT, TokenType.FROM):
        return not follows_operand
    if kind in (TokenType.ISNULL, TokenType.NOTNULL):
        return following != TokenType.L_PAREN
    return kind in _SIGNS or _starts_a_list(parts)


def _clauses(tokens: Sequence[SqlglotToken], text: str) -> list[Clause]:
    clauses: list[Clause] = []
    current: Clause | None = None
    for before, token in pairwise(tokens):
        gap = text[before.end + 1 : token.start]
        following = Clause(token.line) if token.token_type in _STARTS_A_CLAUSE else None
        for comment in _COMMENT.finditer(gap):
            words = " ".join((comment[1] or comment[2] or "").split())
            is_disabled_code = re.match(r"(?i)when\b.*\bthen\b", words)
            if is_disabled_code or not any(map(str.isalnum, words)):
                continue
            starts_a_line = "\n" in gap[: comment.start()]
            opens_the_case = before.token_type == TokenType.CASE and "\n" not in gap
            if following and (starts_a_line or opens_the_case):
                following.above.append(words)
            elif current and not (starts_a_line and token.token_type == TokenType.END):
                current.beside.append(words)
        if following:
            clauses.append(following)
            current = following
        elif token.token_type == TokenType.END:
            current = None
    return clauses
