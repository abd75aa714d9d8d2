"""What a scored row carries: its label, each class's probability, its rule's id and words."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from treegen.errors import Unsupported, option, unknown
from treegen.model import Model, Value
from treegen.model.rules import Rule, rule_in_words

OUTPUTS = ("label", "probability", "rule", "reason")
DEFAULT_NAME = "prediction"
# An output may round a probability to so many decimal places, and so print it as a plain decimal.
PLACES = 12
TOLERANCE = 10**-PLACES


@dataclass(frozen=True, slots=True)
class OutputColumn:
    name: str
    # One of OUTPUTS.
    kind: str
    # For a probability: the position in `Model.classes`.
    index: int = 0
    # True of a probability and of a mean, which an output may give to within TOLERANCE.
    is_double: bool = False


def parse_outputs(outputs: str | Iterable[str]) -> tuple[str, ...]:
    """`"rule,label"` or a list of the same, in the standard order."""
    names = [name.strip() for name in (outputs.split(",") if isinstance(outputs, str) else outputs)]
    for name in names or [""]:
        if name not in OUTPUTS:
            raise unknown("output", name, OUTPUTS)
    return tuple(name for name in OUTPUTS if name in names)


def default_outputs(model: Model) -> tuple[str, ...]:
    if model.objective == "probability" or ranks_under_one_label(model):
        return "label", "probability"
    return ("label",)


def ranks_under_one_label(model: Model) -> bool:
    """Whether the label alone is a constant, though the probabilities tell rows apart."""
    leaves = [node for node in model.nodes if node.split is None]
    if model.predicts_mean or len({leaf.label for leaf in leaves}) > 1:
        return False
    return len({leaf.probabilities for leaf in leaves if leaf.weight}) > 1


def check_outputs(model: Model, outputs: Collection[str]) -> None:
    if "probability" in outputs and not model.has_probabilities:
        why = "predicts a number" if model.predicts_mean else "has no counts"
        raise Unsupported(f"the model {why}, so it gives no probability")


def name_clash(name: str) -> Unsupported:
    return Unsupported(
        f"the table already has a column {name!r}; rename the output with {option('output_name')}"
    )


def output_columns(
    model: Model, outputs: Collection[str], name: str = DEFAULT_NAME
) -> list[OutputColumn]:
    """The columns to add. Another `name` prefixes them all, so one option settles any clash."""
    check_outputs(model, outputs)
    prefix = "" if name == DEFAULT_NAME else f"{name}_"
    columns = []
    if "label" in outputs:
        columns.append(OutputColumn(name, "label", is_double=model.predicts_mean))
    if "probability" in outputs:
        taken: set[str] = set()
        for index, label in enumerate(model.classes):
            spelled = str(label).lower() if isinstance(label, bool) else label
            column = f"{prefix}probability_{spelled}"
            # Most engines cannot tell `Yes` from `yes` in a column name.
            while column.casefold() in taken:
                column += "_"
            taken.add(column.casefold())
            columns.append(OutputColumn(column, "probability", index, is_double=True))
    for kind in ("rule", "reason"):
        if kind in outputs:
            columns.append(OutputColumn(f"{prefix}{kind}", kind))
    return columns


def reason(rule: Rule) -> str:
    """The output `reason`: the rule's name, or else its conditions in words."""
    return rule.name or rule_in_words(rule)


def output_values(rule: Rule, columns: Collection[OutputColumn]) -> list[Value | None]:
    """What the columns hold for a row that meets the rule."""
    words = reason(rule) if any(column.kind == "reason" for column in columns) else None
    return in_columns(columns, rule.leaf.label, rule.leaf.probabilities, rule.id, words)


def in_columns(
    columns: Iterable[OutputColumn],
    label: Value | None,
    shares: Sequence[float],
    rule: str | None,
    reason: str | None = None,
) -> list[Value | None]:
    whole = {"label": label, "rule": rule, "reason": reason}
    # An ordered rule without rows has no probabilities.
    by_class = dict(enumerate(shares))
    return [
        whole[each.kind] if each.kind in whole else by_class.get(each.index) for each in columns
    ]
