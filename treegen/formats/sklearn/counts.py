"""Training rows per class, from a tree that keeps only each node's rows and class weights."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.model import Label, Node


def counted_nodes(tree: Any, classes: tuple[Label, ...]) -> list[Node]:
    """Each node of a scikit-learn `tree_` as a leaf."""
    shares = tree.value[:, 0]
    weights = shares * tree.weighted_n_node_samples[:, None]
    if not (weights >= 0).all():
        raise TreegenError("cannot import a tree with negative sample weights; fit without them")
    left, right = tree.children_left, tree.children_right
    leaves = left < 0
    counts = np.zeros(weights.shape, np.int64)
    counts[leaves] = _leaf_counts(weights[leaves], tree.n_node_samples[leaves])
    # Children come after their parent.
    for position in np.flatnonzero(~leaves)[::-1]:
        counts[position] = counts[left[position]] + counts[right[position]]
    if np.allclose(weights, counts, rtol=1e-13, atol=0):
        weights = weights[:, :0]
    rows = zip(shares.argmax(axis=1).tolist(), counts.tolist(), weights.tolist(), strict=True)
    return [Node(classes[best], tuple(count), tuple(weight)) for best, count, weight in rows]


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
