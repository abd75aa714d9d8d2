"""Writing the model file: versioned JSON, nested like the tree, with one line per rule and node."""

from dataclasses import asdict
from math import inf
from typing import Any

from treegen.formats.hand_edits import answers_digest, routing_digest
from treegen.formats.json_entries import (
    bounds_entry,
    expression_entry,
    feature_entry,
    unless_default,
)
from treegen.model import Match, Model, Node, OrderedRule, Split
from treegen.model.values import to_json

FORMAT = "treegen-model"
VERSION = 3


def to_text(model: Model) -> str:
    head: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    head["target"] = model.target
    if not model.predicts_mean:
        head["classes"] = model.classes
    head |= unless_default(model, ("objective", "positive", "cutoff", "default"))
    head |= unless_default(model, ("outdated_counts", "deviation"))
    if model.options:
        head["options"] = unless_default(model.options, asdict(model.options))
    features = [
        feature_entry(feature) | unless_default(feature, ("any_case", "n_missing", "n_rare"))
        for feature in model.features
    ]
    rules = [_rule_entry(model, rule) for rule in model.ordered]
    nodes, tree = _tree_lines(model)
    if model.held_out:
        head["held_out"] = unless_default(model.held_out, asdict(model.held_out))
        head["held_out"]["answers"] = answers_digest(rules, nodes)
    if model.left_out:
        head["left_out"] = model.left_out
    lines = ["{", *(f"  {to_json(key)}: {to_json(value)}," for key, value in head.items())]
    lines += ['  "features": [', *_listed(features), "  ],"]
    if model.has_counts:
        lines.append(f'  "counted": "{routing_digest(model.classes, features, rules, nodes)}",')
    if rules:
        lines += ['  "rules": [', *_listed(rules), "  ],"]
    return "\n".join([*lines, '  "tree":', *tree, "}", ""])


def _listed(entries: list[dict[str, Any]]) -> list[str]:
    return [",\n".join(f"    {to_json(entry)}" for entry in entries)] if entries else []


def _tree_lines(model: Model) -> tuple[list[dict[str, Any]], list[str]]:
    """Each node's entry, and the lines that nest them."""
    nodes, lines = [], []
    # An entry is a closing line, or a node with its branch's keys and the comma that follows it.
    stack: list[str | tuple[int, dict[str, Any], str]] = [(0, {}, "")]
    while stack:
        if isinstance(item := stack.pop(), str):
            lines.append(item)
            continue
        position, branch, comma = item
        node, indent = model.nodes[position], "  " * (model.depths[position] + 1)
        nodes.append(branch | _node_entry(node))
        entry = to_json(nodes[-1])
        if node.split is None:
            lines.append(f"{indent}{entry}{comma}")
            continue
        lines.append(f'{indent}{entry[:-1]}, "branches": [')
        stack.append(f"{indent}]}}{comma}")
        for index, child in reversed(list(enumerate(node.children))):
            last = child == node.children[-1]
            stack.append((child, _branch_entry(node.split, index), "" if last else ","))
    return nodes, lines


def _rule_entry(model: Model, rule: OrderedRule) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": rule.name} if rule.name else {}
    entry |= {"when": expression_entry(rule.when)} | _node_entry(model.nodes[rule.position])
    if rule.origin != "written":
        entry["origin"] = rule.origin
    return entry


def _node_entry(node: Node) -> dict[str, Any]:
    entry: dict[str, Any] = {} if node.split else {"label": node.label}
    if node.counts:
        entry["counts"] = node.counts
    if node.weights:
        entry["weights"] = node.weights
    if node.estimate:
        entry["estimate"] = node.estimate
    if node.locked:
        entry["locked"] = True
    if node.split:
        entry["split"] = node.split.feature
        if node.split.saw_missing:
            entry["saw_missing"] = True
    return entry


def _branch_entry(split: Split, index: int) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if isinstance(split, Match):
        entry["in"] = split.groups[index]
        if index == split.unseen:
            entry["unseen"] = True
    elif index <= len(split.thresholds):
        edges = (-inf, *split.thresholds, inf)
        entry |= bounds_entry(edges[index], edges[index + 1])
    if index == split.missing:
        entry["missing"] = True
    return entry
