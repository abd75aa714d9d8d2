"""A SQL file or a dbt model as sqlglot's tokens. Its Jinja is located, and never run."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import jinja2
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token as SqlglotToken
from sqlglot.tokenizer_core import TokenType
from sqlglot.tokens import Tokenizer

from treegen.errors import TreegenError

WORD = re.compile(r"[^\W\d][\w$]*")

_JINJA_KINDS = {"variable": "value", "block": "block", "raw": "block", "comment": "comment"}
_OPERATORS = {"<=>": TokenType.NULLSAFE_EQ, "!~": TokenType.RLIKE, "//": TokenType.DIV}
# No operator can follow these.
_ENDS_A_VALUE = (TokenType.COMMA, TokenType.SEMICOLON, TokenType.STRING, TokenType.END)


class _Standard(Tokenizer):
    """A backslash in text is itself, and a name may stand in square brackets."""

    QUOTES = ["'", "$$"]  # noqa: RUF012
    IDENTIFIERS = ['"', "`", ("[", "]")]  # noqa: RUF012
    HEX_STRINGS = [("0x", ""), ("0X", "")]  # noqa: RUF012
    KEYWORDS = Tokenizer.KEYWORDS | _OPERATORS
    NESTED_COMMENTS = False
    # After a command such as EXECUTE, sqlglot would take the whole statement for one token.
    COMMANDS = set()  # noqa: RUF012


class _Escaping(_Standard):
    """As BigQuery, MySQL, Snowflake and Spark write text and comments."""

    QUOTES = ["'", "$$", "'''", '"""']  # noqa: RUF012
    IDENTIFIERS = ['"', "`"]  # noqa: RUF012
    STRING_ESCAPES = ["'", "\\"]  # noqa: RUF012
    IDENTIFIER_ESCAPES = ["\\"]  # noqa: RUF012
    COMMENTS = ["--", "#", "//", ("/*", "*/")]  # noqa: RUF012


@dataclass(frozen=True, slots=True)
class Token:
    kind: TokenType
    # As it is written; without its quotes; and in a form that is equal for equal SQL.
    text: str
    value: str
    key: str
    start: int
    end: int
    line: int
    # Whether Jinja makes all of it or a part, as of a name or a text.
    is_templated: bool


class Tag(NamedTuple):
    """A Jinja value, block tag or comment."""

    kind: str
    start: int
    end: int
    line: int
    key: str


@dataclass(frozen=True, slots=True)
class Tokenized:
    # With the Jinja blanked out, so that every position is that of the file.
    sql: str
    tokens: tuple[Token, ...]
    blocks: tuple[Tag, ...]


def tokenize(text: str) -> Tokenized:
    # To sqlglot, only a line feed ends a comment.
    text = text if "\n" in text else text.replace("\r", "\n")
    line_ends = [match.start() for match in re.finditer("\n", text)]
    tags = _jinja_tags(text)
    sql = _blanked(text, tags)
    tag_keys = {(tag.start, tag.end): tag.key for tag in tags}
    tokens: list[Token] = []
    for found in _sql_tokens(sql):
        kind, start, end = found.token_type, found.start, found.end + 1
        if tokens and start < tokens[-1].end:
            # sqlglot makes three tokens of a number with a suffix, such as 10L.
            continue
        written, line = text[start:end], bisect_left(line_ends, start) + 1
        if text.startswith(("{{", "{%", "{#"), start) and sql[start] == "{":
            raise TreegenError(f"line {line}: the file's Jinja is not valid; close every tag")
        is_templated = written != sql[start:end]
        before = tokens[-1].kind if tokens else None
        is_field = before in (TokenType.DOT, TokenType.COLON) and bool(WORD.fullmatch(written))
        if is_field or (before == TokenType.ALIAS and kind == TokenType.END):
            kind = TokenType.VAR
        # The fields of JSON have a case.
        has_case = is_field or is_templated or not WORD.fullmatch("".join(written.split()))
        key = tag_keys.get((start, end), written) if has_case else " ".join(written.lower().split())
        tokens.append(Token(kind, written, found.text, key, start, end, line, is_templated))
    return Tokenized(sql, tuple(tokens), tuple(tag for tag in tags if tag.kind == "block"))


def text_of(tokens: Sequence[Token]) -> str:
    """As they are written, with one space for any comments and line breaks between them."""
    rest = (
        f" {each.text}" if each.start > last.end else each.text for last, each in pairwise(tokens)
    )
    return tokens[0].text + "".join(rest)


def key_of(tokens: Sequence[Token]) -> str:
    return " ".join(token.key for token in tokens)


def _jinja_tags(text: str) -> list[Tag]:
    """None at all if the text is no template, as plain SQL with `'{{'` in it is not."""
    # The lexer would rewrite line ends.
    text = text.replace("\r", " ")
    try:
        lexed = list(jinja2.Environment().lex(text))
    except jinja2.TemplateSyntaxError:
        return []
    tags = []
    start = end = 0
    words: list[str] = []
    for line, name, value in lexed:
        # The lexer drops the white space that a tag strips.
        position = text.index(value, end)
        end = position + len(value)
        kind, _, side = name.partition("_")
        if side == "begin" or name == "raw_end":
            start, first_line, words = position, line, []
        if name != "whitespace":
            words.append(value.strip())
        if side == "end" or name == "raw_begin":
            tags.append(Tag(_JINJA_KINDS[kind], start, end, first_line, " ".join(words)))
    return [tag._replace(end=tag.start + len(text[tag.start : tag.end].rstrip())) for tag in tags]


def _blanked(text: str, tags: Sequence[Tag]) -> str:
    """A value becomes a word, which joins any word that it touches, as it does in dbt."""
    pieces, position = [], 0
    for tag in tags:
        filler = "_" if tag.kind == "value" else " "
        pieces += [text[position : tag.start], filler * (tag.end - tag.start)]
        position = tag.end
    return "".join(pieces) + text[position:]


def _sql_tokens(sql: str) -> list[SqlglotToken]:
    """A file does not name its dialect, so it is standard unless it shows that it cannot be."""
    standard = _Standard()
    try:
        tokens = standard.tokenize(sql)
        if not any(_is_misread(tokens, at, sql) for at in range(len(tokens))):
            return tokens
    except TokenError:
        pass
    escaping = _Escaping()
    try:
        return escaping.tokenize(sql)
    except TokenError:
        read = escaping.tokens[-1].end + 1 if escaping.tokens else 0
        line = sql.count("\n", 0, len(sql) - len(sql[read:].lstrip())) + 1
        raise TreegenError(f"line {line}: a quote or a comment is not closed") from None


def _is_misread(tokens: Sequence[SqlglotToken], at: int, sql: str) -> bool:
    """Whether the token shows an escaped quote, a nested array, or a comment after `#` or `//`."""
    token, following = tokens[at], tokens[at + 1 : at + 3]
    words = [each for each in following if each.token_type == TokenType.VAR]
    written = sql[token.start : token.end + 1]
    if token.token_type == TokenType.STRING:
        return bool(words) and words[0].start == token.end + 1
    if written in ("#", "//") and not sql.startswith("#>", token.start):
        starts_a_line = not at or "\n" in sql[tokens[at - 1].end : token.start]
        return starts_a_line or tokens[at - 1].token_type in _ENDS_A_VALUE or len(words) == 2
    return written == "\\" or (written.startswith("[") and "[" in written[1:])
