"""A user's own rows to try generated code on, with what `predict` says of them."""

from typing import Any

import numpy as np

from treegen.data import AS_FOUND, Reading, open_table
from treegen.data.files.leaves import score, score_quietly
from treegen.data.files.loading import raw_rows
from treegen.errors import TreegenError
from treegen.model import Model
from treegen.model.interpreter import read_value
from treegen.verification.runners.job import Row


class ScoredRow(dict[str, Any]):
    """Raw cells by column name, with the position of the leaf that `predict` sent them to."""

    def __init__(self, cells: Row, leaf: int) -> None:
        super().__init__(cells)
        self.leaf = leaf


def checked_rows(
    model: Model,
    data: Any,
    reading: Reading = AS_FOUND,
    limit: int | None = None,
    *,
    trained_on: bool = False,
) -> list[ScoredRow]:
    """At most `limit` evenly spaced raw rows. A cell of the wrong type is the table's fault."""
    table = open_table(data, reading)
    step, seen = 1, 0
    kept: list[ScoredRow] = []
    # The length is not known ahead, so every `step`th row is kept, and the step doubles as needed.
    for batch, leaves in score_quietly(model, table) if trained_on else score(model, table):
        while limit is not None and (seen + len(batch)) // step > 2 * limit:
            step, kept = 2 * step, kept[::2]
        chosen = np.arange(-seen % step, len(batch), step)
        rows = raw_rows(table, batch.take(chosen), model.tested.values())
        kept += map(ScoredRow, rows, leaves[chosen].tolist())
        seen += len(batch)
    if limit is not None and len(kept) > limit:
        kept = [kept[at * len(kept) // limit] for at in range(limit)]
    try:
        for row in kept:
            for name, feature in model.tested.items():
                read_value(feature, row[name])
    except TreegenError as error:
        raise TreegenError(
            f"{table.where}: {error}, so generated code stops there; "
            "correct the cell, or retrain on this table"
        ) from None
    return kept
