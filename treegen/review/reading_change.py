"""A column that two models read differently: its type or its cleaning changed.

Most cells still give both models one value, and are compared as in any other column. The rest fall
into a few classes by what each model makes of them, and one cell stands for each class. So the
column gains a second axis, whose values are those cells and whose "missing" means "read alike".
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from enum import Enum
from itertools import pairwise
from math import inf, isfinite
from typing import Any

from treegen.errors import TreegenError
from treegen.model import Cut, Feature, Model, Value
from treegen.model.expressions import predicates
from treegen.model.interpreter import read_value
from treegen.model.rules import Condition
from treegen.model.solving.samples import sample


class Outcome(Enum):
    """What stands in place of a value or a label."""

    # The cell is not of its feature's type.
    ERROR = "error"
    # The other model raises an error, so which label this one gives is beside the point.
    ANY_LABEL = "a label"


Read = Value | Outcome | None

_BOOLEANS = ("true", "false", "1", "0", "1.0", "0.0", "tRuE", "fAlSe")


def reads_alike(old: Feature, new: Feature) -> bool:
    return set(old.trim) == set(new.trim) and _reading_after_trim(old) == _reading_after_trim(new)


def _reading_after_trim(feature: Feature) -> Hashable:
    missing, thousands = frozenset(feature.missing), frozenset(feature.thousands)
    spellings = frozenset(feature.spellings)
    return feature.kind, missing, thousands, feature.decimal, feature.booleans, spellings


class _Reader:
    """What one model makes of the column's cells."""

    def __init__(self, model: Model, name: str) -> None:
        self.feature = model.tested[name]
        self.listed: set[Value] = set()
        cuts: set[float] = set()
        for node in model.nodes:
            if (split := node.split) and split.feature == name:
                if isinstance(split, Cut):
                    cuts.update(split.thresholds)
                else:
                    self.listed.update(*split.groups)
        for test in (each for rule in model.ordered for each in predicates(rule.when)):
            if test.feature == name:
                self.listed.update(test.condition.only or test.condition.excluded)
                cuts.update(filter(isfinite, (test.condition.gt, test.condition.le)))
        self.cuts = sorted(cuts)

    def read(self, cell: Any) -> Read:
        try:
            return read_value(self.feature, cell)
        except TreegenError:
            return Outcome.ERROR

    def route(self, value: Read) -> Hashable:
        """Equal for values that take the same branch at every split and rule."""
        if isinstance(value, Outcome | bool | None) or value in self.listed:
            return value
        return ("unseen", 0 if isinstance(value, str) else bisect_left(self.cuts, value))


class ReadingChange:
    def __init__(self, old: Model, new: Model, name: str) -> None:
        self.name = name
        self._readers = _Reader(old, name), _Reader(new, name)
        self.old, self.new = (reader.feature for reader in self._readers)
        # Across a change of type, no cell counts as read alike.
        self.retyped = self.old.kind != self.new.kind
        # The usual change to a text column, which is summed up and not listed.
        alike = _reading_after_trim(self.old) == _reading_after_trim(self.new)
        self.only_trimming = alike and self.old.kind == "text"
        # The cell that stands for each class, with its old and its new value.
        self.cells: dict[str, tuple[Read, Read]] = {}
        self._classes: dict[Hashable, str] = {}
        for cell in _telling_cells(*self._readers):
            self.class_of(cell)

    @property
    def domain(self) -> Condition:
        return Condition(frozenset(self.cells), missing=not self.retyped)

    def cells_in(self, spelling: Condition) -> list[str]:
        """Plain spellings first."""
        return [cell for cell in self.cells if cell in spelling]

    def class_of(self, cell: Any) -> str | None:
        """The cell that stands for this one, or None if both models read it alike."""
        old, new = self._readers
        before, after = values = old.read(cell), new.read(cell)
        if before == after and (not self.retyped or before is Outcome.ERROR):
            return None
        routes = old.route(before), new.route(after)
        if routes not in self._classes:
            self._classes[routes] = str(cell)
            self.cells[str(cell)] = values
        return self._classes[routes]


def _telling_cells(old: _Reader, new: _Reader) -> Iterator[str]:
    """A cell of each class, plain spellings first.

    Where a mark changes its meaning, as when `1,500` is 1.5 to one model and 1500 to another,
    these are only some of the classes, though always enough to show that the models differ.
    """
    features = old.feature, new.feature
    texts = {value for value in old.listed | new.listed if isinstance(value, str)}
    texts.update(text for feature in features for pair in feature.spellings for text in pair)
    # Padding of this length makes a cell that neither model lists.
    long = 1 + max(map(len, (*texts, *old.feature.missing, *new.feature.missing, "")))
    cells = ["", *old.feature.missing, *new.feature.missing, *sorted(texts)]
    for feature in features:
        if feature.kind == "text":
            # A word that is no category, no number and no token for missing.
            words = frozenset([*cells, *feature.categories])
            cells.append(str(sample(Condition(excluded=words), [feature])))
        elif feature.kind == "boolean":
            cells += _BOOLEANS
        else:
            cells += ["nan", " " * long + "nan"]
            cells += _spellings(_numbers(old, new), feature, long)
            if feature.thousands:
                # Only numbers from a thousand up, or down, can hold a separator.
                cells += _spellings([1000, -1000, 10**6, -(10**6)], feature, long)
            if feature.booleans:
                cells += _BOOLEANS
    yield from cells
    for width in (1, long):
        for pad in sorted(set(old.feature.trim) ^ set(new.feature.trim), key=repr):
            yield from (cell + pad * width for cell in cells)


def _numbers(old: _Reader, new: _Reader) -> list[Value]:
    """Each listed number, and one from each range between the two models' thresholds."""
    listed = frozenset(value for value in old.listed | new.listed if not isinstance(value, str))
    features = [reader.feature for reader in (old, new) if reader.feature.kind == "number"]
    bounds = pairwise([-inf, *sorted({*old.cuts, *new.cuts}), inf])
    others = (sample(Condition(None, listed, gt, le), features) for gt, le in bounds)
    return [*(+value for value in sorted(listed)), *(x for x in others if x is not None)]


def _spellings(numbers: Iterable[Value], feature: Feature, long: int) -> Iterator[str]:
    for number in numbers:
        sign = "-" if float(number) < 0 else ""
        size = abs(float(number))
        digits = repr(size).replace(".", feature.decimal)
        yield from (str(number), sign + digits, sign + "0" * long + digits)
        for separator in feature.thousands:
            yield sign + f"{size:,}".translate({ord(","): separator, ord("."): feature.decimal})
