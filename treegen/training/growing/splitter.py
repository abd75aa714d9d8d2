"""The best split of each node: first its feature, from binned counts, then the exact test."""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import Bins, Part, RowCounter, Schema, Window
from treegen.data.counting.counts import AnyCounts, Flags, Floats, Ints
from treegen.model import Cut, Feature, Match, Split
from treegen.training.growing.categories import RARE
from treegen.training.growing.params import TreeParams
from treegen.training.growing.partitions import Partitions, best_partitions
from treegen.training.nodes import Sums, TreeNode

_LARGEST = sys.float_info.max


class Candidates(NamedTuple):
    # Where to seek the exact split: the best features, or all binned ones if bins hide every cut.
    windows: list[Window]
    # Whether the best gain is more than chance would give.
    significant: bool


class SplitInfo(NamedTuple):
    gain: float
    split: Split
    children: list[TreeNode]


def best_features(
    counter: RowCounter, parts: Sequence[Part], params: TreeParams, n_best: int = 1
) -> list[Candidates]:
    schema = counter.schema
    n_features = len(schema.features)
    binned = [feature for feature, bins in enumerate(schema.bins) if bins and not bins.exact]
    barred = np.array([feature.name in params.barred for feature in schema.features])
    if params.first is not None:
        barred = np.arange(n_features) != params.first
    binned = [feature for feature in binned if not barred[feature]]
    directions = _directions(schema, params)
    bins = [None] * n_features if params.all_cuts else schema.bins
    chosen: dict[int, Candidates] = {}

    def rank(counts: AnyCounts) -> None:
        categorical = np.tile(schema.categorical, len(counts.asked))
        if params.rare:
            counts = params.rare.pooled(counts, np.tile(np.arange(n_features), len(counts.asked)))
        partition = partial(
            best_partitions,
            counts,
            categorical,
            params,
            directions=np.tile(directions, len(counts.asked)),
        )
        found = partition(penalize=True)
        best_nats = choose(counts, found, np.ones(len(counts.asked), bool))
        if not (params.prune or params.multiway) and (no_better := best_nats <= 0).any():
            # The node will be split all the same. With nothing better than luck, the penalties
            # would only pick the feature of the fewest values.
            wanted = np.repeat(no_better, n_features)
            found = partition(penalize=False, wanted=wanted)
            choose(counts, found, no_better)

    def choose(counts: AnyCounts, found: Partitions, wanted: Flags) -> Floats:
        """Record the candidates of the wanted parts, and return each part's best gain."""
        # Each feature counts the same rows, so a part's totals are those of its first group.
        mass, n_samples = found.totals[:, ::n_features], found.n_samples[::n_features]
        # The gain over all the node's rows is the logarithm of the odds for the split.
        nats = found.gain.reshape(-1, n_features) * n_samples[:, None]
        nats[:, barred] = -np.inf
        merit = _gain_ratio(nats, found.split_entropy) if params.gain_ratio else nats
        ranked = np.argsort(-merit, axis=1, kind="stable")[:, :n_best]
        best_nats: Floats = nats[np.arange(len(nats)), ranked[:, 0]]
        significant = best_nats > params.criterion.significance_level(mass, n_samples, n_features)
        significant &= best_nats / n_samples * mass.sum(axis=0) >= params.min_gain
        for row in np.flatnonzero(wanted).tolist():
            position, first = int(counts.asked[row]), row * n_features
            part = parts[position]
            windows = [
                Window(part, feature, *_around_cut(bins[feature], counts, found, first + feature))
                for feature in ranked[row].tolist()
                if merit[row, feature] > -math.inf
            ]
            windows = windows or [Window(part, feature) for feature in binned]
            chosen[position] = Candidates(windows, significant[row])
        return best_nats

    counter.count(parts, rank)
    return [chosen[position] for position in range(len(parts))]


