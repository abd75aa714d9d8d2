"""What a page says of the model itself: facts about it, and its rules in words."""

from collections.abc import Iterable, Iterator

from treegen.emit import default_fingerprint
from treegen.model import Model
from treegen.model.assembling.cutoffs import positive_class
from treegen.model.describing.display import order_in_words, size_in_words
from treegen.model.describing.rates import rate_of
from treegen.model.describing.training import held_out_in_words, policy_in_words
from treegen.model.describing.wording import count_in_words, value_in_words
from treegen.model.options import Options
from treegen.model.rules import Rule, rule_in_words, rules
from treegen.scoring.grouping import Subject
from treegen.scoring.reports.tables import MOST_RULES_ON_PAGE, ReportTable, percent

_MOST_NAMES = 100
_ROLES = {
    "weight": "the weights",
    "count": "the counts",
    "group": "the groups to hold out",
    "time": "the time to hold out by",
}


def facts(subject: Subject) -> dict[str, list[str]]:
    """Some lines under each heading."""
    model = subject.model
    found = {
        "File": [value_in_words(subject.model_name)] if subject.model_name else [],
        "Fingerprint": [f"{default_fingerprint(model)}, as at the top of its Python and SQL"],
        "Predicts": [_predicts(model)],
        "Size": [
            size_in_words(model) if model.depth else count_in_words(len(rules(model)), "rule")
        ],
        "Trained on": list(_trained_on(model)),
        "Held out": list(_held_out(model)),
        "Policy": list(policy_in_words(model)) or ["None was set."],
        "Columns used": [_listed(map(value_in_words, model.tested)) or "None"],
        "Offered, not used": [_listed(_unused(model))],
        "Left out": [_listed(_left_out(model))],
    }
    return {heading: lines for heading, lines in found.items() if any(lines)}


def _predicts(model: Model) -> str:
    target = value_in_words(model.target)
    if model.predicts_mean:
        return f"The mean of {target}"
    if model.objective == "probability" and model.positive is not None:
        return f"The probability that {target} is {value_in_words(model.positive)}"
    what = "The probability of each" if model.objective == "probability" else "The"
    return f"{what} value of {target}, among {_listed(map(value_in_words, model.classes))}"


def _trained_on(model: Model) -> Iterator[str]:
    if not model.has_counts:
        yield "The model has no training counts: it was written or edited by hand."
        return
    if model.outdated_counts:
        yield "The overrides have changed since training, so its rows are not shown."
        return
    line, options = count_in_words(model.overall.rows, "row"), model.options or Options()
    if options.weight is not None:
        line += f", weighted by {value_in_words(options.weight)}"
    if options.class_weight:
        line += ", with class weights"
    if (positive := positive_class(model)) is not None:
        line += f"; {percent(rate_of(model, model.overall).rate)} are {value_in_words(positive)}"
    yield line


def _held_out(model: Model) -> Iterator[str]:
    if model.held_out is None:
        yield "The model has no held-out figures. Judge it on rows that it was not made from."
        return
    yield from held_out_in_words(model)
    if model.outdated_counts:
        yield "They were measured before the overrides changed."
    elif any(not rule.learned for rule in model.ordered):
        yield "They cover only what was learned, and not the overrides."


def _unused(model: Model) -> Iterator[str]:
    return (value_in_words(each.name) for each in model.features if each.name not in model.tested)


def _left_out(model: Model) -> Iterator[str]:
    options = model.options or Options()
    reasons = {**dict.fromkeys(options.ignore, "on request"), **model.left_out}
    for role, words in _ROLES.items():
        if (name := getattr(options, role)) is not None:
            reasons[name] = words
    for name, reason in reasons.items():
        tested = "; an override tests it" if name in model.tested else ""
        yield f"{value_in_words(name)} ({reason}{tested})"
    if options.only:
        yield "any column that is not named here (on request)"


def _listed(names: Iterable[str]) -> str:
    listed = list(names)
    rest = len(listed) - _MOST_NAMES
    return ", ".join(listed[:_MOST_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")


def rules_in_words(model: Model) -> ReportTable:
    every = rules(model)
    notes = [order_in_words(model)]
    if (rest := len(every) - MOST_RULES_ON_PAGE) > 0:
        notes.append(f"And {rest:,} more, which `treegen show --as rules` lists.")
    lines = [_cells(model, rule) for rule in every[:MOST_RULES_ON_PAGE]]
    header = list(lines[0])
    title = "Rules, with their rows in training" if "Rows" in header else "Rules"
    words = [header.index(heading) for heading in ("When", "Then", "Id")]
    return ReportTable(title, header, [list(line.values()) for line in lines], words, notes)


def _cells(model: Model, rule: Rule) -> dict[str, str]:
    leaf, when = rule.leaf, rule_in_words(rule)
    cells = {
        "Rule": str(rule.number),
        "When": f"{value_in_words(rule.name)}: {when}" if rule.name else when,
        "Then": value_in_words(leaf.label),
    }
    if model.has_probabilities:
        positive = positive_class(model)
        rated = leaf.label if positive is None else positive
        heading = "Probability" + ("" if positive is None else f" of {value_in_words(positive)}")
        chances = dict(zip(model.classes, leaf.probabilities, strict=False))
        cells[heading] = percent(None if rated is None else chances.get(rated))
    if model.has_counts and not model.outdated_counts:
        cells["Rows"] = f"{leaf.rows:,}"
    return cells | {"Id": rule.id}
