"""Names and values as each engine reads them back exactly."""

import csv
import math
import re
import struct
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from treegen.code import Code, pieces
from treegen.errors import TreegenError, Unsupported
from treegen.model import Feature, Value, plain_number
from treegen.model.outputs import PLACES
from treegen.sql.dialect import INVISIBLE, Dialect, NameLimit

# These would break a line of the query, or be changed by a tool that carries it.
_CONTROL = r"\x00-\x1f\x7f-\x9f\u2028\u2029"
# These look like a space, or shape the letters beside them. Ordinary names hold them.
_SPACES_AND_JOINERS = r"\xa0\u1680\u2000-\u200a\u200c\u200d\u202f\u205f\u3000\ufe00-\ufe0f"
_ESCAPED = _CONTROL + _SPACES_AND_JOINERS + INVISIBLE
# An engine gives all the decimals of a CASE one type, of at most 38 digits, and rounds the rest.
_MOST_WHOLE_DIGITS = 16
_MOST_PLACES = 20


def identifier(dialect: Dialect, name: str) -> Code:
    return _quoted(dialect, name, "column", dialect.name_limit)


def column_name(dialect: Dialect, feature: Feature) -> str:
    """The feature's name as the engine stores it. Only ASCII letters are folded."""
    if feature.any_case and dialect.folds_to_upper:
        return feature.name.encode().upper().decode()
    if feature.any_case and dialect.folds_to_lower:
        return feature.name.encode().lower().decode()
    return feature.name


def _quoted(dialect: Dialect, name: str, noun: str, limit: NameLimit | None) -> Code:
    refusal = f"{dialect.title} cannot hold the name {name!r}"
    if re.search(rf"{dialect.impossible_name}|[\ud800-\udfff]", name):
        raise Unsupported(f"{refusal}; rename that {noun}")
    if limit and limit.length(name) > limit.most:
        raise Unsupported(
            f"{refusal}, which has {limit.length(name)} {limit.unit}; "
            f"shorten that {noun}'s name to {limit.most}"
        )
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    if dialect.escaped_names:
        name = re.sub(r"[\\`]", r"\\\g<0>", name)
        return Code(opening + _with_escapes(dialect, f"[{_ESCAPED}]", name) + closing)
    if re.search(f"[{INVISIBLE}]", name):
        raise Unsupported(f"the name {name!a} holds an invisible character; rename that {noun}")
    return Code(opening + name.replace(closing, closing * 2) + closing)


def name_parts(name: str) -> list[str]:
    """`schema.table` in parts. Double quotes keep a dot inside one."""
    try:
        parts = next(csv.reader([name], delimiter=".", strict=True), [""])
    except csv.Error:
        parts = [""]
    if not all(parts):
        raise TreegenError(f"{name!r} is not a table name; write it as table or schema.table")
    return parts


def table_name(dialect: Dialect, name: str) -> Code:
    limit = dialect.table_name_limit or dialect.name_limit
    return Code(
        ".".join(_quoted(dialect, part, "table or view", limit) for part in name_parts(name))
    )


def literal(dialect: Dialect, value: Value | None, also_escape: str = "") -> Code:
    """A value of its own type: a float comes back from the engine as a double."""
    if value is None:
        return Code("NULL")
    if isinstance(value, bool):
        return Code(dialect.booleans[value])
    if isinstance(value, str):
        return Code(_STRINGS[dialect.strings](dialect, value, _ESCAPED + also_escape))
    if isinstance(value, int):
        if abs(value) >= 2**63:
            raise Unsupported(f"SQL has no integer as large as {value}; make the labels text")
        return Code(value)
    digits = number(dialect, value)
    return Code(dialect.double_literal.format(digits if "e" in digits else f"{digits}e0"))


def label(dialect: Dialect, value: Value | None) -> Code:
    """A result of the CASE."""
    spelled = literal(dialect, value)
    if isinstance(value, str) and not spelled.startswith("'"):
        return Code(spelled + dialect.label_collation)
    return spelled


def long_text(dialect: Dialect, text: str) -> Code:
    """A result of the CASE that may be longer than a line, in pieces between which one can end."""
    parts = [label(dialect, piece) for piece in pieces(text, 88)]
    if len(parts) > 1 and dialect.strings == "hex":
        return Code(f"CONCAT({', '.join(parts)})")
    return Code(dialect.concatenation.join(parts))


def probability(value: float | None) -> Code:
    """A plain decimal, which every engine reads well within the tolerance for a probability."""
    if value is None:
        return Code("NULL")
    digits = f"{value:.{PLACES}f}".rstrip("0")
    return Code(digits + "0" if digits.endswith(".") else digits)


def mean(value: float | None) -> Code:
    """A plain decimal wherever one DECIMAL type holds it beside any other, and else a double."""
    if value is None:
        return Code("NULL")
    digits = f"{Decimal(repr(value)):zf}"
    whole, _, places = digits.lstrip("-").partition(".")
    if len(whole) > _MOST_WHOLE_DIGITS or len(places) > _MOST_PLACES:
        return Code(repr(value).replace("e+", "e"))
    return Code(digits if places else f"{digits}.0")


