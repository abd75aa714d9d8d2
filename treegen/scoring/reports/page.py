"""The page about a model and its evaluation. It runs no script and fetches nothing."""

import html
from collections.abc import Sequence

from treegen.code import Code
from treegen.emit.environment import TemplateInput, render
from treegen.emit.lowering.picture import html_picture, html_text
from treegen.model.describing.wording import value_in_words
from treegen.scoring.grouping import Evaluated
from treegen.scoring.reports.model import facts, rules_in_words
from treegen.scoring.reports.plots import SIDE, Plot
from treegen.scoring.reports.tables import ReportTable


def as_page(
    evaluation: Evaluated,
    summary: Sequence[str],
    plots: Sequence[Plot],
    tables: Sequence[ReportTable],
    whole_page: bool,
) -> str:
    """A page of its own, or else an element for a notebook to place in its page."""
    subject = evaluation.subject
    fields = {
        "target": value_in_words(evaluation.target),
        "table_name": value_in_words(subject.table_name),
        "facts": facts(subject),
        "picture": html_picture(subject.model),
        "rules": rules_in_words(subject.model),
        "summary": summary,
        "plots": plots,
        "tables": tables,
        "side": SIDE,
    }
    filters = {
        "text": html_text,
        "literal": lambda text: Code(html.escape(text)),
        "number": lambda number: Code(f"{number:.1f}"),
    }
    template = "evaluation.page.html.jinja" if whole_page else "evaluation.html.jinja"
    return render(template, TemplateInput(filters, fields))
