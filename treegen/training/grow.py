"""Growing trees from the top down, a whole level of all of them at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from treegen.limits import MAX_DEPTH, MAX_LEAVES, check_limit
from treegen.training.choose import Manner, choose_features, choose_splits
from treegen.training.draft import Twig
from treegen.training.source import Part, Source

# Called with the stage, the work done in it, and all its work.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, slots=True)
class Stops:
    """When a node that could still be split is left as a leaf."""

    # None grows without end, and refuses a tree that passes the limits.
    depth: int | None = None
    # A node with less than this share of its root's errors cannot repay another rule.
    least_errors: float = 0
    # How many splits in a row may be no better than luck, in case they uncover a real one.
    patience: int = MAX_DEPTH + 1
    luck: float = 0


class _Bud(NamedTuple):
    twig: Twig
    part: Part
    tree: int
    patience: int


def grow(
    source: Source, parts: Sequence[Part], manner: Manner, stops: Stops, progress: Progress
) -> list[Twig]:
    """One tree for each part."""
    rows, mass = source.total(parts)
    roots = [Twig(*counts) for counts in zip(rows.tolist(), mass.tolist(), strict=True)]
    floors = [root.errors * stops.least_errors for root in roots]
    leaves = [1] * len(roots)
    all_rows = int(rows.sum())

    def is_open(twig: Twig, tree: int) -> bool:
        return twig.errors > floors[tree] and sum(twig.rows) >= 2 * manner.min_leaf

    buds = [
        _Bud(root, part, tree, stops.patience)
        for tree, (root, part) in enumerate(zip(roots, parts, strict=True))
        if is_open(root, tree) and source.schema.features
    ]
    depth = 0
    while buds and depth != stops.depth:
        depth += 1
        settled = all_rows - int(sum(sum(bud.twig.rows) for bud in buds))
        progress(f"Growing level {depth}", settled, all_rows)
        buds = _split(source, buds, manner, stops)
        for bud in buds:
            leaves[bud.tree] += len(bud.twig.children) - 1
        if buds and not stops.least_errors:
            fix = "train with --max-depth or --max-leaves, or let the default algorithm prune"
            check_limit("levels", depth, MAX_DEPTH, fix)
            check_limit("leaves", max(leaves), MAX_LEAVES, fix)
        if depth == stops.depth:
            break
        buds = [bud for bud in buds if any(is_open(c, bud.tree) for c in bud.twig.children)]
        splits = [bud.twig.split for bud in buds if bud.twig.split]
        divided = source.divide([bud.part for bud in buds], splits)
        buds = [
            _Bud(child, part, bud.tree, bud.patience)
            for bud, below in zip(buds, divided, strict=True)
            for child, part in zip(bud.twig.children, below, strict=True)
            if is_open(child, bud.tree)
        ]
    return roots


def _split(source: Source, buds: Sequence[_Bud], manner: Manner, stops: Stops) -> list[_Bud]:
    """Give each bud its best split and its children. Returns those that got one."""
    choices = choose_features(source, [b.twig for b in buds], [b.part for b in buds], manner)
    hopeful = []
    for bud, choice in zip(buds, choices, strict=True):
        patience = stops.patience if choice.evidence > stops.luck else bud.patience - 1
        if patience >= 0:
            hopeful.append((bud._replace(patience=patience), choice))
    windows = [window for _, choice in hopeful for window in choice.windows]
    found = iter(choose_splits(source, windows, manner) if windows else ())
    grown = []
    for bud, choice in hopeful:
        if splits := [split for split in islice(found, len(choice.windows)) if split]:
            _, best = max(splits, key=lambda split: split[0])
            bud.twig.split, bud.twig.children = best.split, best.children
            bud.twig.gains = choice.gains
            grown.append(bud)
    return grown
