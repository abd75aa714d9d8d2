"""What reports share: tables of figures, which each format lays out in its own way."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import Any, Protocol, TypeVar

from treegen.data.distribution import Weighting
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import amount_in_words, value_in_words

MOST_RULES = 50
# An amount that needs more digits than this on one side of the point gets an exponent.
_MOST_DIGITS = 16


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The positions of the columns that hold words, which may be a user's. The rest hold figures.
    words: Sequence[int] = ()
    notes: Sequence[str] = ()


def aligned(table: ReportTable) -> list[str]:
    """The title, then lines with words left-aligned and figures right-aligned."""
    columns = []
    for at, cells in enumerate(zip(table.header, *table.rows, strict=True)):
        justify = str.ljust if at in table.words else str.rjust
        width = max(map(len, cells))
        columns.append([justify(cell, width) for cell in cells])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    title = [f"{table.title}:"] if table.title else []
    return [*title, *lines, *table.notes]


def as_lines(summary: Iterable[str], tables: Iterable[ReportTable]) -> str:
    lines = list(summary)
    for table in tables:
        lines += ["", *aligned(table)]
    return "\n".join([*lines, ""])


def fields_of(figures: object, *names: str) -> dict[str, Any]:
    return {name: getattr(figures, name) for name in names}


def evaluation_json(weighting: Weighting, figures: Mapping[str, Any]) -> str:
    head = {"format": "treegen-evaluation", "version": 2, "weighting": asdict(weighting)}
    return json.dumps({**head, **figures}, indent=2, ensure_ascii=False) + "\n"


def amount(value: float | None, spread: float | None) -> str:
    """In the target's units, with the decimals that show four digits of its `spread`."""
    if value is None:
        return "-"
    places = max(3 - Decimal(spread or value).adjusted(), 0)
    if places > _MOST_DIGITS or abs(value) >= 10**_MOST_DIGITS:
        is_negligible = abs(value) < (spread or 0) / 10_000
        return amount_in_words(0 if is_negligible else value)
    return f"{value:z,.{places}f}"


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def percent(share: float | None) -> str:
    return "-" if share is None else percent_in_words(share)


class ListedRule(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def ordered(self) -> bool: ...
    @property
    def name(self) -> str | None: ...
    @property
    def brief(self) -> str: ...


class MeasuredRule(ListedRule, Protocol):
    @property
    def rows(self) -> int: ...
    @property
    def expected(self) -> float | None: ...


AnyRule = TypeVar("AnyRule", bound=ListedRule)
Measured = TypeVar("Measured", bound=MeasuredRule)


def ordered_first(rules: Sequence[AnyRule], shown: Sequence[AnyRule]) -> list[AnyRule]:
    """Of those `shown`, ordered rules come first and keep their order, as the first match wins."""
    ids = {rule.id for rule in shown}
    ordered = [rule for rule in rules if rule.ordered and rule.id in ids]
    return [*ordered, *(rule for rule in shown if not rule.ordered)]


def highest_first(rules: Sequence[Measured], title: str) -> tuple[list[Measured], str]:
    """The rules to list, by what they expect, and the title, which says if some are left out."""
    shown = list(rules)
    if len(shown) > MOST_RULES:
        title += f", for the {MOST_RULES} of {len(shown):,} rules with the most rows"
        shown = sorted(shown, key=lambda rule: -rule.rows)[:MOST_RULES]
    shown.sort(key=lambda rule: -(rule.expected or 0))
    return ordered_first(rules, shown), title


def named(rule: ListedRule) -> str:
    return f"{value_in_words(rule.name)}: {rule.brief}" if rule.name else rule.brief


def order_notes(rules: Sequence[ListedRule]) -> list[str]:
    if any(rule.ordered for rule in rules):
        return ["A row counts under the first rule that it meets."]
    return []
