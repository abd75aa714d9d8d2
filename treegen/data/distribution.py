"""How a table's rows lie in a model's leaves, and how much each row counts."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from treegen.data.raw import RawTable
from treegen.errors import TreegenError
from treegen.model import Feature, Match, Model
from treegen.model.describing.wording import value_in_words
from treegen.model.expressions import predicates


@dataclass(frozen=True, slots=True)
class Tally:
    """Some rows and their total weight. Without a weight column, each row weighs 1."""

    rows: int = 0
    weight: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.rows + other.rows, self.weight + other.weight)

    def share_of(self, whole: "Tally") -> float | None:
        return self.weight / whole.weight if whole.weight else None


# By a leaf's position and the text of a cell of the target.
Outcomes = Mapping[tuple[int, str | None], Tally]
# Whether a cell of the target holds a label.
IsLabel = Callable[[str | None], bool]


@dataclass(frozen=True)
class Distribution:
    # By the leaf's position.
    leaves: Mapping[int, Tally]
    # For each tested feature, the rows with no value, and with a category that it does not list.
    missing: Mapping[str, int]
    unseen: Mapping[str, int]

    @property
    def total(self) -> Tally:
        return sum(self.leaves.values(), Tally())


@dataclass(frozen=True)
class Weighting:
    """The model's count and weight columns, by the names that they have in a table."""

    count: str | None = None
    # The weight of each of the rows that the count stands for.
    weight: str | None = None
    # Those that the model names and the table lacks.
    absent: tuple[str, ...] = ()

    @property
    def columns(self) -> dict[str, str]:
        """By their role, "count" or "weight"."""
        roles = {"count": self.count, "weight": self.weight}
        return {role: name for role, name in roles.items() if name is not None}

    def check_total(self, total: Tally, where: str) -> None:
        """Refuse a table that has nothing to take shares of."""
        if not total.rows:
            why = "" if self.count is None else f" whose count in {self.count!r} is above 0"
            raise TreegenError(f"{where} has no rows{why}")
        if not total.weight:
            raise TreegenError(f"{where}: every weight in {self.weight!r} is 0")

    def notes(self, quote: Callable[[str], str] = str) -> list[str]:
        """What every report says of these columns."""
        notes = []
        if self.count is not None:
            name = quote(value_in_words(self.count))
            notes.append(f"Counts: each row stands for as many rows as column {name} says")
        if self.weight is not None:
            name = quote(value_in_words(self.weight))
            notes.append(f"Weights: column {name} weights shares and metrics, but not row counts")
        if self.absent:
            names = " or ".join(quote(value_in_words(name)) for name in self.absent)
            effect = "it is not applied" if self.columns else "each row counts once"
            notes.append(f"The table has no column {names}, which training used, so {effect}")
        return notes


def find_weighting(model: Model, table: RawTable) -> Weighting:
    if model.options is None:
        return Weighting()
    named = Weighting(model.options.count, model.options.weight).columns
    found = {}
    for role, name in named.items():
        with suppress(TreegenError):
            found[role] = table.find(name)
    absent = tuple(name for role, name in named.items() if role not in found)
    return Weighting(found.get("count"), found.get("weight"), absent)


def bad_weighting_cell(place: str, role: str, name: str, cell: object) -> TreegenError:
    found = "missing" if cell is None or cell == "" else f"{cell!r:.80}"
    kind = "a whole number" if role == "count" else "a finite number"
    return TreegenError(f"{place}: the {role} in {name!r} is {found}; it must be {kind}, 0 or more")


def has_categories(feature: Feature) -> bool:
    """Whether a value can be unseen."""
    return feature.categorical and feature.kind != "boolean"


def lists_its_categories(model: Model, feature: Feature) -> bool:
    """Whether any other value is news. A hand-written rule names only those that it cares about."""
    if not model.has_counts:
        nodes = (n for n in model.nodes if n.split and n.split.feature == feature.name)
        return any(map(model.ends_in_default, nodes))
    return is_learned(model, feature) or (feature.n_rare is not None and bool(feature.categories))


def is_learned(model: Model, feature: Feature) -> bool:
    """Whether training chose to test it, and not only a person."""
    names = {node.split.feature for node in model.nodes if node.split}
    names.update(each.feature for r in model.ordered if r.learned for each in predicates(r.when))
    return model.has_counts and feature.name in names


def most_missing_in_training(model: Model, feature: Feature) -> int:
    """Exact where the model records it, and otherwise the most that its counts allow."""
    if feature.n_missing is not None:
        return feature.n_missing
    present = 0
    for position in _first_splits(model, feature):
        node = model.nodes[position]
        assert node.split is not None
        present += node.rows
        # An imported pipeline may have filled in missing values before its tree saw them.
        if node.split.saw_missing or model.options is None:
            present -= model.nodes[node.children[node.split.missing]].rows
    return model.overall.rows - present


def most_unseen_in_training(model: Model, feature: Feature) -> int:
    """The same for the training rows whose category the model does not list."""
    if feature.n_rare is not None:
        return feature.n_rare
    if model.options is not None:
        # A model that treegen trained without counting them lists every category.
        return 0
    listed = 0
    for position in _first_splits(model, feature):
        node = model.nodes[position]
        if isinstance(node.split, Match):
            listed += node.rows - model.nodes[node.children[node.split.unseen]].rows
    return model.overall.rows - listed


def _first_splits(model: Model, feature: Feature) -> list[int]:
    """The splits on the feature that have no other above them, and so share no rows."""
    found, stack = [], [0]
    while stack:
        position = stack.pop()
        node = model.nodes[position]
        if node.split and node.split.feature == feature.name:
            found.append(position)
        else:
            stack += node.children
    return found
