"""Finding a column of notes that would be read as a feature, or as the answer."""

import re
from collections.abc import Iterable, Sequence

from treegen.errors import TreegenError
from treegen.formats.table import ANSWER, COMMENT, TYPE_ROW
from treegen.formats.table.spelling import is_plain_words

_NOTE_WORDS = "note|comment|remark|annotation|explanation|justification|rationale"
_NOTES = re.compile(rf"(?i)({_NOTE_WORDS})s?")
# These may also name a feature or a label.
_PERHAPS_NOTES = re.compile(rf"(?i).*({_NOTE_WORDS}|description|reason|why)s?")
_ANSWER = re.compile(r"(?i)decision|answer|label|outcome|result|action|output|prediction|verdict")
_NO_CONDITION = ("", "-", "any")
_NO_VALUE = (*_NO_CONDITION, "missing", "not missing")


def check_not_notes(header: str, cells: Iterable[str]) -> None:
    if _NOTES.fullmatch(header) and any(cell.lower() not in _NO_VALUE for cell in cells):
        raise _error(header, "looks like notes")


def check_answer_is_last(columns: Sequence[tuple[str, list[str]]]) -> None:
    """Takes each column's header and cells. An answer is one value in every row."""
    last, texts = columns[-1]
    if _ANSWER.fullmatch(last):
        return
    for at, (header, cells) in enumerate(columns[1:-1], 1):
        if not cells or not all(map(_could_be_label, cells)):
            continue
        ends_in_catch_all = all(each[-1].lower() in _NO_CONDITION for _, each in columns[:at])
        is_prose = len(set(texts)) == len(texts) > 1 and all(" " in text for text in texts)
        has_telling_header = _ANSWER.fullmatch(header) or _PERHAPS_NOTES.fullmatch(last)
        if has_telling_header or (ends_in_catch_all and is_prose):
            raise _error(last, f"would be the answer, but {header!r:.60} looks like it")


def _could_be_label(cell: str) -> bool:
    return cell.lower() not in _NO_VALUE and is_plain_words(cell.strip('"'))


def _error(header: str, problem: str) -> TreegenError:
    return TreegenError(
        f"column {header!r:.60} {problem}; head it '{COMMENT} {header:.60}' if it holds notes, "
        f"or else give its type in a row named '{TYPE_ROW}', as text or text {ANSWER}"
    )
