import csv
import io
import random
import re
import shutil
import subprocess
import zipfile

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from tests import trees
from tests.model.test_solver import ROWS
from tests.scoring.test_ordered import random_model
from treegen.emit.backends.table import as_workbook
from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.model import Feature, Model, Node
from treegen.model.assembling.ordered import Entry, with_ordered
from treegen.model.assembling.overrides import with_overrides
from treegen.model.conditions import Condition
from treegen.model.expressions import Predicate
from treegen.system.files import BLANK_SEAL, is_sealed, sealed
from treegen.verification.probes import text_probes, typed_probes

TEXTS = ["=1+1", "+1", "-x", "@SUM(1)", "007", "7", "1.50", "1,5", "1e5", "TRUE", "false", "5%"]
TEXTS += ["2024-01-02", "1/2", "Mar-5", "SEPT2", "12:30", "missing", "Missing", "any", "-", "not"]
TEXTS += ["not EU", "R and D", "a or b", "or", "is 5", "no answer", "< 18", "1..2", "#N/A", "a;b"]
TEXTS += [" a", "“a”", 'a "b', "'a", "rule", "# type", "_x0041_", "a_x000D_", "$5", "a!", "Err:502"]
TEXTS += ["NULL", "All", "n/a", "in (a)", "like 'a'", *trees.AWKWARD]
NOT_PLAIN = ["EU*", "E?", "EU%", "EU|UK", "EU/UK", "EU & UK", "EU + UK", "A..F", "contains(EU)"]
NOT_PLAIN += ["outside EU"]
NOT_PLAIN += ["except EU", "all but EU", "other than EU", "starts with E", "under 18", "not(EU"]
TEXTS += [*NOT_PLAIN, "not(EU)", "[1..2]", "EU\nUK", "notes", "in stock"]
NUMBERS = [-1, 0, 2.5, 0.38120423768821243, 1e-05, 123456789012, 1e22]


def table(text):
    return loads(text.replace(" / ", "\n").encode(), "t.csv")


def both_ways(model):
    text = treegen.compile(model, "table")
    return loads(text.encode(), "t.csv"), loads(as_workbook(text), "t.xlsx")


def answer(model, row):
    try:
        return repr(treegen.classify(model, row))
    except TreegenError:
        return None


def listing(kind, values, labels):
    """A rule for each value and for each pair, named after it."""
    name = str(values[0])
    feature = Feature(name, kind, True, tuple(sorted(values)))
    groups = [[value] for value in values] + [values[:2], values]
    entries = [
        Entry(
            Predicate(name, Condition(frozenset(group), missing=False)),
            Node(label),
            str(label).strip() or None,
        )
        for group, label in zip(groups, labels * len(groups), strict=False)
    ]
    used = {entry.leaf.label for entry in entries}
    classes = tuple(sorted(used, key=lambda label: (isinstance(label, str), label)))
    return with_ordered(Model(name, classes, (feature,), (Node(),)), entries)


AWKWARD_MODELS = [
    listing("text", TEXTS, TEXTS),
    listing("number", NUMBERS, [*NUMBERS, 1.0, 2**63 + 1]),
    listing("number", [1, 200], [True, "true", 7, "7"]),
]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data())
def test_a_tree_comes_back_with_its_answers(data):
    model = data.draw(trees.any_models(trees.models()))
    rows = [*data.draw(trees.rows(model)), *typed_probes(model), *text_probes(model)]
    from_csv, from_workbook = both_ways(model)
    assert from_csv == from_workbook and from_csv.target == model.target
    for row in rows:
        assert answer(model, row) in (answer(from_csv, row), None)


def test_a_model_of_the_mean_comes_back_as_one():
    means = [*trees.MEANS, *(at / 7 for at in range(1, 1200))]
    for back in both_ways(trees.staircase(means)):
        assert back.predicts_mean
        assert repr([back.nodes[rule.position].label for rule in back.ordered]) == repr(means)
    with pytest.raises(TreegenError, match="row 2, column 'y': 'high' has text where"):
        table("rule,x,y / ,> 1,high / # type,number,mean answer")


def test_ordered_rules_with_ors_come_back_with_their_answers():
    rng = random.Random(0)
    for _ in range(60):
        model = random_model(rng)
        back = table(treegen.compile(model, "table"))
        for row in rng.sample(ROWS, 60):
            assert answer(back, row) == answer(model, row)


