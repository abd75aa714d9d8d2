"""What `treegen diff` prints."""

import json
import subprocess
import sys
from dataclasses import replace

import treegen
from tests.engines import program
from tests.review.pages import AWKWARD, parse_markdown
from tests.review.trees import cut
from treegen.formats.nested import from_dict
from treegen.model.describing.wording import operand_in_words, value_in_words
from treegen.review.diff import diff
from treegen.review.diff_json import as_json
from treegen.review.diff_report import as_markdown, as_text

OLD = from_dict(cut("age", 30, "no", "yes"))
NEW = from_dict(
    cut("age", 35, "no", {"plan": {"pro": "maybe", ("not in", ("pro",), "or missing"): "yes"}})
)
TABLE = "age,plan,label\n20,pro,no\n31,pro,no\n40,pro,maybe\n50,pro,yes\n60,basic,yes\n"


def test_text(run, tmp_path):
    treegen.save(OLD, tmp_path / "old.json")
    treegen.save(NEW, tmp_path / "new.json")
    (tmp_path / "rows.csv").write_text(TABLE)
    result = run("diff", "old.json", "new.json", "--data", "rows.csv")
    assert result.returncode == 1
    assert result.stdout == (
        "Model diff: the label changes in 2 regions\n"
        "Rows changed: 3 of 5 (60.0%)\n"
        "Accuracy: 60.0% -> 80.0%\n"
        "Features added: plan\n"
        "Classes added: maybe\n"
        "Rules: 2 -> 3 (3 added, 2 gone)\n"
        "\n"
        "yes -> maybe (2 rows)\n"
        "  when age > 35\n"
        "   and plan = pro\n"
        "  e.g. age = 36, plan = pro\n"
        "\n"
        "yes -> no (1 row)\n"
        "  when 30 < age <= 35\n"
        "  e.g. age = 35\n"
    )


def test_json(tmp_path):
    (tmp_path / "rows.csv").write_text(TABLE)
    report = json.loads(as_json(diff(OLD, NEW, tmp_path / "rows.csv"), limit=1))
    assert (report["equivalent"], report["rows_changed"], report["regions_omitted"]) == (
        False,
        3,
        1,
    )
    assert report["accuracy"] == {"old": 0.6, "new": 0.8}
    assert report["features"] == {"before": 1, "after": 2, "added": ["plan"], "gone": []}
    assert report["regions"] == [
        {
            "old": "yes",
            "new": "maybe",
            "when": [{"feature": "age", "gt": 35}, {"feature": "plan", "in": ["pro"]}],
            "example": {"age": 36, "plan": "pro"},
            "rows": 2,
        }
    ]
    assert json.loads(as_json(diff(OLD, OLD)))["regions"] == []


def test_an_example_past_the_largest_double_is_valid_json():
    result = diff(from_dict(cut("x", sys.float_info.max, "a", "b")), from_dict("a"))
    assert json.loads(as_json(result))["regions"][0]["example"] == {"x": "inf"}


def test_a_lost_missing_token_is_explained(cli, tmp_path):
    tolerant = replace(OLD, features=(replace(OLD.features[0], missing=("NA",)),))
    treegen.save(tolerant, tmp_path / "old.json")
    treegen.save(OLD, tmp_path / "new.json")
    text = cli("diff", "old.json", "new.json", code=1).stdout
    assert "age was a number, with 'NA' for missing; now a number" in text
    report = json.loads(cli("diff", "old.json", "new.json", "--format", "json", code=1).stdout)
    assert (report["equivalent"], report["complete"]) == (False, False)
    assert (report["read_differently"], report["regions"]) == (["age"], [])


def test_a_condition_with_or_is_bracketed_beside_another():
    old = from_dict(cut("a", 1.5, cut("b", 2, "no", "yes"), "no"))
    assert "  when (a <= 1.5 or missing)\n   and b > 2\n" in as_text(diff(old, from_dict("no")))
    assert "  when age <= 30 or missing\n" in as_text(diff(OLD, from_dict("yes")))


def test_a_share_is_never_rounded_to_none_or_all():
    rows = [{"age": 20, "label": "no"}] * 49_999 + [{"age": 40, "label": "yes"}]
    text = as_text(diff(OLD, from_dict("no"), rows))
    assert "Rows changed: 1 of 50,000 (0.002%)\nAccuracy: 100.0% -> 99.998%\n" in text


def test_labels_that_look_alike_are_quoted():
    assert "1 -> '1'\n  when always" in as_text(diff(from_dict(1), from_dict("1")))


def test_a_long_list_is_cut_with_a_count():
    text = as_text(diff(from_dict({"c": {f"c{i}": i for i in range(50)}}), from_dict(None)))
    assert text.count("  when ") == 20
    assert text.endswith("... and 30 more regions.\n")


def test_names_stay_text_in_markdown():
    for name in AWKWARD:
        page = as_markdown(diff(from_dict({name: {name: name}}), from_dict(None)))
        _, prose, rows = parse_markdown(page)
        words = value_in_words(name)
        when = f"{operand_in_words(name)} = {operand_in_words(name)}"
        assert rows == [[[words], ["(no answer)"], [when], [f"{words} = {words}"]]]
        assert not set(prose) & set("@#|$`*[東")


def test_markdown_fits_a_comment():
    long = "東" * 5000
    tree = {long: {f"{long}{i}": f"{i}{long}" for i in range(300)}}
    page = as_markdown(diff(from_dict(tree), from_dict(None)), limit=300)
    shown = len(parse_markdown(page)[2])
    assert len(page.encode()) < 65_536
    assert shown > 5 and page.endswith(f"... and {300 - shown} more regions.\n")


def test_git_revisions(run, tmp_path):
    program("git")

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True
        )

    treegen.save(OLD, tmp_path / "models/m.json")
    git("init")
    git("add", ".")
    git("commit", "-m", "Add the model")
    assert run("diff", "HEAD:models/m.json", "models/m.json").returncode == 0
    treegen.save(NEW, tmp_path / "models/m.json")
    assert "no -> yes" in run("diff", "models/m.json", "HEAD:models/m.json").stdout
    absent = run("diff", "HEAD:other.json", "models/m.json")
    assert absent.returncode == 2
    assert absent.stderr.startswith("error: HEAD:other.json: no such file, and git says")


def test_without_data_no_table_library_is_loaded(run, tmp_path):
    (tmp_path / "tree.json").write_text('{"c": {"p": "a"}}')
    result = run("diff", "tree.json", "tree.json", "--default", "b", python=["-v"])
    assert result.returncode == 0 and "equivalent" in result.stdout
    assert "import 'typer'" in result.stderr
    assert "import 'numpy'" not in result.stderr and "import 'polars'" not in result.stderr


def test_output_replaces_a_report_but_not_a_model(run, tmp_path):
    treegen.save(OLD, tmp_path / "old.json")
    for form in ("text", "markdown", "json"):
        assert run("diff", "old.json", "old.json", "--format", form, "-o", "out").returncode == 0
    assert "is an input" in run("diff", "old.json", "old.json", "-o", "old.json").stderr
