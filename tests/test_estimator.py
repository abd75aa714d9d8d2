import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from tests.formats.sklearn.pipelines import assert_agrees
from treegen import formats, train
from treegen.errors import TreegenError
from treegen.estimator import TreegenClassifier, TreegenRegressor


@pytest.fixture
def customers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "plan": rng.choice(np.array(["free", "pro", "team", None]), 300),
            "age": np.where(rng.random(300) < 0.1, np.nan, rng.integers(18, 80, 300)),
            "active": rng.random(300) < 0.5,
            "noise": rng.random(300),
        }
    )
    leaves = (X.plan == "free") | (X.plan.isna() & (X.age > 50))
    return X, pd.Series(np.where(leaves, "yes", "no"), name="churn")


@pytest.fixture
def spending(customers):
    X, _ = customers
    noise = np.random.default_rng(1).normal(size=len(X))
    return X, (80 * (X.plan == "team") + 20 * X.active + noise).rename("spend")


@estimator_checks.parametrize_with_checks([TreegenClassifier(), TreegenRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [TreegenClassifier, TreegenRegressor])
def test_column_names_are_checked(kind):
    estimator_checks.check_dataframe_column_names_consistency("Treegen", kind())


@pytest.mark.parametrize("balanced", [False, True])
def test_the_model_is_the_trainers(customers, balanced):
    X, y = customers
    options = {"max_depth": 3, "class_weight": "balanced" if balanced else None}
    fitted = TreegenClassifier(max_depth=3, balanced=balanced).fit(X, y)
    assert fitted.model_ == train(X.assign(churn=y), "churn", **options)


def test_answers_are_the_interpreters(customers):
    X, y = customers
    fitted = TreegenClassifier(max_leaves=2).fit(X, y)
    assert_agrees(fitted.model_, fitted, pd.concat([X, X.assign(plan="new"), X.assign(age=None)]))


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pd.DataFrame.to_numpy, lambda X: X.to_numpy().tolist()]
)
def test_any_container_keeps_text_and_gaps(customers, convert):
    X, y = customers
    fitted = TreegenClassifier().fit(convert(X), y)
    assert fitted.score(convert(X), y) == 1
    assert [feature.kind for feature in fitted.model_.tested.values()] == ["text", "number"]


def test_grid_search_in_a_pipeline(customers):
    X, y = customers
    chosen = ColumnTransformer([("some", "passthrough", ["plan", "age"])])
    pipeline = make_pipeline(chosen, TreegenClassifier())
    grid = {"treegenclassifier__max_depth": np.arange(4)}
    search = GridSearchCV(pipeline, grid, cv=3, scoring="roc_auc", error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == 0.5
    assert search.best_score_ > 0.98


@pytest.mark.parametrize("labels", [["", " a"], ["1", "NA"], [True, False], [2.0, 1.0], [7, -1]])
def test_labels_come_back_as_given(labels, tmp_path):
    fitted = TreegenClassifier().fit([[1], [3]], labels)
    assert repr(fitted.predict([[1], [3]]).tolist()) == repr(labels)
    formats.save(fitted.model_, tmp_path / "model.json")
    assert formats.load(tmp_path / "model.json") == fitted.model_


def test_a_missing_cell_is_not_taken_for_a_class():
    X, y = [[0], [1], [2], [3]], ["a", "a", "b", "b"]
    assert TreegenClassifier(missing=["0", "01"]).fit(X, y).predict(X).tolist() == y


def test_importances_follow_the_columns(customers):
    shares = TreegenClassifier(ignore="age").fit(*customers).feature_importances_
    assert shares[0] > 0.9
    assert shares[1] == 0
    assert shares.sum() == pytest.approx(1)


def test_weights_decide_a_mixed_leaf_and_weight_zero_is_no_row():
    X, y = [[1], [1], [1], [2], [9]], ["b", "b", "c", "a", "d"]
    fitted = TreegenClassifier().fit(X, y, sample_weight=[1, 1, 6, 0, 1])
    assert fitted.predict([[4], [6]]).tolist() == ["c", "d"]
    assert fitted.predict_proba([[1]]).tolist() == [[0, 0.25, 0.75, 0]]


def test_a_column_may_share_the_targets_name():
    X = pd.DataFrame({"label": ["p", "q"]})
    assert TreegenClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]
    assert list(X) == ["label"]


