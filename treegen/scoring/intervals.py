"""95% confidence intervals for a rate, an AUC and a mean, of rows that are independent."""

import math
import sys
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counts import Floats, Ints
from treegen.data.distribution import Tally

_Z = NormalDist().inv_cdf(0.975)
_LARGEST = sys.float_info.max


class ConfidenceInterval(NamedTuple):
    low: float
    high: float


def rate_interval(events: Tally, others: Tally) -> ConfidenceInterval | None:
    """Wilson's, for the events' share of the weight."""
    total = events + others
    if (rate := events.share_of(total)) is None:
        return None
    rows = total.effective_rows
    if 0 < rate < 1:
        # Kish's formula overrates the rows where the rarer outcome has the greater weights.
        variance_of_log_odds = 1 / events.effective_rows + 1 / others.effective_rows
        rows = min(rows, 1 / (rate * (1 - rate) * variance_of_log_odds))
    return _wilson(rate, rows)


def auc_interval(
    probabilities: Sequence[Sequence[float]], tallies: Sequence[Sequence[Tally]]
) -> ConfidenceInterval | None:
    """For `metrics.auc`. Both have a line for each leaf, and a place for each class.

    The variance is DeLong's, and the interval is Wilson's for the rows that would give a share that
    variance, so it stays between 0 and 1.
    """
    totals = [sum(by_leaf, Tally()) for by_leaf in zip(*tallies, strict=True)]
    present = [at for at, total in enumerate(totals) if total.weight]
    if len(present) < 2:
        return None
    weights = np.array([[tally.weight for tally in leaf] for leaf in tallies])
    rows = np.array([[tally.effective_rows or 1 for tally in leaf] for leaf in tallies])
    ranked = [1] if len(totals) == 2 else present
    # How far the AUC moves with the weight of each leaf's rows of any class, and of one class.
    by_leaf, by_class = np.zeros((len(weights), 1)), np.zeros_like(weights)
    areas, in_leaf = [], weights.sum(axis=1)
    for at in ranked:
        levels = np.unique([leaf[at] for leaf in probabilities], return_inverse=True)[1]
        events, others = weights[:, at], in_leaf - weights[:, at]
        beats, is_beaten = _share_below(levels, others), 1 - _share_below(levels, events)
        areas.append(area := float(beats @ events / events.sum()))
        as_other = (is_beaten - area) / others.sum()
        by_leaf[:, 0] += as_other
        by_class[:, at] = (beats - area) / events.sum() - as_other
    influence = (by_leaf + by_class) * weights / len(ranked)
    auc, variance = min(fmean(areas), 1), float((influence**2 / rows).sum())
    if variance < 1e-24:
        # The rows all tie, or are in perfect order, which says no more than the rarest class can.
        return _wilson(auc, min(totals[at].effective_rows for at in present))
    return _wilson(auc, auc * (1 - auc) / variance)


def _share_below(levels: Ints, weights: Floats) -> Floats:
    """For each leaf, the share of the weights at a lower level. A tie counts half."""
    at_level = np.bincount(levels, weights)
    return np.asarray((at_level.cumsum() - at_level / 2)[levels] / at_level.sum())


def _wilson(share: float, rows: float) -> ConfidenceInterval:
    added = _Z**2 / rows
    reach = math.sqrt(added * share * (1 - share) + added**2 / 4)
    low, high = ((share + added / 2 + sign * reach) / (1 + added) for sign in (-1, 1))
    return ConfidenceInterval(low if share > 0 else 0.0, high if share < 1 else 1.0)


def mean_interval(mean: float, deviation: float, tally: Tally) -> ConfidenceInterval | None:
    """Student's. `deviation` is that of the rows themselves."""
    if (degrees := tally.effective_rows - 1) < 2:
        return None
    # The Cornish-Fisher expansion of the quantile, which is within 1% from two degrees of freedom.
    terms = (
        _Z,
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    quantile = sum(term / degrees**power for power, term in enumerate(terms))
    reach = deviation * (quantile / math.sqrt(degrees))
    # JSON has no infinity.
    return ConfidenceInterval(max(mean - reach, -_LARGEST), min(mean + reach, _LARGEST))
