"""JSON rules and their JSON Schema: any ordered rules, then one for each leaf of the tree."""

from collections.abc import Collection
from math import inf
from typing import Any, TypeVar

from treegen.code import Code
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms, columns_of
from treegen.emit.settings import Settings
from treegen.formats.json_entries import feature_entry
from treegen.model import Feature, Model, Value, plain_number
from treegen.model.conditions import Condition
from treegen.model.expressions import And, Expression, Predicate, conjuncts
from treegen.model.outputs import check_outputs, reason
from treegen.model.rules import Rule
from treegen.model.values import to_json

Listed = TypeVar("Listed", bound=Value | None)


def literal(value: Any) -> Code:
    return Code(to_json(value))


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    check_outputs(model, settings.outputs)
    features = [feature_entry(feature) for feature in columns_of(model).values()]
    for entry in features:
        entry.pop("categories", None)
        entry.pop("categorical", None)
        # The conditions list them, so a reader needs no further step.
        entry.pop("spellings", None)
    spelled: dict[tuple[str, Condition], Code] = {}

    def condition(item: tuple[str, Condition]) -> Code:
        # Neighbouring rules share most of their conditions.
        if item not in spelled:
            name, values = item
            spelled[item] = literal(condition_entry(name, _spelled_out(values, model.tested[name])))
        return spelled[item]

    def nested(expression: Expression) -> dict[str, Any]:
        if isinstance(expression, Predicate):
            name = expression.feature
            return condition_entry(name, _spelled_out(expression.condition, model.tested[name]))
        key = "all" if isinstance(expression, And) else "any"
        return {key: list(map(nested, expression.parts))}

    def conditions(rule: Rule) -> list[Code]:
        if not rule.is_ordered:
            return list(map(condition, rule.when.items()))
        return [literal(nested(part)) for part in conjuncts(rule.expression)]

    def figures(rule: Rule) -> dict[str, Any]:
        leaf, entry = rule.leaf, dict[str, Any]()
        if settings.counts and leaf.counts and leaf.label is not None:
            entry["rows"] = leaf.rows
            if model.has_probabilities and leaf.probabilities:
                entry["confidence"] = leaf.probabilities[model.classes.index(leaf.label)]
        if "probability" in settings.outputs:
            entry["probabilities"] = leaf.probabilities or None
        if "reason" in settings.outputs:
            entry["reason"] = reason(rule)
        return entry

    filters: dict[str, Any] = {"literal": literal, "condition": condition, "figures": figures}
    filters["conditions"] = conditions
    fields = {"rules": forms.rules, "features": features, "version": _version(model)}
    return TemplateInput(filters, fields)


def _version(model: Model) -> int:
    """The lowest that can say all of this model, so that older readers go on working."""
    if model.predicts_mean or any(feature.verbatim for feature in model.tested.values()):
        return 3
    return 2 if model.ordered else 1


def with_spellings(values: Collection[Listed], feature: Feature) -> list[Listed | str]:
    """The values, and then every other spelling of them."""
    listed = set(values)
    return [*values, *(text for text, category in feature.spellings if category in listed)]


def _spelled_out(condition: Condition, feature: Feature) -> Condition:
    return condition.with_listed(with_spellings(condition.listed, feature))


def condition_entry(name: str, condition: Condition) -> dict[str, Any]:
    entry: dict[str, Any] = {"feature": name}
    if condition.gt > -inf:
        entry["gt"] = plain_number(condition.gt)
    if condition.le < inf:
        entry["le"] = plain_number(condition.le)
    if condition.only is not None:
        entry["in"] = sorted(condition.only)
    elif condition.excluded or len(entry) == 1:
        entry["not_in"] = sorted(condition.excluded)
    if condition.missing:
        entry["missing"] = True
    return entry
