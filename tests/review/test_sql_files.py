import json
import subprocess
from pathlib import Path

import pytest

import treegen
from tests.trees import from_sql
from treegen.errors import TreegenError

ORDERS = """{{ config(materialized='table') }}
select
    case
        when o.total >= {{ var('large') }} then 'large'
        when lower(o.source) = 'web' then 'online'
        else o.source
    end as tier,
    case when o.age < 18 then 'minor' else 'adult' end as band,
    case {% for s in sizes %} when size = {{ s }} then 1 {% endfor %} end as sized
from {{ ref('orders') }} o join customers c using (id)
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Commits orders.sql, and gives a function that edits the working copy."""
    monkeypatch.chdir(tmp_path)
    Path("orders.sql").write_text(ORDERS)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Orders"]):
        subprocess.run([*git, *command], check=True)

    def edit(old, new):
        text = Path("orders.sql").read_text()
        assert old in text
        Path("orders.sql").write_text(text.replace(old, new))

    return edit


def test_layout_and_comments_change_nothing(edit, run):
    edit("lower(o.source) = 'web'", "'web' = LOWER( o.source ) -- the shop\n")
    edit("{{ var('large') }}", "{{var( 'large' )}}")
    edit("select", "SELECT /* all */")
    result = run("diff", "HEAD:orders.sql", "orders.sql")
    assert result.returncode == 0
    assert result.stdout.splitlines()[:2] == [
        (
            "Model diff: of 3 CASEs, 1 could not be read, 2 equivalent, "
            "assuming that each {{ ... }} is one bracketed value"
        ),
        "Equivalent: tier, band",
    ]
    assert "sized, and its SQL is the same. In the new file: line 10: a {%" in result.stdout
    assert "rest of the file" not in result.stdout


def test_one_report_has_every_case(edit, run):
    edit("< 18", "< 21")
    edit("as tier,", "as tier, case when vip then 1 end as vip,")
    result = run("diff", "HEAD:orders.sql", "orders.sql")
    assert result.returncode == 1
    assert "Changed: band\nAdded: vip\nEquivalent: tier\n" in result.stdout
    assert "CASE band: the label changes in 1 region" in result.stdout
    assert "adult -> minor\n  when 18 <= age < 21" in result.stdout
    assert "rest of the file" not in result.stdout
    assert "Dropped: vip" in run("diff", "orders.sql", "HEAD:orders.sql").stdout
    page = run("diff", "HEAD:orders.sql", "orders.sql", "--format", "markdown").stdout
    assert "- Added: `vip`" in page
    assert "#### `band`: the label changes in 1 region" in page
    document = json.loads(run("diff", "HEAD:orders.sql", "orders.sql", "--format", "json").stdout)
    assert (document["equivalent"], document["added"]) == (False, ["vip"])
    assert [each["equivalent"] for each in document["cases"].values()] == [True, False]


@pytest.mark.parametrize("column", ["", "#band"])
@pytest.mark.parametrize(
    "change", [("join", "left join"), ("'table'", "'view'"), ("\nfrom", "{% x %} from")]
)
def test_the_report_says_when_the_rest_changed(edit, run, column, change):
    edit(*change)
    result = run("diff", f"HEAD:orders.sql{column}", "orders.sql")
    assert result.returncode == 0
    assert "The rest of the file changed too" in result.stdout


def test_an_edit_that_cannot_be_read_fails_the_diff(edit, run):
    edit("in sizes", "in other_sizes")
    result = run("diff", "HEAD:orders.sql", "orders.sql")
    assert result.returncode == 1
    assert "Not read: sized, and its SQL changed" in result.stdout


def test_a_new_namesake_does_not_shift_the_others(edit, run):
    edit("select", "select case when x then 1 end as band,")
    assert (
        "Added: band.1\nEquivalent: tier, band.2\n"
        in run("diff", "HEAD:orders.sql", "orders.sql").stdout
    )


def test_a_region_that_rests_on_an_expression_is_marked(edit, run):
    edit("'web'", "'Web'")
    sides = "HEAD:orders.sql#tier", "orders.sql#tier"
    text = run("diff", *sides).stdout
    assert "the label may change in 2 regions, assuming" in text
    assert "online -> the value of o.source" in text
    assert text.count("so this may hold for no real row") == 2
    assert "may hold for no real row" in run("diff", *sides, "--format", "markdown").stdout
    region = json.loads(run("diff", *sides, "--format", "json").stdout)["regions"][0]
    assert {"sql": "o.source"} in (region["old"], region["new"])
    assert "lower(o.source)" in region["rests_on"]


