import warnings
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from treegen import formats, verify
from treegen.errors import TreegenError
from treegen.formats import model_file
from treegen.formats.sklearn import from_sklearn
from treegen.model import Cut, Match
from treegen.model.interpreter import classify, find_leaf
from treegen.model.tree import regions
from treegen.scoring import find_leaves

from .pipelines import accepts, assert_agrees, beside, fitted_case, probes


class OwnTree(DecisionTreeClassifier):
    pass


# scikit-learn 1.6 does not split on missing values alone, nor know the newest Polars frames.
is_old = sklearn.__version__.startswith("1.6.")


def fit(*steps, x, y, dtype=None, **settings):
    """A pipeline fitted to the single column `x`."""
    pipeline = make_pipeline(*steps, DecisionTreeClassifier(random_state=0, **settings))
    return pipeline.fit(column(x, dtype), list(y))


def column(cells, dtype=None):
    return pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})


@pytest.mark.parametrize("seed", range(20))
def test_a_random_pipeline_and_its_model_agree(seed):
    table, pipeline = fitted_case(seed)
    model = from_sklearn(pipeline)
    accepted = [frame for frame in probes(table, pipeline, model) if accepts(pipeline, frame)]
    assert len(accepted) > 10
    for frame in accepted:
        assert_agrees(model, pipeline, frame)
    leaves = [find_leaf(model, row) for row in table.to_dict("records")]
    assert find_leaves(model, table).tolist() == leaves
    assert len(list(regions(model))) == len(model.nodes)
    assert formats.loads(model_file.to_text(model).encode(), "model") == model


@pytest.mark.parametrize("seed", [5, 6, 7])
def test_an_imported_model_compiles_to_code_that_agrees(seed):
    results = verify(from_sklearn(fitted_case(seed)[1]), ["python", "json", "sqlite"])
    assert [result.ok for result in results] == [True] * 3


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_every_threshold_is_moved_to_the_matching_double(splitter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 1)) * 10.0 ** rng.integers(-6, 35, (400, 1))
    tree = DecisionTreeClassifier(splitter=splitter, random_state=0).fit(X, rng.integers(0, 3, 400))
    model = from_sklearn(tree)
    theirs = tree.tree_.threshold[tree.tree_.feature >= 0]
    cells = [x for t in (*theirs, *model.nodes[0].split.thresholds) for x in beside(t)]
    assert model.depth == 1
    assert_agrees(model, tree, np.c_[cells], [{"x0": cell} for cell in cells])


def test_a_threshold_at_zero():
    pipeline = fit(x=[-1, 1], y="ab")
    assert_agrees(from_sklearn(pipeline), pipeline, column([*beside(0), *beside(2.0**-150)]))


@pytest.mark.skipif(is_old, reason="scikit-learn makes no such split")
def test_a_test_for_missing_alone_has_no_threshold():
    model = from_sklearn(fit(x=[4, 4, np.nan, np.nan], y="aabb"))
    assert model.to_dict() == {"x": {("any", "number"): "a", ("missing",): "b"}}


def test_one_hot_tests_fold_into_sets():
    pipeline = fit(OneHotEncoder(handle_unknown="ignore"), x=list("ppqqrrstuvwz"), y="aaaabbcccccc")
    model = from_sklearn(pipeline)
    assert model.nodes[0].split.groups == (("p", "q"), ("r",), ())
    assert [node.counts for node in model.nodes] == [(4, 2, 6), (4, 0, 0), (0, 2, 0), (0, 0, 6)]
    assert_agrees(model, pipeline, column(["p", "q", "r", "s", "new", None]))


def test_leaves_with_one_label_and_other_probabilities_stay_apart():
    model = from_sklearn(fit(OneHotEncoder(), x=list("pppqqqq"), y="aabaaab"))
    assert sorted(node.counts for node in model.nodes[1:]) == [(2, 1), (3, 1)]


def test_a_chain_past_the_depth_limit_folds_into_one_split():
    names = [f"c{index}" for index in range(600)]
    pipeline = fit(OneHotEncoder(), x=names, y="ab" * 300)
    model = from_sklearn(pipeline)
    assert (pipeline[-1].get_depth(), model.depth, model.n_leaves) == (300, 1, 2)
    assert_agrees(model, pipeline, column(names))


def test_a_tree_that_stays_too_deep_is_refused():
    tree = DecisionTreeClassifier().fit(np.eye(500), [0, 1] * 250)
    with pytest.raises(TreegenError, match=r"too many levels.*fit the tree with max_depth"):
        from_sklearn(tree)


def test_a_lone_leaf():
    assert from_sklearn(fit(x=[1, 2], y=[True, True])).to_dict() is True


