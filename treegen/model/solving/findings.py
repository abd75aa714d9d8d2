"""What the author of hand-written rules would want to know: dead rules, and rows left over."""

from collections.abc import Callable

from treegen.model import Model
from treegen.model.describing.wording import row_in_words
from treegen.model.rules import title_of
from treegen.model.solving.reach import Hidden, Reach

_MOST_NAMED = 12


def findings(model: Model) -> list[str]:
    """Sentences on dead rules, and on an input that gets no answer."""
    reach = Reach(model)
    # An ELSE that was left out is meant not to be reached.
    hidden = [
        each for each in reach.hidden() if each.rule.is_ordered or each.rule.leaf.label is not None
    ]
    found = list(map(hidden_in_words, hidden))
    for rule, row in reach.answered(lambda label: label is None):
        # THEN NULL is an answer of its author's choice.
        if not rule.is_ordered:
            tested = {name: row[name] for name in model.tested}
            found.append(f"No rule answers some inputs, such as {row_in_words(tested)}.")
            break
    return found


def hidden_in_words(hidden: Hidden, quote: Callable[[str], str] = str) -> str:
    """`quote` marks off each rule's title, which may hold the user's text."""
    title = title_of(hidden.rule)
    start = f"{quote(title[0].upper() + title[1:])} can never fire"
    if not hidden.by:
        return f"{start}: no row meets its condition."
    named = ", ".join(quote(title_of(rule)) for rule in hidden.by[:_MOST_NAMED])
    if rest := len(hidden.by[_MOST_NAMED:]):
        named += f" and {rest:,} more"
    return f"{start}: it is hidden by {named}."
