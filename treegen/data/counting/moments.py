"""The statistics of a target that is a number: sums that give a mean and a squared error.

The number is scaled to `u`, from 0 to 1. A row of mass `m` has the moments `s1 = round(m * u)` and
`s2 = round(s1 * u)`, and its statistics are `m - s1`, `s1 - s2` and `s2`. Like those of classes,
these are whole, are not negative, and add up to its mass.
"""

import math
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from treegen.data.counting.counts import Floats

N_MOMENTS = 3
# Two to this power is still a double.
_MOST_BITS = 1023

Amount = TypeVar("Amount", float, Floats)


@dataclass(frozen=True)
class Span:
    """The range of the target, on the rows that have any weight."""

    low: float
    high: float
    # A power of two, so scaling rounds nothing. It brings the range to a width of 1 or less.
    factor: float

    @classmethod
    def of(cls, low: float, high: float) -> Self:
        # Halved first, as the difference of two doubles can overflow.
        bits = math.frexp(high / 2 - low / 2 or low)[1] + 1
        return cls(low, high, math.ldexp(1, min(-bits, _MOST_BITS)))

    def scaled(self, numbers: Floats) -> Floats:
        return np.clip(numbers, self.low, self.high) * self.factor - self.low * self.factor

    def unscaled(self, scaled: float) -> float:
        return min(max((scaled + self.low * self.factor) / self.factor, self.low), self.high)


def as_statistics(masses: Floats, scaled: Floats) -> list[Floats]:
    first = np.floor(masses * scaled + 0.5)
    second = np.floor(first * scaled + 0.5)
    return [masses - first, first - second, second]


def as_moments(low: Amount, middle: Amount, high: Amount) -> tuple[Amount, Amount, Amount]:
    """From the sums of the three statistics: the mass, and the sums of `s1` and of `s2`."""
    return low + middle + high, middle + high, high
