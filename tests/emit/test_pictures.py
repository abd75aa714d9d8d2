"""The Markdown page and the pictures. SVG is drawn by the real Graphviz."""

import html
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import treegen
from tests import trees
from tests.engines import program
from tests.review.pages import AWKWARD, parse_markdown
from tests.review.trees import cut
from treegen.emit.lowering.picture import notebook_bundle
from treegen.errors import TreegenError
from treegen.model import Cut, Feature, Model, Node
from treegen.model.describing.wording import operand_in_words, value_in_words
from treegen.model.importance import feature_importances
from treegen.system.files import is_generated

PICTURES = ("markdown", "mermaid", "dot", "svg")


@pytest.fixture(scope="module")
def weather():
    return treegen.train(Path(__file__).parents[2] / "examples/weather/weather.csv")


def drawn(model, **options):
    program("dot")
    svg = ElementTree.fromstring(treegen.compile(model, "svg", **options))
    return [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]


def balanced(depth, low=0):
    if not depth:
        return low % 2
    middle = low + 2 ** (depth - 1)
    return cut("x", middle, balanced(depth - 1, low), balanced(depth - 1, middle))


def test_importance_is_the_share_of_gain(weather):
    # The textbook's gain for outlook is 0.2467 of 0.9403 bits, and the tree gains them all.
    shares = feature_importances(weather)
    assert shares["outlook"] == pytest.approx(0.2467 / 0.9403, abs=1e-3)
    assert shares["temperature"] == 0 and sum(shares.values()) == pytest.approx(1)
    assert feature_importances(treegen.from_dict(cut("x", 1, "a", "b"))) == {"x": 0}


@pytest.mark.parametrize("to", PICTURES)
def test_every_picture_is_signed_and_can_drop_its_counts(weather, to):
    if to == "svg":
        program("dot")
    assert is_generated(treegen.compile(weather, to).encode()[:80])
    assert "4 of 4 rows" in treegen.compile(weather, to)
    assert not re.search(r"\d rows|\d%|Rows", treegen.compile(weather, to, counts=False))
    assert "lonely" in treegen.compile(treegen.from_dict("lonely"), to)


def test_the_page(weather):
    page = treegen.compile(weather, "markdown")
    assert "| `outlook = overcast` | `yes` | 4 | 100.0% |" in page
    assert "| `outlook` | text | 26.2% |" in page
    assert f"```mermaid\n{treegen.compile(weather, 'mermaid')}```" in page


def test_the_page_says_where_missing_and_unseen_values_go(weather):
    page = treegen.compile(weather, "markdown")
    assert "| `outlook = sunny`<br>and `(humidity != normal or missing)` |" in page
    assert '|"rainy<br>or other<br>or missing"|' in page


def test_an_arrow_names_only_what_can_come_that_far():
    tree = {"c": {("in", ("p", "other")): {"c": {"other": "a"}}}}
    arrows = re.findall(r'-->\|"(.*)"\|', treegen.compile(treegen.from_dict(tree, "z"), "mermaid"))
    assert arrows == ["'other', p", "'other'", "p", "other<br>or missing"]


def test_a_list_that_the_table_cuts_is_given_whole():
    rows = [{"c": f"c{i:02}", "y": i % 2} for i in range(40)] * 20
    page = treegen.compile(treegen.train(rows, target="y"), "markdown")
    assert "... 8 more}` (list 1)" in page
    assert "... 8 more} or missing` (list 1)" in page
    assert "1. " + ", ".join(f"`c{i:02}`" for i in range(1, 40, 2)) + "\n" in page


def test_a_probability_model_shows_rates():
    nodes = (
        Node(counts=(950, 50), split=Cut("x", (1,), 0), children=(1, 2)),
        Node("no", (872, 28)),
        Node("no", (78, 22)),
    )
    features = (Feature("x", "number", False),)
    model = Model("y", ("no", "yes"), features, nodes, objective="probability", positive="yes")
    page = treegen.compile(model, "markdown")
    high = page.index("| `x > 1` | `no` | 100 | 10.0% | 22.0% | 4.4x |")
    assert high < page.index("| `x <= 1 or missing` | `no` | 900 | 90.0% | 3.1% | 0.6x |")
    assert re.findall("fill:(#.*)", page)[1:] == ["#fef1e6", "#f59a4c"]
    texts = drawn(model)
    assert {"y: 2 leaves from 1,000 rows, 5.0% yes", "22.0% yes, 4.4x", "10.0% of rows"} < set(
        texts
    )
    assert "%" not in "".join(drawn(model, counts=False))
    assert "4.4x" not in treegen.compile(replace(model, objective="label"), "markdown")


