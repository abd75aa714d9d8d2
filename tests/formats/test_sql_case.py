import random
import sqlite3
from itertools import product

import duckdb
import pytest

import treegen
from tests.trees import from_sql, parse_condition
from treegen.errors import TreegenError
from treegen.formats import loads
from treegen.formats.model_file import to_text
from treegen.model import PADDING, Feature
from treegen.model.describing.wording import expression_in_words
from treegen.model.rules import rules

COLUMNS = {
    "x": [None, -1.5, 0.0, 1.0, 1.5, 2.0, 9.0],
    "n": [None, 0, 1, 2],
    "t": [None, "a", "it's", "A", "new", "", " ", " a", "a "],
    "b": [None, False, True],
}
ROWS = [dict(zip(COLUMNS, values, strict=True)) for values in product(*COLUMNS.values())]
LITERALS = {
    "x": ["-1.5", "0", "1", "2e0"],
    "n": ["0", "1", "2"],
    "t": ["'a'", "'it''s'", "'A'"],
    "b": ["TRUE", "FALSE"],
}
WITH_ODD_TEXT = LITERALS | {"t": [*LITERALS["t"], "''", "'a '"]}


def random_condition(rng, depth, literals=LITERALS):
    if depth and rng.random() < 0.6:
        left, right = (random_condition(rng, depth - 1, literals) for _ in range(2))
        forms = ["{} AND {}", "{} OR {}", "({} OR {})", "NOT ({} AND {})", "NOT ({} OR {})"]
        forms += ["(({} OR {}) IS NOT TRUE)", "(({} AND {}) IS FALSE)"]
        return rng.choice(forms).format(left, right)
    name = rng.choice("xxntb")
    if rng.random() < 0.1:
        return f"{name} IS {rng.choice(['', 'NOT '])}NULL"
    one, two = (rng.choice([*literals[name] * 8, "NULL"]) for _ in range(2))
    sign = rng.choice(["=", "<>", "!=", *(["<", "<=", ">", ">="] * 2 if name in "xn" else [])])
    no = rng.choice(["", "NOT "])
    forms = [f"{name} {sign} {one}", f'{one} {sign} "{name}"', f"{name} {no}IN ({one}, {two})"]
    forms += [f"{name} IS {no}NULL", f"({name} IS {no}DISTINCT FROM {one})"]
    forms += [f"{name} {no}BETWEEN {one} AND {two}"] if name in "xn" else []
    forms += [f"{no}b"] if name == "b" else []
    return rng.choice(forms)


def random_case(rng, depth, complexity, literals=LITERALS):
    def result():
        if depth and rng.random() < 0.4:
            return random_case(rng, depth - 1, complexity, literals)
        return rng.choice(["'p'", "'q'", "'r'", "'s'", "NULL"])

    name = rng.choice("xnt") if rng.random() < 0.2 else ""

    def test():
        return rng.choice(literals[name]) if name else random_condition(rng, complexity, literals)

    whens = [f"WHEN {test()} THEN {result()}" for _ in range(rng.randint(1, 1 + 2 * complexity))]
    otherwise = f"ELSE {result()}" if rng.random() < 0.7 else ""
    return f"CASE {name} {' '.join(whens)} {otherwise} END"


def _is_unpadded(text):
    return text is None or text == text.strip() != ""


def labels(model):
    return [treegen.classify(model, row) for row in ROWS]


