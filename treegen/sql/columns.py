"""SQL that turns a raw column into a feature's value, as `interpreter.read_value` does.

A missing value becomes NULL. A column of a type that may have changed its cells, or a cell that
cannot be read, stops the query.
"""

import re
from array import array
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from treegen.code import Code
from treegen.model import Feature
from treegen.sql.cells import Cell
from treegen.sql.dialect import Dialect
from treegen.sql.spelling import category, literal, number

# The column types that need no guard, and the kind of feature that each suits.
SAFE_TYPES = {
    "text": "text",
    "integer": "number",
    "decimal": "number",
    "double": "number",
    "boolean": "boolean",
}
_TRUE, _FALSE = "'true', '1', '1.0'", "'false', '0', '0.0'"
# The words that a loader may make a boolean of.
_BOOLEAN_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
# Besides text, the safe types are those that cast back to the very text that they were loaded
# from. For each: what every category must match, and a LIKE pattern for the cast. The cast is
# tested rather than the type's name, as it depends on settings such as PostgreSQL's DateStyle.
_DATE, _TIME, _BYTE = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d", r"(0|[1-9]\d{0,2})"
_LOSSLESS_TYPES = {
    _DATE: "____-__-__",
    _TIME: "__:__:__",
    f"{_DATE} {_TIME}": "____-__-__ __:__:__",
    r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}": "________-____-____-____-____________",
    rf"{_BYTE}(\.{_BYTE}){{3}}/{_BYTE}": "%.%.%.%/%",
}


class Arm(NamedTuple):
    when: Code
    then: Code
    # Where `then` stops the query, for a cell that the engine would not object to by itself: the
    # same in a form that can stand beside that of any other column.
    failure: Code | None = None


class Prepared(NamedTuple):
    """A CASE of these arms or, with none, just `otherwise`."""

    arms: tuple[Arm, ...]
    otherwise: Code

    def guards_apart(self) -> tuple[list[Arm], "Prepared"]:
        """The failing arms that can be tried on their own, and the value without them."""
        first = list(takewhile(lambda arm: arm.failure, self.arms))
        guards = [Arm(arm.when, arm.failure or arm.then) for arm in first]
        return guards, Prepared(self.arms[len(first) :], self.otherwise)

    def inline(self, checked: bool = True) -> Code:
        """One expression on one line. Unchecked, it is only right for valid cells."""
        kept = [arm for arm in self.arms if checked or not arm.failure]
        arms = [f"WHEN {arm.when} THEN {arm.then}" for arm in kept]
        if not arms:
            return self.otherwise
        return Code(f"CASE {' '.join(arms)} ELSE {self.otherwise} END")


def prepare_column(
    dialect: Dialect,
    feature: Feature,
    column: Code,
    *,
    column_type: str | None = None,
    constants: Mapping[str, Code] | None = None,
    may_be_empty: bool = True,
    tells_missing: bool = True,
    nan_passes: bool = True,
) -> Prepared:
    """`column_type`, where it is known, is a key of SAFE_TYPES.

    The flags, when false, leave out work that the tests on this column cannot notice.
    may_be_empty: a number column that was loaded as text may hold empty cells.
    tells_missing: some test treats a missing value unlike one that passes no test.
    nan_passes: some test is one that NaN can pass.
    """
    has_known_type = column_type is not None and SAFE_TYPES[column_type] == feature.kind
    cell = Cell(dialect, feature, column, has_known_type, constants or {})
    if feature.kind == "text":
        return _text(cell, tells_missing)
    if feature.kind == "boolean":
        return Prepared((), column) if has_known_type else _boolean(cell)
    nan_matters = tells_missing or nan_passes
    if has_known_type:
        return Prepared((), _present(cell, cell.double, nan_matters and column_type != "integer"))
    return _number(cell, may_be_empty, nan_matters)


def sniffed_booleans(feature: Feature) -> dict[bool, str]:
    """The categories that a reader of CSV files may have turned into true and false.

    Empty where two would have become one.
    """
    spellings = [*map(str, feature.categories), *feature.missing]
    words = [word for word in spellings if word.lower() in _BOOLEAN_WORDS]
    by_truth = {_BOOLEAN_WORDS[word.lower()]: word for word in words}
    # Among other codes, t and 1 are just a letter and a digit.
    are_codes = len(words) < len(feature.categories) and all(len(word) == 1 for word in words)
    if are_codes or len(by_truth) < len(words):
        return {}
    return {truth: word for truth, word in by_truth.items() if word not in feature.missing}


def takes_only_text(dialect: Dialect, feature: Feature) -> bool:
    """Whether a column of any other type may have changed the feature's categories."""
    takes_booleans = dialect.is_boolean and sniffed_booleans(feature)
    takes_others = feature.any_type or _lossless_pattern(feature) or takes_booleans
    return feature.kind == "text" and not takes_others


