"""What a model is and what it means. Nothing here knows of tables, training or outputs."""

from treegen.model.features import (
    PADDING,
    SEPARATORS,
    Computed,
    Feature,
    Kind,
    Label,
    Value,
    plain_number,
)
from treegen.model.nodes import (
    Cut,
    Match,
    Node,
    OrderedRule,
    Split,
    preorder,
    rounded_estimate,
    rounded_weight,
)
from treegen.model.tree import Model

__all__ = [
    "PADDING",
    "SEPARATORS",
    "Computed",
    "Cut",
    "Feature",
    "Kind",
    "Label",
    "Match",
    "Model",
    "Node",
    "OrderedRule",
    "Split",
    "Value",
    "plain_number",
    "preorder",
    "rounded_estimate",
    "rounded_weight",
]
