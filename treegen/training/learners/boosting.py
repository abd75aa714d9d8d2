"""The teacher: boosted trees of two levels, whose probabilities are less noisy than the labels.

Several models, each with rows of its own, are fitted in the same arrays. Every sum is of whole
numbers, and chance is a function of a row's position, so any machine gives the same result.
"""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.binning import encode
from treegen.data.counting.counter import Bins
from treegen.data.counting.counts import Flags, Floats, Ints
from treegen.data.counting.histograms import key_blocks
from treegen.data.table import Column, Table
from treegen.system.threads import in_parallel
from treegen.training.growing.categories import RareCategories

_ROUNDS = 50
_DEPTH = 2
_LEARNING_RATE = 0.2
# Added to each leaf's hessian, which keeps a leaf of few rows from moving far.
_L2 = 5.0
_BINS = 64
# A round looks at a tenth of the rows, within these bounds.
_LEAST_ROWS, _MOST_ROWS = 512, 8192
# Log-odds are whole numbers of steps, and their logistic function is a table of this reach.
_STEPS = 1024
_REACH = 16 * _STEPS
_GRADIENT_STEPS = 2.0**20
_GOLDEN_RATIO = 0.6180339887498949
# From this many cells, threads gain more than fitting the models in the same arrays does.
_THREADED_CELLS = 300_000


class _Cells(NamedTuple):
    """The bins of all the features, side by side."""

    # Each row's cell, in the shapes (features, rows) and (rows, features).
    by_feature: NDArray[Any]
    by_row: NDArray[Any]
    # Shape (cells,). The split at cell `c` sends those from `lowest[c]` to `c` left: one
    # category, or a bin and all below it.
    feature: Ints
    lowest: Ints


def boost(table: Table, rare: RareCategories | None, weights: Floats) -> Floats:
    """Shape (models, classes, rows): each model's probabilities for every row.

    `weights` has the shape (models, rows), with 0 for a row that the model must not see.
    """
    n_cells = len(table.labels) * len(table.columns)
    jobs = np.split(weights, len(weights)) if n_cells >= _THREADED_CELLS else [weights]
    return np.concatenate(in_parallel(partial(_boost, table, _find_cells(table, rare)), jobs))


def _boost(table: Table, cells: _Cells, weights: Floats) -> Floats:
    n_rows, n_classes = len(table.labels), len(table.classes)
    # One output is enough for two classes. Otherwise each is set against the rest.
    outputs = np.arange(n_classes) if n_classes > 2 else np.array([1])
    truth = (table.labels == outputs[:, None, None]).astype(np.float32)
    rates = ((truth * weights).sum(axis=2) + 0.5) / (weights.sum(axis=1) + 1)
    start = np.rint(np.log(rates / (1 - rates)) * _STEPS).astype(np.int32) + _REACH
    # Shape (outputs, models, rows): positions in the table of the logistic function.
    log_odds = np.repeat(start[..., None], n_rows, axis=2)
    draws = (np.arange(2 * n_rows) * _GOLDEN_RATIO % 1).astype(np.float32)
    budget = min(max(n_rows / 10, _LEAST_ROWS), _MOST_ROWS)
    # With a mean of 1, or the rows that are spread evenly would pass their budget.
    narrow_weights = _relative(weights).astype(np.float32)
    for turn in range(_ROUNDS):
        probabilities = _logistic().take(log_odds, mode="clip")
        gradients = truth - probabilities
        chances = _chances(gradients, narrow_weights, budget)
        shift = int(turn * 2**0.5 % 1 * n_rows)
        picked = np.flatnonzero(draws[shift : shift + n_rows] < chances)
        gradient = gradients.reshape(len(outputs), -1).take(picked, axis=1)
        probability = probabilities.reshape(len(outputs), -1).take(picked, axis=1)
        # As one complex number, the gradient and the hessian are summed in one pass.
        derivatives = gradient + 1j * probability * (1 - probability)
        scale = weights.take(picked) / chances.take(picked) * _GRADIENT_STEPS
        log_odds += _fit_trees(cells, len(weights), picked, np.rint(derivatives * scale))
    found = _logistic().take(log_odds, mode="clip").astype(np.float64)
    found = found / found.sum(axis=0) if n_classes > 2 else np.concatenate([1 - found, found])
    return np.asarray(found.transpose(1, 0, 2))


def _relative(weights: Floats) -> Floats:
    """Each model's weights over their mean, leaving out the rows that it does not see."""
    n_seen = np.count_nonzero(weights, axis=1, keepdims=True)
    return np.asarray(weights * n_seen / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))


@cache
def _logistic() -> NDArray[np.float32]:
    return np.asarray(1 / (1 + np.exp(np.arange(_REACH, -_REACH, -1) / _STEPS)), np.float32)


def _chances(gradients: NDArray[Any], weights: NDArray[Any], budget: float) -> NDArray[Any]:
    """Shape (models, rows). The rows that a model gets most wrong are the likeliest to be used."""
    sizes = np.abs(gradients).sum(axis=0) * weights
    totals = sizes.sum(axis=1, keepdims=True, dtype=np.float64)
    # A third of the budget is spread evenly, so that no row's weight grows without bound.
    sizes += weights * (totals / (2 * weights.shape[1])).astype(np.float32)
    sizes *= (budget / np.maximum(1.5 * totals, 1e-9)).astype(np.float32)
    return np.asarray(np.minimum(sizes, 1, out=sizes))


