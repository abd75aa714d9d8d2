"""A claim about a model's answers, decided exactly over all inputs."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from treegen.errors import TreegenError, unknown
from treegen.model import Feature, Model
from treegen.model.assembling.binding import bound_to, feature_named, typed_by
from treegen.model.describing.wording import (
    MOST_VALUES,
    expression_in_words,
    quoted,
    row_in_words,
    value_in_words,
)
from treegen.model.expressions import Expression, predicates
from treegen.model.rules import Rule, rule_in_words, title_of
from treegen.model.solving.domains import with_whole_numbers
from treegen.model.solving.lookalikes import Lookalikes, lookalikes
from treegen.model.solving.reach import Reach
from treegen.model.solving.solver import Row
from treegen.model.solving.unknowns import assumption, unknowns_behind, unknowns_in_words
from treegen.review.claims import Claim, demand_of


@dataclass(frozen=True, repr=False)
class Proof:
    """True if the claim holds."""

    # In words.
    claim: str
    # An input that breaks the claim and the rule that answers it; None if the claim holds.
    row: Row | None
    rule: Rule | None
    # Warnings about likely typos in the condition.
    notes: tuple[str, ...]
    # What the row gets, in words.
    answer: str | None = None
    # The expressions that treegen cannot look into, for which the row may not exist.
    rests_on: tuple[str, ...] = ()
    # Why a claim that no row breaks is still not proved.
    doubt: str | None = None

    @property
    def holds(self) -> bool:
        return self.rule is None and self.doubt is None

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"<treegen.Proof: {'proved' if self.holds else 'broken'}, {self.claim}>"

    def __str__(self) -> str:
        if self.doubt:
            return f"Not proved: {self.claim}\n    as {self.doubt}"
        if self.row is None or self.rule is None:
            return f"Proved: {self.claim}"
        source = title_of(self.rule)
        if self.rule.is_ordered or self.rule.model.depth:
            source += f": {rule_in_words(self.rule, MOST_VALUES)}"
        row = row_in_words(self.row)
        broken = f"{self.claim}\n   row {row}\n  gets {self.answer}\n    by {source}"
        if self.rests_on:
            return f"Not proved: {broken}\n   but {unknowns_in_words(self.rests_on)}"
        return f"Broken: {broken}"


def prove(model: Model, claim: Claim, whole: Collection[str] = ()) -> Proof:
    """The columns named in `whole` are taken to hold only whole numbers."""
    from treegen.formats.sql.case import read_condition

    demand = demand_of(claim, model)
    written, named = read_condition(claim.when, model)
    doubts = _lookalikes(model, named)
    known = typed_by(model.features, named)
    model = replace(model, features=tuple(known.values()))
    foreign = {each.name: each for each in named if not feature_named(each.name, known)}
    for column, feature in foreign.items():
        if not feature.is_expression and any(
            _is_typo_for(column.casefold(), name.casefold()) for name in known
        ):
            raise unknown("column", column, known)
    condition = bound_to(written, known | foreign)
    model = with_whole_numbers(replace(model, features=(*model.features, *foreign.values())), whole)
    reach = Reach(model)
    if not doubts and not reach.solver.exists([condition]):
        raise TreegenError(
            f"no row can meet {claim.when!r}, so there is nothing to prove; correct it"
        )

    words = f"{demand.words} when {expression_in_words(condition, MOST_VALUES)}"
    columns = [*(test.feature for test in predicates(condition)), *model.tested]
    if assumed := [each.name for each in model.features if each.whole and each.name in columns]:
        words += f", for whole numbers in {', '.join(map(value_in_words, assumed))}"
    words += assumption(model.unknowns)
    notes = [
        f"The model has no column {name!r}, so no answer depends on it."
        for name, feature in foreign.items()
        if not (feature.is_expression or model.unknowns)
    ]
    if model.options or model.has_counts:
        notes += _unseen_values(condition, known)
    for rule in reach.rules:
        if not demand.is_met(rule.leaf) and (row := reach.example(rule, [condition])) is not None:
            shown = {name: row[name] for name in columns}
            claimed = [each.name for each in named if each.is_expression]
            rests_on = tuple(dict.fromkeys([*claimed, *unknowns_behind(row, model)]))
            return Proof(words, shown, rule, tuple(notes), demand.answer(rule.leaf), rests_on)
    return Proof(words, None, None, tuple(notes), doubt=doubts[0].in_words() if doubts else None)


def _lookalikes(model: Model, named: Iterable[Feature]) -> list[Lookalikes]:
    """Among the constants of a CASE and of the claim. Any other model reads cells its own way."""
    if model.sql is None:
        return []
    known = {feature.name: feature for feature in model.features}
    renamed = (replace(each, name=(feature_named(each.name, known) or each).name) for each in named)
    return lookalikes([*model.features, *renamed])


def _is_typo_for(written: str, name: str) -> bool:
    """Stricter than a suggestion, as `country` is a fair column to name beside `contract`."""
    return sorted(written) == sorted(name) or SequenceMatcher(None, written, name).ratio() >= 0.8


def _unseen_values(condition: Expression, features: Mapping[str, Feature]) -> Iterator[str]:
    for test in predicates(condition):
        feature = features.get(test.feature)
        if feature and feature.kind == "text" and feature.categories:
            values = test.condition.listed
            for value in sorted(values.difference(feature.categories)):
                yield f"{quoted(value)} is not among the model's categories of {feature.name!r}."
