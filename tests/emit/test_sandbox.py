"""A user's templates reach nothing but data, and take only so much time and memory."""

import subprocess
import sys
from dataclasses import is_dataclass

import jinja2
import pytest
from jinja2.sandbox import SecurityError

import treegen
from tests import trees
from tests.engines import program
from treegen.emit import BACKENDS, sandbox, user_templates
from treegen.emit.environment import TEMPLATES

TREE = {"a": {"p": "b"}}
SCALARS = (str, int, float, type(None))
COLLECTIONS = (tuple, list, dict, set, frozenset)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "templates").mkdir()
    return tmp_path / "templates"


def compiled(folder, text, to="python", name="python.py.jinja"):
    (folder / name).write_text(text, "utf-8")
    return treegen.compile(TREE, to, templates=folder)


def reachable(environment, roots):
    """Every object that attributes, subscripts and loops lead to."""
    seen, stack = {}, list(roots)
    while stack:
        value = stack.pop()
        # One scalar of each type has the attributes of them all.
        key = type(value) if isinstance(value, SCALARS) else id(value)
        if key in seen or isinstance(value, jinja2.Undefined):
            continue
        seen[key] = value
        if isinstance(value, COLLECTIONS):
            stack += value
        if isinstance(value, dict):
            stack += value.values()
        # Before Python 3.11.3, a dataclass with slots lists a `__weakref__` that cannot be read.
        for name in set(dir(value)) - {"__weakref__"}:
            for get in (environment.getattr, environment.getitem):
                try:
                    stack.append(get(value, name))
                except SecurityError:
                    continue
    return seen.values()


@pytest.mark.parametrize("to", BACKENDS)
@pytest.mark.parametrize("outputs", ["label", "label,probability,rule"])
def test_everything_in_reach_is_data_and_is_enough(to, outputs, folder, monkeypatch):
    if to == "svg":
        program("dot")
    model, calls, render = trees.example("penguins"), [], user_templates.render
    monkeypatch.setattr(user_templates, "render", lambda *call: calls.append(call) or render(*call))
    for template in TEMPLATES.iterdir():
        (folder / template.name).write_bytes(template.read_bytes())
    text = treegen.compile(model, to, outputs=outputs, templates=folder)
    assert text == treegen.compile(model, to, outputs=outputs)
    prepared = calls[-1][1]
    environment = sandbox.environment_for(folder, prepared)
    assert set(environment.globals) == {"dict", "namespace", "range"}
    found = list(reachable(environment, prepared.fields.values()))
    assert any(value is model.nodes[0] for value in found)
    for value in found:
        assert not callable(value)
        assert isinstance(value, SCALARS + COLLECTIONS) or is_dataclass(value)


@pytest.mark.parametrize(
    "expression",
    [
        "settings.templates.joinpath('made').write_text('x')",
        "model.to_dict()",
        "model['to_dict']()",
        "(model | attr('to_dict'))()",
        "[model] | map(attribute='to_dict') | list",
        "'{0}'.format(model)",
        "header.append(1)",
        "dict.fromkeys('a')",
        "range.__globals__.x",
        "_filters.literal",
        "lipsum()",
    ],
)
def test_no_method_is_in_reach(folder, expression):
    with pytest.raises(treegen.TreegenError, match=r"python\.py\.jinja, line 1"):
        compiled(folder, f"{{% set x = {expression} %}}")
    assert not (folder / "made").exists()


def test_a_templates_own_parts_still_work(folder):
    (folder / "parts").write_text("{% macro quoted(x) %}{{ x | literal }}{% endmacro %}")
    text = """{% import "parts" as parts %}{% set total = namespace(n=0) %}
        {%- for n in range(3) %}{% set total.n = total.n + loop.cycle(1, 5) %}{% endfor %}
        {{- total.n }} {{ parts.quoted(model.classes[0] | upper) }}"""
    assert compiled(folder, text) == '7 "B"'


@pytest.mark.parametrize("name", ["link", "up/secret", "../secret", "{outside}", ".env", "shown"])
@pytest.mark.parametrize("tag", ["include", "extends"])
def test_no_file_outside_the_folder_or_hidden_is_read(folder, name, tag):
    outside = folder.parent / "secret"
    for path in (outside, folder / ".env"):
        path.write_text("PRIVATE")
    (folder / "link").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    (folder / "shown").symlink_to(folder / ".env")
    with pytest.raises(treegen.TreegenError, match=r"leads out of|hidden file"):
        compiled(folder, f'{{% {tag} "{name.format(outside=outside)}" %}}')


