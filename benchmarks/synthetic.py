"""Seeded tables of any size that look like business data: mixed, skewed, noisy, with gaps."""

import numpy as np
import polars as pl

TARGET = "label"


def mixed_table(
    rows: int,
    columns: int = 20,
    *,
    classes: int = 2,
    categories: int = 12,
    noise: float = 0.1,
    missing: float = 0.0,
    seed: int = 0,
) -> pl.DataFrame:
    """Columns `x0`, `c1`, `x2`, ... that alternate numbers and text, and then `label`.

    The first text column has `categories` values and the others 3 to 20. The label follows the
    first eight columns, except on a share `noise` of rows, where it is random. A share `missing`
    of the cells in every third column is empty.
    """
    random = np.random.default_rng(seed)
    # Drawn apart from the rows, so that tables of any size and seed follow the same law.
    law = np.random.default_rng(0)
    frame, signals = {}, []
    for position in range(columns):
        if position % 2:
            size = categories if position == 1 else 3 + position * 5 % 18
            codes = (random.random(rows) ** 1.5 * size).astype(np.int32)
            signal = law.normal(size=size)[codes]
            column = pl.Series(f"c{position}", [f"v{code}" for code in range(size)]).gather(codes)
        else:
            signal = random.normal(size=rows)
            shapes = (signal, np.round(np.exp(signal + 5), 2), np.round(signal * 12 + 45))
            column = pl.Series(f"x{position}", shapes[position // 2 % 3])
        if missing and position % 3 == 0:
            column = column.scatter(np.flatnonzero(random.random(rows) < missing), None)
        frame[column.name] = column
        if position < 8:
            signals.append(signal)
    score = sum(signal * 0.8**rank for rank, signal in enumerate(signals))
    score += signals[0] * signals[-1]
    labels = np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)
    labels = np.where(random.random(rows) < noise, random.integers(classes, size=rows), labels)
    frame[TARGET] = pl.Series([f"class{label}" for label in range(classes)]).gather(labels)
    return pl.DataFrame(frame)
