"""A hand-written SQL CASE as a model, and a bare SQL condition as an expression."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import inf

from sqlglot import exp

from treegen.errors import TreegenError
from treegen.formats.nested import default_as_given
from treegen.formats.sql.columns import TestedColumns
from treegen.formats.sql.conditions import ConditionReader
from treegen.formats.sql.file import SqlFile, WrittenCase
from treegen.formats.sql.syntax import Clause, Syntax, deep_recursion, parse_case, parse_condition
from treegen.model import Computed, Cut, Feature, Label, Match, Model, Node, Split, preorder
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.ordered import Entry, with_ordered
from treegen.model.conditions import Condition
from treegen.model.describing.wording import quoted
from treegen.model.expressions import ALWAYS, Expression, Predicate, all_of, rewritten
from treegen.model.limits import MAX_DEPTH
from treegen.model.tree import regions
from treegen.model.values import sorted_classes


@dataclass(frozen=True)
class _When:
    """A WHEN, or with the condition `ALWAYS` the ELSE that ends every CASE."""

    when: Expression
    then: "Label | list[_When] | None"
    name: str | None = None


def read_case(file: SqlFile, case: WrittenCase, default: Label | None = None) -> Model:
    """Ordered rules, and the ELSE as a lone leaf. `default` stands in for any ELSE left out."""
    with deep_recursion():
        syntax, columns = parse_case(case), TestedColumns(file.only_table)
        if not isinstance(syntax.tree, exp.Case):
            raise TreegenError(f"line {case.line}: the SQL is not valid as a CASE")
        if default is not None:
            default = default_as_given(default, list(_constants(syntax.tree, syntax)))
        reader = ConditionReader(syntax, columns)
        branches = _branches(syntax.tree, syntax, iter(syntax.clauses), reader, default)
        by_key = columns.features()
        features = {feature.name: feature for feature in by_key.values()}
        branches = _bound(branches, by_key)
        *entries, otherwise = _flattened(branches, ALWAYS, None)
        nodes = _as_tree(branches, features) if _is_nested(branches) else None
    labels = [entry.leaf.label for entry in (*entries, otherwise)]
    classes = sorted_classes(label for label in labels if label is not None)
    target, tested = case.name or "label", tuple(features.values())
    rest = Model(target, classes, tested, (otherwise.leaf,), default=default, sql=case.key)
    if nodes:
        tree = replace(rest, nodes=nodes)
        # As ordered rules, a branch that nothing reaches is kept and can be reported.
        if len(list(regions(tree))) == len(nodes):
            return tree
    return with_ordered(rest, entries)


def read_condition(text: str, model: Model | None = None) -> tuple[Expression, list[Feature]]:
    """A condition such as `age < 18`, and its columns with the types of their constants.

    Only of a `model` that is a CASE may it test expressions too, under that model's names.
    """
    columns = TestedColumns()
    with deep_recursion():
        try:
            syntax = parse_condition(text)
        except TreegenError as error:
            if "\n" in text.strip():
                raise
            raise TreegenError(re.sub(r"^line \d+: ", "", str(error))) from None
        condition = ConditionReader(syntax, columns).read(syntax.tree)
        features = columns.features(model.features if model else ())
        for feature in features.values():
            if feature.is_expression and not (model and model.sql):
                raise TreegenError(
                    f"{quoted(feature.name)} is not a column, nor a test of one against a constant "
                    "of its type. Text goes in 'quotes', and a name with signs in it in "
                    '"double quotes"'
                )
        named = rewritten(
            condition, lambda test: replace(test, feature=features[test.feature].name)
        )
    return named, list(features.values())


def _constants(case: exp.Case, syntax: Syntax) -> Iterator[Label]:
    for result in filter(None, [*(when.args["true"] for when in case.args["ifs"]), _else(case)]):
        if isinstance(result := result.unnest(), exp.Case):
            yield from _constants(result, syntax)
        elif not isinstance(label := _label(result, syntax), Computed | None):
            yield label


def _else(case: exp.Case) -> exp.Expr | None:
    return case.args.get("default")


def _label(result: exp.Expr, syntax: Syntax) -> Label | None:
    operand = syntax.operand(result)
    return operand.constant.value if operand.constant else Computed(operand.text, operand.key)


def _branches(
    case: exp.Case,
    syntax: Syntax,
    clauses: Iterator[Clause],
    reader: ConditionReader,
    default: Label | None,
) -> list[_When]:
    def read(condition: exp.Expr, result: exp.Expr | None) -> _When:
        clause = next(clauses)
        if result is None:
            raise TreegenError(f"line {clause.line}: the WHEN has no THEN")
        when = reader.read(condition)
        if isinstance(result := result.unnest(), exp.Case):
            return _When(when, _branches(result, syntax, clauses, reader, default), clause.name)
        return _When(when, _label(result, syntax), clause.name)

    branches = []
    for when in case.args["ifs"]:
        # `CASE x WHEN 1` is short for `CASE WHEN x = 1`.
        test = exp.EQ(this=case.this, expression=when.this) if case.this else when.this
        branches.append(read(test, when.args.get("true")))
    otherwise = _else(case)
    return [*branches, read(exp.true(), otherwise) if otherwise else _When(ALWAYS, default)]


def _bound(branches: list[_When], features: Mapping[str, Feature]) -> list[_When]:
    """With each column's name and type, which are known only once every test is read."""
    return [
        _When(
            bound_to(branch.when, features),
            _bound(branch.then, features) if isinstance(branch.then, list) else branch.then,
            branch.name,
        )
        for branch in branches
    ]


