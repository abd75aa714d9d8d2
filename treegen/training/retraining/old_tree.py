"""An old model as a tree that holds the counts of the new rows, ready to be retrained."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from treegen.data.counting.counter import RowCounter, Schema
from treegen.data.spellings import folded
from treegen.errors import TreegenError, option
from treegen.model import Cut, Match, Model, Node, Split, Value
from treegen.model.options import Options
from treegen.training.growing.categories import RareCategories
from treegen.training.growing.thresholds import threshold_between
from treegen.training.nodes import TreeNode, set_counts
from treegen.training.objective import Objective
from treegen.training.params import TreeParams
from treegen.training.retraining.locks import check_limits, mark_locks
from treegen.training.retraining.new_values import record_new_values


def load_old_tree(
    counter: RowCounter, old: Model, options: Options, params: TreeParams
) -> list[TreeNode]:
    """The old model's nodes, in its order. The first is the root, which may not reach them all."""
    nodes = [TreeNode() for _ in old.nodes]
    mark_locks(nodes, old, counter.schema.classes)
    for node, old_node, depth in zip(nodes, old.nodes, old.depths, strict=True):
        has_room = options.max_depth is None or depth < options.max_depth
        if old_node.split and (has_room or node.frozen):
            node.split = _translate(old_node.split, old, counter.schema, options)
            node.children = [nodes[child] for child in old_node.children]
            if params.monotone and old_node.split.feature in params.monotone.rises:
                _split_by_threshold(node, counter.schema)
    root = nodes[0]
    if params.rare:
        _forget_rare_categories(nodes, old, counter.schema, params.rare)
    set_counts(counter, root)
    check_limits(nodes, old, options)
    for node, old_node in zip(nodes, old.nodes, strict=True):
        if node.children and not node.frozen and old.nodes[old_node.children[-1]] == Node():
            _drop_unused_branch(node)
    if options.min_leaf > 1:
        for node in root.breadth_first():
            if any(child.counts.n_rows < options.min_leaf for child in node.children):
                node.make_leaf()
    _default_to_old_labels(nodes, old, counter.schema, params.objective)
    record_new_values(counter, root, params.rare)
    if params.first is not None:
        root.required = True
    return nodes


def _translate(split: Split, old: Model, schema: Schema, options: Options) -> Split:
    name, ignore_case = split.feature, options.ignore_case
    feature = schema.features[schema.positions[name]] if name in schema.positions else None
    if not old.tested[name].categorical and split == Match(name, ((), ()), 0, 1):
        # How a nested dict asks whether a number is missing.
        split = Cut(name, (), 1)
    is_ordered = name in options.increasing + options.decreasing
    if is_ordered and feature and feature.kind == old.tested[name].kind == "number":
        return split
    was = old.tested[name].kind, isinstance(split, Match)
    if not feature or (feature.kind, feature.categorical) != was:
        fault = "has another type now" if feature else "is not among the features"
        fix = f"train without {option('old')}"
        raise TreegenError(f"the old model tests {name!r}, which {fault}; {fix}")
    if isinstance(split, Cut) or feature.kind != "text":
        return split
    # A category may now go by a spelling that the old model never saw.
    branches = {
        folded(str(value), ignore_case): branch for value, branch in split.branch_of.items()
    }
    groups: list[list[Value]] = [[] for _ in split.groups]
    for value in sorted({*split.branch_of, *feature.categories}):
        if (branch := branches.get(folded(str(value), ignore_case))) is not None:
            groups[branch].append(value)
    return replace(split, groups=tuple(map(tuple, groups)))


def _split_by_threshold(node: TreeNode, schema: Schema) -> None:
    """A number that was split by value, as 0 and 1 are, has an order once it is monotone."""
    split = node.split
    if not isinstance(split, Match) or schema.categorical[schema.positions[split.feature]]:
        return
    groups = [sorted(map(float, group)) for group in split.groups]
    are_ranges = all(groups) and all(low[-1] < high[0] for low, high in pairwise(groups))
    if node.frozen:
        raise TreegenError(
            f"a lock keeps a split of {split.feature!r} by value, which has no order; "
            f"remove the lock, or drop it from {option('increasing')} and {option('decreasing')}"
        )
    if are_ranges:
        thresholds = (threshold_between(low[-1], high[0]) for low, high in pairwise(groups))
        node.split = Cut(split.feature, tuple(thresholds), split.missing, split.saw_missing)
    else:
        node.make_leaf()


def _forget_rare_categories(
    nodes: Sequence[TreeNode], old: Model, schema: Schema, rare: RareCategories
) -> None:
    """A category stays named if the new rows back it, or the old rows are known to have."""
    for node in reversed(nodes):
        if node.frozen or not isinstance(split := node.split, Match):
            continue
        position, known = schema.positions[split.feature], old.tested[split.feature]
        if rare.flags[position] is None or not old.has_counts:
            continue
        backed = set(rare.common(schema.features[position], position))
        if known.n_rare is not None:
            backed.update(known.categories)
        groups = [tuple(value for value in group if value in backed) for group in split.groups]
        routes = split.unseen, split.missing
        used = [branch for branch, group in enumerate(groups) if group or branch in routes]
        node.children = [node.children[branch] for branch in used]
        unseen, missing = map(used.index, routes)
        kept = tuple(groups[branch] for branch in used)
        node.split = replace(split, groups=kept, unseen=unseen, missing=missing)
        if len(used) == 1:
            node.take_subtree(node.children[0])


def _drop_unused_branch(node: TreeNode) -> None:
    """Where a bare nested dict had no answer and no row goes, the largest branch answers."""
    *sizes, last_size = (child.counts.n_rows for child in node.children)
    split, last = node.split, len(sizes)
    if split is None or last_size or last < 2:
        return
    largest = sizes.index(max(sizes))
    missing = largest if split.missing == last else split.missing
    if isinstance(split, Match) and not split.groups[last]:
        unseen = largest if split.unseen == last else split.unseen
        node.split = replace(split, groups=split.groups[:last], unseen=unseen, missing=missing)
    elif isinstance(split, Cut) and last > len(split.thresholds):
        node.split = replace(split, missing=missing)
    else:
        return
    node.children.pop()


def _default_to_old_labels(
    nodes: Sequence[TreeNode], old: Model, schema: Schema, objective: Objective
) -> None:
    """A leaf that no row reaches keeps its label, or takes its parent's if that class is gone."""
    classes = {label: position for position, label in enumerate(schema.classes)}
    for node, old_node in zip(nodes, old.nodes, strict=True):
        if old_node.label is not None and old_node.label in classes:
            node.default_label = classes[old_node.label]
        for child in node.children:
            child.default_label = objective.label(node)
