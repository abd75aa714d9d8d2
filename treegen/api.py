"""The library's functions. A model is a `Model`, a nested dict or a path. Each imports on use."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Literal, TypeGuard, cast

from treegen.errors import TreegenError, unknown
from treegen.formats import load, load_runnable
from treegen.formats.nested import from_dict
from treegen.model import Label, Model, interpreter
from treegen.model.describing.wording import count_in_words
from treegen.model.options import check_type
from treegen.model.resolving import OPTION_NAMES, resolve

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from treegen.data import Reading
    from treegen.review.diff import Diff
    from treegen.review.proof import Proof
    from treegen.scoring.drift import Drift
    from treegen.scoring.evaluator import AnyEvaluation
    from treegen.verification import Result

log = logging.getLogger("treegen")

ModelLike = Model | Mapping[str, Any] | os.PathLike[str] | Label

# A folder, an ending such as .pkl, or a connection string, which must not come back as a label.
_LIKE_A_PATH = re.compile(r"[/\\]|\.[A-Za-z]\w*\Z|(?i:\.sql#)|\w=\S")


def train(
    data: Any,
    target: str | None = None,
    *,
    table: str | None = None,
    query: str | None = None,
    old: ModelLike | None = None,
    overrides: ModelLike | Literal[False] | None = None,
    **options: Any,
) -> Model:
    """Learn a tree that predicts `target`, by default the last column.

    data: a path, a pandas or Polars frame, an Arrow table, a list of dicts, or a list of rows
        with `columns=[...]`. Or, to train where the rows are: a Spark DataFrame, or a DuckDB or
        PostgreSQL URL with `table` or `query`.
    old: a model to retrain, whose options are then the defaults. `no_cutoff=True` drops its cutoff
        or flagged share, and `no_constraints=True` its first split and monotone columns.
    overrides: a file of hand-written rules that come before the tree. By default those of `old`
        stay; False drops them, and its `unseen`.
    options: the fields of `treegen.model.options.Options`, such as `algorithm`, `max_depth`,
        `max_leaves` and `prune`, and of `treegen.data.Reading`, such as `encoding`.
    """
    from treegen import training
    from treegen.data import open_dataset

    _check_target(target)
    old = None if old is None else _model(old)
    if overrides is False:
        options["no_overrides"] = True
    written = None if overrides is None or overrides is False else _written(overrides)
    given, reading = _apart_from_reading(options)
    chosen, old = resolve(given, old)
    with open_dataset(data, reading, table=table, query=query) as dataset:
        fit = training.train(dataset, target, chosen, old=old, overrides=written, report=False)
    return fit.model


def entropy(labels: Any) -> float:
    """How mixed the labels are, in bits. Of a table or a list of rows, those of the last column."""
    from treegen import training

    return training.entropy(labels)


def information_gain(
    data: Any,
    target: str | None = None,
    *,
    table: str | None = None,
    query: str | None = None,
    **options: Any,
) -> dict[str, float]:
    """Each feature's gain in bits, as ID3 weighs it at the root. Takes what `train` takes."""
    from treegen import training
    from treegen.data import open_dataset

    _check_target(target)
    given, reading = _apart_from_reading(options)
    chosen, _ = resolve({"algorithm": "id3", **given})
    with open_dataset(data, reading, table=table, query=query) as dataset:
        return training.information_gain(dataset, target, chosen)


def classify(
    model: ModelLike, row: Mapping[str, Any] | Sequence[str], values: Sequence[Any] | None = None
) -> Label | None:
    """The label for one row: raw values by column name, or a list of names and one of values."""
    if values is not None:
        if len(values) != len(row):
            counts = (
                f"{count_in_words(len(row), 'name')} and {count_in_words(len(values), 'value')}"
            )
            raise TreegenError(f"the row has {counts}; give one value for each name")
        row = dict(zip(row, values, strict=True))
    return interpreter.classify(_model(model), cast(Mapping[str, Any], row))


def predict(model: ModelLike, data: Any, **reading: Any) -> list[Label | None]:
    """One label for each row of a table, which for a model of the mean is a float."""
    from treegen import scoring
    from treegen.data import Reading

    return scoring.predict(_model(model), data, _made(Reading(), reading))


def predict_proba(model: ModelLike, data: Any, **reading: Any) -> "NDArray[np.float64]":
    """For each row of a table, the probabilities in the order of `model.classes`."""
    from treegen import scoring
    from treegen.data import Reading

    return scoring.predict_proba(_model(model), data, _made(Reading(), reading))


def evaluate(
    model: ModelLike,
    data: Any,
    target: str | None = None,
    *,
    table: str | None = None,
    query: str | None = None,
    positive: Label | None = None,
    by: str | None = None,
    **reading: Any,
) -> "AnyEvaluation":
    """Accuracy, AUC, lift for the `positive` class, and figures for each class and rule.

    For a model of the mean: `r2`, `rmse`, `mae`, and actual against expected by decile and rule.
    With the column `by`, `groups` has the same for each of its values, or each month of a date.
    """
    from treegen.data import Reading, open_dataset
    from treegen.scoring import evaluator

    check_type("by", by, str | None)
    how, path = _made(Reading(), reading), os.fspath(model) if _is_path(model) else None
    with open_dataset(data, how, table=table, query=query, streamed=True) as dataset:
        return evaluator.evaluate(_model(model), dataset, target, positive, by, path)


