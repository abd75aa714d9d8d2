"""Entropy and information gain, in bits, as the textbooks define them."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.data import Dataset, infer_schema, open_table
from treegen.data.cells import spell
from treegen.data.counting.counter import ALL_FOLDS, Part, RowCounter, Window
from treegen.data.counting.counts import AnyCounts
from treegen.data.counting.memory import MemoryCounter
from treegen.errors import TreegenError
from treegen.model import PADDING
from treegen.model.options import Options
from treegen.training.growing.params import TreeParams
from treegen.training.growing.partitions import best_partitions
from treegen.training.nodes import TreeNode, levels
from treegen.training.target.entropy import Entropy
from treegen.training.target.objectives import Misclassification

# A number's exact gain takes the counts of all its distinct values.
_MOST_EXPLAINED = 5_000_000


def entropy(data: Any) -> float:
    """The entropy of some labels, or of the last column of a table or of a list of rows."""
    labels: Iterable[Hashable]
    if isinstance(data, str | os.PathLike | Mapping) or hasattr(type(data), "columns"):
        table = open_table(data)
        last = table.names[-1]
        cells = (cell for batch in table.batches([last]) for cell in spell(batch.columns[last]))
        labels = (cell.strip(PADDING) for cell in cells if cell)
    elif isinstance(data, Iterable):
        labels = (label for label in map(_label_of, data) if not _is_missing(label))
    else:
        raise TreegenError(f"entropy takes labels, rows or a table, not {data!r:.40}")
    return entropy_of_counts(Counter(labels).values())


def _is_missing(label: Any) -> bool:
    return label is None or (isinstance(label, float) and math.isnan(label))


def _label_of(row: Any) -> Any:
    if isinstance(row, Mapping):
        row = list(row.values())
    return row[-1] if isinstance(row, list | tuple | np.ndarray) else row


def entropy_of_counts(counts: Iterable[float]) -> float:
    parts = [count for count in counts if count]
    total = math.fsum(parts)
    return math.fsum(part / total * math.log2(total / part) for part in parts)


def information_gain(dataset: Dataset, target: str | None, options: Options) -> dict[str, float]:
    """Each feature's gain: with one branch per category, or at a number's best threshold.

    Class weights play no part.
    """
    options = replace(options, all_rows=True, objective="label")
    counter = dataset.counter(infer_schema(dataset, target, options))
    check_explainable(counter)
    params = TreeParams(Entropy(), Misclassification(), multiway=True)
    (gains,) = _gains(counter, [counter.select(ALL_FOLDS)], params)
    return {name: gains.get(name, 0.0) for name in counter.schema.positions}


def check_explainable(counter: RowCounter) -> None:
    if isinstance(counter, MemoryCounter):
        return
    numbers = counter.schema.rows * sum(not bins.exact for bins in counter.schema.bins if bins)
    if numbers > _MOST_EXPLAINED:
        raise TreegenError(
            f"every feature's exact gain would take up to {numbers:,} numbers out of the engine, "
            f"and the limit is {_MOST_EXPLAINED:,}; ask for gains on a sample of the rows"
        )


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
