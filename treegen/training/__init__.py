"""From a dataset to a model, by way of counts."""

from treegen.training.entry import entropy, information_gain, train
from treegen.training.fitting import fit
from treegen.training.goal import inherited_options
from treegen.training.growing.information import entropy_of_counts
from treegen.training.policy.overriding import without_overrides
from treegen.training.result import Fit
from treegen.training.samples.source import Source

__all__ = [
    "Fit",
    "Source",
    "entropy",
    "entropy_of_counts",
    "fit",
    "information_gain",
    "inherited_options",
    "train",
    "without_overrides",
]
