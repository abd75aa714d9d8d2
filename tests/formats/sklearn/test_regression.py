import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeRegressor

from tests.engines import EXAMPLES
from treegen import formats, predict, verify
from treegen.errors import TreegenError
from treegen.formats import model_file
from treegen.formats.sklearn import from_sklearn
from treegen.model.importance import feature_importances

from .pipelines import accepts, assert_agrees, beside, fitted_regression, probes

CRITERIA = ["squared_error", "absolute_error", "poisson"]
RENTS = EXAMPLES / "rents" / "rents.csv"


@pytest.fixture
def rents():
    X = pd.read_csv(RENTS)
    return X, X.pop("rent")


@pytest.mark.parametrize("seed", range(9))
def test_a_random_pipeline_and_its_model_agree(seed):
    table, pipeline = fitted_regression(seed, CRITERIA[seed % 3])
    model = from_sklearn(pipeline)
    accepted = [frame for frame in probes(table, pipeline, model) if accepts(pipeline, frame)]
    assert len(accepted) > 10
    for frame in accepted:
        assert_agrees(model, pipeline, frame)
    assert formats.loads(model_file.to_text(model).encode(), "model") == model


@pytest.mark.parametrize("seed", range(3))
def test_an_import_compiles_to_code_that_agrees(seed):
    model = from_sklearn(fitted_regression(seed, CRITERIA[seed])[1])
    results = verify(model, ["python", "json", "sqlite"])
    assert [result.ok for result in results] == [True] * 3


def test_leaves_keep_every_bit_beside_every_threshold():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) * 10.0 ** rng.integers(-6, 35, (200, 1))
    X[:10] = np.nan
    tree = DecisionTreeRegressor(random_state=0).fit(X, rng.normal(size=200))
    model = from_sklearn(tree)
    thresholds = [*tree.tree_.threshold, *model.nodes[0].split.thresholds]
    cells = np.c_[[np.nan, *(x for t in thresholds if np.isfinite(t) for x in beside(t))]]
    ours = predict(model, pd.DataFrame(cells, columns=["x0"]))
    assert np.array(ours).tobytes() == tree.predict(cells).tobytes()


def test_a_target_encoder_of_a_number(rents):
    X, y = rents[0][["district", "furnished"]], rents[1]
    encoder = TargetEncoder(target_type="continuous").fit(X, y)
    pipeline = make_pipeline(encoder, DecisionTreeRegressor().fit(encoder.transform(X), y))
    assert_agrees(from_sklearn(pipeline), pipeline, pd.concat([X, X.assign(district="new")]))


@pytest.mark.parametrize(
    ("given", "weights", "deviation"),
    [(None, [(), (), ()], 4.0), ([0.5, 0.5, 1.5, 1.5], [(4,), (1,), (3,)], 3.4641)],
)
def test_rows_weights_and_deviation(given, weights, deviation):
    model = from_sklearn(DecisionTreeRegressor().fit([[1], [1], [5], [5]], [2, 2, 10, 10], given))
    assert [(node.label, node.counts) for node in model.nodes] == [
        (None, (4,)),
        (2, (2,)),
        (10, (2,)),
    ]
    assert [node.weights for node in model.nodes] == weights
    assert (model.objective, model.classes, model.deviation) == ("mean", (), deviation)


@pytest.mark.parametrize(
    ("criterion", "y"),
    [
        ("absolute_error", [1, 2, 7]),
        ("poisson", [1, 2, 7]),
        ("squared_error", [1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.7]),
        ("squared_error", [-1e200, 0, 1e200]),
    ],
)
def test_a_deviation_that_the_tree_does_not_give_is_left_out(criterion, y):
    X = [[1], [2], [3]]
    tree = DecisionTreeRegressor(criterion=criterion).fit(X, y)
    model = from_sklearn(tree)
    assert model.deviation is None
    assert_agrees(model, tree, X, [{"x0": x} for [x] in X])


def test_importances_are_scikit_learns(rents):
    X, y = rents[0][["area", "floor"]], rents[1]
    tree = DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, y)
    shares = feature_importances(from_sklearn(tree))
    assert list(shares.values()) == pytest.approx(tree.feature_importances_)


def test_several_outputs_and_a_search_are_refused():
    X = [[1], [2], [3], [4]]
    with pytest.raises(TreegenError, match="several outputs; fit one for each target"):
        from_sklearn(DecisionTreeRegressor().fit(X, np.eye(4)))
    with pytest.raises(TreegenError, match="give its best_estimator_"):
        from_sklearn(GridSearchCV(DecisionTreeRegressor(), {}, cv=2).fit(X, [1, 2, 3, 4]))


@pytest.mark.parametrize("criterion", CRITERIA[:2])
def test_an_import_can_be_retrained(cli, rents, tmp_path, criterion):
    tree = DecisionTreeRegressor(criterion=criterion, max_depth=1)
    old = from_sklearn(tree.fit(rents[0][["area"]], rents[1]), target="rent")
    formats.save(old, tmp_path / "old.json")
    cli("train", RENTS, "--from", "old.json", "--max-leaves", "2", "-o", "new.json")
    new = formats.load(tmp_path / "new.json")
    assert new.predicts_mean
    assert new.nodes[0].split.thresholds == old.nodes[0].split.thresholds
    assert new.deviation == pytest.approx(rents[1].std(ddof=0), rel=1e-5)
