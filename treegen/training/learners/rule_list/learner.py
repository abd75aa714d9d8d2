"""An ordered rule list, made of conditions from the paths of trees."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treegen.data.counting.counter import ALL_FOLDS
from treegen.data.counting.weights import row_masses
from treegen.errors import TreegenError, option
from treegen.model import Model, Node
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.ordered import entries
from treegen.model.describing.wording import expression_in_words
from treegen.model.expressions import as_region, predicates
from treegen.training import tuning
from treegen.training.answers import leaf_answers
from treegen.training.counting import count_rules
from treegen.training.held_out import Accuracies, RankedFolds, accuracies, auc, ranks_by_chance
from treegen.training.learned import Learned
from treegen.training.learners.probability import Student, distil, has_teacher, teach
from treegen.training.learners.retraining.absent_categories import protected_entries, route_in_list
from treegen.training.learners.retraining.old_tree import feature_now
from treegen.training.learners.rule_list.candidates import CandidateRule, single_conditions
from treegen.training.learners.rule_list.search import ListLimits
from treegen.training.learners.rule_list.sizing import Fold, ListSearcher, WeightedRows
from treegen.training.nodes import Sums, TreeNode, as_sums
from treegen.training.run import Run
from treegen.training.sampling import Sample
from treegen.training.sizing.cross_validation import cross_validate, train_test_folds
from treegen.training.sizing.revising import is_worth_revising, revise

# The mass of a row of average weight.
_ROW_MASS = 2.0**16
# Segments are cut from trees of so many leaves.
_SEGMENT_LEAVES = 32


class _OldList(NamedTuple):
    rules: Sequence[CandidateRule] = ()
    # One for each rule, and then that of the `else`.
    leaves: Sequence[Node] = ()
    # The label of the `else`; None if that class is gone.
    default: int | None = None
    # For segments, the positive class's probability in each leaf.
    rates: Sequence[float] = ()


def learn_list(run: Run) -> Learned:
    schema, options = run.source.counter.schema, run.options
    positive = _segment_class(run)
    old = _old_list(run, run.old, positive) if run.old else _OldList()
    student = teach(run) if has_teacher(run) else None
    trees, rows, folds = _trees_and_rows(run, student, positive)
    run.progress("Searching for rules", 0, 1)
    limits = ListLimits(options.max_leaves, options.min_leaf)
    searcher = ListSearcher(limits, run.params.rare, positive, schema.rows <= tuning.SMALL_ROWS)
    chosen, step, by_size = searcher.choose_size(trees, rows, folds)
    rules = chosen.rules
    own = by_size.pop(len(rules) + 1, None)
    if positive is not None and own and not options.max_leaves:
        tested = np.concatenate([fold.held_out.table.labels for fold in folds])
        class_rows = {label: n for label, n in enumerate(np.bincount(tested).tolist()) if n}
        if ranks_by_chance(own, class_rows):
            by_size[len(rules) + 1], rules, step = own, (), 0
    if run.old:
        rules = searcher.revise(trees, rows, step, old.rules, old.default, old.rates).rules
        rules = tuple(route_in_list(run, run.old, rules, _counted(run, rules), old.rules))
    elif len(rules) + 1 == options.max_leaves and positive is None and is_worth_revising(schema):
        # A list that may have no more rules can still have better ones.
        rules = searcher.refine([*trees, *(fold.tree for fold in folds)], rows, chosen, step).rules
    held_out: Accuracies | RankedFolds | None = None
    if own and not run.old:
        held_out = accuracies(own, by_size) if positive is None else RankedFolds(own, by_size)
    return replace(
        _on_all_rows(run, rules, positive, old),
        sampled_rows=len(rows.mass) if len(rows.mass) < schema.rows else None,
        held_out=held_out,
        tree_auc=_tree_auc(run, student),
    )


def _segment_class(run: Run) -> int | None:
    """The class whose rate falls from rule to rule; None for a list of labels."""
    target = run.classes
    if not target.is_probability or len(target.labels) == 1:
        return None
    if target.positive is None:
        raise TreegenError(
            f"a list of segments falls in the rate of one class; name it with {option('positive')}"
        )
    return target.positive


def _old_list(run: Run, old: Model, positive: int | None) -> _OldList:
    """Without the rules of classes that are now gone."""
    named = [(f"the rule `{expression_in_words(each.when)}`", each.leaf) for each in entries(old)]
    for name, leaf in [*named, ("the last rule", old.nodes[0])]:
        # Which rows a rule answers depends on all the rules before it, so a lock would not hold.
        if leaf.locked:
            raise TreegenError(
                f"{name} of the old list is locked, but retraining keeps locks only in a tree; "
                f"unlock it, and write what must stay in {option('overrides')}"
            )
    schema = run.source.counter.schema
    features = {name: feature_now(schema, was, was.categorical) for name, was in old.tested.items()}
    rules, leaves = [], []
    for entry in protected_entries(run, old):
        when = bound_to(entry.when, features)
        if as_region(when) is None:
            raise TreegenError(f"a rule of the old list has an `or`; train without {option('old')}")
        conditions = tuple(single_conditions(predicates(when)))
        label = _label_before_cutoff(run, old, entry.leaf) if positive is None else 1
        if label is not None:
            rules.append(CandidateRule(conditions, label))
            leaves.append(entry.leaf)
    leaves.append(old.nodes[0])
    if positive is None:
        return _OldList(rules, leaves, _label_before_cutoff(run, old, old.nodes[0]))
    estimates = (run.classes.old_estimate(leaf, old.classes) for leaf in leaves)
    return _OldList(rules, leaves, rates=[each[positive] if each else 0 for each in estimates])


def _label_before_cutoff(run: Run, old: Model, leaf: Node) -> int | None:
    """The label that the search gave the leaf, which a cutoff may have replaced."""
    labels = run.classes.labels
    if old.cutoff and (estimate := run.classes.old_estimate(leaf, old.classes)):
        return run.classes.likeliest(estimate)
    return labels.index(leaf.label) if leaf.label in labels else None


def _trees_and_rows(
    run: Run, student: Student | None, positive: int | None
) -> tuple[list[TreeNode], WeightedRows, list[Fold]]:
    """The trees whose paths give the conditions, the rows to search, and both for each fold."""
    schema = run.source.counter.schema
    sample = student.sample if student else run.source.balanced(tuning.BALANCED_ROWS)
    rows, fold_of = _weighted_rows(run, sample, positive), sample.folds
    if student:
        root, *fold_trees = grown = student.grow()
        student.prune(grown, max(_SEGMENT_LEAVES, run.options.max_leaves or 0))
        trees, train_test = [root], student.folds
    else:
        trees, fold_trees = _pruned_trees(run, sample)
        train_test = train_test_folds(schema.held_out, sample.n_rows)
        if not (is_worth_revising(schema) or run.options.all_rows):
            # Fewer rows keep the search within three times the time of such a table's tree.
            # The sample lies in order of class and fold, so each keeps its share.
            step = max(round(sample.n_rows / tuning.SMALL_BALANCED_ROWS), 1)
            kept = np.arange(0, sample.n_rows, step)
            rows, fold_of = rows._replace(copies=rows.copies * step).take(kept), fold_of[kept]
    folds = [
        Fold(tree, *(rows.take(np.flatnonzero(np.isin(fold_of, part))) for part in parts))
        for tree, *parts in zip(fold_trees, *train_test, strict=False)
    ]
    return trees, rows, folds


def _pruned_trees(run: Run, sample: Sample) -> tuple[list[TreeNode], list[TreeNode]]:
    """The default tree before and after it is revised, and each fold's tree."""
    unbounded = replace(run, options=replace(run.options, max_leaves=None, min_leaf=1))
    counter, params = unbounded.training_set(sample)
    params = replace(params, rare=run.params.rare)
    tree = cross_validate(counter, params, unbounded.options, run.progress, report=False)
    if tree.step is None:
        return [tree.root], []
    tree.prune_fold_trees(params.objective)
    if not is_worth_revising(run.source.counter.schema):
        return [tree.root], list(tree.fold_trees)
    revised, alpha = tree.root.copy(), tree.alpha(tree.root, params.objective)
    revise(counter, revised, counter.select(ALL_FOLDS), params, alpha, run.progress)
    return [tree.root, revised], list(tree.fold_trees)


