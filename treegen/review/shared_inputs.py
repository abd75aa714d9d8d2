"""Two models' conditions over one set of inputs, though they may read a column differently.

Such a column gains a second feature, which says how its cell is written: see `reading_change`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from treegen.model import Feature, Model
from treegen.model.expressions import (
    NEVER,
    And,
    Expression,
    Predicate,
    all_of,
    any_of,
    complement,
    predicate,
    rewritten,
)
from treegen.model.rules import Condition, Region
from treegen.model.solving.solver import Row
from treegen.review.reading_change import Outcome, Read, ReadingChange

# A set of a column's spellings that holds none of the odd ones.
ALIKE = Condition(frozenset())


class SharedInputs:
    """A `side` is 0 for the old model and 1 for the new."""

    def __init__(self, old: Model, new: Model, changes: Mapping[str, ReadingChange]) -> None:
        self.changes = changes
        self._names = list({**new.tested, **old.tested})
        features = {**old.tested, **new.tested}
        for name, how in changes.items():
            features[name] = _cleaned_by_both(how)
            features[_axis(name)] = Feature(_axis(name), "text", categorical=True)
        self.features = list(features.values())

    def written(self, name: str, spelling: Condition) -> Expression:
        """The rows whose cell is written like one of these."""
        cells = self.changes[name].cells
        numbers = frozenset(str(at) for at, cell in enumerate(cells) if cell in spelling)
        return predicate(_axis(name), Condition(numbers, missing=spelling.missing))

    def inside(self, when: Region, written: Region) -> Expression:
        """The rows in a region of two trees."""
        spellings = {name: how.domain for name, how in self.changes.items()} | dict(written)
        values = [predicate(*item) for item in when.items()]
        return all_of([*values, *(self.written(*item) for item in spellings.items())])

    def meeting(self, expression: Expression, side: int) -> Expression:
        """The rows that meet the expression. A cell that the model refuses meets nothing."""

        def translated(test: Predicate) -> Expression:
            if (how := self.changes.get(test.feature)) is None:
                return test
            odd = self._cells(
                how, side, lambda value: not isinstance(value, Outcome) and value in test.condition
            )
            if how.retyped:
                return odd
            return any_of([all_of([self.written(how.name, ALIKE), test]), odd])

        return rewritten(expression, translated) if self.changes else expression

    def refused(self, name: str, side: int) -> Expression:
        """The rows whose cell of this column only this model refuses."""
        if (how := self.changes.get(name)) is None:
            return NEVER
        return self._cells(how, side, lambda value: value is Outcome.ERROR)

    def raising(self, expression: Expression, side: int) -> Expression:
        """The rows on which testing the expression, from left to right, reads a refused cell."""
        if isinstance(expression, Predicate):
            return self.refused(expression.feature, side)
        return any_of(self._raising_parts(expression, side)) if self.changes else NEVER

    def _raising_parts(self, expression: Expression, side: int) -> Iterator[Expression]:
        assert not isinstance(expression, Predicate)
        undecided: list[Expression] = []
        for part in expression.parts:
            yield all_of([*undecided, self.raising(part, side)])
            met = self.meeting(part, side)
            undecided.append(met if isinstance(expression, And) else complement(met))

    def odd_cells(self, row: Row) -> dict[str, str]:
        """The cells of a solver's row that the models read differently."""
        numbers = {name: row[_axis(name)] for name in self.changes}
        return {
            name: list(self.changes[name].cells)[int(number)]
            for name, number in numbers.items()
            if number is not None
        }

    def as_cells(self, row: Row) -> Row:
        return {name: row[name] for name in self._names} | self.odd_cells(row)

    def _cells(self, how: ReadingChange, side: int, wanted: Callable[[Read], bool]) -> Expression:
        cells = frozenset(cell for cell, values in how.cells.items() if wanted(values[side]))
        return self.written(how.name, Condition(cells, missing=False))


def _axis(name: str) -> str:
    # No column's name holds a NUL.
    return f"{name}\0written"


def _cleaned_by_both(how: ReadingChange) -> Feature:
    """A value survives this feature's cleaning if it survives both models'."""
    old, new = how.old, how.new
    trim, missing = old.trim + new.trim, old.missing + new.missing
    return replace(new, trim=trim, missing=missing, spellings=old.spellings + new.spellings)
