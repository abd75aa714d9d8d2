"""A model applied to whole tables, with the interpreter's answer on every row."""

from treegen.scoring.prediction import find_leaves, predict, predict_proba

__all__ = ["find_leaves", "predict", "predict_proba"]