def _weighted_rows(run: Run, sample: Sample, positive: int | None) -> WeightedRows:
    """Segments are found by their true rates, so class weights play no part in them."""
    table = sample.table
    weights, _ = row_masses(table, run.classes.weights if positive is None else None)
    if positive is not None:
        labels = (table.labels == positive).astype(np.int32)
        table = replace(table, classes=(False, True), labels=labels)
    mass = np.rint(weights / (weights.mean() or 1) * _ROW_MASS)
    return WeightedRows(table, mass, sample.copies / sample.share)


def _counted(run: Run, rules: Sequence[CandidateRule]) -> list[Sums]:
    """The table's rows that each rule answers, and then those of the `else`."""
    return as_sums(*run.source.counter.total_first_met([rule.when for rule in rules]))


def _on_all_rows(
    run: Run, found: Sequence[CandidateRule], positive: int | None, old: _OldList
) -> Learned:
    """A sample's rule may fail on all the rows. It is then left out, and they are counted again."""
    leaves, last = {rule: TreeNode() for rule in found}, TreeNode()
    old_leaves, unreached = {}, set()
    old_counts = _counted(run, old.rules) if run.old else []
    now = [*map(leaves.get, old.rules), last]
    for leaf, was, counts in zip(now, old.leaves, old_counts, strict=False):
        if leaf and not counts.total_mass:
            unreached.add(leaf)
            old_leaves[leaf] = was
        elif leaf and positive is None:
            old_leaves[leaf] = was
    rules = [(rule.when, leaf) for rule, leaf in leaves.items()]
    learned = Learned(last, rules, counted=ALL_FOLDS, old_leaves=old_leaves)
    while True:
        count_rules(run.source.counter, learned)
        if not rules or (failed := _first_failed(run, learned, positive, unreached)) is None:
            return learned
        del rules[failed]


