"""In an engine: the rows that each override takes, and what the profiles hold of the rest."""

from collections.abc import Mapping

import numpy as np

from treegen.data.counting.counts import Floats
from treegen.data.dataset import Profile, TableSchema
from treegen.data.sql.encoding import Encoding
from treegen.data.sql.syntax import listed


def total_by_slot(encoding: Encoding, slot: str, n_slots: int) -> Floats:
    """Shape (2, slots, strata): the labelled rows, and their weight. `slot` tests the raw rows."""
    schema, relation = encoding.schema, encoding.relation
    sums = listed(encoding.totals(["w" if schema.weights else "1"]))
    query = f"SELECT slot, y, {sums} FROM {encoding.rows_where('TRUE', slot=slot)} GROUP BY slot, y"
    totals = np.zeros((2, n_slots, schema.n_strata))
    for at, stratum, count, total in relation.connection.query(query):
        if stratum is None:
            raise relation.changed()
        totals[:, at, stratum] = float(count), float(total)
    return totals


def rows_left(schema: TableSchema, recounted: Mapping[str, Profile]) -> dict[str, Floats]:
    """The labelled rows of each recounted profile, in the order of the schema's own."""
    left = {}
    for name, profile in recounted.items():
        assert profile.labelled is not None
        rows = dict(zip(profile.cells, profile.labelled.tolist(), strict=True))
        left[name] = np.array([rows.get(cell, 0) for cell in schema.profiles[name].cells])
    return left
