"""Putting a tree together: fusing tests, joining branches, and turning conditions into a split.

Importers and `simplify` think in branches, each a condition and whatever they use for a child.
A `Model` made from the result checks itself with `validation`.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from treegen.model import Cut, Match, Split
from treegen.model.conditions import Condition, union_of_lists
from treegen.model.nodes import Branch, Child, reachable_branches


def fuse(
    feature: str,
    kind: type[Split],
    branches: Sequence[Branch[Child]],
    split_of: Callable[[Child], tuple[Split | None, Iterable[Child]]],
) -> list[Branch[Child]]:
    """The branches, in order, with each that tests the feature again replaced by its own.

    `split_of` gives a child's split and children. A split of another `kind` stays, as one split
    cannot hold both ranges and values, unless only one of its branches can be reached.
    """
    fused = []
    stack = list(reversed(branches))
    while stack:
        condition, child = stack.pop()
        split, children = split_of(child)
        if split and split.feature == feature:
            below = reachable_branches(split, children, condition)
            if isinstance(split, kind) or len(below) == 1:
                stack.extend(reversed(below))
                continue
        fused.append((condition, child))
    return fused


def join(
    branches: Iterable[Branch[Child]], outcome: Callable[[Child], Hashable]
) -> list[Branch[list[Child]]]:
    """Branches of equal `outcome` made one, wherever one condition can say it."""
    alike: dict[Hashable, list[Branch[Child]]] = {}
    for condition, child in branches:
        alike.setdefault(outcome(child), []).append((condition, child))
    return [joined for group in alike.values() for joined in unite(group)]


def unite(branches: Sequence[Branch[Child]]) -> list[Branch[list[Child]]]:
    """Disjoint conditions as few as they can be, each with its children in the order given."""
    if len(branches) == 1:
        [(condition, child)] = branches
        return [(condition, [child])]
    conditions = [condition for condition, _ in branches]
    united: list[Branch[list[int]]] = []
    listed: dict[int, Condition] = {}
    for index, condition in sorted(enumerate(conditions), key=lambda each: each[1].gt):
        if condition.only is not None:
            listed[index] = condition
        elif united and united[-1][0].le == condition.gt:
            low, members = united.pop()
            members.append(index)
            excluded, missing = low.excluded | condition.excluded, low.missing or condition.missing
            united.append((Condition(None, excluded, low.gt, condition.le, missing), members))
        else:
            united.append((condition, [index]))
    # Listed values join a range only by filling its holes.
    for position, (span, members) in enumerate(united):
        inside = [at for at, each in listed.items() if span.excluded.issuperset(each.only or ())]
        if inside:
            filled = union_of_lists([listed.pop(at) for at in inside])
            excluded = span.excluded.difference(filled.only or ())
            widened = replace(span, excluded=excluded, missing=span.missing or filled.missing)
            united[position] = widened, members + inside
    if listed:
        united.append((union_of_lists(listed.values()), list(listed)))
    return [(each, [branches[at][1] for at in sorted(members)]) for each, members in united]


def in_range_order(branches: Iterable[Branch[Child]]) -> list[Branch[Child]]:
    """Rising ranges, then the branch for missing values alone."""
    return sorted(branches, key=lambda branch: (branch[0].only is not None, branch[0].le))


def cut_from(feature: str, conditions: Sequence[Condition], otherwise: int) -> Cut:
    """The split with these branches, which are `in_range_order`.

    Missing values take the branch `otherwise` if no condition holds them.
    """
    bounds = tuple(condition.le for condition in conditions if condition.only is None)
    return Cut(feature, bounds[:-1], _missing_branch(conditions, otherwise))


def match_from(feature: str, conditions: Sequence[Condition], otherwise: int) -> Match:
    """The split with these branches.

    Values that no condition holds take the branch `otherwise`, which may be one past the last.
    """
    groups = [tuple(sorted(condition.only or ())) for condition in conditions]
    unseen = next((at for at, each in enumerate(conditions) if each.only is None), otherwise)
    missing = _missing_branch(conditions, otherwise)
    if len(groups) in (unseen, missing):
        groups.append(())
    return Match(feature, tuple(groups), unseen, missing)


def _missing_branch(conditions: Sequence[Condition], otherwise: int) -> int:
    return next((at for at, condition in enumerate(conditions) if condition.missing), otherwise)
