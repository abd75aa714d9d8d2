"""Values, conditions and expressions as a person reads them.

A condition in words is true of exactly the clean values that meet it, missing and unseen ones
included, so it needs no note beside it.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from math import inf

from treegen.model.conditions import Condition, Region
from treegen.model.expressions import ALWAYS, NEVER, And, Expression, Predicate
from treegen.model.features import Computed, Value, plain_number
from treegen.model.values import is_visible, signed_bound

# Marks off a piece of the user's text, as a code span does in Markdown.
Quote = Callable[[str], str]

# Longer lists of values are cut, with a count of the rest.
MOST_VALUES = 12
# Text that, within a condition, could be taken for part of its wording, a number or a boolean.
_LOOKS_LIKE_SYNTAX = re.compile(
    r"""(?x) [()<>=] | ^" | ^\.\.\. | (^|\ ) (and|or|not|in|is|missing) (\ |$)
    | ^ [-+]? [0-9.]+ ([eE][-+]?[0-9]+)? $ | ^ (?i:true|false) $"""
)


def value_in_words(value: Value | None) -> str:
    """One line of printable text, quoted only where it could be misread."""
    if value is None:
        return "(no answer)"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Computed):
        return f"the value of {value if is_visible(value) else quoted(value)}"
    if not isinstance(value, str):
        return repr(plain_number(value) if isinstance(value, float) else value)
    plain = value and value == value.strip() and is_visible(value)
    if plain and not set(value) & set(",{}'") and value != "missing":
        return value
    return quoted(value)


# Neighbouring rules share most of their values. `typed` tells 1 from true.
@lru_cache(maxsize=4096, typed=True)
def operand_in_words(value: Value) -> str:
    """A name or a value within a condition."""
    if isinstance(value, str) and _LOOKS_LIKE_SYNTAX.search(value):
        return quoted(value)
    return value_in_words(value)


def quoted(value: object) -> str:
    """The value's `repr`, with the invisible characters that Python leaves raw escaped too."""
    return "".join(each if is_visible(each) else ascii(each).strip("'") for each in repr(value))


def row_in_words(row: Mapping[str, Value | None]) -> str:
    """For example `age = 17, region is missing`."""
    cells = []
    for name, value in row.items():
        held = "is missing" if value is None else f"= {operand_in_words(value)}"
        cells.append(f"{operand_in_words(name)} {held}")
    return ", ".join(cells) or "any row"


def count_in_words(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def amount_in_words(amount: float) -> str:
    """In the target's units, to four significant digits: `0.03125`, `41,230`, `1.5e+20`."""
    return f"{float(f'{amount:.4g}'):z,.15g}"


def bound_in_words(sign: str, threshold: float) -> tuple[str, str]:
    """The sign and the number to print for `<= threshold` or `> threshold`."""
    sign, bound = signed_bound(sign, threshold)
    return sign, value_in_words(bound)


def condition_in_words(name: str, condition: Condition, most: int | None = MOST_VALUES) -> str:
    """For example `30 < age <= 50 or missing`."""
    name = operand_in_words(name)
    if condition.only is not None and not condition.only:
        return f"{name} is missing"
    parts = []
    if condition.only:
        parts.append(_membership(name, "=", "in", condition.only, most))
    if condition.gt > -inf and condition.le < inf:
        sign, low = bound_in_words(">", condition.gt)
        parts.append(
            " ".join([low, sign.replace(">", "<"), name, *bound_in_words("<=", condition.le)])
        )
    elif condition.gt > -inf:
        parts.append(" ".join([name, *bound_in_words(">", condition.gt)]))
    elif condition.le < inf:
        parts.append(" ".join([name, *bound_in_words("<=", condition.le)]))
    if condition.excluded:
        parts.append(_membership(name, "!=", "not in", condition.excluded, most))
    if not parts:
        return f"{name} is {'anything' if condition.missing else 'present'}"
    words = " and ".join(parts)
    if not condition.missing:
        return words
    return f"({words}) or missing" if len(parts) > 1 else f"{words} or missing"


def region_in_words(region: Region, most: int | None = MOST_VALUES) -> str:
    """For example `plan = basic and (age <= 30 or missing)`. Lists are cut after `most` values."""
    return " and ".join(conditions_in_words(region, most)) or "always"


def conditions_in_words(region: Region, most: int | None = MOST_VALUES) -> list[str]:
    """Each feature's condition, ready to be joined by `and`."""
    conditions = [condition_in_words(*item, most) for item in region.items()]
    return list(map(bracketed, conditions)) if len(conditions) > 1 else conditions


def bracketed(condition: str) -> str:
    """A condition in words, fit to stand beside others."""
    return f"({condition})" if condition.endswith(" or missing") else condition


def _membership(name: str, one: str, many: str, values: Collection[Value], most: int | None) -> str:
    shown = [operand_in_words(value) for value in sorted(values)[:most]]
    if len(values) == 1:
        return f"{name} {one} {shown[0]}"
    if len(values) > len(shown):
        shown.append(f"... {len(values) - len(shown):,} more")
    return f"{name} {many} {{{', '.join(shown)}}}"


def expression_in_words(expression: Expression, most: int | None = None) -> str:
    """For example `age < 18 and (region = EU or vip = true)`. Lists are cut after `most` values."""
    if isinstance(expression, Predicate):
        return condition_in_words(expression.feature, expression.condition, most)
    if expression in (ALWAYS, NEVER):
        return "always" if expression == ALWAYS else "never"
    return "".join(
        f" {word} {words}" if word else words for word, words in parts_in_words(expression, most)
    )


def parts_in_words(expression: Expression, most: int | None = None) -> list[tuple[str, str]]:
    """Each outermost part after its `and` or `or`, which is empty for the first."""
    if isinstance(expression, Predicate) or not expression.parts:
        return [("", expression_in_words(expression, most))]
    word = "and" if isinstance(expression, And) else "or"
    parts: list[tuple[str, str]] = []
    for part in expression.parts:
        words = expression_in_words(part, most)
        words = bracketed(words) if isinstance(part, Predicate) else f"({words})"
        parts.append((word if parts else "", words))
    return parts


def rule_title(index: int, name: str | None) -> str:
    """How a message names the ordered rule at an index."""
    return f"rule {index + 1} ({quoted(name)})" if name else f"rule {index + 1}"