def test_random_cases_agree_with_sqlite_and_duckdb_and_survive_saving():
    engines = [sqlite3.connect(":memory:"), duckdb.connect()]
    for engine in engines:
        engine.execute("CREATE TABLE d (i INTEGER, x DOUBLE, n INTEGER, t TEXT, b BOOLEAN)")
        values = [(index, *row.values()) for index, row in enumerate(ROWS)]
        engine.executemany("INSERT INTO d VALUES (?, ?, ?, ?, ?)", values)
    rng = random.Random(0)
    trees, of_any_type = 0, set()
    for index in range(120):
        case = random_case(rng, 2, index % 3, WITH_ODD_TEXT)
        model = from_sql(case)
        trees += not model.ordered
        of_any_type.update(each.name for each in model.tested.values() if each.any_type)
        answers = labels(model)
        for engine in engines:
            found = engine.execute(f"SELECT {case} FROM d ORDER BY i").fetchall()
            assert [label for (label,) in found] == answers, case
        assert loads(to_text(model).encode(), "file") == model
        # A dict trims text, unless it names the empty one.
        from_dict = zip(labels(treegen.from_dict(model.to_dict())), answers, ROWS, strict=True)
        assert all(one == other for one, other, row in from_dict if _is_unpadded(row["t"])), case
    assert trees > 2
    assert of_any_type == set(COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        "CASE WHEN age < 18 THEN 'no' ELSE 'yes' END AS ok",
        (
            "\ufeff-- Policy\r\nSELECT id, *, CASE\r\nWHEN [age] < 18 THEN 'no'\r\n"
            "ELSE 'yes' END ok\r\nFROM dbo.people;\r\n\r\n-- End\r\n"
        ),
        (
            "create or replace view v (a) as (select (case when 18 > p.`age` then N'no' "
            "when AGE >= 18 or Age is null then 'yes' end) as \"ok\" from people p);;"
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    path = tmp_path / "Policy.SQL"
    path.write_bytes(text.encode())
    model = treegen.load(path)
    assert (model.target, list(model.tested), model.n_leaves) == ("ok", ["age"], 2)
    ages = [17.999, 18, None]
    assert [treegen.classify(path, {"age": age}) for age in ages] == ["no", "yes", "yes"]


def test_comments_name_rules():
    model = from_sql(
        """CASE -- the whole policy
          -- Too young
          -- to sign
          WHEN a < 18 THEN '-- no name'
          -- ======
          -- WHEN a < 19 THEN 'x'
          WHEN a < 20 THEN 'x'
          -- a heading
          WHEN a < 30 THEN 'x' -- young
          WHEN /* middle */ a < 40 THEN CASE
              WHEN b THEN 'y' -- member
              ELSE 'z' END
          /* old */ WHEN a < 90 THEN 'x'
          -- nothing more
        END -- done"""
    )
    names = ["Too young to sign", None, "young", "middle: member", "middle", "old"]
    assert [rule.name for rule in model.ordered] == names


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("WHEN t = 'a THEN 1", "not closed"),
        ("WHEN a > THEN 1", "not valid"),
        ("WHEN a > 1", "not valid"),
        ("WHEN (a > 1 THEN 1", "not valid"),
        ("WHEN a > 1 THEN", "not valid"),
        ("WHEN a > {{ x THEN 1", "Jinja is not valid"),
    ],
)
def test_bad_sql_is_refused_with_its_line(line, message):
    with pytest.raises(TreegenError, match=f"^p.sql: line 3: .*{message}"):
        loads(f"SELECT CASE\r\nWHEN a > 5 THEN 0\r\n{line} END".encode(), "p.sql")


@pytest.mark.parametrize("text", ["", "-- x", ";", "DROP TABLE t", "SELECT a FROM t", "SELECT"])
def test_a_file_without_a_case_is_refused(text):
    with pytest.raises(TreegenError, match="has no CASE"):
        from_sql(text)


def test_a_dict_that_names_empty_text_keeps_it_as_a_value():
    model = from_sql("CASE WHEN t = '' THEN 0 WHEN t = 'a' THEN 1 WHEN t IS NULL THEN 2 END")
    again = treegen.from_dict(model.to_dict())
    assert [treegen.classify(again, {"t": t}) for t in ("", "a", None, " a")] == [0, 1, 2, None]


@pytest.mark.parametrize(
    ("test", "met"),
    [
        ("x IS UNKNOWN", [None]),
        ("x is not unknown", [1, 16]),
        ("x <=> NULL", [None]),
        ("NOT x <=> 1", [None, 16]),
        ("x > 1 IS NOT FALSE", [None, 16]),
        ("x = 0x10", [16]),
        ("COALESCE((x), (0)) BETWEEN -(3) AND 1_0", [None, 1]),
    ],
)
def test_forms_that_releases_of_sqlglot_parse_differently(test, met):
    model = from_sql(f"CASE WHEN {test} THEN 'p' END")
    assert [x for x in (None, 1, 16) if treegen.classify(model, {"x": x})] == met


def test_types_come_from_the_tests():
    model = from_sql(
        "CASE WHEN a = 1 AND b = 1 AND c IS NULL AND CAST(d AS REAL) IS NULL THEN 1 "
        "WHEN NOT b THEN -2.5 END"
    )
    assert [each.kind for each in model.features] == ["number", "boolean", "text", "number"]
    assert model.classes == (-2.5, 1)


def test_the_default_stands_in_for_a_missing_else():
    model = from_sql("CASE WHEN a > 1 THEN 1 WHEN a < 0 THEN NULL END", default="0")
    assert [treegen.classify(model, {"a": a}) for a in (2, 1, -1)] == [1, 0, None]


