"""The nested dict, `{feature: {key: subtree or label}}`, in and out.

A key is a bare category, as in the textbook, or a tuple, which no category can be:
`("in", values)`, `("not in", values)`, `("<=", t)`, `(">", t)`, `(">", t, "<=", u)`,
`("any", type)` or `("missing",)`. Any but the last may end with `"or missing"`, and a range may
use `<` and `>=`.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, get_args

from treegen.errors import TreegenError, unknown
from treegen.model import (
    PADDING,
    Feature,
    Kind,
    Label,
    Match,
    Model,
    Node,
    Split,
    Value,
    plain_number,
    preorder,
)
from treegen.model.assembling import builder
from treegen.model.conditions import Condition
from treegen.model.features import trim_for
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.model.nodes import branch_conditions
from treegen.model.solving.equivalent_tree import equivalent_tree
from treegen.model.values import (
    as_mean,
    checked_label,
    checked_number,
    checked_text,
    checked_value,
    kind_of,
    signed_bound,
    sorted_classes,
    threshold_of,
)

# What `json.dumps` makes of a key that is a number, a boolean or missing.
_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,14}|-0(?=\.))(\.(0|[0-9]{0,9}[1-9]))?")
_MISSING_KEYS = ("null", "NaN")
_BOOLEANS = {"true": True, "false": False}
_ONLY_MISSING = Condition(frozenset())
# The position of the one leaf that stands wherever the dict has no branch.
_DEFAULT_LEAF = -1
# A dict has no counts, so it gives no probabilities.
_OBJECTIVES = ("label", "mean")


def to_dict(model: Model) -> Any:
    model = equivalent_tree(model)
    spelled: dict[str, set[Value]] = defaultdict(set)
    for node in model.nodes:
        if isinstance(node.split, Match):
            spelled[node.split.feature].update(*node.split.groups)
    # Bare keys would be read back as another type, or as the missing value.
    disguised = {name for name, values in spelled.items() if _json_kind(values) or "" in values}
    trees: dict[int, Any] = {}
    for position, node in reversed(list(enumerate(model.nodes))):
        if (split := node.split) is None:
            trees[position] = node.label
            continue
        subtrees = [trees.pop(child) for child in node.children]
        keys = [
            _key(condition, model.tested[split.feature]) for condition in branch_conditions(split)
        ]
        if isinstance(split, Match):
            groups, implied = split.groups, split.missing == split.unseen and not split.saw_missing
            if implied and not groups[-1] and split.unseen == len(groups) - 1:
                # The branch that `from_dict` adds for whatever the dict does not list.
                implied = model.ends_in_default(node)
                groups = groups[:-1]
            elif not model.has_counts:
                implied = False
            if implied and split.feature not in disguised and {*map(len, groups)} == {1}:
                keys = [group[0] for group in groups]
        trees[position] = {split.feature: dict(zip(keys, subtrees, strict=False))}
    return trees[0]


def _key(condition: Condition, feature: Feature) -> Any:
    key: tuple[Any, ...] = ()
    if condition.only is not None:
        if not condition.only:
            return ("missing",)
        key = ("in", tuple(sorted(condition.only)))
    if condition.gt > -inf:
        key += signed_bound(">", condition.gt)
    if condition.le < inf:
        key += signed_bound("<=", condition.le)
    if not key and condition.excluded:
        key = ("not in", tuple(sorted(condition.excluded)))
    elif not key:
        key = ("any",) if feature.any_type else ("any", feature.kind)
    return (*key, "or missing") if condition.missing else key


def _json_kind(values: set[Value]) -> Kind | None:
    """The type that these keys had before `json.dumps` made text of them, if any."""
    texts = [value for value in values if isinstance(value, str) and value not in _MISSING_KEYS]
    if texts and all(text.lower() in _BOOLEANS for text in texts):
        return "boolean"
    return "number" if texts and all(map(_NUMBER.fullmatch, texts)) else None


@dataclass(frozen=True, slots=True)
class _DictBranch:
    key: Any
    condition: Condition
    child: int


def from_dict(tree: Any, default: Label | None = None, *, objective: str = "label") -> Model:
    """A model from a nested dict. Where it has no branch for a value, the answer is `default`.

    Its leaves are classes, unless the objective is "mean".
    """
    if objective not in _OBJECTIVES:
        raise unknown("objective", objective, _OBJECTIVES)
    is_mean = objective == "mean"
    labels, splits = _flatten(tree, checked_number if is_mean else checked_label)
    known = [label for label in labels.values() if label is not None]
    if default is not None:
        default = as_mean(default) if is_mean else default_as_given(checked_label(default), known)
        known.append(default)
    keys: dict[str, list[_DictBranch]] = defaultdict(list)
    for name, branches in splits.values():
        keys[name] += branches
    features = {name: _feature(name, branches) for name, branches in keys.items()}
    nodes = {position: Node(label) for position, label in labels.items()}
    nodes[_DEFAULT_LEAF] = Node(default)
    for position, (name, branches) in splits.items():
        split, children = _split(features[name], branches)
        nodes[position] = Node(split=split, children=children)
    classes, columns = () if is_mean else sorted_classes(known), tuple(features.values())
    return Model("label", classes, columns, preorder(nodes), default=default, objective=objective)


def default_as_given(default: Label, labels: list[Label]) -> Label:
    """The command line gives text, where the tree's labels may be numbers or booleans."""
    if not isinstance(default, str) or not labels or any(isinstance(x, str) for x in labels):
        return default
    spelled = {str(label).lower(): label for label in labels}
    word = default.lower()
    guess = json.loads(word) if _NUMBER.fullmatch(word) or word in _BOOLEANS else default
    return spelled.get(word, guess)


