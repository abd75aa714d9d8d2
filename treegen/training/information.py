"""Entropy and information gain, in bits, as the textbooks define them."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

from treegen.options import Options
from treegen.tables.table import Table
from treegen.training.memory import MemorySource
from treegen.training.scan import scan
from treegen.training.source import ALL_FOLDS, Counts, Window


def entropy(labels: Iterable[Hashable]) -> float:
    """How mixed the labels are: 0 when all are alike, 1 for two equally common ones."""
    return entropy_of_counts(Counter(labels).values())


def entropy_of_counts(counts: Iterable[float]) -> float:
    parts = [count for count in counts if count]
    total = math.fsum(parts)
    return math.fsum(part / total * math.log2(total / part) for part in parts)


def gains(table: Table) -> dict[str, float]:
    """Each feature's gain: with one branch per category, or at a number's best threshold."""
    source = MemorySource(table, Options())
    schema, everything = source.schema, source.select(ALL_FOLDS)

    def measure(counts: Counts) -> list[float]:
        found = scan(counts, schema.categorical[counts.asked], multiway=True, min_leaf=1)
        return [max(gain, 0.0) / math.log(2) for gain in found.gain.tolist()]

    windows = [Window(everything, feature) for feature in range(len(schema.features))]
    measured = (gain for batch in source.inspect(windows, measure) for gain in batch)
    return dict(zip(schema.positions, measured, strict=True))
