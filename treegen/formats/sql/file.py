"""The CASEs of a SQL file, by name. The rest is never parsed, so it may be of any dialect."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from sqlglot.tokenizer_core import TokenType

from treegen.errors import TreegenError, unknown
from treegen.formats.sql.tokens import WORD, Tag, Token, Tokenized, tokenize

_UNNAMED = "case"
# What ends a column of a SELECT. A CASE in any other clause has no name.
_ENDS_A_COLUMN = {
    *(TokenType.COMMA, TokenType.SEMICOLON, TokenType.R_PAREN, TokenType.SELECT, TokenType.FROM),
    *(TokenType.JOIN, TokenType.WHERE, TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT),
}
_STARTS_A_COLUMN = {",", "select", "distinct", "set"}
_ENDS_A_VALUE = (TokenType.END, TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.NUMBER)


@dataclass(frozen=True, eq=False)
class WrittenCase:
    """A CASE that lies in no other."""

    source: Tokenized
    # Its tokens are `source.tokens[start:end]`. An alias right after them ends at `stop`.
    start: int
    end: int
    stop: int
    # Of the column that it is, or is a part of.
    name: str | None
    # Its place among the file's CASEs of that name, from 1, and how many those are.
    number: int
    namesakes: int

    @property
    def tokens(self) -> tuple[Token, ...]:
        return self.source.tokens[self.start : self.end]

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @property
    def title(self) -> str:
        """What follows the `#`."""
        name = self.name or _UNNAMED
        return name if self.namesakes == 1 else f"{name}.{self.number}"

    @cached_property
    def blocks(self) -> list[Tag]:
        start, end = self.tokens[0].start, self.tokens[-1].end
        return [block for block in self.source.blocks if start < block.start < end]

    @cached_property
    def key(self) -> str:
        """Equal for two CASEs that differ only in layout, comments and the case of words."""
        return _key(self.tokens, self.blocks)


class SqlFile:
    def __init__(self, text: str) -> None:
        self.source = tokenize(text)
        spans: dict[str, list[_Found]] = defaultdict(list)
        for span in _find_cases(self.source.tokens):
            spans[(span.name or _UNNAMED).lower()].append(span)
        # By the name in lower case.
        self.by_name = {
            name: [
                WrittenCase(self.source, each.start, each.end, each.stop, each.name, at, len(alike))
                for at, each in enumerate(alike, 1)
            ]
            for name, alike in spans.items()
        }
        self.cases = sorted(chain(*self.by_name.values()), key=lambda case: case.start)

    def case(self, column: str | None) -> WrittenCase:
        """The CASE of that name, or without a name the only one."""
        if not self.cases:
            raise TreegenError("the file has no CASE")
        found = self.cases
        if column is not None:
            numbered = [case for case in found if case.title.lower() == column.lower()]
            found = self.by_name.get(column.lower(), numbered)
        if not found:
            raise unknown("CASE", column or "", (case.title for case in self.cases))
        if len(found) > 1:
            listed = ", ".join(f"#{case.title} (line {case.line})" for case in found)
            raise TreegenError(f"there are {len(found)} CASEs; end the path in one of {listed}")
        return found[0]

    def rest(self, compared: Collection[WrittenCase], unmatched: Collection[WrittenCase]) -> str:
        """A key of all but these CASEs. An `unmatched` one takes its name and a comma with it."""
        tokens = self.source.tokens
        left_out: set[int] = set()
        for case in compared:
            # The word CASE stays, so that moving one to another query counts as a change.
            left_out.update(range(case.start + 1, case.end))
        for case in unmatched:
            left_out.update(range(case.start, case.stop))
            beside = [at for at in (case.start - 1, case.stop) if 0 <= at < len(tokens)]
            commas = [at for at in beside if tokens[at].kind == TokenType.COMMA]
            left_out.update([at for at in commas if at not in left_out][:1])
        inside = {block for case in (*compared, *unmatched) for block in case.blocks}
        blocks = [block for block in self.source.blocks if block not in inside]
        return _key([each for at, each in enumerate(tokens) if at not in left_out], blocks)

    @cached_property
    def only_table(self) -> str | None:
        """What the file calls its table, in lower case, if it reads just one."""
        tokens = self.source.tokens
        starts = [
            at
            for at, token in enumerate(tokens)
            if token.kind in (TokenType.FROM, TokenType.JOIN)
            and tokens[at - 1].kind != TokenType.DISTINCT
        ]
        if len(starts) != 1:
            return None
        name = None
        for token in tokens[starts[0] + 1 :]:
            if token.kind == TokenType.COMMA:
                return None
            if token.kind in (TokenType.VAR, TokenType.IDENTIFIER):
                name = token.value.lower()
            elif token.kind not in (TokenType.DOT, TokenType.ALIAS):
                break
        return name


def _key(tokens: Sequence[Token], blocks: Sequence[Tag]) -> str:
    placed = [(each.start, each.key) for each in tokens]
    placed += [(each.start, each.key) for each in blocks]
    return " ".join(key for _, key in sorted(placed))


@dataclass
class _Found:
    start: int
    end: int
    stop: int
    name: str | None = None


@dataclass
class _Bracket:
    """An open bracket, and the CASEs in it that still await a name."""

    is_query: bool
    waiting: list[_Found] = field(default_factory=list)


def _find_cases(tokens: Sequence[Token]) -> list[_Found]:
    """Brackets need not match, as each branch of a Jinja `if` may open its own."""
    spans, brackets = [], [_Bracket(is_query=True)]
    at = 0
    while at < len(tokens):
        kind, bracket = tokens[at].kind, brackets[-1]
        if kind == TokenType.CASE:
            end = _end_of_case(tokens, at)
            span = _Found(at, end, end, _assigned_name(tokens, at) if bracket.is_query else None)
            bracket.waiting.append(span)
            spans.append(span)
            at = end
            continue
        if bracket.is_query and bracket.waiting:
            if (alias := _alias(tokens, at)) is not None:
                for span in bracket.waiting:
                    span.name = _name_in(tokens[alias])
                    span.stop = alias + 1 if at == span.end else span.stop
            if alias is not None or kind in _ENDS_A_COLUMN:
                bracket.waiting.clear()
        bracket.is_query |= kind == TokenType.SELECT
        if tokens[at].text in ("(", "[", "{"):
            # In `SELECT * REPLACE (CASE ... END AS tier)`, the brackets hold columns.
            replaces = [token.key for token in tokens[at - 2 : at]] == ["*", "replace"]
            brackets.append(_Bracket(is_query=replaces))
        elif tokens[at].text in (")", "]", "}") and len(brackets) > 1:
            brackets.pop()
            brackets[-1].waiting += bracket.waiting
        at += 1
    return spans


def _end_of_case(tokens: Sequence[Token], start: int) -> int:
    """Just past its END, or else the end of the file."""
    depth = 0
    for at in range(start, len(tokens)):
        depth += (tokens[at].kind == TokenType.CASE) - (tokens[at].kind == TokenType.END)
        if not depth:
            return at + 1
    return len(tokens)


def _alias(tokens: Sequence[Token], at: int) -> int | None:
    """Where the name stands, if a column's alias starts here."""
    is_last = at + 1 == len(tokens)
    if tokens[at].kind == TokenType.ALIAS:
        return at + 1 if not is_last and _name_in(tokens[at + 1]) else None
    follows_a_value = tokens[at - 1].kind in _ENDS_A_VALUE or tokens[at - 2].text == "::"
    ends_the_column = is_last or tokens[at + 1].kind in _ENDS_A_COLUMN - {TokenType.JOIN}
    is_keyword = tokens[at].kind in (TokenType.ASC, TokenType.DESC, *_ENDS_A_COLUMN)
    is_name = _name_in(tokens[at]) and not is_keyword
    return at if follows_a_value and is_name and ends_the_column else None


def _assigned_name(tokens: Sequence[Token], start: int) -> str | None:
    """Of `name = CASE`, as SQL Server and UPDATE write it, or of DuckDB's `name: CASE`."""
    if start < 3:
        return None
    before, name, sign = tokens[start - 3 : start]
    # The number is that of TOP.
    starts_a_column = before.key in _STARTS_A_COLUMN or before.kind == TokenType.NUMBER
    return _name_in(name) if starts_a_column and sign.text in ("=", ":") else None


def _name_in(token: Token) -> str | None:
    if token.kind in (TokenType.IDENTIFIER, TokenType.STRING) and not token.is_templated:
        return token.value or None
    return token.text if token.is_templated or WORD.fullmatch(token.text) else None
