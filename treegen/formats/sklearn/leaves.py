"""Each node of a scikit-learn `tree_` as a leaf: its answer, training rows and their weight."""

import logging
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.model import Label, Node


def mean_nodes(tree: Any) -> list[Node]:
    rows = tree.n_node_samples[:, None]
    weights = _kept_weights(_checked(tree.weighted_n_node_samples[:, None]), rows)
    nodes = zip(tree.value[:, 0, 0].tolist(), rows.tolist(), weights.tolist(), strict=True)
    # A median can be -0.0, which SQL cannot write. Adding zero turns it into 0.0.
    return [Node(value + 0.0, tuple(count), tuple(weight)) for value, count, weight in nodes]


def target_deviation(regressor: Any) -> float | None:
    """The target's standard deviation, which only a tree split on squared error has kept."""
    if regressor.criterion not in ("squared_error", "friedman_mse"):
        return None
    variance, mean = regressor.tree_.impurity.item(0), regressor.tree_.value.item(0)
    # It is a difference of two squares, so beside a large mean it is only their rounding error.
    if not 1e-11 * mean * mean < variance < math.inf:
        return None
    return float(f"{math.sqrt(variance):.6g}")


def class_nodes(tree: Any, classes: tuple[Label, ...]) -> list[Node]:
    shares = tree.value[:, 0]
    weights = _checked(shares * tree.weighted_n_node_samples[:, None])
    left, right = tree.children_left, tree.children_right
    leaves = left < 0
    counts: NDArray[np.int64] = np.zeros(weights.shape, np.int64)
    counts[leaves] = _leaf_counts(weights[leaves], tree.n_node_samples[leaves])
    # Children come after their parent.
    for position in np.flatnonzero(~leaves)[::-1]:
        counts[position] = counts[left[position]] + counts[right[position]]
    weights = _kept_weights(weights, counts)
    rows = zip(shares.argmax(axis=1).tolist(), counts.tolist(), weights.tolist(), strict=True)
    return [Node(classes[best], tuple(count), tuple(weight)) for best, count, weight in rows]


def _checked(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    if not (weights >= 0).all():
        raise TreegenError("cannot import a tree with negative sample weights; fit without them")
    return weights


def _kept_weights(weights: NDArray[np.float64], counts: NDArray[Any]) -> NDArray[np.float64]:
    """Shape (nodes, classes or 1), or (nodes, 0) where the weights only repeat the counts."""
    return weights[:, :0] if np.allclose(weights, counts, rtol=1e-13, atol=0) else weights


def _leaf_counts(weights: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[Any]:
    """Shapes (leaves, classes) and (leaves,). Each leaf's counts add up to its rows."""
    if _are_counts(weights, rows):
        return np.rint(weights)
    # Under class weights, one factor per class turns every leaf's weights into its rows.
    factors, _, rank, _ = np.linalg.lstsq(weights, rows)
    if rank == weights.any(axis=0).sum() and _are_counts(weights * factors, rows):
        return np.rint(weights * factors)
    logging.getLogger("treegen").warning(
        "scikit-learn kept no rows per class for this tree, so the counts in mixed leaves are "
        "estimated from their weights; labels and probabilities are unaffected"
    )
    running = weights.cumsum(axis=1)
    running_rows: NDArray[np.float64] = np.rint(running / running[:, -1:] * rows[:, None])
    return np.diff(running_rows, axis=1, prepend=0)


def _are_counts(numbers: NDArray[np.float64], rows: NDArray[np.intp]) -> bool:
    whole = np.rint(numbers)
    close = np.allclose(numbers, whole.clip(0), rtol=1e-9, atol=1e-6)
    return close and np.array_equal(whole.sum(axis=1), rows)
