import pytest

import treegen
from treegen.project.policy import check_keeps_policy

POLICY = "CASE WHEN age < 18 THEN 'deny' -- minors\nEND"
REQUIRE = '\n[[model.require]]\nwhen = "age < 18"\nnever = "approve"\n'


@pytest.fixture
def folder(tmp_path):
    rows = [(age, income) for age in range(10, 70, 3) for income in range(0, 100, 10)]
    lines = [f"{age},{income},{'approve' if income > 40 else 'deny'}" for age, income in rows]
    (tmp_path / "loans.csv").write_text("\n".join(["age,income,decision", *lines]))
    (tmp_path / "policy.sql").write_text(POLICY)
    treegen.save(treegen.train(tmp_path / "loans.csv"), tmp_path / "loans.model.json")
    return tmp_path


def test_check_proves_requirements_and_follows_the_overrides(cli, folder):
    config = '[[model]]\nfile = "loans.model.json"\noverrides = "policy.sql"\n'
    (folder / "treegen.toml").write_text(config + REQUIRE)
    for command in ("check", "generate"):
        report = cli(command, code=1).stdout
        assert "does not hold the current rules of policy.sql" in report
        assert "breaks requirement 1: never approve when age < 18" in report
    cli("edit", "loans.model.json", "--overrides", "policy.sql")
    assert "1 requirement is proved." in cli("check").stderr
    assert " rows, " not in cli("show", "loans.model.json").stdout
    (folder / "policy.sql").write_text(POLICY.replace("18", "21"))
    assert "stale" in cli("check", code=1).stdout


def test_edit_keeps_probabilities_and_never_writes_over_hand_written_rules(cli, folder):
    old = treegen.load(folder / "loans.model.json")
    new = treegen.edit(old, overrides=folder / "policy.sql")
    assert new.outdated_counts
    assert new.tree_nodes == old.tree_nodes
    assert treegen.edit(new, overrides=folder / "policy.sql") == new
    cli("edit", "policy.sql", "--overrides", "policy.sql", "--force", code=2)
    cli("edit", "loans.model.json", "--overrides", "policy.sql", "-o", "policy.sql", code=2)
    assert (folder / "policy.sql").read_text() == POLICY


def test_build_records_keeps_and_drops_overrides_only_when_told(cli, folder):
    config = folder / "treegen.toml"
    cli("build", "loans.csv", "--overrides", "policy.sql")
    assert 'overrides = "policy.sql"' in config.read_text()
    config.write_text(config.read_text() + REQUIRE)
    cli("build", "loans.csv")
    cli("check")
    assert "breaks requirement 1" in cli("build", "loans.csv", "--no-overrides", code=1).stdout
    config.write_text(config.read_text().replace('overrides = "policy.sql"', ""))
    assert "of the overrides (age < 18)" in cli("build", "loans.csv", code=2).stderr
    assert treegen.load(folder / "loans.model.json").ordered[0].name == "minors"


def test_overrides_may_not_leave_the_work_tree(cli, folder):
    (folder / "inner" / ".git").mkdir(parents=True)
    (folder / "loans.model.json").rename(folder / "inner" / "m.json")
    config = '[[model]]\nfile = "m.json"\noverrides = "../policy.sql"\n'
    (folder / "inner" / "treegen.toml").write_text(config)
    assert "outside the work tree" in cli("check", "inner", code=2).stderr


def test_a_new_folder_may_take_overrides_from_beside_it(cli, folder):
    cli("build", "loans.csv", "--overrides", "policy.sql", "--out", "models")
    assert 'overrides = "../policy.sql"' in (folder / "models" / "treegen.toml").read_text()
    cli("check", "models")


def test_a_rule_named_as_the_unseen_one_survives_retraining(folder):
    (folder / "policy.sql").write_text(POLICY.replace("minors", "unseen category"))
    first = treegen.train(folder / "loans.csv", overrides=folder / "policy.sql")
    second = treegen.train(folder / "loans.csv", old=first)
    assert treegen.prove(second, "age < 18", never="approve")


