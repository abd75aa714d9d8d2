"""A column may have the name of anything that the generated code itself uses."""

from dataclasses import replace

import pytest

import treegen
from tests.engines import PLAIN
from tests.trees import from_sql
from treegen.model.assembling.overrides import with_overrides
from treegen.verification.comparison import Reference
from treegen.verification.probes import typed_probes

NAMES = """Object Rule answer label p positiveProbability probabilities probability rule
treeProbability values""".split()  # noqa: SIM905


@pytest.mark.parametrize("runner", ["python", "javascript", "typescript", "go", "c"], indirect=True)
def test_no_column_hides_a_helper_or_a_local(runner):
    rows = [[flag, "yes" if flag is None else "no"] for flag in (True, False, None)] * 20
    tests = " AND ".join(f'"{name}" > 1' for name in NAMES if name != "Object")
    override = from_sql(f"CASE WHEN {tests} THEN 'yes' END", None)
    model = with_overrides(treegen.train(rows, columns=["Object", "y"]), override)
    reference = Reference(model, [typed_probes(model)])
    result = reference.run(runner, [replace(PLAIN, outputs=("label", "probability"))])
    assert not result.errors
    assert not result.mismatches[:3]
