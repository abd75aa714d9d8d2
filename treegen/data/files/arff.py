"""Weka's ARFF, dense or sparse, with every cell as text and a bare `?` as null."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from treegen.data.files.text import TextFile
from treegen.data.raw import Batch, RawTable
from treegen.errors import TreegenError
from treegen.model.describing.wording import count_in_words

_CELLS_PER_BATCH = 1 << 19
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# As in Weka, commas and white space both separate. A lone quote is one that is never closed.
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}}'"]|[^\s,{{}}%'"][^\s,{{}}%]*""")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_TYPES = (*_NUMERIC, "string", "date")


@dataclass(frozen=True)
class _Attribute:
    name: str
    # The declared values of a nominal attribute.
    values: tuple[str, ...] = ()
    numeric: bool = False

    @property
    def default(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        return self.values[0] if self.values else "0"


def open_arff(file: TextFile) -> RawTable:
    attributes, data_line = _header(file)
    positions = {attribute.name: at for at, attribute in enumerate(attributes)}

    def batches(names: Sequence[str]) -> Iterator[Batch]:
        rows = (
            (line, _row(tokens, attributes, f"{file.where}, line {line}"))
            for line, tokens in _lines(file, data_line)
        )
        while batch := list(islice(rows, _CELLS_PER_BATCH // len(attributes))):
            lines, cells = zip(*batch, strict=True)
            columns = [pl.Series(column, dtype=pl.String) for column in zip(*cells, strict=True)]
            for attribute, column in zip(attributes, columns, strict=True):
                _check_declared(attribute, column, lines, file.where)
            yield Batch({name: columns[positions[name]] for name in names}, np.array(lines))

    return RawTable(
        file.where,
        tuple(attribute.name for attribute in attributes),
        batches,
        "line",
        typed=False,
        nominal=frozenset(attribute.name for attribute in attributes if attribute.values),
        numeric=frozenset(attribute.name for attribute in attributes if attribute.numeric),
    )


def _lines(file: TextFile, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The number and the tokens of each line that has any."""
    with file.open() as stream:
        for line, text in enumerate(islice(stream, skip, None), skip + 1):
            tokens = []
            for match in _TOKEN.finditer(text):
                if match[0] in ("'", '"'):
                    raise TreegenError(f"{file.where}, line {line}: a quote is never closed")
                if match[0][0] != "%":
                    tokens.append(match[0])
            if tokens:
                yield line, tokens


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), token[1:-1])


def _header(file: TextFile) -> tuple[list[_Attribute], int]:
    attributes: list[_Attribute] = []
    for line, (keyword, *rest) in _lines(file):
        match keyword.lower(), rest:
            case "@relation", _:
                pass
            case "@attribute", [name, "{", *values, "}"] if values:
                attributes.append(_Attribute(_unquote(name), tuple(map(_unquote, values))))
            case "@attribute", [name, kind, *_] if kind.lower() in _TYPES:
                attributes.append(_Attribute(_unquote(name), numeric=kind.lower() in _NUMERIC))
            case "@data", [] if attributes:
                return attributes, line
            case _:
                raise TreegenError(
                    f"{file.where}, line {line}: expected `@attribute NAME TYPE` or `@data`, "
                    f"where TYPE is {', '.join(_TYPES)} or {{a, b}}"
                )
    raise TreegenError(f"{file.where} has no @data line")


def _row(tokens: list[str], attributes: Sequence[_Attribute], place: str) -> list[str | None]:
    if "{" in tokens[1:]:
        raise TreegenError(f"{place}: a row's weight in braces is not read; make it a column")
    cells = [None if token == "?" else _unquote(token) for token in tokens]
    if tokens[0] != "{":
        if "}" in tokens or len(cells) != len(attributes):
            raise TreegenError(
                f"{place} has {count_in_words(len(cells), 'value')}, but the header declares "
                f"{count_in_words(len(attributes), 'attribute')}; a missing value is written ?"
            )
        return cells
    if tokens[-1] != "}" or "}" in tokens[:-1] or len(tokens) % 2:
        raise TreegenError(f"{place}: a sparse row is written {{index value, index value}}")
    row: list[str | None] = [attribute.default for attribute in attributes]
    for index, cell in zip(tokens[1:-1:2], cells[2:-1:2], strict=True):
        if not (index.isdecimal() and len(index) < 9 and int(index) < len(row)):
            raise TreegenError(f"{place}: {index!r} is not an index from 0 to {len(row) - 1}")
        row[int(index)] = cell
    return row


def _check_declared(
    attribute: _Attribute, column: pl.Series, lines: Sequence[int], where: str
) -> None:
    if attribute.values and len(strays := column.is_in(attribute.values).not_().arg_true()):
        raise TreegenError(
            f"{where}, line {lines[strays[0]]}: {column[strays[0]]!r} is not among the values "
            f"declared for {attribute.name!r}; add it to its @attribute line"
        )
