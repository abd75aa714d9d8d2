"""Drift as text, Markdown and JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from treegen.emit.backends.markdown import cell, code_span
from treegen.model.describing.wording import Quote, bracketed, count_in_words, value_in_words
from treegen.scoring.drift import STABLE_PSI, ColumnRate, Drift
from treegen.scoring.reports.tables import (
    RULE_KEYS,
    ReportTable,
    amount,
    as_lines,
    decimal,
    fields_of,
    named,
    order_notes,
    ordered_first,
    percent,
)

_MOST_RULES = 20


class DriftReport(Drift):
    """Drift as the library returns it: printing it gives its report."""

    def __repr__(self) -> str:
        return f"<treegen.Drift: {self.verdict}, PSI {self.psi:.3f} on {self.rows:,} rows>"

    def __str__(self) -> str:
        return as_text(self)


def as_text(drift: Drift) -> str:
    lines = [_verdict(drift), *(f"- {line}" for line in _findings(drift, str))]
    return as_lines(lines, _tables(drift))


def as_markdown(drift: Drift) -> str:
    lines = [f"### {_verdict(drift)}", "", *(f"- {line}" for line in _findings(drift, code_span))]
    for table in _tables(drift):
        rule = ["---" if at in table.words else "--:" for at in range(len(table.header))]
        rows = [
            [cell(code_span(text)) if at in table.words else text for at, text in enumerate(row)]
            for row in table.rows
        ]
        lines += ["", f"{table.title}:", ""]
        lines += (f"| {' | '.join(row)} |" for row in (table.header, rule, *rows))
        for note in table.notes:
            lines += ["", note]
    return "\n".join([*lines, ""])


def as_json(drift: Drift) -> str:
    summary = ("drifted", "too_few_rows", "moved", "rows", "training_rows", "psi", "threshold")
    by_rule = (*RULE_KEYS, "label", "training", "now", "psi", "moved")
    document = {
        "format": "treegen-drift",
        "version": 2,
        "weighting": asdict(drift.weighting),
        **fields_of(drift, *summary),
        "columns": [asdict(rate) for rate in drift.columns],
        "branches": [asdict(shift) for shift in drift.branches],
        "rules": [fields_of(rule, *by_rule) for rule in drift.rules],
    }
    if drift.mean_prediction:
        document["mean_prediction"] = drift.mean_prediction._asdict()
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _verdict(drift: Drift) -> str:
    rows = count_in_words(drift.rows, "row")
    trained = count_in_words(drift.training_rows, "training row")
    return f"{drift.verdict.capitalize()}: {rows} against {trained}"


def _findings(drift: Drift, quote: Quote) -> Iterator[str]:
    for rate in drift.columns:
        if rate.moved:
            what = "is missing" if rate.kind == "missing" else "has an unseen category"
            yield (
                f"{quote(value_in_words(rate.column))} {what} in {percent(rate.now)} of rows; "
                f"in training, {_in_training(rate)}"
            )
    for rule in drift.rules:
        if rule.moved:
            yield (
                f"Rule {rule.number}, {quote(named(rule))}, answers {percent(rule.now)} of rows; "
                f"in training, {percent(rule.training)}"
            )
    explained = {rate.column for rate in drift.columns if rate.moved}
    for shift in drift.branches:
        if shift.column in explained:
            continue
        among = f"the rows where {quote(shift.among)}" if shift.among else "rows"
        yield (
            f"{quote(bracketed(shift.when))} in {percent(shift.now)} "
            f"of {among}; in training, {percent(shift.training)}"
        )
    side = "past" if drift.psi > drift.threshold else "within"
    yield (
        f"The rules' population stability index (PSI) is {drift.psi:.3f}, {side} the threshold of "
        f"{drift.threshold:.3f}: {STABLE_PSI}, plus {drift.threshold - STABLE_PSI:.3f} for chance"
    )
    if drift.mean_prediction:
        training, now = (amount(mean, drift.deviation) for mean in drift.mean_prediction)
        without = " without the overrides" if _has_uncounted_rules(drift) else ""
        yield f"The mean prediction{without} is {now}; in training, {training}"
    yield from drift.weighting.notes(quote)


def _has_uncounted_rules(drift: Drift) -> bool:
    return any(rule.training is None for rule in drift.rules)


def _in_training(rate: ColumnRate) -> str:
    return percent(rate.training) if rate.exact else f"at most {percent(rate.training)}"


def _tables(drift: Drift) -> list[ReportTable]:
    changed = sorted(drift.rules, key=lambda rule: (rule.psi is not None, -(rule.psi or 0)))
    shown = ordered_first(drift.rules, changed[:_MOST_RULES])
    notes = order_notes(drift.rules)
    if _has_uncounted_rules(drift):
        notes = [
            "The overrides have no training counts, so the other rules are shown without them.",
            "If they replaced overrides that training had, retrain for a true comparison.",
        ]
    title = "Each rule's share of rows"
    if len(shown) < len(drift.rules):
        title += f", for the {len(shown)} of {len(drift.rules):,} that changed most"
    answer = "Mean" if drift.mean_prediction else "Label"
    rules = ReportTable(
        title,
        ("Rule", "Id", "Training", "Now", "PSI", answer, "When"),
        [
            (
                str(rule.number),
                rule.id,
                percent(rule.training),
                percent(rule.now),
                decimal(rule.psi),
                value_in_words(rule.label),
                named(rule),
            )
            for rule in shown
        ],
        words=(1, 5, 6),
        notes=notes,
    )
    cells: dict[str, list[str]] = {}
    for rate in drift.columns:
        cells.setdefault(rate.column, []).extend((_in_training(rate), percent(rate.now)))
    unweighted = "" if drift.weighting.weight is None else ", unweighted"
    columns = ReportTable(
        f"Each tested column's missing values and unseen categories{unweighted}",
        ("Column", "Missing in training", "Now", "Unseen in training", "Now"),
        [(value_in_words(name), *[*rates, "-", "-"][:4]) for name, rates in cells.items()],
        words=(0,),
    )
    return [rules, columns] if cells else [rules]
