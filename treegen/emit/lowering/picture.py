"""A model as boxes and labelled arrows, folded until it is legible. Each picture draws these."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from statistics import fmean

from treegen.code import Code
from treegen.emit.environment import TemplateInput, render
from treegen.emit.settings import Settings
from treegen.model import Match, Model, Node, OrderedRule, Split, Value
from treegen.model.assembling.cutoffs import positive_class
from treegen.model.conditions import Condition, Region
from treegen.model.describing.rates import lift_in_words, percent_in_words, rate_of, shows_rates
from treegen.model.describing.wording import (
    bound_in_words,
    count_in_words,
    operand_in_words,
    parts_in_words,
    quoted,
    value_in_words,
)
from treegen.model.rules import branch_labels, rule_numbers

# Unless a depth is given, a picture keeps within these. A folded subtree counts as a leaf.
_MOST_LEAVES = 24
_MOST_LEVELS = 7
_MOST_BRANCHES = 16
_MOST_RULES = 24

# A tree with more leaves than this grows to the right, where its text has room.
_MOST_LEAVES_SIDE_BY_SIDE = 8
_MOST_VALUES = 6
_MOST_CHARACTERS = 32
_MOST_RULE_LINES = 6
_MOST_RULE_CHARACTERS = 60

# Pale enough for black text. A leaf also prints its label, so classes may share a colour.
_CLASS_FILLS = ("#cfe5f7", "#fde0b8", "#cdebd5", "#f6d3e3", "#e0d8f3", "#f7f0b5", "#c9ecec")
_PLAIN_FILL = "#ffffff"
# Red, green and blue of the highest rate or mean. Lower ones fade to white.
_HIGHEST_FILL = (0xF5, 0x9A, 0x4C)


@dataclass(frozen=True, slots=True)
class PictureBox:
    # The position in `Model.nodes`, and that of the box above; None on the root.
    # The box above the ordered rules has the position after the last.
    id: int
    parent: int | None
    # The lines on the arrow that leads here, and those on the box.
    arrow: tuple[str, ...]
    lines: tuple[str, ...]
    # "split", "leaf", or "folded" for a part of the tree that is not drawn.
    kind: str
    fill: Code


def picture_fields(model: Model, settings: Settings) -> dict[str, object]:
    """What a picture's template sees: a title, the boxes in preorder, and which way they grow."""
    boxes = list(_boxes(model, settings))
    drawn_leaves = sum(box.kind != "split" for box in boxes)
    return {
        "title": _title(model, settings),
        "cards": boxes,
        "sideways": bool(model.ordered) or drawn_leaves > _MOST_LEAVES_SIDE_BY_SIDE,
    }


def notebook_bundle(model: Model) -> dict[str, str]:
    """The picture by Graphviz where that is installed, and otherwise as HTML."""
    import shutil

    from treegen.emit import compile_model

    if shutil.which("dot"):
        return {"image/svg+xml": compile_model(model, "svg", Settings())}
    return {"text/html": html_picture(model)}


def html_picture(model: Model) -> Code:
    fields = picture_fields(model, Settings().for_model(model))
    return Code(render("picture.html.jinja", TemplateInput({"literal": html_text}, fields)))


def html_text(text: str) -> Code:
    import html

    # A notebook would typeset what lies between two dollar signs in one element.
    return Code(html.escape(text).replace("$", "<span>$</span>"))


def _title(model: Model, settings: Settings) -> str:
    size = count_in_words(model.n_leaves, "leaf", "leaves")
    if model.ordered:
        size = count_in_words(model.n_leaves, "rule")
    if settings.counts and model.has_counts:
        size += f" from {count_in_words(model.overall.rows, 'row')}"
    if settings.counts and shows_rates(model) and positive_class(model) is not None:
        overall = rate_of(model, model.overall)
        size += f", {percent_in_words(overall.rate)} {_brief(value_in_words(overall.label))}"
    return f"{_brief(value_in_words(model.target))}: {size}"


