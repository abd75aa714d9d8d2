"""Tables of figures, which text, Markdown and HTML each lay out in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import value_in_words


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


AnyRule = TypeVar("AnyRule", bound=ListedRule)


def ordered_first(rules: Sequence[AnyRule], shown: Sequence[AnyRule]) -> list[AnyRule]:
    """Of those `shown`, ordered rules come first and keep their order, as the first match wins."""
    ids = {rule.id for rule in shown}
    ordered = [rule for rule in rules if rule.ordered and rule.id in ids]
    return [*ordered, *(rule for rule in shown if not rule.ordered)]


def named(rule: ListedRule) -> str:
    return f"{value_in_words(rule.name)}: {rule.brief}" if rule.name else rule.brief


def order_notes(rules: Sequence[ListedRule]) -> list[str]:
    if any(rule.ordered for rule in rules):
        return ["A row counts under the first rule that it meets."]
    return []
