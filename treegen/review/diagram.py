"""Two trees as one reduced decision diagram: no redundant tests, and equal subtrees shared."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from treegen.model import Feature, Label, Model, Value
from treegen.model.assembling.builder import join
from treegen.model.conditions import Condition, any_value
from treegen.model.nodes import branch_conditions
from treegen.model.solving.domains import with_whole_bounds

# What a leaf is compared by: its label, or its numbers.
LeafValue = Label | None | tuple[float, ...]
# Whether two unequal results count as a change.
Differ = Callable[[LeafValue, LeafValue], bool]
Edge = tuple[Condition, "Vertex"]

# Past this many branches, it pays to rule most of them out before intersecting.
_WIDE = 8


def identity(answer: LeafValue) -> Hashable:
    """Equal for equal answers. Unlike Python, it tells True from 1."""
    return isinstance(answer, bool), answer


def index_branches(branches: Sequence[Edge]) -> tuple[dict[Value | None, int], list[int]]:
    """The branch of each listed value, and the branches that any other value might take."""
    conditions = list(enumerate(condition for condition, _ in branches))
    others = [index for index, each in conditions if each.only is None or each.missing]
    return {value: index for index, each in conditions for value in each.only or ()}, others


@dataclass(frozen=True, eq=False)
class Vertex:
    """A leaf, or a test of one feature. Vertices are interned, so equal ones are one object."""

    answer: LeafValue = None
    # A feature's name; empty for a leaf.
    axis: str = ""
    branches: tuple[Edge, ...] = ()
    size: int = 1
    _narrowed: dict[Condition, list[Edge]] = field(default_factory=dict)

    def within(self, possible: Condition) -> list[Edge]:
        """The branches that some of the `possible` values take, each with those values."""
        if (found := self._narrowed.get(possible)) is None:
            branches = self._near(possible) if len(self.branches) > _WIDE else self.branches
            narrowed = ((condition & possible, child) for condition, child in branches)
            found = self._narrowed[possible] = [each for each in narrowed if not each[0].is_empty]
        return found

    def _near(self, possible: Condition) -> list[Edge]:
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
    def __init__(self, features: Mapping[str, Feature]) -> None:
        self._features = features
        # The set of all values of each feature.
        self.domains = {name: any_value(feature) for name, feature in features.items()}
        self._vertices: dict[Hashable, Vertex] = {}

    def add(self, model: Model, results: Sequence[LeafValue]) -> Vertex:
        """The root of the model's tree. `results` has one for each node."""
        vertices: dict[int, Vertex] = {}
        for position, node in reversed(list(enumerate(model.tree_nodes))):
            if node.split is None:
                vertices[position] = self._leaf(results[position])
                continue
            feature = self._features[node.split.feature]
            conditions = [with_whole_bounds(c, feature) for c in branch_conditions(node.split)]
            children = [vertices.pop(child) for child in node.children]
            vertices[position] = self._choice(feature.name, zip(conditions, children, strict=True))
        return vertices[0]

    def _leaf(self, answer: LeafValue) -> Vertex:
        return self._vertices.setdefault(identity(answer), Vertex(answer))

    def _choice(self, axis: str, branches: Iterable[Edge]) -> Vertex:
        domain = self.domains[axis]
        if domain.only is not None:
            branches = [(condition & domain, child) for condition, child in branches]
        reachable = [(condition, child) for condition, child in branches if not condition.is_empty]
        if len({child for _, child in reachable}) == 1:
            return reachable[0][1]
        united = tuple((condition, children[0]) for condition, children in join(reachable, id))
        size = 1 + sum(child.size for _, child in united)
        return self._vertices.setdefault((axis, united), Vertex(None, axis, united, size))
