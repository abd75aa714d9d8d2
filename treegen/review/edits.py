"""What was done to a model's features, classes and rules, whether or not any answer changes."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from treegen.model import Label, Model
from treegen.model.rules import Rule, rules
from treegen.model.solving.lookalikes import lookalikes
from treegen.model.solving.reach import Hidden, Reach
from treegen.review.diagram import identity


class AddedAndGone(NamedTuple):
    before: int
    after: int
    added: tuple[Label, ...]
    gone: tuple[Label, ...]


class RuleEdit(NamedTuple):
    what: Literal["added", "gone", "changed", "renamed", "moved"]
    old: Rule | None
    new: Rule | None


def added_and_gone(old: Model, new: Model) -> dict[str, AddedAndGone]:
    """Rules go by their ids. One whose label changed is both gone and added."""
    both = old, new
    # Beside a mean, the answers of hand-written rules are numbers too, and no classes.
    has_classes = not (old.predicts_mean or new.predicts_mean)
    classes = [model.classes if has_classes else () for model in both]
    return {
        "features": _compare([(name, None) for name in model.tested] for model in both),
        "classes": _compare([(label, label) for label in side] for side in classes),
        "rules": _compare([(each.id, each.leaf.label) for each in rules(model)] for model in both),
    }


def _compare(sides: Iterable[list[tuple[Label, Label | None]]]) -> AddedAndGone:
    old, new = ({(name, identity(label)): name for name, label in side} for side in sides)
    added = tuple(name for key, name in new.items() if key not in old)
    gone = tuple(name for key, name in old.items() if key not in new)
    return AddedAndGone(len(old), len(new), added, gone)


def newly_hidden(old: Model, new: Model) -> list[Hidden]:
    """The new model's ordered rules that can never fire, except unedited ones that never could."""
    if not new.ordered or lookalikes(new.features):
        return []
    edited = {edit.new.id for edit in rule_edits(old, new) if edit.new}
    if not edited:
        return []
    before, after = Reach(old), Reach(new)
    unedited = {rule.id: rule for rule in before.rules if rule.id not in edited}

    def is_news(hidden: Hidden) -> bool:
        rule = unedited.get(hidden.rule.id)
        return rule is None or before.why_hidden(rule) is None

    found = filter(None, map(after.why_hidden, after.rules[: len(new.ordered)]))
    return list(filter(is_news, found))


def rule_edits(old: Model, new: Model) -> list[RuleEdit]:
    """A rule is the same rule if it keeps its conditions, or else its name."""
    before, after = (rules(model)[: len(model.ordered)] for model in (old, new))
    # For each new rule that has one, the index of its old self.
    origins: dict[int, int] = {}
    _pair(before, after, origins, lambda rule: rule.id)
    _pair(before, after, origins, lambda rule: rule.name)
    kept = [origins[index] for index in sorted(origins)]
    blocks = SequenceMatcher(None, sorted(kept), kept, autojunk=False).get_matching_blocks()
    in_place = {origin for block in blocks for origin in kept[block.b : block.b + block.size]}

    def edits(index: int, rule: Rule) -> Iterator[RuleEdit]:
        if index not in origins:
            yield RuleEdit("added", None, rule)
            return
        was = before[origins[index]]
        if was.id != rule.id or identity(was.leaf.label) != identity(rule.leaf.label):
            yield RuleEdit("changed", was, rule)
        elif was.name != rule.name:
            yield RuleEdit("renamed", was, rule)
        if origins[index] not in in_place:
            yield RuleEdit("moved", was, rule)

    gone = sorted(set(range(len(before))) - set(kept))
    listed = [edit for index, rule in enumerate(after) for edit in edits(index, rule)]
    return [*listed, *(RuleEdit("gone", before[index], None) for index in gone)]


def _pair(
    before: list[Rule], after: list[Rule], origins: dict[int, int], key: Callable[[Rule], Hashable]
) -> None:
    taken = set(origins.values())
    free = {key(rule): at for at, rule in reversed(list(enumerate(before))) if at not in taken}
    free.pop(None, None)
    for index, rule in enumerate(after):
        if index not in origins and key(rule) in free:
            origins[index] = free.pop(key(rule))