@pytest.mark.parametrize("model", AWKWARD_MODELS)
def test_awkward_values_names_and_labels_come_back_and_none_is_a_formula(model):
    for back in both_ways(model):
        assert (back.target, back.ordered) == (model.target, model.ordered)
        assert repr(back.nodes) == repr(model.nodes)
    for row in csv.reader(io.StringIO(treegen.compile(model, "table"))):
        assert not any(re.match(r"\s*([=+@]|-(?![\d.]+$))", cell) for cell in row)


def test_each_text_can_name_a_column():
    for text in TEXTS:
        model = listing("text", [text, "other"], ["a"])
        assert table(treegen.compile(model, "table")).ordered == model.ordered


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("saved_as", ["xlsx", "csv:Text - txt - csv (StarCalc):59,34,76"])
def test_a_spreadsheet_saves_the_same_rules(saved_as, tmp_path):
    for number, model in enumerate(AWKWARD_MODELS):
        text = treegen.compile(model, "table")
        (tmp_path / f"text{number}.csv").write_bytes(text.encode())
        (tmp_path / f"book{number}.xlsx").write_bytes(as_workbook(text))
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'user').as_uri()}", "--headless"]
    office += ["--convert-to", saved_as, "--outdir", tmp_path / "saved"]
    # UTF-8, and with dates and the like recognised, as Excel does.
    as_excel = "--infilter=CSV:44,34,76,1,,1033,false,true"
    subprocess.run([*office, as_excel, *tmp_path.glob("*.csv")], check=True, capture_output=True)
    subprocess.run([*office, *tmp_path.glob("*.xlsx")], check=True, capture_output=True)
    saved = sorted((tmp_path / "saved").iterdir())
    for path, model in zip(saved, AWKWARD_MODELS * 2, strict=True):
        back = treegen.load(path)
        assert (back.ordered, repr(back.nodes)) == (model.ordered, repr(model.nodes))


def test_cells_read_as_a_person_would_write_them(tmp_path):
    (tmp_path / "p.sql").write_text("""CASE
        WHEN age < 18 OR region IS NULL THEN 'deny' -- no minors
        WHEN age BETWEEN 18 AND 65 AND region IN ('EU', 'UK') THEN 'approve'
        WHEN region <> 'EU' THEN NULL ELSE 'review' END""")
    text = treegen.compile(treegen.load(tmp_path / "p.sql"), "table")
    assert text.splitlines()[:-1] == [
        "rule,age,region,label",
        "no minors,< 18,,deny",
        "no minors,,missing,deny",
        ',18..65,"EU, UK",approve',
        ",,not EU,no answer",
        ",,,review",
        '# type,"number, name in any case","text, verbatim, name in any case",text answer',
    ]
    assert is_sealed(text.encode()) and is_sealed(text.replace("\n", "\r\n").encode())
    assert not is_sealed(text.replace("< 18", "< 21").encode())
    assert is_sealed(as_workbook(text))


@pytest.mark.parametrize(
    ("cell", "met", "unmet"),
    [
        ("<5 or >10", [4, 11], [5, 10, None]),
        ("MISSING or ≥ 5 and not 7, 8", [5, 9, None], [4, 7, 8]),
        ("-1..1, 3", [-1, 1, 3], [2, None]),
        ("not 1..2", [0, 3], [1, 2, None]),
        ("[1..10]", [1, 10], [0.9, 10.1, None]),
        ("[1..10)", [1, 9.9], [0.9, 10]),
        ("[1..10[", [1, 9.9], [0.9, 10]),
        ("(1..10]", [1.1, 10], [1, 10.1]),
        ("]-1 .. 1[, (5..6)", [0, 5.5], [-1, 1, 5, 6]),
        ("not([1..10), 20)", [0, 10], [1, 20, None]),
        ("not(< 5)", [5], [4, None]),
        ('not("DE")', ["FR"], ["DE", None]),
        ('NOT ("a, b","c or d", EU)', ["a", "c"], ["a, b", "c or d", "EU"]),
        ("not(EU) or missing", ["UK", None], ["EU"]),
        ("not(null)", ["a"], [None]),
        (
            "non-EU, St. John's, हिन्दी, a_1@b.c",
            ["non-EU", "St. John's", "हिन्दी", "a_1@b.c"],
            ["EU"],
        ),
        ("not missing", ["a"], [None, ""]),
        ("<> a, missing", ["b"], ["a", None]),
        ("“007”, New York", ["007", " New York"], ["7"]),
        ("TRUE", [True, "1"], [False, None]),
    ],
)
def test_conditions(cell, met, unmet):
    model = table(f"\ufeffPolicy;; / ;; / Rule;x;y;# notes / ;{cell};yes;why / ;-;no")
    answers = [treegen.classify(model, {"x": value}) for value in [*met, *unmet]]
    assert answers == ["yes"] * len(met) + ["no"] * len(unmet)


