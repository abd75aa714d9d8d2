"""What `--from` and `edit` keep of a person's decisions, and what another model would lose."""

import re
from collections import Counter

import numpy as np
import polars as pl
import pytest

import treegen
from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.formats.model_file import to_text
from treegen.model.policy import Policy
from treegen.model.resolving import resolve
from treegen.model.rules import rules


def table(rate=0.2, seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 100, rows), rng.integers(0, 100, rows)
    plan = rng.choice(["basic", "plus", "gold"], rows)
    labels = np.where(rng.random(rows) < 2 * rate * a / 100, "yes", "no")
    return pl.DataFrame({"a": a, "b": b, "plan": plan, "y": labels})


def hand_edited(model):
    text = to_text(model)
    threshold = re.search(r'"le": ([\d.]+)', text)[1]
    moved = re.sub(rf'("le"|"gt"): {threshold}\b', rf"\1: {float(threshold) + 0.01}", text)
    edited = loads(moved.encode(), "m.json")
    assert not edited.has_counts
    return edited


def lost(old, new, *given):
    return [piece.words for piece in Policy.of(old).lost_in(new, given)]


@pytest.fixture(scope="module")
def plain():
    return treegen.train(table())


@pytest.fixture
def case(tmp_path):
    def write(*lines):
        (tmp_path / "policy.sql").write_text("\n".join(["CASE", *lines, "END"]))
        return tmp_path / "policy.sql"

    return write


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("by_edit", [False, True])
def test_a_cutoff_stays_and_a_share_is_solved_again(plain, by_edit, by_hand):
    def retrained(**policy):
        old = treegen.edit(plain, **policy) if by_edit else treegen.train(table(), **policy)
        return treegen.train(later, old=hand_edited(old) if by_hand else old)

    later = table(0.45, seed=1)
    assert retrained(cutoff=0.3).cutoff == 0.3
    model = retrained(flag=0.25)
    assert (model.options.flag, model.objective, model.positive) == (0.25, "probability", "yes")
    assert treegen.predict(model, later).count("yes") / len(later) == pytest.approx(0.25, abs=0.12)


def test_a_cutoff_that_was_changed_in_the_file_is_the_one_that_stays(plain):
    text = to_text(treegen.edit(plain, cutoff=0.9)).replace('"cutoff": 0.9,', '"cutoff": 0.8,')
    model = loads(text.encode(), "m.json")
    assert resolve({}, model)[0].cutoff == resolve({}, hand_edited(model))[0].cutoff == 0.8


def test_only_a_request_drops_or_replaces_the_cutoff(plain):
    old = treegen.edit(plain, flag=0.25)
    assert resolve({"cutoff": None}, old)[0].flag == 0.25
    assert (resolve({"cutoff": 0.4}, old)[0].flag, resolve({}, old)[0].cutoff) == (None, None)
    assert treegen.train(table(), old=old, no_cutoff=True) == plain


def test_monotone_columns_add_up_and_never_turn_round():
    old = treegen.train(table(), increasing="a", positive="yes")
    assert resolve({"increasing": "b"}, old)[0].increasing == ("a", "b")
    assert resolve({"increasing": "b", "no_constraints": True}, old)[0].increasing == ("b",)
    for turning in {"positive": "no"}, {"decreasing": "a"}, {"positive": "no", "increasing": "a"}:
        with pytest.raises(TreegenError, match=r"turn .*round; drop .* no_constraints=True"):
            treegen.train(table(), old=old, **turning)
    assert treegen.train(table(), old=old, positive="no", no_constraints=True).positive == "no"
    turned = treegen.train(table(), increasing="a", positive="no")
    assert lost(old, turned, "positive") == ["increasing='a' for yes, which would turn round"]
    assert not lost(old, treegen.train(table(), decreasing="a", positive="no"), "positive")


def test_each_lost_piece_is_named(plain, case):
    old = treegen.train(
        table(),
        overrides=case("WHEN b > 90 THEN 'no'"),
        positive="no",
        cutoff=0.7,
        decreasing="a",
        split_first="b",
        unseen="no",
    )
    assert lost(old, plain) == [
        "positive='no'",
        "cutoff=0.7",
        "split_first='b'",
        "decreasing='a'",
        "rule 1 of the overrides (b > 90)",
        "unseen='no'",
    ]
    assert lost(old, plain, "cutoff", "no_constraints", "no_overrides") == ["positive='no'"]
    assert not lost(old, plain, "no_cutoff", "no_constraints", "no_overrides")
    assert not lost(old, treegen.train(table(seed=1), old=old))


def test_a_run_that_would_lose_policy_writes_nothing(cli, tmp_path):
    table().write_csv(tmp_path / "m.csv")
    path = tmp_path / "m.model.json"
    treegen.save(treegen.train(table(), increasing="a", split_first="b", cutoff=0.3), path)
    treegen.save(treegen.train(table()), tmp_path / "plain.json")
    before = path.read_bytes()
    assert cli("build", "m.csv", "--split-first", "b", code=2).stderr.splitlines()[-1] == (
        "error: m.model.json has policy that the new model would lose: --cutoff 0.3; "
        "--increasing a. Nothing was written; keep it with --from m.model.json, give it again, "
        "or drop it with --no-cutoff --no-constraints"
    )
    error = cli("edit", "plain.json", "--cutoff", "0.2", "-o", path, code=2).stderr
    assert "lose: --split-first b; --increasing a. Nothing" in error
    assert path.read_bytes() == before
    assert not (tmp_path / "treegen.toml").exists()
    cli("edit", "plain.json", "--cutoff", "0.2", "-o", path, "--force")
    cli("train", "m.csv", "-o", path, "--no-cutoff")
    path.write_bytes(before[:-20])
    assert "cannot be read; pass --force" in cli("train", "m.csv", "-o", path, code=2).stderr


