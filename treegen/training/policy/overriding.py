"""Training behind overrides: they take their rows first, and the tree learns from the rest."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from treegen.data import Dataset
from treegen.data.dataset import SetAside, TableSchema
from treegen.errors import TreegenError, nearest, option
from treegen.model import Feature, Label, Model, Node, rounded_weight
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.cutoffs import as_class, with_cutoff
from treegen.model.assembling.ordered import Entry, entries
from treegen.model.assembling.overrides import bound_overrides, put_before, tell_of_empty_overrides
from treegen.model.describing.wording import rule_title, value_in_words
from treegen.model.expressions import NEVER, Expression, predicates, rewritten
from treegen.model.options import Options
from treegen.model.solving.findings import findings
from treegen.training.policy.rule_features import known_categories, listed_features

_log = logging.getLogger("treegen")


@dataclass(frozen=True)
class Overrides:
    """The hand-written rules of a run: those of a file, or else those of the old model."""

    written: Model | None
    old: Model | None

    @cached_property
    def _kept(self) -> list[Entry]:
        return entries(self.old, "written") if self.old and not self.written else []

    @property
    def columns(self) -> list[Feature]:
        """The features that the rules test, as their source types them."""
        if self.written:
            return list(self.written.tested.values())
        names = _names(entry.when for entry in self._kept)
        return [each for each in self.old.features if each.name in names] if self.old else []

    def bind(self, schema: TableSchema) -> tuple[dict[str, Feature], list[Entry]]:
        """The rules in the table's terms, and its features with any that only they name."""
        features = tuple(column.feature for column in schema.features + schema.others)
        classes = schema.labels.feature.categories
        if self.written:
            features, bound = bound_overrides(self.written, features, classes)
            tell_of_empty_overrides(self.written)
            return {feature.name: feature for feature in features}, bound
        known = {feature.name: feature for feature in features}
        for feature in self.columns:
            if feature.name.casefold() not in map(str.casefold, known):
                known[feature.name] = replace(feature, n_missing=None, n_rare=None)
        return known, [
            Entry(bound_to(when, known), Node(as_class(leaf.label, classes)), name)
            for when, leaf, name, _ in self._kept
        ]


class OverriddenTable:
    """A table from which the overrides have taken their rows."""

    def __init__(
        self, overrides: Overrides, dataset: Dataset, schema: TableSchema, options: Options
    ) -> None:
        self._whole, self._options, self._old = schema, options, overrides.old
        self._features, self._entries = overrides.bind(schema)
        present = {column.feature.name for column in schema.features + schema.others}
        self._warn_of_strangers(present, dataset.sample.names)
        self._taken: SetAside | None = None
        if self._entries:
            # Nothing is known of a column that the table lacks, so no test of it holds.
            whens = [
                rewritten(entry.when, lambda test: test if test.feature in present else NEVER)
                for entry in self._entries
            ]
            self._taken = dataset.set_aside(schema, whens)
            if not self._taken.schema.rows:
                raise TreegenError("the overrides take every row, and leave none to train on")

    @property
    def schema(self) -> TableSchema:
        """Of the rows that are left for the tree."""
        return self._taken.schema if self._taken else self._whole

    @property
    def class_sizes(self) -> list[float] | None:
        """Under row weights, in the whole table; None where there are no overrides to take rows."""
        if (taken := self._taken) is None:
            return None
        return list((taken.rows if taken.weights is None else taken.weights).sum(axis=0).tolist())

    def put_before(self, tree: Model) -> Model:
        options = self._options
        if not self._entries and options.unseen is None:
            return tree
        listed = [entry._replace(leaf=self._leaf(at)) for at, entry in enumerate(self._entries)]
        in_rules = [entry.when for entry in listed]
        seen = {} if options.unseen is None else known_categories(self._whole, tree, self._old)
        features = listed_features(tree, self._features, self._whole, in_rules, seen)
        model = put_before(replace(tree, features=features), listed, seen)
        if options.unseen is not None and not entries(model, "unseen"):
            _log.warning(f"The model tests no categories, so {option('unseen')} does nothing.")
        if options.flag is not None:
            model = with_cutoff(model, flag=options.flag)
        for finding in findings(model):
            _log.warning(finding)
        for name in sorted(_names(in_rules) & {*options.increasing, *options.decreasing}):
            _log.info(f"Overrides test {name!r}, so it is monotone only where none of them fires.")
        return model

    def _leaf(self, at: int) -> Node:
        assert self._taken
        _, rows, weights = self._taken
        return Node(
            self._entries[at].leaf.label,
            tuple(map(int, rows[at])),
            () if weights is None else tuple(map(rounded_weight, weights[at].tolist())),
        )

    def _warn_of_strangers(self, present: Collection[str], columns: Sequence[str]) -> None:
        """A column, category or label that the table lacks may be meant, or misspelt."""
        classes = self._whole.labels.feature.categories
        said = []
        for at, (when, leaf, name, _) in enumerate(self._entries):
            title = rule_title(at, name)
            for test in predicates(when):
                feature = self._features[test.feature]
                if feature.name not in present:
                    fault = (
                        f"tests {feature.name!r}, which the table lacks and every input will need"
                    )
                    said.append(f"{title} {fault}{_hint(feature.name, columns)}")
                elif feature.kind == "text" and self._lists_categories(feature):
                    named = test.condition.listed
                    said += _absent_categories(title, named, feature)
            if classes and leaf.label not in (None, *classes):
                said.append(_new_label(title, leaf.label, classes))
        unseen = as_class(self._options.unseen, classes)
        if classes and unseen not in (None, *classes):
            said.append(_new_label(option("unseen"), unseen, classes))
        for notice in dict.fromkeys(said):
            _log.warning(notice)

    def _lists_categories(self, feature: Feature) -> bool:
        """An engine hands over only some values of a column that has very many."""
        return self._whole.profiles[feature.name].unlisted is None


def _absent_categories(title: str, named: Collection[Label], feature: Feature) -> list[str]:
    absent = sorted(set(named) - set(feature.categories))[:3]
    return [f"{title} names {value!r}, which no row has in {feature.name!r}" for value in absent]


def _new_label(title: str, label: Label | None, classes: Sequence[Label]) -> str:
    fault = f"answers {value_in_words(label)}, which no row has, so it is a new class"
    return f"{title} {fault}{_hint(label, classes)}"


def _hint(name: Label | None, known: Iterable[Label]) -> str:
    close = nearest(str(name), map(str, known))
    return "" if close is None else f"; did you mean {close!r}?"


def _names(whens: Iterable[Expression]) -> set[str]:
    return {test.feature for when in whens for test in predicates(when)}
