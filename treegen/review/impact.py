"""What a change of model does to the rows of a table."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import AS_FOUND, RawTable, Reading, open_table
from treegen.data.cells import encode
from treegen.errors import TreegenError
from treegen.model import Feature, Label, Model, Value, metrics
from treegen.model.interpreter import read_value
from treegen.model.rules import Condition, Region, regions
from treegen.model.solving.domains import sample
from treegen.review.alignment import ReadingChange, reading_changes, shared_features
from treegen.review.boxes import Point
from treegen.review.diagram import identity
from treegen.review.probabilities import Comparison
from treegen.scoring import find_leaves, true_labels

_ANYTHING = Condition()
# In place of a value, for a cell that is not of its feature's type.
_REFUSED = object()


class Affected(NamedTuple):
    """The rows whose label changes, or those whose probability moves."""

    rows: int
    # The share of the positive class among those that have a label.
    outcome_rate: float | None
    # Those that hold a cell which the models read differently, and so lie in no region.
    read_differently: int
    # For the others, one for each group of rows that neither model tells apart.
    points: Sequence[Point]


@dataclass(frozen=True, slots=True)
class Impact:
    rows: int
    # Those that hold a cell which the models read differently.
    rows_read_differently: int
    # The old model's and the new one's, on the rows that have a label; None if none has.
    accuracy: tuple[float, float] | None
    changed: Affected
    # The rest is measured only if either is a probability model.
    moved: Affected
    auc: tuple[float, float] | None
    # The share of the positive class among all labelled rows.
    outcome_rate: float | None

    @property
    def rows_changed(self) -> int:
        return self.changed.rows

    @property
    def rows_moved(self) -> int:
        return self.moved.rows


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
    for feature in shared_features(old, new).values():
        if feature.whole:
            _check_whole(feature, source)
    nothing = np.zeros(len(before.leaves), bool)
    read_differently = nothing.copy()
    changes = reading_changes(old, new).values()
    for change in changes:
        read_differently |= _rows_where(partial(_reads_differently, change), change.new, source)
    has_regions = not any(change.is_retyped for change in changes)

    def outcome_rate(chosen: NDArray[np.bool_]) -> float | None:
        known = labelled[chosen].sum()
        return float(positives[chosen].sum() / known) if known else None

    def affected(chosen: NDArray[np.bool_]) -> Affected:
        placed = chosen & ~read_differently if has_regions else nothing
        columns = before.leaves, after.leaves, labelled, positives
        points = list(_points(old, new, _groups(*(column[placed] for column in columns))))
        rows, unplaced = int(chosen.sum()), int((chosen & read_differently).sum())
        return Affected(rows, outcome_rate(chosen), unplaced, points)

    return Impact(
        rows=len(before.leaves),
        rows_read_differently=int(read_differently.sum()),
        accuracy=_both(_accuracy(before), _accuracy(after)),
        changed=affected(_label_changed(before, after)),
        moved=affected(_probability_moved(before, after, ranking) if ranking else nothing),
        auc=_both(_auc(before), _auc(after)) if ranking else None,
        outcome_rate=outcome_rate(labelled),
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


def _read(feature: Feature, cell: Any) -> object:
    try:
        return read_value(feature, cell)
    except TreegenError:
        return _REFUSED


def _reads_differently(change: ReadingChange, cell: Any) -> bool:
    old, new = (_read(feature, cell) for feature in change)
    if change.is_retyped:
        return old is not None or new is not None
    if change.old.any_type or change.new.any_type:
        # Such a column is only asked whether it is missing.
        return (old is None) != (new is None) or _REFUSED in (old, new)
    return old != new


def _check_whole(feature: Feature, source: RawTable) -> None:
    def is_fraction(cell: Any) -> bool:
        value = _read(feature, cell)
        return isinstance(value, float) and not value.is_integer()

    if _rows_where(is_fraction, feature, source).any():
        raise TreegenError(
            f"column {feature.name!r} of {source.where} holds fractions, but column_types in "
            "treegen.toml calls it an integer; correct its type there"
        )


def _rows_where(
    test: Callable[[Any], bool], feature: Feature, source: RawTable
) -> NDArray[np.bool_]:
    """For each row, whether its cell of the feature's column passes the test."""
    name, parts = source.find(feature.name, feature.any_case), []
    for batch in source.batches([name]):
        coded = encode(batch.columns[name])
        passed = np.array([test(cell) for cell in [*coded.cells.to_list(), None]])
        parts.append(passed.take(coded.codes))
    return np.concatenate(parts)


def _groups(*columns: NDArray[Any]) -> list[tuple[int, ...]]:
    """Each distinct pair of leaves, followed by its rows, labelled rows and positives."""
    frame = pl.DataFrame(dict(zip(("old", "new", "labelled", "positives"), columns, strict=True)))
    grouped = frame.group_by("old", "new", maintain_order=True)
    return grouped.agg(pl.len(), pl.col("labelled", "positives").sum()).rows()


def _points(old: Model, new: Model, groups: Sequence[Sequence[int]]) -> Iterator[Point]:
    """An input for each pair of leaves. The rows' own values would lead to the same region."""
    olds, news = (
        _regions(model, {group[side] for group in groups}) for side, model in enumerate((old, new))
    )
    features = shared_features(old, new)

    @cache
    def between(name: str, first: Condition, second: Condition) -> Value | None:
        return sample(first & second, features[name])

    for old_leaf, new_leaf, rows, labelled, positives in groups:
        # An ordered rule has no box, and its rows are placed by their leaves alone.
        before, after = olds.get(old_leaf, {}), news.get(new_leaf, {})
        values = {
            name: between(name, before.get(name, _ANYTHING), after.get(name, _ANYTHING))
            for name in before.keys() | after.keys()
        }
        yield Point(values, rows, labelled, positives, (old_leaf, new_leaf))


def _regions(model: Model, leaves: set[int]) -> dict[int, Region]:
    return {position: region for position, region in regions(model) if position in leaves}
