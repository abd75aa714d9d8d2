"""The page about a model, and what the model keeps for it."""

import json
import re
from html.parser import HTMLParser

import polars as pl
import pytest

import treegen
from tests.scoring.samples import houses, loans
from treegen.model.rules import rule_in_words, rules
from treegen.scoring.evaluator import rendered

KINDS = {
    "label": {"objective": "label"},
    "probability": {"objective": "probability", "cutoff": 0.3},
    "list": {"shape": "list"},
    "mean": {"target": "price", "objective": "mean", "only": ["area", "zone"], "max_leaves": 6},
}


class Page(HTMLParser):
    def __init__(self, result, whole=True):
        super().__init__()
        self.tags, self.attributes, self.text, self.rows = [], set(), "", []
        self.source = rendered(result, "html") if whole else result._repr_html_()
        self._in_cell = False
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell = self._in_cell and tag != "td"

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data


def rows_for(kind, seed):
    return houses(1000, seed).drop_nulls() if kind == "mean" else loans(2000, seed)


@pytest.fixture(scope="module", params=KINDS)
def trained(request):
    """A model, the rows that it was trained on, and new ones."""
    seen, new = (rows_for(request.param, seed) for seed in (0, 1))
    return treegen.train(seen, **KINDS[request.param]), seen, new


def test_the_page_names_the_model_and_the_table(trained, cli, tmp_path):
    model, _, new = trained
    treegen.save(model, tmp_path / "risk.model.json")
    new.write_csv(tmp_path / "march.csv")
    page = cli("evaluate", "risk.model.json", tmp_path / "march.csv", "--format", "html").stdout
    assert "risk.model.json" in page and "march.csv" in page and str(tmp_path) not in page
    [fingerprint] = re.findall(r"(\w+), as at the top", page)
    assert all(fingerprint in treegen.compile(model, to=form) for form in ("python", "sql"))


def test_the_page_has_the_held_out_figures_that_training_printed(cli, tmp_path):
    loans(2000, 0).with_columns(customer_id=pl.int_range(2000), note=1).write_csv(
        tmp_path / "l.csv"
    )
    options = "--target", "outcome", "--cutoff", "0.3", "--ignore", "note", "--increasing", "debt"
    printed = cli("train", "l.csv", *options, "-o", "m.json").stderr
    model = treegen.load(tmp_path / "m.json")
    page = Page(treegen.evaluate(model, loans(500, 1)))
    line = next(line for line in printed.splitlines() if line.startswith("Held-out"))
    assert line in page.text
    assert "customer_id (" in page.text and "note (on request)" in page.text
    assert [row[0] for row in page.rows if row[-1:] == ["current"]] == ["0.3"]


def test_a_rule_has_one_number_everywhere(trained, cli, tmp_path):
    model, _, new = trained
    every = rules(model)
    assert [rule.number for rule in every] == list(range(1, len(every) + 1))
    result = treegen.evaluate(model, new)
    assert [(r.number, r.id) for r in result.rules] == [(r.number, r.id) for r in every]
    page = Page(result)
    treegen.save(model, tmp_path / "m.json")
    listed = cli("show", "m.json", "--as", "rules").stdout
    for rule in every:
        assert [str(rule.number), rule_in_words(rule)] in [row[:2] for row in page.rows]
        assert re.search(rf"^ *{rule.number}  {rule.id} ", str(result), re.MULTILINE)
    numbers = sorted(rule.number for rule in every)
    shown = [listed, cli("show", "m.json").stdout, page.text]
    for text in (*shown, *(treegen.compile(model, to=form) for form in ("dot", "mermaid"))):
        assert (
            sorted({int(n) for n in re.findall(r"(?m)(?:rule |^(?=\d+\. ))(\d+)", text)}) == numbers
        )


def test_the_table_of_training_is_told(trained):
    model, seen, new = trained
    other = treegen.train(new, model.target, objective=model.objective, only=list(model.tested))
    assert "too good" in str(treegen.evaluate(model, seen))
    assert "too good" not in str(treegen.evaluate(model, new))
    for rows, sides in ((seen, ("old",)), (new, ("new",)), (seen[1:], ())):
        result = treegen.diff(model, other, rows)
        assert result.impact.trained_on == sides
        assert ("too good" in str(result)) == bool(sides)


