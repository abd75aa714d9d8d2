"""Tests of whether a share differs between two samples by more than chance explains."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from treegen.data.distribution import Tally

# A share has moved enough once it has grown, or the rest has shrunk, by this factor.
_FACTOR = 1.5


@dataclass(frozen=True, slots=True)
class Proportions:
    """The rows that have some property, out of how many, in training and now."""

    before: float
    before_total: float
    after: float
    after_total: float

    @property
    def training(self) -> float:
        return self.before / self.before_total

    @property
    def now(self) -> float:
        return self.after / self.after_total

    @property
    def others(self) -> "Proportions":
        before, after = self.before_total - self.before, self.after_total - self.after
        return Proportions(before, self.before_total, after, self.after_total)

    @property
    def log_ratio(self) -> float:
        """A count of 0 gets half a row, as a continuity correction that keeps the sign."""
        if not self.before and not self.after:
            return 0.0
        training = self.training or min(0.5 / self.before_total, self.now)
        now = self.now or min(0.5 / self.after_total, self.training)
        return math.log(now / training)

    @property
    def log_odds_ratio(self) -> float:
        return self.log_ratio - self.others.log_ratio

    def rose(self, chance: float) -> bool:
        """Whether the share grew enough, with a one-sided G-test's p-value under `chance`."""
        if max(self.log_ratio, -self.others.log_ratio) < math.log(_FACTOR):
            return False
        return self._deviance() + self.others._deviance() > NormalDist().inv_cdf(chance) ** 2

    def _deviance(self) -> float:
        pooled = (self.before + self.after) / (self.before_total + self.after_total)
        samples = ((self.before, self.training), (self.after, self.now))
        return 2 * sum(rows * math.log(share / pooled) for rows, share in samples if rows)


@dataclass(frozen=True, slots=True)
class Reached:
    """The rows that reach some part of a model, in training and now."""

    training: Tally
    now: Tally
    # That of the table's weights, which is taken to have held in training too.
    design_effect: float

    def __add__(self, other: "Reached") -> "Reached":
        return Reached(self.training + other.training, self.now + other.now, self.design_effect)

    @property
    def in_both(self) -> bool:
        return bool(self.training.weight and self.now.weight)

    def out_of(self, whole: "Reached") -> Proportions:
        """The shares are those of the weight, and the sample sizes are effective rows."""

        def in_rows(part: Tally, total: Tally) -> tuple[float, float]:
            rows = total.rows / self.design_effect
            # Rounding must not make a part larger than its total.
            return min(part.weight * (rows / total.weight), rows), rows

        return Proportions(*in_rows(self.training, whole.training), *in_rows(self.now, whole.now))


def chi_square_bound(degrees: int, chance: float) -> float:
    """The chi-square critical value at level `chance`, by the Wilson-Hilferty approximation."""
    if not degrees:
        return 0.0
    variance = 2 / (9 * degrees)
    normal = NormalDist(1 - variance, math.sqrt(variance))
    return degrees * normal.inv_cdf(1 - chance) ** 3
