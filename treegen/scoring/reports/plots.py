"""The plots of an evaluation's page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from treegen.model.describing.wording import count_in_words
from treegen.scoring.reports.tables import MeasuredRule

# The side of a plot's square, in the template's units.
SIDE = 280
_LEAST_RADIUS, _GREATEST_RADIUS = 2.5, 12.0
_MOST_DOTS = 200


@dataclass(frozen=True)
class PlotPoint:
    x: float
    y: float
    radius: float = 0.0
    tooltip: str = ""


@dataclass(frozen=True)
class Axis:
    """Both of a plot's axes."""

    # Rising, from one end to the other.
    ticks: Sequence[float]
    in_words: Callable[[float], str]

    def point(self, x: float, y: float, radius: float = 0.0, tooltip: str = "") -> PlotPoint:
        return PlotPoint(SIDE * self._along(x), SIDE * (1 - self._along(y)), radius, tooltip)

    def _along(self, value: float) -> float:
        # Halved, as the difference of two doubles can overflow.
        low, high = self.ticks[0] / 2, self.ticks[-1] / 2
        return (value / 2 - low) / (high - low) if low < high else 0.5


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x_title: str
    y_title: str
    axis: Axis
    curve: tuple[PlotPoint, ...] = ()
    dots: tuple[PlotPoint, ...] = ()

    @property
    def ticks(self) -> list[tuple[PlotPoint, str]]:
        return [(self.axis.point(at, at), self.axis.in_words(at)) for at in self.axis.ticks]


@dataclass(frozen=True)
class RuleDot:
    rule: MeasuredRule
    expected: float
    found: float
    # The two figures in words.
    figures: str


def largest_dots(dots: Sequence[RuleDot]) -> list[RuleDot]:
    """The largest first, so that they hide no others."""
    return sorted(dots, key=lambda dot: -dot.rule.rows)[:_MOST_DOTS]


def placed(dots: Sequence[RuleDot], axis: Axis) -> tuple[PlotPoint, ...]:
    """A dot's area follows its rule's rows."""
    most_rows = max((dot.rule.rows for dot in dots), default=1)
    points = []
    for dot in dots:
        rule = dot.rule
        radius = max(_LEAST_RADIUS, _GREATEST_RADIUS * math.sqrt(rule.rows / most_rows))
        name, rows = f"Rule {rule.number}", count_in_words(rule.rows, "row")
        points.append(axis.point(dot.expected, dot.found, radius, f"{name}: {rows}, {dot.figures}"))
    return tuple(points)
