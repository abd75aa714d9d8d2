"""Generated code passes the linters and compilers that its users run."""

import json
import os
import subprocess
import sys

import jsonschema
import pytest
from hypothesis import given, settings

import treegen
from tests import trees
from tests.engines import EXAMPLES, missing, node_module, program
from tests.trees import from_sql
from treegen.errors import Unsupported
from treegen.model.assembling.overrides import with_overrides


def probability_models():
    """Whose leaves can return a probability, with and without overrides, for each type of label."""
    found = [treegen.load(EXAMPLES / name / f"{name}.model.json") for name in ("churn", "loans")]
    found.append(with_overrides(found[0], from_sql("CASE WHEN age < 18 THEN 'no' END", None)))
    for no, yes in ((False, True), (0, 1), (0.5, 2.5)):
        found.append(treegen.train([["a", no], ["b", yes]] * 5, columns=["x", "y"]))
    # These columns have the names that the code uses beside them.
    for column in ("Rule", "rule", "probability", "answer"):
        model = treegen.train([["a", "no"], ["b", "yes"]] * 5, columns=[column, "y"])
        override = from_sql(f"CASE WHEN \"{column}\" = 'c' THEN 'no' END", None)
        found.append(with_overrides(model, override))
    return found


@pytest.fixture(scope="module")
def models():
    found = [trees.example(name) for name in ("fish", "weather", "lenses", "penguins")]
    found += [trees.chain(30, "<="), treegen.from_dict("ok"), treegen.from_dict({"a": {"b": 1}}, 0)]
    found.append(treegen.train([["007", True], ["010", False], ["x", True]], columns=["zip", "y"]))
    found.append(treegen.from_dict({"c": {f"value {n}": f"label {n % 2}" for n in range(60)}}))

    @settings(max_examples=60)
    @given(trees.any_models())
    def collect(model):
        found.append(model)

    collect()
    found += probability_models()
    found += [trees.with_policy(), trees.prices(), trees.staircase([*trees.MEANS, None])]
    found.append(from_sql("CASE WHEN income IS NULL THEN 'review' ELSE 'yes' END"))
    found.append(
        from_sql("CASE WHEN a IS NOT NULL AND b = 'x' THEN 1 WHEN c > 1 THEN 2 ELSE 3 END")
    )
    return found


def write_all(models, folder, to, suffix, prefix=""):
    paths = []
    for number, model in enumerate(models):
        shapes = {"label": "label", "every": "rule"}
        if model.has_probabilities:
            shapes |= {"every": "label,probability,rule,reason", "both": "label,probability"}
        for kind, outputs in shapes.items():
            name = f"{kind}{number}"
            path = folder / f"{prefix}{name}{suffix}"
            path.write_text(treegen.compile(model, to, outputs=outputs, name=name), "utf-8")
            paths.append(path.name)
    return paths


def passes(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]


@pytest.mark.parametrize(
    "tool", ["ruff check --isolated", "ruff format --isolated --diff", "mypy --strict"]
)
def test_python(models, tmp_path, tool):
    files = write_all(models, tmp_path, "python", ".py")
    if tool.startswith("mypy"):
        files += write_all(models, tmp_path, "pytest", ".py", "test_")
    passes(tmp_path, sys.executable, "-m", *tool.split(), *files)


def test_python_runs_on_3_9_with_nothing_installed(models, tmp_path):
    python = os.environ.get("TREEGEN_TEST_PYTHON39") or missing("TREEGEN_TEST_PYTHON39 is not set")
    write_all(models, tmp_path, "python", ".py")
    lines = ["import sys; assert sys.version_info[:2] == (3, 9)"]
    for number, model in enumerate(models):
        row = dict.fromkeys(model.tested)
        for module in (f"label{number}", f"every{number}"):
            label = treegen.classify(model, row)
            lines.append(f"import {module}; assert {module}.predict({row!a}) == {label!a}")
    passes(tmp_path, python, "-S", "-c", "\n".join(lines))


def test_javascript(models, tmp_path):
    tsc = node_module("typescript") / "bin" / "tsc"
    flags = "--strict --checkJs --allowJs --noEmit --target es2022 --module es2022".split()  # noqa: SIM905
    passes(tmp_path, "node", tsc, *flags, *write_all(models, tmp_path, "javascript", ".mjs"))


@pytest.mark.parametrize("compiler", ["gcc -std=c99", "g++ -std=c++11 -x c++"])
def test_c(models, tmp_path, compiler):
    name, *flags = compiler.split()
    headers = write_all(models, tmp_path, "c", ".h")
    (tmp_path / "all.c").write_text("".join(f'#include "{header}"\n' * 2 for header in headers))
    passes(
        tmp_path, program(name), *flags, "-Wall", "-Wextra", "-pedantic", "-Werror", "-c", "all.c"
    )


def test_json_rules_fit_their_schema(models, tmp_path):
    for model in [*models[-30:], *models[8::-1]]:
        schema = json.loads(treegen.compile(model, "json-schema"))
        validator = jsonschema.Draft202012Validator(schema)
        validator.check_schema(schema)
        for name in write_all([model], tmp_path, "json", ".json"):
            validator.validate(json.loads((tmp_path / name).read_text("utf-8")))
    bad = json.loads(treegen.compile(models[0], "json"))
    bad["rules"][0]["when"][0]["lt"] = 1
    assert not validator.is_valid(bad)


@pytest.mark.parametrize(
    ("to", "tree", "message"),
    [
        ("c", {"a": {"p": 1}}, "default="),
        ("c", {"a": {"p\0": "b"}}, "NUL"),
        ("javascript", {"a": {"p": 2**53 + 1}}, "no exact number"),
        ("jsonlogic", {"a.b": {"p": "q"}}, "'a.b'"),
    ],
)
def test_refusals(to, tree, message):
    with pytest.raises(Unsupported, match=message):
        treegen.compile(tree, to)
