"""Which inputs each rule of a model answers, once the ordered rules before it have had theirs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from treegen.model import Label, Model
from treegen.model.expressions import ALWAYS, Expression
from treegen.model.rules import Rule, rules
from treegen.model.solving.solver import Row, Solver


@dataclass(frozen=True, slots=True)
class Hidden:
    """A rule that can never fire."""

    rule: Rule
    # The earlier rules that together take all its rows; none if no row meets its condition.
    by: tuple[Rule, ...]


class Reach:
    """Exact answers over all inputs. An example row has a clean value for every feature."""

    def __init__(self, model: Model) -> None:
        self.rules = rules(model)
        self.solver = Solver(model.features, (rule.when for rule in model.ordered))

    def example(
        self, rule: Rule, meets: Iterable[Expression] = (), fails: Iterable[Expression] = ()
    ) -> Row | None:
        """A row that the rule answers, and that meets and fails these too."""
        before = self.solver.boxes_of_first(_rules_before(rule))
        return self.solver.find([rule.expression, *meets], fails, before)

    def answered(
        self, wanted: Callable[[Label | None], bool], when: Expression = ALWAYS
    ) -> Iterator[tuple[Rule, Row]]:
        """Each rule that gives a `wanted` label to some row that meets `when`, with such a row."""
        for rule in self.rules:
            if wanted(rule.leaf.label) and (row := self.example(rule, [when])) is not None:
                yield rule, row

    def unanswered(self) -> Row | None:
        """A row that gets no label."""
        return next((row for _, row in self.answered(lambda label: label is None)), None)

    def hidden(self) -> list[Hidden]:
        """The ordered rules and the leaves that no row reaches, in order."""
        return list(filter(None, map(self.why_hidden, self.rules)))

    def why_hidden(self, rule: Rule) -> Hidden | None:
        """None if some row reaches the rule."""
        cover = self.solver.cover([rule.expression], _rules_before(rule))
        return None if cover is None else Hidden(rule, tuple(self.rules[at] for at in cover))


def _rules_before(rule: Rule) -> int:
    """How many ordered rules a row must fail to get as far as this one."""
    return rule.index if rule.is_ordered else len(rule.model.ordered)
