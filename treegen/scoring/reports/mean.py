"""The evaluation of a model of the mean as text, JSON and HTML."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

from treegen.model.describing.wording import amount_in_words, count_in_words, value_in_words
from treegen.scoring.grouping import FEWEST_ROWS
from treegen.scoring.mean_evaluation import MeanDecile, MeanEvaluation, MeanRuleFigures
from treegen.scoring.reports.page import as_page
from treegen.scoring.reports.plots import Axis, Plot, RuleDot, largest_dots, placed
from treegen.scoring.reports.tables import (
    INTERVAL,
    RULE_KEYS,
    ReportTable,
    amount,
    as_lines,
    evaluation_json,
    fields_of,
    general_notes,
    groups_table,
    highest_first,
    rules_table,
    span,
)

_COMPARED = "Expected", "Actual", "Difference"
_MOST_STEPS = 6
# A longer label does not fit beside an axis.
_LONGEST_TICK = 7


class MeanEvaluationReport(MeanEvaluation):
    """An evaluation as the library returns it: printing one gives its report."""

    def __repr__(self) -> str:
        return f"<treegen.Evaluation: R² {_r2(self)} on {count_in_words(self.rows, 'row')}>"

    def __str__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self, whole_page=False)


def as_text(evaluation: MeanEvaluation) -> str:
    return as_lines(_summary(evaluation), _tables(evaluation, on_page=False))


def as_html(evaluation: MeanEvaluation, whole_page: bool = True) -> str:
    plots = [_plot_of_deciles(evaluation), _plot_of_rules(evaluation)]
    tables = _tables(evaluation, on_page=True)
    return as_page(evaluation, _summary(evaluation), plots, tables, whole_page)


def as_json(evaluation: MeanEvaluation) -> str:
    overall = "r2", "rmse", "mae", "expected", "actual", "deviation"
    by_rule = *RULE_KEYS, "rows", "expected", "actual", "interval", "rmse", "mae"
    figures = {
        **fields_of(evaluation, "objective", "rows", "skipped_rows", "unanswered_rows", *overall),
        "deciles": [decile._asdict() for decile in evaluation.deciles],
        "rules": [fields_of(rule, *by_rule) for rule in evaluation.rules],
    }
    return evaluation_json(evaluation, figures, lambda group: fields_of(group, *overall))


def _r2(evaluation: MeanEvaluation) -> str:
    return f"{evaluation.r2:z.4f}" if evaluation.r2 > -1000 else amount_in_words(evaluation.r2)


def _summary(evaluation: MeanEvaluation) -> list[str]:
    constant = "" if evaluation.deviation else ", which says little, as the target is constant"
    deviation = amount_in_words(evaluation.deviation)
    lines = [
        f"R²: {_r2(evaluation)} on {count_in_words(evaluation.rows, 'row')}{constant}",
        f"RMSE: {amount_in_words(evaluation.rmse)}; one mean for all rows gives {deviation}",
        f"MAE: {amount_in_words(evaluation.mae)}",
        f"Mean of {value_in_words(evaluation.target)}: {_both(evaluation, evaluation)}",
    ]
    if evaluation.unanswered_rows:
        rows = count_in_words(evaluation.unanswered_rows, "row")
        lines.append(f"These and the deciles leave out {rows} whose rule has no answer")
    return [*lines, *general_notes(evaluation)]


def _both(
    figures: MeanEvaluation | MeanDecile | MeanRuleFigures, evaluation: MeanEvaluation
) -> str:
    expected, actual, _ = _compared(figures, evaluation)
    return f"{expected} expected, {actual} actual"


def _compared(
    figures: MeanEvaluation | MeanDecile | MeanRuleFigures, evaluation: MeanEvaluation
) -> list[str]:
    """The expected mean, the actual one, and their difference."""
    expected, actual = figures.expected, figures.actual
    gap = None if expected is None or actual is None else actual - expected
    return [amount(each, _spread(evaluation)) for each in (expected, actual, gap)]


def _spread(evaluation: MeanEvaluation) -> float:
    return evaluation.deviation or evaluation.rmse


def _tables(evaluation: MeanEvaluation, on_page: bool) -> list[ReportTable]:
    deciles = ReportTable(
        f"Mean of {value_in_words(evaluation.target)} by decile, highest predictions first",
        ("Decile", *_COMPARED),
        [(str(at), *_compared(each, evaluation)) for at, each in enumerate(evaluation.deciles, 1)],
    )
    groups = [] if evaluation.by is None else [_groups(evaluation)]
    return [*groups, deciles, _rules(evaluation, on_page)]


def _groups(evaluation: MeanEvaluation) -> ReportTable:
    def figures(group: MeanEvaluation) -> list[str]:
        errors = (amount(error, _spread(evaluation)) for error in (group.rmse, group.mae))
        return [*_compared(group, evaluation), *errors, _r2(group) if group.deviation else "-"]

    title, header = (
        f"Mean of {value_in_words(evaluation.target)}",
        [*_COMPARED, "RMSE", "MAE", "R²"],
    )
    return groups_table(evaluation, title, header, figures, f"under {FEWEST_ROWS} rows")


def _rules(evaluation: MeanEvaluation, on_page: bool) -> ReportTable:
    title = f"Each rule's mean of {value_in_words(evaluation.target)}"
    shown, title = highest_first(evaluation.rules, title, on_page)
    in_units = partial(amount, spread=_spread(evaluation))
    columns: dict[str, Callable[[MeanRuleFigures], str]] = {
        "Rows": lambda rule: f"{rule.rows:,}",
        "Expected": lambda rule: in_units(rule.expected),
        "Actual": lambda rule: in_units(rule.actual),
        INTERVAL: lambda rule: span(rule.interval, in_units),
        "RMSE": lambda rule: in_units(rule.rmse),
        "MAE": lambda rule: in_units(rule.mae),
    }
    return rules_table(title, evaluation.rules, shown, columns, on_page)


def _plot_of_deciles(evaluation: MeanEvaluation) -> Plot:
    deciles = evaluation.deciles
    axis, titles = _axis([mean for decile in deciles for mean in decile])
    dots = [
        axis.point(*decile, 4.0, f"Decile {at}: {_both(decile, evaluation)}")
        for at, decile in enumerate(deciles, 1)
    ]
    caption = "A dot is a tenth of the rows. On the dashed line, their mean is as expected."
    return Plot("Actual against expected, by decile", caption, *titles, axis, dots=tuple(dots))


def _plot_of_rules(evaluation: MeanEvaluation) -> Plot:
    dots = largest_dots(
        [
            RuleDot(rule, rule.expected, rule.actual, _both(rule, evaluation))
            for rule in evaluation.rules
            if rule.expected is not None and rule.actual is not None
        ]
    )
    axis, titles = _axis([mean for dot in dots for mean in (dot.expected, dot.found)])
    caption = "A dot is a rule, sized by its rows. On the dashed line, its mean is as expected."
    return Plot("Actual against expected, by rule", caption, *titles, axis, dots=placed(dots, axis))


def _axis(means: Sequence[float]) -> tuple[Axis, tuple[str, str]]:
    """With round ticks, and its two titles. Where ticks are long, they count from the first."""
    ticks = _round_ticks(Decimal(repr(min(means))), Decimal(repr(max(means))))
    labels, unit = [_tick_in_words(tick) for tick in ticks], ""
    if max(map(len, labels)) > _LONGEST_TICK:
        labels, unit = [_tick_in_words(tick - ticks[0]) for tick in ticks], f", minus {labels[0]}"
    by_tick = {float(tick): label for tick, label in zip(ticks, labels, strict=True)}
    axis = Axis([tick for tick in by_tick if math.isfinite(tick)], by_tick.__getitem__)
    return axis, (f"Expected mean{unit}", f"Actual mean{unit}")


def _round_ticks(low: Decimal, high: Decimal) -> list[Decimal]:
    """Multiples of 1, 2 or 5 times a power of ten, from `low` or less to `high` or more."""
    if low == high:
        low, high = min(low, Decimal(0)), max(high, Decimal(not high))
    least = (high - low) / _MOST_STEPS
    steps = (Decimal(digit).scaleb(least.adjusted()) for digit in (1, 2, 5, 10))
    step = next(step for step in steps if step >= least)
    return [at * step for at in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _tick_in_words(tick: Decimal) -> str:
    plain, scientific = f"{tick.normalize():,f}", f"{tick.normalize():e}"
    return plain if len(plain) <= max(len(scientific), _LONGEST_TICK) else scientific
