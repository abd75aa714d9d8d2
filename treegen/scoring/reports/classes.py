"""The evaluation of a model of classes as text, JSON and HTML."""

from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal

from treegen.errors import option
from treegen.model import Label, metrics
from treegen.model.assembling.cutoffs import written_positions
from treegen.model.describing.rates import lift_in_words
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.scoring.evaluation import FEWEST_EVENTS, CutoffFigures, Evaluation, RuleFigures
from treegen.scoring.grouping import FEWEST_ROWS
from treegen.scoring.reports.page import as_page
from treegen.scoring.reports.plots import Axis, Plot, RuleDot, largest_dots, placed
from treegen.scoring.reports.tables import (
    INTERVAL,
    MOST_RULES,
    MOST_RULES_ON_PAGE,
    RULE_KEYS,
    ReportTable,
    as_lines,
    decimal,
    evaluation_json,
    fields_of,
    general_notes,
    groups_table,
    highest_first,
    percent,
    rules_table,
    span,
)

# A wider confusion matrix is unreadable, so its commonest mistakes are listed instead.
_MOST_COLUMNS = 20
# Of more cutoffs than this, a page lists those that come nearest to flagging these shares.
_MOST_CUTOFFS = 25
_FLAGGED = 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1
# The steps along each axis of a plot.
_STEPS = 5
_AXIS_ENDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0)


class EvaluationReport(Evaluation):
    """An evaluation as the library returns it: printing one gives its report."""

    def __repr__(self) -> str:
        lead = f"accuracy {percent(self.accuracy)}"
        if self.objective == "probability" and self.auc is not None:
            lead = f"AUC {self.auc:.4f}"
        return f"<treegen.Evaluation: {lead} on {self.rows:,} rows>"

    def __str__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self, whole_page=False)


def as_text(evaluation: Evaluation) -> str:
    lines = _summary(evaluation)
    if evaluation.deciles and not _leads_with_ranking(evaluation):
        lifts = " ".join(lift_in_words(decile.lift) for decile in evaluation.deciles)
        lines.append(f"Lift of {_positive_in_words(evaluation)} by decile: {lifts}")
    return as_lines(lines, _tables(evaluation, on_page=False))


def _summary(evaluation: Evaluation) -> list[str]:
    return [*_main_figures(evaluation), *general_notes(evaluation)]


def _main_figures(evaluation: Evaluation) -> list[str]:
    """Each beside its baseline: what a model with one answer for all rows would get."""
    commonest = max(evaluation.classes, key=lambda figures: figures.share)
    by_weight = "" if evaluation.weighting.weight is None else " by weight"
    accuracy = (
        f"Accuracy: {percent(evaluation.accuracy)}{by_weight} ({evaluation.right:,} of "
        f"{count_in_words(evaluation.rows, 'row')}); always answering "
        f"{value_in_words(commonest.label)} gives {percent(commonest.share)}"
    )
    if not evaluation.ranked:
        return [accuracy]
    log_loss, brier = f"{evaluation.log_loss:.4f}", f"{evaluation.brier_score:.4f}"
    left_out = []
    if evaluation.unrated_rows:
        left_out.append(
            f"Figures about probabilities leave out "
            f"{count_in_words(evaluation.unrated_rows, 'row')} whose rule has no probability"
        )
    if not _leads_with_ranking(evaluation):
        return [
            accuracy,
            _auc(evaluation),
            f"Log-loss: {log_loss}; Brier score: {brier}",
            *left_out,
        ]
    plain_loss, plain_brier = evaluation.baselines
    lines = [
        _auc(evaluation),
        f"Log-loss: {log_loss}; one rate for all rows gives {plain_loss:.4f}",
        f"Brier score: {brier}; one rate for all rows gives {plain_brier:.4f}",
    ]
    if deciles := evaluation.deciles:
        expected = sum(decile.expected for decile in deciles) / len(deciles)
        observed = sum(decile.observed for decile in deciles) / len(deciles)
        lines.append(
            f"Rate of {_positive_in_words(evaluation)}: {percent(expected)} expected, "
            f"{percent(observed)} observed"
        )
    return [*lines, *left_out, accuracy]


