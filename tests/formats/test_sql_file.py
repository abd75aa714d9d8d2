import random

import pytest

import treegen
from tests.trees import from_sql
from treegen.errors import TreegenError
from treegen.formats.sql.case import read_case
from treegen.formats.sql.file import SqlFile
from treegen.model.solving.findings import findings

CASE = "CASE WHEN a > 1 THEN 'p' ELSE 'q' END"
DBT = """{{ config(materialized='table', meta={'owner': {'team': "it's ours"}}) }}
{% set limits = [1, 2] %}
{# CASE WHEN nothing THEN 'here' END AS commented #}
with orders as (
    select o.*, c.region,
        case  -- by size
            when o.total >= {{ var('large') }} then 'large'
            when lower(o.source) like 'web%' and c.region = 'EU' then 'online'
            else o.source
        end as tier
        {% if is_incremental() %}, 1 as one{% endif %}
    from {{ ref('orders') }} o join {{ source('crm', 'customers') }} c using (id)
    where case when o.test then 0 else 1 end = 1
)
select tier, sum(case when status = 'paid' then 1 else 0 end) as paid {{ more_columns() }}
from orders group by 1
"""


def titles(text):
    return [case.title for case in SqlFile(text).cases]


def test_a_dbt_model_is_read_as_it_is():
    assert titles(DBT) == ["tier", "case", "paid"]
    tier = from_sql(DBT, column="TIER")
    assert tier.target == "tier"
    assert tier.unknowns[:2] == ("o.total >= {{ var('large') }}", "lower(o.source) like 'web%'")
    assert str(tier).endswith("otherwise → the value of o.source  rule 3")
    assert treegen.classify(from_sql(DBT, column="paid"), {"status": "paid"}) == 1


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"SELECT {CASE} x, {CASE} AS [y z], {CASE} `w` FROM t", ["x", "y z", "w"]),
        (f"SELECT CAST({CASE} AS TEXT) AS x, {CASE}::TEXT AS y, ({CASE}) z", ["x", "y", "z"]),
        (f"SELECT COALESCE({CASE}, 0) + MAX({CASE}) OVER (ORDER BY b) AS x", ["x.1", "x.2"]),
        (f"SELECT x = {CASE}, y = {CASE} FROM t WHERE z = {CASE}", ["x", "y", "case"]),
        (f"UPDATE t SET x = {CASE}; SELECT 1 FROM t ORDER BY {CASE} DESC", ["x", "case"]),
        (f"SELECT (SELECT {CASE} FROM u) AS y, {CASE} FROM t AS v", ["case.1", "case.2"]),
        (f"SELECT 1 FROM t JOIN u ON {CASE} = 'p' JOIN v AS w", ["case"]),
        (f"SELECT t.case, t.end, v:end, {CASE} AS end FROM t", ["end"]),
        (f"SELECT 'it\\'s', {CASE} AS x # the customer's\n, 1", ["x"]),
        (f"SELECT\n// {CASE} AS gone,\n{CASE} AS x", ["x"]),
        (f"SELECT '\\', $$it's$$, j #>> '{{a}}', 10L, {CASE} AS x", ["x"]),
        (f"SELECT [{CASE}, 2] AS x, {{'k': {CASE}}} AS y, z: {CASE}", ["x", "y", "z"]),
        (f"SELECT 1 AS case, total // n per_unit, {CASE}::TEXT x, SUM({CASE}) / 9 y", ["x", "y"]),
        (f"SELECT * REPLACE ({CASE} AS x) FROM t JOIN u ON k = {CASE} LEFT JOIN v", ["x", "case"]),
        (f"SELECT TOP 9 x = {CASE} /* a /* b */ {CASE} */", ["x"]),
        (f"SELECT xs[ys[0]], {CASE} AS x, zs[1]", ["x"]),
        (f"SELECT '{{{{1,2}},{{3,4}}}}', {CASE} AS x", ["x"]),
        (f"EXECUTE x; {{% if a %}}({{% else %}}({{% endif %}} SELECT {CASE} AS x)", ["x"]),
        (f"{{% for n in ns -%}} {CASE} AS is_{{{{ n }}}}, {{%- endfor %}}", ["is_{{ n }}"]),
    ],
)
def test_a_case_is_found_and_named_in_any_dialect(text, names):
    assert titles(text) == names
    for name in names:
        assert treegen.classify(from_sql(text, column=name), {"a": 2}) == "p"


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (None, r"3 CASEs; end the path in one of #x.1 \(line 1\), #y \(line 2\), #x.2 \(line 3\)"),
        ("x", r"2 CASEs; end the path in one of #x.1 \(line 1\), #x.2 \(line 3\)"),
        ("tier", "no CASE 'tier'; choose from 'x.1', 'y', 'x.2'"),
    ],
)
def test_the_error_lists_the_names(column, message):
    with pytest.raises(TreegenError, match=message):
        from_sql(f"SELECT {CASE} x,\n{CASE} y,\n{CASE} x", column=column)


