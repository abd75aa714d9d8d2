"""What a change of model does to the rows of a table."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from treegen.data import AS_FOUND, RawTable, Reading, open_table
from treegen.data.cells import encode
from treegen.data.counting.counts import Floats
from treegen.data.distribution import Tally, Weighting, find_weighting
from treegen.data.files.leaves import Scorer
from treegen.data.files.outcomes import read_weighting
from treegen.data.matching import Mask
from treegen.errors import TreegenError
from treegen.model import Feature, Label, Model, Value, metrics
from treegen.model.conditions import Condition, Region
from treegen.model.interpreter import read_value
from treegen.model.solving.domains import sample
from treegen.model.tree import regions
from treegen.review.alignment import ReadingChange, reading_changes, shared_features
from treegen.review.boxes import Point
from treegen.review.diagram import identity
from treegen.review.differences import Affected, Impact
from treegen.review.probabilities import Comparison
from treegen.scoring.truth import LabelReader

log = logging.getLogger("treegen")

_ANYTHING = Condition()
# In place of a value, for a cell that is not of its feature's type.
_REFUSED = object()


class _Scored(NamedTuple):
    model: Model
    # Each row's leaf, and its true label or None.
    leaves: NDArray[np.int32]
    truth: NDArray[np.object_]

    @property
    def labelled(self) -> Mask:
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
    weighting = _weighting(source, new, old)
    counts, weights = _counts_and_weights(weighting, source)
    total = Tally(int(counts.sum()), float(weights.sum()))
    before, after = _score_both(old, new, source, target, counts)
    weighting.check_total(total, source.where)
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

    def rows(chosen: Mask) -> int:
        return int(counts[chosen].sum())

    def share(chosen: Mask) -> float:
        return float(weights[chosen].sum() / total.weight)

    def affected(chosen: Mask) -> Affected:
        placed = chosen & ~read_differently & (counts > 0) if has_regions else nothing
        columns = before.leaves, after.leaves, counts, weights * labelled, weights * positives
        points = list(_points(old, new, _groups(*(column[placed] for column in columns))))
        outcome_rate = _rate(positives, chosen & labelled, weights)
        return Affected(
            rows(chosen), share(chosen), outcome_rate, rows(chosen & read_differently), points
        )

    return Impact(
        weighting=weighting,
        rows=total.rows,
        rows_read_differently=rows(read_differently),
        share_read_differently=share(read_differently),
        accuracy=_both(_accuracy(before, weights), _accuracy(after, weights)),
        changed=affected(_label_changed(before, after)),
        moved=affected(_probability_moved(before, after, ranking) if ranking else nothing),
        auc=_both(_auc(before, weights), _auc(after, weights)) if ranking else None,
        outcome_rate=_rate(positives, labelled, weights),
    )


def _weighting(source: RawTable, *models: Model) -> Weighting:
    """One for both sides: that of the first model whose count or weight column the table has."""
    found = [find_weighting(model, source) for model in models]
    return max(found, key=lambda each: (bool(each.columns), bool(each.absent)))


def _counts_and_weights(weighting: Weighting, source: RawTable) -> tuple[Floats, Floats]:
    batches = source.batches(list(dict.fromkeys(weighting.columns.values())))
    parts = [read_weighting(weighting, source, batch) for batch in batches]
    counts, weights = np.hstack([np.empty((2, 0)), *parts])
    return counts, weights


def _score_both(
    old: Model, new: Model, source: RawTable, target: str | None, counts: Floats
) -> list[_Scored]:
    """A notice that both models give is logged once."""
    sides, notices = [], []
    for side, model in (("old", old), ("new", new)):
        try:
            scorer = Scorer(model, source)
            leaves = np.empty(len(counts), np.int32)
            start = 0
            for batch in scorer.batches():
                rows = slice(start, start + len(batch))
                leaves[rows] = scorer.leaves(batch, counts[rows])
                start = rows.stop
        except TreegenError as error:
            raise TreegenError(f"for the {side} model: {error}") from None
        labels, truth = LabelReader(model), np.full(len(leaves), None)
        if target is not None:
            truth[:] = labels.read_column(source, source.find(target))
        sides.append(_Scored(model, leaves, truth))
        notices += [*scorer.notices(), *scorer.newly_missing(), *labels.notices()]
    for notice in dict.fromkeys(notices):
        log.warning(notice)
    return sides


def _outcomes(scored: _Scored, positive: Label | None) -> tuple[Mask, ...]:
    """Which rows count toward an outcome rate, and which of those have the positive class."""
    if positive is None:
        none = np.zeros(len(scored.leaves), bool)
        return none, none
    return scored.labelled, scored.truth == positive


def _label_changed(before: _Scored, after: _Scored) -> Mask:
    codes: dict[Hashable, int] = {}

    def coded(side: _Scored) -> NDArray[np.intp]:
        labels = (identity(node.label) for node in side.model.nodes)
        return np.array([codes.setdefault(label, len(codes)) for label in labels])[side.leaves]

    return np.asarray(coded(before) != coded(after))


def _probability_moved(before: _Scored, after: _Scored, how: Comparison) -> Mask:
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


def _own_target(source: RawTable, *models: Model) -> str | None:
    for model in models:
        try:
            return source.find(model.target)
        except TreegenError:
            continue
    return None


def _rate(chosen: Mask, among: Mask, weights: Floats) -> float | None:
    total = weights[among].sum()
    return float(weights[chosen & among].sum() / total) if total else None


def _accuracy(scored: _Scored, weights: Floats) -> float | None:
    given = np.array([node.label for node in scored.model.nodes], object)[scored.leaves]
    return _rate(scored.truth == given, scored.labelled, weights)


def _auc(scored: _Scored, weights: Floats) -> float | None:
    nodes = scored.model.nodes
    by_class = [
        np.bincount(scored.leaves, weights * (scored.truth == label), len(nodes))
        for label in scored.model.classes
    ]
    counts = np.array(by_class).T.tolist()
    groups = [
        (node.probabilities, counts[at]) for at, node in enumerate(nodes) if node.probabilities
    ]
    # Rows that a rule answers without a probability cannot be ranked.
    unranked = any(any(counts[at]) for at, node in enumerate(nodes) if not node.probabilities)
    return None if unranked else metrics.auc(groups)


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


def _rows_where(test: Callable[[Any], bool], feature: Feature, source: RawTable) -> Mask:
    """For each row, whether its cell of the feature's column passes the test."""
    name, parts = source.find(feature.name, feature.any_case), []
    for batch in source.batches([name]):
        coded = encode(batch.columns[name])
        passed = np.array([test(cell) for cell in [*coded.cells.to_list(), None]])
        parts.append(passed.take(coded.codes))
    return np.concatenate(parts)


def _groups(*columns: NDArray[Any]) -> list[tuple[Any, ...]]:
    """Each distinct pair of leaves, with the sums of the other columns."""
    names = "old", "new", "rows", "labelled", "positives"
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return frame.group_by("old", "new", maintain_order=True).sum().rows()


def _points(old: Model, new: Model, groups: Sequence[Sequence[Any]]) -> Iterator[Point]:
    """For each pair of leaves, one made-up input that reaches both and stands for their rows."""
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
        yield Point(values, int(rows), labelled, positives, (old_leaf, new_leaf))


def _regions(model: Model, leaves: set[int]) -> dict[int, Region]:
    return {position: region for position, region in regions(model) if position in leaves}
