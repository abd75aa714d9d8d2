"""Chooses the evaluation that suits a model, and the renderer that suits the evaluation."""

import os

from treegen.data import Dataset
from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.assembling.means import with_labels_as_means
from treegen.scoring.grouping import Subject
from treegen.scoring.reports import classes, mean
from treegen.scoring.reports.classes import EvaluationReport
from treegen.scoring.reports.mean import MeanEvaluationReport

AnyEvaluation = EvaluationReport | MeanEvaluationReport


def evaluate(
    model: Model,
    dataset: Dataset,
    target: str | None = None,
    positive: Label | None = None,
    by: str | None = None,
    model_path: str | None = None,
) -> AnyEvaluation:
    subject = Subject(model, model_path and _named(model_path), _named(dataset.title))
    by = None if by is None else dataset.sample.find(by)
    has_fractions = any(isinstance(each, float) and not each.is_integer() for each in model.classes)
    if not (with_labels_as_means(model) if has_fractions else model).predicts_mean:
        return EvaluationReport.measure(subject, dataset, target, positive, by)
    if positive is not None:
        raise TreegenError(
            f"the model predicts a number, so it has no classes; leave out {option('positive')}"
        )
    return MeanEvaluationReport.measure(subject, dataset, target, by)


def _named(path: str) -> str:
    """A page is handed on, and should not tell of its author's folders."""
    return os.path.basename(path) if os.path.isabs(path) or path.startswith(os.pardir) else path


def rendered(result: AnyEvaluation, form: str) -> str:
    """As "json", "html", or else as text."""
    report = mean if isinstance(result, MeanEvaluationReport) else classes
    text: str = {"json": report.as_json, "html": report.as_html}.get(form, report.as_text)(result)
    return text
