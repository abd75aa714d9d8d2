"""What reports share: tables of figures, which each format lays out in its own way."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from math import inf
from typing import Any, Protocol, TypeVar

from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import amount_in_words, value_in_words
from treegen.scoring.grouping import Evaluated, Pooled
from treegen.scoring.intervals import ConfidenceInterval

MOST_RULES, MOST_RULES_ON_PAGE = 50, 500
# What JSON says of any rule, before its figures.
RULE_KEYS = "id", "number", "ordered", "name", "when"
INTERVAL = "95% interval"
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
    # The position of a row that a page makes stand out.
    marked: int | None = None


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


def evaluation_json(
    evaluation: Evaluated, figures: Mapping[str, Any], of_group: Callable[[Any], Mapping[str, Any]]
) -> str:
    document = {
        "format": "treegen-evaluation",
        "version": 2,
        "weighting": asdict(evaluation.weighting),
        "has_training_counts": evaluation.has_training_counts,
        **figures,
    }
    if evaluation.by is not None:
        document |= fields_of(evaluation, "by", "by_month")
        document["groups"] = [
            {
                # JSON has no infinity.
                "value": str(value) if value in (-inf, inf) else value,
                "pooled": isinstance(value, Pooled),
                **fields_of(group, "too_small", "rows"),
                **of_group(group),
            }
            for value, group in evaluation.groups.items()
        ]
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def general_notes(evaluation: Evaluated) -> list[str]:
    """What any evaluation says after its main figures."""
    notes = evaluation.weighting.notes()
    if evaluation.has_training_counts:
        notes.append(
            "The table gives exactly the counts that the model was trained on, so these figures "
            "are too good; expect worse on new rows"
        )
    return notes


def groups_table(
    evaluation: Evaluated,
    title: str,
    header: Sequence[str],
    figures: Callable[[Any], Sequence[str]],
    too_small: str,
) -> ReportTable:
    """`too_small` says what the marked groups lack."""
    column, rows = value_in_words(evaluation.by), []
    for value, group in evaluation.groups.items():
        name = "(missing)" if value is None else value_in_words(value)
        rows.append((name, f"{group.rows:,}", *figures(group), "too small" * group.too_small))
    notes = []
    if any(group.too_small for group in evaluation.groups.values()):
        uneven = (
            "" if evaluation.weighting.weight is None else " Uneven weights count as fewer rows."
        )
        notes.append(f"Too small to judge: {too_small}.{uneven}")
    if any(isinstance(value, Pooled) for value in evaluation.groups):
        notes.append("The last line pools the groups with the fewest rows.")
    return ReportTable(
        f"{title} by {'month of ' if evaluation.by_month else ''}{column}",
        ("Month" if evaluation.by_month else column, "Rows", *header, ""),
        rows,
        words=(0, len(header) + 2),
        notes=notes,
    )


def span(interval: ConfidenceInterval | None, in_words: Callable[[float], str]) -> str:
    return "-" if interval is None else " to ".join(map(in_words, interval))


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
    def number(self) -> int: ...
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


def highest_first(
    rules: Sequence[Measured], title: str, on_page: bool
) -> tuple[list[Measured], str]:
    """The rules to list, by what they expect, and the title, which says if some are left out."""
    shown, most = list(rules), MOST_RULES_ON_PAGE if on_page else MOST_RULES
    if len(shown) > most:
        title += f", for the {most} of {len(shown):,} rules with the most rows"
        shown = sorted(shown, key=lambda rule: -rule.rows)[:most]
    return sorted(shown, key=lambda rule: -(rule.expected or 0)), title


def rules_table(
    title: str,
    every: Sequence[AnyRule],
    shown: Sequence[AnyRule],
    columns: Mapping[str, Callable[[AnyRule], str]],
    on_page: bool,
) -> ReportTable:
    """A page has each rule's id and conditions in its account of the model."""
    if not on_page:
        columns = {"Id": lambda rule: rule.id, **columns, "When": named}
    columns = {"Rule": lambda rule: str(rule.number), **columns}
    rows = [[cell(rule) for cell in columns.values()] for rule in ordered_first(every, shown)]
    words = [at for at, heading in enumerate(columns) if heading in ("Id", "Label", "When")]
    return ReportTable(title, list(columns), rows, words, order_notes(every))


def named(rule: ListedRule) -> str:
    return f"{value_in_words(rule.name)}: {rule.brief}" if rule.name else rule.brief


def order_notes(rules: Sequence[ListedRule]) -> list[str]:
    if any(rule.ordered for rule in rules):
        return ["A row counts under the first rule that it meets."]
    return []
