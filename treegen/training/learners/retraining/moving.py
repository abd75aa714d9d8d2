"""In retraining: moving a threshold, with the subtrees on both its sides kept as they are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, Part, RowCounter, Schema, Window
from treegen.data.counting.counts import AnyCounts, Counts, Floats
from treegen.model import Cut
from treegen.training.growing.params import TreeParams
from treegen.training.growing.splitter import range_of_bins, threshold_between
from treegen.training.nodes import Level, TreeNode, levels, recount, sum_parts

# Moving a threshold and refitting the leaves alternate, which converges in a few rounds.
_ROUNDS = 3


class _Outcome(NamedTuple):
    """The rows of a node that would reach one leaf, if they all took that leaf's side."""

    node: TreeNode
    part: Part
    # Those that have any mass.
    statistics: list[int]
    # Shape (statistics,): what the leaf loses on a unit of mass, negated on the right side.
    costs: Floats


# For each node, arrays of its feature's values, with the loss of sending each value's rows left
# minus that of sending them right.
_Losses = dict[TreeNode, list[tuple[Floats, Floats]]]


def move_thresholds(
    counter: RowCounter, root: TreeNode, params: TreeParams, cost: float
) -> set[TreeNode]:
    """From the root down, wherever that clearly saves more than `cost`. Returns those moved."""
    moved: set[TreeNode] = set()
    for level in levels(counter, [(root, counter.select(ALL_FOLDS))]):
        movable = [(node, part) for node, part in level if _is_movable(node)]
        for _ in range(_ROUNDS):
            if movable:
                movable = _move(counter, movable, params, cost)
                moved.update(node for node, _ in movable)
    return moved


def _is_movable(node: TreeNode) -> bool:
    is_one_cut = isinstance(node.split, Cut) and len(node.split.thresholds) == 1
    has_two_sides = is_one_cut and len(node.children) == 2
    return has_two_sides and node.counts.total_mass > 0 and not node.frozen


def _move(counter: RowCounter, level: Level, params: TreeParams, cost: float) -> Level:
    """Try one move of each node, and return those that made it."""
    objective = params.objective
    trials = []
    forks = counter.fork([part for _, part in level])
    proposals = _propose(counter, level, params)
    for (node, part), fork, split in zip(level, forks, proposals, strict=True):
        if split:
            trials.append((node, part, TreeNode(node.counts, split, node.children), fork))
    if not trials:
        return []
    counts = recount(counter, [(trial, fork) for _, _, trial, fork in trials])
    moved = []
    for node, part, trial, _ in trials:
        leaves = node.leaves()
        loss = cost + sum(objective.loss(TreeNode(counts[leaf])) for leaf in leaves)
        has_room = all(
            counts[leaf].n_rows >= min(params.min_leaf, leaf.counts.n_rows) for leaf in leaves
        )
        if has_room and objective.is_clearly_less(loss, objective.tree_loss(node), node):
            node.split = trial.split
            for below in node.breadth_first()[1:]:
                below.counts = counts[below]
            moved.append((node, part))
    return moved


def _propose(counter: RowCounter, level: Level, params: TreeParams) -> list[Cut | None]:
    """Each node's best threshold if the leaves went on answering as they do."""
    outcomes = [each for side in (0, 1) for each in _outcomes(counter, level, side, params)]
    windows = {node: _room(node, counter.schema) for node, _ in level}
    if not params.all_cuts:
        windows = _narrowed(counter, outcomes, windows)
    losses: _Losses = {node: [] for node in windows}

    def add(counts: AnyCounts) -> None:
        for group, position in enumerate(counts.asked):
            losses[outcomes[position].node].append(_losses(counts, group, outcomes[position]))

    counter.inspect([windows[each.node]._replace(part=each.part) for each in outcomes], add)
    proposals: list[Cut | None] = []
    for node, window in windows.items():
        assert isinstance(node.split, Cut)
        gap = _best_gap(losses[node], window.low, window.high)
        if gap is None or gap[0] <= node.split.thresholds[0] < gap[1]:
            proposals.append(None)
        else:
            proposals.append(replace(node.split, thresholds=(threshold_between(*gap),)))
    return proposals


