"""What a person decided about a model, and which of it another model would lose."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from treegen.errors import TreegenError, option
from treegen.model import Label, Match, Model, OrderedRule, Split
from treegen.model.assembling.binding import bound_to
from treegen.model.assembling.cutoffs import as_class, positive_class
from treegen.model.describing.wording import (
    expression_in_words,
    region_in_words,
    rule_title,
    value_in_words,
)
from treegen.model.options import Options
from treegen.model.tree import regions

_OPPOSITE = {"increasing": "decreasing", "decreasing": "increasing"}


class Lock(NamedTuple):
    """What a locked node fixes: the splits from the root down to its own, or to its label."""

    splits: tuple[Split, ...]
    label: Label | None
    # For messages, as in `where age > 30`.
    place: str


class LostPiece(NamedTuple):
    words: str
    # The options that together drop it on purpose; empty if none do.
    dropped_by: tuple[str, ...] = ()

    def is_dropped_by(self, given: Collection[str]) -> bool:
        return bool(self.dropped_by) and all(name in given for name in self.dropped_by)


@dataclass(frozen=True)
class Policy:
    # None unless a person named it, or a cutoff or a monotone column is about it.
    positive: Label | None
    # At most one of these. The cutoff that a share gave is a result, and no decision.
    cutoff: float | None
    flag: float | None
    split_first: str | None
    # For each monotone column, "increasing" or "decreasing".
    monotone: Mapping[str, str]
    # The hand-written rules, each with its label.
    overrides: tuple[tuple[OrderedRule, Label | None], ...]
    unseen: Label | None
    # By the branches that lead from the root to the locked node.
    locks: Mapping[tuple[int, ...], Lock]

    @classmethod
    def of(cls, model: Model) -> Self:
        options = model.options or Options()
        # A model without counts can apply no cutoff, and keeps it in its options for retraining.
        cutoff = model.cutoff if model.has_counts else options.cutoff
        flag = None if model.has_counts and model.cutoff is None else options.flag
        monotone = {name: way for way in _OPPOSITE for name in getattr(options, way)}
        has_positive = options.positive is not None or cutoff or flag or monotone
        written = [rule for rule in model.ordered if rule.origin == "written"]
        return cls(
            positive=positive_class(model) if has_positive else None,
            cutoff=None if flag else cutoff,
            flag=flag,
            split_first=options.split_first,
            monotone=monotone,
            overrides=tuple((rule, model.nodes[rule.position].label) for rule in written),
            unseen=options.unseen,
            locks=_locks(model),
        )

    def lost_in(self, model: Model, given: Collection[str] = ()) -> list[LostPiece]:
        """The pieces that `model` lacks or reverses, but for those that the options `given` change.

        An option that sets a piece replaces it, and one such as `no_cutoff` drops it.
        """
        new = Policy.of(model)
        lost = [
            *self._lost_positive(model, given),
            *self._lost_cutoff(new, given),
            *self._lost_constraints(new, given),
            *self._lost_overrides(new, model, given),
            *self._lost_locks(new),
        ]
        return [piece for piece in lost if not piece.is_dropped_by(given)]

    def check_not_reversed(self, model: Model, positive: Label | None, way_out: str) -> None:
        """Refuse another positive class for `model`, whose policy this is, if it is monotone."""
        if positive is None or self.positive is None or not self.monotone:
            return
        if as_class(positive, model.classes) != self.positive:
            raise TreegenError(
                f"the model's monotone columns are about {self.positive!r}, and another "
                f"{option('positive')} would turn them round; {way_out}"
            )

    def _lost_positive(self, model: Model, given: Collection[str]) -> Iterator[LostPiece]:
        if "positive" in given or self.positive in (None, positive_class(model)):
            return
        # It goes once everything that is about it has been dropped.
        uses = {"no_cutoff": self.cutoff or self.flag, "no_constraints": self.monotone}
        dropped_by = tuple(name for name, is_used in uses.items() if is_used)
        yield LostPiece(option("positive", self.positive), dropped_by)

    def _lost_cutoff(self, new: "Policy", given: Collection[str]) -> Iterator[LostPiece]:
        if "cutoff" in given or "flag" in given:
            return
        if self.cutoff not in (None, new.cutoff):
            yield LostPiece(option("cutoff", self.cutoff), ("no_cutoff",))
        if self.flag not in (None, new.flag):
            yield LostPiece(option("flag", self.flag), ("no_cutoff",))

    def _lost_constraints(self, new: "Policy", given: Collection[str]) -> Iterator[LostPiece]:
        if "split_first" not in given and self.split_first not in (None, new.split_first):
            yield LostPiece(option("split_first", self.split_first), ("no_constraints",))
        for name, way in self.monotone.items():
            # Of two classes, one's probability rises as the other's falls.
            wanted = way if self.positive in (None, new.positive) else _OPPOSITE[way]
            if name not in new.monotone:
                yield LostPiece(option(way, name), ("no_constraints",))
            elif new.monotone[name] != wanted:
                about = f"for {value_in_words(self.positive)}, which would turn round"
                yield LostPiece(f"{option(way, name)} {about}", ("no_constraints",))

    def _lost_overrides(
        self, new: "Policy", model: Model, given: Collection[str]
    ) -> Iterator[LostPiece]:
        if "overrides" not in given:
            for index, (rule, label) in enumerate(self.overrides):
                # A rule in another place takes other rows.
                held = new.overrides[index : index + 1]
                if not any(_is_same_rule(rule, label, *each, model) for each in held):
                    words = f"{rule_title(index, rule.name)} of the overrides"
                    yield LostPiece(
                        f"{words} ({expression_in_words(rule.when)})", ("no_overrides",)
                    )
        kept = None, _as_answer(new.unseen, model)
        if "unseen" not in given and _as_answer(self.unseen, model) not in kept:
            yield LostPiece(option("unseen", self.unseen), ("no_overrides",))

    def _lost_locks(self, new: "Policy") -> Iterator[LostPiece]:
        for path, lock in self.locks.items():
            if path not in new.locks or not _is_same_lock(lock, new.locks[path]):
                yield LostPiece(f"the lock {lock.place}")


def _is_same_rule(
    old: OrderedRule, old_label: Label | None, new: OrderedRule, label: Label | None, model: Model
) -> bool:
    """The new `model` may clean a column otherwise, and so spell the old rule otherwise."""
    try:
        when = bound_to(old.when, {feature.name: feature for feature in model.features})
    except TreegenError:
        return False
    return when == new.when and _as_answer(old_label, model) == label


def _as_answer(label: Label | None, model: Model) -> Label | None:
    """As the model would answer it. Text, which a mean cannot answer, stays as it is."""
    try:
        return as_class(label, model.classes)
    except TreegenError:
        return label


def _locks(model: Model) -> dict[tuple[int, ...], Lock]:
    if not any(node.locked for node in model.tree_nodes):
        return {}
    region_of = dict(regions(model))
    locks = {}
    stack: list[tuple[int, tuple[int, ...], tuple[Split, ...]]] = [(0, (), ())]
    while stack:
        position, path, above = stack.pop()
        node = model.nodes[position]
        splits = (*above, node.split) if node.split else above
        if node.locked and position in region_of:
            region = region_of[position]
            place = f"where {region_in_words(region)}" if region else "at the root"
            locks[path] = Lock(splits, node.label, place)
        stack += [(child, (*path, branch), splits) for branch, child in enumerate(node.children)]
    return dict(sorted(locks.items()))


def _is_same_lock(old: Lock, new: Lock) -> bool:
    same_place = len(old.splits) == len(new.splits)
    return same_place and old.label == new.label and all(map(_routes_alike, old.splits, new.splits))


def _routes_alike(old: Split, new: Split) -> bool:
    """Retraining may name more categories in a split, which keep the routes that they had."""
    if (old.feature, old.missing) != (new.feature, new.missing):
        return False
    if isinstance(old, Match) and isinstance(new, Match):
        return old.unseen == new.unseen and old.branch_of.items() <= new.branch_of.items()
    if isinstance(old, Match) or isinstance(new, Match):
        return False
    return old.thresholds == new.thresholds