def _first_failed(
    run: Run, learned: Learned, positive: int | None, unreached: Collection[TreeNode]
) -> int | None:
    """The position of a rule that is too small, out of order or needless.

    The old list sends no new row to the `unreached` leaves, so they may be empty.
    """
    leaves, last = [*(leaf for _, leaf in learned.rules), learned.root], len(learned.rules) - 1
    for position, leaf in enumerate(leaves):
        is_small = leaf.counts.n_rows < run.options.min_leaf or not leaf.counts.total_mass
        if is_small and (leaf not in unreached or run.options.min_leaf > 1):
            return min(position, last)
    answers = leaf_answers(run, learned)
    if positive is None:
        return last if answers[leaves[last]].label == answers[learned.root].label else None
    estimates = [answers[leaf].estimate or run.classes.shares(leaf.counts) for leaf in leaves]
    rates = [
        leaf.counts.share(positive) if leaf.counts.total_mass else estimate[positive]
        for leaf, estimate in zip(leaves, estimates, strict=True)
    ]
    for position, (estimate, following) in enumerate(pairwise(estimates)):
        if rates[position] < rates[position + 1] or estimate[positive] <= following[positive]:
            return position
    return None


def _tree_auc(run: Run, student: Student | None) -> float | None:
    if not (student and run.report and not run.old and len(run.classes.labels) == 2):
        return None
    _, held_out = distil(replace(run, report=False), student)
    return auc(held_out.own) if held_out else None
