"""A seeded table, and a pairwise covering set of the training options to train it with."""

import random
from itertools import combinations
from typing import NamedTuple

import duckdb
import numpy as np
import polars as pl

import treegen
from treegen import training
from treegen.data import AS_FOUND, open_dataset
from treegen.model.resolving import resolve

OVERRIDES = "CASE WHEN age < 20 THEN 'no' END"
# A new training option joins this table. Each line's choices exclude each other.
CHOICES = {
    "source": [{"source": "file"}, {"source": "duckdb"}],
    "objective": [{}, {"objective": "label"}, {"objective": "probability"}],
    "learner": [{}, {"shape": "list"}, {"algorithm": "id3"}, {"prune": False}],
    "criterion": [{}, {"criterion": "gain-ratio"}],
    "size": [{}, {"max_leaves": 5}, {"max_depth": 3}, {"min_leaf": 25}],
    "rows": [{}, {"all_rows": True}],
    "class weight": [{}, {"class_weight": "balanced"}, {"class_weight": {"yes": 3}}],
    "weight": [{}, {"weight": "w"}],
    "count": [{}, {"count": "n"}],
    "cutoff": [{}, {"cutoff": 0.3}, {"flag": 0.2}],
    "constraint": [{}, {"increasing": ["debt"], "positive": "yes"}, {"split_first": "region"}],
    "held out": [{}, {"group": "shop"}, {"time": "day"}],
    "rules": [{}, {"overrides": OVERRIDES}, {"unseen": "yes"}],
}
# For the mean, without the options that are about classes.
MEAN_CHOICES = {
    **{name: CHOICES[name] for name in ("source", "criterion", "size", "rows", "weight", "count")},
    "objective": [{"objective": "mean"}],
    "learner": [{}, {"algorithm": "id3"}, {"prune": False}],
    "constraint": [{}, {"increasing": ["debt"]}, {"split_first": "region"}],
    "held out": CHOICES["held out"],
    "rules": [{}, {"overrides": "CASE WHEN age < 20 THEN 2.5 END"}, {"unseen": 7.5}],
}
FEATURES = ["age", "debt", "region"]


def table(seed=0, rows=400, *, signal=1.0):
    """About a quarter of `y` is `yes`. `w`, `n`, `shop` and `day` are there for the options."""
    rng = np.random.default_rng(seed)
    age, debt = rng.integers(16, 46, rows), rng.integers(0, 20, rows) * 5
    region = rng.choice(["east", "north", "south", "west"], rows)
    log_odds = signal * (2.5 * (debt > 60) + 1.5 * (region == "north") - 1.2) - 1.3
    return pl.DataFrame(
        {
            "age": pl.Series(age).set(pl.Series(rng.random(rows) < 0.05), None),
            "debt": debt,
            "region": region,
            "w": rng.choice([1.0, 1.5, 4.0], rows),
            "n": rng.integers(0, 4, rows),
            "shop": rng.integers(0, 40, rows),
            "day": rng.integers(0, 100, rows),
            "y": np.where(rng.random(rows) < 1 / (1 + np.exp(-log_odds)), "yes", "no"),
        }
    )


def amounts(seed=0, rows=200, *, signal=1.0):
    """`table` with a number for `y`, in eighths, to which 1e15 can be added without rounding."""
    frame = table(seed, rows)
    debt, region = frame["debt"].to_numpy(), frame["region"].to_numpy()
    mean = 20 + signal * (12 * (debt > 60) + 8 * (region == "north"))
    noise = np.random.default_rng([seed, 1]).normal(0, 4, rows)
    # Few values keep an unpruned tree small.
    coarse = {"age": pl.col("age") // 15 * 15, "debt": pl.col("debt") // 35 * 35}
    return frame.with_columns(**coarse, y=((mean + noise) * 8).round() / 8)


def expanded(rows):
    """Each row `n` times."""
    positions = rows.select(pl.int_range(pl.len()).repeat_by("n").explode().drop_nulls())
    return rows[positions.to_series()]


def flags(options):
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            yield flag if value else f"--no-{name}"
        elif isinstance(value, dict):
            yield from (flag, ",".join(f"{label}={weight}" for label, weight in value.items()))
        else:
            for each in value if isinstance(value, list) else [value]:
                yield from (flag, str(each))


class Case(NamedTuple):
    source: str
    # As `treegen.train` takes them, but `overrides` is the text of a CASE.
    options: dict

    def __str__(self):
        return ",".join([self.source, *self.options])

    @property
    def counts_in_place(self):
        """Whether the engine keeps the rows, and so deals its own folds."""
        needs_no_sample = self.options.keys() & {"all_rows", "prune", "algorithm"}
        return self.source == "duckdb" and bool(needs_no_sample)

    def keywords(self, folder, **more):
        options = {"only": FEATURES} | self.options | more
        if "overrides" in options:
            (folder / "overrides.sql").write_text(options["overrides"])
            options["overrides"] = folder / "overrides.sql"
        return options

    def saved(self, frame, folder):
        """Where the rows now are, and the table's name if that is a database."""
        if self.source == "file":
            frame.write_csv(folder / "rows.csv")
            return folder / "rows.csv", None
        with duckdb.connect(folder / "rows.db") as connection:
            connection.sql("CREATE OR REPLACE TABLE t AS FROM frame")
        return f"duckdb:///{folder / 'rows.db'}", "t"

    def fit(self, frame, folder, *, old=None, **more):
        """The model with its report. With `old`, only `more` is given."""
        given = more if old else self.keywords(folder, **more)
        overrides = given.pop("overrides", None)
        options, old = resolve(given, old)
        data, name = self.saved(frame, folder)
        with open_dataset(data, AS_FOUND, table=name) as dataset:
            written = overrides and treegen.load(overrides)
            return training.train(dataset, "y", options, old=old, overrides=written)


def _is_allowed(options):
    if options.get("shape") != "list":
        return True
    needs_no_rows = options["source"] == "duckdb" and "all_rows" in options
    return not (needs_no_rows or options.keys() & {"max_depth", "increasing", "split_first"})


def _covering_set(choices, engine_cost=1):
    """Greedily, from random candidates, until every pair of choices that can meet has met.

    A case in an engine is taken only if it covers `engine_cost` times the pairs of one from a file.
    """
    rng, candidates = random.Random(0), []
    while len(candidates) < 1500:
        picks = [(name, rng.randrange(len(line))) for name, line in choices.items()]
        options = {key: value for name, at in picks for key, value in choices[name][at].items()}
        if _is_allowed(options):
            candidates.append((set(combinations(picks, 2)), options))
    uncovered = set().union(*(pairs for pairs, _ in candidates))

    def worth(candidate):
        pairs, options = candidate
        return len(pairs & uncovered) / (engine_cost if options["source"] == "duckdb" else 1)

    while uncovered:
        pairs, options = max(candidates, key=worth)
        uncovered -= pairs
        yield Case(options["source"], {k: v for k, v in options.items() if k != "source"})


CASES = list(_covering_set(CHOICES))
MEAN_CASES = list(_covering_set(MEAN_CHOICES, engine_cost=4))
