"""A model as a program, in the one shape that every programming language prints.

A typed function cleans each of the `inputs` once and then runs the `steps`, whose leaves give what
`returns` names.
"""

from collections.abc import Callable
from typing import NamedTuple

from treegen.emit.lowering.forms import Forms, Input, columns_of, inputs_of
from treegen.emit.lowering.returns import LabelTest, Returns, what_leaves_return
from treegen.emit.lowering.steps import Step, steps_of, without_first
from treegen.emit.lowering.terms import Missing, nan_or_empty
from treegen.emit.settings import Settings
from treegen.model import Feature
from treegen.model.outputs import check_outputs


class Program(NamedTuple):
    # "label", "probability" or "rule".
    returns: str
    steps: list[Step]
    # Where `steps` return a probability: the test that gives its label, and the overrides to try
    # first. Each of those is one step, whose leaf's result is its `Rule`.
    cutoff: LabelTest | None
    overrides: list[Step]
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
    forms: Forms,
    settings: Settings,
    missing: Callable[[Feature], Missing] = nan_or_empty,
    returns: Returns | None = None,
) -> Program:
    """One tree for all the outputs. `missing` says how a cleaned input holds a missing value."""
    model = forms.model
    check_outputs(model, settings.outputs)
    returns = returns or what_leaves_return(forms, settings.outputs)
    has_probabilities = "probability" in settings.outputs
    steps = steps_of(
        model,
        returns.simplified,
        missing=missing,
        counts=settings.counts,
        rates=not has_probabilities,
    )
    columns = columns_of(model)
    by_name = {each.feature.name: each for each in inputs_of(model, returns.simplified)}
    inputs = [by_name[name] for name in columns if name in by_name]
    features = [each.feature for each in inputs]
    trims = {each.trim for each in features if each.kind == "text" and not each.verbatim}
    return Program(
        returns=returns.kind,
        steps=without_first(steps, returns.overrides),
        cutoff=returns.cutoff,
        overrides=steps[: returns.overrides],
        columns=columns,
        inputs=inputs,
        features=features,
        padding=trims.pop() if len(trims) == 1 else None,
        lacks_probabilities=has_probabilities
        and not all(rule.leaf.probabilities for rule in forms.rules),
    )