def _boxes(model: Model, settings: Settings) -> Iterator[PictureBox]:
    depth = settings.depth or _legible_depth(model)
    leaves = [1] * len(model.nodes)
    for position, node in reversed(list(enumerate(model.nodes))):
        leaves[position] = sum(leaves[child] for child in node.children) or 1
    counted = settings.counts and model.has_counts
    plain, numbers = Code(_PLAIN_FILL), rule_numbers(model)

    rated = settings.counts and shows_rates(model)
    shaded = rated and positive_class(model) is not None
    highest = max(rate_of(model, node).rate for node in model.nodes if node.counts) if shaded else 0

    scaled_means = _scaled_means(model) if model.predicts_mean else []

    def fill_of(position: int) -> Code:
        node = model.nodes[position]
        if scaled_means:
            return _shade(scaled_means[position])
        if not highest:
            return _class_fill(model, node)
        if node.probabilities or node.split:
            return _shade(rate_of(model, node).rate / highest)
        return plain

    def size(*positions: int) -> tuple[str, ...]:
        if rated:
            nodes = (model.nodes[position] for position in positions)
            share = sum(rate_of(model, node).share for node in nodes if node.counts)
            return (f"{percent_in_words(share)} of rows",)
        rows = sum(model.nodes[position].rows for position in positions)
        return (count_in_words(rows, "row"),) if counted else ()

    def figures(position: int) -> tuple[str, ...]:
        leaf = model.nodes[position]
        if model.predicts_mean:
            return size(position) if leaf.counts else ()
        if not leaf.probabilities:
            return ()
        return (_rate(model, leaf), *size(position)) if rated else _correct(model, leaf, counted)

    def folded(*positions: int) -> tuple[str, ...]:
        below = sum(leaves[position] for position in positions)
        return (f"… {count_in_words(below, 'leaf', 'leaves')}", *size(*positions))

    reaching: dict[int, Region] = {0: {}}
    stack: list[PictureBox | tuple[int, int | None, tuple[str, ...]]] = [(0, None, ())]
    if model.ordered:
        # A list: one arrow for each rule, in order, and the last to the tree.
        top = len(model.nodes)
        yield PictureBox(top, None, (), ("first rule that applies",), "split", plain)
        stack = [] if model.tree_nodes == (Node(),) else [(0, top, ("otherwise",))]
        drawn = model.ordered if settings.depth else model.ordered[:_MOST_RULES]
        if rest := [rule.position for rule in model.ordered[len(drawn) :]]:
            lines = (f"… {count_in_words(len(rest), 'rule')}", *size(*rest))
            stack.append(
                PictureBox(rest[0], top, (f"{len(drawn) + 1}. and on",), lines, "folded", plain)
            )
        for rule in reversed(drawn):
            stack.append((rule.position, top, _rule_lines(numbers[rule.position], rule)))
    while stack:
        if isinstance(item := stack.pop(), PictureBox):
            yield item
            continue
        position = item[0]
        node = model.nodes[position]
        fill = fill_of(position)
        if node.split is None:
            label = _brief(value_in_words(node.label))
            number = (f"rule {numbers[position]}",) if position in numbers else ()
            yield PictureBox(*item, (label, *figures(position), *number), "leaf", fill)
            continue
        name = _brief(value_in_words(node.split.feature))
        if model.depths[position] >= depth:
            rate = (_rate(model, node),) if shaded else ()
            leaves_below, *rows = folded(position)
            yield PictureBox(*item, (name, leaves_below, *rate, *rows), "folded", fill)
            continue
        yield PictureBox(*item, (name, *size(position)), "split", plain)
        shown, rest = _branches(model, node, None if settings.depth else _MOST_BRANCHES)
        if rest:
            arrow = (f"{len(rest):,} more branches",)
            stack.append(PictureBox(rest[0], position, arrow, folded(*rest), "folded", plain))
        arrows = {}
        labels = branch_labels(model, node.split, reaching[position])
        for child, (condition, region) in zip(node.children, labels, strict=True):
            arrows[child], reaching[child] = _arrow(node.split, condition, region), region
        stack += ((child, position, arrows[child]) for child in reversed(shown))


def _rule_lines(number: int, rule: OrderedRule) -> tuple[str, ...]:
    """The number and name, then a line for each part of the condition."""
    lines = [
        f"{word} {words}".lstrip().replace(" <= ", " ≤ ").replace(" >= ", " ≥ ")
        for word, words in parts_in_words(rule.when, _MOST_VALUES)
    ]
    if len(lines) > _MOST_RULE_LINES:
        lines[_MOST_RULE_LINES - 1 :] = [f"… {len(lines) - _MOST_RULE_LINES + 1:,} more"]
    if rule.name:
        lines.insert(0, f"{value_in_words(rule.name)}:")
    lines[0] = f"{number}. {lines[0]}"
    return tuple(_brief(line, _MOST_RULE_CHARACTERS) for line in lines)


