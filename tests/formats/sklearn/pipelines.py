"""Random tables, random pipelines fitted to them, and the rows that might tell an import apart."""

import random
import warnings

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from treegen.model import Cut
from treegen.model.interpreter import find_leaf

# Each column's training values, the commoner first, and values that training never sees.
CATEGORIES = {
    "colour": (["red", "green", "blue", "it's", "東京", "missing", "NA"], ["violet", "Red"]),
    "size": (["S", "L"], ["M"]),
    "code": ([3, 10, -1, 7, 200], [4, 3.5]),
    "flag": ([True, False], []),
}
NUMBERS = ["age", "score", "narrow"]


def random_table(rng: random.Random, rows: int = 150) -> pd.DataFrame:
    columns = {
        name: rng.choices(seen, [1 / (rank + 1) ** 1.5 for rank in range(len(seen))], k=rows)
        for name, (seen, _) in CATEGORIES.items()
    }
    columns["age"] = [float(rng.randint(-3, 12)) for _ in range(rows)]
    scale = rng.choice([1, 1e-3, 2e7, 1e30])
    columns["score"] = [rng.gauss(0, scale) for _ in range(rows)]
    columns["narrow"] = [round(rng.random(), 1) for _ in range(rows)]
    for name, cells in columns.items():
        if name != "flag" and rng.random() < 0.5:
            columns[name] = [np.nan if rng.random() < 0.15 else cell for cell in cells]
    return pd.DataFrame(columns).astype({"narrow": "float32"})


def _encoder(rng: random.Random, dense: bool):
    rare = rng.choice([{}, {}, {"min_frequency": 12}, {"max_categories": 3}])
    if rng.random() < 0.6:
        return OneHotEncoder(
            handle_unknown=rng.choice(["ignore", "infrequent_if_exist", "warn", "error"]),
            drop=rng.choice([None, "first", "if_binary"]),
            sparse_output=not dense,
            **rare,
        )
    unknown = {"handle_unknown": "use_encoded_value", "unknown_value": rng.choice([-1, 99, np.nan])}
    missing = rng.choice([np.nan, -2, 50])
    return OrdinalEncoder(encoded_missing_value=missing, **rng.choice([unknown, {}]), **rare)


def _imputer(rng: random.Random, strategies: list[str], **settings):
    strategy = rng.choice(strategies)
    return SimpleImputer(strategy=strategy, add_indicator=rng.random() < 0.3, **settings)


def _category_steps(rng: random.Random, dense: bool, imputable: bool):
    steps = [_encoder(rng, dense)]
    if imputable and rng.random() < 0.5:
        steps.insert(0, _imputer(rng, ["most_frequent", "constant"]))
    if isinstance(steps[-1], OrdinalEncoder):
        steps += rng.choice([[], [_imputer(rng, ["mean", "constant"])], [_encoder(rng, dense)]])
    return make_pipeline(*steps)


def _number_steps(rng: random.Random, dense: bool):
    imputer = _imputer(rng, ["mean", "median", "most_frequent", "constant"])
    sentinel = _imputer(rng, ["mean", "median"], missing_values=rng.choice([0, -3, 5]))
    choices = [imputer, make_pipeline(imputer, sentinel)]
    return rng.choice([*choices, imputer, "passthrough", "passthrough"] if dense else choices)


def random_pipeline(rng: random.Random):
    # A tree takes NaN only in a dense matrix.
    dense = rng.random() < 0.7
    parts = [
        ("text", _category_steps(rng, dense, True), ["colour", "size"]),
        ("code", _category_steps(rng, dense, True), [2]),
        ("flag", rng.choice([_category_steps(rng, dense, False), "passthrough"]), ["flag"]),
        ("age", _number_steps(rng, dense), ["age"]),
        ("narrow", _number_steps(rng, dense), ["narrow"]),
        ("again", rng.choice(["drop", "drop", _category_steps(rng, dense, True)]), ["age"]),
        ("tenths", rng.choice(["drop", "drop", _category_steps(rng, dense, True)]), ["narrow"]),
    ]
    rng.shuffle(parts)
    remainder = _number_steps(rng, dense)
    steps = [ColumnTransformer(parts, remainder=remainder, sparse_threshold=float(not dense))]
    if not dense or rng.random() < 0.2:
        steps.append(SimpleImputer(add_indicator=rng.random() < 0.3))
    tree = DecisionTreeClassifier(
        max_depth=rng.choice([3, 6, None]),
        max_leaf_nodes=rng.choice([None, None, 20]),
        splitter=rng.choice(["best", "best", "random"]),
        class_weight=rng.choice([None, None, "balanced", {"a": 0.3, "b": 2, "c": 1}]),
        ccp_alpha=rng.choice([0, 0.004]),
        random_state=rng.randrange(1000),
    )
    return make_pipeline(*steps, tree)


