"""An engine sorts rows among ordered conditions as memory does."""

import numpy as np
import pytest

from tests.data.sql.samples import awkward
from treegen.data import infer_schema, open_dataset
from treegen.data.counting.memory import MemoryCounter
from treegen.data.sql.first_met import MOST_BITS
from treegen.model.conditions import Condition
from treegen.model.expressions import And, Predicate
from treegen.model.options import Options


def conditions(schema, count):
    """Each is a narrow range of one number, so that they overlap but none takes every row."""
    random = np.random.default_rng(0)
    numbers = [column for column in schema.features if not column.feature.categorical]
    text = next(column.feature for column in schema.features if column.feature.kind == "text")
    whens = []
    for at in range(count):
        column, start = numbers[at % len(numbers)], random.uniform(0, 0.9)
        low, high = np.quantile(column.values[np.isfinite(column.values)], [start, start + 0.1])
        within = Condition(gt=float(low), le=float(high), missing=at % 5 == 0)
        other = Condition(excluded=frozenset(text.categories[:1]))
        whens.append(And((Predicate(column.feature.name, within), Predicate(text.name, other))))
    return whens


@pytest.mark.parametrize("weight", [None, "w"])
def test_shorter_lists_are_counted_without_another_scan(store, monkeypatch, weight):
    options = Options(weight=weight)
    with open_dataset(**store.put(awkward(1000).drop("c0"))) as dataset:
        schema = infer_schema(dataset, "label", options)
        inside = dataset.counter(schema)
        in_memory = MemoryCounter(dataset.table(schema))

        def assert_alike(whens):
            assert np.array_equal(inside.total_first_met(whens), in_memory.total_first_met(whens))

        whens = conditions(schema, MOST_BITS + 1)
        assert_alike(whens)
        assert_alike(whens[1:])
        monkeypatch.setattr(dataset._relation.connection, "numbers", None)
        for shorter in (whens[2:], whens[1::2], whens[-1:], []):
            assert_alike(shorter)
