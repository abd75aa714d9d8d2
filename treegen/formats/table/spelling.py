"""Values and conditions as cells, in forms that no spreadsheet converts or runs."""

import re
import unicodedata
from collections.abc import Iterable
from math import inf

from treegen.formats.table import NO_ANSWER
from treegen.model import Label, Value
from treegen.model.conditions import Condition
from treegen.model.values import is_visible, signed_bound, to_json

# Words that a spreadsheet takes for a date, such as `Mar-5`, or shows for an error.
CONVERTED_WORD = re.compile(
    r"(?i)(jan|f[eé][bv]|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\W*\d[\d\W]*$"
    r"|Err:\d"
)
BOOLEANS = {"true": True, "false": False}
# People write these for any value, for a missing one or for a list, and seldom as text.
UNCLEAR_WORD = re.compile(r"(?i)(all|n/a|blank|empty|else|otherwise)$|in\s*[({\[]|like\s+['%]")
# Words with which people negate, compare or search, where the table has other ways or none.
_OPERATOR_WORD = re.compile(
    r"(?i)(^|\s)(except|excluding|excl\.?|without|unless|but|neither|nor|isn['’]t|only|than"
    r"|anything|everything|between|contains?|includes|matches|equals|(start|begin|end)(s|ing)? with"
    r"|(one|any|none) of|at (least|most)|(apart|different) from|(any|all) (others?|values?))(\s|$)"
    r"|^(over|under|above|below|from|up to) [0-9]|^outside\s"
)
# What may stand between the letters and digits of plain words.
_JOINERS = " -_.'’@"
NULL = "null"
_KEYWORD = re.compile(r"(?i)[,;<>=!]|(^|\s)(and|or)(\s|$)|^(not|is)(\s|$)|^in\s|^(any|missing)$")
# A spreadsheet may round a longer number when it saves one.
_SHORT_NUMBER = re.compile(r"-?(?=.{1,10}$)\d+(\.\d*[1-9])?")


def is_plain_words(text: str) -> bool:
    """Whether a condition may name the text without quotes: nobody means a pattern by it."""
    # The categories of letters, their marks, and digits.
    is_words = all(c in _JOINERS or unicodedata.category(c)[0] in "LMN" for c in text)
    return is_words and ".." not in text and not _OPERATOR_WORD.search(text)


def text_cell(text: str) -> str:
    """A name or a label. What could be misread goes in quotes, with JSON's escapes."""
    is_words = text[:1].isalpha() and text == text.strip() and is_visible(text)
    is_special = text.lower() in (*BOOLEANS, NO_ANSWER, NULL) or CONVERTED_WORD.match(text)
    if is_words and not is_special and not re.search('["“”„;]|^is ', text, re.IGNORECASE):
        return text
    return to_json(text)


def label_cell(label: Label | None) -> str:
    if label is None:
        return NO_ANSWER
    return text_cell(label) if isinstance(label, str) else _kept_as_written(_value(label))


def condition_cell(condition: Condition) -> str:
    """For example `< 18`, `18..65`, `EU, UK` or `missing or not EU`. Empty for any value."""
    if condition.only is not None:
        present = _kept_as_written(_listed(condition.only))
        if not present:
            return "missing"
    else:
        parts = _bounds(condition)
        if condition.excluded:
            parts.append(f"not {_listed(condition.excluded)}")
        if not parts:
            return "" if condition.missing else "not missing"
        present = " and ".join(parts)
    if not condition.missing:
        return present
    # `not EU, UK or missing` would read as none of the three.
    return f"missing or {present}" if condition.excluded else f"{present} or missing"


def _bounds(condition: Condition) -> list[str]:
    sides = ((">", condition.gt), ("<=", condition.le))
    ends = dict(signed_bound(sign, bound) for sign, bound in sides if abs(bound) < inf)
    # A cell that starts with a minus sign would be taken for a formula.
    if ends.keys() == {">=", "<="} and ends[">="] >= 0:
        return [f"{ends['>=']}..{ends['<=']}"]
    return [f"{sign} {bound}" for sign, bound in ends.items()]


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(map(_value, sorted(values)))


def _value(value: Value) -> str:
    if isinstance(value, str):
        is_special = _KEYWORD.search(value) or UNCLEAR_WORD.match(value)
        return text_cell(value) if is_plain_words(value) and not is_special else to_json(value)
    return str(value).lower()


def _kept_as_written(cell: str) -> str:
    """`is` before it keeps a number from being rounded, and `-1, 0` from being a formula."""
    is_at_risk = cell.startswith("-") or (cell[:1].isdigit() and "," not in cell)
    return f"is {cell}" if is_at_risk and not _SHORT_NUMBER.fullmatch(cell) else cell