@pytest.mark.parametrize(
    ("test", "unknown"),
    [
        ("LOWER(source) = 'web'", "LOWER(source)"),
        ("paid -\n  refunded /* net */ > 0", "paid - refunded"),
        ("name NOT LIKE 'a%'", "name LIKE 'a%'"),
        ("paid <> refunded", "paid = refunded"),
        ("day < '2024-01-01'", "day < '2024-01-01'"),
        ("day = CURRENT_DATE", "day = CURRENT_DATE"),
        ("SYSDATE IS NULL", "SYSDATE"),
        ("id = 9007199254740993", "id = 9007199254740993"),
        ("x < 1e999", "x < 1e999"),
        ("x = 1 OR x = 'one'", "x = 'one'"),
        ("x IN (SELECT y FROM u)", "x IN (SELECT y FROM u)"),
        ("x IN ({{ var('xs') }})", "x IN ({{ var('xs') }})"),
        ("x = '{{ var(\"x\") }}'", "x = '{{ var(\"x\") }}'"),
        ("'a' = ANY(tags)", "'a' = ANY(tags)"),
        ("a = 1 XOR b = 2", "a = 1 XOR b = 2"),
        ("(a > 1) = b", "(a > 1) = b"),
        ("COALESCE(a, b) > 1", "COALESCE(a, b)"),
        ("v:plan.Name::string = 'pro'", "v:plan.Name::string"),
        ("CASE WHEN a THEN 1 END = 1", "CASE WHEN a THEN 1 END"),
    ],
)
def test_what_cannot_be_looked_into_is_one_more_column(test, unknown):
    model = from_sql(f"CASE WHEN {test} THEN 'p' END")
    assert model.unknowns == (unknown,)
    with pytest.raises(TreegenError, match="cannot compute"):
        treegen.classify(model, {})


@pytest.mark.parametrize(
    "value",
    ["RAND()", "random ()", "uuid()", "GEN_RANDOM_UUID()", "NEWID()", "nextval('s')", "s.NEXTVAL",
     "NEXT VALUE FOR s", "xs[random()]", "ABS(SEQ4())", "generateUUIDv4()"],
)  # fmt: skip
def test_a_value_that_is_new_each_time_is_refused(value):
    for case in (f"CASE\nWHEN {value} > 1 THEN 1 END", f"CASE WHEN a THEN\n{value} END"):
        with pytest.raises(TreegenError, match=r"line 2: .* new value each time"):
            from_sql(case)


def test_names_and_text_that_only_look_random_are_not_refused():
    model = from_sql("CASE WHEN brand(rand) = 'rand()' AND uuid = 'x' THEN 1 END")
    assert list(model.tested) == ["brand(rand)", "uuid"]


@pytest.mark.parametrize(
    "line",
    ["{% if x %} WHEN b THEN 2 {% endif %}", "-- {% if x %}{% endif %}", "{{ more_whens() }}"],
)
def test_jinja_that_is_no_value_points_to_the_compiled_file(line):
    with pytest.raises(TreegenError, match=r"line 2: .* give the compiled file"):
        from_sql(f"CASE WHEN a THEN 1\n{line}\nEND")


def test_raw_text_is_no_jinja():
    model = from_sql("{% raw %}CASE WHEN t = '{{ x }}' THEN 1 END{% endraw %}")
    assert treegen.classify(model, {"t": "{{ x }}"}) == 1


@pytest.mark.parametrize(
    ("source", "names"),
    [("t AS p", ["c", "d"]), ("t AS p JOIN u", ["p.c", "c", "d"]), ("t", ["p.c", "c", "d"])],
)
def test_a_column_keeps_its_table_only_where_that_tells_two_apart(source, names):
    model = from_sql(f"SELECT CASE WHEN p.c > 1 AND c < 5 AND p.d THEN 1 END FROM {source}")
    assert list(model.tested) == names


@pytest.mark.parametrize(
    ("first", "second", "may_be_one"),
    [
        ("'2024-01-01'", "'2024-1-1'", True),
        ("'2024-01-01'", "'Jan 1, 2024'", True),
        ("'2024-01-01 10:00'", "'2024-01-01 11:00'", True),
        ("'2024-01-01'", "'2024-01-02'", False),
        ("'9:00'", "'09:00:00'", True),
        ("'1 day'", "'24 hours'", True),
        ("'36 months'", "'60 months'", False),
        ("'007'", "'7' AND x <> 'n/a'", True),
        ("'1 hour'", "'01:00:00'", True),
        ("'1'", "'2'", False),
        ("'Y'", "'yes'", True),
        ("'Y'", "'N'", False),
        (f"'{'a' * 32}'", f"'{'A' * 32}'", True),
        ("'web'", "'Web'", False),
        ("0.1", "0.10000000000000001", True),
        ("20240101", "20240102", False),
    ],
)
def test_no_rule_is_called_dead_where_two_constants_may_be_one(first, second, may_be_one):
    case = f"CASE WHEN x = {first} AND x = {second} THEN 1 WHEN y AND NOT y THEN 2 ELSE 3 END"
    assert bool(findings(from_sql(case))) != may_be_one


def test_any_damage_to_a_file_gives_a_model_or_a_clear_error():
    words = DBT.replace("(", " ( ").replace(")", " ) ").split(" ")
    more = [
        "'",
        '"',
        "`",
        "[",
        "]",
        "\\",
        "$$",
        "/*",
        "*/",
        "--",
        "#",
        "{{",
        "}}",
        "{%",
        "%}",
        ";",
        ",",
        ".",
        ":",
        "not",
        "is",
        "in",
        "between",
        "and",
        "1e",
        "0x",
        "é",
    ]
    more += ["case", "end", "when", "then", "else", "null", "distinct", "from", "<", "=", "\r"]
    rng, read = random.Random(0), 0
    for _ in range(1500):
        damaged = list(words)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(damaged))
            damaged[at : at + rng.randint(0, 2)] = rng.choices([*more, rng.choice(words)])
        try:
            file = SqlFile(" ".join(damaged))
            models = [read_case(file, case) for case in file.cases]
        except TreegenError as error:
            assert str(error).startswith("line "), " ".join(damaged)
        else:
            assert all(treegen.diff(model, model).equivalent for model in models)
            read += bool(models)
    assert read > 300
