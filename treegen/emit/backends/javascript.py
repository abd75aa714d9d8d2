"""An ES module with JSDoc types."""

import re
from functools import partial
from typing import Any

from treegen.code import Code, comment, pieces, unique_names
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.program import lower_program
from treegen.emit.lowering.steps import features_in
from treegen.emit.settings import Settings
from treegen.errors import Unsupported
from treegen.model.describing.wording import region_in_words
from treegen.model.outputs import reason
from treegen.model.values import to_json

# Keywords, the names used beside the arguments, and those that every object has.
_RESERVED = """NaN Infinity Number arguments await break case catch class cleanAny cleanBoolean
cleanNumber cleanText const continue debugger default delete do else enum eval export extends false
finally for function if implements import in instanceof interface let new null package private
protected public return static super switch this throw true try typeof undefined var void while with
yield constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString
valueOf isOneOf textOrNull unlessMissing"""
# A field of `Values` may have one of these names, but its variable may not.
_LOCALS = "Object label probability treeProbability values"

# Prettier folds a long line, counts characters beyond ASCII by tables of its own, changes quotes to
# save an escape, shortens an exponent, and packs a list of numbers.
_REFORMATTED = re.compile(r'^.{81}|[^\n -~]|\\"|\de[-+]|^ *[-\d.]+,$', re.MULTILINE)


def literal(value: Any) -> Code:
    if type(value) is int and abs(value) > 2**53:
        raise Unsupported(f"JavaScript has no exact number for {value}; make the labels text")
    # Either of these would end a page's script.
    return Code(to_json(value).replace("</", "\\u003c/").replace("<!", "\\u003c!"))


def width(line: str) -> int:
    # A wide character takes two columns, and never fewer bytes.
    return len(line.encode())


# What javascript.macros.jinja needs, besides `variable`.
FILTERS: dict[str, Any] = {
    "literal": literal,
    "comment": comment,
    "reason": reason,
    "width": width,
    "pieces": partial(pieces, length=lambda text: len(literal(text))),
    "may_be_reformatted": lambda text: bool(_REFORMATTED.search(text)),
}


def narrowed(forms: Forms) -> Forms:
    """tsc refuses a comparison whose answer it knows from an earlier rule."""
    return Forms(forms.model, narrowed=True) if forms.model.ordered else forms


def rule_fields(returns: str, settings: Settings, order: tuple[str, ...]) -> list[str]:
    """The fields that a `Rule` has; none if the code has no such record."""
    wanted = {
        "id": returns == "rule",
        "label": returns in ("rule", "probability"),
        "probabilities": "probability" in settings.outputs,
        "reason": settings.explains,
    }
    return [name for name in order if wanted[name]]


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    program = lower_program(narrowed(forms), settings)
    names = [feature.name for feature in program.features]
    filters: dict[str, Any] = FILTERS | {
        "identifier": unique_names(names, _RESERVED.split()).__getitem__,
        "variable": unique_names(names, _RESERVED.split() + _LOCALS.split()).__getitem__,
        "words": region_in_words,
    }
    tests = [test for step in program.overrides + program.steps for test in step.tests]
    fields = program._asdict() | {
        "tree_features": features_in(program.features, program.steps),
        "lists_verbatim": any(test.feature.verbatim and len(test.values) > 1 for test in tests),
        "rule_fields": rule_fields(
            program.returns, settings, ("id", "label", "probabilities", "reason")
        ),
    }
    return TemplateInput(filters, fields)
