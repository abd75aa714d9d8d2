"""The labels that a table holds, as a model's classes, to compare with its answers."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from treegen.data import RawTable
from treegen.data.cells import encode, spell_cell
from treegen.data.notation import is_missing_word
from treegen.data.spellings import folded, loosely
from treegen.model import PADDING, Label, Model

log = logging.getLogger("treegen")

_SHOWN = 3


class LabelReader:
    """Reads a cell as the class that it spells, or else as a new label."""

    def __init__(self, model: Model) -> None:
        self._missing = model.options.missing if model.options else ()
        self._fold = partial(folded, ignore_case=bool(model.options and model.options.ignore_case))
        spelled = {spell_cell(label) or "": label for label in model.classes}
        self._exact = {self._fold(text): label for text, label in spelled.items()}
        # A frame holds the class `007` as 7, and a file may hold the class 1 as `1.0` or `TRUE`.
        self._by_number = _unambiguous(spelled, _number)
        self._alike = _unambiguous(spelled, loosely)
        self._respelled: dict[str, Label] = {}

    def read(self, cell: Any) -> Label | None:
        raw = spell_cell(cell) or ""
        text = raw.strip(PADDING)
        for spelling in (self._fold(raw), self._fold(text)):
            if spelling in self._exact:
                return self._exact[spelling]
        if text in self._missing or is_missing_word(text):
            return None
        number = _number(text)
        if number is not None:
            return self._by_number.get(number, text)
        without_stop = self._fold(text.removesuffix("."))
        label = self._exact.get(without_stop, self._alike.get(loosely(text)))
        if label is None:
            return text
        self._respelled[text] = label
        return label

    def read_column(self, table: RawTable, name: str) -> list[Label | None]:
        """Each row's label, or None where it has none."""
        found: list[Label | None] = []
        for batch in table.batches([name]):
            coded = encode(batch.columns[name]).used()
            # A null has the code -1, and so takes the last.
            labels = [*map(self.read, coded.cells.to_list()), None]
            found += np.array(labels, object).take(coded.codes).tolist()
        return found

    def notices(self) -> list[str]:
        """Which cells were taken for a class that is spelled otherwise."""
        pairs = [f"{text!r} as {label!r}" for text, label in sorted(self._respelled.items())]
        if len(pairs) > _SHOWN:
            pairs[_SHOWN:] = ["..."]
        return [f"read the true labels {', '.join(pairs)}"] if pairs else []


def _unambiguous(spelled: Mapping[str, Label], key: Callable[[str], Any]) -> dict[Any, Label]:
    """The classes by a key, without those that share theirs."""
    times = Counter(map(key, spelled))
    return {key(text): label for text, label in spelled.items() if times[key(text)] == 1}


def _number(text: str) -> float | None:
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text.replace(",", ".")))
    except ValueError:
        return None


def true_column(model: Model, table: RawTable, target: str | None) -> str:
    if target is None and model.options is None and model.target not in table.names:
        log.info(f"The model names no column of {table.where}; took the last for the labels.")
        target = table.names[-1] if table.names else None
    return table.find(model.target if target is None else target)