def fitted_case(seed: int):
    rng = random.Random(seed)
    table, pipeline = random_table(rng), random_pipeline(rng)
    labels = rng.choices("abc", k=len(table))
    for name in rng.sample(list(table), 3):
        wanted = {str(cell): rng.choice("abc") for cell in table[name]}
        pairs = zip(table[name], labels, strict=True)
        labels = [wanted[str(cell)] if rng.random() < 0.5 else label for cell, label in pairs]
    with warnings.catch_warnings(action="ignore"):
        return table, pipeline.fit(table, labels)


def fitted_regression(seed: int, criterion: str):
    rng = random.Random(seed)
    table, pipeline = random_table(rng), random_pipeline(rng)
    kind = rng.choice([DecisionTreeRegressor, ExtraTreeRegressor])
    tree = kind(criterion=criterion, max_depth=rng.choice([4, 7]), random_state=seed)
    # In older releases, absolute error takes no missing values.
    filled = [SimpleImputer()] if criterion == "absolute_error" else []
    pipeline = make_pipeline(pipeline[:-1], *filled, tree)
    scale = rng.choice([1, 1e-4, 1e18])
    numbers = [rng.lognormvariate(0, 1) * scale for _ in range(len(table))]
    weights = rng.choice([None, [rng.choice([0, 0.3, 1, 2.5]) for _ in numbers]])
    with warnings.catch_warnings(action="ignore"):
        pipeline.fit(table, numbers, **{f"{pipeline.steps[-1][0]}__sample_weight": weights})
    return table, pipeline


def accepts(pipeline, frame):
    try:
        with warnings.catch_warnings(action="ignore"):
            pipeline.predict(frame)
    except ValueError as error:
        # An encoder that raises on unknown values, or a float fill for a column of integers.
        assert "unknown categories" in str(error) or "filling value" in str(error)
        return False
    return True


def beside(number: float) -> list[float]:
    """The number, and its neighbours among doubles and among float32s."""
    return [
        float(np.nextafter(kind(number), kind(towards)))
        for kind in (np.float64, np.float32)
        for towards in (-np.inf, number, np.inf)
    ]


def probes(table: pd.DataFrame, pipeline, model) -> list[pd.DataFrame]:
    """Training rows with one column changed. A frame holds odd values of one kind only, since
    the pipeline may reject them."""
    tree = pipeline[-1].tree_
    theirs = [t for t in tree.threshold[tree.feature >= 0] if np.isfinite(t)]
    frames = [table]
    changes = [(name, [np.nan]) for name in table]
    changes += [(name, cells) for name, both in CATEGORIES.items() for cells in both if cells]
    for name in NUMBERS:
        cuts = [n.split for n in model.nodes if isinstance(n.split, Cut)]
        ours = [t for cut in cuts if cut.feature == name for t in cut.thresholds]
        changes.append((name, [x for t in {*theirs, *ours, 0, -3, 5} for x in beside(t)]))
    for seed, (name, cells) in enumerate(changes):
        frame = table.sample(max(60, 4 * len(cells)), replace=True, random_state=seed)
        cells = (cells * len(frame))[: len(frame)]
        kind = object if name in ("colour", "size") else None
        frames.append(frame.assign(**{name: pd.Series(cells, frame.index, kind)}))
    return frames


def assert_agrees(model, fitted, data, rows=None) -> None:
    with warnings.catch_warnings(action="ignore"):
        labels = fitted.predict(data)
        probabilities = None if model.predicts_mean else fitted.predict_proba(data)
    leaves = [model.nodes[find_leaf(model, row)] for row in rows or data.to_dict("records")]
    assert [leaf.label for leaf in leaves] == labels.tolist()
    if probabilities is None:
        return
    ours = [leaf.probabilities for leaf in leaves]
    np.testing.assert_allclose(ours, probabilities, rtol=1e-12 * bool(model.nodes[0].weights))
