"""Conditions in the few words of a diff."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from treegen.model import Match, Model, Value
from treegen.model.conditions import Condition, Region, any_value
from treegen.model.describing.wording import condition_in_words, value_in_words
from treegen.model.nodes import branch_conditions
from treegen.model.tree import regions

# Up to this many categories are listed, even where a `not in` list would be shorter.
_FEW_VALUES = 3


@dataclass(frozen=True, slots=True)
class _Route:
    """Where a feature's missing values go, or its new categories."""

    # The known values that go the same way at every split; None if there are none, and they take
    # the branch with the most rows instead.
    like: Condition | None


class Wording:
    """Conditions in few words: `a = x`, and not `a != y or missing`.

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
        # In a hand-written tree every route is deliberate, so none is left to a note.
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
                # "The largest branch" is ambiguous where two models have different splits.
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
