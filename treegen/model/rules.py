"""A model as rules: its ordered ones, then for each leaf the values that lead there."""

import hashlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import TypeVar

from treegen.errors import Unsupported
from treegen.model import Cut, Feature, Model, Node, OrderedRule, Split
from treegen.model.conditions import Condition, Region
from treegen.model.expressions import And, Expression, Predicate, from_region
from treegen.system.garbage_collection import collector_paused

__all__ = [
    "Branch",
    "Child",
    "Condition",
    "Region",
    "Rule",
    "any_value",
    "branch_conditions",
    "branch_labels",
    "reachable_branches",
    "regions",
    "rules",
]

Child = TypeVar("Child")
# The values that take a branch, and where it leads.
Branch = tuple[Condition, Child]

_ANY_VALUE = Condition()
_ANY_BOOLEAN = Condition(frozenset({False, True}))


def any_value(feature: Feature) -> Condition:
    return _ANY_BOOLEAN if feature.kind == "boolean" else _ANY_VALUE


def branch_conditions(split: Split) -> list[Condition]:
    """The values that take each branch. The sets are disjoint and cover every value."""
    if isinstance(split, Cut):
        bounds = (-inf, *split.thresholds, inf)
        ranges = [
            Condition(gt=bounds[branch], le=bounds[branch + 1], missing=branch == split.missing)
            for branch in range(len(bounds) - 1)
        ]
        if split.missing == len(ranges):
            ranges.append(Condition(frozenset()))
        return ranges
    conditions = [
        Condition(frozenset(group), missing=branch == split.missing)
        for branch, group in enumerate(split.groups)
    ]
    others = (group for branch, group in enumerate(split.groups) if branch != split.unseen)
    conditions[split.unseen] = Condition(
        excluded=frozenset().union(*others), missing=split.unseen == split.missing
    )
    return conditions


def reachable_branches(
    split: Split, children: Iterable[Child], possible: Condition
) -> list[Branch[Child]]:
    """The branches that some of the `possible` values take, each with those values."""
    conditions = branch_conditions(split)
    if possible is not _ANY_VALUE:
        conditions = [condition & possible for condition in conditions]
    branches = zip(conditions, children, strict=True)
    return [(condition, child) for condition, child in branches if not condition.is_empty]


def branch_labels(model: Model, split: Split, region: Region) -> list[tuple[Condition, Region]]:
    """For a drawing of a split that `region` reaches: each branch's test, and the region below.

    A test is true of all that takes its branch, and leaves out values that cannot come this far.
    """
    possible = region.get(split.feature) or any_value(model.tested[split.feature])
    labels: list[tuple[Condition, Region]] = []
    for condition in branch_conditions(split):
        taken = condition & possible
        if not taken.is_empty:
            # Bounds and exclusions from above would only repeat what the drawing shows there.
            condition = replace(condition, missing=taken.missing) if taken.only is None else taken
        labels.append((condition, {**region, split.feature: taken}))
    return labels


def regions(
    model: Model, root: int = 0, within: Region | None = None
) -> Iterator[tuple[int, Region]]:
    """Each node of the tree that some input reaches, in preorder, with the inputs that reach it.

    Or else those from `root` down, with their inputs `within` a region.
    Ordered rules play no part: they may take some or all of those inputs first.
    """
    stack: list[tuple[int, Region]] = [(root, within or {})]
    while stack:
        position, region = stack.pop()
        yield position, region
        node = model.nodes[position]
        if node.split is None:
            continue
        name = node.split.feature
        possible = region.get(name) or any_value(model.tested[name])
        for condition, child in reversed(reachable_branches(node.split, node.children, possible)):
            stack.append((child, {**region, name: condition}))


@dataclass(frozen=True, slots=True)
class Rule:
    # Made from the conditions alone, so a rule keeps its id when the rest of the tree changes.
    id: str
    # The leaf, and its position in `Model.nodes`.
    leaf: Node
    position: int
    # The rule as `Model.ordered` holds it, or else the leaf's region in the tree.
    source: OrderedRule | Region = field(hash=False)
    model: Model = field(compare=False, repr=False)

    @property
    def is_ordered(self) -> bool:
        return isinstance(self.source, OrderedRule)

    @property
    def index(self) -> int:
        """An ordered rule's place in `Model.ordered`."""
        return self.position - len(self.model.tree_nodes)

    @property
    def name(self) -> str | None:
        return self.source.name if isinstance(self.source, OrderedRule) else None

    @property
    def expression(self) -> Expression:
        """What a row must meet, besides failing the ordered rules that come before."""
        if isinstance(self.source, OrderedRule):
            return self.source.when
        return from_region(self.source)

    @property
    def when(self) -> Region:
        """A leaf's conditions, in the order that the tree first asks for each feature."""
        if isinstance(self.source, OrderedRule):
            raise Unsupported("this needs a model that is only a tree, with no ordered rules")
        return self.source


@collector_paused()
def rules(model: Model) -> list[Rule]:
    """The ordered rules, then one per reachable leaf. The first that a row meets answers it.

    Of the tree's rules, exactly one matches any row.
    """
    found: dict[str, Rule] = {}
    spellings: dict[tuple[str, Condition], str] = {}
    for position, region in regions(model):
        if model.nodes[position].split:
            continue
        when = {
            name: condition
            for name, condition in region.items()
            if condition != any_value(model.tested[name])
        }
        for item in when.items():
            if item not in spellings:
                spellings[item] = _canonical(*item)
        text = "".join(sorted(spellings[item] for item in when.items()))
        rule_id = _new_id(text, found)
        found[rule_id] = Rule(rule_id, model.nodes[position], position, when, model)
    of_tree = list(found.values())
    # The tree takes its ids first, so that no ordered rule can change one.
    first: list[Rule] = []
    repeats: Counter[str] = Counter()
    for each in model.ordered:
        text = _canonical_expression(each.when)
        repeats[text] += 1
        rule_id = _new_id(f"ordered {repeats[text]} {text}", found)
        found[rule_id] = Rule(rule_id, model.nodes[each.position], each.position, each, model)
        first.append(found[rule_id])
    return first + of_tree


def _new_id(text: str, taken: Container[str]) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()
    # The letter stops a spreadsheet from reading an id such as 12e45678 as a number.
    short = f"r{digest[:8]}"
    return f"r{digest[:16]}" if short in taken else short


def _canonical_expression(expression: Expression) -> str:
    if isinstance(expression, Predicate):
        return _canonical(expression.feature, expression.condition)
    parts = "".join(sorted(map(_canonical_expression, expression.parts)))
    return f"and({parts})" if isinstance(expression, And) else f"or({parts})"


def _canonical(name: str, condition: Condition) -> str:
    only = None if condition.only is None else sorted(condition.only)
    bounds = float(condition.gt), float(condition.le)
    return ascii((name, only, sorted(condition.excluded), bounds, condition.missing))