@pytest.mark.parametrize(
    ("kind", "cell"),
    [("number", cell) for cell in ("< 1,5", "1,000", "18-65", "02. Mai", "5%", "1.23457E+11", "x")]
    + [("number", cell) for cell in ("5..1", "> 5 and < 1", "< 1e999", "1, , 2", "< 5 or")]
    + [("text", cell) for cell in ("7", "TRUE", "01/02/24", "Jan-05", "#NAME?", "R and D", "a, 1")]
    + [("text", cell) for cell in ("not a, b or missing", "a, not b", "x < 5", "“a")]
    + [("text", cell) for cell in (*NOT_PLAIN, '"EU\nUK"', "not(a), not(b)", "not()")]
    + [("number", cell) for cell in ("not (1..5)", "[1..5", "(5..5)", "[1, 5]", '"1\n2"')]
    + [("boolean", "WAHR"), ('text {"missing": ["NA"]}', "NA")],
)
def test_a_doubtful_cell_is_refused_with_its_place(kind, cell):
    with pytest.raises(TreegenError, match=r"^t\.csv: row 3, column 'x': "):
        table(f"rule;x;y / ;;a / ;{cell};a / # type;{kind};text answer")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y / 1,a", "not a decision table"),
        ("rule,x,y / ,1,", "row 2, column 'y': it is empty"),
        ("rule,x,y / ,1,a / ,2,7", "row 3, column 'y': '7' has a number"),
        ("rule,x,y / ,EU, UK,a", "row 2: 'a' has no header"),
        ("rule,x,x,y / ,1,2,a", "two columns are headed 'x'"),
        ("rule,x,y,note / ,1,a,why / # type,number,text answer", "'note' comes after the answer"),
        ("rule,x,y / ,1,a / # type,date,answer", "row 3, column 'x': 'date' is not"),
        ("rule,age,decision,notes / a,< 18,deny,legal minimum / b,,approve,", "'# notes'"),
        ("rule,Comment,age,y / a,legal minimum,< 18,deny", "'# Comment'"),
        ("rule,notes,x,y / a,why,1,p / # type,,number,text answer", "'# notes'"),
        ("rule,age,decision,ticket / a,< 18,deny,T1 / b,,approve,T2", "'# ticket'"),
        ("rule,age,tier,reason / a,< 18,low,law / b,> 65,high,", "'# reason'"),
        ("rule,alter,urteil,grund / a,< 18,nein,zu jung / b,,ja,alle anderen", "'# grund'"),
        ('rule,x,y / ,1,"a / b"', "row 2, column 'y': .* is on several lines"),
        ("rule,x,y / #REF!,1,a", "row 2: '#REF!' is a formula's error"),
        ("rule,#N/A,y / ,1,a", "row 1: '#N/A' is a formula's error"),
        ('rule,x,y / ,"1,a', "line 2 is not CSV"),
    ],
)
def test_a_broken_table_is_refused(text, message):
    with pytest.raises(TreegenError, match=message):
        table(text)


def test_cells_of_a_workbook_that_only_look_empty_are_refused(tmp_path):
    def book(change):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            for number, row in enumerate([["rule", "x", "y"], ["", 0.5, True], ["", "", False]], 1):
                sheet.write_row(number, 1, row)
            change(sheet)
        return treegen.load(tmp_path / "t.xlsx")

    assert treegen.predict(book(lambda _: None), [{"x": 0.5}, {"x": 1}]) == [True, False]
    with pytest.raises(TreegenError, match="row 4, column 'x': '#DIV/0!'"):
        book(lambda sheet: sheet.write_formula("C4", "=1/0", None, "#DIV/0!"))
    with pytest.raises(TreegenError, match="C3:C4 are merged"):
        book(lambda sheet: sheet.merge_range("C3:C4", "< 5"))
    with pytest.raises(TreegenError, match="far outside the table"):
        book(lambda sheet: sheet.write("XFD1048576", "stray"))
    with pytest.raises(TreegenError, match="row 1048576: 'stray' has no header"):
        book(lambda sheet: sheet.write("F1048576", "stray"))