def _fit_trees(
    cells: _Cells, n_models: int, picked: Ints, derivatives: NDArray[Any]
) -> NDArray[np.int32]:
    """A tree for each model, as what it adds to the log-odds of each output, model and row.

    `picked` holds positions in an array of shape (models, rows), and `derivatives` has the shape
    (outputs, picked).
    """
    n_rows, l2 = len(cells.by_row), _L2 * _GRADIENT_STEPS
    first_feature_end = np.searchsorted(cells.feature, 1)
    rows = picked % n_rows
    node_of = np.repeat(np.arange(n_models, dtype=np.uint8)[:, None], n_rows, axis=1)
    sums = _running_sums(cells, rows, picked // n_rows, n_models, derivatives)
    for level in range(_DEPTH):
        nodes = np.arange(n_models << level)
        if level:
            sums = _sums_of_children(cells, rows, node_of.take(picked), derivatives, sums)
        left = sums[..., 1:] - sums.take(cells.lowest, axis=2)
        right = sums[..., first_feature_end, None] - left
        gains = left.real**2 / (left.imag + l2) + right.real**2 / (right.imag + l2)
        best = gains.sum(axis=0).argmax(axis=1)
        values = cells.by_feature[cells.feature[best]]
        low, high = np.array([cells.lowest[best], best], values.dtype)[..., None]
        goes_right = (values < low) | (values > high)
        goes_right &= np.repeat(node_of, 1 << level, axis=0) == nodes.astype(np.uint8)[:, None]
        node_of += node_of + goes_right.reshape(n_models, -1, n_rows).any(axis=1)
    leaves = np.stack([left[:, nodes, best], right[:, nodes, best]], axis=2)
    # Newton's step overshoots where a class is rare, so it is capped.
    steps = np.clip(_LEARNING_RATE * leaves.real / (leaves.imag + l2), -1, 1)
    whole_steps = np.rint(steps * _STEPS).astype(np.int32).reshape(len(derivatives), -1)
    return np.asarray(whole_steps.take(node_of, axis=1))


def _running_sums(
    cells: _Cells, rows: Ints, nodes: Ints, n_nodes: int, derivatives: NDArray[Any]
) -> NDArray[Any]:
    """Shape (outputs, nodes, cells + 1): the sums up to each cell, after a leading zero."""
    width = len(cells.feature)
    histogram = np.zeros((len(derivatives), n_nodes * width), complex)
    for piece, keys in key_blocks(cells.by_row, rows):
        if n_nodes > 1:
            np.add(keys, nodes[piece, None] * width, out=keys)
        for line, amounts in zip(histogram, derivatives[:, piece], strict=True):
            np.add.at(line, keys.ravel(), np.repeat(amounts, keys.shape[1]))
    sums = np.zeros((len(derivatives), n_nodes, width + 1), complex)
    np.cumsum(histogram.reshape(-1, n_nodes, width), axis=2, out=sums[..., 1:])
    return sums


def _sums_of_children(
    cells: _Cells, rows: Ints, nodes: NDArray[Any], derivatives: NDArray[Any], parents: NDArray[Any]
) -> NDArray[Any]:
    """Of each parent's two children only the smaller is summed, and the larger is what remains."""
    n_parents = parents.shape[1]
    sizes = np.bincount(nodes, minlength=2 * n_parents).reshape(n_parents, 2)
    is_smaller = (np.arange(2) == sizes.argmin(axis=1)[:, None]).ravel()
    used = np.flatnonzero(is_smaller.take(nodes))
    parent_of = nodes.take(used).astype(np.intp) // 2
    smaller = _running_sums(
        cells, rows.take(used), parent_of, n_parents, derivatives.take(used, axis=1)
    )
    sums = np.repeat(parents - smaller, 2, axis=1)
    sums[:, is_smaller] = smaller
    return sums


def _find_cells(table: Table, rare: RareCategories | None) -> _Cells:
    def bin_column(position: int) -> NDArray[np.uint8]:
        column = table.columns[position]
        if column.feature.categorical:
            return _bin_categories(column, rare.flags[position] if rare else None)
        return _bin_numbers(column)

    bins = in_parallel(bin_column, range(len(table.columns)))
    sizes = np.array([int(each.max()) + 1 for each in bins])
    firsts, width = np.cumsum(sizes) - sizes, sizes.sum()
    by_feature = np.array(bins, np.min_scalar_type(width))
    by_feature += firsts.astype(by_feature.dtype)[:, None]
    feature = np.repeat(np.arange(len(bins)), sizes)
    categorical = np.array([column.feature.categorical for column in table.columns])
    lowest = np.where(categorical[feature], np.arange(width), firsts[feature])
    return _Cells(by_feature, by_feature.T.copy(), feature, lowest)


def _bin_numbers(column: Column) -> NDArray[np.uint8]:
    """Bins are finer in the tails, where rare events lie. NaN sorts last, into a bin of its own."""
    ordered = np.sort(column.values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    edges = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    if len(edges) > _BINS:
        even = np.arange(1, _BINS + 1) / _BINS
        ranks = even * even * (3 - 2 * even) * (len(ordered) - 1)
        edges = np.unique(ordered[ranks.astype(np.intp)])
    return np.minimum(encode(column.values, Bins(edges, exact=False)), len(edges)).astype(np.uint8)


def _bin_categories(column: Column, rare: Flags | None) -> NDArray[np.uint8]:
    """Missing values and the commonest categories have a bin each, and the rest share one."""
    codes = column.values.astype(np.intp) + 1
    sizes = np.bincount(codes, minlength=len(column.feature.categories) + 1)
    if rare is not None:
        sizes[1:][rare] = 0
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.minimum(ranks, min(int(np.count_nonzero(sizes)), _BINS)).astype(np.uint8).take(codes)
