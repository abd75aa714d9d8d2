"""Reading one cell of a decision table. What a spreadsheet may have changed is refused."""

import json
import re
from dataclasses import replace
from math import inf
from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.formats.table import NO_ANSWER
from treegen.formats.table.spelling import (
    BOOLEANS,
    CONVERTED_WORD,
    NULL,
    UNCLEAR_WORD,
    is_plain_words,
)
from treegen.model import Kind, Label
from treegen.model.conditions import Condition
from treegen.model.expressions import ALWAYS, Expression, all_of, any_of, complement, predicate
from treegen.model.values import checked_text, checked_value, kind_of, threshold_of, to_json

# Spreadsheets turn typed quotes into curly ones.
_QUOTED = r'"(?:[^"\\]|\\.)*"|[“„][^“”]*[“”]'
_NUMBER = r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_COMPARISON = re.compile(rf"(<=|>=|<|>|≤|≥)\s*({_NUMBER})")
_RANGE = re.compile(rf"({_NUMBER})\s*(?:\.\.|…)\s*({_NUMBER})")
# DMN's ranges. An end is left out if its bracket is round or faces away.
_INTERVAL = re.compile(rf"([\[(\]])\s*{_RANGE.pattern}\s*([\])\[])")
_BRACKETED_NOT = re.compile(r"(?is)not\s*\((.*)\)")
_STARTS_WITH_IN = re.compile(r"(?i)in\s+[^\s,(\[{]")
_WRITTEN_LIST = re.compile(r"(?s)((?:missing or )?(?:not )?)(.*?)((?: or missing)?)\Z")
_PREFIX = re.compile(r"(?i)(?P<not>(?:is\s+)?not\s+|!=|<>|≠)|is\s+|=")
# Tried only from the start of a run of spaces, or a long run would take quadratic time.
_OR, _AND = r"(?<!\s)\s+or\s+", r"(?<!\s)\s+and\s+"
_SIGNS = {"≤": "<=", "≥": ">="}
_MISSING, _PRESENT = Condition(frozenset()), Condition(missing=False)
_IN_QUOTES = 'write text in "quotes"'


class _Conjunct(NamedTuple):
    """One of the parts that `and` joins."""

    listed: list[Condition]
    is_negated: bool
    # Whether it is a `not` without brackets, which may be meant to cover a following `or`.
    is_bare_not: bool


def read_text(cell: str) -> str:
    """A header or a rule's name."""
    if not cell.startswith(('"', "“", "„")):
        return cell
    if not re.fullmatch(_QUOTED, cell, re.DOTALL):
        raise TreegenError(f"{cell!r:.60} does not end at its closing quote")
    try:
        return checked_text(json.loads(cell, strict=False) if cell[0] == '"' else cell[1:-1])
    except json.JSONDecodeError:
        raise TreegenError(f"{cell!r:.60} has an unknown escape; double a backslash") from None


def read_label(cell: str) -> Label | None:
    if not cell:
        raise TreegenError(f"it is empty; give the rule's label, or write {NO_ANSWER}")
    if cell.lower() in (NO_ANSWER, NULL):
        return None
    if len(cell.splitlines()) > 1 and not re.fullmatch(_QUOTED, cell):
        raise TreegenError(f"{cell!r:.60} is on several lines; give one label, or {_IN_QUOTES}")
    if number := re.fullmatch(rf"(?i)is\s+({_NUMBER})", cell):
        return _number(number[1])
    return read_text(cell) if cell.startswith(("<", ">")) else _value(cell)


def with_text_quoted(cell: str) -> str:
    """A cell of a text column that nobody has edited, where `EU*` can only be that very text.

    treegen 0.1 wrote such values without quotes.
    """
    before, listed, after = _WRITTEN_LIST.split(cell, maxsplit=1)[1:4]
    return before + ", ".join(map(_quoted_if_unclear, _split(listed, ","))) + after


def _quoted_if_unclear(item: str) -> str:
    is_clear = is_plain_words(item) and not _STARTS_WITH_IN.match(item)
    return item if is_clear or item.startswith('"') else to_json(item)


def read_condition(cell: str, feature: str) -> tuple[Expression, Kind | None]:
    """The condition, and the type of what it names.

    `or` binds most loosely, then `and`, then `not`, then the commas of a list.
    """
    if cell.lower() in ("", "-", "any"):
        return ALWAYS, None
    if re.search(r"[0-9],[0-9]", re.sub(_QUOTED, " ", cell)):
        raise TreegenError(
            f"{cell!r:.60} could be one number or two; write 1.5, 1500 or, for a list, 1, 5"
        )
    conjunctions = [_terms(each) for each in _split(cell, _OR)]
    if any(terms[-1].is_bare_not for terms in conjunctions[:-1]):
        raise TreegenError(
            f"{cell!r:.60} could mean two things; write not a, b for neither, or else b or not a"
        )
    kinds = [_kind(each) for terms in conjunctions for term in terms for each in term.listed]
    if len({*filter(None, kinds)}) > 1:
        raise TreegenError(f"{cell!r:.60} has values of two types; {_IN_QUOTES}")
    met = any_of(all_of(_expression(feature, term) for term in terms) for terms in conjunctions)
    return met, next(filter(None, kinds), None)


