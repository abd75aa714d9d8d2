"""An ordered rule list in place of a tree: its options, its sample and trees, and its report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.counts import Floats
from treegen.data.counting.memory import MemoryCounter
from treegen.data.counting.weights import class_weights
from treegen.errors import TreegenError, option
from treegen.model import Model, Node
from treegen.model.assembling.ordered import entries
from treegen.model.describing.wording import expression_in_words
from treegen.model.options import Options
from treegen.training.lists.model import ListBuilder, old_rules
from treegen.training.lists.search import Limits
from treegen.training.lists.sizing import Fold, ListLearner, Rows, error_rate
from treegen.training.nodes import TreeNode, count_classes
from treegen.training.params import SMALL_ROWS, tree_params
from treegen.training.probability import ranking
from treegen.training.probability.probabilities import ranks_by_chance
from treegen.training.probability.ranking import Folds
from treegen.training.result import Fit
from treegen.training.run import Run
from treegen.training.samples.source import Sample
from treegen.training.sizing.cross_validation import cross_validate
from treegen.training.sizing.pruning import ALPHAS, prune_by_cost
from treegen.training.sizing.revising import is_worth_revising, revise
from treegen.training.sizing.validation import train_test_folds

# The mass of a row of average weight.
_ROW_MASS = 2.0**16
# Segments are cut from trees of so many leaves.
_SEGMENT_LEAVES = 32
# A large table's tree is not revised, and so is quick. The search for a list then keeps to about
# so many rows, which holds its time within three times the tree's.
_SEARCHED_ROWS = 40_000
# The options that shape a tree, and have no meaning for a list.
_TREE_OPTIONS = "algorithm", "max_depth", "prune", "split_first", "increasing", "decreasing"


def check_shape(options: Options, old: Model | None, explain: bool) -> None:
    """Refuse what a list cannot honour, and retraining that would change the shape."""
    was = old and (old.options.shape if old.options else "tree")
    if was and was != options.shape:
        fix = f"train without {option('old')}"
        raise TreegenError(f"the old model is a {was}, not a {options.shape}; {fix}")
    if options.shape != "list":
        return
    if old:
        _refuse_locks(old)
    default = Options()
    given = [name for name in _TREE_OPTIONS if getattr(options, name) != getattr(default, name)]
    refused = [option(name, False) if name == "prune" else option(name) for name in given]
    if explain:
        refused.append(option("explain"))
    if refused:
        shape = option("shape", "list")
        raise TreegenError(f"{refused[0]} applies only to a tree; leave out it or {shape}")


def _refuse_locks(old: Model) -> None:
    """Which rows a rule answers depends on all the rules before it, so a lock would not hold."""
    named = [(f"the rule `{expression_in_words(each.when)}`", each.leaf) for each in entries(old)]
    for name, leaf in [*named, ("the last rule", old.nodes[0])]:
        if leaf.locked:
            raise TreegenError(
                f"{name} of the old list is locked, but retraining keeps locks only in a tree; "
                f"unlock it, and write what must stay in {option('overrides')}"
            )


def learn_list(run: Run) -> Fit:
    schema, options, old, student = run.schema, run.options, run.old, run.student
    positive = _segment_class(run)
    is_large = not is_worth_revising(schema)
    sample = student.sample if student else run.source.sample(run.whole.rows, options.all_rows)
    rows = _weighted_rows(sample, run.weighing, positive)
    if student:
        root, *fold_trees = grown = student.grow(run.progress)
        student.prune(grown, max(_SEGMENT_LEAVES, options.max_leaves or 0))
        trees, train_test = [root], student.folds
    else:
        trees, fold_trees = _pruned_trees(run, sample)
        train_test = train_test_folds(schema.held_out, len(sample.folds))
    fold_of = sample.folds
    if is_large and not (student or options.all_rows):
        # A sample lies in order of class and fold, so each keeps its share.
        step = max(round(len(fold_of) / _SEARCHED_ROWS), 1)
        kept = np.arange(0, len(fold_of), step)
        rows, fold_of = rows._replace(copies=rows.copies * step).take(kept), fold_of[kept]
    folds = [
        Fold(tree, *(rows.take(np.flatnonzero(np.isin(fold_of, part))) for part in parts))
        for tree, *parts in zip(fold_trees, *train_test, strict=False)
    ]
    run.progress("Searching for rules", 0, 1)
    limits = Limits(options.max_leaves, options.min_leaf)
    learner = ListLearner(limits, run.params.rare, positive, schema.rows <= SMALL_ROWS)
    chosen, step, by_size = learner.choose_size(trees, rows, folds)
    rules = chosen.rules
    if positive is not None and by_size and not options.max_leaves:
        tested = np.concatenate([fold.held_out.table.labels for fold in folds])
        class_rows = {label: n for label, n in enumerate(np.bincount(tested).tolist()) if n}
        if ranks_by_chance(by_size[len(rules) + 1], class_rows):
            rules, step = (), 0
    size = len(rules) + 1
    if old:
        rules = learner.revise(trees, rows, step, *old_rules(old, schema, positive)).rules
    elif size == options.max_leaves and positive is None and not is_large:
        # A list that may have no more rules can still have better ones.
        rules = learner.refine([*trees, *fold_trees], rows, chosen, step).rules
    builder = ListBuilder(run.source.plain_counter(), run.weighing, run.params.rare, positive, old)
    model = run.goal.apply(builder.build(rules, options))
    sampled_rows = len(fold_of) if len(fold_of) < schema.rows else None
    result = Fit(model, schema.held_out, sampled_rows, baseline=run.baseline, old=old)
    if old or size not in by_size:
        return result
    # Refining, or counting all the rows, may have taken out a rule.
    by_size[model.n_leaves] = by_size.pop(size)
    return _with_scores(result, by_size, positive)


def _segment_class(run: Run) -> int | None:
    """The class whose rate falls from rule to rule; None for a list of labels."""
    if not run.goal.is_probability or len(run.schema.classes) == 1:
        return None
    if run.positive is None:
        raise TreegenError(
            f"a list of segments falls in the rate of one class; name it with {option('positive')}"
        )
    return run.positive


def _pruned_trees(run: Run, sample: Sample) -> tuple[list[TreeNode], list[TreeNode]]:
    """The default tree before and after it is revised, and each fold's tree."""
    unbounded = replace(run.weighing, max_leaves=None, min_leaf=1)
    counter = MemoryCounter(sample.table, run.weighing, sample.folds)
    (counts,) = count_classes(counter, [counter.select(ALL_FOLDS)])
    params = tree_params(counter, unbounded, TreeNode(counts), run.goal.is_probability)
    params = replace(params, rare=run.params.rare)
    pruned = cross_validate(counter, params, unbounded, run.progress, report=False, revised=False)
    root, fold_trees, objective = pruned.root, list(pruned.fold_trees), params.objective
    if pruned.step is None:
        return [root], []
    share = float(ALPHAS[pruned.step])
    for tree in fold_trees:
        prune_by_cost(tree, objective, share * objective.loss(tree))
    if not is_worth_revising(run.schema):
        return [root], fold_trees
    revised = root.copy()
    revise(counter, revised, params, share * objective.loss(root), run.progress)
    return [root, revised], fold_trees


