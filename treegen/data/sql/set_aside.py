"""In an engine: the rows that each override takes, and what the profiles hold of the rest."""

from collections.abc import Mapping

import numpy as np

from treegen.data.counting.counts import Floats
from treegen.data.dataset import Profile, TableSchema
from treegen.data.sql.relation import Relation


def total_by_slot(
    relation: Relation, schema: TableSchema, labelled: str, slot: str, n_slots: int
) -> Floats:
    """Shape (2, slots, classes): the labelled rows, and their weight."""
    target = schema.labels.feature
    profile = schema.profiles[target.name]
    assert profile.labelled is not None
    class_of = dict(
        zip(profile.cells.filter(profile.labelled > 0), schema.labels.values, strict=True)
    )
    weight = relation.value(schema.weights.feature) if schema.weights else "1"
    columns = f"{slot} AS slot, {relation.label_cell(target.name)} AS y, {weight} AS w"
    columns += f", {relation.count} AS n"
    rows = f"(SELECT {columns} FROM {relation.rows} WHERE {labelled}) AS t"
    totals = np.zeros((2, n_slots, len(target.categories)))
    query = f"SELECT slot, y, SUM(n), SUM(w * n) FROM {rows} GROUP BY slot, y"
    for at, cell, count, total in relation.connection.query(query):
        if cell not in class_of:
            raise relation.changed()
        totals[:, at, class_of[cell]] += float(count), float(total)
    return totals


def rows_left(schema: TableSchema, recounted: Mapping[str, Profile]) -> dict[str, Floats]:
    """The labelled rows of each recounted profile, in the order of the schema's own."""
    left = {}
    for name, profile in recounted.items():
        assert profile.labelled is not None
        rows = dict(zip(profile.cells, profile.labelled.tolist(), strict=True))
        left[name] = np.array([rows.get(cell, 0) for cell in schema.profiles[name].cells])
    return left
