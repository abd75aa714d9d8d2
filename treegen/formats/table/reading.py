"""A decision table's cells as a model."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import get_args

from treegen.errors import TreegenError
from treegen.formats.json_entries import Unknown, read_feature
from treegen.formats.nested import default_as_given
from treegen.formats.table import (
    ANSWER,
    ANY_CASE,
    ANY_TYPE,
    COMMENT,
    MEAN,
    MIXED,
    NAME_COLUMN,
    TYPE_ROW,
    VERBATIM,
)
from treegen.formats.table.cells import read_condition, read_label, read_text, with_text_quoted
from treegen.formats.table.spelling import is_plain_words
from treegen.model import PADDING, Feature, Kind, Label, Model, Node, Value
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.ordered import Entry, with_ordered
from treegen.model.expressions import ALWAYS, NEVER, Expression, all_of, predicates
from treegen.model.features import trim_for
from treegen.model.values import as_mean, kind_of, sorted_classes

_DELIMITER = re.compile(
    rf"""(?im)^[" ]*{NAME_COLUMN}[" ]*([,;\t|])|([,;\t|])[" ]*{NAME_COLUMN}[" ]*(?:\2|\r|$)"""
)
_TYPE = re.compile(
    rf"(?is)(?P<kind>\w*)(?P<verbatim>,\s*{VERBATIM})?(?P<any_case>,\s*{ANY_CASE})?(?P<cleaning>.*)"
)
# What a spreadsheet shows for a formula that failed. It starts as a comment does.
_ERROR_VALUE = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)")
_KIND_IN_WORDS = {"text": "text", "number": "a number", "boolean": "true or false"}

_NOTE_WORDS = "note|comment|remark|annotation|explanation|justification|rationale"
_NOTES = re.compile(rf"(?i)({_NOTE_WORDS})s?")
# These may also name a feature or a label.
_PERHAPS_NOTES = re.compile(rf"(?i).*({_NOTE_WORDS}|description|reason|why)s?")
_ANSWER_HEADER = re.compile(
    r"(?i)decision|answer|label|outcome|result|action|output|prediction|verdict"
)
_NO_CONDITION = ("", "-", "any")
_NO_VALUE = (*_NO_CONDITION, "missing", "not missing")


@dataclass(frozen=True)
class _TableColumn:
    name: str
    # Its cell in the row of types, with that row's number, and its cell in each rule's row.
    type: str
    type_row: int
    cells: dict[int, str]

    @contextmanager
    def at(self, row: int) -> Iterator[None]:
        try:
            yield
        except TreegenError as error:
            raise TreegenError(f"row {row}, column {self.name!r:.60}: {error}") from None


def csv_rows(text: str) -> list[list[str]]:
    """The delimiter is whatever stands beside the header of the names."""
    start = _DELIMITER.search(text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=(start[1] or start[2]) if start else ",",
        skipinitialspace=True,
        strict=True,
    )
    try:
        return list(reader) if start else []
    except csv.Error as error:
        raise TreegenError(
            f"line {reader.line_num} is not CSV ({error}); check its quotes"
        ) from None


def workbook_rows(data: bytes) -> list[list[str]]:
    """Of the first sheet that has the header."""
    from treegen.formats.workbook import check_no_merged_rows, opened, sheet_cells

    with opened(data, "it") as book:
        check_no_merged_rows(data)
        for name in book.sheet_names:
            # A stray cell may lie a million empty rows down.
            rows = [
                [cell or "" for cell in row] if any(row) else []
                for row in sheet_cells(book, name).iter_rows()
            ]
            if _find_header(rows):
                return rows
    return []


def _find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int] | None:
    """The number of the header's row, and the position in it of the rules' names."""
    cells = [[cell.strip().lower() for cell in row] for row in rows]
    marked = next((row.index(TYPE_ROW) for row in cells if TYPE_ROW in row), None)
    for number, row in enumerate(cells, 1):
        # Rule names outside the first column are accepted only in a table with a row of types.
        at = next((at for at, cell in enumerate(row) if cell), 0) if marked is None else marked
        if row[at : at + 1] == [NAME_COLUMN]:
            return number, at
    return None


def from_rows(rows: Sequence[Sequence[str]], default: Label | None, is_edited: bool) -> Model:
    """Ordered rules. A last one with no name or condition, or else `default`, takes the rest."""
    names, *columns = _columns(rows)
    answer = _answer_column(columns)
    kind = answer.type.lower().removesuffix(ANSWER).strip()
    labels = _labels(answer, kind)
    features = []
    conditions: dict[int, list[Expression]] = {row: [] for row in labels}
    for column in columns:
        if column is not answer:
            if not is_edited and column.type.startswith("text"):
                quoted = {row: with_text_quoted(cell) for row, cell in column.cells.items()}
                column = replace(column, cells=quoted)
            feature, read = _conditions(column)
            features.append(feature)
            for row, condition in read.items():
                conditions[row].append(condition)
    entries = []
    for row, label in labels.items():
        with names.at(row):
            name = read_text(names.cells[row])
        entries.append(Entry(all_of(conditions[row]), Node(label), name if name.strip() else None))
    given = [label for label in labels.values() if label is not None]
    if default is not None:
        default = as_mean(default) if kind == MEAN else default_as_given(default, given)
    otherwise = Node(default)
    if entries and entries[-1].when == ALWAYS and not entries[-1].name:
        otherwise = entries.pop().leaf
    if otherwise.label is not None:
        given.append(otherwise.label)
    classes, objective = ((), "mean") if kind == MEAN else (sorted_classes(given), "label")
    tree = Model(
        answer.name, classes, tuple(features), (otherwise,), default=default, objective=objective
    )
    return with_ordered(tree, entries)


def _columns(rows: Sequence[Sequence[str]]) -> list[_TableColumn]:
    """The names first. Without comments, empty rows, and any rows above the header."""
    if (found := _find_header(rows)) is None:
        raise TreegenError(
            f"not a decision table, whose first column is headed {NAME_COLUMN!r}; "
            "if it is data, `treegen train` makes a model of it"
        )
    top, first = found
    width = max(map(len, rows))
    body = {
        number: [*map(str.strip, row), *[""] * (width - len(row))]
        for number, row in enumerate(rows[top - 1 :], top)
        if any(map(str.strip, row))
    }
    for number, texts in body.items():
        for cell in texts if number == top else [texts[first]]:
            if _ERROR_VALUE.fullmatch(cell):
                raise TreegenError(f"row {number}: {cell!r} is a formula's error; correct it")
    header = body.pop(top)
    type_row = next((n for n, row in body.items() if row[first].lower() == TYPE_ROW), 0)
    rules = {n: row for n, row in body.items() if not row[first].startswith(COMMENT)}
    columns: list[_TableColumn] = []
    for at, title in enumerate(header):
        cells = {number: row[at] for number, row in rules.items()}
        if not title and any(cells.values()):
            row = next(number for number in cells if cells[number])
            raise TreegenError(f"row {row}: {cells[row]!r:.60} has no header above it")
        if title and not title.startswith(COMMENT):
            column = _TableColumn(title, body[type_row][at] if type_row else "", type_row, cells)
            with column.at(top):
                column = replace(column, name=read_text(title))
            columns.insert(0 if at == first else len(columns), column)
    if len(columns) < 2:
        raise TreegenError(f"row {top}: the table needs a last column for each rule's answer")
    return columns


def _answer_column(columns: Sequence[_TableColumn]) -> _TableColumn:
    marked = [column for column in columns if column.type.lower().split()[-1:] == [ANSWER]]
    answer = marked[-1] if marked else columns[-1]
    if answer is not columns[-1] and not columns[-1].type:
        raise TreegenError(
            f"column {columns[-1].name!r:.60} comes after the answer; "
            f"move it before, or start its header with {COMMENT} if it holds notes"
        )
    for column in columns:
        if not column.type:
            _check_not_notes(column.name, column.cells.values())
    if not answer.type:
        _check_answer_is_last([(each.name, list(each.cells.values())) for each in columns])
    names: set[str] = set()
    for column in columns:
        if column is not answer:
            if column.name in names:
                raise TreegenError(f"two columns are headed {column.name!r:.60}; join their cells")
            names.add(column.name)
    return answer


def _labels(column: _TableColumn, kind: str) -> dict[int, Label | None]:
    with column.at(column.type_row):
        if kind not in ("", MIXED, MEAN, *get_args(Kind)):
            raise TreegenError(f"{column.type!r:.60} is not a type such as text {ANSWER}")
    labels = {}
    for row, cell in column.cells.items():
        with column.at(row):
            label = labels[row] = read_label(cell)
            if label is not None and kind == MEAN:
                _check_kind(cell, kind_of(label), "number")
                labels[row] = as_mean(label)
            elif label is not None and kind != MIXED:
                kind = kind or kind_of(label)
                _check_kind(cell, kind_of(label), kind)
    return labels


def _conditions(column: _TableColumn) -> tuple[Feature, dict[int, Expression]]:
    written = _TYPE.fullmatch(column.type)
    assert written is not None
    with column.at(column.type_row):
        declared = _declared(column, written["kind"].lower(), written["cleaning"])
    kind = declared.kind if declared else None
    values: set[Value] = set()
    # Neighbouring rules share most of their cells.
    first_rows = {cell: row for row, cell in reversed(column.cells.items())}
    read: dict[str, Expression] = {}
    has_ranges = False
    for cell, row in sorted(first_rows.items(), key=lambda item: item[1]):
        with column.at(row):
            read[cell], found = read_condition(cell, column.name)
            if read[cell] == NEVER:
                raise TreegenError(f"no value is {cell!r:.60}; correct it, or delete the row")
            if found:
                kind = kind or found
                _check_kind(cell, found, kind)
        for test in predicates(read[cell]):
            values.update(test.condition.listed)
            has_ranges |= test.condition.has_bounds
    inferred = kind or "text"
    feature = declared or Feature(column.name, inferred, True, trim=trim_for(inferred, values))
    if written["any_case"]:
        feature = replace(feature, any_case=True)
    if written["verbatim"] and feature.kind == "text":
        feature = replace(feature, verbatim=True, trim="")
    with column.at(column.type_row):
        # A model checks its features.
        Model("", (), (feature,), (Node(),))
    for cell, row in first_rows.items():
        with column.at(row):
            read[cell] = _bound(read[cell], feature)
    tests = [test.condition for each in read.values() for test in predicates(each)]
    named = set(feature.categories).union(*(each.listed for each in tests))
    is_categorical = feature.kind != "number" or (bool(named) and not has_ranges)
    feature = replace(feature, categorical=is_categorical, categories=tuple(sorted(named)))
    if tests and kind is None:
        feature = replace(feature, any_type=True)
    return feature, {row: read[cell] for row, cell in column.cells.items()}


def _bound(condition: Expression, feature: Feature) -> Expression:
    try:
        return bound_to(condition, {feature.name: feature})
    except TreegenError as error:
        raise TreegenError(str(error).replace("write IS NULL", "write missing")) from None


def _check_kind(cell: str, found: str, wanted: str) -> None:
    if found != wanted:
        fix = 'write it in "quotes", and check it' if wanted == "text" else "correct it"
        raise TreegenError(
            f"{cell!r:.60} has {_KIND_IN_WORDS[found]} where the column holds "
            f"{_KIND_IN_WORDS[wanted]}; {fix}"
        )


def _declared(column: _TableColumn, kind: str, cleaning: str) -> Feature | None:
    """None where the cells decide the type. Any cleaning is as the model file has it."""
    if kind in ("", ANY_TYPE) and not cleaning:
        return None
    try:
        entry = {"trim": PADDING} if kind == "text" else {}
        entry |= json.loads(cleaning) if cleaning else {}
        return read_feature(entry | {"name": column.name, "type": kind})
    except (TreegenError, Unknown, TypeError, ValueError, AttributeError, RecursionError):
        raise TreegenError(
            f"{column.type!r:.60} is not text, number or boolean, with any cleaning as written; "
            f"if the column holds notes, start its header with {COMMENT}"
        ) from None


def _check_not_notes(header: str, cells: Iterable[str]) -> None:
    if _NOTES.fullmatch(header) and any(cell.lower() not in _NO_VALUE for cell in cells):
        raise _error(header, "looks like notes")


def _check_answer_is_last(columns: Sequence[tuple[str, list[str]]]) -> None:
    """Takes each column's header and cells. An answer is one value in every row."""
    last, texts = columns[-1]
    if _ANSWER_HEADER.fullmatch(last):
        return
    for at, (header, cells) in enumerate(columns[1:-1], 1):
        if not cells or not all(map(_could_be_label, cells)):
            continue
        ends_in_catch_all = all(each[-1].lower() in _NO_CONDITION for _, each in columns[:at])
        is_prose = len(set(texts)) == len(texts) > 1 and all(" " in text for text in texts)
        has_telling_header = _ANSWER_HEADER.fullmatch(header) or _PERHAPS_NOTES.fullmatch(last)
        if has_telling_header or (ends_in_catch_all and is_prose):
            raise _error(last, f"would be the answer, but {header!r:.60} looks like it")


def _could_be_label(cell: str) -> bool:
    return cell.lower() not in _NO_VALUE and is_plain_words(cell.strip('"'))


def _error(header: str, problem: str) -> TreegenError:
    return TreegenError(
        f"column {header!r:.60} {problem}; head it '{COMMENT} {header:.60}' if it holds notes, "
        f"or else give its type in a row named '{TYPE_ROW}', as text or text {ANSWER}"
    )
