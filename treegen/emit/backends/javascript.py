"""An ES module with JSDoc types."""

from typing import Any

from treegen.code import Code, comment, unique_names
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.program import lower_program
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


def literal(value: Any) -> Code:
    if type(value) is int and abs(value) > 2**53:
        raise Unsupported(f"JavaScript has no exact number for {value}; make the labels text")
    # Either of these would end a page's script.
    return Code(to_json(value).replace("</", "\\u003c/").replace("<!", "\\u003c!"))


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    program = lower_program(forms, settings)
    names = unique_names([feature.name for feature in program.features], _RESERVED.split())
    filters: dict[str, Any] = {
        "literal": literal,
        "comment": comment,
        "identifier": names.__getitem__,
        "reason": reason,
        "words": region_in_words,
    }
    tests = [test for step in program.steps for test in step.tests]
    lists_verbatim = any(test.feature.verbatim and len(test.values) > 1 for test in tests)
    return TemplateInput(filters, {**program._asdict(), "lists_verbatim": lists_verbatim})