def category(dialect: Dialect, value: Value) -> Code:
    """A value to compare with a prepared column."""
    if isinstance(value, str):
        if dialect.pads and value.endswith((" ", "|")):
            # `columns` marks the column's side in the same way.
            value += "|"
        return literal(dialect, value, _decomposed_characters(value))
    return literal(dialect, value) if isinstance(value, bool) else number(dialect, value)


def _decomposed_characters(text: str) -> str:
    """Those that make `text` look just like its composed form, such as an accent on its own."""
    composed = unicodedata.normalize("NFC", text)
    if composed == text:
        return ""
    marks = (each for each in text if each not in composed or unicodedata.combining(each))
    return "".join(each for each in marks if not each.isascii())


def number(dialect: Dialect, value: float) -> Code:
    """The shortest spelling that provably compares as this double."""
    short = repr(plain_number(value)).replace("e+", "e")
    whole, _, places = short.lstrip("-").partition(".")
    # Such a decimal is the quotient of two exact integers, so any parser rounds it correctly.
    plain = "e" not in short and len(whole + places) <= 15
    if dialect.misreads_decimals and not plain:
        return _beyond_doubt(value)
    if dialect.misreads_decimals and not _far_from_a_tie(value, short):
        return Code(f"{int(short.replace('.', ''))} / 1e{len(places)}")
    return Code(short if plain or "e" in short else f"{short}e0")


def _far_from_a_tie(value: float, short: str) -> bool:
    """Old SQLite divides in extended precision and rounds again, which only matters near a tie."""
    whole, _, places = short.partition(".")
    numerator, denominator = float(value).as_integer_ratio()
    scale = 10 ** len(places)
    error = abs(int(whole + places) * denominator - numerator * scale) / (scale * denominator)
    return bool(error <= 0.49 * math.ulp(value))


def _beyond_doubt(value: float) -> Code:
    if 1e-6 <= abs(value) < 1:
        # A share of some rows, such as 2 / 3.
        ratio = Fraction(value).limit_denominator(10**6)
        if float(ratio) == value:
            return Code(f"{ratio.numerator} / {ratio.denominator}e0")
    if 1e-6 <= abs(value) < 1e18:
        return Code(f"{value:.17e}")
    # Far from 1 even 18 digits are misread, but scaling an integer by powers of two is exact.
    fraction, exponent = math.frexp(value)
    steps, rest = divmod(abs(exponent - 53), 62)
    factors = (f" {'*' if exponent > 53 else '/'} {2**bits}" for bits in [62] * steps + [rest])
    return Code(f"({int(fraction * 2**53)} * 1e0{''.join(factors)})")


def _code_units(dialect: Dialect, character: str) -> list[int]:
    if dialect.code_unit == "byte":
        return list(character.encode())
    if dialect.code_unit == "utf-16" and ord(character) > 0xFFFF:
        return list(struct.unpack(">2H", character.encode("utf-16-be")))
    return [ord(character)]


def _with_escapes(dialect: Dialect, pattern: str, text: str) -> str:
    def escape(unit: int) -> str:
        if dialect.code_unit == "byte":
            return rf"\x{unit:02x}"
        return rf"\u{unit:04x}" if unit <= 0xFFFF else rf"\U{unit:08x}"

    def escapes(found: re.Match[str]) -> str:
        if found[0] == "\t":
            return r"\t"
        return "".join(map(escape, _code_units(dialect, found[0])))

    return re.sub(pattern, escapes, text)


def _spliced(dialect: Dialect, text: str, special: str) -> str:
    """Standard SQL has no escapes, so a special character is joined in by its number."""
    parts: list[str] = []
    for index, part in enumerate(re.split(f"([{special}])", text)):
        if index % 2:
            parts += map(dialect.character.format, _code_units(dialect, part))
        elif part or not text:
            parts.append(dialect.string_prefix + "'" + part.replace("'", "''") + "'")
    return parts[0] if len(parts) == 1 else f"({dialect.concatenation.join(parts)})"


def _backslash(dialect: Dialect, text: str, special: str) -> str:
    text = re.sub(r"[\\']", r"\\\g<0>", text)
    # Spark substitutes ${...} even inside a string.
    return "'" + _with_escapes(dialect, rf"[{special}]|(?<=\$)\{{", text) + "'"


def _prefixed(dialect: Dialect, text: str, special: str) -> str:
    """E'...' means the same whatever standard_conforming_strings is set to."""
    if "\0" in text:
        raise Unsupported(f"{dialect.title} cannot hold the NUL character in {text!r}; remove it")
    if re.search(rf"[\\{special}]", text):
        return "E" + _backslash(dialect, text, special)
    return _spliced(dialect, text, special)


def _hex(dialect: Dialect, text: str, special: str) -> str:
    """What a backslash means depends on sql_mode, and what other bytes mean on the connection."""
    if re.search(rf"[\\{special}]", text):
        return f"_utf8mb4 X'{text.encode().hex()}'"
    quoted = _spliced(dialect, text, special)
    return quoted if text.isascii() else f"_utf8mb4{quoted}"


_STRINGS: dict[str, Callable[[Dialect, str, str], str]] = {
    "spliced": _spliced,
    "backslash": _backslash,
    "prefixed": _prefixed,
    "hex": _hex,
}
