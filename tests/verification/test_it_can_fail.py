"""The matrix is only worth something if a wrong template fails it."""

from dataclasses import replace

import pytest

import treegen
from tests import trees
from tests.engines import PLAIN, compare
from treegen.emit.environment import TEMPLATES
from treegen.sql.dialects import DIALECTS
from treegen.verification.runners import open_runner

BOUNDARY = treegen.from_dict({"x": {("<=", 2): "lo", (">", 2, "or missing"): "hi"}})


def mutated(folder, old, new):
    for template in TEMPLATES.iterdir():
        text = template.read_text(encoding="utf-8")
        (folder / template.name).write_text(text.replace(old, new), encoding="utf-8")
    return replace(PLAIN, templates=folder)


def test_less_than_for_at_most(runner, tmp_path):
    if runner.backend == "json":
        old, new = "{{ rule.leaf.label | literal }}", '"hi"'
    elif runner.backend == "jsonlogic":
        old, new = "term.op | literal", '"<" | literal'
    else:
        old, new = "{{ term.op | comment }}", "<"
    result = compare(runner, BOUNDARY, settings=mutated(tmp_path, old, new))
    assert {"x": 2.0} in [mismatch.row for mismatch in result.mismatches]


def test_a_lost_null_route(tmp_path):
    model = trees.trained(tmp_path, "x,y / 4,a / 4,a / 4,a / ,b / ,b")
    (tmp_path / "t").mkdir()
    settings = mutated(tmp_path / "t", "{{ x }} IS {% if", "0 IS {% if")
    with open_runner("sqlite") as runner:
        rows = [mismatch.row for mismatch in compare(runner, model, settings=settings).mismatches]
    assert {"x": None} in rows


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_comparison_that_ignores_case(engine, monkeypatch):
    loose = DIALECTS[engine]._replace(
        exact="{} COLLATE NOCASE", untyped_functions=False, checked_trim=None
    )
    monkeypatch.setitem(DIALECTS, engine, loose)
    with open_runner(engine) as runner:
        mismatches = compare(runner, trees.example("weather")).mismatches
    assert "OVERCAST" in [mismatch.row["outlook"] for mismatch in mismatches]
