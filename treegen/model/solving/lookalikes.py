"""Constants of a CASE that differ to treegen, and that an engine may take for one value.

SQL casts a constant to its column's type, which a CASE does not state. On a date, `'2024-01-01'`
and `'2024-1-1'` are one value, and a proof that takes them for two proves nothing.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from decimal import Decimal
from itertools import compress
from math import isnan
from typing import NamedTuple

from treegen.model import Feature
from treegen.model.describing.wording import Quote, quoted, value_in_words

_Spelled = str | Decimal

_TRUTH = dict.fromkeys(["t", "true", "y", "yes", "on", "1"], True)
_TRUTH |= dict.fromkeys(["f", "false", "n", "no", "off", "0"], False)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"""(?x) \d{{4}} [-/.\ ] \d\d? [-/.\ ] \d | \d\d? [-/.] \d\d? [-/.] \d{{4}}
    | \d\d? [-/] \d\d? [-/] \d | \d{{8}} (\b|t) | \d{{14}} $
    | {_MONTH} \W+ \d+ \W+ \d | \d+ \W* {_MONTH} \W* \d
    | (epoch|now|today|tomorrow|yesterday|[-+]?infinity) $"""
)
_TIME = re.compile(r"\d+:\d\d?")
# As PostgreSQL and DuckDB compare intervals.
_SECONDS = {"sec": 1, "min": 60, "hou": 3600, "day": 86400, "wee": 604800, "mon": 30 * 86400}
_SECONDS["yea"] = 12 * _SECONDS["mon"]
_AMOUNT = re.compile(rf"(-?\d+(?:\.\d+)?) *({'|'.join(_SECONDS)})[a-z]* *")


class Lookalikes(NamedTuple):
    column: str
    first: _Spelled
    second: _Spelled

    def in_words(self, quote: Quote = str) -> str:
        both = self.first, self.second
        first, second = (quoted(each) if isinstance(each, str) else str(each) for each in both)
        return (
            f"{quote(value_in_words(self.column))} is compared with {quote(first)} and with "
            f"{quote(second)}, which an engine may take for one value"
        )


def lookalikes(features: Iterable[Feature]) -> list[Lookalikes]:
    """One pair for each column that has any. Features of one name are one column."""
    tests: dict[str, set[frozenset[_Spelled]]] = defaultdict(set)
    for feature in features:
        if feature.written:
            tests[feature.name] |= feature.written.constants
    pairs = {name: next(_pairs(each), None) for name, each in tests.items()}
    return [Lookalikes(name, *pair) for name, pair in pairs.items() if pair]


def _pairs(tests: Collection[frozenset[_Spelled]]) -> Iterator[tuple[_Spelled, _Spelled]]:
    """Two that are always in the same IN, as in `IN ('Y', 'y')`, do no harm."""
    tests_of: dict[_Spelled, list[int]] = defaultdict(list)
    for index, test in enumerate(tests):
        for constant in test:
            tests_of[constant].append(index)
    constants = sorted(tests_of, key=str)
    for values in _casts(constants):
        first_with: dict[Hashable, _Spelled] = {}
        for constant, value in zip(constants, values, strict=True):
            first = first_with.setdefault(value, constant)
            if value is not None and tests_of[first] != tests_of[constant]:
                yield first, constant


def _casts(constants: list[_Spelled]) -> Iterator[list[Hashable]]:
    """Their values in each type that the column may have; None where one has no such value."""
    texts = [str(constant).strip().lower() for constant in constants]
    yield list(map(_as_number, texts))
    if not all(isinstance(constant, str) for constant in constants):
        return
    yield list(map(_as_uuid, texts))
    yield list(map(_as_interval, texts))
    # Beside 'M', the constants 'F' and 'f' are text.
    if all(text in _TRUTH for text in texts):
        yield list(map(_TRUTH.get, texts))
    is_moment = [bool(_DATE.match(text) or _TIME.match(text)) for text in texts]
    if _may_be_one_moment(list(compress(texts, is_moment))):
        yield [each or None for each in is_moment]


def _may_be_one_moment(texts: list[str]) -> bool:
    """Dates are surely distinct only if all have one layout, and no time that a cast could drop."""
    layouts = {re.sub(r"\d", "9", re.sub(_MONTH, "month", text)) for text in texts}
    has_time = any(_DATE.match(text) and _TIME.search(text) for text in texts)
    return len(layouts) > 1 or has_time or len(set(texts)) < len(texts)


def _as_number(text: str) -> Hashable:
    """A whole number is itself. Any other may meet a column of single precision."""
    try:
        number = float(text)
    except ValueError:
        return None
    if text.lstrip("+-").isdecimal():
        return Decimal(text)
    if number.is_integer() and abs(number) < 2**53:
        return number
    return "nan" if isnan(number) else array("f", [number])[0]


def _as_uuid(text: str) -> str | None:
    digits = re.sub("[-{}]", "", text)
    return digits if re.fullmatch("[0-9a-f]{32}", digits) else None


def _as_interval(text: str) -> float | None:
    if clock := re.fullmatch(r"(\d+):(\d\d)(?::(\d\d))?", text):
        text = "{} hours {} minutes {} seconds".format(*clock.groups("0"))
    if not text or _AMOUNT.sub("", text):
        return None
    return sum(float(count) * _SECONDS[unit] for count, unit in _AMOUNT.findall(text))
