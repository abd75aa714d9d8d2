"""A model as a program, in the one shape that every programming language prints.

A typed function cleans each of the `inputs` once and then runs the `steps`. If more than the label
is wanted, a step gives one of the `rules`, from which every output is looked up.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from treegen.emit.lowering.forms import Forms, Input, columns_of, inputs_of
from treegen.emit.lowering.steps import Step, steps_of
from treegen.emit.lowering.terms import Missing, nan_or_empty
from treegen.emit.settings import Settings
from treegen.model import Feature
from treegen.model.outputs import check_outputs
from treegen.model.rules import Rule


class Program(NamedTuple):
    steps: list[Step]
    # Empty if only the label is wanted. Otherwise each leaf's result is one of these.
    rules: list[Rule]
    # The fields of a row: every column that the model tests, even to no effect.
    columns: dict[str, Feature]
    # The columns that the steps ask for, and their features alone.
    inputs: list[Input]
    features: list[Feature]
    # What every text feature trims, as in any trained model; None if they differ or none is text.
    padding: str | None
    # Whether probabilities are wanted and some rule has none, as it met no training row.
    lacks_probabilities: bool


def lower_program(
    forms: Forms, settings: Settings, missing: Callable[[Feature], Missing] = nan_or_empty
) -> Program:
    """One tree for all the outputs. `missing` says how a cleaned input holds a missing value."""
    model = forms.model
    check_outputs(model, settings.outputs)
    lowered = partial(steps_of, model, missing=missing, counts=settings.counts)
    if settings.outputs == ("label",):
        every_rule, simplified = [], forms.by_label
        steps = lowered(simplified)
    else:
        every_rule, simplified = forms.rules, forms.by_leaf
        steps = lowered(simplified, forms.rule_at.__getitem__)
    columns = columns_of(model)
    by_name = {each.feature.name: each for each in inputs_of(model, simplified)}
    inputs = [by_name[name] for name in columns if name in by_name]
    features = [each.feature for each in inputs]
    trims = {each.trim for each in features if each.kind == "text" and not each.verbatim}
    padding = trims.pop() if len(trims) == 1 else None
    lacking = [rule for rule in every_rule if not rule.leaf.probabilities]
    lacks_probabilities = "probability" in settings.outputs and bool(lacking)
    return Program(steps, every_rule, columns, inputs, features, padding, lacks_probabilities)