def _auc(evaluation: Evaluation) -> str:
    if evaluation.auc is None:
        return "AUC: none, as all rows have one class"
    interval = f"{INTERVAL} {span(evaluation.auc_interval, decimal)}"
    if evaluation.too_small:
        interval += ", from too few rows to rely on"
    ks = "KS" if len(evaluation.ranked[0][0]) == 2 else f"KS for {_positive_in_words(evaluation)}"
    return (
        f"AUC: {evaluation.auc:.4f} ({interval}); Gini: {evaluation.gini:z.3f}; "
        f"{ks}: {decimal(evaluation.ks)}"
    )


def _tables(evaluation: Evaluation, on_page: bool) -> list[ReportTable]:
    """What the model was trained for comes first."""
    groups = [] if evaluation.by is None else [_groups(evaluation)]
    deciles = [_deciles(evaluation)] if evaluation.deciles else []
    cutoffs = [_cutoffs(evaluation)] if on_page and evaluation.cutoffs else []
    labels = [_confusion(evaluation), _classes(evaluation)]
    if _leads_with_ranking(evaluation):
        return [*groups, *cutoffs, *deciles, _rules_by_rate(evaluation, on_page), *labels]
    ranking = [*cutoffs, *deciles] if on_page else []
    return [*groups, *labels, _rules_by_accuracy(evaluation, on_page), *ranking]


def _groups(evaluation: Evaluation) -> ReportTable:
    def figures(group: Evaluation) -> list[str]:
        shares = group.expected, group.observed, group.flagged
        return [*map(percent, shares), decimal(group.auc), percent(group.accuracy)]

    too_small = f"under {FEWEST_ROWS} rows"
    if evaluation.needs_events:
        positive = value_in_words(evaluation.positive)
        too_small += f", or under {FEWEST_EVENTS} that are {positive} or that are not"
    header = "Expected", "Observed", "Flagged", "AUC", "Accuracy"
    title = f"Rate of {_positive_in_words(evaluation)}"
    table = groups_table(evaluation, title, header, figures, too_small)
    notes = list(table.notes)
    if evaluation.ranked and evaluation.unrated_rows:
        notes.append("Expected and AUC leave out the rows whose rule has no probability.")
    if evaluation.rates_own_label:
        notes.append(f"The rates are of the rarest class; {option('positive')} names another.")
    return replace(table, notes=notes)


def _cutoffs(evaluation: Evaluation) -> ReportTable:
    every = evaluation.cutoffs
    shown = list(every)
    notes = [f"A row is flagged if it is given {value_in_words(evaluation.positive)}."]
    if len(every) > _MOST_CUTOFFS:
        nearest = {min(every, key=lambda line: abs(line.flagged - share)) for share in _FLAGGED}
        shown = [line for line in every if line.current or line in nearest]
        notes.append(f"These are {len(shown)} of {len(every):,} cutoffs; JSON lists them all.")
    if written_positions(evaluation.subject.model):
        notes.append("Overrides and locked rules keep their labels at any cutoff.")
    [current] = [at for at, line in enumerate(shown) if line.current]
    if shown[current].cutoff is None:
        notes.append(
            "The model has no cutoff for this class, so the current line is of its labels."
        )
    rows = [
        (
            _cutoff_in_words(line, evaluation),
            *map(percent, (line.flagged, line.precision, line.recall)),
            "current" if line.current else "",
        )
        for line in shown
    ]
    title = f"Cutoffs for {_positive_in_words(evaluation)}"
    header = "Cutoff", "Flagged", "Precision", "Recall", ""
    return ReportTable(title, header, rows, words=(4,), notes=notes, marked=current)


