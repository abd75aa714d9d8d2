"""Which categories a rule may name: those that enough rows back. The rest go as unseen ones do."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from treegen.data.counting.counter import Schema
from treegen.data.counting.counts import AnyCounts, Flags, Floats, Ints
from treegen.data.schema.kinds import fewest_rows
from treegen.model import Feature, Value

# The value of the cell that holds all of a feature's rare categories.
RARE = -1.0


@dataclass(frozen=True, eq=False)
class RareCategories:
    # Per feature, a flag for each category; None where none is rare.
    flags: tuple[Flags | None, ...]
    # The rows of each category, for the same features.
    rows: tuple[Floats | None, ...]

    def rows_outside(self, feature: Feature, position: int, listed: Collection[Value]) -> int:
        if (rows := self.rows[position]) is None:
            return 0
        return int(rows[[category not in listed for category in feature.categories]].sum())

    def common(self, feature: Feature, position: int) -> tuple[Value, ...]:
        flags = self.flags[position]
        return feature.categories if flags is None else tuple(compress(feature.categories, ~flags))

    def pooled(self, counts: AnyCounts, features: Ints) -> AnyCounts:
        """The counts with each group's rare categories in one cell. `features` is per group."""
        if all(flags is None for flags in self.flags):
            return counts
        sizes = np.diff(counts.starts)
        is_rare = np.zeros(len(counts.values), bool)
        for feature in np.unique(features).tolist():
            if (flags := self.flags[feature]) is not None:
                cells = np.flatnonzero(np.repeat(features == feature, sizes))
                cells = cells[~np.isnan(counts.values[cells])]
                is_rare[cells] = flags[counts.values[cells].astype(np.intp)]
        if not is_rare.any():
            return counts
        has_pool = np.logical_or.reduceat(is_rare, counts.starts[:-1])
        starts = np.append(0, np.cumsum(np.add.reduceat(~is_rare, counts.starts[:-1]) + has_pool))
        # A pool comes first in its group, and the other cells follow in their order.
        moved_to = np.cumsum(~is_rare) - 1 + np.repeat(np.cumsum(has_pool), sizes)
        moved_to[is_rare] = np.repeat(starts[:-1], sizes)[is_rare]
        values = np.empty(starts[-1])
        values[moved_to] = np.where(is_rare, RARE, counts.values)
        return replace(counts.merged(moved_to), starts=starts, values=values)


def find_rare_categories(schema: Schema) -> RareCategories:
    least = fewest_rows(schema.rows)
    flags: list[Flags | None] = [None] * len(schema.features)
    rows: list[Floats | None] = [None] * len(schema.features)
    for position, counts in enumerate(schema.category_rows):
        is_boolean = schema.features[position].kind == "boolean"
        if counts is not None and not is_boolean and (counts < least).any():
            flags[position], rows[position] = counts < least, counts
    return RareCategories(tuple(flags), tuple(rows))
