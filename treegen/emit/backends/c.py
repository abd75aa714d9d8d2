"""One C99 header that is also C++: a struct of named fields, and no allocation."""

import hashlib
import re
from typing import Any

from treegen.code import Code, comment, pieces, unique_names
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms, columns_of
from treegen.emit.lowering.program import lower_program
from treegen.emit.lowering.typed import label_type
from treegen.emit.settings import Settings
from treegen.errors import Unsupported, option
from treegen.model import Model
from treegen.model.outputs import reason
from treegen.model.values import is_visible

# Keywords of either language, and lower-case macros of common headers and compilers.
_RESERVED = """alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char
char8_t char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast
consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum
errno explicit export extern false float for friend goto i386 if imaginary inline int linux long
math_errhandling mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq
private protected public register reinterpret_cast requires restrict return short signed
sizeof static static_assert static_cast stderr stdin stdout struct switch template this
thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned
using virtual void volatile wchar_t while xor xor_eq"""
_WIDTH = 100
_TYPES = {str: "const char *", bool: "int ", int: "long long ", float: "double "}


def literal(value: Any) -> Code:
    if value is None:
        return Code("NULL")
    if not isinstance(value, str):
        if abs(value) >= 2**63 and isinstance(value, int):
            raise Unsupported(f"C has no integer as large as {value}; make the labels text")
        return Code(repr(int(value) if isinstance(value, bool) else value))
    if "\0" in value or len(value.encode()) > 4095:
        raise Unsupported(f"a C string cannot hold {value!r:.40}: it has a NUL or is too long")
    return Code(f'"{"".join(map(_escaped, value))}"')


def _escaped(character: str) -> str:
    # An escaped question mark cannot start a trigraph.
    if character in '"\\?':
        return f"\\{character}"
    if is_visible(character):
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode())


def field_names(model: Model) -> dict[str, Code]:
    return unique_names(columns_of(model), _RESERVED.split())


def prefix_of(settings: Settings) -> Code:
    """The model's name. One that C cannot take gains a hash, so that no two share symbols."""
    name = settings.name
    identifier = unique_names([name], ())[name]
    if identifier == name:
        return identifier
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()
    return Code(f"{identifier if re.search('[A-Za-z0-9]', name) else 'model'}_{digest[:8]}")


def _variable_names(model: Model, prefix: str) -> dict[str, Code]:
    """Unlike a field, a variable could hide a symbol that its function uses."""
    symbols = re.compile(rf"{prefix}_(is|equals|text|text_of|trim\w*|decide|answer)")
    hiding = [name for name in field_names(model).values() if symbols.fullmatch(name)]
    return unique_names(columns_of(model), {*_RESERVED.split(), *hiding, "row", "isnan", "answer"})


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    program = lower_program(forms, settings)
    kind = label_type(model, "C")
    if kind is not str and model.can_abstain and not model.predicts_mean:
        raise Unsupported(
            f"a C number cannot be NULL where the model has no answer; pass {option('default')}"
        )
    prefix = prefix_of(settings)
    # Each way of trimming text gets its own function.
    texts = [feature for feature in program.features if feature.kind == "text"]
    trims = sorted({feature.trim for feature in texts if feature.trim})
    suffixes = {trim: Code(f"_{at + 1}" if at else "") for at, trim in enumerate(trims)}
    # No prefix is all in capitals, so this keeps Fish apart from fish.
    guard = Code(prefix.upper()) if prefix.islower() else prefix
    fields = {**program._asdict(), "prefix": prefix, "guard": guard, "suffixes": suffixes}
    filters: dict[str, Any] = {
        "literal": literal,
        "label": lambda label: Code("NAN") if label is None and kind is float else literal(label),
        "identifier": field_names(model).__getitem__,
        "variable": _variable_names(model, prefix).__getitem__,
        "comment": comment,
        "is_overlong": lambda line, indent: indent + len(line) > _WIDTH,
        "pieces": pieces,
        "reason": reason,
        "utf8_size": lambda text: len(text.encode()),
    }
    return TemplateInput(filters, {**fields, "label_type": Code(_TYPES[kind]), "width": _WIDTH})
