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
from treegen.data.sql.encoding import Amounts, Encoding
from treegen.data.sql.histograms import totals_by_slot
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
    check_rows_unchanged(encoding, table)
    return table


def check_rows_unchanged(encoding: Encoding, table: Table, also: Floats | int = 0) -> None:
    """`also` holds each stratum's rows that are not in the table."""
    if (table.stratum_rows + also != encoding.stratum_rows).any():
        raise encoding.relation.changed()


def _fetch_table(encoding: Encoding, rows: str) -> Table:
    """`rows` has the columns of `encoding.rows`."""
    return table_of(encoding, _fetch(encoding, encoding.names, rows))


def sift(
    encoding: Encoding, amounts: Amounts, slot: str, n_slots: int, features: Sequence[int]
) -> Sifted:
    """See `RowCounter.sift`. `slot` is SQL for a row's counted part, or -1 to read the row."""
    names = [*encoding.label_names[1:], *(encoding.feature_names[at] for at in features)]
    read = {name: name for name in names} | ({"w": " + ".join(amounts)} if amounts else {})
    routed = encoding.sql.fence.format(
        f"SELECT *, {slot} AS slot FROM {encoding.unbinned(amounts)} AS t"
    )
    # A row that is only counted shows no values, and so falls into one group with its like.
    values = (f"CASE WHEN slot < 0 THEN {value} END AS {name}" for name, value in read.items())
    keys = ["slot", "y", *read]
    sums = dict(zip(["n", *amounts], encoding.totals(amounts), strict=True))
    selected = ["slot", "y", *values, *(f"{total} AS {name}" for name, total in sums.items())]
    grouped = (
        f"(SELECT {listed(selected)} FROM {routed} AS t "
        f"GROUP BY {listed(range(1, len(keys) + 1))}) AS t"
    )
    found = _fetch(encoding, [*keys, *sums], grouped)
    slots, table = found["slot"].astype(np.intp), table_of(encoding, found)
    counted, others = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
    counts = np.array([found[name][counted] for name in sums], np.float64)
    strata = found["y"][counted].astype(np.intp)
    rows, mass = totals_by_slot(slots[counted], strata, counts, n_slots, table.n_strata)
    table = table.take(others) if encoding.relation.counts else table.take(others).expanded()
    check_rows_unchanged(encoding, table, also=rows.sum(axis=0))
    return Sifted(rows, mass, table)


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
        found["target"].astype(np.float64) if schema.is_mean else found["y"].astype(np.int32),
        doubles("w"),
        doubles("g"),
        doubles("moment"),
        schema.held_out,
        found["n"].astype(np.intp) if "n" in found else None,
        encoding.span,
    )
