"""How broad a region is, to list the broadest first where no table says which holds most rows."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import starmap
from math import inf, log

from treegen.model import Cut, Model, Value
from treegen.model.rules import Condition, Region
from treegen.model.solving.samples import features_named, sample

# The share of rows assumed for a missing value, a new category or an odd spelling.
_RARE = 1e-6


def breadth_between(old: Model, new: Model) -> Callable[[Region, Region], float]:
    """A rough logarithm of a region's share of all rows, and -inf if no row can be in it.

    Each known category, and each range between two thresholds, counts the same.
    """
    thresholds: dict[str, set[float]] = defaultdict(set)
    for node in (*old.nodes, *new.nodes):
        if isinstance(node.split, Cut):
            thresholds[node.split.feature].update(node.split.thresholds)
    bounds = {name: [-inf, *sorted(each), inf] for name, each in thresholds.items()}

    @cache
    def known(name: str) -> frozenset[Value]:
        return frozenset().union(*(each.categories for each in features_named(name, new, old)))

    @cache
    def of(name: str, condition: Condition) -> float:
        # A range may hold only doubles that it excludes.
        if not condition.missing and sample(condition, features_named(name, new, old)) is None:
            return -inf
        if condition.only is not None:
            share = len(condition.only) / max(len(known(name)), len(condition.only), 2)
        elif cuts := bounds.get(name):
            share = (bisect(cuts, condition.le) - bisect(cuts, condition.gt)) / (len(cuts) - 1)
        else:
            share = 1 - len(known(name) & condition.excluded) / max(len(known(name)), 1)
        return log(share or _RARE)

    def breadth(when: Region, written: Region) -> float:
        odd = sum(not spelling.missing for spelling in written.values())
        return sum(starmap(of, when.items())) + odd * log(_RARE)

    return breadth
