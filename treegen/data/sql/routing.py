"""Sets of rows named by their path from the root, and the CASE that sorts rows into them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from treegen.data.counting.counter import FOLDS, Schema, Window, count_branches
from treegen.data.counting.counts import Floats, Ints
from treegen.data.routing import CategoryRoutes, branches_of_numbers
from treegen.data.sql.histograms import Histogram
from treegen.data.sql.syntax import Sql, listed
from treegen.data.values import MISSING
from treegen.model import Cut, Match, Split, Value


@dataclass(eq=False, slots=True)
class SqlPart:
    # Shared by the parts that cannot overlap.
    tree: object
    folds: tuple[int, ...]
    # Empty for a root.
    parent: "SqlPart | None" = None
    split: Split | None = None
    branch: int = 0
    depth: int = 0
    divided: bool = False
    # Per stratum, once known. Every later count must agree.
    rows: Floats | None = None
    # What was last counted here, until the part is divided.
    histogram: Histogram | None = None
    # Each window, with a value, a stratum and the rows for each pair of those that occurs.
    inspected: list[tuple[Window, Floats, Ints, Floats]] = field(default_factory=list)
    # On the larger of two children: the parent's histogram, and the sibling to take from it.
    remainder: "tuple[Histogram, SqlPart] | None" = None


@dataclass(frozen=True)
class Router:
    sql: Sql
    schema: Schema

    def cases(self, parts: Sequence[SqlPart]) -> list[str]:
        """For each tree, SQL for the position of the part that a row is in, or NULL."""
        trees: dict[object, dict[SqlPart, str]] = defaultdict(dict)
        for position, part in enumerate(parts):
            trees[part.tree][part] = str(position)
        return [self.case(ends) for ends in trees.values()]

    def case(self, ends: Mapping[SqlPart, str]) -> str:
        """For parts of one tree, each with the SQL for its result."""
        levels: dict[int, dict[SqlPart, str]] = defaultdict(dict)
        for part, result in ends.items():
            levels[part.depth][part] = result
        for depth in range(max(levels), 0, -1):
            arms: dict[tuple[SqlPart, Split], dict[int, str]] = defaultdict(dict)
            for part, result in levels.pop(depth).items():
                assert part.parent and part.split
                arms[part.parent, part.split][part.branch] = result
            for (parent, split), results in arms.items():
                levels[depth - 1][parent] = self._node(split, results)
        ((root, result),) = levels[0].items()
        if len(root.folds) == FOLDS:
            return result
        return f"CASE WHEN f IN ({listed(root.folds)}) THEN {result} END"

    def shares(self, part: SqlPart, split: Split) -> Floats | None:
        """Shape (branches, strata): the rows that each branch must get, if a window shows it."""
        at = self.schema.positions[split.feature]
        thresholds = split.thresholds if isinstance(split, Cut) else ()
        for window, values, strata, rows in part.inspected:
            if window.feature == at and all(window.low <= t < window.high for t in thresholds):
                if isinstance(split, Cut):
                    branches = branches_of_numbers(split, values)
                else:
                    codes = np.nan_to_num(values, nan=MISSING).astype(np.intp)
                    branches = CategoryRoutes(split, self._codes[at]).branches(codes)
                shares = np.zeros((count_branches(split), self.schema.n_strata))
                np.add.at(shares, (branches.astype(np.intp), strata), rows)
                return shares
        return None

    def _node(self, split: Split, results: Mapping[int, str]) -> str:
        """Rows of a branch that has no result get NULL."""
        other = split.missing if isinstance(split, Cut) else split.unseen
        branches = range(count_branches(split)) if other in results else results
        arms = "".join(
            f"WHEN {self._test(split, branch)} THEN {results.get(branch, 'NULL')} "
            for branch in branches
            if branch != other
        )
        if not arms:
            return results[other]
        return f"CASE {arms}{f'ELSE {results[other]} ' if other in results else ''}END"

    def _test(self, split: Split, branch: int) -> str:
        at = self.schema.positions[split.feature]
        if isinstance(split, Match):
            codes = self._codes[at]
            named = listed(codes[value] for value in split.groups[branch] if value in codes)
            tests = [f"b{at} IN ({named})"] if named else []
            if branch == split.missing:
                tests.append(f"b{at} IS NULL")
            return " OR ".join(tests) or "FALSE"
        below, above = split.thresholds[:branch], split.thresholds[branch:]
        tests = []
        if below:
            tests.append(f"v{at} > {self.sql.value(below[-1])}")
        if above:
            tests.append(f"v{at} <= {self.sql.value(above[0])}")
        return " AND ".join(tests) or f"v{at} IS NOT NULL"

    @cached_property
    def _codes(self) -> list[dict[Value, int]]:
        return [
            {category: code for code, category in enumerate(feature.categories)}
            for feature in self.schema.features
        ]
