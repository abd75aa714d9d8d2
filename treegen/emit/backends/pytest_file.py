"""A test file for the generated Python module. Its answers come from the rules, not the steps."""

from typing import Any

from treegen.code import Code, comment, module_name
from treegen.emit.backends.python import is_overlong, literal
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.settings import Settings
from treegen.errors import TreegenError, option
from treegen.model.outputs import TOLERANCE, check_outputs
from treegen.model.solving.examples import rule_examples, threshold_examples


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    check_outputs(model, settings.outputs)
    package = settings.package.split(".") if settings.package else []
    if any(module_name(part) != part for part in package):
        raise TreegenError(f"{option('package')}: Python cannot import {settings.package!r}")
    fields = {
        "module": Code(".".join([*package, module_name(settings.name)])),
        "lacks_probabilities": not all(rule.leaf.probabilities for rule in forms.rules),
        "tolerance": TOLERANCE,
        "rule_at": forms.rule_at,
        "rule_examples": list(rule_examples(model)),
        "threshold_examples": list(threshold_examples(model)),
    }
    filters: dict[str, Any] = {"literal": literal, "comment": comment, "is_overlong": is_overlong}
    return TemplateInput(filters, fields)
