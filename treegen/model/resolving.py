"""The options of a training run: those that are given, over those of the model to retrain."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from treegen.errors import TreegenError, option, unknown
from treegen.model import Model
from treegen.model.assembling.cutoffs import without_cutoff
from treegen.model.assembling.means import with_labels_as_means
from treegen.model.assembling.overrides import without_overrides
from treegen.model.options import Options, check_type
from treegen.model.policy import Policy

# What each of these options drops from the old model's.
_DROPPED: Mapping[str, Mapping[str, Any]] = {
    "no_cutoff": {"cutoff": None, "flag": None},
    "no_constraints": {"split_first": None, "increasing": (), "decreasing": ()},
    "no_overrides": {"unseen": None},
}
OPTION_NAMES = (*(field.name for field in fields(Options)), *_DROPPED)


def resolve(given: Mapping[str, Any], old: Model | None = None) -> tuple[Options, Model | None]:
    """The run's options, and the old model without what they drop. `given` is by `OPTION_NAMES`."""
    for name, value in given.items():
        if name not in OPTION_NAMES:
            raise unknown("option", name, OPTION_NAMES)
        if name in _DROPPED:
            check_type(name, value, bool)
    chosen = {name: value for name, value in given.items() if name not in _DROPPED}
    asked = Options(**chosen)
    if old is None:
        return asked, None

    if asked.objective == "mean":
        old = with_labels_as_means(old)
    policy = Policy.of(old)
    inherited = _inherited(old, policy)
    for name, dropped in _DROPPED.items():
        if given.get(name):
            inherited = replace(inherited, **dropped)
    # Either of a cutoff and a share replaces whichever the old model had.
    cut_by = inherited if asked.cutoff is None and asked.flag is None else asked
    chosen |= {"cutoff": cut_by.cutoff, "flag": cut_by.flag}
    monotone = _monotone_columns(inherited, asked, chosen)
    if any(set(getattr(inherited, way)) & set(names) for way, names in monotone.items()):
        way_out = f"drop them with {option('no_constraints', True)}, and give any again"
        policy.check_not_reversed(old, asked.positive, way_out)

    if given.get("no_overrides"):
        old = without_overrides(old)
    if given.get("no_cutoff") and old.cutoff is not None:
        old = without_cutoff(old)
    chosen |= monotone
    return replace(inherited, **chosen), old


def _inherited(old: Model, policy: Policy) -> Options:
    options = replace(old.options or Options(), cutoff=policy.cutoff, flag=policy.flag)
    if policy.positive is not None and old.positive is None:
        # Left to the new rows, the rarer class might be the other one.
        return replace(options, positive=policy.positive)
    return options


def _monotone_columns(
    inherited: Options, asked: Options, chosen: Mapping[str, Any]
) -> dict[str, tuple[str, ...]]:
    """Given columns join the inherited ones, and an empty list that is given drops those."""
    columns = {}
    for way in ("increasing", "decreasing"):
        added = getattr(asked, way)
        kept = () if way in chosen and not added else getattr(inherited, way)
        columns[way] = tuple(dict.fromkeys((*kept, *added)))
    if both := set(columns["increasing"]) & set(columns["decreasing"]):
        name = min(both)
        was = "increasing" if name in inherited.increasing else "decreasing"
        raise TreegenError(
            f"the old model has {option(was, name)}, which would turn round; "
            f"drop its constraints with {option('no_constraints', True)}, and give any again"
        )
    return columns
