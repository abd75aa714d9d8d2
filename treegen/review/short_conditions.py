"""Conditions in the few words of a diff."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from treegen.model import Match, Model, Value
from treegen.model.conditions import Condition, Region, any_value
from treegen.model.describing.wording import condition_in_words
from treegen.model.nodes import branch_conditions
from treegen.model.tree import regions

# Up to this many categories are listed, even where a `not in` list would be shorter.
_FEW_VALUES = 3


class Wording:
    """Conditions in few words: `a = x`, and not `a != y or missing`.

    A rule leaves out the values that training never saw, wherever one sentence can say where they
    go. Show `notes`, which are those sentences, once beside the rules. It leaves out only
    what holds for both models.
    """

    def __init__(self, old: Model, new: Model) -> None:
        models = old, new
        self._categories: dict[str, frozenset[Value]] = {}
        for model in models:
            for name, feature in model.tested.items():
                known = self._categories.get(name, frozenset())
                self._categories[name] = known.union(feature.categories)
        # An ordered rule may take such values before the tree sees them.
        self._start = "In the tree, a" if any(model.ordered for model in models) else "A"
        # The known values that go where a missing value or a new category does, at every split.
        self._missing: dict[str, Condition] = {}
        self._unseen: dict[str, Condition] = {}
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
            if alike := [spell(condition_in_words(*route, None)) for route in routes.items()]:
                notes.append(f"{self._start} {subject} counts as: {'; '.join(alike)}.")
        return notes

    def _in_words(self, name: str, condition: Condition, most: int | None) -> str:
        key = name, condition, most
        if (words := self._words.get(key)) is None:
            words = condition_in_words(name, self._shorten(name, condition), most)
            self._words[key] = words
        return words

    def _shorten(self, name: str, condition: Condition) -> Condition:
        short = condition
        if (like := self._unseen.get(name)) and like & condition == like:
            short = self._by_known_values(name, condition)
        if (like := self._missing.get(name)) and like & condition == like:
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
        # For each feature, the branches that such a value takes.
        missing: dict[str, list[Condition]] = {}
        unseen: dict[str, list[Condition]] = {}
        for model in models:
            for position, region in regions(model):
                if (split := model.nodes[position].split) is None:
                    continue
                possible = region.get(split.feature) or any_value(model.tested[split.feature])
                branches = [condition & possible for condition in branch_conditions(split)]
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

    def _route(self, name: str, taken: Iterable[Condition]) -> Condition | None:
        like = Condition(self._categories[name] or None, missing=False)
        for condition in taken:
            like &= condition
        if like.is_empty:
            return None
        # They all go the same way, so one category says it.
        return replace(like, only=frozenset([min(like.only)])) if like.only else like
