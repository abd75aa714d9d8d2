"""One SELECT: the columns, then the rules as one nested CASE, then the outputs."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from treegen.code import Code, comment, joined
from treegen.emit.backends.sql_checks import check_query, warn_if_long, warn_if_not_upper
from treegen.emit.backends.sql_inputs import QueryInputs, query_inputs
from treegen.emit.backends.sql_names import Names
from treegen.emit.environment import TemplateInput
from treegen.emit.lowering.forms import Forms
from treegen.emit.lowering.returns import Returns, label_types, what_leaves_return
from treegen.emit.lowering.steps import Step, steps_of, with_spellings_listed
from treegen.emit.settings import Settings
from treegen.model import Model
from treegen.model.describing.wording import value_in_words
from treegen.model.outputs import OutputColumn, output_columns, output_values
from treegen.model.rules import Rule
from treegen.sql import spelling
from treegen.sql.dialects import Dialect, dialect_named
from treegen.sql.wrapping import WIDTH, wrapped

_BIGQUERY_TYPES = {str: "STRING", bool: "BOOL", int: "INT64", float: "FLOAT64"}


class Selected(NamedTuple):
    name: Code
    # None for a label that follows from the probability.
    value: Code | None
    # False for a column that has that name already.
    is_renamed: bool = True


class RulesTable(NamedTuple):
    name: Code
    key: Code
    # What stands around the rows.
    before: Code
    after: Code
    rows: list[Code]


def prepare(forms: Forms, settings: Settings, *, from_with: bool = False) -> TemplateInput:
    """from_with: the table is a WITH clause that the caller writes above the query."""
    model = forms.model
    dialect = dialect_named(settings.dialect)
    outputs = output_columns(model, settings.outputs, settings.output_name)
    returns = what_leaves_return(forms, settings.outputs)
    has_table = returns.kind == "rule" and len(outputs) > 1
    has_joins = dialect.layout == "joins" or (dialect.layout == "aliases" and has_table)
    names = Names(model, settings, dialect, outputs, has_joins)
    check_query(model, settings, dialect, [names.output(output.name) for output in outputs])
    steps = steps_of(
        model,
        returns.simplified,
        counts=settings.counts and (len(outputs) > 1 or "label" in settings.outputs),
        rates=returns.kind != "probability",
        max_depth=dialect.max_depth,
    )
    inputs = query_inputs(model, settings, dialect, names, steps)
    if inputs.at_each_test:
        steps = list(map(with_spellings_listed, steps))
    is_constant = steps[0].kind == "answer"
    # With one output, or one leaf, nothing needs to be named before it is selected.
    result = None if len(outputs) == 1 or is_constant else _result_name(names, returns, outputs)
    scored = names.unused("scored")
    value = result
    if result and dialect.layout == "joins":
        value = Code(dialect.lateral_value.format(table=scored, name=result))
    elif result and dialect.layout == "steps" and returns.kind == "rule":
        value = Code(f"{scored}.{result}")

    def answer(leaf: Any) -> Code:
        """What a leaf of the CASE gives."""
        if returns.kind == "probability":
            return spelling.probability(_probability(leaf, returns))
        if returns.kind == "label":
            return _cell(dialect, outputs[0], leaf)
        return _cells(dialect, leaf, outputs)[0] if len(outputs) == 1 else _rule_id(dialect, leaf)

    rules = None
    if is_constant:
        selected = _from_only_leaf(
            dialect, names, outputs, forms.rule_at[returns.simplified.tree.leaves[0]]
        )
    elif value and returns.cutoff:
        selected = _from_probability(dialect, names, outputs, value, returns.cutoff.position)
    elif value:
        rules = _rules_table(dialect, names, outputs, steps)
        selected = _from_table(dialect, names, outputs, rules)
    else:
        selected = []
    spelled = {"name": result, "table": scored}
    cast = _typed(dialect, outputs[0], "{}") if returns.kind == "label" else "{}"
    fields = {
        "dialect": Code(dialect.title),
        "layout": "joins" if is_constant else dialect.layout,
        "prepares_in": "tests" if inputs.at_each_test else dialect.prepares_in,
        "table": names.table_name(names.table),
        "view": names.view and names.table_name(names.view),
        "after_with": from_with,
        "drop_hidden_columns": not from_with and any(map(names.is_hidden, inputs.operands)),
        "row": names.row,
        "features": inputs.name,
        "scored": scored,
        "constants_name": names.unused("constants"),
        "constants_alias": names.unused("c"),
        "packed_row": dialect.packed_row and Code(dialect.packed_row.format(names.row)),
        "unpacked_row": Code(dialect.unpacked_row.format(names.row)),
        "lateral": [Code(part.format(**spelled)) for part in dialect.lateral],
        "has_joins": has_joins,
        "names_row": dialect.packed_row == "{}" or any(map(names.is_qualified, inputs.operands)),
        "lints": _lints(model, dialect, settings),
        "unites_rows": dialect.unites_rows,
        "materialized": Code(dialect.materialized),
        "constants": inputs.constants,
        "names_padding": bool({names.ours("padding"), names.ours("spaces")} & {*inputs.constants}),
        "columns": inputs.columns,
        "guards": inputs.guards,
        "guard_name": inputs.guard_name,
        "bad_cell": inputs.bad_cell,
        "guard_notes": inputs.guard_notes,
        "steps": steps,
        # What stands before the CASE, and after it.
        "cast": [Code(part) for part in cast.split("{}")],
        "result": result or names.heading(outputs[0]),
        "value": value,
        "cutoff": returns.cutoff,
        "overrides": steps[: returns.overrides],
        "rules": rules,
        "outputs": selected,
        "label_column": names.output(settings.output_name),
        "width": WIDTH,
    }
    filters: dict[str, Any] = {
        "literal": partial(spelling.label, dialect),
        "identifier": names.identifier,
        "comment": comment,
        "answer": answer,
        "note": partial(_note, shows_label=rules is not None),
        "operand": partial(_operand, inputs),
        "threshold": cache(partial(spelling.number, dialect)),
        "probability": spelling.probability,
        "category": partial(spelling.category, dialect),
        "wrapped": partial(wrapped, dialect),
    }
    if dialect.folds_to_upper and not settings.fold_case:
        tables = [] if settings.expression or from_with else spelling.name_parts(names.table)
        read = (*inputs.operands, *(settings.keep or ()))
        warn_if_not_upper(dialect, [*(names.columns.get(name, name) for name in read), *tables])
    # dbt makes a view of a model unless told otherwise.
    is_view = from_with or bool(settings.view)
    return TemplateInput(filters, fields, partial(warn_if_long, dialect, settings, is_view))


def _lints(model: Model, dialect: Dialect, settings: Settings) -> list[Code]:
    """The rules of sqlfluff that the query cannot follow."""
    # The outputs have a documented order, and the table's columns are not known.
    lints = ["ST06", *dialect.lints, *(["AM04"] if settings.keep is None else [])]
    if model.can_abstain:
        # ELSE NULL says that the model gives no answer there, and carries that leaf's comment.
        lints.append("ST01")
    return [Code(lint) for lint in sorted(lints)]


def _operand(inputs: QueryInputs, feature: Any, in_outputs: bool = False) -> Code:
    return (inputs.operands_in_outputs if in_outputs else inputs.operands)[feature.name]


def _result_name(names: Names, returns: Returns, outputs: Sequence[OutputColumn]) -> Code:
    """What the query calls the value of its CASE."""
    if returns.cutoff is None:
        return names.ours("rule_id")
    probabilities = [output for output in outputs if output.kind == "probability"]
    return names.before_output(probabilities[returns.cutoff.position])


def _probability(result: Rule | float, returns: Returns) -> float | None:
    if not isinstance(result, Rule):
        return result
    shares = result.leaf.probabilities
    return shares[returns.cutoff.position] if shares and returns.cutoff else None


def _note(step: Step, shows_label: bool) -> Code:
    """The comment on a step's line."""
    examples = step.examples and f"e.g. {comment(step.examples)}"
    if step.leaf is None:
        return Code(examples)
    note = ": ".join(filter(None, (step.leaf.note and examples, step.leaf.note)))
    if shows_label:
        label = comment(value_in_words(step.leaf.result.leaf.label))
        note = "; ".join(filter(None, (label, note)))
    # psycopg and PyMySQL take % for a parameter, even in a comment.
    return Code(note.replace("%", " percent").strip())


