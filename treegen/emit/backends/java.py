"""One Java 17 class: a row whose columns are set by name, and an enum for labels that are text.

The source is ASCII, as javac otherwise reads it in the machine's own encoding.
"""

import re
from collections.abc import Sequence
from typing import Any

from treegen.code import Code, camel_case, comment, pascal_case, styled_names, upper_case, words_in
from treegen.emit.environment import TemplateInput
from treegen.emit.line_breaks import LineBreaks
from treegen.emit.lowering.forms import Forms, columns_of
from treegen.emit.lowering.typed import TypedProgram, label_type, lower_typed
from treegen.emit.settings import Settings
from treegen.errors import TreegenError, Unsupported, option
from treegen.model import Label, Model
from treegen.model.outputs import reason

_KEYWORDS = """_ abstract assert boolean break byte case catch char class const continue default do
double else enum extends false final finally float for goto if implements import instanceof int
interface long native new null package private protected public return short static strictfp super
switch synchronized this throw throws transient true try void volatile while""".split()  # noqa: SIM905
# The methods of every object, and the names that the template uses beside a column's.
_USED = "clone equals finalize getClass hashCode notify notifyAll toString wait row columnsSet"
# The types that the template names, and the words that no type may have as its name.
_TYPES = re.compile(
    "BitSet|Boolean|Double|IllegalArgumentException|Label|LinkedHashMap|List|Long|Map|Override"
    r"|Part\d+|Row|Rule|String|java|permits|record|sealed|var|yield"
)
_IDENTIFIER = re.compile("[A-Za-z_][A-Za-z0-9_]*")
# Each label type, and the class that boxes it.
_LABEL_TYPES = {
    str: ("Label", "Label"),
    bool: ("boolean", "Boolean"),
    int: ("long", "Long"),
    float: ("double", "Double"),
}
# javac decodes \u000a and \u0022 before it looks for the end of a string, so those cannot be used.
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}

# One condition may test every column, and javac overflows its stack at about 1,000 terms.
_MOST_COLUMNS = 500
# A constant holds 65,535 bytes, and a character takes up to six.
_LONGEST_CONSTANT = 10_000
# Each listed category takes up to 9 bytes of a method's 64 KB.
_MOST_LISTED = 5000


def literal(value: Any) -> Code:
    if value is None or isinstance(value, bool):
        return Code({None: "null", True: "true", False: "false"}[value])
    if not isinstance(value, str):
        # A whole number may be too large for an int.
        return Code(repr(float(value)) if abs(value) >= 2**31 else repr(value))
    if len(value) > _LONGEST_CONSTANT:
        starts = range(0, len(value), _LONGEST_CONSTANT)
        pieces = (literal(value[start : start + _LONGEST_CONSTANT]) for start in starts)
        return Code(f'String.join("", {", ".join(pieces)})')
    return Code(f'"{"".join(_ESCAPES.get(each) or _ascii(each) for each in value)}"')


def ascii_comment(text: str) -> Code:
    """`Code` is safe already. Neither holds a backslash, so the only escapes are of letters."""
    return Code("".join(map(_ascii, text if isinstance(text, Code) else comment(text))))


def _ascii(character: str) -> str:
    if character.isascii() and character.isprintable():
        return character
    return "".join(f"\\u{unit}" for unit in character.encode("utf-16-be").hex(" ", 2).split())


def field_names(model: Model) -> dict[str, Code]:
    return styled_names(columns_of(model), camel_case, "column", {*_KEYWORDS, *_USED.split()})


def class_name(settings: Settings) -> Code:
    """The name of the file if there is one, as Java demands, or else that of the model."""
    name = pascal_case(words_in(settings.class_name or settings.name))
    if not name[:1].isalpha():
        name = f"Model{name}"
    elif _TYPES.fullmatch(name):
        name += "Model"
    given = settings.class_name
    if given and not (_is_identifier(given) and not _TYPES.fullmatch(given)):
        raise TreegenError(
            f"a Java file is named after its class, which cannot be {given!r}; try {name}.java"
        )
    return Code(given or name)


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    program = lower_typed(forms, settings)
    _check_limits(program)
    if settings.package is not None and not _is_package(settings.package.split(".")):
        raise TreegenError(
            f"{settings.package!r} is not a Java package; try {option('package', 'com.example')}"
        )
    kind = label_type(model, "Java")
    constants = styled_names(map(str, model.classes), upper_case, "label")

    def label(value: Label | None) -> Code:
        if value is None or kind is bool:
            return literal(value)
        if kind is str:
            return Code(f"Label.{constants[str(value)]}")
        return Code(f"{value}L" if kind is int else repr(float(value)))

    filters: dict[str, Any] = {
        "literal": literal,
        "reason": reason,
        "comment": ascii_comment,
        "identifier": field_names(model).__getitem__,
        "label": label,
        "wrapped": LineBreaks(" " * 8, operator_ends_line=False).wrapped,
        "constant": constants.__getitem__,
    }
    plain, boxed = _LABEL_TYPES[kind]
    fields = {
        **program._asdict(),
        "package": settings.package and Code(settings.package),
        "class_name": class_name(settings),
        "label_type": Code(boxed if model.can_abstain else plain),
        "boxed_type": Code(boxed),
    }
    return TemplateInput(filters, fields)


def _is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and name not in _KEYWORDS


def _is_package(names: Sequence[str]) -> bool:
    # The JVM loads no class of ours under `java`.
    return all(map(_is_identifier, names)) and names[0] != "java"


def _check_limits(program: TypedProgram) -> None:
    if len(program.columns) > _MOST_COLUMNS:
        raise Unsupported(
            f"a Java row holds {_MOST_COLUMNS:,} columns, and the tree tests "
            f"{len(program.columns):,}; train with a lower {option('max_leaves')}"
        )
    for function in program.functions:
        for step in function.steps:
            if sum(len(test.values) for test in step.tests) > _MOST_LISTED:
                raise Unsupported(
                    f"a Java method holds about {_MOST_LISTED:,} categories, "
                    f"and one test of {step.tests[0].feature.name!r} lists more; merge some"
                )
