"""Queries as a reviewer and a linter see them."""

import re

import pytest

import treegen
from tests import trees
from tests.engines import EXAMPLES, missing
from tests.trees import from_sql
from treegen.code import Code
from treegen.sql.dialects import DIALECTS
from treegen.sql.spelling import identifier, literal
from treegen.sql.wrapping import wrapped

SQLFLUFF_NAMES = {"postgresql": "postgres", "spark": "sparksql", "sqlserver": "tsql"}
ABSTAINING = from_sql("CASE WHEN plan = 'plus' THEN 'yes' WHEN age > 30 THEN 'no' END")
QUERIES = [
    ("loans", {}),
    ("loans", {"outputs": "label,probability,rule,reason"}),
    ("weather", {"view": "v"}),
    ("lenses", {"keep": ["age"]}),
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sqlfluff_has_nothing_to_say(dialect):
    try:
        from sqlfluff.core import FluffConfig, Linter
    except ImportError:
        missing("sqlfluff is not installed")
    options = {"dialect": SQLFLUFF_NAMES.get(dialect, dialect), "templater": "raw"}
    options["exclude_rules"] = "layout,references.quoting,convention.quoted_literals"
    linter = Linter(config=FluffConfig(overrides=options))
    queries = [(EXAMPLES / name / f"{name}.model.json", settings) for name, settings in QUERIES]
    for model, settings in [*queries, (trees.staircase(trees.MEANS), {}), (ABSTAINING, {})]:
        sql = treegen.compile(model, "sql", dialect=dialect, **settings)
        assert not [each.to_dict() for each in linter.lint_string(sql).get_violations()], sql


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_long_line_is_never_broken_inside_a_name_or_a_string(dialect):
    words = "it's ] a ` b \" c, OR d ' -- WHEN" * 3
    name = identifier(dialect, "it's a b OR c" if dialect.name == "bigquery" else words[:50] + "e")
    texts = [literal(dialect, text) for text in (words, "a \\", "' b", f"\\' {words}")]
    sql = f"WHEN {name} IN ({', '.join(texts)}) OR {name} = {texts[1]} THEN {texts[2]}"
    broken = wrapped(dialect, Code(sql), 2)
    assert "\n" in broken
    assert all(part.removeprefix("_utf8mb4 ") in broken for part in (name, *texts))
    assert re.sub(r"\n *", " ", broken).strip() == sql
