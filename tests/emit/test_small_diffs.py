"""Generated code and SQL suit a review: a small change gives a small diff, and lines are short."""

import re
from difflib import ndiff

import pytest

import treegen
from tests.engines import EXAMPLES
from tests.trees import from_sql
from treegen.model.assembling.cutoffs import with_cutoff
from treegen.model.assembling.overrides import with_overrides
from treegen.sql.dialects import DIALECTS

LANGUAGES = ["python", "javascript", "typescript", "java", "go", "c", "dbt"]
TARGETS = [*LANGUAGES, *DIALECTS]
# A leaf returns its label, its probability and its rule.
SHAPES = ["label", "label,probability", "label,probability,rule,reason"]
MODELS = {path.parent.name: treegen.load(path) for path in sorted(EXAMPLES.glob("*/*.model.json"))}
CHURN = MODELS["churn"]
FIRST = "WHEN months > 60 THEN 'no'"
SECOND = "WHEN months < 1.25 THEN 'yes'"


def lines(model, target, **settings):
    """With every fingerprint alike."""
    if target in DIALECTS:
        text = treegen.compile(model, "sql", dialect=target, **settings)
    else:
        text = treegen.compile(model, target, **settings)
    return text.replace(re.search(r"model (\w{12})", text)[1], "0" * 12).splitlines()


def diff(old, new, target, outputs):
    """The lines that go, and those that come."""
    before, after = (lines(each, target, outputs=outputs, counts=False) for each in (old, new))
    marked = list(ndiff(before, after))
    return ([line[2:] for line in marked if line[0] == mark] for mark in "-+")


def overridden(*whens):
    return with_overrides(CHURN, from_sql(f"CASE {' '.join(whens)} END", None))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "old", [CHURN, with_cutoff(CHURN, 0.8), with_cutoff(overridden(FIRST), 0.8)]
)
def test_a_new_cutoff_changes_one_line(target, old):
    gone, come = diff(old, with_cutoff(old, 0.05), target, "label,probability")
    assert len(gone) == len(come) == 1
    assert "0.05" in come[0] or "5e-2" in come[0]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("outputs", SHAPES)
@pytest.mark.parametrize("whens", [(FIRST, SECOND), (SECOND, FIRST)])
def test_a_further_override_only_adds_lines(target, outputs, whens):
    gone, come = diff(overridden(FIRST), overridden(*whens), target, outputs)
    assert not gone
    assert any("1.25" in line for line in come)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("outputs", SHAPES)
def test_the_first_override_leaves_the_tree_alone(target, outputs):
    gone, come = diff(CHURN, overridden(FIRST), target, outputs)
    tree = re.compile(r"annual|plus|3\.5|6\.5|2695|772|8748|7843|7563")
    assert not list(filter(tree.search, gone))
    assert any("60" in line for line in come)


def is_one_column(line, model):
    """A column of a query keeps to one line, however long its name."""
    names = [name for name in model.tested if len(name) > 8 and line.count(name) > 1]
    return " AS " in line and any(len(line.replace(name, name[:8])) <= 100 for name in names)


@pytest.mark.parametrize("target", [*TARGETS, "pytest"])
def test_no_line_of_an_example_passes_100_columns(target):
    long = [
        line
        for name, model in MODELS.items()
        for outputs in (["label", "label,rule,reason"] if model.predicts_mean else SHAPES)
        for line in lines(model, target, outputs=outputs, name=name)
        if len(line.expandtabs(4)) > 100 and not is_one_column(line, model)
    ]
    assert not long


@pytest.mark.parametrize("target", ["python", "pytest", "c"])
@pytest.mark.parametrize("outputs", SHAPES)
def test_many_short_names_make_no_long_line(target, outputs):
    rows = [[f"city {n}", f"class {n % 12}"] for n in range(120)] * 3
    tests = " AND ".join(f"(a{n} > 1 OR b{n} < 2)" for n in range(9))
    cities = ", ".join(f"'city {n}'" for n in range(20))
    override = from_sql(f"CASE WHEN {tests} AND city IN ({cities}) THEN 'class 1' END", None)
    model = with_overrides(treegen.train(rows, columns=["city", "y"]), override)
    assert not [line for line in lines(model, target, outputs=outputs) if len(line) > 100]
