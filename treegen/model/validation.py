"""What the parts of every `Model` must satisfy. The rest of treegen relies on all of it."""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise

from treegen.errors import TreegenError
from treegen.model.conditions import Condition
from treegen.model.expressions import Expression, Predicate
from treegen.model.features import SEPARATORS, Feature, Value
from treegen.model.limits import MAX_NESTING, check_limit
from treegen.model.nodes import Cut, Match, Node
from treegen.model.values import kind_of


def check_expression(expression: Expression, features: Mapping[str, Feature], depth: int) -> None:
    check_limit("levels of and and or", depth, MAX_NESTING, "split the rule")
    if not isinstance(expression, Predicate):
        if len(expression.parts) < 2:
            raise TreegenError("an `all` or an `any` needs two conditions or more")
        for part in expression.parts:
            check_expression(part, features, depth + 1)
        return
    name, condition = expression.feature, expression.condition
    if name not in features:
        raise TreegenError(f"the condition on {name!r} names no listed feature")
    _check_values(condition.listed, features[name])
    if condition.has_bounds and features[name].kind != "number":
        raise TreegenError(f"{name!r} is not a number, so it has no thresholds")
    if condition.only is not None and (condition.has_bounds or condition.excluded):
        raise TreegenError(f"the condition on {name!r} lists its values, so it takes nothing else")
    if condition.is_empty or condition == Condition() or not condition.gt < condition.le:
        raise TreegenError(f"the condition on {name!r} holds for no value, or for all")


def check_feature(feature: Feature) -> None:
    if feature.kind not in ("text", "number", "boolean"):
        raise TreegenError(f"{feature.name!r} has the unknown type {feature.kind!r:.20}")
    marks = feature.decimal + feature.thousands
    usable = feature.decimal in (".", ",") and len(set(marks)) == len(marks)
    if not usable or (feature.kind != "number" and marks != "."):
        raise TreegenError(f"{feature.name!r} has a wrong decimal mark")
    trims_a_value = any(each.isalnum() or each in "\0+-" for each in feature.trim)
    needless_booleans = feature.booleans and feature.kind != "number"
    if trims_a_value or needless_booleans or not set(feature.thousands) <= set(SEPARATORS):
        raise TreegenError(f"{feature.name!r} is cleaned wrongly")
    if feature.any_type and (feature.kind != "text" or feature.missing):
        raise TreegenError(f"{feature.name!r} is not plain text, so remove its `any_type`")
    if feature.verbatim and (feature.kind != "text" or feature.is_cleaned):
        raise TreegenError(f"{feature.name!r} is cleaned, so remove its `verbatim`")
    _check_values(feature.categories, feature)
    if feature.spellings:
        _check_spellings(feature)
    for count in (feature.n_missing, feature.n_rare):
        if count is not None and (type(count) is not int or count < 0):
            raise TreegenError(f"{count!r:.20} is not a number of rows of {feature.name!r}")


def _check_spellings(feature: Feature) -> None:
    if len(feature.category_of) < len(feature.spellings):
        raise TreegenError(f"{feature.name!r} lists a spelling twice")
    categories = set(feature.categories)
    for spelling, category in feature.spellings:
        if feature.kind != "text" or category not in categories:
            raise TreegenError(f"{category!r} is not a listed category of {feature.name!r}")
        if spelling in feature.missing_tokens or spelling != spelling.strip(feature.trim):
            raise TreegenError(f"{spelling!r} cannot be a spelling in {feature.name!r}")


def _check_values(values: Collection[Value], feature: Feature) -> None:
    if values and feature.any_type:
        raise TreegenError(f"values of {feature.name!r} are named, so remove its `any_type`")
    for value in values:
        replaced = value in feature.missing_tokens or value in feature.category_of
        if kind_of(value) != feature.kind or replaced:
            raise TreegenError(f"{value!r} cannot be a value of {feature.name!r}")


def check_preorder(nodes: tuple[Node, ...]) -> None:
    expected = [0]
    for position, node in enumerate(nodes):
        if not expected or expected.pop() != position:
            raise TreegenError(f"node {position}: the nodes are not one tree in preorder")
        if node.children and not node.split:
            raise TreegenError(f"node {position}: it has children but no split")
        expected.extend(reversed(node.children))
    if expected:
        raise TreegenError(f"the nodes end before node {expected[-1]}, which a split leads to")


def check_counts(node: Node, root: Node, n_classes: int) -> None:
    """Either every node has counts or none has, and likewise weights."""
    counts = n_classes if root.counts else 0
    weights = counts if root.weights else 0
    if len(node.counts) != counts or len(node.weights) != weights:
        raise TreegenError("the counts do not match the classes")
    if counts and min(node.counts + node.weights) < 0:
        raise TreegenError("a count is negative")


def check_estimate(node: Node, n_classes: int) -> None:
    if not node.estimate:
        return
    if not len(node.estimate) == len(node.counts) == n_classes:
        raise TreegenError("the estimate does not match the classes")
    if min(node.estimate) < 0 or not math.isclose(sum(node.estimate), 1):
        raise TreegenError("the estimate is not probabilities that sum to 1")


def check_split(split: Cut | Match, children: int, features: Mapping[str, Feature]) -> None:
    if split.feature not in features:
        raise TreegenError(f"the split on {split.feature!r} names no listed feature")
    feature = features[split.feature]
    if isinstance(split, Cut):
        if feature.kind != "number":
            raise TreegenError(f"{feature.name!r} is not a number, so it has no thresholds")
        if not all(low < high for low, high in pairwise((-math.inf, *split.thresholds, math.inf))):
            raise TreegenError(f"the thresholds of {feature.name!r} must be finite and rising")
        ranges = len(split.thresholds) + 1
        branches = ranges + 1 if split.missing == ranges else ranges
        routes = {"missing": split.missing}
    else:
        values = [value for group in split.groups for value in group]
        _check_values(values, feature)
        if len(set(values)) < len(values):
            raise TreegenError(f"the split on {feature.name!r} repeats a value")
        branches = len(split.groups)
        routes = {"missing": split.missing, "unseen": split.unseen}
    if children != branches:
        raise TreegenError(f"the split has {branches} branches, and the node {children} children")
    for values_named, branch in routes.items():
        if branch not in range(branches):
            raise TreegenError(f"{values_named} values take branch {branch}, which does not exist")