def _text(cell: Cell, tells_missing: bool) -> Prepared:
    dialect, feature = cell.dialect, cell.feature
    if cell.checked_text and (cell.has_known_type or takes_only_text(dialect, feature)):
        arms, text = [], cell.checked_text
    else:
        arms, text = [] if cell.has_known_type else _other_types(cell), cell.exact
    if dialect.pads and _needs_end_mark(feature):
        # A mark after a trailing space makes it count, and one after a mark keeps texts distinct.
        text = f"{text} + IIF({text} LIKE N'%[ |]', N'|', N'')"
    tokens = feature.missing_tokens if tells_missing else ()
    if feature.spellings:
        arms.append(_respelled(dialect, feature, text))
    return Prepared(tuple(arms), _null_if(text, [category(dialect, token) for token in tokens]))


def _other_types(cell: Cell) -> list[Arm]:
    """The arms for a text feature whose column is not text."""
    dialect, arms = cell.dialect, []
    if cell.feature.any_type:
        is_fractional = dialect.is_fractional.format(cell.column)
        is_nan = dialect.is_nan.format(column=cell.column, text=cell.text)
        return [_arm(f"{is_fractional} AND {is_nan}", "NULL")] if dialect.without_nan else []
    if dialect.is_boolean:
        is_boolean = dialect.is_boolean.format(cell.column)
        for truth, word in sorted(sniffed_booleans(cell.feature).items()):
            when = f"{is_boolean} AND {cell.text} = '{str(truth).lower()}'"
            arms.append(_arm(when, literal(dialect, word)))
    unsafe = cell.is_not_text
    if pattern := _lossless_pattern(cell.feature):
        unsafe = f"({unsafe})" if " OR " in dialect.is_not_text else unsafe
        unsafe += f" AND {cell.text} NOT LIKE '{pattern}'"
    return [*arms, _stop(cell, cell.unless_null(unsafe))]


def _needs_end_mark(feature: Feature) -> bool:
    texts = (*map(str, feature.categories), *feature.missing, *feature.category_of)
    return " " not in feature.trim or any(text.endswith((" ", "|")) for text in texts)


def _respelled(dialect: Dialect, feature: Feature, text: str) -> Arm:
    """One arm for all the other spellings, so that a cell without one is tested just once."""
    pairs = [(category(dialect, other), category(dialect, its)) for other, its in feature.spellings]
    when = f"{text} IN ({', '.join(other for other, _ in pairs)})"
    if len({its for _, its in pairs}) == 1:
        return _arm(when, pairs[0][1])
    arms = " ".join(f"WHEN {other} THEN {its}" for other, its in pairs)
    return _arm(when, f"CASE {text} {arms} END")


def _lossless_pattern(feature: Feature) -> str | None:
    # A word such as NA is no value of these types, so a loader can only have made NULL of it.
    tokens = [token for token in feature.missing if re.search(r"\d", token)]
    spellings = [*map(str, feature.categories), *tokens]
    for form, pattern in _LOSSLESS_TYPES.items():
        if spellings and all(re.fullmatch(form, each, re.ASCII) for each in spellings):
            return pattern
    return None


def _boolean(cell: Cell) -> Prepared:
    dialect, column = cell.dialect, cell.column
    arms = []
    if dialect.is_bit:
        arms.append(_arm(dialect.is_bit.format(column), f"{column} = 1"))
    if cell.feature.missing:
        arms.append(_missing(cell))
    arms.append(_stop(cell, f"{cell.lower_case} NOT IN ({_TRUE}, {_FALSE}, '')"))
    return Prepared(tuple(arms), Code(dialect.is_true.format(text=cell.lower_case, true=_TRUE)))


def _number(cell: Cell, may_be_empty: bool, nan_matters: bool) -> Prepared:
    dialect, feature, column = cell.dialect, cell.feature, cell.column
    arms = []
    if dialect.is_float32 and _needs_64_bits(feature):
        narrow = cell.unless_null(dialect.is_float32.format(column))
        arms.append(_stop(cell, narrow, "loaded as a 64-bit number"))
    if dialect.is_bit_string and _could_be_bits(feature):
        arms.append(_stop(cell, cell.unless_null(dialect.is_bit_string.format(column))))
    if "." in feature.thousands:
        # A loader takes 1.200 for 1.2, and nothing tells that from a number that was converted.
        fractional = cell.unless_null(dialect.is_fractional.format(column))
        arms.append(_stop(cell, fractional, "loaded as text or whole numbers"))
    if feature.is_cleaned:
        cleaned = _cleaned_number(cell, nan_matters)
        return Prepared((*arms, *cleaned.arms), cleaned.otherwise)
    skips_empty = may_be_empty and not dialect.reads_empty
    faults = filter(None, (dialect.not_a_number, dialect.is_false_number))
    if tests := [fault.format(column) for fault in faults]:
        unreadable = cell.unless_null(*tests)
        if skips_empty:
            unreadable = f"{cell.text} <> '' AND ({' OR '.join(tests)})"
        arms.append(_stop(cell, unreadable))
    value = _present(cell, cell.double, nan_matters)
    if skips_empty:
        value = Code(dialect.unless_empty.format(column=column, text=cell.text, value=value))
    return Prepared(tuple(arms), value)


