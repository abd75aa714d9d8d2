"""Bringing a tree that was grown on a sample to all the rows, in one pass.

The sample leaves the way of a few rows in doubt: those very near a threshold, and those with a
value that a split never met. The pass counts the other rows in their leaves and hands these over.
They settle the splits, and are then counted too.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import ALL_FOLDS, Part, Schema, TableCounter
from treegen.data.counting.counts import Floats, Ints, by_class
from treegen.data.counting.histograms import tally
from treegen.data.counting.memory import MemoryCounter, Rows
from treegen.model import Cut, Match, Split, Value
from treegen.model.options import Options
from treegen.training.growing.categories import RareCategories
from treegen.training.growing.thresholds import threshold_between
from treegen.training.nodes import (
    ClassCounts,
    Level,
    TreeNode,
    count_classes,
    levels,
    with_inner_nodes,
)

# A threshold may move past this many of the sample's rows, or this share of a small branch's.
_REACH_ROWS, _REACH_SHARE = 32, 0.02
# That is shortened so that about this many rows at most are handed over.
_MOST_NEAR = 250_000
# In a tree of up to this many leaves, a row near a threshold is followed down both subtrees.
_MOST_FOLLOWED = 128
# In a feature of more categories than this, those that a split never met are too common to fetch.
# They go unnamed, as rare ones do.
_MOST_CATEGORIES = 64

# Two of the sample's numbers at a node, between which its threshold may go.
_Range = tuple[float, float]


def count_all_rows(
    counter: TableCounter,
    sample: MemoryCounter,
    root: TreeNode,
    rare: RareCategories | None,
    fixed: Collection[TreeNode] = (),
) -> dict[TreeNode, ClassCounts]:
    """Settle the splits, and return each node's counts. The thresholds of `fixed` nodes stay.

    Neither counter has class weights.
    """
    ranges, sampled = _find_ranges(sample, root, fixed, counter.schema.rows)
    return _count(counter, counter.select(ALL_FOLDS), root, rare, ranges, sampled)


def count_in_memory(
    counter: MemoryCounter, folds: Collection[int], root: TreeNode, rare: RareCategories | None
) -> dict[TreeNode, ClassCounts]:
    """For a tree that was grown on nearly all the rows, whose thresholds are sharp already."""
    return _count(counter, counter.select(folds), root, rare, {}, {})


def _count(
    counter: TableCounter,
    counted: Part,
    root: TreeNode,
    rare: RareCategories | None,
    ranges: Mapping[TreeNode, _Range],
    sampled: Mapping[TreeNode, ClassCounts],
) -> dict[TreeNode, ClassCounts]:
    schema = counter.schema
    tested = {schema.positions[node.split.feature] for node in root.breadth_first() if node.split}
    named = _nameable(schema, rare)
    leaves, in_doubt = _sort_rows(counter, [(root, counted)], ranges, named)
    rows, mass, table = counter.sift(list(leaves.values()), in_doubt, sorted(tested))
    handed_over = MemoryCounter(replace(table, weights=None), Options())
    follows_subtrees = len(leaves) <= _MOST_FOLLOWED
    slots = {leaf: slot for slot, leaf in enumerate(leaves)}
    for level in levels(handed_over, [(root, handed_over.select(ALL_FOLDS))]):
        for node, part in level:
            if node.split:
                position = handed_over.schema.positions[node.split.feature]
                numbers = handed_over.gather(part, position)
                node.split = _with_values(node.split, numbers, named.get(node.split.feature, {}))
            if node in ranges:
                low, high = ranges[node]
                near = part.index.compress((numbers > low) & (numbers < high))
                left, right = (
                    _log_likelihoods(handed_over, near, child, sampled, follows_subtrees)
                    for child in node.children
                )
                gains = left - right
                if table.weights is not None:
                    gains *= table.weights.take(near)
                values = table.columns[position].values.take(near)
                threshold = _best_threshold(values, gains, low, high)
                node.split = replace(_cut(node), thresholds=(threshold,))
            elif not node.split:
                weights = None if table.weights is None else table.weights.take(part.index)
                more = tally(table.labels.take(part.index), weights, len(schema.classes))
                rows[slots[node]] += more[0]
                mass[slots[node]] += more[1]
    by_rows = by_class(rows)
    by_leaf = map(ClassCounts, by_rows, by_class(mass) if schema.unit else by_rows)
    return with_inner_nodes([root], dict(zip(leaves, by_leaf, strict=True)))


def _cut(node: TreeNode) -> Cut:
    assert isinstance(node.split, Cut)
    return node.split


def _nameable(schema: Schema, rare: RareCategories | None) -> dict[str, dict[int, Value]]:
    """For each feature, the categories that a split should name if it meets them, by position."""
    nameable = {}
    for position, feature in enumerate(schema.features):
        if 0 < len(feature.categories) <= _MOST_CATEGORIES:
            common = rare.common(feature, position) if rare else feature.categories
            nameable[feature.name] = {feature.categories.index(each): each for each in common}
    return nameable


def _unnamed(split: Match, categories: Iterable[Value]) -> tuple[Value, ...]:
    """None for a split that asks only whether a value is missing."""
    named = split.branch_of
    return tuple(category for category in categories if named and category not in named)


def _with_values(split: Split, values: NDArray[Any], nameable: Mapping[int, Value]) -> Split:
    """Values that the sample lacked keep their route, which the split must now record."""
    has_missing = (np.isnan(values) if isinstance(split, Cut) else values < 0).any()
    if has_missing and not split.saw_missing:
        split = replace(split, saw_missing=True)
    if isinstance(split, Cut):
        return split
    met = (nameable[code] for code in np.unique(values).tolist() if code in nameable)
    groups = list(split.groups)
    groups[split.unseen] = tuple(sorted(groups[split.unseen] + _unnamed(split, met)))
    return replace(split, groups=tuple(groups))


def _find_ranges(
    sample: MemoryCounter, root: TreeNode, fixed: Collection[TreeNode], n_rows: int
) -> tuple[dict[TreeNode, _Range], dict[TreeNode, ClassCounts]]:
    """Where each threshold may go, and the sample's counts at each node."""
    rows_per_sampled = n_rows / sample.schema.rows
    most = min(_REACH_ROWS, _MOST_NEAR / (2 * root.count_leaves() * rows_per_sampled))
    bounds, ranges, leaves = _bounds(root), {}, {}
    for level in levels(sample, [(root, sample.select(ALL_FOLDS))]):
        for node, part in level:
            if not node.split:
                leaves[node] = part
            if node in fixed or node not in bounds:
                continue
            (threshold,) = _cut(node).thresholds
            numbers = sample.gather(part, sample.schema.positions[_cut(node).feature])
            numbers = numbers.compress((numbers > bounds[node][0]) & (numbers < bounds[node][1]))
            n_below = np.count_nonzero(numbers <= threshold)
            if not (smaller := min(n_below, len(numbers) - n_below)):
                continue
            reach = math.ceil(min(most, _REACH_SHARE * smaller))
            numbers.partition([n_below - reach, n_below + reach - 1])
            near = numbers[n_below - reach : n_below + reach]
            low, high = float(near[0]), float(near[-1])
            # As with whole numbers: both neighbours are common, so none is likely to lie between.
            is_settled = reach > 2 and np.isin(near, (low, high)).all()
            if not is_settled and low < math.nextafter(high, -math.inf):
                ranges[node] = low, high
    counts = dict(zip(leaves, count_classes(sample, list(leaves.values())), strict=True))
    return ranges, with_inner_nodes([root], counts)


