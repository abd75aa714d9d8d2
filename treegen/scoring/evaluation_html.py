"""An evaluation as HTML with inline SVG. It runs no script and fetches nothing."""

import html
import math
from dataclasses import dataclass

from treegen.code import Code
from treegen.emit.environment import TemplateInput, render
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.scoring.evaluation import Evaluation
from treegen.scoring.evaluation_report import positive_in_words, rated_in_words, summary, tables
from treegen.scoring.tables import percent

# The side of a plot's square, in the template's units, and the steps along each axis.
_SIDE, _STEPS = 280, 5
_AXIS_ENDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0)
_LEAST_RADIUS, _GREATEST_RADIUS = 2.5, 12.0
_MOST_DOTS = 200


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    radius: float = 0.0
    tooltip: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x_title: str
    y_title: str
    # Both axes run from 0 to this share.
    end: float
    curve: tuple[Point, ...] = ()
    dots: tuple[Point, ...] = ()

    @property
    def ticks(self) -> list[tuple[Point, str]]:
        shares = [self.end * step / _STEPS for step in range(_STEPS + 1)]
        return [(_point(share, share, self.end), percent(share)) for share in shares]


def as_html(evaluation: Evaluation, whole_page: bool = True) -> str:
    """A page of its own, or else an element for a notebook to place in its page."""
    fields = {
        "target": value_in_words(evaluation.target),
        "summary": summary(evaluation),
        "plots": [_gains(evaluation), _calibration(evaluation)] if evaluation.deciles else [],
        "tables": tables(evaluation),
        "side": _SIDE,
    }
    filters = {
        # A notebook would typeset what lies between two dollar signs in one element.
        "text": lambda text: Code(html.escape(text).replace("$", "<span>$</span>")),
        "literal": lambda text: Code(html.escape(text)),
        "number": lambda number: Code(f"{number:.1f}"),
    }
    template = "evaluation.page.html.jinja" if whole_page else "evaluation.html.jinja"
    return render(template, TemplateInput(filters, fields))


def _point(x: float, y: float, end: float, radius: float = 0.0, tooltip: str = "") -> Point:
    return Point(_SIDE * x / end, _SIDE * (1 - y / end), radius, tooltip)


def _gains(evaluation: Evaluation) -> Plot:
    shares = [(0.0, 0.0), *((line.flagged, line.recall) for line in evaluation.cutoffs)]
    return Plot(
        f"Gains for {positive_in_words(evaluation)}",
        f"The likeliest 10% of rows hold {percent(evaluation.deciles[0].recall)} of the class. "
        "The dashed line is a random order.",
        "Share of rows, likeliest first",
        "Share of the class found",
        1.0,
        curve=tuple(_point(flagged, found, 1.0) for flagged, found in shares),
    )


def _calibration(evaluation: Evaluation) -> Plot:
    rated = [
        (rule, rule.expected, rule.observed)
        for rule in sorted(evaluation.rules, key=lambda rule: -rule.rows)[:_MOST_DOTS]
        if rule.expected is not None and rule.observed is not None
    ]
    highest = max((max(expected, observed) for _, expected, observed in rated), default=1.0)
    end = next(end for end in _AXIS_ENDS if end >= highest)
    most_rows = max(rule.rows for rule in evaluation.rules)
    dots = []
    for rule, expected, observed in rated:
        radius = max(_LEAST_RADIUS, _GREATEST_RADIUS * math.sqrt(rule.rows / most_rows))
        tooltip = (
            f"{value_in_words(rule.name or rule.id)}: {count_in_words(rule.rows, 'row')}, "
            f"{percent(expected)} expected, {percent(observed)} observed"
        )
        dots.append(_point(expected, observed, end, radius, tooltip))
    return Plot(
        "Calibration",
        "A dot is a rule, sized by its rows. On the dashed line, its rate of "
        f"{rated_in_words(evaluation)} is as expected.",
        "Expected rate",
        "Observed rate",
        end,
        dots=tuple(dots),
    )
