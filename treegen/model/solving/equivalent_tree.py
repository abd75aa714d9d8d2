"""The one tree that gives the same labels as ordered rules and their tree. It can be huge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from math import inf, nextafter

from treegen.errors import Unsupported
from treegen.model import Cut, Model, Node, preorder
from treegen.model.assembling import builder
from treegen.model.conditions import Condition, Region, any_value
from treegen.model.expressions import (
    ALWAYS,
    NEVER,
    And,
    Expression,
    Predicate,
    conjuncts,
    predicates,
)
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES
from treegen.model.nodes import Branch, branch_conditions

_MISSING = Condition(frozenset())
_PRESENT = Condition(missing=False)


def equivalent_tree(model: Model) -> Model:
    """Without counts, as no leaf of it is one that training counted."""
    if not model.ordered:
        return model
    nodes = _Unfolding(model).nodes()
    return Model(
        model.target,
        model.classes,
        model.features,
        nodes,
        default=model.default,
        objective="mean" if model.predicts_mean else "label",
        deviation=model.deviation,
    )


class _Unfolding:
    """Splits the inputs by the next test that the interpreter would make, until it has a label."""

    def __init__(self, model: Model) -> None:
        self._model = model
        # Each distinct subtree once, so that equal branches are easy to join.
        self._positions: dict[Node, int] = {}
        self._leaves = 0
        self._ranged = {node.split.feature for node in model.nodes if isinstance(node.split, Cut)}
        # For each feature, the rules that cannot hold without a predicate on it, as bits.
        self._required: dict[str, list[tuple[int, Condition]]] = {name: [] for name in model.tested}
        for index, rule in enumerate(model.ordered):
            for each in predicates(rule.when):
                if each.condition.has_bounds:
                    self._ranged.add(each.feature)
            for part in conjuncts(rule.when):
                if isinstance(part, Predicate):
                    self._required[part.feature].append((1 << index, part.condition))
        self._pieces = cache(self._cut_into_pieces)
        self._ruled_out = cache(self._rules_that_fail)

    def nodes(self) -> tuple[Node, ...]:
        region = {name: any_value(feature) for name, feature in self._model.tested.items()}
        rules, step = self._next(region, (1 << len(self._model.ordered)) - 1)
        root = self._subtree(region, rules, step, 0)
        return preorder(list(self._positions), root)

    def _subtree(self, region: Region, rules: int, step: Node | Predicate, depth: int) -> int:
        if isinstance(step, Node):
            self._leaves += 1
            return self._position(Node(step.label))
        if depth == MAX_DEPTH or self._leaves > MAX_LEAVES:
            raise Unsupported(
                f"as one tree, the ordered rules need more than {MAX_LEAVES:,} leaves or "
                f"{MAX_DEPTH} levels; keep them as a model file"
            )
        name = step.feature
        branches: list[Branch[int]] = []
        pending = [(piece, rules) for piece in self._pieces(name, region[name], step.condition)]
        while pending:
            piece, left = pending.pop()
            inside = {**region, name: piece}
            left, below = self._next(inside, left & ~self._ruled_out(name, piece))
            if isinstance(below, Predicate) and below.feature == name:
                pending += [(each, left) for each in self._pieces(name, piece, below.condition)]
            else:
                branches.append((piece, self._subtree(inside, left, below, depth + 1)))
        return self._split(name, branches[::-1])

    def _split(self, name: str, branches: list[Branch[int]]) -> int:
        joined = builder.join(branches, lambda child: child)
        if len(joined) == 1:
            return branches[0][1]
        if name in self._ranged:
            joined = builder.in_range_order(joined)
        split_from = builder.cut_from if name in self._ranged else builder.match_from
        split = split_from(name, [condition for condition, _ in joined], len(joined) - 1)
        return self._position(Node(split=split, children=tuple(same[0] for _, same in joined)))

    def _position(self, node: Node) -> int:
        return self._positions.setdefault(node, len(self._positions))

    def _next(self, region: Region, rules: int) -> tuple[int, Node | Predicate]:
        """The rules that may still hold, and the region's leaf or the first test that parts it."""
        nodes = self._model.nodes
        while rules:
            rule = self._model.ordered[(rules & -rules).bit_length() - 1]
            outcome = self._outcome(rule.when, region)
            if outcome != NEVER:
                return rules, outcome if isinstance(outcome, Predicate) else nodes[rule.position]
            rules &= rules - 1
        node = nodes[0]
        while split := node.split:
            for condition, child in zip(branch_conditions(split), node.children, strict=True):
                outcome = self._outcome(Predicate(split.feature, condition), region)
                if isinstance(outcome, Predicate):
                    return 0, outcome
                if outcome == ALWAYS:
                    node = nodes[child]
                    break
        return 0, node

    def _outcome(self, expression: Expression, region: Region) -> Expression:
        """`ALWAYS` or `NEVER` within the region, or else a predicate on which that depends."""
        if isinstance(expression, Predicate):
            name, condition = expression.feature, expression.condition
            pieces = self._pieces(name, region[name], condition)
            if len(pieces) > 1:
                return expression
            return NEVER if _is_outside(pieces[0], condition) else ALWAYS
        decisive, neutral = (NEVER, ALWAYS) if isinstance(expression, And) else (ALWAYS, NEVER)
        outcomes = [self._outcome(part, region) for part in expression.parts]
        if decisive in outcomes:
            return decisive
        return next((each for each in outcomes if isinstance(each, Predicate)), neutral)

    def _rules_that_fail(self, name: str, values: Condition) -> int:
        failed = (bit for bit, needed in self._required[name] if (values & needed).is_empty)
        return sum(set(failed))

    def _cut_into_pieces(
        self, name: str, values: Condition, condition: Condition
    ) -> Sequence[Condition]:
        """The values as sets that a split can hold, each inside the condition or outside it."""
        listed = condition.listed
        if name in self._ranged:
            bounds = {-inf, condition.gt, condition.le, inf}
            for value in map(float, listed):
                bounds |= {nextafter(value, -inf), value}
            ranges = pairwise(sorted(bounds))
            parts = [Condition(gt=gt, le=le, missing=False) for gt, le in ranges]
        else:
            parts = [Condition(listed, missing=False), replace(_PRESENT, excluded=listed)]
        pieces = [piece for part in parts if not (piece := values & part).is_empty]
        if values.missing:
            # The missing value stays with a piece that goes the same way, if there is one.
            alike = [each for each in pieces if _is_outside(each, condition) != condition.missing]
            if alike:
                pieces[pieces.index(alike[0])] = replace(alike[0], missing=True)
            else:
                pieces.append(_MISSING)
        return pieces


def _is_outside(piece: Condition, condition: Condition) -> bool:
    """For a piece that is either inside the condition or outside it."""
    is_one_number = nextafter(piece.gt, inf) == piece.le
    return piece.le not in condition if is_one_number else (piece & condition).is_empty
