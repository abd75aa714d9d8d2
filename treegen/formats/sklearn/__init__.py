"""A fitted scikit-learn tree, with the steps in front of it, as a model over the raw columns.

`steps` traces each input of the tree back to one raw column, `splits` translates each test on that
column. Here the training rows are recovered, and the tests joined into multiway splits.
"""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from treegen.errors import TreegenError
from treegen.formats.sklearn.splits import SplitTranslator, feature_of
from treegen.formats.sklearn.steps import (
    EncodedColumn,
    RawColumn,
    check_step,
    checked_transformer,
    flatten,
    trace,
)
from treegen.model import Cut, Feature, Label, Model, Node, Split, Value, preorder
from treegen.model.assembling import builder
from treegen.model.conditions import Region, any_value
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.model.nodes import Branch
from treegen.model.values import checked_label, checked_text


def from_sklearn(
    fitted: Any, *, feature_names: Iterable[str] | None = None, target: str = "label"
) -> Model:
    """The model that answers as a fitted classification tree, or a Pipeline ending in one.

    The steps may be ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder,
    SimpleImputer and passthrough. `feature_names` names the raw columns in order; the default is
    the names seen in fitting, else x0, x1 and so on.
    """
    *steps, classifier = flatten(fitted) or [fitted]
    advice = "give a DecisionTreeClassifier, or a Pipeline that ends in one"
    if hasattr(classifier, "best_estimator_"):
        advice = "give its best_estimator_"
    check_step(classifier, [DecisionTreeClassifier, ExtraTreeClassifier], advice)
    if classifier.n_outputs_ > 1:
        raise TreegenError("cannot import a tree with several outputs; fit one for each target")
    tree = classifier.tree_
    check_size(depth=0, leaves=tree.n_leaves)
    first = checked_transformer(steps[0]) if steps else classifier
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
        if column.is_unchanged and not _could_be_boolean(classifier, index, column)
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
    classes = tuple(map(checked_label, classifier.classes_))
    nodes = _with_splits(counted_nodes(tree, classes), tree, translators)
    return Model(checked_text(target), classes, tuple(features.values()), fold(nodes, features))


def _could_be_boolean(classifier: Any, index: int, column: EncodedColumn) -> bool:
    """The tree keeps no types, so its thresholds are all that shows an input of 0 and 1."""
    tree = classifier.tree_
    # An infinite threshold only asks whether a value is missing.
    thresholds = tree.threshold[(tree.feature == index) & np.isfinite(tree.threshold)]
    # A random splitter cuts anywhere between the two, and an imputer's mean lies between them.
    if classifier.splitter == "random" or column.lookups:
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


def counted_nodes(tree: Any, classes: tuple[Label, ...]) -> list[Node]:
    """Each node of a scikit-learn `tree_` as a leaf."""
    shares = tree.value[:, 0]
    weights = shares * tree.weighted_n_node_samples[:, None]
    if not (weights >= 0).all():
        raise TreegenError("cannot import a tree with negative sample weights; fit without them")
    left, right = tree.children_left, tree.children_right
    leaves = left < 0
    counts = np.zeros(weights.shape, np.int64)
    counts[leaves] = _leaf_counts(weights[leaves], tree.n_node_samples[leaves])
    # Children come after their parent.
    for position in np.flatnonzero(~leaves)[::-1]:
        counts[position] = counts[left[position]] + counts[right[position]]
    if np.allclose(weights, counts, rtol=1e-13, atol=0):
        weights = weights[:, :0]
    rows = zip(shares.argmax(axis=1).tolist(), counts.tolist(), weights.tolist(), strict=True)
    return [Node(classes[best], tuple(count), tuple(weight)) for best, count, weight in rows]


def _leaf_counts(weights: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[Any]:
    """Shapes (leaves, classes) and (leaves,). Each leaf's counts add up to its rows."""
    if _are_counts(weights, rows):
        return np.rint(weights)
    # Under class weights, one factor per class turns every leaf's weights into its rows.
    factors, _, rank, _ = np.linalg.lstsq(weights, rows)
    if rank == weights.any(axis=0).sum() and _are_counts(weights * factors, rows):
        return np.rint(weights * factors)
    logging.getLogger("treegen").warning(
        "scikit-learn kept no rows per class for this tree, so the counts in mixed leaves are "
        "estimated from their weights; labels and probabilities are unaffected"
    )
    running = weights.cumsum(axis=1)
    running_rows: NDArray[np.float64] = np.rint(running / running[:, -1:] * rows[:, None])
    return np.diff(running_rows, axis=1, prepend=0)


def _are_counts(numbers: NDArray[np.float64], rows: NDArray[np.intp]) -> bool:
    whole = np.rint(numbers)
    close = np.allclose(numbers, whole.clip(0), rtol=1e-9, atol=1e-6)
    return close and np.array_equal(whole.sum(axis=1), rows)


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
