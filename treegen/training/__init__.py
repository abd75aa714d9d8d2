"""From a dataset to a model. pipeline.py shows a whole run."""

from treegen.training.pipeline import train
from treegen.training.report import Fit
from treegen.training.textbook import entropy, entropy_of_counts, information_gain

__all__ = [
    "Fit",
    "entropy",
    "entropy_of_counts",
    "information_gain",
    "train",
]
