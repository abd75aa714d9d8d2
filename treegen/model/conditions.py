"""Sets of one feature's values, of which both a tree's regions and ordered rules are made."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from math import inf

from treegen.model.features import Feature, Value


@dataclass(frozen=True, slots=True)
class Condition:
    """A set of one feature's values. The default holds them all."""

    # Where given, exactly the present values in the set, and the next three fields are unused.
    only: frozenset[Value] | None = None
    excluded: frozenset[Value] = frozenset()
    # An infinite bound is no bound: -inf itself is in the set when `gt` is -inf.
    gt: float = -inf
    le: float = inf
    missing: bool = True

    def __contains__(self, value: Value | None) -> bool:
        if value is None:
            return self.missing
        if self.only is not None:
            return value in self.only
        if value in self.excluded:
            return False
        return isinstance(value, str) or ((self.gt == -inf or value > self.gt) and value <= self.le)

    def __and__(self, other: "Condition") -> "Condition":
        missing = self.missing and other.missing
        if self.only is not None and other.only is not None:
            return Condition(self.only & other.only, missing=missing)
        for listed, rest in ((self.only, other), (other.only, self)):
            if listed is not None:
                return Condition(frozenset(filter(rest.__contains__, listed)), missing=missing)
        gt, le = max(self.gt, other.gt), min(self.le, other.le)
        if gt >= le:
            return Condition(frozenset(), missing=missing)
        excluded = self.excluded | other.excluded
        if excluded and (gt, le) != (-inf, inf):
            excluded = frozenset(filter(Condition(gt=gt, le=le).__contains__, excluded))
        return Condition(None, excluded, gt, le, missing)

    def union(self, other: "Condition") -> "Condition | None":
        """Both sets as one, if both are lists, or one is a list that adds no range to the other."""
        if self.only is not None and other.only is not None:
            return union_of_lists([self, other])
        missing = self.missing or other.missing
        for listed, rest in ((self.only, other), (other.only, self)):
            if listed is not None and all(each in rest or each in rest.excluded for each in listed):
                return replace(rest, excluded=rest.excluded - listed, missing=missing)
        return None

    @property
    def listed(self) -> frozenset[Value]:
        """The values that it names, whether as its members or as its exceptions."""
        return self.excluded if self.only is None else self.only

    def with_listed(self, values: Iterable[Value]) -> "Condition":
        """The same test, naming these values instead."""
        if self.only is None:
            return replace(self, excluded=frozenset(values))
        return replace(self, only=frozenset(values))

    @property
    def has_bounds(self) -> bool:
        return self.gt > -inf or self.le < inf

    @property
    def is_empty(self) -> bool:
        return self.only is not None and not self.only and not self.missing


ANY_VALUE = Condition()
_ANY_BOOLEAN = Condition(frozenset({False, True}))


def any_value(feature: Feature) -> Condition:
    return _ANY_BOOLEAN if feature.kind == "boolean" else ANY_VALUE


def exactly(value: Value | None) -> Condition:
    """The set of one value, which may be the missing one."""
    return Condition(frozenset()) if value is None else Condition(frozenset([value]), missing=False)


def union_of_lists(lists: Collection[Condition]) -> Condition:
    """The union of conditions that each list their members."""
    values = frozenset().union(*(each.listed for each in lists))
    return Condition(values, missing=any(each.missing for each in lists))


# A box of inputs: a row is inside when each named feature's value is in its condition.
Region = Mapping[str, Condition]
