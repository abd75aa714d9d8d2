"""Finding a row that meets some expressions and fails others, or showing that there is none.

The answer is exact over all clean inputs, missing and unseen values included. Every question
becomes boxes that the row must stay out of, a box being one condition on each of a few variables.
The search is DPLL with backjumping. A set of boxes is an int, so one step looks at all of them.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from operator import or_

from treegen.model import Feature, Value
from treegen.model.conditions import Condition
from treegen.model.expressions import Expression, Or, Predicate, complement, conjuncts
from treegen.model.solving.domains import MISSING
from treegen.model.solving.variables import Boxes, Variable, members

Row = dict[str, Value | None]

# Past this many boxes, a part of an `and` gets a variable of its own and is not multiplied out.
_MOST_BOXES = 32
# Minimising a cover takes one search for each of its expressions, so longer ones are left as found.
_MOST_TO_TRIM = 12
# A row without missing values is the better example, but can be far harder to find.
_STEPS_FOR_PRESENT_VALUES = 50
_TRUE = Condition(frozenset({True}), missing=False)
_NOT_TRUE = Condition(frozenset({False}))


_VariableBox = dict[Variable, Condition]


@dataclass(slots=True)
class _State:
    # The values left to each variable, and the boxes that they do not yet avoid.
    parts: dict[Variable, int]
    boxes: int
    # The boxes, and in higher bits the guesses, that took each variable's other values away.
    reasons: dict[Variable, int]

    def narrow(self, variable: Variable, parts: int, reason: int) -> None:
        self.parts[variable] = parts
        self.reasons[variable] = self.reasons.get(variable, 0) | reason
        self.boxes &= ~variable.effect(parts).avoided

    def copy(self) -> "_State":
        return _State(self.parts.copy(), self.boxes, self.reasons.copy())


class Solver:
    """Keep one for many questions: it remembers each expression object that it has been given."""

    def __init__(self, features: Iterable[Feature], ordered: Iterable[Expression] = ()) -> None:
        """`ordered` holds the rules' conditions, in order."""
        self._features = {feature.name: Variable(feature) for feature in features}
        self._variables = list(self._features.values())
        self._boxes: list[_VariableBox] = []
        # By identity, which is much faster than hashing. Holding the expression keeps its id.
        self._known: dict[tuple[int, bool], tuple[Expression, Boxes]] = {}
        self._ordered = list(ordered)
        # For each `n`, how many boxes the first `n` of them have.
        self._ends = [0]
        for expression in self._ordered:
            self.boxes_of(expression)
            self._ends.append(len(self._boxes))

    def boxes_of(self, expression: Expression) -> Boxes:
        """What a row must `avoid` to fail the expression. Join several with `|`."""
        return self._boxes_of(expression, False)

    def boxes_of_first(self, count: int) -> Boxes:
        """What a row must `avoid` to fail so many of the ordered expressions."""
        return (1 << self._ends[count]) - 1

    def may_meet(self, row: Row, count: int) -> list[int]:
        """Which of the first `count` ordered conditions the row might meet."""
        boxes = self.boxes_of_first(count)
        for name, value in row.items():
            variable = self._features[name]
            boxes &= ~variable.effect(variable.domain.part_of(value)).avoided
        return self._owners(boxes)

    def _owners(self, boxes: Boxes) -> list[int]:
        return sorted({bisect_right(self._ends, box) - 1 for box in members(boxes)})

    def expect(self, test: Predicate) -> None:
        """Naming a predicate that a row will be asked to meet only saves time."""
        self._features[test.feature].refine(test.condition)

    def find(
        self, meets: Iterable[Expression] = (), fails: Iterable[Expression] = (), avoid: Boxes = 0
    ) -> Row | None:
        """A clean value for every feature, present where that is easy; None if no row can be."""
        start = self._start(meets, fails, avoid)
        present = start.copy()
        for variable, parts in start.parts.items():
            present.narrow(variable, parts & ~MISSING or parts, 0)
        solved = self._search(present, _STEPS_FOR_PRESENT_VALUES)
        if isinstance(solved, int):
            solved = self._search(start.copy())
        return None if isinstance(solved, int) else self._row(start, solved)

    def exists(
        self, meets: Iterable[Expression] = (), fails: Iterable[Expression] = (), avoid: Boxes = 0
    ) -> bool:
        return not isinstance(self._search(self._start(meets, fails, avoid)), int)

    def cover(self, meets: Sequence[Expression], count: int) -> list[int] | None:
        """The positions of some ordered expressions that together take every row of `meets`.

        If they are few, none of them can be spared. None if the first `count` do not suffice.
        """
        conflict = self._search(self._start(meets, (), self.boxes_of_first(count)))
        if not isinstance(conflict, int):
            return None
        needed = self._owners(conflict & self.boxes_of_first(count))
        if len(needed) > _MOST_TO_TRIM:
            return needed
        for position in reversed(needed.copy()):
            if not self.exists(meets, [self._ordered[at] for at in needed if at != position]):
                needed.remove(position)
        return needed

    def _start(
        self, meets: Iterable[Expression], fails: Iterable[Expression], boxes: Boxes
    ) -> _State:
        for expression in fails:
            boxes |= self.boxes_of(expression)
        required: list[tuple[Variable, Condition]] = []
        for expression in meets:
            for part in conjuncts(expression):
                if isinstance(part, Predicate):
                    self.expect(part)
                    required.append((self._features[part.feature], part.condition))
                else:
                    boxes |= self._boxes_of(part, True)
        variables = [each for each in self._variables if each.boxes & boxes]
        state = _State({each: each.domain.possible() for each in variables}, boxes, {})
        for variable, condition in required:
            parts = state.parts.get(variable, variable.domain.possible())
            state.parts[variable] = parts & variable.domain.parts(condition)
        for variable, parts in state.parts.items():
            state.boxes &= ~variable.effect(parts).avoided
        return state

    def _boxes_of(self, expression: Expression, wanted: bool) -> int:
        """The boxes to avoid, for the expression to have the wanted truth."""
        key = id(expression), wanted
        if key not in self._known:
            first = len(self._boxes)
            for box in self._as_boxes(complement(expression) if wanted else expression):
                self._add(box)
            self._known[key] = expression, (1 << len(self._boxes)) - (1 << first)
        return self._known[key][1]

    def _add(self, box: _VariableBox) -> None:
        for variable, condition in box.items():
            variable.add(len(self._boxes), condition)
        self._boxes.append(box)

    def _as_boxes(self, expression: Expression) -> list[_VariableBox]:
        if isinstance(expression, Predicate):
            return [{self._features[expression.feature]: expression.condition}]
        if isinstance(expression, Or):
            return [box for part in expression.parts for box in self._as_boxes(part)]
        boxes: list[_VariableBox] = [{}]
        for part in expression.parts:
            others = self._as_boxes(part)
            if len(others) > 1 and len(boxes) * len(others) > _MOST_BOXES:
                # Tseitin's encoding: the new variable must be true wherever the part is.
                truth = Variable(Feature("", "boolean", categorical=True))
                self._variables.append(truth)
                for other in others:
                    self._add(other | {truth: _NOT_TRUE})
                others = [{truth: _TRUE}]
            boxes = [_overlap(box, other) for box in boxes for other in others]
        return boxes

    def _search(self, state: _State, steps: int | None = None) -> _State | int:
        """A state that avoids every box, or else boxes that cannot all be avoided.

        It gives up after any number of `steps`, with 0.
        """
        if not all(state.parts.values()):
            return 0
        untried: list[tuple[_State, Variable, int]] = []
        for _ in count() if steps is None else range(steps):
            conflict, tightest = self._propagate(state)
            if not conflict:
                if not state.boxes:
                    return state
                variable, parts = _guess(state, tightest)
                guess = 1 << (len(self._boxes) + len(untried))
                untried.append((state.copy(), variable, state.parts[variable] & ~parts))
                state.narrow(variable, parts, guess)
                continue
            # Backjump to the latest guess that contributed to the conflict.
            depth = conflict.bit_length() - 1 - len(self._boxes)
            if depth < 0:
                return conflict
            state, variable, parts = untried[depth]
            del untried[depth:]
            reason = conflict ^ (1 << (conflict.bit_length() - 1))
            state.narrow(variable, parts, reason)
        return 0

    def _propagate(self, state: _State) -> tuple[int, int]:
        """Make the moves that are forced or free.

        Gives the reasons for a conflict, or 0 and the boxes with the fewest ways out.
        """
        while state.boxes:
            # The boxes that at least one, two, three and four variables can still avoid.
            one = two = three = four = 0
            for variable, parts in state.parts.items():
                if not (boxes := variable.boxes & state.boxes):
                    continue
                if parts & MISSING and not boxes & ~variable.effect(MISSING).avoided:
                    # A missing value avoids them all, as it does most hand-written rules.
                    state.narrow(variable, MISSING, 0)
                    continue
                avoidable = variable.effect(parts).avoidable
                four |= three & avoidable
                three |= two & avoidable
                two |= one & avoidable
                one |= avoidable
            if entered := state.boxes & ~one:
                return self._reason(state, next(members(entered))), 0
            if not (forced := state.boxes & ~two):
                return 0, state.boxes & ~three or state.boxes & ~four or state.boxes
            for box in members(forced):
                for variable in self._boxes[box]:
                    outside = state.parts[variable] & ~variable.parts(box)
                    if outside and state.boxes >> box & 1:
                        state.narrow(variable, outside, self._reason(state, box))
        return 0, 0

    def _reason(self, state: _State, box: int) -> int:
        reason = 1 << box
        for variable in self._boxes[box]:
            reason |= state.reasons.get(variable, 0)
        return reason

    def _row(self, start: _State, solved: _State) -> Row:
        """Gives each variable in turn any value that the others allow, to spare missing ones."""
        avoided = [variable.effect(parts).avoided for variable, parts in solved.parts.items()]
        by_later = list(accumulate(reversed(avoided), or_, initial=0))
        by_earlier = 0
        chosen: dict[Variable, int] = {}
        for variable, parts in start.parts.items():
            by_later.pop()
            for box in members(start.boxes & variable.boxes & ~by_earlier & ~by_later[-1]):
                parts &= ~variable.parts(box)
            chosen[variable] = parts & ~MISSING or parts
            by_earlier |= variable.effect(chosen[variable]).avoided
        return {
            name: variable.domain.example(chosen.get(variable) or variable.domain.possible())
            for name, variable in self._features.items()
        }


def _guess(state: _State, tightest: int) -> tuple[Variable, int]:
    """The variable that most of the tightest boxes hang on, and its values outside the median."""

    def at_stake(variable: Variable) -> tuple[int, int]:
        avoidable = variable.effect(state.parts[variable]).avoidable
        return (avoidable & tightest).bit_count(), (avoidable & state.boxes).bit_count()

    variable = max(state.parts, key=at_stake)
    parts = state.parts[variable]
    boxes = members(variable.effect(parts).avoidable & tightest)
    outside = sorted((parts & ~variable.parts(box) for box in boxes), key=int.bit_count)
    return variable, outside[(len(outside) - 1) // 2]


def _overlap(first: _VariableBox, second: _VariableBox) -> _VariableBox:
    shared = {variable: first[variable] & second[variable] for variable in first.keys() & second}
    return first | second | shared