def drift(
    model: ModelLike,
    data: Any,
    *,
    table: str | None = None,
    query: str | None = None,
    **reading: Any,
) -> "Drift":
    """Compare a table's rows, which need no labels, with the training rows. See its `drifted`."""
    from treegen.data import Reading, open_dataset
    from treegen.scoring import drift
    from treegen.scoring.reports.drift import DriftReport

    how = _made(Reading(), reading)
    with open_dataset(data, how, table=table, query=query, streamed=True) as dataset:
        result = drift.drift(_model(model), dataset)
    return DriftReport(**vars(result))


def compile(model: ModelLike, to: str = "python", **settings: Any) -> str:
    """The model as source text. `settings` are the fields of `treegen.emit.Settings`."""
    from treegen.emit import Settings, compile_model

    return compile_model(_model(model), to, _made(Settings(), settings))


def verify(
    model: ModelLike, engines: Iterable[str] = (), data: Any = None, **reading: Any
) -> "list[Result]":
    """Run the generated code on real engines. Every result's `ok` should be true."""
    from treegen import verification
    from treegen.data import Reading

    tree, how = _model(model), _made(Reading(), reading)
    rows = () if data is None else verification.checked_rows(tree, data, how)
    return verification.verify(tree, [engines] if isinstance(engines, str) else engines, rows)


def diff(
    old: ModelLike,
    new: ModelLike,
    data: Any = None,
    target: str | None = None,
    *,
    tolerance: float | None = None,
    **reading: Any,
) -> "Diff":
    """The regions of input where the label changes, or a number moves past `tolerance`.

    That is by default 0.01 for a probability, and for a mean 1% of the target's standard deviation.
    With `data`, also how many rows lie in each.
    """
    from treegen.review import diff

    if data is None and not reading:
        return diff.diff(_any_model(old), _any_model(new), tolerance=tolerance)
    from treegen.data import Reading

    how = _made(Reading(), reading, ["target", "tolerance"])
    return diff.diff(_model(old), _model(new), data, how, target=target, tolerance=tolerance)


def prove(
    model: ModelLike,
    when: str,
    *,
    always: Label | None = None,
    never: Label | None = None,
    at_least: float | str | None = None,
    at_most: float | str | None = None,
) -> "Proof":
    """Whether every input that meets the SQL condition `when` gets a label, or none does.

    Or else whether its number, or its probability of the positive class, keeps within bounds.
    The result is true if so. Otherwise its `row` breaks the claim.
    """
    from treegen.review import proof
    from treegen.review.claims import Claim

    result = proof.prove(_any_model(model), Claim(when, always, never, at_least, at_most))
    for note in result.notes:
        log.warning(note)
    return result


def edit(
    model: ModelLike,
    *,
    cutoff: float | None = None,
    flag: float | None = None,
    positive: Label | None = None,
    no_cutoff: bool = False,
    overrides: ModelLike | None = None,
) -> Model:
    """A copy that answers `positive` from `cutoff` up, or for about the share `flag` of rows.

    With `no_cutoff`, each leaf answers its likeliest class again. `overrides` are hand-written
    rules to put before the tree, in place of any that it has.
    """
    from treegen.model.assembling.editing import edited

    check_type("no_cutoff", no_cutoff, bool)
    written = None if overrides is None else _written(overrides)
    return edited(_model(model), cutoff, flag, positive, no_cutoff, written)


def _model(model: ModelLike) -> Model:
    """One that is to answer rows."""
    found = _any_model(model)
    found.check_runnable()
    return found


def _any_model(model: ModelLike) -> Model:
    if isinstance(model, Model):
        return model
    if _is_path(model):
        return load(model)
    if hasattr(model, "fit"):
        fix = "its model_" if hasattr(model, "model_") else "treegen.from_sklearn(fitted)"
        raise TreegenError(f"a {type(model).__name__} is not a treegen model; pass {fix}")
    if isinstance(model, list) or hasattr(model, "columns"):
        raise TreegenError(
            f"a {type(model).__name__} is not a model; pass the model first, and then the rows"
        )
    # Any other text is the dict of a tree that is one leaf.
    return from_dict(model)


def _is_path(model: ModelLike) -> TypeGuard[os.PathLike[str] | str]:
    if isinstance(model, str):
        return bool(_LIKE_A_PATH.search(model)) or os.path.isfile(model)
    return isinstance(model, os.PathLike)


def _check_target(target: object) -> None:
    """Other libraries take the labels in this place, and the textbook takes the column names."""
    if isinstance(target, Iterable) and not isinstance(target, str):
        raise TreegenError(
            "target= is the name of one column; name the columns of a list of rows with "
            "columns=[...], and for labels that stand apart use TreegenClassifier().fit(X, y)"
        )


def _written(overrides: ModelLike) -> Model:
    """Text is always a path here, as a lone label would answer every row."""
    return load_runnable(overrides) if isinstance(overrides, str) else _model(overrides)


def _apart_from_reading(options: Mapping[str, Any]) -> "tuple[dict[str, Any], Reading]":
    """The options of training, and how the others say that the table is read."""
    from treegen.data import Reading

    training = {name: value for name, value in options.items() if name in OPTION_NAMES}
    unset = {field.name for field in fields(Reading) if options.get(field.name) is None}
    reading = {name: value for name, value in options.items() if name not in {*training, *unset}}
    return training, _made(Reading(), reading, OPTION_NAMES)


def _made(defaults: Any, given: Mapping[str, Any], others: Sequence[str] = ()) -> Any:
    types = {field.name: field.type for field in fields(defaults)}
    for name, value in given.items():
        if name not in types:
            raise unknown("option", name, [*types, *others])
        check_type(name, value, types[name])
    return replace(defaults, **given)