@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
@pytest.mark.parametrize(
    ("cells", "kind"),
    [([False, True], "boolean"), ([3, 7], "number"), (["007", "7"], "text")],
)
def test_categories_keep_their_type(encoder, cells, kind):
    model = from_sklearn(fit(encoder(), x=cells, y=[10, 20]))
    assert (model.features[0].kind, repr(model.features[0].categories)) == (kind, repr((*cells,)))
    assert isinstance(model.nodes[0].split, Match)
    assert [classify(model, {"x": str(cell)}) for cell in cells] == [10, 20]


def test_an_encoder_that_would_raise_is_taken_to_ignore():
    strict = fit(OneHotEncoder(), x=list("pqqr"), y="abbc")
    lenient = fit(OneHotEncoder(handle_unknown="ignore"), x=list("pqqr"), y="abbc")
    assert from_sklearn(strict) == from_sklearn(lenient)
    assert classify(from_sklearn(fit(OrdinalEncoder(), x=list("pqq"), y="abb")), {"x": "z"}) == "b"


@pytest.mark.parametrize("missing", [None, np.nan, ""])
@pytest.mark.parametrize("imputed", [False, True])
@pytest.mark.parametrize("encoder", [OneHotEncoder, OrdinalEncoder])
def test_missing_follows_the_spelling_seen_in_training(missing, imputed, encoder):
    steps = [SimpleImputer(strategy="constant")] * imputed + [encoder()]
    pipeline = fit(*steps, x=["p", "p", "q", missing], y="aabc", dtype=object)
    model = from_sklearn(pipeline)
    [label] = pipeline.predict(column([missing], object))
    assert label == "c" or is_old
    assert [classify(model, {"x": cell}) for cell in (None, np.nan, "", pd.NA)] == [label] * 4


def test_two_spellings_of_missing_are_refused_only_where_they_part():
    cells = ["p", "q", None, np.nan]
    together = fit(OneHotEncoder(), x=cells, y="abbb", dtype=object)
    assert_agrees(from_sklearn(together), together, column(cells, object))
    with pytest.raises(TreegenError, match=r"column 'x'.*tells None and nan apart"):
        from_sklearn(fit(OneHotEncoder(), x=cells, y="aaab", dtype=object))


@pytest.mark.parametrize(
    ("missing", "cells", "encoders"),
    [
        ("?", ["p", "q", "q", "?"], [OneHotEncoder()]),
        ("?", [1, 5, 5, "?"], []),
        (None, ["p", "q", "q", None], [OrdinalEncoder()]),
        (pd.NA, ["p", "q", "q", pd.NA, None, np.nan], [OneHotEncoder()]),
    ],
)
def test_an_imputers_own_missing_value(missing, cells, encoders):
    imputer = SimpleImputer(missing_values=missing, strategy="most_frequent", add_indicator=True)
    pipeline = fit(imputer, *encoders, x=cells, y="abbccc"[: len(cells)], dtype=object)
    assert_agrees(from_sklearn(pipeline), pipeline, column(cells, object))


def test_a_number_that_stands_for_missing_gets_its_own_test():
    pipeline = fit(SimpleImputer(missing_values=0), x=[1, 8, 9, 10, 0], y="abbbb")
    model = from_sklearn(pipeline)
    assert [type(node.split) for node in model.nodes if node.split] == [Match, Cut]
    assert_agrees(model, pipeline, column([*beside(0), -5, 1, 7]))


@pytest.mark.parametrize("keep", [False, True])
def test_an_imputer_may_drop_an_empty_column(keep):
    X = pd.DataFrame({"empty": [np.nan] * 3, "x": [1, 2, np.nan]})
    pipeline = make_pipeline(SimpleImputer(keep_empty_features=keep), DecisionTreeClassifier())
    with warnings.catch_warnings(action="ignore"):
        pipeline.fit(X, list("abc"))
    assert_agrees(from_sklearn(pipeline), pipeline, X)


@pytest.mark.parametrize(
    "output", ["default", "pandas"] if is_old else ["default", "pandas", "polars"]
)
@pytest.mark.parametrize(
    "selector",
    [["c"], [-1], slice(2, 3), [False, False, True], make_column_selector("c")],
)
def test_selectors_nesting_and_frame_output(selector, output):
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [0.5, 1, 0.5, 1], "c": list("ppqr")})
    encoder = OneHotEncoder(sparse_output=False, drop=["q"], categories=[["r", "q", "p"]])
    inner = ColumnTransformer([("hot", encoder, selector), ("none", StandardScaler(), [])])
    outer = ColumnTransformer([("inner", inner, [0, 1, 2]), ("b", "passthrough", ["b"])])
    last = Pipeline([("nothing", None), ("tree", DecisionTreeClassifier())])
    with sklearn.config_context(transform_output=output):
        pipeline = make_pipeline("passthrough", make_pipeline(outer), last).fit(X, list("wxyz"))
        assert_agrees(from_sklearn(pipeline), pipeline, X)


