"""A probability tree of the right size, and how it ranks held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from treegen.training.growing.grower import Progress
from treegen.training.nodes import NO_ROWS, TreeNode
from treegen.training.probability.probabilities import ranks_by_chance, smoothed
from treegen.training.probability.ranking import Folds
from treegen.training.probability.student import Student
from treegen.training.sizing.held_out import (
    count_folds,
    held_out_leaves,
    is_near,
    other_sizes,
    restored,
)

# A report gives sizes up to this, or up to twice the tree's own.
_LARGEST_REPORTED = 32


@dataclass(frozen=True)
class Distilled:
    # Its counts are of soft labels.
    root: TreeNode
    # Held out, at the tree's own size; empty where those rows have no weight.
    folds: Folds
    other_sizes: Mapping[int, Folds] = field(default_factory=dict)


def distil(student: Student, max_leaves: int | None, progress: Progress, report: bool) -> Distilled:
    """Grow a tree on the teacher's labels and prune it. Only a report needs other sizes."""
    root, *fold_trees = trees = student.grow(progress)
    progress("Measuring on held-out rows", 0, 1)
    if not report:
        student.prune(trees, max_leaves)
    soft = student.soft_counts(trees)
    trained, held_out = count_folds(student.counter, fold_trees, student.folds)
    n_classes, n_rows = len(student.counter.schema.classes), student.counter.schema.rows

    def measure() -> Folds:
        return held_out_leaves(
            fold_trees,
            trained,
            held_out,
            lambda leaf: smoothed(trained[leaf], soft[leaf], n_classes, n_rows),
            student.monotone,
        )

    by_size = {}
    if report:
        with restored(trees):
            student.prune(trees, max_leaves)
            own_size = root.count_leaves()
        for size in other_sizes(own_size, max(_LARGEST_REPORTED, 2 * own_size)):
            with restored(trees):
                student.prune(trees, size)
                if not is_near(reached := root.count_leaves(), own_size):
                    by_size[reached] = measure()
        student.prune(trees, max_leaves)
    tested = sum((held_out[tree] for tree in fold_trees), NO_ROWS)
    if not tested.total_mass:
        return Distilled(root, ())
    folds = measure()
    if not max_leaves and ranks_by_chance(folds, tested.rows):
        for tree in trees:
            for node in tree.children if tree.required else [tree]:
                node.make_leaf()
        folds = measure()
    return Distilled(root, folds, by_size)
