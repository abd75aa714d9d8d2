"""Two models' columns, matched by name: which are one column, and which they read differently."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

from treegen.model import Feature, Model
from treegen.model.expressions import Predicate, rewritten


class ReadingChange(NamedTuple):
    """A column whose type or cleaning changed, so that one cell can give two values."""

    old: Feature
    new: Feature

    @property
    def is_retyped(self) -> bool:
        """Whether the two have no value in common. A column of any type has the other's."""
        return self.old.kind != self.new.kind and not (self.old.any_type or self.new.any_type)


def respellings(old: Model, new: Model) -> dict[str, str]:
    """The old and the new name of each case-insensitive column whose name changed only in case."""
    old_names = {each.name for each in old.features}
    new_names = {each.name for each in new.features}
    gone = [name for name in old.tested if name not in new_names]
    added = [name for name in new.tested if name not in old_names]
    forward = {was: now for was in gone if (now := old.tested[was].column_among(added))}
    backward = {was: now for now in added if (was := new.tested[now].column_among(gone))}
    return forward | backward


def under_new_names(old: Model, new: Model) -> Model:
    """`old` with the names of `new` for the same SQL, as `LOWER(a)` and `lower( a )` are."""
    old_names, new_names = ({each.name for each in model.features} for model in (old, new))
    added = {
        each.written.key: each.name
        for each in new.features
        if each.written and each.name not in old_names
    }
    same = {
        each.name: added[written.key]
        for each in old.features
        if (written := each.written) and (written.is_expression or written.qualifier)
        if each.name not in new_names and written.key in added
    }
    return _renamed(old, same)


def spelled_alike(old: Model, new: Model, respelled: Mapping[str, str]) -> tuple[Model, Model]:
    """Only case-insensitive names are changed, so each model still finds its columns."""
    forward = {was: now for was, now in respelled.items() if old.tested[was].any_case}
    backward = {now: was for was, now in respelled.items() if was not in forward}
    return _renamed(old, forward), _renamed(new, backward)


def _renamed(model: Model, names: Mapping[str, str]) -> Model:
    if not names:
        return model

    def name(old: str) -> str:
        return names.get(old, old)

    def renamed(test: Predicate) -> Predicate:
        return Predicate(name(test.feature), test.condition)

    nodes = [
        replace(node, split=replace(node.split, feature=name(node.split.feature)))
        if node.split
        else node
        for node in model.nodes
    ]
    return replace(
        model,
        features=tuple(replace(each, name=name(each.name)) for each in model.features),
        nodes=tuple(nodes),
        ordered=tuple(replace(rule, when=rewritten(rule.when, renamed)) for rule in model.ordered),
    )


def reading_changes(old: Model, new: Model) -> dict[str, ReadingChange]:
    return {
        name: ReadingChange(old.tested[name], feature)
        for name, feature in new.tested.items()
        if name in old.tested and _are_read_differently(old.tested[name], feature)
    }


def _are_read_differently(old: Feature, new: Feature) -> bool:
    is_other_table = old.written and new.written and old.written.qualifier != new.written.qualifier
    is_other_sql = bool(is_other_table) or old.is_expression != new.is_expression
    return is_other_sql or _reading(old) != _reading(new)


def _reading(feature: Feature) -> Hashable:
    unordered = feature.trim, feature.missing_tokens, feature.thousands, feature.spellings
    return feature.kind, feature.decimal, feature.booleans, *map(frozenset, unordered)


def shared_features(old: Model, new: Model) -> dict[str, Feature]:
    """For each column of either model, a feature whose values neither model's cleaning changes."""
    features = {**new.tested, **old.tested}
    for name in old.tested.keys() & new.tested.keys():
        features[name] = _shared(old.tested[name], new.tested[name])
    return features


def _shared(old: Feature, new: Feature) -> Feature:
    if old.kind != new.kind:
        return old if new.any_type else new
    return replace(
        new,
        categories=tuple(dict.fromkeys((*new.categories, *old.categories))),
        trim=old.trim + new.trim,
        missing=tuple(dict.fromkeys((*old.missing, *new.missing))),
        spellings=old.spellings + new.spellings,
        verbatim=old.verbatim and new.verbatim,
    )
