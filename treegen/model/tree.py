"""The one intermediate form: ordered rules, then a tree in which every route is already decided.

Nodes are stored flat, in preorder, and point to their children by position. A forward loop thus
meets parents first and a backward loop children first, and comparing, copying or pickling a
deep model never recurses.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from treegen.model.expressions import Expression, listed_values
from treegen.model.features import Feature, Value
from treegen.model.options import Options

Label = str | int | float | bool


@dataclass(frozen=True, slots=True)
class Cut:
    """A split by thresholds: a number takes the first branch `i` with `x <= thresholds[i]`.

    A greater number takes branch `len(thresholds)`. One further branch exists only when it is
    the route for missing values.
    """

    feature: str
    # Finite and strictly rising.
    thresholds: tuple[float, ...]
    # The branch that a missing value takes, and whether training saw any here.
    missing: int
    saw_missing: bool = False


@dataclass(frozen=True)
class Match:
    """A split by value: branch `i` takes the values in `groups[i]`."""

    feature: str
    # Disjoint, each sorted. The `unseen` or the `missing` branch may have an empty group.
    groups: tuple[tuple[Value, ...], ...]
    # The branch for a value in no group.
    unseen: int
    missing: int
    saw_missing: bool = False

    @cached_property
    def branch_of(self) -> Mapping[Value, int]:
        return {value: branch for branch, group in enumerate(self.groups) for value in group}


Split = Cut | Match


@dataclass(frozen=True, slots=True)
class Node:
    # A leaf's answer; None on a split, and on a leaf where a bare nested dict has no answer.
    label: Label | None = None
    # Training rows per class, in the order of `Model.classes`; empty where unknown.
    counts: tuple[int, ...] = ()
    # Their summed row weights; empty for an unweighted model. Version 1 included class weights.
    weights: tuple[float, ...] = ()
    split: Split | None = None
    # Positions in `Model.nodes`, one per branch.
    children: tuple[int, ...] = ()
    # Smoothed probabilities, from `rounded_estimate`; empty where the counts speak for themselves.
    estimate: tuple[float, ...] = ()
    # Whether a person has marked this split or label as one that retraining must keep.
    locked: bool = False

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def weight(self) -> float:
        return sum(self.weights or self.counts)

    @property
    def probabilities(self) -> tuple[float, ...]:
        """The estimate, or else each class's share of the weight; empty without counts."""
        if self.estimate:
            return self.estimate
        total = self.weight or 1
        return tuple(part / total for part in self.weights or self.counts)


@dataclass(frozen=True, slots=True)
class OrderedRule:
    """Answers a row that meets `when` and no earlier rule."""

    name: str | None
    when: Expression
    # Of its leaf in `Model.nodes`. That has no counts, and so no probabilities, if it has no rows.
    position: int
    # Whether training made it. A rule that a person wrote keeps its label under any cutoff.
    learned: bool = False


