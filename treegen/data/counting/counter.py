"""What training asks of a table: to route its rows and count them, and never to score a split.

`select`, `fork` and `divide` only make handles, so a database runs nothing for them. `total`,
`count` and `inspect` each cover a whole level of every tree being grown, so the number of
queries grows with the depth, not with the nodes. A level costs one `count` and one `inspect`.

Two counters give the same unpruned tree if they sort categories, bin numbers as binning.py does,
weigh rows as weights.py does, and route rows as the interpreter does. Their folds may differ.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from treegen.data.counting.counts import AnyCounts, Flags, Floats
from treegen.data.counting.moments import N_MOMENTS, Span
from treegen.data.table import RANDOM_ROWS, HeldOut, Table
from treegen.model import Cut, Feature, Split
from treegen.model.expressions import Expression

Result = TypeVar("Result")

# A counter's own handle for a set of rows. Training only hands it back.
Part = Any

FOLDS = 5
ALL_FOLDS = range(FOLDS)


@dataclass(frozen=True, eq=False)
class Bins:
    """A number's bin is the count of edges below it, so an edge closes its bin from above."""

    edges: Floats
    # Whether every distinct value has a bin to itself.
    exact: bool


@dataclass(frozen=True, eq=False)
class Schema:
    """What a counter knows of its table before any tree is grown."""

    n_strata: int
    features: tuple[Feature, ...]
    # Each takes a pass over the rows, which is made once and only if it is needed.
    find_bins: Callable[[], tuple[Bins | None, ...]]
    count_categories: Callable[[], tuple[Floats | None, ...]]
    rows: int
    # The weight that a mass of 1 stands for; None where each row has a mass of 1.
    unit: float | None = None
    held_out: HeldOut = RANDOM_ROWS
    # For a mean, whose statistics are those of moments.py. It then has one stratum, and a unit.
    span: Span | None = None

    @property
    def n_statistics(self) -> int:
        return N_MOMENTS if self.span else self.n_strata

    @property
    def bins(self) -> tuple[Bins | None, ...]:
        """Per feature; None for a categorical one."""
        return self.find_bins()

    @property
    def category_rows(self) -> tuple[Floats | None, ...]:
        """Per feature, the rows of each category; None for a number."""
        return self.count_categories()

    @cached_property
    def positions(self) -> Mapping[str, int]:
        return {feature.name: position for position, feature in enumerate(self.features)}

    @cached_property
    def categorical(self) -> Flags:
        return np.array([feature.categorical for feature in self.features], bool)


class Window(NamedTuple):
    """One feature of one part, with each number clamped to the range from `low` to `high`."""

    part: Part
    feature: int
    low: float = -inf
    high: float = inf


class Sifted(NamedTuple):
    # As from `RowCounter.total`.
    rows: Floats
    mass: Floats
    # Its weights are the rows' masses. It may have counts.
    table: Table


class RowCounter(Protocol):
    """A table that can be counted. Parts that come from one `select` never overlap in a call."""

    @property
    def schema(self) -> Schema: ...

    def weighted(self, stratum_weights: Floats) -> "RowCounter":
        """The same rows, each with its weight multiplied by that of its stratum.

        An engine keeps the encoded rows of one counter at a time: the last to need them.
        """

    def select(self, folds: Collection[int]) -> Part:
        """The rows of these folds; all five means every row.

        A row's fold is random, but does not depend on row order. Copies of one row are spread
        over the folds, or a table with few distinct rows would hold out whole patterns.
        `schema.held_out` says if groups stay whole instead, or the last fold is the latest rows.
        """

    def fork(self, parts: Sequence[Part]) -> list[Part]:
        """The same rows again, as if these parts had come from a `select` of their own."""

    def divide(self, parts: Sequence[Part], splits: Sequence[Split]) -> list[list[Part]]:
        """For each part, the rows that take each branch of its split. No part is divided twice."""

    def total(self, parts: Sequence[Part]) -> tuple[Floats, Floats]:
        """Shapes (parts, strata) and (parts, statistics): the rows, and their mass.

        Only here may a part be empty.
        """

    def total_first_met(self, whens: Sequence[Expression]) -> tuple[Floats, Floats]:
        """As `total`, by the first condition that each row meets. Those of none come last."""

    def count(self, parts: Sequence[Part], use: Callable[[AnyCounts], Result]) -> list[Result]:
        """Call `use` on batches of whole parts, with a group per part and feature.

        A value is a number's bin or a category's position. Within a part, strata that it lacks
        may be skipped. Neither the batching nor the order of the calls affects the tree.
        """

    def inspect(
        self, windows: Sequence[Window], use: Callable[[AnyCounts], Result]
    ) -> list[Result]:
        """Call `use` on batches of windows, with a group per window.

        A value is the clamped number itself or a category's position. A part may have several.
        """

    def sample(self, shares: Floats) -> Table:
        """See `Sampler.sample`."""

    def sift(
        self, counted: Sequence[Part], read: Sequence[Part], features: Sequence[int]
    ) -> Sifted:
        """In one pass: the totals of some parts, and these features of the rows of the others.

        The parts do not overlap. An engine also needs them to cover all its rows.
        """


def count_branches(split: Split) -> int:
    if isinstance(split, Cut):
        return max(len(split.thresholds), split.missing) + 1
    return len(split.groups)
