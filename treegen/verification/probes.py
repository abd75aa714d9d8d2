"""Rows made to catch a wrong output: they reach every rule and leaf, and sit on every boundary."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import cycle
from math import inf, nextafter
from typing import Any, NamedTuple

from treegen.model import Cut, Feature, Model, Split, Value
from treegen.model.conditions import Condition, Region, any_value, exactly
from treegen.model.expressions import And, Expression, Predicate, from_region, predicates
from treegen.model.interpreter import holds, read_value
from treegen.model.rules import rules
from treegen.model.solving.domains import sample
from treegen.model.solving.solver import Solver
from treegen.model.tree import regions

# A column is cleaned once, so NaN and infinity need trying at only some splits of each form.
_SPLITS_WITH_ODD_NUMBERS = 20

Probe = dict[str, Any]
# Picks a value of the named feature from a set.
_Pick = Callable[[str, Condition], Value | None]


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

    def row(self, place: Place, *meets: Expression) -> Probe | None:
        earlier = self._solver.boxes_of_first(place.passed)
        return self._solver.find([*place.meets, *meets], place.fails, earlier)

    def expect(self, name: str, cells: Iterable[Value | None]) -> None:
        """Naming the cells of `varied` beforehand only saves time."""
        for cell in cells:
            self._solver.expect(self._equal_to(name, cell))

    def varied(
        self, place: Place, name: str, cells: Sequence[Value | None], near: Probe | None = None
    ) -> Iterator[Probe]:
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


def _is_in(meets: Iterable[Expression], fails: Iterable[Expression], row: Probe) -> bool:
    meets_all = all(holds(each, row.get) for each in meets)
    return meets_all and not any(holds(each, row.get) for each in fails)


def typed_probes(model: Model) -> list[Probe]:
    """Rows of strings, doubles and booleans, as a typed table holds them."""
    plain = _plain_row(model)
    rows: dict[tuple[Any, ...], Probe] = {}
    forms: Counter[tuple[str, int, int]] = Counter()
    inside, *at_leaves = (_picker(model, how) for how in (_inside, _low, _high, _missing))
    for position, region in regions(model):
        if split := model.nodes[position].split:
            base = _row(plain, region, inside)
            form = split.feature, len(model.nodes[position].children), split.missing
            forms[form] += 1
            cells = _near(model, split, odd_numbers=forms[form] <= _SPLITS_WITH_ODD_NUMBERS)
            found = [base | {split.feature: value} for value in cells]
        else:
            found = [_row(plain, region, pick) for pick in at_leaves]
        for row in found:
            rows.setdefault(tuple(row.values()), row)
    for row in _through_ordered_rules(model) if model.ordered else ():
        typed = _typed_row(model, row)
        rows.setdefault(tuple(typed.values()), typed)
    return list(rows.values())


def _through_ordered_rules(model: Model) -> Iterator[Probe]:
    """For each rule and then each node of the tree, rows that the rules before it leave."""
    finder = RowFinder(model)
    for test in (each for rule in model.ordered for each in predicates(rule.when)):
        finder.expect(test.feature, _edges(model, test))
    tried: set[tuple[str, bool, bool, bool, bool]] = set()
    for index, rule in enumerate(model.ordered):
        inside = finder.row(Place(index), rule.when)
        if inside is not None:
            yield inside
        for test, place in deciding(rule.when, Place(index)):
            cells, condition = _edges(model, test), test.condition
            # NaN, padding and other odd cells are tried once for each form of test on a column.
            sides = condition.gt > -inf, condition.le < inf
            form = test.feature, condition.only is None, condition.missing, *sides
            if inside is not None and form not in tried:
                tried.add(form)
                listed = sorted(condition.listed)
                groups = None if any(sides) and not listed else [listed]
                cells += _odd_cells(model.tested[test.feature], groups)
            yield from finder.varied(place, test.feature, cells, inside)
    for position, region in regions(model):
        place = Place(len(model.ordered), (from_region(region),))
        if split := model.nodes[position].split:
            yield from finder.varied(place, split.feature, list(_near(model, split)))
        elif (row := finder.row(place)) is not None:
            yield row


def _edges(model: Model, test: Predicate) -> list[Value | None]:
    """The missing value, and the values just inside and just outside the predicate."""
    feature, condition = model.tested[test.feature], test.condition
    if feature.kind == "boolean":
        return [None, False, True]
    listed = sorted(condition.listed)
    bounds = [bound for bound in (condition.gt, condition.le) if math.isfinite(bound)]
    cells: list[Value | None] = [None, *listed]
    for bound in bounds:
        cells += [bound, nextafter(bound, inf)]
    if listed or not bounds:
        cells.append(sample(Condition(excluded=frozenset(listed)), feature))
    return cells


def _typed_row(model: Model, row: Probe) -> Probe:
    return {
        name: None if row[name] is None else _typed(feature, row[name])
        for name, feature in model.tested.items()
    }


def text_probes(model: Model) -> list[Probe]:
    """Rows as a CSV file holds them, with the padding and tokens that the model cleans away."""
    plain = _plain_row(model)
    tokens = {name: cycle(feature.missing_tokens) for name, feature in model.tested.items()}
    # A leaf's text rows use the other spelling of a category that has one.
    respelled = {
        (name, category): spelling
        for name, feature in model.tested.items()
        for spelling, category in feature.spellings
    }
    truths = cycle([("false", "true"), ("FALSE", "TRUE"), ("False", "True"), ("0", "1")])

    def spell(feature: Feature, value: Value | None) -> str | None:
        if value is None and feature.verbatim:
            return None
        if value is None:
            text = next(tokens[feature.name])
        elif isinstance(value, bool):
            text = next(truths)[value]
        elif isinstance(value, str):
            text = respelled.get((feature.name, value), value)
        elif feature.booleans and value in (0, 1):
            text = next(truths)[int(value)]
        else:
            marks = {ord(","): feature.thousands[:1], ord("."): feature.decimal}
            text = f"{value:,}".translate(marks)
        return f"{feature.trim}{text}{feature.trim}"

    picks = [_picker(model, how) for how in (_inside, _missing)]
    found: list[Probe] = []
    for position, region in regions(model):
        # Some engines read a number from text to within a last digit, so keep clear of edges.
        if not model.nodes[position].split and all(map(_survives_parsing, region.values())):
            found += (_row(plain, region, pick) for pick in picks)
    if model.ordered:
        # A row made for a leaf may lie on the edge of an ordered rule.
        found = [row for row in (*found, *_one_for_each_rule(model)) if _has_short_numbers(row)]
    rows: dict[tuple[Any, ...], Probe] = {}
    for row in found:
        spelled = {name: spell(model.tested[name], value) for name, value in row.items()}
        rows.setdefault(tuple(spelled.values()), spelled)
    return list(rows.values())


def _one_for_each_rule(model: Model) -> Iterator[Probe]:
    """A row that the rule answers, and the same with one of its columns missing."""
    finder = RowFinder(model)
    for index, rule in enumerate(rules(model)):
        place = Place(min(index, len(model.ordered)))
        if (row := finder.row(place, rule.expression)) is not None:
            yield _typed_row(model, row)
            if names := [test.feature for test in predicates(rule.expression)]:
                yield _typed_row(model, row | {names[index % len(names)]: None})


def _has_short_numbers(row: Probe) -> bool:
    numbers = (abs(value) for value in row.values() if isinstance(value, float))
    return all(number < 1e15 and round(number, 6) == number for number in numbers)


def _survives_parsing(condition: Condition) -> bool:
    bounds = [abs(bound) for bound in (condition.gt, condition.le) if math.isfinite(bound)]
    narrow = math.isclose(condition.gt, condition.le)
    return not narrow and all(bound == 0 or 1e-200 < bound < 1e200 for bound in bounds)


def _plain_row(model: Model) -> Probe:
    return {name: _inside(feature, any_value(feature)) for name, feature in model.tested.items()}


def _picker(model: Model, how: Callable[[Feature, Condition], Value | None]) -> _Pick:
    """Neighbouring regions share most of their conditions."""
    return lru_cache(maxsize=4096)(lambda name, condition: how(model.tested[name], condition))


def _row(plain: Probe, region: Region, pick: _Pick) -> Probe:
    return plain | {name: pick(name, within) for name, within in region.items()}


def _typed(feature: Feature, value: Value) -> Value:
    return float(value) if feature.kind == "number" else value


def _inside(feature: Feature, condition: Condition) -> Value | None:
    """A value in the set, clear of its edges; None where it holds only the missing one."""
    low, high = condition.gt, condition.le
    if feature.booleans:
        preferred = Condition(frozenset({0, 1}))
    elif high < inf:
        preferred = Condition(le=low / 2 + high / 2 if low > -inf else high - max(1, abs(high)))
    else:
        preferred = condition
    for within in (condition & preferred, condition):
        if (value := sample(within, feature)) is not None:
            return _typed(feature, value)
    return None


def _unseen(feature: Feature) -> Value:
    if feature.kind == "number":
        return nextafter(float(feature.categories[-1]) if feature.categories else 0, inf)
    # Sorts after every category, so it is none of them.
    return f"{feature.categories[-1]} (unseen)" if feature.categories else "unseen"


def _low(feature: Feature, condition: Condition) -> Value | None:
    return _inside(feature, condition) if condition.gt == -inf else nextafter(condition.gt, inf)


def _high(feature: Feature, condition: Condition) -> Value | None:
    if condition.only:
        return _typed(feature, max(condition.only))
    if condition.excluded:
        return _unseen(feature)
    return _inside(feature, condition) if condition.le == inf else condition.le


def _missing(feature: Feature, condition: Condition) -> Value | None:
    return None if condition.missing else _inside(feature, condition)


def _near(model: Model, split: Split, odd_numbers: bool = True) -> Iterator[Value | None]:
    """The values most likely to be routed wrongly at this split."""
    feature = model.tested[split.feature]
    yield None
    if isinstance(split, Cut):
        if odd_numbers:
            yield from _odd_cells(feature, None)
        for threshold in split.thresholds:
            yield from (nextafter(threshold, -inf), threshold, nextafter(threshold, inf))
    else:
        yield from _odd_cells(feature, split.groups)


def _odd_cells(feature: Feature, groups: Sequence[Sequence[Value]] | None) -> Iterator[Value]:
    """Cells that need care in any test. For a test of `groups` of values, also near misses."""
    if feature.kind == "number":
        yield from (math.nan, inf, -inf, *feature.missing_numbers)
    if groups is None:
        return
    if feature.kind == "boolean":
        yield from (False, True)
        return
    yield _unseen(feature)
    for group in groups:
        yield from (_typed(feature, value) for value in group)
        for value in group[:1]:
            if isinstance(value, str):
                yield from (value.swapcase(), f"{value} ", f" {value}", f"{value}\u0301")
            else:
                yield nextafter(value, inf)
    if feature.kind == "text":
        yield from ("", " ", *feature.missing)
        for spelling in feature.category_of:
            yield from (spelling, f" {spelling} ", spelling.swapcase())
