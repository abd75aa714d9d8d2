"""Full disks, closed pipes, signals and misplaced passwords."""

import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

import treegen
from tests import trees
from tests.engines import EXAMPLES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash and /dev/full")


@pytest.fixture
def shell(tmp_path):
    treegen.save(trees.example("weather"), tmp_path / "m.json")
    header, *rows = (EXAMPLES / "weather/weather.csv").read_text().splitlines(keepends=True)
    (tmp_path / "t.csv").write_text("".join([header, *rows * 1000]))
    (tmp_path / "tmp").mkdir()

    def start(script, unbuffered="1"):
        script = script.replace("treegen", f"exec {shlex.quote(sys.executable)} -Bm treegen")
        more = {"PYTHONUNBUFFERED": unbuffered, "TMPDIR": str(tmp_path / "tmp")}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = ["bash", "-c", script]
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | more, text=True, **pipes)

    yield start
    assert not [*(tmp_path / "tmp").iterdir(), *tmp_path.glob(".treegen*")]


@pytest.mark.parametrize(
    ("script", "unbuffered", "message"),
    [
        ("ulimit -f 2; treegen predict m.json t.csv > out", "1", "standard output: File too"),
        ("ulimit -f 1; treegen compile m.json --to json > out", "1", "standard output: File too"),
        ("treegen show m.json > /dev/full", "", "standard output: No space"),
        ("treegen show m.json &> /dev/full", "", ""),
        ("ulimit -f 2; treegen predict m.json t.csv -o out.csv", "", "out.csv: File too"),
        ("ulimit -f 1; treegen predict m.json t.csv -o out.parquet", "", "File too"),
        ("ln -s /dev/full a.parquet; treegen predict m.json t.csv -o a.parquet", "", "No space"),
        ("ulimit -f 2; treegen train - < t.csv", "", "the temporary folder"),
        ("ulimit -f 8; treegen verify m.json --engine c", "", "File size limit|not on the PATH"),
        ("ln -s a a; treegen train a", "", "form a loop"),
        ("ln -s a a; treegen compile m.json -o a/x.py", "", "form a loop"),
        ("ln -s a a; treegen build t.csv --templates a", "", "form a loop"),
        ("ln -s a a; treegen check a", "", "form a loop"),
    ],
)
def test_a_failure_of_the_system_gives_its_cause_and_exit_2(shell, script, unbuffered, message):
    process = shell(script, unbuffered)
    _, errors = process.communicate()
    assert process.returncode == 2, errors
    assert len(errors.splitlines()) <= 1
    assert any(each in errors for each in message.split("|"))


def test_a_closed_pipe_is_quiet(shell):
    assert shell("treegen predict m.json t.csv | head -c 7").communicate() == ("outlook", "")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_copy_of_standard_input(shell, tmp_path, name):
    if signal.getsignal(signal.Signals[name]) == signal.SIG_IGN:
        pytest.skip("the signal is ignored here")
    with shell("treegen train -") as process:
        process.stdin.write("x,y\n" * 500_000)
        while process.poll() is None and not list((tmp_path / "tmp").iterdir()):
            time.sleep(0.01)
        process.send_signal(signal.Signals[name])
        process.communicate()
    assert process.returncode == 128 + signal.Signals[name]


@pytest.mark.parametrize(
    "arguments",
    [
        "build 'host=h password=SECRET'",
        "show URL",
        "show m.json URL",
        "URL",
        "diff m.json URL",
        "train t.csv --from URL",
        "train t.csv --max-depth URL",
        "compile m.json -o URL",
        "verify m.json --data URL",
        "check URL",
    ],
)
def test_a_misplaced_password_is_not_printed(shell, arguments):
    process = shell("treegen " + arguments.replace("URL", "postgresql://me:SECRET@db/x"))
    assert "SECRET" not in "".join(process.communicate())
    assert process.returncode == 2


def test_on_windows_an_argument_is_not_taken_for_a_pattern(tmp_path):
    (tmp_path / "z").write_text("x,y\n1,no\n2,no\n?,yes\n?,yes\n")
    program = """import types, os, typer.core, treegen.cli
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
treegen.cli.main()"""
    arguments = ["train", "z", "--missing", "?", "-o", "m.json"]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    assert list(treegen.load(tmp_path / "m.json").options.missing) == ["?"]
