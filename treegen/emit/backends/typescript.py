"""A TypeScript module: an interface for the row, and a union for the labels."""

import re
from pathlib import Path
from typing import Any

from treegen.code import Code, camel_case, comment, styled_names
from treegen.emit.backends.javascript import literal
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.typed import lower_typed
from treegen.emit.settings import Settings
from treegen.errors import TreegenError
from treegen.model.outputs import reason

# Reserved words, and the names that the template uses where a feature's variable is in scope.
_RESERVED = """arguments await break case catch class const continue debugger default delete do else
enum eval export extends false finally for function if implements import in instanceof interface
let new null package private protected public return static super switch this throw true try typeof
undefined var void while with yield row isOneOf readText readVerbatim readNumber readBoolean"""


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
    program = lower_typed(forms, settings)
    reserved = {*_RESERVED.split(), *(f"part{at}" for at in range(len(program.functions)))}
    filters: dict[str, Any] = {
        "literal": literal,
        "reason": reason,
        "comment": comment,
        "key": key,
        "identifier": styled_names(program.columns, camel_case, "column", reserved).__getitem__,
    }
    return TemplateInput(filters, program._asdict())
