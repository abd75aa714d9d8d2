"""What a change of model does to the rows of a table."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import AS_FOUND, RawTable, Reading, open_table
from treegen.data.cells import encode
from treegen.errors import TreegenError
from treegen.model import Label, Model, Value, metrics
from treegen.model.rules import Condition, Region, regions
from treegen.model.solving.samples import features_named, sample
from treegen.review.boxes import Point
from treegen.review.diagram import identity
from treegen.review.probabilities import Comparison
from treegen.review.reading_change import Outcome, ReadingChange
from treegen.scoring import find_leaves, true_labels

_ANYTHING = Condition()


@dataclass(frozen=True, slots=True)
class Impact:
    rows: int
    # The old model's and the new one's, on the rows that have a label; None if none has.
    accuracy: tuple[float, float] | None
    # One for each group of rows whose label changes, and that neither model tells apart.
    points: Sequence[Point]
    # The rest is measured only if either is a probability model.
    # Likewise for the rows whose probability moves.
    moved: Sequence[Point]
    auc: tuple[float, float] | None
    # The share of the positive class among all labelled rows.
    outcome_rate: float | None

    @property
    def rows_changed(self) -> int:
        return sum(point.rows for point in self.points)

    @property
    def rows_moved(self) -> int:
        return sum(point.rows for point in self.moved)


class _Scored(NamedTuple):
    model: Model
    # Each row's leaf, and its true label or None.
    leaves: NDArray[np.int32]
    truth: NDArray[np.object_]

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return np.asarray(np.not_equal(self.truth, np.array(None)))


def measure(
    old: Model,
    new: Model,
    reading_changes: Mapping[str, ReadingChange],
    comparison: Comparison | None,
    data: Any,
    reading: Reading | None,
    target: str | None,
) -> Impact:
    source = open_table(data, reading or AS_FOUND)
    target = target or _own_target(source, new, old)
    before, after = _scored(old, "old", source, target), _scored(new, "new", source, target)
    if not len(before.leaves):
        raise TreegenError(f"{source.where} has no rows")
    ranking = comparison if comparison and comparison.ranks else None
    labelled, positives = _outcomes(after, ranking.positive if ranking else None)
    keys = [before.leaves, after.leaves]
    keys += [_spellings(how, source) for how in reading_changes.values()]

    def points(chosen: NDArray[np.bool_]) -> list[Point]:
        groups = _groups([key[chosen] for key in keys], labelled[chosen], positives[chosen])
        return list(_points(old, new, list(reading_changes.values()), groups))

    return Impact(
        rows=len(before.leaves),
        accuracy=_both(_accuracy(before), _accuracy(after)),
        points=points(_label_changed(before, after)),
        moved=points(_probability_moved(before, after, ranking)) if ranking else (),
        auc=_both(_auc(before), _auc(after)) if ranking else None,
        outcome_rate=float(positives.sum() / labelled.sum()) if labelled.any() else None,
    )


def _scored(model: Model, side: str, source: RawTable, target: str | None) -> _Scored:
    leaves = _leaves(model, side, source)
    if target is None:
        return _Scored(model, leaves, np.full(len(leaves), None))
    return _Scored(model, leaves, np.array(true_labels(model, source, target=target), object))


def _outcomes(scored: _Scored, positive: Label | None) -> tuple[NDArray[np.bool_], ...]:
    """Which rows count toward an outcome rate, and which of those have the positive class."""
    if positive is None:
        none = np.zeros(len(scored.leaves), bool)
        return none, none
    return scored.labelled, scored.truth == positive


def _label_changed(before: _Scored, after: _Scored) -> NDArray[np.bool_]:
    codes: dict[Hashable, int] = {}

    def coded(side: _Scored) -> NDArray[np.intp]:
        labels = (identity(node.label) for node in side.model.nodes)
        return np.array([codes.setdefault(label, len(codes)) for label in labels])[side.leaves]

    return np.asarray(coded(before) != coded(after))


def _probability_moved(before: _Scored, after: _Scored, how: Comparison) -> NDArray[np.bool_]:
    null = [np.nan] * len(how.classes)
    olds, news = (
        np.array([each or null for each in how.of_nodes(side.model)]).T for side in (before, after)
    )
    moved = np.asarray(np.isnan(olds[0])[before.leaves] != np.isnan(news[0])[after.leaves])
    for old, new in zip(olds, news, strict=True):
        moved |= np.abs(old[before.leaves] - new[after.leaves]) > how.threshold
    return moved


def _both(old: float | None, new: float | None) -> tuple[float, float] | None:
    return None if old is None or new is None else (old, new)


def _leaves(model: Model, side: str, source: RawTable) -> NDArray[np.int32]:
    try:
        return find_leaves(model, source)
    except TreegenError as error:
        raise TreegenError(f"for the {side} model: {error}") from None


def _own_target(source: RawTable, *models: Model) -> str | None:
    for model in models:
        try:
            return source.find(model.target)
        except TreegenError:
            continue
    return None


def _accuracy(scored: _Scored) -> float | None:
    given = np.array([node.label for node in scored.model.nodes], object)[scored.leaves]
    labelled = scored.labelled
    return float((scored.truth == given)[labelled].mean()) if labelled.any() else None


def _auc(scored: _Scored) -> float | None:
    nodes = scored.model.nodes
    by_class = [
        np.bincount(scored.leaves[scored.truth == label], minlength=len(nodes))
        for label in scored.model.classes
    ]
    counts = np.array(by_class).T.tolist()
    groups = [(node.probabilities, counts[at]) for at, node in enumerate(nodes) if node.counts]
    # Rows that a rule answers without a probability cannot be ranked.
    is_whole = not any(any(counts[at]) for at, node in enumerate(nodes) if not node.counts)
    return metrics.auc(groups) if is_whole else None


def _spellings(how: ReadingChange, source: RawTable) -> NDArray[np.int32]:
    """For each row, the position of its cell's class in `how.cells`, or -1 if read alike."""
    name, parts = source.find(how.name), []
    for batch in source.batches([name]):
        coded = encode(batch.columns[name])
        classes = [how.class_of(cell) for cell in [*coded.cells.to_list(), None]]
        # Not before the loop, as `class_of` may add to `how.cells`.
        positions = {None: -1} | {cell: position for position, cell in enumerate(how.cells)}
        parts.append(np.array([positions[cell] for cell in classes], np.int32).take(coded.codes))
    return np.concatenate(parts)


