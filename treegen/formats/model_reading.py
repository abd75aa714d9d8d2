"""Reading the model file, which a person may have edited or a newer release written."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any, get_args

from treegen.errors import TreegenError
from treegen.formats.hand_edits import answers_digest, edit_notice, place_of, routing_digest
from treegen.formats.json_entries import (
    BOUND_KEYS,
    Unknown,
    as_list,
    check_choice,
    check_keys,
    read_bounds,
    read_expression,
    read_feature,
    read_flag,
    read_values,
)
from treegen.formats.model_file import FORMAT, VERSION
from treegen.model import Cut, Label, Match, Model, Node, OrderedRule, Split
from treegen.model.describing.wording import rule_title
from treegen.model.held_out import HeldOutFigures, HeldOutKind
from treegen.model.nodes import Origin
from treegen.model.options import ALGORITHMS, CRITERIA, OBJECTIVES, Options
from treegen.model.values import checked_label, checked_number, checked_text

log = logging.getLogger("treegen")

_READABLE_VERSIONS = (1, 2, 3)

_MODEL_FIELDS = {field.name for field in fields(Model)} - {"nodes", "ordered", "sql"}
_MODEL_KEYS = {"format", "version", "counted", "rules", "tree", *_MODEL_FIELDS}
_BRANCH_KEYS = {"in", "unseen", "missing", *BOUND_KEYS}
_SPLIT_KEYS = {"split", "saw_missing", "branches"}
_LEAF_KEYS = {"label", "counts", "weights", "estimate", "locked"}
_NODE_KEYS = {*_LEAF_KEYS, *_SPLIT_KEYS, *_BRANCH_KEYS}
_RULE_KEYS = {"name", "when", "origin", *_LEAF_KEYS}
_NEEDING_COUNTS = ("cutoff", "outdated_counts", "held_out")
_HELD_OUT_TEXTS = ("kind", "column", "memorised")

_ReadLabel = Callable[[Any], Label]


def is_model_file(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("format"), str)


def from_document(document: dict[str, Any], source: bytes = b"", where: str | None = None) -> Model:
    """`source` only helps errors to give a line. A hand edit is remarked on if `where` is named."""
    if document["format"] != FORMAT:
        raise TreegenError(f"this is {document['format']!r}, not a model; give the .model.json")
    if document.get("version") not in _READABLE_VERSIONS:
        raise TreegenError(
            f"the model file has version {document.get('version')!r:.20}, "
            f"and this release reads up to version {VERSION}; upgrade treegen"
        )
    try:
        with _entry_errors():
            return _read_model(document, where)
    except (TreegenError, Unknown) as error:
        problem, is_unknown = str(error), isinstance(error, Unknown)
    except ValueError:
        problem, is_unknown = "an option could not be saved again", False
    line = place_of(problem, source.decode(errors="replace"))
    if is_unknown:
        place, _, what = problem.partition(": ") if line is not None else ("", "", problem)
        raise TreegenError(
            f"a newer release may have written the model file, as this one does not know {what}; "
            + (f"upgrade treegen, or correct {line}{place}" if place else "upgrade treegen")
        )
    if line is None:
        raise TreegenError(f"the model file is damaged ({problem}); correct it or train again")
    raise TreegenError(line + problem)


@contextmanager
def _entry_errors(place: str = "") -> Iterator[None]:
    """Says what is wrong with an entry, after its place."""
    start = f"{place}: " if place else ""
    try:
        yield
    except KeyError as error:
        raise TreegenError(f"{start}{error} is missing") from None
    except (TypeError, AttributeError, OverflowError):
        raise TreegenError(f"{start}an entry has the wrong type") from None
    except (TreegenError, Unknown) as error:
        raise type(error)(f"{start}{error}") from None


def _read_model(document: dict[str, Any], where: str | None) -> Model:
    target, default = checked_text(document["target"]), document.get("default")
    check_keys(document, _MODEL_KEYS)
    check_choice(document, "objective", OBJECTIVES)
    options = None
    if "options" in document:
        check_keys(document["options"], {field.name for field in fields(Options)}, "option")
        check_choice(document["options"], "algorithm", ALGORITHMS)
        check_choice(document["options"], "criterion", CRITERIA)
        options = Options(**document["options"])
        json.dumps(asdict(options), ensure_ascii=False, allow_nan=False).encode()
    objective = document.get("objective", "label")
    if objective == "mean":
        document = {"classes": [], **document}
    classes = tuple(map(checked_label, as_list(document["classes"])))
    read_label = partial(_read_class, classes) if objective != "mean" else checked_number
    features = tuple(map(read_feature, as_list(document["features"])))
    nodes, node_entries = _read_nodes(document["tree"], read_label)
    ordered = []
    for index, entry in enumerate(as_list(document.get("rules", []))):
        if document["version"] < 3:
            entry = _with_origin(entry, is_trained=options is not None)
        rule, leaf = _read_rule(entry, index, len(nodes), read_label)
        ordered.append(rule)
        nodes.append(leaf)
    if any(node.counts for node in nodes) and not _counts_hold(document, node_entries):
        if where is not None:
            log.warning(edit_notice(where, any(rule.learned for rule in ordered)))
        options = options and _for_retraining(options, document)
        nodes = [replace(node, counts=(), weights=(), estimate=()) for node in nodes]
        document = {key: value for key, value in document.items() if key not in _NEEDING_COUNTS}
        objective = "label" if objective == "probability" else objective
    default = None if default is None else read_label(default)
    positive, cutoff = document.get("positive"), document.get("cutoff")
    deviation = document.get("deviation")
    return Model(
        target,
        classes,
        features,
        tuple(nodes),
        options,
        default,
        objective=objective,
        positive=next((label for label in classes if label == positive), positive),
        cutoff=None if cutoff is None else checked_number(cutoff),
        ordered=tuple(ordered),
        outdated_counts=read_flag(document, "outdated_counts"),
        deviation=None if deviation is None else checked_number(deviation),
        held_out=_read_held_out(document, node_entries),
        left_out={
            checked_text(name): checked_text(reason)
            for name, reason in document.get("left_out", {}).items()
        },
    )


def _read_held_out(document: dict[str, Any], nodes: list[dict[str, Any]]) -> HeldOutFigures | None:
    entry = {**document.get("held_out", {})}
    if not entry or entry.pop("answers", None) != answers_digest(document.get("rules", []), nodes):
        return None
    check_keys(entry, {field.name for field in fields(HeldOutFigures)})
    check_choice(entry, "kind", get_args(HeldOutKind))
    checked: dict[str, Any] = {
        key: checked_text(value) if key in _HELD_OUT_TEXTS else checked_number(value)
        for key, value in entry.items()
    }
    return HeldOutFigures(**checked)


def _read_class(classes: tuple[Label, ...], entry: Any) -> Label:
    """As the list of classes spells it: 1, and not 1.0."""
    label = checked_label(entry)
    return classes[classes.index(label)] if label in classes else label


def _with_origin(rule: dict[str, Any], *, is_trained: bool) -> dict[str, Any]:
    """Version 2 flagged a learned rule, and told the rule for unseen categories by its name."""
    entry = {key: value for key, value in rule.items() if key != "learned"}
    if read_flag(rule, "learned"):
        entry["origin"] = "learned"
    elif is_trained and rule.get("name") == "unseen category":
        entry["origin"] = "unseen"
    return entry


def _for_retraining(options: Options, document: dict[str, Any]) -> Options:
    """The options take over the objective and the cutoff, which a model needs counts to have."""
    if document.get("objective") == "probability":
        options = replace(options, objective=document["objective"])
    if options.flag is not None and "cutoff" in document:
        return options
    return replace(options, cutoff=document.get("cutoff"), flag=None)


def _counts_hold(document: dict[str, Any], nodes: list[dict[str, Any]]) -> bool:
    if not all("counts" in node for node in nodes):
        return False
    parts = document["classes"], document["features"], document.get("rules", []), nodes
    return "counted" not in document or document["counted"] == routing_digest(*parts)


def _read_rule(
    entry: dict[str, Any], index: int, position: int, read_label: _ReadLabel
) -> tuple[OrderedRule, Node]:
    name = checked_text(entry["name"]) if "name" in entry else None
    with _entry_errors(rule_title(index, name)):
        check_keys(entry, _RULE_KEYS)
        check_choice(entry, "origin", get_args(Origin))
        when, origin = read_expression(entry["when"]), entry.get("origin", "written")
        return OrderedRule(name, when, position, origin), _read_node(entry, (), read_label)


def _read_nodes(root: Any, read_label: _ReadLabel) -> tuple[list[Node], list[dict[str, Any]]]:
    """The nodes and their entries, in preorder."""
    entries: list[dict[str, Any]] = []
    children: list[list[int]] = []
    nodes: list[Node] = []
    stack: list[tuple[Any, list[int]]] = [(root, [])]
    while stack:
        entry, siblings = stack.pop()
        siblings.append(len(entries))
        children.append([])
        with _entry_errors(f"node {len(entries)}"):
            check_keys(entry, _NODE_KEYS)
            if "split" in entry:
                stack.extend((each, children[-1]) for each in reversed(as_list(entry["branches"])))
        entries.append(entry)
    for entry, below in zip(entries, children, strict=True):
        with _entry_errors(f"node {len(nodes)}"):
            nodes.append(_read_node(entry, tuple(below), read_label))
    return nodes, entries


def _read_node(entry: dict[str, Any], children: tuple[int, ...], read_label: _ReadLabel) -> Node:
    counts = tuple(entry.get("counts", ()))
    weights = tuple(map(checked_number, entry.get("weights", ())))
    whole = all(type(count) is int and count < 2**63 for count in counts)
    if not whole or max(weights, default=0) >= 1e300:
        raise TreegenError("its counts are not numbers of rows")
    estimate = tuple(map(checked_number, entry.get("estimate", ())))
    split = _read_split(entry) if "split" in entry else None
    label = None if split or entry["label"] is None else read_label(entry["label"])
    return Node(label, counts, weights, split, children, estimate, read_flag(entry, "locked"))


def _read_split(entry: dict[str, Any]) -> Split:
    name, branches = checked_text(entry["split"]), entry["branches"]

    def route(key: str) -> int:
        marked = [index for index, branch in enumerate(branches) if read_flag(branch, key)]
        if len(marked) != 1:
            raise TreegenError(f"a split on {name!r} needs exactly one {key!r} branch")
        return marked[0]

    missing, saw_missing = route("missing"), read_flag(entry, "saw_missing")
    if "in" in branches[0]:
        groups = tuple(read_values(branch["in"]) for branch in branches)
        return Match(name, groups, route("unseen"), missing, saw_missing)
    ranges = list(map(read_bounds, branches))
    thresholds = tuple(le for _, le in ranges if le < inf)
    expected = list(pairwise([-inf, *thresholds, inf]))
    if missing == len(expected):
        expected.append((-inf, inf))
    if ranges != expected:
        raise TreegenError(
            f"the ranges of a split on {name!r} do not join up; each branch must start where the "
            "one before it ends"
        )
    return Cut(name, thresholds, missing, saw_missing)