def _kind(condition: Condition) -> Kind | None:
    return "number" if condition.only is None else next(map(kind_of, condition.only), None)


def _expression(feature: str, term: _Conjunct) -> Expression:
    met = any_of(predicate(feature, condition) for condition in term.listed)
    return all_of([complement(met), predicate(feature, _PRESENT)]) if term.is_negated else met


def _terms(text: str) -> list[_Conjunct]:
    terms = [_term(each) for each in _split(text, _AND)]
    if len(terms) > 1 and any(
        not term.is_negated and term.listed[0].only is not None for term in terms
    ):
        raise TreegenError(f"no value is {text!r:.60}; list values with commas, or {_IN_QUOTES}")
    return terms


def _term(text: str) -> _Conjunct:
    if bracketed := _BRACKETED_NOT.fullmatch(text):
        inside = bracketed[1].strip()
        if _RANGE.fullmatch(inside):
            raise TreegenError(
                f"{text!r:.60} could mean two things; "
                "write not([1..9]) if the range includes its ends, or else not((1..9))"
            )
        return _Conjunct(_listed(inside), is_negated=True, is_bare_not=False)
    prefix = _PREFIX.match(text)
    is_negated = bool(prefix and prefix["not"])
    listed = text[prefix.end() :] if prefix else text
    if is_negated and _STARTS_WITH_IN.match(listed):
        raise TreegenError(
            f"{text!r:.60} could mean two things; for a list write not EU, UK, "
            'and for text that starts with in write not "in stock"'
        )
    return _Conjunct(_listed(listed), is_negated, is_bare_not=is_negated)


def _listed(text: str) -> list[Condition]:
    return [_condition(item) for item in _split(text, ",")]


def _split(text: str, separator: str) -> list[str]:
    """At each separator that is not in quotes."""
    parts, start = [], 0
    for match in re.finditer(
        rf"(?is)(?<![^\s,=>≠(])(?:{_QUOTED})|(?P<separator>{separator})", text
    ):
        if match["separator"]:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]


def _condition(item: str) -> Condition:
    if item.lower() in ("missing", NULL):
        return _MISSING
    if match := _COMPARISON.fullmatch(item):
        sign = _SIGNS.get(match[1], match[1])
        bound = threshold_of(sign, _number(match[2]))
        return replace(_PRESENT, le=bound) if sign[0] == "<" else replace(_PRESENT, gt=bound)
    if match := _INTERVAL.fullmatch(f"[{item}]" if _RANGE.fullmatch(item) else item):
        low = threshold_of(">=" if match[1] == "[" else ">", _number(match[2]))
        high = threshold_of("<=" if match[4] == "]" else "<", _number(match[3]))
        if low >= high:
            raise TreegenError(f"{item!r:.60} holds no number; put the lower end first")
        return replace(_PRESENT, gt=low, le=high)
    if not item or _PREFIX.match(item):
        raise TreegenError("a list holds only values, with a comma between each two")
    if re.search("[<>=;]", item) and not re.fullmatch(_QUOTED, item):
        raise TreegenError(f"{item!r:.60} is not a condition such as < 18 or EU, UK; {_IN_QUOTES}")
    if UNCLEAR_WORD.match(item) or (item[0].isalpha() and not is_plain_words(item)):
        raise TreegenError(
            f"{item!r:.60} may not be meant as text; write any, missing, a list such as EU, UK "
            f"or its opposite, not EU, UK; or else {_IN_QUOTES}"
        )
    return Condition(frozenset([checked_value(_value(item))]), missing=False)


def _value(text: str) -> Label:
    if text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    if re.fullmatch(_NUMBER, text) and "E+" not in text:
        return _number(text)
    is_words = text[0].isalpha() and not CONVERTED_WORD.match(text)
    if is_words or text[0] in '"“„':
        return read_text(text)
    raise TreegenError(
        f"{text!r:.60} is neither a plain number nor words, and a spreadsheet may have changed it; "
        f'write a number as 1500.5, a range as 18..65, or text in "quotes"'
    )


def _number(text: str) -> int | float:
    if abs(float(text)) == inf:
        raise TreegenError(f"{text:.60} is too large")
    return int(text) if text.lstrip("+-").isdigit() else float(text)
