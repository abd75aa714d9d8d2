"""Two models as one decision diagram: no test is idle, and equal subtrees are one vertex."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from treegen.model import Label, Model, Value
from treegen.model.assembling.builder import join
from treegen.model.interpreter import choose_branch
from treegen.model.rules import Condition, branch_conditions
from treegen.model.solving.samples import survives
from treegen.review.reading_change import Outcome, ReadingChange

Answer = Label | Outcome | None
# What a leaf is compared by: its answer, or its probabilities.
Result = Answer | tuple[float, ...]
Branch = tuple[Condition, "Vertex"]

# Past this many branches, it pays to rule most of them out before intersecting.
_WIDE = 8


def identity(answer: Result) -> Hashable:
    """Equal for equal answers. Unlike Python, it tells True from 1."""
    return isinstance(answer, bool), answer


def index_branches(branches: Sequence[Branch]) -> tuple[dict[Value | None, int], list[int]]:
    """The branch of each listed value, and the branches that any other value might take."""
    conditions = list(enumerate(condition for condition, _ in branches))
    others = [index for index, each in conditions if each.only is None or each.missing]
    return {value: index for index, each in conditions for value in each.only or ()}, others


@dataclass(frozen=True, eq=False)
class Vertex:
    """A leaf, or a choice along one axis. Equal ones are one object."""

    answer: Result = None
    # A feature's name, or the `ReadingChange` of a feature.
    axis: Hashable = None
    branches: tuple[Branch, ...] = ()
    size: int = 1
    _narrowed: dict[Condition, list[Branch]] = field(default_factory=dict)

    def within(self, possible: Condition) -> list[Branch]:
        """The branches that some of the `possible` values take, each with those values."""
        if (found := self._narrowed.get(possible)) is None:
            branches = self._near(possible) if len(self.branches) > _WIDE else self.branches
            narrowed = ((condition & possible, child) for condition, child in branches)
            found = self._narrowed[possible] = [each for each in narrowed if not each[0].is_empty]
        return found

    def _near(self, possible: Condition) -> list[Branch]:
        if possible.only is None:
            gt, le = possible.gt, possible.le
            return [b for b in self.branches if b[0].missing or (b[0].gt < le and b[0].le > gt)]
        listed, others = self._index
        near = {*others, *(listed[value] for value in possible.only if value in listed)}
        return [self.branches[index] for index in sorted(near)]

    @cached_property
    def _index(self) -> tuple[dict[Value | None, int], list[int]]:
        return index_branches(self.branches)


class Diagram:
    def __init__(
        self, domains: Mapping[Hashable, Condition], reading_changes: Mapping[str, ReadingChange]
    ) -> None:
        # Each axis's every value.
        self.domains = domains
        self._reading_changes = reading_changes
        # Children come before their parents.
        self._vertices: dict[Hashable, Vertex] = {}

    def add(self, model: Model, side: int, results: Sequence[Result]) -> Vertex:
        """`side` is 0 for the old model and 1 for the new. `results` has one for each node."""
        routes = {name: _routes(model, how, side) for name, how in self._reading_changes.items()}
        vertices: dict[int, Vertex] = {}
        for position, node in reversed(list(enumerate(model.tree_nodes))):
            if node.split is None:
                vertices[position] = self._leaf(results[position])
                continue
            name, children = node.split.feature, [vertices.pop(child) for child in node.children]
            branches = list(zip(branch_conditions(node.split), children, strict=True))
            if how := self._reading_changes.get(name):
                vertices[position] = self._by_spelling(how, routes[name][position], branches)
            else:
                vertices[position] = self._choice(name, branches)
        return vertices[0]

    @cached_property
    def without_labels(self) -> Mapping[Vertex, Vertex]:
        """For each vertex added, one that tells only whether it raises an error."""
        twins: dict[Vertex, Vertex] = {}
        for vertex in list(self._vertices.values()):
            if vertex.branches:
                below = [(condition, twins[child]) for condition, child in vertex.branches]
                twins[vertex] = self._choice(vertex.axis, below)
            else:
                twins[vertex] = (
                    vertex if vertex.answer is Outcome.ERROR else self._leaf(Outcome.ANY_LABEL)
                )
        return {twin: twin for twin in self._vertices.values()} | twins

    def _leaf(self, answer: Result) -> Vertex:
        return self._vertices.setdefault(identity(answer), Vertex(answer))

    def _choice(self, axis: Hashable, branches: Iterable[Branch]) -> Vertex:
        domain = self.domains[axis]
        if domain.only is not None:
            branches = [(condition & domain, child) for condition, child in branches]
        reachable = [(condition, child) for condition, child in branches if not condition.is_empty]
        if len({child for _, child in reachable}) == 1:
            return reachable[0][1]
        united = tuple((condition, children[0]) for condition, children in join(reachable, id))
        size = 1 + sum(child.size for _, child in united)
        return self._vertices.setdefault((axis, united), Vertex(None, axis, united, size))

    def _by_spelling(
        self, how: ReadingChange, routes: Mapping[int | None, list[str]], branches: list[Branch]
    ) -> Vertex:
        """First how the cell is written; then, if both models read it alike, its value."""
        choices = []
        if not how.retyped:
            alike = [(_read_alike(condition, how), child) for condition, child in branches]
            choices.append((Condition(frozenset()), self._choice(how.name, alike)))
        for branch, cells in routes.items():
            child = self._leaf(Outcome.ERROR) if branch is None else branches[branch][1]
            choices.append((Condition(frozenset(cells), missing=False), child))
        # No cell at all reaches a split that has no choices.
        return self._choice(how, choices) if choices else branches[0][1]


def _routes(model: Model, how: ReadingChange, side: int) -> dict[int, dict[int | None, list[str]]]:
    """For each split on the column, the cells that reach it by their branch; None for an error."""
    routes: dict[int, dict[int | None, list[str]]] = {}
    reaching = {0: list(how.cells)}
    for position, node in enumerate(model.tree_nodes):
        cells = reaching.pop(position)
        if not node.split or node.split.feature != how.name:
            reaching |= dict.fromkeys(node.children, cells)
            continue
        taken = routes[position] = {}
        for cell in cells:
            value = how.cells[cell][side]
            branch = None if isinstance(value, Outcome) else choose_branch(node.split, value)
            taken.setdefault(branch, []).append(cell)
        reaching |= {child: taken.get(branch, []) for branch, child in enumerate(node.children)}
    return routes


def _read_alike(condition: Condition, how: ReadingChange) -> Condition:
    """The condition without the values that one model's cleaning would not let through."""
    values = condition.only or condition.excluded
    kept = frozenset(each for each in values if survives(each, how.old) and survives(each, how.new))
    return replace(condition, only=kept) if condition.only else replace(condition, excluded=kept)
