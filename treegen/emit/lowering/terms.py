"""A test as plain terms, which say outright where a missing value goes in each language."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Any, Literal, NamedTuple

from treegen.model import Feature, Value
from treegen.model.conditions import Condition, any_value
from treegen.model.values import short_bound


class Test(NamedTuple):
    """What a split or an ordered rule asks, in no language yet."""

    feature: Feature
    op: Literal["<=", ">", "in", "not in"]
    # The threshold alone, or the categories. With none, only `missing` decides.
    values: tuple[Any, ...]
    # Whether a missing value passes.
    missing: bool

    @property
    def names_missing(self) -> bool:
        """Whether it matters that a missing value is told apart from an unseen one."""
        return self.missing or self.op == "not in"


class Compare(NamedTuple):
    feature: Feature
    # "<=" or ">"; or "<" or ">=" where that gives a shorter number.
    op: str
    value: float
    kind: str = "compare"


class IsIn(NamedTuple):
    feature: Feature
    values: tuple[Value | None, ...]
    negated: bool
    kind: str = "in"


class IsMissing(NamedTuple):
    feature: Feature
    negated: bool
    kind: str = "missing"


class Junction(NamedTuple):
    kind: Literal["and", "or"]
    terms: tuple["Term", ...]


Term = Compare | IsIn | IsMissing | Junction


class Missing(NamedTuple):
    """How a language holds a feature's missing value. By default it fails every test, as NULL."""

    # The values that stand for it, if a list of categories can include them.
    spellings: tuple[Value | None, ...] = ()
    # Whether it passes `not in`, as NaN does.
    passes_not_in: bool = False
    # Whether it might pass `<=` or `>`, as -999 does.
    may_pass_comparison: bool = False
    # Every possible value, where there are so few that the opposite test may be shorter.
    domain: tuple[Value | None, ...] = ()


def nan_or_empty(feature: Feature) -> Missing:
    """Missing values as a program holds them, once it has cleaned its inputs."""
    # Verbatim text has no spelling to spare, so it stays the language's null.
    return Missing(passes_not_in=True) if feature.verbatim else _NAN_OR_EMPTY[feature.kind]


_NAN_OR_EMPTY = {
    "number": Missing(passes_not_in=True),
    "text": Missing(("",)),
    "boolean": Missing((None,), domain=(False, True, None)),
}


def junction(kind: Literal["and", "or"], terms: Iterable[Term]) -> Term:
    """With no more brackets than it needs."""
    flat: list[Term] = []
    for term in terms:
        flat += term.terms if isinstance(term, Junction) and term.kind == kind else [term]
    return flat[0] if len(flat) == 1 else Junction(kind, tuple(flat))


def tests_for(feature: Feature, condition: Condition) -> Iterator[Test]:
    """Tests that all hold of just the values in the condition."""
    condition &= any_value(feature)
    if condition.only is not None:
        yield Test(feature, "in", tuple(sorted(condition.only)), condition.missing)
        return
    if condition.gt > -inf:
        yield Test(feature, ">", (condition.gt,), condition.missing)
    if condition.le < inf:
        yield Test(feature, "<=", (condition.le,), condition.missing)
    if condition.excluded or not condition.has_bounds:
        yield Test(feature, "not in", tuple(sorted(condition.excluded)), condition.missing)


def term_for(test: Test, missing: Missing) -> Term:
    feature, negated = test.feature, test.op == "not in"
    plain: Term
    if test.op in ("<=", ">"):
        plain = _compare(feature, test.op, test.values[0])
        may_pass, must_pass = missing.may_pass_comparison, False
    elif missing.spellings:
        listed = _with_missing_listed(test, missing)
        return IsIn(feature, listed.values, listed.op == "not in")
    elif test.values:
        plain = IsIn(feature, test.values, negated)
        may_pass = must_pass = negated and missing.passes_not_in
    else:
        return IsMissing(feature, negated)
    if test.missing and not must_pass:
        return Junction("or", (plain, IsMissing(feature, negated=False)))
    if may_pass and not test.missing:
        return Junction("and", (plain, IsMissing(feature, negated=True)))
    return plain


def _compare(feature: Feature, op: str, threshold: float) -> Compare:
    bound = short_bound(threshold)
    if bound is None:
        return Compare(feature, op, threshold)
    return Compare(feature, "<" if op == "<=" else ">=", bound)


def _with_missing_listed(test: Test, missing: Missing) -> Test:
    """The same test of categories, where a missing value is just one more of them."""
    values = test.values
    if (test.op == "in" and test.missing) or (test.op == "not in" and not test.missing):
        values += missing.spellings
    others = tuple(value for value in missing.domain if value not in values)
    if others and len(others) < len(values):
        return Test(test.feature, "not in" if test.op == "in" else "in", others, test.missing)
    return Test(test.feature, test.op, values, test.missing)
