"""What a change of model does to the rows of a table."""

import logging
import math
from collections import defaultdict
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
from treegen.data.files.residuals import TargetReader
from treegen.data.matching import Mask
from treegen.data.numeric_target import plain_target
from treegen.errors import TreegenError
from treegen.model import Feature, Label, Model, Value, metrics
from treegen.model.conditions import Condition, Region
from treegen.model.interpreter import read_value
from treegen.model.solving.domains import sample
from treegen.model.tree import regions
from treegen.review.alignment import ReadingChange, reading_changes, shared_features
from treegen.review.boxes import Point
from treegen.review.comparison import Comparison
from treegen.review.diagram import identity
from treegen.review.differences import Affected, Impact, MeanFigures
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
    means = comparison if comparison and comparison.of_means else None
    before, after = _score_both(old, new, source, None if means else target, counts)
    weighting.check_total(total, source.where)
    ranking = comparison if comparison and comparison.ranks else None
    if means and target is not None:
        outcomes = _numeric_target(source, source.find(target), new, old)
    else:
        outcomes = _is_positive(after, ranking.positive if ranking else None)
    # Scaled by a power of two to a sum of at most 1, so that no weighted sum overflows.
    scaled_weights = np.ldexp(weights, -math.frexp(total.weight)[1])
    labelled = scaled_weights * ~np.isnan(outcomes)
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
        columns = before.leaves, after.leaves, counts, labelled, labelled * np.nan_to_num(outcomes)
        points = list(_points(old, new, _groups(*(column[placed] for column in columns))))
        outcome_rate = _mean(outcomes, labelled * chosen)
        return Affected(
            rows(chosen), share(chosen), outcome_rate, rows(chosen & read_differently), points
        )

    return Impact(
        weighting=weighting,
        rows=total.rows,
        rows_read_differently=rows(read_differently),
        share_read_differently=share(read_differently),
        accuracy=_both(_accuracy(before, weights), _accuracy(after, weights)),
        changed=affected(_moved(before, after, means) if means else _label_changed(before, after)),
        means=_mean_figures(before, after, outcomes, counts, scaled_weights) if means else None,
        moved=affected(_moved(before, after, ranking) if ranking else nothing),
        auc=_both(_auc(before, weights), _auc(after, weights)) if ranking else None,
        outcome_rate=_mean(outcomes, labelled),
        trained_on=_trained_on(before, after, counts, ~np.isnan(outcomes) if means else None),
    )


def _trained_on(
    before: _Scored, after: _Scored, counts: Floats, has_number: Mask | None
) -> tuple[str, ...]:
    """`has_number` stands in for the labels where the models predict a mean."""

    def has_training_counts(side: _Scored) -> bool:
        present = side.labelled if has_number is None else has_number
        # The counts may be the other model's.
        own = counts if side.model.options and side.model.options.count else np.ones(len(counts))
        # Most tables differ in their number of rows, which spares counting.
        if own[present].sum() != side.model.overall.rows:
            return False
        rows: dict[tuple[int, Label | None], int] = defaultdict(int)
        columns = (each[present].tolist() for each in (side.leaves, side.truth, own))
        for leaf, label, count in zip(*columns, strict=True):
            rows[leaf, label] += int(count)
        return side.model.was_counted_as(rows)

    def tree_counts(side: _Scored) -> list[int]:
        return [count for node in side.model.tree_nodes for count in node.counts if count]

    sides = {"old": before, "new": after}
    # New overrides send rows elsewhere, but the tree behind them learned from the same table.
    matched = [tree_counts(side) for side in sides.values() if has_training_counts(side)]
    trained = (name for name, side in sides.items() if side.model.has_counts)
    return tuple(name for name in trained if tree_counts(sides[name]) in matched)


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


def _is_positive(scored: _Scored, positive: Label | None) -> Floats:
    """1 for the positive class and 0 for another. NaN without a label, or without such a class."""
    if positive is None:
        return np.full(len(scored.leaves), np.nan)
    return np.where(scored.labelled, scored.truth == positive, np.nan)


