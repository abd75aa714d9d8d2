"""JsonLogic, in the few operators on which its engines agree."""

from collections.abc import Collection
from typing import Any

from treegen.emit.backends.json_rules import literal, with_spellings
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.program import lower_program
from treegen.emit.lowering.returns import Returns
from treegen.emit.lowering.terms import Missing
from treegen.emit.settings import Settings
from treegen.errors import Unsupported
from treegen.model import Feature, Value, plain_number
from treegen.model.outputs import output_columns, output_values
from treegen.model.rules import Rule


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    # JsonLogic cannot name a probability to work out the rest from, so a leaf holds every output.
    returns = None if settings.outputs == ("label",) else Returns("rule", forms.by_rule)
    program = lower_program(forms, settings, _missing, returns)
    for feature in program.features:
        _check(feature)
    columns = output_columns(model, settings.outputs)

    def answer(result: Any) -> Any:
        if not isinstance(result, Rule):
            return result
        values = output_values(result, columns)
        return values if len(values) > 1 else values[0]

    tests = (test for step in program.steps for test in step.tests)
    listed = {test.feature.name for test in tests if test.values and test.op in ("in", "not in")}

    def accepted(feature: Feature) -> list[Value | None]:
        return _accepted(feature, feature.categorical or feature.name in listed)

    filters: dict[str, Any] = {"literal": literal, "answer": answer, "short": plain_number}
    filters |= {"missing_values": _missing_values, "spellings": _spellings, "accepted": accepted}
    return TemplateInput(filters, program._asdict())


def _check(feature: Feature) -> None:
    if not feature.name or "." in feature.name:
        raise Unsupported(f"JsonLogic reads the column {feature.name!r} as a path; rename it")
    if feature.kind == "text" and any(ord(character) > 0xFFFF for character in feature.trim):
        raise Unsupported(f"JsonLogic engines disagree on what {feature.name!r} trims")


def _missing(feature: Feature) -> Missing:
    # Engines compare null and "" as 0.
    return Missing(_missing_values(feature), may_pass_comparison=True)


def _missing_values(feature: Feature) -> tuple[Value | None, ...]:
    return (None, *feature.missing_tokens, *map(plain_number, feature.missing_numbers))


def _spellings(values: Collection[Value | None], feature: Feature) -> list[Value | None]:
    """`in` is strict, so each way that a value can arrive in JSON is listed."""
    listed: list[Value | None] = []
    for value in with_spellings(values, feature):
        if isinstance(value, bool):
            words = str(value).lower(), str(value), str(value).upper(), str(int(value))
            listed += [value, int(value), *(word for word in words if word not in feature.missing)]
        else:
            listed.append(value)
    return listed


def _accepted(feature: Feature, is_listed: bool) -> list[Value | None]:
    """What a number or boolean column may hold besides numbers."""
    if feature.kind == "boolean":
        return _spellings((*_missing_values(feature), True, False), feature)
    # Engines agree on true and false beside a threshold, but not within a list of numbers.
    if feature.booleans and not is_listed and not feature.missing_numbers:
        return [*_missing_values(feature), True, False]
    return [*_missing_values(feature)]
