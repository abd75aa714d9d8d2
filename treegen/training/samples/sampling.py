"""Growing a tree on as large a sample as it needs, which held-out rows decide."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, FOLDS
from treegen.data.counting.counts import Floats
from treegen.data.counting.folds import deal_folds
from treegen.data.counting.memory import MemoryCounter
from treegen.data.table import Table
from treegen.model.options import Options
from treegen.training.growing.categories import find_rare_categories
from treegen.training.growing.grower import Progress
from treegen.training.nodes import ClassCounts, TreeNode, count_classes
from treegen.training.params import TreeParams
from treegen.training.samples.recounting import count_all_rows, count_in_memory
from treegen.training.samples.source import Source, is_sampled, most_sampled, rows_for_categories
from treegen.training.sizing.cross_validation import CrossValidated

# The first sample, and the fold of each eighth of it. Fold 0 is held out; one tree is grown on
# fold 1, and another on four times the rows.
_FIRST_ROWS = 200_000
_FIRST_FOLDS = 1, 0, 2, 0, 2, 0, 2, 0
# If the smaller tree has this many leaves, it is short of rows, and the other need not be grown.
_MANY_LEAVES = 128
# A larger sample holds out about this many rows, on which the tree's size is chosen.
_HELD_OUT_ROWS = 50_000
# The loss that more rows may be left to save: 0.05 points of accuracy, or less for a small loss.
_TOLERANCE, _SHARE_OF_LOSS, _LEAST_TOLERANCE = 0.0005, 0.1, 0.00005
# Rare classes are made up to this share of a sample, if they have the rows.
_RARE_SHARE = 0.2


class Sampled(NamedTuple):
    """A sample, and the parameters that suit its size."""

    counter: MemoryCounter
    params: TreeParams


class Recount(NamedTuple):
    # Of all the rows, without class weights.
    counts: dict[TreeNode, ClassCounts]
    # The rows that the splits were chosen from, if they were not all.
    sampled_rows: int | None


# Gives a pruned tree. With folds, it is grown on those alone and measured on fold 0.
Learner = Callable[[Sampled, Sequence[int] | None], CrossValidated]


class Samples:
    """`whole` counts all the rows, and `options` holds their class weights."""

    def __init__(
        self,
        source: Source,
        whole: ClassCounts,
        params: TreeParams,
        options: Options,
        progress: Progress,
    ) -> None:
        self._source, self._whole, self._params, self._options = source, whole, params, options
        self._schema, self._progress = source.counter.schema, progress

    @property
    def are_used(self) -> bool:
        return self._params.prune and is_sampled(
            self._schema.rows, len(self._schema.features), self._options
        )

    def largest(self) -> Sampled:
        return self._take(self._size(math.inf))

    def learn(self, learner: Learner) -> tuple[CrossValidated, Sampled]:
        """Two small trees show how fast the loss falls, and so whether more rows would help."""
        first = self._take(_FIRST_ROWS, _FIRST_FOLDS)
        tried, needed = _FIRST_ROWS / 2, math.inf
        smaller = larger = learner(first, [1])
        if smaller.root.count_leaves() < _MANY_LEAVES:
            larger = learner(first, [1, 2])
            needed = max(tried * _enlargement(smaller, larger), rows_for_categories(self._schema))
        if self._schema.held_out.kind != "rows":
            # One fold may hold much of a few groups, or the latest rows, which the tree needs.
            sample = self._take(self._size(max(needed, _FIRST_ROWS)))
            return learner(sample, None), sample
        if needed < 1.5 * tried:
            return larger, first
        size = self._size(needed)
        n_parts = max(round(size / _HELD_OUT_ROWS), FOLDS)
        sample = self._take(size, [0] + [1] * (n_parts - 1))
        return learner(sample, [1]), sample

    def count_all_rows(
        self,
        root: TreeNode,
        sample: MemoryCounter,
        fixed: Collection[TreeNode] = (),
        counted: Collection[int] = (),
    ) -> Recount:
        """Give a sample's tree the counts of all rows.

        The tree's counts are those of the sample's `counted` folds.
        """
        self._progress("Counting every row", 0, 1)
        n_sampled = root.counts.n_rows if counted else sample.schema.rows
        sample, rare = sample.without_class_weights(), self._params.rare
        if sample.schema.rows < self._schema.rows:
            plain = count_all_rows(self._source.plain_counter(), sample, root, rare, fixed)
        elif not counted or self._options.class_weight:
            plain = count_in_memory(sample, ALL_FOLDS, root, rare)
        else:
            more = count_in_memory(sample, set(ALL_FOLDS) - set(counted), root, rare)
            plain = {node: node.counts + counts for node, counts in more.items()}
        whole, totals = self._whole.mass, plain[root].mass
        factors = {label: whole.get(label, 0) / mass for label, mass in totals.items()}
        for node in root.bottom_up():
            node.counts = (
                _weighed(plain[node], factors) if self._options.class_weight else plain[node]
            )
            if node in fixed or node.required:
                continue
            _drop_small_branches(node, self._params.min_leaf)
            # Once the thresholds above it are sharp, a split may have nothing left to part.
            if len(node.counts.rows) == 1:
                node.make_leaf()
        return Recount(plain, n_sampled if n_sampled < self._schema.rows else None)

    def _size(self, needed: float) -> float:
        # Most of a table costs about as much as all of it.
        size = self._schema.rows if needed > 0.6 * self._schema.rows else needed
        return min(size, most_sampled(len(self._schema.features)))

    def _take(self, size: float, turns: Sequence[int] = ()) -> Sampled:
        """`turns` gives the fold of each of so many equal parts."""
        schema, params = self._schema, self._params
        class_rows = np.array(
            [self._whole.rows.get(each, 1) for each in range(len(schema.classes))]
        )
        fewest = _RARE_SHARE * size / len(class_rows)
        shares = np.clip(fewest / class_rows, min(size / schema.rows, 1), 1)
        table = _in_proportion(self._source.counter.sample(shares), shares)
        folds = None
        if turns:
            folds = np.array(turns, np.uint8)[deal_folds(replace(table, times=None), len(turns))]
        counter = MemoryCounter(table, self._options, folds)
        (counts,) = count_classes(counter, [counter.select(ALL_FOLDS)])
        scaled = replace(
            params,
            min_leaf=_min_leaf_in_sample(params.min_leaf, float(shares.max())),
            min_loss=params.min_loss * counts.total_mass / self._whole.total_mass,
            rare=find_rare_categories(counter),
        )
        return Sampled(counter, scaled)


def _min_leaf_in_sample(min_leaf: int, share: float) -> int:
    """Three standard errors more than a leaf's share, so that the whole table has enough rows."""
    expected = min_leaf * share
    return min(math.ceil(expected + 3 * math.sqrt(expected)), min_leaf)


