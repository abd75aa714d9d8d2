"""How well a rare class is ranked, beside scikit-learn's trees and LightGBM.

Usage: python -m benchmarks.ranking FOLDER [SEED]

FOLDER holds CSV files of two classes, with a header and the label last. Row `i` is in fold
`RandomState(SEED).permutation(rows)[i] % 5`, and SEED is 0 by default. AUC is for the rarer class.
Brier skill is 1 less the squared error of the probabilities over that of always giving the
training rate. Each table's figures are means over the five folds; across tables they are means,
but leaves and the ratios of CPU time are geometric means.
"""

import logging
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import gmean
from sklearn.base import is_classifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import treegen
from benchmarks.measure import print_table

SIZES = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48]

# From features and each row's target: what scores other rows, and the number of leaves.
Trained = tuple[Callable[[pd.DataFrame], np.ndarray], int]
Learner = Callable[[pd.DataFrame, pd.Series], Trained]


def ours(features: pd.DataFrame, labels: pd.Series, **options: object) -> Trained:
    model = treegen.train(pd.concat([features, labels], axis=1), str(labels.name), **options)
    positive = model.classes.index(True)
    return lambda rows: treegen.predict_proba(model, rows)[:, positive], model.n_leaves


def one_hot(estimator: Any, features: pd.DataFrame, labels: pd.Series) -> Callable[..., np.ndarray]:
    encoded = pd.get_dummies(features)
    estimator.fit(encoded.to_numpy(np.float32), labels)

    def score(rows: pd.DataFrame) -> np.ndarray:
        other = pd.get_dummies(rows).reindex(columns=encoded.columns, fill_value=0)
        cells = other.to_numpy(np.float32)
        if is_classifier(estimator):
            return np.asarray(estimator.predict_proba(cells)[:, 1])
        return np.asarray(estimator.predict(cells))

    return score


def cart(features: pd.DataFrame, labels: pd.Series, max_leaves: int | None = None) -> Trained:
    """Without a number of leaves, it is picked by cross-validated AUC."""
    tree = DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=20, max_leaf_nodes=max_leaves, random_state=0
    )
    if max_leaves:
        return one_hot(tree, features, labels), tree.get_n_leaves()
    search = GridSearchCV(tree, {"max_leaf_nodes": SIZES}, scoring="roc_auc", cv=5)
    return one_hot(search, features, labels), search.best_estimator_.get_n_leaves()


def boosting(features: pd.DataFrame, labels: pd.Series) -> Trained:
    model = LGBMClassifier(n_estimators=200, num_leaves=8, learning_rate=0.03, n_jobs=1, verbose=-1)
    return one_hot(model, features, labels), count_leaves(model)


def count_leaves(model: Any) -> int:
    return sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])


LEARNERS: dict[str, Learner] = {
    "treegen": ours,
    "treegen, 24 leaves": partial(ours, max_leaves=24),
    "scikit-learn, tuned": cart,
    "scikit-learn, 8 leaves": partial(cart, max_leaves=8),
    "LightGBM, 200 trees": boosting,
}


def cross_validate(learner: Learner, table: pd.DataFrame, seed: int) -> np.ndarray:
    """Mean AUC, Brier skill, leaves and CPU seconds."""
    features, labels = table.iloc[:, :-1], table.iloc[:, -1]
    labels = labels == labels.value_counts().idxmin()
    fold = np.random.RandomState(seed).permutation(len(table)) % 5
    results = []
    for test in (fold == held for held in range(5)):
        start = time.process_time()
        score, leaves = learner(features[~test], labels[~test])
        elapsed = time.process_time() - start
        scores, truth = score(features[test]), labels[test].to_numpy(float)
        skill = 1 - np.mean((truth - scores) ** 2) / np.mean((truth - labels[~test].mean()) ** 2)
        results.append((roc_auc_score(truth, scores), skill, leaves, elapsed))
    return np.asarray(np.nanmean(results, axis=0))


def tables_and_seed(usage: str) -> tuple[dict[str, pd.DataFrame], int]:
    """As the command line gives them."""
    if len(sys.argv) < 2:
        sys.exit(usage)
    warnings.simplefilter("ignore")
    logging.getLogger("treegen").setLevel(logging.ERROR)
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    tables = {
        path.stem: pd.read_csv(path, keep_default_na=False, na_values=[""])
        for path in sorted(Path(sys.argv[1]).glob("*.csv"))
    }
    return tables, seed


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
        f"Ranking over {len(tables)} tables",
        ("Learner", "AUC", "Brier skill", "Leaves", "CPU time beside treegen's"),
        (
            (
                name,
                f"{areas.mean():.4f}",
                f"{skills.mean():.3f}",
                f"{gmean(leaves):.1f}",
                f"{gmean(times / results[:, 0, 3]):.1f}x",
            )
            for name, (areas, skills, leaves, times) in zip(
                LEARNERS, results.transpose(1, 2, 0), strict=True
            )
        ),
    )
    print_table(
        "AUC / leaves by table",
        ("Table", *LEARNERS),
        (
            (name, *(f"{area:.3f} / {leaves:.0f}" for area, _, leaves, _ in row))
            for name, row in zip(tables, results, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