def _flatten(
    tree: Any, read_label: Callable[[Any], Label]
) -> tuple[dict[int, Label | None], dict[int, tuple[str, list[_DictBranch]]]]:
    labels: dict[int, Label | None] = {}
    splits: dict[int, tuple[str, list[_DictBranch]]] = {}
    stack: list[tuple[int, Any, tuple[Any, ...]]] = [(0, tree, ())]
    count = 1
    while stack:
        position, subtree, path = stack.pop()
        # Checked on the way, as a dict can hold itself or share one subtree many times.
        check_limit("levels", len(path) // 2, MAX_DEPTH, "use a shallower tree")
        check_limit("leaves", len(labels), MAX_LEAVES, "use a smaller tree")
        try:
            if not isinstance(subtree, Mapping):
                labels[position] = None if subtree is None else read_label(subtree)
                continue
            name, below = next(iter(subtree.items())) if len(subtree) == 1 else ("", None)
            if not isinstance(below, Mapping) or not below:
                raise TreegenError("a split should be {feature: {value: subtree or label}}")
            numbered = enumerate(below, count)
            branches = [_DictBranch(key, _condition(key), child) for child, key in numbered]
            splits[position] = checked_text(name), branches
        except TreegenError as error:
            where = "".join(f"[{step!r}]" for step in path)
            raise TreegenError(f"at tree{where}: {error}") from None
        count += len(branches)
        stack.extend((b.child, below[b.key], (*path, name, b.key)) for b in reversed(branches))
    return labels, splits


def _condition(key: Any) -> Condition:
    if not isinstance(key, tuple):
        # Textbook code keeps the missing cells of its table as one more value.
        is_nan = not isinstance(key, str) and str(key) == "nan"
        if key is None or key == "" or is_nan:
            return _ONLY_MISSING
        return Condition(frozenset([checked_value(key)]), missing=False)
    missing = key[-1:] == ("or missing",)
    match key[:-1] if missing else key:
        case ("missing",):
            return _ONLY_MISSING
        case ("any",) | ("any", "text" | "number" | "boolean"):
            return Condition(missing=missing)
        case ("in", [*values]) if values:
            return Condition(frozenset(map(checked_value, values)), missing=missing)
        case ("not in", [*values]) if values:
            return Condition(excluded=frozenset(map(checked_value, values)), missing=missing)
        case ("<=" | "<" as sign, high):
            return Condition(le=threshold_of(sign, high), missing=missing)
        case (">" | ">=" as sign, low):
            return Condition(gt=threshold_of(sign, low), missing=missing)
        case (">" | ">=" as low_sign, low, "<=" | "<" as sign, high):
            gt, le = threshold_of(low_sign, low), threshold_of(sign, high)
            if gt < le:
                return Condition(gt=gt, le=le, missing=missing)
    raise TreegenError("a tuple key should be like ('in', ('a', 'b')), ('<=', 5) or ('>', 5)")


def _feature(name: str, branches: list[_DictBranch]) -> Feature:
    values = [value for b in branches for value in b.condition.listed]
    ranges = any(branch.condition.has_bounds for branch in branches)
    kinds = {kind_of(value) for value in values}
    in_tuples = any(isinstance(b.key, tuple) and b.key[0] in ("in", "not in") for b in branches)
    if "text" in kinds and not in_tuples and (original := _json_kind(set(values))):
        kinds = kinds - {"text"} | {original}
    any_keys = [b.key for b in branches if isinstance(b.key, tuple) and b.key[0] == "any"]
    kinds |= {word for key in any_keys for word in key if word in get_args(Kind)}
    if ranges:
        kinds.add("number")
    if len(kinds) > 1:
        raise TreegenError(f"the keys of {name!r} mix {' and '.join(sorted(kinds))}; use one type")
    if any_keys and not kinds:
        return Feature(name, "text", True, trim=PADDING, any_type=True)
    kind = kinds.pop() if kinds else "text"
    categories = tuple(
        sorted({_typed(value, kind) for value in values if not _spells_missing(value, kind)})
    )
    categorical = kind != "number" or (bool(values) and not ranges)
    if "" in categories:
        return Feature(name, kind, categorical, categories, verbatim=True)
    return Feature(name, kind, categorical, categories, trim=trim_for(kind, categories))


def _spells_missing(key: Any, kind: Kind) -> bool:
    return kind != "text" and key in _MISSING_KEYS


def _typed(value: Value, kind: Kind) -> Value:
    if not isinstance(value, str) or kind == "text":
        return value
    return _BOOLEANS[value.lower()] if kind == "boolean" else plain_number(float(value))


def _split(feature: Feature, entries: list[_DictBranch]) -> tuple[Split, tuple[int, ...]]:
    """The split and its children, the last of which may be the default answer."""
    branches = [(_typed_condition(entry, feature.kind), entry.child) for entry in entries]
    where = f"a split on {feature.name!r}"
    overlap = TreegenError(f"the keys of {where} overlap; make them distinct")
    if sum(condition.missing for condition, _ in branches) > 1:
        raise overlap
    by_range = any(condition.has_bounds for condition, _ in branches)
    if by_range:
        branches = builder.in_range_order(branches)
    conditions = [condition for condition, _ in branches]
    split_from = builder.cut_from if by_range else builder.match_from
    split = split_from(feature.name, conditions, len(branches))
    taken = branch_conditions(split)
    if isinstance(split, Match):
        unlisted = [condition for condition in conditions if condition.only is None]
        # Two keys, such as "1" and "1.0", can spell one value.
        if len(unlisted) > 1 or len(split.branch_of) < sum(map(len, split.groups)):
            raise overlap
        if unlisted and unlisted[0].excluded != split.branch_of.keys():
            raise TreegenError(f"'not in' on {feature.name!r} must list the other branches' values")
    elif inf in split.thresholds or taken[: len(conditions)] != conditions:
        raise TreegenError(f"the ranges of {where} must cover every number once")
    children = [child for _, child in branches]
    if len(taken) > len(children):
        children.append(_DEFAULT_LEAF)
    return split, tuple(children)


def _typed_condition(entry: _DictBranch, kind: Kind) -> Condition:
    if _spells_missing(entry.key, kind):
        return _ONLY_MISSING
    if not entry.condition.only:
        return entry.condition
    return entry.condition.with_listed(_typed(value, kind) for value in entry.condition.only)
