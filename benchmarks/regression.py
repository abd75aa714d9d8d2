"""How well a number is predicted, beside scikit-learn's trees and LightGBM.

Usage: python -m benchmarks.regression FOLDER [SEED]

FOLDER holds CSV files with a header and the number last. Row `i` is in fold
`RandomState(SEED).permutation(rows)[i] % 5`, and SEED is 0 by default. A table's R² is of all its
out-of-fold predictions together. Across tables it is the mean, and leaves the geometric mean.
"""

from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from scipy.stats import gmean
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeRegressor

import treegen
from benchmarks.measure import print_table
from benchmarks.ranking import Learner, Trained, count_leaves, one_hot, tables_and_seed

GRID = {"max_leaf_nodes": [2, 4, 8, 16, 32, 64, 128, 256], "min_samples_leaf": [5, 10, 30]}


def ours(features: pd.DataFrame, target: pd.Series, **options: object) -> Trained:
    table = pd.concat([features, target], axis=1)
    model = treegen.train(table, str(target.name), objective="mean", **options)
    return lambda rows: np.array(treegen.predict(model, rows)), model.n_leaves


def cart(features: pd.DataFrame, target: pd.Series, max_leaves: int | None = None) -> Trained:
    """Without a number of leaves, it and the rows a leaf are picked by cross-validation."""
    tree = DecisionTreeRegressor(min_samples_leaf=10, max_leaf_nodes=max_leaves, random_state=0)
    if max_leaves:
        return one_hot(tree, features, target), tree.get_n_leaves()
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(tree, GRID, scoring="neg_mean_squared_error", cv=folds)
    return one_hot(search, features, target), search.best_estimator_.get_n_leaves()


def boosting(features: pd.DataFrame, target: pd.Series) -> Trained:
    model = LGBMRegressor(n_estimators=250, num_leaves=16, learning_rate=0.04, n_jobs=1, verbose=-1)
    return one_hot(model, features, target), count_leaves(model)


LEARNERS: dict[str, Learner] = {
    "treegen": ours,
    "treegen, 16 leaves": partial(ours, max_leaves=16),
    "scikit-learn, tuned": cart,
    "scikit-learn, 16 leaves": partial(cart, max_leaves=16),
    "LightGBM, 250 trees": boosting,
}


def cross_validate(learner: Learner, table: pd.DataFrame, seed: int) -> tuple[float, float]:
    """R², and the mean number of leaves."""
    features, target = table.iloc[:, :-1], table.iloc[:, -1]
    fold = np.random.RandomState(seed).permutation(len(table)) % 5
    predictions, sizes = np.empty(len(table)), []
    for test in (fold == held for held in range(5)):
        predict, leaves = learner(features[~test], target[~test])
        predictions[test] = predict(features[test])
        sizes.append(leaves)
    return r2_score(target, predictions), float(np.mean(sizes))


def main() -> None:
    tables, seed = tables_and_seed(__doc__)
    # Shape (tables, learners, figures).
    results = np.array(
        [
            [cross_validate(learner, table, seed) for learner in LEARNERS.values()]
            for table in tables.values()
        ]
    )
    print_table(
        f"Predicting a number over {len(tables)} tables",
        ("Learner", "R²", "Leaves"),
        (
            (name, f"{scores.mean():.4f}", f"{gmean(leaves):.1f}")
            for name, (scores, leaves) in zip(LEARNERS, results.transpose(1, 2, 0), strict=True)
        ),
    )
    print_table(
        "R² / leaves by table",
        ("Table", *LEARNERS),
        (
            (name, *(f"{score:.3f} / {leaves:.0f}" for score, leaves in row))
            for name, row in zip(tables, results, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
