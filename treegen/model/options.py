"""The choices that decide which model a table gives. A model keeps them for retraining."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from treegen.errors import TreegenError, on_command_line, option, unknown
from treegen.model.limits import MAX_DEPTH, MAX_LEAVES

ALGORITHMS = ("auto", "id3")
CRITERIA = ("gain", "gain-ratio")
OBJECTIVES = ("label", "probability", "mean")
SHAPES = ("tree", "list")

_TYPES_IN_WORDS = {
    bool: "true or false",
    int: "a whole number",
    int | None: "a whole number",
    str: "text",
    str | None: "text",
}


@dataclass(frozen=True, slots=True)
class Options:
    algorithm: str = "auto"
    criterion: str = "gain"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf: int = 1
    prune: bool = True
    # Choose splits from every row of a large table, and take no rows out of an engine.
    all_rows: bool = False
    # "balanced", or (label, weight) pairs; a label may be spelled as text.
    class_weight: Literal["balanced"] | tuple[tuple[str | int | float, float], ...] | None = None
    # The column that holds row weights.
    weight: str | None = None
    # The column that says how many rows each row stands for.
    count: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    # Cells that mean "missing" in any column.
    missing: tuple[str, ...] = ()
    ignore_case: bool = False
    # What the tree predicts and is sized for; None leaves it to the table.
    objective: str | None = None
    # The class of interest, which may be spelled as text.
    positive: str | int | float | bool | None = None
    # Answer it from this probability up, or for about this share of rows.
    cutoff: float | None = None
    flag: float | None = None
    # Where given, the only columns that may be features.
    only: tuple[str, ...] = ()
    # The columns by which rows are held out: whole groups, or the latest rows.
    group: str | None = None
    time: str | None = None
    # The answer for a category that training never saw, which may be spelled as text.
    unseen: str | int | float | bool | None = None
    # The column that the root tests.
    split_first: str | None = None
    # The columns with which the mean or the positive class's probability never falls or rises.
    increasing: tuple[str, ...] = ()
    decreasing: tuple[str, ...] = ()
    # A tree, or ordered rules of which the first that holds answers.
    shape: str = "tree"

    def __post_init__(self) -> None:
        self._freeze()
        if self.weight == self.count:
            # As when a model whose weights were read as counts is retrained with the same flags.
            object.__setattr__(self, "weight", None)
        if self.shape not in SHAPES:
            raise unknown("shape", str(self.shape), SHAPES)
        if self.algorithm not in ALGORITHMS:
            raise unknown("algorithm", str(self.algorithm), ALGORITHMS)
        if self.criterion not in CRITERIA:
            raise unknown("criterion", str(self.criterion), CRITERIA)
        if self.objective not in (None, *OBJECTIVES):
            raise unknown("objective", str(self.objective), OBJECTIVES)
        for name in ("positive", "unseen"):
            if not isinstance(label := getattr(self, name), str | int | float | None):
                raise TreegenError(f"{option(name)} must be one label, not {label!r}")
        if self.cutoff is not None and self.flag is not None:
            raise TreegenError(f"give {option('cutoff')} or {option('flag')}, not both")
        for name, low, high in (
            ("max_depth", 0, MAX_DEPTH),
            ("max_leaves", 1, MAX_LEAVES),
            ("min_leaf", 1, math.inf),
        ):
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                span = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
                raise TreegenError(f"{option(name)} must be a whole number {span}, not {value!r}")
        for first, second in ("categorical", "numeric"), ("increasing", "decreasing"):
            if both := set(getattr(self, first)) & set(getattr(self, second)):
                options = f"{option(first)} and {option(second)}"
                raise TreegenError(f"{min(both)!r} is both {options}; choose one")

    @property
    def constrained(self) -> tuple[str, ...]:
        """The columns that must be features, as the tree's shape is tied to them."""
        first = () if self.split_first is None else (self.split_first,)
        return (*first, *self.increasing, *self.decreasing)

    def _freeze(self) -> None:
        """Take lists, dicts, lone names and numpy scalars as callers give them."""
        for field in fields(self):
            value = _plain(getattr(self, field.name))
            check_type(field.name, value, field.type)
            if field.default == ():
                value = _names(field.name, value)
            elif field.name == "class_weight" and value not in (None, "balanced"):
                value = _weights(value)
            elif field.name in ("cutoff", "flag") and value is not None:
                value = checked_share(field.name, value)
            object.__setattr__(self, field.name, value)


def check_type(name: str, given: Any, annotation: Any) -> None:
    """Of a flag, a whole number or text. Python would take "false" for true, and True for 1."""
    if wanted := _TYPES_IN_WORDS.get(annotation):
        value = _plain(given)
        if not isinstance(value, annotation) or (
            isinstance(value, bool) and annotation is not bool
        ):
            raise TreegenError(f"the option {name!r} must be {wanted}, not {value!r:.60}")


def checked_share(name: str, given: float | str, zero: bool = False) -> float:
    """The option's value from `0.1` or `10%`. It may be 0 only with `zero`."""
    text = str(given).strip()
    try:
        # Moving the point gives exactly the double that 0.007 does, and 0.7 / 100 does not.
        share = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        share = math.nan
    if 0 < share <= 1 or (zero and share == 0):
        return share
    span = "from 0 to 1" if zero else "above 0 and at most 1"
    raise TreegenError(f"{option(name)} must be {span}, as in 0.1 or 10%, not {given!r}")


def _plain(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == () else value


def _names(name: str, given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise TreegenError(f"the option {name!r} must be text or a list, not {given!r:.60}")
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _weights(given: Any) -> tuple[tuple[Any, float], ...]:
    try:
        pairs = [(_plain(label), float(weight)) for label, weight in dict(given).items()]
        if all(0 <= weight < math.inf for _, weight in pairs):
            return tuple(sorted(pairs, key=lambda pair: str(pair[0])))
    except (TypeError, ValueError):
        pass
    example = "yes=5,no=1" if on_command_line.get() else "{'yes': 5, 'no': 1}"
    raise TreegenError(
        f"{option('class_weight')} is `balanced`, or weights of 0 or more as in {example}"
    )
