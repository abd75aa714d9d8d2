"""What a training run gives: the model, and the figures that are reported with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from treegen.data.table import HeldOut
from treegen.model import Model, Split, metrics
from treegen.model.assembling.cutoffs import flagged_share, with_cutoff
from treegen.model.held_out import HeldOutFigures
from treegen.training.held_out import (
    Accuracies,
    FoldLeaves,
    MeanScores,
    RankedFolds,
    Scores,
    auc,
    class_masses,
)
from treegen.training.learned import Learned
from treegen.training.memorising import memorised_column
from treegen.training.nodes import TreeNode
from treegen.training.run import Run
from treegen.training.textbook import gains_at_splits

# The shares of rows near which cutoffs are listed.
_FLAGGED = 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5


class RankingScores(NamedTuple):
    # None where no fold holds two classes.
    auc: float | None
    log_loss: float


@dataclass(frozen=True)
class Ranking:
    # By number of leaves, for a few sizes that include the model's own.
    sizes: Mapping[int, RankingScores]
    cutoffs: Sequence[metrics.Cutoff]


@dataclass(frozen=True)
class Fit:
    # It has the held-out figures of its own size.
    model: Model
    # The rows that the splits were chosen from, if they were not all.
    sampled_rows: int | None = None
    # Held-out accuracy or R² by number of leaves, for a few sizes that include the model's own.
    sizes: Mapping[int, float] = field(default_factory=dict)
    # Of a probability model, on held-out rows.
    ranking: Ranking | None = None
    # The model holds only for values of this column that training saw.
    memorised: str | None = None
    # Beside a list of segments: the held-out AUC of the tree for the same options.
    tree_auc: float | None = None
    # For each split, by its position in the model: each usable feature's gain in bits.
    gains: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    # After retraining: the old model, and the positions in it of what changed.
    old: Model | None = None
    regrown: tuple[int, ...] = ()
    relabelled: tuple[int, ...] = ()
    # With the new split at each.
    moved: Mapping[int, Split] = field(default_factory=dict)


def summarize(run: Run, learned: Learned, model: Model) -> Fit:
    fit = Fit(model, learned.sampled_rows, tree_auc=learned.tree_auc)
    fit = replace(fit, memorised=memorised_column(run, learned))
    if run.explain:
        gains = gains_at_splits(run.target.weigh(run.source.counter), learned.root, run.params)
        fit = replace(fit, gains=gains)
    if learned.held_out:
        fit = _with_scores(fit, learned.held_out, run.source.counter.schema.held_out)
    elif run.old and (run.old.nodes, run.old.ordered) == (model.nodes, model.ordered):
        # Retraining measures nothing, but here it has given the very model that was measured.
        fit = replace(fit, model=replace(model, held_out=run.old.held_out))
    return _with_changes(fit, learned, run.old) if run.old else fit


def _with_scores(fit: Fit, scores: Scores, held_out: HeldOut) -> Fit:
    n_leaves = fit.model.n_leaves
    figures: Mapping[str, float | None]
    if isinstance(scores, Accuracies):
        own, baseline, others = scores
        own = others.get(1, own) if n_leaves == 1 else own
        figures = {"accuracy": own, "baseline": baseline}
        fit = replace(fit, sizes=dict(sorted({**others, n_leaves: own}.items())))
    elif isinstance(scores, MeanScores):
        figures = {"r2": scores.r2, "rmse": scores.rmse, "baseline": scores.baseline}
        fit = replace(fit, sizes=dict(sorted({**scores.other_sizes, n_leaves: scores.r2}.items())))
    else:
        ranking, masses = _ranking(fit.model, scores), class_masses(scores.own)
        baseline = metrics.log_loss([([mass / sum(masses) for mass in masses], masses)])
        figures = {**ranking.sizes[n_leaves]._asdict(), "baseline": baseline}
        fit = replace(fit, ranking=ranking)
    # Without the last digits, in which processors and engines differ.
    rounded: dict[str, Any] = {
        name: float(f"{figure:z.6g}") for name, figure in figures.items() if figure is not None
    }
    record = HeldOutFigures(held_out.kind, held_out.column, memorised=fit.memorised, **rounded)
    return replace(fit, model=replace(fit.model, held_out=record))


def _ranking(model: Model, held_out: RankedFolds) -> Ranking:
    own = held_out.own
    rates = list(model.overall.probabilities)
    positive = None if model.positive is None else model.classes.index(model.positive)
    if model.options and model.options.shape == "list" and positive is not None:
        # Segments are measured as the positive class against all the others.
        rates, positive = [1 - rates[positive], rates[positive]], 1
    if model.n_leaves == 1:
        # A fold's tree may have kept splits, but the figures must be of a model like this one.
        own = [[(rates, class_masses([fold]))] for fold in own]
    by_size = sorted({**held_out.other_sizes, model.n_leaves: own}.items())
    sizes = {size: _scores(folds) for size, folds in by_size}
    cutoffs = [] if positive is None or model.n_leaves == 1 else _cutoffs(model, own, positive)
    return Ranking(sizes, cutoffs)


def _scores(folds: FoldLeaves) -> RankingScores:
    return RankingScores(auc(folds), metrics.log_loss([leaf for fold in folds for leaf in fold]))


def _cutoffs(model: Model, folds: FoldLeaves, positive: int) -> list[metrics.Cutoff]:
    """A few of the model's cutoffs, with the held-out figures for flagging as many rows."""
    assert model.positive is not None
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


def _with_changes(fit: Fit, learned: Learned, old: Model) -> Fit:
    if not learned.old_nodes:
        # A list's changes show in its rules. A tree that has no old node was regrown whole.
        is_list = old.options is not None and old.options.shape == "list"
        return replace(fit, old=old, regrown=() if is_list else (0,))
    now = dict(zip(learned.root.preorder(), fit.model.nodes, strict=True))
    reached: dict[int, TreeNode] = {
        at: node for at, node in enumerate(learned.old_nodes) if node in now
    }
    regrown, relabelled, moved = [], [], {}
    for at, node in reached.items():
        was = old.nodes[at]
        # A limit or a constraint may also have removed a split, or a new category added a branch.
        old_children = {learned.old_nodes[child] for child in was.children}
        is_reshaped = not (node.children and old_children.issuperset(node.children))
        if node in learned.regrown or (was.split and is_reshaped):
            regrown.append(at)
        elif node.split and node in learned.moved:
            moved[at] = node.split
        elif now[node].label != was.label and not fit.model.predicts_mean:
            relabelled.append(at)
    return replace(fit, old=old, regrown=tuple(regrown), relabelled=tuple(relabelled), moved=moved)