def _directions(schema: Schema, params: TreeParams) -> Ints:
    """Per feature: 1 if the answer may only rise with it, -1 if only fall, or 0."""
    directions = np.zeros(len(schema.features), np.intp)
    for name, rises in params.monotone.rises.items() if params.monotone else ():
        # A first split that the user demands is made even where the rows go the other way.
        if schema.positions[name] != params.first:
            directions[schema.positions[name]] = 1 if rises else -1
    return directions


def _gain_ratio(gain: Floats, split_entropy: Floats) -> Floats:
    """As in C4.5, only among features of at least average gain, so that a sliver cannot win."""
    usable = gain > -np.inf
    total = np.where(usable, gain, 0).sum(axis=1, keepdims=True)
    average = total / np.maximum(usable.sum(axis=1, keepdims=True), 1)
    least = np.minimum(average, gain.max(axis=1, keepdims=True))
    ratio = np.where(gain > 0, gain / np.maximum(split_entropy.reshape(gain.shape), 1e-12), gain)
    # Single precision ties the ratios that differ only by rounding.
    return np.where(gain >= least, ratio.astype(np.float32), -np.inf).astype(np.float64)


def _around_cut(
    bins: Bins | None, counts: AnyCounts, found: Partitions, group: int
) -> tuple[float, float]:
    """The range of values in which to seek the exact threshold."""
    if bins is None:
        return -math.inf, math.inf
    cell = found.order[found.end[group] - 1]
    return range_of_bins(bins, *counts.values[cell : cell + 2].tolist())


def range_of_bins(bins: Bins, below: float, above: float) -> tuple[float, float]:
    """The window that holds these two bins."""
    low = float(bins.edges[int(below) - 1]) if below else -math.inf
    high = float(bins.edges[int(above)]) if above < len(bins.edges) else math.inf
    return low, math.nextafter(high, math.inf)


def best_splits(
    counter: RowCounter, windows: Sequence[Window], params: TreeParams
) -> list[SplitInfo | None]:
    """Each window's best split, if it has any."""
    schema = counter.schema
    directions = _directions(schema, params)
    chosen: list[SplitInfo | None] = [None] * len(windows)

    def split_batch(counts: AnyCounts) -> None:
        asked = [windows[position] for position in counts.asked]
        features = np.array([window.feature for window in asked])
        categorical = schema.categorical[features]
        if params.rare:
            counts = params.rare.pooled(counts, features)
        barred = _barred_cuts(counts, asked)
        found = best_partitions(
            counts,
            categorical,
            params,
            penalize=params.prune,
            barred=barred,
            directions=directions[features],
        )
        branches = _branch_of_cells(counts, found, categorical & params.multiway)
        last_rows = counts.by_cell(counts.rows).take(counts.starts[1:] - 1).tolist()
        for group, (children, values) in enumerate(_children(counts, branches)):
            if (gain := float(found.gain[group])) > -math.inf:
                feature = schema.features[features[group]]
                split = _make_split(feature, children, values, last_rows[group], params.multiway)
                chosen[counts.asked[group]] = SplitInfo(gain, split, children)

    if windows:
        counter.inspect(windows, split_batch)
    return chosen


def _barred_cuts(counts: AnyCounts, windows: Sequence[Window]) -> Flags:
    """The cells above which no threshold can be placed."""
    sizes = np.diff(counts.starts)
    values, following = counts.values, np.append(counts.values[1:], np.nan)
    low, high = np.repeat([(window.low, window.high) for window in windows], sizes, axis=0).T
    # Clamping hides the true neighbour of a cut beside the window's ends.
    barred: Flags = ((values == low) & (low > -np.inf)) | ((following == high) & (high < np.inf))
    barred &= ~np.isnan(following)
    # No finite number lies between -inf and the least double.
    barred |= following == -sys.float_info.max
    return barred


