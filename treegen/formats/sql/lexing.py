"""sqlglot's tokens of SQL whose dialect is not known, by the first lexical rules that fit it."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from treegen.errors import TreegenError

_OPERATORS = {"<=>": TokenType.NULLSAFE_EQ, "!~": TokenType.RLIKE, "//": TokenType.DIV}
# No operator follows the first of these, and no operand starts with the second.
_BEFORE_A_COMMENT = {",", ";", "(", "select", "case"}
_AFTER_A_COMMENT = {"when", "else", "and", "or", "select", "from", "with"}
_INDEXED = (TokenType.VAR, TokenType.ARRAY, TokenType.R_PAREN)
_ONLY_IN_AN_ARRAY = re.compile(r"(?is)\[|\bcase\b.*\bend\b")


class _LexicalRules(NamedTuple):
    """The ways in which dialects depart from the standard."""

    # What starts a comment, besides `--`.
    line_comments: tuple[str, ...]
    nested_comments: bool
    backslash_escapes: bool
    # Otherwise square brackets hold a name.
    arrays: bool


# Comments change last, as code that is taken for one would go unseen.
_RULES = [
    _LexicalRules(*each)
    for each in product([(), ("#",), ("//",)], [False, True], [False, True], [False, True])
]


def lex(sql: str) -> list[Token]:
    """By the first rules that leave no sign of a misreading, or else the first that get through."""
    doubtful, read = None, 0
    for rules in _RULES:
        tokenizer = _tokenizer(rules)()
        try:
            tokens = tokenizer.tokenize(sql)
        except TokenError:
            read = read or (tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0)
            continue
        if not any(_is_misread(tokens, at, sql) for at in range(len(tokens))):
            return tokens
        doubtful = doubtful or tokens
    if doubtful:
        return doubtful
    line = sql.count("\n", 0, len(sql) - len(sql[read:].lstrip())) + 1
    raise TreegenError(f"line {line}: a quote or a comment is not closed")


@cache
def _tokenizer(rules: _LexicalRules) -> type[Tokenizer]:
    escapes = ["\\"] if rules.backslash_escapes else []
    settings = {
        "QUOTES": ["'", "$$", *(["'''", '"""'] if rules.backslash_escapes else [])],
        "STRING_ESCAPES": ["'", *escapes],
        "IDENTIFIERS": ['"', "`", *([] if rules.arrays else [("[", "]")])],
        "IDENTIFIER_ESCAPES": escapes,
        "HEX_STRINGS": [("0x", ""), ("0X", "")],
        "COMMENTS": ["--", ("/*", "*/"), *rules.line_comments],
        "NESTED_COMMENTS": rules.nested_comments,
        "KEYWORDS": Tokenizer.KEYWORDS | _OPERATORS,
        # After a command such as EXECUTE, sqlglot would take the whole statement for one token.
        "COMMANDS": set(),
    }
    return type("HandWritten", (Tokenizer,), settings)


def _is_misread(tokens: Sequence[Token], at: int, sql: str) -> bool:
    """Whether no valid SQL has this token in this place."""
    token = tokens[at]
    before, after = tokens[at - 1] if at else None, tokens[at + 1 : at + 4]
    if token.token_type == TokenType.STRING:
        # An apostrophe, escaped or in a comment, has ended the text in the middle of a word.
        return bool(after) and after[0].token_type == TokenType.VAR and _touch(token, after[0])
    written = sql[token.start : token.end + 1]
    if written in ("#", "//") and not sql.startswith("#>", token.start):
        return _starts_a_comment(before, after)
    if token.token_type == TokenType.IDENTIFIER and written.startswith("["):
        is_index = before is not None and before.token_type in _INDEXED and _touch(before, token)
        return is_index or bool(_ONLY_IN_AN_ARRAY.search(written[1:]))
    ends_a_comment = written == "*" and bool(after) and after[0].text == "/"
    return ends_a_comment or written == "\\"


def _starts_a_comment(before: Token | None, after: Sequence[Token]) -> bool:
    """Of a `#` or a `//` between these tokens: whether it cannot be an operator."""
    if before is None or not after or before.token_type == TokenType.STRING:
        return True
    is_prose = [each.token_type for each in after] == [TokenType.VAR] * 3
    is_misplaced = before.text.lower() in _BEFORE_A_COMMENT
    return is_prose or is_misplaced or after[0].text.lower() in _AFTER_A_COMMENT


def _touch(first: Token, second: Token) -> bool:
    return first.end + 1 == second.start
