"""Taking a model's ordered rules off, and putting others on."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from treegen.model import Model, Node, OrderedRule
from treegen.model.expressions import Expression
from treegen.model.nodes import Origin


class Entry(NamedTuple):
    """An ordered rule together with its leaf, outside any model."""

    when: Expression
    leaf: Node
    name: str | None = None
    origin: Origin = "written"


def entries(model: Model, *origins: Origin) -> list[Entry]:
    """The ordered rules of these origins, or else all."""
    return [
        Entry(rule.when, model.nodes[rule.position], rule.name, rule.origin)
        for rule in model.ordered
        if not origins or rule.origin in origins
    ]


def with_ordered(model: Model, listed: Iterable[Entry]) -> Model:
    """The model's tree after these rules, in place of any that it had."""
    nodes = list(model.tree_nodes)
    ordered = []
    for entry in listed:
        ordered.append(OrderedRule(entry.name, entry.when, len(nodes), entry.origin))
        # Without rows there is no rate to give, unless retraining has kept the old one.
        has_rate = entry.leaf.rows or (entry.origin == "learned" and entry.leaf.estimate)
        nodes.append(entry.leaf if has_rate else Node(entry.leaf.label))
    return replace(model, nodes=tuple(nodes), ordered=tuple(ordered))
