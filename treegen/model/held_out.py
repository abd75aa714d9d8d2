"""What training measured on rows that it held out, which the model keeps."""

from dataclasses import dataclass
from typing import Literal

# What is held out: rows at random, whole groups of them, or the latest.
HeldOutKind = Literal["rows", "groups", "latest"]


@dataclass(frozen=True, slots=True)
class HeldOutFigures:
    """Of models grown and sized as this one was, but without the rows that they are measured on.

    They know nothing of overrides or a cutoff. Each objective has its own, and the rest are None.
    """

    kind: HeldOutKind = "rows"
    # The column that names the groups, or orders the rows.
    column: str | None = None
    accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    r2: float | None = None
    rmse: float | None = None
    # The accuracy, log-loss or RMSE of one answer for all rows.
    baseline: float = 0.0
    # The figures hold only for values of this column that training saw.
    memorised: str | None = None
