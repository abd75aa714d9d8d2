"""A model applied to whole tables, with the interpreter's answer on every row."""

from treegen.scoring.scorer import find_leaves, predict
from treegen.scoring.truth import count_outcomes, true_labels

__all__ = ["count_outcomes", "find_leaves", "predict", "true_labels"]