def test_the_model_is_about_as_long_as_the_sql():
    wide = " AND ".join(f"(a{index} = 1 OR b{index} = 1)" for index in range(1500))
    assert len(to_text(from_sql(f"CASE WHEN {wide} THEN 1 END"))) < 12 * len(wide)

    def balanced(depth):
        below = balanced(depth - 1) if depth > 1 else "1"
        return f"CASE WHEN c{depth} < 5 THEN {below} ELSE {below} END"

    tree = from_sql(balanced(6))
    assert (tree.ordered, tree.n_leaves, tree.depth) == ((), 64, 6)


def test_deep_nesting_is_read_up_to_the_limit():
    def chain(depth):
        return (
            "".join(f"CASE WHEN a = {n} THEN {n} ELSE " for n in range(depth))
            + "0"
            + " END" * depth
        )

    assert len(rules(from_sql(chain(200)))) == 201
    with pytest.raises(TreegenError, match="nested too deeply"):
        from_sql(chain(2000))


@pytest.mark.parametrize("name", COLUMNS)
def test_coalesce_agrees_with_sqlite(name):
    engine = sqlite3.connect(":memory:")
    forms = ["{0} = {1}", "{1} <> {0}", "{0} NOT IN ({1})", "{0} IS NOT {1}"]
    if name in "xn":
        forms += ["{0} < {1}", "{1} <= {0}", "{0} BETWEEN {1} AND 1"]
    if name == "b":
        forms += ["{0}", "{0} IS TRUE"]
    constants = [*LITERALS[name], "NULL"]
    for form, substitute, constant in product(forms, constants, LITERALS[name]):
        test = form.format(f"COALESCE({name}, {substitute})", constant)
        case = f"CASE WHEN {test} THEN 'p' WHEN NOT ({test}) THEN 'q' ELSE 'r' END"
        model = from_sql(case)
        for value in COLUMNS[name]:
            found = engine.execute(f"SELECT {case} FROM (SELECT ? AS {name})", [value]).fetchone()
            assert found == (treegen.classify(model, {name: value}),), (case, value)


def test_coalesce_may_name_empty_text():
    model = from_sql("CASE WHEN IFNULL(t, '') = '' THEN 'p' ELSE 'q' END")
    assert [treegen.classify(model, {"t": t}) for t in (None, "", "a")] == ["p", "p", "q"]


def test_leading_zeros_do_not_count_as_digits():
    model = from_sql(f"CASE WHEN a = {'0' * 5000}7 THEN 'p' END")
    assert treegen.classify(model, {"a": 7}) == "p"


FEATURES = [
    Feature("age", "number", False),
    Feature("Region", "text", True, ("EU", "UK"), PADDING, ("NA",), spellings=(("eu", "EU"),)),
    Feature("show", "boolean", True),
]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("age < 18 AND region IN ('eu', ' UK');", "age < 18 and Region in {EU, UK}"),
        ("NOT (age BETWEEN 18 AND 65) -- working age", "age < 18 or age > 65"),
        ("show <> 1 OR age >= 5 OR age IS NULL", "show = false or (age >= 5 or missing)"),
        ("age < 1 AND age > 2", "never"),
        ("1 = 1", "always"),
    ],
)
def test_a_condition_is_read_in_the_terms_of_a_model(text, words):
    assert expression_in_words(parse_condition(text, FEATURES)) == words


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agee < 1", "no column 'agee'; did you mean 'age'"),
        ("Region = 'NA'", "write IS NULL"),
        ("Region > 1", "has no order"),
        ("Region = 1", "in 'quotes'"),
        ("age = 'old'", "is not a number"),
        ("age <", "^the SQL is not valid"),
        ("age < 1) OR (age > 2", "not valid"),
        (" ", "empty"),
    ],
)
def test_a_wrong_condition_is_refused(text, message):
    with pytest.raises(TreegenError, match=message):
        parse_condition(text, FEATURES)


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_end_ends_a_comment(end):
    text = "CASE\n-- minors\nWHEN age < 18 THEN 'a'\nELSE 'b' END"
    assert from_sql(text.replace("\n", end)) == from_sql(text)


def test_plain_sql_may_hold_text_that_opens_a_template():
    assert treegen.classify(from_sql("CASE WHEN t = '{{' THEN 1 END"), {"t": "{{"}) == 1


def test_a_name_with_a_slash_is_told_to_take_quotes():
    with pytest.raises(TreegenError, match=r"'a/b' is not a column, .*double quotes"):
        parse_condition("a/b < 2", [])
