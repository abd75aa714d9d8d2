"""Standalone Python, written so that ruff and strict mypy have nothing to say."""

import keyword
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from unicodedata import is_normalized

from treegen.code import Code, comment, pieces, unique_names
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms, Input
from treegen.emit.lowering.program import Program, lower_program
from treegen.emit.lowering.returns import label_types
from treegen.emit.lowering.steps import Step, features_in
from treegen.emit.settings import Settings
from treegen.model import Model
from treegen.model.describing.wording import region_in_words
from treegen.model.outputs import reason
from treegen.model.values import is_visible

_WIDTH = 88
# Keywords, the names used beside the arguments, and those that ruff finds ambiguous.
_RESERVED = {*keyword.kwlist, "float", "math", "find_rule", "l", "I", "O"}


def literal(value: Any) -> Code:
    if isinstance(value, float) and math.isinf(value):
        return Code(f'float("{value}")')
    if isinstance(value, float):
        return Code(repr(value).replace("e+", "e"))
    return _string(value) if isinstance(value, str) else Code(repr(value))


@lru_cache(maxsize=4096)
def _string(value: str) -> Code:
    # The formatter prefers double quotes, unless they need more escapes.
    quote = "'" if value.count('"') > value.count("'") else '"'
    escaped = value.replace("\\", "\\\\").replace(quote, f"\\{quote}")
    if not is_visible(escaped):
        escaped = "".join(map(_visible, escaped))
    return Code(f"{quote}{escaped}{quote}")


def _visible(character: str) -> str:
    return character if is_visible(character) else ascii(character)[1:-1]


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    program = lower_program(forms, settings)
    names = _argument_names([feature.name for feature in program.features])

    def read_by(steps: list[Step]) -> list[Input]:
        read = {feature.name for feature in features_in(model.features, steps)}
        return [each for each in program.inputs if each.feature.name in read]

    fields = {
        **program._asdict(),
        "label_type": _label_type(model),
        "lints": _lints(program),
        "tree_inputs": read_by(program.steps),
        "override_inputs": read_by(program.overrides),
        "rule_class": Code("_Rule" if "Rule" in names.values() else "Rule"),
        "width": _WIDTH,
    }
    filters: dict[str, Any] = {
        "literal": literal,
        "comment": comment,
        "is_overlong": is_overlong,
        "identifier": names.__getitem__,
        "local": lambda name: unique_names([name], names.values())[name],
        "pieces": pieces,
        "reason": reason,
        "words": region_in_words,
    }
    return TemplateInput(filters, fields)


def _argument_names(columns: Sequence[str]) -> dict[str, Code]:
    """Each column's own name wherever Python allows it."""
    kept = {name: Code(name) for name in columns if _is_plain_name(name)}
    others = [name for name in columns if name not in kept]
    return kept | unique_names(others, _RESERVED | kept.keys())


def _is_plain_name(name: str) -> bool:
    # Python takes any script in a name, but reads some letters, such as ligatures, as others.
    is_word = name.isidentifier() and is_visible(name) and is_normalized("NFKC", name)
    # The module's helpers begin with an underscore.
    return is_word and name not in _RESERVED and not name.startswith("_")


def _label_type(model: Model) -> Code | None:
    """None where a `Literal` can list the classes, which it cannot if one is a float."""
    types = label_types(model)
    if float in types:
        return Code("object" if str in types else "float")
    return None if model.classes else Code("str")


def _lints(program: Program) -> list[Code]:
    """Ruff would fold these branches into one expression, which reads less like the tree."""
    lints = set()
    if program.cutoff and isinstance(program.cutoff.positive, bool):
        lints |= {"SIM210", "SIM211"}
    before: dict[int, Step | None] = {}
    for step in program.steps:
        if step.leaf and isinstance(step.leaf.result, bool):
            lints.add("SIM103")
        previous, before[step.depth] = before.get(step.depth), step if step.tests else None
        if previous and step.tests and (previous.shape, previous.leaf) == (step.shape, step.leaf):
            lints.add("SIM114")
    return [Code(lint) for lint in sorted(lints)]


def is_overlong(source: str, indent: int = 0) -> bool:
    # A wide character takes two columns, and never fewer bytes.
    return indent + max(map(len, source.encode().splitlines()), default=0) > _WIDTH
