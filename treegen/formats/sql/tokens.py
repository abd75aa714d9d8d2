"""A SQL file or a dbt model as sqlglot's tokens. Its Jinja is located, and never run."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NamedTuple

import jinja2
from sqlglot.tokenizer_core import TokenType

from treegen.errors import TreegenError
from treegen.formats.sql.lexing import lex

WORD = re.compile(r"[^\W\d][\w$]*")

_JINJA_KINDS = {"variable": "value", "block": "block", "raw": "block", "comment": "comment"}
# Before any of these, the word CASE is a name, or ends a procedure's CASE statement.
_NOT_AFTER_CASE = {",", ";", ")", "=", "::", ".", "as", "from", ""}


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
    lexed = lex(sql)
    for found, following in zip_longest(lexed, lexed[1:]):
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
        if kind == TokenType.CASE:
            next_word = sql[following.start : following.end + 1].lower() if following else ""
            is_name = before == TokenType.DOT or next_word in _NOT_AFTER_CASE
        else:
            is_name = is_field or (before == TokenType.ALIAS and kind == TokenType.END)
        kind = TokenType.VAR if is_name else kind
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
