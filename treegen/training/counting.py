"""Giving what was learned the counts of all rows.

A sample leaves the way of a few rows in doubt: those very near a threshold, and those with a value
that a split never met. One pass counts the other rows in their leaves and hands these over. They
settle the splits, and are then counted too.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import ALL_FOLDS, Part, RowCounter, Schema
from treegen.data.counting.counts import Floats, Ints
from treegen.data.counting.memory import MemoryCounter, MemoryPart
from treegen.model import Cut, Match, Split, Value
from treegen.training.criteria import Criterion
from treegen.training.growing.categories import RareCategories
from treegen.training.growing.splitter import threshold_between
from treegen.training.learned import Learned
from treegen.training.nodes import (
    Level,
    Sums,
    TreeNode,
    as_sums,
    levels,
    recount,
    sum_parts,
    with_inner_nodes,
)
from treegen.training.run import Run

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


def count_all_rows(run: Run, learned: Learned) -> None:
    """The counts have no class weights. The tree loses the splits that they show to be idle."""
    root, sample, counter = learned.root, learned.sample, run.source.counter
    left_to_count = set(ALL_FOLDS) - set(learned.counted)
    if sample and not sample.is_whole:
        run.progress("Counting every row", 0, 1)
        ranges, sampled = _find_ranges(sample.counter, root, learned.kept, counter.schema.rows)
        counts = _settle(run, counter, counter.select(ALL_FOLDS), root, ranges, sampled)
    elif not left_to_count:
        return
    elif sample:
        # The tree was grown on nearly all the rows, so its thresholds are sharp already.
        part = sample.counter.select(left_to_count)
        counts = _settle(run, sample.counter, part, root, {}, {})
        if learned.counted:
            counts = {node: node.counts + more for node, more in counts.items()}
    else:
        counts = recount(counter, [(root, counter.select(ALL_FOLDS))])
    kept = learned.kept
    for node in root.bottom_up():
        node.counts = counts[node]
        if run.params.prune and not (node.required or node in kept):
            _drop_small_branches(node, run.params.min_leaf)
            if node.is_last_split and not _lowers_loss(run, node):
                node.make_leaf()


def count_rules(counter: RowCounter, learned: Learned) -> None:
    """Of a list, whose root takes the rows that meet no rule."""
    leaves = [*(leaf for _, leaf in learned.rules), learned.root]
    sums = as_sums(*counter.total_first_met([when for when, _ in learned.rules]))
    for leaf, counts in zip(leaves, sums, strict=True):
        leaf.counts = counts


def _drop_small_branches(node: TreeNode, min_leaf: int) -> None:
    if any(child.counts.n_rows < min_leaf for child in node.children):
        reached = [child for child in node.children if child.counts.n_rows]
        if len(reached) == 1:
            node.take_subtree(reached[0])
        else:
            node.make_leaf()


def _lowers_loss(run: Run, node: TreeNode) -> bool:
    """Whether a last split lowers the loss, which it does not if both sides answer alike."""
    as_leaf, *children = (
        run.params.objective.loss(TreeNode(run.target.weighted(each.counts)))
        for each in (node, *node.children)
    )
    return not math.isclose(as_leaf, sum(children))


def _settle(
    run: Run,
    counter: RowCounter,
    counted: Part,
    root: TreeNode,
    ranges: Mapping[TreeNode, _Range],
    sampled: Mapping[TreeNode, Sums],
) -> dict[TreeNode, Sums]:
    """Each node's counts, once each threshold is at its best place in its range."""
    schema = counter.schema
    tested = {schema.positions[node.split.feature] for node in root.breadth_first() if node.split}
    named = _nameable(schema, run.params.rare)
    leaves, in_doubt = _sort_rows(counter, [(root, counted)], ranges, named)
    rows, mass, table = counter.sift(list(leaves.values()), in_doubt, sorted(tested))
    handed_over = MemoryCounter(table)
    follows_subtrees = len(leaves) <= _MOST_FOLLOWED
    counts = dict(zip(leaves, as_sums(rows, mass), strict=True))
    criterion = run.params.criterion
    for level in levels(handed_over, [(root, handed_over.select_masses())]):
        for node, part in level:
            if node.split:
                position = handed_over.schema.positions[node.split.feature]
                numbers = handed_over.gather(part, position)
                node.split = _with_values(node.split, numbers, named.get(node.split.feature, {}))
            if node in ranges:
                low, high = ranges[node]
                near = part.index.compress((numbers > low) & (numbers < high))
                left, right = (
                    _log_likelihoods(handed_over, near, child, sampled, criterion, follows_subtrees)
                    for child in node.children
                )
                gains = left - right
                if table.weights is not None:
                    gains *= table.weights.take(near)
                if table.counts is not None:
                    gains *= table.counts.take(near)
                values = table.columns[position].values.take(near)
                threshold = _best_threshold(values, gains, low, high)
                node.split = replace(_cut(node), thresholds=(threshold,))
        reached = {node: part for node, part in level if not node.split and len(part.index)}
        for leaf, more in zip(reached, sum_parts(handed_over, list(reached.values())), strict=True):
            counts[leaf] += more
    return with_inner_nodes([root], counts)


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
) -> tuple[dict[TreeNode, _Range], dict[TreeNode, Sums]]:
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
    counts = dict(zip(leaves, sum_parts(sample, list(leaves.values())), strict=True))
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
    counter: RowCounter,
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
    sampled: Mapping[TreeNode, Sums],
    criterion: Criterion,
    follows_subtree: bool,
) -> Floats:
    """Of each row's target if it took this branch: at the leaf that it would reach, or here."""
    table, ends = counter.table, [(branch, MemoryPart(rows))]
    if follows_subtree:
        reached = (each for level in levels(counter, ends) for each in level)
        ends = [(node, part) for node, part in reached if not node.split]
    found = np.zeros(len(rows))
    for node, part in ends:
        likelihoods = criterion.log_likelihoods(sampled[node], table, part.index)
        found[rows.searchsorted(part.index)] = likelihoods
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
