"""What DuckDB shows to be false of a CASE, diff, prove and show must not call certain."""

import os
import random
from itertools import product

import duckdb
import pytest

import treegen
from tests.trees import from_sql
from treegen.errors import TreegenError
from treegen.model.solving.findings import findings

ROUNDS = int(os.environ.get("TREEGEN_TEST_ROUNDS", "150"))
VALUES = {
    "s TEXT": ["NULL", "'web'", "'Web'", "'app'", "''"],
    "paid INTEGER": ["NULL", "0", "1", "5"],
    "refunded INTEGER": ["NULL", "1", "5"],
    "d DATE": ["NULL", "'2024-01-01'", "'2024-06-01'"],
    "id BIGINT": ["9007199254740992", "9007199254740993"],
    "b BOOLEAN": ["NULL", "TRUE", "FALSE"],
    "f FLOAT": ["0.1", "1"],
}
# Each list holds tests that a slip of the pen, or a tidying hand, turns into one another.
TESTS = [
    [
        "LOWER(s) = 'web'",
        "lower( S ) = 'web'",
        "UPPER(s) = 'web'",
        "s = 'web'",
        "LOWER(s) <> 'web'",
    ],
    ["s LIKE 'w%'", "s LIKE 'W%'", "s ILIKE 'w%'", "s NOT LIKE 'w%'", "NOT s LIKE 'w%'"],
    [
        "SUBSTR(s, 1, 1) IN ('w', 'a')",
        "SUBSTR(s, 1, 1) = 'a'",
        "SUBSTR(s, 2, 1) = 'p'",
        "s[1] = 'w'",
    ],
    [
        "paid > refunded",
        "refunded < paid",
        "paid >= refunded",
        "paid <> refunded",
        "paid = refunded",
    ],
    ["paid - refunded > 0", "paid-refunded >= 0", "refunded - paid > 0", "paid - refunded IS NULL"],
    ["paid // 2 = 0", "paid / 2 = 0", "paid % 2 = 1", "paid % 2", "paid & 4", "paid & 4 = 1"],
    [
        "paid IS DISTINCT FROM refunded",
        "paid IS NOT DISTINCT FROM refunded",
        "paid IN (refunded, 0)",
    ],
    ["paid > 0", "paid BETWEEN 1 AND refunded", "COALESCE(paid, refunded) > 1", "paid = '01'"],
    ["d = '2024-01-01'", "d = '2024-1-1'", "d = '2024-01-01 00:00:00'", "d <> '2024-06-01'"],
    [
        "d < '2024-06-01'",
        "d >= DATE '2024-06-01'",
        "d < CURRENT_DATE",
        "YEAR(d) = 2024",
        "d IS NULL",
    ],
    ["id = 9007199254740992", "id = 9007199254740993", "id > 9007199254740992", "id > 0"],
    ["b", "b = 't'", "b = 'true'", "b IN ('t', 'yes')", "b IS NOT TRUE", "COALESCE(b, FALSE)"],
    ["f = 0.1", "f = 0.100000001", "f > 0.099999999", "f >= 0.1", "f < 1"],
    ["1 = ANY([paid, refunded])", "5 = ANY([paid, refunded])", "1 <> ALL([paid, refunded])"],
    ["paid IN (SELECT 5)", "paid NOT IN (SELECT 5)", "(paid > 0) = b", "(paid, refunded) = (1, 1)"],
    ["refunded = '1'", "refunded = '01'", "refunded = '5'", "refunded <> '1.0'"],
    ["s COLLATE nocase = 'web'", "s COLLATE nocase = 'WEB'", "s || 'x' = 'webx'", "s = $$Web$$"],
]
RESULTS = ["'p'", "'q'", "'r'", "'web'", "NULL", "s", "LOWER(s)", "paid::TEXT"]
JOINS = ["{}", "{}", "NOT ({})", "{} AND {}", "{} OR {}", "NOT ({} OR {})"]


@pytest.fixture(scope="module")
def engine():
    engine = duckdb.connect(config={"threads": 1})
    engine.execute(f"CREATE TABLE t ({', '.join(VALUES)})")
    rows = ", ".join(f"({', '.join(row)})" for row in product(*VALUES.values()))
    engine.execute(f"INSERT INTO t VALUES {rows}")
    return engine


def random_when(rng, tests):
    return (rng.choice(JOINS), rng.choice(tests), rng.choice(tests), rng.choice(RESULTS))


def condition(when):
    return when[0].format(*when[1:3])


def sql(whens, otherwise):
    clauses = " ".join(f"WHEN {condition(when)} THEN {when[3]}" for when in whens)
    return f"CASE {clauses} ELSE {otherwise} END"


def mutated(rng, whens, tests, otherwise):
    whens, at = list(whens), rng.randrange(len(whens))
    match rng.randrange(5):
        case 0:
            rng.shuffle(whens)
        case 1:
            del whens[at]
        case 2:
            whens.insert(at, (*random_when(rng, tests)[:3], otherwise))
        case 3:
            whens.append(random_when(rng, tests))
        case _:
            whens[at] = (whens[at][0], rng.choice(tests), *whens[at][2:])
    return whens


def random_cases(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        tests = [test for family in rng.sample(TESTS, rng.randint(1, 2)) for test in family]
        yield rng, tests, [random_when(rng, tests) for _ in range(rng.randint(2, 4))]


def has_a_row(engine, where):
    return bool(engine.execute(f"SELECT 1 FROM t WHERE {where} LIMIT 1").fetchall())


def test_diff_never_calls_cases_equivalent_that_differ_on_a_row(engine):
    equivalent = different = 0
    for rng, tests, whens in random_cases(0):
        otherwise = rng.choice(RESULTS)
        old, new = sql(whens, otherwise), sql(mutated(rng, whens, tests, otherwise), otherwise)
        differs = has_a_row(engine, f"({old}) IS DISTINCT FROM ({new})")
        diff = treegen.diff(from_sql(old), from_sql(new))
        assert not (differs and diff.equivalent), (old, new)
        assert str(diff).startswith("Model diff: equivalent") == diff.equivalent
        equivalent += diff.equivalent and old != new
        different += differs
    assert min(equivalent, different) > ROUNDS / 20


def test_no_row_breaks_a_claim_that_is_proved(engine):
    proved = 0
    for rng, tests, whens in random_cases(1):
        case, when = sql(whens, "'p'"), condition(random_when(rng, tests))
        for how, sign in (("always", "IS DISTINCT FROM"), ("never", "=")):
            try:
                holds = treegen.prove(from_sql(case), when, **{how: "p"}).holds
            except TreegenError as error:
                assert "no row can meet" not in str(error) or not has_a_row(engine, when), when
                continue
            assert not (holds and has_a_row(engine, f"({when}) AND ({case}) {sign} 'p'")), (
                case,
                when,
            )
            proved += holds
    assert proved > ROUNDS / 20


def test_no_row_reaches_a_rule_that_can_never_fire(engine):
    hidden = 0
    for _, _, whens in random_cases(2):
        numbered = sql([(*when[:3], number) for number, when in enumerate(whens, 1)], 0)
        for finding in findings(from_sql(numbered)):
            number = finding.split()[1] if finding.startswith("Rule") else 0
            assert not has_a_row(engine, f"({numbered}) = {number}"), (numbered, finding)
            hidden += 1
    assert hidden > ROUNDS / 20
