"""The one intermediate form: ordered rules, then a tree in which every route is already decided.

Nodes are stored flat, in preorder, and point to their children by position. A forward loop thus
meets parents first and a backward loop children first, and comparing, copying or pickling a
deep model never recurses.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isfinite
from typing import Any

from treegen.errors import TreegenError, option
from treegen.model import validation
from treegen.model.conditions import Region, any_value
from treegen.model.describing.wording import quoted, region_in_words, rule_title
from treegen.model.expressions import ALWAYS, NEVER, listed_values
from treegen.model.features import Computed, Feature, Label, Value
from treegen.model.held_out import HeldOutFigures
from treegen.model.limits import MAX_CLASSES, MAX_COLUMNS, MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.model.nodes import Cut, Match, Node, OrderedRule, reachable_branches
from treegen.model.options import OBJECTIVES, Options
from treegen.model.values import checked_text, sorted_classes


@dataclass(frozen=True, repr=False)
class Model:
    """Ordered rules, then a decision tree. An unsound one cannot be made: see `_validate`."""

    target: str
    # Sorted and distinct. A model of the mean has none.
    classes: tuple[Label, ...]
    features: tuple[Feature, ...]
    # The tree in preorder (see `preorder`), then the leaf of each ordered rule.
    nodes: tuple[Node, ...]
    # None for a tree that treegen did not train.
    options: Options | None = None
    # What a bare nested dict answers where it has no branch. Its leaves already hold it.
    default: Label | None = None
    # What the tree predicts and is sized for: "label", "probability" or "mean".
    objective: str = "label"
    # The class of interest, and the probability from which a leaf answers it: see `cutoffs`.
    positive: Label | None = None
    cutoff: float | None = None
    # The tree answers, and counts, only the rows that meet none of these. See `ordered`.
    ordered: tuple[OrderedRule, ...] = ()
    # The overrides changed after the rows were counted. The counts still give each leaf's
    # probabilities, but no longer say how many rows it answers, so nothing may show them.
    outdated_counts: bool = False
    # For a mean: the target's standard deviation in training, where that is known.
    deviation: float | None = None
    # No answer depends on these two. The columns are those that training chose to leave out, each
    # with its reason.
    held_out: HeldOutFigures | None = field(default=None, compare=False)
    left_out: Mapping[str, str] = field(default_factory=dict, compare=False)
    # The CASE that it was read from, in a form that is equal for equal SQL.
    sql: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        _validate(self)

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

    @property
    def predicts_mean(self) -> bool:
        return self.objective == "mean"

    @property
    def has_probabilities(self) -> bool:
        return self.has_counts and not self.predicts_mean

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

    @cached_property
    def unknowns(self) -> tuple[str, ...]:
        """The expressions of a CASE that treegen cannot look into: those tested, then results."""
        tested = [feature.name for feature in self.features if feature.is_expression]
        return (*tested, *(label for label in self.classes if isinstance(label, Computed)))

    def check_runnable(self) -> None:
        if self.unknowns:
            raise TreegenError(
                f"treegen cannot compute {quoted(self.unknowns[0])}, so only show, diff and prove "
                "take this CASE; to run it, compare columns with constants, and answer constants, "
                "with text in 'single quotes'. Only numbers have an order, so a date must be one"
            )

    def correct_rows(self, leaf: Node) -> int:
        """The training rows in a leaf that have its label; 0 where it has no counts or label."""
        if not leaf.counts or leaf.label is None:
            return 0
        return leaf.counts[self.classes.index(leaf.label)]

    @property
    def is_written_rules(self) -> bool:
        """Whether its ordered rules are the whole of it, and override nothing that was learned."""
        return bool(self.ordered) and not self.depth and self.options is None

    def was_counted_as(self, rows: Mapping[tuple[int, Any], int]) -> bool:
        """Whether these are the training rows of each leaf and class, which for a mean is None."""
        trained = {
            (position, label): count
            for position, node in enumerate(self.nodes)
            for label, count in zip(self.classes or [None], node.counts, strict=False)
            if count and not node.split
        }
        return self.has_counts and trained == {key: count for key, count in rows.items() if count}

    def to_dict(self) -> Any:
        """The tree as `{feature: {value: subtree or label}}`; a lone leaf is just its label.

        With ordered rules it is the tree that gives the same labels, which can be far larger.
        """
        from treegen.formats.nested import to_dict

        self.check_runnable()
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


def regions(
    model: Model, root: int = 0, within: Region | None = None
) -> Iterator[tuple[int, Region]]:
    """Each node of the tree that some input reaches, in preorder, with the inputs that reach it.

    Or else those from `root` down, with their inputs `within` a region.
    Ordered rules play no part: they may take some or all of those inputs first.
    """
    stack: list[tuple[int, Region]] = [(root, within or {})]
    while stack:
        position, region = stack.pop()
        yield position, region
        node = model.nodes[position]
        if node.split is None:
            continue
        name = node.split.feature
        possible = region.get(name) or any_value(model.tested[name])
        for condition, child in reversed(reachable_branches(node.split, node.children, possible)):
            stack.append((child, {**region, name: condition}))


def _validate(model: Model) -> None:
    check_limit("columns", len(model.features), MAX_COLUMNS, "leave some out")
    check_limit("classes", len(model.classes), MAX_CLASSES, "merge the rare ones")
    if len(sorted_classes(model.classes)) < len(model.classes):
        raise TreegenError("a class is listed twice")
    features = {feature.name: feature for feature in model.features}
    if len(features) < len(model.features):
        raise TreegenError("a feature is listed twice")
    for feature in model.features:
        validation.check_feature(feature)
    _check_objective(model)
    validation.check_preorder(model.tree_nodes)
    for index, rule in enumerate(model.ordered):
        try:
            _check_rule(rule, len(model.tree_nodes) + index, model, features)
        except TreegenError as error:
            raise TreegenError(f"{rule_title(index, rule.name)}: {error}") from None
    for position, node in enumerate(model.tree_nodes):
        try:
            validation.check_counts(node, model.nodes[0], len(model.classes) or 1)
            validation.check_estimate(node, len(model.classes))
            if node.split:
                validation.check_split(node.split, len(node.children), features)
            else:
                _check_label(node.label, model)
                _check_cutoff(node, model)
        except TreegenError as error:
            raise TreegenError(f"{_node_in_words(model, position)}: {error}") from None
    check_limit("levels", model.depth, MAX_DEPTH, f"train with {option('max_depth')}")
    check_limit("leaves", model.n_leaves, MAX_LEAVES, f"train with {option('max_leaves')}")


def _node_in_words(model: Model, position: int) -> str:
    """Reads only the nodes before this one, which are known to be sound."""
    for reached, region in regions(model):
        if reached == position and region:
            return f"node {position} (where {region_in_words(region)})"
        if reached >= position:
            break
    return f"node {position}" if position else "the root"


def _check_objective(model: Model) -> None:
    if model.objective not in OBJECTIVES:
        raise TreegenError(f"the objective {model.objective!r:.20} is unknown")
    if model.predicts_mean and model.classes:
        raise TreegenError("a model of the mean has no classes")
    if model.deviation is not None and not (model.predicts_mean and 0 <= model.deviation < inf):
        raise TreegenError("a deviation is 0 or more, and only a model of the mean has one")
    if model.positive is not None and model.positive not in model.classes:
        raise TreegenError(f"the positive class {model.positive!r} is not a listed class")
    needs_counts = model.objective == "probability" or model.cutoff is not None
    if needs_counts and not (model.nodes and model.has_counts):
        raise TreegenError("a model without counts has no probabilities")
    if model.cutoff is not None and (model.positive is None or not 0 < model.cutoff <= 1):
        raise TreegenError("a cutoff is above 0 and at most 1, and needs a positive class")


def _check_rule(
    rule: OrderedRule, position: int, model: Model, features: Mapping[str, Feature]
) -> None:
    leaf = model.nodes[position]
    if rule.position != position or leaf.split or leaf.children:
        raise TreegenError("its leaf is not in its place after the tree")
    if rule.name is not None and not checked_text(rule.name).strip():
        raise TreegenError("its name is empty")
    _check_label(leaf.label, model)
    if leaf.counts or leaf.weights:
        validation.check_counts(leaf, model.nodes[0], len(model.classes) or 1)
        if not (leaf.rows or (rule.learned and leaf.estimate)):
            raise TreegenError("it has no rows, so it should have no counts")
    validation.check_estimate(leaf, len(model.classes))
    if rule.learned:
        _check_cutoff(leaf, model)
    if rule.when not in (ALWAYS, NEVER):
        validation.check_expression(rule.when, features, 0)


def _check_label(label: Label | None, model: Model) -> None:
    if label is None:
        return
    if model.predicts_mean:
        if type(label) is not float or not isfinite(label):
            raise TreegenError(f"the label {label!r} is not a number, as a mean must be")
    elif label not in model.classes:
        raise TreegenError(
            f'the label {label!r} is not a listed class; correct it, or add it to "classes"'
        )


def _check_cutoff(leaf: Node, model: Model) -> None:
    if model.cutoff is None or leaf.locked or not any(leaf.probabilities):
        return
    probability = leaf.probabilities[model.classes.index(model.positive)]
    if (leaf.label == model.positive) != (probability >= model.cutoff):
        raise TreegenError(
            f"the label {leaf.label!r} disagrees with the cutoff {model.cutoff}, "
            f"as the probability of {model.positive!r} is {probability:.4g}; "
            'to keep the label, add "locked": true beside it'
        )