def test_a_table_serves_as_overrides():
    model = treegen.from_dict({"x": {("<=", 5): "a", (">", 5): "b"}})
    model = with_overrides(model, table("rule,X,y / tiny,< 0,b"))
    assert treegen.predict(model, [{"x": -1}, {"x": 1}]) == ["b", "a"]


def test_a_model_file_is_not_saved_under_a_tables_name(tmp_path):
    with pytest.raises(TreegenError, match=r"end it in \.model\.json"):
        treegen.save(AWKWARD_MODELS[0], tmp_path / "rules.csv")


def test_columns_may_move_where_the_row_of_types_marks_them():
    moved = table("y;x;rule / a;< 1;small / text answer;number;# type")
    assert moved == table("rule,x,y / small,< 1,a")


@pytest.mark.parametrize("name", ["rules.csv", "rules.xlsx"])
def test_a_project_keeps_a_table_current_but_never_replaces_an_edited_one(name, cli, tmp_path):
    source, path = tmp_path / "p.sql", tmp_path / name
    source.write_text("CASE WHEN age < 18 THEN 'deny' ELSE 'approve' END")
    (tmp_path / "treegen.toml").write_text(
        f'[[model]]\nfile = "p.sql"\n[[model.output]]\nfile = "{name}"\nto = "table"\n'
    )
    cli("compile", "p.sql", "-o", name)
    cli("check")
    source.write_text(source.read_text().replace("18", "21"))
    stale = cli("check", code=1)
    assert f"{name}: stale" in stale.stdout + stale.stderr
    cli("generate")
    assert treegen.classify(treegen.load(path), {"age": 20}) == "deny"
    edited = path.read_bytes().replace(b"deny", b"wait")
    path.write_bytes(edited)
    assert "--force" in cli("generate", code=2).stderr
    assert path.read_bytes() == edited


def test_a_damaged_workbook_gets_a_short_error():
    book = bytearray(as_workbook("rule,x,y"))
    # The length of a member's name, in the archive's directory.
    book[book.index(b"PK\x01\x02") + 29] = 1
    with pytest.raises(TreegenError, match=r"^t\.xlsx: it is not a readable workbook: .{,200}$"):
        loads(bytes(book), "t.xlsx")


def damaged_workbook(old, new):
    damaged = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(as_workbook("rule,x,y\n,1,p"))) as book,
        zipfile.ZipFile(damaged, "w") as copy,
    ):
        assert any(old in book.read(name) for name in book.namelist())
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(old, new))
    return damaged.getvalue()


@pytest.mark.parametrize("place", [b'r="A1048577"', b'r="A99999999999"'])
def test_a_workbook_with_a_row_past_the_last_is_refused(place):
    with pytest.raises(TreegenError, match="row past 1,048,576"):
        loads(damaged_workbook(b'r="A1"', place), "t.xlsx")


def test_a_workbooks_count_of_strings_is_not_trusted():
    model = loads(damaged_workbook(b'uniqueCount="', b'uniqueCount="9999999999'), "t.xlsx")
    assert treegen.classify(model, {"x": 1}) == "p"


def test_a_cell_may_hold_a_long_run_of_spaces():
    spaces = " " * 300_000
    model = table(f"rule,t,y / ,a{spaces}b{spaces}or c,p")
    rows = [{"t": f"a{spaces}b"}, {"t": "c"}, {"t": "a"}]
    assert [treegen.classify(model, row) for row in rows] == ["p", "p", None]


@pytest.mark.parametrize("cell", ["NULL", "is null", "IS NULL"])
def test_null_is_a_missing_value_and_no_answer(cell):
    model = table(f"rule,t,y / a,{cell},p / b,EU,NULL / c,IS NOT NULL,q")
    assert treegen.predict(model, [{"t": None}, {"t": "EU"}, {"t": "UK"}]) == ["p", None, "q"]


@pytest.mark.parametrize("cell", ["ALL", "N/A", "blank", '"in (EU, UK)"', "LIKE 'E%'"])
def test_a_cell_that_may_not_be_meant_as_text_is_refused(cell):
    with pytest.raises(TreegenError, match=r"row 2, column 't': .* may not be meant as text"):
        table(f"rule,t,y / a,{cell},p")


