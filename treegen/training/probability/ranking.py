"""How well a tree's probabilities do on held-out rows, for the report of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from treegen.model import Model, metrics
from treegen.model.assembling.cutoffs import flagged_share, with_cutoff

# The shares of rows near which cutoffs are listed.
_FLAGGED = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5

# For each fold tree, its leaves: their probabilities, and the held-out mass of each class.
Folds = Sequence[Sequence[metrics.Group]]


class Scores(NamedTuple):
    # None where no fold holds two classes.
    auc: float | None
    log_loss: float


@dataclass(frozen=True)
class Ranking:
    scores: Scores
    # The log-loss of always giving the training rate.
    baseline: float
    # By number of leaves, for a few sizes that include the model's own.
    sizes: Mapping[int, Scores]
    cutoffs: Sequence[metrics.Cutoff]


def summarize(model: Model, by_size: Mapping[int, Folds]) -> Ranking:
    sizes = {size: _scores(folds) for size, folds in sorted(by_size.items())}
    own, rates = by_size[model.n_leaves], model.overall.probabilities
    baseline = metrics.log_loss([(rates, counts) for fold in own for _, counts in fold])
    return Ranking(sizes[model.n_leaves], baseline, sizes, _cutoffs(model, own))


def _scores(folds: Folds) -> Scores:
    """The AUC is taken within each fold, as two trees' probabilities differ by chance."""
    areas = [area for fold in folds if (area := metrics.auc(fold)) is not None]
    pooled = [group for fold in folds for group in fold]
    return Scores(fmean(areas) if areas else None, metrics.log_loss(pooled))


def _cutoffs(model: Model, folds: Folds) -> list[metrics.Cutoff]:
    """A few of the model's cutoffs, with the held-out figures for flagging as many rows."""
    if model.positive is None or model.n_leaves == 1:
        return []
    positive = model.classes.index(model.positive)
    curves = [metrics.cutoff_table(fold, positive) for fold in folds]
    curves = [curve for curve in curves if curve and curve[-1].recall]
    if not curves:
        return []
    rate = fmean(curve[-1].precision for curve in curves)
    cut_models = [with_cutoff(model, flag=share) for share in _FLAGGED] + [model]
    by_share = {flagged_share(cut, model.positive): cut.cutoff for cut in cut_models if cut.cutoff}
    table = []
    for share, cutoff in sorted(by_share.items()):
        if share:
            recall = fmean(_recall_at(curve, share) for curve in curves)
            table.append(metrics.Cutoff(cutoff, share, min(recall * rate / share, 1), recall))
    return table


def _recall_at(curve: Sequence[metrics.Cutoff], share: float) -> float:
    shares, recalls = [line.flagged for line in curve], [line.recall for line in curve]
    return float(np.interp(share, [0, *shares], [0, *recalls]))