def _bounds(root: TreeNode) -> dict[TreeNode, _Range]:
    """For each single threshold: halfway to those of its feature above or below it in the tree.

    So no two can pass each other.
    """
    bounds: dict[TreeNode, _Range] = {}
    stack: list[tuple[TreeNode, tuple[TreeNode, ...]]] = [(root, ())]
    while stack:
        node, above = stack.pop()
        if isinstance(node.split, Cut):
            if len(node.split.thresholds) == 1 and len(node.children) == 2:
                bounds[node] = -math.inf, math.inf
            for other in above:
                if _cut(other).feature == node.split.feature:
                    _keep_clear(bounds, node, other)
                    _keep_clear(bounds, other, node)
            above += (node,)
        stack += ((child, above) for child in node.children)
    return bounds


def _keep_clear(bounds: dict[TreeNode, _Range], node: TreeNode, other: TreeNode) -> None:
    if node in bounds:
        (low, high), (own,) = bounds[node], _cut(node).thresholds
        for threshold in _cut(other).thresholds:
            middle = own / 2 + threshold / 2
            low, high = (max(low, middle), high) if threshold < own else (low, min(high, middle))
        bounds[node] = low, high


def _sort_rows(
    counter: TableCounter,
    level: Level,
    ranges: Mapping[TreeNode, _Range],
    named: Mapping[str, Mapping[int, Value]],
) -> tuple[dict[TreeNode, Part], list[Part]]:
    """The rows that are sure to reach each leaf, and those that some split leaves in doubt."""
    leaves: dict[TreeNode, Part] = {}
    in_doubt = []
    while level:
        leaves |= {node: part for node, part in level if not node.split}
        inner = [(node, part) for node, part in level if node.split]
        widened = [_with_doubt(counter.schema, node, ranges.get(node), named) for node, _ in inner]
        divided = counter.divide([part for _, part in inner], [split for split, _ in widened])
        level = []
        for (node, _), (_, doubtful), parts in zip(inner, widened, divided, strict=True):
            if doubtful is not None:
                in_doubt.append(parts.pop(doubtful))
            level += zip(node.children, parts, strict=True)
    return leaves, in_doubt


