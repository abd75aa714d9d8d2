"""One region of a diff in words: its two answers, its conditions and an example."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from treegen.model import Label, Model, Value
from treegen.model.describing.expression_wording import expression_in_words, title_of
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import (
    MOST_VALUES,
    condition_in_words,
    count_in_words,
    quoted,
    value_in_words,
)
from treegen.model.rules import Condition
from treegen.review.change import Answering, ByRules, Change, Move
from treegen.review.diagram import Answer
from treegen.review.diff import Diff
from treegen.review.reading_change import Outcome, ReadingChange

# Marks off a piece of the user's own text.
Quote = Callable[[str], str]
_Change = TypeVar("_Change", bound=Change)
_ORDER_NOTE = (
    "A region holds only the rows that get its answers from the rules it names, "
    "or from the trees if it names none."
)


def shown(diff: Diff, changes: Iterable[_Change]) -> list[_Change]:
    """The regions that a person is shown. Those that need padding get one line between them."""
    return [change for change in changes if not diff.needs_padding(change)]


def rows_in_words(diff: Diff, change: Change) -> str:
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

    def spell(answer: Answer, how: Callable[[Value | None], str]) -> str:
        return f"({answer.value})" if isinstance(answer, Outcome) else how(answer)

    plain = [spell(answer, value_in_words) for answer in (change.old, change.new)]
    # The number 1 and the text "1" look the same without quotes.
    return plain if plain[0] != plain[1] else [spell(change.old, repr), spell(change.new, repr)]


def written_like(how: ReadingChange, spelling: Condition) -> tuple[bool, list[str]]:
    """Whether the region's cells are written like the listed ones, or like none of them."""
    if spelling.missing:
        return False, [each for each in how.cells if each not in spelling]
    return True, how.cells_in(spelling)


def _names_rules(by: ByRules) -> bool:
    return bool(by.old.rules or by.new.rules)


def conditions_in_words(diff: Diff, change: Change) -> list[str]:
    if change.by and _names_rules(change.by):
        # The notes that allow shorter words speak only of a tree.
        words = [condition_in_words(*item) for item in change.when.items()]
        words += (f"({expression_in_words(each, MOST_VALUES)})" for each in change.by.alternatives)
    else:
        words = diff.wording.conditions(change.when, MOST_VALUES)
    for name, spelling in change.written.items():
        if diff.reading_changes[name].only_trimming:
            continue
        like, cells = written_like(diff.reading_changes[name], spelling)
        if not like and name in change.when and not change.when[name].missing:
            # A condition on the value already says that the cell is an ordinary one.
            continue
        listed = list_in_words(cells, str, quoted)
        words.append(f"{value_in_words(name)} is {'' if like else 'not '}written like {listed}")
    return words or ["the rules before them are not met" if change.by else "always"]


def rules_in_words(diff: Diff, change: Change) -> str | None:
    """`rule 2 -> rule 5 or the ELSE`; None between two trees."""

    def spell(answering: Answering, model: Model) -> str:
        rest = "the tree" if model.depth or not model.ordered else "the ELSE"
        titles = [title_of(rule) if rule.is_ordered else rest for rule in answering.rules]
        titles = list(dict.fromkeys(titles)) or [rest]
        is_open = answering.has_more and titles[-1] != rest
        return " or ".join([*titles, "a later one"] if is_open else titles)

    if change.by is None:
        return None
    if diff.old.depth and diff.new.depth and not _names_rules(change.by):
        return None
    was, now = spell(change.by.old, diff.old), spell(change.by.new, diff.new)
    return f"{was} in both" if was == now else f"{was} -> {now}"


def notes_in_words(diff: Diff, quote: Quote) -> list[str]:
    notes = diff.wording.notes(quote)
    return [_ORDER_NOTE, *notes] if diff.has_ordered_rules else notes


def example_in_words(diff: Diff, change: Change) -> list[str]:
    row, words = diff.example(change), []
    # Any column can decide which ordered rule comes first, and one left unsaid is missing.
    present = [name for name, value in row.items() if value is not None] if change.by else []
    for name in dict.fromkeys([*change.when, *change.written, *present]):
        how = diff.reading_changes.get(name)
        if name not in change.when and how and how.only_trimming and not row[name]:
            continue
        value = row[name]
        raw = name in change.written and not change.written[name].missing
        spell = quoted if raw else value_in_words
        spelled = "missing" if value is None else spell(value)
        words.append(f"{value_in_words(name)} = {spelled}")
    return words
