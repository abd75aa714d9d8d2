"""Policy survives any sequence of `build`, `--from` and `edit`, or else the run stops.

The test keeps its own record of what was decided, and checks the saved model's answers against it.
"""

import json
import random
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from typer.main import get_command

import treegen
from treegen.cli import make_app
from treegen.errors import TreegenError

COMMAND = get_command(make_app())
MODEL = Path("m.model.json")
# The share of `yes` in each month's table. The rarer class changes.
RATES = (0.2, 0.45, 0.6)
OVERRIDES = {"minors.sql": ("age < 18", "no"), "seniors.sql": ("age > 70", "yes")}

# Each option, and the decisions that it makes. None drops one.
EDITS = {
    "--cutoff 0.3": {"cutoff": 0.3, "flag": None},
    "--flag 0.25": {"cutoff": None, "flag": 0.25},
    "--no-cutoff": {"cutoff": None, "flag": None},
    "--positive yes": {"positive": "yes"},
    "--positive no": {"positive": "no"},
    "--overrides minors.sql": {"overrides": "minors.sql"},
    "--overrides seniors.sql": {"overrides": "seniors.sql"},
}
TRAINING = EDITS | {
    "--increasing income --positive yes": {"income": "increasing", "positive": "yes"},
    "--decreasing age --positive yes": {"age": "decreasing", "positive": "yes"},
    "--split-first region": {"split_first": "region"},
    "--no-constraints": {"income": None, "age": None, "split_first": None},
    "--unseen no": {"unseen": "no"},
    "--no-overrides": {"overrides": None, "unseen": None},
    "": {},
}


MEAN_EDITS = {name: each for name, each in EDITS.items() if "overrides" in each}
MEAN_TRAINING = MEAN_EDITS | {
    "--increasing income": {"income": "increasing"},
    "--decreasing age": {"age": "decreasing"},
    "--unseen 2.5": {"unseen": 2.5},
    **{
        name: TRAINING[name]
        for name in ("--split-first region", "--no-constraints", "--no-overrides", "")
    },
}
# What an override answers in a model of the mean.
AMOUNTS = {"no": -1.5, "yes": 250}


def table(month, is_mean=False):
    rng = np.random.default_rng(month)
    age, income = rng.integers(10, 80, 300), rng.integers(0, 100, 300)
    region = rng.choice(["north", "south", f"isle{month}"], 300)
    score = income + 40 * (region == "north") + rng.normal(0, 15, 300)
    labels = np.where(score > np.quantile(score, 1 - RATES[month]), "yes", "no")
    return pl.DataFrame(
        {"age": age, "income": income, "region": region, "y": score if is_mean else labels}
    )


@pytest.fixture(params=["file", "duckdb"])
def sources(request, is_mean, tmp_path, monkeypatch):
    """The arguments that name each month's rows."""
    monkeypatch.chdir(tmp_path)
    for name, (when, label) in OVERRIDES.items():
        answer = AMOUNTS[label] if is_mean else f"'{label}'"
        Path(name).write_text(f"CASE WHEN {when} THEN {answer} END")
    months = range(len(RATES))
    for month in months:
        table(month, is_mean).write_csv(f"{month}.csv")
    if request.param == "file":
        return [f"{month}.csv" for month in months]
    with duckdb.connect("rows.db") as connection:
        for month in months:
            connection.sql(f"CREATE TABLE t{month} AS FROM '{month}.csv'")
    return [f"duckdb:///rows.db --table t{month}" for month in months]


def succeeds(line):
    """A run that stops must leave every file as it was."""
    before = files()
    try:
        code = COMMAND.main(line.split(), standalone_mode=False)
    except TreegenError:
        code = 2
    assert not code or files() == before, line
    return not code


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.suffix != ".db"}


def lock_the_root():
    document = json.loads(MODEL.read_text())
    document["tree"]["locked"] = True
    MODEL.write_text(json.dumps(document))
    split = treegen.load(MODEL).nodes[0].split
    return split and (split.feature, getattr(split, "thresholds", None))


def assert_holds(decided, history):
    model = treegen.load(MODEL)
    root, row = model.nodes[0], {"age": 40, "income": 50, "region": "north"}
    if "positive" in decided:
        treegen_positive = treegen.evaluate(model, table(0)).positive
        assert treegen_positive == decided["positive"], history
    if "cutoff" in decided:
        assert model.cutoff == decided["cutoff"], history
    if "flag" in decided:
        assert (model.options.flag, bool(model.cutoff)) == (decided["flag"], True), history
    if "split_first" in decided:
        assert root.split.feature == decided["split_first"], history
    for name, sign in ("income", 1), ("age", -1):
        if name in decided:
            rows = [row | {name: value} for value in range(18, 71)]
            if model.predicts_mean:
                levels = treegen.predict(model, rows)
            else:
                levels = treegen.predict_proba(model, rows)[:, model.classes.index("yes")]
            assert name in getattr(model.options, decided[name]), history
            assert (sign * np.diff(levels) >= 0).all(), history
    if "overrides" in decided:
        when, label = OVERRIDES[decided["overrides"]]
        assert [rule.origin for rule in model.ordered][:1] == ["written"], history
        answer = AMOUNTS[label] if model.predicts_mean else label
        assert treegen.prove(model, when, always=answer), history
    if "unseen" in decided:
        assert model.options.unseen == decided["unseen"], history
        if "region" in model.tested:
            answer = treegen.classify(model, row | {"region": "mars", "income": 99})
            assert answer == decided["unseen"], history
    if "lock" in decided:
        split = root.split.feature, getattr(root.split, "thresholds", None)
        assert (root.locked, split) == (True, decided["lock"]), history


@pytest.mark.parametrize(("is_mean", "seed"), [*product([False], range(4)), (True, 2)])
def test_policy_survives_or_the_run_stops(sources, is_mean, seed):
    edits, training = (MEAN_EDITS, MEAN_TRAINING) if is_mean else (EDITS, TRAINING)
    rng = random.Random(f"{seed} {sources[0]}")
    decided, history, outcomes, listed = {}, [], set(), None
    assert succeeds(f"train {sources[0]} -o {MODEL}")
    for step in range(14):
        source = rng.choice(sources)
        command = rng.choices(
            [
                f"edit {MODEL}",
                f"train {source} -o {MODEL}",
                f"train {source} -o {MODEL} --from {MODEL}",
                f"build {source} --name m",
                f"build {source} --name m --from {MODEL}",
            ],
            [3, 3, 6, 1, 1],
        )[0]
        choices = edits if command.startswith("edit") else training
        options = rng.choice(list(choices))
        history.append(f"{command} {options}")
        outcomes.add(ran := succeeds(history[-1]))
        if ran:
            # Dropping the cutoff or the monotone columns frees the class that they are about.
            if any(choices[options].get(each, 0) is None for each in decided) and (
                options in ("--no-cutoff", "--no-constraints")
            ):
                decided.pop("positive", None)
            decided = {name: each for name, each in (decided | choices[options]).items() if each}
            if command.startswith("build"):
                # It goes by treegen.toml, which names the overrides that it was last given.
                listed = choices[options].get("overrides", listed)
                decided |= {"overrides": listed} if listed else {}
        if step == 9 and (split := lock_the_root()):
            decided["lock"] = split
        assert_holds(decided, history)
    assert outcomes == {True, False}
