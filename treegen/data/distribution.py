"""How a table's rows lie in a model's leaves, and how much each row counts."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from treegen.data.raw import RawTable
from treegen.errors import TreegenError
from treegen.model import Model
from treegen.model.describing.wording import Quote, value_in_words


@dataclass(frozen=True, slots=True)
class Tally:
    """Some rows and their total weight. Without a weight column, each row weighs 1."""

    rows: int = 0
    weight: float = 0.0
    # The sum of the squared weights, where that is known.
    squares: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows, self.weight + other.weight, self.squares + other.squares
        )

    @property
    def effective_rows(self) -> float:
        """Kish's: the rows of even weight that would tell as much."""
        if not 0 < self.squares < inf:
            return self.rows if self.weight else 0
        # Rounding must not leave 30 rows of one weight just short of 30.
        return round(self.weight / self.squares * self.weight, 6)

    def share_of(self, whole: "Tally") -> float | None:
        return self.weight / whole.weight if whole.weight else None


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

    @property
    def design_effect(self) -> float:
        """Kish's: by what factor uneven weights raise the variance of a share."""
        return max(self.total.rows / self.total.effective_rows, 1)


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

    def notes(self, quote: Quote = str) -> list[str]:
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
