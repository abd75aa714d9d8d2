"""Two lists of ordered rules laid over each other: the rows whose answers differ.

The lists are merged into one order, as a diff of text would merge them. The first rule in that
order that a row meets is its *leading* rule. If both models have that rule, they agree on the row.
Otherwise it answers for its own model, and the solver finds which of the other model's later rules
can answer differently. So the work grows with the edit, and rules are never multiplied out.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cache
from itertools import chain, zip_longest
from typing import NamedTuple, cast

from treegen.model import Feature, Label, Model
from treegen.model.conditions import Condition, Region
from treegen.model.expressions import (
    NEVER,
    And,
    Expression,
    Predicate,
    all_of,
    as_region,
    complement,
    conjuncts,
    from_region,
    predicate,
    rewritten,
)
from treegen.model.rules import Rule, rules
from treegen.model.solving.domains import with_whole_bounds
from treegen.model.solving.solver import Row, Solver
from treegen.review.boxes import Point, mean_outcome
from treegen.review.diagram import Differ, LeafValue, identity
from treegen.review.differences import Answering, ByRules, Change

_MOST_NAMED = 3


@dataclass(eq=False, slots=True)
class _ComparedRule:
    """An ordered rule or a leaf."""

    when: Expression
    result: LeafValue
    rule: Rule
    # The bounding box of `when`, which shows most pairs to be disjoint without the solver.
    box: Region = field(init=False)
    fills_box: bool = field(init=False)

    def __post_init__(self) -> None:
        self.box, alternatives = _outline(self.when)
        self.fills_box = not alternatives


class _Lead(NamedTuple):
    """A clause that only one side has."""

    side: int
    clause: _ComparedRule
    # How many clauses come before it: of the merged order, and of the other side.
    rank: int
    passed: int


class RuleOverlay:
    def __init__(
        self,
        models: tuple[Model, Model],
        features: Mapping[str, Feature],
        results: Sequence[Sequence[LeafValue]],
        differ: Differ | None,
    ) -> None:
        """`results` has, for each model, one for each node. By default unequal ones differ."""
        self._models, self._features, self._results = models, features, results
        self._differ = differ or (lambda old, new: identity(old) != identity(new))
        self._ordered: list[list[_ComparedRule]] = []
        self._leaves: list[list[_ComparedRule]] = []
        for side in (0, 1):
            self._add_clauses(side)
        self._answers = [
            {identity(clause.result): clause.result for clause in (*ordered, *leaves)}
            for ordered, leaves in zip(self._ordered, self._leaves, strict=True)
        ]
        self._merged: list[_ComparedRule] = []
        self._leads: list[_Lead] = []
        self._merge()
        self._solver = Solver(features.values(), (clause.when for clause in self._merged))
        # Thousands of regions may ask about the same few conditions.
        self._is_inside, self._without = cache(_is_inside), cache(_without)

    def reaches_the_trees(self, point: Point) -> bool:
        sides = zip(point.leaves, self._models, strict=True)
        return all(leaf < len(model.tree_nodes) for leaf, model in sides)

    def behind_the_rules(self, change: Change) -> Change | None:
        """A region of the two trees, less what the ordered rules take; None if they take it all."""
        every_rule = self._solver.boxes_of_first(len(self._merged))
        row = self._solver.find([from_region(change.when)], avoid=every_rule)
        return None if row is None else replace(change, by=ByRules(Answering(), Answering(), row))

    def changes(self, points: Sequence[Point]) -> Iterator[Change]:
        """A region for each leading rule and each differing answer of the other model."""
        held = self._sorted_into_regions(points)
        for lead in self._leads:
            for key, others in self._answering(lead).items():
                change = _change(lead, others, held.get((lead.rank, key), []))
                yield replace(change, when=self._narrowed(change.when, others.failed))

    def _add_clauses(self, side: int) -> None:
        def in_whole_numbers(test: Predicate) -> Expression:
            feature = self._features[test.feature]
            return predicate(feature.name, with_whole_bounds(test.condition, feature))

        results = self._results[side]
        clauses = [
            _ComparedRule(when, results[rule.position], rule)
            for rule in rules(self._models[side])
            if (when := rewritten(rule.expression, in_whole_numbers)) != NEVER
        ]
        self._ordered.append([clause for clause in clauses if clause.rule.is_ordered])
        self._leaves.append([clause for clause in clauses if not clause.rule.is_ordered])

    def _merge(self) -> None:
        old, new = self._ordered
        codes: dict[Hashable, int] = {}
        was, now = (
            [codes.setdefault((each.when, identity(each.result)), len(codes)) for each in side]
            for side in self._ordered
        )
        passed = [0, 0]
        for action, *ends in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
            for pair in zip_longest(old[ends[0] : ends[1]], new[ends[2] : ends[3]]):
                if action == "equal":
                    # The solver caches expressions by object identity.
                    pair[1].when = pair[0].when
                    self._merged.append(pair[0])
                    passed = [passed[0] + 1, passed[1] + 1]
                    continue
                for side, clause in enumerate(pair):
                    if clause is not None:
                        self._leads.append(_Lead(side, clause, len(self._merged), passed[1 - side]))
                        self._merged.append(clause)
                        passed[side] += 1

    def _answering(self, lead: _Lead) -> dict[Hashable, "_Others"]:
        """By their result, the other model's clauses that answer the lead's rows differently."""
        meets, earlier = [lead.clause.when], self._solver.boxes_of_first(lead.rank)
        later = self._ordered[1 - lead.side][lead.passed :]
        found: dict[Hashable, _Others] = {}
        # The answers for which more clauses could be named.
        wanted = {
            key
            for key, result in self._answers[1 - lead.side].items()
            if self._differ(lead.clause.result, result)
        }
        has_found_more = False
        for index, other in enumerate(chain(later, self._leaves[1 - lead.side])):
            if not wanted:
                break
            # Stop once no row is left. That is usually early, so check only at powers of two.
            if index <= len(later) and index.bit_count() <= 1:
                if not has_found_more and not self._solver.exists(meets, avoid=earlier):
                    break
                has_found_more = False
            key = identity(other.result)
            if (
                key in wanted
                and _may_overlap(lead.clause.box, other.box)
                and self._solver.exists([*meets, other.when], avoid=earlier)
            ):
                if key not in found:
                    row = cast(Row, self._solver.find([*meets, other.when], avoid=earlier))
                    before = [*self._merged[: lead.rank], *later[:index]]
                    failed = [clause.box for clause in before if clause.fills_box]
                    found[key] = _Others([], row, failed)
                found[key].clauses.append(other)
                if len(found[key].clauses) > _MOST_NAMED:
                    wanted.remove(key)
                has_found_more = True
            if index < len(later):
                earlier |= self._solver.boxes_of(other.when)
        return found

    def _narrowed(self, when: Region, failed: Sequence[Region]) -> Region:
        """The box minus each of the `failed` boxes, wherever the difference is still a box."""
        names = set(when)
        for box in reversed(failed):
            if not names.issuperset(box):
                continue
            cut = [name for name in box if not self._is_inside(when[name], box[name])]
            if len(cut) == 1:
                [name] = cut
                when = {**when, name: self._without(name, when[name], box[name])}
        return when

    def _sorted_into_regions(self, points: Sequence[Point]) -> dict[Hashable, list[Point]]:
        ranks = {(lead.side, lead.clause.rule.position): lead.rank for lead in self._leads}
        held: dict[Hashable, list[Point]] = defaultdict(list)
        for point in points:
            if leading := [(ranks[at], at[0]) for at in enumerate(point.leaves) if at in ranks]:
                rank, side = min(leading)
                other = self._results[1 - side][point.leaves[1 - side]]
                held[rank, identity(other)].append(point)
        return held


class _Others(NamedTuple):
    """The clauses that give one answer to some of a lead's rows."""

    clauses: list[_ComparedRule]
    example: Row
    # Boxes that all those rows lie outside.
    failed: list[Region]


