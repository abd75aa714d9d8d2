"""Rows that get past the earlier ordered rules to the test that they are meant for."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from treegen.model import Model, Value
from treegen.model.conditions import exactly
from treegen.model.expressions import And, Expression, Predicate
from treegen.model.interpreter import holds, read_value
from treegen.model.solving.solver import Row, Solver


class Place(NamedTuple):
    """The rows that fail the first `passed` ordered rules, and meet and fail these too."""

    passed: int
    meets: tuple[Expression, ...] = ()
    fails: tuple[Expression, ...] = ()


def deciding(expression: Expression, place: Place) -> Iterator[tuple[Predicate, Place]]:
    """Each predicate, with the rows for which it alone decides the expression."""
    if isinstance(expression, Predicate):
        yield expression, place
        return
    for index, part in enumerate(expression.parts):
        others = expression.parts[:index] + expression.parts[index + 1 :]
        if isinstance(expression, And):
            yield from deciding(part, place._replace(meets=place.meets + others))
        else:
            yield from deciding(part, place._replace(fails=place.fails + others))


class RowFinder:
    def __init__(self, model: Model) -> None:
        self._features = model.tested
        self._conditions = [rule.when for rule in model.ordered]
        self._solver = Solver(model.tested.values(), self._conditions)

    def row(self, place: Place, *meets: Expression) -> Row | None:
        earlier = self._solver.boxes_of_first(place.passed)
        return self._solver.find([*place.meets, *meets], place.fails, earlier)

    def expect(self, name: str, cells: Iterable[Value | None]) -> None:
        """Naming the cells of `varied` beforehand only saves time."""
        for cell in cells:
            self._solver.expect(self._equal_to(name, cell))

    def varied(
        self, place: Place, name: str, cells: Sequence[Value | None], near: Row | None = None
    ) -> Iterator[Row]:
        """A row in the place for each cell that can have one, like `near` if that is there."""
        if near is None or not _is_in(place.meets, place.fails, near):
            near = self.row(place)
        if near is None:
            return
        for cell in cells:
            clean = near | {name: read_value(self._features[name], cell)}
            earlier = (self._conditions[at] for at in self._solver.may_meet(clean, place.passed))
            if _is_in(place.meets, [*place.fails, *earlier], clean):
                yield near | {name: cell}
            elif (row := self.row(place, self._equal_to(name, cell))) is not None:
                yield row | {name: cell}

    def _equal_to(self, name: str, cell: Value | None) -> Predicate:
        return Predicate(name, exactly(read_value(self._features[name], cell)))


def _is_in(meets: Iterable[Expression], fails: Iterable[Expression], row: Row) -> bool:
    meets_all = all(holds(each, row.get) for each in meets)
    return meets_all and not any(holds(each, row.get) for each in fails)
