"""Where a model sends the rows in an engine. The generated query routes them, in one scan."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import polars as pl

from treegen.code import Code
from treegen.data.cells import spell_cell
from treegen.data.distribution import (
    Distribution,
    IsLabel,
    Tally,
    Weighting,
    bad_weighting_cell,
)
from treegen.data.groups import DATE_AND_TIME, MOST_GROUP_CELLS, check_group_cells
from treegen.data.schema.dates import TIME_OF_DAY
from treegen.data.schema.roles import check_label_spellings, most_label_spellings
from treegen.data.sql.relation import Relation
from treegen.data.sql.syntax import listed
from treegen.data.totals import TALLY, totals_of
from treegen.data.unseen import has_categories
from treegen.emit import Settings, compile_model
from treegen.model import Feature, Model
from treegen.model.rules import rules
from treegen.sql.cells import Cell
from treegen.sql.columns import prepare_column, takes_only_text
from treegen.sql.spelling import category, column_name, identifier


def count_outcomes(
    model: Model,
    relation: Relation,
    weighting: Weighting,
    target: str,
    is_label: IsLabel,
    by: str | None,
) -> pl.DataFrame:
    leaves = leaves_by_id(model)
    sums, (group_cell, n_groups) = WeightingSums(relation, weighting), grouped_by(relation, by)
    scored, rule, [group, truth, *cells] = scored_rows(
        model, relation, [group_cell, relation.label_cell(target), *sums.cells]
    )
    found = relation.connection.query(
        f"SELECT {group}, {rule}, {truth}, {listed(sums.aggregates(cells))} FROM {scored} "
        f"GROUP BY 1, 2, 3 LIMIT {n_groups * len(leaves) * most_label_spellings(model) + 1}"
    )
    check_label_spellings(model, target, len({cell for _, _, cell, *_ in found}))
    lines = []
    for value, rule_id, cell, *totals in found:
        key = spell_cell(value), leaves[rule_id], spell_cell(cell)
        tally = sums.tally(totals, needed=is_label(spell_cell(cell)))
        lines.append((*key, tally.rows, tally.weight, tally.squares))
    return totals_of(["cell", "leaf", "truth", *TALLY], lines)


def is_bad_weighting(relation: Relation, role: str, cell: str) -> str:
    """SQL for whether a cell is not a valid "count" or "weight"."""
    test = f"{cell} IS NULL OR {cell} < 0 OR {cell} = {relation.sql.value(inf)}"
    return f"{test} OR {cell} <> FLOOR({cell})" if role == "count" else test


def grouped_by(relation: Relation, by: str | None) -> tuple[str, int]:
    """SQL for a row's `GroupCell`, and how many there are at most. That takes a scan of its own."""
    sql = relation.sql
    if by is None:
        return sql.dialect.text.format("NULL"), 1
    cell = relation.label_cell(by)
    if relation.is_text(by):
        has_time = sql.matches.format(f"({cell})", sql.value(DATE_AND_TIME))
        day = f"regexp_replace({cell}, {sql.value(TIME_OF_DAY)}, '')"
        cell = f"CASE WHEN {has_time} THEN {day} ELSE {cell} END"
    [(found,)] = relation.connection.query(
        f"SELECT COUNT(cell) FROM (SELECT DISTINCT {cell} AS cell FROM {relation.rows} "
        f"LIMIT {MOST_GROUP_CELLS + 2}) AS t"
    )
    check_group_cells(by, found)
    return cell, found + 1


def count_distribution(model: Model, relation: Relation, weighting: Weighting) -> Distribution:
    missing: Counter[str] = Counter()
    unseen: Counter[str] = Counter()
    # Each test, with the counter and the name under which its rows are added up.
    tests = []
    dialect, named = relation.sql.dialect, model.named_values
    for name, feature in model.tested.items():
        is_text = relation.is_text(relation.sample.find(name, feature.any_case))
        column = _column(relation, feature)
        value = prepare_column(dialect, feature, column, may_be_empty=is_text).inline()
        tests.append((f"({value}) IS NULL", missing, name))
        if has_categories(feature):
            known = [*named[name], *(spelling for spelling, _ in feature.spellings)]
            test = f"NOT IN ({listed(category(dialect, each) for each in known)})"
            tests.append((f"({value}) {test if known else 'IS NOT NULL'}", unseen, name))
    sums = WeightingSums(relation, weighting)
    flags = [f"CASE WHEN {test} THEN 1 ELSE 0 END" for test, _, _ in tests]
    scored, rule, carried = scored_rows(model, relation, [*flags, *sums.cells])
    flags, cells = carried[: len(tests)], carried[len(tests) :]
    aggregates = [*(f"SUM({flag} * {cells[0]})" for flag in flags), *sums.aggregates(cells)]
    query = f"SELECT {rule}, {listed(aggregates)} FROM {scored} GROUP BY 1"
    positions = leaves_by_id(model)
    leaves = {}
    for rule_id, *totals in relation.connection.query(query):
        leaves[positions[rule_id]] = sums.tally(totals[len(tests) :])
        for (_, counter, name), rows in zip(tests, totals[: len(tests)], strict=True):
            counter[name] += int(rows)
    return Distribution(leaves, missing, unseen)


