"""What the evaluations of classes and of a mean share: what was measured, and groups of rows."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

import polars as pl

from treegen.data import RawTable
from treegen.data.distribution import Tally, Weighting
from treegen.data.groups import GroupCell, read_groups
from treegen.data.totals import has_any, tallies
from treegen.model import Model, Value
from treegen.model.describing.wording import count_in_words

log = logging.getLogger("treegen")

MOST_GROUPS = 50
# Fewer effective rows than this are too few to judge a model by.
FEWEST_ROWS = 30


class Pooled(str):
    """In place of a value, for the smallest groups together."""


class Subject(NamedTuple):
    """The model as it was given, and what a page calls it and the table."""

    model: Model
    model_name: str | None = None
    table_name: str = "the table"


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluated:
    """Under a weight column, shares and metrics are weighted, and numbers of rows are not."""

    subject: Subject = field(compare=False)
    weighting: Weighting
    # The rows that the figures are of.
    tally: Tally
    # Whether the table gives exactly the counts that the model was trained on.
    has_training_counts: bool
    # The column that divides the rows, and the evaluation for each of its values, in order. A
    # date's is its month, as in `2024-01`. Then come None, for a missing value, and any `Pooled`.
    by: str | None = None
    by_month: bool = False
    groups: Mapping[Value | None, Self] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return self.subject.model.target

    @property
    def rows(self) -> int:
        return self.tally.rows

    @property
    def too_small(self) -> bool:
        """Whether the rows are too few to judge the model by."""
        return self.tally.effective_rows < FEWEST_ROWS


_Whole = TypeVar("_Whole", bound=Evaluated)


def with_groups(
    whole: _Whole,
    table: RawTable,
    by: str,
    totals: pl.DataFrame,
    judged: pl.DataFrame,
    evaluate: Callable[[pl.DataFrame], _Whole],
) -> _Whole:
    """`judged` has those of the `totals` that make a group's size."""
    by_cell = {cell: tally for (cell,), tally in tallies(judged, "cell").items() if tally.rows}
    rows = {cell: tally.rows for cell, tally in by_cell.items()}
    values = read_groups(whole.subject.model, table, by, rows)
    cells: dict[Value | None, list[GroupCell]] = defaultdict(list)
    for cell, value in values.of_cell.items():
        cells[value].append(cell)
    in_order = sorted(cells, key=lambda value: (value is None, value))
    sizes = {value: sum((by_cell[cell] for cell in cells[value]), Tally()) for value in in_order}
    if weightless := sum(size.rows for size in sizes.values() if not size.weight):
        log.warning(f"left out {count_in_words(weightless, 'row')} in groups that weigh nothing")
    weighed = Counter({value: size.rows for value, size in sizes.items() if size.weight})
    kept = dict(weighed.most_common(MOST_GROUPS - (len(weighed) > MOST_GROUPS)))
    members = {value: cells[value] for value in weighed if value in kept}
    if rest := [value for value in weighed if value not in kept]:
        pooled = members.setdefault(Pooled(f"({len(rest):,} others)"), [])
        pooled += (cell for value in rest for cell in cells[value])
    groups = {
        value: evaluate(totals.filter(has_any("cell", listed))) for value, listed in members.items()
    }
    return replace(whole, by=by, by_month=values.are_months, groups=groups)
