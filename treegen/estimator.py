"""treegen's trainer as a scikit-learn classifier and regressor."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from treegen import training
from treegen.data import RawTable, Reading, open_table
from treegen.data.files.dataset import FileDataset
from treegen.errors import TreegenError
from treegen.formats import load_runnable
from treegen.model import Label, Model
from treegen.model.importance import feature_importances
from treegen.model.limits import MAX_CLASSES, check_limit
from treegen.model.options import Options
from treegen.model.resolving import resolve
from treegen.model.values import checked_label
from treegen.scoring.prediction import find_leaves, node_probabilities


class _TreegenEstimator(BaseEstimator):  # type: ignore[misc]
    """Reads X, trains and finds leaves. scikit-learn makes each subclass list its parameters."""

    overrides: "str | os.PathLike[str] | None"
    model_: Model

    def apply(self, X: Any) -> NDArray[np.int32]:
        """For each row, the position of its leaf in `model_.nodes`."""
        check_is_fitted(self, "model_")
        return find_leaves(self.model_, self._open(X, reset=False))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the tree's information gain, or of the variance it explains."""
        check_is_fitted(self, "model_")
        shares = feature_importances(self.model_)
        return np.array([shares.get(name, 0.0) for name in self._names()])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _names(self) -> list[str]:
        numbered = (f"x{index}" for index in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _open(self, X: Any, *, reset: bool) -> RawTable:
        if hasattr(X, "columns"):
            # A frame's columns keep their own types.
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            # numpy would make text of every cell in a list that holds any.
            dtype = object if isinstance(X, list | tuple) else None
            X = validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False)
            if X.dtype == object and (nested := {dict, list, set, tuple} & {*map(type, X.flat)}):
                found = min(kind.__name__ for kind in nested)
                raise TypeError(f"each cell of the argument must be a string or a number: {found}")
        return open_table(X, Reading(columns=self._names()))

    def _options(self) -> Options:
        raise NotImplementedError

    def _option_params(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name != "overrides"}

    def _train(
        self,
        X: Any,
        y: pl.Series,
        sample_weight: Any,
        name: Any,
        class_names: Sequence[Label] = (),
    ) -> Model:
        """`y` holds numbers, or positions in `class_names`, and `name` is whatever it came with."""
        source = self._open(X, reset=True)
        batches = source.batches(source.names)
        frame = pl.concat(pl.DataFrame(dict(batch.columns)) for batch in batches)
        check_consistent_length(frame, y)
        target = _unused(name if name and isinstance(name, str) else "label", source.names)
        frame = frame.with_columns(y.alias(target))
        options = self._options()
        if sample_weight is not None:
            weights = _check_sample_weight(
                sample_weight, frame, dtype=np.float64, ensure_non_negative=True
            )
            if not weights.any():
                raise TreegenError("every sample weight is zero; give some row a weight")
            options = replace(options, weight=_unused("sample_weight", frame.columns))
            # To scikit-learn a row of weight 0 is no row, so it must not place a threshold.
            frame = frame.with_columns(pl.Series(options.weight, weights)).filter(weights > 0)
        model = training.train(
            FileDataset(open_table(frame)),
            target,
            options,
            overrides=None if self.overrides is None else load_runnable(self.overrides),
            class_names=class_names,
            report=False,
        ).model
        # The weights are in no column of the user's, so retraining must not look for one.
        return replace(model, options=self._options())


