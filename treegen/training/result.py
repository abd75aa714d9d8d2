"""What a training run gives: the model, and the figures that are reported with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from treegen.data.table import RANDOM_ROWS, HeldOut
from treegen.model import Model, Split
from treegen.training.probability.ranking import Ranking


@dataclass(frozen=True)
class Fit:
    model: Model
    held_out: HeldOut = RANDOM_ROWS
    # The rows that the splits were chosen from, if they were not all.
    sampled_rows: int | None = None
    # Of a label model, on held-out rows, by weight if there are weights. None if none were.
    accuracy: float | None = None
    # The accuracy of always guessing the majority.
    baseline: float = 0.0
    # Held-out accuracy by number of leaves, for a few sizes that include the model's own.
    sizes: Mapping[int, float] = field(default_factory=dict)
    # Of a probability model, on held-out rows.
    ranking: Ranking | None = None
    # Beside a list of segments: the held-out AUC of the tree for the same options.
    tree_auc: float | None = None
    # For each split, by its position in the model: each usable feature's gain in bits.
    gains: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    # After retraining: the old model, and the positions in it of what changed.
    old: Model | None = None
    regrown: tuple[int, ...] = ()
    moved: tuple[int, ...] = ()
    # The new split at each of the positions that moved.
    moves: Mapping[int, Split] = field(default_factory=dict)
    relabelled: tuple[int, ...] = ()