def test_the_notice_of_a_hand_edit_says_how_to_keep_it(cli, tmp_path):
    rows = pl.DataFrame({"x": range(100)}).with_columns(y=pl.col("x") > 51)
    pl.concat([rows] * 5).write_csv(tmp_path / "DATA")
    path = tmp_path / "m.json"
    path.write_text(to_text(treegen.train(rows)).replace("51.5", "55"))
    notice = cli("show", "m.json").stderr
    start, command = re.search(r'\{(.*"split":) \.\.\.\}.*`treegen (.*)`', notice).groups()
    path.write_text(path.read_text().replace('"split":', start))
    assert cli(*command.split()).stderr.count("an edit has changed") == 1
    model = treegen.load(path)
    assert (model.nodes[0].split.thresholds, model.nodes[0].rows) == ((55,), 500)
    assert treegen.predict(model, [{"x": 54}, {"x": 56}]) == [False, True]


def test_a_rule_that_takes_the_same_rows_keeps_its_counts(case):
    low, high, wide = "WHEN a < 10 THEN 'no'", "WHEN a > 90 THEN 'yes'", "WHEN b < 50 THEN 'no'"
    model = treegen.train(table(), overrides=case(low, high))
    of_low, of_high = (rule.leaf.counts for rule in rules(model)[:2])

    def counts(*lines):
        edited = treegen.edit(model, overrides=case(*lines))
        return [rule.leaf.counts for rule in rules(edited)[: len(lines)]], edited.outdated_counts

    assert counts(low, high, wide) == ([of_low, of_high, ()], True)
    assert counts(low, wide, high) == ([of_low, (), ()], True)
    assert counts(high) == ([of_high], True)
    assert counts(high, low) == ([of_high, of_low], False)
    drift = treegen.drift(treegen.edit(model, overrides=case(low, high, wide)), table())
    assert (drift.psi, len(drift.rules)) == (pytest.approx(0), model.n_leaves + 1)


def test_edit_applies_unseen_to_the_columns_that_train_does(case):
    def overrides(model):
        return [
            (rule.when, rule.origin, model.nodes[rule.position].label) for rule in model.ordered
        ]

    model = treegen.train(table(), unseen="review")
    assert not model.ordered
    for line in "WHEN plan IN ('gold', 'new') AND a < 9 THEN 'no'", "WHEN b > 90 THEN 'no'":
        model = treegen.edit(model, overrides=case(line))
        trained = treegen.train(table(), unseen="review", overrides=case(line))
        assert (overrides(model), model.classes) == (overrides(trained), trained.classes)
    model = treegen.edit(model, overrides=case("WHEN plan = 'gold' THEN 'no'"))
    plans = [{"a": 1, "plan": plan} for plan in ("gold", "basic", "new")]
    assert treegen.predict(model, plans) == ["no", "no", "review"]


@pytest.mark.parametrize("objective", ["label", "probability"])
def test_an_override_whose_rows_weigh_nothing_has_counts_and_no_probabilities(case, objective):
    data = table().with_columns(w=(pl.col("b") <= 90).cast(int))
    written = case("WHEN b > 90 THEN 'no'")
    model = treegen.train(data, "y", weight="w", overrides=written, objective=objective)
    taken, leaf = Counter(data.filter(w=0)["y"]), rules(model)[0].leaf
    assert (leaf.counts, leaf.probabilities) == ((taken["no"], taken["yes"]), ())
    assert loads(to_text(model).encode(), "m.json") == model
    assert np.isnan(treegen.predict_proba(model, [{"a": 1, "b": 99, "plan": "gold"}])).all()
    assert all(result.ok for result in treegen.verify(model, ["python", "sqlite", "json"]))
    assert f"({leaf.rows} rows, {taken['no']} right)" in str(model)
    for to in ("markdown", "mermaid", "json"):
        assert "0.0% yes" not in treegen.compile(model, to)
    assert not treegen.diff(model, model, data).changes
    assert not treegen.drift(model, data).drifted


@pytest.mark.parametrize("shape", ["tree", "list"])
@pytest.mark.parametrize("seed", range(4))
def test_a_category_that_is_gone_keeps_its_answer_or_is_unseen(shape, seed):
    def month(*regions):
        region = rng.choice(regions, 3000)
        is_denied = rng.random(3000) < np.where(np.isin(region, ["EU", "US"]), 0.9, 0.1)
        return pl.DataFrame({"region": region, "y": np.where(is_denied, "deny", "approve")})

    rng = np.random.default_rng(seed)
    model = treegen.train(month("EU", "UK", "US"), unseen="review", shape=shape)
    assert treegen.classify(model, {"region": "US"}) == "deny"
    for _ in range(2):
        model = treegen.train(month("EU", "UK", "MX"), old=model)
        assert treegen.classify(model, {"region": "US"}) in ("deny", "review")
