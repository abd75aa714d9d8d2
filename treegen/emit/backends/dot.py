"""A picture in Graphviz's DOT language."""

from collections.abc import Iterable

from treegen.code import Code
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.picture import picture_fields
from treegen.emit.settings import Settings

# Graphviz expands HTML entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def label(lines: Iterable[str]) -> Code:
    return Code('"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"')


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    return TemplateInput({"label": label}, picture_fields(model, settings))
