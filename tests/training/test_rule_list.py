from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest

import treegen
from treegen import TreegenError, training
from treegen.data import open_table
from treegen.data.files.dataset import FileDataset
from treegen.estimator import TreegenClassifier
from treegen.formats.model_file import to_text
from treegen.model.expressions import predicates
from treegen.model.options import Options
from treegen.model.rules import rules
from treegen.scoring import find_leaves
from treegen.training import tuning
from treegen.training.learners.rule_list import sizing


def loans(rows=1500, seed=0, noise=0.05):
    """Refused if young and in debt, or in the north and poor."""
    random = np.random.default_rng(seed)
    age, debt, income = random.integers(0, 10, (3, rows))
    region = random.choice(["north", "south", "east"], rows)
    refused = ((age < 4) & (debt > 4)) | ((region == "north") & (income < 5))
    label = np.where(refused ^ (random.random(rows) < noise), "refuse", "approve")
    return pl.DataFrame(
        {"age": age, "debt": debt, "income": income, "region": region, "label": label}
    )


def claims(rows=4000):
    random = np.random.default_rng(0)
    size, delay = random.integers(0, 10, (2, rows))
    rate = np.select([size > 7, delay > 6], [0.4, 0.15], 0.02)
    return pl.DataFrame({"size": size, "delay": delay, "fraud": random.random(rows) < rate})


def learn(data, **options):
    return treegen.train(data, shape="list", **options)


def fit(frame, **options):
    return training.train(FileDataset(open_table(frame)), None, Options(**options))


def conditions(model):
    return {frozenset(test.feature for test in predicates(rule.when)) for rule in model.ordered}


def accuracy(model, frame):
    return np.mean(np.array(treegen.predict(model, frame)) == frame["label"].to_numpy())


def test_planted_rules_are_found_through_noise():
    model = learn(loans())
    assert conditions(model) == {frozenset({"age", "debt"}), frozenset({"region", "income"})}
    assert model.n_leaves == 3
    assert accuracy(model, loans(seed=1, noise=0)) == 1


def test_the_reported_accuracy_is_that_of_the_list():
    result = fit(loans(), shape="list", max_leaves=2)
    assert result.model.n_leaves == 2
    assert result.model.held_out.accuracy == pytest.approx(
        accuracy(result.model, loans(seed=1)), abs=0.03
    )
    assert result.model.held_out.accuracy < 0.9


def test_many_classes_get_a_rule_each():
    random = np.random.default_rng(0)
    a, b, c = random.integers(0, 4, (3, 4000))
    label = np.where(random.random(4000) < 0.2, random.integers(0, 16, 4000), 4 * a + b)
    model = learn(pl.DataFrame({"a": a, "b": b, "c": c, "label": label}))
    assert model.n_leaves == 16
    assert treegen.predict(model, pl.DataFrame({"a": a, "b": b})) == list(4 * a + b)


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_noise_gives_no_rule(objective):
    frame = loans().with_columns(pl.col("label").shuffle(0))
    assert not learn(frame, objective=objective).ordered


def test_a_small_table_is_fitted_exactly():
    frame = loans(40, noise=0)
    assert accuracy(learn(frame), frame) == 1


def test_segments_fall_in_rate_and_rank_as_the_tree_does():
    result = fit(claims(), shape="list")
    rates = [rule.leaf.probabilities[1] for rule in rules(result.model)]
    assert rates == pytest.approx([0.4, 0.15, 0.02], abs=0.03)
    assert result.tree_auc == pytest.approx(fit(claims()).model.held_out.auc, abs=1e-6)
    assert result.model.held_out.auc == pytest.approx(result.tree_auc, abs=0.02)


def test_a_cutoff_labels_the_segments():
    assert [rule.leaf.label for rule in rules(learn(claims(), cutoff=0.1))] == [True, True, False]


def test_segments_of_three_classes_need_the_positive_one():
    frame = loans().select(
        "age", "debt", region=pl.when(pl.col("age") > 7).then(pl.lit("north")).otherwise("region")
    )
    with pytest.raises(TreegenError, match="name it with positive"):
        learn(frame, objective="probability")
    result = fit(frame, shape="list", objective="probability", positive="north")
    assert conditions(result.model) == {frozenset({"age"})}
    assert result.model.held_out.auc > 0.65


@pytest.mark.parametrize("frame", [loans(), claims()], ids=["label", "probability"])
def test_row_order_and_retraining_on_the_same_rows_change_no_byte(frame):
    model = learn(frame)
    assert to_text(learn(frame.reverse())) == to_text(model)
    assert to_text(treegen.train(frame, old=model)) == to_text(model)


def test_retraining_keeps_the_rules_that_still_hold():
    old = learn(loans())
    young = (pl.col("age") < 4) & (pl.col("debt") > 4)
    refused = young | (pl.col("income") > 7)
    label = pl.when(refused).then(pl.lit("refuse")).otherwise(pl.lit("approve"))
    changed = loans(seed=1).with_columns(label=label)
    new = treegen.train(changed, old=old)
    assert conditions(new) == {frozenset({"age", "debt"}), frozenset({"income"})}
    assert len({rule.when for rule in old.ordered} & {rule.when for rule in new.ordered}) == 1
    assert accuracy(new, changed) == 1