def test_a_template_that_is_itself_a_link_out_is_refused(folder):
    (folder.parent / "secret").write_text("PRIVATE")
    (folder / "python.py.jinja").symlink_to(folder.parent / "secret")
    with pytest.raises(treegen.TreegenError, match="leads out of"):
        treegen.compile(TREE, templates=folder)


@pytest.mark.parametrize(
    "attributes",
    [
        'image="{}"',
        'shape=custom, shapefile="{}"',
        'shape=epsf, shapefile="{}"',
        'label=<<table><tr><td><img src="{}"/></td></tr></table>>',
    ],
)
def test_graphviz_reads_no_file(folder, attributes, monkeypatch):
    program("dot")
    image = folder.parent / "private.svg"
    image.write_text('<?xml version="1.0"?>\n<svg width="9pt" height="9pt"></svg>')
    monkeypatch.setenv("GV_FILE_PATH", str(folder.parent))
    with pytest.raises(treegen.TreegenError, match="names a file"):
        compiled(folder, f"digraph {{ a [{attributes.format(image)}] }}", "svg", "dot.dot.jinja")


def forever(body):
    return "{% for _ in range(99999) %}" * 2 + body + "{% endfor %}" * 2


def growing(start, step):
    return f"{{% set n = namespace(x={start}) %}}" + forever(f"{{% set n.x = {step} %}}")


def test_runaway_output_stops(folder):
    with pytest.raises(treegen.TreegenError, match=r"py\.jinja, line 1: the output is over"):
        compiled(folder, forever("x" * 10_000))


def test_check_names_the_line_of_an_endless_loop(cli, folder):
    (folder / "python.py.jinja").write_text('{% include "part" %}')
    (folder / "part").write_text("# Ours\n" + forever(""))
    treegen.save(treegen.from_dict(TREE), folder.parent / "m.model.json")
    (folder.parent / "treegen.toml").write_text(
        'templates = "templates"\n[[model]]\nfile = "m.model.json"\n'
        '[[model.output]]\nfile = "m.py"\nto = "python"\n'
    )
    assert "part, line 2: the template was stopped" in cli("check", code=2).stderr


def test_one_endless_operation_stops_in_a_template_that_a_built_in_one_includes(folder):
    text = "{% set same = [[0] * 10**6] * 10**6 == [[0] * 10**6] * 10**6 %}"
    with pytest.raises(treegen.TreegenError, match=r"readers\.jinja: the template was stopped"):
        compiled(folder, text, name="python.readers.jinja")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
@pytest.mark.parametrize(
    "text",
    [
        growing("'x'", "n.x ~ n.x"),
        growing("[1]", "n.x + n.x"),
        growing("[]", "[n.x, 'x' * 40000 ~ _]"),
        "{{ 'x' * 10**11 }}",
        "{{ (10**11) | spaces }}",
    ],
    ids=["text", "list", "pieces", "constant", "filter"],
)
def test_runaway_memory_stops(folder, text):
    with pytest.raises(treegen.TreegenError, match=r"python\.py\.jinja.*too much memory"):
        compiled(folder, text)


def test_the_limits_grow_with_the_model(folder):
    tree = {"x": {(">", at, "<=", at + 1): "ab"[at % 2] * 5000 for at in range(2500)}}
    tree["x"] |= {("<=", 0): "low", (">", 2500): "high"}
    (folder / "javascript.mjs.jinja").write_text(
        '{% extends "builtin/javascript.mjs.jinja" %}'
        "{% block header %}// Ours\n{{ super() }}{% endblock %}"
    )
    text = treegen.compile(tree, "javascript", templates=folder)
    assert len(text) > user_templates.ProcessLimits.beside(0, 0).characters
    assert text == "// Ours\n" + treegen.compile(tree, "javascript")


def test_an_output_whose_templates_are_all_built_in_starts_no_process(folder, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    assert compiled(folder, forever(""), "sql") == treegen.compile(TREE, "sql")


def test_the_child_imports_nothing_from_the_current_folder(folder, monkeypatch):
    (folder.parent / "jinja2.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(folder.parent)
    assert compiled(folder, "Ours, in 東京\n") == "Ours, in 東京\n"