@dataclass(frozen=True, repr=False)
class Model:
    """Ordered rules, then a decision tree. An unsound one cannot be made: see `validation`."""

    target: str
    # Sorted and distinct.
    classes: tuple[Label, ...]
    features: tuple[Feature, ...]
    # The tree in preorder (see `preorder`), then the leaf of each ordered rule.
    nodes: tuple[Node, ...]
    # None for a tree that treegen did not train.
    options: Options | None = None
    # What a bare nested dict answers where it has no branch. Its leaves already hold it.
    default: Label | None = None
    # What the tree is sized for: "label" or "probability".
    objective: str = "label"
    # The class of interest, and the probability from which a leaf answers it: see `cutoffs`.
    positive: Label | None = None
    cutoff: float | None = None
    # The tree answers, and counts, only the rows that meet none of these. See `ordered`.
    ordered: tuple[OrderedRule, ...] = ()
    # The overrides changed after the rows were counted. The counts still give each leaf's
    # probabilities, but no longer say how many rows it answers, so nothing may show them.
    outdated_counts: bool = False

    def __post_init__(self) -> None:
        from treegen.model.validation import validate

        validate(self)

    @cached_property
    def tree_nodes(self) -> tuple[Node, ...]:
        return self.nodes[: len(self.nodes) - len(self.ordered)]

    @cached_property
    def overall(self) -> Node:
        """The counts of all training rows: the root's, and those that ordered rules took."""
        parts = [self.nodes[0], *(self.nodes[rule.position] for rule in self.ordered)]
        parts = [node for node in parts if node.counts]
        if len(parts) < 2:
            return self.nodes[0]
        counts = tuple(map(sum, zip(*(node.counts for node in parts), strict=True)))
        weights = tuple(map(sum, zip(*(node.weights for node in parts), strict=True)))
        return Node(counts=counts, weights=weights)

    @cached_property
    def n_leaves(self) -> int:
        """Ordered rules and leaves, without those that a nested dict or a CASE leaves unsaid."""
        if self.ordered and self.tree_nodes == (Node(),):
            return len(self.ordered)
        leaves = sum(node.split is None for node in self.nodes)
        return leaves - sum(map(self.ends_in_default, self.nodes))

    def ends_in_default(self, node: Node) -> bool:
        """Whether the last branch only gives a bare dict's default for what the others omit."""
        if node.split is None or node.counts or len(node.children) == 1:
            return False
        last = self.nodes[node.children[-1]]
        if last.split or last.label != self.default:
            return False
        if isinstance(node.split, Cut):
            return node.split.missing > len(node.split.thresholds)
        return not node.split.groups[-1]

    @cached_property
    def depths(self) -> tuple[int, ...]:
        """The number of splits above each node."""
        depths = [0] * len(self.nodes)
        for position, node in enumerate(self.nodes):
            for child in node.children:
                depths[child] = depths[position] + 1
        return tuple(depths)

    @cached_property
    def depth(self) -> int:
        return max(self.depths)

    @property
    def has_counts(self) -> bool:
        return bool(self.nodes[0].counts)

    @cached_property
    def can_abstain(self) -> bool:
        """Whether some leaf has no label, as in a bare nested dict without a default."""
        return any(node.label is None and not node.split for node in self.nodes)

    @cached_property
    def tested(self) -> Mapping[str, Feature]:
        """The features that some rule or split asks for, by name, in column order."""
        names = {node.split.feature for node in self.nodes if node.split}
        names.update(listed_values(rule.when for rule in self.ordered))
        return {feature.name: feature for feature in self.features if feature.name in names}

    @cached_property
    def named_values(self) -> Mapping[str, tuple[Value, ...]]:
        """For each tested feature, its categories and whatever else a split or a rule names."""
        named = {name: set(feature.categories) for name, feature in self.tested.items()}
        for node in self.nodes:
            if isinstance(node.split, Match):
                named[node.split.feature].update(*node.split.groups)
        for name, values in listed_values(rule.when for rule in self.ordered).items():
            named[name].update(values)
        return {name: tuple(sorted(values)) for name, values in named.items()}

    @cached_property
    def trained_with_missing(self) -> frozenset[str]:
        """The features for which training met a missing value at some split."""
        splits = (node.split for node in self.nodes)
        return frozenset(split.feature for split in splits if split and split.saw_missing)

    def correct_rows(self, leaf: Node) -> int:
        """The training rows in a leaf that have its label; 0 where it has no counts or label."""
        if not leaf.counts or leaf.label is None:
            return 0
        return leaf.counts[self.classes.index(leaf.label)]

    def to_dict(self) -> Any:
        """The tree as `{feature: {value: subtree or label}}`; a lone leaf is just its label.

        With ordered rules it is the tree that gives the same labels, which can be far larger.
        """
        from treegen.formats.nested import to_dict

        return to_dict(self)

    def _repr_mimebundle_(self, **_: object) -> Mapping[str, str]:
        """How a notebook draws the model."""
        from treegen.emit.lowering.picture import notebook_bundle

        return notebook_bundle(self)

    def __str__(self) -> str:
        from treegen.model.describing.display import as_tree

        return as_tree(self).removesuffix("\n")

    def __repr__(self) -> str:
        return f"<treegen.Model of {self.target!r}: {self.n_leaves} leaves, depth {self.depth}>"


def preorder(nodes: Sequence[Node] | Mapping[int, Node], root: int = 0) -> tuple[Node, ...]:
    """The tree under `root`, renumbered for `Model.nodes`. A shared subtree is copied."""
    ordered: list[Node] = []
    children: list[list[int]] = []
    stack = [(root, -1)]
    while stack:
        source, parent = stack.pop()
        if parent >= 0:
            children[parent].append(len(ordered))
        node = nodes[source]
        stack.extend((child, len(ordered)) for child in reversed(node.children))
        ordered.append(node)
        children.append([])
    return tuple(
        replace(node, children=tuple(below)) if below else node
        for node, below in zip(ordered, children, strict=True)
    )


def rounded_estimate(probabilities: Sequence[float]) -> tuple[float, ...]:
    """Four significant digits each. The largest takes what the others leave, so the sum is 1."""
    from decimal import Decimal

    rounded = [Decimal(f"{probability:.4g}") for probability in probabilities]
    largest = max(range(len(rounded)), key=probabilities.__getitem__)
    rounded[largest] += 1 - sum(rounded)
    return tuple(map(float, rounded))
