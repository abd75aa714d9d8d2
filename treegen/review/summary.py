"""The head of a diff's report: the verdict, and what changed in the model as a whole."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from treegen.errors import option
from treegen.model import Feature, Label, Model
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import (
    MOST_VALUES,
    Quote,
    amount_in_words,
    count_in_words,
    quoted,
    value_in_words,
)
from treegen.model.features import PADDING
from treegen.model.rules import Rule, rule_in_words, title_of
from treegen.model.solving.findings import hidden_in_words
from treegen.model.solving.unknowns import assumption
from treegen.review.comparison import Comparison
from treegen.review.differences import Change, Differences, MeanFigures
from treegen.review.edits import AddedAndGone, RuleEdit, added_and_gone, newly_hidden, rule_edits

# Of each kind of line.
_MOST_LINES = 10
REST_CHANGED = "The rest of the file changed too. That is not compared, and may change the results."


def verdict(diff: Differences) -> str:
    return _verdict(diff) + assumption([*diff.old.unknowns, *diff.new.unknowns])


def _verdict(diff: Differences) -> str:
    changes = diff.reading_changes.values()
    if retyped := sum(change.is_retyped for change in changes):
        columns = count_in_words(retyped, "column changes its", "columns change their")
        return f"{columns} type, so any {_answer(diff)} may change; no regions can be listed"
    if changes:
        columns = count_in_words(len(changes), "column is", "columns are")
        return f"{columns} read differently; apart from that, {_verdict_on_regions(diff)}"
    words = _verdict_on_regions(diff)
    if diff.lookalikes:
        return f"two constants may be one value, so this is not certain; apart from that, {words}"
    return f"equivalent; {words}" if diff.equivalent and diff.same_labels else words


def _answer(diff: Differences) -> str:
    return "prediction" if diff.of_means else "label"


def _verdict_on_regions(diff: Differences) -> str:
    regions = count_in_words(len(diff.changes), "region")
    if diff.same_labels:
        labels = f"no input changes its {_answer(diff)}"
    elif diff.comparison and diff.of_means:
        return _moves_in_words("prediction", diff.changes, diff.found_all_changes, diff.comparison)
    elif not diff.found_all_changes:
        labels = f"the label changes too widely to list; the search stopped at {regions}"
    else:
        is_sure = not all(map(diff.rests_on, diff.changes))
        changes = "changes" if is_sure else "may change"
        labels = f"the label {changes} in {regions}" if diff.changes else "no label changes"
    if not (diff.comparison and diff.ranks):
        return labels
    moves = _moves_in_words("probability", diff.moves, diff.found_all_moves, diff.comparison)
    return f"{labels}; {moves}" if diff.moves else f"{labels}, and {moves}"


def _moves_in_words(
    number: str, moves: Sequence[Change], found_all: bool, comparison: Comparison
) -> str:
    by = f"by more than {value_in_words(comparison.tolerance)}"
    regions = count_in_words(len(moves), "region")
    if not found_all:
        return f"the {number} moves {by} too widely to list; the search stopped at {regions}"
    return f"the {number} moves {by} in {regions}" if moves else f"no {number} moves {by}"


def summary(diff: Differences, quote: Quote) -> Iterator[str]:
    yield from _impact(diff, quote)
    if diff.comparison and diff.probabilities_moved and not diff.ranks:
        yield f"Probabilities: some move by more than {value_in_words(diff.comparison.tolerance)}"
    if diff.smaller_moves:
        yield f"Predictions: some move by less; {quote(option('tolerance', 0))} lists them"
    both_trained = diff.old.has_counts and diff.new.has_counts
    if both_trained and diff.old.objective != diff.new.objective:
        yield f"Objective: {diff.old.objective} -> {diff.new.objective}"
    if (old := _cutoff(diff.old, quote)) != (new := _cutoff(diff.new, quote)):
        yield f"Cutoff: {old} -> {new}"
    if both_trained and diff.old.target != diff.new.target:
        old, new = (quote(value_in_words(model.target)) for model in (diff.old, diff.new))
        yield f"Target: {old} -> {new}"
    for what, compared in added_and_gone(diff.old, diff.new).items():
        if what == "rules":
            yield f"Rules: {_rule_counts(compared)}"
            continue
        for how, names in (("added", compared.added), ("gone", compared.gone)):
            if names:
                yield f"{what.capitalize()} {how}: {_list_in_words(names, quote)}"
    yield from _rule_edits(diff, quote)
    yield from _hidden_rules(diff, quote)
    if diff.respelled:
        pairs = [" -> ".join(map(value_in_words, pair)) for pair in diff.respelled.items()]
        yield (
            f"Spelled differently: {_list_in_words(pairs, quote, str)}. Case means nothing to SQL, "
            "but code generated for other languages uses the new spelling, and rule ids change."
        )
    if diff.whole_numbers:
        whole = _list_in_words(diff.whole_numbers, quote)
        yield f"Compared for whole numbers only, as column_types says: {whole}"
    yield from _reading_changes(diff, quote)
    for pair in diff.lookalikes[:_MOST_LINES]:
        yield f"Not certain: {pair.in_words(quote)}."
    if diff.rest_changed:
        yield REST_CHANGED


def _impact(diff: Differences, quote: Quote) -> Iterator[str]:
    if (impact := diff.impact) is None:
        return

    by_weight = "" if impact.weighting.weight is None else " by weight"

    def of_all(rows: int, share: float) -> str:
        return f"{rows:,} of {impact.rows:,} ({percent_in_words(share)}{by_weight})"

    counted = [("Rows whose prediction moves" if diff.of_means else "Rows changed", impact.changed)]
    if diff.ranks:
        counted.append(("Rows whose probability moves", impact.moved))
    positive = quote(value_in_words(diff.comparison.positive)) if diff.comparison else ""
    for heading, affected in counted:
        line = f"{heading}: {of_all(affected.rows, affected.share)}"
        rate = affected.outcome_rate if affected.rows < impact.rows else None
        if diff.ranks and rate is not None and impact.outcome_rate is not None:
            among_all = percent_in_words(impact.outcome_rate)
            line += f"; {percent_in_words(rate)} of them are {positive}, against {among_all} of all"
        yield line
    if diff.reading_changes:
        rows = of_all(impact.rows_read_differently, impact.share_read_differently)
        line = f"Rows read differently: {rows}"
        if impact.rows_read_differently:
            line += f"; the {_answer(diff)} changes in {impact.changed.read_differently:,} of them"
        yield line
    if impact.auc:
        yield "AUC: {:.3f} -> {:.3f}".format(*impact.auc)
    if impact.accuracy:
        yield f"Accuracy: {' -> '.join(map(percent_in_words, impact.accuracy))}"
    if impact.means:
        yield from _mean_figures(impact.means)
    yield from impact.weighting.notes(quote)
    if sides := impact.trained_on:
        models = "both models were" if len(sides) == 2 else f"the {sides[0]} model was"
        yield (
            f"The table gives exactly the counts that {models} trained on, so "
            f"{'their' if len(sides) == 2 else 'its'} figures are too good; compare on new rows."
        )


def _mean_figures(means: MeanFigures) -> Iterator[str]:
    figures = {"Mean prediction": means.prediction, "RMSE": means.rmse, "MAE": means.mae}
    for heading, pair in figures.items():
        if pair:
            yield f"{heading}: {' -> '.join(map(amount_in_words, pair))}"
    if means.prediction and means.rows_unanswered:
        rows = count_in_words(means.rows_unanswered, "row")
        yield f"These figures leave out {rows} that one model or both do not answer."


def _cutoff(model: Model, quote: Quote) -> str:
    if model.cutoff is None:
        return "none"
    return f"{value_in_words(model.cutoff)} for {quote(value_in_words(model.positive))}"


def _rule_edits(diff: Differences, quote: Quote) -> Iterator[str]:
    if diff.same_labels and bool(diff.old.depth) != bool(diff.new.depth):
        # A tree was written out as ordered rules, or the reverse, and nobody edited them.
        return
    edits = rule_edits(diff.old, diff.new) if diff.has_ordered_rules else []
    for edit in edits[:_MOST_LINES]:
        yield f"{edit.what.capitalize()}: {_edit_in_words(edit, quote)}"
    if rest := len(edits[_MOST_LINES:]):
        yield f"... and {count_in_words(rest, 'more edit')} to the ordered rules"


def _edit_in_words(edit: RuleEdit, quote: Quote) -> str:
    def in_full(rule: Rule) -> str:
        return quote(f"{rule_in_words(rule, MOST_VALUES)} -> {value_in_words(rule.leaf.label)}")

    first, *later = filter(None, (edit.old, edit.new))
    if not later:
        return f"{quote(title_of(first))}, {in_full(first)}"
    if edit.what == "changed":
        return f"{quote(title_of(later[0]))} was {in_full(first)}; now {in_full(later[0])}"
    return f"{quote(title_of(first))} is now {quote(title_of(later[0]))}"


def _hidden_rules(diff: Differences, quote: Quote) -> Iterator[str]:
    hidden = newly_hidden(diff.old, diff.new)
    yield from (hidden_in_words(each, quote) for each in hidden[:_MOST_LINES])
    if rest := len(hidden[_MOST_LINES:]):
        yield f"... and {count_in_words(rest, 'more rule')} that can never fire"


def _reading_changes(diff: Differences, quote: Quote) -> Iterator[str]:
    columns: dict[str, list[str]] = {}
    for name, (old, new) in diff.reading_changes.items():
        was, now = _reading_in_words(old, new, quote), _reading_in_words(new, old, quote)
        columns.setdefault(f"{was}; now {now}", []).append(name)
    groups = list(columns.items())
    for words, names in groups[:_MOST_LINES]:
        verb = "was" if len(names) == 1 else "were"
        yield f"Read differently: {_list_in_words(names, quote)} {verb} {words}"
    if rest := [name for _, names in groups[_MOST_LINES:] for name in names]:
        yield f"Also read differently: {_list_in_words(rest, quote)}"
    if groups:
        advice = "" if diff.impact else " Give --data to count such rows."
        yield f"A row with a cell that is read differently may change, and is in no region.{advice}"


def _rule_counts(rules: AddedAndGone) -> str:
    if not (rules.added or rules.gone):
        return f"the same {rules.after:,}"
    changes = f"{len(rules.added):,} added, {len(rules.gone):,} gone"
    return f"{rules.before:,} -> {rules.after:,} ({changes})"


def _reading_in_words(feature: Feature, other: Feature, quote: Quote) -> str:
    """Of the spellings, which can be many, only those that the `other` reading lacks."""
    spellings = [
        f"{quoted(spelling)} as {quoted(category)}"
        for spelling, category in feature.spellings
        if other.category_of.get(spelling) != category
    ]
    trimmed = "padding" if set(feature.trim) == set(PADDING) else quote(repr(feature.trim))
    # Of other types, it goes without saying that an empty cell is missing.
    tokens = (
        feature.missing_tokens if other.verbatim and feature.kind == "text" else feature.missing
    )
    written, is_other_table = feature.written, False
    if written and other.written:
        is_other_table = written.qualifier != other.written.qualifier
    table = quote(value_in_words(written.qualifier)) if written and written.qualifier else None
    cleaning = {
        f"of {table or 'no named table'}": is_other_table,
        "computed": feature.is_expression and not other.is_expression,
        "not trimmed": other.trim and not feature.trim,
        f"trimmed of {trimmed}": feature.trim,
        f"with {quote(quoted(''))} as a value": feature.verbatim and not other.verbatim,
        f"with {_list_in_words(tokens, quote, quoted)} for missing": tokens,
        f"with {quote(repr(feature.thousands))} between thousands": feature.thousands,
        f"with the decimal mark {quote(repr(feature.decimal))}": feature.decimal != ".",
        "or true or false": feature.booleans,
        f"reading {_list_in_words(spellings, quote, str)}": spellings,
    }
    kind = "text" if feature.kind == "text" else f"a {feature.kind}"
    kind = "any type" if feature.any_type else kind
    return ", ".join([kind, *(step for step, has in cleaning.items() if has)])


def _list_in_words(
    names: Sequence[Label], quote: Quote, spell: Callable[[Any], str] = value_in_words
) -> str:
    rest = len(names) - MOST_VALUES
    first = ", ".join(quote(spell(name)) for name in names[:MOST_VALUES])
    return f"{first} and {rest:,} more" if rest > 0 else first
