"""Entropy and information gain, in bits, as the textbooks define them."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, Part, RowCounter, Window
from treegen.data.counting.counts import AnyCounts
from treegen.training.growing.partitions import best_partitions
from treegen.training.nodes import TreeNode, levels
from treegen.training.objective import Objective
from treegen.training.params import TreeParams


def entropy_of_counts(counts: Iterable[float]) -> float:
    parts = [count for count in counts if count]
    total = math.fsum(parts)
    return math.fsum(part / total * math.log2(total / part) for part in parts)


def information_gains(counter: RowCounter) -> dict[str, float]:
    """Each feature's gain: with one branch per category, or at a number's best threshold."""
    (gains,) = _gains(counter, [counter.select(ALL_FOLDS)], TreeParams(Objective(), multiway=True))
    return {name: gains.get(name, 0.0) for name in counter.schema.positions}


def gains_at_splits(
    counter: RowCounter, root: TreeNode, params: TreeParams
) -> dict[int, Mapping[str, float]]:
    """By the position of each split in the model."""
    found: dict[TreeNode, Mapping[str, float]] = {}
    for level in levels(counter, [(root, counter.select(ALL_FOLDS))]):
        if inner := {node: part for node, part in level if node.split and node.counts.n_rows}:
            found |= zip(inner, _gains(counter, list(inner.values()), params), strict=True)
    return {position: found[node] for position, node in enumerate(root.preorder()) if node in found}


def _gains(
    counter: RowCounter, parts: Sequence[Part], params: TreeParams
) -> list[dict[str, float]]:
    """For each part, the gain of each feature that can divide it."""
    schema, names = counter.schema, list(counter.schema.positions)
    windows = [Window(part, feature) for part in parts for feature in range(len(names))]
    bits = np.empty(len(windows))

    def fill(counts: AnyCounts) -> None:
        features = counts.asked % len(names)
        categorical = schema.categorical[features]
        if params.rare:
            counts = params.rare.pooled(counts, features)
        gain = best_partitions(counts, categorical, params, penalize=False).gain
        bits[counts.asked] = gain / math.log(2)

    counter.inspect(windows, fill)
    return [
        {name: max(gain, 0.0) for name, gain in zip(names, row, strict=True) if gain > -math.inf}
        for row in bits.reshape(len(parts), len(names)).tolist()
    ]
