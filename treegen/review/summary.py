"""The head of a diff's report: the verdict, and what changed in the model as a whole."""

from collections.abc import Iterator

from treegen.model import Feature, Model
from treegen.model.describing.expression_wording import rule_in_words, title_of
from treegen.model.describing.rates import percent_in_words
from treegen.model.describing.wording import MOST_VALUES, count_in_words, quoted, value_in_words
from treegen.model.rules import Rule
from treegen.review.added_and_gone import AddedAndGone, added_and_gone
from treegen.review.boxes import outcome_rate
from treegen.review.change_wording import (
    Quote,
    answers_in_words,
    example_in_words,
    list_in_words,
    shown,
)
from treegen.review.diff import Diff
from treegen.review.rule_edits import RuleEdit, rule_edits

_MOST_READING_CHANGES = 10
_MOST_RULE_EDITS = 10


def verdict(diff: Diff) -> str:
    labels = _verdict_on_labels(diff)
    if not (diff.comparison and diff.ranks):
        return f"equivalent; {labels}" if diff.equivalent else labels
    by = f"by more than {value_in_words(diff.comparison.tolerance)}"
    if not diff.moves:
        both = f"{labels}, and no probability moves {by}"
        return f"equivalent; {both}" if diff.equivalent else both
    moves = shown(diff, diff.moves)
    regions = count_in_words(len(moves), "region")
    if not diff.moves_complete:
        where = f"too widely to list; the search stopped at {regions}"
    else:
        where = f"{by} in {regions}" if moves else "only for text with padding"
    return f"{labels}; the probability moves {where}"


def _verdict_on_labels(diff: Diff) -> str:
    if diff.same_labels:
        return "no input changes its label"
    listed = shown(diff, diff.changes)
    regions = count_in_words(len(listed), "region")
    if not diff.complete_without_padding:
        return f"the label changes too widely to list; the search stopped at {regions}"
    if not listed:
        return "the label changes only for text with padding"
    return f"the label changes in {regions}"


def summary(diff: Diff, quote: Quote) -> Iterator[str]:
    yield from _impact(diff, quote)
    if diff.comparison and diff.probabilities_moved and not diff.ranks:
        yield f"Probabilities: some move by more than {value_in_words(diff.comparison.tolerance)}"
    if diff.old.objective != diff.new.objective and diff.comparison:
        yield f"Objective: {diff.old.objective} -> {diff.new.objective}"
    if (old := _cutoff(diff.old, quote)) != (new := _cutoff(diff.new, quote)):
        yield f"Cutoff: {old} -> {new}"
    if diff.old.has_counts and diff.new.has_counts and diff.old.target != diff.new.target:
        old, new = (quote(value_in_words(model.target)) for model in (diff.old, diff.new))
        yield f"Target: {old} -> {new}"
    for what, compared in added_and_gone(diff.old, diff.new).items():
        if what == "rules":
            yield f"Rules: {_rule_counts(compared)}"
            continue
        for how, names in (("added", compared.added), ("gone", compared.gone)):
            if names:
                yield f"{what.capitalize()} {how}: {list_in_words(names, quote)}"
    yield from _rule_edits(diff, quote)
    yield from _trimming(diff, quote)
    reading_changes = [how for how in diff.reading_changes.values() if not how.only_trimming]
    for each in reading_changes[:_MOST_READING_CHANGES]:
        was = _reading_in_words(each.old, each.new, quote)
        now = _reading_in_words(each.new, each.old, quote)
        yield f"Read differently: {quote(value_in_words(each.name))} was {was}; now {now}"
    if rest := reading_changes[_MOST_READING_CHANGES:]:
        yield f"Also read differently: {list_in_words([each.name for each in rest], quote)}"


def _impact(diff: Diff, quote: Quote) -> Iterator[str]:
    if (impact := diff.impact) is None:
        return
    counted = [("Rows changed", impact.rows_changed, impact.points)]
    if diff.ranks:
        counted.append(("Rows whose probability moves", impact.rows_moved, impact.moved))
    positive = quote(value_in_words(diff.comparison.positive)) if diff.comparison else ""
    for heading, rows, points in counted:
        share = rows / impact.rows
        percent = "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
        line = f"{heading}: {rows:,} of {impact.rows:,} ({percent})"
        rate = outcome_rate(points) if rows < impact.rows else None
        if rate is not None and impact.outcome_rate is not None:
            among_all = percent_in_words(impact.outcome_rate)
            line += f"; {percent_in_words(rate)} of them are {positive}, against {among_all} of all"
        yield line
    if impact.auc:
        yield "AUC: {:.3f} -> {:.3f}".format(*impact.auc)
    if impact.accuracy:
        yield "Accuracy: {:.2%} -> {:.2%}".format(*impact.accuracy)


def _cutoff(model: Model, quote: Quote) -> str:
    if model.cutoff is None:
        return "none"
    return f"{value_in_words(model.cutoff)} for {quote(value_in_words(model.positive))}"


def _rule_edits(diff: Diff, quote: Quote) -> Iterator[str]:
    if diff.same_labels and bool(diff.old.depth) != bool(diff.new.depth):
        # A tree was written out as ordered rules, or the reverse, and nobody edited them.
        return
    edits = rule_edits(diff.old, diff.new) if diff.has_ordered_rules else []
    for edit in edits[:_MOST_RULE_EDITS]:
        yield f"{edit.what.capitalize()}: {_edit_in_words(edit, quote)}"
    if rest := len(edits[_MOST_RULE_EDITS:]):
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


def _trimming(diff: Diff, quote: Quote) -> Iterator[str]:
    columns: dict[str, list[str]] = {}
    for how in diff.reading_changes.values():
        if how.only_trimming:
            words = "Now trimmed" if not how.old.trim else "Trimmed differently"
            columns.setdefault(words if how.new.trim else "No longer trimmed", []).append(how.name)
    for words, names in columns.items():
        yield f"{words}: {list_in_words(names, quote)}"
    if padded := [change for change in diff.changes if diff.needs_padding(change)]:
        rows = count_in_words(sum(change.rows for change in padded), "row")
        held = f" ({rows})" if diff.impact else ""
        answers = " -> ".join(answers_in_words(padded[0]))
        example = f"{', '.join(example_in_words(diff, padded[0]))}: {answers}"
        yield f"Not listed: changes for text with padding{held}, e.g. {quote(example)}"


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
    cleaning = {
        f"trimmed of {quote(repr(feature.trim))}": feature.trim,
        f"with {list_in_words(feature.missing, quote, quoted)} for missing": feature.missing,
        f"with {quote(repr(feature.thousands))} between thousands": feature.thousands,
        f"with the decimal mark {quote(repr(feature.decimal))}": feature.decimal != ".",
        "or true or false": feature.booleans,
        f"reading {list_in_words(spellings, quote, str)}": spellings,
    }
    kind = "text" if feature.kind == "text" else f"a {feature.kind}"
    kind = "any type" if feature.any_type else kind
    return ", ".join([kind, *(step for step, has in cleaning.items() if has)])
