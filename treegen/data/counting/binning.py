"""Numbers into at most 255 bins, by a rule that depends only on the column's set of values.

With up to 255 distinct values, the edges are all but the greatest. Otherwise they are the distinct
values at `edge_ranks` of the sorted column, once no value has more than `most_repeats` copies.
"""

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import Bins
from treegen.data.counting.counts import Floats, Ints

MAX_BINS = 255
_GRID = 1 << 14


def most_repeats(present: int) -> int:
    """How often one value may count in the ranks, so that a common one cannot eat the bins."""
    return -(-present // MAX_BINS)


def edge_ranks(kept: int) -> Ints:
    """The ranks, from 0, of the edges among a column's sorted values once repeats are capped."""
    return np.arange(1, MAX_BINS) * kept // MAX_BINS


def find_bins(numbers: Floats, counts: Ints | None = None) -> Bins:
    if counts is not None:
        return _find_bins_of_counts(numbers, counts)
    ordered = np.sort(numbers)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    rises = ordered[:-1] != ordered[1:]
    if np.count_nonzero(rises) < MAX_BINS:
        return Bins(ordered[:-1][rises], exact=True)
    cap = most_repeats(len(ordered))
    counted = ordered[cap:] != ordered[:-cap]
    if not counted.all():
        ordered = np.concatenate([ordered[:cap], ordered[cap:][counted]])
    return Bins(np.unique(ordered[edge_ranks(len(ordered))]), exact=False)


def _find_bins_of_counts(numbers: Floats, counts: Ints) -> Bins:
    present = ~np.isnan(numbers)
    distinct, positions = np.unique(numbers[present], return_inverse=True)
    if len(distinct) <= MAX_BINS:
        return Bins(distinct[:-1], exact=True)
    repeats = np.bincount(positions, counts[present]).astype(np.intp)
    ends = np.minimum(repeats, most_repeats(int(repeats.sum()))).cumsum()
    edges = distinct[ends.searchsorted(edge_ranks(int(ends[-1])), "right")]
    return Bins(np.unique(edges), exact=False)


def encode(numbers: Floats, bins: Bins) -> NDArray[np.uint8]:
    """Each number's bin, and for NaN the one after the last."""
    edges = bins.edges
    span = float(edges[-1]) - float(edges[0]) if len(edges) else 0
    if len(numbers) > _GRID // 8 and 1e-300 < span < 1e300:
        codes = _look_up(numbers, edges)
    else:
        codes = np.searchsorted(edges, numbers).astype(np.uint8)
    codes[np.flatnonzero(np.isnan(numbers))] = len(edges) + 1
    return codes


def _look_up(numbers: Floats, edges: Floats) -> NDArray[np.uint8]:
    """`searchsorted` several times faster: an even grid leaves one comparison for most numbers."""
    low, high = edges[0], edges[-1]

    def square(values: Floats) -> Ints:
        # Never falls as the value rises, whatever the rounding.
        scaled: Floats = np.fmin(values, high)
        np.fmax(scaled, low, out=scaled)
        scaled -= low
        scaled *= _GRID / (high - low)
        return scaled.astype(np.intp)

    within = np.bincount(square(edges), minlength=_GRID + 1)
    before = np.cumsum(within) - within
    next_edge = np.append(edges, np.inf)[before]
    crowded = 255
    table = np.where(within > 1, crowded, before).astype(np.uint8)
    next_edge[within > 1] = np.inf
    codes = np.empty(len(numbers), np.uint8)
    # In pieces that stay in the processor's cache.
    for start in range(0, len(numbers), 1 << 16):
        piece = slice(start, start + (1 << 16))
        squares = square(numbers[piece])
        np.add(table.take(squares), numbers[piece] > next_edge.take(squares), out=codes[piece])
    unsure = np.flatnonzero(codes == crowded)
    codes[unsure] = np.searchsorted(edges, numbers[unsure])
    return codes
