"""One Go file, laid out as gofmt would: a struct for the row, and constants for the labels."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from treegen.code import Code, camel_case, comment, pascal_case, styled_names, words_in
from treegen.emit.environment import TemplateInput
from treegen.emit.line_breaks import LineBreaks
from treegen.emit.lowering.forms import Forms, columns_of
from treegen.emit.lowering.typed import kind_of_field, label_type, lower_typed
from treegen.emit.settings import Settings
from treegen.errors import TreegenError, option
from treegen.model import Label, Model
from treegen.model.outputs import reason
from treegen.model.values import is_visible

_KEYWORDS = """break case chan const continue default defer else fallthrough for func go goto if
import interface map package range return select struct switch type var""".split()  # noqa: SIM905
# The names that the template uses where a feature's variable is in scope.
_USED = """false float64 is isText label math nil oneOf positiveProbability probabilities
probability readNumber readText row string true"""
_FIELD_TYPES = {"text": "string", "verbatim": "*string", "number": "*float64", "boolean": "*bool"}
_LABEL_TYPES = {str: "string", bool: "bool", int: "int64", float: "float64"}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# A name that encoding/json reads back from a tag, and that go vet accepts there.
_TAG = re.compile(r"\w[\w.-]*", re.ASCII)
# Every GOOS and GOARCH that Go knows in a file's name, from its src/internal/syslist.
_PLATFORMS = """aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd
plan9 solaris wasip1 windows zos
386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 mips64p32le
ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm""".split()  # noqa: SIM905


def literal(value: Any) -> Code:
    if isinstance(value, str):
        return Code(f'"{"".join(_ESCAPES.get(each) or _visible(each) for each in value)}"')
    return Code("nil" if value is None else repr(value).lower())


def _visible(character: str) -> str:
    if is_visible(character):
        return character
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def field_names(model: Model) -> dict[str, Code]:
    return styled_names(columns_of(model), pascal_case, "column")


def package_name(settings: Settings) -> Code:
    if (given := settings.package) is not None:
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", given) or given in _KEYWORDS:
            raise TreegenError(
                f"{given!r} is not a Go package's name; try {option('package', 'rules')}"
            )
        return Code(given)
    name = "".join(words_in(settings.name)).lower()
    is_importable = name[:1].isalpha() and name not in (*_KEYWORDS, "main", "init")
    return Code(name if is_importable else f"model{name}")


def check_file_name(path: Path) -> None:
    """Refuse a name that makes Go leave the file out of its package, which it does silently."""
    if not path.name.endswith(".go"):
        return
    # Go looks for a platform before the first point, and before any `_test` there.
    _, *endings = path.name.partition(".")[0].removesuffix("_test").split("_")
    if path.name.startswith(("_", ".")):
        problem = f"ignores a file whose name starts with {path.name[0]!r}"
    elif path.name.endswith("_test.go"):
        problem = "builds a file whose name ends in _test only for tests"
    elif endings and endings[-1] in _PLATFORMS:
        problem = f"builds a file whose name ends in _{endings[-1]} only for that platform"
    else:
        return
    better = "_".join([*re.findall(r"[^._]+", path.stem), "rules"])
    raise TreegenError(f"Go {problem}, so it would leave out {path.name}; try {better}.go")


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    program = lower_typed(forms, settings)
    kind = label_type(model, "Go")
    spelled = {label: f"label {label}" for label in model.classes}
    constants = styled_names(spelled.values(), pascal_case, "label", reserved=["Label"])

    def label(value: Label | None) -> Code:
        if value is None:
            return literal(kind())
        return constants[spelled[value]] if kind is str else literal(value)

    names = field_names(model)
    types = {name: _FIELD_TYPES[kind_of_field(each)] for name, each in program.columns.items()}
    has_tags = all(map(_TAG.fullmatch, names))
    origins = [f'`json:"{name}"`' if has_tags else f"// {literal(name)}" for name in names]
    reserved = {*_KEYWORDS, *_USED.split()}
    reserved.update(f"part{at}" for at in range(len(program.functions)))
    filters: dict[str, Any] = {
        "literal": literal,
        "reason": reason,
        "comment": comment,
        "identifier": styled_names(program.columns, camel_case, "column", reserved).__getitem__,
        "field": names.__getitem__,
        "label": label,
        "wrapped": LineBreaks("\t", operator_ends_line=True).wrapped,
    }
    fields = {
        **program._asdict(),
        "package": package_name(settings),
        "label_type": Code(_LABEL_TYPES[kind]),
        "row_fields": _aligned(names.values(), types.values(), last=origins),
        "constants": _aligned(
            constants.values(), last=[f"Label = {literal(each)}" for each in spelled]
        ),
    }
    return TemplateInput(filters, fields)


def _aligned(*columns: Iterable[str], last: Iterable[str]) -> list[Code]:
    """Lines whose columns start one below the other."""
    padded = []
    for column in map(list, columns):
        width = max(map(len, column), default=0)
        padded.append([cell.ljust(width) for cell in column])
    return [Code(" ".join(cells)) for cells in zip(*padded, last, strict=True)]
