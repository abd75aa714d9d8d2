"""JavaScript and TypeScript under Prettier and ESLint, and as their users call them."""

import json
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given, settings

import treegen
from tests import trees
from tests.engines import EXAMPLES, answers, node_module, program
from tests.trees import from_sql
from treegen.emit.lowering import typed
from treegen.model import PADDING, Cut, Feature, Model, Node
from treegen.model.assembling.overrides import with_overrides
from treegen.model.outputs import reason
from treegen.model.rules import rules
from treegen.verification.runners import open_runner

SUFFIXES = {"javascript": "mjs", "typescript": "ts"}
EVERY = "label,probability,rule,reason"
CHURN = treegen.load(EXAMPLES / "churn" / "churn.model.json")
TOWNS = ", ".join(f"'town {at}'" for at in range(30))
# Its last columns have names that the code has its own use for.
OVERRIDES = f"""CASE
    WHEN months > 60 THEN 'no'  -- loyal
    WHEN months > 50 AND (town IN ({TOWNS}) OR plan = 'trial') THEN 'yes'
    WHEN member IS NULL THEN 'no'
    WHEN member AND "values" > 1 AND label = 'a' AND probability > 2 THEN 'yes'
END"""
OVERRIDDEN = with_overrides(CHURN, from_sql(OVERRIDES, None))

ESLINT = """
import js from "@eslint/js";
import ts from "typescript-eslint";
export default ts.config(js.configs.recommended, ts.configs.strict, ts.configs.stylistic, {
  files: ["**/*.ts"],
  extends: [ts.configs.strictTypeChecked, ts.configs.stylisticTypeChecked],
  languageOptions: { parserOptions: { project: true } },
});
"""
TSCONFIG = {"strict": True, "target": "es2022", "lib": ["es2022"], "types": [], "checkJs": True}


def with_labels(*labels):
    """A leaf for each label."""
    counts = [tuple(5 if each is label else 1 for each in labels) for label in labels]
    cut = Cut("x", tuple(map(float, range(len(labels) - 1))), 0)
    totals = tuple(map(sum, counts))
    root = Node(counts=totals, split=cut, children=tuple(range(1, len(labels) + 1)))
    return Model("y", labels, (Feature("x", "number", False),), (root, *map(Node, labels, counts)))


def wide(columns):
    """Probabilities from a chain that asks about each column in turn."""
    nodes = []
    for at in range(columns):
        cut = Cut(f"x{at}", (0.5,), 0)
        nodes += [
            Node(counts=(9, 9), split=cut, children=(2 * at + 1, 2 * at + 2)),
            Node("no", (at + 2, 1)),
        ]
    features = tuple(Feature(f"x{at}", "number", False) for at in range(columns))
    return Model("y", ("no", "yes"), features, (*nodes, Node("yes", (1, 2))))


def with_notation():
    number = {("<=", 1): {"dummy": {("<=", 0.5): "a", (">", 0.5): "b"}}, (">", 1): "c"}
    model = treegen.from_dict({"sky": {"sun": {"age": number}, "fog": {"sea": {"calm": "a"}}}}, "d")
    by_name = {
        "sky": {"trim": PADDING, "missing": tuple(f"unknown {at}" for at in range(12))},
        "sea": {"trim": " ", "spellings": (("Calm", "calm"),)},
        "age": {
            "missing": tuple(str(-9990 - at) for at in range(12)),
            "thousands": ". ",
            "decimal": ",",
        },
        "dummy": {"booleans": True},
    }
    features = tuple(replace(each, **by_name[each.name]) for each in model.features)
    return replace(model, features=features)


def ordinary_models():
    """None has a name or value that could make a line long."""
    models = [CHURN, OVERRIDDEN, trees.with_policy(), from_sql(OVERRIDES, None), with_notation()]
    models += [with_labels(False, True), with_labels(*range(25)), trees.chain(30, "<=")]
    models += [wide(0), wide(20)]
    return [*models, treegen.from_dict("ok"), from_sql("CASE WHEN a > 1 THEN NULL END", None)]


def sources(models):
    for model in models:
        for outputs in (
            ("label", "label,probability", EVERY) if model.has_probabilities else ("label", "rule")
        ):
            for to in SUFFIXES:
                yield to, treegen.compile(model, to, outputs=outputs)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    models = [*ordinary_models(), with_labels(1e-05, 1e22), with_labels('6" pipe', "東京" * 20)]
    models += [treegen.from_dict({"n" * size: {"v" * size: "a"}}, "b") for size in (30, 44, 90)]
    models.append(treegen.from_dict({"c": dict.fromkeys(trees.AWKWARD, "a")}, "b"))
    models.append(
        treegen.from_dict({"a": {at: {name: {True: 1}} for at, name in enumerate(trees.NAMES)}})
    )
    models += [trees.prices(), trees.staircase([*trees.MEANS, None])]

    @settings(max_examples=5)
    @given(trees.any_models())
    def collect(model):
        models.append(model)

    collect()
    folder = tmp_path_factory.mktemp("javascript")
    (folder / "src").mkdir()
    for at, (to, source) in enumerate(sources(models)):
        (folder / "src" / f"m{at}.{SUFFIXES[to]}").write_text(source, "utf-8")
    (folder / "eslint.config.mjs").write_text(ESLINT)
    (folder / "tsconfig.json").write_text(
        json.dumps({"compilerOptions": TSCONFIG, "include": ["src"]})
    )
    (folder / "node_modules").symlink_to(node_module("typescript-eslint").parent)
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "prettier bin/prettier.cjs --check src",
        "eslint bin/eslint.js --max-warnings 0 src",
        "typescript bin/tsc --noEmit --skipLibCheck",
    ],
)
def test_the_tools_find_nothing(folder, command):
    package, script, *arguments = command.split()
    command = [program("node"), node_module(package) / script, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]


def test_long_lines_are_wrapped():
    lines = (line for _, source in sources(ordinary_models()) for line in source.splitlines())
    assert [line for line in lines if len(line) > 100] == []


@pytest.mark.parametrize("to", SUFFIXES)
def test_a_wrapped_reason_keeps_its_text(to):
    model = treegen.from_dict({"c": dict.fromkeys([*trees.AWKWARD, "a  \tb"], "a")}, "b")
    with open_runner(to) as runner:
        [[found]] = answers(runner, model, [{"c": "new"}], "reason")
    assert len(found) > 100
    assert found in map(reason, rules(model))


def test_probabilities_from_a_tree_in_several_functions(monkeypatch):
    monkeypatch.setattr(typed, "_MOST_BYTES", 100)
    model = wide(20)
    rows = [{f"x{at}": float(at != last) for at in range(20)} for last in (0, 19, None)]
    overridden = with_overrides(model, from_sql(OVERRIDES, None))
    rows = [dict.fromkeys(overridden.tested) | {"member": False} | row for row in rows]
    with open_runner("typescript") as runner:
        found = answers(runner, overridden, rows, "label,probability")
    assert [each[-1] for each in found] == pytest.approx([1 / 3, 1 / 22, 2 / 3])


def test_an_override_hides_no_bad_value(tmp_path):
    (tmp_path / "rules.mjs").write_text(treegen.compile(OVERRIDDEN, "javascript"))
    values = dict.fromkeys(OVERRIDDEN.tested) | {"months": 61}
    script = f"""import {{ decide }} from "./rules.mjs";
        const values = {json.dumps(values)};
        console.log(decide(values));
        values.contract = 1;
        try {{ decide(values); }} catch (error) {{ console.log(error.name); }}"""
    command = [program("node"), "--input-type=module", "-e", script]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["no", "TypeError"]