def test_the_model_file_keeps_the_held_out_figures(trained, tmp_path):
    model, _, new = trained
    treegen.save(model, tmp_path / "m.json")
    held_out = treegen.load(tmp_path / "m.json").held_out
    assert held_out == model.held_out
    [name] = [name for name in ("accuracy", "auc", "r2") if getattr(held_out, name) is not None]
    on_new_rows = getattr(treegen.evaluate(model, new), name)
    assert getattr(held_out, name) == pytest.approx(on_new_rows, abs=0.05)


@pytest.mark.parametrize(
    "edit",
    [
        ('"label": "repaid"', '"label": "default"'),
        (r'"estimate": \[.*?\]', '"estimate": [0.5, 0.5]'),
    ],
)
def test_an_answer_edited_by_hand_ends_the_held_out_figures(tmp_path, edit):
    path = tmp_path / "m.json"
    treegen.save(treegen.train(loans(2000, 0), objective="label"), path)
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True))
    assert treegen.load(path).held_out is not None
    path.write_text(re.sub(*edit, path.read_text()))
    assert treegen.load(path).held_out is None
    assert "has no held-out figures" in Page(treegen.evaluate(path, loans(50, 1))).text


def test_users_text_stays_text_and_nothing_is_fetched(tmp_path):
    odd = '</title><script src="x">$a$ & "><img onerror=1>'
    rows = pl.DataFrame({f"x{odd}": ["a", odd, odd] * 9, f"y{odd}": [odd, "no", "no"] * 9})
    rows.write_csv(path := tmp_path / "<img src=x>.csv")
    result = treegen.evaluate(treegen.train(rows), path, by=f"x{odd}")
    for page in (Page(result), Page(result, whole=False)):
        assert not {"script", "img", "link", "iframe"} & set(page.tags)
        assert not {"src", "href", "onerror"} & page.attributes
        assert "url(" not in page.source and "@import" not in page.source
        assert (page.tags.count("svg"), page.tags.count("circle")) == (2, 2)
        assert f"'x{odd}' != a or missing" in page.text and path.name in page.text
    assert "html" not in Page(result, whole=False).tags


def test_a_label_that_only_an_override_gives_moves_no_baseline(lender, tmp_path):
    (tmp_path / "o.sql").write_text("CASE WHEN debt > 1e9 THEN 'review' END")
    rows, edited = loans(500, 1), treegen.edit(lender, overrides=tmp_path / "o.sql")
    plain, overridden = (treegen.evaluate(model, rows) for model in (lender, edited))
    assert overridden.baselines == pytest.approx(plain.baselines)


def test_a_case_has_no_overrides_and_needs_events(tmp_path):
    (tmp_path / "c.sql").write_text("CASE WHEN debt > 7000 THEN 'default' ELSE 'repaid' END")
    rows = loans(40, 1)
    result = treegen.evaluate(tmp_path / "c.sql", rows, "outcome")
    assert "override" not in Page(result).text
    assert result.too_small


def test_each_side_of_a_diff_is_matched_under_its_own_counts():
    rows = loans(600, 0).with_columns(n=pl.int_range(600) % 3 + 1)
    plain, counted = (
        treegen.train(rows, "outcome", ignore=["n"]),
        treegen.train(rows, "outcome", count="n"),
    )
    assert treegen.diff(plain, counted, rows).impact.trained_on == ("old", "new")


def test_a_share_that_the_overrides_fill_flags_no_learned_leaf(tmp_path):
    (tmp_path / "o.sql").write_text("CASE WHEN debt < 3100 THEN 'default' END")
    rows = loans(2000, 0)
    model = treegen.train(rows, overrides=tmp_path / "o.sql", flag=0.1)
    assert treegen.evaluate(model, rows).flagged == pytest.approx((rows["debt"] < 3100).mean())