def _groups(
    keys: Sequence[NDArray[np.int32]], labelled: NDArray[np.bool_], positives: NDArray[np.bool_]
) -> list[tuple[int, ...]]:
    """Each distinct row of the keys, followed by its rows, labelled rows and positives."""
    columns = {str(at): key for at, key in enumerate(keys)}
    frame = pl.DataFrame({**columns, "labelled": labelled, "positives": positives})
    grouped = frame.group_by(list(columns), maintain_order=True)
    return grouped.agg(pl.len(), pl.col("labelled", "positives").sum()).rows()


def _points(
    old: Model,
    new: Model,
    reading_changes: Sequence[ReadingChange],
    groups: Sequence[Sequence[int]],
) -> Iterator[Point]:
    """An input for each pair of leaves. The rows' own values would lead to the same region."""
    olds, news = (
        _regions(model, {group[side] for group in groups}) for side, model in enumerate((old, new))
    )
    cells = [[*how.cells, None] for how in reading_changes]
    retyped = {how.name for how in reading_changes if how.retyped}

    @cache
    def between(name: str, first: Condition, second: Condition) -> Value | None:
        return None if name in retyped else sample(first & second, features_named(name, old, new))

    for old_leaf, new_leaf, *spelled, rows, labelled, positives in groups:
        # An ordered rule has no box, and its rows are placed by their leaves alone.
        before, after = olds.get(old_leaf, {}), news.get(new_leaf, {})
        values: dict[Hashable, Value | None] = {
            name: between(name, before.get(name, _ANYTHING), after.get(name, _ANYTHING))
            for name in before.keys() | after.keys()
        }
        for how, known, position in zip(reading_changes, cells, spelled, strict=True):
            # In a file, scoring reads some cells that the interpreter refuses, such as NA among
            # numbers. Another class then describes what the cell became.
            classes = chain([known[position], None], how.cells)
            paths = before.get(how.name), after.get(how.name)
            fitting = (cell for cell in classes if _fits(how, cell, values.get(how.name), paths))
            values[how] = next(fitting, known[0])
        yield Point(values, rows, labelled, positives, (old_leaf, new_leaf))


def _regions(model: Model, leaves: set[int]) -> dict[int, Region]:
    return {position: region for position, region in regions(model) if position in leaves}


def _fits(
    how: ReadingChange, cell: str | None, alike: Value | None, paths: Sequence[Condition | None]
) -> bool:
    """Whether a cell of this class, or the value that both read `alike`, follows both paths."""
    if cell is None and how.retyped:
        return False
    values = (alike, alike) if cell is None else how.cells[cell]
    return all(
        path is None or (not isinstance(value, Outcome) and value in path)
        for value, path in zip(values, paths, strict=True)
    )
