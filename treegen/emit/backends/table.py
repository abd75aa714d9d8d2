"""A decision table that people edit and hand back, as CSV or as an Excel workbook."""

import csv
import io
import zipfile
from collections.abc import Iterator
from datetime import datetime

from treegen.code import Code
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.settings import Settings
from treegen.errors import Unsupported
from treegen.formats.json_entries import feature_entry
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
from treegen.formats.table.spelling import condition_cell, label_cell, text_cell
from treegen.model import PADDING, Feature, Model, plain_number
from treegen.model.conditions import Condition, Region, any_value
from treegen.model.expressions import Expression, Or, Predicate
from treegen.model.limits import MAX_LEAVES
from treegen.model.values import kind_of, to_json
from treegen.system.files import BLANK_SEAL, sealed

_LEGEND = f"{COMMENT} The first row that matches answers. An empty cell matches anything."
_BYTE_ORDER_MARK = "\ufeff"
_WIDEST_COLUMN = 40


def prepare(forms: Forms, settings: Settings) -> TemplateInput:
    model = forms.model
    features = model.tested.values()
    rows = [
        [NAME_COLUMN, *map(text_cell, model.tested), text_cell(model.target)],
        *_rule_rows(forms),
        [TYPE_ROW, *map(_type_cell, features), f"{_answer_type(model)} {ANSWER}"],
        [f"{_LEGEND} ({BLANK_SEAL})", *("" for _ in features), ""],
    ]
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    text = buffer.getvalue()
    # Without a byte-order mark, Excel reads the file in the system's code page.
    text = text if text.isascii() else _BYTE_ORDER_MARK + text
    lines = sealed(text.encode()).decode().splitlines()
    return TemplateInput({}, {"lines": [Code(line) for line in lines]})


def _answer_type(model: Model) -> str:
    if model.predicts_mean:
        return MEAN
    kinds = {kind_of(label) for label in model.classes} or {"text"}
    return MIXED if len(kinds) > 1 else min(kinds)


def _rule_rows(forms: Forms) -> Iterator[list[str]]:
    model = forms.model
    for rule in forms.rules:
        label = rule.leaf.label
        # The tree's rules are disjoint, so one that has no answer can be left out.
        if label is None and not rule.is_ordered:
            continue
        if label is not None and model.predicts_mean:
            label = plain_number(float(label))
        for region in _regions(rule.expression, model) if rule.is_ordered else [rule.when]:
            conditions = [
                _reachable(region.get(name, Condition()), feature)
                for name, feature in model.tested.items()
            ]
            if not any(condition.is_empty for condition in conditions):
                name = text_cell(rule.name) if rule.name else ""
                yield [name, *map(condition_cell, conditions), label_cell(label)]


def _regions(expression: Expression, model: Model) -> list[Region]:
    """A row's cells must all hold, so each way to meet an `or` takes a row of its own."""
    if isinstance(expression, Predicate):
        return [{expression.feature: expression.condition}]
    if isinstance(expression, Or):
        return [region for part in expression.parts for region in _regions(part, model)]
    regions: list[Region] = [{}]
    for part in expression.parts:
        ways = _regions(part, model)
        if len(regions) * len(ways) > MAX_LEAVES:
            raise Unsupported(
                f"a rule joins so many ORs that it would take over {MAX_LEAVES:,} rows of a table; "
                "keep it as SQL"
            )
        joined = (_both(region, way) for region in regions for way in ways)
        regions = [each for each in joined if not any(c.is_empty for c in each.values())]
    return regions


def _both(first: Region, second: Region) -> Region:
    return {**first, **{name: c & first.get(name, Condition()) for name, c in second.items()}}


def _reachable(condition: Condition, feature: Feature) -> Condition:
    """Without the values that cleaning never leaves, which would be read back as others."""
    if feature.kind == "boolean":
        condition &= any_value(feature)
        if condition.only == any_value(feature).only:
            return Condition(missing=condition.missing)
    return condition.with_listed(filter(feature.survives_cleaning, condition.listed))


def _type_cell(feature: Feature) -> str:
    """For example `number`, `text, verbatim` or `text {"missing": ["NA"]}`."""
    entry = feature_entry(feature)
    for key in ("name", "type", "categorical", "verbatim", "trim"):
        entry.pop(key, None)
    # Only these two depend on the categories that no rule names.
    if not feature.codes and not feature.spellings:
        entry.pop("categories", None)
    usual_trim = PADDING if feature.kind == "text" and not feature.verbatim else ""
    if feature.trim != usual_trim:
        entry["trim"] = feature.trim
    words: list[str] = [feature.kind]
    if entry == {"any_type": True}:
        words, entry = [ANY_TYPE], {}
    if feature.verbatim:
        words.append(VERBATIM)
    if feature.any_case:
        words.append(ANY_CASE)
    return ", ".join(words) + (f" {to_json(entry)}" if entry else "")


def as_workbook(text: str) -> bytes:
    """The CSV as a sheet whose cells are all text, and stay so when they are edited."""
    import xlsxwriter

    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    rows = list(csv.reader(io.StringIO(text.removeprefix(_BYTE_ORDER_MARK))))
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet = book.add_worksheet("rules")
        plain, bold, grey = (
            book.add_format({"num_format": "@", **style})
            for style in ({}, {"bold": True, "bottom": 1}, {"font_color": "gray"})
        )
        listed = [row for row in rows if row and not row[0].startswith(COMMENT)]
        for at, cells in enumerate(zip(*listed, strict=False)):
            sheet.set_column(at, at, min(max(12, *map(len, cells)) + 2, _WIDEST_COLUMN), plain)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            style = bold if number == 0 else grey if row and row[0].startswith(COMMENT) else plain
            for at, cell in enumerate(row):
                if cell and sheet.write_string(number, at, cell, style):
                    raise Unsupported(
                        f"row {number + 1}, column {at + 1} is more than a workbook holds; "
                        "write a .csv file"
                    )
    return _stored(buffer)


def _stored(archive: io.BytesIO) -> bytes:
    """Sealed and not compressed, as compressed bytes differ between builds of zlib."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(buffer, "w") as copy:
        for name in source.namelist():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 0
            copy.writestr(entry, source.read(name))
        copy.comment = BLANK_SEAL.encode()
    return sealed(buffer.getvalue())
