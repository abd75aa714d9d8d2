"""An evaluation in words and tables, as text, and as JSON."""

import json
from typing import Any

from treegen.model import Label, metrics
from treegen.model.describing.rates import lift_in_words
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.scoring.evaluation import Evaluation, RuleFigures
from treegen.scoring.tables import (
    Table,
    aligned,
    named,
    order_notes,
    ordered_first,
    percent,
)

# A wider confusion matrix is unreadable, so its commonest mistakes are listed instead.
_MOST_COLUMNS = 20
_MOST_RULES = 50


def as_text(evaluation: Evaluation) -> str:
    lines = summary(evaluation)
    leads_with_ranking = _leads_with_ranking(evaluation)
    if evaluation.deciles and not leads_with_ranking:
        lifts = " ".join(lift_in_words(decile.lift) for decile in evaluation.deciles)
        lines.append(f"Lift of {positive_in_words(evaluation)} by decile: {lifts}")
    for table in tables(evaluation, with_deciles=leads_with_ranking):
        lines += ["", *aligned(table)]
    return "\n".join([*lines, ""])


def summary(evaluation: Evaluation) -> list[str]:
    """The main figures, each beside what a model that knows nothing would get."""
    commonest = max(evaluation.classes, key=lambda figures: figures.rows)
    accuracy = (
        f"Accuracy: {percent(evaluation.accuracy)} ({evaluation.right:,} of "
        f"{count_in_words(evaluation.rows, 'row')}); always answering "
        f"{value_in_words(commonest.label)} gives {percent(commonest.rows / evaluation.rows)}"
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
            f"Rate of {positive_in_words(evaluation)}: {percent(expected)} expected, "
            f"{percent(observed)} observed"
        )
    return [*lines, *left_out, accuracy]


def tables(evaluation: Evaluation, with_deciles: bool = True) -> list[Table]:
    """What the model was trained for comes first."""
    deciles = [_deciles(evaluation)] if with_deciles and evaluation.deciles else []
    labels = [_confusion(evaluation), _classes(evaluation)]
    if _leads_with_ranking(evaluation):
        return [*deciles, _rules_by_rate(evaluation), *labels]
    return [*labels, _rules_by_accuracy(evaluation), *deciles]


def _leads_with_ranking(evaluation: Evaluation) -> bool:
    return evaluation.objective == "probability" and bool(evaluation.groups)


def _deciles(evaluation: Evaluation) -> Table:
    return Table(
        f"Lift of {positive_in_words(evaluation)} by decile, likeliest rows first",
        ("Decile", "Expected", "Observed", "Lift", "Found so far"),
        [
            (str(at), *_rates(d), lift_in_words(d.lift), percent(d.recall))
            for at, d in enumerate(evaluation.deciles, 1)
        ],
    )


def positive_in_words(evaluation: Evaluation) -> str:
    return f"{value_in_words(evaluation.target)} = {value_in_words(evaluation.positive)}"


def rated_in_words(evaluation: Evaluation) -> str:
    return "its own label" if evaluation.rates_own_label else positive_in_words(evaluation)


def _rules_by_rate(evaluation: Evaluation) -> Table:
    shown, title = list(evaluation.rules), f"Each rule's rate of {rated_in_words(evaluation)}"
    if len(shown) > _MOST_RULES:
        title += f", for the {_MOST_RULES} of {len(shown):,} rules with the most rows"
        shown = sorted(shown, key=lambda rule: -rule.rows)[:_MOST_RULES]
    shown.sort(key=lambda rule: -(rule.expected or 0))
    shown = ordered_first(evaluation.rules, shown)
    return Table(
        title,
        ("Rule", "Rows", "Expected", "Observed", "Label", "When"),
        [(r.id, f"{r.rows:,}", *_rates(r), value_in_words(r.label), named(r)) for r in shown],
        words=(0, 4, 5),
        notes=order_notes(evaluation.rules),
    )


def _rates(figures: RuleFigures | metrics.Decile) -> tuple[str, str]:
    return percent(figures.expected), percent(figures.observed)


def _rules_by_accuracy(evaluation: Evaluation) -> Table:
    shown, title = list(evaluation.rules), "Rules"
    if len(shown) > _MOST_RULES:
        title = f"The {_MOST_RULES} of {len(shown):,} rules that are wrong most often"
        shown = sorted(shown, key=lambda rule: rule.right - rule.rows)[:_MOST_RULES]
    header = ["Rule", "Rows", "Right", "Accuracy"]
    if evaluation.groups:
        title += f", with each one's rate of {rated_in_words(evaluation)}"
        header += ["Expected", "Observed"]
    rows = []
    for rule in ordered_first(evaluation.rules, shown):
        figures = [f"{rule.rows:,}", f"{rule.right:,}", percent(rule.accuracy)]
        if evaluation.groups:
            figures += _rates(rule)
        rows.append((rule.id, *figures, value_in_words(rule.label), named(rule)))
    words = (0, len(header), len(header) + 1)
    return Table(title, [*header, "Label", "When"], rows, words, order_notes(evaluation.rules))


def _classes(evaluation: Evaluation) -> Table:
    return Table(
        "",
        ("Class", "Rows", "Precision", "Recall", "F1"),
        [
            (value_in_words(c.label), f"{c.rows:,}", *map(percent, (c.precision, c.recall, c.f1)))
            for c in evaluation.classes
        ],
        words=(0,),
    )


def _confusion(evaluation: Evaluation) -> Table:
    confusion = evaluation.confusion
    labels = [figures.label for figures in evaluation.classes]
    if len(labels) > _MOST_COLUMNS:
        mistakes = [(true, answer) for true, answer in confusion if true != answer]
        mistakes.sort(key=lambda pair: (-confusion[pair], str(pair)))
        rows = [
            (*map(value_in_words, pair), f"{confusion[pair]:,}")
            for pair in mistakes[:_MOST_COLUMNS]
        ]
        return Table("Commonest confusions", ("True", "Predicted", "Rows"), rows, words=(0, 1))
    answers: list[Label | None] = list(labels)
    if any(answer is None for _, answer in confusion):
        answers.append(None)
    return Table(
        "Confusion matrix",
        ("True \\ predicted", *map(value_in_words, answers)),
        [
            (value_in_words(true), *(f"{confusion.get((true, a), 0):,}" for a in answers))
            for true in labels
        ],
        words=(0,),
    )


def as_json(evaluation: Evaluation) -> str:
    def fields(figures: object, *names: str) -> dict[str, Any]:
        return {name: getattr(figures, name) for name in names}

    by_class = ("label", "rows", "predicted", "right", "precision", "recall", "f1")
    by_rule = ("id", "ordered", "name", "when", "label")
    rule_figures = ("rows", "right", "accuracy", "expected", "observed")
    document = {
        "format": "treegen-evaluation",
        "version": 2,
        **fields(evaluation, "objective", "rows", "right", "accuracy"),
        **fields(evaluation, "auc", "log_loss", "brier_score", "positive", "unrated_rows"),
        "deciles": [decile._asdict() for decile in evaluation.deciles],
        "confusion": [
            {"label": label, "prediction": answer, "rows": rows}
            for (label, answer), rows in sorted(evaluation.confusion.items(), key=str)
        ],
        "classes": [fields(figures, *by_class) for figures in evaluation.classes],
        "rules": [fields(figures, *by_rule, *rule_figures) for figures in evaluation.rules],
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
