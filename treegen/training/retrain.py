"""Retraining that keeps the old tree, and regrows a branch only where that is clearly better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from treegen.errors import TreegenError
from treegen.limits import MAX_LEAVES
from treegen.model import Cut, Match, Model, Split, Value
from treegen.options import Options
from treegen.tables.spellings import folded
from treegen.training.draft import (
    Twig,
    add_up,
    count_errors,
    count_leaves,
    descend,
    plant,
    recount,
    walk,
)
from treegen.training.grow import Plan, Progress, grow
from treegen.training.learn import SMALL_ROWS, make_plan
from treegen.training.prune import PRICES, prune_at, prune_to
from treegen.training.source import ALL_FOLDS, Part, Schema, Source
from treegen.training.validate import WORTH_DOUBLING, measure, trial_folds

# "Clearly better" is by this many standard errors.
_CLEARLY = 2.0


@dataclass(frozen=True, slots=True)
class Retrained:
    root: Twig
    # Positions in the old model: the branches regrown, and other leaves with a new label.
    regrown: tuple[int, ...]
    relabelled: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class _Offer:
    """What regrowing a branch would give."""

    # The mass that it is expected to get wrong, plus the price of any leaves that it adds.
    errors: float
    leaves: int = 1
    most_leaves: int = MAX_LEAVES
    # The price of a leaf, as in `PRICES`; None to leave it unpruned.
    price: float | None = None


def retrain(source: Source, old: Model, options: Options, progress: Progress) -> Retrained:
    twigs = _adopt(old, source.schema, options)
    root = twigs[0]
    for twig, arrived in recount(source, [root], [source.select(ALL_FOLDS)]).items():
        twig.rows, twig.mass = arrived.rows, arrived.mass
    _prefer_old_labels(twigs, old, source.schema)
    plan = make_plan(options, root)
    flipped = {twig for twig in walk(root) if not twig.children and twig.label != twig.preferred}
    if source.schema.rows <= SMALL_ROWS:
        chosen = {twig: _Offer(0) for twig in walk(root) if twig.errors and not twig.children}
    else:
        chosen = _decide(root, _offers(source, root, plan, options.max_leaves, progress), flipped)
    regrown = _regrow(source, root, chosen, plan)
    if options.max_leaves:
        prune_to(root, options.max_leaves)
    kept, classes = set(walk(root)), source.schema.classes
    branches, leaves = [], []
    for position, (twig, node) in enumerate(zip(twigs, old.nodes, strict=True)):
        # A limit on size may also have cut a branch off.
        if twig in kept and (twig in regrown or (node.split and not twig.split)):
            branches.append(position)
        elif twig in kept and not twig.split and classes[twig.label] != node.label:
            leaves.append(position)
    return Retrained(root, tuple(branches), tuple(leaves))


def _adopt(old: Model, schema: Schema, options: Options) -> list[Twig]:
    """The old model's nodes, in its order, without their counts."""
    twigs = [Twig((), ()) for _ in old.nodes]
    for twig, node, depth in zip(twigs, old.nodes, old.depths, strict=True):
        if node.split and (options.max_depth is None or depth < options.max_depth):
            twig.split = _translate(node.split, old, schema, options.ignore_case)
            twig.children = [twigs[child] for child in node.children]
    return twigs


def _translate(split: Split, old: Model, schema: Schema, ignore_case: bool) -> Split:
    name = split.feature
    feature = schema.features[schema.positions[name]] if name in schema.positions else None
    was = old.tested[name].kind, isinstance(split, Match)
    if not feature or (feature.kind, feature.categorical) != was:
        fault = "has another type now" if feature else "is not among the features"
        raise TreegenError(f"the old model tests {name!r}, which {fault}; train without --from")
    if isinstance(split, Cut) or feature.kind != "text":
        return split
    # A category may now go by a spelling that the old model never saw.
    branches = {
        folded(str(value), ignore_case): branch for value, branch in split.branch_of.items()
    }
    groups: list[list[Value]] = [[] for _ in split.groups]
    for value in sorted({*split.branch_of, *feature.categories}):
        if (branch := branches.get(folded(str(value), ignore_case))) is not None:
            groups[branch].append(value)
    return replace(split, groups=tuple(map(tuple, groups)))


def _prefer_old_labels(twigs: Sequence[Twig], old: Model, schema: Schema) -> None:
    """A leaf that no row reaches keeps its label, or takes its parent's if that class is gone."""
    classes = {label: position for position, label in enumerate(schema.classes)}
    for twig, node in zip(twigs, old.nodes, strict=True):
        if node.label is not None and node.label in classes:
            twig.preferred = classes[node.label]
        for child in twig.children:
            child.preferred = twig.label