def test_overrides_do_not_replace_the_rules_of_a_case(folder):
    (folder / "case.sql").write_text("CASE WHEN income < 5 THEN 'deny' ELSE 'approve' END")
    with pytest.raises(treegen.TreegenError, match="overrides would replace"):
        treegen.edit(treegen.load(folder / "case.sql"), overrides=folder / "policy.sql")


def test_locks_are_not_written_over(cli, folder):
    path = folder / "loans.model.json"
    locked = path.read_text().replace('"label": "deny"', '"label": "deny", "locked": true')
    path.write_text(locked)
    assert "lose: the lock where" in cli("train", "loans.csv", "-o", path, code=2).stderr
    assert path.read_text() == locked
    cli("train", "loans.csv", "--from", path, "-o", path)


def test_unseen_is_not_lost_when_the_tree_stops_testing_categories(folder):
    rows = [{"a": a, "b": b, "y": a} for a in "pq" for b in range(20)]
    old = treegen.train(rows, unseen="p")
    treegen.save(old, folder / "m.json")
    new = treegen.train(rows, unseen="p", ignore=["a"])
    assert not new.ordered
    check_keeps_policy(folder / "m.json", new, (), force=False)
    with pytest.raises(treegen.TreegenError, match="would lose: unseen='p'"):
        check_keeps_policy(folder / "m.json", treegen.train(rows), (), force=False)


def test_an_overrides_own_label_leaves_the_brier_score_on_its_scale(folder):
    rows = [{"a": a, "b": b, "y": a if b % 5 else "p"} for a in "pq" for b in range(40)]
    scores = []
    for label in ("p", "review"):
        (folder / "o.sql").write_text(f"CASE WHEN b < 10 THEN '{label}' END")
        model = treegen.train(rows, overrides=folder / "o.sql")
        scores.append(treegen.evaluate(model, rows).brier_score)
    assert scores[0] == pytest.approx(scores[1])
    assert scores[0] > 0


def test_a_diff_behind_overrides_words_its_trees_briefly(folder):
    def trained(limit):
        cells = [(plan, age) for plan in ("annual", "monthly") for age in range(10, 70)]
        rows = [
            {
                "plan": plan,
                "age": age,
                "y": "approve" if plan == "annual" and age > limit else "deny",
            }
            for plan, age in [*cells, *cells, ("monthly", 30)]
        ]
        return treegen.train(rows, overrides=folder / "policy.sql", objective="label")

    report = str(treegen.diff(trained(30), trained(35)))
    assert "plan = annual\n" in report
    assert "or missing" not in report
    assert "by the tree in both" in report
    assert "In the tree, a new category counts as" in report


def test_a_rebuild_keeps_its_name_and_its_constraints_until_told(cli, folder):
    (folder / "later.csv").write_text((folder / "loans.csv").read_text())
    cli("build", "loans.csv", "--out", "w", "--increasing", "income", "--positive", "approve")
    cli("build", "later.csv", "--out", "w", "--from", "w/loans.model.json")
    assert [path.name for path in folder.glob("w/*.model.json")] == ["loans.model.json"]
    with pytest.raises(treegen.TreegenError, match="turn them round"):
        treegen.edit(treegen.load(folder / "w/loans.model.json"), positive="deny")
    assert "--increasing income" in cli("build", "loans.csv", "--out", "w", code=2).stderr
    cli("train", "loans.csv", "-o", "w/loans.model.json", "--no-constraints")


def test_a_models_own_table_has_no_edits(folder):
    model = treegen.train(folder / "loans.csv", overrides=folder / "policy.sql")
    (folder / "t.csv").write_text(treegen.compile(model, "table"))
    assert "Added" not in str(treegen.diff(model, treegen.load(folder / "t.csv")))