def test_the_pipeline_is_left_as_it_was():
    encoder = OneHotEncoder(sparse_output=False).set_output(transform="pandas")
    from_sklearn(fit(encoder, x=["p", "q"], y="ab"))
    assert list(encoder.transform(column(["p"]))) == ["x_p", "x_q"]


def test_names():
    tree = DecisionTreeClassifier().fit([[0, 1], [0, 2]], [0, 1])
    assert list(from_sklearn(tree).tested) == ["x1"]
    model = from_sklearn(tree, feature_names=np.array(["a", "b"]), target="y")
    assert (list(model.tested), model.target) == (["b"], "y")
    for names in (["a"], ["a", "a"], "ab"):
        with pytest.raises(TreegenError, match="should be 2 distinct names"):
            from_sklearn(tree, feature_names=names)
    tree.fit((pd if is_old else pl).DataFrame({"size": [1, 2]}), [0, 1])
    assert list(from_sklearn(tree).tested) == ["size"]


@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 0.7, "b": 3}])
def test_rows_are_recovered_from_class_weights(class_weight, caplog):
    pipeline = fit(x=[1, 1, 1, 2, 2, 2, 2], y="aabaaab", class_weight=class_weight)
    assert [node.counts for node in from_sklearn(pipeline).nodes] == [(5, 2), (2, 1), (3, 1)]
    assert not caplog.records


def test_rows_are_estimated_under_sample_weights(caplog):
    rng = np.random.default_rng(0)
    X = column(rng.integers(0, 9, 200))
    tree = DecisionTreeClassifier().fit(X, rng.integers(0, 3, 200), sample_weight=rng.random(200))
    model = from_sklearn(tree)
    assert [node.rows for node in model.nodes] == [200, *X.x.value_counts().sort_index()]
    assert "estimated" in caplog.text
    assert_agrees(model, tree, X)


def test_probabilities_under_a_monotonic_constraint():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((200, 2)), columns=["u", "v"])
    tree = DecisionTreeClassifier(monotonic_cst=[1, 0], min_samples_leaf=5, random_state=0)
    tree.fit(X, rng.random(200) < X.u)
    assert_agrees(from_sklearn(tree), tree, X)


class Tweaked(OneHotEncoder):
    pass


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (StandardScaler(), "StandardScaler"),
        (FunctionTransformer(np.log1p), "FunctionTransformer"),
        (Tweaked(), "Tweaked, a subclass of OneHotEncoder"),
        (ColumnTransformer([], remainder=make_pipeline(StandardScaler())), "StandardScaler"),
        (
            ColumnTransformer([("x", "passthrough", ["x"])], transformer_weights={"x": 2}),
            "transformer_weights",
        ),
    ],
)
def test_other_steps_are_refused_by_name(step, name):
    with pytest.raises(TreegenError, match=f"^cannot import {name};"):
        from_sklearn(fit(step, x=[1, 2], y="ab"))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (RandomForestClassifier(2), "cannot import RandomForestClassifier"),
        (OwnTree(), "OwnTree, a subclass of DecisionTreeClassifier"),
        (GridSearchCV(DecisionTreeClassifier(), {}, cv=2), "give its best_estimator_"),
        (make_pipeline(OneHotEncoder()), "cannot import OneHotEncoder"),
    ],
)
def test_other_estimators_are_refused_by_name(estimator, message):
    with pytest.raises(TreegenError, match=message):
        from_sklearn(estimator.fit([[1], [2], [3], [4]], [0, 1, 0, 1]))


def test_other_mistakes_are_named():
    tree = DecisionTreeClassifier().fit([[1], [2]], [0, 1])
    wider = OneHotEncoder().fit([[1], [2]])
    for fitted, message in [
        (None, "cannot import NoneType"),
        (DecisionTreeClassifier(), "DecisionTreeClassifier is not fitted"),
        (make_pipeline(OneHotEncoder(), tree), "OneHotEncoder is not fitted"),
        (make_pipeline(wider, tree), "fit the pipeline as a whole"),
        (DecisionTreeClassifier().fit([[1], [2]], [[0, 1], [1, 0]]), "several outputs"),
        (fit(OneHotEncoder(), x=[date(2020, 1, 1), date(2021, 1, 1)], y="ab"), "of type date"),
        (fit(OneHotEncoder(), x=pd.to_datetime(["2020", "2021"]), y="ab"), "of type datetime64"),
        (fit(OneHotEncoder(), x=[2**53, 2**53 + 1], y="ab"), "too long for a double"),
    ]:
        with pytest.raises(TreegenError, match=message):
            from_sklearn(fitted)
