"""A hand-written SQL CASE as a model, and a bare SQL condition as an expression."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf

from sqlglot import exp

from treegen.errors import TreegenError
from treegen.formats.nested import default_as_given
from treegen.formats.sql_conditions import ConditionReader
from treegen.formats.sql_syntax import Clause, deep_recursion, parse_expression, parse_query
from treegen.model import Cut, Feature, Label, Match, Model, Node, Split, preorder
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.ordered import Entry, with_ordered
from treegen.model.conditions import Condition
from treegen.model.expressions import ALWAYS, Expression, Predicate, all_of
from treegen.model.limits import MAX_DEPTH
from treegen.model.tree import regions
from treegen.model.values import sorted_classes


@dataclass(frozen=True)
class _When:
    """A WHEN, or with the condition `ALWAYS` the ELSE that ends every CASE."""

    when: Expression
    then: "Label | list[_When] | None"
    name: str | None = None


def from_sql(text: str, default: Label | None = None) -> Model:
    """Ordered rules, and the ELSE as a lone leaf. `default` stands in for any ELSE left out."""
    with deep_recursion():
        statement, clauses = parse_query(text)
        reader = ConditionReader()
        case, target = _only_case(statement, reader)
        if default is not None:
            default = default_as_given(default, list(_labels(case, reader)))
        branches = _branches(case, iter(clauses), reader, default)
        features = {feature.name: feature for feature in reader.features()}
        *entries, otherwise = _flattened(branches, ALWAYS, None)
        labels = [entry.leaf.label for entry in (*entries, otherwise)]
        classes = sorted_classes(label for label in labels if label is not None)
        nodes = _as_tree(branches, features) if _is_nested(branches) else None
    columns = tuple(features.values())
    if nodes:
        tree = Model(target, classes, columns, nodes, default=default)
        # As ordered rules, a branch that nothing reaches is kept and can be reported.
        if len(list(regions(tree))) == len(nodes):
            return tree
    typed = [entry._replace(when=bound_to(entry.when, features)) for entry in entries]
    return with_ordered(Model(target, classes, columns, (otherwise.leaf,), default=default), typed)


def read_condition(text: str) -> tuple[Expression, list[Feature]]:
    """A condition such as `age < 18`, and its columns with the types of their constants."""
    reader = ConditionReader()
    with deep_recursion():
        try:
            return reader.read(parse_expression(text)), list(reader.features())
        except TreegenError as error:
            if "\n" in text.strip():
                raise
            raise TreegenError(re.sub(r"^line \d+: ", "", str(error))) from None


def _only_case(statement: exp.Expr, reader: ConditionReader) -> tuple[exp.Case, str]:
    """The CASE and the name of its result."""
    statement = statement.unnest()
    results = [statement]
    if isinstance(statement, exp.Select):
        for key, clause in statement.args.items():
            node = clause[0] if clause and isinstance(clause, list) else clause
            from_a_table = isinstance(node, exp.From) and isinstance(node.this, exp.Table)
            if isinstance(node, exp.Expr) and key != "expressions" and not from_a_table:
                raise reader.error(node, "is not supported; keep the SELECT to one CASE and a FROM")
        results = statement.expressions
    cases: list[tuple[exp.Case, str]] = []
    for result in results:
        value = result.unalias().unnest()
        if isinstance(value, exp.Case) and not cases:
            cases.append((value, result.alias or "label"))
        elif not isinstance(value, exp.Column | exp.Star):
            raise reader.error(value, "is not supported; only plain columns may join the one CASE")
    if not cases:
        raise reader.error(statement, "has no CASE")
    return cases[0]


def _labels(case: exp.Case, reader: ConditionReader) -> Iterator[Label]:
    for result in filter(None, [*(when.args["true"] for when in case.args["ifs"]), _else(case)]):
        if isinstance(result := result.unnest(), exp.Case):
            yield from _labels(result, reader)
        elif (label := _label(result, reader)) is not None:
            yield label


def _else(case: exp.Case) -> exp.Expr | None:
    return case.args.get("default")


def _label(result: exp.Expr, reader: ConditionReader) -> Label | None:
    return reader.constant(result, "THEN and ELSE take a label or another CASE")


def _branches(
    case: exp.Case, clauses: Iterator[Clause], reader: ConditionReader, default: Label | None
) -> list[_When]:
    def read(condition: exp.Expr, result: exp.Expr | None) -> _When:
        clause = next(clauses)
        reader.line = clause.line
        when = reader.read(condition)
        if result is None:
            raise TreegenError(f"line {clause.line}: the WHEN has no THEN")
        if isinstance(result := result.unnest(), exp.Case):
            return _When(when, _branches(result, clauses, reader, default), clause.name)
        return _When(when, _label(result, reader), clause.name)

    branches = []
    for when in case.args["ifs"]:
        # `CASE x WHEN 1` is short for `CASE WHEN x = 1`.
        test = exp.EQ(this=case.this, expression=when.this) if case.this else when.this
        branches.append(read(test, when.args.get("true")))
    otherwise = _else(case)
    return [*branches, read(exp.true(), otherwise) if otherwise else _When(ALWAYS, default)]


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
        when = bound_to(first.when, features)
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
