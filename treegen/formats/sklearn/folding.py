"""Runs of two-way tests on one feature, joined into one split, less what no row can reach."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from treegen.model import Cut, Feature, Node, Split, Value, preorder
from treegen.model.assembling import builder
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.model.rules import Branch, Region, any_value


def check_size(*, depth: int, leaves: int) -> None:
    check_limit("levels", depth, MAX_DEPTH, "fit the tree with max_depth")
    check_limit("leaves", leaves, MAX_LEAVES, "fit the tree with max_leaf_nodes")


def fold(nodes: Sequence[Node], features: Mapping[str, Feature]) -> tuple[Node, ...]:
    """A tree, in preorder, with the same label and probabilities for every row."""

    def split_of(node: Node) -> tuple[Split | None, list[Node]]:
        return node.split, [nodes[child] for child in node.children]

    folded = [nodes[0]]
    leaves = 1
    stack: list[tuple[int, Region, int]] = [(0, {}, 0)]
    while stack:
        position, region, depth = stack.pop()
        node = folded[position]
        if node.split is None:
            continue
        name = node.split.feature
        possible = region.get(name) or any_value(features[name])
        branches = builder.fuse(name, type(node.split), [(possible, node)], split_of)
        by_range = isinstance(node.split, Cut) and possible.only is None
        branches = builder.in_range_order(branches) if by_range else _grouped(branches)
        if len(branches) == 1:
            folded[position] = branches[0][1]
            stack.append((position, region, depth))
            continue
        leaves += len(branches) - 1
        check_size(depth=depth + 1, leaves=leaves)
        children = tuple(range(len(folded), len(folded) + len(branches)))
        split = _split(node.split, branches, by_range)
        folded[position] = replace(node, split=split, children=children)
        for child, (condition, below) in zip(children, branches, strict=True):
            folded.append(below)
            stack.append((child, {**region, name: condition}, depth + 1))
    return preorder(folded)


def _grouped(branches: list[Branch[Node]]) -> list[Branch[Node]]:
    """One branch for all the leaves that say the same: by value, then missing, then the rest."""

    def outcome(node: Node) -> Hashable:
        return id(node) if node.split else (node.label, node.probabilities)

    def order(branch: Branch[Node]) -> tuple[bool, bool, Value]:
        values = branch[0].only
        return values is None, not values, min(values or [0])

    joined = builder.join(branches, outcome)
    return sorted(((condition, _summed(alike)) for condition, alike in joined), key=order)


def _summed(alike: list[Node]) -> Node:
    # Several branches may lead to one node, whose rows count once.
    nodes = list({id(node): node for node in alike}.values())
    counts = tuple(map(sum, zip(*(node.counts for node in nodes), strict=True)))
    weights = tuple(map(sum, zip(*(node.weights for node in nodes), strict=True)))
    return replace(nodes[0], counts=counts, weights=weights)


def _split(first: Split, branches: list[Branch[Node]], by_range: bool) -> Split:
    conditions = [condition for condition, _ in branches]
    # Missing or unseen values that cannot arrive here still need a route.
    usual = max(range(len(branches)), key=lambda index: branches[index][1].rows)
    if not by_range and conditions[-1].only is None:
        usual = len(branches) - 1
    split_from = builder.cut_from if by_range else builder.match_from
    split = split_from(first.feature, conditions, usual)
    # scikit-learn does not record where it saw missing values, but a special route suggests it.
    seen = first.saw_missing and conditions[split.missing].missing
    return replace(split, saw_missing=seen or split.missing != usual)
