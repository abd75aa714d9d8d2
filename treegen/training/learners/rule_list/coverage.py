"""The rows of a search: which rule has each, and how much of a set each candidate would take."""

from collections.abc import Iterator, Sequence
from math import fsum

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counts import Flags, Floats, Ints
from treegen.data.matching import table_rows_meeting
from treegen.data.table import Table
from treegen.training.learners.rule_list.candidates import CandidateRule

# So many flags are unpacked at a time, which keeps them in the processor's cache.
_PIECE = 1 << 17


class Coverage:
    """Rows that have one class and meet the same conditions are merged. They lie by class.

    Masses are whole numbers, so their sums are the same in any order and on any processor.
    """

    def __init__(
        self, candidates: Sequence[CandidateRule], table: Table, mass: Floats, copies: Floats
    ) -> None:
        """`copies` is, for each row, how many rows of the whole table it stands for."""
        self.candidates, self.n_classes = candidates, len(table.classes)
        places = {each: None for candidate in candidates for each in candidate.conditions}
        numbers = {condition: number for number, condition in enumerate(places)}
        self._conditions = [[numbers[each] for each in rule.conditions] for rule in candidates]
        meets = np.array([table_rows_meeting(table, each) for each in numbers], bool)
        meets = meets.reshape(len(numbers), len(mass))
        labels = table.labels.astype(">u4")[:, None].view(np.uint8)
        keys = np.ascontiguousarray(np.hstack([labels, _packed_by_row(meets)]))
        _, first, merged = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], True, True)
        self.labels: Ints = table.labels.take(first).astype(np.intp)
        self.mass = np.bincount(merged, mass).astype(np.float64)
        self.n_rows = np.bincount(merged, copies).astype(np.float64)
        self.mass_per_row = mass_per_row(mass)
        self._meets = meets.take(first, axis=1)
        self._rows: dict[int, Ints] = {}
        # Shape (rows, candidates / 8).
        self._covered = np.empty((len(first), -(-len(candidates) // 8)), np.uint8)
        for at in range(self._covered.shape[1]):
            eight = range(8 * at, min(8 * at + 8, len(candidates)))
            self._covered[:, at] = _packed_by_row(np.array(list(map(self._flags, eight))))[:, 0]

    def rows(self, candidate: int) -> Ints:
        if candidate not in self._rows:
            self._rows[candidate] = np.flatnonzero(self._flags(candidate))
        return self._rows[candidate]

    def _flags(self, candidate: int) -> Flags:
        return np.asarray(self._meets[self._conditions[candidate]].all(axis=0))

    def taken(self, rows: Ints) -> Floats:
        """Shape (candidates,): the mass of these rows that each would take."""
        n_candidates = len(self.candidates)
        total, step = np.zeros(n_candidates), _PIECE // max(n_candidates, 1) + 1
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            flags = np.unpackbits(self._covered[some], axis=1, count=n_candidates)
            total += np.einsum("r,rc->c", self.mass[some], flags)
        return total


def mass_per_row(mass: Floats) -> float:
    """The mean, in which heavier rows count for more."""
    return fsum((mass * mass).tolist()) / (mass.sum() or 1)


def _packed_by_row(flags: Flags) -> NDArray[np.uint8]:
    """As `packbits(flags.T, axis=1)`, which is many times slower."""
    packed = np.zeros((-(-len(flags) // 8), flags.shape[1]), np.uint8)
    for bit in range(8):
        some = flags[bit::8].view(np.uint8)
        packed[: len(some)] += some * np.uint8(128 >> bit)
    return packed.T


def groups(rows: Ints, keys: Ints) -> Iterator[Ints]:
    """The rows that share each key."""
    order = keys.argsort(kind="stable")
    if len(rows):
        yield from np.split(rows[order], np.flatnonzero(np.diff(keys[order])) + 1)
