"""What a model file needs because people edit it: whether its counts still hold, and its lines."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treegen.formats.json_entries import BOUND_KEYS

_NODE_ROUTING = ("split", "in", "unseen", "missing", *sorted(BOUND_KEYS))
_FEATURE_ROUTING = ("name", "type", "trim", "missing", "thousands", "decimal", "spellings")
_ANSWER = ("label", "counts", "weights", "estimate")
_PLACE = re.compile(r"(?:node (?P<node>\d+)|rule (?P<rule>\d+)|the root)[ :]")


def routing_digest(
    classes: Sequence[Any],
    features: Iterable[Mapping[str, Any]],
    rules: Iterable[Mapping[str, Any]],
    nodes: Iterable[Mapping[str, Any]],
) -> str:
    """A digest of all that decides which rows a count is of. Labels and locks play no part.

    Every release must compute it alike, or older files would open without their counts.
    """
    routing = [
        classes,
        [[feature.get(key) for key in _FEATURE_ROUTING] for feature in features],
        [rule.get("when") for rule in rules],
        [[node.get(key) for key in _NODE_ROUTING] for node in nodes],
    ]
    return _digest(routing)


def answers_digest(rules: Iterable[Mapping[str, Any]], nodes: Iterable[Mapping[str, Any]]) -> str:
    """A digest of the learned answers. Held-out figures say nothing of one that was changed."""
    learned = [rule for rule in rules if rule.get("origin") == "learned"]
    return _digest([[entry.get(key) for key in _ANSWER] for entry in (*learned, *nodes)])


def _digest(entries: Sequence[Any]) -> str:
    # A formatter may write 5.0 as 5, and sort the keys.
    plain = json.loads(json.dumps(entries, default=repr), parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


def edit_notice(path: str, is_list: bool) -> str:
    """For a file whose counts no longer hold. Retraining alone would undo the edit."""
    if is_list:
        keep = "To keep an edit of a learned rule, first write that rule in a file of overrides."
    else:
        keep = (
            'To keep an edit of the tree, first add "locked": true to the node that has the '
            'split, as in {"locked": true, "split": ...}.'
        )
    name = shlex.quote(path)
    return (
        f"{path}: an edit has changed which rows go where, so the model has no counts or "
        f"probabilities. Retraining counts the rows again, and may undo the edit. {keep} "
        f"Then run `treegen train DATA --from {name} -o {name}`."
    )


def place_of(problem: str, text: str) -> str | None:
    """`line 12, ` for a message that begins with a node or a rule; None for any other.

    It is empty if the line cannot be told.
    """
    if (place := _PLACE.match(problem)) is None:
        return None
    if place["rule"]:
        section, key, index = "rules", "when", int(place["rule"]) - 1
    else:
        section, key, index = "tree", "label|split", int(place["node"] or 0)
    start = re.search(rf'"{section}"\s*:\s*[\[{{]', text)
    keys = list(re.compile(rf'"(?:{key})"\s*:').finditer(text, start.end())) if start else []
    if index >= len(keys) or problem.endswith("is missing"):
        return ""
    line = text.count("\n", 0, keys[index].start()) + 1
    return f"line {line}, "
