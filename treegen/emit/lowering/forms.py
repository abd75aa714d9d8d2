"""The forms of a model that outputs are made from, and the columns that each asks for."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from treegen.emit.lowering.simplify import Simplified, simplify, walk
from treegen.model import Feature, Match, Model, Value
from treegen.model.expressions import listed_values
from treegen.model.rules import Rule, rules


@dataclass(frozen=True)
class Forms:
    """Each is worked out once, for a back end, its fingerprint and any further outputs."""

    model: Model
    # Whether to leave out the tests that an earlier ordered rule has decided: see `narrow`.
    narrowed: bool = False

    def simplified(self, result: Callable[[int], Hashable]) -> Simplified:
        """`result` gives what the output returns for the leaf at a position."""
        return simplify(self.model, result, self.narrowed)

    @cached_property
    def rules(self) -> list[Rule]:
        return rules(self.model)

    @cached_property
    def rule_at(self) -> Mapping[int, Rule]:
        """By the position of the rule's leaf."""
        return {rule.position: rule for rule in self.rules}

    @cached_property
    def by_label(self) -> Simplified:
        """A leaf's result is its label."""
        return self.simplified(lambda position: self.model.nodes[position].label)

    @cached_property
    def by_rule(self) -> Simplified:
        """A leaf's result is its `Rule`, so that no two are merged."""
        return self.simplified(self.rule_at.__getitem__)


class Input(NamedTuple):
    feature: Feature
    # What trimmed text is replaced by: "" for a word that means missing, and its category for
    # another spelling. A category that no test names goes the way of any unseen text already.
    replacements: Mapping[str, str]
    # Named categories by the number that they spell; None if a number is an error here.
    codes: Mapping[float, str] | None


def columns_of(model: Model) -> dict[str, Feature]:
    """The tested features, sorted by name, as every language lists them.

    The model's own order follows its table or its rules. A change there must neither move a
    caller's arguments nor swap two identifiers that differ only in a numeric suffix.
    """
    return {name: model.tested[name] for name in sorted(model.tested)}


def inputs_of(model: Model, simplified: Simplified) -> list[Input]:
    """In column order."""
    named = listed_values(when for when, _ in simplified.ordered)
    for each in walk(simplified.tree):
        if split := each.split:
            groups = split.groups[:-1] if isinstance(split, Match) else ()
            named.setdefault(split.feature, set()).update(*groups)
    return [_input(each, named[each.name]) for each in model.features if each.name in named]


def _input(feature: Feature, named: set[Value]) -> Input:
    if feature.kind != "text":
        return Input(feature, {}, None)
    replacements = dict.fromkeys(feature.missing, "")
    replacements |= {text: category for text, category in feature.spellings if category in named}
    codes = {number: code for number, code in feature.codes.items() if code in named}
    return Input(feature, replacements, codes if feature.codes else None)
