"""How rows lie in a model, whatever their labels: a table's rows, or those it was trained on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from treegen.model import Feature, Match, Model
from treegen.model.expressions import predicates


@dataclass(frozen=True)
class Distribution:
    # The rows that reach each leaf, by its position.
    leaves: Counter[int]
    # For each tested feature, the rows with no value, and with a category that it does not list.
    missing: Mapping[str, int]
    unseen: Mapping[str, int]


def has_categories(feature: Feature) -> bool:
    """Whether a value can be unseen."""
    return feature.categorical and feature.kind != "boolean"


def lists_its_categories(model: Model, feature: Feature) -> bool:
    """Whether any other value is news. A hand-written rule names only those that it cares about."""
    if not model.has_counts:
        nodes = (n for n in model.nodes if n.split and n.split.feature == feature.name)
        return any(map(model.ends_in_default, nodes))
    return is_learned(model, feature) or (feature.n_rare is not None and bool(feature.categories))


def is_learned(model: Model, feature: Feature) -> bool:
    """Whether training chose to test it, and not only a person."""
    names = {node.split.feature for node in model.nodes if node.split}
    names.update(each.feature for r in model.ordered if r.learned for each in predicates(r.when))
    return model.has_counts and feature.name in names


def most_missing_in_training(model: Model, feature: Feature) -> int:
    """Exact where the model records it, and otherwise the most that its counts allow."""
    if feature.n_missing is not None:
        return feature.n_missing
    present = 0
    for position in _first_splits(model, feature):
        node = model.nodes[position]
        assert node.split is not None
        present += node.rows
        # An imported pipeline may have filled in missing values before its tree saw them.
        if node.split.saw_missing or model.options is None:
            present -= model.nodes[node.children[node.split.missing]].rows
    return model.overall.rows - present


def most_unseen_in_training(model: Model, feature: Feature) -> int:
    """The same for the training rows whose category the model does not list."""
    if feature.n_rare is not None:
        return feature.n_rare
    if model.options is not None:
        # A model that treegen trained without counting them lists every category.
        return 0
    listed = 0
    for position in _first_splits(model, feature):
        node = model.nodes[position]
        if isinstance(node.split, Match):
            listed += node.rows - model.nodes[node.children[node.split.unseen]].rows
    return model.overall.rows - listed


def _first_splits(model: Model, feature: Feature) -> list[int]:
    """The splits on the feature that have no other above them, and so share no rows."""
    found, stack = [], [0]
    while stack:
        position = stack.pop()
        node = model.nodes[position]
        if node.split and node.split.feature == feature.name:
            found.append(position)
        else:
            stack += node.children
    return found
