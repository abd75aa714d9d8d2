"""The evaluation of a model of classes as text, JSON and HTML."""

from treegen.model import Label, metrics
from treegen.model.describing.rates import lift_in_words
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.scoring.evaluation import Evaluation, RuleFigures
from treegen.scoring.page import Axis, Plot, RuleDot, as_page, largest_dots, placed
from treegen.scoring.tables import (
    MOST_RULES,
    ReportTable,
    as_lines,
    evaluation_json,
    fields_of,
    highest_first,
    named,
    order_notes,
    ordered_first,
    percent,
)

# A wider confusion matrix is unreadable, so its commonest mistakes are listed instead.
_MOST_COLUMNS = 20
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
    leads_with_ranking = _leads_with_ranking(evaluation)
    if evaluation.deciles and not leads_with_ranking:
        lifts = " ".join(lift_in_words(decile.lift) for decile in evaluation.deciles)
        lines.append(f"Lift of {_positive_in_words(evaluation)} by decile: {lifts}")
    return as_lines(lines, _tables(evaluation, with_deciles=leads_with_ranking))


def _summary(evaluation: Evaluation) -> list[str]:
    return [*_main_figures(evaluation), *evaluation.weighting.notes()]


def _main_figures(evaluation: Evaluation) -> list[str]:
    """Each beside its baseline: what a model with one answer for all rows would get."""
    commonest = max(evaluation.classes, key=lambda figures: figures.share)
    by_weight = "" if evaluation.weighting.weight is None else " by weight"
    accuracy = (
        f"Accuracy: {percent(evaluation.accuracy)}{by_weight} ({evaluation.right:,} of "
        f"{count_in_words(evaluation.rows, 'row')}); always answering "
        f"{value_in_words(commonest.label)} gives {percent(commonest.share)}"
    )
    if not evaluation.groups:
        return [accuracy]
    auc = "none, as all rows have one class" if evaluation.auc is None else f"{evaluation.auc:.4f}"
    log_loss, brier = f"{evaluation.log_loss:.4f}", f"{evaluation.brier_score:.4f}"
    left_out = []
    if evaluation.unrated_rows:
        left_out.append(
            f"AUC, log-loss, Brier score and lift leave out "
            f"{count_in_words(evaluation.unrated_rows, 'row')} whose rule has no probability"
        )
    if not _leads_with_ranking(evaluation):
        return [accuracy, f"AUC: {auc}; log-loss: {log_loss}; Brier score: {brier}", *left_out]
    totals = [sum(rows) for rows in zip(*(rows for _, rows in evaluation.groups), strict=True)]
    one_rate = [([rows / sum(totals) for rows in totals], totals)]
    lines = [
        f"AUC: {auc}",
        f"Log-loss: {log_loss}; one rate for all rows gives {metrics.log_loss(one_rate):.4f}",
        f"Brier score: {brier}; one rate for all rows gives {metrics.brier_score(one_rate):.4f}",
    ]
    if deciles := evaluation.deciles:
        expected = sum(decile.expected for decile in deciles) / len(deciles)
        observed = sum(decile.observed for decile in deciles) / len(deciles)
        lines.append(
            f"Rate of {_positive_in_words(evaluation)}: {percent(expected)} expected, "
            f"{percent(observed)} observed"
        )
    return [*lines, *left_out, accuracy]


def _tables(evaluation: Evaluation, with_deciles: bool = True) -> list[ReportTable]:
    """What the model was trained for comes first."""
    deciles = [_deciles(evaluation)] if with_deciles and evaluation.deciles else []
    labels = [_confusion(evaluation), _classes(evaluation)]
    if _leads_with_ranking(evaluation):
        return [*deciles, _rules_by_rate(evaluation), *labels]
    return [*labels, _rules_by_accuracy(evaluation), *deciles]


def _leads_with_ranking(evaluation: Evaluation) -> bool:
    return evaluation.objective == "probability" and bool(evaluation.groups)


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


def _rules_by_rate(evaluation: Evaluation) -> ReportTable:
    shown, title = highest_first(
        evaluation.rules, f"Each rule's rate of {_rated_in_words(evaluation)}"
    )
    return ReportTable(
        title,
        ("Rule", "Rows", "Expected", "Observed", "Label", "When"),
        [(r.id, f"{r.rows:,}", *_rates(r), value_in_words(r.label), named(r)) for r in shown],
        words=(0, 4, 5),
        notes=order_notes(evaluation.rules),
    )


def _rates(figures: RuleFigures | metrics.Decile) -> tuple[str, str]:
    return percent(figures.expected), percent(figures.observed)


def _both_rates(rule: RuleFigures) -> str:
    return f"{percent(rule.expected)} expected, {percent(rule.observed)} observed"


def _rules_by_accuracy(evaluation: Evaluation) -> ReportTable:
    shown, title = list(evaluation.rules), "Rules"
    if len(shown) > MOST_RULES:
        title = f"The {MOST_RULES} of {len(shown):,} rules that are wrong most often"
        shown = sorted(shown, key=lambda rule: rule.right - rule.rows)[:MOST_RULES]
    header = ["Rule", "Rows", "Right", "Accuracy"]
    if evaluation.groups:
        title += f", with each one's rate of {_rated_in_words(evaluation)}"
        header += ["Expected", "Observed"]
    rows = []
    for rule in ordered_first(evaluation.rules, shown):
        figures = [f"{rule.rows:,}", f"{rule.right:,}", percent(rule.accuracy)]
        if evaluation.groups:
            figures += _rates(rule)
        rows.append((rule.id, *figures, value_in_words(rule.label), named(rule)))
    words = (0, len(header), len(header) + 1)
    return ReportTable(
        title, [*header, "Label", "When"], rows, words, order_notes(evaluation.rules)
    )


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
    by_rule = ("id", "ordered", "name", "when", "label")
    rule_figures = ("rows", "right", "accuracy", "expected", "observed")
    document = {
        **fields_of(evaluation, "objective", "rows", "right", "accuracy"),
        **fields_of(evaluation, "auc", "log_loss", "brier_score", "positive", "unrated_rows"),
        "deciles": [decile._asdict() for decile in evaluation.deciles],
        "confusion": [
            {"label": label, "prediction": answer, "rows": rows}
            for (label, answer), rows in sorted(evaluation.confusion.items(), key=str)
        ],
        "classes": [fields_of(figures, *by_class) for figures in evaluation.classes],
        "rules": [fields_of(figures, *by_rule, *rule_figures) for figures in evaluation.rules],
    }
    return evaluation_json(evaluation.weighting, document)


def as_html(evaluation: Evaluation, whole_page: bool = True) -> str:
    plots = [_gains(evaluation), _calibration(evaluation)] if evaluation.deciles else []
    return as_page(evaluation.target, _summary(evaluation), plots, _tables(evaluation), whole_page)


def _shares_up_to(end: float) -> Axis:
    return Axis([end * step / _STEPS for step in range(_STEPS + 1)], percent)


def _gains(evaluation: Evaluation) -> Plot:
    shares = [(0.0, 0.0), *((line.flagged, line.recall) for line in evaluation.cutoffs)]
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
