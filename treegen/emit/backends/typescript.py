"""A TypeScript module: an interface for the row, and a union for the labels."""

import re
from pathlib import Path

from treegen.code import Code, camel_case, styled_names
from treegen.emit.backends.javascript import FILTERS, literal, narrowed, rule_fields
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.typed import lower_typed
from treegen.emit.settings import Settings
from treegen.errors import TreegenError

# Reserved words, and the names that the template uses where a feature's variable is in scope.
_RESERVED = """arguments await break case catch class const continue debugger default delete do else
enum eval export extends false finally for function if implements import in instanceof interface
let new null package private protected public return static super switch this throw true try typeof
undefined var void while with yield row isOneOf readText readVerbatim readNumber readBoolean
label probability treeProbability"""


def key(name: str) -> Code:
    """A property's name, quoted only where it must be."""
    return Code(name) if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else literal(name)


def check_file_name(path: Path) -> None:
    if path.name.endswith((".d.ts", ".d.mts", ".d.cts")):
        raise TreegenError(
            f"TypeScript takes {path.name} for declarations, and makes no code of it; "
            "leave out the .d"
        )


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    program = lower_typed(narrowed(forms), settings)
    reserved = {*_RESERVED.split(), *(f"part{at}" for at in range(len(program.functions)))}
    variable = styled_names(program.columns, camel_case, "column", reserved).__getitem__
    filters = FILTERS | {"key": key, "identifier": variable, "variable": variable}
    entry = {each.name for each in program.overrides.features + program.functions[0].features}
    fields = program._asdict() | {
        # What is read before the overrides, so that no text is cleaned twice.
        "entry_features": [each for each in program.features if each.name in entry],
        "rule_fields": rule_fields(
            program.returns, settings, ("label", "id", "probabilities", "reason")
        ),
    }
    return TemplateInput(filters, fields)
