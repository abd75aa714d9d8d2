import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    """The real command, in a fresh folder."""

    def run(*arguments, python=()):
        command = [sys.executable, *python, "-m", "treegen", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False
        )

    return run
