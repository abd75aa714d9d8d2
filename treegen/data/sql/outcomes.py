"""Where a model sends the rows in an engine. The generated query routes them, in one scan."""

from collections import Counter
from collections.abc import Sequence

from treegen.code import Code
from treegen.data.cells import spell_cell
from treegen.data.distribution import Distribution, has_categories
from treegen.data.schema.roles import check_label_spellings, most_label_spellings
from treegen.data.sql.relation import Relation
from treegen.data.sql.syntax import listed
from treegen.emit import Settings, compile_model
from treegen.model import Feature, Model
from treegen.model.rules import rules
from treegen.sql.columns import prepare_column
from treegen.sql.spelling import category, column_name, identifier


def count_outcomes(
    model: Model, relation: Relation, target: str
) -> Counter[tuple[int, str | None]]:
    leaves = _leaves(model)
    scored, rule, [truth] = _scored(model, relation, [relation.label_cell(target)])
    pairs = relation.connection.query(
        f"SELECT {rule}, {truth}, COUNT(*) FROM {scored} "
        f"GROUP BY 1, 2 LIMIT {len(leaves) * most_label_spellings(model) + 1}"
    )
    check_label_spellings(model, target, len({cell for _, cell, _ in pairs}))
    outcomes: Counter[tuple[int, str | None]] = Counter()
    for rule_id, cell, rows in pairs:
        outcomes[leaves[rule_id], spell_cell(cell)] += rows
    return outcomes


def count_distribution(model: Model, relation: Relation) -> Distribution:
    missing: Counter[str] = Counter()
    unseen: Counter[str] = Counter()
    # Each test, with the counter and the name under which its rows are added up.
    tests = []
    dialect, named = relation.sql.dialect, model.named_values
    for name, feature in model.tested.items():
        value = prepare_column(dialect, feature, _column(relation, feature)).inline()
        tests.append((f"({value}) IS NULL", missing, name))
        if has_categories(feature):
            known = [*named[name], *(spelling for spelling, _ in feature.spellings)]
            test = f"NOT IN ({listed(category(dialect, each) for each in known)})"
            tests.append((f"({value}) {test if known else 'IS NOT NULL'}", unseen, name))
    flags = ["1", *(f"CASE WHEN {test} THEN 1 END" for test, _, _ in tests)]
    scored, rule, carried = _scored(model, relation, flags)
    counts = listed(f"COUNT({flag})" for flag in carried)
    query = f"SELECT {rule}, {counts} FROM {scored} GROUP BY 1"
    positions = _leaves(model)
    leaves: Counter[int] = Counter()
    for rule_id, rows, *passed in relation.connection.query(query):
        leaves[positions[rule_id]] = rows
        for (_, counter, name), count in zip(tests, passed, strict=True):
            counter[name] += count
    return Distribution(leaves, missing, unseen)


def _leaves(model: Model) -> dict[str, int]:
    return {rule.id: rule.position for rule in rules(model)}


def _scored(model: Model, relation: Relation, carried: Sequence[str]) -> tuple[str, str, list[str]]:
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
    column = relation.columns[name]
    # The generated query refuses types such as uuid, which training reads as their text.
    return Code(relation.sql.dialect.text.format(column)) if relation.is_text(name) else column
