"""Each column's range and its counts of values, gathered so that they all share one scan."""

from collections.abc import Iterable, Sequence
from typing import Any

from treegen.data.sql.relation import Relation
from treegen.data.sql.syntax import listed
from treegen.model import Feature, Kind

# PostgreSQL selects at most 1,664 expressions.
_MOST_SELECTED = 1600


class Statistics:
    """Nothing is read until a question needs it, and then all that is expected is read with it.

    In each method, `where` is SQL for the rows that count.
    """

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        # Both hold the SQL of aggregates.
        self._expected: list[str] = []
        self._known: dict[str, Any] = {}
        # For each count of distinct values, the kind of those values and SQL for them.
        self._distinct: dict[str, tuple[Kind, str]] = {}

    def expect(self, feature: Feature, where: str, *, span: bool, distinct: bool) -> None:
        self._expected.append(self._count(feature, where))
        if span and feature.kind == "number":
            self._expected += self._ends(feature, where)
        if distinct:
            self._expected.append(self._count_distinct(feature, where))

    def spans(self, features: Sequence[Feature], where: str = "TRUE") -> list[tuple[float, float]]:
        """Each feature's least and greatest number; zeros if it has none."""
        ends = self._get(end for feature in features for end in self._ends(feature, where))
        return [(low or 0.0, high or 0.0) for low, high in zip(ends[::2], ends[1::2], strict=True)]

    def count_all(self) -> int:
        return int(self._get([self._relation.count_rows()])[0])

    def count_present(self, features: Sequence[Feature], where: str) -> list[int]:
        return self._get(self._count(feature, where) for feature in features)

    def count_values(self, features: Sequence[Feature], where: str) -> list[tuple[int, int]]:
        """For each feature, the rows that have a value and the distinct values among them."""
        self._expected += [self._count(feature, where) for feature in features]
        distinct = self._get(self._count_distinct(feature, where) for feature in features)
        return list(zip(self.count_present(features, where), distinct, strict=True))

    def _value(self, feature: Feature, where: str) -> str:
        value = self._relation.value(feature)
        return value if where == "TRUE" else f"CASE WHEN {where} THEN {value} END"

    def _count(self, feature: Feature, where: str) -> str:
        return self._relation.count_rows(self._value(feature, where))

    def _count_distinct(self, feature: Feature, where: str) -> str:
        value = self._value(feature, where)
        aggregate = f"COUNT(DISTINCT {value})"
        self._distinct[aggregate] = feature.kind, value
        return aggregate

    def _ends(self, feature: Feature, where: str) -> list[str]:
        return [f"{function}({self._value(feature, where)})" for function in ("MIN", "MAX")]

    def _get(self, aggregates: Iterable[str]) -> list[Any]:
        wanted, known = list(aggregates), self._known
        while any(each not in known for each in wanted):
            pending = [each for each in dict.fromkeys(wanted + self._expected) if each not in known]
            known.update(self._scan(pending))
        return [known[each] for each in wanted]

    def _scan(self, pending: Sequence[str]) -> dict[str, Any]:
        """The first of these aggregates, and those that can share its scan."""
        relation = self._relation
        # Spark runs several COUNT(DISTINCT) as grouping sets, so there they are spread instead.
        spread = {} if relation.sql.has_quick_grouping_sets else self._distinct
        if pending[0] in spread:
            kind, _ = spread[pending[0]]
            alike = [each for each in pending if each in spread and spread[each][0] == kind]
            return self._by_spreading(alike[: relation.sql.most_grouped])
        asked = [each for each in pending if each not in spread][:_MOST_SELECTED]
        [row] = relation.connection.query(f"SELECT {listed(asked)} FROM {relation.rows}")
        return dict(zip(asked, row, strict=True))

    def _by_spreading(self, asked: Sequence[str]) -> dict[str, Any]:
        relation, values = self._relation, [self._distinct[each][1] for each in asked]
        spread = relation.sql.spread(k=range(len(asked)), v=values)
        rows = f"(SELECT {spread} FROM {relation.rows}) AS t"
        counts = relation.connection.query(f"SELECT k, COUNT(DISTINCT v) FROM {rows} GROUP BY k")
        if len(counts) < len(asked):
            raise relation.changed()
        return {asked[at]: count for at, count in counts}
