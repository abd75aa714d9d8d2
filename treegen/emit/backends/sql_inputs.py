"""The part of a query that reads the table: a value for each tested column, and the guards."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from treegen.code import Code
from treegen.emit.backends.sql_names import Names
from treegen.emit.lowering.steps import Step, features_in
from treegen.emit.settings import Settings
from treegen.errors import TreegenError
from treegen.model import Feature, Model, Value
from treegen.sql.cells import constants_for
from treegen.sql.columns import SAFE_TYPES, Arm, Prepared, prepare_column
from treegen.sql.dialects import Dialect


class PreparedColumn(NamedTuple):
    name: Code
    value: Prepared
    # On the constructs that no earlier column has.
    notes: list[Code]


class QueryInputs(NamedTuple):
    # Of the step that holds the `columns`.
    name: Code
    # Whether each test prepares its own column, as there is no such step.
    at_each_test: bool
    constants: dict[Code, Code]
    columns: list[PreparedColumn]
    # The arms of one CASE, which is NULL unless it stops the query.
    guards: list[Arm]
    guard_notes: list[Code]
    # What the step calls that CASE, and how a test refers to it; None where no step holds one.
    guard_name: Code
    bad_cell: Code | None
    # How a test refers to each feature, among the rules and among the outputs.
    operands: dict[str, Code]
    operands_in_outputs: dict[str, Code]


def query_inputs(
    model: Model, settings: Settings, dialect: Dialect, names: Names, steps: list[Step]
) -> QueryInputs:
    features = features_in(model.features, steps)
    at_each_test = settings.expression or dialect.prepares_in == "tests"
    if at_each_test:
        # There it is shorter for each test to list the other spellings.
        features = [replace(feature, spellings=()) for feature in features]
    types = feature_types(model, settings)
    constants = {} if settings.expression else constants_for(dialect, features, types)
    constant_names = {name: names.ours(name) for name in constants}
    owner = "" if dialect.layout == "aliases" else f"{names.unused('c')}."
    referred_to = {name: Code(owner + ours) for name, ours in constant_names.items()}
    prepared = _prepared(model, dialect, names, steps, features, types, referred_to)

    step = names.unused("features")
    of_step = f"{step}." if dialect.layout == "joins" and dialect.prepares_in == "join" else ""
    unsaid = list(dialect.notes)
    columns, guards, operands = [], [], {}
    for name, whole in prepared.items():
        own_guards, value = whole.guards_apart()
        guards += own_guards
        if at_each_test and any(arm.failure for arm in value.arms):
            guards.append(_nested_guard(value))
        alias = names.prepared(name)
        operands[name] = value.inline(checked=False) if at_each_test else Code(of_step + alias)
        columns.append(PreparedColumn(alias, value, _notes(unsaid, value.inline())))
    in_outputs = operands
    if dialect.prepares_in == "subquery":
        in_outputs = {name: column.inline(checked=False) for name, column in prepared.items()}
    guard_name = names.ours("bad_cell")
    return QueryInputs(
        name=step,
        at_each_test=at_each_test,
        constants={constant_names[name]: value for name, value in constants.items()},
        columns=columns,
        guards=guards,
        guard_notes=_notes(unsaid, " ".join(guard.when + guard.then for guard in guards)),
        guard_name=guard_name,
        bad_cell=Code(of_step + guard_name) if guards and not at_each_test else None,
        operands=operands,
        operands_in_outputs=in_outputs,
    )


def _nested_guard(value: Prepared) -> Arm:
    """A guard for a column whose failing arms depend on the arms before them."""
    arms = (f"WHEN {arm.when} THEN {arm.failure or 'NULL'}" for arm in value.arms)
    return Arm(Code(f"CASE {' '.join(arms)} END IS NOT NULL"), Code("NULL"))


def _notes(unsaid: list[tuple[str, str]], text: str) -> list[Code]:
    """A few words on each construct that a reader would stumble on, taken from those unsaid."""
    found = [(construct, note) for construct, note in unsaid if construct in text]
    for each in found:
        unsaid.remove(each)
    return [Code(note) for _, note in found]


def _prepared(
    model: Model,
    dialect: Dialect,
    names: Names,
    steps: list[Step],
    features: list[Feature],
    types: Mapping[str, str],
    constants: Mapping[str, Code],
) -> dict[str, Prepared]:
    tests = [test for step in steps for test in step.tests]
    tells_missing = {test.feature.name for test in tests if test.names_missing}
    nan_passes = {test.feature.name for test in tests if test.op in dialect.nan_passes}
    named: dict[str, set[Value]] = {feature.name: set() for feature in features}
    for test in tests:
        named[test.feature.name].update(test.values if test.op in ("in", "not in") else ())

    def column(feature: Feature) -> Prepared:
        name = feature.name
        spellings = tuple((other, its) for other, its in feature.spellings if its in named[name])
        # An ordered rule may name a value that training never listed.
        categories = tuple(sorted(named[name].union(feature.categories)))
        return prepare_column(
            dialect,
            replace(
                feature,
                spellings=spellings,
                categories=categories if model.ordered else feature.categories,
            ),
            names.source(name),
            column_type=types.get(name),
            constants=constants,
            may_be_empty=name in model.trained_with_missing,
            tells_missing=name in tells_missing,
            nan_passes=name in nan_passes,
        )

    return {feature.name: column(feature) for feature in features}


def declared_types(settings: Settings) -> dict[str, str]:
    types = {}
    for entry in settings.column_types:
        name, separator, column_type = entry.rpartition(": ")
        if not separator or column_type not in SAFE_TYPES:
            raise TreegenError(
                f"column_types holds {entry!r}; write a name and a type, as in 'age: integer'. "
                f"The types are {', '.join(SAFE_TYPES)}"
            )
        types[name] = column_type
    return types


def feature_types(model: Model, settings: Settings) -> dict[str, str]:
    """The declared types by the model's own names, as an unquoted name has no case."""
    declared = declared_types(settings)
    columns = {name: feature.column_among(declared) for name, feature in model.tested.items()}
    return {name: declared[column] for name, column in columns.items() if column is not None}