def _correct(model: Model, leaf: Node, counted: bool) -> tuple[str, ...]:
    if not counted or leaf.label is None:
        return ()
    return (f"{model.correct_rows(leaf):,} of {count_in_words(leaf.rows, 'row')}",)


def _rate(model: Model, node: Node) -> str:
    rate = rate_of(model, node)
    label = _brief(value_in_words(rate.label))
    return f"{percent_in_words(rate.rate)} {label}, {lift_in_words(rate.lift)}"


def _class_fill(model: Model, node: Node) -> Code:
    if node.label is None:
        return Code(_PLAIN_FILL)
    return Code(_CLASS_FILLS[model.classes.index(node.label) % len(_CLASS_FILLS)])


def _scaled_means(model: Model) -> list[float]:
    """Each node's mean, from 0 for the lowest leaf to 1 for the highest. No answer counts as 0."""
    # Halved, so that no difference can overflow.
    halves = {
        position: float(node.label) / 2
        for position, node in enumerate(model.nodes)
        if node.label is not None
    }
    low, high = min(halves.values(), default=0), max(halves.values(), default=0)
    scaled_means = [0.0] * len(model.nodes)
    for position, node in reversed(list(enumerate(model.nodes))):
        if node.split:
            weights = [model.nodes[child].weight for child in node.children]
            below = [scaled_means[child] for child in node.children]
            scaled_means[position] = fmean(below, weights if any(weights) else None)
        elif position in halves and high > low:
            scaled_means[position] = (halves[position] - low) / (high - low)
    return scaled_means


def _shade(strength: float) -> Code:
    channels = (round(255 - strength * (255 - full)) for full in _HIGHEST_FILL)
    return Code(f"#{bytes(channels).hex()}")


def _legible_depth(model: Model) -> int:
    level, drawn_leaves = [0], 1
    for depth in range(_MOST_LEVELS):
        nodes = (model.nodes[position] for position in level)
        opened = [_branches(model, node, _MOST_BRANCHES) for node in nodes if node.split]
        drawn_leaves += sum(len(shown) + bool(rest) - 1 for shown, rest in opened)
        if drawn_leaves > _MOST_LEAVES:
            return depth
        level = [child for shown, _ in opened for child in shown]
    return _MOST_LEVELS


def _branches(model: Model, node: Node, most: int | None) -> tuple[list[int], list[int]]:
    """The children to draw, and those with the fewest rows, for which there is no room."""
    # A nested dict is drawn as it was written, without the branches that have no answer.
    children = [child for child in node.children if model.nodes[child] != Node()]
    if most is None or len(children) <= most:
        return children, []
    children.sort(key=lambda child: -model.nodes[child].rows)
    return sorted(children[: most - 1]), children[most - 1 :]


def _arrow(split: Split, condition: Condition, below: Region) -> tuple[str, ...]:
    if condition.only is not None:
        lines = _wrapped(sorted(condition.only))
    elif isinstance(split, Match):
        # The other arrows show what is excluded, so list the known categories that are left.
        lines = _wrapped([v for v in split.groups[split.unseen] if v in below[split.feature]])
        lines.append("or other" if lines else "other")
    else:
        bounds = ((">", condition.gt), ("<=", condition.le))
        lines = [" and ".join(_bound(sign, at) for sign, at in bounds if abs(at) < inf) or "any"]
    if condition.missing:
        lines.append("or missing" if lines else "missing")
    return tuple(lines or ["never"])


def _bound(sign: str, threshold: float) -> str:
    return " ".join(bound_in_words(sign, threshold)).replace("<=", "≤").replace(">=", "≥")


def _wrapped(values: list[Value]) -> list[str]:
    # An arrow's bare `other` stands for the categories that no arrow lists.
    spelled = (quoted(v) if v == "other" else operand_in_words(v) for v in values[:_MOST_VALUES])
    words = list(map(_brief, spelled))
    if len(values) > _MOST_VALUES:
        words[-1] = f"… {len(values) - _MOST_VALUES + 1:,} more"
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1]) + len(word) < _MOST_CHARACTERS - 8:
            lines[-1] += f" {word},"
        else:
            lines.append(f"{word},")
    return [*lines[:-1], *(line[:-1] for line in lines[-1:])]


def _brief(text: str, most: int = _MOST_CHARACTERS) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
