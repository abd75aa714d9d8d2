"""What an author should hear of their rules: which can never fire, and what none answers."""

from collections.abc import Callable

from treegen.model import Model
from treegen.model.describing.wording import row_in_words
from treegen.model.rules import title_of
from treegen.model.solving.lookalikes import lookalikes
from treegen.model.solving.reach import Hidden, Reach
from treegen.model.solving.unknowns import assumption, unknowns_behind, unknowns_in_words

_MOST_NAMED = 12


def findings(model: Model) -> list[str]:
    """Sentences on dead rules, and on an input that gets no answer."""
    reach = Reach(model)
    # An ELSE that was left out is meant not to be reached.
    hidden = [
        each for each in reach.hidden() if each.rule.is_ordered or each.rule.leaf.label is not None
    ]
    # A rule that seems hidden may fire where an engine takes two constants for one.
    found = [] if lookalikes(model.features) else list(map(hidden_in_words, hidden))
    for rule, row in reach.answered(lambda label: label is None):
        # THEN NULL is an answer of its author's choice.
        if not rule.is_ordered:
            tested = {name: row[name] for name in model.tested}
            unknowns = unknowns_behind(row, model)
            mark = f"; but {unknowns_in_words(unknowns)}" if unknowns else ""
            found.append(f"No rule answers some inputs, such as {row_in_words(tested)}{mark}.")
            break
    return found


def hidden_in_words(hidden: Hidden, quote: Callable[[str], str] = str) -> str:
    """`quote` marks off each rule's title, which may hold the user's text."""
    title = title_of(hidden.rule)
    start = f"{quote(title[0].upper() + title[1:])} can never fire"
    assumed = assumption(hidden.rule.model.unknowns)
    if not hidden.by:
        return f"{start}: no row meets its condition{assumed}."
    named = ", ".join(quote(title_of(rule)) for rule in hidden.by[:_MOST_NAMED])
    if rest := len(hidden.by[_MOST_NAMED:]):
        named += f" and {rest:,} more"
    return f"{start}: it is hidden by {named}{assumed}."
