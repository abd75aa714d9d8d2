"""Seeded tables for the trainer's tests, as lists of rows or as frames."""

import random

import numpy as np
import polars as pl

import treegen
from treegen.data import AS_FOUND, open_dataset
from treegen.model.interpreter import find_leaf
from treegen.model.options import Options
from treegen.training import train
from treegen.training.growing.grower import no_progress


def fitted(data, *, old=None, explain=False, progress=no_progress, **options):
    with open_dataset(data, AS_FOUND) as dataset:
        return train(dataset, None, Options(**options), old=old, explain=explain, progress=progress)


def rows_of(names, *rows):
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def random_rows(seed, most_rows=120):
    """Small tables with many ties, missing values and repeated rows. The label is `y`."""
    chance = random.Random(seed)
    columns = {}
    for position in range(chance.randint(1, 4)):
        if chance.random() < 0.5:
            values = list("abcde"[: chance.randint(2, 5)])
        else:
            values = [step / 4 + 0.125 for step in range(chance.choice([3, 8, 40]))]
        columns[f"f{position}"] = values + [None] * chance.choice([0, 0, 1])
    columns["y"] = list("pqrstu"[: chance.choice([2, 2, 3, 6])])
    return [
        {name: chance.choice(values) for name, values in columns.items()}
        for _ in range(chance.randint(20, most_rows))
    ]


def orders(rows, *, noise=0.05, seed=0, limit=1234.56):
    """The label is `amount > limit and region in {east, north}`, flipped on some rows."""
    chance = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "age": chance.integers(18, 90, rows),
            "amount": chance.uniform(0, 3000, rows).round(2),
            "region": chance.choice(["centre", "east", "north", "south", "west"], rows),
            "channel": chance.choice(["phone", "shop", "web"], rows),
        }
    )
    rule = (table["amount"] > limit) & table["region"].is_in(["east", "north"])
    return table.with_columns(y=np.where(rule.to_numpy() ^ (chance.random(rows) < noise), "b", "a"))


def accuracy(model, table):
    return np.mean(np.array(treegen.predict(model, table)) == table[model.target].to_numpy())


def splits_of(model):
    return [node.split for node in model.nodes if node.split]


def assert_counts_are_true(model, rows):
    """Every node's counts are those of the rows that the interpreter sends there."""
    counts = np.zeros((len(model.nodes), len(model.classes)), int)
    for row in rows:
        counts[find_leaf(model, row), model.classes.index(row[model.target])] += 1
    for position, node in reversed(list(enumerate(model.nodes))):
        counts[position] += counts[list(node.children)].sum(axis=0)
    assert [list(node.counts) for node in model.nodes] == counts.tolist()