def _flattened(branches: list[_When], within: Expression, outer: str | None) -> Iterator[Entry]:
    """An inner CASE ends in an ELSE, so no row leaves it and no condition needs to be negated."""
    for branch in branches:
        when = all_of([within, branch.when])
        name = ": ".join(filter(None, [outer, branch.name])) or None
        if isinstance(branch.then, list):
            yield from _flattened(branch.then, when, name)
        else:
            yield Entry(when, Node(branch.then), name)


def _is_nested(branches: list[_When]) -> bool:
    """Whether ordered rules would have to repeat a condition."""
    *whens, otherwise = branches
    if any(isinstance(branch.then, list) for branch in whens):
        return True
    return isinstance(otherwise.then, list) and _is_nested(otherwise.then)


def _as_tree(root: list[_When], features: Mapping[str, Feature]) -> tuple[Node, ...] | None:
    """None unless every WHEN is one split and has no name, which a tree could not keep."""
    nodes: dict[int, Node] = {}
    stack: list[tuple[int, int, Label | list[_When] | None]] = [(0, 0, root)]
    count = 1
    while stack:
        position, depth, result = stack.pop()
        if not isinstance(result, list):
            nodes[position] = Node(result)
            continue
        first, *rest = result
        if not rest:
            stack.append((position, depth, first.then))
            continue
        when = first.when
        if first.name or depth == MAX_DEPTH or not isinstance(when, Predicate):
            return None
        if (found := _as_split(features[when.feature], when.condition)) is None:
            return None
        split, met = found
        yes, no = count, count + 1
        count += 2
        nodes[position] = Node(split=split, children=(yes, no) if met == 0 else (no, yes))
        stack += [(yes, depth + 1, first.then), (no, depth + 1, rest)]
    return preorder(nodes)


def _as_split(feature: Feature, condition: Condition) -> tuple[Split, int] | None:
    """A split in two, and the branch that holds the condition's values."""
    bounds = tuple(bound for bound in (condition.gt, condition.le) if abs(bound) < inf)
    values = tuple(sorted(condition.listed))
    if len(bounds) + bool(values) > 1:
        return None
    met = 0 if condition.le < inf or condition.only is not None else 1
    missing = met if condition.missing else 1 - met
    if bounds:
        return Cut(feature.name, bounds, missing), met
    return Match(feature.name, (values, ()), 1, missing), met
