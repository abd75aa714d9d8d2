"""What the user demands of the tree: its first split, monotone columns, and locked nodes."""

from treegen.data.counting.counter import Schema
from treegen.errors import TreegenError, option
from treegen.model import Model
from treegen.model.describing.wording import region_in_words, value_in_words
from treegen.model.options import Options
from treegen.model.tree import regions
from treegen.training.nodes import TreeNode
from treegen.training.policy.monotone import Monotone
from treegen.training.target import Target
from treegen.training.target.classes import Classes


def first_feature(schema: Schema, options: Options) -> int | None:
    """The position of the feature that the root must test."""
    if options.split_first is None:
        return None
    for limit, least in (("max_depth", 1), ("max_leaves", 2)):
        if (given := getattr(options, limit)) is not None and given < least:
            raise TreegenError(
                f"{option('split_first')} needs a {option(limit)} of {least} or more"
            )
    return _position(schema, options.split_first, "split_first")


def check_first_split(root: TreeNode, options: Options) -> None:
    name = options.split_first
    if name is not None and not (root.split and root.split.feature == name):
        why = "its rows all have one value"
        if options.min_leaf > 1:
            why += f", or no split leaves {option('min_leaf', options.min_leaf)} rows on each side"
        raise TreegenError(f"the root cannot test {name!r}: {why}; drop {option('split_first')}")


def has_first_split(old: Model, options: Options) -> bool:
    """Whether the old root will do. If not, nothing of the old tree can stay."""
    name, split = options.split_first, old.nodes[0].split
    if name is None or (split and split.feature == name):
        return True
    if any(node.locked for node in old.tree_nodes):
        raise TreegenError(
            f"a lock keeps the old root, which does not test {name!r}; "
            f"remove the locks, or drop {option('split_first')}"
        )
    return False


def monotone_columns(schema: Schema, options: Options, target: Target) -> Monotone | None:
    rises = {}
    is_about_first_class = isinstance(target, Classes) and target.positive != 1
    for role in ("increasing", "decreasing"):
        for name in getattr(options, role):
            feature = schema.features[_position(schema, name, role)]
            if feature.kind == "text" or name in options.categorical:
                raise TreegenError(
                    f"{name!r} holds categories, which have no order; "
                    f"make them numbers, or drop it from {option(role)}"
                )
            if len(target.labels) > 2:
                raise TreegenError(
                    f"{option(role)} needs two classes, and {target.name!r} has "
                    f"{len(target.labels):,}; merge the others into one"
                )
            rises[name] = (role == "increasing") != is_about_first_class
    return Monotone(rises) if rises and len(target.labels) != 1 else None


def _position(schema: Schema, name: str, role: str) -> int:
    if name not in schema.positions:
        raise TreegenError(f"{name!r} is not among the features; drop it from {option(role)}")
    return schema.positions[name]


def check_locked_labels(root: TreeNode, model: Model, monotone: Monotone) -> None:
    """The probabilities or means are in order, but a locked label does not follow them."""
    positions = {node: position for position, node in enumerate(root.preorder())}
    if not any(node.locked for node in positions):
        return

    def rank(leaf: TreeNode) -> float:
        label = model.nodes[positions[leaf]].label
        assert label is not None
        return float(label) if model.predicts_mean else model.classes.index(label)

    for leaf, lower in monotone.order(root).items():
        for other in lower:
            if rank(other) > rank(leaf):
                locked = positions[leaf if leaf.locked else other]
                raise TreegenError(
                    f"the locked label {value_in_words(model.nodes[locked].label)} "
                    f"{place_in_words(model, locked)} goes against {option('increasing')} or "
                    f"{option('decreasing')}; unlock it, or lock its neighbours to agree"
                )


def place_in_words(model: Model, position: int) -> str:
    region = next((region for at, region in regions(model) if at == position), None)
    if region:
        return f"where {region_in_words(region)}"
    return f"at node {position}" if position else "at the root"
