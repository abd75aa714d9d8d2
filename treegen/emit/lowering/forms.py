"""The forms of a model that outputs are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from treegen.emit.lowering.simplify import Simplified, simplify
from treegen.model import Model
from treegen.model.rules import Rule, rules


@dataclass(frozen=True)
class Forms:
    """Each is worked out once, for a back end, its fingerprint and any further outputs."""

    model: Model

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
        return simplify(self.model, lambda position: self.model.nodes[position].label)

    @cached_property
    def by_leaf(self) -> Simplified:
        """A leaf's result is its position, so that no two are merged."""
        return simplify(self.model, lambda position: position)
