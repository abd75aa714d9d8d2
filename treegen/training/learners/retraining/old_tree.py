"""An old model as a tree that holds the counts of the new rows, ready to be retrained."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS, RowCounter, Schema, Window
from treegen.data.counting.counts import AnyCounts, Floats
from treegen.data.spellings import folded
from treegen.errors import TreegenError, option
from treegen.model import Cut, Feature, Label, Match, Model, Node, Split, Value
from treegen.model.options import Options
from treegen.training.growing.categories import RareCategories
from treegen.training.growing.params import TreeParams
from treegen.training.growing.splitter import threshold_between
from treegen.training.nodes import TreeNode, levels, set_counts
from treegen.training.policy.constraints import place_in_words
from treegen.training.target import Target
from treegen.training.target.objectives import heaviest_class

# A window this narrow counts a number in a few cells, enough to tell whether any is missing.
_NARROW = 1.0, math.nextafter(1.0, math.inf)


def load_old_tree(
    counter: RowCounter, old: Model, target: Target, options: Options, params: TreeParams
) -> list[TreeNode]:
    """The old model's nodes, in its order. The first is the root, which may not reach them all."""
    nodes = [TreeNode() for _ in old.nodes]
    _mark_locks(nodes, old, target)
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
    _check_limits(nodes, old, options)
    for node, old_node in zip(nodes, old.nodes, strict=True):
        if node.children and not node.frozen and old.nodes[old_node.children[-1]] == Node():
            _drop_unused_branch(node)
    if options.min_leaf > 1:
        _remove_small_branches(root, options.min_leaf)
        set_counts(counter, root)
    _default_to_old_labels(nodes, old, target.labels)
    _record_new_values(counter, root, params.rare)
    if params.first is not None:
        root.required = True
    return nodes


def feature_now(schema: Schema, was: Feature, categorical: bool) -> Feature:
    """The table's feature for one that the old model tests, by value if `categorical`."""
    position = schema.positions.get(was.name)
    now = None if position is None else schema.features[position]
    if now and (now.kind, now.categorical) == (was.kind, categorical):
        return now
    fault = "has another type now" if now else "is not among the features"
    raise TreegenError(
        f"the old model tests {was.name!r}, which {fault}; train without {option('old')}"
    )


def _translate(split: Split, old: Model, schema: Schema, options: Options) -> Split:
    name, ignore_case = split.feature, options.ignore_case
    feature = schema.features[schema.positions[name]] if name in schema.positions else None
    if not old.tested[name].categorical and split == Match(name, ((), ()), 0, 1):
        # How a nested dict asks whether a number is missing.
        split = Cut(name, (), 1)
    is_ordered = name in options.increasing + options.decreasing
    if is_ordered and feature and feature.kind == old.tested[name].kind == "number":
        return split
    feature = feature_now(schema, old.tested[name], isinstance(split, Match))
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
    """Turn a split of a number by value into thresholds, which a monotone constraint needs."""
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
    """A split keeps naming a category that is common in the new rows, or was in the old ones."""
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
    """Remove a nested dict's branch that has no label and no rows; its values join the largest."""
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


def _remove_small_branches(root: TreeNode, min_leaf: int) -> None:
    """Where one branch alone is large enough, its subtree takes the place of the split."""
    for node in root.bottom_up():
        large = [child for child in node.children if child.counts.n_rows >= min_leaf]
        if len(large) == 1:
            node.take_subtree(large[0])
        elif len(large) < len(node.children):
            node.make_leaf()


def _default_to_old_labels(nodes: Sequence[TreeNode], old: Model, labels: Sequence[Label]) -> None:
    """A tie goes to the old label or, if that class is gone, to the parent's majority class."""
    classes = {label: position for position, label in enumerate(labels)}
    for node, old_node in zip(nodes, old.nodes, strict=True):
        if old_node.label is not None and old_node.label in classes:
            node.default_label = classes[old_node.label]
        for child in node.children:
            child.default_label = heaviest_class(node.counts, node.default_label)


def _mark_locks(nodes: Sequence[TreeNode], old: Model, target: Target) -> None:
    """`nodes` stand for the old model's, in its order."""
    for position in reversed(range(len(nodes))):
        node, old_node = nodes[position], old.nodes[position]
        node.locked = old_node.locked
        node.frozen = node.locked or any(nodes[child].frozen for child in old_node.children)
        node.required = node.frozen and old_node.split is not None
        if not node.locked or old_node.split:
            continue
        node.locked_label = target.converted_label(old_node.label)
        if node.locked_label is None:
            raise TreegenError(
                f"no row has {old_node.label!r}, the locked label {place_in_words(old, position)}; "
                f"unlock it, or write that rule in {option('overrides')}"
            )


def _check_limits(nodes: Sequence[TreeNode], old: Model, options: Options) -> None:
    """The nodes hold the counts of the new rows."""

    def refuse(position: int, limit: str, fix: str) -> TreegenError:
        return TreegenError(
            f"a lock keeps the split {place_in_words(old, position)}, which "
            f"{option(limit, getattr(options, limit))} forbids; {fix}, or remove the lock"
        )

    n_leaves = 1
    for position, node in enumerate(nodes):
        if not node.required:
            continue
        n_leaves += len(node.children) - 1
        if options.max_depth is not None and old.depths[position] >= options.max_depth:
            raise refuse(position, "max_depth", "allow more")
        if options.max_leaves is not None and n_leaves > options.max_leaves:
            raise refuse(position, "max_leaves", "allow more")
        fewest = min(child.counts.n_rows for child in node.children)
        if options.min_leaf > max(fewest, 1):
            raise refuse(position, "min_leaf", "ask for fewer")


def _record_new_values(counter: RowCounter, root: TreeNode, rare: RareCategories | None) -> None:
    """Missing values and new categories keep their routes, which each split must now record."""
    schema = counter.schema
    for level in levels(counter, [(root, counter.select(ALL_FOLDS))]):
        splits, windows = [], []
        for node, part in level:
            if node.split and node.counts.n_rows:
                splits.append((node, node.split))
                span = _NARROW if isinstance(node.split, Cut) else ()
                windows.append(Window(part, schema.positions[node.split.feature], *span))
        for found in counter.inspect(windows, _values_by_window):
            for position, values in found.items():
                node, split = splits[position]
                _record_values(node, split, values, schema, rare)
                if isinstance(split, Match) and len(node.children) > len(split.groups):
                    set_counts(counter, root)


def _values_by_window(counts: AnyCounts) -> dict[int, Floats]:
    runs = np.split(counts.values, counts.starts[1:-1])
    return dict(zip(counts.asked.tolist(), runs, strict=True))


def _record_values(
    node: TreeNode, split: Split, values: Floats, schema: Schema, rare: RareCategories | None
) -> None:
    if math.isnan(values[-1]):
        split, values = replace(split, saw_missing=True), values[:-1]
    node.split = split
    if isinstance(split, Cut) or not split.branch_of:
        return
    position = schema.positions[split.feature]
    feature = schema.features[position]
    common = set(rare.common(feature, position) if rare else feature.categories)
    reaching = {feature.categories[int(code)] for code in values.tolist()}
    new, groups = (reaching & common) - split.branch_of.keys(), list(split.groups)
    named = groups[split.unseen]
    if new and named and common.isdisjoint(named) and not node.frozen:
        # The new categories alone would set the answer of those that are gone, so they get a
        # copy of the branch.
        groups.append(tuple(sorted(new)))
        node.children.append(node.children[split.unseen].copy())
    else:
        groups[split.unseen] = tuple(sorted({*named, *new}))
    node.split = replace(split, groups=tuple(groups))
