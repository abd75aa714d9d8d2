"""How well predictions rank and fit, from groups of rows that share them, such as leaves.

A class is named by its position. Each figure equals scikit-learn's on the same rows.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

# The probability of each class, and the rows or weight that truly have each class.
Group = tuple[Sequence[float], Sequence[float]]
Size = TypeVar("Size", float, Fraction)

# A probability of 0 for the true class would make the log-loss infinite.
_LEAST_PROBABILITY = sys.float_info.epsilon


class Cutoff(NamedTuple):
    """What comes of flagging the rows whose probability is `cutoff` or more."""

    cutoff: float
    # The share of all rows.
    flagged: float
    precision: float
    recall: float


class Decile(NamedTuple):
    """A tenth of the rows, the likeliest first."""

    # The mean probability, and the share of rows that have the class.
    expected: float
    observed: float
    # The observed rate as a multiple of the whole table's.
    lift: float
    # The share of the class that lies in this tenth and those before it.
    recall: float


class _Tie(NamedTuple):
    """The rows that have one probability for a class."""

    probability: float
    positives: float
    rows: float


def auc(groups: Sequence[Group]) -> float | None:
    """The area under the ROC curve; None unless the rows hold two classes or more.

    Past two classes it is the mean of each class that occurs against the rest.
    """
    classes = len(groups[0][0]) if groups else 0
    positives = [1] if classes == 2 else range(classes)
    areas = [area for at in positives if (area := class_auc(groups, at)) is not None]
    return math.fsum(areas) / len(areas) if areas else None


def class_auc(groups: Sequence[Group], positive: int) -> float | None:
    """The chance that a row of the class ranks above a row of another. A tie counts half."""
    positives = negatives = ordered_pairs = 0.0
    for level in _levels(groups, positive):
        others = level.rows - level.positives
        ordered_pairs += others * (positives + level.positives / 2)
        positives += level.positives
        negatives += others
    return ordered_pairs / (positives * negatives) if positives and negatives else None


def kolmogorov_smirnov(groups: Sequence[Group], positive: int) -> float | None:
    """The greatest gap, at any cutoff, between the shares flagged of the class and of the rest."""
    levels = _levels(groups, positive)
    positives = list(accumulate(level.positives for level in levels))
    negatives = list(accumulate(level.rows - level.positives for level in levels))
    if not (levels and positives[-1] and negatives[-1]):
        return None
    flagged = zip(positives, negatives, strict=True)
    return max(abs(found / positives[-1] - wrong / negatives[-1]) for found, wrong in flagged)


def log_loss(groups: Sequence[Group]) -> float:
    """The mean of minus the natural logarithm of the true class's probability."""
    losses = (
        -rows * math.log(max(probability, _LEAST_PROBABILITY))
        for probabilities, counts in groups
        for probability, rows in zip(probabilities, counts, strict=True)
    )
    return math.fsum(losses) / _total(groups)


def brier_score(groups: Sequence[Group]) -> float:
    """The mean squared error: of one class's probability if there are two, else of them all."""
    errors = []
    for probabilities, counts in groups:
        total = sum(counts)
        for probability, rows in zip(probabilities, counts, strict=True):
            errors.append(rows * (1 - probability) ** 2 + (total - rows) * probability**2)
    score = math.fsum(errors) / _total(groups)
    return score / 2 if len(groups[0][0]) == 2 else score


def cutoff_table(groups: Sequence[Group], positive: int) -> list[Cutoff]:
    """A line for each probability that some row has, the highest first."""
    levels = _levels(groups, positive)
    all_rows = sum(level.rows for level in levels)
    all_positives = sum(level.positives for level in levels)
    table = []
    rows = positives = 0.0
    for level in levels:
        rows += level.rows
        positives += level.positives
        recall = positives / all_positives if all_positives else 0.0
        table.append(Cutoff(level.probability, rows / all_rows, positives / rows, recall))
    return table


def lift_by_decile(groups: Sequence[Group], positive: int) -> list[Decile]:
    """Empty if no row has the class."""
    levels = _levels(groups, positive)
    all_positives = sum(level.positives for level in levels)
    if not all_positives:
        return []
    size = sum(level.rows for level in levels) / 10
    deciles = []
    found = 0.0
    for tenth in tenths([level.rows for level in levels]):
        expected = positives = 0.0
        for level, inside in zip(levels, tenth, strict=True):
            expected += inside * level.probability
            positives += inside * level.positives / level.rows
        found += positives
        lift = 10 * positives / all_positives
        deciles.append(Decile(expected / size, positives / size, lift, found / all_positives))
    return deciles


def tenths(sizes: Sequence[Size]) -> list[list[Size]]:
    """For each tenth of the rows, how much it holds of each group. The groups are in rank order.

    A group's rows tie, and are shared among tenths in proportion, so their order never matters.
    """
    zero = sizes[0] * 0
    edges = list(accumulate(sizes, initial=zero))
    size = sum(sizes, zero) / 10
    return [
        [
            max(zero, min(end, (tenth + 1) * size) - max(start, tenth * size))
            for start, end in pairwise(edges)
        ]
        for tenth in range(10)
    ]


def weighted_mean(weighted: Iterable[tuple[float, float | Fraction]]) -> float:
    """Of pairs of a number and its weight. It is rounded once, and cannot overflow."""
    pairs = [(Fraction(number), Fraction(weight)) for number, weight in weighted]
    total = sum(number * weight for number, weight in pairs)
    return float(total / sum(weight for _, weight in pairs))


def _levels(groups: Sequence[Group], positive: int) -> list[_Tie]:
    """By falling probability, without the groups that hold no rows."""
    positives: dict[float, float] = defaultdict(float)
    rows: dict[float, float] = defaultdict(float)
    for probabilities, counts in groups:
        if total := sum(counts):
            positives[probabilities[positive]] += counts[positive]
            rows[probabilities[positive]] += total
    # Only shares matter, and products of extreme weights would overflow. This rounds nothing.
    exponent = -math.frexp(max(rows.values(), default=0))[1]
    return [
        _Tie(p, math.ldexp(positives[p], exponent), math.ldexp(rows[p], exponent))
        for p in sorted(rows, reverse=True)
    ]


def _total(groups: Sequence[Group]) -> float:
    return math.fsum(sum(counts) for _, counts in groups)
