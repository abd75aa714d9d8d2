"""A model as rules: its ordered ones, then for each leaf the values that lead there."""

import hashlib
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field, replace

from treegen.errors import Unsupported
from treegen.model import Model, Node, OrderedRule, Split
from treegen.model.conditions import Condition, Region, any_value
from treegen.model.describing.wording import expression_in_words, region_in_words, rule_title
from treegen.model.expressions import And, Expression, Predicate, from_region
from treegen.model.nodes import branch_conditions
from treegen.model.tree import regions
from treegen.system.garbage_collection import collector_paused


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


@dataclass(frozen=True, slots=True)
class Rule:
    # Made from the conditions alone, so a rule keeps its id when the rest of the tree changes.
    id: str
    # Its place in `rules`, from 1, for people to call it by.
    number: int
    # The leaf, and its position in `Model.nodes`.
    leaf: Node = field(hash=False)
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
        rule_id, number = _new_id(text, found), len(model.ordered) + len(found) + 1
        found[rule_id] = Rule(rule_id, number, model.nodes[position], position, when, model)
    of_tree = list(found.values())
    # The tree takes its ids first, so that no ordered rule can change one.
    first: list[Rule] = []
    repeats: Counter[str] = Counter()
    for number, each in enumerate(model.ordered, 1):
        text = _canonical_expression(each.when)
        repeats[text] += 1
        rule_id = _new_id(f"ordered {repeats[text]} {text}", found)
        leaf = model.nodes[each.position]
        found[rule_id] = Rule(rule_id, number, leaf, each.position, each, model)
        first.append(found[rule_id])
    return first + of_tree


def rule_numbers(model: Model) -> dict[int, int]:
    """By the position of each rule's leaf. A leaf that no input reaches is no rule."""
    return {rule.position: rule.number for rule in rules(model)}


def rule_in_words(rule: Rule, most: int | None = None) -> str:
    """The conditions of an ordered rule or of a leaf, which hold of every row that it answers."""
    if rule.is_ordered:
        return expression_in_words(rule.expression, most)
    if rule.model.ordered and not rule.when:
        return "otherwise"
    return region_in_words(rule.when, most)


def title_of(rule: Rule) -> str:
    """How a message names an ordered rule or a leaf."""
    if rule.is_ordered:
        return rule_title(rule.index, rule.name)
    return f"rule {rule.number} ({rule.id})" if rule.model.depth else "the ELSE"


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
