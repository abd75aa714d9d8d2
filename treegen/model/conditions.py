"""Sets of one feature's values, of which both a tree's regions and ordered rules are made."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from treegen.model import Value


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

    @property
    def has_bounds(self) -> bool:
        return self.gt > -inf or self.le < inf

    @property
    def is_empty(self) -> bool:
        return self.only is not None and not self.only and not self.missing


def exactly(value: Value | None) -> Condition:
    """The set of one value, which may be the missing one."""
    return Condition(frozenset()) if value is None else Condition(frozenset([value]), missing=False)


# A box of inputs: a row is inside when each named feature's value is in its condition.
Region = Mapping[str, Condition]
