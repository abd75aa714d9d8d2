"""`build`, `generate`, `check` and `edit` on a model of the mean."""

import random

import pytest

import treegen

MODEL = "homes.model.json"


@pytest.fixture
def folder(tmp_path):
    rng = random.Random(0)
    rows = [f"{area},{3 * area + rng.gauss(0, 20):.2f}" for area in range(20, 320)]
    (tmp_path / "homes.csv").write_text("\n".join(["area,price", *rows]))
    (tmp_path / "plots.sql").write_text("CASE WHEN area < 25 THEN 0 END")
    return tmp_path


def require(folder, claim):
    config = (folder / "treegen.toml").read_text().partition("[[model.require]]")[0]
    (folder / "treegen.toml").write_text(f'{config}[[model.require]]\nwhen = "area > 0"\n{claim}\n')


def test_a_project_proves_its_bounds_and_follows_an_edit(cli, folder):
    cli("build", "homes.csv")
    require(folder, "at_least = 1\nat_most = 1000")
    assert "1 requirement is proved." in cli("check").stderr
    cli("edit", MODEL, "--overrides", "plots.sql")
    assert treegen.classify(folder / MODEL, {"area": 22}) == 0
    assert "breaks requirement 1: at least 1 and at most 1000" in cli("generate", code=1).stdout
    require(folder, "at_least = 0")
    assert "stale" in cli("check", code=1).stdout
    cli("generate")
    cli("check")
    require(folder, "at_most = 100")
    assert "breaks requirement 1" in cli("build", "homes.csv", "--from", MODEL, code=1).stdout
    for claim in ("at_least = nan", "at_least = true", "at_least = [1]"):
        require(folder, claim)
        assert "'at_least' must be a number" in cli("check", code=2).stderr


def test_a_run_that_would_lose_policy_is_stopped(cli, folder):
    train = "train", "homes.csv", "-o", MODEL
    cli(*train, "--overrides", "plots.sql", "--increasing", "area")
    refused = cli(*train, code=2).stderr
    assert "--increasing area; rule 1 of the overrides" in refused
    assert "turn round" in cli(*train, "--overrides=plots.sql", "--decreasing=area", code=2).stderr
    cli(*train, "--overrides", "plots.sql", "--increasing", "area")
    cli(*train, "--from", MODEL)
    assert treegen.classify(folder / MODEL, {"area": 22}) == 0


def test_edit_refuses_what_a_mean_does_not_have(cli, folder):
    cli("train", "homes.csv", "-o", MODEL)
    (folder / "words.sql").write_text("CASE WHEN area < 25 THEN 'plot' END")
    for flag in (
        "--cutoff=0.5",
        "--flag=9%",
        "--positive=1",
        "--no-cutoff",
        "--overrides=words.sql",
    ):
        [line] = cli("edit", MODEL, flag, code=2).stderr.splitlines()
        assert "predicts a number" in line