def _weighed(counts: ClassCounts, factors: Mapping[int, float]) -> ClassCounts:
    mass = {label: mass * factors[label] for label, mass in counts.mass.items() if factors[label]}
    return ClassCounts(counts.rows, mass)


def _drop_small_branches(node: TreeNode, min_leaf: int) -> None:
    if any(child.counts.n_rows < min_leaf for child in node.children):
        reached = [child for child in node.children if child.counts.n_rows]
        if len(reached) == 1:
            node.take_subtree(reached[0])
        else:
            node.make_leaf()


def _in_proportion(table: Table, shares: Floats) -> Table:
    """So that each class weighs as much as in the whole table."""
    if shares.min() == shares.max():
        return table
    weights = (shares.min() / shares).take(table.labels)
    return replace(table, weights=weights if table.weights is None else weights * table.weights)


def _enlargement(smaller: CrossValidated, larger: CrossValidated) -> float:
    """By what factor the rows of the larger tree must grow. It had four times the other's.

    What a tree loses to chance goes with its leaves per row. So while the leaves stay as they
    are, four times the rows divide that loss by four; while they multiply, by about two.
    """
    if smaller.curve is None or larger.curve is None:
        return math.inf
    # At the best size of each, as the size that was chosen varies by chance.
    before, after = smaller.curve.loss.min(), larger.curve.loss.min()
    tolerance = min(max(_SHARE_OF_LOSS * after, _LEAST_TOLERANCE), _TOLERANCE)
    if before - after <= tolerance:
        return 1
    ratio = min(max(4 * smaller.root.count_leaves() / larger.root.count_leaves(), 2), 4)
    left_to_save = (before - after) / (ratio - 1)
    # The estimate is rough, so a loss that still falls gets four times the rows at least.
    return max(float(left_to_save / tolerance) ** math.log(4, ratio), 4)
