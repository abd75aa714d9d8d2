"""Training behind hand-written rules, from a file and inside an engine."""

from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest

import treegen
from treegen.errors import TreegenError
from treegen.estimator import TreegenClassifier
from treegen.model import interpreter

POLICY = """CASE
  WHEN age < 18 THEN 'no'  -- minor
  WHEN REGION = 'north' AND customer IN ('c7', 'c8', 'c9', 'c10', 'c11') THEN 'review'  -- watched
  WHEN note IS NULL AND flagged AND age > 70 THEN 'no'  -- flagged
  WHEN age > 200 THEN 'no'  -- too old
END"""


def table(seed=0, rows=600):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(10, 80, rows), rng.integers(0, 100, rows)
    region = rng.choice(["north", "south", "west"], rows).tolist()
    region[:2] = [f"isle{seed}", "North "]
    is_yes = ((income > 70) | (np.array(region) == "west")) ^ (rng.random(rows) < 0.05)
    labels = np.where(is_yes, "yes", "no").tolist()
    labels[5] = None
    return pl.DataFrame(
        {
            "customer": [f"c{at}" for at in range(rows)],
            "age": age,
            "income": income,
            "region": region,
            "note": [None if at % 3 else 1.5 for at in range(rows)],
            "flagged": rng.random(rows) < 0.5,
            "w": rng.integers(1, 4, rows),
            "y": labels,
        }
    )


@pytest.fixture
def policy(tmp_path):
    def write(text=POLICY):
        (tmp_path / "policy.sql").write_text(text)
        return tmp_path / "policy.sql"

    return write


@pytest.fixture(params=["file", "duckdb"])
def train(request, tmp_path):
    def run(data, **options):
        data.write_parquet(tmp_path / "rows.parquet")
        if request.param == "file":
            data.write_csv(tmp_path / "rows.csv")
            return treegen.train(tmp_path / "rows.csv", "y", **options)
        with duckdb.connect(tmp_path / "rows.db") as connection:
            connection.sql(f"CREATE OR REPLACE TABLE t AS FROM '{tmp_path / 'rows.parquet'}'")
        return treegen.train(f"duckdb:///{tmp_path / 'rows.db'}", "y", table="t", **options)

    return run


def assert_counts_are_true(model, data):
    rows = data.drop_nulls("y").to_dicts()
    found = Counter((interpreter.find_leaf(model, row), row["y"]) for row in rows)
    for at, node in enumerate(model.nodes):
        if not node.split:
            counts = tuple(found[at, label] for label in model.classes)
            assert counts == (node.counts or (0,) * len(counts))


def names(model):
    return [rule.name for rule in model.ordered]


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize(
    "options",
    [{}, {"ignore": ["age", "region", "note", "flagged"]}, {"weight": "w", "time": "age"}],
    ids=str,
)
def test_every_rule_counts_the_rows_that_it_answers(train, policy, objective, options):
    model = train(table(), overrides=policy(), objective=objective, **options)
    assert names(model) == ["minor", "watched", "flagged", "too old"]
    assert model.classes == ("no", "review", "yes")
    assert_counts_are_true(model, table())
    assert model.nodes[model.ordered[-1].position].probabilities == ()
    assert train(table(), old=model) == model
    later = train(table(1), old=model)
    assert names(later) == names(model)
    assert_counts_are_true(later, table(1))


def test_constraints_and_weights_hold_when_every_row_is_counted_in_place(train, policy):
    options = {"weight": "w", "class_weight": "balanced", "all_rows": True, "positive": "yes"}
    model = train(table(), overrides=policy(), increasing="income", split_first="age", **options)
    assert model.nodes[0].split.feature == "age"
    assert_counts_are_true(model, table())