class TreegenClassifier(ClassifierMixin, _TreegenEstimator):  # type: ignore[misc]
    """A small decision tree that takes text, booleans and missing values as they are.

    The parameters are the options of `treegen train`; `balanced` is `--class-weight balanced`.
    The columns of an array are named x0, x1 and so on. After `fit`, `model_` is the model to
    compile or save.
    """

    def __init__(
        self,
        *,
        shape: str = "tree",
        objective: str | None = None,
        positive: Label | None = None,
        cutoff: float | None = None,
        flag: float | None = None,
        algorithm: str = "auto",
        criterion: str = "gain",
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int = 1,
        prune: bool = True,
        overrides: "str | os.PathLike[str] | None" = None,
        unseen: Label | None = None,
        split_first: str | None = None,
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        balanced: bool = False,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        numeric: Sequence[str] = (),
        missing: Sequence[str] = (),
        ignore_case: bool = False,
        all_rows: bool = False,
    ) -> None:
        self.shape = shape
        self.objective = objective
        self.positive = positive
        self.cutoff = cutoff
        self.flag = flag
        self.algorithm = algorithm
        self.criterion = criterion
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_leaf = min_leaf
        self.prune = prune
        self.overrides = overrides
        self.unseen = unseen
        self.split_first = split_first
        self.increasing = increasing
        self.decreasing = decreasing
        self.balanced = balanced
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self.missing = missing
        self.ignore_case = ignore_case
        self.all_rows = all_rows

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        name = getattr(y, "name", None)
        y = validate_data(self, y=y)
        # The check would sort a column of text, though it judges one by its first cell.
        check_classification_targets(y[:1] if y.dtype == object else y)
        encoder = LabelEncoder()
        labels, self.classes_ = encoder.fit_transform(y), encoder.classes_
        check_limit("classes", len(self.classes_), MAX_CLASSES, "merge the rare ones")
        classes = _plain_labels(self.classes_)
        # The reader would clean and retype the labels, so it sees only their positions, padded
        # with zeros until none can be taken for one of the `missing` cells.
        width = 1 + max(map(len, (str(len(classes)), *self._options().missing)))
        positions = pl.Series(labels).cast(pl.String).str.zfill(width)
        model = self._train(X, positions, sample_weight, name, classes)
        if strangers := set(model.classes) - set(classes):
            raise TreegenError(
                f"an override answers {strangers.pop()!r}, which is not a class of y"
            )
        self.model_ = model
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        leaves, positions = self.apply(X), self._class_positions()
        by_node = [positions.get(node.label, 0) for node in self.model_.nodes]
        labels: NDArray[Any] = self.classes_.take(by_node).take(leaves)
        return labels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        leaves, positions = self.apply(X), self._class_positions()
        by_node = np.zeros((len(self.model_.nodes), len(self.classes_)))
        # The model lacks any class whose rows all had weight 0.
        columns = [positions[label] for label in self.model_.classes]
        by_node[:, columns] = node_probabilities(self.model_)
        return by_node.take(leaves, axis=0)

    def _class_positions(self) -> dict[Label | None, int]:
        return {label: position for position, label in enumerate(_plain_labels(self.classes_))}

    def _options(self) -> Options:
        given = self._option_params()
        # scikit-learn expects a `class_weight` to outvote pure leaves, which its own trees manage
        # only under a least weight per leaf. The trainer has none, so the name is not used.
        given["class_weight"] = "balanced" if given.pop("balanced") else None
        return resolve(given)[0]


class TreegenRegressor(RegressorMixin, _TreegenEstimator):  # type: ignore[misc]
    """A small tree for the mean of a number, which reads X as `TreegenClassifier` does.

    The parameters are the options of `treegen train --objective mean`. After `fit`, `model_` is
    the model to compile or save.
    """

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int = 1,
        prune: bool = True,
        overrides: "str | os.PathLike[str] | None" = None,
        unseen: float | None = None,
        split_first: str | None = None,
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        numeric: Sequence[str] = (),
        missing: Sequence[str] = (),
        ignore_case: bool = False,
        all_rows: bool = False,
    ) -> None:
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.min_leaf = min_leaf
        self.prune = prune
        self.overrides = overrides
        self.unseen = unseen
        self.split_first = split_first
        self.increasing = increasing
        self.decreasing = decreasing
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self.missing = missing
        self.ignore_case = ignore_case
        self.all_rows = all_rows

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        numbers = check_array(
            validate_data(self, y=y), ensure_2d=False, dtype=np.float64, input_name="y"
        )
        self.model_ = self._train(X, pl.Series(numbers), sample_weight, getattr(y, "name", None))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        leaves = self.apply(X)
        return np.array([node.label for node in self.model_.nodes], np.float64).take(leaves)

    def _options(self) -> Options:
        return resolve(self._option_params() | {"objective": "mean"})[0]


def _plain_labels(classes: NDArray[Any]) -> tuple[Label, ...]:
    return tuple(map(checked_label, classes))


def _unused(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name
