"""Text that is safe to place in generated source: comments and identifiers."""

import keyword
import re
import sys
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import chain, count

# The four Hangul fillers count as letters, but draw nothing.
_RISKY = re.compile(r"[^\w .,+<>=()/&-]|[\u115f\u1160\u3164\uffa0]")

# Labels such as `<=50K` and `>50K` differ in nothing else.
_SIGNS = {"<=": "at most", ">=": "at least", "<": "under", ">": "over", "+": "plus", "-": "minus"}
_SIGN = re.compile(r"[<>]=?|\+|(?<!\w)-(?!\D)")

_NARROWEST_PIECE = 20


class Code(str):
    """A string that a language's own escaping made, or that treegen wrote itself.

    Any operation on it gives a plain `str` again, which templates refuse to print.
    """

    __slots__ = ()


def comment(text: str) -> Code:
    """Text that cannot end a comment, or be taken for a directive, in any language we write."""
    return Code(_RISKY.sub("_", str(text)))


def joined(separator: str, parts: Iterable[Code]) -> Code:
    return Code(separator.join(parts))


def pieces(text: str, width: int, length: Callable[[str], int] = len) -> list[str]:
    """A reason, cut before an "and" where that is enough, and else after a space.

    Nothing is lost. No escape holds a space, so the text may be escaped already.
    """
    width = max(width, _NARROWEST_PIECE)
    lines = [""]
    for clause in re.split("(?<= )(?=and )", text):
        for part in [clause] if length(clause) <= width else re.split("(?<= )", clause):
            if lines[-1] and part and length(lines[-1] + part) > width:
                lines.append("")
            lines[-1] += part
    return lines


def unique_names(names: Iterable[str], reserved: Container[str]) -> dict[str, Code]:
    """A distinct ASCII identifier for each name, as near to it as the language allows."""
    taken: dict[str, str] = {}
    # A name that needs no change has first claim on itself.
    for name in sorted(names, key=lambda name: _identifier(name) != name):
        base = _identifier(name)
        candidates = chain([base, f"{base}_"], (f"{base}_{number}" for number in count(2)))
        taken[next(c for c in candidates if c not in taken and c not in reserved)] = name
    return {name: Code(identifier) for identifier, name in taken.items()}


def module_name(name: str) -> str:
    """A name that `import` takes, and that hides no module of the standard library."""
    # Python looks an identifier up in this form.
    name = unicodedata.normalize("NFKC", name)
    if not name.isidentifier():
        words = "".join(each if f"_{each}".isidentifier() else " " for each in name).split()
        name = "_".join(words) or "model"
    if not name.isidentifier():
        return f"model_{name}"
    taken = keyword.iskeyword(name) or name in sys.stdlib_module_names or name == "treegen"
    return f"{name}_model" if taken else name


def _identifier(name: str) -> str:
    words = "_".join(re.findall(r"[A-Za-z0-9]+", name))
    # A name all in capitals might be a constant or a macro.
    words = words.lower() if words.isupper() else words
    return words if words[:1].isalpha() else f"column_{words}".rstrip("_")


def camel_case(words: Sequence[str]) -> str:
    return words[0].lower() + pascal_case(words[1:])


def pascal_case(words: Sequence[str]) -> str:
    return "".join(word.capitalize() for word in words)


def upper_case(words: Sequence[str]) -> str:
    return "_".join(words).upper()


def words_in(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", name)
    letters = "".join(each for each in letters if not unicodedata.combining(each))
    spelled = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", letters)
    return re.findall("[A-Za-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", spelled))


def styled_names(
    names: Iterable[str],
    style: Callable[[Sequence[str]], str],
    lead: str,
    reserved: Container[str] = (),
) -> dict[str, Code]:
    """A distinct identifier for each name. `lead` starts any that would not start with a letter."""
    taken: dict[str, str] = {}
    for name in names:
        words = words_in(name)
        if not words or words[0][0].isdigit():
            words.insert(0, lead)
        base = style([*words, "value"] if style(words) in reserved else words)
        candidates = chain([base], (f"{base}_{number}" for number in count(2)))
        taken[next(each for each in candidates if each not in taken)] = name
    return {name: Code(identifier) for identifier, name in taken.items()}
