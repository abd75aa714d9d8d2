"""A page about a model: a summary, a Mermaid picture, its rules and its features."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from treegen.code import Code, comment, joined
from treegen.emit.backends import mermaid
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.settings import Settings
from treegen.model import Label, Model, Node, Value
from treegen.model.assembling.cutoffs import positive_class
from treegen.model.conditions import Region
from treegen.model.describing.display import order_in_words
from treegen.model.describing.rates import (
    Rate,
    lift_in_words,
    percent_in_words,
    rate_of,
    shows_rates,
)
from treegen.model.describing.wording import (
    MOST_VALUES,
    conditions_in_words,
    parts_in_words,
    value_in_words,
)
from treegen.model.expressions import Expression
from treegen.model.importance import feature_importances
from treegen.model.rules import Rule

# GitHub stops drawing a page at about half a megabyte.
_MOST_RULES = 500


@dataclass(frozen=True, slots=True)
class RuleLine:
    id: Code
    when: Region | Expression
    number: int
    # Only an ordered rule may have a name.
    ordered: bool
    name: str | None
    label: Label | None
    rows: int
    # None, like the rate, for an ordered rule that met no training row.
    confidence: float | None
    # Only where the page shows rates.
    rate: Rate | None


def code_span(line: str) -> Code:
    """A line of text in which nothing acts: no HTML, link, emoji, @mention or #reference."""
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    pad = " " if len(fence) > 1 else ""
    return Code(f"{fence}{pad}{line}{pad}{fence}")


def cell(markdown: str) -> Code:
    """A bar ends a table's cell even within a code span."""
    return Code(markdown.replace("|", r"\|"))


def literal(value: Value | None) -> Code:
    return code_span(value_in_words(value))


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    counted = settings.counts and model.has_counts
    every = forms.rules
    ordered, of_tree = every[: len(model.ordered)], every[len(model.ordered) :]
    ranked = sorted(of_tree, key=lambda rule: -rule.leaf.rows) if counted else of_tree
    rated = settings.counts and shows_rates(model)

    def row(rule: Rule) -> RuleLine:
        return RuleLine(
            id=Code(rule.id),
            when=rule.expression if rule.is_ordered else rule.when,
            number=rule.number,
            ordered=rule.is_ordered,
            name=rule.name,
            label=rule.leaf.label,
            rows=rule.leaf.rows,
            confidence=_confidence(model, rule.leaf),
            rate=rate_of(model, rule.leaf) if rated and rule.leaf.probabilities else None,
        )

    first = [row(rule) for rule in ordered[:_MOST_RULES]]
    kept = sorted(ranked[: _MOST_RULES - len(first)], key=lambda rule: rule.position)
    leaves = sorted(map(row, kept), key=lambda each: -each.rate.rate if each.rate else 0)
    rows = first + leaves
    lists = _long_lists(each.when for each in leaves if isinstance(each.when, Mapping))
    has_positive = positive_class(model) is not None
    shares = feature_importances(model) if counted else {}
    picture = mermaid.prepare(forms, settings)
    fields = {
        "counted": counted,
        "rules": rows,
        "order": Code(order_in_words(model)),
        "lists": [sorted(values) for values in lists],
        "rated": rated,
        "overall": rate_of(model, model.overall) if rated and has_positive else None,
        "more_rules": len(every) - len(rows),
        "right": sum(model.correct_rows(rule.leaf) for rule in every if model.classes),
        "features": sorted(model.tested.values(), key=lambda each: -shares.get(each.name, 0)),
        "importance": shares,
    }
    filters: dict[str, Callable[..., Code]] = {
        "literal": literal,
        "comment": comment,
        "cell": cell,
        "conditions": lambda when: (
            _conditions(when, lists) if isinstance(when, Mapping) else _parts(when)
        ),
        "number": lambda count: Code(f"{count:,}"),
        "percent": lambda share: Code(percent_in_words(share)),
        "lift": lambda lift: Code(lift_in_words(lift)),
    }
    return TemplateInput(
        {**picture.filters, **filters}, {**picture.fields, **fields}, picture.review
    )


def _long_lists(regions: Iterable[Region]) -> dict[frozenset[Value], int]:
    """The number of each list that the table cuts, and that the page gives whole below it."""
    numbers: dict[frozenset[Value], int] = {}
    for region in regions:
        for values in (condition.listed for condition in region.values()):
            if len(values) > MOST_VALUES:
                numbers.setdefault(values, len(numbers) + 1)
    return numbers


def _conditions(region: Region, lists: Mapping[frozenset[Value], int]) -> Code:
    spans = []
    for condition, words in zip(region.values(), conditions_in_words(region), strict=True):
        span = code_span(words)
        number = lists.get(condition.listed)
        spans.append(Code(f"{span} (list {number})") if number else span)
    return joined("<br>and ", spans or [Code("always")])


def _parts(when: Expression) -> Code:
    lines = (f"{word} {code_span(words)}".lstrip() for word, words in parts_in_words(when))
    return Code("<br>".join(lines))


def _confidence(model: Model, leaf: Node) -> float | None:
    known = model.has_probabilities and leaf.probabilities and leaf.label is not None
    return leaf.probabilities[model.classes.index(leaf.label)] if known else None
