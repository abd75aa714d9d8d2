"""The engines that tests run on, and what happens when one is absent."""

import json
import os
import shutil
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import pytest

from tests.zeta import ZetaSQL
from treegen.emit import Settings, compile_model
from treegen.sql.drivers import DRIVERS, connect
from treegen.verification.comparison import Reference
from treegen.verification.probes import text_probes, typed_probes
from treegen.verification.runners import PROGRAMS, jsonlogic, open_runner, sql
from treegen.verification.runners.job import Job, Runner, run_program

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
# "mysql" is MariaDB, and "bigquery" is ZetaSQL.
SQL_ENGINES = [*DRIVERS, "mysql8", "bigquery"]
ENGINES = [*PROGRAMS, "json-logic-js", *SQL_ENGINES]
SLOW_COMPILERS = ("typescript", "java", "go")
PLAIN = Settings(output_name="treegen_label")


def missing(reason):
    if os.environ.get("TREEGEN_TEST_ALL"):
        pytest.fail(f"an engine is missing: {reason}", pytrace=False)
    pytest.skip(str(reason))


def program(name):
    return shutil.which(name) or missing(f"{name} is not on the PATH")


def node_module(name):
    program("node")
    path = ROOT / ".ci" / "node_modules" / name
    return path if path.is_dir() else missing(f"{name}: run `npm install` in .ci")


@cache
def _keep_spark():
    """One session for the whole run, which later connections borrow."""
    context = connect("spark")
    context.__enter__()
    return context


def address(name):
    if name in ("postgresql", "pgbouncer", "mysql", "mysql8"):
        variable = f"TREEGEN_TEST_{name.upper()}"
        return os.environ.get(variable) or missing(f"{variable} is not set")
    if name == "spark":
        program("java")
        _keep_spark()
    return name


def open_database(name):
    return closing(ZetaSQL()) if name == "bigquery" else connect(address(name))


@contextmanager
def open_engine(name):
    if name == "bigquery":
        with open_database(name) as connection:
            yield Runner(name, "sql", partial(sql.run, connection), name)
        return
    if name != "json-logic-js":
        with open_runner(address(name)) as runner:
            yield runner
        return
    script = f"""const engine = require({json.dumps(str(node_module(name)))});
        const [logic, rows] = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(rows.map((row) => engine.apply(logic, row))));"""

    def engine(logic, rows):
        return json.loads(
            run_program("node", "-e", script, given=json.dumps([logic, rows]).encode())
        )

    yield Runner(name, "jsonlogic", lambda job: jsonlogic.run_on(job, engine))


def compare(runner, model, rows=(), settings=PLAIN):
    """The engine beside the interpreter, on rows that reach every leaf and on `rows`."""
    outputs = "label,probability,rule" if model.has_probabilities else "label,rule"
    comparison = Reference(model, [typed_probes(model), text_probes(model), rows])
    variants = [settings, replace(settings, outputs=outputs)]
    if runner.name in SLOW_COMPILERS:
        # Their label-only code is tried in test_cases.
        variants = [replace(settings, outputs=f"{outputs},reason")]
    return comparison.run(runner, variants)


def assert_agrees(runner, model, rows=(), every_leaf=True):
    result = compare(runner, model, rows)
    assert not result.errors
    assert not result.mismatches[:3]
    assert result.reached == result.leaves or (result.rows and not every_leaf)


def answers(runner, model, rows, outputs="label"):
    """What the engine itself says for each row."""
    settings = replace(PLAIN, outputs=outputs, dialect=runner.dialect or "sqlite")
    source = compile_model(model, runner.backend, settings)
    return runner.run(Job(model, settings, source, rows))
