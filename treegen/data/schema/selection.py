"""Which column plays which role, as far as the names and the options decide it."""

from collections.abc import Sequence
from dataclasses import replace

from treegen.data.schema import misleading
from treegen.errors import TreegenError, option, unknown
from treegen.model import Feature, Model
from treegen.model.options import Options

# The options that name one column, which is then no feature.
_ROLES = "weight", "count", "group", "time"


def inherit(
    names: Sequence[str], where: str, target: str | None, options: Options, old: Model
) -> tuple[str | None, Options]:
    """The target and the options for retraining, less the old model's columns that are gone."""
    # A tree that treegen did not train may have only a stand-in for its target's name.
    if target is None and (old.options or old.target in names):
        target = old.target
    if (before := old.options) is None:
        return target, options
    for role in _ROLES:
        name = getattr(options, role)
        if name is not None and name not in names and name == getattr(before, role):
            raise TreegenError(
                f"{where}: no column {name!r}, which the old model has as {option(role)}; "
                f"add it, name another with {option(role)}, or train without {option('old')}"
            )
    gone = {*before.ignore, *before.only, *before.categorical, *before.numeric} - set(names)

    def present(listed: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in listed if name not in gone)

    return target, replace(
        options,
        ignore=present(options.ignore),
        only=present(options.only) or options.only,
        categorical=present(options.categorical),
        numeric=present(options.numeric),
    )


def new_columns(names: Sequence[str], options: Options, old: Model | None) -> frozenset[str]:
    """The candidate features that the old model lacks and that no option asks for."""
    # A bare tree, such as a nested dict, does not say which other columns it was offered.
    if old is None or (old.options is None and len(old.features) == len(old.tested)):
        return frozenset()
    asked = {*options.only, *options.categorical, *options.numeric, *options.constrained}
    return frozenset(names) - asked - {feature.name for feature in old.features}


def tested_columns(
    names: Sequence[str], target: str, in_rules: Sequence[Feature]
) -> dict[str, Feature]:
    """The features of hand-written rules by the table's own names. SQL is careless of case."""
    found = {}
    for feature in in_rules:
        alike = [name for name in names if name.casefold() == feature.name.casefold()]
        if feature.name in names or len(alike) == 1:
            found[feature.name if feature.name in names else alike[0]] = feature
    if target in found:
        raise TreegenError(f"an override tests the target {target!r}, which new rows will not have")
    return found


def choose_columns(
    names: tuple[str, ...], where: str, target: str | None, options: Options
) -> tuple[str, list[str]]:
    """The target, by default the last column that is free, and the candidate features."""
    if not names:
        raise TreegenError(f"{where} is empty")
    roles = {role: getattr(options, role) for role in _ROLES}
    lists = (*options.ignore, *options.only, *options.categorical, *options.numeric)
    for name in (target, *roles.values(), *lists, *options.constrained):
        if name is not None and name not in names:
            raise unknown("column", name, names, where)
    reserved = dict.fromkeys(options.ignore, "ignore")
    reserved |= {name: role for role, name in roles.items() if name is not None}
    if target is not None and target in reserved:
        raise TreegenError(f"{target!r} is the target; drop it from {option(reserved[target])}")
    for name in options.only:
        if name in reserved and name not in options.ignore:
            raise TreegenError(
                f"{name!r} cannot be both a feature and {option(reserved[name])}; "
                f"drop it from {option('only')}"
            )
    free = [name for name in names if name not in reserved]
    if len(names) == 1:
        raise TreegenError(
            f"{where} has only the column {names[0]!r:.80}, and training needs a target and a "
            f"feature; if another character separates the cells, pass {option('delimiter')}, "
            f"or {option('delimiter', 'space')} for runs of spaces"
        )
    if target is None and free:
        not_indexes = [name for name in free if not misleading.is_named_as_an_index(name)]
        target = (not_indexes or free)[-1]
    allowed = set(options.only or free) - {target}
    features = [name for name in free if name in allowed]
    if target is None or not features:
        fix = f"pass fewer columns to {option('ignore')}"
        if options.only:
            fix = f"name one in {option('only')} that is neither the target nor ignored"
        raise TreegenError(f"{where} has no feature left; {fix}")
    return target, features