def _weighted_rows(sample: Sample, weight_options: Options, positive: int | None) -> Rows:
    """Segments are found by their true rates, so class weights play no part in them."""
    table = sample.table
    weights: Floats = np.ones(len(table.labels)) if table.weights is None else table.weights
    if positive is None:
        masses = np.bincount(table.labels, weights, len(table.classes)).astype(np.float64)
        weights = (
            weights * class_weights(weight_options, table.classes, lambda: masses)[table.labels]
        )
    else:
        labels = (table.labels == positive).astype(np.int32)
        table = replace(table, classes=(False, True), labels=labels)
    mass = np.rint(weights / (weights.mean() or 1) * _ROW_MASS)
    return Rows(table, mass, sample.copies / sample.share)


def _with_scores(result: Fit, by_size: Mapping[int, Folds], positive: int | None) -> Fit:
    model = result.model
    if positive is None:
        sizes = {size: 1 - error_rate(folds) for size, folds in sorted(by_size.items())}
        return replace(result, accuracy=sizes[model.n_leaves], sizes=sizes)
    return replace(result, ranking=ranking.summarize(_against_rest(model, positive), by_size))


def _against_rest(model: Model, positive: int) -> Model:
    """The model as the search saw it, with one class for all but the positive one."""

    def merged(parts: Sequence[Any]) -> tuple[Any, ...]:
        others = [*parts[:positive], *parts[positive + 1 :]]
        return (sum(others), parts[positive]) if parts else ()

    nodes = tuple(
        Node(
            node.label == model.classes[positive],
            merged(node.counts),
            merged(node.weights),
            estimate=merged(node.estimate),
        )
        for node in model.nodes
    )
    return replace(model, classes=(False, True), nodes=nodes, positive=True, options=None)