@dataclass(frozen=True)
class WeightingSums:
    """Adds up counts and weights, and looks for bad cells among them in the same scan."""

    relation: Relation
    weighting: Weighting

    @property
    def cells(self) -> list[str]:
        """SQL for a row's count and its weight."""
        return [
            "1" if name is None else self.relation.value(Feature(name, "number", False))
            for name in (self.weighting.count, self.weighting.weight)
        ]

    def aggregates(self, cells: Sequence[str]) -> list[str]:
        """What `tally` reads. Each column adds its number of bad cells, and one of them."""
        count, weight = cells
        aggregates = [f"SUM({count})", f"SUM({count} * {weight})"]
        aggregates.append(f"SUM({count} * {weight} * {weight})")
        for role in self.weighting.columns:
            cell = count if role == "count" else weight
            is_bad = is_bad_weighting(self.relation, role, cell)
            aggregates.append(f"COUNT(CASE WHEN {is_bad} THEN 1 END)")
            aggregates.append(f"MIN(CASE WHEN {is_bad} THEN {cell} END)")
        return [*aggregates, "COUNT(*)"]

    def tally(self, totals: Sequence[Any], needed: bool = True) -> Tally:
        """From the `aggregates` of a group. If it is not `needed`, it may have bad cells."""
        rows, weight, squares, *checks, stored_rows = totals
        columns = self.weighting.columns.items()
        for (role, name), bad, cell in zip(columns, checks[::2], checks[1::2], strict=True):
            if bad and needed:
                raise bad_weighting_cell(self.relation.where, role, name, cell)
            if bad:
                return Tally(stored_rows if role == "count" else int(rows))
        return Tally(int(rows), float(weight), float(squares))


def leaves_by_id(model: Model) -> dict[str, int]:
    return {rule.id: rule.position for rule in rules(model)}


def scored_rows(
    model: Model, relation: Relation, carried: Sequence[str]
) -> tuple[str, str, list[str]]:
    """What follows FROM, and its columns for the rule's id and for each `carried` expression."""
    dialect = relation.sql.dialect
    prefix = "treegen"
    while any(name.casefold().startswith(prefix) for name in model.tested):
        prefix += "_"
    names = [f"{prefix}_{at}" for at in range(len(carried))]
    columns = [f"{value} AS {name}" for value, name in zip(carried, names, strict=True)]
    for feature in model.tested.values():
        alias = identifier(dialect, column_name(dialect, feature))
        columns.append(f"{_column(relation, feature)} AS {alias}")
    rows = f"{prefix}_rows"
    settings = Settings(
        rows, ("rule",), dialect=dialect.name, output_name=prefix, keep=tuple(names)
    )
    scored = (
        f"(WITH {rows} AS (SELECT {listed(columns)} FROM {relation.rows}) "
        f"SELECT * FROM (\n{compile_model(model, 'sql', settings)}) AS generated) AS scored"
    )
    return scored, f"{prefix}_rule", names


def _column(relation: Relation, feature: Feature) -> Code:
    name = relation.sample.find(feature.name, feature.any_case)
    dialect, column = relation.sql.dialect, relation.columns[name]
    if relation.is_text(name):
        # The generated query refuses types such as uuid, which training reads as their text.
        return Code(dialect.text.format(column))
    if not takes_only_text(dialect, feature):
        return column
    # A column that holds only NULL may have been given any type, which the query would refuse.
    failure = Cell(dialect, feature, column).failure(as_kind="text")
    return Code(dialect.text.format(f"CASE WHEN {column} IS NOT NULL THEN {failure} END"))
