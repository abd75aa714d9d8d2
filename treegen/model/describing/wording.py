"""Values and conditions as a person reads them.

A condition in words is true of exactly the clean values that meet it, missing and unseen ones
included, so it needs no note beside it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, nextafter

from treegen.model import Match, Model, Value, plain_number
from treegen.model.rules import Condition, Region, any_value, branch_conditions, regions
from treegen.model.values import is_visible

# Longer lists of values are cut, with a count of the rest.
MOST_VALUES = 12
# So few categories read better than `not in`, even where that list is shorter.
_FEW_VALUES = 3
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


def short_bound(threshold: float) -> float | None:
    """18 for the double just below 18, as `x <= threshold` is then better written `x < 18`."""

    def is_short(number: float) -> bool:
        return float(f"{number:.14g}") == number

    above = nextafter(threshold, inf)
    if above == 0:
        return 0.0
    return above if above < inf and is_short(above) and not is_short(threshold) else None


def bound_in_words(sign: str, threshold: float) -> tuple[str, str]:
    """The sign and the number to print for `<= threshold` or `> threshold`."""
    bound = short_bound(threshold)
    if bound is None:
        return sign, value_in_words(threshold)
    return {"<=": "<", ">": ">="}[sign], value_in_words(bound)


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


@dataclass(frozen=True, slots=True)
class _Route:
    """Where a feature's missing values go, or its new categories."""

    # The known values that go the same way at every split; None if there are none, and they take
    # the branch with the most rows instead.
    like: Condition | None


class Wording:
    """For `diff` alone, conditions in few words: `a = x`, and not `a != y or missing`.

    A rule leaves out the values that training never saw, wherever one sentence can say where they
    go. Show `notes`, which are those sentences, once beside the rules. Given several models, it
    leaves out only what holds for them all.
    """

    def __init__(self, *models: Model) -> None:
        self._categories: dict[str, frozenset[Value]] = {}
        for model in models:
            for name, feature in model.tested.items():
                known = self._categories.get(name, frozenset())
                self._categories[name] = known.union(feature.categories)
        # An ordered rule may take such values before the tree sees them.
        self._start = "In the tree, a" if any(model.ordered for model in models) else "A"
        self._missing: dict[str, _Route] = {}
        self._unseen: dict[str, _Route] = {}
        # Neighbouring rules share most of their conditions.
        self._words: dict[tuple[str, Condition, int | None], str] = {}
        # A hand-written tree means each of its routes.
        if all(model.has_counts and not model.outdated_counts for model in models):
            self._find_routes(models)

    def conditions(self, region: Region, most: int | None = None) -> list[str]:
        return [self._in_words(name, condition, most) for name, condition in region.items()]

    def notes(self, spell: Callable[[str], str] = str) -> list[str]:
        """Sentences that complete the rules. `spell` marks up each piece of the user's text."""
        notes = []
        for subject, routes in (("missing value", self._missing), ("new category", self._unseen)):
            alike = [
                spell(condition_in_words(name, route.like, None))
                for name, route in routes.items()
                if route.like
            ]
            if alike:
                notes.append(f"{self._start} {subject} counts as: {'; '.join(alike)}.")
            names = [spell(value_in_words(name)) for name in routes if not routes[name].like]
            if names:
                notes.append(
                    f"{self._start} {subject} of {' or '.join(names)} takes, at each split, "
                    "the branch with the most training rows."
                )
        return notes

    def _in_words(self, name: str, condition: Condition, most: int | None) -> str:
        key = name, condition, most
        if (words := self._words.get(key)) is None:
            words = condition_in_words(name, self._shorten(name, condition), most)
            self._words[key] = words
        return words

    def _shorten(self, name: str, condition: Condition) -> Condition:
        short = condition
        if (route := self._unseen.get(name)) and _is_implied(route, condition):
            short = self._by_known_values(name, condition)
        if (route := self._missing.get(name)) and _is_implied(route, condition):
            short = replace(short, missing=False)
        return short

    def _by_known_values(self, name: str, condition: Condition) -> Condition:
        if not condition.excluded:
            return condition
        rest = frozenset(filter(condition.__contains__, self._categories[name]))
        if rest and len(rest) <= max(len(condition.excluded), _FEW_VALUES):
            return Condition(rest, missing=condition.missing)
        return condition

    def _find_routes(self, models: Collection[Model]) -> None:
        # For each feature, the branches that such a value takes, and whether each is the largest.
        missing: dict[str, list[tuple[Condition, bool]]] = {}
        unseen: dict[str, list[tuple[Condition, bool]]] = {}
        for model in models:
            for position, region in regions(model):
                node = model.nodes[position]
                if (split := node.split) is None:
                    continue
                possible = region.get(split.feature) or any_value(model.tested[split.feature])
                rows = [model.nodes[child].rows for child in node.children]
                # Two models do not share their splits, so only one can point to its own.
                branches = [
                    (condition & possible, len(models) == 1 and size == max(rows))
                    for condition, size in zip(branch_conditions(split), rows, strict=True)
                ]
                if possible.missing:
                    missing.setdefault(split.feature, []).append(branches[split.missing])
                if isinstance(split, Match) and possible.only is None:
                    unseen.setdefault(split.feature, []).append(branches[split.unseen])
        for name, taken in missing.items():
            seen = any(name in model.trained_with_missing for model in models)
            if not seen and (route := self._route(name, taken)):
                self._missing[name] = route
        for name, taken in unseen.items():
            # Training did see the categories that were too rare to list.
            seen = any(name in model.tested and model.tested[name].n_rare for model in models)
            if not seen and (route := self._route(name, taken)):
                self._unseen[name] = route

    def _route(self, name: str, taken: Iterable[tuple[Condition, bool]]) -> _Route | None:
        like = Condition(self._categories[name] or None, missing=False)
        always_largest = True
        for condition, largest in taken:
            like &= condition
            always_largest &= largest
        if like.is_empty:
            return _Route(None) if always_largest else None
        # They all go the same way, so one category says it.
        return _Route(replace(like, only=frozenset([min(like.only)])) if like.only else like)


def _is_implied(route: _Route, condition: Condition) -> bool:
    """Whether a reader of the route's note would take its values to meet the condition."""
    if route.like is None:
        return not replace(condition, missing=False).is_empty
    return route.like & condition == route.like
