"""What a pipeline's steps do to each raw column. Nothing here knows of the tree behind them."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from treegen.errors import TreegenError

# scikit-learn tells these apart, though treegen reads all as missing. Every NaN here is the object
# `math.nan`, so that a dict finds it.
MISSING_CELLS = (nan, None, "")
# Stands for every value that no step names.
OTHER = object()


@dataclass(eq=False)
class RawColumn:
    """A raw column, and what its steps reveal about the cells it held in training."""

    name: str
    categories: set[Any] = field(default_factory=set)
    # The cells that an imputer replaces.
    imputed: set[Any] = field(default_factory=set)
    # The missing cells that reach an encoder as a category that it knows.
    encoded_missing: set[Any] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Lookup:
    """One step's effect on one column."""

    table: Mapping[Any, Any]
    # What any other cell becomes; None where it is left as it is.
    default: float | None = None


@dataclass(frozen=True, slots=True)
class EncodedColumn:
    """A column somewhere in the pipeline, as a function of one raw column."""

    raw: RawColumn
    lookups: tuple[Lookup, ...] = ()

    def __call__(self, cell: Any) -> Any:
        for lookup in self.lookups:
            cell = lookup.table.get(cell, cell if lookup.default is None else lookup.default)
        return cell

    def then(self, lookup: Lookup) -> "EncodedColumn":
        return EncodedColumn(self.raw, (*self.lookups, lookup))

    @property
    def is_unchanged(self) -> bool:
        """Whether all but a few cells come through unchanged."""
        return self(OTHER) is OTHER

    def named_cells(self) -> Iterator[Any]:
        """The raw cells that may fare differently from `OTHER`."""
        for lookup in self.lookups:
            yield from lookup.table
            if lookup.default is not None:
                return


def flatten(step: Any) -> list[Any]:
    """The steps that do something, out of any nested pipelines."""
    if type(step) is Pipeline:
        return [inner for _, outer in step.steps for inner in flatten(outer)]
    # A fitted ColumnTransformer holds "passthrough" as a FunctionTransformer with no function.
    identity = type(step) is FunctionTransformer and step.func is None
    passthrough = isinstance(step, str) and step == "passthrough"
    return [] if step is None or identity or passthrough else [step]


def check_step(step: Any, supported: Collection[type], advice: str) -> None:
    kind = type(step)
    # A subclass may do anything at all.
    if kind not in supported:
        parents = [f", a subclass of {c.__name__}" for c in supported if isinstance(step, c)]
        raise TreegenError(f"cannot import {kind.__name__}{''.join(parents)}; {advice}")
    if not hasattr(step, "n_features_in_"):
        raise TreegenError(f"the {kind.__name__} is not fitted; call fit first")


def checked_transformer(step: Any) -> Any:
    supported = ", ".join(kind.__name__ for kind in _TRACERS)
    check_step(step, _TRACERS, f"the steps before the tree may be {supported} and passthrough")
    return step


def trace(steps: Iterable[Any], columns: list[EncodedColumn]) -> list[EncodedColumn]:
    """The columns that come out of `steps`, given those that go in."""
    for step in map(checked_transformer, steps):
        if step.n_features_in_ != len(columns):
            name = type(step).__name__
            raise TreegenError(f"the {name} expects other columns; fit the pipeline as a whole")
        columns = list(_TRACERS[type(step)](step, columns))
    return columns


def _column_transformer(step: Any, columns: list[EncodedColumn]) -> Iterator[EncodedColumn]:
    if any(weight != 1 for weight in (step.transformer_weights or {}).values()):
        raise TreegenError("cannot import transformer_weights; a tree needs none, so fit without")
    for name, inner, _ in step.transformers_:
        # The public list holds whichever of six kinds of selector the user wrote.
        chosen = [columns[index] for index in step._transformer_to_input_indices[name]]
        if chosen and inner != "drop":
            yield from trace(flatten(inner), chosen)


