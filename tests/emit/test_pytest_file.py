"""The test file that goes with a generated module."""

import subprocess
import sys

import pytest
from hypothesis import given, settings

import treegen
from tests import trees
from tests.engines import EXAMPLES
from treegen.model.interpreter import find_leaf
from treegen.model.solving.examples import rule_examples, threshold_examples


@pytest.mark.parametrize(
    ("example", "outputs", "threshold"),
    [
        ("penguins", "label", "42.35"),
        ("penguins", "label,probability,rule", "42.35"),
        ("loans", "label,probability", "50.5"),
    ],
)
def test_it_passes_and_catches_a_moved_threshold(
    tmp_path, monkeypatch, example, outputs, threshold
):
    # The outer run's options may name plugins that the inner one does not load.
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    model = treegen.load(EXAMPLES / example / f"{example}.model.json")
    source, tests = (
        treegen.compile(model, to, name="birds", outputs=outputs) for to in ("python", "pytest")
    )
    (tmp_path / "test_birds.py").write_text(tests, "utf-8")

    def status(module):
        (tmp_path / "birds.py").write_text(module, "utf-8")
        command = [sys.executable, "-B", "-m", "pytest", "--disable-plugin-autoload"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode

    assert status(source) == 0
    assert status(source.replace(threshold, f"{threshold}0001")) == 1


@settings(max_examples=60)
@given(trees.any_models())
def test_the_interpreter_agrees_with_every_example(model):
    for row, leaf in [*rule_examples(model), *threshold_examples(model)]:
        assert find_leaf(model, row) == leaf


def test_each_arm_of_an_or_has_rows_that_it_alone_decides():
    model = trees.from_sql("CASE WHEN x > 5 OR y > 3 THEN 'p' WHEN z > 1 THEN 'q' ELSE 'n' END")
    examples = list(threshold_examples(model))
    assert len(examples) == 6
    assert all(on.leaf != past.leaf for on, past in zip(examples[::2], examples[1::2], strict=True))