def _numeric_target(source: RawTable, name: str, *models: Model) -> Floats:
    trained = next((model for model in models if model.options), models[0])
    reader = TargetReader(plain_target(trained, name), source)
    return np.concatenate([reader.read(batch) for batch in source.batches([name])])


def _label_changed(before: _Scored, after: _Scored) -> Mask:
    codes: dict[Hashable, int] = {}

    def coded(side: _Scored) -> NDArray[np.intp]:
        labels = (identity(node.label) for node in side.model.nodes)
        return np.array([codes.setdefault(label, len(codes)) for label in labels])[side.leaves]

    return np.asarray(coded(before) != coded(after))


def _moved(before: _Scored, after: _Scored, comparison: Comparison) -> Mask:
    """Decided once for each pair of leaves that some row reaches."""
    olds, news = (comparison.of_nodes(side.model) for side in (before, after))
    keys = before.leaves.astype(np.int64) * len(news) + after.leaves
    distinct, of_row = np.unique(keys, return_inverse=True)
    pairs = (divmod(key, len(news)) for key in distinct.tolist())
    return np.array([comparison.moved(olds[old], news[new]) for old, new in pairs], bool)[of_row]


def _both(old: float | None, new: float | None) -> tuple[float, float] | None:
    return None if old is None or new is None else (old, new)


def _own_target(source: RawTable, *models: Model) -> str | None:
    for model in models:
        try:
            return source.find(model.target)
        except TreegenError:
            continue
    return None


def _mean(values: NDArray[Any], weights: Floats) -> float | None:
    """A row that weighs nothing may hold NaN."""
    counted = weights > 0
    return float(np.average(values[counted], weights=weights[counted])) if counted.any() else None


def _accuracy(scored: _Scored, weights: Floats) -> float | None:
    given = np.array([node.label for node in scored.model.nodes], object)[scored.leaves]
    return _mean(scored.truth == given, weights * scored.labelled)


def _mean_figures(
    before: _Scored, after: _Scored, truth: Floats, counts: Floats, weights: Floats
) -> MeanFigures:
    old, new = (
        np.array([node.label for node in side.model.nodes], float)[side.leaves]
        for side in (before, after)
    )
    answered = ~np.isnan(old) & ~np.isnan(new)
    weights = weights * answered
    labelled = weights * ~np.isnan(truth)
    return MeanFigures(
        prediction=_both(_mean(old, weights), _mean(new, weights)),
        rmse=_both(*(_root_mean_square(each - truth, labelled) for each in (old, new))),
        mae=_both(*(_mean(np.abs(each - truth), labelled) for each in (old, new))),
        rows_unanswered=int(counts[~answered].sum()),
    )


def _root_mean_square(values: Floats, weights: Floats) -> float | None:
    # Squares of the values themselves could overflow or vanish.
    largest = float(np.abs(values[weights > 0]).max(initial=0)) or 1.0
    mean = _mean((values / largest) ** 2, weights)
    return None if mean is None else largest * math.sqrt(mean)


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
    names = "old", "new", "rows", "labelled", "outcomes"
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return frame.group_by("old", "new", maintain_order=True).sum().rows()


def _points(old: Model, new: Model, groups: Sequence[Sequence[Any]]) -> Iterator[Point]:
    """For each pair of leaves, one made-up input that reaches both and stands for their rows."""
    if not groups:
        return
    olds, news = (
        _regions(model, {group[side] for group in groups}) for side, model in enumerate((old, new))
    )
    features = shared_features(old, new)

    @cache
    def between(name: str, first: Condition, second: Condition) -> Value | None:
        return sample(first & second, features[name])

    for old_leaf, new_leaf, rows, labelled, outcomes in groups:
        # An ordered rule has no box, and its rows are placed by their leaves alone.
        before, after = olds.get(old_leaf, {}), news.get(new_leaf, {})
        values = {
            name: between(name, before.get(name, _ANYTHING), after.get(name, _ANYTHING))
            for name in before.keys() | after.keys()
        }
        yield Point(values, int(rows), labelled, outcomes, (old_leaf, new_leaf))


def _regions(model: Model, leaves: set[int]) -> dict[int, Region]:
    return {position: region for position, region in regions(model) if position in leaves}
