"""One region of a diff in words: its two answers, its conditions and an example."""

from collections.abc import Callable, Sequence
from typing import Any

from treegen.model import Label, Model
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import (
    MOST_VALUES,
    bracketed,
    condition_in_words,
    count_in_words,
    expression_in_words,
    value_in_words,
)
from treegen.model.rules import title_of
from treegen.review.differences import Answering, Change, Differences, Move

# Marks off a piece of the user's own text.
Quote = Callable[[str], str]
_ORDER_NOTE = (
    '"by" names the old and the new rule. '
    "A row that any other rule answers is not part of that region."
)


def rows_in_words(diff: Differences, change: Change) -> str:
    """`48 rows, 35.4% yes`."""
    rows = count_in_words(change.rows, "row")
    if change.observed is None or diff.comparison is None:
        return rows
    return f"{rows}, {percent_in_words(change.observed)} {value_in_words(diff.comparison.positive)}"


def _probabilities_in_words(move: Move) -> list[str]:
    was, now = ("null" if each is None else percent_in_words(each) for each in (move.old, move.new))
    if was == now:
        was, now = repr(move.old), repr(move.new)
    return [f"P({value_in_words(move.label)}) {was}", now]


def list_in_words(
    names: Sequence[Label], quote: Quote, spell: Callable[[Any], str] = value_in_words
) -> str:
    rest = len(names) - MOST_VALUES
    first = ", ".join(quote(spell(name)) for name in names[:MOST_VALUES])
    return f"{first} and {rest:,} more" if rest > 0 else first


def answers_in_words(change: Change) -> list[str]:
    if isinstance(change, Move):
        return _probabilities_in_words(change)
    plain = [value_in_words(change.old), value_in_words(change.new)]
    # The number 1 and the text "1" look the same without quotes.
    return plain if plain[0] != plain[1] else [repr(change.old), repr(change.new)]


def conditions_in_words(diff: Differences, change: Change) -> list[str]:
    """Ready to be joined by `and`."""
    by = change.by
    if by and (by.old.rules or by.new.rules):
        # The notes that allow shorter words speak only of a tree.
        words = [condition_in_words(*item) for item in change.when.items()]
    else:
        words = diff.wording.conditions(change.when, MOST_VALUES)
    either = [expression_in_words(each, MOST_VALUES) for each in by.alternatives] if by else []
    if len(words) + len(either) > 1:
        return [*map(bracketed, words), *(f"({each})" for each in either)]
    return words or either or ["no earlier rule applies" if by else "always"]


def rules_in_words(diff: Differences, change: Change) -> str | None:
    """`rule 2 -> rule 5 or the ELSE`; None between two trees."""

    def spell(answering: Answering, model: Model) -> str:
        rest = "the tree" if model.depth or not model.ordered else "the ELSE"
        titles = [title_of(rule) if rule.is_ordered else rest for rule in answering.rules]
        titles = list(dict.fromkeys(titles)) or [rest]
        is_open = answering.has_more and titles[-1] != rest
        return " or ".join([*titles, "a later one"] if is_open else titles)

    if change.by is None:
        return None
    was, now = spell(change.by.old, diff.old), spell(change.by.new, diff.new)
    return f"{was} in both" if was == now else f"{was} -> {now}"


def notes_in_words(diff: Differences, quote: Quote) -> list[str]:
    notes = diff.wording.notes(quote)
    return [_ORDER_NOTE, *notes] if diff.has_ordered_rules else notes


def example_in_words(diff: Differences, change: Change) -> list[str]:
    row, words = diff.example(change), []
    # Any column can decide which ordered rule comes first, and one left unsaid is missing.
    present = [name for name, value in row.items() if value is not None] if change.by else []
    for name in dict.fromkeys([*change.when, *present]):
        value = "missing" if row[name] is None else value_in_words(row[name])
        words.append(f"{value_in_words(name)} = {value}")
    return words