def _rule_id(dialect: Dialect, rule: Rule) -> Code:
    return spelling.literal(dialect, rule.id)


def _cell(dialect: Dialect, output: OutputColumn, value: Any) -> Code:
    if output.kind == "reason":
        return spelling.long_text(dialect, value)
    if output.kind == "probability":
        return spelling.probability(value)
    return spelling.mean(value) if output.is_double else spelling.label(dialect, value)


def _cells(dialect: Dialect, rule: Rule, outputs: Sequence[OutputColumn]) -> list[Code]:
    return list(map(partial(_cell, dialect), outputs, output_values(rule, outputs)))


def _typed(dialect: Dialect, output: OutputColumn, value: str) -> Code:
    """Most engines take a plain decimal for a DECIMAL."""
    return Code(dialect.decimal_as_double.format(value) if output.is_double else value)


def _from_only_leaf(
    dialect: Dialect, names: Names, outputs: Sequence[OutputColumn], rule: Rule
) -> list[Selected]:
    cells = zip(outputs, _cells(dialect, rule, outputs), strict=True)
    return [Selected(names.heading(each), _typed(dialect, each, cell)) for each, cell in cells]


def _from_probability(
    dialect: Dialect, names: Names, outputs: Sequence[OutputColumn], value: Code, positive: int
) -> list[Selected]:
    def selected(output: OutputColumn) -> Code | None:
        if output.kind == "label":
            return None
        brackets = "({})" if dialect.column_as_double else "{}"
        share = value if output.index == positive else brackets.format(f"1 - {value}")
        return _typed(dialect, output, share)

    values = {names.heading(output): selected(output) for output in outputs}
    return [Selected(name, value, is_renamed=value != name) for name, value in values.items()]