def test_a_region_before_any_expression_is_not_marked():
    case = "CASE WHEN age < {} THEN 'a' WHEN age < 30 THEN 'b' WHEN f(x) THEN 'c' END"
    diff = treegen.diff(from_sql(case.format(18)), from_sql(case.format(21)))
    assert [diff.rests_on(change) for change in diff.changes] == [()]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("a.x > 1 THEN 1", "b.x > 1 THEN 1", "x was a number, of a; now a number, of b"),
        ("a - b > 1 THEN 1", '"a - b" > 1 THEN 1', "was a number, computed; now a number"),
        ("x THEN amount", "x THEN 'amount'", "the value of amount -> amount"),
        ("f(x, 'a') THEN 1", "f(x, 'A') THEN 1", "may change"),
        ("xs[ys[1]] THEN x // 12\n", "xs[ys[1]] THEN x // 6\n", "may change"),
        ("x & 4 THEN 1", "(x & 4) = TRUE THEN 1", "may change"),
        ("y = (s LIKE 'a') THEN 1", "y = s LIKE 'a' THEN 1", "may change"),
        ("v:a = 1 THEN 1", "v:A = 1 THEN 1", "may change"),
        (
            "d = '2024-01-01' THEN 1",
            "d = '2024-1-1' THEN NULL WHEN d = '2024-01-01' THEN 1",
            "Not certain: d is compared with '2024-01-01' and with '2024-1-1'",
        ),
    ],
)
def test_cases_that_only_look_alike_are_not_equivalent(old, new, words):
    diff = treegen.diff(from_sql(f"CASE WHEN {old} END"), from_sql(f"CASE WHEN {new} END"))
    assert not diff.equivalent
    assert words in str(diff)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f(x) = 1 THEN 1 WHEN f(x) = 2 THEN y + 1", "F(X) = 2 THEN (y+1) WHEN f(x) = 1 THEN 1"),
        ("a > b OR t NOT LIKE 'a%' THEN 1", "NOT t LIKE 'a%' OR b < a THEN 1"),
        ("t IN ('Y', 'y') AND b THEN 1", "b AND t IN ('y', 'Y') THEN 1"),
        ("a.x > 1 THEN 1", "a.x > 1 OR b.x > 1 AND FALSE THEN 1"),
    ],
)
def test_a_rewrite_around_expressions_is_equivalent(old, new):
    assert treegen.diff(
        from_sql(f"CASE WHEN {old} END"), from_sql(f"CASE WHEN {new} END")
    ).equivalent


def test_prove_takes_the_expressions_of_a_case(edit, run):
    when = "o.total >= {{ var('large') }}"
    result = run("prove", "HEAD:orders.sql#tier", "--when", when, "--always", "large")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith(", assuming that each {{ ... }} is one bracketed value\n")
    assert treegen.prove("orders.sql#tier", "LOWER(o.source) = 'web'", never="other")
    assert treegen.prove("orders.sql#band", "age < 10", always="minor")
    assert treegen.prove("orders.sql#band", "o.age < 10", always="minor")
    assert not treegen.prove("orders.sql#band", "c.age < 10", always="minor")


def test_a_computed_result_may_be_any_label_or_number():
    model = from_sql("CASE WHEN x < 0 THEN 0 ELSE x END")
    for claim in ({"never": 0}, {"always": 0}, {"never": 7}, {"at_least": 0}):
        proof = treegen.prove(model, "x > 0", **claim)
        assert (proof.holds, proof.rests_on) == (False, ("x",))
        assert str(proof).startswith("Not proved: ")
    assert treegen.prove(model, "x < 0", at_most=0)


def test_a_claim_is_not_proved_in_another_spelling_of_a_date():
    model = from_sql("CASE WHEN d = '2024-01-01' THEN 'closed' ELSE 'open' END")
    assert "an engine may take for one value" in str(
        treegen.prove(model, "D = '2024-1-1'", never="closed")
    )
    assert treegen.prove(model, "d = '2024-01-02'", never="closed")


@pytest.mark.parametrize(
    "command",
    [
        "compile orders.sql#tier",
        "predict orders.sql#tier rows.csv",
        "evaluate orders.sql#tier rows.csv",
        "drift orders.sql#tier rows.csv",
        "verify orders.sql#tier",
        "show orders.sql#tier --as dict",
        "edit orders.sql#tier -o x.model.json",
        "train rows.csv --overrides orders.sql#tier",
        "train rows.csv --from orders.sql#tier",
        "diff orders.sql#tier orders.sql#tier --data rows.csv",
    ],
)
def test_whatever_answers_rows_refuses_and_names_the_expression(edit, run, command):
    Path("rows.csv").write_text("total,tier\n1,large\n2,online\n")
    result = run(*command.split())
    assert result.returncode == 2
    assert "cannot compute \"o.total >= {{ var('large') }}\"" in result.stderr


def test_the_library_refuses_too(edit):
    model = treegen.load("orders.sql#tier")
    for call in (treegen.compile, treegen.Model.to_dict, lambda each: treegen.save(each, "x.json")):
        with pytest.raises(TreegenError, match="cannot compute"):
            call(model)
    assert "value of o.source" in model._repr_mimebundle_().popitem()[1]


def test_a_plain_case_runs_from_its_file(edit, run):
    Path("rows.csv").write_text("age,band\n12,minor\n30,adult\n")
    assert treegen.predict("orders.sql#band", "rows.csv") == ["minor", "adult"]
    assert treegen.evaluate(Path("orders.sql#band"), "rows.csv").accuracy == 1
    assert "FROM `orders`" in run("compile", "orders.sql#band", "--to", "sql").stdout
    result = run("compile", "orders.sql#band", "-o", "orders.sql", "--force")
    assert "is an input of this run" in result.stderr


def test_treegen_toml_lists_a_case_by_its_name(edit, run):
    Path("treegen.toml").write_text(
        """[[model]]
file = "orders.sql#tier"
require = [{ when = "lower(o.source) = 'web'", never = "offline" }]

[[model]]
file = "orders.sql#band"
column_types = ["age: integer"]
require = [{ when = "age > 17", always = "adult" }]
output = [{ to = "python", file = "band.py" }]
"""
    )
    assert run("generate").returncode == run("check").returncode == 0
    edit("< 18", "<= 17")
    assert run("diff", "HEAD:orders.sql", "orders.sql").returncode == 0
    edit("'online'", "'offline'")
    assert "orders.sql#tier: breaks requirement 1" in run("check").stdout
    Path("treegen.toml").write_text(
        '[[model]]\nfile = "orders.sql#band"\noutput = [{ to = "sql", file = "orders.sql" }]'
    )
    assert "would replace a model or an input" in run("generate", "--force").stderr