def _cleaned_number(cell: Cell, nan_matters: bool) -> Prepared:
    dialect, feature, source = cell.dialect, cell.feature, cell.trimmed
    # A column that already holds numbers must not have its decimal point cleaned away.
    through_text = feature.booleans and not dialect.casts_booleans
    as_is = cell.as_double(cell.text) if through_text else cell.double
    arms = [_arm(dialect.is_number.format(cell.column), _present(cell, as_is, nan_matters))]
    arms.append(_missing(cell))
    if feature.booleans:
        arms.append(_arm(f"{cell.lower_case} = 'true'", "1"))
        arms.append(_arm(f"{cell.lower_case} = 'false'", "0"))
    if feature.thousands:
        arms.append(_stop(cell, _misgrouped(dialect, feature, source)))
    if feature.decimal != "." and "." not in feature.thousands:
        arms.append(_stop(cell, f"{source} LIKE '%.%'"))
    marks = dict.fromkeys(feature.thousands, "") | {feature.decimal: "."}
    for old, new in marks.items():
        if old != new:
            source = f"REPLACE({source}, {literal(dialect, old)}, {literal(dialect, new)})"
    if dialect.not_a_number:
        arms.append(_stop(cell, cell.unless_null(dialect.not_a_number.format(source))))
    return Prepared(tuple(arms), _present(cell, cell.as_double(source), nan_matters))


def _present(cell: Cell, double: str, nan_matters: bool) -> Code:
    """The double, or NULL for one that means missing."""
    if cell.dialect.without_nan and nan_matters:
        double = cell.dialect.without_nan.format(double)
    return _null_if(double, [number(cell.dialect, each) for each in cell.feature.missing_numbers])


def _null_if(value: str, literals: Sequence[Code]) -> Code:
    """NULLIF is a CASE, so nesting it would double the work and pass SQL Server's ten levels."""
    if not literals:
        return Code(value)
    if len(literals) == 1:
        return Code(f"NULLIF({value}, {literals[0]})")
    return Code(f"CASE WHEN {value} IN ({', '.join(literals)}) THEN NULL ELSE {value} END")


def _could_be_bits(feature: Feature) -> bool:
    digits = "".join(map(str, feature.categories))
    return bool(digits) and set(digits) <= {"0", "1"}


def _needs_64_bits(feature: Feature) -> bool:
    """Whether a value that is tested for equality would change in a 32-bit column, as 0.1 does."""
    values = map(float, (*feature.categories, *feature.missing_numbers))
    return any(value != array("f", [value])[0] for value in values)


def _misgrouped(dialect: Dialect, feature: Feature, text: str) -> str:
    """True of text that holds a thousands separator and does not match `grouped_number`."""
    if dialect.mismatches:
        pattern = f"^([^{feature.thousands}]*|{feature.grouped_number})$"
        return dialect.mismatches.format(text, literal(dialect, pattern))
    operator, wildcard = dialect.like

    def like(*parts: str) -> str:
        # With a decimal mark added, the last group of digits always stands before one.
        ended = text + dialect.concatenation + literal(dialect, feature.decimal)
        return f"{ended} {operator} {literal(dialect, wildcard.join(parts))}"

    separator, digit = f"[{feature.thousands}]", "[0-9]"
    faults = [
        "NOT " + like("", f"{separator}{digit * 3}{feature.decimal}", ""),
        like("", f"[^-+0-9{feature.thousands}{feature.decimal}]", ""),
        like(f"[0{feature.thousands}]", ""),
        like(f"[-+][0{feature.thousands}]", ""),
        like("", digit * 4, separator, ""),
        like("", separator * 2, ""),
        like("", separator + digit + separator, ""),
        like("", feature.decimal, separator, ""),
    ]
    return f"{like('', separator, '')} AND ({' OR '.join(faults)})"


def _arm(when: str, then: str) -> Arm:
    return Arm(Code(when), Code(then))


def _missing(cell: Cell) -> Arm:
    if not cell.feature.missing:
        return _arm(f"{cell.trimmed} = ''", "NULL")
    tokens = ", ".join(literal(cell.dialect, token) for token in cell.feature.missing_tokens)
    return _arm(f"{cell.exact} IN ({tokens})", "NULL")


def _stop(cell: Cell, when: str, wanted: str = "") -> Arm:
    beside_values, alone = cell.failure(wanted, cell.feature.kind), cell.failure(wanted)
    return Arm(Code(when), Code(beside_values), Code(alone))
