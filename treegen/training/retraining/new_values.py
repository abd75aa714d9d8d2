"""Missing values and categories that a split meets in rows that it was not grown on."""

import math
from dataclasses import replace

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, RowCounter, Schema, Window
from treegen.data.counting.counts import AnyCounts, Floats
from treegen.model import Cut, Split
from treegen.training.growing.categories import RareCategories
from treegen.training.nodes import TreeNode, levels

# Clamped to this range, numbers show only whether any is missing.
_NARROW = 1.0, math.nextafter(1.0, math.inf)


def record_new_values(counter: RowCounter, root: TreeNode, rare: RareCategories | None) -> None:
    """They keep their routes, which the split must now record."""
    schema = counter.schema
    for level in levels(counter, [(root, counter.select(ALL_FOLDS))]):
        splits, windows = [], []
        for node, part in level:
            if node.split and node.counts.n_rows:
                splits.append((node, node.split))
                span = _NARROW if isinstance(node.split, Cut) else ()
                windows.append(Window(part, schema.positions[node.split.feature], *span))
        for found in counter.inspect(windows, _values_by_window):
            for position, values in found.items():
                node, split = splits[position]
                node.split = _with_seen_values(split, values, schema, rare)


def _values_by_window(counts: AnyCounts) -> dict[int, Floats]:
    runs = np.split(counts.values, counts.starts[1:-1])
    return dict(zip(counts.asked.tolist(), runs, strict=True))


def _with_seen_values(
    split: Split, values: Floats, schema: Schema, rare: RareCategories | None
) -> Split:
    if math.isnan(values[-1]):
        split, values = replace(split, saw_missing=True), values[:-1]
    if isinstance(split, Cut) or not split.branch_of:
        return split
    position = schema.positions[split.feature]
    feature = schema.features[position]
    new = {feature.categories[int(code)] for code in values.tolist()} - split.branch_of.keys()
    if rare:
        new.intersection_update(rare.common(feature, position))
    groups = list(split.groups)
    groups[split.unseen] = tuple(sorted({*groups[split.unseen], *new}))
    return replace(split, groups=tuple(groups))
