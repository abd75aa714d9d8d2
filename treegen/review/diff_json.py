"""A diff as JSON, for programs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import isinf
from typing import Any

from treegen.formats.json_entries import expression_entry
from treegen.model import Computed, Label, Model
from treegen.model.expressions import Predicate
from treegen.model.rules import Rule, rules
from treegen.model.values import to_json
from treegen.review.differences import Answering, Change, Differences, Move
from treegen.review.edits import added_and_gone, newly_hidden, rule_edits

# Renaming a column for the comparison changes rule ids. This maps them back to the model's own.
_Ids = Mapping[Label, str]


def as_json(diff: Differences, limit: int = 1000) -> str:
    impact = diff.impact
    old_ids, new_ids = map(_own_ids, (diff.old, diff.new), diff.given)
    compared = added_and_gone(diff.old, diff.new)
    compared["rules"] = compared["rules"]._replace(
        added=tuple(new_ids.get(each, each) for each in compared["rules"].added),
        gone=tuple(old_ids.get(each, each) for each in compared["rules"].gone),
    )
    head: dict[str, Any] = {
        "format": "treegen-diff",
        "version": 2,
        "equivalent": diff.same_labels,
        "weighting": impact and asdict(impact.weighting),
        "rows": impact and impact.rows,
        "rows_changed": impact and impact.rows_changed,
        "share_changed": impact and impact.changed.share,
        "rows_read_differently": impact and impact.rows_read_differently,
        "accuracy": _old_and_new(impact.accuracy if impact else None),
        "trained_on": impact and impact.trained_on,
        **{what: each._asdict() for what, each in compared.items()},
        "read_differently": list(diff.reading_changes),
        "spelled_differently": diff.respelled,
        "whole_numbers": diff.whole_numbers,
        "complete": diff.complete,
        "regions_omitted": len(diff.changes[limit:]),
        "tolerance": diff.comparison and diff.comparison.tolerance,
        "probabilities_moved": _probabilities_moved(diff),
    }
    head["classes"] |= {key: list(map(_label, head["classes"][key])) for key in ("added", "gone")}
    if diff.old.sql or diff.new.sql:
        head |= {
            "unknowns": list(dict.fromkeys([*diff.old.unknowns, *diff.new.unknowns])),
            "lookalikes": [list(map(str, pair)) for pair in diff.lookalikes],
            "rest_changed": diff.rest_changed,
        }
    if diff.has_ordered_rules:
        head["rule_edits"] = [
            {"edit": edit.what, "old": _rule(edit.old, old_ids), "new": _rule(edit.new, new_ids)}
            for edit in rule_edits(diff.old, diff.new)
        ]
        head["never_fire"] = [
            {
                "rule": _rule(hidden.rule, new_ids),
                "hidden_by": [_rule(each, new_ids) for each in hidden.by],
            }
            for hidden in newly_hidden(diff.old, diff.new)
        ]
    lists: dict[str, Sequence[Change]] = {"regions": diff.changes}
    if diff.comparison and diff.ranks:
        lists["moves"] = diff.moves
        head |= {
            "positive": diff.comparison.positive,
            "rows_moved": impact and impact.rows_moved,
            "share_moved": impact and impact.moved.share,
            "auc": _old_and_new(impact.auc if impact else None),
            "outcome_rate": impact
            and {
                "all": impact.outcome_rate,
                "changed": impact.changed.outcome_rate,
                "moved": impact.moved.outcome_rate,
            },
            "moves_complete": diff.moves_complete,
            "moves_omitted": len(diff.moves[limit:]),
        }
    if diff.of_means:
        means = impact.means if impact else None
        head |= {
            "mean_prediction": means and _old_and_new(means.prediction),
            "rmse": means and _old_and_new(means.rmse),
            "mae": means and _old_and_new(means.mae),
            "rows_unanswered": means and means.rows_unanswered,
        }
    members = [f"  {to_json(key)}: {to_json(value)}" for key, value in head.items()]
    for key, changes in lists.items():
        entries = (_region(diff, each, old_ids, new_ids) for each in changes[:limit])
        lines = ",".join(f"\n    {to_json(entry)}" for entry in entries)
        members.append(f'  "{key}": [{lines}\n  ]')
    return "{\n" + ",\n".join(members) + "\n}\n"


def _probabilities_moved(diff: Differences) -> bool | None:
    """None where that is not known, or a model has none."""
    if diff.of_means:
        return None
    if diff.probabilities_moved or (diff.impact and diff.impact.rows_moved):
        return True
    return False if diff.comparison and diff.moves_complete else None


def _own_ids(compared: Model, given: Model) -> _Ids:
    if compared is given:
        return {}
    return {one.id: other.id for one, other in zip(rules(compared), rules(given), strict=True)}


def _old_and_new(pair: tuple[float, float] | None) -> dict[str, float] | None:
    return dict(zip(("old", "new"), pair, strict=True)) if pair else None


def _region(diff: Differences, change: Change, old_ids: _Ids, new_ids: _Ids) -> dict[str, Any]:
    entry: dict[str, Any] = {"old": _label(change.old), "new": _label(change.new)}
    if isinstance(change, Move) and diff.of_means:
        entry["size"] = None if isinf(change.size) else change.size
    elif isinstance(change, Move):
        entry = {"class": change.label, **entry}
    entry["when"] = [expression_entry(Predicate(*item)) for item in change.when.items()]
    if by := change.by:
        entry["when"] += map(expression_entry, by.alternatives)
        entry["by"] = {"old": _answering(by.old, old_ids), "new": _answering(by.new, new_ids)}
    entry["example"] = {
        name: str(value) if isinstance(value, float) and isinf(value) else value
        for name, value in diff.example(change).items()
    }
    if unknowns := diff.rests_on(change):
        entry["rests_on"] = unknowns
    if diff.impact:
        entry["rows"] = change.rows
    if diff.impact and diff.ranks:
        entry["outcome_rate"] = change.observed
    if diff.impact and diff.of_means:
        entry["actual_mean"] = change.observed
    return entry


def _label(label: Label | None) -> Any:
    return {"sql": label} if isinstance(label, Computed) else label


def _rule(rule: Rule | None, ids: _Ids) -> dict[str, Any] | None:
    if rule is None:
        return None
    return {"id": ids.get(rule.id, rule.id), "number": rule.number, "name": rule.name}


def _answering(answering: Answering, ids: _Ids) -> dict[str, Any]:
    named = [_rule(rule, ids) for rule in answering.rules]
    return {"rules": named, "complete": not answering.has_more}
