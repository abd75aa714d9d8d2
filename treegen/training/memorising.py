"""Finding a column whose values a model has learned one by one, as it would a customer's number.

Rows held out at random share those values with the training rows, so they cannot show how the model
does on new ones. Only the user knows whether new ones will come.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from treegen.data.schema.kinds import MANY
from treegen.model.expressions import predicates
from treegen.training.learned import Learned
from treegen.training.nodes import Sums
from treegen.training.run import Run
from treegen.training.tuning import SMALL_ROWS

# The share of the table's impurity that the column must remove. A postcode that shifts a rate from
# 20% to 70% removes less, and a customer whose rows agree four times in five removes more.
_SHARE_REMOVED = 0.25


def memorised_column(run: Run, learned: Learned) -> str | None:
    schema = run.source.counter.schema
    # The latest rows bring new values as often as later rows will. A small table holds none out.
    if schema.held_out.kind == "latest" or schema.rows <= SMALL_ROWS:
        return None
    gains = defaultdict(list)
    for name, gain in _gains(run, learned):
        gains[name].append(gain)
    removed = {}
    for feature in schema.features:
        if len(feature.categories) >= MANY:
            removed[feature.name] = sum(gains[feature.name])
        elif not feature.categorical and run.params.prune:
            # A few thresholds capture a trend. Others that outlast pruning pick out single values.
            removed[feature.name] = sum(sorted(gains[feature.name])[:-MANY])
    least = _SHARE_REMOVED * _impurity(run, run.source.whole)
    leaned_on = [name for name, gain in removed.items() if gain > least]
    return max(leaned_on, key=removed.__getitem__, default=None)


def _gains(run: Run, learned: Learned) -> Iterator[tuple[str, float]]:
    """The impurity that each split or rule removes, with each column that it tests."""

    def gain(whole: Sums, parts: list[Sums]) -> float:
        return _impurity(run, whole) - sum(_impurity(run, part) for part in parts)

    for node in learned.root.breadth_first():
        if node.split:
            yield node.split.feature, gain(node.counts, [child.counts for child in node.children])
    later = learned.root.counts
    for when, leaf in reversed(learned.rules):
        reaching = leaf.counts + later
        for name in {test.feature for test in predicates(when)}:
            yield name, gain(reaching, [leaf.counts, later])
        later = reaching


def _impurity(run: Run, sums: Sums) -> float:
    mass = np.zeros((run.source.counter.schema.n_statistics, 1))
    mass[list(sums.mass), 0] = list(sums.mass.values())
    return float(run.params.criterion.impurity(mass)[0])
