"""A model as plain text: a drawn tree, a list of rules, or the nested dict."""

from typing import Any

from treegen.model import Model, Node
from treegen.model.assembling.cutoffs import positive_class
from treegen.model.conditions import Region
from treegen.model.describing.rates import lift_in_words, percent_in_words, rate_of, shows_rates
from treegen.model.describing.wording import (
    MOST_VALUES,
    condition_in_words,
    count_in_words,
    expression_in_words,
    quoted,
    value_in_words,
)
from treegen.model.rules import Rule, branch_labels, rule_in_words, rule_numbers, rules

_OUTDATED = "No rows are shown, as the overrides changed after they were counted; retrain to count."


def as_tree(model: Model, most_lines: int | None = None) -> str:
    title = f"{value_in_words(model.target)}: {size_in_words(model)}"
    lines = [title, *_ordered_lines(model)][:most_lines]
    numbers = rule_numbers(model)
    top = "otherwise" if model.ordered else "always"
    stack: list[tuple[int, Region, str, str, str]] = [(0, {}, "", "", top)]
    while stack and len(lines) != most_lines:
        position, region, lead, below, words = stack.pop()
        node = model.nodes[position]
        if node.split is None:
            number = f"  rule {numbers[position]}" if position in numbers else ""
            lines.append(f"{lead}{words} → {_answer(model, node)}{number}")
            continue
        if position or model.ordered:
            lines.append(f"{lead}{words}")
        branches = zip(node.children, branch_labels(model, node.split, region), strict=True)
        for child, (condition, within) in reversed(list(branches)):
            fork, stem = ("└─ ", "   ") if child == node.children[-1] else ("├─ ", "│  ")
            branch = condition_in_words(node.split.feature, condition)
            stack.append((child, within, below + fork, below + stem, branch))
    if stack:
        # The root has a line of its own only after ordered rules.
        left = len(model.nodes) - len(lines) + bool(model.ordered)
        lines.append(f"... {left:,} more lines; `treegen show` has them")
    return "\n".join([*lines, *_footer(model), ""])


def size_in_words(model: Model) -> str:
    """For example `2 ordered rules, then 5 leaves, depth 3`."""
    leaves = count_in_words(model.n_leaves - len(model.ordered), "leaf", "leaves")
    tree = f"{leaves}, depth {model.depth}"
    if not model.ordered:
        return tree
    ordered = count_in_words(len(model.ordered), "ordered rule")
    return f"{ordered}, then {tree}" if model.depth else ordered


def order_in_words(model: Model) -> str:
    """Which of the numbered rules answers a row."""
    if not model.ordered:
        return "Exactly one rule matches any row."
    if not model.depth:
        return "The first rule that a row meets answers it."
    last = len(model.ordered)
    first = "Rule 1 is tried first" if last == 1 else f"Rules 1 to {last} are tried first, in order"
    return f"{first}. Exactly one of the rest matches any other row."


def _ordered_lines(model: Model) -> list[str]:
    lines = []
    for number, rule in enumerate(model.ordered, 1):
        words = _named(rule.name, expression_in_words(rule.when, MOST_VALUES))
        lines.append(f"{number}. {words} → {_answer(model, model.nodes[rule.position])}")
    return lines


def _named(name: str | None, words: str) -> str:
    return f"{value_in_words(name)}: {words}" if name else words


def _answer(model: Model, leaf: Node) -> str:
    label, figures = value_in_words(leaf.label), _figures(model, leaf)
    return f"{label}  ({figures})" if figures else label


def _figures(model: Model, leaf: Node) -> str | None:
    if not leaf.counts or leaf.label is None:
        return None
    if shows_rates(model) and leaf.probabilities:
        rate = rate_of(model, leaf)
        chance = f"{percent_in_words(rate.rate)} {value_in_words(rate.label)}"
        if model.outdated_counts:
            return chance
        return f"{percent_in_words(rate.share)} of rows, {chance}, {lift_in_words(rate.lift)}"
    if model.outdated_counts:
        return None
    rows = count_in_words(leaf.rows, "row")
    return rows if model.predicts_mean else f"{rows}, {model.correct_rows(leaf):,} right"


def _footer(model: Model) -> list[str]:
    if model.outdated_counts:
        return [_OUTDATED]
    return [_key_to_rates(model)] if shows_rates(model) else []


def _key_to_rates(model: Model) -> str:
    root = model.overall
    rows, positive = count_in_words(root.rows, "training row"), positive_class(model)
    if positive is None:
        return f"The last figure is the lift over the class's rate in all {rows}."
    name, overall = value_in_words(positive), percent_in_words(rate_of(model, root).rate)
    lift = f"The last figure is the lift over {overall} {name} in all {rows}."
    if model.cutoff is None:
        return lift
    return f"{lift} The label is {name} from a probability of {value_in_words(model.cutoff)} up."


def as_rules(model: Model) -> str:
    def line(rule: Rule) -> str:
        words = _named(rule.name, rule_in_words(rule))
        return f"{rule.id}  {words} → {_answer(model, rule.leaf)}  rule {rule.number}"

    listed = rules(model)
    first, of_tree = listed[: len(model.ordered)], listed[len(model.ordered) :]
    if shows_rates(model):
        of_tree.sort(key=lambda rule: rate_of(model, rule.leaf).rate, reverse=True)
    lines = list(map(line, of_tree))
    if first:
        lines = ["The first of these that holds:", *map(line, first), "Otherwise:", *lines]
    return "\n".join([*lines, *_footer(model), ""])


def as_dict(model: Model) -> str:
    """A Python literal with a branch on each line."""

    def spell(tree: Any, indent: str) -> str:
        if not isinstance(tree, dict):
            return quoted(tree)
        [(feature, branches)] = tree.items()
        inner = indent + "    "
        lines = [
            f"{inner}{quoted(key)}: {spell(below, inner)},\n" for key, below in branches.items()
        ]
        return f"{{{quoted(feature)}: {{\n{''.join(lines)}{indent}}}}}"

    return spell(model.to_dict(), "") + "\n"
