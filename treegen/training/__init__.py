"""From a table to a model."""

from treegen.training.fitting import Fit, fit, fit_source

__all__ = ["Fit", "fit", "fit_source"]
