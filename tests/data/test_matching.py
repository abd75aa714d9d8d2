import random

import numpy as np

from tests.model.test_solver import ROWS, random_expression
from treegen.data.matching import table_rows_meeting
from treegen.data.table import Column, Table
from treegen.model import Feature
from treegen.model.interpreter import holds


def categorical(name, kind):
    categories = sorted({row[name] for row in ROWS} - {None})
    ids = [-1 if row[name] is None else categories.index(row[name]) for row in ROWS]
    return Column(Feature(name, kind, True, tuple(categories)), np.array(ids, np.int8))


def test_a_training_table_meets_what_the_interpreter_does():
    columns = [categorical("x", "number"), categorical("t", "text"), categorical("b", "boolean")]
    columns.append(Column(Feature("y", "number", False), np.array([r["y"] for r in ROWS], float)))
    table = Table(tuple(columns), "label", (0,), np.zeros(len(ROWS), int))
    rng = random.Random(0)
    for _ in range(100):
        expression = random_expression(rng, rng.randint(0, 2))
        expected = [holds(expression, row.get) for row in ROWS]
        assert table_rows_meeting(table, expression).tolist() == expected