def _change(lead: _Lead, others: _Others, points: Sequence[Point]) -> Change:
    first = others.clauses[0]
    named = tuple(each.rule for each in others.clauses[:_MOST_NAMED])
    sides = [
        (lead.clause.result, Answering((lead.clause.rule,))),
        (first.result, Answering(named, len(others.clauses) > _MOST_NAMED)),
    ]
    (old, by_old), (new, by_new) = reversed(sides) if lead.side else sides
    met = [lead.clause.when, first.when] if len(others.clauses) == 1 else [lead.clause.when]
    when, alternatives = _outline(all_of(met))
    by = ByRules(by_old, by_new, others.example, alternatives)
    rows = sum(point.rows for point in points)
    answers = cast(tuple[Label | None, Label | None], (old, new))
    return Change(*answers, when, rows, mean_outcome(points), by=by)


def _outline(expression: Expression) -> tuple[Region, tuple[Expression, ...]]:
    """The conditions that every row of the expression meets, and its other parts."""
    parts = conjuncts(expression)
    tests = And(tuple(part for part in parts if isinstance(part, Predicate)))
    return as_region(tests) or {}, tuple(each for each in parts if not isinstance(each, Predicate))


def _may_overlap(first: Region, second: Region) -> bool:
    return not any((first[name] & second[name]).is_empty for name in first.keys() & second.keys())


def _is_inside(values: Condition, others: Condition) -> bool:
    return values & others == values


def _without(name: str, values: Condition, others: Condition) -> Condition:
    """The values that are not among the others, or all of them if one condition cannot say that."""
    outside = complement(from_region({name: others}))
    pieces = [outside] if isinstance(outside, Predicate) else outside.parts
    left = [values & cast(Predicate, piece).condition for piece in pieces]
    left = [condition for condition in left if not condition.is_empty]
    return left[0] if len(left) == 1 else values
