"""A scikit-learn test, `float32(signal) <= threshold`, restated exactly on the raw column."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from treegen.errors import TreegenError
from treegen.formats.sklearn.steps import BLANKS, OTHER, Signal, Source
from treegen.formats.values import checked_value, kind_of
from treegen.model import Cut, Feature, Kind, Match, Split, Value

# Where a branch leads: to a child of the scikit-learn node, or on to the next split.
Side = Literal["left", "right", "next"]


def feature_of(source: Source, *, cut: bool) -> Feature:
    """The column as a feature. `cut` says that the tree compares its raw value to a threshold."""
    cells = source.categories.difference(BLANKS)
    for cell in cells:
        if not isinstance(cell, str | int | float):
            problem = f"a category of type {type(cell).__name__}"
            raise _refusal(source, f"{problem}; convert the column to text and fit again")
        if isinstance(cell, int) and abs(cell) >= 2**53:
            raise _refusal(source, f"the category {cell}, too long for a double; make it text")
    kinds = set(map(kind_of, cells))
    if cut:
        kinds.add("number")
    if "text" in kinds and len(kinds) > 1:
        raise _refusal(source, "a column that is read both as text and as a number; choose one")
    kind: Kind = kinds.pop() if len(kinds) == 1 else "number"
    # An imputer's `missing_values="?"`: in a text column that is a value like any other.
    tokens = [cell for cell in source.imputed if cell and isinstance(cell, str) and kind != "text"]
    categories = _values([*cells, *(source.imputed if cells else ())], kind)
    categorical = bool(cells) and not cut
    return Feature(source.name, kind, categorical, categories, missing=tuple(sorted(tokens)))


def restate(
    signal: Signal, feature: Feature, threshold: float, nan_left: bool
) -> list[tuple[Split, tuple[Side, ...]]]:
    """One split, or two in a row, with the side that each branch leads to."""
    bound = _double_bound(threshold)

    def side(cell: Any) -> Side:
        number = math.nan if cell in BLANKS or cell in feature.missing else float(cell)
        return "left" if (nan_left if math.isnan(number) else number <= bound) else "right"

    gaps = _gaps(signal.source, feature)
    missing, *others = {side(signal(gap)) for gap in gaps}
    if others:
        spellings = " and ".join(sorted(map(repr, gaps)))
        problem = f"a tree that tells {spellings} apart, as all are missing to treegen"
        raise _refusal(signal.source, f"{problem}; write every gap as NaN and fit again")
    named = _values(signal.named_cells(), feature.kind)
    if not signal.is_raw:
        usual = side(signal(OTHER))
        apart = tuple(value for value in named if side(signal(value)) != usual)
        sides: tuple[Side, ...] = (usual, "right" if usual == "left" else "left")
        if apart or feature.categorical:
            saw_missing = bool(signal.source.encoded_blanks)
            return [(Match(feature.name, ((), apart), 0, sides.index(missing), saw_missing), sides)]
        return [_presence(feature, usual, missing)]
    cut: tuple[Split, tuple[Side, ...]]
    if math.isfinite(bound):
        cut = Cut(feature.name, (bound,), int(missing == "right")), ("left", "right")
    else:
        cut = _presence(feature, side(0), missing)
    # An imputer's `missing_values=-1` can send that one number across the threshold.
    moved = [value for value in named if side(signal(value)) != side(value)]
    return [
        *((Match(feature.name, ((), (v,)), 0, 0), ("next", side(signal(v)))) for v in moved),
        cut,
    ]


def _double_bound(threshold: float) -> float:
    """The greatest double whose nearest float32 is at most `threshold`."""
    if not math.isfinite(threshold):
        return threshold
    low = np.float32(threshold)
    if float(low) > threshold:
        low = np.nextafter(low, np.float32(-np.inf))
    halfway = (float(low) + float(np.nextafter(low, np.float32(np.inf)))) / 2
    # A tie rounds to whichever neighbour is even.
    return halfway if np.float32(halfway) == low else math.nextafter(halfway, -math.inf)


def _presence(feature: Feature, present: Side, missing: Side) -> tuple[Split, tuple[Side, ...]]:
    sides = (present,) if present == missing else (present, missing)
    return Cut(feature.name, (), len(sides) - 1), sides


def _gaps(source: Source, feature: Feature) -> set[Any]:
    """The spellings of "missing" that the pipeline was fitted to, whose route the model takes."""
    blanks = source.encoded_blanks or source.imputed.intersection(BLANKS)
    return {*blanks, *feature.missing} or {math.nan}


def _values(cells: Iterable[Any], kind: Kind) -> tuple[Value, ...]:
    """Those cells that a feature of this kind can hold."""
    present = {c for c in cells if c not in BLANKS and isinstance(c, str) == (kind == "text")}
    if kind == "boolean":
        return tuple(value for value in (False, True) if value in present)
    return tuple(sorted(checked_value(c if kind == "text" else float(c)) for c in present))


def _refusal(source: Source, problem: str) -> TreegenError:
    return TreegenError(f"column {source.name!r}: cannot import {problem}")
