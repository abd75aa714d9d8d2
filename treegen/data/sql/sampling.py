"""Bringing an engine's labelled rows, or a sample that their content picks, into memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.data.counting.counter import Sifted
from treegen.data.counting.counts import Floats
from treegen.data.sampling import Sampler
from treegen.data.sql.encoding import Encoding
from treegen.data.sql.syntax import listed, pick
from treegen.data.table import Column, Table

_BUCKETS = 1 << 30


def sampler_of(encoding: Encoding) -> Sampler:
    """Each sample takes one scan."""

    def of_stratum(shares: Floats, y: str = "y") -> str:
        if shares.min() == shares.max():
            return str(_buckets(shares[0]))
        return pick(y, {at: _buckets(share) for at, share in enumerate(shares.tolist())})

    def by_hash(shares: Floats) -> Table:
        if shares.min() >= 1:
            return fetch_all(encoding)
        bucket = f"ABS({encoding.raw_unit_hash()} % {_BUCKETS})"
        picked = f"{bucket} < {of_stratum(shares, encoding.raw_stratum)}"
        return _fetch_table(encoding, encoding.rows_where(picked))

    def evenly(shares: Floats) -> Table:
        order = encoding.content_hash + (", g" if "g" in encoding.names else "")
        order += encoding.tie_break
        size = "n" if encoding.relation.counts else "1"
        # The running sum is the place of a row's last copy.
        window = f"PARTITION BY y ORDER BY {order} ROWS UNBOUNDED PRECEDING"
        rows = f"(SELECT *, SUM({size}) OVER ({window}) AS place FROM {encoding.rows}) AS t"
        share = f"({encoding.sql.double(of_stratum(shares))} / {_BUCKETS})"
        drawn = f"FLOOR(place * {share}) - FLOOR((place - {size}) * {share})"
        columns = listed(name for name in encoding.names if name != "n")
        rows = f"(SELECT {columns}, {encoding.sql.double(drawn)} AS n FROM {rows}) AS t WHERE n > 0"
        return table_of(
            encoding, _fetch(encoding, list(dict.fromkeys([*encoding.names, "n"])), rows)
        )

    return Sampler(encoding.stratum_rows, by_hash, evenly)


def fetch_all(encoding: Encoding) -> Table:
    table = _fetch_table(encoding, encoding.rows)
    check_total(encoding, table)
    return table


def check_total(encoding: Encoding, table: Table, also: Floats | int = 0) -> None:
    """`also` holds each stratum's rows that are not in the table."""
    if (table.stratum_rows + also != encoding.stratum_rows).any():
        raise encoding.relation.changed()


def _fetch_table(encoding: Encoding, rows: str) -> Table:
    """`rows` has the columns of `encoding.rows`."""
    return table_of(encoding, _fetch(encoding, encoding.names, rows))


def sift(
    encoding: Encoding, mass: str | None, slot: str, n_slots: int, features: Sequence[int]
) -> Sifted:
    """See `RowCounter.sift`. `slot` is SQL for a row's counted part, or -1 to read the row."""
    names = [encoding.feature_names[at] for at in features]
    read = {name: name for name in names} | ({"w": "m"} if mass else {})
    routed = encoding.sql.fence.format(
        f"SELECT *, {slot} AS slot FROM {encoding.unbinned(mass)} AS t"
    )
    # A row that is only counted shows no values, and so falls into one group with its like.
    values = (f"CASE WHEN slot < 0 THEN {value} END AS {name}" for name, value in read.items())
    keys = ["slot", "y", *read]
    total = encoding.total_mass() if mass else encoding.total_rows
    grouped = (
        f"(SELECT {listed(['slot', 'y', *values])}, {encoding.total_rows} AS n, {total} AS total "
        f"FROM {routed} AS t GROUP BY {listed(range(1, len(keys) + 1))}) AS t"
    )
    found = _fetch(encoding, [*keys, "n", "total"], grouped)
    slots, rows = found["slot"].astype(np.intp), found["n"].astype(np.intp)
    table = table_of(encoding, found)
    totals = np.zeros((2, n_slots, table.n_strata))
    counted, others = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
    totals[:, slots[counted], table.strata[counted]] = rows[counted], found["total"][counted]
    table = table.take(others) if encoding.relation.counts else table.take(others).expanded()
    check_total(encoding, table, also=totals[0].sum(axis=0))
    return Sifted(totals[0], totals[1], table)


def _buckets(share: float) -> int:
    return math.ceil(min(share, 1) * _BUCKETS)


def filled(encoding: Encoding, names: Sequence[str]) -> str:
    """These columns as a SELECT list, with a missing value as it is held in memory."""
    nan = encoding.sql.value(math.nan)
    return listed(f"COALESCE({name}, {-1 if name[0] in 'yb' else nan}) AS {name}" for name in names)


def _fetch(encoding: Encoding, names: Sequence[str], rows: str) -> dict[str, NDArray[Any]]:
    arrays = encoding.relation.connection.numbers(f"SELECT {filled(encoding, names)} FROM {rows}")
    return dict(zip(names, arrays, strict=True))


def table_of(encoding: Encoding, found: Mapping[str, NDArray[Any]]) -> Table:
    """From columns that were `filled`. The table has only the features that are among them."""
    schema = encoding.schema
    if (found["y"] < 0).any():
        raise encoding.relation.changed()

    def doubles(name: str) -> NDArray[np.float64] | None:
        return np.ascontiguousarray(found[name], np.float64) if name in found else None

    def fetched(column: Column, values: NDArray[Any]) -> Column:
        dtype = column.values.dtype if column.feature.categorical else np.float64
        return replace(column, values=np.ascontiguousarray(values, dtype))

    columns = tuple(
        fetched(column, found[name])
        for column, name in zip(schema.features, encoding.feature_names, strict=True)
        if name in found
    )
    return Table(
        columns,
        schema.labels.feature.name,
        schema.labels.feature.categories,
        found["y"].astype(np.int32),
        doubles("w"),
        doubles("g"),
        doubles("moment"),
        schema.held_out,
        found["n"].astype(np.intp) if "n" in found else None,
    )
