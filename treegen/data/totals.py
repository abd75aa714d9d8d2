"""Sums over a table's rows, held as a frame: a line for each leaf of each of very many groups.

A line's keys are its `leaf`, perhaps the `cell` that it is grouped by and its `truth`, and the
scales of any residuals. Every other column is a sum.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from treegen.data.distribution import Tally

TALLY = "rows", "weight", "squares"
_KEYS = "cell", "leaf", "truth", "answer_scale", "centre_scale"
_TYPES = {"cell": pl.String, "leaf": pl.Int32, "truth": pl.String}


def totals_of(names: Sequence[str], lines: Iterable[Sequence[Any]] = ()) -> pl.DataFrame:
    schema = {name: _TYPES.get(name, pl.Float64) for name in names}
    return pl.DataFrame(list(lines), schema, orient="row")


def summed(*parts: pl.DataFrame) -> pl.DataFrame:
    """With one line for each combination of the keys."""
    lines = pl.concat(parts, how="diagonal_relaxed")
    keys = [name for name in lines.columns if name in _KEYS]
    # Summed as lists, since a grouped sum adds in an order that changes from run to run.
    listed = lines.group_by(keys, maintain_order=True).all()
    return listed.with_columns(pl.exclude(keys).list.sum()).select(lines.columns)


def tallies(totals: pl.DataFrame, *keys: str) -> dict[Any, Tally]:
    """By the tuple of these keys."""
    lines = summed(totals.select(*keys, *TALLY)).iter_rows()
    return {tuple(key): Tally(int(rows), weight, squares) for *key, rows, weight, squares in lines}


def has_any(key: str, values: Iterable[Any]) -> pl.Expr:
    """Whether a line's key is one of these, which may include None."""
    listed = pl.Series(list(values), dtype=_TYPES[key])
    return pl.col(key).is_in(listed.implode(), nulls_equal=True)
