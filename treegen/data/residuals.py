"""How far a target that is a number lies from a model's answers, summed by leaf.

Files and engines add doubles, each row scaled so that its square neither overflows nor underflows,
as in Blue's algorithm for a norm. Their sums are then fractions, so nothing more is rounded.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from statistics import median_low
from typing import NamedTuple, Self

import polars as pl

from treegen.data.distribution import Tally
from treegen.data.totals import TALLY, summed
from treegen.errors import TreegenError
from treegen.model import Model

# Two numbers are scaled down if either is above HUGE, and up if both are below TINY.
HUGE, SCALE_DOWN = 2.0**300, 2.0**-650
TINY, SCALE_UP = 2.0**-300, 2.0**650
# The centre is the median of so many targets.
CENTRE_ROWS = 1001


@dataclass(frozen=True, slots=True)
class Deviations:
    """Weighted sums of the target minus some number: as it is, without its sign, and squared."""

    signed: Fraction = Fraction()
    absolute: Fraction = Fraction()
    squared: Fraction = Fraction()

    @classmethod
    def unscaled(cls, scale: float, signed: float, absolute: float, squared: float) -> Self:
        if not math.isfinite(squared):
            raise TreegenError("the weights are too large to add up; divide them by a constant")
        by = Fraction(scale)
        return cls(Fraction(signed) / by, Fraction(absolute) / by, Fraction(squared) / by**2)

    def __add__(self, other: "Deviations") -> "Deviations":
        return Deviations(
            self.signed + other.signed, self.absolute + other.absolute, self.squared + other.squared
        )


@dataclass(frozen=True, slots=True)
class ResidualSums:
    """Of some rows that have a target."""

    tally: Tally = field(default_factory=Tally)
    from_answer: Deviations = field(default_factory=Deviations)
    from_centre: Deviations = field(default_factory=Deviations)

    def __add__(self, other: "ResidualSums") -> "ResidualSums":
        return ResidualSums(
            self.tally + other.tally,
            self.from_answer + other.from_answer,
            self.from_centre + other.from_centre,
        )


class Residuals(NamedTuple):
    # With the `RESIDUAL_COLUMNS`.
    totals: pl.DataFrame
    # One of the targets. A variance that is summed around it loses no digits to their mean.
    centre: float
    # The rows whose target is empty.
    skipped: int


def deviation_columns(origin: str) -> list[str]:
    """What `Deviations.unscaled` reads, of the target minus its "answer" or the "centre"."""
    return [f"{origin}_{name}" for name in ("scale", "signed", "absolute", "squared")]


RESIDUAL_COLUMNS = (
    "cell",
    "leaf",
    *deviation_columns("answer"),
    *deviation_columns("centre"),
    *TALLY,
)


def residuals_by_leaf(totals: pl.DataFrame) -> dict[int, ResidualSums]:
    leaves: dict[int, ResidualSums] = defaultdict(ResidualSums)
    for leaf, *sums, rows, weight, squares in summed(totals.select(RESIDUAL_COLUMNS[1:])).rows():
        from_answer, from_centre = Deviations.unscaled(*sums[:4]), Deviations.unscaled(*sums[4:])
        leaves[leaf] += ResidualSums(Tally(int(rows), weight, squares), from_answer, from_centre)
    return dict(leaves)


def centre_of(targets: Iterable[float]) -> float:
    """From the first targets whose rows have any weight."""
    return median_low([float(each) for each in targets if math.isfinite(each)] or [0.0])


def answers_of(model: Model) -> list[float]:
    """For each node, with 0 where it has no answer."""
    return [float(node.label or 0) for node in model.nodes]
