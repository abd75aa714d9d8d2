"""Chooses the evaluation that suits a model, and the renderer that suits the evaluation."""

from treegen.data import Dataset
from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.assembling.means import with_labels_as_means
from treegen.scoring import evaluation, evaluation_report, mean_evaluation, mean_report
from treegen.scoring.evaluation_report import EvaluationReport
from treegen.scoring.mean_report import MeanEvaluationReport

AnyEvaluation = EvaluationReport | MeanEvaluationReport


def evaluate(
    model: Model, dataset: Dataset, target: str | None = None, positive: Label | None = None
) -> AnyEvaluation:
    if any(isinstance(label, float) and not label.is_integer() for label in model.classes):
        model = with_labels_as_means(model)
    if not model.predicts_mean:
        return EvaluationReport(**vars(evaluation.evaluate(model, dataset, target, positive)))
    if positive is not None:
        raise TreegenError(
            f"the model predicts a number, so it has no classes; leave out {option('positive')}"
        )
    return MeanEvaluationReport(**vars(mean_evaluation.evaluate(model, dataset, target)))


def rendered(result: AnyEvaluation, form: str) -> str:
    """As "json", "html", or else as text."""
    report = mean_report if isinstance(result, MeanEvaluationReport) else evaluation_report
    text: str = {"json": report.as_json, "html": report.as_html}.get(form, report.as_text)(result)
    return text
