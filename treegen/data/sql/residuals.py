"""The residuals of a model of the mean, summed inside an engine by one GROUP BY."""

import math

import polars as pl

from treegen.data.cells import spell_cell
from treegen.data.distribution import Weighting
from treegen.data.numeric_target import MOST_SHAPES, cleaned_target, infinite_target, plain_target
from treegen.data.residuals import (
    CENTRE_ROWS,
    HUGE,
    RESIDUAL_COLUMNS,
    SCALE_DOWN,
    SCALE_UP,
    TINY,
    Residuals,
    answers_of,
    centre_of,
)
from treegen.data.sql.outcomes import WeightingSums, grouped_by, leaves_by_id, scored_rows
from treegen.data.sql.relation import Relation
from treegen.data.sql.syntax import Sql, listed
from treegen.data.totals import totals_of
from treegen.model import Feature, Model


def sum_residuals(
    model: Model, relation: Relation, weighting: Weighting, target: str, by: str | None
) -> Residuals:
    sql, weights = relation.sql, WeightingSums(relation, weighting)
    value = relation.value(_target(model, relation, target))
    centre = _centre(relation, value, *weights.cells)
    group_cell, _ = grouped_by(relation, by)
    rows = _answered_rows(model, relation, group_cell, value, *weights.cells)
    columns = [
        *_scaled_gap(sql, "answer", "answer"),
        *_scaled_gap(sql, "centre", _exact(sql, centre)),
    ]
    gaps = sql.fence.format(f"SELECT g, leaf, y, n, w, {listed(columns)} FROM {rows}")
    sums = [*_sums("answer"), *_sums("centre"), *weights.aggregates(["n", "w"])]
    groups = relation.connection.query(
        f"SELECT g, leaf, MIN(y), MAX(y), {listed(sums)} FROM {gaps} AS t "
        "GROUP BY g, leaf, answer_scale, centre_scale, y IS NULL"
    )
    lines, skipped = [], 0
    for cell, leaf, low, high, *found in groups:
        deviations, totals = found[:8], found[8:]
        if low is None:
            skipped += weights.tally(totals, needed=False).rows
            continue
        for end in filter(math.isinf, (low, high)):
            raise infinite_target(relation.where, target, end)
        tally = weights.tally(totals)
        lines.append((spell_cell(cell), leaf, *deviations, tally.rows, tally.weight, tally.squares))
    return Residuals(totals_of(RESIDUAL_COLUMNS, lines), centre, skipped)


def _target(model: Model, relation: Relation, name: str) -> Feature:
    """Text takes a scan of its own, for the least and the greatest cell of each shape."""
    plain = plain_target(model, name)
    if not relation.is_text(name):
        return plain
    ends = relation.connection.query(
        f"SELECT MIN(cell), MAX(cell) FROM (SELECT {relation.cell(name)} AS cell "
        f"FROM {relation.rows}) AS t GROUP BY TRANSLATE(cell, '123456789', '000000000') "
        f"LIMIT {MOST_SHAPES}"
    )
    cells = pl.Series([cell for pair in ends for cell in pair], dtype=pl.String)
    return cleaned_target(plain, relation.sample, cells.sort())


def _centre(relation: Relation, value: str, count: str, weight: str) -> float:
    first = relation.connection.query(
        f"SELECT y FROM (SELECT {value} AS y, {count} * {weight} AS w FROM {relation.rows}) AS t "
        f"WHERE y IS NOT NULL AND w > 0 LIMIT {CENTRE_ROWS}"
    )
    return centre_of(target for (target,) in first)


def _answered_rows(model: Model, relation: Relation, *carried: str) -> str:
    """What follows FROM, with the `leaf`, its `answer`, and the `carried` as `g`, `y`, `n`, `w`.

    The answers are joined, because the generated query may round them.
    """
    sql, answers = relation.sql, answers_of(model)
    scored, rule, (group, value, count, weight) = scored_rows(model, relation, carried)
    routed = sql.fence.format(
        f"SELECT {rule} AS id, {group} AS g, {value} AS y, {count} AS n, {weight} AS w "
        f"FROM {scored}"
    )
    spelled = [(rule_id, at, repr(answers[at])) for rule_id, at in leaves_by_id(model).items()]
    leaves = sql.fence.format(
        f"SELECT id, leaf, {sql.double('spelled')} AS answer "
        f"FROM {sql.table('t', 'id, leaf, spelled', spelled)}"
    )
    return f"{routed} AS routed JOIN {leaves} AS leaves ON routed.id = leaves.id"


def _scaled_gap(sql: Sql, name: str, origin: str) -> list[str]:
    """Two columns: a row's scale, and its target minus `origin` at that scale."""
    size = f"GREATEST(ABS(y), ABS({origin}))"
    is_huge, is_tiny = f"{size} > {_exact(sql, HUGE)}", f"{size} < {_exact(sql, TINY)}"
    down, up = _exact(sql, SCALE_DOWN), _exact(sql, SCALE_UP)
    scale = f"CASE WHEN {is_huge} THEN {down} WHEN {is_tiny} THEN {up} ELSE 1 END"

    def scaled(number: str) -> str:
        # PostgreSQL stops at an underflow, and beside a huge number a small one changes nothing.
        return f"CASE WHEN {is_huge} AND ABS({number}) < 1 THEN 0 ELSE {number} * {scale} END"

    return [f"{scale} AS {name}_scale", f"{scaled('y')} - {scaled(origin)} AS {name}_gap"]


def _sums(name: str) -> list[str]:
    """From the columns of `_scaled_gap`, the four that `Deviations.unscaled` reads."""
    gap = f"{name}_gap"
    terms = (gap, f"ABS({gap})", f"{gap} * {gap}")
    return [f"{name}_scale", *(f"SUM(n * w * {term})" for term in terms)]


def _exact(sql: Sql, number: float) -> str:
    """Cast from text, as an engine may take a bare literal for a decimal."""
    return sql.double(sql.value(repr(number)))