def _rules_table(
    dialect: Dialect, names: Names, outputs: Sequence[OutputColumn], steps: list[Step]
) -> RulesTable:
    """A row for each rule, in the order of the CASE: its id, and then the other outputs."""
    listed = [output for output in outputs if output.kind != "rule"]
    rules: list[Rule] = [step.leaf.result for step in steps if step.leaf]
    name, key = names.unused("rules"), names.unused("rule_id")
    columns = [key, *map(names.heading, listed)]
    types = ["STRING", *(_bigquery_type(output, rules[0].model) for output in listed)]
    spelled = {
        "name": name,
        "columns": ", ".join(columns),
        "typed_columns": ", ".join(map(" ".join, zip(columns, types, strict=True))),
    }
    before, after = (Code(part.format(**spelled)) for part in dialect.rules_table)
    # It goes on from the word WITH, or from the end of the clause before it.
    before = Code(wrapped(dialect, before, len("WITH ")).lstrip())
    rows = [
        joined(", ", [_rule_id(dialect, rule), *_cells(dialect, rule, listed)]) for rule in rules
    ]
    return RulesTable(name, key, before, after, rows)


def _bigquery_type(output: OutputColumn, model: Model) -> str:
    kinds = label_types(model) if output.kind == "label" else {str}
    return _BIGQUERY_TYPES[float if output.is_double or float in kinds else kinds.pop()]


def _from_table(
    dialect: Dialect, names: Names, outputs: Sequence[OutputColumn], rules: RulesTable
) -> list[Selected]:
    def selected(output: OutputColumn) -> Selected:
        heading = names.heading(output)
        column = rules.key if output.kind == "rule" else heading
        value = _typed(dialect, output, f"{rules.name}.{column}")
        return Selected(heading, value, is_renamed=value != f"{rules.name}.{heading}")

    return list(map(selected, outputs))