def _imputer(step: Any, columns: list[EncodedColumn]) -> Iterator[EncodedColumn]:
    if type(step.missing_values).__name__ == "NAType":
        missing_cells = [nan, None]
    else:
        missing_cells = [_plain(step.missing_values)]
        if missing_cells == [nan] and step._fit_dtype.kind != "O":
            # The cast to numbers makes NaN of None.
            missing_cells.append(None)
    for column, statistic in zip(columns, step.statistics_, strict=True):
        if column.is_unchanged:
            column.raw.imputed.update(missing_cells)
        # A column that was empty in training is dropped.
        if not _is_nan(statistic) or step.keep_empty_features:
            fill = _plain(step._fit_dtype.type(statistic))
            yield column.then(Lookup(dict.fromkeys(missing_cells, fill)))
    if step.add_indicator:
        indicator = Lookup(dict.fromkeys(missing_cells, 1.0), default=0.0)
        yield from (columns[index].then(indicator) for index in step.indicator_.features_)


def _one_hot_encoder(step: Any, columns: list[EncodedColumn]) -> Iterator[EncodedColumn]:
    encoder = _private_copy(step).set_params(
        sparse_output=True, feature_name_combiner=lambda name, _: name
    )
    known, encoded = _probe(encoder, columns)
    encoded = encoded.tocsc()
    owners = encoder.get_feature_names_out([str(index) for index in range(len(columns))])
    for output, index in enumerate(map(int, owners)):
        categories = known[index]
        hot = set(encoded.indices[encoded.indptr[output] : encoded.indptr[output + 1]].tolist())
        if len(categories) in hot and step.handle_unknown != "error":
            cold = (category for row, category in enumerate(categories) if row not in hot)
            yield columns[index].then(Lookup(dict.fromkeys(cold, 0.0), default=1.0))
        else:
            ones = {categories[row]: 1.0 for row in hot if row < len(categories)}
            yield columns[index].then(Lookup(ones, default=0.0))


def _ordinal_encoder(step: Any, columns: list[EncodedColumn]) -> Iterator[EncodedColumn]:
    known, encoded = _probe(_private_copy(step), columns)
    for column, categories, output in zip(columns, known, encoded.T, strict=True):
        codes = [_plain(code) for code in output[: len(categories) + 1]]
        unknown = nan if step.handle_unknown == "error" else codes[-1]
        yield column.then(Lookup(dict(zip(categories, codes, strict=False)), default=unknown))


def _target_encoder(step: Any, columns: list[EncodedColumn]) -> Iterator[EncodedColumn]:
    known, encoded = _probe(_private_copy(step), columns)
    # With more than two classes, each column has an output for each class.
    outputs = np.split(encoded.T, len(columns))
    for column, categories, own_outputs in zip(columns, known, outputs, strict=True):
        for means in own_outputs.tolist():
            table = dict(zip(categories, means, strict=False))
            yield column.then(Lookup(table, default=means[len(categories)]))


def _private_copy(encoder: Any) -> Any:
    """One that takes and gives arrays, whatever the original was set up for."""
    copy = deepcopy(encoder)
    vars(copy).pop("feature_names_in_", None)
    return copy.set_output(transform="default")


def _probe(encoder: Any, columns: list[EncodedColumn]) -> tuple[list[list[Any]], Any]:
    """Each column's categories, and the encoder's output for them and then for an unknown one.

    Asking the encoder keeps up with `drop`, infrequent categories and `handle_unknown`, whose
    interplay differs between releases.
    """
    known = [[_plain(category) for category in each] for each in encoder.categories_]
    cells = np.full((max(map(len, known)) + 1, len(known)), OTHER)
    for index, (column, categories) in enumerate(zip(columns, known, strict=True)):
        if getattr(encoder, "handle_unknown", None) == "error":
            cells[:, index] = categories[0]
        cells[: len(categories), index] = categories
        if column.is_unchanged:
            column.raw.categories.update(categories)
            column.raw.encoded_missing.update(b for b in MISSING_CELLS if column(b) in categories)
    # It may warn of the unknown category.
    with warnings.catch_warnings(action="ignore"):
        return known, encoder.transform(cells)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic) and cell.dtype.kind in "biufU":
        cell = cell.item()
    return nan if _is_nan(cell) else cell


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, float | np.floating) and isnan(cell)


_TRACERS: dict[type, Callable[[Any, list[EncodedColumn]], Iterator[EncodedColumn]]] = {
    ColumnTransformer: _column_transformer,
    OneHotEncoder: _one_hot_encoder,
    OrdinalEncoder: _ordinal_encoder,
    SimpleImputer: _imputer,
    TargetEncoder: _target_encoder,
}
