"""Hand-written SQL as sqlglot's syntax tree, with the line and the comment of each WHEN."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

from sqlglot import exp
from sqlglot.dialects.sqlite import SQLite
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from treegen.errors import TreegenError
from treegen.model.limits import MAX_DEPTH


class _HandWritten(SQLite):
    """SQLite reads "name", `name` and [name] alike, and a backslash in text as itself."""

    class Tokenizer(SQLite.Tokenizer):
        # MySQL's and Spark's IS NOT DISTINCT FROM.
        KEYWORDS = {**SQLite.Tokenizer.KEYWORDS, "<=>": TokenType.NULLSAFE_EQ}  # noqa: RUF012


_DIALECT = _HandWritten()
_COMMENT = re.compile(r"--+([^\n]*)|/\*+(.*?)\*+/", re.DOTALL)
_STARTS_A_CLAUSE = (TokenType.WHEN, TokenType.ELSE)
_STARTS_A_QUERY = (TokenType.CASE, TokenType.SELECT, TokenType.L_PAREN)
_NESTING = {TokenType.CASE: 1, TokenType.END: -1, TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_TOO_DEEP = f"the SQL is nested too deeply; the limit is {MAX_DEPTH} levels"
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


def parse_query(text: str) -> tuple[exp.Expr, list[Clause]]:
    """The one statement, without any CREATE VIEW around it, and its clauses in order."""
    # To sqlglot, only a line feed ends a comment.
    text = text if "\n" in text else text.replace("\r", "\n")
    tokens = _tokens(text)
    for token in tokens:
        if text[token.start] == "{":
            raise TreegenError(
                f"line {token.line}: templates such as {{{{ ref() }}}} are not run; "
                "give the compiled SQL, or only the CASE"
            )
    if tokens and tokens[0].token_type == TokenType.CREATE:
        kinds = [token.token_type for token in tokens]
        if TokenType.ALIAS in kinds and TokenType.VIEW in kinds[: kinds.index(TokenType.ALIAS)]:
            tokens = tokens[kinds.index(TokenType.ALIAS) + 1 :]
    if not tokens or tokens[0].token_type not in _STARTS_A_QUERY:
        line = tokens[0].line if tokens else 1
        raise TreegenError(f"line {line}: the file should hold one CASE, bare or in a SELECT")
    return _parse(tokens, text), _clauses(tokens, text)


def parse_expression(text: str) -> exp.Expr:
    # In brackets, a first word such as `show` or `update` is a column and not a command.
    if not _tokens(text):
        raise TreegenError("the condition is empty; write one such as age < 18")
    bracketed = f"({text.rstrip().removesuffix(';')}\n)"
    parsed = _parse(_tokens(bracketed), bracketed)
    if not isinstance(parsed, exp.Paren):
        raise TreegenError("the SQL is not valid as one condition")
    return parsed


def line_of(node: exp.Expr, otherwise: int) -> int:
    """sqlglot knows where names and literals stand, and not where keywords do."""
    return min(
        (each.meta["line"] for each in node.walk() if "line" in each.meta), default=otherwise
    )


def excerpt(node: exp.Expr) -> str:
    node = node.copy()
    for division in node.find_all(exp.Div):
        # With these, sqlglot spells out SQLite's way of dividing.
        division.set("typed", False)
        division.set("safe", False)
    text = " ".join(node.sql(comments=False).split())
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


@contextmanager
def deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + _PARSER_CALLS)
    try:
        yield
    except RecursionError:
        raise TreegenError(_TOO_DEEP) from None
    finally:
        sys.setrecursionlimit(limit)


def _tokens(text: str) -> list[Token]:
    tokenizer = _DIALECT.tokenizer()
    try:
        return tokenizer.tokenize(text)
    except TokenError:
        read = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        line = text.count("\n", 0, len(text) - len(text[read:].lstrip())) + 1
        raise TreegenError(f"line {line}: a quote or a comment is not closed") from None


def _parse(tokens: list[Token], text: str) -> exp.Expr:
    while tokens[-1].token_type == TokenType.SEMICOLON:
        tokens = tokens[:-1]
    depth = 0
    for token, following in pairwise(tokens):
        depth += _NESTING.get(token.token_type, 0)
        if depth > MAX_DEPTH:
            raise TreegenError(f"line {token.line}: {_TOO_DEEP}")
        if token.token_type == TokenType.SEMICOLON:
            raise TreegenError(f"line {following.line}: a second statement starts; keep only one")
    try:
        [statement] = _DIALECT.parser().parse(tokens, text)
    except ParseError as error:
        found = error.errors[0] if error.errors else {}
        near = f" at {found['highlight']!r:.40}" if found.get("highlight") else ""
        raise TreegenError(f"line {found.get('line', 1)}: the SQL is not valid{near}") from None
    assert statement is not None
    return statement


def _clauses(tokens: list[Token], text: str) -> list[Clause]:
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