def _cutoff_in_words(line: CutoffFigures, evaluation: Evaluation) -> str:
    """Rounded down, to as many digits as flag the same rows."""
    if line.cutoff is None or line.current:
        return "none" if line.cutoff is None else value_in_words(line.cutoff)
    lower = (each.cutoff for each in evaluation.gains if each.cutoff < line.cutoff)
    below, exact = next(lower, -1), Decimal(repr(line.cutoff))
    rounded = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(4, 18))
    return value_in_words(next(each for each in rounded if each > below))


def _leads_with_ranking(evaluation: Evaluation) -> bool:
    return evaluation.objective == "probability" and bool(evaluation.ranked)


def _deciles(evaluation: Evaluation) -> ReportTable:
    return ReportTable(
        f"Lift of {_positive_in_words(evaluation)} by decile, likeliest rows first",
        ("Decile", "Expected", "Observed", "Lift", "Found so far"),
        [
            (str(at), *_rates(d), lift_in_words(d.lift), percent(d.recall))
            for at, d in enumerate(evaluation.deciles, 1)
        ],
    )


def _positive_in_words(evaluation: Evaluation) -> str:
    return f"{value_in_words(evaluation.target)} = {value_in_words(evaluation.positive)}"


def _rated_in_words(evaluation: Evaluation) -> str:
    return "its own label" if evaluation.rates_own_label else _positive_in_words(evaluation)


def _rules_by_rate(evaluation: Evaluation, on_page: bool) -> ReportTable:
    title = f"Each rule's rate of {_rated_in_words(evaluation)}"
    shown, title = highest_first(evaluation.rules, title, on_page)
    columns = _rule_columns("Rows", "Expected", "Observed", INTERVAL, "Label")
    return rules_table(title, evaluation.rules, shown, columns, on_page)


def _rules_by_accuracy(evaluation: Evaluation, on_page: bool) -> ReportTable:
    shown, title = list(evaluation.rules), "Accuracy by rule"
    if len(shown) > (most := MOST_RULES_ON_PAGE if on_page else MOST_RULES):
        title = f"The {most} of {len(shown):,} rules that are wrong most often"
        shown = sorted(shown, key=lambda rule: rule.right - rule.rows)[:most]
    rates: tuple[str, ...] = ()
    if evaluation.subject.model.has_counts:
        title += f", with each one's rate of {_rated_in_words(evaluation)}"
        rates = "Expected", "Observed"
    columns = _rule_columns("Rows", "Right", "Accuracy", *rates, INTERVAL, "Label")
    return rules_table(title, evaluation.rules, shown, columns, on_page)


def _rule_columns(*headings: str) -> dict[str, Callable[[RuleFigures], str]]:
    cells: dict[str, Callable[[RuleFigures], str]] = {
        "Rows": lambda rule: f"{rule.rows:,}",
        "Right": lambda rule: f"{rule.right:,}",
        "Accuracy": lambda rule: percent(rule.accuracy),
        "Expected": lambda rule: percent(rule.expected),
        "Observed": lambda rule: percent(rule.observed),
        INTERVAL: lambda rule: span(rule.interval, percent),
        "Label": lambda rule: value_in_words(rule.label),
    }
    return {heading: cells[heading] for heading in headings}


def _rates(figures: RuleFigures | metrics.Decile) -> tuple[str, str]:
    return percent(figures.expected), percent(figures.observed)


def _both_rates(rule: RuleFigures) -> str:
    return f"{percent(rule.expected)} expected, {percent(rule.observed)} observed"


def _classes(evaluation: Evaluation) -> ReportTable:
    return ReportTable(
        "",
        ("Class", "Rows", "Precision", "Recall", "F1"),
        [
            (value_in_words(c.label), f"{c.rows:,}", *map(percent, (c.precision, c.recall, c.f1)))
            for c in evaluation.classes
        ],
        words=(0,),
    )


