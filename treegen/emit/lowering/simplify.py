"""The ordered rules, then the smallest tree that gives the same results with no idle test."""

from collections.abc import Callable, Hashable, Iterator
from operator import attrgetter
from typing import NamedTuple

from treegen.emit.lowering.narrowing import Known, narrow
from treegen.model import Cut, Match, Model, Split, Value
from treegen.model.assembling import builder
from treegen.model.expressions import ALWAYS, NEVER, Expression
from treegen.model.rules import Branch, Condition, any_value, reachable_branches


class Tree(NamedTuple):
    # Equal for trees that ask the same questions and give the same results.
    shape: int
    # The fewest levels of nesting that it can be written in.
    nesting: int = 0
    split: Split | None = None
    children: tuple["Tree", ...] = ()
    # A leaf's result, and the positions of the model's leaves that it stands for.
    result: Hashable = None
    leaves: tuple[int, ...] = ()
    # Of the ordered rule whose leaf this is.
    name: str | None = None


class Simplified(NamedTuple):
    # Each rule's condition and leaf. The tree answers the rows that meet none.
    ordered: list[tuple[Expression, Tree]]
    tree: Tree


def simplify(model: Model, result: Callable[[int], Hashable]) -> Simplified:
    """`result` gives what the output returns for the leaf at a position."""
    shapes: dict[Hashable, int] = {}
    possible = {name: any_value(feature) for name, feature in model.tested.items()}

    # Recursion is safe here: two frames a level, and a model has at most 200 levels.
    def visit(position: int) -> Tree:
        node = model.nodes[position]
        if node.split is None:
            answer = result(position)
            return Tree(shapes.setdefault((answer,), len(shapes)), 0, None, (), answer, (position,))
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
        return Tree(shapes.setdefault(key, len(shapes)), max(first, second + 1), split, children)

    ordered: list[tuple[Expression, Tree]] = []
    known: Known = {name: each for name, each in possible.items() if each.only is not None}
    for rule in model.ordered:
        when, _, known = narrow(rule.when, known)
        leaf = visit(rule.position)._replace(name=rule.name)
        if when == ALWAYS:
            return Simplified(ordered, leaf)
        if when != NEVER:
            ordered.append((when, leaf))
    possible.update(known)
    return Simplified(ordered, visit(0))


def walk(tree: Tree) -> Iterator[Tree]:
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


def _cut(name: str, branches: list[Branch[Tree]]) -> tuple[Split, tuple[Tree, ...]]:
    fused = builder.fuse(name, Cut, branches, attrgetter("split", "children"))
    joined = builder.join(builder.in_range_order(fused), attrgetter("shape"))
    conditions, twins = zip(*builder.in_range_order(joined), strict=True)
    return builder.cut_from(name, conditions, len(joined) - 1), tuple(map(_merged, twins))


def _match(
    name: str, branches: list[Branch[Tree]], known: tuple[Value, ...]
) -> tuple[Split, tuple[Tree, ...]]:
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

    def claim_to_be_last(branch: Branch[list[Tree]]) -> tuple[bool, bool, int]:
        condition, trees = branch
        return trees[0].shape == rest, condition.missing, len(condition.only or ())

    last = max(reversed(joined), key=claim_to_be_last)
    conditions, twins = zip(*(each for each in joined if each is not last), last, strict=True)
    return builder.match_from(name, conditions, len(joined) - 1), tuple(map(_merged, twins))


def _merged(twins: list[Tree]) -> Tree:
    """One tree for several of the same shape, whose leaves stand for all of theirs."""
    if len(twins) == 1:
        return twins[0]
    below = zip(*(twin.children for twin in twins), strict=True)
    return twins[0]._replace(
        children=tuple([_merged(list(alike)) for alike in below]),
        leaves=tuple(leaf for twin in twins for leaf in twin.leaves),
    )
