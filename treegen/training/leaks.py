"""A column that alone gives the label away, which is seldom known before the label is."""

from collections.abc import Sequence

from treegen.errors import option
from treegen.model import Model
from treegen.model.assembling.ordered import entries
from treegen.model.expressions import predicates

# In a smaller table, a simple rule is the likelier reason.
_FEWEST_ROWS = 1000
# The share of a single leaf's errors that the column may leave.
_ERRORS_LEFT = 0.02


def leak_notice(model: Model) -> str | None:
    """For a tree or a list without overrides."""
    whole = model.overall
    if whole.rows < _FEWEST_ROWS or len(model.features) == 1:
        return None
    errors_with = _list_errors if model.ordered else _tree_errors
    for name in model.tested:
        if errors_with(model, name) < _ERRORS_LEFT * _errors(whole.counts):
            return (
                f"{name!r} alone gives the label away, so it may be a leak; "
                f"if it is known only after the outcome, pass {option('ignore', [name])}."
            )
    return None


def _tree_errors(model: Model, name: str) -> int:
    """Of the splits at the top of the tree that all test this column."""
    errors, nodes = 0, [model.nodes[0]]
    while nodes:
        node = nodes.pop()
        if node.split and node.split.feature == name:
            nodes += [model.nodes[child] for child in node.children]
        else:
            errors += _errors(node.counts)
    return errors


def _list_errors(model: Model, name: str) -> int:
    """Of the rules that test this column alone, at most.

    The counts do not say where those rules would send the rows that another rule takes before
    them, so all of these count as errors.
    """
    errors = 0
    others: list[tuple[int, ...]] = []
    for entry in entries(model):
        if all(test.feature == name for test in predicates(entry.when)):
            errors += sum(sum(counts) for counts in others) + _errors(entry.leaf.counts)
            others.clear()
        elif entry.leaf.counts:
            others.append(entry.leaf.counts)
    by_class = zip(model.nodes[0].counts, *others, strict=True)
    return errors + _errors([sum(counts) for counts in by_class])


def _errors(counts: Sequence[int]) -> int:
    return sum(counts) - max(counts, default=0)