def _confusion(evaluation: Evaluation) -> ReportTable:
    confusion = evaluation.confusion
    labels = [figures.label for figures in evaluation.classes]
    if len(labels) > _MOST_COLUMNS:
        mistakes = [(true, answer) for true, answer in confusion if true != answer]
        mistakes.sort(key=lambda pair: (-confusion[pair], str(pair)))
        rows = [
            (*map(value_in_words, pair), f"{confusion[pair]:,}")
            for pair in mistakes[:_MOST_COLUMNS]
        ]
        return ReportTable(
            "Commonest confusions", ("True", "Predicted", "Rows"), rows, words=(0, 1)
        )
    answers: list[Label | None] = list(labels)
    if any(answer is None for _, answer in confusion):
        answers.append(None)
    return ReportTable(
        "Confusion matrix",
        ("True \\ predicted", *map(value_in_words, answers)),
        [
            (value_in_words(true), *(f"{confusion.get((true, a), 0):,}" for a in answers))
            for true in labels
        ],
        words=(0,),
    )


def as_json(evaluation: Evaluation) -> str:
    by_class = ("label", "rows", "predicted", "right", "precision", "recall", "f1")
    by_rule = *RULE_KEYS, "label", "rows", "right", "accuracy", "expected", "observed", "interval"
    rates = "expected", "observed", "flagged"
    overall = "right", "accuracy", *rates, "auc", "auc_interval", "gini", "ks"
    document = {
        **fields_of(evaluation, "objective", "rows", *overall),
        **fields_of(evaluation, "log_loss", "brier_score", "positive", "unrated_rows"),
        "deciles": [decile._asdict() for decile in evaluation.deciles],
        "cutoffs": [line._asdict() for line in evaluation.cutoffs],
        "confusion": [
            {"label": label, "prediction": answer, "rows": rows}
            for (label, answer), rows in sorted(evaluation.confusion.items(), key=str)
        ],
        "classes": [fields_of(figures, *by_class) for figures in evaluation.classes],
        "rules": [fields_of(figures, *by_rule) for figures in evaluation.rules],
    }
    return evaluation_json(evaluation, document, lambda group: fields_of(group, *overall))


def as_html(evaluation: Evaluation, whole_page: bool = True) -> str:
    plots = [_gains(evaluation), _calibration(evaluation)] if evaluation.deciles else []
    tables = _tables(evaluation, on_page=True)
    return as_page(evaluation, _summary(evaluation), plots, tables, whole_page)


def _shares_up_to(end: float) -> Axis:
    return Axis([end * step / _STEPS for step in range(_STEPS + 1)], percent)


def _gains(evaluation: Evaluation) -> Plot:
    shares = [(0.0, 0.0), *((line.flagged, line.recall) for line in evaluation.gains)]
    axis = _shares_up_to(1.0)
    return Plot(
        f"Gains for {_positive_in_words(evaluation)}",
        f"The likeliest 10% of rows hold {percent(evaluation.deciles[0].recall)} of the class. "
        "The dashed line is a random order.",
        "Share of rows, likeliest first",
        "Share of the class found",
        axis,
        curve=tuple(axis.point(flagged, found) for flagged, found in shares),
    )


def _calibration(evaluation: Evaluation) -> Plot:
    dots = largest_dots(
        [
            RuleDot(rule, rule.expected, rule.observed, _both_rates(rule))
            for rule in evaluation.rules
            if rule.expected is not None and rule.observed is not None
        ]
    )
    highest = max((max(dot.expected, dot.found) for dot in dots), default=1.0)
    axis = _shares_up_to(next(end for end in _AXIS_ENDS if end >= highest))
    return Plot(
        "Calibration",
        "A dot is a rule, sized by its rows. On the dashed line, its rate of "
        f"{_rated_in_words(evaluation)} is as expected.",
        "Expected rate",
        "Observed rate",
        axis,
        dots=placed(dots, axis),
    )