def test_a_bad_parameter_is_named(customers):
    with pytest.raises(TreegenError, match="no column 'agee'; did you mean 'age'"):
        TreegenClassifier(ignore=["agee"]).fit(*customers)


def test_scikit_learn_is_imported_only_on_use():
    code = "import sys, treegen, treegen.formats; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_rare_class_gets_probabilities_and_a_cutoff():
    chance = np.random.default_rng(0)
    X = chance.random((3000, 2))
    y = chance.random(3000) < 0.01 + 0.2 * (X[:, 0] > 0.8)
    rows = [[0.1, 0.5], [0.9, 0.5]]
    estimator = TreegenClassifier(cutoff=0.1).fit(X, y)
    assert estimator.predict_proba(rows)[:, 1] == pytest.approx([0.01, 0.21], abs=0.05)
    assert estimator.predict(rows).tolist() == [False, True]
    assert TreegenClassifier(objective="label").fit(X, y).model_.n_leaves == 1


def test_a_rule_without_rows_has_no_probability(customers, tmp_path):
    X, y = customers
    (tmp_path / "o.sql").write_text("CASE WHEN age < 18 THEN 'no' END")
    fitted = TreegenClassifier(shape="list", overrides=tmp_path / "o.sql").fit(X, y)
    assert np.isnan(fitted.predict_proba(X.assign(age=5.0))).all()
    assert np.allclose(fitted.predict_proba(X).sum(axis=1), 1)


def test_the_regressors_model_is_the_trainers(spending):
    X, y = spending
    fitted = TreegenRegressor(max_leaves=3, increasing="age").fit(X, y)
    table = X.assign(spend=y)
    assert fitted.model_ == train(table, "spend", objective="mean", max_leaves=3, increasing="age")
    assert_agrees(fitted.model_, fitted, pd.concat([X, X.assign(plan="new"), X.assign(plan=None)]))


def test_the_regressor_in_a_search_and_its_importances(spending):
    search = GridSearchCV(TreegenRegressor(), {"max_leaves": [1, 4]}, cv=3).fit(*spending)
    assert search.best_score_ > 0.99
    shares = search.best_estimator_.feature_importances_
    assert shares == pytest.approx([0.92, 0, 0.08, 0], abs=0.02)


@pytest.mark.parametrize("y", [[0, 1], [False, True], np.array([0, 1], object)])
def test_the_regressor_takes_few_whole_numbers_for_numbers(y):
    X = [[1], [1]]
    assert TreegenRegressor().fit(X, y).predict(X).tolist() == [0.5, 0.5]
    assert TreegenRegressor().fit(X, y, sample_weight=[1, 3]).predict(X).tolist() == [0.75, 0.75]


@pytest.mark.parametrize("cell", [None, np.inf, "many"])
def test_the_regressor_refuses_a_target_that_is_no_number(cell):
    with pytest.raises(ValueError, match=r"y contains|could not convert string"):
        TreegenRegressor().fit([[1], [2]], np.array([1.5, cell], object))


def test_the_regressor_takes_overrides(spending, tmp_path):
    X, y = spending
    (tmp_path / "o.sql").write_text("CASE WHEN age < 18 THEN 0 END")
    fitted = TreegenRegressor(overrides=tmp_path / "o.sql", unseen=2.5).fit(X, y)
    assert set(fitted.predict(X.assign(age=5.0))) == {0}
    assert set(fitted.predict(X.assign(plan="new"))) == {2.5}
    assert fitted.feature_importances_.sum() == pytest.approx(1)
