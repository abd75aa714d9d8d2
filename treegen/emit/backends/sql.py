"""One SELECT with one nested CASE. Several outputs are looked up from its rule's number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

from treegen.code import Code, comment
from treegen.emit.backends.sql_checks import check_query, warn_if_long, warn_if_not_upper
from treegen.emit.backends.sql_names import Names
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.simplify import simplify
from treegen.emit.lowering.steps import Step, features_in, steps_of, with_spellings_listed
from treegen.emit.settings import Settings
from treegen.errors import TreegenError
from treegen.model import Feature, Model, Value
from treegen.model.describing.wording import value_in_words
from treegen.model.outputs import OutputColumn, output_columns, output_values
from treegen.model.rules import Rule
from treegen.sql import spelling
from treegen.sql.cells import shared_value
from treegen.sql.columns import SAFE_TYPES, Prepared, prepare_column
from treegen.sql.dialects import Dialect, dialect_named

# Up to about this many values, PostgreSQL steps through an array as fast as it indexes JSON.
_LONG_LIST = 32


class PreparedColumn(NamedTuple):
    name: Code
    value: Prepared
    # On the constructs that no earlier column has.
    notes: list[Code]


class Case(NamedTuple):
    name: Code
    steps: list[Step]
    # The columns that it reads, by the names that the query gives them.
    columns: list[PreparedColumn]
    # Those that must be checked before the first test, as they are prepared at every test.
    guards: list[Prepared]


class OutputLookup(NamedTuple):
    name: Code
    # In the order of the rules' numbers.
    values: Sequence[Value | None]
    # What stands around the list.
    before: Code
    after: Code


def prepare(forms: Forms, settings: Settings, *, from_with: bool = False) -> TemplateInput:
    """from_with: the table is a WITH clause that the caller writes above the query."""
    model = forms.model
    dialect = dialect_named(settings.dialect)
    outputs = output_columns(model, settings.outputs, settings.output_name)
    names = Names(model, settings, dialect, outputs)
    check_query(model, settings, dialect, [names.output(output.name) for output in outputs])
    steps, numbered = _lowered(forms, settings, dialect, outputs)
    features = features_in(model, steps)
    layout = dialect.layout if features and not settings.expression else "inline"
    joins = len(numbered) > 1 and dialect.lookup in ("values", "union")
    values, constants = names.unused("x"), names.unused("constants")
    types = feature_types(model, settings)
    shared = None if settings.expression else shared_value(dialect, features, types)
    shared = shared and shared._replace(name=names.unused(shared.name))

    if layout == "inline":
        # There it is shorter for each test to list the other spellings.
        steps = list(map(with_spellings_listed, steps))
        features = [replace(feature, spellings=()) for feature in features]
    # SQLite's json_each brings columns of its own, such as id and type.
    bare = layout == "inline" or (dialect.bare_columns and not joins)
    sources = {feature.name: names.source(feature.name, bare) for feature in features}
    shared_name = Code(f"{constants}.{shared.name}") if shared else None
    prepared = _prepared(model, dialect, steps, features, sources, types, shared_name)

    aliases = {name: _alias(names, layout, name) for name in prepared}
    operands = aliases
    if layout == "lateral":
        operands = {name: Code(f"{values}.{alias}") for name, alias in aliases.items()}
    elif layout == "inline":
        operands = {name: column.inline(checked=False) for name, column in prepared.items()}
    notes: list[Code] = []
    columns = []
    for feature in features:
        column = prepared[feature.name]
        new = [note for note in _notes(dialect, feature, column) if note not in notes]
        columns.append(PreparedColumn(aliases[feature.name], column, new))
        notes += new
    guards = [column for column in prepared.values() if layout == "inline" and column.can_fail]

    answers = zip(*(output_values(rule, outputs) for rule in numbered), strict=True)
    listed = list(zip(map(names.heading, outputs), answers, strict=False))
    matched = names.unused("matched")
    lookups = []
    if not numbered:
        cases = [Case(names.heading(outputs[0]), steps, columns, guards)]
    elif len(numbered) == 1:
        cases = [Case(name, _constant(steps, each[0]), [], []) for name, each in listed]
    else:
        cases = [Case(_number_name(names, layout), steps, columns, guards)]
        number = cases[0].name if layout == "aliases" else f"{matched}.{cases[0].name}"
        lookups = [_lookup(dialect, name, each, number) for name, each in listed]

    # Numbers alone cost less to convert at each test than once for every row.
    has_text = any(feature.kind == "text" for feature in features)
    fields = {
        "dialect": Code(dialect.title),
        "layout": layout,
        "row": names.row,
        "values": values,
        "matched": matched,
        "packed_row": Code(dialect.packed_row.format(names.row)),
        "lateral": Code(dialect.lateral),
        "lateral_end": Code(dialect.lateral_end),
        "has_text": has_text,
        "table": names.table_name(names.table),
        "after_with": from_with,
        "drop_hidden_columns": not from_with and any(map(names.is_hidden, prepared)),
        "view": names.view and names.table_name(names.view),
        "label_column": names.output(settings.output_name),
        "cases": cases,
        "columns": columns,
        "notes": notes,
        "constants": constants,
        "shared": shared,
        "lookups": lookups,
        "lookup": {
            "kind": dialect.lookup,
            "table": names.unused("rules"),
            "join": Code(dialect.join) if joins else None,
        },
        "labels": [value_in_words(rule.leaf.label) for rule in numbered] if lookups else [],
    }
    filters: dict[str, Any] = {
        "literal": partial(spelling.label, dialect),
        "identifier": names.identifier,
        "comment": comment,
        # psycopg and PyMySQL take % for a parameter, even in a comment.
        "note": lambda leaf: Code(leaf.note.replace("%", " percent")),
        "operand": lambda feature: operands[feature.name],
        "threshold": cache(partial(spelling.number, dialect)),
        "category": partial(spelling.category, dialect),
    }
    if dialect.folds_to_upper and not settings.fold_case:
        tables = [] if settings.expression or from_with else spelling.name_parts(names.table)
        stored = [names.columns.get(name, name) for name in (*prepared, *(settings.keep or ()))]
        warn_if_not_upper(dialect, [*stored, *tables])
    # dbt makes a view of a model unless told otherwise.
    is_view = from_with or bool(settings.view)
    return TemplateInput(filters, fields, partial(warn_if_long, dialect, settings, is_view))


def _lowered(
    forms: Forms, settings: Settings, dialect: Dialect, outputs: Sequence[OutputColumn]
) -> tuple[list[Step], list[Rule]]:
    """Steps that end in the one output, or else in numbers, from 1, for the rules returned."""
    counts = settings.counts and "label" in settings.outputs
    lowered = partial(steps_of, forms.model, counts=counts, max_depth=dialect.max_depth)
    if settings.outputs == ("label",):
        return lowered(forms.by_label), []
    if len(outputs) == 1:
        results = {rule.position: output_values(rule, outputs)[0] for rule in forms.rules}
        return lowered(simplify(forms.model, results.__getitem__)), []
    steps, numbered = [], []
    for step in lowered(forms.by_leaf):
        if step.leaf:
            numbered.append(forms.rule_at[step.leaf.result])
            steps.append(step._replace(leaf=step.leaf._replace(result=len(numbered))))
        else:
            steps.append(step)
    return steps, numbered


def _lookup(
    dialect: Dialect, name: Code, values: Sequence[Value | None], number: str
) -> OutputLookup:
    pick = dialect.pick
    if len(values) > _LONG_LIST and any(isinstance(value, str) for value in values):
        pick = dialect.pick_from_long_text or pick
    before, after = (Code(part.format(number)) for part in pick)
    return OutputLookup(name, values, before, after)


def _constant(steps: list[Step], value: Value | None) -> list[Step]:
    """The steps of a tree that is one leaf, with another result."""
    return [step._replace(leaf=step.leaf._replace(result=value)) for step in steps if step.leaf]


def _alias(names: Names, layout: str, name: str) -> Code:
    # An alias in WITH would hide its column, and SQLite drops the names true and false.
    if layout == "aliases" or (layout == "subquery" and name.lower() in ("true", "false")):
        return names.marked(name)
    return names.identifier(name)


def _number_name(names: Names, layout: str) -> Code:
    name = names.unused("rule_number")
    return names.marked(name) if layout == "aliases" else name


def _prepared(
    model: Model,
    dialect: Dialect,
    steps: list[Step],
    features: list[Feature],
    sources: Mapping[str, Code],
    types: Mapping[str, str],
    shared_name: Code | None,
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
            sources[name],
            column_type=types.get(name),
            shared_name=shared_name,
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


def _notes(dialect: Dialect, feature: Feature, column: Prepared) -> list[Code]:
    """A few words on each construct that a reader would stumble on."""
    text = column.inline()
    notes = [note for construct, note in dialect.notes if construct in text]
    if feature.trim.strip(" "):
        notes.insert(0, "Text is trimmed of padding, such as tabs and no-break spaces.")
    return [Code(note) for note in notes]