def _with_doubt(
    schema: Schema, node: TreeNode, near: _Range | None, named: Mapping[str, Mapping[int, Value]]
) -> tuple[Split, int | None]:
    """The node's split with one more branch for the rows in doubt, and that branch if any is."""
    assert node.split
    split, extra = node.split, len(node.children)
    feature = schema.features[schema.positions[split.feature]]
    may_meet_missing = not split.saw_missing and feature.n_missing != 0
    if isinstance(split, Match):
        new = _unnamed(split, named.get(feature.name, {}).values())
        if not (new or may_meet_missing):
            return split, None
        missing = extra if may_meet_missing else split.missing
        return replace(split, groups=(*split.groups, new), missing=missing), extra
    if near:
        thresholds = near[0], math.nextafter(near[1], -math.inf)
        missing = 1 if may_meet_missing else 2 * split.missing
        return replace(split, thresholds=thresholds, missing=missing), 1
    return (replace(split, missing=extra), extra) if may_meet_missing else (split, None)


def _log_likelihoods(
    counter: MemoryCounter,
    rows: Ints,
    branch: TreeNode,
    sampled: Mapping[TreeNode, ClassCounts],
    follows_subtree: bool,
) -> Floats:
    """Of each row's label if it took this branch: at the leaf that it would reach, or here."""
    table, ends = counter.table, [(branch, Rows(rows))]
    if follows_subtree:
        reached = (each for level in levels(counter, ends) for each in level)
        ends = [(node, part) for node, part in reached if not node.split]
    found = np.zeros(len(rows))
    for node, part in ends:
        log_rates = _log_rates(sampled[node], len(table.classes))
        found[rows.searchsorted(part.index)] = log_rates.take(table.labels.take(part.index))
    return found


def _best_threshold(numbers: Floats, gains: Floats, low: float, high: float) -> float:
    """`gains` holds what each row gains by going left. A tie goes to the middle."""
    values = np.concatenate([[low], numbers, [high]])
    gains = np.concatenate([[0], gains, [0]])
    order = np.lexsort((gains, values))
    values, totals = values[order], gains[order].cumsum()
    cuts = np.flatnonzero(values[:-1] < values[1:])
    ties = cuts[totals[cuts] == totals[cuts].max()]
    best = ties[len(ties) // 2]
    return threshold_between(float(values[best]), float(values[best + 1]))


def _log_rates(counts: ClassCounts, n_classes: int) -> Floats:
    """In whole numbers, whose sums do not depend on the processor."""
    least = 0.5 / (counts.n_rows + 1)
    rates = [max(counts.share(label), least) for label in range(n_classes)]
    return np.array([round(1024 * math.log(rate)) for rate in rates], np.float64)
