import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.engines import ENGINES, ROOT, SQL_ENGINES, missing, open_database, open_engine
from treegen.errors import NotInstalled

settings.register_profile(
    "treegen", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("treegen")
# Hypothesis also draws constants from whichever of our modules happen to be imported, so a serial
# and a parallel run would try different examples. It has no setting for that.
providers.is_local_module_file = lambda path: False
# For tsc, which `npm install` puts there.
os.environ["PATH"] += os.pathsep + str(ROOT / ".ci" / "node_modules" / ".bin")


_PASSED = "treegen/passed"


@pytest.fixture(autouse=True)
def seeded_numpy():
    """scikit-learn draws on NumPy's global generator wherever it has no seed of its own."""
    np.random.seed(0)


def pytest_addoption(parser):
    parser.addoption(
        "--not-passed",
        action="store_true",
        help="Leave out the tests that passed in the last run without this option.",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("not_passed"):
        passed = set(config.cache.get(_PASSED, []))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_terminal_summary(terminalreporter, config):
    if hasattr(config, "cache") and not config.getoption("not_passed"):
        passed = terminalreporter.stats.get("passed", [])
        config.cache.set(_PASSED, [report.nodeid for report in passed])


def _skipping_absent_engines():
    try:
        return (yield)
    except NotInstalled as reason:
        missing(reason)


pytest_runtest_setup = pytest_runtest_call = pytest.hookimpl(wrapper=True)(_skipping_absent_engines)


@pytest.fixture(scope="module", params=ENGINES)
def runner(request):
    """Each back end on each of its engines."""
    with open_engine(request.param) as opened:
        yield opened


@pytest.fixture(scope="module", params=SQL_ENGINES)
def database(request):
    with open_database(request.param) as opened:
        yield opened


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in an empty folder, and checks its exit code."""

    def run(*arguments, code=0, given=None, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "treegen", *map(str, arguments)],
            cwd=tmp_path,
            input=given,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | environment,
            check=False,
        )
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def run(tmp_path):
    """The real command, in a fresh folder, whatever its exit code."""

    def run(*arguments, python=()):
        command = [sys.executable, *python, "-m", "treegen", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False
        )

    return run