def _is_clear(better: float, worse: float, twig: Twig) -> bool:
    """Whether one mass of errors is less than another by more than chance."""
    return worse - better > _CLEARLY * math.sqrt((worse + better) * twig.mass_per_row)


def _offers(
    source: Source, root: Twig, plan: Plan, budget: int | None, progress: Progress
) -> dict[Twig, _Offer]:
    """Cross-validate a fresh subtree at each node. The old one is scored on all the node's rows.

    It may have been fitted to many of them, so any doubt falls on the side of keeping it.
    """
    samples, held = trial_folds(source.schema.rows)
    walks = [descend(source, [root], [source.select(folds)]) for folds in (*samples, *held)]
    offers, rows, leaves = {}, source.schema.rows, count_leaves(root)
    spare = max((budget or MAX_LEAVES) - leaves, 0)
    thrifty = plan.manner.wary and not budget
    for depth, levels in enumerate(zip(*walks, strict=True)):
        twigs = [twig for twig, _ in levels[0]]
        progress(f"Checking level {depth + 1}", rows - int(sum(sum(t.rows) for t in twigs)), rows)
        worth = [at for at, twig in enumerate(twigs) if _is_clear(0, count_errors(twig), twig)]
        if not worth:
            break
        # Node by node within each trial.
        forks = [source.fork([level[at][1] for at in worth]) for level in levels]
        parts: list[Part] = [part for fork in forks for part in fork]
        learning, testing = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        trials = plant(source, learning)
        grow(source, trials, learning, plan.below(depth))
        sizes = [count_leaves(twigs[at]) for at in worth]
        for trial, size in zip(trials, cycle(sizes)):
            prune_to(trial, size + spare)
        held_out = recount(source, trials, testing)
        for slot, (at, size) in enumerate(zip(worth, sizes, strict=True)):
            if curve := measure(trials[slot :: len(worth)], held_out):
                step = curve.pick(thrifty)
                share = float(curve.errors[step]) if plan.manner.wary else curve.unpruned
                price = float(PRICES[step]) if plan.manner.wary else None
                fresh = round(curve.leaves[step])
                # Else a large table would pay for a finer tree at every retraining.
                doublings = math.log2(1 + max(fresh - size, 0) / leaves) * thrifty
                errors = share * sum(twigs[at].mass) + doublings * WORTH_DOUBLING * root.errors
                offers[twigs[at]] = _Offer(errors, fresh, size + spare, price)
    return offers


def _decide(root: Twig, offers: dict[Twig, _Offer], flipped: set[Twig]) -> dict[Twig, _Offer]:
    """From the leaves up, so that the smallest branch that explains a change is the one regrown."""
    chosen: dict[Twig, _Offer] = {}
    # For each node: its errors under the old labels, and after all changes; and the mass changed.
    state: dict[Twig, list[float]] = {}
    for twig in reversed(walk(root)):
        mass = sum(twig.mass)
        as_leaf = [mass - twig.mass[twig.preferred], twig.errors, mass * (twig in flipped)]
        before, best, changed = add_up(state[child] for child in twig.children) or as_leaf
        if offer := offers.get(twig):
            # A split goes too when most of each of its branches has changed.
            outdated = changed > 0 and all(
                2 * state[child][2] >= sum(child.mass) for child in twig.children
            )
            outdated = outdated or _is_superseded(twig, offer, chosen)
            outdated = outdated and not _is_clear(best, offer.errors, twig)
            if _is_clear(offer.errors, before if outdated else best, twig):
                chosen[twig], best, changed = offer, offer.errors, mass
        state[twig] = [before, best, changed]
    return chosen


def _is_superseded(twig: Twig, offer: _Offer, chosen: dict[Twig, _Offer]) -> bool:
    """Whether a last split would only stand in the way of new ones, as when a threshold moves."""
    if any(child.children for child in twig.children):
        return False
    patches = [chosen[child].leaves - 1 for child in twig.children if child in chosen]
    return bool(patches) and offer.leaves < len(twig.children) + sum(patches)


def _regrow(source: Source, root: Twig, chosen: dict[Twig, _Offer], plan: Plan) -> set[Twig]:
    """Returns the nodes whose subtree is new."""
    regrown = set()
    for depth, level in enumerate(descend(source, [root], [source.select(ALL_FOLDS)])):
        if picked := [(twig, part) for twig, part in level if twig in chosen]:
            fresh = [Twig(twig.rows, twig.mass) for twig, _ in picked]
            grow(source, fresh, source.fork([part for _, part in picked]), plan.below(depth))
            for (twig, _), tree in zip(picked, fresh, strict=True):
                prune_to(tree, chosen[twig].most_leaves)
                if (price := chosen[twig].price) is not None:
                    prune_at(tree, price * tree.errors)
                if twig.split or tree.split:
                    twig.graft(tree)
                    regrown.add(twig)
    return regrown
