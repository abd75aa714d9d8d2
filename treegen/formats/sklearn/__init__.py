"""A fitted scikit-learn tree, with the steps in front of it, as a model over the raw columns.

`steps` traces each input of the tree back to one raw column, `splits` translates each test on that
column, and `leaves` recovers the training rows. Here the tests are joined into multiway splits.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from treegen.errors import TreegenError
from treegen.formats.sklearn.leaves import class_nodes, mean_nodes, target_deviation
from treegen.formats.sklearn.splits import SplitTranslator, feature_of
from treegen.formats.sklearn.steps import (
    EncodedColumn,
    RawColumn,
    check_step,
    checked_transformer,
    flatten,
    trace,
)
from treegen.model import Cut, Feature, Model, Node, Split, Value, preorder
from treegen.model.assembling import builder
from treegen.model.conditions import Region, any_value
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.model.nodes import Branch
from treegen.model.values import checked_label, checked_text

_TREES = DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor


def from_sklearn(
    fitted: Any, *, feature_names: Iterable[str] | None = None, target: str = "label"
) -> Model:
    """The model that answers as a fitted tree, or a Pipeline ending in one.

    The steps may be ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder,
    SimpleImputer and passthrough. `feature_names` names the raw columns in order; the default is
    the names seen in fitting, else x0, x1 and so on.
    """
    *steps, estimator = flatten(fitted) or [fitted]
    advice = "give a DecisionTreeClassifier or DecisionTreeRegressor, or a Pipeline ending in one"
    if hasattr(estimator, "best_estimator_"):
        advice = "give its best_estimator_"
    check_step(estimator, _TREES, advice)
    if estimator.n_outputs_ > 1:
        raise TreegenError("cannot import a tree with several outputs; fit one for each target")
    tree = estimator.tree_
    check_size(depth=0, leaves=tree.n_leaves)
    first = checked_transformer(steps[0]) if steps else estimator
    raw_columns = [RawColumn(name) for name in _column_names(first, feature_names)]
    columns = trace(steps, [EncodedColumn(raw) for raw in raw_columns])
    if len(columns) != tree.n_features:
        raise TreegenError("the steps do not give the tree's columns; fit the pipeline as a whole")

    tested = {index: columns[index] for index in tree.feature[tree.feature >= 0].tolist()}
    cut = {column.raw for column in tested.values() if column.is_unchanged}
    needed = {column.raw for column in tested.values()}
    numeric = {
        column.raw
        for index, column in tested.items()
        if column.is_unchanged and not _could_be_boolean(estimator, index, column)
    }
    features = {
        raw.name: feature_of(raw, cut=raw in cut, booleans=raw not in numeric)
        for raw in raw_columns
        if raw in needed
    }
    translators = {
        index: SplitTranslator(column, features[column.raw.name])
        for index, column in tested.items()
    }
    is_mean = is_regressor(estimator)
    classes = () if is_mean else tuple(map(checked_label, estimator.classes_))
    leaves = mean_nodes(tree) if is_mean else class_nodes(tree, classes)
    return Model(
        checked_text(target),
        classes,
        tuple(features.values()),
        fold(_with_splits(leaves, tree, translators), features),
        objective="mean" if is_mean else "label",
        deviation=target_deviation(estimator) if is_mean else None,
    )


def _could_be_boolean(estimator: Any, index: int, column: EncodedColumn) -> bool:
    """The tree keeps no types, so its thresholds are all that shows an input of 0 and 1."""
    tree = estimator.tree_
    # An infinite threshold only asks whether a value is missing.
    thresholds = tree.threshold[(tree.feature == index) & np.isfinite(tree.threshold)]
    # A random splitter cuts anywhere between the two, and an imputer's mean lies between them.
    if estimator.splitter == "random" or column.lookups:
        return all(0 <= threshold < 1 for threshold in thresholds)
    return all(threshold == 0.5 for threshold in thresholds)


def _column_names(first: Any, given: Iterable[str] | None) -> list[str]:
    width = first.n_features_in_
    if given is None:
        given = getattr(first, "feature_names_in_", [f"x{index}" for index in range(width)])
    # A frame's columns may be numbered.
    names = [checked_text(str(name)) for name in ([given] if isinstance(given, str) else given)]
    if len(names) != width or len(set(names)) != width:
        raise TreegenError(f"feature_names should be {width} distinct names, one per raw column")
    return names


def _with_splits(
    nodes: list[Node], tree: Any, translators: dict[int, SplitTranslator]
) -> list[Node]:
    """The nodes in scikit-learn's numbering, each with its test. Some may share a child."""
    nodes = list(nodes)
    arrays = tree.children_left, tree.children_right, tree.feature, tree.threshold
    rows = zip(*(array.tolist() for array in (*arrays, tree.missing_go_to_left)), strict=True)
    for position, (left, right, index, threshold, nan_left) in enumerate(rows):
        if left < 0:
            continue
        targets = {"left": left, "right": right}
        for split, sides in reversed(translators[index](threshold, nan_left)):
            children = tuple(targets[side] for side in sides)
            targets["next"] = len(nodes)
            nodes.append(replace(nodes[position], label=None, split=split, children=children))
        nodes[position] = nodes.pop()
    return nodes


