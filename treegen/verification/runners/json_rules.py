"""Runs JSON rules as their schema describes them, trying every rule on every row."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from treegen.errors import EngineError
from treegen.model.interpreter import read_value
from treegen.verification.runners.job import EngineAnswer, Job, RawRow


def run(job: Job) -> list[EngineAnswer]:
    try:
        document = json.loads(job.source)
    except ValueError as error:
        raise EngineError(f"not JSON: {error}") from None
    rules, takes_first = document["rules"], document.get("match") == "first"
    conditions: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for index, rule in enumerate(rules):
        for condition in rule["when"]:
            if "feature" in condition:
                conditions[condition["feature"]][index] = condition
    if unknown := conditions.keys() - job.model.tested.keys():
        raise EngineError(f"the model does not test {min(unknown)!r}")
    passing = [_passing(len(rules), conditions[name]) for name in job.model.tested]
    # The conditions must list the other spellings themselves.
    features = {name: replace(each, spellings=()) for name, each in job.model.tested.items()}
    every_rule = (1 << len(rules)) - 1

    def answer(values: tuple[Any, ...]) -> EngineAnswer:
        matches = every_rule
        for rules_for, value in zip(passing, values, strict=True):
            matches &= rules_for(value)
        if takes_first:
            matches = _first_match(rules, matches, dict(zip(features, values, strict=True)))
        if matches.bit_count() != 1:
            return EngineError(f"{matches.bit_count()} rules match")
        rule = rules[matches.bit_length() - 1]
        shares = rule.get("probabilities") or ()
        return job.answer(rule["then"], shares, rule["id"], rule.get("reason"))

    rows = job.converted(lambda feature, cell: read_value(features[feature.name], cell))
    return list(map(answer, rows))


def _first_match(rules: list[dict[str, Any]], candidates: int, values: RawRow) -> int:
    """The bit of the first candidate whose whole `when` holds, or 0."""
    while first := candidates & -candidates:
        if _holds({"all": rules[first.bit_length() - 1]["when"]}, values):
            break
        candidates ^= first
    return first


def _holds(part: dict[str, Any], values: RawRow) -> bool:
    if "all" in part:
        return all(_holds(each, values) for each in part["all"])
    if "any" in part:
        return any(_holds(each, values) for each in part["any"])
    value = values[part["feature"]]
    if value is None:
        return bool(part.get("missing"))
    if ("gt" in part and value <= part["gt"]) or ("le" in part and value > part["le"]):
        return False
    return value in part.get("in", [value]) and value not in part.get("not_in", ())


def _passing(count: int, conditions: dict[int, dict[str, Any]]) -> Callable[[Any], int]:
    """A function from one feature's value to the rules that it satisfies, one bit each."""
    missing, unlisted = np.ones(count, bool), np.ones(count, bool)
    gt, le = np.full(count, np.nan), np.full(count, np.nan)
    listed: dict[Any, list[int]] = defaultdict(list)
    for index, condition in conditions.items():
        missing[index], unlisted[index] = condition.get("missing", False), "in" not in condition
        gt[index], le[index] = condition.get("gt", np.nan), condition.get("le", np.nan)
        for value in condition.get("in") or condition.get("not_in", ()):
            listed[value].append(index)

    @lru_cache(maxsize=4096)
    def rules_for(value: Any) -> int:
        passes = missing
        if value is not None:
            passes = unlisted.copy()
            passes[listed.get(value, [])] ^= True
            if isinstance(value, float):
                passes &= ~((value <= gt) | (value > le))
        return int.from_bytes(np.packbits(passes, bitorder="little").tobytes(), "little")

    return rules_for
