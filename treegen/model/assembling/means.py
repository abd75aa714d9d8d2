"""Reading a hand-written model's numbers as means."""

from dataclasses import replace

from treegen.model import Label, Model
from treegen.model.values import as_mean, kind_of


def with_labels_as_means(model: Model) -> Model:
    """A CASE or a nested dict does not say whether its numbers are classes. Other models stay."""
    is_written = model.options is None and not model.has_counts
    if not is_written or any(kind_of(label) != "number" for label in model.classes):
        return model

    def mean(label: Label | None) -> float | None:
        return None if label is None else as_mean(label)

    nodes = tuple(replace(node, label=mean(node.label)) for node in model.nodes)
    default = mean(model.default)
    return replace(model, objective="mean", classes=(), nodes=nodes, default=default, positive=None)
