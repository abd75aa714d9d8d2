"""Rows built to meet a given rule, so that their answer is known without deciding anything."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from math import inf, isfinite, nextafter
from typing import NamedTuple

from treegen.model import Cut, Model, Value
from treegen.model.conditions import Condition, Region, any_value, exactly
from treegen.model.expressions import And, Expression, Predicate, predicates
from treegen.model.rules import Rule
from treegen.model.solving.domains import sample
from treegen.model.solving.reach import Reach
from treegen.model.solving.solver import Row, Solver
from treegen.model.tree import regions

# The pairs of leaves that are tried in search of two labels on the two sides of a threshold.
_MOST_PAIRS = 500


class Example(NamedTuple):
    # A value for each tested feature; None is missing.
    row: Row
    # The position of the leaf that it reaches.
    leaf: int


_Pair = tuple[Example, Example]
_RowIn = Callable[[Region], Row | None]


def rule_examples(model: Model) -> Iterator[Example]:
    """A row for each rule that a cell can meet."""
    if model.ordered:
        reach = Reach(model)
        for rule in reach.rules:
            yield from _solved(reach, rule)
        return
    row_in = _row_finder(model)
    for position, region in regions(model):
        if model.nodes[position].split is None and (row := row_in(region)) is not None:
            yield Example(row, position)


def threshold_examples(model: Model) -> Iterator[Example]:
    """For each threshold, a row on it and the same row on the next double."""
    if model.ordered:
        yield from _edges_of_rules(model)
        return
    row_in = _row_finder(model)
    for position, region in regions(model):
        if isinstance(split := model.nodes[position].split, Cut):
            for threshold in split.thresholds:
                pairs = _pairs(model, position, region, split.feature, threshold, row_in)
                yield from _most_telling(model, islice(pairs, _MOST_PAIRS))


def _most_telling(model: Model, pairs: Iterable[_Pair]) -> Sequence[Example]:
    """Only where the label differs does a moved threshold show in it."""
    first: Sequence[Example] = ()
    for low, high in pairs:
        if model.nodes[low.leaf].label != model.nodes[high.leaf].label:
            return low, high
        first = first or (low, high)
    return first


def _edges_of_rules(model: Model) -> Iterator[Example]:
    """For each bound of each rule, a row just inside it and the same row just outside."""
    reach = Reach(model)
    leaf_of = partial(_leaf_of, model, reach.solver)
    for rule in reach.rules:
        for example in _solved(reach, rule):
            for name, inside, outside in _bounds(rule):
                # Most often the rule's own row shows the bound, which spares a search.
                on, past = (example.row | {name: value} for value in (inside, outside))
                if leaf_of(on) == rule.position != leaf_of(past):
                    found = [Example(on, rule.position)]
                else:
                    found = _solved(reach, rule, Predicate(name, exactly(inside)))
                for on_edge in found:
                    past = on_edge.row | {name: outside}
                    yield from (on_edge, Example(past, leaf_of(past)))


def _bounds(rule: Rule) -> Iterator[tuple[str, float, float]]:
    """For each that cells can lie on both sides of: the column, a value inside, and one outside."""
    for test in predicates(rule.expression):
        unusable = {inf, *rule.model.tested[test.feature].missing_numbers}
        for bound in filter(isfinite, (test.condition.gt, test.condition.le)):
            inside, outside = bound, nextafter(bound, inf)
            if bound == test.condition.gt:
                inside, outside = outside, inside
            if unusable.isdisjoint((inside, outside)):
                yield test.feature, inside, outside


def _leaf_of(model: Model, solver: Solver, row: Row) -> int:
    for index in solver.may_meet(row, len(model.ordered)):
        if _meets(row, model.ordered[index].when):
            return model.ordered[index].position
    point = {name: exactly(value) for name, value in row.items()}
    return next(_leaves(model, 0, point))[0]


def _meets(row: Row, when: Expression) -> bool:
    if isinstance(when, Predicate):
        return row[when.feature] in when.condition
    return (all if isinstance(when, And) else any)(_meets(row, part) for part in when.parts)


def _solved(reach: Reach, rule: Rule, *meets: Expression) -> list[Example]:
    row = reach.example(rule, meets)
    if row is None:
        return []
    return [Example({name: row[name] for name in rule.model.tested}, rule.position)]


def _pairs(
    model: Model, position: int, region: Region, name: str, threshold: float, row_in: _RowIn
) -> Iterator[_Pair]:
    above = nextafter(threshold, inf)
    possible = region.get(name, Condition())
    if above == inf or threshold not in possible or above not in possible:
        return
    on, past = exactly(threshold), exactly(above)
    for low, low_region in _leaves(model, position, {**region, name: on}):
        for high, both in _leaves(model, position, {**low_region, name: past}):
            if (low_row := row_in({**both, name: on})) and (high_row := row_in(both)):
                yield Example(low_row, low), Example(high_row, high)


def _leaves(model: Model, position: int, region: Region) -> Iterator[tuple[int, Region]]:
    below = regions(model, position, region)
    return ((at, part) for at, part in below if model.nodes[at].split is None)


def _row_finder(model: Model) -> _RowIn:
    """It gives None if cleaning would change every value that a condition allows."""

    @cache
    def value_in(name: str, condition: Condition) -> Value | None:
        return sample(condition, model.tested[name])

    plain = {name: value_in(name, any_value(feature)) for name, feature in model.tested.items()}

    def row_in(region: Region) -> Row | None:
        row = plain | {name: value_in(name, condition) for name, condition in region.items()}
        return row if all(row[name] in region[name] for name in region) else None

    return row_in