def test_the_tree_is_that_of_the_rows_that_are_left(policy):
    data = table().drop("customer")
    model = treegen.train(data, overrides=policy("CASE WHEN age < 30 THEN 'no' END"))
    assert model.tree_nodes == treegen.train(data.filter(pl.col("age") >= 30)).nodes


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced"}, {"flag": 0.2}], ids=str)
def test_overrides_may_take_a_whole_class(train, policy, objective, options):
    data = table().with_columns(
        y=pl.when(pl.col("age") < 30).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    model = train(
        data, overrides=policy("CASE WHEN age < 30 THEN 'yes' END"), objective=objective, **options
    )
    assert treegen.predict(model, data) == data["y"].to_list()


def test_overrides_are_replaced_or_dropped_only_on_request(policy):
    model = treegen.train(table(), overrides=policy(), unseen="no")
    other = treegen.train(table(), old=model, overrides=policy("CASE WHEN age < 9 THEN 'no' END"))
    assert names(other) == [None, "unseen category"]
    bare = treegen.train(table(), old=model, overrides=False)
    assert (bare.ordered, bare.classes) == ((), ("no", "yes"))
    assert "customer" not in [feature.name for feature in bare.features]


def test_a_share_to_flag_counts_the_rows_of_overrides(policy):
    written = policy("CASE WHEN age < 45 THEN 'yes' END")
    model = treegen.train(table(), overrides=written, positive="yes", flag=0.75)
    assert np.mean(np.array(treegen.predict(model, table())) == "yes") == pytest.approx(0.75, 0.1)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (
            "WHEN agee < 18 THEN 'no'",
            "'agee', which the table lacks and every input will need; did",
        ),
        ("WHEN age < 18 THEN 'noo'", "so it is a new class; did you mean 'no'?"),
        ("WHEN region = 'sooth' THEN 'no'", "no row has in 'region'\n"),
        ("WHEN age < 18 THEN 'no' WHEN age < 9 THEN 'yes'", "can never fire"),
    ],
)
def test_a_likely_slip_is_pointed_out(policy, caplog, case, message):
    model = treegen.train(table(), overrides=policy(f"CASE {case} END"))
    assert message in caplog.text
    assert names(treegen.train(table(), old=model)) == names(model)


@pytest.mark.parametrize(
    ("case", "message"),
    [("WHEN age > 0 THEN 'no'", "take every row"), ("WHEN y = 'no' THEN 'no'", "tests the target")],
)
def test_overrides_that_leave_nothing_to_learn_are_refused(train, policy, case, message):
    with pytest.raises(TreegenError, match=message):
        train(table(), overrides=policy(f"CASE {case} END"))


def test_only_a_category_that_no_training_saw_is_unseen(train):
    def answer(model, region):
        return treegen.classify(model, table().row(9, named=True) | {"region": region})

    model = train(table(), unseen="review")
    later = train(table(1), old=model)
    assert answer(model, "isle1") == answer(later, "mars") == "review"
    for region in ("isle0", "north", "North ", None):
        assert "review" not in (answer(model, region), answer(later, region))
    assert answer(later, "isle1") != "review"
    assert_counts_are_true(later, table(1))


def test_the_estimator_takes_overrides_and_constraints(policy):
    data = table().drop_nulls("y").to_pandas()
    written = policy("CASE WHEN age < 18 THEN 'no' WHEN age > 200 THEN 'yes' END")
    estimator = TreegenClassifier(
        overrides=written, positive="yes", increasing=["income"], split_first="region"
    )
    estimator.fit(data.drop(columns="y"), data["y"], sample_weight=data["w"])
    rows = data.drop(columns="y").head(2).assign(age=[5, 300], income=99)
    assert estimator.predict(rows).tolist() == ["no", "yes"]
    assert np.isnan(estimator.predict_proba(rows)).any(axis=1).tolist() == [False, True]
    assert estimator.model_.nodes[0].split.feature == "region"
    with pytest.raises(TreegenError, match="'review', which is not a class of y"):
        TreegenClassifier(unseen="review").fit(data.drop(columns="y"), data["y"])


def test_an_override_without_an_answer_is_pointed_out(tmp_path, caplog):
    (tmp_path / "o.sql").write_text("CASE WHEN x > 5 THEN NULL WHEN x > 3 THEN 'q' END")
    rows = [{"x": x, "y": "p" if x < 2 else "q"} for x in range(9)]
    model = treegen.train(rows, overrides=tmp_path / "o.sql")
    treegen.edit(model, overrides=tmp_path / "o.sql")
    assert caplog.text.count("rule 1 has no answer, so the tree answers its rows") == 2