def check_size(*, depth: int, leaves: int) -> None:
    check_limit("levels", depth, MAX_DEPTH, "fit the tree with max_depth")
    check_limit("leaves", leaves, MAX_LEAVES, "fit the tree with max_leaf_nodes")


def fold(nodes: Sequence[Node], features: Mapping[str, Feature]) -> tuple[Node, ...]:
    """A tree, in preorder, with the same label and probabilities for every row."""

    def split_of(node: Node) -> tuple[Split | None, list[Node]]:
        return node.split, [nodes[child] for child in node.children]

    folded = [nodes[0]]
    leaves = 1
    stack: list[tuple[int, Region, int]] = [(0, {}, 0)]
    while stack:
        position, region, depth = stack.pop()
        node = folded[position]
        if node.split is None:
            continue
        name = node.split.feature
        possible = region.get(name) or any_value(features[name])
        branches = builder.fuse(name, type(node.split), [(possible, node)], split_of)
        by_range = isinstance(node.split, Cut) and possible.only is None
        branches = builder.in_range_order(branches) if by_range else _grouped(branches)
        if len(branches) == 1:
            folded[position] = branches[0][1]
            stack.append((position, region, depth))
            continue
        leaves += len(branches) - 1
        check_size(depth=depth + 1, leaves=leaves)
        children = tuple(range(len(folded), len(folded) + len(branches)))
        split = _split(node.split, branches, by_range)
        folded[position] = replace(node, split=split, children=children)
        for child, (condition, below) in zip(children, branches, strict=True):
            folded.append(below)
            stack.append((child, {**region, name: condition}, depth + 1))
    return preorder(folded)


def _grouped(branches: list[Branch[Node]]) -> list[Branch[Node]]:
    """One branch for all the leaves that say the same: by value, then missing, then the rest."""

    def outcome(node: Node) -> Hashable:
        return id(node) if node.split else (node.label, node.probabilities)

    def order(branch: Branch[Node]) -> tuple[bool, bool, Value]:
        values = branch[0].only
        return values is None, not values, min(values or [0])

    joined = builder.join(branches, outcome)
    return sorted(((condition, _summed(alike)) for condition, alike in joined), key=order)


def _summed(alike: list[Node]) -> Node:
    # Several branches may lead to one node, whose rows count once.
    nodes = list({id(node): node for node in alike}.values())
    counts = tuple(map(sum, zip(*(node.counts for node in nodes), strict=True)))
    weights = tuple(map(sum, zip(*(node.weights for node in nodes), strict=True)))
    return replace(nodes[0], counts=counts, weights=weights)


def _split(first: Split, branches: list[Branch[Node]], by_range: bool) -> Split:
    conditions = [condition for condition, _ in branches]
    # Missing or unseen values that cannot arrive here still need a route.
    usual = max(range(len(branches)), key=lambda index: branches[index][1].rows)
    if not by_range and conditions[-1].only is None:
        usual = len(branches) - 1
    split_from = builder.cut_from if by_range else builder.match_from
    split = split_from(first.feature, conditions, usual)
    # scikit-learn does not record where it saw missing values, but a special route suggests it.
    seen = first.saw_missing and conditions[split.missing].missing
    return replace(split, saw_missing=seen or split.missing != usual)
