"""The whole recipe for a tree: grow it, measure it on held-out rows, and pick its size."""

import math
from dataclasses import dataclass

import numpy as np

from treegen.limits import MAX_DEPTH
from treegen.options import Options
from treegen.training.choose import Manner
from treegen.training.draft import Twig, recount
from treegen.training.grow import Progress, Stops, grow
from treegen.training.prune import prune_at, prune_to, pruning_path
from treegen.training.source import ALL_FOLDS, Source

# Up to here a table is too small to cross-validate, and from there one held-out fold is enough.
SMALL_ROWS = 50
LARGE_ROWS = 100_000


@dataclass(frozen=True, slots=True)
class Size:
    """A size that the tree could have, and its accuracy on held-out rows."""

    leaves: int
    accuracy: float


@dataclass(frozen=True, slots=True)
class Learned:
    root: Twig
    accuracy: float | None = None
    sizes: tuple[Size, ...] = ()


def learn(
    source: Source, options: Options, progress: Progress, *, explain: bool, measure: bool
) -> Learned:
    rows = source.schema.rows
    textbook = options.algorithm == "id3" or rows <= SMALL_ROWS
    pruned = options.prune and not textbook
    manner = Manner(textbook, options.criterion == "gain-ratio", options.min_leaf, explain)
    stops = Stops(options.max_depth)
    if pruned:
        stops = Stops(MAX_DEPTH if options.max_depth is None else options.max_depth, 2.0**-13, 2)
    held = ALL_FOLDS if rows < LARGE_ROWS else ALL_FOLDS[:1]
    if rows <= SMALL_ROWS or not (pruned or measure):
        held = range(0)
    samples = [[fold for fold in ALL_FOLDS if fold != out] for out in held]
    root, *trials = grow(
        source, [source.select(f) for f in (ALL_FOLDS, *samples)], manner, stops, progress
    )
    if options.max_leaves:
        for tree in (root, *trials):
            prune_to(tree, options.max_leaves)
    if not trials:
        return Learned(root)
    held_out = recount(source, trials, [source.select([fold]) for fold in held])
    mass = sum(sum(held_out[trial].mass) for trial in trials)
    errors = sum(pruning_path(trial, held_out).errors for trial in trials) / mass
    path = pruning_path(root)
    best = errors.min()
    price = int(np.argmax(errors <= best + 0.5 * math.sqrt(best * (1 - best) / rows)))
    if not pruned:
        return Learned(root, 1 - float(errors[-1]))
    prune_at(path, price)
    return Learned(root, 1 - float(errors[price]))
