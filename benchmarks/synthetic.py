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


def planted_table(rows: int, seed: int = 0, **shape: float) -> pl.DataFrame:
    """As `mixed_table`, but the label is three rules, and wrong on 8% of the rows."""
    rule = (
        ((pl.col("x0") > 0.3137) & pl.col("c3").is_in(["v1", "v2", "v5"]))
        | ((pl.col("x2") > 321.5) & (pl.col("x4") < 50))
        | (pl.col("x6") > 1.1)
    )
    is_wrong = pl.Series(np.random.default_rng([seed, 1]).random(rows) < 0.08)
    return _labelled(mixed_table(rows, seed=seed, **shape), rule.fill_null(False) ^ is_wrong)


def rare_table(rows: int, seed: int = 0, **shape: float) -> pl.DataFrame:
    """As `mixed_table`, but 0.2% of the rows are positive, at odds that five columns set."""
    log_odds = (
        0.8 * pl.col("x0")
        + 0.5 * (pl.col("x2") / 150).log()
        + 0.5 * pl.col("c1").is_in(["v1", "v4", "v7"])
        + 0.3 * pl.col("x0") * pl.col("x6")
        + 0.02 * (pl.col("x4") - 45)
    ).fill_null(0) - 6.9
    draws = pl.Series(np.random.default_rng([seed, 1]).logistic(size=rows))
    return _labelled(mixed_table(rows, seed=seed, **shape), log_odds > draws)


def priced_table(rows: int, seed: int = 0, **shape: float) -> pl.DataFrame:
    """As `mixed_table`, but the label is a skewed amount, which rises smoothly with six columns."""
    log_price = (
        0.4 * pl.col("x0")
        + 0.3 * (pl.col("x2") / 150).log()
        + 0.4 * pl.col("c1").is_in(["v1", "v4", "v7"])
        - 0.3 * pl.col("c3").is_in(["v0", "v2"])
        + 0.1 * pl.col("x0") * pl.col("x6")
        + 0.01 * (pl.col("x4") - 45)
    ).fill_null(0) + 6
    noise = pl.Series(np.random.default_rng([seed, 1]).normal(0, 0.3, rows))
    price = (log_price + noise).exp().round(2)
    return mixed_table(rows, seed=seed, **shape).with_columns(price.alias(TARGET))


def tariff_table(rows: int, seed: int = 0, **shape: float) -> pl.DataFrame:
    """As `mixed_table`, but the label is the sum of three fixed amounts, and noise."""
    tariff = (
        50 * ((pl.col("x0") > 0.3137) & pl.col("c3").is_in(["v1", "v2", "v5"]))
        + 30 * ((pl.col("x2") > 321.5) & (pl.col("x4") < 50))
        + 20 * (pl.col("x6") > 1.1)
    ).fill_null(0)
    noise = pl.Series(np.random.default_rng([seed, 1]).normal(100, 20, rows))
    return mixed_table(rows, seed=seed, **shape).with_columns((tariff + noise).alias(TARGET))


def _labelled(table: pl.DataFrame, is_positive: pl.Expr) -> pl.DataFrame:
    return table.with_columns(pl.format("class{}", is_positive.cast(pl.Int8)).alias(TARGET))


# The smooth table's tree has over a thousand leaves and gains from every row, the planted one's
# has a few, and the rare one's is sized for probabilities.
TABLES = {"smooth": mixed_table, "planted": planted_table, "0.2% positives": rare_table}
MEAN_TABLES = {"smooth price": priced_table, "tariff": tariff_table}


def objectives_for(table: str) -> tuple[str, ...]:
    return ("mean",) if table in MEAN_TABLES else ("label", "probability")