def _outcomes(counter: RowCounter, level: Level, side: int, params: TreeParams) -> list[_Outcome]:
    owners = {leaf: node for node, _ in level for leaf in node.children[side].leaves()}
    roots = [node.children[side] for node, _ in level]
    forks = counter.fork([part for _, part in level])
    descent = levels(counter, list(zip(roots, forks, strict=True)))
    parts = {leaf: part for below in descent for leaf, part in below if not leaf.split}
    sizes = sum_parts(counter, list(parts.values()))
    outcomes = []
    for (leaf, part), counts in zip(parts.items(), sizes, strict=True):
        if counts.n_rows:
            costs = np.array(params.objective.costs(leaf, counter.schema.n_statistics))
            outcomes.append(
                _Outcome(owners[leaf], part, list(counts.mass), -costs if side else costs)
            )
    return outcomes


def _room(node: TreeNode, schema: Schema) -> Window:
    """Where the threshold may go: not past another of the same feature below it."""
    assert node.split
    left, right = (_thresholds(child, node.split.feature) for child in node.children)
    feature = schema.positions[node.split.feature]
    return Window(None, feature, max(left, default=-math.inf), min(right, default=math.inf))


def _thresholds(root: TreeNode, feature: str) -> list[float]:
    splits = [node.split for node in root.breadth_first() if isinstance(node.split, Cut)]
    return [each for split in splits if split.feature == feature for each in split.thresholds]


def _narrowed(
    counter: RowCounter, outcomes: Sequence[_Outcome], windows: dict[TreeNode, Window]
) -> dict[TreeNode, Window]:
    """In a large table, exact values are counted only in the two bins around the best cut."""
    n_features = len(counter.schema.features)
    losses: _Losses = {node: [] for node in windows}

    def add(counts: AnyCounts) -> None:
        for row, position in enumerate(counts.asked):
            outcome = outcomes[position]
            group = row * n_features + windows[outcome.node].feature
            losses[outcome.node].append(_losses(counts, group, outcome))

    counter.count([outcome.part for outcome in outcomes], add)
    narrowed = dict(windows)
    for node, window in windows.items():
        bins = counter.schema.bins[window.feature]
        assert bins
        # The bins that hold the window's ends stand for all those beyond them.
        first, last = bins.edges.searchsorted([window.low, window.high])
        runs = [(np.clip(values, first, last), each) for values, each in losses[node]]
        if gap := _best_gap(runs, -math.inf, math.inf):
            low, high = range_of_bins(bins, *gap)
            narrowed[node] = window._replace(low=max(low, window.low), high=min(high, window.high))
    return narrowed


def _losses(counts: AnyCounts, group: int, outcome: _Outcome) -> tuple[Floats, Floats]:
    start, end = counts.starts[group : group + 2]
    if isinstance(counts, Counts):
        # A counter may skip the classes that a part lacks.
        present = counts.mass[:, start:end].any(axis=1)
        by_class = counts.mass[present, start:end] * outcome.costs[outcome.statistics, None]
        return counts.values[start:end], by_class.sum(axis=0)
    entries = slice(*counts.cell_starts[[start, end]])
    by_entry = counts.mass[entries] * outcome.costs[counts.strata[entries]]
    by_cell = np.bincount(counts.cells[entries] - start, by_entry)
    return counts.values[start:end], by_cell.astype(np.float64)


def _best_gap(
    runs: Sequence[tuple[Floats, Floats]], low: float, high: float
) -> tuple[float, float] | None:
    """The neighbouring values between which a cut loses least. They are clamped to this range."""
    values, losses = map(np.concatenate, zip(*runs, strict=True))
    order = np.lexsort((losses, values))[: np.count_nonzero(~np.isnan(values))]
    values, totals = values[order], np.cumsum(losses[order])[:-1]
    below, above = values[:-1], values[1:]
    # A value at an end of the range may be a clamped one, so no cut is placed beside it.
    cuts = np.flatnonzero((below < above) & (below > low) & (above < high))
    if not len(cuts):
        return None
    best = cuts[totals[cuts].argmin()]
    return float(below[best]), float(above[best])