def _branch_of_cells(counts: AnyCounts, found: Partitions, multiway: Flags) -> Ints:
    """A group's least value takes its first branch."""
    sizes = np.diff(counts.starts)
    firsts = np.repeat(counts.starts[:-1], sizes)
    side = np.zeros(len(firsts), bool)
    for begin, end in zip(found.begin.tolist(), found.end.tolist(), strict=True):
        side[found.order[begin:end]] = True
    one_each = np.arange(len(firsts)) - firsts
    return np.where(np.repeat(multiway, sizes), one_each, side != side[firsts])


def _children(counts: AnyCounts, branches: Ints) -> Iterator[tuple[list[TreeNode], list[Floats]]]:
    """For each group, branch by branch: a leaf with the counts, and the values in order."""
    n_branches = np.maximum.reduceat(branches, counts.starts[:-1]) + 1
    group_bounds = np.append(0, np.cumsum(n_branches))
    # Number the branches of all the groups in one sequence.
    branches = branches + np.repeat(group_bounds[:-1], np.diff(counts.starts))
    rows = counts.by_branch(counts.rows, branches)
    mass = rows if counts.mass is counts.rows else counts.by_branch(counts.mass, branches)
    leaves = list(map(TreeNode, map(Sums, rows, mass)))
    ordered = counts.values.take(np.argsort(branches, kind="stable"))
    bounds = [0, *np.cumsum(np.bincount(branches)).tolist()]
    values = [ordered[start:end] for start, end in pairwise(bounds)]
    for start, end in pairwise(group_bounds.tolist()):
        yield leaves[start:end], values[start:end]


def _make_split(
    feature: Feature,
    children: Sequence[TreeNode],
    values: list[Floats],
    last_rows: float,
    multiway: bool,
) -> Split:
    """Values that training did not see here, missing or not, take the largest branch.

    `last_rows` counts the group's last cell, which is that of the missing values if it has any.
    """
    sizes: list[float] = [child.counts.n_rows for child in children]
    missing, saw_missing = sizes.index(max(sizes)), False
    for branch, side in enumerate(values):
        if math.isnan(side[-1]):
            missing, saw_missing, values[branch] = branch, True, side[:-1]
    if not feature.categorical:
        low, high = values
        thresholds = (threshold_between(float(low[-1]), float(high[0])),) if len(high) else ()
        return Cut(feature.name, thresholds, missing, saw_missing)
    if saw_missing and not multiway:
        if not len(values[missing]):
            return Match(feature.name, ((), ()), 1 - missing, missing, saw_missing)
        # A new category is more like the other categories than like a missing value.
        sizes[missing] -= last_rows
    unseen = sizes.index(max(sizes))
    if values[0][0] == RARE:
        unseen, values[0] = 0, values[0][1:]
    name = feature.categories.__getitem__
    groups = tuple(tuple(map(name, side.astype(np.intp).tolist())) for side in values)
    return Match(feature.name, groups, unseen, missing, saw_missing)


def threshold_between(low: float, high: float) -> float:
    """The shortest decimal in the middle half of the gap, or `low` if no double lies in the gap.

    Keeping clear of both ends keeps each value on its side when it is rounded, as when a
    single-precision column is exported as text.
    """
    if low == -math.inf:
        if high == math.inf:
            return 0.0
        low = max(high - 2 * max(abs(high), 1), -_LARGEST)
    elif high == math.inf:
        high = min(low + 2 * max(abs(low), 1), _LARGEST)
    middle = low / 2 + high / 2
    if not low < middle < high:
        return low + 0.0
    # Rounding the very largest doubles to one digit would overflow.
    if abs(middle) > 1e308:
        decimals = (float(f"{middle:.{digits}e}") for digits in count())
    else:
        decimals = (round(middle, places) for places in count(1 - len(f"{abs(middle):.0f}")))
    reach = (high / 2 - low / 2) / 2
    inside = (decimal for decimal in decimals if low < decimal < high)
    # Adding zero turns -0.0 into 0.0.
    return next(decimal for decimal in inside if abs(decimal - middle) <= reach) + 0.0