def test_a_threshold_just_below_a_short_number():
    model = treegen.from_dict(cut("x", 17.999999999999996, "a", "b"))
    assert {"< 18", "≥ 18"} < set(drawn(model))


def test_a_long_table_is_cut_with_a_count():
    page = treegen.compile(treegen.from_dict(balanced(9)), "markdown")
    assert len(re.findall(r"^\| \d+\. r\w{8} ", page, re.MULTILINE)) == 500
    assert "leaves out 12 of them" in page


def test_arrows():
    ranges = {("<=", 1): "a", (">", 1, "<=", 2): "b", (">", 2): "c", ("missing",): "d"}
    assert {"≤ 1", "> 1 and ≤ 2", "> 2", "missing"} < set(drawn(treegen.from_dict({"x": ranges})))
    tree = {"c": {"p": "a"}}
    assert sorted(drawn(treegen.from_dict(tree))) == ["a", "c", "label: 1 leaf", "p", "rule 1"]
    assert {"other", "or missing", "z"} < set(drawn(treegen.from_dict(tree, "z")))


def test_a_large_tree_folds():
    model = treegen.from_dict(balanced(8))
    assert drawn(model).count("… 16 leaves") == 16
    assert drawn(model, depth=1).count("… 128 leaves") == 2


def test_a_wide_split_folds_unless_a_depth_is_given():
    model = treegen.from_dict({"c": {f"c{i}": i % 2 for i in range(100)}})
    assert "85 more branches" in drawn(model)
    assert "c99" in drawn(model, depth=1)


@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text(name, monkeypatch):
    model, words = treegen.from_dict({name: {name: name}}, default=name), value_in_words(name)
    operand = operand_in_words(name)
    assert sum(text in (words, operand) for text in drawn(model)) == 4

    labels = re.findall(r'"(.*?)"', treegen.compile(model, "mermaid"))
    assert not set("".join(labels).replace("<br>", "")) & set("|<>`*$\\&[(:%")
    decoded = [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), each) for each in labels]
    assert sum(text.split("<br>")[0] in (words, operand) for text in decoded) == 4

    _, prose, rows = parse_markdown(treegen.compile(model, "markdown"))
    assert rows[0] == [[], [f"{operand} = {operand}"], [words]]
    assert not set(prose) & set("@#|$*[東")

    monkeypatch.setenv("PATH", "")
    text = html.unescape(re.sub(r"<.*?>", "", notebook_bundle(model)["text/html"]))
    assert text.count(words) == 4


def test_a_notebook_gets_svg_from_graphviz(weather):
    program("dot")
    assert weather._repr_mimebundle_() == {"image/svg+xml": treegen.compile(weather, "svg")}


def test_svg_without_graphviz(weather, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(TreegenError, match="SVG needs Graphviz"):
        treegen.compile(weather, "svg")


def test_a_mean_is_shaded_by_its_value():
    leaves = re.findall(
        r'label="(.*)", fillcolor="#(\w+)", style="filled,rounded"',
        treegen.compile(trees.prices(), "dot"),
    )
    palest_first = [label for label, _ in sorted(leaves, key=lambda leaf: leaf[1], reverse=True)]
    assert palest_first == [
        r"0\n6 rows\nrule 1",
        r"182.4\n220 rows\nrule 2",
        r"296.7\n110 rows\nrule 4",
        r"415\n70 rows\nrule 3",
    ]
    assert "1e+300" in drawn(trees.staircase([*trees.MEANS, None]))
    assert "415" in str(notebook_bundle(trees.prices()))


def test_the_page_of_a_mean_speaks_of_no_class():
    page = treegen.compile(trees.prices(), "markdown")
    assert "| `415` | 70 |\n" in page and "share of the variance" in page
    assert not re.search("(?i)classes|confidence|correctly|gain", page)
    assert "Importance" in treegen.compile(replace(trees.prices(), deviation=None), "markdown")
