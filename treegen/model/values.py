"""Labels, categories and thresholds: how each is checked, and how it is written."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from treegen.errors import TreegenError
from treegen.model.features import Kind, Label, Value, plain_number

_BEYOND_ASCII = re.compile("[^\0-~]")
# Python counts these as printable, but they draw nothing: fillers and variation selectors.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def is_visible(text: str) -> bool:
    """Whether a reader sees every character, and in order. The plain space counts as seen."""
    return text.isprintable() and not _INVISIBLE.search(text)


def to_json(value: Any) -> str:
    """One line of JSON that keeps readable Unicode and escapes what a reviewer could not see."""
    text = _ENCODER.encode(value)
    return text if is_visible(text) else _BEYOND_ASCII.sub(_escaped_if_invisible, text)


def _escaped_if_invisible(match: re.Match[str]) -> str:
    character = match[0]
    return character if is_visible(character) else json.dumps(character).strip('"')


def kind_of(value: Value) -> Kind:
    return "text" if isinstance(value, str) else "boolean" if isinstance(value, bool) else "number"


def checked_text(text: Any) -> str:
    if not isinstance(text, str):
        raise TreegenError(f"{_brief(text)} should be text")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise TreegenError(f"{text!a} is not valid Unicode") from None
    return str(text)


def checked_number(number: Any) -> float:
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise TreegenError(f"{_brief(number)} should be a number")
    if not abs(number) <= math.nextafter(math.inf, 0):
        raise TreegenError("every number in a model must be finite")
    return float(number)


def checked_label(label: Any) -> Label:
    # A tree built by textbook code on a frame holds numpy scalars.
    label = label.item() if getattr(label, "shape", None) == () else label
    if isinstance(label, str):
        return checked_text(label)
    if not isinstance(label, int | float):
        raise TreegenError(f"{_brief(label)} should be text, a number or a boolean")
    if not isinstance(label, bool):
        checked_number(label)
    return label


def checked_value(value: Any) -> Value:
    value = checked_label(value)
    return plain_number(float(value)) if kind_of(value) == "number" else value


def sorted_classes(labels: Iterable[Label]) -> tuple[Label, ...]:
    classes: dict[Label, Label] = {}
    for label in labels:
        twin = classes.setdefault(label, label)
        if kind_of(twin) != kind_of(label):
            raise TreegenError(f"the labels {twin!r} and {label!r} are equal in Python; rename one")
    return tuple(sorted(classes, key=lambda label: (isinstance(label, str), label)))


def find_class(classes: Sequence[Label], name: Label | None) -> Label | None:
    """The class of that name. A user may give text, where the classes are numbers or booleans."""
    if name is None:
        return None
    if name in classes:
        return classes[classes.index(name)]
    for label in classes:
        if isinstance(label, str):
            is_named = label == str(name)
        else:
            is_named = str(name).lower() in (str(label).lower(), str(float(label)), f"{label:.17g}")
        if is_named:
            return label
    return None


def as_mean(label: Label) -> float:
    """A label that a person wrote for a model of the mean. The command line gives it as text."""
    try:
        return checked_number(float(label) if isinstance(label, str) else label)
    except (ValueError, TreegenError):
        raise TreegenError(f"the model predicts a number, so it cannot answer {label!r}") from None


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple | dict | set | frozenset):
        return f"a {type(value).__name__}"
    return repr(value)[:40]


def threshold_of(sign: str, number: Any) -> float:
    """The threshold that says the same with `<=` or `>`: for `< 18`, the double below 18."""
    bound = checked_number(number)
    return checked_number(math.nextafter(bound, -math.inf)) if sign in ("<", ">=") else bound


def short_bound(threshold: float) -> float | None:
    """18 for the double just below 18, as `x <= threshold` is then better written `x < 18`."""

    def is_short(number: float) -> bool:
        return float(f"{number:.14g}") == number

    above = math.nextafter(threshold, math.inf)
    if above == 0:
        return 0.0
    return above if above < math.inf and is_short(above) and not is_short(threshold) else None


def signed_bound(sign: str, threshold: float) -> tuple[str, float]:
    """The shorter way to write `<= threshold` or `> threshold`."""
    bound = short_bound(threshold)
    if bound is None:
        return sign, plain_number(threshold)
    return {"<=": "<", ">": ">="}[sign], plain_number(bound)
