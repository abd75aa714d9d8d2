"""The ordered rules, then the smallest tree that gives the same results with no idle test."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from treegen.model import Cut, Match, Model, Split, Value
from treegen.model.assembling import builder
from treegen.model.conditions import Condition, any_value, union_of_lists
from treegen.model.expressions import ALWAYS, NEVER, And, Expression, Predicate
from treegen.model.nodes import Branch, reachable_branches

# The values that some features may still have, each as a list.
Known = Mapping[str, Condition]


class Subtree(NamedTuple):
    # Equal for trees that ask the same questions and give the same results.
    shape: int
    # The fewest levels of nesting that it can be written in.
    nesting: int = 0
    split: Split | None = None
    children: tuple["Subtree", ...] = ()
    # A leaf's result, and the positions of the model's leaves that it stands for.
    result: Hashable = None
    leaves: tuple[int, ...] = ()
    # Of the ordered rule whose leaf this is.
    name: str | None = None


class Simplified(NamedTuple):
    # Each rule's condition and leaf. The tree answers the rows that meet none.
    ordered: list[tuple[Expression, Subtree]]
    tree: Subtree


def simplify(model: Model, result: Callable[[int], Hashable], narrowed: bool = False) -> Simplified:
    """`result` gives what the output returns for the leaf at a position.

    Unless `narrowed`, no rule is shortened by what those before it decide, so that a new override
    changes no other line.
    """
    shapes: dict[Hashable, int] = {}
    possible = {name: any_value(feature) for name, feature in model.tested.items()}

    # Recursion is safe here: two frames a level, and a model has at most 200 levels.
    def visit(position: int) -> Subtree:
        node = model.nodes[position]
        if node.split is None:
            answer = result(position)
            return Subtree(
                shapes.setdefault((answer,), len(shapes)), 0, None, (), answer, (position,)
            )
        name = node.split.feature
        before = possible[name]
        branches = []
        for condition, child in reachable_branches(node.split, node.children, before):
            possible[name] = condition
            branches.append((condition, visit(child)))
        possible[name] = before
        if isinstance(node.split, Cut) and before.only is None:
            split, children = _cut(name, branches)
        else:
            known = node.split.groups[node.split.unseen] if isinstance(node.split, Match) else ()
            split, children = _match(name, branches, known)
        if len(children) == 1:
            return children[0]
        key = (routes(split), tuple(child.shape for child in children))
        *_, second, first = sorted(child.nesting for child in children)
        return Subtree(shapes.setdefault(key, len(shapes)), max(first, second + 1), split, children)

    ordered: list[tuple[Expression, Subtree]] = []
    known: Known = {name: each for name, each in possible.items() if each.only is not None}
    for rule in model.ordered:
        when, _, if_false = narrow(rule.when, known)
        if narrowed:
            known = if_false
        leaf = visit(rule.position)._replace(name=rule.name)
        if when == ALWAYS:
            return Simplified(ordered, leaf)
        if when != NEVER:
            ordered.append((when, leaf))
    possible.update(known)
    return Simplified(ordered, visit(0))


def walk(tree: Subtree) -> Iterator[Subtree]:
    """The tree and all below it, in preorder."""
    stack = [tree]
    while stack:
        tree = stack.pop()
        yield tree
        stack += reversed(tree.children)


def routes(split: Split) -> Hashable:
    """All that decides where a simplified split sends a value."""
    if isinstance(split, Cut):
        return split.feature, split.thresholds, split.missing, "cut"
    return split.feature, split.groups[:-1], split.missing


def _cut(name: str, branches: list[Branch[Subtree]]) -> tuple[Split, tuple[Subtree, ...]]:
    fused = builder.fuse(name, Cut, branches, attrgetter("split", "children"))
    joined = builder.join(builder.in_range_order(fused), attrgetter("shape"))
    conditions, twins = zip(*builder.in_range_order(joined), strict=True)
    return builder.cut_from(name, conditions, len(joined) - 1), tuple(map(_merged, twins))


def _match(
    name: str, branches: list[Branch[Subtree]], known: tuple[Value, ...]
) -> tuple[Split, tuple[Subtree, ...]]:
    """Branches in the order of their values, and last the one that takes all the rest.

    That one lists the `known` values that reach it, which no test needs and a comment may show.
    """
    listed = []
    rest = None
    for condition, tree in builder.fuse(name, Match, branches, attrgetter("split", "children")):
        if condition.only is None:
            rest = tree.shape
            values = frozenset(filter(condition.__contains__, known))
            listed.append((Condition(values, missing=condition.missing), tree))
        else:
            listed.append((condition, tree))
    joined = builder.join(listed, attrgetter("shape"))
    joined.sort(key=lambda branch: sorted(branch[0].only or ()))

    def claim_to_be_last(branch: Branch[list[Subtree]]) -> tuple[bool, bool, int]:
        condition, trees = branch
        return trees[0].shape == rest, condition.missing, len(condition.only or ())

    last = max(reversed(joined), key=claim_to_be_last)
    conditions, twins = zip(*(each for each in joined if each is not last), last, strict=True)
    return builder.match_from(name, conditions, len(joined) - 1), tuple(map(_merged, twins))


def _merged(twins: list[Subtree]) -> Subtree:
    """One tree for several of the same shape, whose leaves stand for all of theirs."""
    if len(twins) == 1:
        return twins[0]
    below = zip(*(twin.children for twin in twins), strict=True)
    return twins[0]._replace(
        children=tuple([_merged(list(alike)) for alike in below]),
        leaves=tuple(leaf for twin in twins for leaf in twin.leaves),
    )


class Narrowed(NamedTuple):
    expression: Expression
    if_true: Known
    if_false: Known


def narrow(expression: Expression, known: Known) -> Narrowed:
    """An ordered rule's condition without the tests that what is `known` has already decided.

    Only features that are down to a list of values are tracked, as in a type checker's narrowing.
    TypeScript refuses a comparison whose answer it knows.
    """
    if isinstance(expression, Predicate):
        return _narrow_predicate(expression, known)
    is_and = isinstance(expression, And)
    deciding, neutral = (NEVER, ALWAYS) if is_and else (ALWAYS, NEVER)
    parts, exits, going_on = [], [], known
    for written in expression.parts:
        part, if_true, if_false = narrow(written, going_on)
        if part == deciding:
            return Narrowed(deciding, known, known)
        if part != neutral:
            parts.append(part)
            exits.append(if_false if is_and else if_true)
            going_on = if_true if is_and else if_false
    if not parts:
        return Narrowed(neutral, known, known)
    joined = parts[0] if len(parts) == 1 else type(expression)(tuple(parts))
    if is_and:
        return Narrowed(joined, going_on, _either(exits))
    return Narrowed(joined, _either(exits), going_on)


def _narrow_predicate(predicate: Predicate, known: Known) -> Narrowed:
    name, condition = predicate.feature, predicate.condition
    possible = known.get(name, Condition())
    inside = possible & condition
    if inside.is_empty or inside == possible:
        return Narrowed(NEVER if inside.is_empty else ALWAYS, known, known)
    if_true = known if inside.only is None else {**known, name: inside}
    if possible.only is not None:
        others = frozenset(value for value in possible.only if value not in condition)
    elif condition == Condition(excluded=condition.excluded, missing=condition.missing):
        others = condition.excluded
    else:
        return Narrowed(predicate, if_true, known)
    outside = Condition(others, missing=possible.missing and not condition.missing)
    return Narrowed(predicate, if_true, {**known, name: outside})


def _either(cases: Sequence[Known]) -> Known:
    """What is known where any one of the cases holds."""
    return {
        name: union_of_lists([case[name] for case in cases])
        for name in cases[0]
        if all(name in case for case in cases)
    }