def test_weights_decide_the_labels():
    frame = loans(noise=0.3).with_columns(w=pl.when(label="refuse").then(20).otherwise(1))
    by_row = learn(frame, target="label", weight="w", objective="label")
    by_class = learn(frame.drop("w"), class_weight={"refuse": 20}, objective="label")
    assert {node.label for node in by_row.nodes + by_class.nodes} == {"refuse"}
    assert by_row.overall.weight == frame["w"].sum()
    assert by_class.overall.weight == len(frame)


def test_groups_are_held_out_whole():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 12)
    height, label = random.random(100)[person], random.choice(["a", "b"], 100)[person]
    frame = pl.DataFrame({"person": person, "height": height, "label": label})
    assert fit(frame.drop("person"), shape="list").model.held_out.accuracy > 0.9
    assert fit(frame, shape="list", group="person").model.held_out.accuracy < 0.7


def test_the_latest_rows_are_held_out():
    frame = pl.concat([loans(1200), loans(300, noise=1)]).with_row_index("day")
    assert fit(frame, shape="list", time="day").model.held_out.accuracy < 0.7


def test_a_rare_category_is_not_named():
    rare = loans(3).with_columns(region=pl.lit("secret"), label=pl.lit("refuse"))
    assert "secret" not in to_text(learn(pl.concat([loans(noise=0), rare])))


def test_min_leaf_holds_for_every_rule():
    model = learn(loans(), min_leaf=300)
    assert model.ordered
    assert min(node.rows for node in model.nodes) >= 300


@pytest.mark.parametrize("objective", ["label", "probability"])
@pytest.mark.parametrize("sample", [600, 100_000])
def test_an_engine_counts_all_the_rows(tmp_path, monkeypatch, sample, objective):
    monkeypatch.setattr(tuning, "BALANCED_ROWS", sample)
    frame = loans(3000).with_columns(pl.col("age").replace(3, None), w=pl.col("debt") + 1)
    frame.write_parquet(tmp_path / "loans.parquet")
    with duckdb.connect(tmp_path / "loans.duckdb") as connection:
        connection.execute(f"CREATE TABLE loans AS FROM '{tmp_path / 'loans.parquet'}'")
    url = f"duckdb:///{tmp_path / 'loans.duckdb'}"
    options = {"target": "label", "weight": "w", "objective": objective}
    model = learn(url, table="loans", **options)
    leaves = find_leaves(model, open_table(frame))
    assert model.ordered
    for position, leaf in enumerate(model.nodes):
        own = frame.filter(leaves == position)
        assert (leaf.rows, leaf.weight) == (len(own), own["w"].sum())
    if sample > len(frame):
        assert to_text(model) == to_text(learn(frame, **options))


@pytest.mark.parametrize(
    "given",
    [
        {"max_depth": 2},
        {"prune": False},
        {"algorithm": "id3"},
        {"split_first": "age"},
        {"increasing": ["age"]},
    ],
)
def test_options_for_a_tree_are_refused(given):
    with pytest.raises(TreegenError, match=f"{next(iter(given))}.* applies only to a tree"):
        learn(loans(100), **given)


def test_retraining_cannot_change_the_shape():
    with pytest.raises(TreegenError, match="is a tree, not a list"):
        learn(loans(100), old=treegen.train(loans(100)))
    with pytest.raises(TreegenError, match="is a list, not a tree"):
        treegen.train(loans(100), old=learn(loans(100)), shape="tree")


def test_the_estimator_learns_a_list():
    frame = loans()
    estimator = TreegenClassifier(shape="list").fit(frame.drop("label"), frame["label"])
    assert estimator.model_.n_leaves == 3
    assert list(estimator.predict(frame.drop("label"))) == treegen.predict(learn(frame), frame)


@pytest.mark.parametrize(("position", "named"), [(0, "the last rule"), (2, "the rule `.+`")])
def test_a_lock_is_refused_and_never_lost(position, named):
    old = learn(loans())
    nodes = list(old.nodes)
    nodes[position] = replace(nodes[position], locked=True)
    with pytest.raises(TreegenError, match=f"{named} of the old list is locked.*overrides"):
        treegen.train(loans(), old=replace(old, nodes=tuple(nodes)))


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_notices_speak_of_a_list(objective, caplog):
    learn(loans().with_columns(pl.col("label").shuffle(0)), objective=objective)
    assert "The list is a single rule" in caplog.text
    learn(loans().with_columns(label=pl.lit("approve")))
    assert "The list is a single rule, as every label is approve" in caplog.text
    assert "The tree" not in caplog.text


def test_retraining_a_full_list_on_the_same_rows_changes_no_byte():
    frame = loans(noise=0.2)
    for max_leaves in (2, 3, 6):
        model = learn(frame, max_leaves=max_leaves)
        assert to_text(treegen.train(frame, old=model)) == to_text(model)


def test_a_full_list_is_refined_to_fit_better(monkeypatch):
    random = np.random.default_rng(0)
    columns = dict(zip("abcd", random.integers(0, 6, (4, 1500)), strict=True))
    label = (columns["a"] * columns["b"] + 3 * columns["c"] + columns["d"]) // 12
    frame = pl.DataFrame({**columns, "label": label})
    refined = fit(frame, shape="list", max_leaves=8)
    monkeypatch.setattr(sizing, "_REFINING_ROUNDS", 0)
    assert refined.model.n_leaves == 8
    assert accuracy(refined.model, frame) > accuracy(learn(frame, max_leaves=8), frame)
    assert refined.model.held_out.accuracy == pytest.approx(refined.sizes[8], abs=1e-6)


def test_one_rule_is_the_commonest_label():
    assert [node.label for node in learn(loans(), max_leaves=1).nodes] == ["approve"]