def test_a_workbook_of_data_with_a_far_cell_is_refused(tmp_path):
    def trained(place):
        with xlsxwriter.Workbook(tmp_path / "d.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            for number, row in enumerate([["x", "y"], *[[0, "p"], [1, "q"]] * 5]):
                sheet.write_row(number, 0, row)
            workbook.add_worksheet().write(place, "stray")
        return treegen.train(tmp_path / "d.xlsx", "y")

    assert trained("AB10000").n_leaves == 2
    with pytest.raises(TreegenError, match="far outside the table, in column XFD or row 1,048,576"):
        trained("XFD1048576")


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("rule,age,decision,# notes / a,< 18,deny,legal minimum / b,,approve,the rest", "decision"),
        ("rule,age,decision,notes / a,< 18,deny,call them / # type,,,text answer", "notes"),
        ("rule,age,region,reason / a,< 18,EU,too young / b,,,no reason", "reason"),
        ("rule,age,result,action / a,< 18,pass,call them / b,,fail,write to them", "action"),
        ("rule,age,region,tier / a,< 18,EU,low / b,,UK,high", "tier"),
        ("rule,notes,y / a,missing,p", "y"),
    ],
)
def test_a_table_that_only_resembles_one_with_notes_is_read(text, target):
    assert table(text).target == target


def test_not_in_before_bare_words_is_refused():
    with pytest.raises(TreegenError, match="'not in EU, UK' could mean two things"):
        table('rule,t,y / ,"not in EU, UK",p / ,,q')
    rows = [{"t": value} for value in ("in stock", "IN", "sold")]
    model = table('rule,t,y / ,in stock,p / ,"not IN, US",q / ,,r')
    assert treegen.predict(model, rows) == list("prq")
    released = f"rule,t,y\n,not in stock,p\n,,q\n# type,text,text answer\n# ({BLANK_SEAL}),,\n"
    assert treegen.predict(loads(sealed(released.encode()), "t.csv"), rows) == list("qpp")


def test_an_unedited_table_of_the_first_release_keeps_its_unquoted_text():
    text = (
        'rule,t,y\n,"EU*, not(EU) or missing",p\n,"missing or not R&D, except EU",q\n,,r\n'
        f"# type,text,text answer\n# ({BLANK_SEAL}),,\n"
    )
    rows = [{"t": value} for value in ("EU*", "not(EU)", None, "EU", "R&D", "except EU")]
    for data, name in [(sealed(text.encode()), "t.csv"), (as_workbook(text), "t.xlsx")]:
        assert treegen.predict(loads(data, name), rows) == list("pppqrr")
    with pytest.raises(TreegenError, match=r"row 2, column 't': 'EU\*' .* in \"quotes\""):
        loads(sealed(text.encode()).replace(b",r", b",s"), "t.csv")


def test_a_case_comes_back_with_its_meaning_on_empty_and_padded_text():
    case = """CASE WHEN T = '' THEN 'empty' WHEN T IN (' b', 'c') THEN 'listed'
        WHEN T <> 'b' THEN 'other' WHEN "Note" IS NULL THEN 'no note' ELSE 'rest' END"""
    model = loads(case.encode(), "p.sql")
    cells = [("", 1), (" b", 1), (" ", 1), ("c ", 1), ("b", ""), (None, " "), (None, None)]
    rows = [{"t": text, "Note": note} for text, note in cells]
    answers = ["empty", "listed", "other", "other", "rest", "rest", "no note"]
    assert '"any, verbatim"' in treegen.compile(model, "table")
    for back in both_ways(model):
        assert back == model
        assert treegen.predict(back, rows) == answers


@pytest.mark.parametrize(
    "stored", [b"><f>A1</f><v /></c>", b"><f>A1</f></c>", b'><f t="shared" si="0"/><v>0</v></c>']
)
def test_a_formula_with_no_stored_result_is_refused(stored, tmp_path):
    path = tmp_path / "t.xlsx"
    path.write_bytes(damaged_workbook(b'"B2" s="1" t="s"><v>3</v></c>', b'"B2"' + stored))
    for read in (treegen.load, lambda data: treegen.train(data, "y")):
        with pytest.raises(TreegenError, match="cell B2 of the sheet 'rules' has no stored result"):
            read(path)


def test_a_formula_is_read_as_its_stored_result():
    book = damaged_workbook(b't="s"><v>3</v>', b't="str"><f>A1</f><v>EU</v>')
    assert treegen.predict(loads(book, "t.xlsx"), [{"x": "EU"}, {"x": "UK"}]) == ["p", None]
